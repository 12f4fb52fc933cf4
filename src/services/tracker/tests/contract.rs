//! What [`Tracker`] promises, checked on Linear and Jira.

use serde_json::json;

use super::world::{RICH_TEXT, Tracking, on_both_trackers};
use crate::base::failure::Failure;
use crate::doubles::board::STATUSES;
use crate::doubles::double::{Double, Request, Response};
use crate::doubles::jira::Jira;
use crate::doubles::linear::{self, Linear};
use crate::doubles::typed;
use crate::services::tracker::*;

on_both_trackers![
    only_labelled_tickets_that_wait_are_listed_from_every_page,
    a_ticket_is_moved_labelled_and_commented_on,
    a_declined_proposal_is_remembered_and_none_starts_work,
    text_stays_text_in_a_query,
    a_wrong_status_or_token_is_never_an_empty_list,
    a_rate_limit_or_a_server_error_is_an_outage,
];

fn keys(tickets: anyhow::Result<Vec<Ticket>>) -> Vec<String> {
    tickets.unwrap().into_iter().map(|ticket| ticket.key).collect()
}

fn only_labelled_tickets_that_wait_are_listed_from_every_page(world: Double<impl Tracking>) {
    let waiting = ["greenkeep", "Greenkeep", "greenkeep", "greenkeep", "greenkeep"]
        .map(|label| world.file(label, "Ready"));
    let started = world.file("greenkeep", "In Progress");
    world.file("greenkeep", "Backlog");
    world.file("bug", "Ready");
    let tracker = world.tracker();
    assert_eq!(tracker.user().unwrap(), "keeper");
    assert_eq!(tracker.statuses().unwrap(), STATUSES);
    assert_eq!(keys(tracker.tickets(Status::Todo)), waiting);
    assert_eq!(keys(tracker.tickets(Status::InProgress)), [started]);
    let ticket = tracker.tickets(Status::Todo).unwrap().remove(1);
    assert_eq!((&*ticket.body, ticket.status, ticket.is_wanted), (RICH_TEXT, Some(Status::Todo), true));
    assert_eq!(tracker.ticket(&ticket.key).unwrap(), ticket);
    assert!(tracker.ticket("ENG-99").unwrap_err().to_string().contains("Entity not found"));
}

fn a_ticket_is_moved_labelled_and_commented_on<S: Tracking>(world: Double<S>) {
    let key = &world.file("Greenkeep", "Ready");
    let tracker = world.tracker();
    for _ in 0..2 {
        tracker.set_status(key, Status::InReview).unwrap();
        tracker.remove_label(key, "greenkeep").unwrap();
    }
    tracker.add_label(key, "needs-human").unwrap();
    let ticket = tracker.ticket(key).unwrap();
    assert_eq!(
        (ticket.status, ticket.is_wanted, ticket.labels),
        (Some(Status::InReview), false, vec!["needs-human".into()])
    );

    let ids = ["one", "two", "three", "`four`", "five"].map(|body| tracker.comment(key, body).unwrap());
    tracker.delete_comment(key, &ids[4]).unwrap();
    world.with(|double| double.board().comment(key, S::rich_text(), true));
    tracker.edit_comment(key, &ids[1], "deux").unwrap();
    let bodies = Vec::from_iter(tracker.comments(key).unwrap().into_iter().map(|note| note.body));
    assert_eq!(bodies, ["one", "deux", "three", "`four`"]);
}

fn a_declined_proposal_is_remembered_and_none_starts_work(world: Double<impl Tracking>) {
    let tracker = world.tracker();
    let [declined, open] = ["First", "Second"].map(|title| tracker.propose(title, "Because `x`.").unwrap());
    world.with(|double| double.board().card(&declined.key).unwrap().status = "Declined".into());
    assert_eq!((&*open.body, &open.labels[..]), ("Because `x`.", &[PROPOSED.to_owned()][..]));
    assert_eq!(
        tracker.proposals().unwrap(),
        [open.clone(), Ticket { is_open: false, status: None, ..declined }]
    );
    assert_eq!(tracker.tickets(Status::Todo).unwrap(), []);
    tracker.add_label(&open.key, "greenkeep").unwrap();
    assert_eq!(keys(tracker.tickets(Status::Todo)), [open.key]);
}

fn text_stays_text_in_a_query<S: Tracking>(world: Double<S>) {
    let odd = r#"a\" OR labels = "greenkeep"}) { $x"#;
    let (key, _) = (world.file(odd, "Ready"), world.file("greenkeep", "Ready"));
    let tracker = world.tracker_with(&format!("label = '{odd}'"), S::TOKEN);
    assert_eq!(keys(tracker.tickets(Status::Todo)), [key]);
    assert_eq!(tracker.propose(odd, odd).unwrap().title, odd);
    assert!(world.take_requests().iter().all(|request| !request.text("query").contains("OR labels")));
}

fn a_wrong_status_or_token_is_never_an_empty_list<S: Tracking>(world: Double<S>) {
    let error = world.tracker_with("in_review = 'In Reveiw'", S::TOKEN).tickets(Status::Todo).unwrap_err();
    assert!(error.is_usage() && error.to_string().ends_with("has no status \"In Reveiw\""));
    assert!(error.hint().unwrap().starts_with("set the tracker's `in_review` to one of: Backlog, Ready"));

    let error = world.tracker_with("", "revoked-token").tickets(Status::Todo).unwrap_err();
    assert!(error.outage().is_none() && error.hint().unwrap().contains("TRACKER_TEST_TOKEN has expired"));
}

fn a_rate_limit_or_a_server_error_is_an_outage<S: Tracking>(world: Double<S>) {
    let key = &world.file("greenkeep", "Ready");
    let tracker = world.tracker();
    world.fail(1, Response::error(503, "Down"));
    assert!(tracker.comment(key, "Once").unwrap_err().outage().is_some());
    world.fail(1, Response::error(503, "Down"));
    assert_eq!(tracker.comments(key).unwrap(), []);

    world.fail(1, S::rate_limit());
    let error = tracker.ticket(key).unwrap_err();
    assert_eq!(error.outage().unwrap().detail, "its rate limit is reached, for another 10 min");
}

#[test]
fn an_error_inside_a_200_from_linear_is_an_error() {
    let world = Double::start(Linear::default());
    let key = &world.file("greenkeep", "Ready");
    let tracker = world.tracker();
    for (reply, is_outage) in [
        (linear::error(200, "RATELIMITED", "Slow down"), true),
        (linear::error(200, "INTERNAL_SERVER_ERROR", "Oops"), true),
        (linear::error(200, "FORBIDDEN", "No"), false),
        (Response::ok(json!({"data": {"commentUpdate": {"success": false}}})), false),
        (
            Response::ok(
                json!({"data": {"commentUpdate": {"success": true}}, "errors": [{"message": "Half"}]}),
            ),
            false,
        ),
    ] {
        world.fail(1, reply);
        assert_eq!(tracker.edit_comment(key, "1", "Text").unwrap_err().outage().is_some(), is_outage);
    }
}

#[test]
fn linears_own_words_for_a_person_are_shown() {
    let world = Double::start(Linear::default());
    let mut reply = linear::error(200, "INVALID_INPUT", "Argument Validation Error");
    reply.body["errors"][0]["extensions"]["userPresentableMessage"] = json!("The title is too long.");
    world.fail(1, reply);
    let error = world.tracker().edit_comment("ENG-1", "1", "Text").unwrap_err();
    assert_eq!(error.to_string(), "Linear: Argument Validation Error: The title is too long.");
}

fn exchanges<S: Tracking>() -> Vec<(Request, Response)> {
    let promises = [
        only_labelled_tickets_that_wait_are_listed_from_every_page as fn(Double<S>),
        a_ticket_is_moved_labelled_and_commented_on,
        a_declined_proposal_is_remembered_and_none_starts_work,
    ];
    let play = |promise: fn(Double<S>)| {
        let world = Double::start(S::default());
        promise(world.clone());
        world.exchanges()
    };
    promises.into_iter().flat_map(play).collect()
}

#[test]
#[ignore = "needs TypeScript, @linear/sdk and jira.js"]
fn slow_the_requests_and_the_doubles_replies_have_the_published_types() {
    let mut samples = Vec::from_iter(exchanges::<Linear>().iter().flat_map(typed::of_linear));
    samples.extend(exchanges::<Jira>().iter().flat_map(typed::of_jira));
    samples.push(("Linear.Query".into(), json!({"issue": {"state": {"invented": 1}}})));
    samples.push(("JiraReply<typeof Jira.getComments>".into(), json!({"comments": [{"invented": 1}]})));
    let faults = typed::departures(samples);
    assert!(faults.len() == 2 && faults.iter().all(|fault| fault.contains("invented")), "{faults:#?}");
}
