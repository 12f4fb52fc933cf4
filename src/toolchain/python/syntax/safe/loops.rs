//! Known-safe rewrites of loops. `pattern.rs` explains the notation, and `preconditions.rs` the needs.

use super::super::repository::Types;
use super::super::repository::observers::*;
use super::super::tree::Node;
use super::preconditions::Need::{self, *};
use super::{Fit, Rule, form, variables};

const DECIDES: &[Need] = &[
    Unnamed("_X"),
    NotRecursive,
    Either(&Pure("_C"), &Unobserved(&END_OF_ITERATION)),
    Either(&Pure("_C"), &Unobserved(&CALLERS)),
];
/// After an error, the old code leaves the items so far in the list.
/// Its variable also keeps the last item alive.
const COLLECTS: &[Need] = &[
    Unnamed("_X"),
    Unnamed("_L"),
    OutsideTry,
    NotRecursive,
    Either(&Disposable("_X"), &Unobserved(&RESOURCES)),
    Either(&Pure("_E"), &Unobserved(&CALLERS)),
    Either(&Pure("_C"), &Unobserved(&CALLERS)),
];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule { name: "loop-to-test", reason: "the same items are tested, up to the same one", forms: &[
        form("for _X in _I:\n if _C: return True\nreturn False", "return any(_C for _X in _I)")
            .when(fits_a_comprehension).needs(DECIDES).and_mutants(),
        form("for _X in _I:\n if not _C: return False\nreturn True", "return all(_C for _X in _I)")
            .when(fits_a_comprehension).needs(DECIDES).and_mutants(),
    ]},
    Rule { name: "loop-to-comprehension", reason: "the same items are collected in the same order", forms: &[
        form("_L = []\nfor _X in _I: _L.append(_E)", "_L = [_E for _X in _I]")
            .when(only_appends).needs(COLLECTS).and_mutants(),
        form("_L = []\nfor _X in _I:\n if _C: _L.append(_E)", "_L = [_E for _X in _I if _C]")
            .when(only_appends).needs(COLLECTS).and_mutants(),
        form("_L = []\nfor _X in _I: _L.append(_E)\nreturn _L", "return [_E for _X in _I]")
            .when(only_returns_the_list).needs(COLLECTS).and_mutants(),
        form("_L = []\nfor _X in _I:\n if _C: _L.append(_E)\nreturn _L", "return [_E for _X in _I if _C]")
            .when(only_returns_the_list).needs(COLLECTS).and_mutants(),
    ]},
    // `yield from` also closes what it walks, and hands sent values on to it.
    Rule { name: "yield-from", reason: "the same items of a collection are yielded", forms: &[
        form("for _X in _I: yield _X", "yield from _I").when(variable_stays_in_loop)
            .needs(&[Python(3), Unnamed("_X"), PassedAs("_I", Types::COLLECTION), Unobserved(&SENT_VALUES)]).and_mutants(),
    ]},
    Rule { name: "dict-part", reason: "the loop never used the other half of each item", forms: &[
        form("for _U, _X in _D.items(): _BODY", "for _X in _D.values(): _BODY").when(drops_an_unread_half)
            .needs(&[Unnamed("_U"), Is("_D", Types::DICT)]),
        form("for _X, _U in _D.items(): _BODY", "for _X in _D: _BODY").when(drops_an_unread_half)
            .needs(&[Python(0), Unnamed("_U"), Is("_D", Types::DICT)]),
        form("for _X, _U in _D.items(): _BODY", "for _X in _D.keys(): _BODY").when(drops_an_unread_half)
            .needs(&[Unnamed("_U"), Is("_D", Types::DICT)]),
    ]},
];

fn the_loop<'t>(fit: &Fit<'_, 't>) -> Node<'t> {
    fit.old.iter().copied().find(|node| node.kind() == "for_statement").unwrap_or(fit.old[0])
}

fn variable_stays_in_loop(fit: &Fit) -> bool {
    let is_name_or_tuple = |part: &Node| matches!(part.kind(), "identifier" | "tuple_pattern" | ",");
    let names = fit.get("_X").walk().filter(|part| part.kind() == "identifier");
    fit.get("_X").walk().all(|part| is_name_or_tuple(&part))
        && names.into_iter().all(|name| variables::is_confined_to(name, the_loop(fit)))
}

/// These mean something else inside a comprehension, which has a scope of its own.
fn fits_a_comprehension(fit: &Fit) -> bool {
    let needs_its_function = |part: Node| {
        matches!(part.kind(), "yield" | "await" | "named_expression" | "lambda" | "generator_expression")
            || part.token() == Some("super")
    };
    variable_stays_in_loop(fit) && !the_loop(fit).walk().any(needs_its_function)
}

fn only_appends(fit: &Fit) -> bool {
    let list = fit.get("_L");
    let is_shared =
        |function: Node| function.mentions(list.text()).iter().any(|mention| mention.scope() != function);
    fits_a_comprehension(fit)
        && variables::owner(list).is_some_and(|function| !is_shared(function))
        && the_loop(fit).mentions(list.text()).len() == 1
}

fn only_returns_the_list(fit: &Fit) -> bool {
    only_appends(fit) && variables::is_local_with_mentions(fit.get("_L"), 3)
}

fn drops_an_unread_half(fit: &Fit) -> bool {
    variables::is_unread(fit.get("_U")) && fit.get("_U").shape() != fit.get("_X").shape()
}
