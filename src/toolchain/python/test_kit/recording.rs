//! Runs a new file under `greenkeep_observe.py`, and reads what that saw.
//!
//! A snapshot library could record the values too, but would leave its calls and a dependency in the repository.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;

use super::outline;
use crate::toolchain::syntax::Splice;
use crate::toolchain::test_kit::{Correction, Raised, Recording, Runner};
use crate::toolchain::{ProjectContext, TestRun};

const PLUGINS: (&str, &str) = ("PYTEST_PLUGINS", "greenkeep_observe,greenkeep_bounds");

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Observation {
    /// An expectation's number and, if it was wrong, what should follow its subject, such as `== 3` or
    /// `.name == "RED"`.
    Seen(usize, Option<String>),
    Raised(Raised),
}

pub fn record(context: &ProjectContext, text: &str, run: Runner) -> Result<Recording> {
    let watch = |(number, expectation): (usize, outline::Expectation)| {
        let arguments = format!(
            "{number}, ({}), '{}', ({})",
            expectation.actual, expectation.operator, expectation.expected
        );
        Splice {
            bytes: expectation.bytes,
            text: format!("__import__('greenkeep_observe').seen({arguments})"),
        }
    };
    let watched: Vec<Splice> = outline::expectations(text).into_iter().enumerate().map(watch).collect();
    let (run, observations) = observe(context, &Splice::apply_all(text, &watched), run)?;
    let (text, corrections) = correct(text, observations);
    Ok(Recording { text, corrections, run })
}

pub fn failures(context: &ProjectContext, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)> {
    let (run, observations) = observe(context, text, run)?;
    let raised =
        |observation| if let Observation::Raised(raised) = observation { Some(raised) } else { None };
    Ok((run, observations.into_iter().filter_map(raised).collect()))
}

pub fn variable((name, value): (&str, &str)) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

fn observe(context: &ProjectContext, text: &str, run: Runner) -> Result<(TestRun, Vec<Observation>)> {
    // Read through the handle, since the tests could put a link in the file's place.
    let log = tempfile::NamedTempFile::new_in(context.scratch())?;
    let run =
        run(text, [PLUGINS, ("GREENKEEP_OBSERVATIONS", &log.path().to_string_lossy())].map(variable).into())?;
    let observations = serde_json::Deserializer::from_reader(std::io::BufReader::new(log)).into_iter();
    Ok((run, observations.map_while(Result::ok).collect()))
}

fn correct(text: &str, observations: Vec<Observation>) -> (String, Vec<Correction>) {
    let mut seen = BTreeMap::<usize, BTreeSet<Option<String>>>::new();
    for observation in observations {
        if let Observation::Seen(number, ending) = observation {
            seen.entry(number).or_default().insert(ending);
        }
    }
    let tests = outline::tests(text);
    let mut splices = Vec::new();
    let mut corrections = Vec::new();
    for (number, expectation) in outline::expectations(text).into_iter().enumerate() {
        // One that ran again and saw something else has no right value.
        let endings = Vec::from_iter(seen.remove(&number).unwrap_or_default());
        let [Some(ending)] = &endings[..] else { continue };
        let test = tests.iter().find(|test| test.lines.contains(&expectation.line));
        let observed = match (expectation.actual, ending.starts_with('.')) {
            (actual, false) => format!("{actual} {ending}"),
            (actual, true) if expectation.is_primary => format!("{actual}{ending}"),
            (actual, true) => format!("({actual}){ending}"),
        };
        splices.push(Splice { bytes: expectation.bytes, text: observed.clone() });
        let test = test.map(|test| test.name.clone()).unwrap_or_default();
        corrections.push(Correction { test, guessed: expectation.expected.to_owned(), observed });
    }
    let needs_pytest = corrections.iter().any(|correction| correction.observed.contains("pytest.approx"));
    if needs_pytest && !text.lines().any(|line| line == "import pytest") {
        splices.push(Splice::insert(outline::first_import(text).unwrap_or(0), "import pytest\n"));
    }
    (Splice::apply_all(text, &splices), corrections)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_is_replaced_unless_it_varies() {
        let text = "from m import f\ndef test_a():\n    assert 1 == f(1)\n    assert f(2) == 2\n    assert f(3) is None\n";
        let seen = |number, ending: &str| Observation::Seen(number, Some(ending.to_owned()));
        let all = vec![
            seen(0, "== pytest.approx(0.3)"),
            seen(1, "== 5"),
            seen(1, "== 6"),
            Observation::Seen(2, None),
        ];
        let (corrected, corrections) = correct(text, all);
        assert_eq!(
            corrected,
            format!("import pytest\n{}", text.replace("1 == f(1)", "f(1) == pytest.approx(0.3)"))
        );
        assert_eq!(
            corrections.iter().map(|it| (&*it.test, &*it.guessed)).collect::<Vec<_>>(),
            [("test_a", "1")]
        );
    }
}
