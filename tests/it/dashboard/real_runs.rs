//! The digest, `status` and the pages, from what real runs recorded on each forge.

use jiff::Timestamp;

use super::Dashboard;
use crate::support::doubles::bare::Bare;
use crate::support::doubles::double::{Double, Request, Response, Service};
use crate::support::doubles::github::{GitHub, Token};
use crate::support::doubles::gitlab::GitLab;
use crate::support::doubles::hosted::{Hosted, NOW, PATH};
use crate::support::hosted::{CHECK, GREETING, World, status, text};
use crate::support::{Greenkeep, Repo};

const PUSH: [&str; 2] = ["--push", "--only=lint"];
const TEST: &str = "from greeting import greet\n\n\ndef test_greet():\n    assert greet() == \"hello\"\n";
/// Two findings on lines that no test runs.
const CART: &str = "import hashlib\n\n\ndef key(cart):\n    return hashlib.md5(cart).hexdigest()\n\n\n\
                    def old_key(cart):\n    return hashlib.sha1(cart).hexdigest()\n";

fn sample() -> Repo {
    Repo::python().file("greeting.py", GREETING).file("test_greeting.py", TEST).file("cart.py", CART)
}

/// A forge's double whose clock runs, and whose CI passes every pull request.
struct Live<S> {
    forge: S,
    repo: fn(&mut S) -> &mut Hosted,
}

impl<S: Service> Service for Live<S> {
    fn answer(&mut self, request: &Request) -> Response {
        let repo = (self.repo)(&mut self.forge);
        for pull in repo.threads.iter().filter_map(|thread| thread.pull.as_ref()) {
            repo.statuses.insert((pull.head().to_owned(), CHECK.to_owned()), "success".to_owned());
        }
        let response = self.forge.answer(request);
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        let body = serde_json::from_str(&response.body.to_string().replace(NOW, &now)).unwrap();
        Response { body, ..response }
    }
}

/// `folder` is the forge's sub-path.
fn on_double<S: Service>(kind: &str, folder: &str, mut live: Live<S>) -> Greenkeep {
    let repo = (live.repo)(&mut live.forge);
    repo.bare = Some(Bare::clone_of(sample().root()));
    repo.required_checks = vec![CHECK.to_owned()];
    repo.follow_bare();
    let url = Double::start(live).url + folder;
    let config = format!(
        "repos = ['{url}/{PATH}.git']\nforges = [{{ kind = '{kind}', url = '{url}', token_env = 'FORGE_TOKEN' }}]"
    );
    Greenkeep::new().config(&config).env("FORGE_TOKEN", "token-of-keeper")
}

/// Every digest goes to the log too.
fn digests(greenkeep: &Greenkeep) -> Vec<String> {
    let log = std::fs::read_to_string(greenkeep.home().join(".local/state/greenkeep/greenkeep.log")).unwrap();
    log.split("greenkeep, ").skip(1).map(str::to_owned).collect()
}

fn repo_page(greenkeep: &Greenkeep, dashboard: &Dashboard) -> String {
    let identity = text(&status(greenkeep)["repos"][0]["repo"]);
    dashboard.get(&format!("/repo?id={identity}"))
}

#[track_caller]
fn assert_holds(shown: &str, all: &[&str]) {
    for words in all {
        assert!(shown.contains(words), "{words:?} is not in {shown}");
    }
}

/// Returns the address of the merged finding's page.
fn merge_and_look(greenkeep: &Greenkeep, dashboard: &Dashboard) -> String {
    let outcome = greenkeep.report(&PUSH)["outcomes"][0].take();
    assert_eq!(outcome["result"], "merged", "{outcome}");
    let now = status(greenkeep);
    assert_eq!((&now["merged"][0]["proof"], &now["repos"][0]["blocked"]), (&"exact".into(), &2.into()));
    assert_eq!(Vec::from_iter(now["repos"][0]["debt"].as_object().unwrap().values()), [2]);

    let url = text(&outcome["url"]);
    let proof = "proof: the new code does exactly what the old did";
    let next_step = format!("{} (2 findings wait for that)", text(&now["repos"][0]["next_step"]["text"]));
    let [overview, repo] = [dashboard.get("/"), repo_page(greenkeep, dashboard)]
        .map(|page| page.replace("<code>", "`").replace("</code>", "`").replace("&quot;", "\""));
    let in_terminal = greenkeep.run(&["status"]).exits(0).stdout;
    for shown in [&digests(greenkeep)[0], &in_terminal, &overview, &repo] {
        assert_holds(shown, &["F541", &url, proof, &next_step]);
    }
    assert_holds(&overview, &["Merges, by day: 1", "Open findings: 2", "partly checked"]);
    assert_holds(&dashboard.get("/findings?q=cart.py:5"), &[">blocked<", "S324", "class=\"remedy\""]);
    assert_holds(&dashboard.get("/findings?q=F541"), &[">merged<", proof]);
    assert_holds(&dashboard.get("/activity"), &[">opened<", ">merged<", &url]);
    let page = format!("/finding?id={}", text(&outcome["finding"]["id"]));
    assert_holds(&dashboard.get(&page), &["+    return &quot;hello&quot;", "<strong>exact</strong>", proof]);
    page
}

#[test]
fn a_merge_on_github_shows_everywhere_with_its_proof_and_the_next_step() {
    // With a fine-grained token, greenkeep cannot see every check, and gives them five minutes to start.
    let forge = GitHub { token: Token::Classic, is_paid: true, ..GitHub::default() };
    let greenkeep = on_double("github", "", Live { forge, repo: |github| &mut github.repo });
    merge_and_look(&greenkeep, &Dashboard::start(&greenkeep, 0));
}

#[test]
fn a_merge_on_gitlab_shows_everywhere_with_its_proof_and_the_next_step() {
    let greenkeep =
        on_double("gitlab", "/lab", Live { forge: GitLab::default(), repo: |gitlab| &mut gitlab.repo });
    merge_and_look(&greenkeep, &Dashboard::start(&greenkeep, 0));
}

#[test]
#[ignore = "needs Gitea"]
fn a_merge_on_gitea_shows_everywhere_with_its_proof_and_the_next_step() {
    let world = World::new().with_ci("success");
    let greenkeep = world.greenkeep(&[&world.host_repo("shown", sample(), 0)], "");
    merge_and_look(&greenkeep, &Dashboard::start(&greenkeep, 0));
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_revert_a_red_suite_a_stop_file_and_a_removal_each_show_and_no_news_sends_no_digest() {
    let world = World::new().with_ci("success");
    let hosted = world.host_repo("troubled", sample(), 0);
    let greenkeep = world.greenkeep(&[&hosted], "");
    let dashboard = Dashboard::start(&greenkeep, 0);
    let finding_page = merge_and_look(&greenkeep, &dashboard);
    let by_hand = || greenkeep.run(&[&PUSH[..], &[&hosted.url]].concat());
    by_hand().exits(0);
    assert_eq!(world.take_messages().len(), 1);

    hosted.pull("main");
    hosted.git(&["revert", "--no-edit", "HEAD"]);
    hosted.push("main");
    by_hand().says("paused");
    for address in ["/", &finding_page, "/findings?q=F541", "/activity"] {
        let page = dashboard.get(address);
        assert!(page.contains(">reverted<") && !page.contains("badge good\">merge"), "{address}: {page}");
    }
    greenkeep.run(&["resume"]).exits(0);

    hosted.commit("main", "test_greeting.py", "def test_greet():\n    assert False\n");
    let hint = by_hand().exits(1).stderr.split_once("hint: ").unwrap().1[..20].to_owned();
    let in_terminal = greenkeep.run(&["status"]).stdout;
    for shown in [repo_page(&greenkeep, &dashboard), in_terminal, world.take_messages().pop().unwrap()] {
        assert_holds(&shown, &["test_greet", hint.split('`').next().unwrap()]);
    }

    world.configure(&greenkeep, &[], "");
    assert_holds(&dashboard.get("/"), &["no repository to look after", "not in the config"]);
    world.configure(&greenkeep, &[&hosted], "");

    hosted.commit("main", ".greenkeep/STOP", "");
    by_hand().exits(0);
    assert_holds(&repo_page(&greenkeep, &dashboard), &[">stopped<", ".greenkeep/STOP"]);
}
