//! The known-safe rewrites. `pattern.rs` explains the notation, and `preconditions.rs` the needs.

use super::super::values::Type;
use super::preconditions::Need::{self, *};
use super::{
    Form, Rule, Shape, branches, functions, objects, operators, regexes, renames, statements, strings,
    variables,
};
use Shape::{Node as One, Run};

const fn form(old: &'static str, new: &'static str) -> Form {
    Form::of(Shape::Patterns(old, new))
}

const ES2015: Need = Syntax(6);
const SEARCH: &[Need] = &[Library(6), Declared("_B", Type::String), Ordinary("_A", &["indexOf", "includes"])];
const HAS_OWN: &[Need] = &[Library(17), Ordinary("_B", &["toString", "toPrimitive"])];
const IS_BOOLEAN: &[Need] = &[Is("_A", Type::Boolean)];
const UNREAD: &[Need] = &[Unused("_X"), Private("_X")];

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule { name: "constant", reason: "nothing assigns to the variable again", forms: &[
        Form::of(One(variables::let_to_const)).needs(&[NeverWritten("constant"), Private("declared")]).exact(),
    ]},
    Rule { name: "block-scope", reason: "the variable is used only in its block, after it is set", forms: &[
        Form::of(One(variables::var_to_block))
            .needs(&[ES2015, Private("declared"), BlockScoped("declared"), NeverWritten("constant")]),
    ]},
    Rule { name: "declarations", reason: "the same variables get the same values in the same order", forms: &[
        Form::of(Run(variables::regrouped)).exact(),
        form("let _X = undefined", "let _X").exact(),
        Form::of(One(variables::destructured)).needs(&[ES2015, NoMangling, NotInlined("object")]).exact(),
    ]},
    Rule { name: "unused-variable", reason: "nothing reads it", forms: &[
        form("catch (_X) { _BODY }", "catch { _BODY }").needs(&[Syntax(10), Unused("_X")]).exact(),
        Form::of(Run(variables::dropped)).needs(&[Unused("_X"), Private("_X"), Inert("value")]),
        form("const _X = _V", "_V").needs(UNREAD),
        form("let _X = _V", "_V").needs(UNREAD),
        Form::of(One(renames::marked_as_unused)).needs(&[Unused("_X"), Private("_X"), NotInjected("_X")]),
    ]},
    Rule { name: "renamed-variable", reason: "the same variable is meant in the same places", forms: &[
        Form::of(One(renames::renamed))
            .needs(&[Private("_X"), Unexported("_X"), UnusedByJsx("_X"), NotInjected("_X"), RenamedEverywhere("old", "new")]),
    ]},
    Rule { name: "same-branches", reason: "the same code runs, whichever way each test falls", forms: &[
        Form::of(One(branches::same_function)).needs(&[SameBindings("old", "new")]).exact(),
        Form::of(Run(branches::same_statements)).needs(&[SameBindings("old", "new")]).exact(),
        Form::of(One(branches::braces)).exact(),
        Form::of(One(branches::arrow_body)).exact(),
        Form::of(One(statements::unused_label)).exact(),
    ]},
    Rule { name: "same-choice", reason: "the same tests give the same value", forms: &[
        Form::of(One(branches::same_choice)).exact(),
        form("_A ? _A : _B", "_A || _B").needs(&[Variable("_A")]).exact(),
        form("!_A ? _B : _A", "_A || _B").needs(&[Variable("_A")]).exact(),
        form("_A === true", "_A").needs(IS_BOOLEAN).exact(),
        form("_A !== true", "!_A").needs(IS_BOOLEAN).exact(),
        form("_A === false", "!_A").needs(IS_BOOLEAN).exact(),
        form("_A !== false", "_A").needs(IS_BOOLEAN).exact(),
    ]},
    Rule { name: "strict-equality", reason: "both sides have one type, so nothing is converted", forms: &[
        form("_A == _B", "_A === _B").needs(&[SameType("_A", "_B")]).exact(),
        form("_A != _B", "_A !== _B").needs(&[SameType("_A", "_B")]).exact(),
    ]},
    Rule { name: "undefined-test", reason: "both are true for the same values", forms: &[
        form("typeof _A === 'undefined'", "_A === undefined").needs(&[Bound("_A")]),
        form("typeof _A !== 'undefined'", "_A !== undefined").needs(&[Bound("_A")]),
        form("_A == null", "_A === null || _A === undefined").needs(&[Variable("_A")]),
        form("_A != null", "_A !== null && _A !== undefined").needs(&[Variable("_A")]),
    ]},
    Rule { name: "mirrored-operands", reason: "one side is a constant, so the order cannot matter", forms: &[
        Form::of(One(operators::mirrored)).exact(),
    ]},
    Rule { name: "operator-assignment", reason: "the target is the same place, however often it is named", forms: &[
        Form::of(One(operators::arithmetic_assignment)).needs(&[Variable("owner")]).exact(),
        Form::of(One(operators::logical_assignment)).needs(&[Syntax(15), Assignable("target")]),
    ]},
    Rule { name: "property", reason: "both spell the same key", forms: &[
        Form::of(One(objects::same_access)).needs(&[NoMangling, NotInlined("object")]).exact(),
        Form::of(One(objects::same_key)).needs(&[NoMangling]).exact(),
        Form::of(One(objects::shorthand)).needs(&[ES2015, NoMangling]).exact(),
    ]},
    Rule { name: "function-form", reason: "nothing uses the function as a constructor, and `this` is the same", forms: &[
        Form::of(One(functions::to_method)).needs(&[ES2015, NeverConstructed("function"), NeverPrinted("key")]),
        Form::of(One(functions::to_arrow)).needs(&[ES2015, NoOwnThis("unbound"), NoOwnArguments("function"), NeverConstructed("whole")]),
    ]},
    Rule { name: "same-text", reason: "both build the same text from the same values", forms: &[
        Form::of(One(strings::same_constant)).exact(),
        Form::of(One(strings::same_text)).needs(&[ES2015, Is("converted", Type::Primitive)]).exact(),
        Form::of(One(strings::same_text)).needs(&[ES2015, Ordinary("converted", &["valueOf", "toPrimitive"]), Pure("early")]),
        form("`${_A}`", "_A").needs(&[Is("_A", Type::String)]).exact(),
    ]},
    Rule { name: "same-pattern", reason: "both regular expressions match the same text", forms: &[
        Form::of(One(regexes::same_pattern)).needs(&[ValidEverywhere("new literal"), NoPatternReused]),
    ]},
    Rule { name: "alias", reason: "both give the same value", forms: &[
        form("parseInt", "Number.parseInt").needs(&[Library(4)]).exact(),
        form("parseFloat", "Number.parseFloat").needs(&[Library(4)]).exact(),
        form("NaN", "Number.NaN").exact(),
        form("Infinity", "Number.POSITIVE_INFINITY").exact(),
        form("-Infinity", "Number.NEGATIVE_INFINITY").exact(),
        form("void 0", "undefined").exact(),
        form("new Array()", "[]").exact(),
        form("Array()", "[]").exact(),
        form("new Array(_A, _B, _REST)", "[_A, _B, _REST]").exact(),
        form("Array(_A, _B, _REST)", "[_A, _B, _REST]").exact(),
        form("new Object()", "({})").exact(),
        form("Object()", "({})").exact(),
        Form::of(One(operators::same_construction)).exact(),
    ]},
    Rule { name: "newer-built-in", reason: "the newer spelling does the same for these values", forms: &[
        // `Math.pow` throws on two BigInts, and `**` does not.
        form("Math.pow(_A, _B)", "_A ** _B").needs(&[Syntax(7), Declared("_A", Type::Number)]),
        form("Math.pow(_A, _B)", "_A ** _B").needs(&[Syntax(7), Declared("_B", Type::Number)]),
        form("Object.prototype.hasOwnProperty.call(_A, _B)", "Object.hasOwn(_A, _B)").needs(HAS_OWN),
        form("({}).hasOwnProperty.call(_A, _B)", "Object.hasOwn(_A, _B)").needs(HAS_OWN),
        Form::of(One(objects::assign_to_spread)).needs(&[Syntax(9), Inert("later")]),
        form("_A.indexOf(_B) !== -1", "_A.includes(_B)").needs(SEARCH),
        form("_A.indexOf(_B) > -1", "_A.includes(_B)").needs(SEARCH),
        form("_A.indexOf(_B) >= 0", "_A.includes(_B)").needs(SEARCH),
        form("_A.indexOf(_B) === -1", "!_A.includes(_B)").needs(SEARCH),
        form("_A.indexOf(_B) < 0", "!_A.includes(_B)").needs(SEARCH),
        form("_A.trimLeft()", "_A.trimStart()").needs(&[Library(10), Declared("_A", Type::String)]),
        form("_A.trimRight()", "_A.trimEnd()").needs(&[Library(10), Declared("_A", Type::String)]),
    ]},
    Rule { name: "node-protocol", reason: "both name the same module of Node's", forms: &[
        Form::of(One(strings::node_protocol)).needs(&[Library(16), OnlyInNode("module")]),
    ]},
    Rule { name: "exports", reason: "the same values are exported under the same names", forms: &[
        Form::of(Run(statements::same_exports)).needs(&[OnlyType("dropped"), LoadsNothing("unloaded")]).exact(),
    ]},
    Rule { name: "needless-statement", reason: "it does nothing outside a debugger", forms: &[
        Form::of(Run(statements::dropped_use_strict)).needs(&[EsModule]).exact(),
        Form::of(Run(statements::dropped_debugger)).exact(),
    ]},
    Rule { name: "jsx", reason: "both give the element the same props", forms: &[
        Form::of(One(objects::self_closing)).exact(),
        Form::of(One(objects::same_attribute)).exact(),
    ]},
];
