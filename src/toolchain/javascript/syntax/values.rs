//! What the source shows of a value: its type, and whether evaluating it can matter.

use std::fmt;

use super::tree::Node;
use crate::toolchain::analysis::words::has_word;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Boolean,
    /// Anything but an object.
    Primitive,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// Literals, operators, and variables that are set once to those.
    Certain,
    /// Also annotations and the usual meaning of a method such as `trim`. Nothing checks those as the code runs.
    Declared,
}

/// How many variables are followed to their values.
const MOST_STEPS: usize = 8;

const MATH: &str =
    "abs atan2 cbrt ceil cos exp floor hypot log log10 log2 max min pow random round sign sin sqrt tan trunc";

const GIVE_A_STRING: &str = "charAt join padEnd padStart repeat replace replaceAll substr substring toFixed \
    toISOString toLowerCase toString toUpperCase trim trimEnd trimStart";

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub fn type_of(value: Node, evidence: Evidence) -> Option<Type> {
    follow(value, evidence, MOST_STEPS)
}

fn follow(value: Node, evidence: Evidence, steps: usize) -> Option<Type> {
    let of = |role| follow(value.field(role)?, evidence, steps);
    let either = |a, b| of(a).zip(of(b)).map(|(a, b)| if a == b { a } else { Type::Primitive });
    let is_declared = evidence == Evidence::Declared;
    match (value.kind(), value.operator()) {
        ("string" | "template_string", _) | ("unary_expression", "typeof") => Some(Type::String),
        ("number", _) if !value.text().ends_with('n') => Some(Type::Number),
        ("true" | "false", _) | ("unary_expression", "!" | "delete") => Some(Type::Boolean),
        ("unary_expression", "+") => Some(Type::Number),
        ("unary_expression", "-" | "~") if of("argument") == Some(Type::Number) => Some(Type::Number),
        ("number" | "null" | "unary_expression" | "update_expression", _) => Some(Type::Primitive),
        (
            "binary_expression",
            "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "in" | "instanceof",
        ) => Some(Type::Boolean),
        ("binary_expression", "&&" | "||" | "??") => either("left", "right"),
        ("binary_expression", operator) => Some(match (operator, of("left"), of("right")) {
            ("+", Some(Type::String), _) | ("+", _, Some(Type::String)) => Type::String,
            (_, Some(Type::Number), Some(Type::Number)) => Type::Number,
            _ => Type::Primitive,
        }),
        ("ternary_expression", _) => either("consequence", "alternative"),
        ("call_expression", _) if !value.is_optional_chain() => result_of(value.field("function")?, evidence),
        ("identifier", _) if value.is_global("undefined") => Some(Type::Primitive),
        ("identifier", _) => {
            let name = value.declaration()?;
            let declarer = name.declarer().filter(|declarer| name.parent() == Some(*declarer))?;
            if let Some(annotation) = declarer.field("type").filter(|_| is_declared) {
                return annotated(annotation);
            }
            if declarer.operator() == "in" && (is_declared || name.keyword() == Some("const")) {
                return Some(Type::String);
            }
            // A `var` is `undefined` until its line has run, and a parameter's default is only one of its values.
            let is_set_once = match name.keyword() {
                Some("const") => true,
                Some("let") => !name.is_shared_with_scripts() && !name.uses().iter().any(Node::is_written),
                _ => false,
            };
            let first = follow(declarer.field("value")?, evidence, steps.checked_sub(1)?)?;
            // A variable that starts as `null` may get any type.
            let is_inferred = is_declared && value.tree.is_typescript() && first != Type::Primitive;
            (is_set_once || is_inferred).then_some(first)
        }
        _ => None,
    }
}

fn result_of(callee: Node, evidence: Evidence) -> Option<Type> {
    match callee.global_name().as_deref() {
        Some("String" | "encodeURIComponent" | "decodeURIComponent") => return Some(Type::String),
        Some("Number" | "parseInt" | "parseFloat" | "Date.now") => return Some(Type::Number),
        Some("Boolean" | "Array.isArray") => return Some(Type::Boolean),
        Some("JSON.stringify") => return Some(Type::Primitive),
        Some(name) if name.strip_prefix("Math.").is_some_and(|function| has_word(MATH, function)) => {
            return Some(Type::Number);
        }
        _ if evidence == Evidence::Certain => return None,
        _ => {}
    }
    if let Some(method) = callee.field("property") {
        return GIVE_A_STRING.split_whitespace().any(|name| name == method.text()).then_some(Type::String);
    }
    let declarer = callee.declaration()?.declarer()?;
    annotated(declarer.field("value").unwrap_or(declarer).field("return_type")?)
}

fn annotated(annotation: Node) -> Option<Type> {
    let members =
        annotation.text().trim_start_matches(':').split('|').map(str::trim).filter(|name| !name.is_empty());
    let types = members.map(|name| match name {
        "string" => Some(Type::String),
        "number" => Some(Type::Number),
        "boolean" => Some(Type::Boolean),
        "bigint" | "null" | "undefined" => Some(Type::Primitive),
        _ => None,
    });
    let types: Vec<Type> = types.collect::<Option<_>>()?;
    let is_optional = annotation.parent().is_some_and(|owner| owner.has("?"));
    Some(if types.len() == 1 && !is_optional { types[0] } else { Type::Primitive })
}

/// It cannot fail, and changes nothing.
pub fn is_inert(value: Node) -> bool {
    match value.kind() {
        "regex" | "property_identifier" => true,
        "array" | "object" | "pair" => value.operands().into_iter().all(is_inert),
        "identifier" | "shorthand_property_identifier" if !value.lookup(value.text()).is_empty() => true,
        "method_definition" => value.field("name").is_some_and(is_inert) && !value.has("decorator"),
        _ => value.is_constant() || value.is_function(),
    }
}

/// It only reads.
pub fn is_pure(value: Node) -> bool {
    match value.kind() {
        "member_expression"
        | "subscript_expression"
        | "array"
        | "object"
        | "pair"
        | "computed_property_name"
        | "ternary_expression"
        | "binary_expression"
        | "template_string"
        | "template_substitution" => value.operands().into_iter().all(is_pure),
        "unary_expression" => value.operator() != "delete" && value.operands().into_iter().all(is_pure),
        "this"
        | "identifier"
        | "shorthand_property_identifier"
        | "string_fragment"
        | "escape_sequence"
        | "?." => true,
        _ => is_inert(value),
    }
}
