//! The third stage: each finder lists what is wrong, and changes nothing.

mod audit;
mod hunt;
mod lint;
mod outdated;
mod readiness;
mod smallest_fix;
mod untested;
mod untested_fixes;
mod updaters;
mod vulnerable;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use hunt::{hunt, is_hunting, take_noticed_bugs};
#[cfg(test)]
pub use lint::findings as lint_findings;
pub use lint::places;
pub use untested::{tests_first, tests_for_a_fix};

use super::baseline::Status;
use super::context::Context;
use crate::base::failure::{Failure, Outage, problem};
use crate::base::text;
use crate::toolchain::untended::{self, Tended};
use crate::work::{Finding, Kind, Unchecked};
use crate::workspace::{Repository, Workspace};

type Finder = fn(&Context, &mut Found) -> Result<()>;

/// What a finder cannot do without.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// So it is also called for a project that does not install.
    Files,
    Baseline,
}

/// A new finder is a file here, and its line in this list. It is called for each project. A kind may have several.
const FINDERS: &[(Kind, Needs, Finder)] = &[
    (Kind::Vulnerable, Needs::Files, vulnerable::find),
    (Kind::Lint, Needs::Files, lint::find),
    (Kind::Outdated, Needs::Baseline, outdated::find),
    (Kind::Untested, Needs::Baseline, untested::find),
    (Kind::Readiness, Needs::Baseline, readiness::find),
    (Kind::Bug, Needs::Baseline, hunt::find),
];

#[derive(Default)]
pub struct Found {
    /// In the order of work.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    /// For each kind that was looked for, whether its finders ran to their end in every project.
    is_complete: BTreeMap<Kind, bool>,
    /// What the owner must mend before some of the work can be done.
    pub problems: Vec<anyhow::Error>,
    /// The first service that was down.
    pub outage: Option<Outage>,
}

impl Found {
    /// Only of these kinds can a finding be called gone.
    pub fn complete(&self) -> Vec<Kind> {
        self.is_complete.iter().filter(|(_, is_complete)| **is_complete).map(|(kind, _)| *kind).collect()
    }

    /// Takes in what was found in one project.
    pub fn absorb(&mut self, repository: &Repository, workspace: &Workspace, own: Self) {
        self.add_findings(workspace, own.findings);
        self.notes.extend(own.notes.iter().map(|note| repository.about(workspace, note)));
        for Unchecked { kind, detail } in own.unchecked {
            self.unchecked.push(Unchecked { kind, detail: repository.about(workspace, &detail) });
        }
        for (kind, is_complete) in own.is_complete {
            *self.is_complete.entry(kind).or_insert(true) &= is_complete;
        }
        if repository.workspaces().len() == 1 {
            self.problems.extend(own.problems);
        } else {
            self.problems.extend(own.problems.iter().map(|error| repository.problem_in(workspace, error)));
        }
        self.outage = self.outage.take().or(own.outage);
    }

    /// A vulnerable pin outside a lock has no path in its id, so it is one finding however many projects have it.
    pub fn add_findings(&mut self, workspace: &Workspace, findings: Vec<Finding>) {
        let earlier = self.findings.len();
        for finding in findings {
            let twin = self.findings[..earlier].iter_mut().find(|known| known.id == finding.id);
            match (twin, &finding.path) {
                (None, _) => {
                    self.findings.push(Finding { project: Some(workspace.folder().id()), ..finding });
                }
                (Some(twin), Some(path)) if twin.path.is_none() => twin.path = Some(path.clone()),
                (Some(twin), Some(path)) => twin.title += &format!(" (also pinned in {path})"),
                (Some(_), None) => {}
            }
        }
    }

    pub fn leave_unchecked(&mut self, kind: Kind, detail: String) {
        self.unchecked.push(Unchecked { kind: Some(kind), detail });
    }

    /// A finder that failed is the repository's problem, unless a service is down or it only has to wait.
    pub fn conclude(&mut self, kind: Kind, result: Result<()>, workspace: &Workspace) -> Result<()> {
        *self.is_complete.entry(kind).or_insert(true) &= result.is_ok();
        let error = match result {
            Ok(()) => return Ok(()),
            Err(error) if error.is_interruption() => return Err(error),
            Err(error) => error,
        };
        let cause = text::one_line(&format!("{error:#}"), 400);
        if error.is_postponed() {
            self.leave_unchecked(kind, cause);
            return Ok(());
        }
        let message = format!("the {kind} finder failed: {cause}");
        self.leave_unchecked(kind, message.clone());
        if let Some(outage) = error.outage() {
            self.outage.get_or_insert(outage.clone());
        } else {
            let tools = workspace.project.paths.tools();
            let usual =
                format!("if the disk is full, make room; if a tool is damaged, delete {}", tools.display());
            self.problems.push(problem(message, error.hint().unwrap_or(&usual)));
        }
        Ok(())
    }
}

/// The kinds that have a finder here, in the order in which they are looked for.
pub fn kinds() -> Vec<Kind> {
    let mut seen = BTreeSet::new();
    FINDERS.iter().map(|(kind, ..)| *kind).filter(|&kind| seen.insert(kind)).collect()
}

pub fn find(context: &Context, kind: Kind, found: &mut Found) -> Result<()> {
    let mut finders = FINDERS.iter().filter(|(known, ..)| *known == kind);
    finders.try_for_each(|(.., finder)| finder(context, found))
}

/// For a project whose tests cannot be run. What was not looked for there is not gone.
pub fn find_without_baseline(context: &Context, is_wanted: impl Fn(Kind) -> bool) -> Result<Found> {
    let workspace = context.workspace;
    let is_unreadable = workspace.toolchain.is_unreadable();
    let mut found = Found::default();
    for &(kind, needs, finder) in FINDERS {
        let is_run = needs == Needs::Files && is_wanted(kind);
        if is_run {
            let result = workspace.reset().and_then(|()| finder(context, &mut found));
            found.conclude(kind, result, workspace)?;
        }
        if !is_run || is_unreadable {
            found.is_complete.insert(kind, false);
        }
    }
    let detail = if is_unreadable {
        "only the pinned versions were checked, because a manifest cannot be read"
    } else {
        "only the pinned versions and lint were checked, because the tests cannot be run"
    };
    found.unchecked.push(Unchecked { kind: None, detail: detail.to_owned() });
    Ok(found)
}

/// The projects and languages of the repository that nothing here checks.
pub fn untended(context: &Context) -> Result<Vec<Unchecked>> {
    let repository = context.projects.repository;
    let mut tested = BTreeSet::new();
    let mut all_skipped = Vec::new();
    for Context { workspace, baseline, .. } in context.each_project() {
        let tests = &baseline.run.tests;
        tested.extend(tests.keys().filter_map(|id| id.split("::").next()));
        if let Some(coverage) = baseline.coverage() {
            tested.extend(coverage.paths().filter(|path| coverage.statements(path).any(|(_, ran)| ran)));
        }
        if baseline.status() == Status::NoTests && !tests.is_empty() {
            let count = text::count(tests.len(), "test");
            all_skipped.push(
                repository.about(workspace, &format!("nothing was tested: the suite skipped its {count}")),
            );
        }
    }
    let workspaces = repository.workspaces().iter();
    let tended: Vec<Tended> = workspaces
        .map(|workspace| Tended { stack: &workspace.toolchain.stack, prefix: &workspace.folder().root })
        .collect();
    let mut sentences = untended::left_out(repository.checkout().files()?, &tended, &tested);
    sentences.extend(all_skipped);
    Ok(sentences.into_iter().map(|detail| Unchecked { kind: None, detail }).collect())
}
