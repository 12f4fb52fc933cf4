//! Rewrites of exports and labels, and statements that do nothing.

use super::super::erasure::is_erased;
use super::super::pattern::Captures;
use super::super::repository::Repository;
use super::super::tree::{Node, Tree};
use super::{comparing, fits};

pub(super) fn unused_label<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let label =
        old.field("label").filter(|_| old.kind() == "labeled_statement" && new.kind() != old.kind())?;
    // Svelte and other compilers give `$:` a meaning.
    fits(label.text() != "$" && old.walk().filter(|part| part.shape() == label.shape()).count() == 1)?;
    Some(comparing(old.field("body").filter(Node::is_loop)?, new))
}

pub(super) fn dropped_use_strict<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let ([statement], []) = (old, new) else { return None };
    fits(
        statement
            .children()
            .first()
            .is_some_and(|text| text.is_directive() && text.token() == Some("'use strict'")),
    )
}

/// Once its types are erased, a TypeScript file may be left with only CommonJS.
pub(super) fn is_strict_as_a_module(tree: &Tree) -> bool {
    let exports_a_value = |statement: Node| statement.kind() == "export_statement" && !statement.has("=");
    tree.is_es_module() && (!tree.is_typescript() || tree.root().children().into_iter().any(exports_a_value))
}

pub(super) fn dropped_debugger<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    fits(matches!((old, new), ([statement], []) if statement.kind() == "debugger_statement"))
}

/// One `export { … }` in another order or spelling. Captures as `dropped` what it no longer exports as a value, and as
/// `unloaded` the module that it then no longer loads.
pub(super) fn same_exports<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let list = |statement: &Node<'t>| {
        let clause = statement.all_children().find(|part| part.kind() == "export_clause")?;
        Some((clause.operands(), statement.field("source")))
    };
    let names = |specifier: &Node<'t>| {
        let name = specifier.field("name").map(|name| name.text());
        (name, specifier.field("alias").map(|alias| alias.text()).or(name))
    };
    let [statement] = old else { return None };
    let (before, source) = list(statement)?;
    let (after, new_source) = match new {
        [] => (Vec::new(), source),
        [statement] => list(statement)?,
        _ => return None,
    };
    let is_in =
        |specifier: &Node<'t>, list: &[Node<'t>]| list.iter().any(|other| names(other) == names(specifier));
    let has_same_source = source.map(|name| name.shape()) == new_source.map(|name| name.shape());
    let mut captures = fits(has_same_source && after.iter().all(|specifier| is_in(specifier, &before)))?;
    let dropped: Vec<Node> = before.into_iter().filter(|specifier| !is_in(specifier, &after)).collect();
    captures.add("dropped", &dropped);
    captures.add("unloaded", source.filter(|_| after.is_empty()).as_slice());
    Some(captures)
}

pub(super) fn is_only_a_type(specifier: Node, repository: Repository) -> bool {
    let declares_only_a_type = |tree: &Tree, name: &str| {
        let declarations =
            tree.root().all_children().map(|statement| statement.field("declaration").unwrap_or(statement));
        let mut types = declarations
            .filter(|node| matches!(node.kind(), "interface_declaration" | "type_alias_declaration"));
        // Any variable of that name, even in an export under another name, may be the value that is meant.
        let is_a_value = |node: Node| {
            node.kind() == "identifier"
                && node.text() == name
                && (node.declarer().is_some() || node.role() == "alias")
        };
        types.any(|node| node.field("name").is_some_and(|own| own.text() == name))
            && !tree.root().walk().any(is_a_value)
    };
    let Some(name) = specifier.field("name") else { return false };
    match specifier.statement().field("source") {
        Some(source) => {
            imported(source, repository).is_some_and(|tree| declares_only_a_type(&tree, name.text()))
        }
        None => declares_only_a_type(specifier.tree, name.text()),
    }
}

pub(super) fn only_has_types(source: Node, repository: Repository) -> bool {
    let is_type = |statement: Node| {
        is_erased(statement) || statement.kind() == "import_statement" && statement.has("type")
    };
    imported(source, repository).is_some_and(|tree| tree.root().all_children().all(is_type))
}

fn imported(source: Node, repository: Repository) -> Option<Tree> {
    repository.imported_file(&source.tree.path, source.string_value()?)
}
