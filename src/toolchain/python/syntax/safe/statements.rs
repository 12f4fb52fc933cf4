//! Known-safe rewrites of statements. `pattern.rs` explains the notation, and `preconditions.rs` the needs.

use super::super::repository::Types;
use super::super::repository::observers::*;
use super::preconditions::Need::{self, *};
use super::{Rule, branches, form, handlers, matched_by, shapes, variables};

const BOOLEAN: &[Need] = &[Is("_A", Types::BOOL)];
const IMMUTABLE: &[Need] = &[Is("_X", Types::SCALAR.or(Types::TUPLE))];
/// Some tools lay a manual out in the order of `__all__`.
const EXPORTS: &[Need] =
    &[Unobserved(&EXPORT_ORDER), NoWalkedStar, NoTool("bysource members_order pdoc pdoc3")];
/// `suppress` evaluates its arguments first.
const SUPPRESSES: &[Need] = &[Python(4), Inert("_TYPES"), Class("_TYPES")];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule { name: "raise-from", reason: "the same exception is raised, and now names its cause", forms: &[
        form("raise _E", "raise _E from _C").when(handlers::is_the_handled_error).needs(&[Python(0), Unobserved(&CAUSES)]).anywhere(),
    ]},
    Rule { name: "re-raise", reason: "it is the exception being handled", forms: &[
        form("raise _C", "raise").when(handlers::raises_the_handled_error),
    ]},
    Rule { name: "error-name", reason: "nothing outside the handler uses that name", forms: &[
        form("except _E: _BODY", "except _E as _N: _BODY").when(handlers::names_error_freshly).needs(&[Unlisted("_N")]).exact(),
        form("except _E as _N: _BODY", "except _E: _BODY").when(handlers::drops_unused_error_name).needs(&[Unlisted("_N")]).exact(),
    ]},
    Rule { name: "same-handler", reason: "the same exceptions are caught", forms: &[
        matched_by(handlers::same_exceptions).needs(&[Python(3)]).exact(),
        form("except: _BODY", "except BaseException: _BODY").exact(),
    ]},
    Rule { name: "bare-except", reason: "only a stray Ctrl-C now gets through", forms: &[
        form("except: _BODY", "except Exception: _BODY").needs(&[OnlyErrors]),
    ]},
    Rule { name: "suppress", reason: "the same exceptions are ignored around the same code", forms: &[
        form("try: _BODY\nexcept (_TYPES,): pass", "with contextlib.suppress(_TYPES): _BODY").needs(SUPPRESSES),
        form("try: _BODY\nexcept _TYPES: pass", "with contextlib.suppress(_TYPES): _BODY")
            .when(|fit| fit.many("_TYPES").len() == 1).needs(SUPPRESSES),
        form("try: _BODY\nexcept: pass", "with contextlib.suppress(BaseException): _BODY")
            .needs(&[Python(4)]),
    ]},
    Rule { name: "closed-by-with", reason: "the file is closed once it has been used, and now on an error too", forms: &[
        form("_F = open(_ARGS)\n_BODY\n_F.close()", "with open(_ARGS) as _F: _BODY")
            .when(shapes::file_stays_in_body).needs(&[OutsideTry]),
        form("_F = open(_ARGS)\n_BODY\n_F.close()\nreturn _V", "with open(_ARGS) as _F: _BODY\nreturn _V")
            .when(shapes::file_stays_in_body).needs(&[OutsideTry]),
        form("_F = open(_ARGS)\ntry: _BODY\nfinally: _F.close()", "with open(_ARGS) as _F: _BODY")
            .when(shapes::file_keeps_its_name).anywhere(),
        matched_by(shapes::file_used_once).needs(&[Inert("before"), Unnamed("file")]).and_mutants(),
    ]},
    Rule { name: "joined-with", reason: "the language defines one form by the other", forms: &[
        form("with _OUTER:\n with _INNER: _BODY", "with _OUTER, _INNER: _BODY").exact(),
        form("async with _OUTER:\n async with _INNER: _BODY", "async with _OUTER, _INNER: _BODY").exact(),
    ]},
    Rule { name: "same-branches", reason: "the same tests lead to the same code, in the same order", forms: &[
        form("if _A:\n if _B: _BODY", "if _C: _BODY").when(branches::joins_the_tests).exact(),
        matched_by(branches::same_branches).exact(),
        form("if _A: _X = _B\nelse: _X = _C", "_X = _B if _A else _C").exact(),
        form("if _A: return _B\nelse: return _C", "return _B if _A else _C").exact(),
        form("if _A: return _B\nreturn _C", "return _B if _A else _C").exact(),
        form("if _A: _THEN\nelse: _BODY", "if _A: _THEN\n_BODY").when(branches::then_leaves).exact(),
    ]},
    Rule { name: "returned-condition", reason: "each outcome of the test returns the same as before", forms: &[
        form("if _A: return True\nelse: return False", "return bool(_A)").when(shapes::is_one_test).exact(),
        form("if _A: return True\nelse: return False", "return bool(_A)"),
        form("if _A: return True\nreturn False", "return bool(_A)").when(shapes::is_one_test).exact(),
        form("if _A: return True\nreturn False", "return bool(_A)"),
        form("if _A: return True\nelse: return False", "return _A").needs(BOOLEAN),
        form("if _A: return True\nreturn False", "return _A").needs(BOOLEAN),
        form("if _A: return False\nelse: return True", "return not _A").when(shapes::is_one_test).exact(),
        form("if _A: return False\nelse: return True", "return not _A"),
        form("if _A: return False\nreturn True", "return not _A").when(shapes::is_one_test).exact(),
        form("if _A: return False\nreturn True", "return not _A"),
    ]},
    Rule { name: "dict-get", reason: "a dict gives the fallback for a key that it lacks", forms: &[
        form("if _K in _D: _X = _D[_K]\nelse: _X = _V", "_X = _D.get(_K, _V)")
            .needs(&[Inert("_K"), Inert("_D"), Inert("_V"), PassedAs("_D", Types::DICT)]).and_mutants(),
    ]},
    Rule { name: "same-return", reason: "the same value is returned", forms: &[
        form("_X = _V\nreturn _X", "return _V").when(|fit| variables::is_local_with_mentions(fit.get("_X"), 2))
            .needs(&[Unnamed("_X")]),
        form("return None", "return").needs(&[NoValuePromised]).exact(),
        form("return", "return None").exact(),
    ]},
    Rule { name: "renamed-variable", reason: "it is local, and neither name means anything else there", forms: &[
        matched_by(variables::renamed).when(variables::is_unused_loop_variable)
            .needs(&[Unnamed("names"), MayShareAName("sharing")]).anywhere(),
        matched_by(variables::renamed).needs(&[Unnamed("names"), MayShareAName("sharing"), Unobserved(&RESOURCES)]),
    ]},
    Rule { name: "unused-variable", reason: "nothing reads it, and whatever has an effect still runs", forms: &[
        form("_X = _V", "").when(variables::is_unused).needs(&[Unnamed("_X"), Inert("_V"), Disposable("_V")]).anywhere(),
        form("_X = _V", "").when(variables::is_unused_clock_reading).needs(&[Unnamed("_X")]),
        form("_X = _V", "_V").when(variables::is_unused).needs(&[Unnamed("_X"), Disposable("_V")]),
    ]},
    Rule { name: "named-function", reason: "it is the same function, and nothing reads its name", forms: &[
        matched_by(shapes::lambda_to_def)
            .needs(&[OnlyCalled("shared"), Either(&Pure("body"), &Unobserved(&CALLERS))]),
    ]},
    Rule { name: "placeholder", reason: "`...` does nothing", forms: &[
        form("...", "").when(|fit| fit.old[0].is_statement()).exact(),
    ]},
    Rule { name: "in-place", reason: "the value is of a type that cannot be changed in place", forms: &[
        form("_X = _X + _V", "_X += _V").needs(IMMUTABLE),
        form("_X = _X - _V", "_X -= _V").needs(IMMUTABLE),
        form("_X = _X * _V", "_X *= _V").needs(IMMUTABLE),
    ]},
    Rule { name: "implicit-base", reason: "every class inherits from `object`", forms: &[
        form("class _N(object): _BODY", "class _N: _BODY").needs(&[Python(0)]).exact(),
        form("class _N(): _BODY", "class _N: _BODY").exact(),
    ]},
    Rule { name: "sorted-names", reason: "the list holds the same names, and nothing reads its order", forms: &[
        form("_N = _A", "_N = _B").when(shapes::reorders_exports).needs(EXPORTS).anywhere(),
        form("_N: _T = _A", "_N: _T = _B").when(shapes::reorders_exports).needs(EXPORTS).anywhere(),
        form("_N = _A", "_N = _B").when(shapes::reorders_slots).needs(&[Unobserved(&RESOURCES)]),
        form("_N: _T = _A", "_N: _T = _B").when(shapes::reorders_slots).needs(&[Unobserved(&RESOURCES)]),
    ]},
    // Whether anything reads a docstring is asked of the whole file, since other rewrites can make one too.
    Rule { name: "docstring", reason: "no word of the documentation is lost, and nothing reads it", forms: &[
        form("", "_S").when(|fit| fit.new[0].is_docstring()),
        form("_A", "_B").when(shapes::respaces_docstring),
    ]},
];
