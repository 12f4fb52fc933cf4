//! Where a project builds or type-checks, it still must.

use serde_json::json;

use super::{npm_project, with_node};

#[test]
#[ignore = "needs Node"]
fn slow_a_change_that_only_breaks_the_types_is_rejected_and_old_errors_hold_nothing() {
    let repo = npm_project(json!({"devDependencies": {"typescript": "5.9.3"}}))
        .file("tsconfig.json", r#"{"compilerOptions": {"strict": true, "lib": ["es5"]}}"#)
        .file("old.ts", "export const wrong: string = 1;\n")
        .file("price.ts", "export function price(count: number): number {\n  return !!count ? 2 : 1;\n}\n");
    let greenkeep = with_node();
    let judge = |old, new| {
        let patch = greenkeep.write("fix.patch", &repo.patch(&[("price.ts", old, new)]));
        greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()])
    };
    judge("!!count", "count").exits(0).says("fails without the change too, and has no new type error");
    judge("): number", "): string").exits(3).says("`tsc --noEmit` has new errors: price.ts: TS2322");
}

#[test]
#[ignore = "needs Node"]
fn slow_a_change_that_breaks_the_build_is_rejected_and_no_build_sees_the_output_of_another() {
    // The second run, on the base commit, would fail with the first one's folder or without the install's file.
    let build = "mkdir dist && rm cache/made && node check.cjs";
    let repo =
        npm_project(json!({"scripts": {"build": build, "prepare": "mkdir cache && touch cache/made"}}))
            .file(".gitignore", "node_modules\ndist\ncache\n")
            .file(
                "check.cjs",
                "process.exit(require('node:fs').statSync('pri' + 'ce.j' + 's').size > 30 ? 1 : 0);\n",
            )
            .file("price.js", "export const price = 1;\n");
    let greenkeep = with_node();
    let patch = greenkeep.write("fix.patch", &repo.patch(&[("price.js", "1;", "1; // Warning")]));
    let ran = greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]);
    ran.exits(3).says("reject  static").says("`npm run build` exited with 1");
}
