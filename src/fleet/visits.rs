//! Visits each repository of a run with `--push`, waits for the checks of what it opened, and goes on where the
//! budget has room.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::budget::{Budget, Turn};
use super::landing::Landing;
use super::push::Push;
use super::roster::Member;
use super::{further_merges, journal, parallel, retest, sources};
use crate::base::failure::Failure;
use crate::base::{process, text};
use crate::git::Source;
use crate::pipeline;
use crate::pipeline::report::RepoReport;
use crate::pipeline::run::Run;
use crate::state::pause;
use crate::work::Slot;

/// How often one run gates a pull request again because its base moved while CI ran.
const MAX_RENEWALS: u32 = 2;
const FIRST_POLL: Duration = Duration::from_millis(500);
const LONGEST_POLL: Duration = Duration::from_secs(30);

pub struct Visits<'a> {
    pub run: &'a Run,
    pub budget: &'a Budget<'a>,
    pub is_scheduled: bool,
    pub started_at: Timestamp,
    /// The run's only repository, whose forge was read a moment ago.
    pub just_opened: Mutex<Option<Push<'a>>>,
}

struct Visit<'a> {
    member: &'a Member<'a>,
    report: RepoReport,
    /// Kept only while a pull request is worth waiting for, or another may follow it.
    push: Option<Push<'a>>,
    renewals: u32,
}

impl<'a> Visits<'a> {
    /// Hands each report to `done`. Those that waited for a check come last.
    pub fn tend(&self, members: &'a [Member], mut done: impl FnMut(RepoReport) -> Result<()>) -> Result<()> {
        parallel::tidy(self.run);
        let turns: Vec<_> =
            members.iter().enumerate().map(|(place, member)| (member, self.budget.turn(place))).collect();
        let mut waiting = Vec::new();
        let mut conclude = |visit: Visit| {
            journal::record(self.run, visit.member, &visit.report, self.started_at)?;
            done(visit.report)
        };
        parallel::in_parallel(
            self.run,
            turns,
            |(member, turn)| self.visit(member, turn),
            |visit| {
                if visit.push.is_none() {
                    return conclude(visit);
                }
                waiting.push(visit);
                Ok(())
            },
        )?;
        let waited = self.wait(members, &mut waiting);
        waiting.into_iter().try_for_each(conclude).and(waited)
    }

    fn visit(&self, member: &'a Member, turn: Turn<'a>) -> Visit<'a> {
        let mut report =
            RepoReport { repo: member.name.clone(), outcomes: Some(vec![]), ..RepoReport::default() };
        let mut kept = None;
        match &member.source {
            Err(trouble) => report.fail(trouble.clone()),
            Ok(source) => parallel::guarded(&mut report, |report| {
                let push = kept.insert(self.open(source)?);
                push.turn = Some(turn);
                push.is_scheduled = self.is_scheduled;
                push.takes_new_work = member.is_due;
                push.listen(report)?;
                land(member, push, report)?;
                if member.is_due || !push.stale.is_empty() || !push.to_revise.is_empty() {
                    self.work(member, push, report)?;
                }
                Ok(())
            }),
        }
        if report.head.is_none() && report.error.is_none() {
            parallel::guarded(&mut report, |report| journal::recall_baseline(self.run, member, report));
        }
        let is_cut_short = report.error.as_ref().is_some_and(|trouble| trouble.outage)
            || process::check_interrupted().is_err()
            || pause::reason(&self.run.paths).is_some();
        if member.is_due && !is_cut_short && (self.is_scheduled || self.run.options.only.is_empty()) {
            parallel::guarded(&mut report, |_| self.run.state.mark_tended(&member.identity, self.started_at));
        }
        if let Some(push) = &mut kept {
            push.turn = None;
            push.takes_new_work = false;
        }
        let push = kept.filter(|push| push.has_pull_in_flight() || may_go_on(member, push, &report));
        Visit { member, report, push, renewals: 0 }
    }

    fn open(&self, source: &Source) -> Result<Push<'a>> {
        pause::check(&self.run.paths)?;
        let just_opened = self.just_opened.lock().take();
        just_opened.map_or_else(|| Push::open(self.run, self.budget, source), Ok)
    }

    fn work(&self, member: &Member, push: &mut Push, report: &mut RepoReport) -> Result<()> {
        push.check_switches()?;
        let result = pipeline::tend(self.run, member.settings, &sources::for_push(push), push, report);
        if !result.as_ref().is_err_and(|error| error.is_transient() || error.is::<pause::Halted>()) {
            push.give_up_on_stale(report)?;
        }
        result
    }

    /// Only once every repository has had its turn, so that no slow CI holds one up.
    fn wait(&self, members: &[Member], visits: &mut [Visit<'a>]) -> Result<()> {
        let patience = Duration::from_secs(self.run.config.ci_wait_minutes.saturating_mul(60));
        let mut started = Instant::now();
        let mut poll = FIRST_POLL;
        let mut announced = String::new();
        loop {
            for visit in visits.iter_mut() {
                if self.look_again(members, visit) {
                    started = Instant::now();
                    poll = FIRST_POLL;
                }
            }
            let waiting = visits.iter().filter(|visit| visit.push.is_some()).map(|visit| &visit.member.name);
            let names = text::list(waiting, 5);
            if names.is_empty() || started.elapsed() >= patience {
                return process::check_interrupted();
            }
            if names != announced {
                tracing::info!("waiting for the checks of {names}");
                announced = names;
            }
            process::sleep(poll)?;
            poll = LONGEST_POLL.min(poll.mul_f32(1.5));
        }
    }

    /// Drops the visit's `push` once there is nothing more to wait for. Returns whether it took new work.
    fn look_again(&self, members: &[Member], visit: &mut Visit<'a>) -> bool {
        let Some(mut push) = visit.push.take() else { return false };
        let member = visit.member;
        let mut has_gone_on = false;
        parallel::guarded(&mut visit.report, |report| {
            let mut landing = land(member, &mut push, report)?;
            if !push.stale.is_empty() && visit.renewals < MAX_RENEWALS {
                visit.renewals += 1;
                landing = Landing::WorthWaiting;
                // The next pass looks only for the pull request's kind, and replaces the findings.
                journal::record_findings(&self.run.state, &member.identity, report)?;
                self.work(member, &mut push, report)?;
            }
            if landing == Landing::Settled && may_go_on(member, &push, report) && self.has_room(members)? {
                self.go_on(member, &mut push, report)?;
                has_gone_on = true;
                visit.renewals = 0;
                landing = if push.has_pull_in_flight() { Landing::WorthWaiting } else { Landing::Settled };
            }
            if landing == Landing::WorthWaiting {
                visit.push = Some(push);
            }
            Ok(())
        });
        has_gone_on
    }

    /// Whether the budget has more left than the repositories need that have yet to get a turn.
    fn has_room(&self, members: &[Member]) -> Result<bool> {
        let elsewhere = further_merges::waiting_elsewhere(self.run, self.budget, members)?;
        Ok(self.budget.balance()?.left as usize > elsewhere + self.budget.turned_away())
    }

    /// Another pass for upkeep, on the base that has the last merge.
    fn go_on(&self, member: &Member, push: &mut Push<'a>, report: &mut RepoReport) -> Result<()> {
        journal::record_findings(&self.run.state, &member.identity, report)?;
        let mut others = report.findings.clone();
        others.retain(|finding| finding.kind.rules().slot != Slot::Upkeep);
        push.take_another_turn(self.budget.turn(0));
        let result = self.work(member, push, report);
        push.turn = None;
        push.takes_new_work = false;
        others.retain(|other| report.findings.iter().all(|finding| finding.id != other.id));
        report.findings.extend(others);
        result
    }
}

fn may_go_on(member: &Member, push: &Push, report: &RepoReport) -> bool {
    member.is_due && push.has_merged && further_merges::has_work_left(report)
}

fn land(member: &Member, push: &mut Push, report: &mut RepoReport) -> Result<Landing> {
    let landing = push.land(report)?;
    retest::overtaken_merges(push, member.settings, report)?;
    Ok(landing)
}
