//! Plans throwaway tests for the standalone functions that a change touches, and runs them through `run.py`.
//!
//! The source already proves the change for all inputs, so these need only reach the code and catch its mutants, which
//! takes a bare interpreter. Hypothesis infers inputs from hints, which small projects often lack. CrossHair searches
//! until a timeout, so a verdict would depend on the machine's speed. Both were judged by their docs, not measured.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::probes::{HELPERS, NEIGHBOURS, TWINS};
use super::repository::{Argument, Evidence, Repository, Types};
use super::safe::Setting;
use super::standalone::{self, Standalone};
use super::target::OldestPython;
use super::tree::{Hunk, Node, Tree};
use super::{mutants, twins};
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::analysis::diff::{Diff, shapes_in};
use crate::toolchain::syntax::{MutationPlan, Revision, Sources, Splice};
use crate::toolchain::throwaway::{Parameter, ThrowawayResult, ThrowawayTest, Version};

const SCRIPTS: [&str; 5] = [HELPERS, NEIGHBOURS, TWINS, include_str!("seeds.py"), include_str!("run.py")];

const RUN_SCRIPTS: &str = "import json, sys
scripts, test = json.load(sys.stdin.buffer)
shared = {'LOG': ''}
for script in scripts: exec(script, shared)
json.dump(shared['judge'](test), sys.stdout)";

/// A comparison takes about a second. Steps are counted only in Python code, so a built-in can still hang.
const TIMEOUT: Duration = Duration::from_secs(60);

const TYPE_NAMES: [(Types, &str); 10] = [
    (Types::NONE, "None"),
    (Types::BOOL, "bool"),
    (Types::INT, "int"),
    (Types::FLOAT, "float"),
    (Types::STR, "str"),
    (Types::BYTES, "bytes"),
    (Types::LIST, "list"),
    (Types::TUPLE, "tuple"),
    (Types::SET, "set"),
    (Types::DICT, "dict"),
];

pub fn plan(
    file: &Revision,
    sources: &Sources,
    rewritten: &BTreeSet<u32>,
) -> Result<Vec<ThrowawayTest>, String> {
    let parse = |source| Tree::of_file(file.path, source).map_err(|error| error.to_string());
    let (old, new) = (parse(file.before)?, parse(file.after)?);
    let repository = &Repository::new(sources);
    let setting = Setting { old: &old, new: &new, repository, target: OldestPython::of(&old, repository) };
    let hunks = &Diff::between(old.root(), new.root(), setting).hunks;

    let outside =
        |line: u32| format!("line {line} is not in an undecorated function at the top level of its file");
    let mut touched = Vec::new();
    for &line in rewritten {
        touched.push(function_at(setting.old, line).ok_or_else(|| outside(line))?);
    }
    for node in hunks.iter().flat_map(Hunk::nodes) {
        touched.push(function_around(node).ok_or_else(|| outside(node.line()))?);
    }
    let mut tests: Vec<ThrowawayTest> = Vec::new();
    for function in touched {
        if !tests.iter().any(|test| function.is_named_as(&test.name)) {
            tests.push(test_of(function, hunks, rewritten, setting)?);
        }
    }
    Ok(tests)
}

pub fn parameters_at(path: &str, source: &str, lines: &[u32]) -> BTreeMap<u32, Vec<Parameter>> {
    let Ok(tree) = Tree::of_file(path, source) else { return BTreeMap::new() };
    let paths = [path.to_owned()];
    let read = |wanted: &str| (wanted == path).then(|| source.to_owned());
    let sources = Sources::new(&paths, &read);
    let repository = &Repository::new(&sources);
    let at = |&line: &u32| {
        let function = function_at(&tree, line)?;
        Standalone::of(function, repository).ok()?;
        Some((line, parameters(function, repository)))
    };
    lines.iter().filter_map(at).collect()
}

/// `python` starts the interpreter. It sees nothing of the repository but what the test holds.
pub fn run(python: Cmd, test: &ThrowawayTest) -> Result<ThrowawayResult> {
    let python = python.args(["-I", "-S", "-W", "ignore", "-c", RUN_SCRIPTS]).timeout(TIMEOUT);
    let output = python.stdin(serde_json::to_vec(&(SCRIPTS, test))?).run()?;
    if !output.success() {
        return Ok(ThrowawayResult::Failed(text::one_line(&output.complaint(), 200)));
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn function_at(tree: &Tree, line: u32) -> Option<Node<'_>> {
    let statement = tree.root().all_children().take_while(|statement| statement.line() <= line).last()?;
    let last_line = statement.line() + statement.text().matches('\n').count() as u32;
    (statement.kind() == "function_definition" && line <= last_line).then_some(statement)
}

fn function_around(node: Node<'_>) -> Option<Node<'_>> {
    let statement = node.ancestors().find(|outer| outer.parent_kind() == "module")?;
    (statement.kind() == "function_definition" && statement != node).then_some(statement)
}

fn test_of<'t>(
    function: Node<'t>,
    hunks: &[Hunk<'t>],
    rewritten: &BTreeSet<u32>,
    setting: Setting<'t>,
) -> Result<ThrowawayTest, String> {
    let name = function.field("name").map_or("", |name| name.text());
    let versions = twins::counterpart(function, setting.old).zip(twins::counterpart(function, setting.new));
    let (old, new) =
        versions.ok_or_else(|| format!("`{name}` is not defined exactly once, before and after"))?;
    let preamble = |function| match Standalone::of(function, setting.repository) {
        Ok(standalone) => Ok(standalone.preamble()),
        Err(unlisted) => Err(format!("`{name}` may have outside effects, through {unlisted}")),
    };
    let (old_preamble, new_preamble) = (preamble(old)?, preamble(new)?);
    let lines: Vec<u32> =
        rewritten.iter().copied().filter(|line| function_at(setting.old, *line) == Some(old)).collect();
    if lines.contains(&old.line()) && hints(old) != hints(new) {
        return Err(format!("the hints of `{name}` change, and only loading its module evaluates those"));
    }

    let is_inside =
        |hunk: &&Hunk| hunk.nodes().any(|node| [Some(old), Some(new)].contains(&function_around(node)));
    let copy =
        |hunk: &Hunk<'t>| Hunk { old: hunk.old.clone(), new: hunk.new.clone(), is_idiom: hunk.is_idiom };
    let mut parts: Vec<Hunk> = hunks.iter().filter(is_inside).map(copy).collect();
    let path = &setting.new.path;
    // What a known-safe rewrite takes away may be unused, so it must be reached and has no mutants.
    let old_mutants = mutants::of_removed(path, &parts).mutants;
    if !lines.is_empty() {
        parts.push(Hunk {
            old: statements_only_in(old, new),
            new: statements_only_in(new, old),
            is_idiom: true,
        });
    }
    let removed = MutationPlan { mutants: old_mutants, ..mutants::of_removed(path, &parts) };
    let added = mutants::of_added(path, &parts);
    if removed.points.is_empty() && added.points.is_empty() {
        return Err(format!("the change to `{name}` is not code that an input can reach"));
    }
    Ok(ThrowawayTest {
        name: name.to_owned(),
        parameters: parameters(old, setting.repository),
        old: version(old, old_preamble, &removed, &format!("the old {path}")),
        new: version(new, new_preamble, &added, path),
    })
}

fn hints(function: Node) -> Vec<Option<u64>> {
    let of_parameters = standalone::parameters(function).into_iter().map(standalone::hint_of);
    let all = of_parameters.chain([function.field("return_type")]);
    all.map(|hint| hint.map(|hint| hint.shape())).collect()
}

fn statements_only_in<'t>(function: Node<'t>, other: Node) -> Vec<Node<'t>> {
    let kept = shapes_in(&[other]);
    let mut statements = function.field("body").map(|body| body.children()).unwrap_or_default();
    statements.retain(|statement| !kept.contains(&statement.shape()) && !statement.is_docstring());
    statements
}

fn version(function: Node, preamble: String, plan: &MutationPlan, file: &str) -> Version {
    let bytes = function.bytes();
    let with = |splices: &[Splice]| {
        Splice::apply_all(&function.tree.source[..bytes.end], splices).split_off(bytes.start)
    };
    let probes: Vec<Splice> = plan.points.iter().flat_map(|point| point.probe.clone()).collect();
    let points =
        plan.points.iter().map(|point| (point.id, format!("{} at {file}:{}", point.code, point.line)));
    let mutants = plan.mutants.iter().map(|mutant| {
        (
            with(std::slice::from_ref(&mutant.splice)),
            format!("{file}:{}: {}", mutant.line, mutant.description),
        )
    });
    Version { preamble, probed: with(&probes), points: points.collect(), mutants: mutants.collect() }
}

fn parameters(function: Node, repository: &Repository) -> Vec<Parameter> {
    let calls = repository.calls_of(function).unwrap_or_default();
    let describe = |parameter: Node| {
        let default = standalone::default_of(parameter);
        let mut passed = Vec::from_iter(default);
        for call in &calls {
            if let Argument::Given(value) = repository.argument(*call, parameter) {
                passed.push(value);
            }
        }
        let (literals, others): (Vec<Node>, Vec<Node>) = passed.into_iter().partition(Node::is_constant);
        let inferred =
            others.iter().filter_map(|value| repository.types(*value, Evidence::Calls)).reduce(Types::or);
        let is_passed = |(types, _): &&(Types, &str)| inferred.is_some_and(|all| types.is_within(all));
        let types = match standalone::hint_of(parameter) {
            Some(hint) => vec![hint.text().to_owned()],
            None => TYPE_NAMES.iter().filter(is_passed).map(|(_, name)| (*name).to_owned()).collect(),
        };
        Parameter {
            name: parameter.text().to_owned(),
            types,
            examples: literals.iter().map(|literal| literal.text().to_owned()).collect(),
            is_optional: default.is_some(),
        }
    };
    standalone::parameters(function).into_iter().map(describe).collect()
}
