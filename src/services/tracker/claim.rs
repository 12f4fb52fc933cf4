//! Makes sure that one runner works a ticket. No tracker can change a status only if it is unchanged,
//! but each keeps comments in order: so every runner comments, and the first live claim wins.
//!
//! A claim is dead once its time is up, or as soon as a runner on the same machine finds its lock free.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use fs_err::File;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use super::{Note, Status, Ticket, Tracker};
use crate::base::failure::Failure;

/// How long other machines wait for a runner that has gone silent.
const LEASE: SignedDuration = SignedDuration::from_hours(3);
/// A holder gives up this much earlier, since the clocks of machines differ.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);

const ENDED: &str = "greenkeep worked on this ticket.";
const STOPPED: &str = "greenkeep started on this ticket, but its run was cut short.";
const YIELDED: &str = "greenkeep left this ticket to another run.";

/// Dropped unfinished, it is dead, and [`release_dead_claims`] puts the ticket back.
pub struct TicketClaim {
    tracker: Arc<dyn Tracker>,
    ticket: Ticket,
    record: Record,
    locks: PathBuf,
    _lock: File,
}

/// Where a ticket goes when the work on it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// There is a pull request.
    InReview,
    /// Back to to-do without its label, so that it waits until a person labels it again.
    HandedBack,
    /// Back to to-do for a later run, as after an outage.
    Postponed,
}

/// A claim as its comment states it.
struct Record {
    comment: String,
    id: String,
    until: Timestamp,
}

impl TicketClaim {
    /// `None` if another runner has the ticket, or it no longer waits. `locks` is a folder of this
    /// machine that outlives a run.
    pub fn take(tracker: &Arc<dyn Tracker>, key: &str, locks: &Path) -> Result<Option<Self>> {
        let waits = |ticket: &Ticket| ticket.is_wanted && ticket.status == Some(Status::Todo);
        let earlier = records(&**tracker, key)?;
        if earlier.iter().any(|record| record.is_live(locks)) || !waits(&tracker.ticket(key)?) {
            return Ok(None);
        }
        earlier.iter().try_for_each(|dead| dead.close(&**tracker, key, STOPPED, locks))?;

        let id = format!("{:016x}", fastrand::u64(..));
        let mut record = Record { comment: String::new(), id, until: Timestamp::now() + LEASE };
        crate::base::private::create_dir_all(locks)?;
        let lock = File::create(record.lock_path(locks))?;
        lock.lock()?;
        record.comment = tracker.comment(key, &record.text())?;

        // In this order: a rival that finishes moves the ticket before it closes its claim.
        let is_first = record.is_first(&**tracker, key, locks)?;
        let ticket = tracker.ticket(key)?;
        if !is_first || !waits(&ticket) {
            return record.close(&**tracker, key, YIELDED, locks).map(|()| None);
        }
        tracker.set_status(key, Status::InProgress)?;
        Ok(Some(Self { tracker: tracker.clone(), ticket, record, locks: locks.to_owned(), _lock: lock }))
    }

    /// As it read when it was claimed.
    pub fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    /// Extends the claim, or fails if it was lost. Call it between long steps and before publishing.
    pub fn renew(&mut self) -> Result<()> {
        let key = &self.ticket.key;
        if !self.is_held()? {
            bail!("the claim on {key} has run out or was removed, so another run may have the ticket");
        }
        self.record.until = Timestamp::now() + LEASE;
        self.tracker.edit_comment(key, &self.record.comment, &self.record.text())
    }

    /// Says what came of the work, if `comment` is not empty, and moves the ticket unless someone else has taken it over.
    pub fn finish(self, comment: &str, ending: Ending) -> Result<()> {
        let tracker = &*self.tracker;
        let key = &self.ticket.key;
        if !comment.is_empty() {
            tracker.comment(key, comment)?;
        }
        let records = records(tracker, key)?;
        let has_rival = records
            .iter()
            .find(|record| record.is_live(&self.locks))
            .is_some_and(|record| record.id != self.record.id);
        if !has_rival {
            if tracker.ticket(key)?.status == Some(Status::InProgress) {
                tracker.set_status(
                    key,
                    if ending == Ending::InReview { Status::InReview } else { Status::Todo },
                )?;
            }
            if ending == Ending::HandedBack {
                tracker.remove_label(key, tracker.label())?;
            }
        }
        let own = records.iter().find(|record| record.id == self.record.id);
        own.map_or(Ok(()), |record| record.remove(tracker, key, &self.locks))
    }

    fn is_held(&self) -> Result<bool> {
        let has_time = Timestamp::now() + MARGIN < self.record.until;
        Ok(has_time && self.record.is_first(&*self.tracker, &self.ticket.key, &self.locks)?)
    }
}

/// Moves back to to-do, and returns, the tickets whose runner died. One that is in progress with no
/// claim is a person's.
pub fn release_dead_claims(tracker: &dyn Tracker, locks: &Path) -> Result<Vec<Ticket>> {
    let mut released = Vec::new();
    for Ticket { key, .. } in tracker.tickets(Status::InProgress)? {
        let records = records(tracker, &key)?;
        if records.is_empty() || records.iter().any(|record| record.is_live(locks)) {
            continue;
        }
        let ticket = tracker.ticket(&key)?;
        if ticket.status == Some(Status::InProgress) {
            tracker.set_status(&key, Status::Todo)?;
            released.push(Ticket { status: Some(Status::Todo), ..ticket });
        }
        records.iter().try_for_each(|dead| dead.close(tracker, &key, STOPPED, locks))?;
    }
    Ok(released)
}

pub fn is_bookkeeping(body: &str) -> bool {
    [ENDED, STOPPED, YIELDED].contains(&body) || Record::parse("", body).is_some()
}

fn records(tracker: &dyn Tracker, key: &str) -> Result<Vec<Record>> {
    Ok(tracker.comments(key)?.iter().filter_map(|Note { id, body, .. }| Record::parse(id, body)).collect())
}

impl Record {
    /// Plain words, because Linear and Jira cannot hide a marker.
    fn text(&self) -> String {
        format!("greenkeep is working on this ticket (claim {}, until {:.0}).", self.id, self.until)
    }

    /// Only a whole comment is a claim, so that no text quoted in another can be one.
    fn parse(comment: &str, body: &str) -> Option<Self> {
        static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\Agreenkeep is working on this ticket \(claim ([0-9a-f]{16}), until (\S+)\)\.\z")
                .expect("valid")
        });
        let found = CLAIM.captures(body)?;
        Some(Self { comment: comment.to_owned(), id: found[1].to_owned(), until: found[2].parse().ok()? })
    }

    fn lock_path(&self, locks: &Path) -> PathBuf {
        locks.join(format!("{}.lock", self.id))
    }

    fn is_live(&self, locks: &Path) -> bool {
        let is_abandoned = File::open(self.lock_path(locks)).is_ok_and(|lock| lock.try_lock_shared().is_ok());
        Timestamp::now() < self.until && !is_abandoned
    }

    fn is_first(&self, tracker: &dyn Tracker, key: &str, locks: &Path) -> Result<bool> {
        Ok(records(tracker, key)?
            .iter()
            .find(|record| record.is_live(locks))
            .is_some_and(|first| first.id == self.id))
    }

    /// So that a ticket does not gain a comment that says nothing at each run.
    fn remove(&self, tracker: &dyn Tracker, key: &str, locks: &Path) -> Result<()> {
        match tracker.delete_comment(key, &self.comment) {
            // Jira has separate permissions to edit and to delete one's own comments.
            Err(error) if !error.is_transient() => self.close(tracker, key, ENDED, locks),
            result => {
                result?;
                fs_err::remove_file(self.lock_path(locks)).ok();
                Ok(())
            }
        }
    }

    fn close(&self, tracker: &dyn Tracker, key: &str, why: &str, locks: &Path) -> Result<()> {
        match tracker.edit_comment(key, &self.comment, why) {
            // A token may not edit what another runner's account wrote. That claim stays dead all the same.
            Err(error) if why == STOPPED && !error.is_transient() => tracing::debug!("{key}: {error:#}"),
            result => {
                result?;
                fs_err::remove_file(self.lock_path(locks)).ok();
            }
        }
        Ok(())
    }
}
