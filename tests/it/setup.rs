//! `greenkeep init` and `greenkeep doctor`.

mod github;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::schedulers::Schedulers;
use crate::support::terminal::{DOWN, Terminal};
use crate::support::{Gitea, GiteaRepo, Greenkeep, Ran, Repo, proxy};

const CONFIG: &str = ".config/greenkeep/config.toml";
const ENV: &str = ".config/greenkeep/env";

fn machine() -> (Greenkeep, Schedulers) {
    let greenkeep = Greenkeep::new();
    let schedulers = Schedulers::in_folder(greenkeep.home());
    let command = greenkeep.command(&[]);
    let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path).unwrap();
    (greenkeep.env("PATH", schedulers.before(path)), schedulers)
}

fn read(greenkeep: &Greenkeep, path: &str) -> String {
    fs::read_to_string(greenkeep.home().join(path)).unwrap()
}

fn on_gitea(local: Repo) -> (Repo, GiteaRepo) {
    let remote = Gitea::shared().repo("setup", local.root());
    local.git(&["remote", "add", "origin", &remote.url]);
    (local, remote)
}

fn with_suite(command: &str) -> Repo {
    Repo::named("shop").file("package.json", &json!({"scripts": {"test": command}}).to_string())
}

/// The checks of this name, as their status, detail and fix.
fn checks(doctor: &Ran, name: &str) -> String {
    let all = doctor.json()["checks"].as_array().unwrap().clone();
    assert!(all.iter().all(|check| (check["status"] == "ok") == check["fix"].is_null()), "{all:?}");
    let line = |check: &Value| {
        ["status", "detail", "fix"].map(|key| check[key].as_str().unwrap_or_default()).join(" | ")
    };
    all.iter().filter(|check| check["name"] == name).map(line).collect()
}

#[test]
#[ignore = "slow"]
fn slow_a_red_repository_is_added_disabled_and_enabled_once_it_is_green() {
    let (greenkeep, schedulers) = machine();
    let greenkeep = greenkeep.config("# Mine.\nbudget = 2 # enough\nrepos = [\n  # soon\n]\n");
    let repo = Repo::python().file("test_sum.py", "def test_sum():\n    assert 1 + 1 == 3\n");
    greenkeep.run(&["init", repo.path()]).exits(2).says("add --yes");
    greenkeep.run(&["init", "--yes", repo.path()]).exits(1).says("the tests fail").says("no `origin`");
    let entry = format!("{{ path = {:?}, enabled = false }}", repo.path());
    assert_eq!(
        read(&greenkeep, CONFIG),
        format!("# Mine.\nbudget = 2 # enough\nrepos = [\n  # soon\n  {entry},\n]\n")
    );

    repo.commit_file("test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n");
    assert_eq!(greenkeep.run(&["init", "--yes", "--json", repo.path()]).json()["enabled"], true);
    let config = read(&greenkeep, CONFIG);
    assert!(config.matches(repo.path()).count() == 1 && !config.contains("enabled"), "{config}");
    assert!(!schedulers.crontab().exists() && repo.git(&["status", "--porcelain"]).is_empty());
}

#[test]
fn ctrl_c_at_a_question_writes_nothing() {
    let (greenkeep, _schedulers) = machine();
    Terminal::start(greenkeep.command(&["init", with_suite("true").path()]))
        .answer("tickets?", "\x03")
        .exits(130);
    assert!(!greenkeep.home().join(".config").exists());
}

#[test]
fn doctor_names_each_fault_with_its_remedy_and_changes_nothing() {
    let (greenkeep, _schedulers) = machine();
    let greenkeep = greenkeep.config("budgt = 3");
    let secrets = greenkeep.write(ENV, "A=1");
    fs::set_permissions(secrets, PermissionsExt::from_mode(0o644)).unwrap();
    greenkeep.write(".config/greenkeep/PAUSE", "on holiday");
    let doctor = greenkeep.run(&["doctor", "--json"]).exits(2);
    assert!(checks(&doctor, "config").contains("did you mean `budget`?"));
    assert!(checks(&doctor, "secrets").ends_with("run `chmod 600 ~/.config/greenkeep/env`"));
    assert_eq!(checks(&doctor, "pause"), "warning | paused: on holiday | run `greenkeep resume`");
    assert!(
        checks(&doctor, "git").starts_with("ok | git version") && checks(&doctor, "tools").starts_with("ok")
    );
    assert!(
        checks(&doctor, "schedule").starts_with("warning")
            && checks(&doctor, "last run").starts_with("warning")
    );

    let repo = with_suite("true").file(".greenkeep/policy.toml", "[limit]");
    let greenkeep =
        greenkeep.config(&format!("focus = ['shop', 'shpo']\nrepos = ['/no/such', {:?}]", repo.path()));
    let doctor =
        greenkeep.run(&["doctor"]).exits(1).says("/no/such is not a folder").says("unknown key `limit`");
    assert!(doctor.stdout.contains("names shpo") && !doctor.stdout.contains("names shop"));
    doctor.says("git remote add origin").says("so findings that need a model wait");
    assert!(!greenkeep.home().join(".local").exists());
}

#[test]
#[ignore = "needs Gitea"]
fn a_person_answers_every_question_and_a_second_run_changes_nothing() {
    let (greenkeep, schedulers) = machine();
    let gitea = Gitea::shared();
    let (repo, _remote) = on_gitea(with_suite("false").file("CODEOWNERS", "src/.* @other"));
    fs::write(schedulers.systemctl_calls(), "").unwrap();
    let jira = proxy::serve(|request| match request.path.as_str() {
        "/rest/api/3/myself" => proxy::reply(200, r#"{"displayName": "Owner"}"#),
        _ => {
            let statuses = [("1", "Doing"), ("2", "Ready"), ("3", "Check")];
            let statuses = statuses.map(|(id, name)| json!({"id": id, "name": name}));
            proxy::reply(200, &json!([{"statuses": statuses}]).to_string())
        }
    });
    let stranger = gitea.user("stranger");
    let mut terminal = Terminal::start(greenkeep.command(&["init", repo.path()]));
    terminal
        .answer("front page of this Gitea", "\r")
        .answer("GITEA_TOKEN (Enter", &format!("{}\r", stranger.token))
        .expect("does not let stranger")
        .answer("GITEA_TOKEN (Enter", &format!("{}\r", gitea.keeper.token))
        .answer("Where are its tickets?", &format!("{DOWN}{DOWN}\r"))
        .answer("The Jira site", &format!("{jira}\r"))
        .answer("email address", "you@example.invalid\r")
        .answer("The key of the team", "ENG\r")
        .answer("JIRA_API_TOKEN (Enter", "made-up-token\r")
        .answer("ticket that waits", "\r")
        .answer("works on it", "\r")
        .answer("pull request is open", &format!("{DOWN}{DOWN}\r"))
        .expect("Ready → Doing → Check")
        .expect("npm run test")
        .answer("commands right?", "n\r")
        .answer("The folder", "\r")
        .answer("install command", "\r")
        .answer("test command", " || true\r")
        .answer("lint command", "\r")
        .expect("test     npm run test || true")
        .answer("commands right?", "\r")
        .answer("policy.toml?", "y\r")
        .answer("verify.yml?", "y\r")
        .answer("CODEOWNERS?", "y\r")
        .answer("hourly run?", "\r")
        .answer("Save in the env file?", "\r")
        .answer("GREENKEEP_CLAUDE. Save", "\r")
        .expect("has no CI to require")
        .exits(0);
    let config = read(&greenkeep, CONFIG);
    let secrets = read(&greenkeep, ENV);
    assert!(
        secrets.starts_with(&format!("GITEA_TOKEN={}\nJIRA_API_TOKEN=made-up-token\n", gitea.keeper.token))
    );
    assert!(secrets.contains("PIP_AUDIT_") && !secrets.contains("GREENKEEP_CLAUDE"));
    assert_eq!(greenkeep.home().join(ENV).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(config.contains(&gitea.config()) && config.contains(r#"in_review = "Check""#), "{config}");
    assert!(![config.clone(), terminal.text()].concat().contains(&gitea.keeper.token));
    assert!(repo.read("CODEOWNERS").starts_with("src/.* @other\n[.]greenkeep/.* @keeper\n"));
    let unit = greenkeep.home().join(".config/systemd/user/greenkeep.timer");
    let mut verify = Command::new("systemd-analyze");
    Ran::from(verify.arg("verify").args([unit.with_extension("service"), unit]).output().unwrap()).exits(0);

    let written = repo.git(&["status", "--porcelain"]) + &repo.read("CODEOWNERS");
    let again = ["init", "--yes", "--write", "policy,verify,codeowners", repo.path()];
    greenkeep.run(&again).exits(0).says("is already in").says("systemd runs greenkeep already");
    assert_eq!((read(&greenkeep, CONFIG), read(&greenkeep, ENV)), (config, secrets));
    assert_eq!(repo.git(&["status", "--porcelain"]) + &repo.read("CODEOWNERS"), written);
    assert_eq!(fs::read_to_string(schedulers.systemctl_calls()).unwrap().matches("enable --now").count(), 1);
}

#[test]
#[ignore = "needs Gitea"]
fn cron_keeps_its_other_lines_and_doctor_flags_a_required_approval_and_a_revoked_token() {
    let (greenkeep, schedulers) = machine();
    let token = &Gitea::shared().keeper.token;
    let (repo, remote) = on_gitea(with_suite("true"));
    fs::write(schedulers.crontab(), "0 4 * * * backup").unwrap();
    let init = |more: &[&str]| {
        let mut command = greenkeep.command(&[&["init", "--yes", repo.path()], more].concat());
        Ran::from(command.env("GITEA_TOKEN", token).output().unwrap()).exits(0)
    };
    greenkeep.run(&["init", "--yes", repo.path()]).exits(1).says("write:repository").says("set GITEA_TOKEN");
    assert!(
        init(&[]).stdout.contains("crontab runs") && init(&[]).stdout.contains("cron runs greenkeep already")
    );
    let table = fs::read_to_string(schedulers.crontab()).unwrap();
    assert!(table.starts_with("0 4 * * * backup\n17 * * * * ") && table.lines().count() == 2, "{table}");
    init(&["--runner", "ci"]);
    assert!(repo.read(".github/workflows/greenkeep.yml").contains("FORGE: gitea"));

    let doctor = greenkeep.run(&["doctor", "--json"]).exits(0);
    assert!(
        checks(&doctor, "token").starts_with("ok | keeper may push")
            && checks(&doctor, "schedule").starts_with("ok")
    );
    assert!(
        checks(&doctor, "tracker").starts_with("ok")
            && checks(&doctor, "protection").contains("is not protected")
    );

    remote.protect(&["ci/test"], 1);
    assert!(
        checks(&greenkeep.run(&["doctor", "--json"]).exits(1), "protection")
            .starts_with("failed | an approval is required")
    );
    fs::write(greenkeep.home().join(ENV), "GITEA_TOKEN=0123456789abcdef\n").unwrap();
    assert!(
        checks(&greenkeep.run(&["doctor", "--json"]).exits(1), "token").contains("then run `greenkeep init")
    );
    let mut in_shell = greenkeep.command(&["doctor", "--json"]);
    let doctor = Ran::from(in_shell.env("GITEA_TOKEN", token).output().unwrap());
    assert!(checks(&doctor, "token").starts_with("failed"), "cron has only the saved token");
    assert!(checks(&doctor, "variables").contains("lacks this shell's GREENKEEP_CLAUDE"));
    init(&[]).says("GITEA_TOKEN was saved");

    fs::write(schedulers.crontab(), "0 4 * * * backup\n17 * * * * /no/such/greenkeep --push\n").unwrap();
    assert!(checks(&greenkeep.run(&["doctor", "--json"]), "schedule").starts_with("warning"));
    init(&[]);
    assert_eq!(fs::read_to_string(schedulers.crontab()).unwrap(), table);
    greenkeep
        .run(&["init", "--yes", "--config", "other.toml", repo.path()])
        .exits(1)
        .says("not ~/other.toml");
}

#[test]
#[ignore = "needs Gitea"]
fn a_token_for_one_repository_never_replaces_the_one_that_another_needs() {
    let (greenkeep, _schedulers) = machine();
    let [(first, one), (second, other)] = [(); 2].map(|()| {
        let (local, remote) = on_gitea(with_suite("true"));
        (local, remote.maintainer("bot").token)
    });
    let init = |repo: &Repo, token: &str| {
        let mut command = greenkeep.command(&["init", "--yes", "--runner", "none", repo.path()]);
        Ran::from(command.env("GITEA_TOKEN", token).output().unwrap())
    };
    init(&first, &one).exits(0);
    init(&second, &other).exits(1).says(&format!("does not work for {}", first.path()));
    assert_eq!(read(&greenkeep, ENV), format!("GITEA_TOKEN={one}\n"));
}

#[test]
fn an_index_in_the_env_file_reaches_an_install_unless_the_shell_names_another() {
    let repo = with_suite("true");
    let commands = "{ install = 'echo from $GOPROXY; false' }";
    let greenkeep =
        Greenkeep::new().config(&format!("repos = [{{ path = {:?}, commands = {commands} }}]", repo.path()));
    greenkeep.write(ENV, "GOPROXY=older\nGOPROXY=file\n");
    greenkeep.run(&[]).exits(1).says("from file");
    greenkeep.env("GOPROXY", "shell").run(&[]).exits(1).says("from shell");
}
