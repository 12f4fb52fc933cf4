//! What a node is to Python: a statement, a value, a condition, a constant.

use super::names::Bindings;
use super::tree::{self, Node};
use crate::toolchain::analysis::tree::{Grammar, Raw, Reading};
use crate::toolchain::syntax::Unreadable;

#[derive(Clone, Copy, Default)]
pub struct PythonGrammar;

impl Grammar for PythonGrammar {
    type Bindings = Bindings;

    fn parse(_path: &str, source: &str) -> Result<tree_sitter::Tree, Unreadable> {
        tree::parse(source)
    }

    fn read<'r>(raw: Raw<'r>, role: &'r str, outer: Option<&str>, source: &str) -> Reading<'r> {
        tree::read(raw, role, outer, source)
    }

    /// `pass` does nothing, and imports are judged apart.
    fn is_set_aside(node: Node) -> bool {
        node.is_import() || node.kind() == "pass_statement"
    }

    fn is_block(node: Node) -> bool {
        matches!(node.kind(), "block" | "module")
    }

    fn is_statement(node: Node) -> bool {
        node.parent().is_some_and(|parent| parent.is_block()) && node.kind() != "case_clause"
    }

    fn is_compound(node: Node) -> bool {
        node.kind() == "decorated_definition" || node.all_children().any(|child| child.is_block())
    }

    fn is_string(node: Node) -> bool {
        matches!(node.kind(), "string" | "concatenated_string")
    }

    fn is_value(node: Node) -> bool {
        let is_expression = node.is_comprehension()
            || node.is_number()
            || node.kind().ends_with("_operator")
            || match node.kind() {
                "identifier" => node.is_variable() && !node.is_bound_here(),
                "attribute" | "subscript" | "tuple" | "list" => !node.is_bound_here(),
                "string" => node.parent_kind() != "concatenated_string",
                "concatenated_string" | "call" | "set" | "dictionary" | "true" | "false" | "none" => true,
                "parenthesized_expression" => true,
                "conditional_expression" | "lambda" | "await" | "named_expression" => node.is_named(),
                _ => false,
            };
        is_expression && !node.ancestors().any(|outer| matches!(outer.kind(), "type" | "case_pattern"))
    }

    fn is_condition(node: Node) -> bool {
        let Some(parent) = node.parent().filter(|_| node.is_named()) else { return false };
        match parent.kind() {
            "not_operator" | "if_clause" => true,
            "boolean_operator" => parent.is_condition(),
            "assert_statement" => parent.operands().first() == Some(&node),
            "conditional_expression" => parent.operands().get(1) == Some(&node),
            _ => node.role() == "condition",
        }
    }

    fn is_constant(node: Node) -> bool {
        node.is_made_of(&|_| false)
    }
}

impl<'t> Node<'t> {
    pub fn is_import(&self) -> bool {
        matches!(self.kind(), "import_statement" | "import_from_statement" | "future_import_statement")
    }

    pub fn is_number(&self) -> bool {
        matches!(self.kind(), "integer" | "float")
    }

    pub fn is_comprehension(&self) -> bool {
        self.kind().ends_with("_comprehension") || self.kind() == "generator_expression"
    }

    /// A statement that is only a string.
    pub fn is_docstring(&self) -> bool {
        self.kind() == "expression_statement"
            && matches!(self.children()[..], [only] if only.is_string() && only.is_constant())
    }

    /// Whether it gives `True` or `False` for ordinary values.
    pub fn is_boolean(&self) -> bool {
        match self.kind() {
            "comparison_operator" | "not_operator" | "true" | "false" => true,
            "boolean_operator" => self.operands().iter().all(Self::is_boolean),
            _ => self.calls(&["bool", "isinstance", "issubclass", "any", "all", "hasattr", "callable"]),
        }
    }

    /// Whether it is literals, and whatever `also` accepts, in any nest of containers.
    pub fn is_made_of(&self, also: &dyn Fn(Self) -> bool) -> bool {
        also(*self)
            || match self.kind() {
                "integer" | "float" | "true" | "false" | "none" | "ellipsis" => true,
                "string" => self.all_children().all(|part| part.kind() != "interpolation"),
                "concatenated_string"
                | "tuple"
                | "list"
                | "set"
                | "dictionary"
                | "pair"
                | "unary_operator" => self.operands().iter().all(|part| part.is_made_of(also)),
                _ => false,
            }
    }

    /// Whether this is a call of one of the functions with these full names.
    pub fn calls(&self, functions: &[&str]) -> bool {
        let name = self.field("function").and_then(|function| function.full_name());
        name.is_some_and(|name| functions.contains(&name.as_str()))
    }

    /// The letters before a string's opening quote, in lower case.
    pub fn string_prefix(&self) -> Option<&'t str> {
        self.walk().find(|part| part.kind() == "string_start")?.token()
    }

    pub fn is_named_as(&self, name: &str) -> bool {
        self.field("name").is_some_and(|own| own.text() == name)
    }

    /// A class's bases and its metaclass, without their type arguments.
    pub fn bases(&self) -> Vec<Self> {
        let bases = self.field("superclasses").map(|list| list.operands()).unwrap_or_default();
        bases.into_iter().map(|base| base.field("value").unwrap_or(base)).collect()
    }

    /// An `except` clause, or a call of `suppress`.
    pub fn is_handler(&self) -> bool {
        self.kind() == "except_clause" || self.kind() == "call" && self.calls(&["contextlib.suppress"])
    }

    /// The handlers, in this file, of the blocks that hold this node.
    pub fn enclosing_handlers(&self) -> Vec<Self> {
        let bodies = self.ancestors().filter(|outer| outer.role() == "body");
        let mut handlers = Vec::new();
        for statement in bodies.filter_map(|body| body.parent()) {
            match statement.kind() {
                "try_statement" => handlers.extend(statement.all_children().filter(Self::is_handler)),
                "with_statement" => {
                    let header = statement.walk().take_while(|part| !part.is_block());
                    handlers.extend(header.filter(Self::is_handler));
                }
                _ => {}
            }
        }
        handlers
    }

    /// Whether the statement after this one never runs.
    pub fn leaves(&self) -> bool {
        matches!(
            self.kind(),
            "return_statement" | "raise_statement" | "continue_statement" | "break_statement"
        )
    }

    /// The function or lambda whose body holds this node.
    pub fn function(&self) -> Option<Self> {
        let mut bodies =
            self.ancestors().filter(|node| node.role() == "body").filter_map(|body| body.parent());
        bodies.find(|owner| matches!(owner.kind(), "function_definition" | "lambda"))
    }
}
