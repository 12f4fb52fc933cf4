//! The required check on greenkeep's branches, and the workflows that run it.

use std::process::Command;

use crate::support::{Greenkeep, Ran, Repo};

const POLICY: &str = ".greenkeep/policy.toml";
const BRANCH: &str = "greenkeep/0123456789ab";
const FIX: (&str, &str) = ("fees.py", "FEE = 0\n");
const TEST: (&str, &str) = ("tests/test_fees.py", "open('it-ran', 'w')\n");

fn message(category: &str) -> String {
    format!(
        "fix: it\n\nGreenkeep-Finding: 0123456789ab\nGreenkeep-Kind: ticket\nGreenkeep-Category: {category}\n"
    )
}

fn branch(message: &str, files: &[(&str, &str)]) -> Repo {
    let repo = Repo::python().file(POLICY, "forbidden_paths = ['billing/']\n[limits]\nmax_diff_lines = 5\n");
    repo.git(&["checkout", "-q", "-b", BRANCH]);
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.commit(message);
    repo
}

fn verify(repo: &Repo, more: &[&str]) -> Ran {
    let greenkeep = Greenkeep::new();
    let mut command = greenkeep.command(&[&["verify", "--base", "main"], more].concat());
    command.current_dir(repo.root()).output().unwrap().into()
}

#[test]
fn a_branch_within_the_policy_passes_and_none_of_its_code_runs() {
    let repo = branch(&message("bugfix").replace('\n', "\r\n"), &[FIX, TEST]);
    repo.commit_file("notes.md", "A person's addition.\n");
    assert_eq!(verify(&repo, &["--json"]).exits(0).json()["verdict"], "merge");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_branch_cannot_loosen_its_own_policy() {
    let repo = branch(
        &message("bugfix"),
        &[TEST, (POLICY, "forbidden_paths = []\n"), ("billing/tax.py", "x = 1\n")],
    );
    repo.git(&["tag", "main"]);
    verify(&repo, &[])
        .exits(3)
        .says("policy.toml is a forbidden path")
        .says("billing/tax.py is a forbidden path");
}

#[test]
fn each_breach_is_named() {
    let long = "x = 1\n".repeat(6);
    for (message, files, breach) in [
        (message("bugfix"), &[FIX][..], "it must add a test"),
        (message("perf"), &[FIX], "does not enable perf"),
        (message("lint"), &[FIX], "lint is not a category"),
        (message("cleanup"), &[("a.lock", &*long)], "`max_diff_lines` is 5"),
        (message("cleanup").replace("0123", "ffff"), &[FIX], "is for the finding ffff"),
        (message("cleanup").replace("Kind", "Sort"), &[FIX], "no Greenkeep-Kind trailer"),
        ("fix: it".to_owned(), &[FIX], "no commit has a Greenkeep-Finding trailer"),
    ] {
        verify(&branch(&message, files), &[]).exits(3).says(breach);
    }
}

#[test]
fn a_commit_with_the_accounts_address_is_greenkeeps_by_its_name() {
    for (name, code) in [("The Owner", 0), ("greenkeep", 3)] {
        let repo = branch(&message("bugfix"), &[FIX, TEST]);
        let author = format!("--author={name} <7+keeper@users.noreply.github.com>");
        repo.git(&["commit", "-q", "--allow-empty", "-m", "No trailers", &author]);
        verify(&repo, &[]).exits(code);
    }
}

#[test]
fn size_limits_spare_a_bumps_lock_and_an_agents_report() {
    for (kind, path) in [("outdated", "uv.lock"), ("agent", "agents/speed/runs/report.md")] {
        let repo = branch(&message(kind).replace("ticket", kind), &[(path, &"x\n".repeat(6))]);
        verify(&repo, &[]).exits(0);
    }
}

#[test]
fn the_policy_is_the_one_that_the_base_has_now() {
    let repo = branch(&message("cleanup"), &[FIX]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit_file(POLICY, "[categories.cleanup]\nenabled = false\n");
    repo.git(&["checkout", "-q", BRANCH]);
    let checks = verify(&repo, &["--json"]).exits(3).says("does not enable cleanup").json();
    assert_eq!(checks["checks"][0]["detail"], "1 line in 1 file");
}

#[test]
fn other_branches_pass_and_one_with_no_name_does_not() {
    let repo = branch("anything", &[("billing/tax.py", "x = 1\n")]);
    repo.git(&["checkout", "-q", "-b", "feature"]);
    verify(&repo, &[]).exits(0).says("feature is not one of greenkeep's");
    repo.git(&["checkout", "-q", "--detach"]);
    verify(&repo, &[]).exits(2).says("--branch");
    repo.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    repo.git(&["branch", "-q", "-D", "main"]);
    verify(&repo, &["--branch", BRANCH]).exits(3).says("forbidden path");
    repo.git(&["update-ref", "-d", "refs/remotes/origin/main"]);
    verify(&repo, &["--branch", BRANCH]).exits(2).says("fetch-depth");
}

#[test]
#[ignore = "needs actionlint"]
fn githubs_workflows_pass_actionlint() {
    let workflows = ["verify", "tickets"].map(|name| format!("contrib/github-actions/{name}.yml"));
    Ran::from(Command::new("actionlint").args(workflows).output().unwrap()).exits(0);
}

#[test]
#[ignore = "needs shellcheck"]
fn gitlabs_jobs_are_yaml_whose_scripts_pass_shellcheck() {
    for name in ["verify", "tickets"] {
        let text = std::fs::read_to_string(format!("contrib/gitlab-ci/{name}.yml")).unwrap();
        let jobs: serde_json::Value = serde_saphyr::from_str(&text).unwrap();
        let lines: Vec<String> =
            serde_json::from_value(jobs[format!("greenkeep-{name}")]["script"].clone()).unwrap();
        let script = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&script, lines.join("\n")).unwrap();
        Ran::from(Command::new("shellcheck").arg("--shell=sh").arg(script.path()).output().unwrap()).exits(0);
    }
}
