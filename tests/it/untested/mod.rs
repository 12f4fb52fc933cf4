//! Tests for untested code, through the real Claude Code CLI. Every scripted reply is model-written.

mod forms;

use serde_json::{Value, json};

use crate::support::{Greenkeep, MessagesApi, Repo, Say};

const FEES: &str = include_str!("fees.py.txt");
const GUESSES: &str = include_str!("guesses.py.txt");

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

fn approving() -> MessagesApi {
    let api = MessagesApi::start();
    api.role("reviewer", [Say::review(true, "These pin what the code is meant to do.")]);
    api
}

#[test]
fn without_a_model_untested_modules_are_listed_and_wait() {
    let repo = Repo::python()
        .file("fees.py", FEES)
        .file("tiny.py", "def one():\n    return 1\n")
        .file("docs/conf.py", FEES)
        .file("table.py", "A = 1\nB = 2\nC = 3\nD = 4\nE = 5\n");
    let report = Greenkeep::new().report(&[repo.path(), "--only", "untested"]);
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().map(|it| text(&it["path"])).collect::<Vec<_>>(), ["fees.py", "table.py"]);
    assert!(text(&findings[0]["why_not"]).starts_with("it needs a model"));
    assert!(text(&findings[1]["why_not"]).contains("nothing to call"));
}

#[test]
#[ignore = "needs Claude Code"]
fn slow_a_reply_whose_every_value_is_wrong_merges_at_once_with_the_right_ones_and_only_its_sound_tests() {
    let repo = Repo::python().file("fees.py", FEES);
    let api = approving();
    api.role("test writer", [Say::code(GUESSES)]);
    let outcome = &Greenkeep::new().claude(&api).report(&[repo.path(), "--only", "untested"])["outcomes"][0];

    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(1)), "{outcome:#}");
    let added = text(&outcome["diff"]).lines().filter_map(|line| line.strip_prefix('+'));
    insta::assert_snapshot!(added.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"), @r#"
    ++ b/pyproject.toml
    [dependency-groups]
    dev = ["pytest"]
    ++ b/test_fees.py
    import pytest
    from fees import fee, label, share
    def test_small_order():
        assert fee(10) == 5
        assert fee(0) == 5
    def test_the_boundary():
        assert fee(99) == 5
        assert fee(100) == 2
    def test_member():
        assert fee(10, member=True) == 0
    def test_negative():
        with pytest.raises(ValueError, match="^negative total$"):
            fee(-1)
    def test_label():
        assert label("anna") == {"name": "Anna", "long": False, "share": 0.25}
        assert label("berta")["long"] is True
        assert share("bob") == pytest.approx(0.333333333)
    "#);
    let review = &api.seen_for("reviewer")[0].text;
    for words in [
        "`fee(100) == 2`, where the model expected `7`",
        "`test_crashes`: it fails: ZeroDivisionError",
        "`test_reads_the_clock`: it varies",
        "the value depends on this machine",
        "`test_reads_a_secret`: it holds a forge token",
        "`test_asserts_nothing`: it asserts nothing",
        "`test_a_twin`: it runs no new line",
    ] {
        assert!(review.contains(words), "{words} is not in {review}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn slow_weak_tests_are_corrected_in_a_retry_and_never_see_the_owners_variables() {
    let source = "def size(n):\n    half = n // 2\n    if half > 9:\n        half = half * 3 + 1\n    return half - 1\n\n\n\
                  def twice(n):\n    n = abs(n)\n    return n * 2\n";
    let old =
        "import os\n\nimport sizes\n\n\ndef test_setup():\n    assert sizes and os.environ[\"SHOP_KEY\"]\n";
    let repo = Repo::python().file("sizes.py", source).file("checks/setup_test.py", old);
    let weak = "from sizes import size\n\ndef test_size():\n    assert isinstance(size(40), int)\n";
    let strong = "import os\nfrom sizes import size\n\ndef test_size():\n    assert [size(19), size(20)] == []\n    \
                  assert os.environ.get('SHOP_KEY', '1') == 'guess'\n\n\
                  def test_key():\n    assert os.environ.get('SHOP_KEY') is None\n";
    let api = approving();
    api.role("test writer", [Say::code(weak), Say::code(strong)]);
    let config = format!("repos = [{{ path = {:?}, env = [\"SHOP_KEY\"] }}]", repo.path());
    let greenkeep = Greenkeep::new().claude(&api).config(&config).env("SHOP_KEY", "made-up-key");
    let outcome = &greenkeep.report(&["--only", "untested"])["outcomes"][0];

    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(2)), "{outcome:#}");
    for words in ["+++ b/checks/sizes_test.py", "== [8, 30]", "os.environ.get(\"SHOP_KEY\", \"1\") == \"1\""]
    {
        assert!(text(&outcome["diff"]).contains(words), "{words} is not in {outcome:#}");
    }
    let retry = &api.seen_for("test writer")[1].text;
    for words in ["under the `min_score`", "isinstance(size(40), int)", "Lines still missed:\n\n- 9-10"] {
        assert!(retry.contains(words), "{words} is not in {retry}");
    }
    assert_eq!(api.seen_for("reviewer").len(), 1);
    assert!(api.seen_for("reviewer")[0].text.contains("`test_key`: it varies"));
}

#[test]
#[ignore = "needs Claude Code"]
fn no_model_is_asked_for_tests_of_a_module_that_does_not_load() {
    let repo = Repo::python().file("fees.py", &format!("import not_installed\n{FEES}"));
    let api = approving();
    let outcome = &Greenkeep::new().claude(&api).report(&[repo.path(), "--only", "untested"])["outcomes"][0];
    assert_eq!(outcome["result"], "parked");
    assert!(text(&outcome["reason"]).contains("No module named 'not_installed'"), "{outcome:#}");
    assert!(api.seen().is_empty());
}
