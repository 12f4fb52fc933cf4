//! Whether a change of imports changes what gets loaded, or breaks a user of a name.
//!
//! Tests cannot show this: they load modules in their own order, and more of them than a real run does.

mod definitions;
pub mod modules;
mod order;
mod users;

use self::modules::Effect;
use super::names::{Import, has_word};
use super::safe::Target;
use super::safe::annotations::modern;
use super::tree::{Node, Tree};
use crate::toolchain::syntax::{Rewrite, Sources};

/// These have been the rule since Python 3.0.
const SETTLED_FUTURES: &str = "absolute_import division generators nested_scopes print_function unicode_literals with_statement generator_stop";

/// Test runners and servers look these up in a module by themselves.
const FOUND_BY_NAME: &str = "pytestmark setup_module teardown_module setup_function teardown_function setUpModule \
    tearDownModule load_tests application urlpatterns";

/// What the standard library gained in each minor version, of the names that have a backport.
const NEWER_NAMES: [(u32, &str); 4] = [
    (10, "ParamSpec Concatenate TypeAlias TypeGuard"),
    (
        11,
        "tomllib Self Never LiteralString Required NotRequired Unpack TypeVarTuple assert_never assert_type",
    ),
    (12, "override"),
    (13, "ReadOnly TypeIs"),
];

struct Imports<'a> {
    path: &'a str,
    old: Vec<Import<'a>>,
    new: Vec<Import<'a>>,
    old_tree: &'a Tree,
    new_tree: &'a Tree,
    sources: &'a Sources<'a>,
}

/// What an import binds and where, apart from its place in the order.
fn identity(import: &Import) -> (String, String, String, Vec<String>) {
    let label = |outer: Node| {
        let heading = outer.field("name").or(outer.field("condition"));
        format!("{} {}", outer.kind(), heading.map_or(0, |heading| heading.shape()))
    };
    let context = import.statement.ancestors().filter(|outer| outer.is_compound()).map(label).collect();
    (import.module.clone(), import.origin(), import.name.text().to_owned(), context)
}

fn missing_from<'a, 't>(these: &'a [Import<'t>], others: &[Import]) -> Vec<&'a Import<'t>> {
    let others: Vec<_> = others.iter().map(identity).collect();
    these.iter().filter(|import| !others.contains(&identity(import))).collect()
}

/// Changed imports need no mutants, because `hazards` judges them.
pub fn rewrite(old: &Tree, new: &Tree) -> Option<Rewrite> {
    let (before, after) = (old.imports(), new.imports());
    let removed = missing_from(&before, &after);
    let evaluated = removed.iter().filter(|import| !modules::is_for_type_checkers(import.statement));
    let statements = evaluated.map(|import| import.statement.recorded_at()).collect();
    let reason = "the imports check judges them";
    (!before.iter().map(identity).eq(after.iter().map(identity))).then_some(Rewrite {
        name: "imports",
        reason,
        statements,
    })
}

pub fn hazards(path: &str, old_tree: &Tree, new_tree: &Tree, sources: &Sources) -> Vec<String> {
    let imports =
        Imports { path, old: old_tree.imports(), new: new_tree.imports(), old_tree, new_tree, sources };
    let removed =
        missing_from(&imports.old, &imports.new).into_iter().filter_map(|import| imports.removal(import));
    let added =
        missing_from(&imports.new, &imports.old).into_iter().filter_map(|import| imports.addition(import));
    let hazards = removed.chain(added).chain(imports.new_winner()).chain(order::hazard(&imports));
    let hazards = hazards.chain(python_2_hazard(path, old_tree, new_tree, sources));
    hazards.chain(definitions::hazards(old_tree, new_tree, sources)).collect()
}

/// What Python 3 ignores may be needed by a project that still supports Python 2, where no test runs.
fn python_2_hazard(path: &str, old: &Tree, new: &Tree, sources: &Sources) -> Option<String> {
    let marks = |tree: &Tree| {
        let is_mark = |node: &Node| node.kind() == "string_start" && node.text().starts_with(['u', 'U']);
        let futures = tree.imports().iter().filter(|import| import.module == "__future__").count();
        (
            tree.root().walk().filter(is_mark).count(),
            futures,
            tree.source.lines().take(2).any(|it| it.contains("coding")),
        )
    };
    let is_at_risk = marks(old) != marks(new) && !Target::of(path, sources).is_python_3();
    is_at_risk.then(|| "Python 2, which the project supports, would read the file differently".to_owned())
}

impl Imports<'_> {
    fn effect(&self, module: &str) -> Effect {
        modules::effect(module, self.path, self.sources)
    }

    fn loads(&self, import: &Import) -> Vec<String> {
        modules::loads(import, self.path, self.sources)
    }

    /// A module with effects that `import` loads, and that none of `others` is sure to load.
    fn loads_alone(&self, import: &Import, others: &[Import]) -> Option<String> {
        let is_sure = |other: &&Import| {
            other.statement.parent_kind() == "module" || identity(other).3 == identity(import).3
        };
        let loaded: Vec<String> = others.iter().filter(is_sure).flat_map(|other| self.loads(other)).collect();
        let mut alone = self.loads(import).into_iter().filter(|module| !loaded.contains(module));
        alone.find(|module| {
            self.effect(module) == Effect::Unknown && !modules::is_for_type_checkers(import.statement)
        })
    }

    /// Whether one of `others` gives the same name the same value, wherever `import` does.
    fn has_twin(import: &Import, others: &[Import]) -> bool {
        others.iter().any(|other| {
            let (origin, twin) = (import.origin(), other.origin());
            let same_value =
                modern(&origin) == modern(&twin) || [&origin, &twin] == ["mock", "unittest.mock"];
            other.name.text() == import.name.text()
                && same_value
                && identity(import).3.ends_with(&identity(other).3)
        })
    }

    fn removal(&self, import: &Import) -> Option<String> {
        let (name, statement) = (import.name.text(), import.statement);
        if import.module == "__future__" {
            return (!has_word(SETTLED_FUTURES, name))
                .then(|| format!("{statement} changes how the file is read"));
        }
        if name == "*" || statement.ancestors().any(|outer| outer.kind() == "try_statement") {
            return Some(format!("what depends on {statement} cannot be told"));
        }
        if let Some(module) = self.loads_alone(import, &self.new) {
            return Some(format!("`{module}` is no longer loaded here, and loading it may have effects"));
        }
        let is_submodule =
            import.member.is_none() && import.module.contains('.') && import.module != "os.path";
        if let Some(user) = is_submodule.then(|| users::of_submodule(&import.module, self.sources)).flatten()
        {
            return Some(format!("{user} uses `{}` without importing it", import.module));
        }
        if Self::has_twin(import, &self.new) {
            return None;
        }
        if self.still_needs(import) {
            return Some(format!("`{name}` is still used, and no longer comes from {statement}"));
        }
        if statement.function().is_some() {
            return None;
        }
        let is_standard = self.effect(&modules::absolute(&import.module, self.path)) == Effect::Standard;
        let facades = ["__init__.py", "conftest.py", "settings.py", "wsgi.py", "asgi.py"];
        let is_facade = facades.iter().any(|end| self.path.ends_with(end))
            || has_word(FOUND_BY_NAME, name)
            || name.starts_with("pytest_")
            || name.starts_with("__") && name.ends_with("__");
        let is_shim = self.path.rsplit('/').next().is_some_and(|file| file.contains("compat"));
        if is_shim
            || is_facade && !is_standard
            || import.member == Some(name) && import.name.role() == "alias"
        {
            return Some(format!("`{name}` may be imported for the sake of this module's users"));
        }
        users::find(self.path, name, self.sources)
            .map(|user| format!("{user} takes `{name}` from this module"))
    }

    /// Whether the new code still means this import by its name, in code or in a string that is evaluated.
    fn still_needs(&self, import: &Import) -> bool {
        let (name, root) = (import.name.text(), self.new_tree.root());
        let means_import = |mention: &Node| match mention.lookup(name).first() {
            // pytest finds a fixture by the name of a parameter.
            Some(binding) if binding.is_parameter() => self.effect(&import.module) != Effect::Standard,
            Some(binding) => binding.scope() == root && import.statement.function().is_none(),
            None => true,
        };
        let is_evaluated = |text: &Node| {
            let statement = text.statement();
            text.ancestors().any(|outer| outer.kind() == "type")
                || statement.text().starts_with("__all__")
                || text.text().contains(">>>")
        };
        let mut strings =
            root.walk().filter(|node| node.kind() == "string_content" && has_word(node.text(), name));
        let reads_globals = !root.mentions("globals").is_empty() || !root.mentions("eval").is_empty();
        reads_globals && import.statement.function().is_none()
            || root
                .mentions(name)
                .iter()
                .filter(|mention| !mention.is_bound_here() || mention.is_parameter())
                .any(means_import)
            || strings.any(|text| is_evaluated(&text))
    }

    fn addition(&self, import: &Import) -> Option<String> {
        let (name, statement) = (import.name.text(), import.statement);
        if import.module == "__future__" || name == "*" {
            return Some(format!("{statement} changes what the rest of the file means"));
        }
        let (origin, target) = (import.origin(), Target::of(self.path, self.sources));
        let newer = origin.strip_prefix("typing.").or(Some(&*import.module).filter(|it| *it == "tomllib"));
        if newer
            .is_some_and(|it| NEWER_NAMES.iter().any(|(minor, all)| has_word(all, it) && !target.has(*minor)))
        {
            return Some(format!("a Python that the project supports lacks `{origin}`"));
        }
        if let Some(module) = self.loads_alone(import, &self.old) {
            return Some(format!("`{module}` is now loaded here, and loading it may have effects"));
        }
        let is_same =
            |old: &Import| old.name.text() == name && modern(&old.origin()) == modern(&import.origin());
        let was_taken =
            self.old_tree.root().mentions(name).iter().any(|mention| {
                mention.lookup(name).first().is_none_or(|binding| binding.function().is_none())
            });
        (was_taken && !self.old.iter().any(is_same))
            .then(|| format!("{statement} gives `{name}` another meaning"))
    }

    /// Of several bindings of one name, the last counts.
    fn new_winner(&self) -> Option<String> {
        let winners = |tree: &Tree, imports: &[Import], name: &str| {
            let last = tree.root().lookup(name).into_iter().max_by_key(|binding| binding.id);
            let import = imports.iter().find(|import| Some(import.name) == last);
            let stars = imports
                .iter()
                .filter(|star| star.name.text() == "*" && last.is_some_and(|l| l.id < star.name.id));
            (
                import.map(|import| modern(&import.origin())),
                stars.map(|star| star.module.clone()).collect::<Vec<_>>(),
            )
        };
        let kept =
            self.new.iter().filter(|import| self.old.iter().any(|old| identity(old) == identity(import)));
        let mut names = kept.map(|import| import.name.text());
        let changed = names.find(|name| {
            winners(self.old_tree, &self.old, name) != winners(self.new_tree, &self.new, name)
        })?;
        Some(format!("`{changed}` may now come from another place"))
    }
}
