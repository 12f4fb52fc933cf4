//! Tests for untested JavaScript, through the real Claude Code CLI. Every scripted reply is model-written.

use serde_json::{Value, json};

use super::{npm_project, with_node};
use crate::support::{MessagesApi, Repo, Say};

const FEES: &str = "export function fee(total) {\n  if (total < 0) {\n    throw new RangeError('negative total');\n  }\n  \
    if (total >= 100) {\n    return 2;\n  }\n  return 5;\n}\n\n\
    export function label(name) {\n  return { name: name.toUpperCase(), size: name.length };\n}\n";

const GUESSES: &str = "import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { fee, label } from '../src/fees.js';

describe('fee', () => {
  it('falls at 100', () => {
    assert.equal(fee(0), 1);
    assert.equal(fee(99), 1);
    assert.equal(fee(100), 7);
  });

  it('refuses a debt', () => {
    assert.throws(() => fee(-1), { name: 'RangeError', message: 'negative total' });
  });

  it('asserts nothing', () => {
    fee(1);
  });

  it('reads the clock', () => {
    assert.equal(fee(1) + new Date().getFullYear(), 0);
  });

  it('writes a file', () => {
    writeFileSync('fee.txt', '');
    assert.equal(fee(1), 5);
  });
});

it('labels', () => {
  assert.equal(label('anna'), 'ANNA');
});
";

fn outcome_of(repo: &Repo, replies: &[&str]) -> (Value, MessagesApi) {
    let api = MessagesApi::start();
    api.role("reviewer", [Say::review(true, "These pin what the code is meant to do.")]);
    api.role("test writer", replies.iter().map(|file| Say::text(&format!("```\n{file}```\n"))));
    let outcome = with_node().claude(&api).report(&[repo.path(), "--only=untested"])["outcomes"][0].take();
    (outcome, api)
}

fn added_lines(outcome: &Value) -> String {
    let added = outcome["diff"].as_str().unwrap().lines().filter_map(|line| line.strip_prefix('+'));
    added.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
#[ignore = "needs Node and Claude Code"]
fn slow_a_first_test_file_merges_with_the_recorded_values_and_a_script_to_run_it() {
    let repo = npm_project(json!({})).file("src/fees.js", FEES);
    let (outcome, api) = outcome_of(&repo, &[GUESSES]);

    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(1)), "{outcome:#}");
    insta::assert_snapshot!(added_lines(&outcome), @r#"
    ++ b/package.json
      "version": "1.0.0",
      "scripts": {
        "test": "node --test"
      }
    ++ b/test/fees.test.js
    import assert from 'node:assert/strict';
    import { describe, it } from 'node:test';
    import { fee, label } from '../src/fees.js';
    describe('fee', () => {
      it('falls at 100', () => {
        assert.equal(fee(0), 5);
        assert.equal(fee(99), 5);
        assert.equal(fee(100), 2);
      });
      it('refuses a debt', () => {
        assert.throws(() => fee(-1), { name: 'RangeError', message: 'negative total' });
      });
    });
    it('labels', () => {
      assert.deepEqual(label('anna'), { name: 'ANNA', size: 4 });
    });
    "#);
    let prompt = api.seen_for("test writer")[0].text.to_lowercase();
    assert!(prompt.contains("the runner is node:test") && !prompt.contains("pytest"), "{prompt}");
    let review = &api.seen_for("reviewer")[0].text;
    for words in ["it asserts nothing", "reads the clock`: it varies", "it changes fee.txt in the repository"]
    {
        assert!(review.contains(words), "{words} is not in {review}");
    }
}

#[test]
#[ignore = "needs Node and Claude Code"]
fn slow_each_runner_gets_tests_in_its_own_style_and_none_that_could_disturb_the_old_ones() {
    let vitest = "import { expect, it } from 'vitest';\n";
    let mocha = "import assert from 'node:assert';\n";
    let jest = "NODE_OPTIONS=--experimental-vm-modules jest";
    for (script, packages, prelude, check) in [
        ("vitest", json!({"vitest": "5.1.2"}), vitest, "expect(ACTUAL).toEqual(EXPECTED)"),
        (jest, json!({"jest": "30.5.2"}), "", "expect(ACTUAL).toEqual(EXPECTED)"),
        ("mocha", json!({"mocha": "12.0.3"}), mocha, "assert.deepStrictEqual(ACTUAL, EXPECTED)"),
    ] {
        let check = |actual, expected| check.replace("ACTUAL", actual).replace("EXPECTED", expected);
        let file = |name, module, check| {
            format!(
                "{prelude}import {{ {name} }} from '../src/{module}.js';\n\nit('{name}', () => {{\n  {check};\n}});\n"
            )
        };
        let repo = npm_project(json!({"scripts": {"test": script}, "devDependencies": packages}))
            .file("src/fees.js", FEES)
            .file("src/tax.js", "export const tax = () => 19;\n")
            .file("test/tax.spec.js", &file("tax", "tax", check("tax()", "19")));
        let sound = file("fee", "fees", check("[fee(0), fee(99), fee(100)]", "[]"));
        let (outcome, api) =
            outcome_of(&repo, &[&format!("{sound}Object.assign(globalThis, {{ fee }});\n"), &sound]);

        assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(2)), "{outcome:#}");
        let added = added_lines(&outcome);
        assert!(added.starts_with("++ b/test/fees.spec.js") && added.contains("[5, 5, 2]"), "{added}");
        assert_eq!(api.seen_for("reviewer").len(), 1);
    }
}
