//! Fixes of one rule share a pull request, and a batch that cannot merge is split.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::hosted::{GREETING, Hosted, World, status, text};
use crate::support::{Greenkeep, Repo};

const TEST: &str = "import a\nimport b\nimport c\n\n\ndef test_all():\n    \
                    assert a.greet() == b.greet() == c.greet() == 'hello'\n";
const BUDGET: &str = "budget = 5\nweekend_budget = 5";
const NO_WAIT: &str = "budget = 5\nweekend_budget = 5\nci_wait_minutes = 0";

/// Three findings of one rule.
fn project() -> Repo {
    let repo = Repo::python();
    for path in ["a.py", "b.py", "c.py"] {
        repo.write(path, GREETING);
    }
    repo.file("test_all.py", TEST)
}

fn push(greenkeep: &Greenkeep, repo: &Hosted) -> Value {
    greenkeep.report(&["--push", "--only=lint", &repo.url])
}

/// `merged a.py b.py` for each outcome.
fn outcomes(report: &Value) -> Vec<String> {
    let describe = |outcome: &Value| {
        let paths = outcome["findings"].as_array().unwrap().iter().map(|finding| text(&finding["path"]));
        format!("{} {}", text(&outcome["result"]), paths.collect::<Vec<_>>().join(" "))
    };
    report["outcomes"].as_array().unwrap().iter().map(describe).collect()
}

/// The findings that are not workable for a reason with these words.
fn held_for(report: &Value, words: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let held = findings.filter(|finding| finding["why_not"].as_str().is_some_and(|why| why.contains(words)));
    held.map(|finding| text(&finding["path"])).collect()
}

#[test]
fn a_batch_leaves_out_what_its_source_holds_and_is_halved_when_a_test_fails() {
    let repo = Repo::python();
    repo.write("a.py", "import os  # for the hook\n");
    for path in ["b.py", "c.py", "d.py", "e.py"] {
        repo.write(path, "import os\nimport sys\n");
    }
    let test = "import os\n\nimport a, b, c, d, e\n\n\ndef test_size():\n    \
                assert os.path.getsize(chr(98) + chr(46) + 'p' + 'y') == 21\n";
    let repo =
        repo.file("test_size.py", test).file("ruff.toml", "lint.select = ['F']\nexclude = ['test_*']\n");

    let report = Greenkeep::new().report(&[repo.path(), "--only=lint"]);

    assert_eq!(outcomes(&report), ["parked b.py", "parked b.py", "merged c.py c.py"], "{report:#}");
    assert_eq!(held_for(&report, "loses the comment"), ["a.py"]);
    assert_eq!(report["outcomes"][2]["attempts"], 1);
}

#[test]
#[ignore = "slow"]
fn slow_exact_fixes_get_one_preview_together_and_the_limits_still_hold() {
    let run = |repo: &Repo| {
        let ran = Greenkeep::new().run(&[repo.path(), "--only=lint", "--json", "-v"]).exits(0);
        (ran.stderr.matches("previewing the fix").count(), ran.json()["repos"][0].take())
    };
    let repo = project().file("d.py", GREETING);
    let (previews, report) = run(&repo);
    assert_eq!((previews, outcomes(&report)), (1, vec!["merged a.py b.py c.py d.py".to_owned()]));

    repo.commit_file(".greenkeep/policy.toml", "[limits]\nmax_diff_lines = 6\n");
    let (previews, report) = run(&repo);
    assert_eq!((previews, outcomes(&report)), (1, vec!["merged a.py b.py c.py".to_owned()]));
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_batch_outlives_its_machine_is_halved_by_ci_counts_once_and_a_revert_holds_all_of_it() {
    let world = World::new();
    let repo = world.host_repo("batch", project(), 0);

    let pid = Arc::new(AtomicI32::new(0));
    let victim = pid.clone();
    world.intercept(move |request, reply| {
        if !request.is_write() || !request.path.ends_with("/pulls") {
            return reply;
        }
        assert!(victim.load(SeqCst) > 0);
        // SAFETY: a plain system call, aimed at this test's own child.
        unsafe { libc::kill(victim.load(SeqCst), libc::SIGKILL) };
        None
    });
    let lost = world.greenkeep(&[&repo], NO_WAIT);
    let mut child =
        lost.command(&["--push", "--only=lint"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    pid.store(child.id() as i32, SeqCst);
    assert_eq!(child.wait().unwrap().code(), None);
    world.intercept(|_, reply| reply);

    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    let report = push(&greenkeep, &repo);
    assert_eq!(outcomes(&report), ["waiting a.py b.py c.py"]);
    assert_eq!(held_for(&report, "its pull request is open"), ["a.py", "b.py", "c.py"]);
    let pull = &repo.remote.pulls()[0];
    assert!(text(&pull["title"]).starts_with("fix: F541: 3 findings, such as"), "{pull:#}");
    assert!(text(&pull["body"]).contains("**Proof:** "), "{pull:#}");

    repo.remote.post_status(&text(&pull["head"]["sha"]), crate::support::hosted::CHECK, "failure");
    let report = push(&greenkeep, &repo);
    assert_eq!(outcomes(&report), ["failed a.py b.py c.py", "waiting a.py b.py"]);
    assert_eq!(report["outcomes"][1]["attempts"], 1);

    *world.ci.lock().unwrap() = Some("success");
    world.configure(&greenkeep, &[&repo], "budget = 1\nweekend_budget = 1");
    assert_eq!(outcomes(&push(&greenkeep, &repo)), ["merged a.py b.py"]);
    world.configure(&greenkeep, &[&repo], BUDGET);
    assert_eq!([repo.pull_states(), repo.issue_states()], [["closed", "merged"], ["closed", "closed"]]);
    assert_eq!(repo.branches(), ["main"]);
    assert_eq!(status(&greenkeep)["budget"], json!({"allowed": 5, "merged": 1, "in_flight": 0, "left": 4}));

    repo.pull("main");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.push("main");
    greenkeep.run(&["--push", "--only=lint", &repo.url]).exits(0).says("paused");
    greenkeep.run(&["resume"]).exits(0);
    let report = push(&greenkeep, &repo);
    assert_eq!(held_for(&report, "reverted"), ["a.py", "b.py"]);
    assert_eq!(outcomes(&report), ["merged c.py"]);
    let id = text(&report["outcomes"][0]["finding"]["id"]);
    assert!(text(&report["outcomes"][0]["commit_message"]).contains(&format!("Greenkeep-Finding: {id}\n")));
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_batch_follows_its_base_and_a_persons_no_holds_each_finding_until_it_is_retried() {
    let world = World::new();
    let repo = world.host_repo("declined-batch", project(), 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    let first = push(&greenkeep, &repo);
    let id_of = |index: usize| text(&first["findings"][index]["id"]);

    repo.commit("main", "notes.txt", "moved");
    assert_eq!(outcomes(&push(&greenkeep, &repo)), ["waiting a.py b.py c.py"]);
    assert_eq!(repo.pull_states(), ["open"]);

    greenkeep.run(&["ignore", &id_of(2)]).exits(0);
    assert_eq!(outcomes(&push(&greenkeep, &repo)), ["failed a.py b.py c.py", "waiting a.py b.py"]);

    // Closing the plan issue is as much a no as closing the pull request.
    repo.remote.api("PATCH", "/issues/3", json!({"state": "closed"}));
    assert_eq!(held_for(&push(&greenkeep, &repo), "a person closed"), ["a.py", "b.py"]);
    assert_eq!(repo.pull_states(), ["closed", "closed"]);

    repo.commit("main", "a.py", &format!("\n{}", GREETING.replace("greet():", "greet():\n    pass")));
    greenkeep.run(&["retry", &id_of(1)]).exits(0);
    assert_eq!(outcomes(&push(&greenkeep, &repo)), ["waiting b.py"]);
    let report = push(&world.greenkeep(&[&repo], NO_WAIT), &repo);
    assert_eq!(held_for(&report, "a person closed"), ["a.py"]);
    assert_eq!(repo.pull_states(), ["closed", "closed", "open"]);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_closing_a_batchs_pull_request_holds_each_finding_and_its_id_stands_for_them_all() {
    let world = World::new();
    let repo = world.host_repo("closed-batch", project(), 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    push(&greenkeep, &repo);
    let batch = text(&status(&greenkeep)["in_flight"][0]["id"]);
    repo.remote.api("PATCH", "/pulls/2", json!({"state": "closed"}));
    for machine in [&greenkeep, &world.greenkeep(&[&repo], NO_WAIT)] {
        assert_eq!(held_for(&push(machine, &repo), "a person closed"), ["a.py", "b.py", "c.py"]);
    }

    greenkeep.run(&["retry", &batch]).exits(0);
    assert_eq!(outcomes(&push(&greenkeep, &repo)), ["waiting a.py b.py c.py"]);
    greenkeep.run(&["ignore", &batch]).exits(0);
    assert_eq!(held_for(&push(&greenkeep, &repo), "ignored"), ["a.py", "b.py", "c.py"]);
    assert_eq!(repo.pull_states(), ["closed", "closed"]);
}
