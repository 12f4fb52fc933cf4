//! Bumps in batches, what speaks against one beyond the tests, and indexes that need a login.

use super::{assert_holds, outcomes, tested, wheels};
use crate::support::hosted::{World, text};
use crate::support::{Advisories, Greenkeep, Index, MessagesApi, Repo, Say, Wheel};

fn pinned(index: &Index, pins: &str) -> Repo {
    Repo::named("shop").file("requirements.txt", &format!("-i {}\n{pins}", index.url()))
}

#[test]
#[ignore = "slow"]
fn slow_a_freeze_with_forty_advisories_takes_one_run_and_each_culprit_is_named() {
    let names: Vec<String> = (10..50).map(|number| format!("p{number}")).collect();
    let index = Index::with([]);
    let advisories = Advisories::start();
    for name in &names {
        let new = Wheel::of(&format!("{name} 1.1"));
        let new = match name.as_str() {
            "p20" => new.source("def answer():\n    return 41\n"),
            "p30" => new.source("def answer():\n    return 42\n\n\ndef export(path):\n    pass\n"),
            "p40" => new.source("import warnings\n\n\ndef answer():\n    warnings.warn('ask again', DeprecationWarning, 2)\n    return 42\n"),
            _ => new,
        };
        let old = "def answer():\n    return 42\n\n\ndef export(path, safe=True):\n    pass\n";
        index.publish([Wheel::of(&format!("{name} 1.0")).source(old), new]);
        advisories.publish(&format!("PYSEC-{name}"), name, "0", "1.1");
    }
    // No test loads the last one.
    let loaded = names[..39].join(", ");
    let app = format!(
        "import {loaded}\n\n\ndef total():\n    return min(p.answer() for p in [{loaded}])\n\n\n\
         def untested():\n    p30.export('a', safe=False)\n"
    );
    let pins: String = names.iter().map(|name| format!("{name}==1.0\n")).collect();
    let repo = pinned(&index, &pins).file("app.py", &app).file("test_app.py", super::TEST);

    let report = Greenkeep::new().advisories(&advisories).report(&[repo.path(), "--only=vulnerable"]);

    let said = outcomes(&report);
    let expected = [
        "parked | bump p30 from 1.0 to 1.1 | api: app.py:9 uses p30.export(safe=), which no longer works",
        "parked | bump p20 from 1.0 to 1.1 | tests: test_app.py::test_total fails",
        "merged | ",
    ];
    assert!(
        said.len() == 3 && said.iter().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{said:#?}"
    );
    let merged = &report["outcomes"][2];
    assert_eq!(merged["findings"].as_array().unwrap().len(), 37);
    assert!(!text(&merged["diff"]).contains("p49==1.1"));
    assert_holds(&merged["commit_message"], "deprecations: new: app.py:5: ask again");
}

#[test]
#[ignore = "slow"]
fn slow_on_a_forge_the_proven_fixes_merge_as_one_and_the_unproven_share_a_pull_request() {
    let names = ["alpha", "beta", "major", "server", "worker"];
    let index = Index::with(names.map(|name| Wheel::of(&format!("{name} 1.0"))));
    let advisories = Advisories::start();
    for name in names {
        let fix = if name == "major" { "2.0" } else { "1.1" };
        index.publish([Wheel::of(&format!("{name} {fix}"))]);
        advisories.publish(&format!("PYSEC-{name}"), name, "0", fix);
    }
    let repo = pinned(&index, &names.map(|name| format!("{name}==1.0\n")).concat());
    let world = World::new().with_ci("success");
    let hosted = world.host_repo("batches", tested(repo).file("conftest.py", "import beta\n"), 0);
    let greenkeep = world.greenkeep(&[&hosted], "").advisories(&advisories);
    let run = || outcomes(&greenkeep.report(&["--push", "--only=vulnerable", &hosted.url]));

    // After a merge the visit goes on, and after a pull request it ends.
    let unloaded = "loaded: no test loads server 1.1, no test loads worker 1.1";
    let proposed = format!("proposed | bump server from 1.0 to 1.1 | {unloaded}");
    assert_eq!(run(), ["merged | bump alpha from 1.0 to 1.1", &proposed]);
    hosted.pull("main");
    let pins = "alpha==1.1\nbeta==1.1\nmajor==1.0\nserver==1.0\nworker==1.0\n";
    assert!(hosted.local.read("requirements.txt").ends_with(pins));

    assert!(run()[0].starts_with("drafted | bump major from 1.0 to 2.0"));
    assert_eq!(hosted.pull_states(), ["merged", "open", "open"]);
    let pull = &hosted.remote.pulls()[1];
    assert_eq!(pull["title"], "fix: bump vulnerable server, worker");
    assert_eq!(pull["draft"], false);
    assert_holds(&pull["body"], "no test loads worker 1.1");
}

#[test]
#[ignore = "slow"]
fn slow_a_model_adapts_the_code_to_a_new_major_and_a_person_gets_the_pull_request() {
    let index =
        Index::with([Wheel::of("alpha 1.0"), Wheel::of("alpha 2.0").source("def reply():\n    return 42\n")]);
    let advisories = Advisories::start();
    advisories.publish("PYSEC-2024-1", "alpha", "0", "2.0");
    let repo = tested(pinned(&index, "alpha==1.0\n"));
    let api = MessagesApi::start();
    let cheat = Say::patch("test_app.py", "    assert total() == 42", "    assert total");
    api.role(
        "adapter",
        [cheat, Say::patch("app.py", "    return alpha.answer()", "    return alpha.reply()")],
    );

    let report =
        Greenkeep::new().advisories(&advisories).claude(&api).report(&[repo.path(), "--only=vulnerable"]);

    assert_eq!(
        outcomes(&report),
        ["drafted | bump alpha from 1.0 to 2.0 | versions: alpha 1.0 to 2.0 is a new major version"]
    );
    assert_holds(&report["outcomes"][0]["diff"], "+    return alpha.reply()");
    assert_holds(&report["outcomes"][0]["commit_message"], "a model adapted app.py");
    let asked = api.seen_for("adapter");
    assert!(asked[0].text.contains("app.py:5 uses alpha.answer"));
    assert!(asked[1].text.contains("test_app.py is not one of the project's lock files or manifests"));
}

#[test]
#[ignore = "slow"]
fn slow_only_the_install_sees_the_login_to_an_index() {
    let index = Index::with(wheels(["alpha 1.0", "alpha 1.1"]));
    index.require_login("ann", "made-up-password");
    let advisories = Advisories::start();
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");
    let test = "import os\nimport pathlib\n\nimport pytest\n\n\ndef test_no_login():\n    \
                assert 'NETRC' not in os.environ and 'made-up' not in str(os.environ)\n    \
                netrc = pathlib.Path(pathlib.Path('where').read_text().strip())\n    \
                assert netrc.name == 'netrc'\n    \
                with pytest.raises(OSError):\n        netrc.read_text()\n";
    let repo =
        tested(pinned(&index, "alpha==1.0\n")).file("test_login.py", test).file(".gitignore", "where\n");
    let settings =
        format!("path = {:?}, index_logins = ['OWN_INDEX'], setup = 'echo $NETRC > where'", repo.path());
    let greenkeep = Greenkeep::new().advisories(&advisories).config(&format!("repos = [{{ {settings} }}]"));
    let address = index.url().replace("//", "//ann:made-up-password@");

    let ran =
        greenkeep.env("OWN_INDEX", address).run(&[repo.path(), "--only=vulnerable", "--json", "-v"]).exits(0);

    let report = &ran.json()["repos"][0];
    assert_eq!(outcomes(report), ["merged | bump alpha from 1.0 to 1.1"], "{report:#}");
    assert_eq!(report["baseline"]["passed"], 2);
    assert!(!ran.stdout.contains("made-up") && !ran.stderr.contains("made-up"));
}
