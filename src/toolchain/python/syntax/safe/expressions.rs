//! Known-safe rewrites of expressions. `pattern.rs` explains the notation, and `preconditions.rs` the needs.

use super::super::repository::Types;
use super::super::repository::observers::*;
use super::preconditions::Need::{self, *};
use super::shapes::{binds_a_name, is_walked, no_keyword_splat, only_keywords_follow};
use super::{NEW, Rule, annotations, defaults, form, matched_by, shapes, strings};

const SAME_TEXT: &[Need] = &[
    Python(0),
    Ordinary("shown"),
    Is("integer", Types::INT),
    Is("number", Types::INT.or(Types::FLOAT)),
    Is("joined", Types::STR),
    Is("alone", NO_TUPLE),
    Independent("delayed"),
    Inert("reordered"),
];
const SAME_TEXT_FOR_THESE_CALLS: &[Need] = &[
    Python(0),
    Ordinary("shown"),
    Is("integer", Types::INT),
    Is("number", Types::INT.or(Types::FLOAT)),
    PassedAs("joined", Types::STR),
    PassedAs("alone", NO_TUPLE),
    Independent("delayed"),
    Inert("reordered"),
];
const NO_TUPLE: Types = Types::BUILT_IN.without(Types::TUPLE);

const EQUALS: &[Need] = &[Ordinary("_A"), Ordinary("_B")];
const MIRRORS: &[Need] = &[Commute("_A", "_B"), Ordinary("_A"), Ordinary("_B")];
const BOOLEAN: &[Need] = &[Is("_A", Types::BOOL)];
const DICT: &[Need] = &[Is("_D", Types::DICT)];
const PASSED_AS_DICT: &[Need] = &[PassedAs("_D", Types::DICT)];

const SIZED: &[Need] = &[PassedAs("_A", Types::COLLECTION)];
const LIST_FIRST: &[Need] = &[PassedAs("_A", Types::LIST), Pure("_ITEMS")];
const TUPLE_FIRST: &[Need] = &[PassedAs("_A", Types::TUPLE), Pure("_ITEMS")];
const SAME_END_AND_CALLER: &[Need] =
    &[Either(&Pure(NEW), &Unobserved(&END_OF_ITERATION)), Either(&Pure(NEW), &Unobserved(&CALLERS))];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule { name: "annotation", reason: "both spell the same type, and nothing reads the spelling", forms: &[
        matched_by(annotations::same_type).needs(&[Evaluates(NEW),  HintUnread("retyped")]),
        matched_by(annotations::same_generic).needs(&[Python(9),  OnlyInHints(NEW)]),
    ]},
    Rule { name: "added-annotation", reason: "nothing reads the hint", forms: &[
        matched_by(annotations::more_exact).needs(&[Evaluates(NEW), HintUnread(NEW)]),
        form("def _N(_PARAMETERS): _BODY", "def _N(_PARAMETERS) -> _T: _BODY")
            .needs(&[Python(0), Evaluates("_T"), HintUnread("_T")]),
        form("_X = _V", "_X: _T = _V").when(annotations::makes_no_field)
            .needs(&[Python(6), Evaluates("_T"), HintUnread("_T")]),
    ]},
    Rule { name: "same-text", reason: "both build the same text from the same values", forms: &[
        matched_by(strings::same_text).when(strings::is_respelled).needs(&[Python(6)]).exact(),
        matched_by(strings::same_text).when(strings::only_shows_names_sooner)
            .needs(&[Python(6), Independent("delayed")]).anywhere(),
        matched_by(strings::same_text).needs(SAME_TEXT),
        matched_by(strings::same_text).needs(SAME_TEXT_FOR_THESE_CALLS).and_mutants(),
    ]},
    Rule { name: "alias", reason: "the two names are one object", forms: &[
        matched_by(shapes::alias).needs(&[Python(3)]).exact(),
        form("socket.timeout", "TimeoutError").needs(&[Python(10)]).exact(),
        form("asyncio.TimeoutError", "TimeoutError").needs(&[Python(11)]).exact(),
        form("datetime.timezone.utc", "datetime.UTC").needs(&[Python(11)]).exact(),
    ]},
    Rule { name: "negation", reason: "the operator is that negation, for every value here", forms: &[
        form("not _A in _B", "_A not in _B").exact(),
        form("not _A is _B", "_A is not _B").exact(),
        form("not _A == _B", "_A != _B").needs(EQUALS),
        form("not _A != _B", "_A == _B").needs(EQUALS),
        form("not not _A", "bool(_A)").exact(),
        form("not not _A", "_A").when(|fit| fit.old[0].is_condition()),
    ]},
    Rule { name: "mirrored-operands", reason: "the comparison is the same from either side", forms: &[
        form("_A == _B", "_B == _A").when(shapes::has_a_deferring_side).anywhere(),
        form("_A != _B", "_B != _A").when(shapes::has_a_deferring_side).anywhere(),
        form("_A == _B", "_B == _A").needs(MIRRORS),
        form("_A != _B", "_B != _A").needs(MIRRORS),
        form("_A < _B", "_B > _A").when(shapes::has_a_constant_side).needs(MIRRORS),
        form("_A <= _B", "_B >= _A").when(shapes::has_a_constant_side).needs(MIRRORS),
        form("_A > _B", "_B < _A").when(shapes::has_a_constant_side).needs(MIRRORS),
        form("_A >= _B", "_B <= _A").when(shapes::has_a_constant_side).needs(MIRRORS),
        form("_A is _B", "_B is _A").needs(&[Commute("_A", "_B")]),
    ]},
    Rule { name: "identity-test", reason: "no value here equals it without being it", forms: &[
        form("_A == None", "_A is None").needs(&[Ordinary("_A")]),
        form("_A != None", "_A is not None").needs(&[Ordinary("_A")]),
        form("type(_A) == _T", "type(_A) is _T").needs(&[Ordinary("_T")]),
        form("type(_A) != _T", "type(_A) is not _T").needs(&[Ordinary("_T")]),
    ]},
    Rule { name: "needless-choice", reason: "each outcome of the test gives the same value as before", forms: &[
        form("True if _A else False", "bool(_A)").when(shapes::is_one_test).exact(),
        form("True if _A else False", "bool(_A)"),
        form("True if _A else False", "_A").needs(BOOLEAN),
        form("False if _A else True", "not _A").when(shapes::is_one_test).exact(),
        form("False if _A else True", "not _A"),
        form("_B if not _A else _C", "_C if _A else _B").exact(),
        form("_A if _A else _B", "_A or _B").needs(&[Inert("_A")]),
        form("_A == True", "_A").needs(BOOLEAN),
        form("_A == False", "not _A").needs(BOOLEAN),
    ]},
    Rule { name: "emptiness", reason: "a built-in collection is false when it is empty", forms: &[
        form("len(_A) == 0", "not _A").needs(SIZED).and_mutants(),
        form("not len(_A)", "not _A").needs(SIZED).and_mutants(),
        form("len(_A) > 0", "_A").when(|fit| fit.old[0].is_condition()).needs(SIZED).and_mutants(),
        form("len(_A) != 0", "_A").when(|fit| fit.old[0].is_condition()).needs(SIZED).and_mutants(),
        form("len(_A)", "_A").when(|fit| fit.old[0].is_condition()).needs(SIZED).and_mutants(),
    ]},
    Rule { name: "merged-test", reason: "a tuple asks the same question of each member", forms: &[
        form("isinstance(_A, _B) or isinstance(_A, _C)", "isinstance(_A, (_B, _C))").needs(&[Inert("_A"), Inert("_C")]),
        form("_A.startswith(_B) or _A.startswith(_C)", "_A.startswith((_B, _C))").when(shapes::two_strings)
            .needs(&[Inert("_A"), PassedAs("_A", Types::STR)]).and_mutants(),
        form("_A.endswith(_B) or _A.endswith(_C)", "_A.endswith((_B, _C))").when(shapes::two_strings)
            .needs(&[Inert("_A"), PassedAs("_A", Types::STR)]).and_mutants(),
        form("_A in [_ITEMS]", "_A in (_ITEMS,)").exact(),
        form("_A not in [_ITEMS]", "_A not in (_ITEMS,)").exact(),
    ]},
    Rule { name: "default-argument", reason: "the argument is the default", forms: &[
        form("open(_P, 'r', _REST)", "open(_P, _REST)").when(only_keywords_follow).exact(),
        form("open(_P, 'rt', _REST)", "open(_P, _REST)").when(only_keywords_follow).needs(&[Unobserved(&FILE_MODES)]),
        form("open(_P, mode='r', _REST)", "open(_P, _REST)").when(only_keywords_follow).exact(),
        form("open(_P, 'wt', _REST)", "open(_P, 'w', _REST)").needs(&[Unobserved(&FILE_MODES)]),
        form("range(0, _N)", "range(_N)").exact(),
        form("zip(_ARGS)", "zip(_ARGS, strict=False)").when(no_keyword_splat).needs(&[Python(10)]).exact(),
        form("subprocess.run(_ARGS)", "subprocess.run(_ARGS, check=False)").when(no_keyword_splat).exact(),
        form("functools.lru_cache()", "functools.lru_cache").when(|fit| fit.old[0].parent_kind() == "decorator")
            .needs(&[Python(8)]).exact(),
        form("functools.lru_cache(maxsize=None)", "functools.cache").needs(&[Python(9)]).exact(),
        form("_S.encode('utf-8')", "_S.encode()").needs(&[Python(0), Is("_S", Types::TEXT)]),
        form("_S.decode('utf-8')", "_S.decode()").needs(&[Python(0), Is("_S", Types::TEXT)]),
        form("_D.get(_K, None)", "_D.get(_K)").needs(DICT).anywhere(),
        form("_S.encode('utf-8')", "_S.encode()").needs(&[Python(0), PassedAs("_S", Types::TEXT)]).and_mutants(),
        form("_S.decode('utf-8')", "_S.decode()").needs(&[Python(0), PassedAs("_S", Types::TEXT)]).and_mutants(),
        form("_D.get(_K, None)", "_D.get(_K)").needs(PASSED_AS_DICT).and_mutants(),
    ]},
    Rule { name: "frozen-default", reason: "the function only searches, counts or walks it", forms: &[
        form("[_ITEMS]", "(_ITEMS,)").when(defaults::is_only_searched),
        form("set()", "frozenset()").when(defaults::is_only_searched),
    ]},
    Rule { name: "fresh-default", reason: "each call gets the value that the first one got", forms: &[
        form("_V", "None").when(defaults::moves_into_the_body).needs(&[ NoStore("_V")]).and_mutants(),
        form("", "if _X is None: _X = _V").when(defaults::restores_the_default).and_mutants(),
        form("", "_X = _V if _X is None else _X").when(defaults::restores_the_default).and_mutants(),
        form("", "_X = _X if _X is not None else _V").when(defaults::restores_the_default).and_mutants(),
    ]},
    Rule { name: "digest-purpose", reason: "the digest is the same", forms: &[
        form("hashlib.md5(_ARGS)", "hashlib.md5(_ARGS, usedforsecurity=False)").when(no_keyword_splat).needs(&[Python(9)]).exact(),
        form("hashlib.sha1(_ARGS)", "hashlib.sha1(_ARGS, usedforsecurity=False)").when(no_keyword_splat).needs(&[Python(9)]).exact(),
    ]},
    Rule { name: "dict-keys", reason: "a dict is searched and walked by its keys", forms: &[
        form("_K in _D.keys()", "_K in _D").needs(DICT),
        form("_K not in _D.keys()", "_K not in _D").needs(DICT),
        form("_D.keys()", "_D").when(is_walked).needs(&[Python(0), Is("_D", Types::DICT)]),
        form("_K in _D.keys()", "_K in _D").needs(PASSED_AS_DICT).and_mutants(),
        form("_K not in _D.keys()", "_K not in _D").needs(PASSED_AS_DICT).and_mutants(),
        form("_D.keys()", "_D").when(is_walked).needs(&[Python(0), PassedAs("_D", Types::DICT)]).and_mutants(),
    ]},
    Rule { name: "unpacking", reason: "the same items are joined, in the same kind of sequence", forms: &[
        form("_A + [_ITEMS]", "[*_A, _ITEMS]").needs(LIST_FIRST).and_mutants(),
        form("[_ITEMS] + _A", "[_ITEMS, *_A]").needs(LIST_FIRST).and_mutants(),
        form("_A + (_ITEMS,)", "(*_A, _ITEMS)").needs(TUPLE_FIRST).and_mutants(),
        form("(_ITEMS,) + _A", "(_ITEMS, *_A)").needs(TUPLE_FIRST).and_mutants(),
    ]},
    Rule { name: "bare-super", reason: "Python fills in the same class and instance", forms: &[
        form("super(_C, _S)", "super()").when(shapes::is_own_class_and_instance).needs(&[Python(0), Settled("_C")]),
    ]},
    Rule { name: "needless-conversion", reason: "the value already has that type", forms: &[
        form("int(_A)", "_A").needs(&[Python(0), Is("_A", Types::INT)]),
        form("str(_A)", "_A").needs(&[Python(0), Is("_A", Types::STR)]),
        form("float(_A)", "_A").needs(&[Is("_A", Types::FLOAT)]),
        form("bool(_A)", "_A").when(|fit| fit.old[0].is_condition()),
        form("bool(_A)", "_A").needs(BOOLEAN),
        form("list(sorted(_ARGS))", "sorted(_ARGS)").exact(),
        form("list([_E for _LOOPS in _])", "[_E for _LOOPS in _]").exact(),
        form("sorted(list(_A), _REST)", "sorted(_A, _REST)").needs(&[Pure("_REST")]),
        form("tuple(list(_A))", "tuple(_A)"),
    ]},
    Rule { name: "literal", reason: "the literal builds the same value", forms: &[
        form("list()", "[]").exact(),
        form("tuple()", "()").exact(),
        form("str()", "''").exact(),
        form("bytes()", "b''").exact(),
        form("int()", "0").exact(),
        form("list([_ITEMS])", "[_ITEMS]").exact(),
        form("list((_ITEMS,))", "[_ITEMS]").exact(),
        form("tuple([_ITEMS])", "(_ITEMS,)"),
        form("tuple((_ITEMS,))", "(_ITEMS,)"),
        form("set([])", "set()").exact(),
        matched_by(shapes::dict_literal).exact(),
    ]},
    Rule { name: "comprehension", reason: "the same items are collected in the same order", forms: &[
        form("list(_E for _LOOPS in _)", "[_E for _LOOPS in _]").needs(SAME_END_AND_CALLER),
        form("set(_E for _LOOPS in _)", "{_E for _LOOPS in _}").needs(SAME_END_AND_CALLER),
        form("dict((_K, _V) for _LOOPS in _)", "{_K: _V for _LOOPS in _}").needs(SAME_END_AND_CALLER),
        // A value that cannot be hashed now stops the loop at once.
        form("set([_E for _LOOPS in _])", "{_E for _LOOPS in _}").needs(&[Pure(NEW)]),
        form("dict([(_K, _V) for _LOOPS in _])", "{_K: _V for _LOOPS in _}").needs(&[Pure(NEW)]),
        form("[_X for _X in _I]", "list(_I)").when(binds_a_name),
        form("list(_X for _X in _I)", "list(_I)").when(binds_a_name),
        form("{_K: _V for _K, _V in _D.items()}", "dict(_D.items())").when(shapes::binds_two_names).needs(DICT),
        form("{_K: None for _K in _I}", "dict.fromkeys(_I)").when(|fit| fit.get("_K").kind() == "identifier")
            ,
        form("{_K: _V for _K in _I}", "dict.fromkeys(_I, _V)").when(shapes::is_shared_anyway)
            ,
        // Each item is now used before the next is made, and those after a deciding one are never made.
        form("_F([_E for _LOOPS in _])", "_F(_E for _LOOPS in _)").when(shapes::walks_its_argument)
            .needs(&[Inert("_E"), Inert("_LOOPS")]),
        form("list(map(lambda _X: _E, _I))", "[_E for _X in _I]").when(shapes::captures_nothing)
            .needs(SAME_END_AND_CALLER).and_mutants(),
    ]},
];
