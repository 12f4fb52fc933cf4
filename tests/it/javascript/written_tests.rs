//! Tests for untested JavaScript, through the real Claude Code CLI. Every scripted reply is model-written.

use serde_json::{Value, json};

use super::{npm_project, with_node};
use crate::support::{MessagesApi, Repo, Say};
use crate::untested::text;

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

fn block(file: &str) -> Say {
    Say::text(&format!("```js\n{file}```\n"))
}

fn outcome_of(repo: &Repo, replies: &[&str]) -> (Value, MessagesApi) {
    let api = MessagesApi::start();
    api.role("reviewer", [Say::review(true, "These pin what the code is meant to do.")]);
    api.role("test writer", replies.iter().map(|file| block(file)));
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

struct Style {
    script: &'static str,
    packages: Value,
    prelude: &'static str,
    check: &'static str,
}

fn styles() -> [Style; 4] {
    let (expects, asserts) = ("expect(ACTUAL).toEqual(EXPECTED)", "assert.deepStrictEqual(ACTUAL, EXPECTED)");
    [
        (
            "node --test",
            json!({}),
            "import assert from 'node:assert';\nimport { it } from 'node:test';\n",
            asserts,
        ),
        ("vitest", json!({"vitest": "5.1.2"}), "import { expect, it } from 'vitest';\n", expects),
        ("NODE_OPTIONS=--experimental-vm-modules jest", json!({"jest": "30.5.2"}), "", expects),
        ("mocha", json!({"mocha": "12.0.3"}), "import assert from 'node:assert';\n", asserts),
    ]
    .map(|(script, packages, prelude, check)| Style { script, packages, prelude, check })
}

impl Style {
    fn project(&self) -> Repo {
        npm_project(json!({"scripts": {"test": self.script}, "devDependencies": self.packages}))
    }

    /// With one test, of the function `name` in `module`.
    fn file(&self, name: &str, module: &str, actual: &str, expected: &str) -> String {
        let check = self.check.replace("ACTUAL", actual).replace("EXPECTED", expected);
        let import = format!("import {{ {name} }} from '../src/{module}.js';");
        format!("{}{import}\n\nit('{name}', () => {{\n  {check};\n}});\n", self.prelude)
    }

    /// The outcome of a hunt that finds a `TypeError` for blank text, and fixes it by one edit.
    fn hunt(&self, source: &str, old: &str, new: &str) -> Value {
        let repo = self
            .project()
            .file("src/words.js", source)
            .file("src/errors.js", "export class Blank extends TypeError {}\n")
            .file("test/words.test.js", &self.file("initial", "words", "initial(' ab')", "'A'"));
        let claim = json!({"title": "initial fails on blank text", "line": 4, "trigger": "initial(' ')",
                           "expected": "no letter", "raises": "TypeError"});
        let api = MessagesApi::start();
        api.role("hunter", [Say::structured(json!({"claims": [claim]}))])
            .role(
                "skeptic",
                [Say::structured(json!({"rulings": [{"claim": 1, "reason": "Traced.", "refuted": false}]}))],
            )
            .role("test writer", [block(&self.file("initial", "words", "initial(' ')", "''"))])
            .role("patcher", [Say::patch("src/words.js", old, new)])
            .role("reviewer", [Say::review(true, "It fixes the bug.")]);
        let config = format!("repos = [{{ path = {:?}, hunt = true }}]", repo.path());
        with_node().claude(&api).config(&config).report(&["--only=bug"])["outcomes"][0].take()
    }
}

const WORDS: &str = "import { Blank } from './errors.js';\n\nexport function initial(text) {\n  \
    const word = text.trim();\n  const letter = word[0];\n  return letter.toUpperCase();\n}\n";

#[test]
#[ignore = "needs Node and Claude Code"]
fn slow_a_crash_is_reproduced_under_each_runner_and_its_fix_merges() {
    for style in styles() {
        let outcome = style.hunt(WORDS, "  const letter = word[0];", "  const letter = word.charAt(0);");
        assert_eq!(outcome["result"], "merged", "{}: {outcome:#}", style.script);
        assert!(text(&outcome["commit_message"]).contains("the old code crashes (TypeError"), "{outcome:#}");
    }
}

#[test]
#[ignore = "needs Node and Claude Code"]
fn slow_an_error_that_the_code_throws_on_purpose_is_no_crash() {
    let refusal = "  if (!word) throw new Blank('blank');";
    let source = WORDS.replace("  const letter", &format!("{refusal}\n  const letter"));
    let source = source + "\nexport const isBlank = (error) => error instanceof Blank;\n";
    let outcome = styles()[0].hunt(&source, refusal, "  if (!word) return '';");
    assert_eq!(outcome["result"], "proposed", "{outcome:#}");
    assert!(text(&outcome["reason"]).contains("does not crash"), "{outcome:#}");
}

#[test]
#[ignore = "needs Node and Claude Code"]
fn slow_each_runner_gets_tests_in_its_own_style_and_none_that_could_disturb_the_old_ones() {
    for style in &styles()[1..] {
        let repo = style
            .project()
            .file("src/fees.js", FEES)
            .file("src/tax.js", "export const tax = () => 19;\n")
            .file("test/tax.spec.js", &style.file("tax", "tax", "tax()", "19"));
        let sound = style.file("fee", "fees", "[fee(0), fee(99), fee(100)]", "[]");
        let (outcome, api) =
            outcome_of(&repo, &[&format!("{sound}Object.assign(globalThis, {{ fee }});\n"), &sound]);

        assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(2)), "{outcome:#}");
        let added = added_lines(&outcome);
        assert!(added.starts_with("++ b/test/fees.spec.js") && added.contains("[5, 5, 2]"), "{added}");
        assert_eq!(api.seen_for("reviewer").len(), 1);
    }
}
