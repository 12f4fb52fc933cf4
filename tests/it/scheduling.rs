//! The switches, the state's commands and the scheduler files, none of which needs a forge.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;

use crate::support::hosted::{GREETING, status, text};
use crate::support::{Greenkeep, Ran, Repo, proxy};

const STATE: &str = ".local/share/greenkeep/state.db";

/// A desktop whose notifications end up in the file that is returned.
fn with_desktop(greenkeep: Greenkeep) -> (Greenkeep, impl Fn() -> String) {
    let shown = greenkeep.write("shown", "");
    let script = format!("#!/bin/sh\nprintf '%s\\n' \"$@\" >>'{}'\n", shown.display());
    let [program, _] = ["notify-send", "osascript"].map(|name| {
        let program = greenkeep.write(&format!("bin/{name}"), &script);
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        program
    });
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    (greenkeep.env("PATH", path), move || std::fs::read_to_string(&shown).unwrap())
}

#[test]
fn a_broken_config_reaches_the_owner_once_but_not_from_a_dry_run() {
    let (greenkeep, shown) = with_desktop(Greenkeep::new().config("budgit = 3"));
    greenkeep.run(&[]).exits(2);
    assert_eq!(shown(), "");
    for _ in 0..2 {
        greenkeep.run(&["--push"]).exits(2);
    }
    assert!(
        shown().matches("greenkeep cannot run").count() == 1 && shown().contains("budgit"),
        "{}",
        shown()
    );
    let log = std::fs::read_to_string(greenkeep.home().join(".local/state/greenkeep/greenkeep.log")).unwrap();
    assert!(log.contains("greenkeep cannot run"), "{log}");
}

#[test]
fn a_digest_that_telegram_cannot_take_is_shown_on_the_desktop_once_and_not_every_hour() {
    let (greenkeep, shown) = with_desktop(Greenkeep::new().config("repos = ['./gone']"));
    greenkeep.write(".config/greenkeep/env", "GREENKEEP_TG_CHAT_ID=7\n");
    for _ in 0..3 {
        greenkeep.run(&["--push"]).says("it needs both");
    }
    assert_eq!(shown().matches("Budget left").count(), 1, "{}", shown());
}

#[test]
fn a_pause_needs_no_config_and_stops_every_run_at_once() {
    let greenkeep = Greenkeep::new().config("repos = ['./missing']");
    greenkeep.write(".config/greenkeep/PAUSE", "\u{feff}a revert\r\n");
    greenkeep.run(&["stop", "on", "holiday"]).exits(0);
    for args in [&["--json"][..], &["--push", "--json"], &["status", "--json"]] {
        assert_eq!(greenkeep.run(args).exits(0).json()["paused"], "a revert on holiday");
    }
    assert!(!greenkeep.home().join(STATE).exists());
    greenkeep.run(&["resume"]).exits(0).says("on holiday");
    greenkeep.run(&[]).exits(2).says("missing");
}

#[test]
fn a_repository_that_cannot_be_pushed_to_is_told_in_the_digest_and_left_until_tomorrow() {
    let repo = Repo::python();
    let (greenkeep, shown) =
        with_desktop(Greenkeep::new().config(&format!("repos = [{:?}, './gone']", repo.path())));
    greenkeep.run(&["--push"]).exits(1).says("--push needs a remote");
    greenkeep.run(&["--push"]).exits(0).says("No repository is due");
    assert!(shown().matches("\n- sample: --push needs a remote").count() == 1, "{}", shown());
    greenkeep.run(&["status"]).exits(0).says("./gone: ./gone is not a folder");
}

#[test]
fn a_digest_that_telegram_does_not_take_goes_to_the_desktop_and_is_sent_again() {
    let calls = AtomicU32::new(0);
    let telegram = proxy::serve(move |_| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => None,
        1 => proxy::reply(429, r#"{"ok": false, "parameters": {"retry_after": 0}}"#),
        2 => proxy::reply(200, r#"{"ok": true}"#),
        _ => proxy::reply(400, r#"{"ok": false, "description": "one too many"}"#),
    });
    let (greenkeep, shown) = with_desktop(Greenkeep::new().config("repos = ['./gone']"));
    let greenkeep = greenkeep.env("GREENKEEP_TG_API_URL", telegram).env("GREENKEEP_TG_CHAT_ID", "7");
    let greenkeep = greenkeep.env("GREENKEEP_TG_BOT_TOKEN", "1:made-up-token");

    assert!(!greenkeep.run(&["--push"]).says("warning: Telegram").stderr.contains("made-up"));
    for _ in 0..2 {
        assert_eq!(greenkeep.run(&["--push"]).exits(0).stderr, "");
    }
    let log = std::fs::read_to_string(greenkeep.home().join(".local/state/greenkeep/greenkeep.log")).unwrap();
    assert_eq!([shown(), log].map(|text| text.matches("Problems:").count()), [1, 2]);
}

#[test]
#[ignore = "slow"]
fn slow_a_dry_run_leaves_an_ignored_finding_alone_and_never_writes_the_state() {
    let test = "import greeting\n\n\ndef test_it():\n    assert greeting.greet() == 'hello'\n";
    let repo = Repo::python().file("greeting.py", GREETING).file("test_it.py", test);
    let greenkeep = Greenkeep::new();
    let dry_run = || greenkeep.report(&[repo.path(), "--only=lint"]);
    let state = greenkeep.home().join(STATE);
    let id = text(&dry_run()["outcomes"][0]["finding"]["id"]);
    assert!(!state.exists());

    greenkeep.run(&["ignore", "nonsense"]).exits(2).says("no finding has the id");
    greenkeep.run(&["ignore", &id, "--until", "2001-01-01"]).exits(2).says("not in the future");
    greenkeep.run(&["ignore", &id, "--until", "2999-01-01"]).exits(0);
    let report = dry_run();
    assert_eq!(report["findings"][0]["why_not"], "ignored until 2999-01-01");
    assert_eq!(
        (&report["outcomes"][0], text(&status(&greenkeep)["ignored"][0]["id"])),
        (&Value::Null, id.clone())
    );

    greenkeep.run(&["retry", &id]).exits(0);
    let before = std::fs::read(&state).unwrap();
    assert_eq!(dry_run()["outcomes"][0]["result"], "merged");
    assert!(std::fs::read(&state).unwrap() == before);

    std::fs::write(&state, "this was once a database, and now it is not").unwrap();
    greenkeep.run(&[repo.path()]).exits(1).says("is corrupt");
}

#[test]
fn the_daemon_outlives_a_failed_firing_and_ends_cleanly_on_sigterm() {
    use std::io::{BufRead, BufReader};
    let (greenkeep, _) = with_desktop(Greenkeep::new().config("budgit = 3"));
    let mut daemon = greenkeep.command(&["daemon"]).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(daemon.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("budgit")));
    // SAFETY: a plain system call, aimed at this test's own child.
    unsafe { libc::kill(daemon.id() as i32, libc::SIGTERM) };
    assert_eq!(daemon.wait().unwrap().code(), Some(0));
}

#[test]
#[ignore = "needs systemd-analyze and actionlint"]
fn the_scheduler_files_pass_their_own_checkers() {
    let greenkeep = Greenkeep::new();
    let contrib = Path::new(env!("CARGO_MANIFEST_DIR")).join("contrib");
    let installed = greenkeep.write(".local/bin/.keep", "").with_file_name("greenkeep");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_greenkeep"), installed).unwrap();
    let home = [("HOME", greenkeep.home()), ("XDG_RUNTIME_DIR", greenkeep.home())];
    let check = |command: &mut Command| Ran::from(command.envs(home).output().unwrap()).exits(0);

    let units = ["service", "timer"].map(|unit| contrib.join("systemd/greenkeep").with_extension(unit));
    assert_eq!(
        check(Command::new("systemd-analyze").args(["--user", "verify"]).args(units).env_clear()).stderr,
        ""
    );
    check(Command::new("actionlint").arg(contrib.join("github-actions/fleet.yml")));

    greenkeep.run(&["pause"]).exits(0);
    let crontab = std::fs::read_to_string(contrib.join("cron/greenkeep")).unwrap();
    let command = crontab.lines().last().unwrap().splitn(6, ' ').last().unwrap();
    check(Command::new("/bin/sh").args(["-c", command]).env_clear().env("PATH", "/usr/bin:/bin"));
}
