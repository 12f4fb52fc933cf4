//! The moment of the merge, on a real Gitea whose branch has no protection to fall back on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::Repo;
use crate::support::gitea::{Gitea, eventually};
use crate::support::hosted::{Hosted, World, text};

const PUSH: [&str; 2] = ["--push", "--only=lint"];

fn unprotected(world: &World, name: &str) -> Hosted {
    let repo = world.host(name, 0);
    repo.remote.api("DELETE", "/branch_protections/main", Value::Null);
    repo
}

/// As if the pull request had been open for a while.
fn age(repo: &Hosted) {
    repo.edit_marker(2, |marker| marker["at"] = json!(Timestamp::now() - SignedDuration::from_mins(10)));
}

#[test]
#[ignore = "needs Gitea"]
fn a_quick_check_does_not_merge_before_the_tests_have_reported() {
    let world = World::new();
    let repo = unprotected(&world, "quick");
    repo.commit("main", ".gitea/workflows/ci.yml", "name: CI\non: pull_request\njobs:\n  test: {}\n");
    repo.remote.post_status(&repo.git(&["rev-parse", "HEAD"]), "external/unit", "success");
    let greenkeep = world.greenkeep(&[&repo], "ci_wait_minutes = 0");
    greenkeep.report(&PUSH);
    age(&repo);

    let head = text(&repo.remote.pulls()[0]["head"]["sha"]);
    let after = |check| {
        repo.remote.post_status(&head, check, "success");
        greenkeep.report(&PUSH)["outcomes"][0].take()
    };
    assert_eq!(after("preview")["reason"], "CI has not started: test");
    assert_eq!(after("CI / test (pull_request)")["reason"], "CI has not started: external/unit");
    assert_eq!(after("external/unit")["result"], "merged");
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_push_that_slips_in_during_the_merge_is_tested_and_told_at_once() {
    let world = World::new();
    let repo = Arc::new(world.host("race", 0));
    let greenkeep = world.greenkeep(&[&repo], "ci_wait_minutes = 0");
    greenkeep.report(&PUSH);
    // Only now, or a slow first run would outlast the wait for CI and merge.
    repo.remote.api("DELETE", "/branch_protections/main", Value::Null);
    age(&repo);
    world.take_messages();

    // The commits are the last thing that greenkeep reads before it asks for the merge.
    let owners = repo.clone();
    let has_pushed = AtomicBool::new(false);
    world.intercept(move |request, mut reply| {
        if request.path.contains("/pulls/2/commits") && !has_pushed.swap(true, Ordering::SeqCst) {
            let test = "def test_source():\n    assert 'f\"' in open('greeting.py').read()\n";
            owners.commit("main", "test_source.py", test);
            assert!(eventually(|| owners.remote.get("/pulls/2")["mergeable"] == true));
        }
        // Gitea turns a merge away while it works out what a push means, which is a matter of timing.
        let is_turned_away = |reply: &Option<Vec<u8>>| !reply.as_ref().unwrap().starts_with(b"HTTP/1.1 200");
        if request.is_write() && request.path.ends_with("/merge") {
            eventually(|| {
                if is_turned_away(&reply) {
                    reply = request.forward(&Gitea::shared().url);
                }
                !is_turned_away(&reply)
            });
        }
        reply
    });
    greenkeep.run(&PUSH).exits(1).says("the base moved while");
    assert_eq!(repo.pull_states(), ["merged"]);
    let first = world.take_messages().remove(0);
    assert!(first.contains("test_source") && first.contains("they pass without the merge"), "{first}");
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_pull_request_that_needed_no_test_is_gated_again_once_tests_are_required() {
    let world = World::new();
    let untested = Repo::python().file("fees.py", "def label():\n    return f'flat'\n");
    let repo = world.host_repo("stricter", untested, 0);
    let greenkeep = world.greenkeep(&[&repo], "ci_wait_minutes = 0");
    greenkeep.report(&PUSH);
    assert_eq!(repo.pull_states(), ["open"]);

    let head = text(&repo.remote.pulls()[0]["head"]["sha"]);
    repo.remote.post_status(&head, crate::support::hosted::CHECK, "success");
    world.configure(&greenkeep, &[&repo], "ci_wait_minutes = 0\nrequire_tests = true");
    let ran = greenkeep.run(&["--push", "--only=lint", "--json"]);
    assert_ne!(repo.pull_states(), ["merged"], "{}", ran.stdout);
    assert!(ran.stdout.contains("checked again"), "{}", ran.stdout);
}
