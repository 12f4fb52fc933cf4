//! Rewrites from one form of function to another. Only a plain `function` has a `prototype`, and can follow `new`.

use regex::Regex;

use super::super::pattern::Captures;
use super::super::repository::Repository;
use super::super::tree::Node;
use super::{compare, fits, objects, variables};
use crate::toolchain::analysis::words::has_word;

/// Functions and methods that only call the function which they are given.
const ONLY_CALL: &str = "Promise addEventListener catch every filter finally find findIndex flatMap forEach map nextTick on \
    once queueMicrotask reduce replace requestAnimationFrame setImmediate setInterval setTimeout some sort then";
/// The same, in a test.
const TEST_RUNNERS: &str = "after afterAll afterEach before beforeAll beforeEach describe it test";

fn comparing_parts<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let is_anonymous =
        matches!(old.kind(), "function_expression" | "generator_function") && old.field("name").is_none();
    let mut captures =
        fits(is_anonymous && ["async", "*"].iter().all(|word| old.has(word) == new.has(word)))?;
    compare(&mut captures, &[old.field("parameters")?], &[new.field("parameters")?]);
    captures.add("function", &[old]);
    Some(captures)
}

/// `f: function () {}` to `f() {}`.
pub(super) fn to_method<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    fits(old.kind() == "pair" && new.kind() == "method_definition" && !new.has("get") && !new.has("set"))?;
    let (key, function) = (old.field("key")?, old.field("value")?);
    fits(key.shape() == new.field("name")?.shape() && objects::key(key) != Some("__proto__"))?;
    let mut captures = comparing_parts(function, new)?;
    compare(&mut captures, &[function.field("body")?], &[new.field("body")?]);
    captures.add("key", &[key]);
    Some(captures)
}

/// `function () {}` or `function () {}.bind(this)` to `() => {}`. Captures either as `whole`, and the first as `unbound`.
pub(super) fn to_arrow<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    fits(new.kind() == "arrow_function")?;
    let binds_this = matches!(old.arguments()[..], [only] if only.kind() == "this") && old.role() != "value";
    let bound =
        old.field("function").filter(|callee| binds_this && objects::accessed_key(*callee) == Some("bind"));
    let function = bound.and_then(|callee| callee.field("object")).unwrap_or(old);
    let mut captures = comparing_parts(function, new)?;
    captures.add("unbound", if bound.is_some() { &[] } else { std::slice::from_ref(&function) });
    captures.add("whole", &[old]);
    let (before, after) = (function.field("body")?, new.field("body")?);
    match before.children()[..] {
        _ if after.is_block() => compare(&mut captures, &[before], &[after]),
        [only] if only.kind() == "return_statement" => {
            compare(&mut captures, &[only.operands().pop()?], &[after])
        }
        _ => return None,
    }
    Some(captures)
}

/// Says so if the function uses one of these words in a sense that an arrow function would change.
pub(super) fn own(function: Node, words: &[&str]) -> Option<String> {
    let is_its_own = |word: &Node| {
        let mut parts = word.ancestors().filter(|part| matches!(part.role(), "body" | "parameters"));
        let owner = parts.find_map(|part| {
            part.parent().filter(|owner| owner.is_function() && owner.kind() != "arrow_function")
        });
        owner == Some(function)
    };
    let is_word = |node: &Node| {
        let spelling: String = match node.kind() {
            "this" | "meta_property" => node.text().split_whitespace().collect(),
            _ if node.is_variable() => node.text().to_owned(),
            _ => return false,
        };
        words.contains(&spelling.as_str())
    };
    let word = function.walk().filter(is_word).find(is_its_own)?;
    Some(format!("the function has its own {word}"))
}

/// Why the function may be used as a constructor.
pub(super) fn construction(function: Node, repository: Repository) -> Option<String> {
    let parent = function.parent()?;
    if function.has("async") || function.has("*") || function.role() == "function" {
        return None;
    }
    let name = match (parent.kind(), function.role()) {
        ("arguments", _) => {
            let call = parent.parent()?;
            let callee = call.field("function").or(call.field("constructor"))?;
            let name = callee.field("property").map(|name| name.text().to_owned()).or(callee.global_name());
            let runs_tests = has_word(TEST_RUNNERS, callee.text()) && repository.is_test(&function.tree.path);
            if runs_tests || name.is_some_and(|name| has_word(ONLY_CALL, &name)) {
                return None;
            }
            None
        }
        ("return_statement" | "jsx_expression", _) | ("arrow_function", "body") => None,
        ("pair", "value") => Some(objects::key(parent.field("key")?)),
        ("field_definition", "value") => Some(objects::key(parent.field("name")?)),
        ("variable_declarator", "value") => Some(Some(parent.field("name")?.text())),
        ("assignment_expression", "right") => {
            Some(objects::accessed_key(parent.field("left")?).filter(|name| *name != "exports"))
        }
        _ => Some(None),
    };
    let constructions = repository.constructions();
    let mut is_only_called = false;
    if let Some(name) = name {
        let Some(name) = name else {
            return Some("there is no name by which to find the function's uses".into());
        };
        if name.trim_start_matches(['_', '$']).starts_with(char::is_uppercase)
            || matches!(name, "constructor" | "default")
        {
            return Some(format!("`{name}` is named like a constructor"));
        }
        if let Some(place) = constructions.by_name.get(name) {
            return Some(format!("{place} uses `{name}` as a constructor"));
        }
        if let Some(used) = function.tree.mentions(name).iter().find(|used| used.role() == "constructor") {
            return Some(format!("{} uses `{name}` as a constructor", used.place()));
        }
        let is_called = |used: &Node| used.role() == "function" || used.declarer().is_some();
        is_only_called =
            parent.field("name").is_some_and(|own| own.is_variable() && !variables::is_exported(own))
                && function.tree.mentions(name).iter().all(is_called);
        // An importer gives a default export whatever name it likes.
        let is_default = |used: &Node| {
            used.parent_kind() == "export_statement"
                || used.parent().is_some_and(|parent| {
                    parent.field("alias").is_some()
                        || parent.field("left").is_some_and(|left| left.text() == "module.exports")
                })
        };
        if function.tree.mentions(name).iter().any(is_default) {
            return Some(format!("`{name}` is exported under no name"));
        }
    }
    // AngularJS, for one, puts `new` before a controller.
    if let Some(loading) = repository.unknown_package().filter(|_| !is_only_called) {
        return Some(format!("{loading}, which may use the function as a constructor"));
    }
    let place = constructions.of_any_function.as_ref()?;
    Some(format!("{place} uses a function as a constructor, and it may be this one"))
}

/// Why the method of this key may be turned into text, as for a worker.
pub(super) fn printing(key: Node, repository: Repository) -> Option<String> {
    let name = objects::key(key)?;
    let method = format!(r"[\w.]*\.{}", regex::escape(name));
    let as_text = format!(r"{method}\.toString\(|\$\{{{method}\}}|String\({method}\)|\+\s*{method}\s*\+");
    let as_text = Regex::new(&as_text).expect("the name is escaped");
    let path = repository.product_file(|text| as_text.is_match(text))?;
    Some(format!("{path} may use the text of `{name}`"))
}

/// Why the name of this variable may decide which argument it gets.
pub(super) fn injection(name: Node, repository: Repository) -> Option<String> {
    name.declarer().filter(|declarer| declarer.kind() == "parameter")?;
    let readers = ["angular.module", "awilix", "get-parameter-names", "Function.prototype.toString"];
    let path = repository.product_file(|text| readers.iter().any(|reader| text.contains(reader)))?;
    Some(format!("{path} may choose arguments by the names of parameters"))
}
