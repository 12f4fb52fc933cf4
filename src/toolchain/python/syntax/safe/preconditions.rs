//! What must hold, beyond its shape, for a rewrite to be safe. Every rule's preconditions are checked here.

use super::super::names::{has_word, words};
use super::super::repository::observers::{FRAMES, Observer, SPECIAL_METHODS};
use super::super::repository::{Effect, Evidence, Repository, Types, is_surely_bound, libraries};
use super::super::tree::Node;
use super::{Fit, Form, Reach, annotations, defaults, handlers};

/// A name stands for all the code that the form captured under it.
pub(super) enum Need {
    /// Every Python that the project supports is at least this minor version of Python 3.
    Python(u32),

    /// Literals, hints and local flow show that the value has one of these types.
    Is(&'static str, Types),
    /// So do those, or all the calls in the repository. That is weaker, so such a form needs mutants too.
    PassedAs(&'static str, Types),
    /// The value acts as a built-in one does.
    Ordinary(&'static str),

    /// The repository has no such observer.
    Unobserved(&'static Observer),
    /// No file names one of these tools or settings.
    NoTool(&'static str),
    /// Nothing finds this variable by its name as the program runs.
    Unnamed(&'static str),
    /// Nothing looks through the variables of the code around this one.
    Unlisted(&'static str),
    /// Nothing reads the hint.
    HintUnread(&'static str),
    /// The hint can be evaluated wherever it is, on every supported Python.
    Evaluates(&'static str),

    /// No call counts on what an earlier one left in this mutable default.
    NoStore(&'static str),
    /// The name means the same for as long as the program runs.
    Settled(&'static str),
    /// Nothing but calls uses the function of this name.
    OnlyCalled(&'static str),
    /// The type alias that this is part of is used in hints alone.
    OnlyInHints(&'static str),
    /// Nothing happens when the value is dropped, so no variable need hold it.
    Disposable(&'static str),
    /// The same, for a variable that is renamed from or to a name that holds other values too.
    MayShareAName(&'static str),
    /// The name means one class, and is no variable.
    Class(&'static str),

    /// It cannot fail and changes nothing.
    Inert(&'static str),
    /// It changes nothing.
    Pure(&'static str),
    /// It does not matter which of the two is evaluated first.
    Commute(&'static str, &'static str),
    /// Evaluating a later one cannot change the value of an earlier one.
    Independent(&'static str),
    /// No `try` or `with` that could swallow an error stands around the code, in its own function.
    OutsideTry,
    /// The code cannot lead back to its own function, so one more frame at each step cannot fill the stack.
    NotRecursive,
    /// The function has no return hint but `None`.
    NoValuePromised,
    /// No code walks the names that `import *` gave a module.
    NoWalkedStar,
    /// The code that this handler guards raises nothing but an `Exception`, and the handler cleans nothing up.
    OnlyErrors,

    Either(&'static Need, &'static Need),
}

/// Why the first of these that fails does so.
pub(super) fn first_unmet(form: &Form, fit: &Fit) -> Option<String> {
    let repository = fit.setting.repository;
    let unusual = || {
        let in_tests =
            || repository.unusual_in_tests().filter(|_| repository.is_test_code(&fit.setting.new.path));
        // A build script does not count as part of the product, but its own values do reach it.
        let in_this_file = || repository.unusual_in(fit.setting.new);
        (form.reach == Reach::Plain)
            .then(|| repository.observer(&SPECIAL_METHODS).or_else(in_tests).or_else(in_this_file))?
    };
    let unmet = form.needs.iter().find_map(|need| unmet(need, fit));
    unmet
        .or_else(|| unloaded_name(fit))
        .or_else(|| replaced_name(fit))
        .or_else(unusual)
        .or_else(|| reader_of_code(fit))
}

/// These compile a function again, each in a Python of its own, or take its bytecode apart.
fn reader_of_code(fit: &Fit) -> Option<String> {
    const READERS: &str = "autograph co_cellvars co_code co_consts co_freevars co_names co_varnames cython dis \
        getclosurevars jit myhdl njit numba pony pscript pythran taichi triton";
    let mut mentions = words(READERS).flat_map(|name| fit.setting.repository.program_mentions(name));
    let sign = mentions.find(|mention| !mention.is_variable())?;
    Some(format!("{} uses {sign}, which may go by the spelling of the code", sign.place()))
}

fn unmet(need: &Need, fit: &Fit) -> Option<String> {
    let repository = fit.setting.repository;
    let first = |name, problem: &dyn Fn(Node) -> Option<String>| fit.each(name).into_iter().find_map(problem);
    match *need {
        Need::Python(minor) if fit.setting.target.has(minor) => None,
        Need::Python(minor) => Some(format!("it needs Python 3.{minor}, and {}", fit.setting.target)),

        Need::Is(name, types) => first(name, &|value| wrong_type(fit, value, types, Evidence::Declared)),
        Need::PassedAs(name, types) => first(name, &|value| wrong_type(fit, value, types, Evidence::Calls)),
        Need::Ordinary(name) => first(name, &|value| {
            let is_built_in = repository.is(value, Types::SCALAR, Evidence::Declared);
            let sign = if is_built_in { None } else { repository.observer(&SPECIAL_METHODS) };
            Some(format!("the type of {value} is not known, and {}", sign?))
        }),

        Need::Unobserved(observer) => repository.observer(observer),
        Need::NoTool(names) => {
            Some(format!("{} names a tool that may notice", repository.file_that_names(names)?))
        }
        Need::Unnamed(name) => first(name, &|variable| {
            listed_at_run_time(fit, variable).or_else(|| named_in_a_text(fit, variable))
        }),
        Need::Unlisted(name) => first(name, &|variable| listed_at_run_time(fit, variable)),

        Need::HintUnread(name) => first(name, &|hint| repository.hint_reader(hint)),
        Need::Evaluates(name) => first(name, &|hint| annotations::failure(hint, fit)),

        Need::NoStore(name) => first(name, &|default| defaults::use_as_a_store(default, repository)),
        Need::Settled(name) => first(name, &|node| {
            repository.rebinding(node.text()).map(|place| format!("{} sets {node} again", place.place()))
        }),
        Need::OnlyCalled(name) => first(name, &|node| repository.escape_of(node.parent()?)),
        Need::OnlyInHints(name) => first(name, &|part| use_outside_hints(fit, part)),
        Need::Disposable(name) => first(name, &|value| {
            (!is_disposable(value, repository)).then(|| {
                format!("{value} may be a file, a lock or the like, which lasts only while it is held")
            })
        }),
        Need::MayShareAName(name) => first(name, &|variable| {
            (!is_disposable(variable, repository)).then(|| {
                format!(
                    "the old or the new name holds other values in this function too, so the rename changes when \
                     a value is freed, which matters if {variable} is a file or a lock"
                )
            })
        }),
        Need::Class(name) => first(name, &|value| {
            let is_class = repository.outside_name(value).is_some() || repository.defined_as(value).is_some();
            (!is_class).then(|| format!("{value} may mean another class by the time that it is needed"))
        }),

        Need::Inert(name) => first(name, &|code| {
            (repository.effect(code) > Effect::Inert).then(|| format!("{code} may raise or have an effect"))
        }),
        Need::Pure(name) => first(name, &|code| {
            (repository.effect(code) > Effect::Pure).then(|| format!("{code} may have an effect"))
        }),
        Need::Commute(a, b) => {
            let a = fit.get(a);
            let b = fit.get(b);
            (!commute(fit, a, b)).then(|| format!("it may matter whether {a} or {b} is evaluated first"))
        }
        Need::Independent(name) => changed_by_a_later_one(fit, &fit.each(name)),
        Need::OutsideTry => {
            let may_go_on = |outer: &Node| {
                let items = outer
                    .all_children()
                    .filter(|part| part.kind() == "with_clause")
                    .flat_map(|clause| clause.operands());
                let mut managers = items.filter_map(|item| item.walk().find(Node::is_value));
                outer.kind() == "try_statement" || managers.any(|manager| !manager.calls(&["open"]))
            };
            let mut around = fit.old[0]
                .ancestors()
                .skip(1)
                .take_while(|ancestor| ancestor.kind() != "function_definition");
            Some(format!("the block at {} may go on after an error in it", around.find(may_go_on)?.place()))
        }
        Need::NotRecursive => {
            let function = fit.old[0].function()?.field("name")?;
            let why = || format!("{function} may call itself, and would fill the stack sooner");
            repository.may_reach(fit.old, function.parent()?).then(why)
        }
        Need::NoValuePromised => {
            let hint = fit.old[0].function()?.field("return_type").filter(|hint| hint.text() != "None")?;
            Some(format!("a type checker wants a value from a function that returns {hint}"))
        }
        Need::NoWalkedStar => {
            let star = repository.product_nodes().find(|node| node.kind() == "wildcard_import")?;
            let mut listers = ["globals", "vars", "locals", "__dict__"].into_iter();
            let lister = listers.find_map(|name| repository.product_mentions(name).next())?;
            Some(format!(
                "{} imports `*`, and {} may walk those names in order",
                star.place(),
                lister.place()
            ))
        }
        Need::OnlyErrors => handlers::more_than_errors(fit.old[0], repository),

        Need::Either(one, other) => unmet(one, fit).and_then(|_| unmet(other, fit)),
    }
}

fn is_disposable(value: Node, repository: &Repository) -> bool {
    let is_empty = value.calls(&["list", "dict", "set"]) && repository.effect(value) == Effect::Inert;
    value.is_constant() || is_empty || repository.is(value, Types::SCALAR, Evidence::Declared)
}

fn wrong_type(fit: &Fit, value: Node, types: Types, evidence: Evidence) -> Option<String> {
    let fits = fit.setting.repository.is(value, types, evidence);
    (!fits).then(|| format!("{value} is not known to be of type {types}"))
}

fn commute(fit: &Fit, a: Node, b: Node) -> bool {
    let repository = fit.setting.repository;
    // Constants, and variables that no other code can set.
    let is_fixed_variable = |name: Node| {
        let bindings = name.lookup(name.text());
        let mut mentions = name.tree.root().mentions(name.text()).into_iter();
        let is_set_from_inside = mentions
            .any(|mention| matches!(mention.parent_kind(), "nonlocal_statement" | "named_expression"));
        let is_own = |binding: &Node| {
            Some(binding.scope()) == name.function() && binding.parent_kind() != "global_statement"
        };
        let is_lazy = name.ancestors().any(|outer| outer.kind() == "generator_expression");
        let is_local = !bindings.is_empty() && bindings.iter().all(is_own) && !is_lazy;
        !is_set_from_inside && (is_local || bindings.len() <= 1 && !repository.may_be_rebound(name.text()))
    };
    let is_fixed = |node: Node| node.is_constant() || node.kind() == "identifier" && is_fixed_variable(node);
    let of_a = || repository.effect(a);
    let of_b = || repository.effect(b);
    is_fixed(a) || is_fixed(b) || of_a().max(of_b()) <= Effect::Pure && of_a().min(of_b()) == Effect::Inert
}

fn changed_by_a_later_one(fit: &Fit, values: &[Node]) -> Option<String> {
    let repository = fit.setting.repository;
    let mut classes = repository.product_mentions("__class__");
    let may_change_class = classes.any(|mention| mention.whole_reference().is_bound_here());
    let is_name = |value: &Node| {
        value.field("attribute").is_some_and(|name| name.text() == "__name__") && !may_change_class
    };
    let is_fresh_text =
        |node: &Node| node.kind() == "call" && repository.is(*node, Types::ANY_TEXT, Evidence::Declared);
    let can_change = |value: &&Node| {
        !is_name(value) && !is_fresh_text(value) && !repository.is(**value, Types::SCALAR, Evidence::Declared)
    };
    let (_, all_but_last) = values.split_last()?;
    // A field with a format can fail, and the values after it would then never be evaluated.
    let has_format = fit.new[0].walk().any(|part| part.kind() == "format_specifier");
    if let Some(effect) =
        values[1..].iter().find(|value| has_format && repository.effect(**value) > Effect::Pure)
    {
        return Some(format!(
            "{effect} may have an effect, and is now evaluated after a format that may fail"
        ));
    }
    let earlier = all_but_last.iter().find(can_change)?;
    let later: Vec<&Node> = values.iter().skip_while(|value| *value != earlier).skip(1).collect();
    if let Some(effect) = later.iter().find(|value| repository.effect(***value) > Effect::Pure) {
        return Some(format!(
            "evaluating {effect} may change {earlier}, which is now formatted at another moment"
        ));
    }
    // The other way round, formatting the earlier one may change what a later one reads.
    let reader = later.iter().find(|value| repository.effect(***value) > Effect::Inert)?;
    let unusual = repository.observer(&SPECIAL_METHODS)?;
    Some(format!("formatting {earlier} may change {reader}, since {unusual}"))
}

fn listed_at_run_time(fit: &Fit, variable: Node) -> Option<String> {
    if variable.scope().looks_at_variables() {
        return Some(format!("the code around {variable} looks its variables up by name"));
    }
    let function = variable.function().filter(Node::has_active_decorator);
    let only_assigns = |body: Node| {
        let is_assignment =
            |statement: &Node| statement.operands().iter().any(|part| part.kind() == "assignment");
        body.children().iter().all(|statement| statement.is_docstring() || is_assignment(statement))
    };
    if function.and_then(|function| function.field("body")).is_some_and(only_assigns) {
        return Some(format!("the function only sets variables, so its decorator may read {variable}"));
    }
    fit.setting.repository.observer(&FRAMES)
}

/// A query or a formula, as in pandas or DuckDB, may name a variable of its caller.
fn named_in_a_text(fit: &Fit, variable: Node) -> Option<String> {
    let repository = fit.setting.repository;
    let name = variable.text();
    let (module, importer) = repository.imported().find(|(module, _)| !libraries::is_standard(module))?;
    let is_naming = |text: &Node| {
        text.kind() == "string_content" && has_word(text.text(), name) && !text.statement().is_docstring()
    };
    let mut texts = variable.tree.root().walk().chain(repository.product_nodes());
    let place = texts.find(is_naming).map(|text| text.place()).or_else(|| {
        let (path, _) = repository.other_files().find(|(_, text)| has_word(text, name))?;
        Some(path.to_owned())
    });
    let place = place.or_else(|| {
        let (path, _) = repository.documents().find(|(_, text)| text.contains(&format!("@{name}")))?;
        Some(path.to_owned())
    })?;
    Some(format!("{place} names {variable}, and {importer} imports `{module}`, which may look it up"))
}

fn use_outside_hints(fit: &Fit, part: Node) -> Option<String> {
    let alias = part.ancestors().find(|outer| outer.kind() == "assignment")?.field("left")?;
    let is_harmless = |mention: &Node| {
        mention.is_bound_here()
            || mention.ancestors().any(|outer| outer.kind() == "type")
            || mention.import().is_some()
    };
    let user = fit.setting.repository.product_mentions(alias.text()).find(|mention| !is_harmless(mention))?;
    Some(format!("{} uses {alias} as a value", user.place()))
}

/// An import under `if TYPE_CHECKING` or in the `__main__` block gives a name that may not be there.
fn unloaded_name(fit: &Fit) -> Option<String> {
    let was_used = |name: Node| {
        fit.old.iter().flat_map(Node::walk).any(|old| old.is_variable() && old.text() == name.text())
    };
    let is_unloaded = |name: &Node| {
        name.is_variable()
            && !name.ancestors().any(|outer| outer.kind() == "type")
            && name.lookup(name.text()).iter().any(|binding| binding.import().is_some())
            && !was_used(*name)
            && !is_surely_bound(*name)
    };
    let name = fit.new.iter().flat_map(Node::walk).find(is_unloaded)?;
    Some(format!("the import of {name} may not have run by then"))
}

/// Every form takes `list`, `open` or `functools.cache` for Python's own.
fn replaced_name(fit: &Fit) -> Option<String> {
    let repository = fit.setting.repository;
    let shapes = |nodes: &[Node]| super::super::diff::shapes_in(nodes);
    let old_shapes = shapes(fit.old);
    let new_shapes = shapes(fit.new);
    let is_changed = |node: &Node| !old_shapes.contains(&node.shape()) || !new_shapes.contains(&node.shape());
    let is_taken_for_granted = |node: &Node| {
        let is_in_changed_call =
            node.role() == "function" && node.parent().is_some_and(|call| is_changed(&call));
        node.role() != "object" && (is_changed(node) || is_in_changed_call) && !fit.captures.holds(*node)
    };
    let everything = fit.old.iter().chain(fit.new).flat_map(Node::walk);
    everything.filter(is_taken_for_granted).find_map(|reference| {
        let name = reference.full_name()?;
        let first = name.split('.').next()?;
        let last = name.rsplit('.').next()?;
        if repository.outside_name(reference).is_none() && libraries::is_standard(first) {
            return Some(format!("{reference} may come from the repository's own module of that name"));
        }
        if let Some(path) =
            repository.module_named(first).filter(|_| reference.tree.path.ends_with("__init__.py"))
        {
            return Some(format!("{path} may hide {reference} in its package"));
        }
        let patch = [last, first].into_iter().find_map(|name| repository.replacement_of(name));
        let by_name = patch.map(|patch| format!("{} may replace {reference}", patch.place()));
        by_name.or_else(|| repository.injection_into(reference.tree))
    })
}
