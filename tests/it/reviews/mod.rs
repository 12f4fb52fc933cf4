//! Reviews on greenkeep's pull requests, on the real Gitea. Every scripted reply is model-written.

mod crashes;
mod kinds;
mod limits;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::crew::assert_holds;
use crate::support::gitea::{GiteaRepo, User, eventually};
use crate::support::hosted::{CHECK, Hosted, World, text};
use crate::support::{Greenkeep, MessagesApi, Say};

const NO_WAIT: &str = "ci_wait_minutes = 0";
const FIXED: &str = "    return \"hello\"";
const NAMED: &str = "    greeting = \"hello\"\n    return greeting";

/// A scheduled run would come only once a day.
fn push(repo: &Hosted) -> [&str; 3] {
    ["--push", "--only=lint", &repo.url]
}

/// On the newest pull request.
fn review(remote: &GiteaRepo, by: &User, event: &str, body: &str) {
    send_review(remote, by, json!({"event": event, "body": body}));
}

fn comment_on_line(remote: &GiteaRepo, by: &User, path: &str, line: u32, body: &str) {
    let comment = json!({"path": path, "new_position": line, "body": body});
    send_review(remote, by, json!({"event": "COMMENT", "comments": [comment]}));
}

fn send_review(remote: &GiteaRepo, by: &User, review: Value) {
    remote.api_as(by, "POST", &format!("/pulls/{}/reviews", remote.pulls()[0]["number"]), review);
}

/// greenkeep's comments on the newest pull request.
fn answers(remote: &GiteaRepo) -> Vec<String> {
    let comments = remote.get(&format!("/issues/{}/comments", remote.pulls()[0]["number"]));
    let bodies = comments.as_array().unwrap().iter().map(|comment| text(&comment["body"]));
    bodies.filter(|body| body.starts_with("greenkeep has")).collect()
}

fn revises(reply: &str, path: &str, old: &str, new: &str) -> Say {
    let edits = format!("{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n");
    Say::structured(json!({"reply": reply, "edits": edits}))
}

fn only_replies(reply: &str) -> Say {
    Say::structured(json!({"reply": reply, "edits": ""}))
}

fn approving() -> MessagesApi {
    let api = MessagesApi::start();
    api.role("reviewer", [Say::review(true, "It is what was asked for.")]);
    api
}

/// Checks out the newest pull request, which must be one commit on `main`, and returns that.
fn check_out(repo: &Hosted) -> String {
    repo.pull("main");
    let base = repo.git(&["rev-parse", "HEAD"]);
    repo.pull(&text(&repo.remote.pulls()[0]["head"]["ref"]));
    assert_eq!(repo.git(&["rev-parse", "HEAD~1"]), base);
    repo.git(&["rev-parse", "HEAD"])
}

fn pass_ci(repo: &Hosted) {
    let head = check_out(repo);
    assert!(eventually(|| repo.remote.pulls()[0]["head"]["sha"] == head));
    repo.remote.post_status(&head, CHECK, "success");
}

fn lose_state(greenkeep: &Greenkeep) {
    std::fs::remove_file(greenkeep.home().join(".local/share/greenkeep/state.db")).unwrap();
}

#[test]
#[ignore = "needs Gitea"]
fn a_review_just_before_the_merge_stops_it_for_good_even_with_no_model() {
    let world = World::new();
    let repo = Arc::new(world.host("asked", 0));
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    greenkeep.report(&push(&repo));
    pass_ci(&repo);

    // The checks are read after the visit's first look at the reviews. The token is the owner's own.
    let owners = repo.clone();
    let has_reviewed = AtomicBool::new(false);
    world.intercept(move |request, reply| {
        if request.path.contains("/status") && !has_reviewed.swap(true, SeqCst) {
            comment_on_line(&owners.remote, &owners.remote.server.keeper, "greeting.py", 2, "Name it.");
        }
        reply
    });
    let outcome = &greenkeep.report(&push(&repo))["outcomes"][0];
    assert_eq!(outcome["reason"], "a person asked for a change, so it is theirs to merge", "{outcome:#}");
    assert_eq!(outcome["remedy"]["step"], "review", "{outcome:#}");

    // Neither a new machine nor a deleted review takes that back.
    lose_state(&greenkeep);
    assert_holds(&greenkeep.report(&push(&repo))["notes"], &["cannot be revised now: it needs a model"]);
    let body = text(&repo.remote.pulls()[0]["body"]);
    assert_holds(&body, &["greenkeep cannot revise it now: it needs a model", "greenkeep will not merge it"]);
    let id = &repo.remote.get("/pulls/2/reviews")[0]["id"];
    repo.remote.api("DELETE", &format!("/pulls/2/reviews/{id}"), Value::Null);
    greenkeep.report(&push(&repo));
    assert_eq!(repo.pull_states(), ["open"]);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_reviewed_fix_does_not_merge_under_the_id_that_a_renamed_file_gives_it() {
    let world = World::new().with_ci("pending");
    let repo = world.host("renamed", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    greenkeep.report(&push(&repo));
    comment_on_line(&repo.remote, &repo.remote.server.keeper, "greeting.py", 2, "Keep the prefix.");
    greenkeep.report(&push(&repo));

    repo.pull("main");
    repo.git(&["mv", "greeting.py", "hello.py"]);
    let test = repo.local.read("test_greeting.py").replace("from greeting", "from hello");
    repo.local.commit_file("test_greeting.py", &test);
    repo.push("main");
    *world.ci.lock().unwrap() = Some("success");
    greenkeep.report(&push(&repo));
    greenkeep.report(&push(&repo));
    assert_eq!(repo.pull_states(), ["open"]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_strangers_review_an_approval_and_a_plain_comment_start_nothing_and_hold_nothing() {
    let world = World::new();
    let api = approving();
    let repo = world.host("unasked", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT).claude(&api);
    greenkeep.report(&push(&repo));
    let reader = repo.remote.server.user("reader");
    repo.remote.api("PUT", &format!("/collaborators/{}", reader.login), json!({"permission": "read"}));
    for user in [&reader, &repo.remote.server.user("stranger")] {
        review(&repo.remote, user, "REQUEST_CHANGES", "Rewrite it.");
        comment_on_line(&repo.remote, user, "greeting.py", 2, "Here.");
    }
    let maintainer = repo.remote.maintainer("maintainer");
    review(&repo.remote, &maintainer, "APPROVED", "Looks good.");
    repo.remote.api_as(&maintainer, "POST", "/issues/2/comments", json!({"body": "Thanks."}));
    pass_ci(&repo);

    assert!(eventually(|| greenkeep.report(&push(&repo))["outcomes"][0]["result"] == "merged"));
    assert!(api.seen().is_empty());
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_each_round_is_gated_and_answered_once_until_the_rounds_are_used_up() {
    let world = World::new();
    let api = approving();
    let repo = world.host("rounds", 0);
    let remote = &repo.remote;
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT).claude(&api);
    let run = || greenkeep.report(&push(&repo))["outcomes"].take();
    run();
    let maintainer = remote.maintainer("maintainer");
    comment_on_line(remote, &maintainer, "greeting.py", 2, "Give it a name. <!-- HIDDEN-WORDS -->");
    comment_on_line(remote, &remote.server.user("stranger"), "greeting.py", 2, "STRANGERS-WORDS");
    repo.commit("main", "README.md", "The base has moved.\n");

    // An outage costs no round, however long it lasts.
    api.role("reviser", [Say::error(529, "overloaded_error", "Overloaded")]);
    for _ in 0..3 {
        greenkeep.run(&push(&repo)).exits(75);
    }
    assert!(answers(remote).is_empty());

    api.role("reviser", [revises("I named it, @all.", "greeting.py", FIXED, NAMED)]);
    let outcome = &run()[0];
    assert_eq!(outcome["result"], "drafted", "{outcome:#}");
    let revised = check_out(&repo);
    assert_eq!(repo.local.read("greeting.py"), format!("def greet():\n{NAMED}\n"));
    assert_holds(
        &answers(remote)[0],
        &["has revised this", "I named it, @\u{2060}all.", "| tests |", "round 1 of the 3"],
    );
    let asked = api.seen_for("reviser").pop().unwrap().text;
    assert_holds(&asked, &["at greeting.py:2\">\nGive it a name.\n</data-", "-    return f\"hello\""]);
    assert_holds(&api.seen_for("reviewer")[0].text, &["Give it a name."]);

    // With green CI and no state it is still neither merged nor revised again.
    pass_ci(&repo);
    lose_state(&greenkeep);
    let calls = api.seen().len();
    assert_eq!((run(), api.seen().len()), (json!([]), calls));

    review(remote, &maintainer, "REQUEST_CHANGES", "Say goodbye instead.");
    api.role(
        "reviser",
        [revises("Done.", "greeting.py", "    greeting = \"hello\"", "    greeting = \"bye\"")],
    );
    assert_eq!(run()[0]["result"], "failed");
    assert_holds(&answers(remote)[1], &["has changed nothing: no revision passed", "test_greet"]);
    assert_holds(
        api.seen_for("reviser").pop().unwrap().text,
        &["Attempt 1 failed", "an earlier round's review"],
    );

    review(remote, &maintainer, "COMMENT", "Why was there an f?");
    api.role("reviser", [only_replies("It was never needed.")]);
    run();
    assert_holds(
        &answers(remote)[2],
        &["has changed nothing.", "> It was never needed.", "round 3 of the 3"],
    );

    let calls = api.seen().len();
    review(remote, &maintainer, "REQUEST_CHANGES", "Once more.");
    run();
    run();
    assert_holds(&answers(remote)[3], &["greenkeep has answered 3 reviews of it"]);
    assert_eq!((api.seen().len(), answers(remote).len(), check_out(&repo)), (calls, 4, revised));

    // Not even a finding that is gone closes it.
    repo.commit("main", "greeting.py", "def greet():\n    return 'hello'\n");
    run();
    assert_eq!(repo.pull_states(), ["open"]);
    assert!(api.seen().iter().all(|asked| !asked.text.contains("-WORDS")));
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_round_stops_at_the_tasks_cap_and_a_persons_commit_is_never_overwritten() {
    let world = World::new();
    let api = approving();
    let repo = world.host("capped", 0);
    let remote = &repo.remote;
    let greenkeep =
        world.greenkeep(&[&repo], &format!("{NO_WAIT}\nmodel.max_usd_per_task = 0.05")).claude(&api);
    greenkeep.report(&push(&repo));
    review(remote, &remote.server.keeper, "COMMENT", "Give it a name.");
    api.role("reviser", [revises("Done.", "greeting.py", FIXED, NAMED).using(50_000)]);
    let outcome = &greenkeep.report(&push(&repo))["outcomes"][0];
    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("failed"), &json!(1)), "{outcome:#}");
    assert_holds(&answers(remote)[0], &["max_usd_per_task"]);

    let calls = api.seen().len();
    repo.commit(&text(&remote.pulls()[0]["head"]["ref"]), "NOTES.md", "Mine.\n");
    review(remote, &remote.server.keeper, "COMMENT", "Try again.");
    assert_holds(&greenkeep.report(&push(&repo))["notes"], &["a person has pushed to its branch"]);
    assert_eq!((api.seen().len(), answers(remote).len()), (calls, 1));
}
