//! Whether a function only ever handles built-in data, and which of its arguments are ints.

use super::super::names::has_word;
use super::super::repository::{Argument, Evidence, Repository, Types};
use super::super::safe::Setting;
use super::super::standalone::{self, Standalone};
use super::super::tree::Node;
use super::machine::Kind;

/// The kind of each parameter of a plain function. For any other, why it may handle more than built-in data.
pub fn of_plain_function<'t>(
    old: Node<'t>,
    new: Node<'t>,
    setting: Setting<'t>,
) -> Result<Vec<Kind>, String> {
    let repository = setting.repository;
    // Before that, a comprehension evaluates its parts in another order, or shares its variables.
    if !setting.target.has(8) {
        return Err(format!("the proof needs Python 3.8, and {}", setting.target));
    }
    for function in [old, new] {
        let outside = match Standalone::of(function, repository) {
            Ok(standalone) => standalone.opening,
            Err(unlisted) => Some(unlisted),
        };
        if let Some(node) = outside {
            return Err(format!("{node} at {} may bring in other values or effects", node.place()));
        }
    }
    if standalone::has_mutable_default(new) {
        return Err("a default may hold anything".into());
    }
    let calls = repository.calls_of(new).ok_or("not every call of the function can be seen")?;
    let mut kinds = Vec::new();
    for parameter in standalone::parameters(new) {
        let mut passed = Vec::from_iter(standalone::default_of(parameter));
        let mut is_all_known = true;
        for call in &calls {
            let is_known = match repository.argument(*call, parameter) {
                Argument::Omitted => true,
                Argument::Unknown => false,
                Argument::Given(value) => {
                    passed.push(value);
                    is_data(value, repository)
                }
            };
            if !is_known && !repository.is_test_code(&call.tree.path) {
                return Err(format!("{} may pass more than built-in data for {parameter}", call.place()));
            }
            is_all_known &= is_known;
        }
        let is_never_changed = is_only_walked(old, parameter.text()) && is_only_walked(new, parameter.text());
        kinds.push(if standalone::hint_of(parameter).is_none() && is_called_in_prose(new, repository) {
            Kind::Unknown
        } else if repository.is(parameter, Types::INT, Evidence::Calls) {
            Kind::Int
        } else if is_all_known && is_never_changed && always_holds_ints(parameter, &passed, repository) {
            Kind::Ints
        } else {
            Kind::Unknown
        });
    }
    Ok(kinds)
}

/// An example in a docstring or a README may pass what no call in the code does.
fn is_called_in_prose(function: Node, repository: &Repository) -> bool {
    let call = format!("{}(", function.field("name").map_or("", |name| name.text()));
    repository.product_nodes().any(|node| node.kind() == "string_content" && node.text().contains(&call))
        || repository.documents().any(|(_, text)| text.contains(&call))
}

/// A number or a text, or a collection of those that is made on the spot, so that nothing else is in it.
fn is_data(value: Node, repository: &Repository) -> bool {
    let callee = value.field("function");
    let splits_a_text = callee.is_some_and(|callee| {
        callee.field("attribute").is_some_and(|method| has_word("split splitlines", method.text()))
            && callee.field("object").is_some_and(|text| repository.is(text, Types::TEXT, Evidence::Calls))
    });
    match value.kind() {
        "list" | "tuple" | "set" | "dictionary" | "pair" => {
            value.operands().into_iter().all(|item| is_data(item, repository))
        }
        "list_comprehension" => value.field("body").is_some_and(|item| is_data(item, repository)),
        _ => {
            splits_a_text
                || is_range(value, repository)
                || repository.is(value, Types::SCALAR, Evidence::Calls)
        }
    }
}

fn is_range(value: Node, repository: &Repository) -> bool {
    value.field("function").and_then(|callee| repository.outside_name(callee)).is_some_and(|it| it == "range")
}

fn is_only_walked(function: Node, name: &str) -> bool {
    function.mentions(name).iter().all(|mention| {
        let list =
            mention.parent().filter(|list| list.kind() == "argument_list" && list.operands().len() == 1);
        let call = list.and_then(|list| list.parent());
        mention.is_parameter()
            || mention.is_condition()
            || mention.role() == "right" && mention.parent_kind().starts_with("for_")
            || call.is_some_and(|call| call.calls(&["len", "sum"]))
    })
}

/// Its hint, if it has one, and all that is passed for it must say so. An empty list says nothing.
fn always_holds_ints(parameter: Node, passed: &[Node], repository: &Repository) -> bool {
    const HINTS: [&str; 5] = ["list[int]", "List[int]", "Sequence[int]", "Iterable[int]", "tuple[int, ...]"];
    let is_int = |item: Node| repository.is(item, Types::INT, Evidence::Calls);
    let holds_ints = |value: &Node| match value.kind() {
        "list" | "tuple" => value.operands().into_iter().all(is_int),
        "list_comprehension" => value.field("body").is_some_and(is_int),
        _ => is_range(*value, repository),
    };
    let is_meant_for_ints = match standalone::hint_of(parameter) {
        Some(hint) => HINTS.contains(&hint.text()),
        None => passed.iter().any(|value| !value.operands().is_empty()),
    };
    is_meant_for_ints && passed.iter().all(holds_ints)
}
