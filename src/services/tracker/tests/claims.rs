//! A folder of locks stands for a machine.

use std::sync::{Arc, Barrier};

use tempfile::TempDir;

use super::world::{Tracking, on_both_trackers};
use crate::doubles::double::Double;
use crate::services::tracker::*;

on_both_trackers![claims_hold, a_claim_that_was_removed_is_not_renewed];

fn claims_hold(world: Double<impl Tracking>) {
    check_claims(&world.tracker(), || world.file("greenkeep", "Ready"));
}

pub fn check_claims(tracker: &Arc<dyn Tracker>, file: impl Fn() -> String) {
    of_runners_that_start_together_one_gets_the_ticket(tracker, &file());
    the_claim_of_a_run_that_died_is_released(tracker, &file());
    a_silent_machines_claim_runs_out_and_a_persons_ticket_stays(tracker, &file());
}

fn machine() -> TempDir {
    TempDir::new().unwrap()
}

fn status(tracker: &Arc<dyn Tracker>, key: &str) -> Status {
    tracker.ticket(key).unwrap().status.unwrap()
}

fn of_runners_that_start_together_one_gets_the_ticket(tracker: &Arc<dyn Tracker>, key: &str) {
    let machines = [machine(), machine()];
    let start = Barrier::new(4);
    let mut claims: Vec<TicketClaim> = std::thread::scope(|scope| {
        let run = |at: usize| {
            start.wait();
            TicketClaim::take(tracker, key, machines[at].path()).unwrap()
        };
        [0, 0, 1, 1]
            .map(|at| scope.spawn(move || run(at)))
            .into_iter()
            .filter_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!((claims.len(), status(tracker, key)), (1, Status::InProgress));
    assert!(machines.iter().all(|it| release_dead_claims(&**tracker, it.path()).unwrap().is_empty()));

    claims[0].renew().unwrap();
    claims.remove(0).finish("Here is the pull request.", Ending::InReview).unwrap();
    assert_eq!(status(tracker, key), Status::InReview);
    assert!(TicketClaim::take(tracker, key, machine().path()).unwrap().is_none());
    let said = tracker.comments(key).unwrap().into_iter().filter(|note| !note.is_bookkeeping());
    assert_eq!(Vec::from_iter(said.map(|note| note.body)), ["Here is the pull request."]);
}

fn the_claim_of_a_run_that_died_is_released(tracker: &Arc<dyn Tracker>, key: &str) {
    let home = machine();
    let other = machine();
    drop(TicketClaim::take(tracker, key, home.path()).unwrap().unwrap());
    assert_eq!(release_dead_claims(&**tracker, other.path()).unwrap(), []);
    assert_eq!(release_dead_claims(&**tracker, home.path()).unwrap().len(), 1);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);

    for ending in [Ending::Postponed, Ending::HandedBack] {
        TicketClaim::take(tracker, key, other.path()).unwrap().unwrap().finish("Not now.", ending).unwrap();
        assert_eq!(status(tracker, key), Status::Todo);
    }
    assert!(TicketClaim::take(tracker, key, other.path()).unwrap().is_none());
    let said = Vec::from_iter(tracker.comments(key).unwrap().into_iter().map(|note| note.body));
    assert_eq!(said[1..], ["Not now.", "Not now."]);
}

fn a_silent_machines_claim_runs_out_and_a_persons_ticket_stays(tracker: &Arc<dyn Tracker>, key: &str) {
    let claim = |year| {
        format!("greenkeep is working on this ticket (claim 0123456789abcdef, until {year}-01-01T00:00:00Z).")
    };
    tracker.set_status(key, Status::InProgress).unwrap();
    tracker.comment(key, &format!("A model wrote:\n\n{}", claim(2999))).unwrap();
    assert_eq!(release_dead_claims(&**tracker, machine().path()).unwrap(), []);

    tracker.comment(key, &claim(2020)).unwrap();
    assert_eq!(release_dead_claims(&**tracker, machine().path()).unwrap().len(), 1);
    assert!(TicketClaim::take(tracker, key, machine().path()).unwrap().is_some());
}

fn a_claim_that_was_removed_is_not_renewed(world: Double<impl Tracking>) {
    let key = &world.file("greenkeep", "Ready");
    let tracker = &world.tracker();
    let home = machine();
    let mut lost = TicketClaim::take(tracker, key, home.path()).unwrap().unwrap();
    world.with(|double| double.board().card(key).unwrap().comments.clear());
    tracker.set_status(key, Status::Todo).unwrap();
    let _rival = TicketClaim::take(tracker, key, home.path()).unwrap().unwrap();

    assert!(lost.renew().unwrap_err().to_string().contains("another run may have the ticket"));
    lost.finish("I lost it.", Ending::HandedBack).unwrap();
    assert_eq!(tracker.tickets(Status::InProgress).unwrap().len(), 1);
}
