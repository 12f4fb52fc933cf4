//! Variables that get another name.

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::{fits, objects};

/// The declaration of a variable that has no name of its own at run time, as a function and a class have.
fn plain_declaration(variable: Node<'_>) -> Option<Node<'_>> {
    let name = variable.declaration()?;
    let declarer = name.declarer()?;
    let is_plain =
        matches!(declarer.kind(), "parameter" | "catch_clause" | "for_in_statement" | "variable_declarator");
    is_plain.then_some(name)
}

/// `x` to `_x`, where it is declared.
pub(super) fn marked_as_unused<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let is_declared = |name: Node| name.kind() == "identifier" && plain_declaration(name) == Some(name);
    let mut captures = fits(is_declared(old) && is_declared(new) && new.text().starts_with('_'))?;
    captures.add("_X", &[old, new]);
    Some(captures)
}

/// One mention of a variable, to a name that the old file does not have. `{ a }` may become `{ a: b }`.
pub(super) fn renamed<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let new = match (old.kind(), new.kind()) {
        ("identifier", "identifier") => new,
        ("shorthand_property_identifier", "pair")
        | ("shorthand_property_identifier_pattern", "pair_pattern") => {
            fits(objects::key(new.field("key")?)? == old.text() && old.text() != "__proto__")?;
            new.field("value")?
        }
        _ => return None,
    };
    let mut captures = fits(old.tree.mentions(new.text()).is_empty() && !new.text().contains('\\'))?;
    captures.add("_X", &[plain_declaration(old)?, plain_declaration(new)?]);
    captures.add("old", &[old]);
    captures.add("new", &[new]);
    Some(captures)
}

/// Why these two mentions may not be of one variable that has its new name everywhere.
pub(super) fn mismatch(old: Node, new: Node) -> Option<String> {
    if places(old) != places(new) {
        return Some(format!("{new} is not used exactly where {old} was"));
    }
    let shows_the_name = |mention: &Node| {
        let value = mention.parent().and_then(|parent| parent.field("value").or(parent.field("right")));
        let gets_a_value = mention.is_written() || mention.declarer().is_some();
        mention.parent_kind().starts_with("jsx_") && mention.role() == "name"
            || gets_a_value && value.is_some_and(|value| value.is_function() || value.kind() == "class")
    };
    let mention = old.tree.mentions(old.text()).into_iter().find(shows_the_name)?;
    Some(format!("line {} makes {old} the name of a function or a tag", mention.line()))
}

/// Where this mention is among all the file's variables, and where all those of the same variable are.
fn places(mention: Node) -> (Option<usize>, Vec<usize>) {
    let same: Vec<Node> =
        mention.declaration().into_iter().flat_map(|name| name.uses().into_iter().chain([name])).collect();
    let all: Vec<Node> = mention.tree.root().walk().filter(Node::is_variable).collect();
    let own = all.iter().position(|variable| *variable == mention);
    (own, (0..all.len()).filter(|&at| same.contains(&all[at])).collect())
}
