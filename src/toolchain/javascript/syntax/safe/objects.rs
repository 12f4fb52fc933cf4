//! Rewrites of properties, in objects, in patterns and on JSX elements.

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::{comparing, fits, shapes};

/// Whether these are computed decides what they mean, in an object or in a class.
const SPECIAL_KEYS: [&str; 3] = ["__proto__", "constructor", "prototype"];

/// The name that the key of a property, a method or a field spells.
pub(super) fn key(key: Node<'_>) -> Option<&str> {
    match key.kind() {
        "property_identifier" => Some(key.text()).filter(|name| !name.contains('\\')),
        "computed_property_name" => {
            self::key(key.operands().pop()?).filter(|name| !SPECIAL_KEYS.contains(name))
        }
        "number" => {
            key.token().filter(|digits| digits.parse::<u32>().is_ok_and(|n| n.to_string() == *digits))
        }
        _ => key.string_value(),
    }
}

/// The `b` of `a.b` or `a["b"]`.
pub(super) fn accessed_key(access: Node<'_>) -> Option<&str> {
    match access.kind() {
        "member_expression" => key(access.field("property")?),
        "subscript_expression" => {
            let index = access.field("index")?;
            match index.operands()[..] {
                [text] if index.kind() == "template_string" && text.kind() == "string_fragment" => {
                    text.token()
                }
                _ => index.string_value(),
            }
        }
        _ => None,
    }
}

pub(super) fn same_access<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    fits(
        old.kind() != new.kind()
            && accessed_key(old)? == accessed_key(new)?
            && old.has("?.") == new.has("?."),
    )?;
    let mut captures = comparing(old.field("object")?, new.field("object")?);
    captures.add("object", &[old.field("object")?]);
    Some(captures)
}

/// Whether a bundler may know the object by its name, as it does `process.env`. It leaves `Math` and the like alone.
pub(super) fn may_be_inlined(object: Node) -> bool {
    let root = std::iter::successors(Some(object), |link| link.field("object")).last().unwrap_or(object);
    let is_built_in =
        matches!(root.text(), "Array" | "Date" | "JSON" | "Math" | "Number" | "Object" | "String");
    root.kind() == "meta_property"
        || root.kind() == "identifier" && root.text() == "process"
        || root.is_global(root.text()) && !is_built_in
}

pub(super) fn same_key<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let is_key = |node: Node| {
        node.role() == "key" || node.role() == "name" && node.parent_kind().ends_with("_definition")
    };
    fits(is_key(old) && is_key(new) && key(old)? == key(new)?)
}

/// `a: a` and `a`, in an object or a pattern, with or without a default.
pub(super) fn shorthand<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let meaning = |member: Node<'t>| {
        let value = if member.kind().starts_with("pair") { member.field("value")? } else { member };
        let has_default = value.kind().ends_with("assignment_pattern");
        let variable = if has_default { value.field("left")? } else { value };
        let name = member.field("key").map_or(Some(variable.text()), key)?;
        let is_same_name = variable.is_variable() && name == variable.text() && name != "__proto__";
        let default = value.field("right").filter(|default| !default.is_global("undefined"));
        is_same_name.then(|| (name, default.map(|default| default.shape())))
    };
    let is_member =
        matches!(old.parent_kind(), "object" | "object_pattern") && old.parent_kind() == new.parent_kind();
    fits(is_member && meaning(old)? == meaning(new)?)
}

/// `Object.assign({}, a, { b })` to `{ ...a, b }`. Captures as `later` what used to be evaluated before `a` was copied.
pub(super) fn assign_to_spread<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let arguments = old.arguments();
    fits(old.field("function")?.global_name()? == "Object.assign" && new.kind() == "object")?;
    fits(
        arguments.first()?.kind() == "object"
            && arguments.iter().all(|argument| argument.kind() != "spread_element"),
    )?;
    let members = |object: Node<'t>| {
        let member = |member: Node<'t>| match member.kind() {
            "spread_element" => Some((true, member.operands().pop()?.shape())),
            // `assign` calls these, and `super` in a method would mean another object.
            "method_definition"
                if member.has("get")
                    || member.has("set")
                    || member.walk().any(|part| part.kind() == "super") =>
            {
                None
            }
            _ if member.field("key").and_then(key) == Some("__proto__") => None,
            _ => Some((false, member.shape())),
        };
        object.operands().into_iter().map(member).collect::<Option<Vec<_>>>()
    };
    let mut expected = Vec::new();
    for argument in &arguments {
        expected.extend(if argument.kind() == "object" {
            members(*argument)?
        } else {
            vec![(true, argument.shape())]
        });
    }
    let mut captures = fits(expected == members(new)?)?;
    let later: Vec<Node> =
        arguments.into_iter().skip_while(|argument| argument.kind() == "object").skip(1).collect();
    captures.add("later", &later);
    Some(captures)
}

/// `<a></a>` to `<a />`.
pub(super) fn self_closing<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let [opening, _closing] = old.children()[..] else { return None };
    let is_same_tag = shapes(&opening.operands()) == shapes(&new.operands());
    fits(old.kind() == "jsx_element" && new.kind() == "jsx_self_closing_element" && is_same_tag)
}

/// `a={true}` and `a`, or `a={"b"}` and `a="b"`.
pub(super) fn same_attribute<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let meaning = |attribute: Node<'t>| {
        let parts = attribute.operands();
        let name = parts.first().filter(|_| attribute.kind() == "jsx_attribute")?.shape();
        let Some(value) = parts.get(1) else { return Some((name, None)) };
        let text = match value.operands()[..] {
            [inner] if value.kind() == "jsx_expression" && inner.kind() == "true" => {
                return Some((name, None));
            }
            [inner] if value.kind() == "jsx_expression" => inner.string_value()?,
            _ => value.token()?.strip_prefix('\'')?.strip_suffix('\'')?,
        };
        // An attribute has entities, and compilers differ on its line ends.
        (!text.contains(['&', '\n', '\r'])).then_some((name, Some(text)))
    };
    fits(meaning(old)? == meaning(new)?)
}
