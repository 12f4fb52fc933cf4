//! A run may be killed, or lose a reply, at any write to the forge.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};

use serde_json::json;

use crate::support::hosted::World;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Kill,
    DropReply,
}

/// Strikes once the forge has carried out the first write, then the second, and so on until a run has no more.
fn strike_at_every_write(fault: Fault) {
    let world = World::new().with_ci("success");
    let greenkeep = world.greenkeep(&[], "");
    for target in 1.. {
        let repo = world.host("crash", 0);
        world.configure(&greenkeep, &[&repo], "budget = 1\nweekend_budget = 1");
        let state = greenkeep.home().join(".local/share/greenkeep/state.db");
        let _ = std::fs::remove_file(&state);

        let (writes, pid) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicI32::new(0)));
        let (counted, victim) = (writes.clone(), pid.clone());
        world.intercept(move |request, reply| {
            if !request.is_write() || counted.fetch_add(1, SeqCst) + 1 != target {
                return reply;
            }
            eprintln!("{fault:?} at {} {}", request.method, request.path);
            if fault == Fault::Kill {
                assert!(victim.load(SeqCst) > 0);
                // SAFETY: a plain system call, aimed at this test's own child.
                unsafe { libc::kill(victim.load(SeqCst), libc::SIGKILL) };
            }
            None
        });
        let mut child =
            greenkeep.command(&["--push", "-q"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        pid.store(child.id() as i32, SeqCst);
        let ending = child.wait().unwrap();
        if writes.load(SeqCst) < target {
            assert!(ending.success() && target > 5, "{ending} after {} writes", target - 1);
            return;
        }
        assert_eq!(ending.code().is_none(), fault == Fault::Kill);

        // After a kill, the machine is lost as well every other time.
        if fault == Fault::Kill && target % 2 == 1 {
            std::fs::remove_file(&state).unwrap();
        }
        greenkeep.run(&["--push"]).exits(0);
        assert_eq!(
            [repo.issue_states(), repo.pull_states(), repo.branches()],
            [["closed"], ["merged"], ["main"]]
        );
        repo.pull("main");
        assert_eq!(repo.git(&["log", "--oneline", "--grep=Greenkeep-Finding"]).lines().count(), 1);
        let budget = &greenkeep.run(&["status", "--json"]).json()["budget"];
        assert_eq!(budget, &json!({"allowed": 1, "merged": 1, "in_flight": 0, "left": 0}));
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_run_killed_at_any_write_still_ends_in_one_issue_one_pull_request_and_one_merge() {
    strike_at_every_write(Fault::Kill);
}

#[test]
#[ignore = "needs Gitea"]
fn a_reply_lost_at_any_write_still_ends_in_one_issue_one_pull_request_and_one_merge() {
    strike_at_every_write(Fault::DropReply);
}
