//! What a module offers to other code: its names, and the parameters of its functions.

use std::collections::BTreeMap;

use super::super::names::has_word;
use super::super::repository::may_name_code;
use super::super::tree::{Node, Tree};
use crate::toolchain::syntax::Sources;

/// A public name may have users that the repository does not hold.
pub fn hazards(old: &Tree, new: &Tree, sources: &Sources) -> Vec<String> {
    let kept = offered(new);
    let imported: Vec<_> = new.imports().iter().map(|import| import.name.text()).collect();
    let is_mentioned = |name: &str| {
        let paths = sources.paths.iter().filter(|path| may_name_code(path));
        paths.filter_map(|path| (sources.read)(path)).any(|text| has_word(&text, name))
    };
    let hazard = |(full_name, parameters): (String, Vec<&str>)| {
        let name = full_name.rsplit('.').next().unwrap_or_default();
        let is_private = name.starts_with('_') && !name.ends_with("__");
        match kept.get(&full_name) {
            Some(now) if now.starts_with(&parameters) => None,
            Some(_) => Some(format!(
                "the parameters of `{full_name}` change, and no test can show that every caller still works"
            )),
            None if imported.contains(&full_name.as_str()) || is_private && !is_mentioned(name) => None,
            None => Some(format!("`{full_name}` is gone, and other code may use it")),
        }
    };
    offered(old).into_iter().filter_map(hazard).collect()
}

fn offered(tree: &Tree) -> BTreeMap<String, Vec<&str>> {
    let is_own_attribute = |node: &Node| node.field("object").is_some_and(|object| object.text() == "self");
    let is_offered = |node: &Node| match node.kind() {
        "identifier" => {
            let is_temporary =
                node.ancestors().any(|outer| outer.is_comprehension() || outer.kind() == "for_statement");
            node.is_bound_here()
                && node.function().is_none()
                && !node.is_parameter()
                && !is_temporary
                && (node.role() == "name" || node.statement().kind() == "expression_statement")
        }
        "attribute" => node.is_bound_here() && is_own_attribute(node),
        _ => false,
    };
    let names = tree.root().walk().filter(is_offered).map(|node| {
        let classes = node.ancestors().filter(|outer| outer.kind() == "class_definition");
        let mut path: Vec<&str> = classes
            .filter_map(|class| class.field("name"))
            .filter(|name| *name != node)
            .map(|name| name.text())
            .collect();
        path.reverse();
        path.push(node.field("attribute").unwrap_or(node).text());
        (path.join("."), parameters(node))
    });
    names.collect()
}

fn parameters(name: Node<'_>) -> Vec<&str> {
    let owner = name.parent().map(|parent| parent.field("right").unwrap_or(parent));
    let list =
        owner.and_then(|owner| owner.field("parameters")).map(|list| list.operands()).unwrap_or_default();
    list.iter().filter_map(|parameter| parameter.text().split([':', '=']).next()).map(str::trim).collect()
}
