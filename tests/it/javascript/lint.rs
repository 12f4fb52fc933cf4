//! Linting with the real ESLint, Biome and oxlint. The projects are model-written.

use serde_json::{Value, json};

use super::{npm_project, run_with_node, with_node};
use crate::support::{Greenkeep, Repo};

/// As an editor on Windows saves it. Before each complaint stand characters that every tool counts differently.
const SAVED_ON_WINDOWS: &str = "\u{feff}export const face = 'é😀'; import { sep as sep } from 'node:path';\r\n\
                                export function f() {\r\n  return sep;\r\n}\r\n";

fn complaints(greenkeep: &Greenkeep, repo: &Repo) -> Vec<String> {
    let report = greenkeep.report(&["findings", repo.path(), "--only=lint"]);
    let describe = |finding: &Value| format!("{}:{} {}", finding["path"], finding["line"], finding["rule"]);
    let mut found = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(describe));
    found.sort();
    found.iter().map(|line| line.replace('"', "")).collect()
}

#[track_caller]
fn merged_diff(greenkeep: &Greenkeep, repo: &Repo) -> String {
    let report = greenkeep.report(&["run", repo.path(), "--only=lint", "--no-model"]);
    let merged = report["outcomes"].as_array().unwrap().iter().find(|outcome| outcome["result"] == "merged");
    merged.unwrap_or_else(|| panic!("{report:#}"))["diff"].as_str().unwrap().to_owned()
}

#[track_caller]
fn fixes_the_useless_rename(repo: Repo, rule: &str) {
    let repo = repo.file("src/[a].js", SAVED_ON_WINDOWS).file("dist/a.js", SAVED_ON_WINDOWS);
    let greenkeep = with_node();
    assert_eq!(complaints(&greenkeep, &repo), [format!("src/[a].js:1 {rule}")]);
    let diff = merged_diff(&greenkeep, &repo);
    assert!(
        diff.contains("+\u{feff}export const face = 'é😀'; import { sep } from 'node:path';\r\n"),
        "{diff}"
    );
}

#[test]
#[ignore = "needs Node"]
fn with_no_linter_an_unused_import_goes_unless_loading_it_does_something() {
    let repo = npm_project(json!({}))
        .file("plugin.js", "globalThis.hooks = [];\nexport default 1;\n")
        .file(
            "main.js",
            "import fs from 'node:fs';\nimport plugin from './plugin.js';\nexport const a = 1;\n",
        )
        .file(
            "crash.ts",
            "const limit: number = 1;\nexport function raise() {\n  limit = limit + 1;\n  return limit;\n}\n",
        );
    let greenkeep = with_node();
    let wanted = ["crash.ts:3 no-const-assign", "main.js:1 no-unused-vars", "main.js:2 no-unused-vars"];
    assert_eq!(complaints(&greenkeep, &repo), wanted);
    let diff = merged_diff(&greenkeep, &repo);
    assert!(diff.contains("-import fs from 'node:fs';\n import plugin"), "{diff}");
}

#[test]
#[ignore = "needs Node"]
fn slow_eslint_with_flat_settings_gives_its_own_fix() {
    let settings = "console.log('noise');\nexport default [{ rules: { 'no-useless-rename': 'error' } }];\n";
    let repo =
        npm_project(json!({"devDependencies": {"eslint": "10.17.0"}})).file("eslint.config.js", settings);
    fixes_the_useless_rename(repo, "no-useless-rename");
}

#[test]
#[ignore = "needs Node"]
fn slow_eslint_with_old_settings_gives_its_own_fix_and_no_finding_for_what_it_cannot_parse() {
    let settings = json!({"parserOptions": {"ecmaVersion": 2020, "sourceType": "module"}, "rules": {"no-useless-rename": 2}});
    for version in ["7.32.0", "9.39.1"] {
        let repo = npm_project(json!({"devDependencies": {"eslint": version}, "eslintConfig": settings}));
        fixes_the_useless_rename(repo.file("index.d.ts", "export type A = 1;\n"), "no-useless-rename");
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_biome_gives_a_fix_in_both_shapes_of_its_report() {
    for version in ["1.9.4", "2.6.12"] {
        let repo =
            npm_project(json!({"devDependencies": {"@biomejs/biome": version}})).file("biome.json", "{}");
        fixes_the_useless_rename(repo, "lint/complexity/noUselessRename");
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_a_linter_that_fails_is_an_error_and_never_nothing_to_fix() {
    let broken = [
        ("eslint", "10.17.0", "eslint.config.js", "process.exit(0);"),
        ("@biomejs/biome", "2.6.12", "biome.json", "{\"unheard\": 1}"),
        ("oxlint", "1.99.0", ".oxlintrc.json", "{"),
    ];
    for (package, version, path, settings) in broken {
        let repo = npm_project(json!({"devDependencies": {package: version}}))
            .file(path, settings)
            .file("a.js", "f();\n");
        with_node()
            .run(&["findings", repo.path(), "--only=lint"])
            .exits(1)
            .says("the lint finder failed")
            .says(version);
    }
}

#[test]
#[ignore = "needs Node"]
fn a_fix_may_change_no_settings_and_silence_no_tool() {
    let repo = npm_project(json!({}))
        .file("vitest.config.js", "export default {}\n")
        .file("a.js", "export const a = 1;\n");
    let greenkeep = with_node();
    let cases = [
        (("vitest.config.js", "{}", "{};"), "is a tool's settings"),
        (("a.js", "export", "/* v8 ignore next */\nexport"), "adds `v8 ignore next`"),
    ];
    for (edit, reason) in cases {
        let patch = greenkeep.write("fix.diff", &repo.patch(&[edit]));
        greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]).exits(3).says(reason);
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_an_import_of_a_package_goes_only_if_its_makers_and_a_trial_agree_that_it_does_nothing() {
    let quiet = json!({"sideEffects": false});
    let packages = [
        ("quiet", &quiet, "", "verdict: merge"),
        ("undeclared", &json!({}), "", "does not declare"),
        ("patcher", &quiet, "Array.prototype.last = 1;", "changes `globalThis.Array.prototype.last`"),
        ("ticker", &quiet, "setInterval(() => {}, 1000);", "starts a Timeout"),
        ("talker", &quiet, "console.warn('hello');", "prints something"),
    ];
    let mut repo = npm_project(json!({}));
    let mut source = String::new();
    for (name, fields, code, _) in packages {
        let mut manifest = fields.clone();
        (manifest["name"], manifest["version"]) = (name.into(), "1.0.0".into());
        repo = repo
            .file(&format!("vendor/{name}/package.json"), &manifest.to_string())
            .file(&format!("vendor/{name}/index.js"), code);
        source += &format!("import {name} from '{name}';\n");
    }
    run_with_node(
        repo.root(),
        "npm pack ./vendor/* && rm -r vendor && npm install --package-lock-only --no-audit ./*.tgz",
    );
    repo.write("main.js", &format!("{source}export const a = 1;\n"));
    repo.commit("Add the packages");
    let greenkeep = with_node();
    for (name, _, _, said) in packages {
        let import = format!("import {name} from '{name}';\n");
        let patch = greenkeep.write("fix.diff", &repo.patch(&[("main.js", &import, "")]));
        let exit = if name == "quiet" { 0 } else { 3 };
        greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]).exits(exit).says(said);
    }
}
