//! All that a run says to a repository's tracker. In a dry run the desk only reads.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::trust::{self, Standing};
use super::{Plan, comment};
use crate::failure::{Failure, Postponed};
use crate::forge::{self, Forge};
use crate::job::Job;
use crate::publisher::{History, OwnPull};
use crate::run::pause::{self, Halted};
use crate::state::{Cause, Event, EventKind};
use crate::tracker::{self, Claim, Note, Status, Ticket, Tracker};
use crate::work::{Ending, Finding, Outcome, Subject};

/// Nothing is asked until it is needed.
#[derive(Default)]
pub struct Desk {
    is_live: bool,
    forge: OnceCell<Option<Arc<dyn Forge>>>,
    tracker: OnceCell<Option<Arc<dyn Tracker>>>,
    claim: RefCell<Option<Claim>>,
    /// The last one made for the ticket at hand.
    plan: RefCell<Option<Plan>>,
}

impl Desk {
    /// `forge` is `None` in a dry run.
    pub fn new(forge: Option<Arc<dyn Forge>>) -> Self {
        match forge {
            Some(_) => Self { is_live: true, forge: forge.into(), ..Self::default() },
            None => Self::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn tracker(&self, job: &Job) -> Result<Option<&Arc<dyn Tracker>>> {
        if self.tracker.get().is_none() {
            let settings = job.workspace.settings().tracker.as_ref();
            let _ = self.tracker.set(tracker::connect(settings, self.forge(job).cloned(), job.secrets)?);
        }
        Ok(self.tracker.get().and_then(Option::as_ref))
    }

    /// A dry run needs no token, and without one it knows no forge.
    fn forge(&self, job: &Job) -> Option<&Arc<dyn Forge>> {
        let remote = job.workspace.checkout().source.remote.as_ref();
        self.forge.get_or_init(|| forge::connect(remote?, &job.config.forges, job.secrets).ok()?).as_ref()
    }

    /// The labelled tickets that wait, oldest first, with those that a dead run had taken.
    pub fn waiting(&self, job: &Job) -> Result<Vec<Ticket>> {
        let Some(tracker) = self.tracker(job)? else { return Ok(Vec::new()) };
        let mut tickets = match self.is_live() {
            true => tracker::release_dead_claims(&**tracker, &locks(job))?,
            false => Vec::new(),
        };
        let mut listed = tracker.tickets(Status::Todo)?;
        listed.retain(|ticket| tickets.iter().all(|released| released.key != ticket.key));
        tickets.extend(listed);
        Ok(tickets)
    }

    pub fn trust(&self, job: &Job) -> Result<Vec<Standing>> {
        let Some(forge) = self.forge(job) else { return Ok(trust::without_record(job.policy)) };
        let table = |pulls: &[OwnPull]| trust::table(&**forge, pulls, job.policy, job.state, job.repo());
        if self.is_live { table(&job.history.pulls) } else { table(&History::read(&**forge, false)?.pulls) }
    }

    /// Squares a waiting ticket with what became of its earlier pull requests.
    pub fn catch_up(&self, job: &Job, id: &str, ticket: &Ticket) -> Result<()> {
        // It waits only because a person put it back, which outweighs an earlier no.
        job.state.release(id, Cause::Declined)?;
        job.state.release(id, Cause::Parked)?;
        if let (Some(own), Some(tracker)) = (job.history.open_pull(id), self.tracker(job)?)
            && let Some(claim) = Claim::take(tracker, &ticket.key, &locks(job))?
        {
            claim.finish(&comment::already_open(&own.pull.url), tracker::Ending::InReview)?;
        }
        Ok(())
    }

    /// Claims a finding's ticket, if it has one. It is [`Postponed`] if another runner was first.
    pub fn take(&self, job: &Job, finding: &Finding) -> Result<()> {
        self.plan.take();
        if let Subject::Ticket(assignment) = &finding.subject
            && let Some(tracker) = self.tracker(job)?.filter(|_| self.is_live())
        {
            let claim = Claim::take(tracker, &assignment.ticket.key, &locks(job))?;
            let taken = || Postponed("another run has the ticket, or it no longer waits".to_owned());
            self.claim.replace(Some(claim.ok_or_else(taken)?));
        }
        Ok(())
    }

    /// What the team has said about a ticket, oldest first.
    pub fn discussion(&self, job: &Job, key: &str) -> Result<Vec<Note>> {
        let notes = self.tracker(job)?.map(|tracker| tracker.comments(key)).transpose()?;
        Ok(notes.into_iter().flatten().filter(|note| !note.is_bookkeeping()).collect())
    }

    pub fn note_plan(&self, plan: &Plan) {
        self.plan.replace(Some(plan.clone()));
    }

    /// Fails unless the ticket at hand is still this run's to work. Call it before each long or public step.
    pub fn renew(&self, job: &Job) -> Result<()> {
        let mut claim = self.claim.borrow_mut();
        let Some(claim) = claim.as_mut() else { return Ok(()) };
        pause::check(&job.workspace.site.paths)?;
        let ticket = self.tracker(job)?.map(|tracker| tracker.ticket(&claim.ticket().key)).transpose()?;
        anyhow::ensure!(ticket.is_some_and(|it| it.is_wanted), TakenBack);
        claim
            .renew()
            .map_err(|error| if error.is_passing() { error } else { Postponed(error.to_string()).into() })
    }

    /// Tells the claimed ticket, if there is one, what came of the work. `result` is how the attempts ended.
    pub fn finish(&self, job: &Job, outcome: &mut Outcome, result: Result<()>) -> Result<()> {
        let Some(claim) = self.claim.take() else { return result };
        let error = result.as_ref().err();
        // A run that was told to stop writes nothing more. The next one releases its claim.
        if error.is_some_and(|error| error.is_interruption() || error.is::<Halted>()) {
            return result;
        }
        outcome.reason = error.map(|error| format!("{error:#}")).or(outcome.reason.take());
        let told = self.tell(job, claim, outcome, error.is_some_and(Failure::is_passing));
        result.or_else(|error| error.downcast::<TakenBack>().map(drop)).and(told)
    }

    fn tell(&self, job: &Job, claim: Claim, outcome: &mut Outcome, will_pass: bool) -> Result<()> {
        let label = self.tracker(job)?.map(|tracker| tracker.label()).unwrap_or_default();
        let (words, ending) = comment::closing(outcome, self.plan.take().as_ref(), label, will_pass);
        outcome.url.get_or_insert(claim.ticket().url.clone());
        if ending == tracker::Ending::Postponed {
            // Through a long outage, once is enough.
            let last = self.discussion(job, &claim.ticket().key)?.pop();
            let is_news = !last.is_some_and(|note| note.body.starts_with(comment::POSTPONED));
            return claim.finish(if is_news { &words } else { "" }, ending);
        }
        if outcome.result == Ending::Shadowed {
            let event = Event::new(EventKind::Shadowed, &outcome.finding.title).in_repo(job.repo());
            job.state.log(&event.about(&outcome.finding.id, outcome.url.as_deref()))?;
        }
        // From here the ticket says where the work stands, and a new label starts it afresh.
        job.state.release(&outcome.finding.id, Cause::Parked)?;
        job.state.set_strikes(&outcome.finding.id, &[])?;
        claim.finish(&words, ending)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a person closed the ticket or took its label off")]
struct TakenBack;

fn locks(job: &Job) -> PathBuf {
    job.workspace.site.paths.state.join("claims")
}
