//! Docstrings, which a program may read as it runs.

use super::super::repository::observers::DEFINITIONS;
use super::super::safe::{Setting, strings};
use super::super::tree::{Node, Tree};
use crate::toolchain::syntax::Remark;

/// The first docstring that changes, if something may read it.
pub fn read_docstring(setting: Setting) -> Option<Remark> {
    let old = all(setting.old);
    let new = all(setting.new);
    // Definitions that share a name, such as a getter and its setter, are compared in their order.
    let texts = |all: &[(Node, Option<String>)], owner: Node| -> Vec<Option<String>> {
        all.iter().filter(|(other, _)| name(*other) == name(owner)).map(|(_, text)| text.clone()).collect()
    };
    let mut changed = new.iter().filter(|(owner, _)| {
        let before = texts(&old, *owner);
        !before.is_empty() && before != texts(&new, *owner)
    });
    changed.find_map(|(owner, _)| {
        let has_examples = texts(&old, *owner).iter().flatten().any(|text| text.contains(">>>"));
        let examples = has_examples.then(|| "its examples may be run".to_owned());
        let reader = examples.or_else(|| setting.repository.observer(&DEFINITIONS))?;
        Some(Remark { line: owner.line(), description: format!("a docstring changes, and {reader}") })
    })
}

fn name(owner: Node<'_>) -> Vec<&str> {
    owner.ancestors().filter_map(|outer| Some(outer.field("name")?.text())).collect()
}

/// The module, and each class and function, with its docstring.
fn all(tree: &Tree) -> Vec<(Node<'_>, Option<String>)> {
    let owners = tree
        .root()
        .walk()
        .filter(|node| matches!(node.kind(), "module" | "function_definition" | "class_definition"));
    owners.map(|owner| (owner, docstring(owner.field("body").unwrap_or(owner)))).collect()
}

fn docstring(body: Node) -> Option<String> {
    let text = body.all_children().next().filter(Node::is_docstring)?.children().pop()?;
    let mut prefixes =
        text.walk().filter(|part| part.kind() == "string_start").filter_map(|part| part.token());
    let is_plain = prefixes.all(|prefix| !prefix.contains(['f', 'b']));
    is_plain.then(|| strings::value(text).unwrap_or_else(|| text.text().to_owned()))
}
