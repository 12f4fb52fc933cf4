//! Known-safe rewrites of statements. `pattern.rs` explains the notation.

use super::Form::{Custom, Idiom, Safe};
use super::conditions::*;
use super::{Rule, shapes};

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule { name: "raise-from", reason: "the same exception is raised, and now names its cause", forms: &[
        Safe("raise _E", "raise _E from _C", is_the_handled_error),
    ]},
    Rule { name: "re-raise", reason: "it is the exception being handled", forms: &[
        Safe("raise _C", "raise", |fit| is_the_handled_error(fit) && fit.old[0].parent().and_then(|it| it.parent()).is_some_and(|it| it.kind() == "except_clause")),
    ]},
    Rule { name: "error-name", reason: "nothing outside the handler uses that name", forms: &[
        Safe("except _E: _BODY", "except _E as _N: _BODY", names_error_freshly),
        Safe("except _E as _N: _BODY", "except _E: _BODY", drops_unused_error_name),
    ]},
    Rule { name: "same-handler", reason: "the same exceptions are caught", forms: &[
        Custom(shapes::same_exceptions),
        Safe("except: _BODY", "except BaseException: _BODY", always),
    ]},
    Rule { name: "bare-except", reason: "only Ctrl-C and exit get through, and the handler cleans nothing up", forms: &[
        Safe("except: _BODY", "except Exception: _BODY", swallows_only_errors),
    ]},
    Rule { name: "suppress", reason: "the same exceptions are ignored around the same code", forms: &[
        Safe("try: _BODY\nexcept _E: pass", "with contextlib.suppress(_E): _BODY", always),
        Safe("try: _BODY\nexcept (_TYPES,): pass", "with contextlib.suppress(_TYPES): _BODY", always),
        Safe("try: _BODY\nexcept: pass", "with contextlib.suppress(BaseException): _BODY", always),
    ]},
    Rule { name: "closed-by-with", reason: "the file is closed at the same point, and now on an error too", forms: &[
        Safe("_F = open(_ARGS)\n_BODY\n_F.close()", "with open(_ARGS) as _F: _BODY", stays_in_body),
        Safe("_F = open(_ARGS)\ntry: _BODY\nfinally: _F.close()", "with open(_ARGS) as _F: _BODY", always),
        Safe("_F = open(_ARGS)\n_BODY\n_F.close()\nreturn _V", "with open(_ARGS) as _F: _BODY\nreturn _V", stays_in_body),
    ]},
    Rule { name: "joined-with", reason: "the language defines one form by the other", forms: &[
        Safe("with _OUTER:\n with _INNER: _BODY", "with _OUTER, _INNER: _BODY", always),
        Safe("async with _OUTER:\n async with _INNER: _BODY", "async with _OUTER, _INNER: _BODY", always),
    ]},
    Rule { name: "same-branches", reason: "the same tests lead to the same code, in the same order", forms: &[
        Safe("if _A:\n if _B: _BODY", "if _C: _BODY", shapes::joins_the_tests),
        Custom(shapes::same_branches),
        Safe("if _A: _X = _B\nelse: _X = _C", "_X = _B if _A else _C", always),
        Safe("if _A: return _B\nelse: return _C", "return _B if _A else _C", always),
        Safe("if _A: return _B\nreturn _C", "return _B if _A else _C", always),
        Safe("if _A: _THEN\nelse: _BODY", "if _A: _THEN\n_BODY", then_leaves),
    ]},
    Rule { name: "returned-condition", reason: "each outcome of the test returns the same as before", forms: &[
        Safe("if _A: return True\nelse: return False", "return bool(_A)", always),
        Safe("if _A: return True\nreturn False", "return bool(_A)", always),
        Safe("if _A: return True\nelse: return False", "return _A", |fit| fit.get("_A").is_boolean()),
        Safe("if _A: return True\nreturn False", "return _A", |fit| fit.get("_A").is_boolean()),
        Safe("if _A: return False\nelse: return True", "return not _A", always),
        Safe("if _A: return False\nreturn True", "return not _A", always),
    ]},
    Rule { name: "same-return", reason: "the same value is returned", forms: &[
        Safe("_X = _V\nreturn _X", "return _V", |fit| is_local_with_mentions(fit.get("_X"), 2)),
        Safe("return None", "return", always),
        Safe("return", "return None", always),
    ]},
    Rule { name: "renamed-variable", reason: "it is local, and neither name means anything else there", forms: &[
        Custom(shapes::renamed_variable),
    ]},
    Rule { name: "unused-variable", reason: "nothing reads it, and whatever has an effect still runs", forms: &[
        Safe("_X = _V", "", |fit| is_unread(fit.get("_X")) && has_no_effect(fit.get("_V"))),
        Safe("_X = _V", "_V", |fit| is_unread(fit.get("_X")) && !may_need_an_owner(fit.get("_V"))),
    ]},
    Rule { name: "in-place", reason: "they differ only for a value that is changed in place", forms: &[
        Idiom("_X = _X + _V", "_X += _V"),
        Idiom("_X = _X - _V", "_X -= _V"),
        Idiom("_X = _X * _V", "_X *= _V"),
    ]},
    Rule { name: "assert-false", reason: "the same error is raised, and now under `python -O` too", forms: &[
        Safe("assert False", "raise AssertionError", always),
        Safe("assert False", "raise AssertionError()", always),
        Safe("assert False, _M", "raise AssertionError(_M)", always),
    ]},
    Rule { name: "implicit-base", reason: "every class inherits from `object`", forms: &[
        Safe("class _N(object): _BODY", "class _N: _BODY", |fit| fit.target.is_python_3()),
        Safe("class _N(): _BODY", "class _N: _BODY", always),
        Safe("class _N(_BASES, object, _REST): _BODY", "class _N(_BASES, _REST): _BODY", |fit| {
            fit.target.is_python_3() && only_keywords_follow(fit)
        }),
    ]},
    Rule { name: "sorted-names", reason: "the list holds the same names, and no code here reads its order", forms: &[
        Safe("_N = _A", "_N = _B", lists_the_same_names),
        Safe("_N: _T = _A", "_N: _T = _B", lists_the_same_names),
    ]},
    Rule { name: "docstring", reason: "no word of the documentation is lost", forms: &[
        Safe("", "_S", adds_docstring),
        Safe("_A", "_B", respaces_docstring),
    ]},
];
