//! The lines of each statement that Python executes. No `# pragma: no cover` hides one.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use tree_sitter::{Node, Parser};

pub fn spans(source: &str) -> Result<Vec<RangeInclusive<u32>>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into())?;
    let tree = parser.parse(source, None).context("the parser gave up")?;
    let mut spans = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        if runs(node, &children) {
            let colon = node.children(&mut node.walk()).find(|child| child.kind() == ":");
            let lines = (node.start_position().row, colon.unwrap_or(node).end_position().row);
            spans.push(lines.0 as u32 + 1..=lines.1 as u32 + 1);
        }
        pending.extend(
            children.into_iter().rev().filter(|child| child.kind() == "block" || is_statement(*child)),
        );
    }
    Ok(spans)
}

fn is_statement(node: Node) -> bool {
    let kind = node.kind();
    kind == "decorator"
        || ["_statement", "_definition", "_clause"].iter().any(|ending| kind.ends_with(ending))
}

fn runs(node: Node, children: &[Node]) -> bool {
    match node.kind() {
        "decorated_definition" | "else_clause" | "finally_clause" | "with_clause" | "if_clause" => false,
        "global_statement" | "nonlocal_statement" => false,
        "expression_statement" => !matches!(children, [only] if match only.kind() {
            "string" | "concatenated_string" | "ellipsis" => true,
            "assignment" => only.child_by_field_name("right").is_none(),
            _ => false,
        }),
        _ => is_statement(node),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_and_simple_statements_count_and_docstrings_do_not() {
        let source = "@cache\ndef f(\n    a,\n):\n    'Doc.'\n    b: int\n    if a:\n        return [\n            1,\n        ]\n    else:\n        pass  # no\n";
        assert_eq!(spans(source).unwrap(), [1..=1, 2..=4, 7..=7, 8..=10, 12..=12]);
    }
}
