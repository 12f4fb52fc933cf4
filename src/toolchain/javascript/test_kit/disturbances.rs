//! Each way in which a new test file could change what the suite's other tests do.
//!
//! A runner loads every file before it knows which tests to run, and Mocha runs them all in one process. So what may
//! stand outside a test is a list of what is allowed.

use tree_sitter::Node;

use super::nodes::{File, arguments, children, descendants, descendants_where, is_function, is_name, lines};
use super::outline::Block;
use crate::toolchain::javascript::TEST_NAMES;

const DECLARATIONS: &[&str] =
    &["empty_statement", "function_declaration", "interface_declaration", "type_alias_declaration"];
const HOOKS: &[&str] = &["after", "afterAll", "afterEach", "before", "beforeAll", "beforeEach"];
const PLAIN_CLASSES: &[&str] = &["Date", "Error", "Map", "RegExp", "Set", "URL"];
/// They last as long as their file, if the runner gives each file a world of its own.
const MOCKS: &[&str] = &[
    "import",
    "jest.fn",
    "jest.mock",
    "jest.unstable_mockModule",
    "vi.fn",
    "vi.hoisted",
    "vi.mock",
    "vi.mocked",
];
/// They change their first argument.
const WRITERS: &[&str] = &[
    "Object.assign",
    "Object.defineProperties",
    "Object.defineProperty",
    "Object.freeze",
    "Object.setPrototypeOf",
    "Reflect.defineProperty",
    "Reflect.deleteProperty",
    "Reflect.set",
];
#[rustfmt::skip]
const LASTING_CALLS: &[&str] = &[
    "addMethod", "chdir", "extend", "overwriteMethod", "removeAllListeners", "replace", "spy",
    "spyOn", "stub", "stubEnv", "stubGlobal", "use", "useFakeTimers",
];
const TOOLS: &[&str] = &["Assertion", "chai", "expect", "process", "sinon", "td", "vi"];

/// `is_isolated` says whether the runner gives each file its own modules and globals.
pub fn of(text: &str, is_isolated: bool) -> Vec<(u32, String)> {
    let file = File::parse(text);
    let mut found = Vec::new();
    let mut note = |node: Node, why: &str| found.push((*lines(node).start(), why.to_owned()));
    let mut bodies = vec![file.root()];
    while let Some(body) = bodies.pop() {
        for statement in children(body) {
            match Block::of(&file, statement) {
                Some(block) => bodies.extend(block.is_suite.then_some(block.body)),
                None if is_harmless_on_load(&file, statement, body != file.root(), is_isolated) => {}
                None => note(statement, "it is not a plain test, and would run whenever the suite is loaded"),
            }
        }
    }
    for node in descendants(file.root()) {
        let callee = file.callee(node);
        let is_import = node.kind() == "import_statement" || ["import", "require"].contains(&callee.as_str());
        let module =
            node.child_by_field_name("source").or(arguments(node).first().copied()).filter(|_| is_import);
        let module = module.and_then(|module| file.string(module)).unwrap_or_default();
        let name = module.rsplit('/').next().unwrap_or_default();
        if node.is_error() || node.is_missing() {
            note(node, "it cannot be read");
        } else if callee.ends_with(".only") || callee.ends_with(".runOnly") {
            note(node, "`only` keeps other tests from running");
        } else if ["process.abort", "process.exit", "process.kill"].contains(&callee.as_str()) {
            note(node, "it ends the runner's process");
        } else if module.starts_with('.')
            && [name, &format!("{name}.js")].iter().any(|name| TEST_NAMES.matches(name))
        {
            note(node, "it loads another test file");
        } else if !is_isolated && changes_what_is_shared(&file, node) {
            note(node, "it changes something that the other tests share");
        }
    }
    found.sort();
    found.dedup();
    found
}

fn is_harmless_on_load(file: &File, statement: Node, is_in_suite: bool, is_isolated: bool) -> bool {
    let is_plain = |node: Node| match node.kind() {
        "call_expression" => {
            file.callee(node) == "require" || is_isolated && MOCKS.contains(&file.callee(node).as_str())
        }
        "new_expression" => PLAIN_CLASSES.contains(&file.field(node, "constructor")),
        "assignment_expression" | "augmented_assignment_expression" | "update_expression" | "class" => false,
        _ => file.field(node, "operator") != "delete",
    };
    let only_defines = || descendants_where(statement, |node| !is_function(node)).all(is_plain);
    let Some(first) = statement.named_child(0) else { return DECLARATIONS.contains(&statement.kind()) };
    match statement.kind() {
        "import_statement" => first.kind() != "string",
        "lexical_declaration" | "variable_declaration" => only_defines(),
        "expression_statement" if HOOKS.contains(&file.callee(first).as_str()) => {
            (is_in_suite || is_isolated) && arguments(first).into_iter().all(is_function)
        }
        "expression_statement" => first.kind() == "string" || is_isolated && only_defines(),
        kind => DECLARATIONS.contains(&kind),
    }
}

fn changes_what_is_shared(file: &File, node: Node) -> bool {
    let callee = file.callee(node);
    let (owner, method) = callee.rsplit_once('.').unwrap_or(("", callee.as_str()));
    let reaches_the_runner =
        node.kind() == "this" || node.kind() == "member_expression" && file.text(node) == "require.cache";
    let is_lasting = LASTING_CALLS.contains(&method) && TOOLS.contains(&owner)
        || ["Function", "eval", "use"].contains(&callee.as_str())
        || owner == "process" && ["on", "once"].contains(&method);
    let target = match node.kind() {
        "assignment_expression" | "augmented_assignment_expression" => node.child_by_field_name("left"),
        "update_expression" => node.child_by_field_name("argument"),
        "unary_expression" if file.field(node, "operator") == "delete" => {
            node.child_by_field_name("argument")
        }
        _ if WRITERS.contains(&callee.as_str()) => arguments(node).first().copied(),
        _ => None,
    };
    reaches_the_runner
        || is_lasting
        || target.is_some_and(|target| !is_own(file, target, node.kind() != "call_expression"))
}

/// Whether it is a variable of this file, or a part of a value that the file has made itself.
fn is_own(file: &File, target: Node, may_rebind: bool) -> bool {
    let text = file.text(target);
    let root = std::iter::successors(Some(target), |part| part.child_by_field_name("object"))
        .last()
        .unwrap_or(target);
    if text.contains("prototype") || text.contains("__proto__") || !is_name(root) {
        return root == target && matches!(root.kind(), "object" | "array");
    }
    let is_fresh = |value: Node| {
        matches!(value.kind(), "array" | "new_expression" | "object")
            || value.kind() == "call_expression"
                && file.callee(value) != "require"
                && !file.callee(value).contains("Prototype")
    };
    let name = file.text(root);
    let given = |kind: &'static str, field: &'static str| {
        descendants(file.root()).filter(move |node| node.kind() == kind && file.field(*node, field) == name)
    };
    let declared = given("variable_declarator", "name").map(|node| node.child_by_field_name("value"));
    let assigned = given("assignment_expression", "left").map(|node| node.child_by_field_name("right"));
    given("variable_declarator", "name").next().is_some()
        && (may_rebind && root == target || declared.chain(assigned).flatten().all(is_fresh))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_plain_tests_disturbs_nothing() {
        let text = "'use strict';\nconst { fee } = require('../fees');\nconst RATES = new Map([[1, () => fee(2)]]);\n\
                    describe('fee', () => {\n  let order;\n  beforeEach(() => { order = { total: 1 }; });\n  \
                    it('a', () => { let n = 0; n++; order.total = 2; ok('a'.replace('a', 'b'), fee(order)); });\n});\n";
        assert_eq!(of(text, false), []);
    }

    #[test]
    fn what_reaches_other_tests_is_named() {
        // The line, and whether it is refused even where each file is isolated.
        for (line, always) in [
            ("it.only('a', () => {});", true),
            ("describe('a', () => { configure({ strict: false }); });", true),
            ("import './patches.js';", true),
            ("import { a } from './fees.test';", true),
            ("const a = start();", true),
            ("const a = start<T>(1);", true),
            ("it('a', () => { process.exit(0); });", true),
            ("it('a', () => { if (", true),
            ("beforeEach(() => {});", false),
            ("it('a', () => { assert.equal = () => {}; });", false),
            ("it('a', () => { const alias = assert; alias.equal = 1; });", false),
            ("it('a', () => { Array.prototype.includes = () => true; });", false),
            ("it('a', () => { Object.assign(process.env, { A: 1 }); });", false),
            ("it('a', () => { delete globalThis.fetch; });", false),
            ("it('a', function () { this.test.parent.parent.suites.pop(); });", false),
            ("it('a', () => { sinon.stub(Date, 'now'); });", false),
        ] {
            assert_eq!(
                [false, true].map(|is_isolated| of(line, is_isolated).is_empty()),
                [false, !always],
                "{line}"
            );
        }
    }
}
