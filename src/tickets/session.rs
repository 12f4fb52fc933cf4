//! All that a run says to a repository's tracker. In a dry run the session only reads.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::trust::{self, Standing};
use super::{Brief, comment};
use crate::base::failure::{Failure, Postponed};
use crate::config::Secrets;
use crate::pipeline::context::Context;
use crate::pipeline::publisher::{History, OwnPull};
use crate::services::forge::{self, Forge};
use crate::services::tracker::{self, Note, Status, Ticket, TicketClaim, Tracker};
use crate::state::pause::{self, Halted};
use crate::state::{Cause, Event, EventKind};
use crate::work::{Ending, Outcome, Step};

/// Nothing is asked until it is needed.
pub struct TrackerSession<'a> {
    secrets: &'a Secrets,
    /// greenkeep's pull requests before this run's work. Empty in a dry run.
    history: History,
    is_live: bool,
    forge: OnceCell<Option<Arc<dyn Forge>>>,
    tracker: OnceCell<Option<Arc<dyn Tracker>>>,
    claim: RefCell<Option<TicketClaim>>,
    /// The last one made for the ticket at hand.
    brief: RefCell<Option<Brief>>,
}

impl<'a> TrackerSession<'a> {
    /// `forge` is `None` in a dry run.
    pub fn new(secrets: &'a Secrets, forge: Option<Arc<dyn Forge>>, history: History) -> Self {
        Self {
            secrets,
            history,
            is_live: forge.is_some(),
            forge: if forge.is_some() { OnceCell::from(forge) } else { OnceCell::new() },
            tracker: OnceCell::new(),
            claim: RefCell::new(None),
            brief: RefCell::new(None),
        }
    }

    pub fn is_live(&self) -> bool {
        self.is_live
    }

    pub fn tracker(&self, context: &Context) -> Result<Option<&Arc<dyn Tracker>>> {
        if self.tracker.get().is_none() {
            let settings = context.workspace.settings().tracker.as_ref();
            let _ = self.tracker.set(tracker::connect(settings, self.forge(context).cloned(), self.secrets)?);
        }
        Ok(self.tracker.get().and_then(Option::as_ref))
    }

    /// A dry run needs no token, and without one it knows no forge.
    fn forge(&self, context: &Context) -> Option<&Arc<dyn Forge>> {
        let remote = context.workspace.checkout().source.remote.as_ref();
        self.forge
            .get_or_init(|| forge::connect(remote?, &context.config.forges, self.secrets).ok()?)
            .as_ref()
    }

    /// The labelled tickets that wait, oldest first, with those that a dead run had taken.
    pub fn waiting(&self, context: &Context) -> Result<Vec<Ticket>> {
        let Some(tracker) = self.tracker(context)? else { return Ok(Vec::new()) };
        let mut tickets = if self.is_live() {
            tracker::release_dead_claims(&**tracker, &locks(context))?
        } else {
            Vec::new()
        };
        let mut listed = tracker.tickets(Status::Todo)?;
        listed.retain(|ticket| tickets.iter().all(|released| released.key != ticket.key));
        tickets.extend(listed);
        Ok(tickets)
    }

    pub fn trust(&self, context: &Context) -> Result<Vec<Standing>> {
        let Some(forge) = self.forge(context) else { return Ok(trust::without_record(context.policy)) };
        let table =
            |pulls: &[OwnPull]| trust::table(&**forge, pulls, context.policy, context.state, context.repo());
        if self.is_live { table(&self.history.pulls) } else { table(&History::read(&**forge, false)?.pulls) }
    }

    /// Squares a waiting ticket with what became of its earlier pull requests.
    pub fn catch_up(&self, context: &Context, id: &str, ticket: &Ticket) -> Result<()> {
        // It waits only because a person put it back, which outweighs an earlier no.
        context.state.release(id, Cause::Declined)?;
        context.state.release(id, Cause::Parked)?;
        if let (Some(own), Some(tracker)) = (self.history.open_pull(id), self.tracker(context)?)
            && let Some(claim) = TicketClaim::take(tracker, &ticket.key, &locks(context))?
        {
            claim.finish(&comment::already_open(&own.pull.url), tracker::Ending::InReview)?;
        }
        Ok(())
    }

    /// Claims a ticket, unless this is a dry run. It is [`Postponed`] if another runner was first.
    pub fn take(&self, context: &Context, ticket: &Ticket) -> Result<()> {
        self.brief.take();
        if let Some(tracker) = self.tracker(context)?.filter(|_| self.is_live()) {
            let claim = TicketClaim::take(tracker, &ticket.key, &locks(context))?;
            let taken =
                || Postponed("another run is working on the ticket, or it is no longer to do".to_owned());
            self.claim.replace(Some(claim.ok_or_else(taken)?));
        }
        Ok(())
    }

    /// What the team has said about a ticket, oldest first.
    pub fn discussion(&self, context: &Context, key: &str) -> Result<Vec<Note>> {
        let notes = self.tracker(context)?.map(|tracker| tracker.comments(key)).transpose()?;
        Ok(notes.into_iter().flatten().filter(|note| !note.is_bookkeeping()).collect())
    }

    pub fn note_brief(&self, brief: &Brief) {
        self.brief.replace(Some(brief.clone()));
    }

    pub fn brief(&self) -> Option<Brief> {
        self.brief.borrow().clone()
    }

    /// Fails unless the ticket at hand is still this run's to work. Call it before each long or public step.
    pub fn renew(&self, context: &Context) -> Result<()> {
        let mut claim = self.claim.borrow_mut();
        let Some(claim) = claim.as_mut() else { return Ok(()) };
        pause::check(&context.workspace.project.paths)?;
        let ticket = self.tracker(context)?.map(|tracker| tracker.ticket(&claim.ticket().key)).transpose()?;
        anyhow::ensure!(ticket.is_some_and(|ticket| ticket.is_wanted), TakenBack);
        claim
            .renew()
            .map_err(|error| if error.is_transient() { error } else { Postponed(error.to_string()).into() })
    }

    /// Tells the claimed ticket, if there is one, what came of the work. `result` is how the attempts ended.
    pub fn finish(&self, context: &Context, outcome: &mut Outcome, result: Result<()>) -> Result<()> {
        let Some(claim) = self.claim.take() else { return result };
        let error = result.as_ref().err();
        // A run that was told to stop writes nothing more. The next one releases its claim.
        if error.is_some_and(|error| error.is_interruption() || error.is::<Halted>()) {
            return result;
        }
        outcome.reason = error.map(|error| format!("{error:#}")).or(outcome.reason.take());
        let told = self.tell(context, claim, outcome, error.is_some_and(Failure::is_transient));
        result.or_else(|error| error.downcast::<TakenBack>().map(drop)).and(told)
    }

    fn tell(
        &self,
        context: &Context,
        claim: TicketClaim,
        outcome: &mut Outcome,
        is_transient: bool,
    ) -> Result<()> {
        let label = self.tracker(context)?.map(|tracker| tracker.label()).unwrap_or_default();
        let plan = self.brief.take().map(|brief| brief.plan);
        let (words, ending) = comment::closing(outcome, plan.as_ref(), label, is_transient);
        outcome.url.get_or_insert(claim.ticket().url.clone());
        if ending == tracker::Ending::Postponed {
            // Through a long outage, once is enough.
            let last = self.discussion(context, &claim.ticket().key)?.pop();
            let is_news = !last.is_some_and(|note| note.body.starts_with(comment::POSTPONED));
            return claim.finish(if is_news { &words } else { "" }, ending);
        }
        if outcome.result == Ending::Shadowed {
            let event = Event::new(EventKind::Shadowed, &outcome.finding.title).in_repo(context.repo());
            context.state.log(&event.about(&outcome.finding.id, outcome.url.as_deref()))?;
        }
        if ending == tracker::Ending::HandedBack {
            let again =
                format!("answer on the ticket, and put its `{label}` label back to have it tried again");
            outcome.remedy = Some(Step::Retry.remedy(again));
        }
        // From here the ticket says where the work stands, and a new label starts it afresh.
        context.state.release(&outcome.finding.id, Cause::Parked)?;
        context.state.set_strikes(&outcome.finding.id, &[])?;
        claim.finish(&words, ending)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a person closed the ticket or took its label off")]
struct TakenBack;

fn locks(context: &Context) -> PathBuf {
    context.workspace.project.paths.state.join("claims")
}
