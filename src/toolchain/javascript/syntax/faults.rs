//! The ways to make one node wrong. None takes a declaration away, since the file would then fail to load.

use super::grammar::JavaScriptGrammar;
use super::tree::Node;
use crate::toolchain::analysis::mutants;

pub type Fault<'t> = mutants::Fault<'t, JavaScriptGrammar>;

/// Passes the value through a function of `helpers.js`.
fn through<'t>(node: Node<'t>, helper: &str, effect: &str) -> Fault<'t> {
    Fault {
        description: format!("{node} {effect}"),
        ..Fault::replace(node, format!("__greenkeep{helper}(({}))", node.text()))
    }
}

pub fn nudge(node: Node<'_>) -> Fault<'_> {
    through(node, "Nudge", "with a slightly wrong value")
}

pub fn delete(node: Node<'_>) -> Fault<'_> {
    let text = if node.kind() == "statement_block" { "{}" } else { ";{}" };
    let is_in_a_list = node.parent().is_some_and(|parent| parent.is_block());
    Fault {
        node,
        text: if is_in_a_list { text } else { "{}" }.into(),
        description: format!("{node} removed"),
    }
}

pub fn of_place(node: Node<'_>) -> Vec<Fault<'_>> {
    let Some(parent) = node.parent() else { return Vec::new() };
    if node.is_statement() {
        return Vec::from_iter(may_be_deleted(node).then(|| delete(node)));
    }
    if !node.is_value() {
        return Vec::new();
    }
    match (parent.kind(), node.role()) {
        (_, "condition") if parent.is_loop() => vec![Fault::replace(node, "false")],
        (_, "condition") => {
            let others = ["true", "false"].into_iter().filter(|constant| *constant != node.text());
            others.map(|constant| Fault::replace(node, constant)).collect()
        }
        ("for_in_statement", "right") if parent.operator() == "of" && !parent.has("await") => {
            vec![through(node, "First", "cut to one item")]
        }
        _ if node.is_condition() || has_own_faults(node) => Vec::new(),
        (
            "return_statement"
            | "yield_expression"
            | "arguments"
            | "template_substitution"
            | "ternary_expression",
            _,
        )
        | ("assignment_expression" | "augmented_assignment_expression", "right")
        | ("assignment_pattern" | "object_assignment_pattern", "right")
        | (
            "variable_declarator" | "pair" | "parameter" | "parameter_property" | "field_definition",
            "value",
        )
        | ("arrow_function", "body") => vec![nudge(node)],
        _ => Vec::new(),
    }
}

fn may_be_deleted(statement: Node) -> bool {
    let last = statement.function().and_then(|function| function.field("body")?.children().pop());
    let calls_super = statement.walk().any(|part| part.kind() == "super" && part.role() == "function");
    match statement.kind() {
        "export_statement" | "import_statement" | "empty_statement" | "debugger_statement" => false,
        // Without it the function returns `undefined`, which most tests take for the same.
        "return_statement" if last == Some(statement) => {
            !statement.operands().iter().all(|value| value.is_global("undefined") || value.kind() == "false")
        }
        kind => {
            !kind.ends_with("_declaration") && !calls_super && statement.parent_kind() != "labeled_statement"
        }
    }
}

/// A function's own faults are those of its body.
fn has_own_faults(node: Node) -> bool {
    node.is_string() || node.is_function() || matches!(node.kind(), "number" | "true" | "false" | "class")
}

pub fn of_kind(node: Node<'_>) -> Vec<Fault<'_>> {
    let with = |texts: &[&str]| texts.iter().map(|text| Fault::replace(node, *text)).collect::<Vec<_>>();
    let operands = node.operands();
    let parts = |parts: &[Node]| with(&parts.iter().map(Node::text).collect::<Vec<_>>());
    let in_a_loop = || node.ancestors().take_while(|outer| !outer.is_function()).any(|outer| outer.is_loop());
    match node.kind() {
        _ if node.role() == "operator" => match node.parent_kind() {
            "unary_expression" | "for_in_statement" => Vec::new(),
            _ => with(other_operators(node.kind())),
        },
        "break_statement" if operands.is_empty() && in_a_loop() => with(&["continue;"]),
        "continue_statement" if operands.is_empty() => with(&["break;"]),
        _ if !node.is_value() => Vec::new(),
        "number" => match node.text().parse::<i64>() {
            Ok(n) => with(&[&n.saturating_add(1).to_string(), &(n - 1).to_string()]),
            Err(_) => vec![nudge(node)],
        },
        "true" => with(&["false"]),
        "false" => with(&["true"]),
        "string" | "template_string" => vec![
            through(node, "Nudge", "with another last letter"),
            Fault {
                description: format!("{node} with a letter in front"),
                ..Fault::replace(node, format!("\"X\" + {}", node.text()))
            },
        ],
        "regex" => with(&["/$^./", "/(?:)/"]),
        "binary_expression" if matches!(node.operator(), "&&" | "||" | "??") => parts(&operands),
        "binary_expression" if matches!(node.operator(), "+" | "-" | "*" | "/" | "%" | "**") => {
            parts(&operands[..1])
        }
        "unary_expression" if matches!(node.operator(), "!" | "-" | "~") => parts(&operands),
        "await_expression" => parts(&operands),
        "call_expression" if node.parent_kind() != "expression_statement" => parts(&inputs(node)),
        "array" | "object" if operands.len() > 1 => {
            operands.iter().map(|item| without(node, *item)).collect()
        }
        _ => Vec::new(),
    }
}

/// What a call might hand back unchanged: `x` for `abs(x)` and for `x.trim()`.
fn inputs(call: Node<'_>) -> Vec<Node<'_>> {
    let receiver = call.field("function").and_then(|function| function.field("object"));
    let is_input = |value: &Node| value.is_value() && !value.is_constant() && !value.is_function();
    match receiver.filter(|receiver| {
        is_input(receiver) && receiver.global_name().is_none() && receiver.kind() != "this"
    }) {
        Some(receiver) => vec![receiver],
        None => call.arguments().into_iter().filter(is_input).collect(),
    }
}

fn without<'t>(list: Node<'t>, item: Node<'t>) -> Fault<'t> {
    let others = list.operands().into_iter().filter(|other| *other != item);
    let items: String = others.map(|other| format!("{}, ", other.text())).collect();
    let text = if list.kind() == "array" { format!("[{items}]") } else { format!("{{{items}}}") };
    Fault { description: format!("{item} left out"), ..Fault::replace(list, text) }
}

fn other_operators(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "==" => &["!="],
        "!=" => &["=="],
        "===" => &["!=="],
        "!==" => &["==="],
        "+" => &["-"],
        "-" | "*" => &["+"],
        "/" | "**" => &["*"],
        "%" => &["/"],
        "<<" => &[">>"],
        ">>" | ">>>" => &["<<"],
        "&" => &["|"],
        "|" | "^" => &["&"],
        "++" => &["--"],
        "--" => &["++"],
        "+=" => &["-=", "="],
        "-=" | "*=" | "/=" | "%=" | "**=" => &["+="],
        "|=" | "&=" | "^=" | "<<=" | ">>=" | ">>>=" | "||=" | "&&=" | "??=" => &["="],
        _ => &[],
    }
}
