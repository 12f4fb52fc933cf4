//! One repository's findings as a whole: how many, how their number moves, and what would unblock the most.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use super::standing::{Phase, Standings};
use crate::base::text;
use crate::state::{self, KnownFinding, State};
use crate::work::{Kind, Remedy, Step, THEN_A_MODEL};

const TREND_DAYS: i64 = 30;

#[derive(Debug, Default, Serialize)]
pub struct Backlog {
    /// Of every kind, each as of the last run that looked for it.
    pub findings: usize,
    pub workable: usize,
    /// Those that nothing happens to until the owner acts.
    pub blocked: usize,
    /// The number of findings on each of the last thirty days that had a run.
    pub debt: BTreeMap<Date, usize>,
    pub next_step: Option<NextStep>,
    /// Those that the owner has said no to, or that are not worth a fix.
    #[serde(skip)]
    left_alone: usize,
}

/// The one thing that the owner can do that most findings wait for.
#[derive(Debug, Serialize)]
pub struct NextStep {
    pub step: Step,
    pub text: String,
    pub findings: usize,
}

impl Backlog {
    pub fn read(state: &State, standings: &Standings, repo: &str) -> Result<Self> {
        let mut backlog = Self {
            debt: state.debt(repo)?.split_off(&(state::today() - TREND_DAYS.days())),
            ..Self::default()
        };
        let mut waiting_for = BTreeMap::<(Step, String), usize>::new();
        let findings = state.current_findings(repo)?;
        let for_a_model = tests_that_a_model_would_write(&findings, standings);
        for finding in &findings {
            let standing = standings.of(finding);
            backlog.findings += 1;
            backlog.workable += usize::from(standing.phase == Phase::Workable);
            backlog.blocked += usize::from(standing.is_blocked());
            match standing.remedy {
                Some(remedy) if remedy.step == Step::Nothing => backlog.left_alone += 1,
                Some(remedy) if remedy.step.needs_owner() => {
                    let by_model = finding.path.as_deref().and_then(|path| for_a_model.get(path));
                    let remedy = by_model.filter(|_| remedy.step == Step::AddTests).unwrap_or(&remedy);
                    *waiting_for.entry((remedy.step, shared_step(finding, remedy))).or_default() += 1;
                }
                _ => {}
            }
        }
        // Fixing by hand unblocks nothing, so it comes last however many findings it has.
        let best = waiting_for
            .into_iter()
            .min_by_key(|((step, _), findings)| (*step == Step::FixByHand, Reverse(*findings)));
        backlog.next_step = best.map(|((step, text), findings)| NextStep { step, text, findings });
        Ok(backlog)
    }

    /// Whether greenkeep has findings here and can get on with none of them.
    pub fn is_all_blocked(&self) -> bool {
        self.blocked > 0 && self.blocked + self.left_alone == self.findings
    }

    /// `5 fewer than on 2 Dec`. `None` until a run on an earlier day has counted them.
    pub fn trend(&self) -> Option<String> {
        let (day, &earlier) = self.debt.first_key_value().filter(|(day, _)| **day < state::today())?;
        let day = day.strftime("%-d %b");
        Some(match self.findings {
            now if now < earlier => format!("{} fewer than on {day}", earlier - now),
            now if now > earlier => format!("{} more than on {day}", now - earlier),
            _ => format!("the same as on {day}"),
        })
    }

    /// `12 findings, 5 fewer than on 2 Dec`.
    pub fn count_with_trend(&self) -> String {
        let trend = self.trend().map(|trend| format!(", {trend}")).unwrap_or_default();
        format!("{}{trend}", text::count(self.findings, "finding"))
    }
}

/// By file, how to get the model that would write its tests. That also unblocks whatever waits for those tests.
fn tests_that_a_model_would_write<'a>(
    findings: &'a [KnownFinding],
    standings: &Standings,
) -> BTreeMap<&'a str, Remedy> {
    let untested = findings.iter().filter(|finding| finding.kind == Kind::Untested);
    untested
        .filter_map(|finding| finding.path.as_deref().zip(standings.of(finding).remedy))
        .filter(|(_, remedy)| remedy.step == Step::SetUpModel)
        .collect()
}

/// The same words for all findings that one piece of work would unblock.
fn shared_step(finding: &KnownFinding, remedy: &Remedy) -> String {
    match (remedy.step, &finding.path) {
        (Step::AddTests, _) if finding.kind.is_bump() => {
            "add tests that use the outdated packages".to_owned()
        }
        (Step::AddTests, Some(path)) if remedy.text.ends_with(THEN_A_MODEL) => {
            format!("add tests for {path}{THEN_A_MODEL}")
        }
        (Step::AddTests, Some(path)) => format!("add tests for {path}"),
        (Step::AddTests | Step::Review | Step::Retry | Step::FixByHand, _) => remedy.step.words().to_owned(),
        _ => remedy.text.clone(),
    }
}

impl NextStep {
    /// `add tests for cart.py (7 findings wait for that)`.
    pub fn words(&self) -> String {
        let verb = if self.findings == 1 { "waits" } else { "wait" };
        format!("{} ({} {verb} for that)", self.text, text::count(self.findings, "finding"))
    }
}
