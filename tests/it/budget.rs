//! The day's budget holds across parallel jobs, overlapping runs and machines.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::gitea::eventually;
use crate::support::hosted::{Hosted, World, status};
use crate::support::{Advisories, Greenkeep, Index, Ran, Wheel};

const TWO_A_DAY: &str = "budget = 2\nweekend_budget = 2";

fn fleet(world: &World) -> [Hosted; 4] {
    ["one", "two", "three", "four"].map(|name| world.host(name, 0))
}

fn merges(fleet: &[Hosted; 4]) -> [usize; 4] {
    let states = fleet.each_ref().map(Hosted::pull_states);
    assert!(states.iter().flatten().all(|state| state == "merged"), "{states:?}");
    states.map(|states| states.len())
}

fn at_once(runs: &[(&Greenkeep, &[&str])]) {
    let start = |(greenkeep, args): &(&Greenkeep, &[&str])| {
        greenkeep
            .command(args)
            .arg("--only=lint")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in runs.iter().map(start).collect::<Vec<_>>() {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }
}

#[test]
#[ignore = "needs Gitea"]
fn slow_parallel_jobs_and_overlapping_runs_spend_the_budget_once_and_on_focus_first() {
    let world = World::new().with_ci("success");
    let fleet = fleet(&world);
    let greenkeep = world.greenkeep(&fleet.each_ref(), &format!("{TWO_A_DAY}\nfocus = [{:?}]", fleet[3].url));
    at_once(&[(&greenkeep, &["--push", "--jobs=4"]), (&greenkeep, &["--push", "--jobs=4"])]);
    assert_eq!(merges(&fleet), [1, 0, 0, 1]);
    let digests = world.take_messages();
    assert!(
        digests.len() == 1 && digests[0].contains("0 of 2 merges") && digests[0].contains("\nNot checked:\n")
    );

    let all: Vec<&str> =
        ["--push", "--budget=3"].into_iter().chain(fleet.iter().map(|repo| repo.url.as_str())).collect();
    at_once(&[(&greenkeep, &all), (&greenkeep, &all)]);
    assert_eq!(merges(&fleet), [1, 1, 0, 1]);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_three_shards_with_no_state_keep_to_one_budget_and_one_pause() {
    let world = World::new().with_ci("success");
    let fleet = fleet(&world);
    let runner = || world.greenkeep(&fleet.each_ref(), TWO_A_DAY);
    let shards = [["--push", "--shard=1/3"], ["--push", "--shard=2/3"], ["--push", "--shard=3/3"]];
    for _ in 0..2 {
        at_once(&[(&runner(), &shards[0]), (&runner(), &shards[1]), (&runner(), &shards[2])]);
        assert_eq!(merges(&fleet).iter().sum::<usize>(), 2);
    }

    let merged = fleet.iter().find(|repo| repo.pull_states().len() == 1).unwrap();
    merged.pull("main");
    merged.git(&["revert", "--no-edit", "HEAD"]);
    merged.push("main");
    runner().run(&["--push", &merged.url]).exits(0).says("paused");
    for shard in shards {
        let report = runner().run(&[&shard[..], &["--budget=9", "--json"]].concat()).exits(0).json();
        assert!(report["paused"].is_string() || report["repos"] == json!([]), "{report}");
    }
    assert_eq!(merges(&fleet).iter().sum::<usize>(), 2);
}

#[test]
#[ignore = "needs Gitea"]
fn a_vulnerability_needs_neither_budget_nor_room_and_only_a_repository_with_no_ci_merges_unchecked() {
    let world = World::new();
    let advisories = Advisories::start();
    let index = Index::with([Wheel::of("alpha 1.0")]);
    let test = "import alpha\n\n\ndef test_answer():\n    assert alpha.answer() == 42\n";
    let project = |name| index.project(name, "dependencies = ['alpha']");
    let projects = [
        project("plain").file("test_it.py", test),
        project("silent").file("test_it.py", test).file(".github/workflows/ci.yml", "on: pull_request\n"),
        project("untested"),
    ];
    let fleet = projects.map(|project| world.host_repo("urgent", project.locked(), 0));
    for repo in &fleet {
        repo.remote.api("DELETE", "/branch_protections/main", Value::Null);
    }
    index.publish([Wheel::of("alpha 1.1")]);
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");
    let settings = "budget = 0\nweekend_budget = 0\nmax_open_prs = 0\nci_wait_minutes = 0";
    let greenkeep = world.greenkeep(&fleet.each_ref(), settings).advisories(&advisories);

    let fire = || greenkeep.run(&["--push", "--only=vulnerable"]).exits(0);
    assert!(eventually(|| fire().stdout.contains("  merged ")));
    fire().says("CI has not started");
    assert_eq!(fleet.each_ref().map(Hosted::pull_states), [["merged"], ["open"], ["open"]]);
    assert_eq!(fleet[2].remote.pulls()[0]["draft"], false);
    let status = status(&greenkeep);
    assert_eq!(status["budget"], json!({"allowed": 0, "merged": 0, "in_flight": 0, "left": 0}));
    assert_eq!(status["needs_you"][0]["reason"], "the pull request is ready for review");
}
