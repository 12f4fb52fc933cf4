//! The parts of shapes that patterns cannot express, for rules that have no file of their own.

use super::super::names::has_word;
use super::super::pattern::Captures;
use super::super::tree::Node;
use super::{Fit, one_for_one, strings};

/// The name that an old alias stands for.
pub(super) fn modern_name(node: Node) -> Option<String> {
    let name = node.full_name()?;
    Some(match name.as_str() {
        "IOError" | "EnvironmentError" | "os.error" | "socket.error" | "select.error" | "mmap.error" => {
            "OSError".into()
        }
        "io.open" => "open".into(),
        "typing.Text" => "str".into(),

        _ => name,
    })
}

pub(super) fn alias<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    one_for_one(old, new, |old, new| {
        let is_same = modern_name(old).is_some_and(|name| Some(name) == modern_name(new));
        old.is_value() && new.is_value() && is_same && old.full_name() != new.full_name()
    })
}

/// Between two objects, `<` and `>` ask different methods first.
pub(super) fn has_a_constant_side(fit: &Fit) -> bool {
    fit.get("_A").is_constant() || fit.get("_B").is_constant()
}

/// Such a literal leaves the answer to the other side, wherever it stands. A float or a bool answers for any int, and
/// a set or a dict with items looks them up by its own rules.
pub(super) fn has_a_deferring_side(fit: &Fit) -> bool {
    let defers = |part: Node| match part.kind() {
        "float" | "true" | "false" | "set" | "pair" => false,
        "integer" => !part.text().ends_with(['j', 'J']),
        "string_start" => !part.text().contains(['b', 'B']),
        _ => true,
    };
    [fit.get("_A"), fit.get("_B")].iter().any(|side| side.is_constant() && side.walk().all(defers))
}

/// As a value, `a or b` asks a true `a` for its truth once more than as a test.
pub(super) fn is_one_test(fit: &Fit) -> bool {
    fit.get("_A").walk().all(|part| part.kind() != "boolean_operator")
}

pub(super) fn two_strings(fit: &Fit) -> bool {
    ["_B", "_C"].iter().all(|name| strings::value(fit.get(name)).is_some())
}

/// Python renames `x.__a` inside a class, and normalises letters like `µ`. It does neither in a string.
fn is_spelled_as(name: Node, text: Node) -> bool {
    let name = name.text();
    strings::value(text).as_deref() == Some(name)
        && name.is_ascii()
        && (!name.starts_with("__") || name.ends_with("__"))
}

pub(super) fn only_keywords_follow(fit: &Fit) -> bool {
    fit.many("_REST").iter().all(|argument| argument.kind() == "keyword_argument")
}

pub(super) fn no_keyword_splat(fit: &Fit) -> bool {
    fit.many("_ARGS").iter().all(|argument| argument.kind() != "dictionary_splat")
}

pub(super) fn binds_a_name(fit: &Fit) -> bool {
    fit.get("_X").kind() == "identifier"
}

pub(super) fn binds_two_names(fit: &Fit) -> bool {
    let key = fit.get("_K");
    let value = fit.get("_V");
    key.kind() == "identifier" && value.kind() == "identifier" && key.text() != value.text()
}

pub(super) fn is_walked(fit: &Fit) -> bool {
    fit.old[0].role() == "right" && fit.old[0].parent_kind().starts_with("for_")
}

/// `dict(a=1)` and `{"a": 1}`.
pub(super) fn dict_literal<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    one_for_one(old, new, |old, new| {
        let entries = old.field("arguments").map(|list| list.operands()).unwrap_or_default();
        let is_same = |(entry, pair): (&Node, Node)| match (&entry.operands()[..], &pair.operands()[..]) {
            ([key, value], [new_key, new_value]) if entry.kind() == "keyword_argument" => {
                is_spelled_as(*key, *new_key) && value.shape() == new_value.shape()
            }
            _ => false,
        };
        old.calls(&["dict"])
            && new.kind() == "dictionary"
            && entries.len() == new.operands().len()
            && entries.iter().zip(new.operands()).all(is_same)
    })
}

/// `fromkeys` reads the value once, and gives every key that same object.
pub(super) fn is_shared_anyway(fit: &Fit) -> bool {
    let value = fit.get("_V");
    fit.get("_K").kind() == "identifier"
        && value.is_constant()
        && value.walk().all(|part| !matches!(part.kind(), "list" | "set" | "dictionary"))
}

pub(super) fn walks_its_argument(fit: &Fit) -> bool {
    let is_async = fit.old[0].walk().any(|part| matches!(part.kind(), "await" | "async"));
    !is_async && fit.old[0].calls(&["sum", "min", "max", "sorted", "tuple", "any", "all"])
}

/// A function made in a comprehension sees the last item, where one made by `map` saw its own.
pub(super) fn captures_nothing(fit: &Fit) -> bool {
    let is_lazy =
        |part: Node| matches!(part.kind(), "lambda" | "generator_expression" | "named_expression" | "yield");
    fit.get("_X").kind() == "identifier" && !fit.get("_E").walk().any(is_lazy)
}

pub(super) fn is_own_class_and_instance(fit: &Fit) -> bool {
    let call = fit.old[0];
    let Some(method) = call.function() else { return false };
    let class = method.scope();
    let first =
        method.field("parameters").and_then(|list| list.walk().find(|node| node.kind() == "identifier"));
    let named_class = fit.get("_C");
    let instance = fit.get("_S");
    let mut mentions = call.tree.root().mentions(named_class.text()).into_iter();
    // A decorator or a metaclass may replace the class, and the name then means another than `super()` would.
    class.kind() == "class_definition"
        && class.parent_kind() == "module"
        && class.field("superclasses").is_none_or(|bases| bases.operands().iter().all(Node::is_value))
        && class.field("name").is_some_and(|name| named_class.lookup(named_class.text()) == [name])
        && mentions.all(|mention| mention.parent_kind() != "global_statement")
        && first.is_some_and(|first| instance.lookup(instance.text()) == [first])
        && !call.ancestors().any(|node| node.is_comprehension())
}

pub(super) fn file_keeps_its_name(fit: &Fit) -> bool {
    let file = fit.get("_F");
    let mut mentions = fit.many("_BODY").iter().flat_map(|statement| statement.mentions(file.text()));
    let mut elsewhere = file.tree.root().mentions(file.text()).into_iter();
    file.kind() == "identifier"
        && !mentions.any(|mention| mention.is_bound_here())
        && !elsewhere
            .any(|mention| matches!(mention.parent_kind(), "global_statement" | "nonlocal_statement"))
}

/// A file that is stored, or handed out from the middle of the block, may have been left open on purpose.
pub(super) fn file_stays_in_body(fit: &Fit) -> bool {
    let file = fit.get("_F").text();
    let is_used_up = |mention: &Node| {
        let call = mention.parent().and_then(|list| list.parent());
        mention.role() == "object"
            || mention.role() == "right" && mention.parent_kind().starts_with("for_")
            || mention.parent_kind() == "keyword_argument" && mention.statement().text().starts_with("print(")
            || call.is_some_and(|call| {
                call.calls(READS_ALL) || call.calls(&["json.dump", "pickle.dump", "csv.reader", "csv.writer"])
            })
    };
    let mut inside = fit.many("_BODY").iter().flat_map(Node::walk);
    file_keeps_its_name(fit)
        && fit.many("_BODY").iter().all(|statement| statement.mentions(file).iter().all(is_used_up))
        && inside.all(|node| {
            !matches!(node.kind(), "return_statement" | "break_statement" | "continue_statement" | "yield")
        })
}

const READS_ALL: &[&str] = &["json.load", "pickle.load", "tomllib.load", "yaml.safe_load", "list"];

/// `return open(p).read()`, and `with open(p) as file: return file.read()`.
/// Captures as `before` what used to be evaluated before the file was opened.
pub(super) fn file_used_once<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let (&[old], &[new]) = (old, new) else { return None };
    let header = new.all_children().find(|part| part.kind() == "with_clause")?;
    let ([item], [statement]) = (&header.operands()[..], &new.field("body")?.children()[..]) else {
        return None;
    };
    let [opening, target] = item.operands().pop()?.operands()[..] else { return None };
    let name = target.operands().pop().unwrap_or(target);
    let is_fresh = name.scope().mentions(name.text()).len() == 2 && name.function().is_some();
    if new.text().starts_with("async") || old.is_compound() || !opening.calls(&["open"]) || !is_fresh {
        return None;
    }
    let file = *statement.mentions(name.text()).first()?;
    let opened = same_but_for(old, *statement, file).filter(|opened| opened.shape() == opening.shape())?;
    let user = opened.ancestors().nth(2)?;
    let method = opened.parent()?.field("attribute").map_or("", |method| method.text());
    // Writers are left out: a file that is merely dropped hides a failure to flush, and a `with` raises it.
    let is_used_up =
        user.calls(READS_ALL) || user.kind() == "call" && has_word("read readline readlines", method);
    let always_runs = super::super::probes::anchor(opened) == old
        && !opened.ancestors().any(|ancestor| ancestor.is_comprehension());
    // Whatever else the statement does would now happen with the file still open.
    let is_last =
        user.ancestors().skip(1).take_while(|outer| *outer != old).all(|outer| match outer.kind() {
            "assignment" => outer.field("left").is_some_and(|left| left.kind() == "identifier"),
            "attribute" => method.starts_with("read"),
            "call" => {
                let arguments = outer.field("arguments").map(|list| list.operands()).unwrap_or_default();
                arguments.iter().all(Node::is_constant)
            }
            _ => false,
        });
    if !is_used_up || !always_runs || !is_last {
        return None;
    }
    let is_before = |part: &Node| {
        part.bytes().end <= opened.bytes().start
            && part.parent().is_some_and(|parent| parent.contains(opened))
    };
    let before: Vec<Node> =
        old.walk().filter(|part| is_before(part) && part.is_value() && part.role() != "function").collect();
    let mut captures = Captures::default();
    captures.add("before", &before);
    captures.add("file", &[name]);
    Some(captures)
}

/// If `old` and `new` are the same but for `part` of the new, what the old has in its place.
fn same_but_for<'t>(old: Node<'t>, new: Node<'t>, part: Node<'t>) -> Option<Node<'t>> {
    if new == part {
        return Some(old);
    }
    let olds = old.children();
    let news = new.children();
    let mut pairs = olds.iter().zip(&news).filter(|(old, new)| old.shape() != new.shape());
    let (old_part, new_part) = pairs.next()?;
    let is_only_difference = old.kind() == new.kind() && olds.len() == news.len() && pairs.next().is_none();
    same_but_for(*old_part, *new_part, part).filter(|_| is_only_difference)
}

/// `f = lambda x: y`, and `def f(x): return y`. Its name shows wherever it is passed on, so it may only be
/// called or be a `key`. Captures it as `shared` if other files can reach it.
pub(super) fn lambda_to_def<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let (&[old], &[new]) = (old, new) else { return None };
    let [name, lambda] =
        old.operands().pop().filter(|operand| operand.kind() == "assignment")?.operands()[..]
    else {
        return None;
    };
    let [only] = new.field("body")?.children()[..] else { return None };
    let parameters = |function: Node| -> Vec<u64> {
        function
            .field("parameters")
            .iter()
            .flat_map(Node::children)
            .map(|parameter| parameter.shape())
            .collect()
    };
    let is_same = lambda.kind() == "lambda"
        && new.text().starts_with("def")
        && new.operands().len() == 3
        && new.is_named_as(name.text())
        && parameters(lambda) == parameters(new)
        && only.kind() == "return_statement"
        && only.operands().pop()?.shape() == lambda.field("body")?.shape();
    let is_key = |usage: &Node| {
        let is_named = usage.parent().is_some_and(|keyword| keyword.is_named_as("key"));
        is_named
            && usage.ancestors().nth(3).is_some_and(|call| {
                call.calls(&["sorted", "min", "max"])
                    || call.field("function").is_some_and(|callee| callee.text().ends_with(".sort"))
            })
    };
    let uses = name.scope().mentions(name.text());
    let is_only_called =
        uses.iter().all(|usage| *usage == name || usage.role() == "function" || is_key(usage));
    let mut captures = Captures::default();
    captures.add("body", &[lambda.field("body")?]);
    captures.add("shared", &Vec::from_iter(new.field("name").filter(|_| name.function().is_none())));
    let is_ordinary = name.scope().kind() == "module" || super::variables::owner(name).is_some();
    (is_same && is_only_called && is_ordinary).then_some(captures)
}

fn reorders(fit: &Fit, name: &str) -> Option<Vec<String>> {
    let names = |list: Node| {
        let is_list = matches!(list.kind(), "list" | "tuple" | "set");
        let mut names = list.operands().into_iter().map(strings::value).collect::<Option<Vec<_>>>()?;
        names.sort();
        is_list.then_some(names)
    };
    let old = fit.get("_A");
    let new = fit.get("_B");
    names(old)
        .filter(|old| Some(old) == names(new).as_ref())
        .filter(|_| fit.get("_N").text() == name && old.kind() == new.kind())
}

/// In a package, `from … import *` loads the modules that `__all__` names, in its order.
pub(super) fn reorders_exports(fit: &Fit) -> bool {
    let tree = fit.setting.new;
    let list = fit.new[0];
    let is_sure = |binding: &Node| {
        binding.statement().parent_kind() == "module"
            && (binding.role() == "name" || binding.import().is_some())
    };
    let may_be_a_module = |name: &String| {
        let is_a_file = fit.setting.repository.module_named(name).is_some();
        tree.path.ends_with("__init__.py") && is_a_file && !list.lookup(name).iter().any(is_sure)
    };
    let is_lazy = !list.lookup("__getattr__").is_empty();
    reorders(fit, "__all__").is_some_and(|names| !is_lazy && !names.iter().any(may_be_a_module))
}

pub(super) fn reorders_slots(fit: &Fit) -> bool {
    reorders(fit, "__slots__").is_some()
}

pub(super) fn respaces_docstring(fit: &Fit) -> bool {
    let words = |node| strings::value(node).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    fit.old[0].is_docstring() && words(fit.get("_A")).is_some_and(|old| Some(old) == words(fit.get("_B")))
}
