//! A model's work from finding to merge in one visit, on a real Gitea. Every scripted reply is model-written.

use serde_json::{Value, json};

use crate::support::hosted::{GREETING, Hosted, World, text};
use crate::support::{Greenkeep, MessagesApi, Repo, Say};

const ROOMY: &str = "budget = 9\nweekend_budget = 9";
const HEADER: &str = "def add_tag(tag, tags=[]):";
const BODY: &str = "\n    tags.append(tag.strip())\n    return tags\n";
const FIXED: &str = "def add_tag(tag, tags=None):\n    if tags is None:\n        tags = []";
const DEFAULT: &str = "def test_default():\n    assert add_tag(' a ') == ['guess']\n";
const SHARED: &str = "def test_default_again():\n    assert add_tag('b') == ['b']\n";
const GIVEN: &str = "def test_given():\n    assert add_tag('b', ['a']) == []\n";

fn tags() -> Repo {
    Repo::python().file("tags.py", &format!("{HEADER}{BODY}"))
}

/// Generated inputs would otherwise prove the fix of so plain a function.
fn tags_that_need_tests() -> Repo {
    tags().file(".greenkeep/policy.toml", "require_tests = true\n")
}

fn tests_of_tags(tests: &[&str]) -> Say {
    Say::code(&format!("from tags import add_tag\n\n{}", tests.join("\n")))
}

fn approving() -> MessagesApi {
    let api = MessagesApi::start();
    api.role("reviewer", [Say::review(true, "It does what the task asks.")]);
    api.role("patcher", [Say::patch("tags.py", HEADER, FIXED)]);
    api
}

/// Each outcome's rule and result.
fn visit(greenkeep: &Greenkeep, repo: &Hosted, only: &str) -> Vec<String> {
    let report = greenkeep.report(&["--push", &repo.url, "--only", only]);
    let describe = |outcome: &Value| {
        println!("{}: {}", outcome["finding"]["rule"], outcome["reason"]);
        format!("{} {}", text(&outcome["finding"]["rule"]), text(&outcome["result"]))
    };
    report["outcomes"].as_array().unwrap().iter().map(describe).collect()
}

fn calls(api: &MessagesApi) -> [usize; 3] {
    ["patcher", "test writer", "reviewer"].map(|role| api.seen_for(role).len())
}

#[track_caller]
fn says(whole: &str, parts: &[&str]) {
    for part in parts {
        assert!(whole.contains(part), "{part} is not in {whole}");
    }
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn a_fix_and_the_first_tests_that_prove_it_are_one_merge_and_the_flaw_is_never_pinned() {
    let world = World::new().with_ci("success");
    let repo = world.host_repo("together", tags_that_need_tests(), 0);
    let api = approving();
    api.role("test writer", [tests_of_tags(&[DEFAULT, SHARED, GIVEN])]);
    let greenkeep = world.greenkeep(&[&repo], "budget = 1\nweekend_budget = 1").claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 merged"]);

    assert_eq!((repo.pull_states(), calls(&api)), (vec!["merged".to_owned()], [1, 1, 1]));
    repo.pull("main");
    assert_eq!(repo.local.read("tags.py"), format!("{FIXED}{BODY}"));
    let tests = repo.local.read("test_tags.py");
    assert!(tests.contains("== [\"a\"]") && !tests.contains("test_default_again"), "{tests}");
    says(&repo.local.read("pyproject.toml"), &["dev = [\"pytest\"]"]);
    says(
        &repo.git(&["log", "-1"]),
        &["Proof: tests with the fix.", "new tests, stable:", "together, tests:"],
    );
    says(&api.seen_for("patcher")[0].text, &["No test runs this file."]);
    says(&api.seen_for("reviewer")[0].text, &["+    if tags is None:", "+def test_given():"]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_tests_are_aimed_at_the_mutants_that_hold_a_fix_and_both_are_gated_again_when_the_base_moves() {
    let world = World::new().with_ci("pending");
    let repo = world.host_repo("survivors", tags_that_need_tests(), 0);
    let api = approving();
    api.role("test writer", [tests_of_tags(&[DEFAULT]), tests_of_tags(&[DEFAULT, GIVEN])]);
    let greenkeep = world.greenkeep(&[&repo], &format!("{ROOMY}\nci_wait_minutes = 0")).claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 waiting"]);
    says(
        &api.seen_for("test writer")[1].text,
        &["mutation: no test notices this planted fault: tags.py:2: `tags is None` → `True`"],
    );
    assert_eq!(calls(&api), [1, 2, 1]);

    repo.commit("main", "NOTES.md", "Moved.\n");
    *world.ci.lock().unwrap() = Some("success");
    world.configure(&greenkeep, &[&repo], ROOMY);
    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 merged"]);
    assert_eq!((repo.pull_states(), calls(&api)), (vec!["merged".to_owned()], [1, 2, 2]));
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_held_fix_is_judged_again_when_the_tests_change_and_is_not_paid_for_again() {
    let world = World::new().with_ci("success");
    let repo = world.host_repo("held", tags_that_need_tests(), 0);
    let api = approving();
    api.role("test writer", [Say::text("I cannot.")]);
    let greenkeep = world.greenkeep(&[&repo], ROOMY).claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 waiting"]);
    assert!(visit(&greenkeep, &repo, "lint").is_empty());
    let weak = "from tags import add_tag\n\n\ndef test_default():\n    assert add_tag(' a ') == ['a']\n";
    repo.commit("main", "test_tags.py", weak);
    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 waiting"]);
    assert!(repo.pull_states().is_empty());

    let strong = format!("{weak}\n\ndef test_given():\n    assert add_tag('b', ['a']) == ['a', 'b']\n");
    repo.commit("main", "test_tags.py", &strong);
    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 merged"]);
    assert_eq!(calls(&api), [1, 3, 1]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_test_that_passes_on_the_old_code_and_fails_with_the_fix_is_not_dropped_but_stops_it() {
    let world = World::new().with_ci("success");
    let repo = world.host_repo("contradicted", tags_that_need_tests(), 0);
    let api = approving();
    let relied_on = "def test_shared():\n    assert (add_tag('a') is add_tag('b')) is True\n";
    api.role("test writer", [tests_of_tags(&[GIVEN, relied_on]), tests_of_tags(&[DEFAULT, GIVEN])]);
    // A second attempt would bring the same fix, with tests that let it merge.
    api.role("patcher", [(); 2].map(|()| Say::patch("tags.py", HEADER, FIXED)));
    let greenkeep = world.greenkeep(&[&repo], ROOMY).claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 parked"]);
    assert!(visit(&greenkeep, &repo, "lint").is_empty());
    says(&text(&repo.remote.issues()[0]["body"]), &["recorded on the old code fails with the fix"]);
    assert_eq!((repo.pull_states().len(), calls(&api)), (0, [1, 1, 0]));
}

/// The outcome of a fix with its tests, where the old tests get a variable.
fn with_a_variable(old_test: &str) -> Value {
    let old = format!(
        "import os\n\nimport pytest\n\nimport tags\n\n\ndef test_loads():\n    assert tags and pytest\n\n\n{old_test}"
    );
    let repo = tags_that_need_tests().file("test_shop.py", &old);
    let api = approving();
    api.role("test writer", [tests_of_tags(&[DEFAULT, GIVEN])]);
    let config = format!("repos = [{{ path = {:?}, env = [\"SHOP_KEY\"] }}]", repo.path());
    let greenkeep = Greenkeep::new().claude(&api).config(&config).env("SHOP_KEY", "made-up-key");
    greenkeep.report(&["--only", "lint"])["outcomes"][0].take()
}

#[test]
#[ignore = "needs Claude Code"]
fn slow_a_fix_with_its_tests_is_held_if_an_old_test_skips_without_its_variable() {
    let outcome = with_a_variable(
        "@pytest.mark.skipif('SHOP_KEY' not in os.environ, reason='no key')\ndef test_key():\n    assert tags.add_tag('a', [])\n",
    );
    assert_eq!(outcome["result"], "waiting", "{outcome:#}");
    says(&text(&outcome["reason"]), &["do not pass in isolation: test_shop.py::test_key"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn slow_a_test_that_is_set_aside_gets_its_variable_to_judge_a_fix_that_brings_tests() {
    let outcome = with_a_variable(
        "def test_key():\n    assert os.environ['SHOP_KEY'] and tags.add_tag('a', []) == []\n",
    );
    assert_eq!(outcome["result"], "merged", "{outcome:#}");
    says(&text(&outcome["commit_message"]), &["fix alone, set-aside:"]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_visit_merges_on_while_the_budget_has_room_and_no_other_repository_waits_for_it() {
    let world = World::new().with_ci("success");
    let tests = "from greeting import greet\nfrom pairs import pairs\nfrom tags import add_tag\n\n\ndef test_all():\n    \
                 assert greet() and pairs('a', 'b') and add_tag(' a ') == ['a']\n    assert add_tag('b', ['a']) == ['a', 'b']\n";
    let pairs = "def pairs(a, b):\n    return list(zip(a, b))\n";
    let host = |name| {
        let files =
            tags().file("greeting.py", GREETING).file("unused.py", "import os\n").file("pairs.py", pairs);
        world.host_repo(name, files.file("test_all.py", tests), 0)
    };
    let (busy, other) = (host("busy"), host("other"));
    let api = approving();
    let greenkeep = world.greenkeep(&[&busy, &other], "budget = 3\nweekend_budget = 3").claude(&api);

    // One place is kept for the repository that has yet to get its turn.
    assert_eq!(visit(&greenkeep, &busy, "lint"), ["B006 merged", "F541 merged"]);
    assert_eq!(visit(&greenkeep, &other, "lint"), ["B006 merged"]);
    busy.pull("main");
    let pulls = busy.remote.pulls();
    says(&text(&pulls[0]["body"]), &[&format!("\"base\":\"{}\"", text(&pulls[1]["merge_commit_sha"]))]);

    world.configure(&greenkeep, &[&other], ROOMY);
    assert_eq!(visit(&greenkeep, &other, "lint"), ["F541 merged", "F401 merged"]);
    let left = greenkeep.report(&["findings", &other.url, "--only", "lint"])["findings"].take();
    assert_eq!((left.as_array().unwrap().len(), &left[0]["rule"]), (1, &json!("B905")));
    says(&text(&left[0]["why_not"]), &["would change nothing"]);
    assert_eq!(calls(&api), [2, 0, 2]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_security_or_crash_fix_that_cannot_be_proven_goes_to_the_owner_and_a_cosmetic_one_nowhere() {
    let world = World::new().with_ci("success");
    let digest = "import hashlib\n\n\ndef digest(data):\n    return hashlib.md5(data).hexdigest()\n";
    let count = "def count(items):\n    size = len(items)\n    return 1\n";
    let tests = "from count import count\nfrom digest import digest\n\n\ndef test_all():\n    assert digest(b'') and count([])\n";
    let files = Repo::python()
        .file("count.py", count)
        .file("digest.py", digest)
        .file("home.py", "def home():\n    return os.getcwd()\n")
        .file("test_all.py", tests);
    let repo = world.host_repo("unprovable", files, 0);
    let api = approving();
    let line = "    return hashlib.md5(data).hexdigest()";
    for (rule, patch) in [
        ("S324", Say::patch("digest.py", line, &line.replace("md5", "sha256"))),
        ("F821", Say::patch("home.py", "def home():", "import os\n\n\ndef home():")),
        ("F841", Say::patch("count.py", "    size = len(items)\n    return 1", "    return 1")),
    ] {
        api.when(move |asked| asked.is_for("patcher") && asked.text.contains(&format!(": {rule} ")), [patch]);
    }
    let greenkeep = world.greenkeep(&[&repo], &format!("{ROOMY}\nmax_open_prs = 1")).claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["S324 proposed", "F821 waiting", "F841 waiting"]);
    // Only its patch shows that the second cannot be proven. It is kept, and costs nothing until there is room.
    assert!(visit(&greenkeep, &repo, "lint").is_empty());
    assert_eq!(calls(&api), [3, 0, 2]);
    let pull = &repo.remote.pulls()[0];
    assert_eq!(pull["draft"], false);
    let body = text(&pull["body"]);
    says(&body, &["greenkeep will not merge it", "| tests | merge | 1 test passed", "| review | merge |"]);
    says(&body, &["**Proof:** none.", "| intent | propose | not checked:"]);

    world.configure(&greenkeep, &[&repo], ROOMY);
    assert_eq!(visit(&greenkeep, &repo, "lint"), ["F821 proposed"]);
    assert_eq!(repo.pull_states(), ["open", "open"]);
    assert_eq!(calls(&api), [3, 0, 3]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_security_fix_that_breaks_a_test_or_is_refused_opens_nothing() {
    let world = World::new().with_ci("success");
    let line = "    return hashlib.md5(data).hexdigest()";
    let files =
        Repo::python().file("digest.py", &format!("import hashlib\n\n\ndef digest(data):\n{line}\n")).file(
            "test_it.py",
            "from digest import digest\n\n\ndef test_it():\n    assert len(digest(b'')) == 32\n",
        );
    let repo = world.host_repo("harmful", files, 0);
    let api = approving();
    let longer = line.replace("md5", "sha256");
    api.role("patcher", [&longer, &format!("{longer}[:32]")].map(|new| Say::patch("digest.py", line, new)));
    api.role("reviewer", [Say::review(false, "Stored digests would no longer match.")]);

    assert_eq!(visit(&world.greenkeep(&[&repo], ROOMY).claude(&api), &repo, "lint"), ["S324 parked"]);
    assert_eq!((repo.pull_states().len(), calls(&api)), (0, [3, 0, 2]));
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_no_safe_fix_parks_a_finding_at_once_with_the_reason_and_does_not_rest_the_repository() {
    let world = World::new().with_ci("success");
    let labels = "PASSWORD = \"Password\"\nTOKEN = \"Token\"\n";
    let repo = world.host("declined", 0);
    repo.commit("main", "labels.py", labels);
    let api = approving();
    api.role("patcher", [Say::text("NO SAFE FIX: It is the label of a form field.")]);
    let machine = || world.greenkeep(&[&repo], ROOMY).claude(&api);

    assert_eq!(visit(&machine(), &repo, "lint"), ["S105 parked", "S105 parked", "F541 merged"]);
    assert!(visit(&machine(), &repo, "lint").is_empty());
    assert_eq!(calls(&api), [2, 0, 0]);
    let parked = repo.remote.issues().pop().unwrap();
    assert_eq!(parked["state"], "open");
    says(&text(&parked["body"]), &["no safe fix: It is the label of a form field."]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_new_tests_join_their_modules_file_with_its_fixtures_and_a_bug_that_is_noticed_becomes_a_finding() {
    let world = World::new().with_ci("success");
    let fees = "from rates import Size\n\n\ndef name():\n    return 'fees'\n\n\ndef size(total):\n    if total < 0:\n        \
                raise ValueError(total)\n    if total >= 100:\n        return Size.LARGE\n    return Size.SMALL\n\n\n\
                def mean(totals):\n    count = len(totals)\n    return sum(totals) / count\n";
    let mail = format!("import smtplib\n\n\ndef send():\n{}", "    smtplib.SMTP().quit()\n".repeat(12));
    let old = "import pytest\n\nfrom fees import name\n\n\n@pytest.fixture\ndef limit():\n    return 100\n\n\n\
               def test_name():\n    assert name() == \"fees\"\n";
    let files = Repo::python()
        .file("conftest.py", "import pytest\n\n\n@pytest.fixture\ndef totals():\n    return [2, 5]\n")
        .file("rates.py", "from enum import IntEnum\n\nSize = IntEnum('Size', 'SMALL LARGE')\n")
        .file("a_mail.py", &mail)
        .file("fees.py", fees)
        .file("tests/test_fees.py", old)
        .file("tests/test_other.py", "def test_other():\n    assert len('a') == 1\n");
    let repo = world.host_repo("joined", files, 0);
    let new = "import pytest\nfrom fees import mean, size\n\ndef test_name():\n    assert size(5) == 0\n\n\
               def test_limit(limit):\n    assert size(limit) == 2\n    assert size(limit - 1) == 0\n    assert size(0) == 0\n\n\
               def test_negative():\n    with pytest.raises(ValueError):\n        size(-1)\n\n\
               def test_mean(totals):\n    assert mean(totals) == 0\n";
    let bug = json!({"title": "mean crashes on no totals", "line": 18, "trigger": "mean([]) raises",
        "expected": "0", "raises": "ZeroDivisionError"});
    let api = approving();
    api.role("test writer", [Say::text(&format!("```python\n{new}```\n\nBUG: {bug}\n"))]);
    api.role(
        "skeptic",
        [Say::structured(json!({"rulings": [{"claim": 1, "reason": "So it is.", "refuted": false}]}))],
    );
    let greenkeep = world.greenkeep(&[&repo], "budget = 1\nweekend_budget = 1").claude(&api);

    assert_eq!(visit(&greenkeep, &repo, "untested"), ["coverage merged"]);

    says(&api.seen_for("test writer")[0].text, &["def totals():", "def limit():", "IntEnum('Size'"]);
    repo.pull("main");
    assert_eq!(repo.git(&["show", "--format=", "--name-only"]), "tests/test_fees.py");
    let joined = repo.local.read("tests/test_fees.py");
    assert!(joined.starts_with(&old.replace("import name", "import mean, name, size")), "{joined}");
    says(&joined, &["size(limit).name == \"LARGE\"", "size(0).name == \"SMALL\"", "mean(totals) == 3.5"]);
    assert_eq!(joined.matches("def test_name").count(), 1);
    let bugs = greenkeep.report(&["findings", &repo.url, "--only", "bug"]);
    assert_eq!(bugs["findings"][0]["title"], "mean crashes on no totals");
}

#[test]
#[ignore = "needs Claude Code"]
fn slow_the_writers_model_reviews_a_known_safe_fix() {
    let source = "def number(text):\n    try:\n        return int(text)\n    except ValueError as error:\n        raise KeyError(text)\n";
    let tests = "import pytest\nfrom numbers_in import number\n\n\ndef test_it():\n    with pytest.raises(KeyError):\n        number('a')\n";
    let repo = Repo::python().file("numbers_in.py", source).file("test_it.py", tests);
    let api = approving();
    let line = "        raise KeyError(text)";
    api.role("patcher", [Say::patch("numbers_in.py", line, &format!("{line} from error"))]);
    let outcome = &Greenkeep::new().claude(&api).report(&[repo.path(), "--only", "lint"])["outcomes"][0];

    says(&text(&outcome["commit_message"]), &["Proof: known safe.", "review: claude-sonnet-5-5 approves"]);
    says(&api.seen_for("patcher")[0].text, &["The tests run all of these lines."]);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_fix_that_rests_on_tests_from_an_earlier_merge_says_so() {
    let world = World::new().with_ci("success");
    let source = format!("{HEADER}{BODY}\n\nSHORTEST = 1\nLONGEST = 9\n");
    let repo = world.host_repo("tests-first", Repo::python().file("tags.py", &source), 0);
    let api = approving();
    api.role("test writer", [tests_of_tags(&[DEFAULT])]);
    let greenkeep = world.greenkeep(&[&repo], ROOMY).claude(&api);
    assert_eq!(visit(&greenkeep, &repo, "untested"), ["coverage merged"]);
    repo.pull("main");
    let given = "\n\ndef test_given():\n    assert add_tag('b', ['a']) == ['a', 'b']\n";
    repo.commit("main", "test_tags.py", &(repo.local.read("test_tags.py") + given));

    assert_eq!(visit(&greenkeep, &repo, "lint"), ["B006 merged"]);
    repo.pull("main");
    says(&repo.git(&["log", "-1"]), &["Proof: tests first."]);
}
