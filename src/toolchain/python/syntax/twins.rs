//! Makes each changed function compare itself with its old version, through `twins.py`.

use super::diff::Hunk;
use super::probes::{before_statement, first_code, quote};
use super::tree::{Node, Tree};
use crate::toolchain::syntax::Splice;

pub fn comparisons(old: &Tree, new: &Tree, hunks: &[Hunk]) -> Vec<Splice> {
    let touched = hunks.iter().flat_map(|hunk| hunk.old.iter().chain(&hunk.new));
    let functions = touched.flat_map(Node::ancestors).filter(|node| node.kind() == "function_definition");
    let mut names: Vec<String> = functions.map(full_name).collect();
    names.sort();
    names.dedup();
    names.iter().filter_map(|name| comparison(name, last_named(old, name)?, last_named(new, name)?)).collect()
}

fn full_name(function: Node) -> String {
    let mut names: Vec<&str> =
        function.ancestors().filter_map(|outer| Some(outer.field("name")?.text())).collect();
    names.reverse();
    names.join(".")
}

/// Of several definitions with one name, such as overloads, the last counts.
fn last_named<'t>(tree: &'t Tree, name: &str) -> Option<Node<'t>> {
    tree.root().walk().filter(|node| node.kind() == "function_definition" && full_name(*node) == name).last()
}

fn comparison(name: &str, old: Node, new: Node) -> Option<Splice> {
    let parameters = new.field("parameters")?.operands();
    let defaults_to_none =
        parameters.iter().filter(|it| it.field("value").is_some_and(|value| value.kind() == "none"));
    let optional: Vec<&str> = defaults_to_none.filter_map(|it| Some(it.field("name")?.text())).collect();
    let names =
        parameters.iter().filter_map(|it| Some(it.walk().find(|node| node.kind() == "identifier")?.text()));
    let given: String = names.map(|name| format!("{}: {name}, ", quote(name))).collect();
    let (name, old_text, new_text, optional) = (
        quote(name),
        quote(&(lost_imports(old, new) + &alone(old))),
        quote(&alone(new)),
        quote(&optional.join(" ")),
    );
    // An inner function takes its closure for globals.
    let module = "{**__import__('builtins').globals(), **__import__('builtins').locals()}";
    let call =
        format!("_greenkeep_compare({name}, ({old_text}, {new_text}), {module}, {{{given}}}, {optional})");
    Some(before_statement(first_code(new.field("body")?)?, &call))
}

fn lost_imports(old: Node, new: Node) -> String {
    let kept: Vec<&str> =
        new.tree.root().all_children().filter(Node::is_import).map(|it| it.text()).collect();
    let imports = old.tree.root().all_children().filter(Node::is_import).map(|import| import.text());
    imports.filter(|import| !kept.contains(import)).flat_map(|import| [import, "\n"]).collect()
}

/// Source that defines just this function. Its class or an `if` takes its indentation.
fn alone(function: Node) -> String {
    let indent =
        function.tree.source[..function.bytes().start].rsplit(['\n', '\u{feff}']).next().unwrap_or_default();
    let class = Some(function.scope()).filter(|scope| scope.kind() == "class_definition");
    let header = match class.and_then(|class| class.field("name")) {
        Some(name) => format!("class {}:\n", name.text()),
        None if indent.is_empty() => String::new(),
        None => "if True:\n".to_owned(),
    };
    format!("{header}{indent}{}", function.text())
}
