//! Each format, from an advisory to a merge on Gitea. Its real tool writes the lock first, and accepts it afterwards.
//!
//! `parent` needs one exact version of `alpha`, so the two move together. `beta` has a newer release, and must stay.

use super::{outcomes, wheels};
use crate::support::hosted::{World, text};
use crate::support::{Advisories, Index, Repo, Wheel};

const APP: &str = "import parent\n\n\ndef total():\n    return parent.answer()\n";
const PROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.10'\n";
const POETRY: &[&str] = &["poetry==2.5.3"];
const PDM: &[&str] = &["pdm==2.29.4", "hishel<2"];
const PIPENV: &[&str] = &["pipenv==2026.14.2"];

fn release(version: &str) -> [Wheel; 2] {
    let parent = Wheel::of(&format!("parent {version}")).requires(&format!("alpha=={version}"));
    let alpha = Wheel::of(&format!("alpha {version}")).requires("beta");
    [parent.source("from alpha import answer\n"), alpha.notes("https://alpha.invalid/changes")]
}

fn shop() -> (Index, Repo) {
    let index = Index::with(release("1.0").into_iter().chain(wheels(["beta 1.0"])));
    (index, Repo::named("shop").file("app.py", APP).file("test_app.py", super::TEST))
}

/// Returns the repository after the merge, and the pull request's description. Exactly the `files` have changed.
#[track_caller]
fn merged(name: &str, index: &Index, repo: Repo, files: &[&str]) -> (Repo, String) {
    repo.commit("Pin the dependencies");
    index.publish(release("1.1").into_iter().chain(wheels(["alpha 1.2", "beta 1.1"])));
    let advisories = Advisories::start();
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");
    let world = World::new().with_ci("success");
    let hosted = world.host_repo(name, repo, 0);
    let before = hosted.local.git(&["rev-parse", "HEAD"]);

    let greenkeep = world.greenkeep(&[&hosted], "").advisories(&advisories);
    let report = greenkeep.report(&["--push", "--only=vulnerable", &hosted.url]);

    assert_eq!(outcomes(&report), ["merged | bump alpha from 1.0 to 1.1"], "{report:#}");
    let message = text(&report["outcomes"][0]["commit_message"]);
    assert!(message.contains("lock: alpha 1.0 to 1.1, parent 1.0 to 1.1; every package"), "{message}");
    assert_eq!(hosted.pull_states(), ["merged"]);
    hosted.pull("main");
    assert_eq!(hosted.local.git(&["diff", "--name-only", before.trim()]).lines().collect::<Vec<_>>(), files);
    let description = text(&hosted.remote.pulls()[0]["body"]);
    (hosted.local, description)
}

#[test]
#[ignore = "needs Gitea"]
fn requirements_files_change_in_their_versions_alone() {
    let (index, repo) = shop();
    let frozen = |version: &str| -> Vec<u8> {
        let text = format!("\u{feff}Alpha == {version}  # was alpha==1.0\r\nbeta==1.0\r\n");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let main =
        |version: &str| format!("-i {}\n-c frozen.txt\nparent=={version} ; os_name != 'java'\n", index.url());
    std::fs::write(repo.root().join("frozen.txt"), frozen("1.0")).unwrap();
    repo.write("requirements.txt", &main("1.0"));

    let (repo, description) = merged("requirements", &index, repo, &["frozen.txt", "requirements.txt"]);

    assert_eq!(std::fs::read(repo.root().join("frozen.txt")).unwrap(), frozen("1.1"));
    assert_eq!(repo.read("requirements.txt"), main("1.1"));
    for words in ["[release notes](https://alpha.invalid/changes)", "[`PYSEC-2024-1`](", "severity: high"] {
        assert!(description.contains(words), "{description}");
    }
}

#[test]
#[ignore = "slow"]
fn slow_hashes_in_a_file_with_no_header_are_replaced() {
    let (index, repo) = shop();
    let compile = |repo: &Repo, wanted: &str| {
        repo.write("wanted", &format!("-i {}\n{wanted}\nbeta==1.0\n", index.url()));
        let text = repo.uv("pip compile wanted --generate-hashes --no-header --no-annotate --emit-index-url");
        std::fs::remove_file(repo.root().join("wanted")).unwrap();
        text
    };
    repo.write("requirements.txt", &compile(&repo, "parent"));

    let (repo, _) = merged("hashes", &index, repo, &["requirements.txt"]);

    assert_eq!(repo.read("requirements.txt"), compile(&repo, "parent==1.1"));
}

#[test]
#[ignore = "slow"]
fn slow_exact_pins_in_pyproject_move_with_uv_lock() {
    let (index, _) = shop();
    let repo = index.project("shop", "dependencies = ['alpha==1.0', 'parent==1.0']");
    let repo = repo.file("app.py", APP).file("test_app.py", super::TEST).locked();

    let (repo, _) = merged("pyproject", &index, repo, &["pyproject.toml", "uv.lock"]);

    assert!(repo.read("pyproject.toml").contains("['alpha==1.1', 'parent==1.1']"));
    repo.uv("lock --check");
}

#[test]
#[ignore = "slow"]
fn slow_pip_compile_and_uv_rewrite_their_own_output() {
    for is_of_uv in [false, true] {
        let (index, repo) = shop();
        repo.write("requirements.in", &format!("--index-url {}\nparent\n", index.html_url()));
        let compile = |repo: &Repo| {
            if is_of_uv {
                repo.uv("pip compile requirements.in -o requirements.txt --generate-hashes --emit-index-url");
            } else {
                repo.tool(&["pip-tools==7.7.0"], "pip-compile --generate-hashes requirements.in");
            }
        };
        compile(&repo);

        let (repo, _) = merged(&format!("compiled-{is_of_uv}"), &index, repo, &["requirements.txt"]);

        compile(&repo);
        assert_eq!(repo.git(&["diff"]), "");
    }
}

#[test]
#[ignore = "slow"]
fn slow_poetry_rewrites_its_lock_in_the_release_that_wrote_it() {
    for (name, poetry) in [("poetry-2", POETRY), ("poetry-1", &["poetry==1.8.5"])] {
        let (index, repo) = shop();
        let source = format!("[[tool.poetry.source]]\nname = 'own'\nurl = '{}'\n", index.html_url());
        let project = "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.10'\nparent = '^1'\n";
        repo.write("pyproject.toml", &format!("{project}{source}"));
        repo.tool(poetry, "poetry lock");
        let writer = repo.read("poetry.lock").lines().next().unwrap().to_owned();

        let (repo, _) = merged(name, &index, repo, &["poetry.lock"]);

        assert!(repo.read("poetry.lock").starts_with(&writer));
        repo.tool(poetry, "poetry check --lock");
    }
}

#[test]
#[ignore = "slow"]
fn slow_pdm_rewrites_its_lock_for_a_development_group_too() {
    let (index, repo) = shop();
    let source = format!("[[tool.pdm.source]]\nname = 'pypi'\nurl = '{}'\n", index.html_url());
    let groups =
        "dependencies = []\n[dependency-groups]\ndev = ['parent']\n[tool.pdm]\ndistribution = false\n";
    repo.write("pyproject.toml", &format!("{PROJECT}{groups}{source}"));
    repo.write(".gitignore", ".pdm-python\n");
    repo.tool(PDM, "pdm lock");

    let (repo, _) = merged("pdm", &index, repo, &["pdm.lock"]);

    repo.tool(PDM, "pdm lock --check");
}

#[test]
#[ignore = "slow"]
fn slow_pipenv_accepts_the_lock_after_its_pipfile_has_moved_too() {
    let (index, repo) = shop();
    let source = format!("[[source]]\nname = 'own'\nurl = '{}'\nverify_ssl = false\n", index.html_url());
    repo.write("Pipfile", &format!("{source}[packages]\nparent = '==1.0'\n"));
    repo.tool(PIPENV, "pipenv lock");

    let (repo, _) = merged("pipenv", &index, repo, &["Pipfile", "Pipfile.lock"]);

    repo.tool(PIPENV, "pipenv verify");
    // Two versions and two hashes, and the hash of the Pipfile.
    assert!(repo.git(&["diff", "--numstat", "HEAD~", "Pipfile.lock"]).starts_with("5\t5\t"));
}

#[test]
#[ignore = "slow"]
fn slow_pylock_gets_the_entries_that_uv_writes() {
    let (index, _) = shop();
    let repo = index
        .project("shop", "dependencies = ['parent']")
        .file("app.py", APP)
        .file("test_app.py", super::TEST);
    let compile = "pip compile pyproject.toml -o pylock.toml";
    repo.uv(compile);

    let (repo, _) = merged("pylock", &index, repo, &["pylock.toml"]);

    repo.uv(compile);
    assert_eq!(repo.git(&["diff"]), "");
}
