//! What must hold, beyond its shape, for a rewrite to be safe. Every rule's preconditions are checked here.

use super::super::pattern::Captures;
use super::super::tree::{Node, Tree};
use super::super::values::{self, Evidence, Type, type_of};
use super::{Setting, functions, objects, regexes, renames, statements, variables};

/// A name stands for all the code that the form captured under it, which may be none.
pub(super) enum Need {
    /// The syntax came with this major version of Node.
    Syntax(u64),
    /// The function came with this major version of Node.
    Library(u64),
    /// The file is strict without saying so.
    EsModule,
    /// No bundler or package puts another module in place of this one of Node's.
    OnlyInNode(&'static str),
    /// No bundler replaces the properties of this object as text.
    NotInlined(&'static str),
    /// No minifier tells `a.b` from `a["b"]`.
    NoMangling,

    /// Literals and operators show that the value has this type.
    Is(&'static str, Type),
    /// So do those, or an annotation. Nothing enforces an annotation, so such a form is never exact.
    Declared(&'static str, Type),
    /// Both are strings, both numbers or both booleans.
    SameType(&'static str, &'static str),
    /// It is no object, or no object here can have these methods of its own.
    Ordinary(&'static str, &'static [&'static str]),
    /// It cannot fail and changes nothing.
    Inert(&'static str),
    /// It changes nothing.
    Pure(&'static str),
    /// No engine refuses this pattern, which as a literal would keep the whole file from loading.
    ValidEverywhere(&'static str),
    /// No code puts a regular expression's text into another, where a needless escape may be needed.
    NoPatternReused,

    /// It is a variable or `this`, so reading it twice is like reading it once.
    Variable(&'static str),
    /// It is a variable that the file declares.
    Bound(&'static str),
    /// It is a variable that may be assigned to.
    Assignable(&'static str),
    NeverWritten(&'static str),
    Unused(&'static str),
    /// No other script can reach the variable as a global, or through a namespace.
    Private(&'static str),
    Unexported(&'static str),
    /// It is not the function that JSX calls.
    UnusedByJsx(&'static str),
    /// The `var` would have the same values if it were known only in its block, from its line on.
    BlockScoped(&'static str),
    /// Each name that the old or the new code declares is meant by the same places as before.
    SameBindings(&'static str, &'static str),
    /// The two mentions are of one variable, which has its new name everywhere and gives it to nothing else.
    RenamedEverywhere(&'static str, &'static str),
    /// It is no parameter, or nothing chooses arguments by the names of parameters.
    NotInjected(&'static str),

    NoOwnThis(&'static str),
    NoOwnArguments(&'static str),
    /// Nothing uses the function with `new`, `extends` or `instanceof`, or reads its `prototype`.
    NeverConstructed(&'static str),
    /// Nothing turns the method of this key into text, which would be no expression.
    NeverPrinted(&'static str),

    /// What this export names is a type, and no value.
    OnlyType(&'static str),
    /// Loading the module of this name does nothing.
    LoadsNothing(&'static str),
}

/// Why the first of these that fails does so.
pub(super) fn first_unmet(needs: &[Need], captures: &Captures, setting: Setting) -> Option<String> {
    needs.iter().find_map(|need| unmet(need, captures, setting)).or_else(|| hidden_names(setting.old))
}

/// `eval` and `with` use and declare names that no reading of the code can find.
fn hidden_names(tree: &Tree) -> Option<String> {
    let with = || tree.root().walk().find(|node| node.kind() == "with_statement");
    let sign = tree.mentions("eval").first().copied().or_else(with)?;
    Some(format!("{sign} on line {} may change what any name means", sign.line()))
}

fn unmet(need: &Need, captures: &Captures, setting: Setting) -> Option<String> {
    let Setting { new, repository, .. } = setting;
    let first = |name, problem: &dyn Fn(Node) -> Option<String>| {
        captures.all(name).flatten().copied().find_map(problem)
    };
    let each_is = |name, holds: &dyn Fn(Node) -> bool, otherwise: &str| {
        first(name, &|node| (!holds(node)).then(|| format!("{node} {otherwise}")))
    };
    let has_type = |name, wanted: Type, evidence| {
        let fits = |value: Node| {
            type_of(value, evidence).is_some_and(|found| wanted == found || wanted == Type::Primitive)
        };
        each_is(name, &fits, &format!("may be no {wanted}"))
    };
    let is_a_test = || repository.is_test(&new.path) && repository.page_with(&new.path).is_none();
    match *need {
        Need::Syntax(major) => repository.lack_of_syntax(&new.path, major),
        Need::Library(major) => repository.lack_of_library(&new.path, major),
        Need::EsModule => (!statements::is_strict_as_a_module(new))
            .then(|| "the file may run as no ES module, and would then stop being strict".into()),
        Need::OnlyInNode(name) => first(name, &|module| {
            let sign = repository.bundler_or(module.string_value()?).or_else(|| repository.module_faker())?;
            Some(format!("{sign}, so {module} may mean a stand-in for Node's module"))
        }),
        Need::NotInlined(name) => first(name, &|object| {
            let sign = objects::may_be_inlined(object).then(|| repository.bundler_or("build"))??;
            Some(format!("{sign}, and a build may replace the properties of {object} as text"))
        }),
        Need::NoMangling => repository
            .property_mangler()
            .map(|path| format!("{path} may have properties renamed unless they are in quotes")),

        Need::Is(name, wanted) => has_type(name, wanted, Evidence::Certain),
        Need::Declared(name, wanted) => has_type(name, wanted, Evidence::Declared),
        Need::SameType(a, b) => {
            let (a, b) = (captures.one(a), captures.one(b));
            let exact_type =
                |value| type_of(value, Evidence::Certain).filter(|found| *found != Type::Primitive);
            let is_same = exact_type(a).is_some() && exact_type(a) == exact_type(b);
            (!is_same).then(|| format!("{a} and {b} may have different types"))
        }
        Need::Ordinary(name, methods) => first(name, &|value| {
            // An array that is turned into text turns its items into text too.
            let is_a_searched_array = value.kind() == "array" && methods.contains(&"indexOf");
            if type_of(value, Evidence::Declared).is_some() || is_a_searched_array {
                return None;
            }
            Some(format!("the type of {value} is not known, and {}", repository.unusual_values(methods)?))
        }),
        Need::Inert(name) => each_is(name, &values::is_inert, "may throw or have an effect"),
        Need::Pure(name) => each_is(name, &values::is_pure, "may change what was to be read before it"),
        Need::ValidEverywhere(name) => first(name, &regexes::doubt_of_validity),
        Need::NoPatternReused => repository
            .product_file(|text| {
                text.contains(".source") && ["RegExp", "pattern"].iter().any(|word| text.contains(word))
            })
            .map(|path| format!("{path} may use the text of a pattern")),

        Need::Variable(name) => each_is(
            name,
            &|value| matches!(value.kind(), "identifier" | "this"),
            "may give another value each time",
        ),
        Need::Bound(name) => {
            let is_bound =
                |value: Node| value.declaration().is_some() && !value.tree.source.contains("declare ");
            each_is(name, &is_bound, "may not be declared")
        }
        Need::Assignable(name) => {
            let is_assignable = |target: Node| {
                let is_parameter =
                    |name: Node| name.declarer().is_some_and(|declarer| declarer.kind() == "parameter");
                target
                    .declaration()
                    .is_some_and(|name| matches!(name.keyword(), Some("let" | "var")) || is_parameter(name))
            };
            each_is(name, &is_assignable, "may notice an assignment that changes nothing")
        }
        Need::NeverWritten(name) => first(name, &|variable| {
            let written = variable.uses().into_iter().find(Node::is_written)?;
            Some(format!("line {} assigns to {variable}", written.line()))
        }),
        Need::Unused(name) => first(name, &variables::use_of),
        Need::Private(name) => first(name, &|variable| variables::outside_reach(variable, is_a_test())),
        Need::Unexported(name) => each_is(name, &|variable| !variables::is_exported(variable), "is exported"),
        Need::UnusedByJsx(name) => first(name, &variables::use_by_jsx),
        Need::BlockScoped(name) => first(name, &variables::need_for_function_scope),
        Need::SameBindings(old, new) => variables::rebound(captures.many(old), captures.many(new), setting),
        Need::RenamedEverywhere(old, new) => renames::mismatch(captures.one(old), captures.one(new)),
        Need::NotInjected(name) => first(name, &|variable| functions::injection(variable, repository)),

        Need::NoOwnThis(name) => first(name, &|function| functions::own(function, &["this"])),
        Need::NoOwnArguments(name) => {
            first(name, &|function| functions::own(function, &["arguments", "new.target"]))
        }
        Need::NeverConstructed(name) => {
            first(name, &|function| functions::construction(function, repository))
        }
        Need::NeverPrinted(name) => first(name, &|key| functions::printing(key, repository)),

        Need::OnlyType(name) => {
            each_is(name, &|export| statements::is_only_a_type(export, repository), "may be a value")
        }
        Need::LoadsNothing(name) => each_is(
            name,
            &|module| statements::only_has_types(module, repository),
            "may do something as it loads",
        ),
    }
}
