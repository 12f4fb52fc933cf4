//! Puts a counter before each statement of a source file.
//!
//! The counters pass through any compiler or bundler with the code, so coverage needs no source map and no plugin of
//! the runner's. They keep every line where it is, and every type as it is.

use std::ops::RangeInclusive;

use tree_sitter::Node;

use crate::toolchain::javascript::syntax::parse_raw;
use crate::toolchain::syntax::Splice;

#[rustfmt::skip]
const NO_CODE: &[&str] = &[
    "ambient_declaration", "comment", "empty_statement", "function_signature", "hash_bang_line", "html_comment",
    "interface_declaration", "type_alias_declaration",
];
/// They take effect before the first statement around them, and nothing may part a function from its overloads.
const HOISTED: &[&str] = &["function_declaration", "generator_function_declaration", "import_statement"];
const LISTS: &[&str] = &["program", "statement_block", "switch_case", "switch_default"];
const WITH_A_BODY: &[&str] =
    &["do_statement", "for_in_statement", "for_statement", "while_statement", "with_statement"];
/// The counter of the file itself.
const LOADED: usize = 0;

pub struct Counted {
    pub text: String,
    /// In order. Of a statement that holds others, only the lines before those count.
    pub statements: Vec<Statement>,
}

pub struct Statement {
    pub lines: RangeInclusive<u32>,
    pub counter: usize,
}

enum Task<'a> {
    /// A node, its parent, and the statement that it is part of.
    Visit(Node<'a>, Node<'a>, Option<usize>),
    Close(Splice),
}

/// `None` if the file cannot be parsed. `number` tells its counters from those of other files.
pub fn add(path: &str, source: &str, number: usize) -> Option<Counted> {
    let tree = Some(parse_raw(path, source)).filter(|tree| !tree.root_node().has_error())?;
    let root = tree.root_node();
    let is_typed = path.ends_with("ts") || path.ends_with("tsx");
    let global = if is_typed { "(globalThis as any)" } else { "/** @type {any} */ (globalThis)" };
    // A stripped type takes the semicolon after it along, and a bracket would then continue the line before.
    let count = |counter: usize| format!("void {global}.__greenkeepRan?.({number}, {counter})");

    let top = children(root);
    let is_preamble = |node: &Node| node.is_extra() || node.kind() == "hash_bang_line" || is_directive(*node);
    let first = top.iter().find(|node| !is_preamble(node)).map_or(0, Node::start_byte);
    let mut splices = vec![Splice::insert(first, format!(";{};", count(LOADED)))];
    let mut statements: Vec<Statement> = Vec::new();
    let mut tasks: Vec<Task> = top.iter().rev().map(|node| Task::Visit(*node, root, None)).collect();
    while let Some(task) = tasks.pop() {
        let (node, parent, mut around) = match task {
            Task::Visit(node, parent, around) => (node, parent, around),
            Task::Close(splice) => {
                splices.push(splice);
                continue;
            }
        };
        if is_no_code(node, source) {
            continue;
        }
        let is_hoisted = HOISTED.contains(&declaration(node).kind());
        let counter = if is_hoisted { LOADED } else { statements.len() + 1 };
        let call = count(counter);
        let is_field = |name: &str| parent.child_by_field_name(name) == Some(node);
        let is_only_body = parent.kind() == "else_clause"
            || parent.kind() == "if_statement" && is_field("consequence")
            || WITH_A_BODY.contains(&parent.kind()) && is_field("body");
        let wrapping = if is_hoisted {
            (parent == root).then(Default::default)
        } else if node.kind() == "statement_block" {
            None
        } else if parent.kind() == "arrow_function" && is_field("body") {
            Some((format!("({call}, "), ")".to_owned()))
        } else if is_only_body {
            Some((format!("{{{call};"), "}".to_owned()))
        } else if !LISTS.contains(&parent.kind()) || is_field("value") {
            None
        } else if source[node.byte_range()].starts_with("super(") {
            // TypeScript may insist that it comes first.
            Some((String::new(), format!(";{call};")))
        } else {
            Some((format!(";{call};"), String::new()))
        };
        if let Some((before, after)) = wrapping {
            let line = |node: Node| node.start_position().row as u32 + 1;
            if let Some(outer) = around.map(|index| &mut statements[index].lines) {
                let last = if parent.kind() == "statement_block" { line(parent) } else { line(node) - 1 };
                *outer = *outer.start()..=last.clamp(*outer.start(), *outer.end());
            }
            let last = last_token(node);
            around = Some(statements.len());
            statements.push(Statement { lines: line(node)..=last.end_position().row as u32 + 1, counter });
            splices.push(Splice::insert(node.start_byte(), before));
            tasks.push(Task::Close(Splice::insert(last.end_byte(), after)));
        }
        tasks.extend(children(node).into_iter().rev().map(|child| Task::Visit(child, node, around)));
    }
    let text = if statements.is_empty() { source.to_owned() } else { Splice::apply_all(source, &splices) };
    Some(Counted { text, statements })
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// What an `export` declares, or else the node itself.
fn declaration(node: Node<'_>) -> Node<'_> {
    node.child_by_field_name("declaration").unwrap_or(node)
}

fn is_directive(node: Node) -> bool {
    node.kind() == "expression_statement" && node.named_child(0).is_some_and(|only| only.kind() == "string")
}

fn is_no_code(node: Node, source: &str) -> bool {
    let is_only_types = ["import_statement", "export_statement"].contains(&node.kind())
        && node.child(1).is_some_and(|word| !word.is_named() && &source[word.byte_range()] == "type");
    NO_CODE.contains(&declaration(node).kind()) || is_directive(node) || is_only_types
}

/// A statement with no semicolon takes in the comment that follows it.
fn last_token<'t>(mut node: Node<'t>) -> Node<'t> {
    let last_part = |node: Node<'t>| node.children(&mut node.walk()).filter(|child| !child.is_extra()).last();
    while let Some(last) = last_part(node) {
        node = last;
    }
    node
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(path: &str, source: &str) -> (String, Vec<RangeInclusive<u32>>) {
        let Counted { text, statements } = add(path, source, 7).unwrap();
        assert!(!parse_raw(path, &text).root_node().has_error(), "{text}");
        let text = text.replace("/** @type {any} */ (globalThis)", "").replace("(globalThis as any)", "");
        (
            text.replace("void .__greenkeepRan?.(7, ", "C("),
            statements.into_iter().map(|it| it.lines).collect(),
        )
    }

    #[test]
    fn each_statement_and_arrow_body_gets_a_counter_on_its_own_line() {
        let source = "#!/bin/node\n'use strict'\nfunction f(a) {\n  if (a) return // no\n  else a.map((b) =>\n    b + 1)\n}\n";
        let (text, lines) = counted("a.js", source);
        assert_eq!(
            text,
            "#!/bin/node\n'use strict'\n;C(0);function f(a) {\n  ;C(2);if (a) {C(3);return} // no\n  \
             else {C(4);a.map((b) =>\n    (C(5), b + 1))}\n}\n"
        );
        assert_eq!(lines, [3..=3, 4..=4, 4..=4, 5..=5, 6..=6]);
    }

    #[test]
    fn types_are_no_code_and_overloads_stay_together() {
        let types = "import type { A } from 'a';\nexport interface B {}\ndeclare global { var c: 1 }\n";
        assert_eq!(counted("a.ts", types), (types.to_owned(), vec![]));
        let source = "export function f(): void;\nexport function f() {}\nclass A extends B { constructor() { super() } }";
        assert_eq!(
            counted("a.ts", source).0,
            ";C(0);export function f(): void;\nexport function f() {}\n\
             ;C(2);class A extends B { constructor() { super();C(3); } }"
        );
        assert!(add("a.js", "if (", 0).is_none());
    }
}
