//! Takes tests out of a new file, and then whatever only they used.

use tree_sitter::Node;

use super::nodes::{File, children, descendants, descendants_where, is_name};
use super::outline::{Block, test_blocks};
use crate::toolchain::syntax::Splice;

pub fn without(text: &str, names: &[&str]) -> String {
    let file = File::parse(text);
    let dropped = test_blocks(&file).into_iter().filter(|(name, _)| names.contains(&name.as_str()));
    let cuts: Vec<Splice> = dropped.map(|(_, block)| cut_statement(block.statement)).collect();
    let mut text = Splice::apply_all(text, &cuts);
    while let Some(cut) = first_unused(&File::parse(&text)) {
        text = Splice::apply_all(&text, &[cut]);
    }
    if text.trim().is_empty() { String::new() } else { format!("{}\n", text.trim()) }
}

fn first_unused(file: &File) -> Option<Splice> {
    if file.root().has_error() {
        return None;
    }
    // Markup uses `React` without naming it.
    let is_unused = |name: Node| {
        let mut mentions =
            descendants(file.root()).filter(|node| is_name(*node) && file.text(*node) == file.text(name));
        is_name(name) && file.text(name) != "React" && mentions.nth(1).is_none()
    };
    let is_test = |node: Node| Block::of(file, node).is_some_and(|block| !block.is_suite);
    for node in descendants_where(file.root(), |node| !is_test(node)) {
        let name = node.child_by_field_name("alias").or(node.child_by_field_name("name"));
        let is_idle = match node.kind() {
            "function_declaration" | "import_specifier" => name.is_some_and(is_unused),
            "variable_declarator" => name.is_some_and(|name| is_unused(name) || is_empty(name)),
            "shorthand_property_identifier_pattern" => is_unused(node),
            "import_statement" => children(node).first().is_some_and(|clause| {
                clause.kind() == "import_clause"
                    && descendants(*clause).filter(|part| is_name(*part)).all(is_unused)
            }),
            _ => Block::of(file, node)
                .is_some_and(|block| block.is_suite && !descendants(block.body).any(is_test)),
        };
        if !is_idle {
            continue;
        }
        return Some(match node.parent() {
            Some(parent) if node.kind() == "variable_declarator" && children(parent).len() == 1 => {
                cut_statement(parent)
            }
            _ if node.kind().ends_with("_statement") || node.kind() == "function_declaration" => {
                cut_statement(node)
            }
            _ => cut_item(node),
        });
    }
    None
}

fn is_empty(pattern: Node) -> bool {
    pattern.kind() == "object_pattern" && pattern.named_child_count() == 0
}

/// With the comments above it, and the blank lines that set it off.
fn cut_statement(statement: Node) -> Splice {
    let mut first = statement;
    while let Some(comment) =
        first.prev_sibling().filter(|node| node.kind() == "comment" && node.start_byte() > 0)
    {
        first = comment;
    }
    let (start, end) = match (first.prev_named_sibling(), statement.next_named_sibling()) {
        (Some(before), _) => (before.end_byte(), statement.end_byte()),
        (None, next) => (first.start_byte(), next.map_or(statement.end_byte(), |next| next.start_byte())),
    };
    Splice { bytes: start..end, text: String::new() }
}

/// One of a list, with its comma.
fn cut_item(item: Node) -> Splice {
    let comma = item.next_sibling().filter(|next| next.kind() == ",");
    let bytes = match (item.prev_named_sibling(), item.next_named_sibling()) {
        (_, Some(next)) => item.start_byte()..next.start_byte(),
        (Some(before), None) => before.end_byte()..item.end_byte(),
        (None, None) => item.start_byte()..comma.unwrap_or(item).end_byte(),
    };
    Splice { bytes, text: String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_a_dropped_test_used_goes_with_it() {
        let text = "import { describe, it } from 'vitest';\nimport { a, b } from './m';\nimport * as fs from 'fs';\n\n\
                    const { c } = require('c');\nfunction helper() { return b(fs, c); }\n\n\
                    describe('x', () => {\n  it('one', () => helper());\n});\n\n// Why.\nit('two', () => b());\n\nit('three', () => a());\n";
        assert_eq!(
            without(text, &["x > one", "two"]),
            "import { it } from 'vitest';\nimport { a } from './m';\n\nit('three', () => a());\n"
        );
        assert_eq!(without(text, &[]), text);
    }
}
