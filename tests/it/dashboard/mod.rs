//! `greenkeep ui`.

mod real_runs;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::Value;

use crate::support::gitea::eventually;
use crate::support::terminal::Terminal;
use crate::support::{Greenkeep, Ran, Repo, peer};

const PAGES: [&str; 7] = [
    "/",
    "/repo?id=git.example.org%2Fyou%2Fshop",
    "/findings",
    "/finding?id=a1b2c3d4e5f6",
    "/finding?id=c93f5d0b61e8",
    "/activity",
    "/dry-run",
];

struct Dashboard {
    process: Child,
    link: String,
    port: u16,
}

impl Dashboard {
    fn start(greenkeep: &Greenkeep, port: u16) -> Self {
        let mut process =
            greenkeep.command(&["ui", "--port", &port.to_string()]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let link = line.rsplit(' ').next().unwrap().to_owned();
        Self { process, port: url::Url::parse(&link).unwrap().port().unwrap(), link }
    }

    fn host(&self) -> String {
        format!("Host: 127.0.0.1:{}", self.port)
    }

    fn token(&self) -> String {
        format!("Authorization: Bearer {}", self.link.rsplit('=').next().unwrap())
    }

    fn send(&self, request: &str, headers: &[&str], form: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let kind = "Content-Type: application/x-www-form-urlencoded";
        let head = format!(
            "{request} HTTP/1.0\r\n{}\r\n{kind}\r\nContent-Length: {}",
            headers.join("\r\n"),
            form.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{form}").as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    #[track_caller]
    fn get(&self, address: &str) -> String {
        let (status, body) = self.send(&format!("GET {address}"), &[&self.host(), &self.token()], "");
        assert_eq!(status, 200, "{address}: {body}");
        body
    }

    fn post(&self, address: &str, form: &str) -> u16 {
        self.send(&format!("POST {address}"), &[&self.host(), &self.token()], form).0
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn database(greenkeep: &Greenkeep) -> std::path::PathBuf {
    greenkeep.home().join(".local/share/greenkeep/state.db")
}

fn with_sample_fleet(further_sql: &str) -> Greenkeep {
    let greenkeep = Greenkeep::new();
    greenkeep.run(&["ignore", "000000000000"]).exits(0);
    let sql = format!(
        "BEGIN; DELETE FROM events; DELETE FROM holds; {} {further_sql}; COMMIT",
        include_str!("sample.sql")
    );
    rusqlite::Connection::open(database(&greenkeep)).unwrap().execute_batch(&sql).unwrap();
    greenkeep
}

#[test]
fn the_pages_show_health_reasons_evidence_and_trust_and_reading_them_changes_nothing() {
    let greenkeep = with_sample_fleet("");
    let before = std::fs::read(database(&greenkeep)).unwrap();
    let dashboard = Dashboard::start(&greenkeep, 0);
    // A run that is writing holds this lock.
    let writer = rusqlite::Connection::open(database(&greenkeep)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM events").unwrap();
    let shown = PAGES.map(|page| dashboard.get(page));
    drop(writer);
    for (page, words) in [
        (0, "3 things need you"),
        (0, "Mean coverage: 78.9%"),
        (1, "6 of 7 accepted: ready for review"),
        (2, "no test runs line 31"),
        (3, "+    tags = tags or []"),
        (3, "4 of 4 mutants were caught"),
        (5, "fix: Round a refund once"),
    ] {
        assert!(shown[page].contains(words), "{words:?} is not in {}", shown[page]);
    }
    for address in ["/api/pause", "/api/retry?id=b7c1904e22aa", "/api/quit"] {
        assert_eq!(
            dashboard.send(&format!("GET {address}"), &[&dashboard.host(), &dashboard.token()], "").0,
            405
        );
    }
    assert_eq!(dashboard.send("GET /repo?id=none", &[&dashboard.host(), &dashboard.token()], "").0, 404);
    assert_eq!(std::fs::read(database(&greenkeep)).unwrap(), before);
}

#[test]
fn a_repository_that_is_no_longer_tended_stops_asking_for_attention() {
    let greenkeep =
        with_sample_fleet("UPDATE visits SET finished_at = '2001-01-01T00:00:00Z' WHERE repo LIKE '%/blog'");
    let greenkeep = greenkeep.config("repos = [{ path = 'you/blog', enabled = false }]");
    let page = Dashboard::start(&greenkeep, 0).get("/");
    assert!(
        page.contains("2 things need you")
            && page.contains("not in the config")
            && page.contains("is disabled")
    );
}

/// `tidy` gets a vulnerability that greenkeep cannot fix, and `recipes` a project that it does not tend.
const GAPS: &str = "
    INSERT INTO findings SELECT '0a1b2c3d4e5f', repo, 'vulnerable', 'PYSEC-1', 'requirements.txt', NULL,
        'alpha 1.0 is vulnerable, fixed in 1.1', 'it is pinned in no lock file that greenkeep can update', at, at, NULL,
        CAST(json_object('step', 'fix-by-hand', 'text', 'update the package by hand') AS BLOB)
    FROM fleet, ago WHERE name = 'tidy' AND hours = 0;
    UPDATE memory SET value = json_set(value, '$.projects', json_array('Go in cli/ was not tested'))
    WHERE key = 'searches' AND repo LIKE '%/recipes'";

#[test]
fn the_overview_leads_with_a_vulnerability_and_agrees_with_status() {
    let greenkeep = with_sample_fleet(GAPS);
    let dashboard = Dashboard::start(&greenkeep, 0);
    let page = dashboard.get("/");
    for address in ["/", "/repo?id=git.example.org/you/tidy", "/findings"] {
        let page = dashboard.get(address);
        let (before, _) = page.split_once("fixed in 1.1").unwrap();
        assert!(["B006", "Next step", "SQL"].iter().all(|words| !before.contains(words)), "{before}");
    }
    let status = greenkeep.run(&["status"]).exits(0).stdout;
    for shown in [page, status] {
        let in_order = [
            "4 things need you",
            "fixed in 1.1",
            "update the package by hand",
            "the tests fail",
            "make those tests pass",
            "Round a refund",
            "SQL injection",
            "Merged in the last 7 days",
            "proof: it only adds tests",
            "bump httpx",
            "Go in cli/",
            "add tests for shop/cart.py (3 findings wait for that)",
        ];
        let places =
            in_order.map(|words| shown.find(words).unwrap_or_else(|| panic!("no {words:?} in {shown}")));
        assert!(places.is_sorted() && shown.contains("14 fewer than on"), "{shown}");
    }
}

#[test]
fn one_whole_status() {
    let greenkeep = with_sample_fleet(GAPS);
    greenkeep.run(&["ignore", "f16b"]).exits(0);
    let mut status = greenkeep.run(&["status"]).exits(0).stdout;
    for (varying, fixed) in [
        (r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME"),
        (r" on \d+ [A-Z]\w\w", " on DAY"),
        (r"today: \d of \d merges; \$[\d.]+", "today: N of N merges; COST"),
    ] {
        status = Regex::new(varying).unwrap().replace_all(&status, fixed).into_owned();
    }
    insta::assert_snapshot!(status);
}

#[test]
fn the_owners_own_clicks_push_nothing_off_the_overview() {
    let greenkeep = with_sample_fleet("");
    let dashboard = Dashboard::start(&greenkeep, 0);
    let before = dashboard.get("/");
    for _ in 0..6 {
        assert_eq!([dashboard.post("/api/pause", ""), dashboard.post("/api/resume", "")], [200; 2]);
    }
    let titles = |page: &str| Vec::from_iter(page.split("class=\"title\"").map(|rest| rest[..30].to_owned()));
    assert_eq!(titles(&dashboard.get("/")), titles(&before));
}

#[test]
fn a_repository_that_is_new_in_the_config_is_listed_and_has_a_page() {
    let greenkeep = with_sample_fleet("").config("repos = ['https://git.example.org/you/fresh']");
    let dashboard = Dashboard::start(&greenkeep, 0);
    let address = "/repo?id=git.example.org%2Fyou%2Ffresh";
    assert!(dashboard.get("/").contains(address));
    assert!(dashboard.get(address).contains(">no run yet<"));
}

#[test]
fn a_search_finds_what_was_copied_from_a_row_and_what_is_fixed() {
    let greenkeep = with_sample_fleet("");
    let dashboard = Dashboard::start(&greenkeep, 0);
    let found = |search: &str| {
        let page = dashboard.get(&format!("/findings?q={search}"));
        Vec::from_iter(page.split("/finding?id=").skip(1).map(|rest| rest[..4].to_owned()))
    };
    assert_eq!(found("shop/cart.py:31"), ["d40e"]);
    assert_eq!(found("lint+F841+%C2%B7+shop/cart.py:31+variable+total"), ["d40e"]);
    assert_eq!(found("b006"), ["a1b2"]);
    assert!(!found("").contains(&"a1b2".to_owned()));
}

#[test]
fn a_mistake_in_an_address_or_a_form_is_explained() {
    let greenkeep = with_sample_fleet("");
    let dashboard = Dashboard::start(&greenkeep, 0);
    for (address, words) in [
        ("/?days=abc", "write a number from 2 to 730"),
        ("/repo?id=git.example.org/you/shop&days=-1", "write a number from 2 to 730"),
        ("/finding?id=d", "give more of the id"),
        ("/findings?q=a&q=b", "give each field only once"),
    ] {
        let (status, page) =
            dashboard.send(&format!("GET {address}"), &[&dashboard.host(), &dashboard.token()], "");
        assert!(
            status == 400 && page.contains(words) && page.contains("Back to the overview"),
            "{status} {page}"
        );
    }
    assert_eq!(dashboard.post("/api/retry", "finding=d40e"), 400);
}

#[test]
fn ignoring_says_what_becomes_of_an_open_pull_request() {
    let greenkeep = with_sample_fleet("");
    let closes = "The next run closes its pull request";
    let dashboard = Dashboard::start(&greenkeep, 0);
    assert!(dashboard.get("/findings").contains(&format!("data-warning=\"{closes}")));
    let (_, answer) = dashboard.send("POST /api/ignore", &[&dashboard.host(), &dashboard.token()], "id=e5a8");
    assert!(answer.contains(closes) && answer.ends_with("recipes/pulls/101"), "{answer}");
    greenkeep.run(&["ignore", "c93f"]).exits(0).says("stays open until you close it");
    assert!(!greenkeep.run(&["ignore", "d40e"]).exits(0).stdout.contains("pull request"));
    assert!(dashboard.get("/finding?id=d40e").contains(">Stop ignoring<"));
}

#[test]
fn resume_clears_no_reason_that_the_page_has_not_shown() {
    let greenkeep = Greenkeep::new();
    let dashboard = Dashboard::start(&greenkeep, 0);
    let form =
        || format!("seen={}", &dashboard.get("/").split_once("name=\"seen\" value=\"").unwrap().1[..12]);
    greenkeep.run(&["pause", "on holiday"]).exits(0);
    let outdated = form();
    greenkeep.run(&["pause", "a merge was reverted"]).exits(0);
    assert_eq!(dashboard.post("/api/resume", &outdated), 400);
    assert_eq!(dashboard.post("/api/resume", &form()), 200);
    greenkeep.run(&["resume"]).says("was not paused");
}

#[test]
fn text_from_a_repository_stays_text() {
    let greenkeep = with_sample_fleet(
        r#"UPDATE repos SET name = '"><u>'; UPDATE visits SET problem = '<u>';
           UPDATE findings SET title = '`<u>`', path = '<u>', rule = '<u>', why_not = '<u>';
           UPDATE attempts SET diff = '+</pre><u>', author = '<u>'; UPDATE holds SET reason = '<u>';
           UPDATE events SET text = '<u>', url = 'javascript:1'; UPDATE pulls SET title = '<u>', url = 'javascript:1'"#,
    );
    let dashboard = Dashboard::start(&greenkeep, 0);
    for page in PAGES[..6].iter().chain(&["/findings?q=%22%3E%3Cu%3E"]).map(|page| dashboard.get(page)) {
        assert!(
            page.contains("&lt;u&gt;") && !page.contains("<u>") && !page.contains("=\"javascript:"),
            "{page}"
        );
    }
}

#[test]
fn without_the_token_no_address_shows_anything() {
    let greenkeep = with_sample_fleet("");
    greenkeep.run(&["pause"]).exits(0);
    let dashboard = Dashboard::start(&greenkeep, 0);
    let empty = Greenkeep::new();
    let other = Dashboard::start(&empty, 0);
    let cookie = format!("Cookie: token={}", dashboard.link.rsplit('=').next().unwrap());
    for address in PAGES.iter().chain(&["/api/dry-run", "/no-such-page", "/app.js/../findings"]) {
        let request = format!("GET {address}");
        let (_, knows_nothing) = other.send(&request, &[&other.host()], "");
        for login in ["Accept: */*", "Authorization: Bearer ", &other.token(), &cookie] {
            let reply = dashboard.send(&request, &[&dashboard.host(), login], "");
            assert_eq!(reply, (401, knows_nothing.clone()), "{address} {login}");
        }
    }
}

#[test]
fn a_link_outlives_a_restart_until_its_token_is_damaged_or_another_program_has_the_port() {
    let greenkeep = Greenkeep::new();
    let first = Dashboard::start(&greenkeep, 0);
    let port = first.port;
    let link = first.link.clone();
    drop(first);
    assert_eq!(Dashboard::start(&greenkeep, port).link, link);

    let other_program = TcpListener::bind(("127.0.0.1", port)).unwrap();
    assert_ne!(Dashboard::start(&greenkeep, port).port, port);
    drop(other_program);
    let renewed = Dashboard::start(&greenkeep, port);
    assert_eq!(renewed.port, port);
    assert_ne!(renewed.link, link);
    drop(renewed);

    greenkeep.write(&format!(".local/state/greenkeep/dashboard/{port}.token"), "");
    let repaired = Dashboard::start(&greenkeep, port);
    assert_eq!(repaired.send("GET /", &[&repaired.host()], "").0, 401);
}

#[test]
fn an_action_needs_the_token_and_no_other_site_gets_an_answer() {
    let greenkeep = with_sample_fleet("");
    let dashboard = Dashboard::start(&greenkeep, 0);
    let host = &*dashboard.host();
    let token = &*dashboard.token();
    let status = || greenkeep.run(&["status", "--json"]).exits(0).json();
    let other_host = format!("Host: other.test:{}", dashboard.port);
    for (request, headers, refusal) in [
        ("GET /", &[&*other_host][..], 403),
        ("GET /", &[host, "Origin: http://other.test"], 403),
        ("POST /api/pause", &[&other_host, token], 403),
        ("POST /api/pause", &[host, token, "Origin: null"], 403),
        ("POST /api/pause", &[host, token, "Origin: http://127.0.0.1:1"], 403),
        ("POST /api/pause", &[host], 401),
        ("POST /api/quit", &[host, "Authorization: Bearer "], 401),
    ] {
        assert_eq!(dashboard.send(request, headers, "").0, refusal, "{request} {headers:?}");
    }
    assert_eq!(status()["paused"], Value::Null);

    assert_eq!(dashboard.post("/api/pause", "reason=on+holiday"), 200);
    assert_eq!(dashboard.post("/api/ignore", "id=d40e&until=2001-01-01"), 400);
    assert_eq!(dashboard.post("/api/ignore", "id=d40e&until="), 200);
    assert_eq!(dashboard.post("/api/retry", "id=b7c1904e22aa"), 200);
    let now = status();
    assert_eq!((&now["paused"], &now["ignored"][0]["id"]), (&"on holiday".into(), &"d40e77a1c5b3".into()));
    assert_eq!(now["needs_you"].as_array().unwrap().len(), 1);
    assert_eq!(dashboard.post("/api/resume", ""), 200);
    assert_eq!(status()["paused"], Value::Null);
}

#[test]
fn a_dry_runs_log_can_be_read_while_it_runs_and_it_can_be_stopped() {
    let repo = Repo::named("slow").file("Makefile", "");
    let entry = format!("repos = ['/no/such', {{ path = {:?}, commands.test = 'sleep 600' }}]", repo.path());
    let greenkeep = Greenkeep::new().config(&entry);
    let dashboard = Dashboard::start(&greenkeep, 0);
    let progress = || serde_json::from_str::<Value>(&dashboard.get("/api/dry-run")).unwrap();
    assert_eq!(dashboard.post("/api/dry-run", "repo=--push"), 400);
    assert_eq!(dashboard.post("/api/dry-run", ""), 200);
    assert!(eventually(|| progress()["log"].as_str().unwrap().contains("/no/such is not a folder")));
    assert_eq!(progress()["running"], true);
    assert_eq!(dashboard.post("/api/dry-run", ""), 400);
    assert_eq!(dashboard.post("/api/dry-run/stop", ""), 200);
    assert_eq!(progress()["running"], false);

    assert_eq!(dashboard.post("/api/dry-run", "repo=/no/such"), 200);
    assert!(eventually(|| progress()["exit_code"] == 2));
    assert!(!database(&greenkeep).exists());
}

#[test]
fn a_dry_runs_tests_end_with_it_also_when_the_dashboard_is_interrupted() {
    let repo = Repo::named("slow").file("Makefile", "");
    let greenkeep = Greenkeep::new();
    let lock = greenkeep.write("lock", "");
    let test = format!("flock {} sleep 300; true", lock.display());
    let entry =
        format!("repos = [{{ path = {:?}, sandbox = false, commands.test = {test:?} }}]", repo.path());
    let greenkeep = greenkeep.config(&entry);
    let is_testing = || std::fs::File::open(&lock).unwrap().try_lock().is_err();
    let mut dashboard = Dashboard::start(&greenkeep, 0);
    assert_eq!(dashboard.post("/api/dry-run", ""), 200);
    assert!(eventually(is_testing));
    assert_eq!(dashboard.post("/api/dry-run/stop", ""), 200);
    assert!(eventually(|| !is_testing()));

    assert_eq!(dashboard.post("/api/dry-run", ""), 200);
    assert!(eventually(is_testing));
    assert!(Command::new("kill").arg(dashboard.process.id().to_string()).status().unwrap().success());
    assert!(dashboard.process.wait().unwrap().success());
    assert!(eventually(|| !is_testing()));
}

#[test]
fn another_programs_port_is_passed_over_and_a_running_dashboard_restarts_only_on_yes() {
    let greenkeep = Greenkeep::new();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other.local_addr().unwrap().port();
    let mut first = Dashboard::start(&greenkeep, taken);
    assert!(first.port > taken);

    let args = ["ui", "--port", &taken.to_string()];
    let alias = greenkeep.home().join("greenkeep-ui");
    let mut by_alias = greenkeep.command(&args[1..]);
    std::os::unix::process::CommandExt::arg0(&mut by_alias, alias);
    Ran::from(by_alias.output().unwrap()).exits(0).says(&first.link);
    Terminal::start(greenkeep.command(&args)).expect(&first.link).answer("Restart it?", "\r").exits(0);
    assert!(first.get("/").contains("greenkeep has not run yet"));

    let mut second = Terminal::start(greenkeep.command(&args));
    second.answer("Restart it?", "y\r").expect(&format!("Ctrl-C at http://127.0.0.1:{}/#token=", first.port));
    assert!(first.process.wait().unwrap().success());
    assert!(first.get("/").contains("greenkeep has not run yet"), "the old link still opens the dashboard");
}

#[test]
#[ignore = "needs Chromium and playwright-core"]
fn it_works_in_a_browser_in_light_and_dark_on_a_phone_and_by_keyboard() {
    let sample = with_sample_fleet(GAPS);
    let empty = Greenkeep::new();
    let dashboards = [Dashboard::start(&sample, 0), Dashboard::start(&empty, 0)];
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/dashboard/browser.js"));
    node.arg(which::which("chromium").expect("chromium is on PATH"))
        .args(dashboards.iter().map(|dashboard| &dashboard.link));
    Ran::from(node.env("NODE_PATH", peer("GREENKEEP_TEST_NODE_MODULES")).output().unwrap()).exits(0);
}
