//! Installing with npm, pnpm and Yarn.

use serde_json::json;

use super::{locked_npm_project, with_node};

#[test]
#[ignore = "needs Node"]
fn a_lock_is_installed_without_the_project_changing() {
    let repo =
        locked_npm_project(json!({"dependencies": {"ms": "2.1.2"}})).file("a.js", "export const a = 1;\n");
    let setup = "grep -q 2.1.2 node_modules/ms/package.json && git diff --exit-code";
    let config = format!("repos = [{{ path = '{}', setup = '{setup}' }}]", repo.path());
    assert_eq!(with_node().config(&config).report(&["run"])["baseline"]["status"], "no-tests");
}
