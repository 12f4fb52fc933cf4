//! One repository in a run with `--push`: how its results reach the forge.

use std::collections::BTreeMap;

use anyhow::Result;

use super::budget::{Budget, Turn};
use crate::base::failure::{AwaitsReview, problem, usage};
use crate::config::{Paths, STOP_FILE};
use crate::git::{Mirror, Source};
use crate::pipeline::context::Context;
use crate::pipeline::proving;
use crate::pipeline::publish::{Publish, Published};
use crate::pipeline::publisher::{CHANGE_ASKED, OwnPull, PERSON_PUSHED, Publisher, Submission, Topic};
use crate::pipeline::revisions::Reviews;
use crate::pipeline::run::Run;
use crate::services::forge;
use crate::state::PullStatus;
use crate::state::pause::{self, Halted};
use crate::work::{Author, Batch, Change, Finding, Kind, Proof, Slot, Verdict, WhyNot};

const MERGE_OR_CLOSE: &str = "merge its pull request yourself, or close it to say no";

pub struct Push<'a> {
    pub(super) run: &'a Run,
    pub(super) budget: &'a Budget<'a>,
    pub publisher: Publisher<'a>,
    pub(super) turn: Option<Turn<'a>>,
    pub(super) is_scheduled: bool,
    /// When false, this only finishes what earlier runs opened.
    pub takes_new_work: bool,
    /// The ids of the findings and batches whose pull request must be gated again.
    pub stale: Vec<String>,
    /// The numbers of the pull requests whose reviews wait for a model.
    pub(super) to_revise: Vec<u64>,
    pub(super) has_merged: bool,
    /// It has had a merge in this run, and now takes only more upkeep.
    pub(super) is_going_on: bool,
    admissions: BTreeMap<Kind, Option<WhyNot>>,
    /// The commit in which the finding at hand was found. The mirror may have moved on.
    found_in: String,
}

impl<'a> Push<'a> {
    /// Matches the state to the forge, and pauses greenkeep if a merge was reverted.
    pub fn open(run: &'a Run, budget: &'a Budget<'a>, source: &Source) -> Result<Self> {
        pause::check(&run.paths)?;
        let Some(remote) = &source.remote else {
            return Err(usage(
                "--push needs a remote on a forge",
                "add one named `origin`, or leave out --push",
            ));
        };
        let forge = forge::connect(remote, &run.config.forges, &run.secrets)?.ok_or_else(|| {
            problem(
                format!("{remote} is on no forge that greenkeep knows"),
                "run `greenkeep init` in its checkout, or add it under [[forges]] in the config",
            )
        })?;
        let mut publisher = Publisher::open(forge, source, &run.paths, &run.state)?;
        publisher.pause_on_reverts(|why| pause::pause(&run.paths, why))?;
        Ok(Self {
            run,
            budget,
            publisher,
            turn: None,
            is_scheduled: false,
            takes_new_work: false,
            stale: Vec::new(),
            to_revise: Vec::new(),
            has_merged: false,
            is_going_on: false,
            admissions: BTreeMap::new(),
            found_in: String::new(),
        })
    }

    /// Fails with [`Halted`] if a PAUSE file, a STOP file or a revert has appeared. It also fetches the base.
    pub fn check_switches(&mut self) -> Result<()> {
        pause::check(&self.run.paths)?;
        self.fetch_base()?;
        self.check_switches_as_fetched()
    }

    pub(super) fn check_switches_as_fetched(&self) -> Result<()> {
        pause::check(&self.run.paths)?;
        if self.publisher.base_has(STOP_FILE)? { Err(Halted::Stopped.into()) } else { Ok(()) }
    }

    /// A revert among the new commits pauses greenkeep.
    pub(super) fn fetch_base(&mut self) -> Result<()> {
        let Self { publisher, run, .. } = self;
        let known = publisher.mirror.head.clone();
        publisher.mirror.update()?;
        if publisher.mirror.head != known && pause::reason(&run.paths).is_none() {
            publisher.pause_on_reverts(|why| pause::pause(&run.paths, why))?;
        }
        Ok(())
    }

    pub(super) fn take_another_turn(&mut self, turn: Turn<'a>) {
        self.turn = Some(turn);
        self.takes_new_work = true;
        self.has_merged = false;
        self.is_going_on = true;
        self.admissions.clear();
    }

    pub(super) fn has_pull_in_flight(&self) -> bool {
        self.publisher.history.open_pulls().any(|own| own.status() == PullStatus::InFlight)
    }
}

impl Publish for Push<'_> {
    fn is_dry_run(&self) -> bool {
        false
    }

    fn mirror(&self, _paths: &Paths, _source: &Source) -> Result<Mirror> {
        Ok(self.publisher.mirror.clone())
    }

    fn published(&self) -> Published {
        Published { history: self.publisher.history.clone(), stale: self.stale.clone() }
    }

    fn reviews(&mut self) -> Option<&mut dyn Reviews> {
        Some(self)
    }

    fn close_gone(&mut self, findings: &[Finding], searched: &[Kind]) -> Result<()> {
        self.publisher.close_gone(findings, searched)
    }

    fn commit_left_behind(&self, context: &Context, finding: &Finding) -> Result<Option<String>> {
        self.publisher.commit_left_behind(context.workspace.checkout(), &finding.id)
    }

    fn rebase(
        &mut self,
        context: &Context,
        finding: &Finding,
        commit: &str,
        change: &Change,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        self.check_switches()?;
        // A remote that refuses the push must not hold up the rest of the run.
        if let Err(error) = self.publisher.rebase(context.workspace.checkout(), &finding.id, commit, change) {
            notes.push(format!("the pull request for {} was not rebased: {error:#}", finding.title));
        }
        Ok(())
    }

    fn wants(&self, kind: Kind) -> bool {
        let mut open = self.publisher.history.open_pulls();
        let needs_work = |own: &OwnPull| {
            self.stale.contains(&own.marker.finding) || self.to_revise.contains(&own.pull.number)
        };
        let is_wanted = self.takes_new_work && (!self.is_going_on || kind.rules().slot == Slot::Upkeep);
        is_wanted || open.any(|own| own.marker.kind == kind && needs_work(own))
    }

    fn admit(&mut self, context: &Context, finding: &Finding) -> Result<Option<WhyNot>> {
        let is_renewed =
            |own: &OwnPull| own.marker.covers(&finding.id) && self.stale.contains(&own.marker.finding);
        if self.publisher.history.open_pulls().any(is_renewed) {
            return Ok(None);
        }
        if finding.may_go_to_the_owner()
            && let Some(reason) = self.crowding(context)?
            && proving::cannot_be_proven(context, finding)?
        {
            return Ok(Some(WhyNot::NotNow(reason)));
        }
        self.admit_kind(context, finding.kind)
    }

    fn admit_kind(&mut self, context: &Context, kind: Kind) -> Result<Option<WhyNot>> {
        if !self.admissions.contains_key(&kind) {
            let why_not = self.obstacle(context, kind)?.map(WhyNot::NotNow);
            if why_not.is_none() {
                self.publisher.ensure_rights()?;
            }
            self.admissions.insert(kind, why_not);
        }
        Ok(self.admissions[&kind].clone())
    }

    fn begin(&mut self, context: &Context, batch: &Batch) -> Result<Option<Change>> {
        self.admissions.clear();
        self.found_in.clone_from(&context.workspace.checkout().head);
        self.check_switches()?;
        if batch.kind.rules().slot != Slot::Upkeep {
            self.turn = None;
        }
        if self.publisher.is_branch_taken(context.workspace.checkout(), &batch.id)? {
            return Err(AwaitsReview::error(PERSON_PUSHED, MERGE_OR_CLOSE));
        }
        match self.publisher.history.open_pull(&batch.id) {
            Some(own) => self.publisher.carry_over(context.workspace.checkout(), own),
            None => Ok(None),
        }
    }

    /// A tool's attempt is free to repeat, so it is not worth an issue.
    fn reject(&mut self, finding: &Finding, change: Option<&Change>, reason: &str) -> Result<()> {
        self.check_switches()?;
        self.publisher.withdraw_open(&finding.id, reason)?;
        match change.map(|change| &change.author) {
            Some(Author::Tool(_)) => Ok(()),
            _ => self.publisher.note_attempts(&Topic::of(finding, &self.found_in)),
        }
    }

    fn park(&mut self, finding: &Finding, reason: &str) -> Result<Option<String>> {
        self.check_switches()?;
        self.publisher.withdraw_open(&finding.id, reason)?;
        self.publisher.park(&Topic::of(finding, &self.found_in), reason)
    }

    fn publish(&mut self, context: &Context, submission: &Submission) -> Result<Option<String>> {
        self.check_switches()?;
        let batch = submission.batch;
        let verdict = submission.report.verdict();
        if self.publisher.has_reviewed_pull(batch)? {
            self.stale.retain(|id| *id != batch.id);
            return Err(AwaitsReview::error(CHANGE_ASKED, MERGE_OR_CLOSE));
        }
        if verdict == Verdict::Shadow {
            self.publisher.withdraw_open(&batch.id, &submission.report.reason())?;
            return self.publisher.shadow(submission, &self.found_in);
        }
        let _one_at_a_time = (verdict < Verdict::Merge).then(|| self.budget.lock_crowd());
        if verdict < Verdict::Merge
            && !batch.kind.rules().urgent
            && let Some(reason) = self.crowding(context)?
        {
            return Err(AwaitsReview::error(reason.to_string(), reason.remedy().text));
        }
        let own = self.publisher.publish(context.workspace.checkout(), submission)?;
        let own = own.ok_or_else(|| AwaitsReview::error(PERSON_PUSHED, MERGE_OR_CLOSE))?;
        self.stale.retain(|id| *id != batch.id);
        if submission.report.proof() != Some(Proof::Unprovable) {
            self.turn = None;
        }
        Ok(Some(own.pull.url))
    }

    fn set_aside(&mut self, batch: &Batch, reason: &str) -> Result<()> {
        // Its pull request may have been what the others waited for.
        self.admissions.clear();
        self.publisher.set_aside(&batch.id, reason)
    }
}
