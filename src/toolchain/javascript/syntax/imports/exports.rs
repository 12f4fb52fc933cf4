//! The names that a file gives to other code. Nothing in the repository shows who else uses them.

use std::collections::BTreeSet;

use super::statements::spelling;
use crate::toolchain::javascript::syntax::repository::Repository;
use crate::toolchain::javascript::syntax::tree::{Node, Tree};
use crate::toolchain::syntax::Sources;

pub fn hazard(old: &Tree, new: &Tree, sources: &Sources) -> Option<String> {
    if old.source.is_empty() || new.source.is_empty() {
        return None;
    }
    if old.is_es_module() != new.is_es_module() {
        return Some(
            "an `import` or an `export` is what makes the file a strict module, with names of its own".into(),
        );
    }
    let (before, after) = (exported(old), exported(new));
    if let Some(name) = before.difference(&after).next() {
        return Some(format!("`{name}` is no longer exported, and other code may need it"));
    }
    if let Some(name) = after.difference(&before).next() {
        return Some(format!("`{name}` is now exported, and a framework or an `export *` may pick it up"));
    }
    if as_node_reads_them(old) != as_node_reads_them(new) {
        return Some("Node finds the names in `module.exports` by their spelling, and that changes".into());
    }
    let (before, after) = (top_level_names(old), top_level_names(new));
    let lost = before.difference(&after).next().filter(|_| may_be_a_script(old, sources))?;
    Some(format!("`{lost}` is gone, and a page or another script may use it as a global"))
}

/// Whether a page may load it with a plain `<script>`, which makes its top-level names global.
pub fn may_be_a_script(tree: &Tree, sources: &Sources) -> bool {
    let is_commonjs = ["require", "module", "exports"].iter().any(|name| !tree.mentions(name).is_empty());
    !tree.is_es_module() && (!is_commonjs || Repository::new(sources).page_with(&tree.path).is_some())
}

/// How each member of `module.exports = {…}` starts. Node stops at the first whose value is more than a name.
fn as_node_reads_them(tree: &Tree) -> Vec<String> {
    let is_exported = |node: &Node| node.field("left").is_some_and(|left| left.text() == "module.exports");
    let objects = tree.root().walk().filter(is_exported).filter_map(|assignment| assignment.field("right"));
    let members = objects.filter(|value| value.kind() == "object").flat_map(|object| object.operands());
    let start = |member: Node| match member.field("key").zip(member.field("value")) {
        Some((key, value)) if key.text() == value.text() => key.text().to_owned(),
        _ => member.text().split(['(', '{']).next().unwrap_or_default().split_whitespace().collect(),
    };
    members.map(start).collect()
}

fn top_level_names(tree: &Tree) -> BTreeSet<&str> {
    let declared = tree.root().walk().filter(|node| node.is_variable() && node.scope() == Some(tree.root()));
    declared.map(|name| name.text()).collect()
}

fn exported(tree: &Tree) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for node in tree.root().walk() {
        match node.kind() {
            "export_statement" => names.extend(exported_by(node)),
            "assignment_expression" => {
                names.extend(assigned_exports(node).into_iter().flatten().map(str::to_owned))
            }
            _ => {}
        }
    }
    names
}

fn exported_by(statement: Node) -> Vec<String> {
    if statement.has("default") {
        return vec!["default".to_owned()];
    }
    if let Some(declaration) = statement.field("declaration") {
        let after_declare =
            declaration.all_children().last().filter(|_| declaration.kind() == "ambient_declaration");
        let declaration = after_declare.unwrap_or(declaration);
        let targets = declaration.all_children().filter(|part| part.kind() == "variable_declarator");
        let targets =
            targets.chain([declaration]).filter_map(|part| part.field("name")).flat_map(|name| name.walk());
        let is_name = |node: &Node| node.kind().contains("identifier") && node.role() != "key";
        return targets.filter(is_name).map(|name| name.text().to_owned()).collect();
    }
    let from =
        statement.field("source").map_or(String::new(), |source| format!(" from {}", spelling(source)));
    let names = statement.walk().filter_map(|part| match part.kind() {
        "export_specifier" => part.field("alias").or(part.field("name")).map(spelling),
        "namespace_export" => part.operands().last().copied().map(spelling),
        "*" if part.parent() == Some(statement) => Some("*"),
        _ => None,
    });
    names.map(|name| format!("{name}{from}")).collect()
}

/// By `exports.a = …`, `module.exports.a = …` or `module.exports = { a }`.
fn assigned_exports(assignment: Node<'_>) -> Option<Vec<&str>> {
    let target = assignment.field("left")?;
    if target.global_name().as_deref() == Some("module.exports") {
        let value = assignment.field("right").filter(|value| value.kind() == "object");
        let members = value.map(|object| object.operands()).unwrap_or_default().into_iter();
        let keys = members.filter(|member| member.kind() != "spread_element");
        let keys =
            keys.map(|member| spelling(member.field("key").or(member.field("name")).unwrap_or(member)));
        return Some(keys.chain(["module.exports"]).collect());
    }
    target.field("object")?.global_name().filter(|name| name == "exports" || name == "module.exports")?;
    let index = || target.field("index")?.string_value();
    Some(vec![target.field("property").map(|name| name.text()).or_else(index)?])
}
