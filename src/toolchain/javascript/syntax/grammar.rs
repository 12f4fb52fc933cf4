//! What a node is to JavaScript: a statement, a value, a condition, a function.

use super::names::Bindings;
use super::tree::{self, Node};
use super::{erasure, imports};
use crate::toolchain::analysis::tree::{Grammar, Raw, Reading};
use crate::toolchain::syntax::Unreadable;

#[derive(Clone, Copy, Default)]
pub struct JavaScriptGrammar;

impl Grammar for JavaScriptGrammar {
    type Bindings = Bindings;

    fn parse(path: &str, source: &str) -> Result<tree_sitter::Tree, Unreadable> {
        tree::parse(path, source)
    }

    fn read<'r>(raw: Raw<'r>, role: &'r str, outer: Option<&str>, source: &str) -> Reading<'r> {
        tree::read(raw, role, outer, source)
    }

    /// Types and imports are judged apart.
    fn is_set_aside(node: Node) -> bool {
        erasure::is_erased(node) || imports::is_import(node)
    }

    fn is_block(node: Node) -> bool {
        matches!(node.kind(), "program" | "statement_block" | "switch_case" | "switch_default")
    }

    fn is_statement(node: Node) -> bool {
        let kind = node.kind();
        let is_part_of_another = node.parent_kind() == "export_statement"
            || node.parent_kind() == "for_statement" && node.role() != "body";
        match kind {
            "statement_block" => node.parent().is_some_and(|parent| parent.is_block()),
            _ => (kind.ends_with("_statement") || kind.ends_with("_declaration")) && !is_part_of_another,
        }
    }

    fn is_compound(node: Node) -> bool {
        let has_body = node.field("body").is_some() && !node.is_value() && node.parent_kind() != "object";
        has_body
            || matches!(node.kind(), "if_statement" | "else_clause" | "switch_body" | "class_body")
            || node.field("declaration").is_some_and(|declared| declared.is_compound())
    }

    fn is_string(node: Node) -> bool {
        matches!(node.kind(), "string" | "template_string")
    }

    fn is_value(node: Node) -> bool {
        let is_expression = match node.kind() {
            "identifier" => node.is_variable(),
            "string" => !node.is_directive() && !matches!(node.role(), "key" | "name" | "source" | "alias"),
            "number" => !matches!(node.role(), "key" | "name"),
            "template_string" => node.role() != "arguments",
            "true" | "false" | "null" | "this" | "regex" | "object" | "array" | "class" => true,
            "arrow_function" | "generator_function" | "jsx_element" | "jsx_self_closing_element" => true,
            "jsx_expression" => false,
            kind => kind.ends_with("_expression"),
        };
        let is_tag = |outer: Node| outer.role() == "name" && outer.parent_kind().starts_with("jsx_");
        is_expression
            && node.is_named()
            && node.declarer().is_none()
            && !node.is_written()
            && !matches!(node.parent_kind(), "export_specifier" | "jsx_attribute" | "jsx_element")
            && !node.ancestors().any(|outer| outer.is_set_aside() || is_tag(outer))
    }

    fn is_condition(node: Node) -> bool {
        let Some(parent) = node.parent().filter(|_| node.is_named()) else { return false };
        match (parent.kind(), parent.operator()) {
            ("unary_expression", "!") => true,
            ("binary_expression", "&&" | "||") => parent.is_condition(),
            ("arguments", _) => parent.parent().is_some_and(|call| call.boolean_cast() == Some(node)),
            _ => node.role() == "condition" && node.kind() != "empty_statement",
        }
    }

    /// A literal that is no object.
    fn is_constant(node: Node) -> bool {
        match node.kind() {
            "string" | "number" | "true" | "false" | "null" => node.is_named(),
            "template_string" => node.all_children().all(|part| part.kind() != "template_substitution"),
            "unary_expression" => node.field("argument").is_some_and(|argument| argument.is_constant()),
            _ => node.is_global("undefined"),
        }
    }
}

impl<'t> Node<'t> {
    /// Empty for a node that has none.
    pub fn operator(&self) -> &'t str {
        self.field("operator").map_or("", |operator| operator.kind())
    }

    /// Whether this keyword or sign is one of its own parts.
    pub fn has(&self, keyword: &str) -> bool {
        self.all_children().any(|part| part.kind() == keyword)
    }

    /// A string that is a statement, such as `"use strict"`.
    pub fn is_directive(&self) -> bool {
        self.kind() == "string" && self.parent_kind() == "expression_statement"
    }

    pub fn is_function(&self) -> bool {
        self.field("parameters").is_some() && self.field("body").is_some()
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind(), "for_statement" | "for_in_statement" | "while_statement" | "do_statement")
    }

    /// The nearest function around this node.
    pub fn function(&self) -> Option<Self> {
        self.ancestors().skip(1).find(Self::is_function)
    }

    /// The arguments of a call or a `new`. A tagged template has none.
    pub fn arguments(&self) -> Vec<Self> {
        let list = self.field("arguments").filter(|list| list.kind() == "arguments");
        list.map(|list| list.operands()).unwrap_or_default()
    }

    /// The `x` of `Boolean(x)`.
    pub fn boolean_cast(&self) -> Option<Self> {
        self.field("function").filter(|callee| callee.is_global("Boolean") && !self.has("?."))?;
        match self.arguments()[..] {
            [only] if only.kind() != "spread_element" => Some(only),
            _ => None,
        }
    }

    /// Whether it is `a?.b`, or goes on from one with no brackets between.
    pub fn is_optional_chain(&self) -> bool {
        let next_link = |link: &Self| link.field("object").or(link.field("function"));
        std::iter::successors(Some(*self), next_link).any(|link| link.has("?."))
    }
}
