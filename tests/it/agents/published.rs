//! An agent's pull requests on the real Gitea, and page-speed with the real Lighthouse and Chromium.

use axum::response::{Html, Redirect};
use axum::{Router, routing::get};
use serde_json::{Value, json};

use super::{PAGE, SERVER, assert_holds, site, step};
use crate::support::gitea::eventually;
use crate::support::hosted::{Hosted, World, text};
use crate::support::{Greenkeep, MessagesApi, Repo, Say, Server, peer};

const HEAVY_STYLE: &str = r#"<link rel="stylesheet" href="/unused.css">"#;
const LIGHT_STYLE: &str = "<style>h1 { color: #111 }</style>";

fn with_lighthouse(greenkeep: Greenkeep) -> Greenkeep {
    greenkeep.env("GREENKEEP_LIGHTHOUSE", peer("GREENKEEP_TEST_NODE_MODULES").join(".bin/lighthouse"))
}

fn page(style: &str) -> String {
    let viewport = r#"<meta name="viewport" content="width=device-width">"#;
    format!(
        "<!doctype html>\n<html lang=\"en\">\n{viewport}\n<title>Shop</title>\n{style}\n<h1>Things to buy</h1>\n"
    )
}

fn heavy_stylesheet() -> String {
    (0..40_000).map(|number| format!(".unused-{number} {{ color: #123456 }}\n")).collect()
}

fn newest_pull(hosted: &Hosted) -> Value {
    hosted.remote.pulls().remove(0)
}

#[test]
#[ignore = "needs Gitea, the Claude Code CLI, Lighthouse and Chromium"]
fn slow_page_speed_keeps_the_faster_round_undoes_the_slower_and_then_takes_the_next_page() {
    let world = World::new();
    let api = MessagesApi::start();
    let repo = Repo::named("shop");
    let made = Greenkeep::new().command(&["agent", "new", "page-speed"]).current_dir(repo.root()).output();
    assert!(made.unwrap().status.success());
    // One run to a measurement is enough for differences this large.
    let brief = (repo.read("agents/page-speed/AGENT.md").replace("npm run build", "cp -r site dist"))
        .replace("npm run preview --", "node agents/page-speed/scripts/serve.js")
        .replace("--json", "--json --runs 1")
        .replace("rounds: 3", "rounds: 3\nsamples: 1");
    repo.write("agents/page-speed/AGENT.md", &brief);
    repo.write("agents/page-speed/scripts/serve.js", SERVER);
    repo.write("agents/page-speed/targets.md", "- [ ] /\n- [ ] /pricing\n");
    repo.write(PAGE, &page(HEAVY_STYLE));
    repo.write("site/pricing.html", &page(""));
    repo.write("site/unused.css", &heavy_stylesheet());
    repo.commit("Start");
    let hosted = world.host_repo("page-speed", repo, 0);
    let greenkeep = with_lighthouse(world.greenkeep(&[], "").claude(&api));
    let round = |old, new| Say::edit(PAGE, old, new).into_iter().chain([step("continue", "Try")]);
    let slower = format!("{HEAVY_STYLE}<h1>");
    let turns = round(HEAVY_STYLE, LIGHT_STYLE).chain(round("<h1>", &slower));
    api.role("agent", turns.chain([step("done", "Inline the one style that is used")]));
    let run = || greenkeep.report(&["agent", "run", "page-speed", &hosted.url, "--push"]);

    let report = run();

    assert_eq!(report["outcomes"][0]["result"], "proposed", "{report:#}");
    assert_holds(&json!(api.seen()[0].text), &["render-blocking-resources", "/unused.css"]);
    let pull = newest_pull(&hosted);
    assert_eq!(pull["title"], "[agent:page-speed] Inline the one style that is used");
    assert_holds(
        &pull["body"],
        &["| kept |\n| 2 |", "| undone: worse |", "The result is better beyond the noise."],
    );
    hosted.pull(&text(&pull["head"]["ref"]));
    let files = hosted.git(&["diff", "--name-only", "HEAD~1"]);
    let [notes, written, targets, PAGE] = files.lines().collect::<Vec<_>>()[..] else { panic!("{files}") };
    assert_eq!(hosted.local.read(PAGE), page(LIGHT_STYLE));
    assert_eq!(hosted.local.read(targets), "- [x] /\n- [ ] /pricing\n");
    assert_holds(
        &json!(hosted.local.read(notes)),
        &["Pages are plain.", "Round 2 changed site/index.html and was undone"],
    );
    assert_holds(&json!(hosted.local.read(written)), &["measured: \"better\"", "| Round | performance |"]);
    assert_holds(&pull["body"], &[&format!("/{written})")]);

    api.role("agent", [step("rejected", "It is fast already")]);
    assert_eq!(run()["outcomes"][0]["finding"]["title"], "/pricing");
    assert_holds(&json!(api.seen().last().unwrap().text), &["/pricing\""]);
    assert_eq!(hosted.pull_states(), ["open", "open"]);
}

#[test]
#[ignore = "needs Gitea and the Claude Code CLI"]
fn slow_a_target_whose_pull_request_was_closed_waits_until_the_queue_changes() {
    let world = World::new();
    let api = MessagesApi::start();
    api.role("agent", [step("done", "Look at it")]);
    let hosted = world.host_repo("declined-agent", site(""), 0);
    let greenkeep = world.greenkeep(&[], "").claude(&api);
    let config = std::fs::read_to_string(greenkeep.home().join(".config/greenkeep/config.toml")).unwrap();
    let repos = format!("repos = [{{ path = '{}', agents = ['trim'] }}]", hosted.url);
    let greenkeep = greenkeep.config(&config.replace("repos = []", &repos));
    let taken = |args: &[&str]| greenkeep.report(args)["outcomes"][0]["finding"]["title"].clone();
    let by_name = ["agent", "run", "trim", &hosted.url, "--push"];

    assert_eq!(taken(&["--push"]), "/");
    hosted.remote.api("PATCH", "/pulls/1", json!({"state": "closed"}));
    assert_eq!(taken(&by_name), "/next");
    assert_holds(&json!(world.take_messages().concat()), &["until its list of targets changes"]);

    hosted.remote.post_status(&text(&newest_pull(&hosted)["head"]["sha"]), "ci/test", "success");
    let merge = || {
        hosted.remote.call(&hosted.remote.server.keeper, "POST", "/pulls/2/merge", json!({"Do": "squash"}))
    };
    assert!(eventually(|| merge().0 == 200));
    assert_eq!(taken(&by_name), Value::Null, "another target's tick is no change of the queue");

    hosted.commit("main", "agents/trim/targets.md", "* [ ] /\n  * keep the digits\n* [x] /next\n");
    assert_eq!(taken(&by_name), "/");
    assert_eq!(hosted.pull_states(), ["closed", "merged", "open"]);
}

#[test]
#[ignore = "needs Gitea and the Claude Code CLI"]
fn slow_after_one_run_is_merged_the_others_are_cleared_of_their_conflict_unless_a_person_has_the_branch() {
    let world = World::new();
    let api = MessagesApi::start();
    let repo = site("");
    repo.commit_file("agents/trim/targets.md", "* [ ] /a\r\n* [ ] /b\r\n* [ ] /c\r\n");
    let hosted = world.host_repo("rebased-agent", repo, 0);
    let greenkeep = world.greenkeep(&[], "").claude(&api);
    let run = || greenkeep.report(&["agent", "run", "trim", &hosted.url, "--push"]);
    for page in ["a", "b", "c"] {
        api.role("agent", [Say::write(&format!("site/{page}.html"), page), step("done", page)]);
        run();
    }
    let head =
        |number: u32| hosted.remote.api("GET", &format!("/pulls/{number}"), Value::Null)["head"].take();
    let merge = |number: u32| {
        let remote = &hosted.remote;
        let path = format!("/pulls/{number}/merge");
        assert!(eventually(|| {
            remote.post_status(&text(&head(number)["sha"]), "ci/test", "success");
            remote.call(&remote.server.keeper, "POST", &path, json!({"Do": "squash"})).0 == 200
        }));
    };
    hosted.commit(&text(&head(3)["ref"]), "site/c.html", "mine");
    let persons = head(3)["sha"].take();
    let calls = api.seen().len();

    merge(1);
    run();
    merge(2);

    hosted.pull("main");
    assert_eq!(hosted.local.read("agents/trim/targets.md"), "* [x] /a\r\n* [x] /b\r\n* [ ] /c\r\n");
    let notes = hosted.local.read("agents/trim/NOTES.md");
    assert_eq!(
        regex::Regex::new(r"\d{4}-\d\d-\d\d: ").unwrap().replace_all(&notes, ""),
        "# Notes\n\n- An old note.\n\n## /a\n\n- Pages are plain.\n\n## /b\n\n- Pages are plain.\n"
    );
    assert_eq!(hosted.local.read("site/b.html"), "b");
    assert_eq!(hosted.git(&["ls-files", "agents/trim/runs"]).lines().count(), 3);
    assert_eq!((head(3)["sha"].take(), api.seen().len()), (persons, calls));
    assert_eq!(hosted.pull_states(), ["merged", "merged", "open"]);
}

#[test]
#[ignore = "needs Lighthouse and Chromium"]
fn slow_lighthouse_prints_the_median_run_its_advice_and_the_change() {
    let slow = page(HEAVY_STYLE).replace(" lang=\"en\"", "");
    let router = Router::new()
        .route("/slow", get(Html(slow)))
        .route("/moved", get(Redirect::to("/fast")))
        .route("/fast", get(Html(page(LIGHT_STYLE))))
        .route("/unused.css", get(([("content-type", "text/css")], heavy_stylesheet())));
    let server = Server::start(router);
    let greenkeep = with_lighthouse(Greenkeep::new());
    let slow = format!("{}/slow", server.url());
    let fast = format!("{}/fast", server.url());
    let moved = format!("{}/moved", server.url());

    let ran = greenkeep.run(&["lighthouse", "--url", &slow, "--label", "round-1"]).exits(0);
    ran.says("median of 3 runs").says("(unused-css-rules)").says("accessibility: `<html>`").says("seo: ");

    let compared = ["lighthouse", "--url", &moved, "--compare", "round-1", "--runs", "1", "--json"];
    let summary = greenkeep.run(&compared).exits(0).json();
    assert_eq!(summary["redirected_to"], fast);
    let change = &summary["change"];
    assert!(change["largest-contentful-paint"].as_f64().unwrap() < -1000.0, "{change:#}");
    assert!(change["accessibility"].as_f64().unwrap() > 0.0, "{change:#}");
}

#[test]
#[ignore = "needs Node.js"]
fn lighthouse_explains_what_it_lacks() {
    let greenkeep = Greenkeep::new().env("CHROME_PATH", "/nonexistent/chrome");
    let measure = ["lighthouse", "--url", "http://127.0.0.1/"];
    greenkeep.run(&["lighthouse", "--url", "localhost:3000"]).exits(2).says("whole address");
    greenkeep
        .run(&[&measure[..], &["--compare", "none"]].concat())
        .exits(2)
        .says("no result has the label none");
    greenkeep.run(&measure).exits(1).says("apt install chromium");
}
