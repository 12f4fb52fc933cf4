//! The scout reads a repository and proposes tickets. A proposal starts no work: a person's label does.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TrackerSession;
use super::roles::{self, SCOUT};
use crate::base::failure::Failure;
use crate::base::text;
use crate::config::Category;
use crate::pipeline::context::Context;
use crate::services::forge::text::{code, prose, title};
use crate::services::model::{Unanswered, fill, quote};
use crate::services::tracker::{Status, Ticket, Tracker};
use crate::state::pause;

const MEMORY: &str = "scout";
const REST: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Of the words of two titles, the share that makes them one ticket.
const SAME_TITLE: f64 = 0.7;

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// The commit that was last read, and when.
    last: Option<(String, Timestamp)>,
    /// The mark of every proposal, since one may be declined by deleting it or by taking its label off.
    filed: BTreeSet<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Report {
    /// The most valuable first. None is a good answer.
    proposals: Vec<Proposal>,
}

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    #[schemars(schema_with = "super::plan::ticket_categories")]
    category: Category,
    title: String,
    /// The file, by its path from the repository's top.
    path: String,
    /// The function, class or heading in that file.
    symbol: String,
    /// What is wrong, the evidence in the code, and how to tell that it is fixed.
    description: String,
}

/// Does nothing unless the repository has opted in and there is room. Each proposal gets a note.
pub fn scout(context: &Context, session: &TrackerSession, notes: &mut Vec<String>) -> Result<()> {
    match propose(context, session) {
        Ok(proposed) => notes.extend(proposed),
        Err(error) if error.is::<Unanswered>() || error.is_postponed() => {
            notes.push(format!("no proposals: {error}"))
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn propose(context: &Context, session: &TrackerSession) -> Result<Vec<String>> {
    let head = &context.workspace.checkout().head;
    if !context.workspace.settings().scout {
        return Ok(Vec::new());
    }
    let mut memory: Memory = context.state.recall(context.repo(), MEMORY)?.unwrap_or_default();
    if memory.last.as_ref().is_some_and(|(read, at)| read == head || Timestamp::now() < *at + REST) {
        return Ok(Vec::new());
    }
    if let Some(why) = context.models.unavailable_for_editing() {
        return Ok(vec![format!("proposing tickets (`scout`) needs Claude Code, and {why}")]);
    }
    let Some(tracker) = session.tracker(context)? else {
        return Ok(vec!["proposing tickets (`scout`) needs a tracker, or a token for the forge".to_owned()]);
    };
    let mut known = tracker.proposals()?;
    let undecided = known.iter().filter(|ticket| ticket.is_open && !ticket.is_wanted).count();
    let room = context.policy.limits.max_open_proposals.saturating_sub(undecided);
    if room == 0 {
        return Ok(Vec::new());
    }
    for status in [Status::Todo, Status::InProgress, Status::InReview] {
        known.extend(tracker.tickets(status)?);
    }
    let report = look(context, &known, room);
    // A look that was paid for is not repeated, even if it gave nothing usable.
    if report.as_ref().err().is_none_or(|error| !error.is_transient()) {
        memory.last = Some((head.clone(), Timestamp::now()));
        context.state.remember(context.repo(), MEMORY, &memory)?;
    }
    file(context, &**tracker, session.is_live(), &report?.proposals, &known, room, &mut memory)
}

fn look(context: &Context, known: &[Ticket], room: usize) -> Result<Report> {
    let line = |ticket: &Ticket| {
        format!(
            "{}: {}\n",
            if ticket.is_open { "open" } else { "closed" },
            text::one_line(&ticket.title, 120)
        )
    };
    let values = [
        ("room", &*room.to_string()),
        ("bounds", &roles::bounds(context.policy)),
        ("known", &quote("tickets", &known.iter().map(line).collect::<String>())),
    ];
    context.workspace.trail.enter("scout");
    context.workspace.reset()?;
    let task = fill(include_str!("prompts/scout_task.md"), &values);
    pause::check(&context.workspace.project.paths)?;
    roles::consult(context.workspace, &context.models.task(), SCOUT, &task)
}

fn file(
    context: &Context,
    tracker: &dyn Tracker,
    is_live: bool,
    proposals: &[Proposal],
    known: &[Ticket],
    room: usize,
    memory: &mut Memory,
) -> Result<Vec<String>> {
    let files = context.workspace.checkout().files()?;
    let mut notes = Vec::new();
    let mut titles: Vec<&str> = known.iter().map(|ticket| ticket.title.as_str()).collect();
    for proposal in proposals {
        let mark = proposal.mark();
        let is_workable = context.policy.is_enabled(proposal.category)
            && files.contains(&proposal.path)
            && !context.policy.forbids(&proposal.path)
            && !proposal.title.trim().is_empty();
        let is_known = known.iter().any(|ticket| ticket.body.contains(&mark))
            || titles.iter().any(|title| is_same_title(title, &proposal.title));
        if notes.len() == room || !is_workable || is_known || !memory.filed.insert(mark) {
            continue;
        }
        titles.push(&proposal.title);
        let name = title(&proposal.title);
        if is_live {
            pause::check(&context.workspace.project.paths)?;
            let ticket = tracker.propose(&name, &proposal.body(tracker.label()))?;
            context.state.remember(context.repo(), MEMORY, memory)?;
            notes.push(format!("the scout proposed {}: {name}", ticket.url));
        } else {
            notes.push(format!("the scout would propose: {name}"));
        }
    }
    Ok(notes)
}

impl Proposal {
    /// Names the place, which stays the same however a model words the title.
    fn mark(&self) -> String {
        let symbol = words(&self.symbol).into_iter().collect::<Vec<_>>().join(" ");
        text::short_hash([&self.category.to_string(), &self.path, &symbol])
    }

    fn body(&self, label: &str) -> String {
        format!(
            "{}\n\n**Where:** {}, {}\n\nA model proposed this {}, and nothing has checked it (proposal {}). \
             Label it {} to have it worked, or close it to decline.",
            prose(&self.description, 4000),
            code(&self.path, 200),
            code(&self.symbol, 100),
            self.category,
            self.mark(),
            code(label, 100),
        )
    }
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn is_same_title(one: &str, other: &str) -> bool {
    let one = words(one);
    let other = words(other);
    one.intersection(&other).count() as f64 >= SAME_TITLE * one.union(&other).count() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reworded_title_is_the_same_ticket_and_another_function_is_not() {
        assert!(is_same_title("Fix the crash in `parse_tags()`", "parse_tags: fix crash in"));
        assert!(!is_same_title("Document the fee function", "Document the tax function"));
    }
}
