//! Rewrites of a parameter's mutable default.

use super::super::names::has_word;
use super::super::repository::{Argument, Evidence, Repository, Types};
use super::super::tree::Node;
use super::super::twins::counterpart;
use super::Fit;

/// The parameter of which this is the default.
fn parameter_of(default: Node<'_>) -> Option<Node<'_>> {
    let parameter = default.parent().filter(|parent| parent.kind().ends_with("default_parameter"))?;
    parameter.field("name").filter(|_| default.role() == "value" && parameter.parent_kind() == "parameters")
}

/// A list, dict or set that is the same whenever it is made.
fn is_constant_container(value: Node) -> bool {
    let is_empty_call = value.calls(&["list", "dict", "set"])
        && value.field("arguments").is_some_and(|list| list.operands().is_empty());
    is_empty_call || matches!(value.kind(), "list" | "dictionary" | "set") && value.is_constant()
}

fn is_searched(mention: Node) -> bool {
    let Some(parent) = mention.parent() else { return false };
    match parent.kind() {
        "for_statement" | "for_in_clause" => mention.role() == "right",
        "comparison_operator" => {
            matches!(parent.children()[..], [_, test, last] if test.kind().ends_with("in") && last == mention)
        }
        "argument_list" => {
            let readers = ["len", "list", "set", "sorted", "enumerate", "any", "all"];
            parent.operands()[0] == mention && parent.parent().is_some_and(|call| call.calls(&readers))
        }
        _ => mention.is_parameter() || mention.is_condition() || parent.kind() == "list_splat",
    }
}

/// Whether this use neither changes the container nor hands it on.
fn is_read(mention: Node) -> bool {
    let Some(parent) = mention.parent() else { return false };
    let method = parent.field("attribute").map_or("", |name| name.text());
    is_searched(mention)
        || mention.role() == "value" && parent.kind() == "subscript" && !parent.is_bound_here()
        || mention.role() == "object" && has_word("get keys values items copy index count", method)
        || matches!(parent.kind(), "dictionary_splat" | "binary_operator" | "interpolation")
}

pub(super) fn is_only_searched(fit: &Fit) -> bool {
    // A hint that says `list` would no longer be true.
    let is_bare = fit.old[0].parent_kind() == "default_parameter";
    parameter_of(fit.old[0]).filter(|_| is_bare).is_some_and(|name| {
        let function = name.scope();
        !function.looks_at_variables() && function.mentions(name.text()).into_iter().all(is_searched)
    })
}

/// `tags=[]` becomes `tags=None`, and before any other use the body puts `[]` in place of `None`.
pub(super) fn moves_into_the_body(fit: &Fit) -> bool {
    let old = fit.old[0];
    let new = fit.new[0];
    let (Some(before), Some(after)) = (parameter_of(old), parameter_of(new)) else { return false };
    before.text() == after.text()
        && is_constant_container(old)
        && !before.scope().looks_at_variables()
        && guard_of(after).is_some_and(|(_, value)| value.shape() == old.shape())
}

/// The other half of that move. A guard by itself is no such thing.
pub(super) fn restores_the_default(fit: &Fit) -> bool {
    let name = fit.get("_X");
    let parameter = name.lookup(name.text()).into_iter().find(Node::is_parameter);
    parameter.is_some_and(|after| {
        let before = counterpart(after.scope(), fit.setting.old).and_then(|function| {
            function.field("parameters")?.mentions(name.text()).into_iter().find(Node::is_parameter)
        });
        let default = |name: Node| Some(name.parent()?.field("value")?.shape());
        guard_of(after).is_some_and(|(guard, _)| guard == fit.new[0])
            && after
                .parent()
                .and_then(|parent| parent.field("value"))
                .is_some_and(|value| value.kind() == "none")
            && before.and_then(default) == Some(fit.get("_V").shape())
    })
}

/// The first statement that uses the parameter, if it replaces `None`, and the value that it puts there.
fn guard_of(parameter: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let mentions = |node: &Node| !node.mentions(parameter.text()).is_empty();
    let first = parameter.scope().field("body")?.children().into_iter().find(mentions)?;
    let test = first.walk().find(|part| part.kind() == "comparison_operator")?;
    let operator = match test.children()[..] {
        [name, operator, none] if name.text() == parameter.text() && none.kind() == "none" => operator.kind(),
        _ => return None,
    };
    let assignment = first.walk().find(|part| part.kind() == "assignment")?;
    let value = assignment.field("right")?;
    let value = match (first.kind(), &value.operands()[..], operator) {
        ("if_statement", _, "is") if first.field("condition") == Some(test) => value,
        ("expression_statement", [value, _, _], "is") | ("expression_statement", [_, _, value], "is not") => {
            *value
        }
        _ => return None,
    };
    (assignment.field("left")?.text() == parameter.text()).then_some((first, value))
}

/// Why calls may count on sharing this default, or on passing `None`.
pub(super) fn use_as_a_store(default: Node, repository: &Repository) -> Option<String> {
    let name = parameter_of(default)?;
    let function = name.scope();
    let uses = function.mentions(name.text());
    if uses.iter().any(|usage| {
        usage.parent().is_some_and(|test| test.all_children().any(|child| child.kind() == "none"))
    }) {
        return Some(format!("`None` already has a meaning for {name}"));
    }
    // Otherwise `None` either acted like the empty default, or crashed the program.
    let none_would_show = || {
        !default.operands().is_empty() && default.kind() != "call"
            || uses.iter().any(|usage| {
                matches!(usage.parent_kind(), "interpolation" | "binary_operator") || !is_read(*usage)
            })
            || function.walk().any(|part| part.is_handler())
            || function.field("body").is_some_and(|body| !repository.handlers_around(body).is_empty())
    };
    // Even a crash may be what stops a wrong `None`.
    let is_used = || {
        let own_name = function.field("name").map_or("", |name| name.text());
        own_name.starts_with("__")
            || repository.product_mentions(own_name).filter(|it| it.kind() == "identifier").nth(1).is_some()
    };
    let calls = repository.calls_of(function);
    if calls.is_none() && (none_would_show() || is_used()) {
        return Some(format!(
            "not every call can be seen, and one may pass `None` or count on what is left in {name}"
        ));
    }
    let arguments = calls.iter().flatten().map(|call| (call, repository.argument(*call, name)));
    let mut without = Vec::new();
    for (call, argument) in arguments {
        match argument {
            Argument::Given(value) => {
                // `a or b` is `None` only if `b` is.
                let is_choice = value.field("operator").is_some_and(|operator| operator.text() == "or");
                let value = value.field("right").filter(|_| is_choice).unwrap_or(value);
                let types = repository.types(value, Evidence::Calls);
                let may_be_none = types.map_or_else(
                    || !repository.is_test_code(&call.tree.path),
                    |types| Types::NONE.is_within(types),
                );
                if may_be_none {
                    return Some(format!("{} may pass `None` for {name}", call.place()));
                }
            }
            _ if repository.is_test_code(&call.tree.path) => {}
            Argument::Unknown => return Some(format!("{} may pass anything for {name}", call.place())),
            _ => without.push(call),
        }
    }
    let is_flat = default.walk().skip(1).all(|part| !matches!(part.kind(), "list" | "dictionary" | "set"));
    if is_flat && uses.iter().all(|mention| is_read(*mention)) {
        return None;
    }
    // The usual slip collects into the default and returns it. Whatever else changes it may be meant to last.
    let is_returned = |mention: &Node| {
        let mut around = mention.ancestors().skip(1).skip_while(|outer| outer.kind() == "tuple");
        around.next().is_some_and(|outer| outer.kind() == "return_statement")
    };
    let is_named_as_one = name.text().starts_with('_')
        || ["cache", "memo", "seen", "registry", "history"].iter().any(|word| name.text().contains(word));
    if is_named_as_one
        || !uses.iter().any(is_returned)
        || uses.iter().any(|usage| is_asked_for_content(*usage))
    {
        return Some(format!("{name} may keep what earlier calls put in it, on purpose"));
    }
    Some(format!("{} may count on what earlier calls left in {name}", without.first()?.place()))
}

/// `if key in table` is how a store is used.
fn is_asked_for_content(mention: Node) -> bool {
    mention.parent_kind() == "comparison_operator" || mention.is_condition()
}
