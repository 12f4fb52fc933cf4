//! A new owner on GitHub, against its double: by default with a private repository on the free plan, and a
//! fine-grained token.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{CONFIG, ENV, checks, read, with_suite};
use crate::support::doubles::bare::Bare;
use crate::support::doubles::double::Double;
use crate::support::doubles::github::{GitHub, Run, Token};
use crate::support::doubles::hosted::PATH;
use crate::support::hosted::GREETING;
use crate::support::schedulers::Schedulers;
use crate::support::terminal::Terminal;
use crate::support::{Greenkeep, Ran, Repo};

const TOKEN: &str = "token-of-keeper";
const TEST: &str = "from greeting import greet\n\n\ndef test_greet():\n    assert greet() == \"hello\"\n";
const WORKFLOW: &str = ".github/workflows/ci.yml";
/// A stand-in that has a login only if a file beside it holds one.
const GH: &str = "#!/bin/sh\n[ \"$1 $2\" = 'auth token' ] && cat \"$0.token\"\n";
/// Refuses a push as GitHub is reported to. Before that, `main` moves to `refs/meanwhile`, if there is one.
const UPDATE_HOOK: &str = r#"#!/bin/sh
git update-ref refs/heads/main refs/meanwhile 2>/dev/null && git update-ref -d refs/meanwhile
git diff --quiet "$(git rev-parse --quiet --verify "$1^{commit}" || echo main)" "$3" -- .github/workflows && exit
echo 'refusing to allow a Personal Access Token to create or update workflow `ci.yml` without `workflow` scope' >&2
exit 1
"#;

struct Owner {
    greenkeep: Greenkeep,
    local: Repo,
    github: Double<GitHub>,
}

fn fixable() -> Repo {
    Repo::python().file("greeting.py", GREETING).file("test_greeting.py", TEST)
}

fn with_actions() -> Repo {
    fixable().file(WORKFLOW, "on: pull_request\njobs:\n  test: {}\n")
}

fn hosted(local: &Repo, mut github: GitHub) -> GitHub {
    github.repo.bare = Some(Bare::clone_of(local.root()));
    github.repo.follow_bare();
    github
}

fn with_classic_token() -> GitHub {
    GitHub { token: Token::Classic, ..GitHub::default() }
}

impl Owner {
    fn new(local: Repo, github: GitHub) -> Self {
        let github = Double::start(hosted(&local, github));
        local.git(&["remote", "add", "origin", &format!("{}/{PATH}.git", github.url)]);
        let greenkeep = Greenkeep::new().config("ci_wait_minutes = 0\n");
        Schedulers::in_folder(greenkeep.home());
        let gh = greenkeep.write("schedulers/gh", GH);
        fs::set_permissions(&gh, PermissionsExt::from_mode(0o755)).unwrap();
        Self { greenkeep: greenkeep.first_on_path(gh.parent().unwrap().to_owned()), local, github }
    }

    /// The name that `init` gives the token of a forge at the double's address.
    fn variable(&self) -> String {
        format!("GITHUB_127_0_0_1_{}_TOKEN", self.github.url.rsplit(':').next().unwrap())
    }

    fn init_without_token(&self, more: &[&str]) -> Ran {
        self.greenkeep.run(&[&["init", "--yes", self.local.path()], more].concat())
    }

    fn init(&self, more: &[&str]) -> Ran {
        let mut command = self.greenkeep.command(&[&["init", "--yes", self.local.path()], more].concat());
        Ran::from(command.env(self.variable(), TOKEN).output().unwrap())
    }

    /// The outcome of one run.
    fn push(&self) -> Value {
        self.greenkeep.report(&["--push", "--only=lint", self.local.path()])["outcomes"][0].take()
    }

    /// Runs `init` and opens the pull request. Returns its head, which is then ten minutes old.
    fn open_pull(&self) -> String {
        self.init(&[]).exits(0);
        assert_eq!(self.push()["result"], "waiting");
        self.age_pull(SignedDuration::from_mins(10))
    }

    /// Returns the head of the newest pull request.
    fn age_pull(&self, age: SignedDuration) -> String {
        self.github.with(|github| {
            let thread = github.repo.threads.last_mut().unwrap();
            let (words, hidden) = thread.body.split_once("<!-- greenkeep ").unwrap();
            let mut marker: Value = serde_json::from_str(hidden.trim().trim_end_matches("-->")).unwrap();
            marker["at"] = json!(Timestamp::now() - age);
            thread.body = format!("{words}<!-- greenkeep {marker} -->");
            thread.pull.as_ref().unwrap().head().to_owned()
        })
    }

    fn after_run(&self, run: Run) -> Value {
        self.github.with(|github| github.runs = vec![run]);
        self.push()
    }

    /// The result of a check from outside Actions.
    fn report(&self, head: &str, check: &str, state: &str) {
        self.github.with(|github| github.repo.statuses.insert((head.into(), check.into()), state.into()));
    }

    fn git_on_github(&self, arguments: &[&str]) -> String {
        self.github.with(|github| github.repo.bare.as_ref().unwrap().git(arguments))
    }

    /// Commits a file on top of GitHub's `main`, and puts that commit at `reference` there.
    fn commit_on_github(&self, reference: &str, path: &str, text: &str) {
        self.local.git(&["fetch", "-q", &self.git_on_github(&["rev-parse", "--absolute-git-dir"]), "main"]);
        self.local.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
        self.local.commit_file(path, text);
        self.git_on_github(&["fetch", "-q", self.local.path(), &format!("HEAD:{reference}")]);
        self.github.with(|github| github.repo.follow_bare());
    }

    #[track_caller]
    fn assert_merged(&self, outcome: Value) {
        assert_eq!(outcome["result"], "merged", "{outcome}");
        assert_eq!(self.git_on_github(&["show", "main:greeting.py"]), GREETING.replace("f\"", "\"").trim());
        assert_eq!(self.git_on_github(&["branch", "--format=%(refname:short)"]), "main");
        assert!(self.github.with(|github| github.repo.threads.iter().all(|thread| thread.is_closed)));
    }
}

#[test]
fn a_new_owner_without_actions_gets_from_init_to_a_merge() {
    let owner = Owner::new(fixable(), GitHub::default());
    let head = owner.open_pull();
    assert!(owner.github.with(|github| github.repo.labels.contains("greenkeep")));
    let committer = owner.git_on_github(&["log", "-1", "--format=%cn %ce", &head]);
    assert_eq!(committer, "greenkeep 7+keeper@users.noreply.127.0.0.1");
    owner.assert_merged(owner.push());

    let doctor = owner.greenkeep.run(&["doctor", "--json"]).exits(0);
    assert!(checks(&doctor, "token").starts_with("ok"));
    assert!(checks(&doctor, "protection").starts_with("ok | main cannot be protected on this plan"));
}

#[test]
fn a_new_owner_with_actions_gets_from_init_to_a_merge() {
    let owner = Owner::new(with_actions(), GitHub::default());
    let head = owner.open_pull();
    owner.report(&head, "ci/preview", "success");
    assert_eq!(owner.push()["reason"], "CI has not started: test");
    owner.assert_merged(owner.after_run(Run::of_tests(&head, Some("success"))));
}

#[test]
#[ignore = "slow"]
fn slow_red_ci_stops_a_merge_though_nothing_protects_the_branch() {
    let owner = Owner::new(with_actions(), GitHub::default());
    let base = owner.git_on_github(&["rev-parse", "main"]);
    let head = owner.open_pull();
    owner.report(&head, "another-app", "failure");
    let hidden = owner.after_run(Run::of_tests(&head, Some("success")));
    assert_eq!(hidden["reason"], "a check that this token may not read has not passed");

    owner.report(&head, "another-app", "success");
    let failed = owner.after_run(Run::of_tests(&head, Some("failure")));
    assert_eq!(failed["reason"], format!("CI failed: test (commit {head:.8})"));
    assert_eq!(owner.git_on_github(&["rev-parse", "main"]), base);
}

#[test]
#[ignore = "slow"]
fn slow_a_missing_right_is_named_before_any_work() {
    let owner = Owner::new(fixable(), GitHub::default());
    let granted = owner.github.with(|github| github.rights.clone());
    let revoke = || {
        let rights = vec!["contents=read", "issues=write", "pull_requests=write", "statuses=read"];
        owner.github.with(|github| github.rights = rights);
    };
    let missing = "Contents (write), Actions (read)";
    revoke();
    owner.init(&[]).exits(1).says(missing);
    assert!(!owner.greenkeep.home().join(ENV).exists());

    owner.github.with(|github| github.rights = granted);
    owner.init(&[]).exits(0);
    revoke();
    owner.greenkeep.run(&["doctor"]).exits(1).says(missing);
    owner.greenkeep.run(&["--push", "--only=lint", owner.local.path()]).exits(1).says(missing);
    assert!(owner.github.with(|github| github.repo.threads.is_empty()));
}

#[test]
#[ignore = "slow"]
fn slow_init_links_to_the_filled_in_form_and_saves_ghs_token_only_when_told() {
    let owner = Owner::new(with_suite("true"), with_classic_token());
    let form = "/settings/personal-access-tokens/new?name=greenkeep&expires_in=366&target_name=keeper\
                &contents=write&issues=write&pull_requests=write&actions=read&statuses=read ";
    owner.init_without_token(&[]).exits(1).says(form);
    owner.init_without_token(&["--gh"]).exits(1).says("`gh` has no login");

    owner.greenkeep.write("schedulers/gh.token", TOKEN);
    owner.init_without_token(&[]).exits(1);
    Terminal::start(owner.greenkeep.command(&["init", owner.local.path()]))
        .answer("front page of this GitHub", "\r")
        .answer("Use the login of `gh`?", "n\r")
        .answer("(Enter to skip)", "\r")
        .answer("tickets?", "\x03")
        .exits(130);
    assert!(!owner.greenkeep.home().join(ENV).exists());
    owner.init_without_token(&["--gh"]).exits(0);
    assert!(read(&owner.greenkeep, ENV).starts_with(&format!("{}={TOKEN}\n", owner.variable())));
}

#[test]
#[ignore = "slow"]
fn slow_all_of_an_owners_repositories_are_added_once_without_forks_and_archives() {
    let other = |path| GitHub { path, ..GitHub::default() };
    let others = vec![
        hosted(&fixable(), other("keeper/green")),
        hosted(&with_suite("false"), other("keeper/red")),
        GitHub { rights: vec!["contents=read"], ..other("keeper/closed") },
        GitHub { is_fork: true, ..other("keeper/fork") },
        GitHub { is_archived: true, ..other("keeper/old") },
        other("stranger/theirs"),
    ];
    let owner = Owner::new(with_suite("true"), GitHub { others, ..GitHub::default() });
    owner
        .init(&["--all"])
        .exits(0)
        .says("forks and archives left out: 2")
        .says("keeper/green: added; 1 test passed; greenkeep can do lint fixes, new tests, tickets")
        .says("keeper/red: added disabled: ")
        .says("keeper/closed: not added: the token lacks");
    let config = read(&owner.greenkeep, CONFIG);
    assert_eq!((config.matches("[[repos]]").count(), config.matches("enabled = false").count()), (3, 1));
    owner.init(&["--all"]).exits(0);
    assert_eq!(read(&owner.greenkeep, CONFIG), config);

    // The owner's own git has no login, so these need the token.
    let green = format!("{}/keeper/green", owner.github.url);
    owner.greenkeep.run(&["init", "--yes", &green]).exits(0);
    owner.greenkeep.run(&["findings", "--only=lint", &green]).exits(0).says("greeting.py");
}

#[test]
#[ignore = "slow"]
fn slow_used_up_minutes_cost_no_attempt_and_the_fix_merges_once_ci_passes() {
    let owner = Owner::new(with_actions(), GitHub::default());
    let head = owner.open_pull();
    let stalled = owner.after_run(Run::never_started(&head));
    assert_eq!(stalled["reason"], "CI gave no result: test never started");
    owner.assert_merged(owner.after_run(Run::of_tests(&head, Some("success"))));
}

#[test]
#[ignore = "slow"]
fn slow_a_disabled_workflow_is_not_waited_for() {
    let github = GitHub { workflows: vec![(WORKFLOW, "disabled_inactivity")], ..GitHub::default() };
    let owner = Owner::new(with_actions(), github);
    owner.open_pull();
    owner.assert_merged(owner.push());
}

#[test]
#[ignore = "slow"]
fn slow_where_actions_are_off_one_merge_by_hand_ends_the_wait() {
    let owner = Owner::new(with_actions(), GitHub { has_actions_off: true, ..GitHub::default() });
    owner.open_pull();
    owner.age_pull(SignedDuration::from_hours(25));
    let told = owner.push();
    assert!(told["remedy"]["text"].as_str().unwrap().contains("Actions may be off"), "{told}");

    owner.github.with(|github| github.repo.merge(github.repo.threads.len() - 1, "By hand"));
    owner.commit_on_github("refs/heads/main", "greeting.py", &format!("{GREETING}\n\nNAME = f\"you\"\n"));
    assert_eq!(owner.push()["result"], "waiting");
    owner.age_pull(SignedDuration::from_mins(10));
    let next = owner.push();
    assert_eq!(next["result"], "merged", "{next}");
}

#[test]
#[ignore = "slow"]
fn slow_a_change_to_the_bases_workflows_only_delays_a_fix() {
    let owner = Owner::new(with_actions(), GitHub::default());
    let hook = owner.greenkeep.write("hooks/update", UPDATE_HOOK);
    fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    owner.git_on_github(&["config", "core.hooksPath", hook.parent().unwrap().to_str().unwrap()]);
    let change_workflow = |reference, name| {
        let text = format!("name: {name}\non: pull_request\njobs:\n  test: {{}}\n");
        owner.commit_on_github(reference, WORKFLOW, &text);
    };
    owner.init(&[]).exits(0);
    change_workflow("refs/meanwhile", "During the gate");
    assert_eq!(
        owner.push()["reason"],
        "the base branch's workflows changed meanwhile, so it must be checked again"
    );

    owner.open_pull();
    change_workflow("refs/heads/main", "While it is open");
    let withdrawn = owner.push();
    assert!(
        withdrawn["reason"].as_str().unwrap().ends_with("so greenkeep opens a new pull request"),
        "{withdrawn}"
    );

    let head = owner.open_pull();
    owner.assert_merged(owner.after_run(Run::of_tests(&head, Some("success"))));
}

#[test]
#[ignore = "slow"]
fn slow_init_and_doctor_warn_of_a_token_that_may_change_workflows() {
    let owner =
        Owner::new(with_suite("true"), GitHub { scopes: "gist, repo, workflow", ..with_classic_token() });
    owner.init(&[]).exits(0).says("the token has the scope `workflow`");
    owner.greenkeep.run(&["doctor"]).says("the token has the scope `workflow`");
}

#[test]
#[ignore = "slow"]
fn slow_a_fix_merges_where_squashing_is_off() {
    let owner = Owner::new(fixable(), GitHub { merge_methods: vec!["merge"], ..GitHub::default() });
    owner.open_pull();
    owner.assert_merged(owner.push());
}

#[test]
#[ignore = "slow"]
fn slow_a_rule_that_blocks_the_merge_is_named() {
    let rules = vec![json!({"type": "required_signatures"})];
    let owner =
        Owner::new(fixable(), GitHub { is_public: true, is_blocked: true, rules, ..with_classic_token() });
    owner.open_pull();
    assert_eq!(owner.push()["reason"], "the forge refuses to merge it: main requires signed commits");
    let doctor = owner.greenkeep.run(&["doctor", "--json"]);
    assert!(checks(&doctor, "protection").starts_with("warning | the branch requires signed commits"));
}

#[test]
#[ignore = "slow"]
fn slow_a_drop_from_the_merge_queue_is_told() {
    let owner = Owner::new(fixable(), GitHub { is_public: true, ..with_classic_token() });
    owner.github.with(|github| github.repo.has_queue = true);
    owner.open_pull();
    assert_eq!(owner.push()["reason"], "it is in the merge queue");
    owner.github.with(|github| {
        let pull = github.repo.threads.last_mut().unwrap().pull.as_mut().unwrap();
        pull.is_queued = false;
        pull.was_dropped_from_queue = true;
    });
    assert_eq!(owner.push()["reason"], "the merge queue dropped it");
}

#[test]
#[ignore = "slow"]
fn slow_a_required_check_that_the_token_cannot_read_is_left_to_github() {
    let owner = Owner::new(fixable(), GitHub { is_paid: true, ..GitHub::default() });
    owner.github.with(|github| github.repo.required_checks = vec!["build".to_owned()]);
    let head = owner.open_pull();
    assert_eq!(owner.push()["reason"], "the forge still waits for a check");
    owner.report(&head, "build", "success");
    owner.assert_merged(owner.push());
}

#[test]
#[ignore = "slow"]
fn slow_init_advises_no_protection_that_the_plan_lacks() {
    let owner = Owner::new(with_suite("true"), GitHub::default());
    let said = owner.init(&[]).exits(0).says("main cannot be protected on this plan");
    assert!(!said.stdout.contains("Require status checks"));
}
