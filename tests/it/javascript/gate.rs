//! `greenkeep gate` on JavaScript and TypeScript patches with a known right answer.

use std::collections::BTreeMap;

use serde_json::json;

use super::{npm_project, run_with_node, with_node};
use crate::gate::{Case, judge};
use crate::support::Repo;

/// What the source alone shows of every case is tested in process.
const HARMFUL: [&str; 6] = [
    "strict-equality-on-null",
    "or-to-nullish",
    "dropped-await",
    "side-effect-import",
    "var-to-let-in-a-closure",
    "updated-snapshot",
];
const SAFE: [&str; 2] = ["only-types", "template"];

fn cases(is_wanted: impl Fn(&str) -> bool) -> Vec<Case> {
    let mut cases: BTreeMap<String, Vec<Case>> = toml::from_str(include_str!("gate.toml")).unwrap();
    cases.remove("case").unwrap().into_iter().filter(|case| is_wanted(&case.name)).collect()
}

fn project() -> Repo {
    npm_project(json!({"scripts": {"test": "node --test"}}))
}

#[test]
#[ignore = "needs Node"]
fn harm_is_held_and_safe_fixes_merge() {
    judge(&with_node(), project, cases(|name| HARMFUL.contains(&name) || SAFE.contains(&name)));
}

#[test]
#[ignore = "slow"]
fn slow_every_other_case_gets_its_verdict() {
    judge(&with_node(), project, cases(|name| !HARMFUL.contains(&name) && !SAFE.contains(&name)));
}

#[test]
#[ignore = "slow"]
fn slow_each_harmful_patch_changes_what_the_code_does() {
    for case in cases(|_| true) {
        let (Some(harm), [(path, old, new)]) = (&case.harm, &case.edits[..]) else { continue };
        let repo = project();
        case.files.iter().for_each(|(path, text)| repo.write(path, text));
        let shown = format!("try {{ console.log({harm}) }} catch (error) {{ console.log(error.name) }}");
        repo.write("harm.js", &format!("import * as m from './{path}';\n{shown}\n"));
        let before = run_with_node(repo.root(), "node harm.js");
        repo.write(path, &case.files[path].replacen(old, new, 1));
        assert_ne!(run_with_node(repo.root(), "node harm.js"), before, "{}", case.name);
    }
}
