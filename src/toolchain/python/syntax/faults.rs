//! The ways to make one node wrong.

use super::grammar::PythonGrammar;
use super::tree::Node;
use crate::toolchain::analysis::mutants;

pub type Fault<'t> = mutants::Fault<'t, PythonGrammar>;

impl<'t> Fault<'t> {
    /// Passes the value through a function of `helpers.py`.
    pub fn through(node: Node<'t>, helper: &str, effect: &str) -> Self {
        let text = format!("(_greenkeep_{helper}(({})))", node.text());
        Self { node, text, description: format!("{node} {effect}") }
    }

    pub fn delete(node: Node<'t>) -> Self {
        Self { node, text: "pass".into(), description: format!("{node} removed") }
    }

    pub fn nudge(node: Node<'t>) -> Self {
        Self::through(node, "nudge", "with a slightly wrong value")
    }
}

/// The faults that suit the place where a node stands, whatever it is.
pub fn of_place(node: Node<'_>) -> Vec<Fault<'_>> {
    let Some(parent) = node.parent() else { return Vec::new() };
    if node.is_statement() {
        return Vec::from_iter((!returns_nothing_at_the_end(node)).then(|| Fault::delete(node)));
    }
    if !node.is_value() {
        return Vec::new();
    }
    let is_async = parent.all_children().any(|child| child.kind() == "async");
    let handler = if parent.kind() == "as_pattern" { parent.parent_kind() } else { parent.kind() };
    match parent.kind() {
        "while_statement" => vec![Fault::replace(node, "False")],
        "not_operator" | "boolean_operator" | "assert_statement" => Vec::new(),
        _ if node.is_condition() => {
            let others = ["True", "False"].into_iter().filter(|constant| *constant != node.text());
            others.map(|constant| Fault::replace(node, constant)).collect()
        }
        _ if handler == "except_clause" => vec![Fault::replace(node, "()")],
        "decorator" => vec![Fault::replace(node, "lambda undecorated: undecorated")],
        "with_item" => {
            vec![Fault {
                node,
                text: "_greenkeep_no_manager()".into(),
                description: format!("{node} not entered"),
            }]
        }
        "for_statement" | "for_in_clause" if !is_async => {
            vec![Fault::through(node, "first", "cut to one item")]
        }
        _ if has_own_faults(node) || only_size_or_type_counts(node) => Vec::new(),
        "return_statement"
        | "yield"
        | "assignment"
        | "augmented_assignment"
        | "argument_list"
        | "keyword_argument"
        | "conditional_expression"
        | "pair"
        | "interpolation" => vec![Fault::nudge(node)],
        _ if node.role() == "body" || parent.kind().ends_with("default_parameter") => {
            vec![Fault::nudge(node)]
        }
        _ => Vec::new(),
    }
}

/// Without it the function returns `None`, which `assert not` takes for the same.
fn returns_nothing_at_the_end(statement: Node) -> bool {
    let last = statement.function().and_then(|function| function.field("body")?.children().pop());
    let is_empty = statement.operands().iter().all(|value| matches!(value.kind(), "none" | "false"));
    statement.kind() == "return_statement" && is_empty && last == Some(statement)
}

/// A nudge keeps both, so no test could catch it. The call around it has mutants of its own.
fn only_size_or_type_counts(argument: Node) -> bool {
    let list = argument.parent().filter(|list| list.operands().first() == Some(&argument));
    list.and_then(|list| list.parent()).is_some_and(|call| call.calls(&["len", "type", "isinstance"]))
}

fn has_own_faults(node: Node) -> bool {
    node.is_number() || node.is_string() || matches!(node.kind(), "true" | "false")
}

/// The faults that suit what a node is.
pub fn of_kind(node: Node<'_>) -> Vec<Fault<'_>> {
    let with = |texts: &[&str]| texts.iter().map(|text| Fault::replace(node, *text)).collect::<Vec<_>>();
    let operands = node.operands();
    let parts = |parts: &[Node]| with(&parts.iter().map(Node::text).collect::<Vec<_>>());
    match node.kind() {
        _ if node.role().starts_with("operator") => with(other_operators(node.kind())),
        _ if node.ancestors().any(|outer| outer.kind() == "type") => Vec::new(),
        "integer" | "float" => match node.text().parse::<i64>() {
            Ok(n) => with(&[&n.saturating_add(1).to_string(), &(n - 1).to_string()]),
            Err(_) => with(&[&format!("{} + 1", node.text()), &format!("{} - 1", node.text())]),
        },
        "true" => with(&["False"]),
        "false" => with(&["True"]),
        "string" | "concatenated_string" if node.is_value() => vec![
            Fault::through(node, "nudge", "with another last letter"),
            Fault::through(node, "prefix", "with a letter in front"),
        ],
        "format_specifier" | "type_conversion" => with(&[""]),
        "break_statement" => with(&["continue"]),
        "continue_statement" => with(&["break"]),
        "except" if node.parent().is_some_and(|clause| clause.operands().len() == 1) => with(&["except ()"]),
        "boolean_operator" | "not_operator" | "unary_operator" | "await" => parts(&operands),
        "binary_operator" => parts(&operands[..1]),
        "subscript" if node.is_value() && operands.iter().any(|part| part.kind() == "slice") => {
            parts(&operands[..1])
        }
        // A dict stands in for its own keys.
        "call" if node.text().ends_with(".keys()") => Vec::new(),
        "call" if node.parent_kind() != "expression_statement" => parts(&inputs(node)),
        "list" | "set" | "tuple" | "dictionary" if node.is_value() && operands.len() > 1 => {
            operands.iter().map(|item| without(node, *item)).collect()
        }
        "argument_list" => {
            let optional = operands.iter().filter(|argument| !argument.is_value());
            optional.map(|argument| without(node, *argument)).collect()
        }
        _ => Vec::new(),
    }
}

/// What a call might hand back unchanged: `x` for `abs(x)` and for `x.strip()`.
fn inputs(call: Node<'_>) -> Vec<Node<'_>> {
    let receiver = call.field("function").and_then(|function| function.field("object"));
    match receiver.filter(|receiver| receiver.full_name().is_none() && !receiver.is_constant()) {
        Some(receiver) => vec![receiver],
        None => {
            let arguments = call.field("arguments").map(|list| list.operands()).unwrap_or_default();
            arguments.into_iter().filter(|argument| argument.is_value() && !argument.is_constant()).collect()
        }
    }
}

pub fn without<'t>(list: Node<'t>, item: Node<'t>) -> Fault<'t> {
    let others = list.operands().into_iter().filter(|other| *other != item);
    let items: String = others.map(|other| format!("{}, ", other.text())).collect();
    let text = match list.kind() {
        "list" => format!("[{items}]"),
        "set" | "dictionary" => format!("{{{items}}}"),
        _ => format!("({items})"),
    };
    Fault { node: list, text, description: format!("{item} left out") }
}

fn other_operators(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "==" => &["!="],
        "!=" => &["=="],
        "is" => &["is not"],
        "is not" => &["is"],
        "in" => &["not in"],
        "not in" => &["in"],
        "+" => &["-"],
        "-" => &["+"],
        "*" => &["+"],
        "/" => &["*", "//"],
        "//" => &["/"],
        "%" => &["//"],
        "**" | "@" => &["*"],
        "<<" => &[">>"],
        ">>" => &["<<"],
        "&" => &["|"],
        "|" | "^" => &["&"],
        "+=" => &["-=", "="],
        "-=" | "*=" | "/=" | "//=" | "%=" | "**=" => &["+="],
        "|=" | "&=" | "^=" | "<<=" | ">>=" => &["="],
        _ => &[],
    }
}
