//! A run may be killed at any write of a round.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};

use super::{FIXED, NAMED, NO_WAIT, answers, approving, check_out, lose_state, push, review, revises};
use crate::support::Greenkeep;
use crate::support::crew::assert_holds;
use crate::support::hosted::{Hosted, World};
use crate::support::proxy::Request;

/// Kills a run once the forge has carried out a write that `is_last`. Returns false if the run had none.
fn killed(
    world: &World,
    greenkeep: &Greenkeep,
    repo: &Hosted,
    is_last: impl Fn(&Request) -> bool + Send + Sync + 'static,
) -> bool {
    let pid = Arc::new(AtomicI32::new(0));
    let victim = pid.clone();
    world.intercept(move |request, reply| {
        if !request.is_write() || !is_last(request) {
            return reply;
        }
        assert!(victim.load(SeqCst) > 0);
        // SAFETY: a plain system call, aimed at this test's own child.
        unsafe { libc::kill(victim.load(SeqCst), libc::SIGKILL) };
        None
    });
    let mut child =
        greenkeep.command(&push(repo)).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    pid.store(child.id() as i32, SeqCst);
    let ending = child.wait().unwrap();
    world.intercept(|_, reply| reply);
    assert!(ending.success() || ending.code().is_none());
    !ending.success()
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_run_killed_at_any_write_with_its_machine_ends_in_one_revision_and_one_answer() {
    let world = World::new();
    let api = approving();
    api.role("reviser", [revises("I named it.", "greeting.py", FIXED, NAMED)]);
    let greenkeep = world.greenkeep(&[], "").claude(&api);
    let mut kills_after_the_push = 0;
    for target in 1.. {
        let repo = world.host("killed", 0);
        world.configure(&greenkeep, &[&repo], NO_WAIT);
        greenkeep.report(&push(&repo));
        review(&repo.remote, &repo.remote.server.keeper, "COMMENT", "Give it a name.");

        let writes = AtomicU32::new(0);
        let has_pushed = Arc::new(AtomicBool::new(false));
        let pushed = has_pushed.clone();
        let is_last = move |request: &Request| {
            pushed.fetch_or(request.path.ends_with("/git-receive-pack"), SeqCst);
            writes.fetch_add(1, SeqCst) + 1 == target
        };
        if !killed(&world, &greenkeep, &repo, is_last) {
            break;
        }
        lose_state(&greenkeep);
        let calls = api.seen().len();
        let head = check_out(&repo);
        greenkeep.report(&push(&repo));

        let [answer] = &answers(&repo.remote)[..] else { panic!("not one answer after write {target}") };
        assert_holds(answer, &["has revised this", "round 1 of the 3"]);
        assert_holds(&repo.remote.pulls()[0]["body"], &["greenkeep has revised it", r#"\"rounds\":1,"#]);
        let revised = check_out(&repo);
        assert_eq!(repo.local.read("greeting.py"), format!("def greet():\n{NAMED}\n"));
        if has_pushed.load(SeqCst) {
            assert_eq!((api.seen().len(), revised), (calls, head), "after write {target}");
            kills_after_the_push += 1;
        }
    }
    assert_eq!(kills_after_the_push, 3);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_round_that_always_kills_its_run_is_given_up() {
    let world = World::new();
    let api = approving();
    let repo = world.host("deadly", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT).claude(&api);
    greenkeep.report(&push(&repo));
    review(&repo.remote, &repo.remote.server.keeper, "COMMENT", "Give it a name.");
    for start in 1..=3 {
        let begins = move |request: &Request| {
            String::from_utf8_lossy(&request.body).contains(&format!(r#"\"starts\":{start}"#))
        };
        assert!(killed(&world, &greenkeep, &repo, begins));
    }
    greenkeep.report(&push(&repo));
    assert_holds(&answers(&repo.remote)[0], &["began to revise it 3 times, and never finished"]);
    assert!(api.seen().is_empty());
}
