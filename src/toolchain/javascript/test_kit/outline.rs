//! The functions of a module, and the tests of a test file.

use tree_sitter::Node;

use super::nodes::{File, arguments, children, descendants, descendants_where, is_function, lines};
use super::recording::is_literal;
use crate::toolchain::test_kit::{Function, WrittenTest};

const INPUT_AND_OUTPUT: &[&str] =
    &["console", "document", "fetch", "localStorage", "process", "setTimeout", "window"];

/// A `describe` or a test, with a title that is written out.
pub struct Block<'t> {
    pub statement: Node<'t>,
    pub is_suite: bool,
    title: String,
    pub body: Node<'t>,
}

impl<'t> Block<'t> {
    pub fn of(file: &File, statement: Node<'t>) -> Option<Self> {
        let mut call = statement.named_child(0).filter(|_| statement.kind() == "expression_statement")?;
        if call.kind() == "await_expression" || file.field(call, "operator") == "void" {
            call = call.named_child(0)?;
        }
        let is_suite = match file.callee(call).as_str() {
            "describe" | "suite" | "context" => true,
            "it" | "test" => false,
            _ => return None,
        };
        let [title, function] = arguments(call)[..] else { return None };
        let body = function.child_by_field_name("body").filter(|_| is_function(function))?;
        let has_statements = body.kind() == "statement_block";
        (has_statements || !is_suite).then_some(Self {
            statement,
            is_suite,
            title: file.string(title)?,
            body,
        })
    }
}

/// Each with the name that its id has.
pub fn test_blocks<'t>(file: &'t File) -> Vec<(String, Block<'t>)> {
    fn visit<'t>(file: &File, body: Node<'t>, above: &str, found: &mut Vec<(String, Block<'t>)>) {
        for block in children(body).into_iter().filter_map(|statement| Block::of(file, statement)) {
            let path = format!("{above}{}", block.title);
            if block.is_suite {
                visit(file, block.body, &format!("{path} > "), found);
                continue;
            }
            let mut names = [path.clone()].into_iter().chain((2..).map(|number| format!("{path} #{number}")));
            let name = names.find(|name| found.iter().all(|(taken, _)| taken != name)).unwrap_or_default();
            found.push((name, block));
        }
    }
    let mut found = Vec::new();
    visit(file, file.root(), "", &mut found);
    found
}

pub fn tests(text: &str) -> Vec<WrittenTest> {
    let file = File::parse(text);
    let imports = file.imports();
    let asserting =
        imports.iter().filter(|import| import.module.contains("assert") || import.module == "chai");
    let asserting: Vec<&str> =
        asserting.flat_map(|import| import.names.iter().copied()).chain(["assert", "expect"]).collect();
    let is_check = |node: Node| {
        let callee = file.callee(node);
        let head = callee.trim_start_matches("t.").split('.').next().unwrap_or_default();
        // `expect(value)` checks nothing until a matcher follows.
        let is_whole =
            callee != "expect" || node.parent().is_some_and(|outer| outer.kind() == "member_expression");
        asserting.contains(&head)
            && is_whole
            && arguments(node).iter().any(|given| !is_literal(&file, *given))
    };
    let test = |(name, block): (String, Block)| WrittenTest {
        name,
        lines: lines(block.statement),
        asserts: descendants(block.body).any(is_check),
    };
    test_blocks(&file).into_iter().map(test).collect()
}

/// Those with a name, but for the ones nested in them.
pub fn functions(source: &str) -> Vec<Function> {
    let file = File::parse(source);
    let name_of = |node: Node| {
        let parent = node.parent().filter(|_| is_function(node))?;
        let by_place = match parent.kind() {
            "variable_declarator" | "public_field_definition" => file.field(parent, "name"),
            "field_definition" => file.field(parent, "property"),
            "pair" => file.field(parent, "key"),
            "assignment_expression" => file.field(parent, "left"),
            "export_statement" => "default",
            _ => "",
        };
        [file.field(node, "name"), by_place].into_iter().find(|name| !name.is_empty())
    };
    let outermost = descendants_where(file.root(), |node| name_of(node).is_none());
    outermost
        .filter_map(|node| Some(Function { name: name_of(node)?.to_owned(), lines: lines(node) }))
        .collect()
}

/// Those that use no package and nothing of the world. It only orders work, so a guess will do.
pub fn pure_functions(source: &str) -> Vec<Function> {
    let file = File::parse(source);
    let foreign = file.imports().into_iter().filter(|import| !import.module.starts_with('.'));
    let impure: Vec<&str> =
        foreign.flat_map(|import| import.names).chain(INPUT_AND_OUTPUT.iter().copied()).collect();
    let is_impure = |node: &Node| {
        node.kind() == "await_expression" || node.kind() == "identifier" && impure.contains(&file.text(*node))
    };
    let uses: Vec<u32> =
        descendants(file.root()).filter(is_impure).map(|node| *lines(node).start()).collect();
    let mut functions = functions(source);
    functions.retain(|function| !uses.iter().any(|line| function.lines.contains(line)));
    functions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_named_as_their_ids_are_and_a_check_of_nothing_is_none() {
        let text = "import { equal } from 'node:assert';\ndescribe('fee', () => {\n  it('it\\'s', () => equal(f(), 1));\n  \
                    it(\"it's\", () => { expect(f()); expect(1).toBe(1); });\n});\ntest(`top`, () => { expect(f()).toBe(1) });";
        let found: Vec<_> = tests(text).into_iter().map(|test| (test.name, test.asserts)).collect();
        let names = [("fee > it's", true), ("fee > it's #2", false), ("top", true)];
        assert_eq!(found, names.map(|(name, asserts)| (name.to_owned(), asserts)));
    }

    #[test]
    fn a_function_is_pure_unless_it_uses_the_world() {
        let source = "import fs from 'fs';\nimport { fee } from './fees';\n\
                      export const slug = (a: string) => { const inner = () => 1; return fee(a) };\n\
                      class Store { load() { return fs.readFileSync('a') }\n size() { return 1 } }\n\
                      export default async function () { await 1 }\n";
        let names = |found: Vec<Function>| Vec::from_iter(found.into_iter().map(|function| function.name));
        assert_eq!(names(functions(source)), ["slug", "load", "size", "default"]);
        assert_eq!(names(pure_functions(source)), ["slug", "size"]);
    }
}
