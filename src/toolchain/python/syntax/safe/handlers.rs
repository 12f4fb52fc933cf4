//! Rewrites of `except` clauses.

use std::collections::BTreeSet;

use super::super::pattern::Captures;
use super::super::repository::{Effect, Repository};
use super::super::tree::Node;
use super::{Fit, one_for_one, shapes};

pub(super) fn same_exceptions<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let caught = |node: Node| -> BTreeSet<String> {
        let types = if node.kind() == "tuple" { node.operands() } else { vec![node] };
        types
            .into_iter()
            .map(|one| shapes::modern_name(one).unwrap_or_else(|| format!("<own>{}", one.text())))
            .collect()
    };
    one_for_one(old, new, |old, new| {
        let clause = old.ancestors().skip(1).find(|node| node.kind() != "as_pattern");
        let is_handled_type = old.is_value() && clause.is_some_and(|clause| clause.kind() == "except_clause");
        // A name may stand for a tuple, which is an error inside another.
        let adds_a_tuple = old.kind() != "tuple" && new.kind() == "tuple";
        let is_only_names =
            |node: Node| node.walk().all(|part| matches!(part.kind(), "tuple" | "attribute" | "identifier"));
        // A second name may be a tuple or no class at all, or be missing on some system.
        let keeps_its_names =
            caught(old).len() == 1 || old.operands().iter().all(|operand| operand.text().ends_with("Error"));
        is_handled_type
            && !adds_a_tuple
            && is_only_names(old)
            && keeps_its_names
            && caught(old) == caught(new)
    })
}

fn error_name(handler: Node<'_>) -> Option<Node<'_>> {
    let mut header = handler.walk().take_while(|node| !node.is_block());
    header.find(|node| node.kind() == "identifier" && node.is_bound_here())
}

pub(super) fn is_the_handled_error(fit: &Fit) -> bool {
    let cause = fit.get("_C");
    let handler = cause.ancestors().find(|node| node.kind() == "except_clause");
    handler.is_some_and(|handler| {
        let bindings = handler.mentions(cause.text()).into_iter().filter(Node::is_bound_here);
        error_name(handler).is_some_and(|name| bindings.eq([name])) && handler.scope() == cause.scope()
    })
}

/// Deeper in the handler, such as in a `finally`, another exception may be on its way.
pub(super) fn raises_the_handled_error(fit: &Fit) -> bool {
    let clause = fit.old[0].parent().and_then(|block| block.parent());
    is_the_handled_error(fit) && clause.is_some_and(|clause| clause.kind() == "except_clause")
}

/// Whether each mention in the scope is inside a handler that binds the name, and none is around `handler`.
fn only_other_handlers_mention(handler: Node, name: &str) -> bool {
    let scope = handler.scope();
    !scope.looks_at_variables()
        && scope.mentions(name).iter().all(|mention| {
            let mut owners = mention.ancestors().filter(|node| node.kind() == "except_clause");
            let owner = owners.find(|owner| error_name(*owner).is_some_and(|bound| bound.text() == name));
            owner.is_some_and(|owner| !owner.contains(handler))
        })
        && handler.lookup(name).iter().all(|binding| binding.import().is_none() || binding.scope() != scope)
}

/// Python unbinds the name when the handler ends.
pub(super) fn names_error_freshly(fit: &Fit) -> bool {
    fit.old[0].scope().kind() == "function_definition"
        && only_other_handlers_mention(fit.old[0], fit.get("_N").text())
}

pub(super) fn drops_unused_error_name(fit: &Fit) -> bool {
    only_other_handlers_mention(fit.new[0], fit.get("_N").text())
}

/// What a bare `except:` does that `except Exception:` would not. Any call that is not known may exit, wait for
/// Ctrl-C, or clean something up, so both parts must do no more than compute.
pub(super) fn more_than_errors(handler: Node, repository: &Repository) -> Option<String> {
    let attempt = handler.statement();
    if attempt.all_children().any(|part| part.kind() == "finally_clause") {
        return Some("its `finally` may go by what the handler did".into());
    }

    let only_computes = |code: &Node| {
        code.walk().all(|part| !part.is_bound_here() || is_own_variable(part))
            && repository.effect(*code) <= Effect::Pure
    };
    if let Some(statement) =
        attempt.field("body")?.children().iter().find(|statement| !only_computes(statement))
    {
        return Some(format!("{statement} may exit, or wait for Ctrl-C"));
    }
    let only_prints = |statement: &Node| {
        let call = statement.operands().pop().filter(|call| call.calls(&["print"]));
        call.and_then(|call| call.field("arguments")).is_some_and(|arguments| only_computes(&arguments))
    };
    let mut statements = handler.all_children().filter(Node::is_block).flat_map(|block| block.children());
    let statement = statements.find(|statement| !only_prints(statement) && !only_computes(statement))?;
    Some(format!("{statement} may have to run after Ctrl-C too"))
}

fn is_own_variable(target: Node) -> bool {
    let is_shared = |node: &Node| matches!(node.parent_kind(), "global_statement" | "nonlocal_statement");
    target.is_variable() && !target.lookup(target.text()).iter().any(is_shared)
}
