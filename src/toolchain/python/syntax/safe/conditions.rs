//! What must hold, beyond its patterns, for a rewrite to be safe.

use super::super::tree::Node;
use super::{Fit, strings};

pub(super) fn always(_: &Fit) -> bool {
    true
}

/// In `__ne__`, `not self == other` must not become `self != other`.
pub(super) fn outside_comparison_methods(fit: &Fit) -> bool {
    let name = fit.old[0].function().and_then(|function| function.field("name"));
    !name.is_some_and(|name| matches!(name.text(), "__eq__" | "__ne__"))
}

/// Then the order of evaluation cannot matter.
pub(super) fn either_is_fixed(fit: &Fit) -> bool {
    let is_named_constant = |node: Node| {
        let name = node.field("attribute").unwrap_or(node);
        name.kind() == "identifier" && !name.text().contains(char::is_lowercase)
    };
    let (a, b) = (fit.get("_A"), fit.get("_B"));
    a.is_made_of(&is_named_constant) || b.is_made_of(&is_named_constant) || a.is_plain() && b.is_plain()
}

pub(super) fn two_strings(fit: &Fit) -> bool {
    fit.get("_A").is_plain() && ["_B", "_C"].iter().all(|name| strings::value(fit.get(name)).is_some())
}

/// Inside a class, `x.__a` is renamed and `getattr(x, "__a")` is not.
pub(super) fn names_the_attribute(fit: &Fit) -> bool {
    let name = fit.get("_N").text();
    strings::value(fit.get("_S")).as_deref() == Some(name)
        && (!name.starts_with("__") || name.ends_with("__"))
}

pub(super) fn only_keywords_follow(fit: &Fit) -> bool {
    fit.many("_REST").iter().all(|argument| argument.kind() == "keyword_argument")
}

pub(super) fn no_keyword_splat(fit: &Fit) -> bool {
    fit.many("_ARGS").iter().all(|argument| argument.kind() != "dictionary_splat")
}

pub(super) fn is_dict(fit: &Fit) -> bool {
    let makes_dict = |value: Node| value.kind().starts_with("dictionary") || value.calls(&["dict"]);
    let binds_dict = |name: &Node| {
        let Some(binding) = name.parent() else { return false };
        let declared =
            binding.field("type").and_then(|hint| hint.text().split('[').next()?.rsplit('.').next());
        binding.kind() == "dictionary_splat_pattern"
            || matches!(declared, Some("dict" | "Dict")) && !binding.text().contains("None")
            || binding.kind() == "assignment" && binding.field("right").is_some_and(makes_dict)
    };
    let subject = fit.get("_D");
    let bindings = subject.lookup(subject.text());
    makes_dict(subject) || !bindings.is_empty() && bindings.iter().all(binds_dict)
}

pub(super) fn is_default_only_read(fit: &Fit) -> bool {
    let only_reads = |mention: &Node| {
        let Some(parent) = mention.parent() else { return false };
        match parent.kind() {
            "for_statement" | "for_in_clause" => mention.role() == "right",
            "comparison_operator" => {
                matches!(parent.children()[..], [_, test, last] if test.kind().ends_with("in") && last == *mention)
            }
            "argument_list" => {
                let readers = ["len", "list", "set", "sorted", "tuple", "enumerate", "any", "all"];
                parent.operands()[0] == *mention && parent.parent().is_some_and(|call| call.calls(&readers))
            }
            _ => mention.is_parameter() || mention.is_condition() || parent.kind() == "list_splat",
        }
    };
    // An annotation that says `list` would no longer be true.
    let parameter = fit.old[0].parent().filter(|parent| parent.kind() == "default_parameter");
    parameter.and_then(|parameter| parameter.field("name")).is_some_and(|name| {
        let function = name.scope();
        function.parent_kind() != "decorated_definition"
            && !function.looks_at_variables()
            && function.mentions(name.text()).iter().all(only_reads)
    })
}

pub(super) fn is_int(fit: &Fit) -> bool {
    let value = fit.get("_A");
    let one_argument =
        value.field("arguments").is_some_and(|list| matches!(list.operands()[..], [only] if only.is_value()));
    value.kind() == "integer"
        || value.calls(&["len", "int", "ord", "hash", "id", "math.floor", "math.ceil", "math.trunc"])
        || value.calls(&["round"]) && one_argument && fit.target.is_python_3()
}

/// `fromkeys` gives every key the same object.
pub(super) fn is_shared_anyway(fit: &Fit) -> bool {
    let value = fit.get("_V");
    let mut keys = fit.get("_K").walk().filter_map(|node| node.token());
    value.is_plain()
        && keys.all(|key| value.mentions(key).is_empty())
        && value.walk().all(|part| !matches!(part.kind(), "list" | "set" | "dictionary"))
}

/// `any` and `all` stop early, so with them the items must have no effects.
pub(super) fn consumes_alike(fit: &Fit) -> bool {
    let call = fit.old[0];
    let no_effects = || call.walk().skip(1).all(|part| !matches!(part.kind(), "call" | "named_expression"));
    let is_async = call.walk().any(|part| matches!(part.kind(), "await" | "async"));
    !is_async
        && (call.calls(&["sum", "min", "max", "sorted", "tuple", "frozenset"])
            || call.calls(&["any", "all"]) && no_effects())
}

pub(super) fn is_own_class_and_instance(fit: &Fit) -> bool {
    let call = fit.old[0];
    let Some(method) = call.function() else { return false };
    let class = method.scope();
    let first =
        method.field("parameters").and_then(|list| list.walk().find(|node| node.kind() == "identifier"));
    let (named_class, instance) = (fit.get("_C"), fit.get("_S"));
    // A decorator may replace the class, and the name then means another than `super()` would.
    fit.target.is_python_3()
        && class.kind() == "class_definition"
        && class.parent_kind() != "decorated_definition"
        && class.field("name").is_some_and(|name| named_class.lookup(named_class.text()) == [name])
        && first.is_some_and(|first| instance.lookup(instance.text()) == [first])
        && !call.ancestors().any(|node| node.is_comprehension())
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

/// Whether each mention in the scope is inside a handler that binds the name, and none is around `handler`.
fn only_other_handlers_mention(handler: Node, name: &str) -> bool {
    let scope = handler.scope();
    !scope.looks_at_variables()
        && scope.mentions(name).iter().all(|mention| {
            let mut owners = mention.ancestors().filter(|node| node.kind() == "except_clause");
            let owner = owners.find(|owner| error_name(*owner).is_some_and(|bound| bound.text() == name));
            owner.is_some_and(|owner| !owner.contains(handler))
        })
}

/// Python unbinds the name when the handler ends.
pub(super) fn names_error_freshly(fit: &Fit) -> bool {
    only_other_handlers_mention(fit.old[0], fit.get("_N").text())
}

pub(super) fn drops_unused_error_name(fit: &Fit) -> bool {
    let (handler, name) = (fit.new[0], fit.get("_N").text());
    handler.mentions(name).is_empty() && !handler.looks_at_variables()
}

pub(super) fn swallows_only_errors(fit: &Fit) -> bool {
    let (handler, attempt) = (fit.old[0], fit.old[0].statement());
    // What is tried, and the functions of this file that it may call.
    let (mut reached, mut next) = (vec![attempt], 0);
    while let Some(&code) = reached.get(next) {
        let callees: Vec<&str> = (code.walk().filter_map(|node| node.field("function")))
            .map(|callee| callee.field("attribute").unwrap_or(callee).text())
            .collect();
        let is_called = |node: &Node| {
            node.kind() == "function_definition"
                && node.field("name").is_some_and(|name| callees.contains(&name.text()))
        };
        let more: Vec<Node> =
            code.tree.root().walk().filter(is_called).filter(|it| !reached.contains(it)).collect();
        reached.extend(more);
        next += 1;
    }
    let mentions = |code: &[Node], words: &[&str]| {
        let mut tokens = code.iter().flat_map(Node::walk).filter_map(|node| node.token());
        tokens.any(|token| words.iter().any(|word| token.contains(word)))
    };
    let mentions_exit = mentions(&reached, &["exit", "Exit", "quit", "Interrupt", "parse_args"])
        || mentions(&[attempt], &["await", "yield"]);
    !mentions_exit && handler.walk().all(|node| node.kind() != "raise_statement")
}

/// A file that is handed out from the middle of the block was left open on purpose.
pub(super) fn stays_in_body(fit: &Fit) -> bool {
    let mut inside = fit.many("_BODY").iter().flat_map(Node::walk);
    let file = fit.get("_F").text();
    fit.get("_F").kind() == "identifier"
        && inside.all(|node| match node.kind() {
            "return_statement" | "break_statement" | "continue_statement" => false,
            _ => !(node.token() == Some(file) && node.is_bound_here()),
        })
}

pub(super) fn then_leaves(fit: &Fit) -> bool {
    let last = fit.many("_THEN").last().map_or("", Node::kind);
    matches!(last, "return_statement" | "raise_statement" | "continue_statement" | "break_statement")
}

/// The function of which `name` is an ordinary local variable.
pub(super) fn owner(name: Node<'_>) -> Option<Node<'_>> {
    let function = name.lookup(name.token()?).first()?.scope();
    let is_ordinary = |mention: &Node| {
        !mention.is_parameter()
            && mention.kind() == "identifier"
            && mention.role() != "name"
            && !matches!(mention.parent_kind(), "global_statement" | "nonlocal_statement")
    };
    let is_local = name.is_variable()
        && function.kind() == "function_definition"
        && !function.looks_at_variables()
        // pytest and others look for names like `__tracebackhide__` in a frame.
        && !name.text().starts_with("__")
        && function.mentions(name.text()).iter().all(is_ordinary);
    is_local.then_some(function)
}

pub(super) fn is_local_with_mentions(name: Node, count: usize) -> bool {
    owner(name).is_some_and(|function| function.mentions(name.text()).len() == count)
}

pub(super) fn is_unread(name: Node) -> bool {
    let only_binds = |mention: &Node| {
        mention.is_bound_here()
            && !matches!(mention.parent_kind(), "augmented_assignment" | "delete_statement")
    };
    owner(name).is_some_and(|function| function.mentions(name.text()).iter().all(only_binds))
}

pub(super) fn has_no_effect(value: Node) -> bool {
    let is_arithmetic =
        value.field("operator").is_some_and(|operator| matches!(operator.kind(), "+" | "-" | "*"));
    const QUIET: &[&str] = &["len", "str", "repr", "time.time", "time.monotonic", "time.perf_counter"];
    const OF_TEXT: &[&str] = &["lower", "upper", "casefold", "title", "strip", "lstrip", "rstrip"];
    let is_text_method = value.field("function").is_some_and(|method| {
        method.field("attribute").is_some_and(|name| OF_TEXT.contains(&name.text()))
            && method.field("object").is_some_and(has_no_effect)
    });
    let arguments = value.field("arguments").filter(|list| {
        value.calls(QUIET)
            || is_text_method
            || value.calls(&["list", "dict", "set"]) && list.operands().is_empty()
    });
    value.is_plain()
        || is_arithmetic && value.operands().into_iter().all(has_no_effect)
        || arguments.is_some_and(|list| list.operands().iter().all(Node::is_plain))
}

/// A lock, a temporary folder or a task lasts only while a variable holds it.
pub(super) fn may_need_an_owner(value: Node) -> bool {
    const HELD: &[&str] = &[
        "open",
        "lock",
        "acquire",
        "temp",
        "connect",
        "task",
        "future",
        "timer",
        "subscribe",
        "watch",
        "hold",
        "keep",
    ];
    value.walk().filter_map(|node| node.field("function")).any(|function| {
        let name = function.field("attribute").unwrap_or(function).text();
        name.trim_start_matches('_').starts_with(char::is_uppercase)
            || HELD.iter().any(|word| name.contains(word))
    })
}

pub(super) fn lists_the_same_names(fit: &Fit) -> bool {
    let names = |list: Node| {
        let is_list = matches!(list.kind(), "list" | "tuple" | "set");
        let mut names = list.operands().into_iter().map(strings::value).collect::<Option<Vec<_>>>()?;
        names.sort();
        is_list.then_some(names)
    };
    let (target, old, new) = (fit.get("_N"), fit.get("_A"), fit.get("_B"));
    let mut uses = target.tree.root().walk().filter(|node| node.token() == Some(target.text()));
    matches!(target.text(), "__all__" | "__slots__")
        && uses.all(|node| node.is_bound_here())
        && old.kind() == new.kind()
        && names(old).is_some_and(|old| Some(old) == names(new))
}

/// A decorator, or `__doc__`, may show the text to users.
fn is_private_docstring(statement: Node) -> bool {
    statement.is_docstring()
        && statement.parent().is_some_and(|block| block.all_children().next() == Some(statement))
        && statement.scope().parent_kind() != "decorated_definition"
        && statement.tree.root().walk().all(|node| node.token() != Some("__doc__"))
}

pub(super) fn adds_docstring(fit: &Fit) -> bool {
    is_private_docstring(fit.new[0])
}

pub(super) fn respaces_docstring(fit: &Fit) -> bool {
    let words = |node| strings::value(node).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    is_private_docstring(fit.old[0])
        && words(fit.get("_A")).is_some_and(|old| Some(old) == words(fit.get("_B")))
}
