//! Recognises code that differs only in how its branches are written.
//!
//! Both versions are reduced to the tests that they make and to what runs after each answer. Asking whether a value is
//! true runs no code in JavaScript, so two versions with the same reduction do the same for every value.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::{comparing, fits, shapes};

/// Stands for all that happens from some point on.
type Future = u64;

fn future(parts: impl Hash) -> Future {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

fn returning(value: Option<Node>) -> Future {
    let gives = |value: u64| future(("return", value));
    value.map_or(gives(future("undefined")), |value| choice(value, &gives))
}

/// What happens once `test` has been evaluated for its truth.
fn decision(test: Node, yes: Future, no: Future) -> Future {
    if let Some(value) = test.boolean_cast() {
        return decision(value, yes, no);
    }
    match (test.kind(), test.operator(), &test.operands()[..]) {
        ("unary_expression", "!", &[value]) => decision(value, no, yes),
        ("binary_expression", "&&", &[left, right]) => decision(left, decision(right, yes, no), no),
        ("binary_expression", "||", &[left, right]) => decision(left, yes, decision(right, yes, no)),
        ("binary_expression", "==" | "===", sides) => future((test.operator().len(), shapes(sides), yes, no)),
        ("binary_expression", "!=" | "!==", sides) => future((test.operator().len(), shapes(sides), no, yes)),
        ("ternary_expression", _, &[test, a, b]) => {
            decision(test, decision(a, yes, no), decision(b, yes, no))
        }
        ("true", ..) => yes,
        ("false", ..) => no,
        _ => future((test.shape(), yes, no)),
    }
}

fn is_boolean(value: Node) -> bool {
    match (value.kind(), value.operator()) {
        ("true" | "false", _) | ("unary_expression", "!") => true,
        ("binary_expression", "&&" | "||") => value.operands().into_iter().all(is_boolean),
        ("binary_expression", operator) => {
            matches!(operator, "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "in" | "instanceof")
        }
        _ => value.boolean_cast().is_some(),
    }
}

/// What happens once `value` has been evaluated and handed to `then`.
fn choice(value: Node, then: &dyn Fn(u64) -> Future) -> Future {
    match value.operands()[..] {
        [test, a, b] if value.kind() == "ternary_expression" => {
            decision(test, choice(a, then), choice(b, then))
        }
        _ if is_boolean(value) => decision(value, then(future(true)), then(future(false))),
        _ if value.is_global("undefined") => then(future("undefined")),
        _ => then(value.shape()),
    }
}

#[derive(Default)]
struct Reduction {
    /// Code that cannot be reached still declares its names, and shows tools what a module loads and exports. So none
    /// of that may go missing.
    declarations: BTreeSet<u64>,
}

impl Reduction {
    fn statements(&mut self, statements: &[Node], next: Future, is_nested: bool) -> Option<Future> {
        statements.iter().rev().try_fold(next, |next, statement| self.statement(*statement, next, is_nested))
    }

    fn statement(&mut self, statement: Node, next: Future, is_nested: bool) -> Option<Future> {
        let first = statement.operands().first().copied();
        Some(match statement.kind() {
            "statement_block" => self.statements(&statement.children(), next, true)?,
            "empty_statement" => next,
            "if_statement" => {
                let yes = self.statement(statement.field("consequence")?, next, true)?;
                let no = match statement.field("alternative") {
                    Some(clause) => self.statement(clause.operands().pop()?, next, true)?,
                    None => next,
                };
                decision(statement.field("condition")?, yes, no)
            }
            "return_statement" => returning(first),
            "continue_statement" if first.is_none() => future("continue"),
            "continue_statement" | "break_statement" | "throw_statement" => statement.shape(),
            _ if statement.is_loop() => {
                let header: Vec<Node> =
                    statement.children().into_iter().filter(|part| part.role() != "body").collect();
                self.declarations.extend(shapes(&header));
                let body = self.statement(statement.field("body")?, future("continue"), true)?;
                future((statement.kind(), shapes(&header), body, next))
            }
            // Where a block ends decides when a function in it is known, and when a resource is released.
            _ if is_nested && depends_on_its_block(statement) => return None,
            _ if first.is_some_and(|first| first.is_directive()) => return None,
            _ => {
                let declares = statement.walk().any(|part| {
                    part.kind().ends_with("_declaration")
                        || matches!(part.token(), Some("exports" | "require" | "import"))
                });
                self.declarations.extend(declares.then(|| statement.shape()));
                future((statement.shape(), next))
            }
        })
    }
}

fn depends_on_its_block(statement: Node) -> bool {
    let is_using = statement.walk().any(|part| part.kind() == "using");
    is_using
        || statement.kind().contains("function")
        || matches!(statement.kind(), "enum_declaration" | "labeled_statement")
}

/// What follows a statement that ends its function's or its loop's body.
fn future_after(statement: Node) -> Option<Future> {
    let parent = statement.parent()?;
    match parent.kind() {
        _ if statement.role() == "body" && parent.is_function() => Some(returning(None)),
        _ if statement.role() == "body" && parent.is_loop() => Some(future("continue")),
        "statement_block" | "switch_case" | "switch_default" | "switch_body"
            if parent.children().last() == Some(&statement) =>
        {
            future_after(parent)
        }
        "if_statement" | "else_clause" | "switch_statement" => future_after(parent),
        _ => None,
    }
}

fn capturing<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Captures<'t> {
    let mut captures = Captures::default();
    captures.add("old", old);
    captures.add("new", new);
    captures
}

pub(super) fn same_statements<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let is_statement = |node: &Node| {
        let is_a_branch = node.role() == "consequence" || node.parent_kind() == "else_clause";
        let is_a_body = node.role() == "body" && node.parent().is_some_and(|parent| parent.is_loop());
        node.is_statement() || node.kind() == "statement_block" && (is_a_branch || is_a_body)
    };
    fits(old.iter().chain(new).all(is_statement))?;
    let ends: Vec<Option<Future>> =
        old.last().into_iter().chain(new.last()).map(|last| future_after(*last)).collect();
    let next = ends.first()?.filter(|_| ends.first() == ends.last()).unwrap_or(future("the rest"));
    let reduce = |side| {
        let mut reduction = Reduction::default();
        Some((reduction.statements(side, next, false)?, reduction.declarations))
    };
    (reduce(old)? == reduce(new)?).then(|| capturing(old, new))
}

/// Statements that a rewrite moved far apart are seen together only in their whole function.
pub(super) fn same_function<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let reduce = |function: Node| {
        let body = function.field("body").filter(|_| function.is_function())?;
        let header: Vec<Node> = function.children().into_iter().filter(|part| *part != body).collect();
        let mut reduction = Reduction::default();
        let start = match body.kind() {
            "statement_block" => reduction.statements(&body.children(), returning(None), false)?,
            _ => returning(Some(body)),
        };
        Some((future((function.kind(), shapes(&header), start)), reduction.declarations))
    };
    (reduce(old)? == reduce(new)?).then(|| capturing(&[old], &[new]))
}

pub(super) fn same_choice<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let reduce = |value: Node| match old.is_condition() && new.is_condition() {
        true => decision(value, future(true), future(false)),
        false => choice(value, &|value| value),
    };
    // `(true ? a.b : c)()` has no `this`, and `typeof (true ? a : b)` throws if there is no `a`.
    let keeps_its_place = old.is_condition()
        || [old, new].iter().all(|side| is_boolean(*side) || side.kind() == "ternary_expression");
    fits(old.is_value() && new.is_value() && keeps_its_place && reduce(old) == reduce(new))
}

/// Braces around one statement that changes too.
pub(super) fn braces<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let bare = |body: Node<'t>| {
        let owner = body.parent()?;
        let is_a_body = body.role() == "consequence"
            || owner.kind() == "else_clause"
            || owner.is_loop() && body.role() == "body";
        let only = match body.children()[..] {
            [only] if body.kind() == "statement_block" => only,
            _ => body,
        };
        (is_a_body && only.kind().ends_with("_statement") && !depends_on_its_block(only)).then_some(only)
    };
    fits(old.is_block() != new.is_block())?;
    Some(comparing(bare(old)?, bare(new)?))
}

/// `=> { return a }` and `=> a`, where `a` changes too.
pub(super) fn arrow_body<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let value = |body: Node<'t>| match body.children()[..] {
        _ if body.role() != "body" || body.parent_kind() != "arrow_function" => None,
        [only] if body.is_block() && only.kind() == "return_statement" => only.operands().pop(),
        _ => (!body.is_block()).then_some(body),
    };
    fits(old.is_block() != new.is_block())?;
    Some(comparing(value(old)?, value(new)?))
}
