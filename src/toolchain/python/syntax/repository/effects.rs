//! What evaluating an expression can do, beside giving a value.

use super::super::names::has_word;
use super::super::tree::Node;

use super::{Evidence, Repository, Types, libraries};

/// From the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It cannot fail and changes nothing, so it may be evaluated earlier, again or never.
    Inert,
    /// It changes nothing, but may raise.
    Pure,
    Unknown,
}

/// They call nothing but special methods of their arguments, and use up no iterator.
const PURE_FUNCTIONS: &str = "abs ascii bin bool callable chr divmod float format hex int isinstance issubclass len oct ord repr round str";

/// Pure, but for using up an iterator that they are given.
const COLLECTORS: &str = "all any frozenset list max min set sorted sum tuple";

/// These cannot fail on text, if they get no argument.
const TEXT_METHODS: &str = "capitalize casefold isalnum isalpha isdigit islower isnumeric isspace isupper lower \
    lstrip rstrip split splitlines strip swapcase title upper";

const OTHER_PURE_METHODS: &str = "center endswith find ljust partition removeprefix removesuffix rfind rjust \
    rpartition rsplit startswith zfill";

impl Repository<'_> {
    pub fn effect(&self, node: Node) -> Effect {
        let operands = node.operands();
        let own = match node.kind() {
            _ if node.is_constant() => return Effect::Inert,
            "identifier" => return if is_surely_bound(node) { Effect::Inert } else { Effect::Pure },
            "type" => return Effect::Inert,
            "attribute" | "subscript" if node.is_bound_here() => Effect::Unknown,
            "attribute" => self.attribute_effect(node),
            "call" => self.call_effect(node),
            "for_in_clause" => self.iteration_effect(node.field("right")),
            "list_splat" => self.iteration_effect(operands.last().copied()),
            "comparison_operator" => self.comparison_effect(node),
            "unary_operator" | "binary_operator" => self.arithmetic_effect(node),
            "not_operator" | "boolean_operator" | "conditional_expression" | "if_clause" => {
                let are_built_in =
                    operands.iter().all(|operand| self.is(*operand, Types::BUILT_IN, Evidence::Declared));
                if are_built_in { Effect::Inert } else { self.special_method_effect(&operands) }
            }
            "interpolation" if node.token().is_some() => Effect::Unknown,
            "subscript"
            | "set"
            | "dictionary"
            | "interpolation"
            | "set_comprehension"
            | "dictionary_comprehension" => self.special_method_effect(&operands),
            "list"
            | "tuple"
            | "pair"
            | "slice"
            | "string"
            | "concatenated_string"
            | "string_start"
            | "string_content"
            | "type_conversion"
            | "argument_list"
            | "keyword_argument"
            | "list_comprehension"
            | "generator_expression"
            | "expression_statement"
            | "assignment"
            | "return_statement"
            | "continue_statement"
            | "parenthesized_expression" => Effect::Inert,
            "format_specifier" if !node.text().contains('{') => Effect::Inert,
            _ => Effect::Unknown,
        };
        // A callee's own name was judged with the call.
        let parts = operands.into_iter().filter_map(|part| match part.role() {
            "function" => part.field("object").filter(|_| part.full_name().is_none()),
            "attribute" => None,
            _ => Some(part),
        });
        parts.map(|part| self.effect(part)).fold(own, Effect::max)
    }

    /// An operator on these calls a special method, which may do anything if it is not Python's own.
    fn special_method_effect(&self, operands: &[Node]) -> Effect {
        let are_scalars = operands.iter().all(|operand| self.is(*operand, Types::SCALAR, Evidence::Declared));
        if are_scalars || self.unusual().is_none() { Effect::Pure } else { Effect::Unknown }
    }

    fn attribute_effect(&self, node: Node) -> Effect {
        let name = node.field("attribute").map_or("", |name| name.text());
        if self.outside_name(node).is_some_and(|name| libraries::is_always_there(&name)) {
            // A constant or a function may be missing on another system, which is how code asks.
            let is_class = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
            return if is_class { Effect::Inert } else { Effect::Pure };
        }
        if self.unusual().is_some() { Effect::Unknown } else { Effect::Pure }
    }

    fn iteration_effect(&self, iterable: Option<Node>) -> Effect {
        let is_collection =
            iterable.is_some_and(|iterable| self.is(iterable, Types::COLLECTION, Evidence::Declared));
        if is_collection { Effect::Inert } else { Effect::Unknown }
    }

    fn comparison_effect(&self, node: Node) -> Effect {
        let operands = node.operands();
        let operators: Vec<&str> =
            node.children().iter().filter(|child| !child.is_named()).map(Node::kind).collect();
        let all_are = |types| operands.iter().all(|operand| self.is(*operand, types, Evidence::Declared));
        if operators.iter().any(|operator| operator.ends_with("in")) {
            let searched = operands[1..].iter().map(|operand| self.iteration_effect(Some(*operand)));
            return searched.fold(self.special_method_effect(&operands), Effect::max);
        }
        if operators.iter().all(|operator| operator.starts_with("is"))
            || all_are(Types::NUMBER)
            || all_are(Types::STR)
        {
            return Effect::Inert;
        }
        self.special_method_effect(&operands)
    }

    fn arithmetic_effect(&self, node: Node) -> Effect {
        let operands = node.operands();
        let all_are = |types| operands.iter().all(|operand| self.is(*operand, types, Evidence::Declared));
        match node.field("operator").map_or("", |operator| operator.kind()) {
            "+" | "-" | "*" if all_are(Types::NUMBER) => Effect::Inert,
            // A dict's keys take any iterator as the other operand, and use it up.
            "-" | "|" | "&" | "^" if !operands.iter().any(Node::is_number) && !all_are(Types::SCALAR) => {
                Effect::Unknown
            }
            _ => self.special_method_effect(&operands),
        }
    }

    /// No function of the repository is taken to be pure.
    fn call_effect(&self, call: Node) -> Effect {
        let Some(callee) = call.field("function") else { return Effect::Unknown };
        let arguments = call.field("arguments").map(|list| list.operands()).unwrap_or_default();
        if !arguments.iter().all(Node::is_value) {
            return Effect::Unknown;
        }
        let is_collection = |value: &Node| self.is(*value, Types::COLLECTION, Evidence::Declared);
        if let Some(name) = self.outside_name(callee) {
            return match &arguments[..] {
                [] if has_word("list dict set tuple", &name) => Effect::Inert,
                [value] if name == "len" && is_collection(value) => Effect::Inert,
                [only] if has_word(COLLECTORS, &name) && (only.is_comprehension() || is_collection(only)) => {
                    self.special_method_effect(&arguments)
                }
                _ if has_word(PURE_FUNCTIONS, &name) || name == "json.loads" => {
                    self.special_method_effect(&arguments)
                }
                _ => Effect::Unknown,
            };
        }
        let (Some(object), Some(method)) = (callee.field("object"), callee.field("attribute")) else {
            return Effect::Unknown;
        };
        let is_pure = has_word(TEXT_METHODS, method.text()) || has_word(OTHER_PURE_METHODS, method.text());
        if is_pure && self.is(object, Types::STR, Evidence::Declared) {
            let cannot_fail = arguments.is_empty() && has_word(TEXT_METHODS, method.text());
            return if cannot_fail { Effect::Inert } else { Effect::Pure };
        }
        if is_pure && self.is_only_of_text(method.text()) { Effect::Pure } else { Effect::Unknown }
    }

    /// Whether a method of this name can only be that of a built-in string.
    pub(super) fn is_only_of_text(&self, method: &str) -> bool {
        self.product_mentions(method).all(|mention| mention.whole_reference().role() == "function")
            && self.unusual().is_none()
    }
}

/// Whether reading this name cannot raise `NameError`.
pub fn is_surely_bound(name: Node) -> bool {
    if !name.is_variable() || name.is_bound_here() {
        return true;
    }
    let bindings = name.lookup(name.text());
    if bindings.is_empty() {
        return name.resolve(name.text()).is_some() && is_built_in(name.text());
    }
    let has_run = |binding: &Node| {
        let statement = binding.statement();
        let block = statement.parent().filter(|block| block.contains(name));
        let is_before = statement.bytes().end <= name.bytes().start;
        let is_loop_variable = binding.ancestors().take(3).any(|outer| {
            outer.kind() == "for_statement" && outer.field("body").is_some_and(|body| body.contains(name))
                || outer.is_comprehension() && outer.contains(name)
        });
        let only_declares = binding.parent_kind() == "assignment"
            && binding.parent().is_some_and(|assignment| assignment.field("right").is_none());
        let is_simple = !statement.is_compound() || binding.role() == "name";
        binding.is_parameter()
            || is_loop_variable
            || block.is_some() && is_before && is_simple && !only_declares
    };
    let may_be_unbound = |binding: &Node| {
        matches!(binding.parent_kind(), "delete_statement" | "global_statement" | "nonlocal_statement")
    };
    bindings.iter().any(has_run) && !bindings.iter().any(may_be_unbound)
}

fn is_built_in(name: &str) -> bool {
    const OTHERS: &str = "object complex bytearray memoryview Exception BaseException KeyboardInterrupt SystemExit \
        StopIteration __name__ print bytes dict range type";
    let is_exception = name.ends_with("Error") && !matches!(name, "WindowsError" | "StandardError");
    is_exception || [PURE_FUNCTIONS, COLLECTORS, OTHERS].iter().any(|names| has_word(names, name))
}
