//! What a run of an agent leaves behind: its change, one report, the marked target and the added notes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::rounds::Rounds;
use super::step::{Progress, Step};
use crate::agents::{Assignment, COMMANDS_HEADING, Header, Measured, NO_NOTES, Report, Status};
use crate::base::{mask, text};
use crate::git::Checkout;
use crate::services::forge;
use crate::work::{Author, Change, PullText};

const MAX_NOTES: usize = 12;
const MAX_ACCOUNT_BYTES: usize = 24 << 10;

/// What greenkeep saw, as opposed to what the model says.
#[derive(Default)]
pub struct Record {
    pub kept: Option<Change>,
    pub rounds: Option<Rounds>,
    pub undone: Vec<String>,
    /// How each command fails on the base commit, by its name.
    pub broken: BTreeMap<String, String>,
    pub wanted: BTreeSet<String>,
    pub remarks: Vec<String>,
}

impl Record {
    /// What the owner should hear of the commands, a line each.
    fn complaints(&self) -> Vec<String> {
        let broken = self
            .broken
            .values()
            .map(|fault| format!("Already broken before any change: {}", tidy(fault, 300)));
        let wanted = self.wanted.iter().filter(|command| !command.trim().is_empty()).take(10);
        let wanted = wanted
            .map(|command| format!("Wanted, but not declared under `commands:`: {}", tidy(command, 200)));
        broken.chain(wanted).collect()
    }

    pub fn write(
        &self,
        checkout: &Checkout,
        assignment: &Assignment,
        step: &Step,
        author: Author,
    ) -> Result<Change> {
        let agent = &assignment.agent;
        let today = jiff::ZonedDateTime::now().date();
        let report = self.report(assignment, step);
        checkout.switch_to(self.kept.as_ref())?;
        let report_path = assignment.report_path(today);
        let record = |path: &str, text: &str| {
            checkout.write(path, text)?;
            // Many projects ignore `runs/` or `NOTES.md` for reasons of their own.
            checkout.git.local(["add", "--force", "--", path]).succeed().map(drop)
        };
        record(&report_path, &report.render())?;
        if let Some(queue) = assignment.queue_after(&report) {
            record(&agent.queue_path, &queue)?;
        }
        let learned =
            step.notes.iter().filter(|note| !note.trim().is_empty()).take(MAX_NOTES).chain(&self.undone);
        let learned: String =
            learned.map(|note| format!("- {}\n", tidy(note.trim_start_matches("- "), 500))).collect();
        if !learned.is_empty() {
            let notes = checkout.read_base(&agent.notes_path)?.unwrap_or(NO_NOTES.to_owned());
            let gap = if notes.ends_with('\n') { "\n" } else { "\n\n" };
            let added = format!("{gap}## {today}: {}\n\n{learned}", assignment.name());
            let added = if notes.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
            record(&agent.notes_path, &(notes + &added))?;
        }
        let change = checkout.capture(author)?;
        checkout.switch_to(None)?;
        let pull_text = PullText {
            title: Some(format!("[agent:{}] {}", agent.name, report.title)),
            section: summary(&report),
            report: Some(report_path),
            ..PullText::default()
        };
        Ok(Change { pull_text, ..change })
    }

    fn report(&self, assignment: &Assignment, step: &Step) -> Report {
        let status = match step.status {
            Progress::Continue | Progress::Done => Status::Done,
            Progress::Rejected => Status::Rejected,
            Progress::Blocked => Status::Blocked,
        };
        let is_measured = assignment.agent.brief.is_measured() && status == Status::Done;
        let measured = is_measured.then(|| self.rounds.as_ref().map_or(Measured::Failed, Rounds::overall));
        let bullets =
            |lines: &[String]| lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n");
        let mut facts = self.remarks.clone();
        if self.kept.is_none() {
            facts.push("No change to the code was kept.".to_owned());
        }
        match &self.rounds {
            Some(rounds) => {
                facts.extend(["## Measurements".to_owned(), rounds.table(), bullets(&self.undone)])
            }
            None => facts.extend(is_measured.then(|| "Nothing could be measured.".to_owned())),
        }
        let complaints = self.complaints();
        facts.extend(
            (!complaints.is_empty()).then(|| format!("{COMMANDS_HEADING}\n\n{}", bullets(&complaints))),
        );
        facts.retain(|part| !part.is_empty());
        let account = text::printable(&mask::apply(&step.report));
        Report {
            header: Header {
                agent: assignment.agent.name.clone(),
                target: assignment.name().to_owned(),
                status,
                measured,
            },
            title: Some(text::headline(&mask::apply(&step.title), 120))
                .filter(|title| !title.is_empty())
                .unwrap_or(assignment.name().to_owned()),
            facts: facts.join("\n\n"),
            account: account[..account.floor_char_boundary(MAX_ACCOUNT_BYTES)].to_owned(),
        }
    }
}

fn summary(report: &Report) -> String {
    // The table holds only greenkeep's figures, and names that are already plain.
    let line = |line: &str| {
        if line.starts_with('|') { forge::text::plain(line) } else { forge::text::prose(line, 600) }
    };
    let facts: Vec<String> = report.facts.lines().map(line).collect();
    let account = forge::text::prose(report.account.trim(), 1500);
    format!("{}\n\n> {}", facts.join("\n"), account.replace('\n', "\n> "))
}

fn tidy(foreign: &str, width: usize) -> String {
    text::one_line(&mask::apply(foreign), width)
}
