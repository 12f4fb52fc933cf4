//! Makes each changed function compare itself with its old version, through `twins.py`.

use super::names::has_word;
use super::probes::{before_statement, first_code, quote};
use super::safe::Setting;
use super::tree::{Hunk, Node, Tree};
use crate::toolchain::syntax::{Comparison, Splice};

/// An inner function takes its closure for globals.
const NAMESPACE: &str = "{**__import__('builtins').globals(), **__import__('builtins').locals()}";

pub fn comparisons(hunks: &[Hunk], setting: Setting) -> Vec<Comparison> {
    let unknown = hunks.iter().filter(|hunk| !hunk.is_idiom).flat_map(Hunk::nodes);
    let required: Vec<String> = unknown.filter_map(unit_of).map(full_name).collect();
    let touched = hunks.iter().flat_map(Hunk::nodes).flat_map(|node| node.ancestors());
    let units = touched.filter(|node| node.kind() == "function_definition" || unit_of(*node) == Some(*node));
    let mut names: Vec<String> = units.map(full_name).collect();
    names.sort();
    names.dedup();
    let comparison = |name: String| {
        let is_required = required.contains(&name);
        let pair = only_named(setting.old, &name).zip(only_named(setting.new, &name));
        let splice = pair.and_then(|(old, new)| match new.kind() {
            "function_definition" => of_function(&name, old, new, strictness(new, is_required, setting)),
            _ => of_variable(&name, old, new),
        });
        Comparison { name, splice, is_required }
    };
    names.into_iter().map(comparison).collect()
}

/// What is compared for a change here: the nearest function, or the assignment of a module's variable.
pub fn unit_of(node: Node<'_>) -> Option<Node<'_>> {
    let function = node.ancestors().find(|outer| outer.kind() == "function_definition");
    function.or_else(|| {
        let statement = node.statement();
        let assignment = statement.operands().pop().filter(|operand| operand.kind() == "assignment")?;
        let is_variable = assignment.field("left")?.kind() == "identifier";
        (is_variable && statement.parent_kind() == "module").then_some(statement)
    })
}

fn full_name(unit: Node) -> String {
    if let Some(variable) =
        unit.operands().pop().and_then(|operand| operand.field("left")).filter(|_| !unit.is_compound())
    {
        return variable.text().to_owned();
    }
    let mut names: Vec<&str> =
        unit.ancestors().filter_map(|outer| Some(outer.field("name")?.text())).collect();
    names.reverse();
    names.join(".")
}

/// Of several definitions with one name, it cannot be told which one a test reached. Overloads do not count.
fn only_named<'t>(tree: &'t Tree, name: &str) -> Option<Node<'t>> {
    let is_unit = |node: &Node| unit_of(*node) == Some(*node) && !node.decorators().contains(&"overload");
    let mut all = tree.root().walk().filter(|node| node.is_statement() || node.is_compound());
    let first = all.find(|node| is_unit(node) && full_name(*node) == name)?;
    all.all(|node| !is_unit(&node) || full_name(node) != name).then_some(first)
}

/// The same function in the other version of its file.
pub fn counterpart<'t>(function: Node, other: &'t Tree) -> Option<Node<'t>> {
    only_named(other, &full_name(function))
}

/// Which of the old code's `TypeError`s the new code must raise too.
fn strictness(function: Node, is_required: bool, setting: Setting) -> &'static str {
    let catches_them = |handler: &Node| {
        let caught = handler.operands().into_iter().rfind(|part| !part.is_block());
        caught.is_none_or(|caught| {
            ["TypeError", "AttributeError", "Exception"].iter().any(|name| has_word(caught.text(), name))
        })
    };
    match function.field("body").filter(|_| is_required) {
        None => "no error",
        Some(body) if setting.repository.handlers_around(body).iter().any(catches_them) => "every error",
        Some(_) => "None",
    }
}

fn of_function(name: &str, old: Node, new: Node, strictness: &str) -> Option<Splice> {
    let parameters = new.field("parameters")?.operands();
    let old_shapes: Vec<u64> = old.field("parameters")?.operands().iter().map(Node::shape).collect();
    let now_defaults_to_none = parameters.iter().filter(|parameter| {
        !old_shapes.contains(&parameter.shape())
            && parameter.field("value").is_some_and(|value| value.kind() == "none")
    });
    let optional: Vec<&str> =
        now_defaults_to_none.filter_map(|parameter| Some(parameter.field("name")?.text())).collect();
    let names = parameters
        .iter()
        .filter_map(|parameter| Some(parameter.walk().find(|node| node.kind() == "identifier")?.text()));
    let given: String = names.map(|name| format!("{}: {name}, ", quote(name))).collect();
    let texts = [lost_imports(old, new) + &alone(old), alone(new)];
    let call = call(name, &texts, &given, &optional.join(" "), strictness);
    Some(before_statement(first_code(new.field("body")?)?, &call))
}

fn of_variable(name: &str, old: Node, new: Node) -> Option<Splice> {
    let as_function = |statement: Node| {
        let value = statement.operands().pop()?.field("right").filter(Node::is_value)?;
        Some(format!("def value():\n return ({})", value.text()))
    };
    let texts = [lost_imports(old, new) + &as_function(old)?, as_function(new)?];
    Some(before_statement(new, &call(name, &texts, "", "", "None")))
}

fn call(name: &str, texts: &[String; 2], given: &str, optional: &str, strictness: &str) -> String {
    let [name, old, new, optional, strictness] =
        [name, &texts[0], &texts[1], optional, strictness].map(quote);
    format!(
        "_greenkeep_compare({name}, ({old}, {new}), {NAMESPACE}, {{{given}}}, optional={optional}, strictness={strictness})"
    )
}

fn lost_imports(old: Node, new: Node) -> String {
    let kept: Vec<&str> =
        new.tree.root().all_children().filter(Node::is_import).map(|import| import.text()).collect();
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
