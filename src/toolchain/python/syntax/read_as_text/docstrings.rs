//! Docstrings, which a program may read as it runs.

use std::collections::HashMap;

use super::super::repository::observers::DEFINITIONS;
use super::super::safe::{Setting, strings};
use super::super::tree::{Node, Tree};
use crate::toolchain::syntax::Remark;

/// The first docstring that changes, if something may read it.
pub fn read_docstring(setting: Setting) -> Option<Remark> {
    let old = by_name(setting.old);
    let new = by_name(setting.new);
    owners(setting.new).find_map(|owner| {
        let name = name(owner);
        let before = old.get(&name).filter(|before| **before != new[&name])?;
        let has_examples = before.iter().flatten().any(|text| text.contains(">>>"));
        let examples = has_examples.then(|| "its examples may be run".to_owned());
        let first_line =
            |texts: &[Option<String>]| Some(texts[0].as_ref()?.trim().lines().next()?.to_owned());
        let is_the_summary = owner.kind() == "module"
            && first_line(before).is_some()
            && first_line(before) != first_line(&new[&name]);
        let summary = || is_the_summary.then(|| "a build tool may publish its first line".to_owned());
        let reader = examples.or_else(summary).or_else(|| setting.repository.observer(&DEFINITIONS))?;
        Some(Remark { line: owner.line(), description: format!("a docstring changes, and {reader}") })
    })
}

fn name(owner: Node<'_>) -> Vec<&str> {
    owner.ancestors().filter_map(|outer| Some(outer.field("name")?.text())).collect()
}

fn owners(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    tree.root()
        .walk()
        .filter(|node| matches!(node.kind(), "module" | "function_definition" | "class_definition"))
}

/// Definitions that share a name, such as a getter and its setter, have their docstrings in order.
fn by_name(tree: &Tree) -> HashMap<Vec<&str>, Vec<Option<String>>> {
    let mut docstrings: HashMap<_, Vec<_>> = HashMap::new();
    for owner in owners(tree) {
        docstrings.entry(name(owner)).or_default().push(docstring(owner.field("body").unwrap_or(owner)));
    }
    docstrings
}

fn docstring(body: Node) -> Option<String> {
    let text = body.all_children().next().filter(Node::is_docstring)?.children().pop()?;
    let mut prefixes =
        text.walk().filter(|part| part.kind() == "string_start").filter_map(|part| part.token());
    let is_plain = prefixes.all(|prefix| !prefix.contains(['f', 'b']));
    is_plain.then(|| strings::value(text).unwrap_or_else(|| text.text().to_owned()))
}
