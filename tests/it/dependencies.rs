//! Vulnerable and outdated dependencies, with the real uv and pip-audit against services on loopback.

mod evidence;
mod formats;
mod layouts;

use serde_json::Value;

use crate::support::{Advisories, Greenkeep, Index, Repo, Wheel};

const APP: &str = "import alpha\n\n\ndef total():\n    return alpha.answer()\n";
const TEST: &str = "from app import total\n\n\ndef test_total():\n    assert total() == 42\n";
const ALPHA: &str = "dependencies = ['alpha']";

/// A project whose one test calls into the module `alpha`.
fn tested(repo: Repo) -> Repo {
    repo.write("app.py", APP);
    repo.file("test_app.py", TEST)
}

fn wheels<const N: usize>(pins: [&str; N]) -> [Wheel; N] {
    pins.map(Wheel::of)
}

/// Each repository's report, from one command that must end with `code`.
fn fleet<const N: usize>(greenkeep: &Greenkeep, command: &str, repos: [&Repo; N], code: i32) -> [Value; N] {
    let args: Vec<&str> = command.split(' ').chain(["--json"]).chain(repos.map(Repo::path)).collect();
    greenkeep.run(&args).exits(code).json()["repos"].as_array().unwrap().clone().try_into().unwrap()
}

fn lines(list: &Value, line: impl Fn(&Value) -> [&Value; 3]) -> Vec<String> {
    let words = |item| line(item).iter().filter_map(|value| value.as_str()).collect::<Vec<_>>().join(" | ");
    list.as_array().unwrap().iter().map(words).collect()
}

fn findings(report: &Value) -> Vec<String> {
    lines(&report["findings"], |finding| [&finding["rule"], &finding["title"], &finding["why_not"]])
}

fn outcomes(report: &Value) -> Vec<String> {
    lines(&report["outcomes"], |outcome| {
        [&outcome["result"], &outcome["finding"]["title"], &outcome["reason"]]
    })
}

#[track_caller]
fn assert_holds(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "{words:?} is not in {value:#}");
}

#[test]
fn a_vulnerability_is_fixed_by_the_smallest_clean_release_however_young() {
    let index = Index::with(wheels(["alpha 1.0", "beta 1.0"]));
    let advisories = Advisories::start();
    index.publish([Wheel::of("parent 1.0").requires("alpha").requires("beta")]);
    let repo = tested(index.project("shop", "dependencies = ['parent']")).locked();
    index.publish([Wheel::of("alpha 1.1").yanked(), Wheel::of("alpha 1.2"), Wheel::of("alpha 1.4")]);
    index.publish([Wheel::of("alpha 1.3")
        .days_old(0)
        .requires("beta>=1.1")
        .source("from beta import answer\n")]);
    index.publish([Wheel::of("beta 1.1"), Wheel::of("beta 1.2").days_old(1), Wheel::of("beta 2.0")]);
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");
    advisories.publish("PYSEC-2024-2", "alpha", "1.2", "1.3");

    let report = Greenkeep::new().advisories(&advisories).report(&[repo.path()]);

    assert_eq!(outcomes(&report), ["merged | bump alpha from 1.0 to 1.3"]);
    let outcome = &report["outcomes"][0];
    assert_eq!(outcome["diff"].as_str().unwrap().matches("diff --git").count(), 1);
    assert_holds(&outcome["diff"], "+++ b/uv.lock");
    // What has to move too goes neither across a major nor to a young release.
    for words in [
        "fix: PYSEC-2024-1: bump alpha",
        "Patched by: uv",
        "beta 1.0 to 1.1;",
        "the suite ran with alpha 1.3",
    ] {
        assert_holds(&outcome["commit_message"], words);
    }
}

#[test]
fn an_outdated_dependency_goes_to_the_newest_ripe_release_that_the_project_allows() {
    let index = Index::with([Wheel::of("alpha 1.0").requires("beta"), Wheel::of("beta 1.0")]);
    let project = "[project]\nname = 'shop'\nversion = '1'\ndescription = 'A shop'\ndependencies = ['alpha!=1.3']\nrequires-python = '>=3.10'\n";
    let repo = tested(Repo::named("shop").file("pyproject.toml", project));
    let repo = repo.locked_with(&["--default-index", &index.html_url()]);
    repo.commit_file("uv.lock", &repo.read("uv.lock").replace('\n', "\r\n"));
    index.publish(wheels(["alpha 1.1", "alpha 1.3", "alpha 1.6rc1", "alpha 2.0", "beta 1.1"]));
    index.publish([Wheel::of("alpha 1.2").requires("beta"), Wheel::of("alpha 1.4").yanked()]);
    index.publish([Wheel::of("alpha 1.5").days_old(6)]);

    // The user's own settings for uv leave no trace in the lock.
    let greenkeep =
        Greenkeep::new().env("UV_DEFAULT_INDEX", index.url()).env("UV_EXCLUDE_NEWER", "2099-01-01");
    let report = greenkeep.report(&[repo.path()]);

    assert_eq!(findings(&report), ["deps | bump alpha from 1.0 to 1.2"]);
    assert_eq!(outcomes(&report), ["merged | bump alpha from 1.0 to 1.2"]);
    assert_holds(&report["outcomes"][0]["commit_message"], "chore: deps: bump alpha");
    assert_holds(&report["outcomes"][0]["diff"], r#"+version = \"1.2\"\r\n"#);
}

#[test]
#[ignore = "slow"]
fn slow_a_fix_that_the_tests_cannot_vouch_for_goes_to_a_person() {
    let index = Index::with(wheels(["alpha 1.0", "beta 1.0"]));
    index.publish([Wheel::of("lazy 1.0").requires("beta"), Wheel::of("gift 1.0")]);
    index.publish([Wheel::of("pyodd 1.0").module("odd").requires("gift")]);
    let project = |name, declared| tested(index.project(name, declared));
    let export = |module| format!("def export():\n    import {module}\n\n    return {module}.answer()\n");
    let unloaded = project("unloaded", "dependencies = ['alpha', 'pyodd']")
        .file("export.py", &export("odd"))
        .file("extra.py", "try:\n    import gift\nexcept ImportError:\n    gift = None\n")
        .locked();
    let behind =
        project("behind", "dependencies = ['alpha', 'lazy']").file("export.py", &export("lazy")).locked();
    let foreign = project("foreign", "dependencies = ['alpha', 'beta; os_name == \"java\"']").locked();
    let untested = index.project("untested", "dependencies = ['beta']").locked();
    index.publish([Wheel::of("beta 1.1"), Wheel::of("pyodd 1.1").module("odd").requires("alpha>=2")]);
    index.publish(wheels(["alpha 2.0"]));
    let advisories = Advisories::start();
    advisories.publish("PYSEC-2024-1", "beta", "0", "1.1");
    advisories.publish("PYSEC-2024-2", "pyodd", "0", "1.1");

    let greenkeep = Greenkeep::new().advisories(&advisories);
    let reports = fleet(&greenkeep, "run --only=vulnerable", [&unloaded, &behind, &foreign, &untested], 0);

    let beta = |result, why| format!("{result} | bump beta from 1.0 to 1.1 | {why}");
    let expected = [
        "drafted | bump pyodd from 1.0 to 1.1 | versions: alpha 1.0 to 2.0 is a new major version; \
         modules: extra.py:2 imports gift, which is no longer installed"
            .to_owned(),
        beta("proposed", "loaded: export.py:2 imports lazy, which no test loads (it needs beta)"),
        beta("drafted", "installed: beta 1.1 is not installed here, so no test ran with it"),
        beta(
            "proposed",
            "tests: no test passes, so nothing shows that the change is safe; loaded: no test loads beta 1.1",
        ),
    ];
    assert_eq!(reports.iter().flat_map(outcomes).collect::<Vec<_>>(), expected);
    assert_holds(&reports[0]["outcomes"][0]["checks"], "export.py:2 imports odd, which no test loads");
    assert_holds(&reports[3]["outcomes"][0]["commit_message"], "Proof: none that is enough to merge");
}

#[test]
#[ignore = "slow"]
fn slow_a_package_in_a_group_or_member_is_installed_for_its_bump_and_a_failed_bump_parks_at_once() {
    let index = Index::with(wheels(["alpha 1.0", "broken 1.0", "capped 1.0", "eager 1.0", "fine 1.0"]));
    index.publish([Wheel::of("strict 1.0").requires("capped<1.1")]);
    let groups = "[dependency-groups]\ndocs = ['broken', 'capped', 'eager', 'strict']\n[tool.uv.workspace]\nmembers = ['lib']";
    let member = "[project]\nname = 'lib'\nversion = '1'\n[project.optional-dependencies]\ndocs = ['fine']\n";
    let optional = "import pytest\n\n\ndef test_docs():\n    assert pytest.importorskip('broken').answer() == pytest.importorskip('fine').answer()\n";
    let repo = tested(index.project("shop", &format!("{ALPHA}\n{groups}")))
        .file("test_docs.py", optional)
        .file("lib/pyproject.toml", member)
        .locked();
    index
        .publish([Wheel::of("broken 1.1").source("def answer():\n    return 41\n"), Wheel::of("capped 1.1")]);
    index.publish([
        Wheel::of("eager 1.1").requires("fresh"),
        Wheel::of("fresh 1.0").days_old(1),
        Wheel::of("fine 1.1"),
    ]);

    let report = Greenkeep::new().report(&[repo.path(), "--only=outdated"]);

    let outcomes = outcomes(&report);
    let expected = [
        "parked | bump capped from 1.0 to 1.1 | uv.lock: uv lock exited with 1",
        "parked | bump broken from 1.0 to 1.1 | tests: test_docs.py::test_docs fails",
        "waiting | bump eager from 1.0 to 1.1 | it needs fresh 1.0, which is younger than",
        "merged | bump fine from 1.0 to 1.1",
    ];
    assert!(
        outcomes.len() == 4 && outcomes.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{outcomes:#?}"
    );
    assert_eq!([0, 1, 2].map(|at| report["outcomes"][at]["attempts"].as_u64().unwrap()), [0, 1, 0]);
    assert_holds(&report["outcomes"][3]["commit_message"], "2 tests passed");
    assert_eq!(report["baseline"]["passed"], 1);
}

#[test]
fn what_cannot_be_bumped_is_still_reported_with_the_reason() {
    let index = Index::with(wheels(["alpha 1.0"]));
    let advisories = Advisories::start();
    let project = |name| tested(index.project(name, ALPHA));
    let red =
        project("red").file("conftest.py", "def pytest_runtest_call():\n    raise ValueError\n").locked();
    let thin = project("thin").file("unused.py", "a = 1\nb = 2\nc = 3\n").locked();
    let dependabot = "version: 2\nupdates:\n  - package-ecosystem: uv\n    directory: /\n";
    let tended = project("tended").file(".github/dependabot.yml", dependabot).locked();
    let wheel = Wheel::of("direct 1.0");
    let direct =
        format!("direct @ {}", index.url().replace("simple", &format!("files/{}", wheel.filename())));
    index.publish([wheel]);
    let pinned = |name| tested(index.project(name, &format!("dependencies = ['alpha<1.1', '{direct}']")));
    let unlocked = pinned("unlocked");
    let pinned = pinned("pinned").file("renovate.json", "{}").locked();
    index.publish(wheels(["alpha 1.1", "alpha 1.2"]));
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");

    let greenkeep = Greenkeep::new().advisories(&advisories);
    let [red, thin, tended, pinned, unlocked] = fleet(
        &greenkeep,
        "findings --only=vulnerable,outdated",
        [&red, &thin, &tended, &pinned, &unlocked],
        1,
    );

    let fix = "PYSEC-2024-1 | bump alpha from 1.0 to 1.1";
    let flaw = "PYSEC-2024-1 | alpha 1.0 is vulnerable, fixed in 1.1: Trusts its input";
    assert_eq!(findings(&red)[0], format!("{fix} | the tests fail before any change"));
    assert_eq!([findings(&thin), findings(&tended)], [[fix], [fix]]);
    assert_holds(&thin["notes"], "coverage is 50%, under 60%");
    assert_holds(&tended["notes"], "left to Dependabot");
    assert_holds(&pinned["notes"], "left to Renovate");
    assert_eq!(findings(&pinned), [format!("{flaw} | the fix is 1.1, but the project asks for alpha<1.1")]);
    assert_eq!(
        findings(&unlocked),
        [format!("{flaw} | it is pinned in no lock file or manifest that greenkeep can update")]
    );
    for report in [pinned, unlocked] {
        assert_holds(&report["notes"], "1 of 2 packages not audited: direct (not from an index)");
    }
}

#[test]
fn an_unchanged_fleet_asks_each_question_once_and_still_hears_the_news() {
    let index = Index::with(wheels(["alpha 1.0", "beta 1.0"]));
    let advisories = Advisories::start();
    let one = tested(index.project("one", ALPHA)).locked();
    let two = tested(index.project("two", "dependencies = ['alpha', 'beta']")).locked();
    let greenkeep = Greenkeep::new().advisories(&advisories);
    let command = "findings --only=vulnerable,outdated --jobs=2";
    let look = |code| fleet(&greenkeep, command, [&one, &two], code);
    assert_eq!(look(0).map(|report| findings(&report).len()), [0, 0]);
    assert_eq!(advisories.take_asked(), ["alpha 1.0", "beta 1.0"]);
    assert_eq!(index.take_asked(), ["alpha", "beta"]);

    index.publish(wheels(["alpha 1.1", "beta 1.1"]));
    advisories.publish("PYSEC-2024-1", "beta", "0", "1.1");
    let [_, news] = look(0);
    assert_eq!(news["baseline"]["cached"], true);
    assert_eq!(
        findings(&news),
        ["PYSEC-2024-1 | bump beta from 1.0 to 1.1", "deps | bump alpha from 1.0 to 1.1"]
    );

    index.go_down();
    let ran = greenkeep.run(&["findings", "-v", one.path(), two.path()]).exits(75);
    assert_eq!(ran.stderr.matches("pip-audit is started").count(), 1, "{}", ran.stderr);
    ran.says("beta 1.0 is vulnerable").says("the package index is unavailable");

    advisories.go_down();
    let ran = greenkeep.run(&["findings", one.path()]).exits(75);
    ran.says("1 of 1 package not audited").says("the advisory service is unavailable");
}
