//! Runs a new file under `observe.cjs`, and corrects its expected values to those that were seen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use tree_sitter::Node;

use super::nodes::{File, arguments, children, descendants, lines};
use super::outline;
use crate::toolchain::TestRun;
use crate::toolchain::javascript::JavaScript;
use crate::toolchain::syntax::Splice;
use crate::toolchain::test_kit::{Correction, Raised, Recording, Runner};

/// Each way to compare, and the way that also suits an array or an object.
const MATCHERS: &[(&str, &str)] = &[
    ("toBe", "toEqual"),
    ("toEqual", "toEqual"),
    ("toStrictEqual", "toStrictEqual"),
    ("to.equal", "eql"),
    ("to.be.equal", "eql"),
    ("to.eql", "eql"),
    ("to.deep.equal", "equal"),
];
const ASSERTIONS: &[(&str, &str)] = &[
    ("equal", "deepEqual"),
    ("strictEqual", "deepStrictEqual"),
    ("deepEqual", "deepEqual"),
    ("deepStrictEqual", "deepStrictEqual"),
];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Observation {
    /// An expectation's number and, if it was wrong, the right literal.
    Seen(usize, Option<String>),
    Raised(Raised),
}

/// A comparison of a value with a literal.
struct Expectation<'t> {
    call: Node<'t>,
    actual: Node<'t>,
    expected: Node<'t>,
    /// What makes it a deep comparison.
    deepening: Option<Splice>,
}

pub fn is_literal(file: &File, node: Node) -> bool {
    let are_literals = |parts: Vec<Node>| parts.into_iter().all(|part| is_literal(file, part));
    match node.kind() {
        "number" | "string" | "true" | "false" | "null" | "undefined" | "property_identifier" => true,
        "identifier" => ["NaN", "Infinity"].contains(&file.text(node)),
        "template_string" => children(node).iter().all(|part| part.kind() != "template_substitution"),
        "unary_expression" | "array" | "object" | "pair" => are_literals(children(node)),
        _ => false,
    }
}

fn expectations<'t>(file: &'t File) -> Vec<Expectation<'t>> {
    let expectation = |call: Node<'t>| {
        let callee = call.child_by_field_name("function").filter(|_| call.kind() == "call_expression")?;
        let head = std::iter::successors(Some(callee), |part| part.child_by_field_name("object")).last()?;
        let after_head: String = file.source[head.end_byte()..callee.end_byte()].split_whitespace().collect();
        let after_head = after_head.trim_start_matches(".assert").trim_start_matches('.');
        let (ways, name, actual, expected) =
            match (file.callee(head).as_str(), file.text(head), &arguments(call)[..]) {
                ("expect", _, [expected]) => (MATCHERS, after_head, *arguments(head).first()?, *expected),
                (_, "assert" | "t", [actual, expected, ..]) => (ASSERTIONS, after_head, *actual, *expected),
                (_, name, [actual, expected, ..]) if head == callee => (ASSERTIONS, name, *actual, *expected),
                _ => return None,
            };
        let (_, deep) = ways.iter().find(|(way, _)| *way == name)?;
        let method = callee.child_by_field_name("property");
        let deepening = method.map(|method| Splice { bytes: method.byte_range(), text: (*deep).to_owned() });
        is_literal(file, expected).then_some(Expectation { call, actual, expected, deepening })
    };
    descendants(file.root()).filter_map(expectation).collect()
}

pub fn record(javascript: &JavaScript, text: &str, run: Runner) -> Result<Recording> {
    let (run, observations) = observe(javascript, &watched(text), run)?;
    let (text, corrections) = correct(text, observations);
    Ok(Recording { text, corrections, run })
}

pub fn failures(javascript: &JavaScript, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)> {
    let (run, observations) = observe(javascript, text, run)?;
    let raised =
        |observation| if let Observation::Raised(raised) = observation { Some(raised) } else { None };
    Ok((run, observations.into_iter().filter_map(raised).collect()))
}

/// It is valid in JavaScript and in TypeScript, and leaves no import unused.
fn watched(text: &str) -> String {
    let file = File::parse(text);
    let quote = file.quote();
    let watch = |(number, Expectation { actual, expected, .. }): (usize, Expectation)| {
        [
            Splice::insert(
                actual.start_byte(),
                format!("Reflect.get(globalThis, '__greenkeepSeen')({number}, `{quote}`, "),
            ),
            Splice::insert(actual.end_byte(), format!(", {})", file.text(expected))),
            Splice { bytes: expected.byte_range(), text: "0".to_owned() },
        ]
    };
    Splice::apply_all(text, &expectations(&file).into_iter().enumerate().flat_map(watch).collect::<Vec<_>>())
}

fn observe(javascript: &JavaScript, text: &str, run: Runner) -> Result<(TestRun, Vec<Observation>)> {
    // Read through the handle, since the tests could put a link in the file's place.
    let log = tempfile::NamedTempFile::new_in(javascript.context.scratch())?;
    let versions =
        javascript.project.packages.iter().filter_map(|package| package.manifest.raw["version"].as_str());
    let variables = vec![
        super::surroundings::bounds(javascript),
        ("GREENKEEP_OBSERVATIONS".to_owned(), log.path().to_string_lossy().into_owned()),
        ("GREENKEEP_OWN_VERSIONS".to_owned(), versions.collect::<Vec<_>>().join(" ")),
    ];
    let run = run(text, variables)?;
    let observations = serde_json::Deserializer::from_reader(std::io::BufReader::new(log)).into_iter();
    Ok((run, observations.map_while(Result::ok).collect()))
}

fn correct(text: &str, observations: Vec<Observation>) -> (String, Vec<Correction>) {
    let mut seen = BTreeMap::<usize, BTreeSet<Option<String>>>::new();
    for observation in observations {
        if let Observation::Seen(number, literal) = observation {
            seen.entry(number).or_default().insert(literal);
        }
    }
    let (file, tests) = (File::parse(text), outline::tests(text));
    let mut splices = Vec::new();
    let mut corrections = Vec::new();
    for (number, Expectation { call, expected, deepening, .. }) in expectations(&file).into_iter().enumerate()
    {
        // One that ran again and saw something else has no right value.
        let literals = Vec::from_iter(seen.remove(&number).unwrap_or_default());
        let [Some(literal)] = &literals[..] else { continue };
        let mut own = Vec::from_iter(deepening.filter(|_| literal.starts_with(['[', '{'])));
        own.push(Splice { bytes: expected.byte_range(), text: literal.clone() });
        let corrected = Splice::apply_all(&text[..call.end_byte()], &own);
        let test = tests.iter().find(|test| test.lines.contains(lines(call).start()));
        corrections.push(Correction {
            test: test.map(|test| test.name.clone()).unwrap_or_default(),
            guessed: file.text(expected).to_owned(),
            observed: corrected[call.start_byte()..].to_owned(),
        });
        splices.extend(own);
    }
    (Splice::apply_all(text, &splices), corrections)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_is_replaced_unless_it_varies() {
        let text = "it('a', () => {\n  expect(f(1)).toBe(1);\n  expect(f(2)).not.toBe(2);\n  assert.equal(f(3), -3);\n  \
                    expect(f(4)).to.equal(four);\n  t.assert.strictEqual(f(5), 'x', 'why');\n});\n";
        let seen = |number, literal: &str| Observation::Seen(number, Some(literal.to_owned()));
        let (corrected, corrections) =
            correct(text, vec![seen(0, "[1]"), seen(1, "5"), seen(1, "6"), seen(2, "'y'")]);
        assert_eq!(corrected, text.replace("toBe(1)", "toEqual([1])").replace("'x'", "'y'"));
        let Correction { test, guessed, observed } = &corrections[0];
        assert_eq!([test, guessed, observed], ["a", "1", "expect(f(1)).toEqual([1])"]);
        assert!(
            watched(text)
                .contains("assert.equal(Reflect.get(globalThis, '__greenkeepSeen')(1, `'`, f(3), -3), 0);")
        );
    }
}
