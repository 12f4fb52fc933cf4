//! From a label to a pull request, and what people's decisions do to the next one.

use serde_json::json;

use crate::support::crew::{JANITORS_REASONING, REPRO, Team, assert_holds, shop};
use crate::support::{Greenkeep, Ran, Repo, Say};

const POLICY: &str = ".greenkeep/policy.toml";

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn a_labelled_bug_becomes_a_draft_with_its_reproducing_test() {
    let team = Team::new(shop().file(".greenkeep/roles/janitor.md", "Prefer early returns."), "");
    let ticket = team.ticket("Ten items should ship free", "They cost 5. WORDS-OF-THE-TICKET");

    let dry = team.greenkeep.report(&["run", "--only", "ticket"]);
    assert_eq!(dry["outcomes"][0]["result"], "drafted", "{dry:#}");
    assert!(team.remote.pulls().is_empty() && team.comments(ticket).is_empty());
    assert_eq!(team.labels(ticket), ["greenkeep"]);

    team.reproduces([Say::write("tests/test_ten.py", REPRO)]);
    team.fixes(Say::edit("fees.py", "> 10", ">= 10"));
    let outcome = team.works("drafted");
    assert_eq!(
        outcome["reason"],
        "trust: bugfix: 0 of 0 accepted: greenkeep opens drafts until 5 are merged or closed"
    );
    assert_holds(&outcome["diff"], &["+    if items >= 10:", "+def test_ten_ship_free"]);
    let pull = &team.remote.pulls()[0];
    assert_eq!((&pull["draft"], &pull["title"]), (&json!(true), &json!("WIP: fix: ship ten items free")));
    let evidence = "test_ten_ship_free fails on the old code and passes on the new";
    assert_holds(&pull["body"], &[evidence, "the tests caught", "The bound is off by one.", "Closes #1"]);
    assert_holds(team.last_comment(ticket), &[pull["html_url"].as_str().unwrap()]);
    assert_eq!(team.labels(ticket), ["greenkeep", "greenkeep:in-review"]);

    for asked in team.api.seen() {
        let edits = asked.is_for("janitor") || asked.is_for("inspector");
        assert_eq!(asked.tools().contains(&"Write"), edits);
        assert_eq!(asked.text.contains("WORDS-OF-THE-TICKET"), !edits);
        assert_eq!(asked.text.contains("Prefer early returns."), asked.is_for("janitor"));
        assert!(!asked.text.contains(JANITORS_REASONING));
    }

    team.check_out(pull["head"]["ref"].as_str().unwrap());
    let verified =
        team.greenkeep.command(&["verify", "--base", "main"]).current_dir(team.local.root()).output();
    Ran::from(verified.unwrap()).exits(0).says("bugfix is enabled");

    // As after a run that was killed between the pull request and the comment.
    let review = team.remote.get("/issues/1/labels")[1]["id"].clone();
    team.remote.api("DELETE", &format!("/issues/1/labels/{review}"), json!(null));
    let calls = team.api.seen().len();
    assert_eq!(team.push()["outcomes"], json!([]));
    assert_eq!((team.api.seen().len(), team.remote.pulls().len()), (calls, 1));
    assert_eq!(team.labels(ticket), ["greenkeep", "greenkeep:in-review"]);

    // What a person merged pauses nothing when it is reverted, and is no news to each throwaway runner.
    team.merge();
    team.check_out("main");
    team.git(&["revert", "--no-edit", "HEAD"]);
    team.git(&["push", "-q", &team.remote.url, "main"]);
    let file = |path| team.greenkeep.home().join(".local").join(path);
    for _ in 0..2 {
        team.push();
        std::fs::remove_file(file("share/greenkeep/state.db")).unwrap();
    }
    let log = std::fs::read_to_string(file("state/greenkeep/greenkeep.log")).unwrap();
    assert_eq!((log.matches("Reverted:").count(), log.contains("Paused:")), (1, false), "{log}");
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_five_accepted_pull_requests_promote_a_category_and_rejections_demote_it() {
    let team = Team::new(shop().file(POLICY, "[trust]\nwindow = 5\n"), "");
    let mut pages = (1..).map(|number| format!("docs/page{number}.md"));
    let mut work = |result| {
        let page = pages.next().unwrap();
        team.plans("docs-gap", &page).fixes([Say::write(&page, "# Fees\n")]);
        (team.ticket(&format!("Write {page}"), ""), team.works(result)).0
    };
    let level = || {
        let table = team.greenkeep.report(&["trust"]);
        let [bugfix, docs] = [0, 1].map(|row| table["categories"][row].clone());
        assert_eq!((&bugfix["level"], &bugfix["closed"]), (&json!("draft"), &json!(0)));
        format!("{} {}/{}", docs["level"].as_str().unwrap(), docs["accepted"], docs["closed"])
    };
    for _ in 0..5 {
        work("drafted");
        team.merge();
    }
    assert_eq!(level(), "propose 5/5");

    work("proposed");
    let pull = team.remote.pulls().remove(0);
    assert_eq!((&pull["draft"], &pull["state"]), (&json!(false), &json!("open")));
    team.commit(pull["head"]["ref"].as_str().unwrap(), "docs/page6.md", "# What a person had to mend\n");
    team.merge();
    assert_eq!(level(), "propose 4/5");
    work("proposed");
    team.decline();
    work("drafted");
    team.decline();
    assert_eq!(level(), "shadow 2/5");

    let edits = team.api.seen_for("janitor").len();
    let ticket = work("shadowed");
    assert_holds(
        team.last_comment(ticket),
        &["changed nothing", "The bound is off by one.", "docs/page9.md"],
    );
    assert_eq!((team.remote.pulls().len(), team.api.seen_for("janitor").len()), (8, edits));

    team.commit(
        "main",
        POLICY,
        &format!("[categories.docs-gap]\ntrust_since = {:.0}\n", jiff::Timestamp::now()),
    );
    team.greenkeep.run(&["trust"]).exits(0).says("docs-gap            draft    0 of 0 accepted");
}

#[test]
#[ignore = "needs Gitea, Claude Code and Node.js"]
fn slow_a_ticket_passes_on_a_repository_that_is_not_python() {
    let test = |items, fee| format!("require('node:assert').equal(require('../fees.js')({items}), {fee});\n");
    let repo = Repo::named("shop")
        .file("package.json", r#"{"scripts": {"test": "node --test", "lint": "node --check fees.js"}}"#)
        .file("fees.js", "module.exports = (items) => (items > 10 ? 0 : 5);\n")
        .file("test/small.test.js", &test(9, 5));
    let team = Team::new(repo, "");
    team.plans("bugfix", "fees.js").reproduces([Say::write("test/ten.test.js", &test(10, 0))]);
    team.fixes(Say::edit("fees.js", "> 10", ">= 10")).ticket("Ten items should ship free", "");
    team.works("drafted");
    let rows = ["| lint | merge |", "| reproduction | merge |", "| mutation | draft | could not run"];
    assert_holds(&team.remote.pulls()[0]["body"], &rows);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_an_outage_puts_the_ticket_back_and_a_new_label_starts_a_refused_one_afresh() {
    let team = Team::new(shop(), "");
    let ticket = team.ticket("Make shipping better", "");
    team.api.role("manager", [Say::error(500, "api_error", "down")]);
    let firing = || team.greenkeep.run(&["run", "--push", "--only", "ticket"]);
    for _ in 0..2 {
        firing().exits(75);
    }
    firing().exits(0).says("tries again tomorrow");
    assert_eq!(team.comments(ticket).len(), 1, "why it waits, and no trace of the two claims");
    assert_eq!(team.comments(ticket).iter().filter(|said| said.contains("will come back")).count(), 1);
    assert_eq!(team.labels(ticket), ["greenkeep"]);

    team.triages(json!({"injection": false, "decision": "escalate", "reason": "Better how, @everyone?"}));
    assert_eq!(team.works("parked")["attempts"], 1);
    assert_holds(
        team.last_comment(ticket),
        &["the planning model escalates it: Better how, @\u{2060}everyone?"],
    );
    assert!(team.labels(ticket).is_empty());

    team.plans("perf", "fees.py").label(ticket);
    assert_eq!(team.works("parked")["reason"], "the policy does not enable the category perf");
    team.plans("bugfix", "fees.py").decides("draft").label(ticket);
    assert_holds(&team.works("drafted")["reason"], &["manager: has doubts"]);

    team.decline();
    let review = team.remote.get("/issues/1/labels")[1]["id"].clone();
    team.remote.api("DELETE", &format!("/issues/1/labels/{review}"), json!(null));
    team.plans("docs-gap", "README.md").fixes([Say::write("README.md", "Ten ship free.\n")]);
    team.works("drafted");
    assert_eq!(team.remote.pulls().len(), 2);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_the_scout_proposes_up_to_the_limit_and_nothing_that_is_open_or_was_declined() {
    let mut team = Team::new(shop().file(POLICY, "[limits]\nmax_open_proposals = 2\n"), "scout = true");
    let propose = |team: &Team, ideas: &[(&str, &str, &str)]| {
        let proposal = |(title, path, symbol): &_| json!({"category": "bugfix", "title": title, "path": path, "symbol": symbol, "description": "See it."});
        team.api.role(
            "scout",
            [Say::structured(json!({"proposals": ideas.iter().map(proposal).collect::<Vec<_>>()}))],
        );
    };
    let titles = |team: &Team| {
        team.remote.issues().iter().map(|issue| issue["title"].to_string()).collect::<Vec<_>>().join(" ")
    };
    let ideas =
        [("Imagined", "no.py", "a"), ("Negative counts", "fees.py", "fee"), ("No docstring", "fees.py", "b")];
    propose(&team, &[&ideas[..], &[("One too many", "fees.py", "c")]].concat());
    team.greenkeep.run(&["run", "--only", "ticket"]).exits(0).says("would propose: Negative counts");
    assert_eq!(titles(&team), "");
    assert_eq!(team.push()["outcomes"], json!([]));
    assert_eq!(titles(&team), r#""No docstring" "Negative counts""#);
    assert_eq!(team.labels(1), ["greenkeep:proposed"]);

    team.remote.api("PATCH", "/issues/1", json!({"state": "closed"}));
    team.push();
    assert_eq!(team.api.seen_for("scout").len(), 2, "it rests while the code is the same");

    // A runner with no state knows only what the tracker says.
    let config =
        std::fs::read_to_string(team.greenkeep.home().join(".config/greenkeep/config.toml")).unwrap();
    let token = &team.remote.server.keeper.token;
    team.greenkeep = Greenkeep::new().claude(&team.api).env("GITEA_TOKEN", token).config(&config);
    propose(
        &team,
        &[("In other words", "fees.py", "fee()"), ("no docstring!", "fees.py", "d"), ("New", "fees.py", "e")],
    );
    team.push();
    assert_eq!(titles(&team), r#""New" "No docstring" "Negative counts""#);
    assert!(team.api.seen().iter().all(|asked| asked.is_for("scout") && !asked.tools().contains(&"Write")));
}
