//! Installing with npm, pnpm and Yarn.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{locked_npm_project, npm_project, with_node};
use crate::support::{Greenkeep, NpmPackage, NpmRegistry, Repo, proxy};

const MANAGERS: [(&str, &str); 4] =
    [("npm", "10.9.2"), ("pnpm", "9.15.9"), ("yarn", "1.22.19"), ("yarn", "4.4.1")];

fn with_setup(repo: &Repo, setup: &str) -> Greenkeep {
    with_node().config(&format!("repos = [{{ path = '{}', setup = '{setup}' }}]", repo.path()))
}

#[test]
#[ignore = "needs Node"]
fn slow_a_lock_is_installed_without_the_project_changing_and_only_once() {
    let repo =
        locked_npm_project(json!({"dependencies": {"ms": "2.1.2"}})).file("a.js", "export const a = 1;\n");
    let greenkeep = with_setup(&repo, "grep -q 2.1.2 node_modules/ms/package.json && git diff --exit-code");
    let installs = || greenkeep.run(&["run", "--only=lint", "-v"]).exits(0).stderr.matches("npm ci").count();
    assert_eq!([installs(), installs()], [1, 0]);
}

#[test]
#[ignore = "needs Node"]
fn slow_each_manager_installs_at_its_version_with_no_lock_and_runs_no_script_of_a_package() {
    for (manager, version) in MANAGERS {
        let repo = npm_project(json!({
            "packageManager": format!("{manager}@{version}"),
            "dependencies": {"ms": "2.1.2", "eager": "file:./vendor/eager"},
            "scripts": {"postinstall": "touch generated"},
        }))
        .file(
            "vendor/eager/package.json",
            r#"{"name": "eager", "version": "1.0.0", "scripts": {"install": "false"}}"#,
        );
        let setup =
            format!("test -f generated -a -f node_modules/ms/index.js -a $({manager} --version) = {version}");
        let report = with_setup(&repo, &setup).report(&["findings", "--only=readiness"]);
        assert_eq!(report["baseline"]["status"], "no-tests", "{manager} {version}");
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_a_stale_lock_and_an_unfit_node_are_named() {
    let repo = locked_npm_project(json!({"dependencies": {"ms": "2.1.2"}}));
    let manifest = json!({"dependencies": {"ms": "2.1.3"}, "engines": {"node": "<4"}});
    repo.commit_file("package.json", &manifest.to_string());
    with_setup(&repo, "grep -q 2.1.3 node_modules/ms/package.json && git diff --exit-code")
        .run(&["findings", "--only=lint"])
        .exits(0)
        .says("package-lock.json does not match the project's dependencies")
        .says("though `engines` asks for <4");
}

#[test]
fn a_node_that_does_not_run_is_the_repositorys_problem() {
    let repo = npm_project(json!({})).file("a.js", "export const a = 1;\n");
    let greenkeep = Greenkeep::new();
    let shim = greenkeep.write("bin/node", "#!/bin/sh\necho no version is set >&2\nexit 1\n");
    std::fs::set_permissions(&shim, Permissions::from_mode(0o755)).unwrap();
    let greenkeep = greenkeep.first_on_path(shim.parent().unwrap().to_owned());
    let ran = greenkeep.run(&["findings", "--only=lint", repo.path()]).exits(1);
    ran.says("Node does not run").says("no version is set").says("put it on PATH");
}

#[test]
#[ignore = "needs Node"]
fn slow_a_login_reaches_the_download_and_no_script_or_test() {
    const TOKEN: &str = "made-up-token-of-the-firm";
    // It prints all that a script or a test can learn of logins.
    let look =
        "env; cat ~/.npmrc $npm_config_userconfig $(git rev-parse --git-dir)/../registries/.npmrc; true";
    let scripts = json!({"install": format!("({look}) > seen")});
    let registry = NpmRegistry::with([NpmPackage::of("@firm/ui@1.0.0").with("scripts", scripts)]);
    let open = registry.url();
    let url =
        proxy::serve(
            move |request| {
                if request.bears(TOKEN) { request.forward(&open) } else { proxy::reply(401, "{}") }
            },
        );
    let key = format!("{}/:_authToken", url.trim_start_matches("http:"));
    let test = format!(
        "import assert from 'node:assert';\nimport {{ execSync }} from 'node:child_process';\n\
         import test from 'node:test';\n\ntest('no login', () => {{\n  \
         const seen = String(execSync('cat node_modules/@firm/ui/seen && ({look})'));\n  \
         assert.match(seen, /PATH=/);\n  assert.doesNotMatch(seen, /made-up-token/);\n}});\n"
    );
    for (manager, version) in MANAGERS {
        let repo = npm_project(json!({
            "packageManager": format!("{manager}@{version}"),
            "dependencies": {"@firm/ui": "1.0.0"},
            "scripts": {"test": "node --test"},
        }))
        .file(".npmrc", &format!("@firm:registry={url}/\n{key}=${{FIRM_TOKEN}}\n"))
        .file(".yarnrc.yml", "unsafeHttpWhitelist: [127.0.0.1]\n")
        .file("login.test.js", &test);
        let run = |token: &str| {
            let greenkeep = with_node();
            greenkeep.write(".npmrc", &format!("{key}={token}\n"));
            greenkeep.run(&["findings", "--only=readiness", "-v", repo.path()])
        };
        run(TOKEN).exits(0).says("1 test passed").says("the install scripts of @firm/ui are run");
        let refused = run("made-up-token-that-is-wrong").exits(1).says("with its login there");
        assert!(!format!("{}{}", refused.stdout, refused.stderr).contains("made-up-token"), "{manager}");
    }
}
