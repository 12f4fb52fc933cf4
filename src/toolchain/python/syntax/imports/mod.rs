//! Whether a change of imports changes what gets loaded, or breaks a user of a name.
//!
//! Tests cannot show this: they load modules in their own order, and more of them than a real run does.

mod definers;
mod definitions;
mod loading;
mod lost_check;
mod lost_load;
mod lost_name;
mod lost_package;
mod moved;
mod order;
mod place;
mod submodules;
mod users;

use self::loading::Effect;
use self::place::Place;
use super::names::{Import, has_word};
use super::repository::observers::LOAD_ORDER;
use super::repository::{Repository, libraries, modules};
use super::target::{self, OldestPython};
use super::tree::{Node, Tree};
use crate::toolchain::syntax::Rewrite;

/// These have been the rule since Python 3.0.
const SETTLED_FUTURES: &str =
    "absolute_import division generators nested_scopes print_function unicode_literals with_statement";

const ADDED_BY_FIXES: &str = "contextlib contextlib.suppress datetime datetime.UTC functools functools.cache typing \
    typing.Any typing.ClassVar typing.Optional typing.Union";

struct Imports<'a> {
    path: &'a str,
    old: Vec<Import<'a>>,
    new: Vec<Import<'a>>,
    old_tree: &'a Tree,
    new_tree: &'a Tree,
    repository: &'a Repository<'a>,
    target: OldestPython<'a>,
}

/// What an import binds and where, apart from its place in the order.
fn identity(import: &Import) -> (String, String, String, Place) {
    (import.module.clone(), import.origin(), import.name.text().to_owned(), Place::of(import))
}

fn missing_from<'a, 't>(these: &'a [Import<'t>], others: &[Import]) -> Vec<&'a Import<'t>> {
    let others: Vec<_> = others.iter().map(identity).collect();
    these.iter().filter(|import| !others.contains(&identity(import))).collect()
}

/// Changed imports need no mutants, because `hazards` judges them.
pub fn rewrite(old: &Tree, new: &Tree) -> Option<Rewrite> {
    let before = old.imports();
    let after = new.imports();
    let removed = missing_from(&before, &after);
    let evaluated = removed.iter().filter(|import| !modules::is_for_type_checkers(import.statement));
    let statements = evaluated.map(|import| import.statement.recorded_at()).collect();
    let reason = "only imports change, and their own check covers that";
    (!before.iter().map(identity).eq(after.iter().map(identity))).then_some(Rewrite {
        name: "imports",
        reason,
        statements,
        // Only a run shows that a new import works.
        is_exact: missing_from(&after, &before).is_empty(),
    })
}

pub fn hazards(old_tree: &Tree, new_tree: &Tree, repository: &Repository) -> Vec<String> {
    let path = &new_tree.path;
    let sources = repository.sources;
    let target = OldestPython::of(old_tree, repository);
    let imports = Imports {
        path,
        old: old_tree.imports(),
        new: new_tree.imports(),
        old_tree,
        new_tree,
        repository,
        target,
    };
    let removed =
        missing_from(&imports.old, &imports.new).into_iter().filter_map(|import| imports.removal(import));
    let added =
        missing_from(&imports.new, &imports.old).into_iter().filter_map(|import| imports.addition(import));
    let hazards = removed.chain(added).chain(order::hazard(&imports));
    let hazards = hazards.chain(python_2_hazard(old_tree, new_tree, target));
    hazards.chain(definitions::hazards(old_tree, new_tree, sources)).collect()
}

/// What Python 3 ignores may be needed by a project that still supports Python 2, where no test runs.
fn python_2_hazard(old: &Tree, new: &Tree, target: OldestPython) -> Option<String> {
    let marks = |tree: &Tree| {
        let is_mark = |node: &Node| node.kind() == "string_start" && node.text().starts_with(['u', 'U']);
        let futures = tree.imports().iter().filter(|import| import.module == "__future__").count();
        (
            tree.root().walk().filter(is_mark).count(),
            futures,
            tree.source.lines().take(2).any(|line| line.contains("coding")),
        )
    };
    let is_at_risk = marks(old) != marks(new) && !target.is_python_3();
    is_at_risk.then(|| format!("Python 2 would read the file differently, and {target}"))
}

impl Imports<'_> {
    fn effect(&self, module: &str) -> Effect {
        loading::effect(module, self.path, self.repository)
    }

    fn loads(&self, import: &Import) -> Vec<String> {
        loading::loads(import, self.repository)
    }

    /// Those of `others` that run whenever `import` does.
    fn sure_ones<'a, 't>(import: &Import, others: &'a [Import<'t>]) -> Vec<&'a Import<'t>> {
        let is_sure = |other: &&Import| [Place::Top, Place::of(import)].contains(&Place::of(other));
        others.iter().filter(is_sure).collect()
    }

    /// The modules that `import` loads, and that none of `others` is sure to load.
    fn loads_alone(&self, import: &Import, others: &[Import]) -> Vec<String> {
        if modules::is_for_type_checkers(import.statement) {
            return Vec::new();
        }
        let sure = Self::sure_ones(import, others);
        let loaded: Vec<String> = sure.into_iter().flat_map(|other| self.loads(other)).collect();
        self.loads(import).into_iter().filter(|module| !loaded.contains(module)).collect()
    }

    fn is_same_value(&self, old: &Import, new: &Import) -> bool {
        old.name.text() == new.name.text() && moved::is_same_value(old, new, self.target, self.repository)
    }

    /// Whether a new import gives the same name the same value, wherever `import` did.
    fn has_twin(&self, import: &Import) -> bool {
        self.new.iter().filter(|other| self.is_same_value(import, other)).any(|other| {
            // A second `import os` further down gives what the one at the top gave, and no value can have changed.
            let repeats_the_top = || {
                let mut bindings = self.new_tree.root().mentions(import.name.text()).into_iter();
                let mut imports =
                    self.new.iter().filter(|new| [import.name.text(), "*"].contains(&new.name.text()));
                Place::of(other) == Place::Top
                    && import.member.is_none()
                    && libraries::is_always_there(&import.module)
                    && !bindings.any(|mention| mention.is_bound_here())
                    && imports.all(|rival| rival.origin() == other.origin())
                    && !self.repository.may_be_rebound(import.name.text())
            };
            Place::of(import) == Place::of(other) || repeats_the_top()
        })
    }

    fn is_own(&self, import: &Import) -> bool {
        let module = &import.module;
        let path = &import.statement.tree.path;
        let top = module.split('.').next().unwrap_or_default();
        module.starts_with('.')
            || [module, top].iter().any(|name| modules::is_own(name, path, self.repository.sources))
    }

    /// A file of the repository that has the name of a standard module.
    fn standard_namesake(&self) -> Option<&String> {
        self.repository.sources.paths.iter().find(|path| {
            let name = modules::parts(path).pop().unwrap_or_default();
            path.ends_with(".py") && libraries::is_standard(name) && name != "__main__"
        })
    }

    fn removal(&self, import: &Import) -> Option<String> {
        let name = import.name.text();
        let statement = import.statement;
        if import.module == "__future__" {
            let is_needless = has_word(SETTLED_FUTURES, name)
                && target::declared_floor(self.path, self.repository).is_some();
            return (!is_needless).then(|| format!("{statement} may change how the file is read"));
        }
        let is_guarded =
            statement.ancestors().any(|outer| matches!(outer.kind(), "try_statement" | "with_statement"));
        if name == "*" || is_guarded || statement.scope().kind() == "class_definition" {
            return Some(format!("what depends on {statement} cannot be told"));
        }
        let lost_name = if self.has_twin(import) { None } else { self.lost_name(import) };
        lost_name.or_else(|| self.lost_load(import)).or_else(|| self.lost_check(import))
    }

    fn addition(&self, import: &Import) -> Option<String> {
        let name = import.name.text();
        let statement = import.statement;
        if import.module == "__future__" || name == "*" {
            return Some(format!("{statement} changes what the rest of the file means"));
        }
        let is_replacement =
            |old: &Import| self.is_same_value(old, import) && Place::of(old) == Place::of(import);
        if Place::of(import) != Place::Top && !self.old.iter().any(is_replacement) {
            return Some(format!("{statement} is new here, or runs at another moment"));
        }
        let origin = import.origin();
        if libraries::is_standard(&origin) && origin.split('.').any(|part| self.target.lacks(part)) {
            return Some(format!("{}, which lacks `{origin}`", self.target));
        }
        // A package that the tests happen to have may be missing where the program runs.
        let alone = self.loads_alone(import, &self.old);
        let is_risky =
            |module: &&String| self.effect(module) != Effect::Standard || !libraries::is_always_there(module);
        if let Some(module) = alone.iter().find(is_risky) {
            return Some(format!("`{module}` is now loaded here, and loading it may fail or have effects"));
        }
        if alone.iter().any(|module| !libraries::is_leaf(module))
            && let Some(sign) = (self.repository.patched_library())
                .or_else(|| self.repository.observer(&LOAD_ORDER))
                .or_else(|| Some(format!("{} may hide a module that it needs", self.standard_namesake()?)))
        {
            return Some(format!("`{}` is now loaded here, and {sign}", import.module));
        }
        let was_taken = !self.old_tree.root().mentions(name).is_empty()
            || self.old.iter().any(|old| old.name.text() == name);
        let has_star = self.old.iter().any(|old| old.name.text() == "*");
        let may_be_found = || {
            let is_product = !self.repository.is_test_code(self.path);
            users::find(self.path, import, self.repository).is_some()
                || users::reads_own_namespace(self.new_tree)
                || is_product && self.repository.reflection().is_some()
        };
        if self.old.iter().any(is_replacement) {
            return None;
        }
        // Any other may be missing on another system, and no known rewrite needs it.
        let is_known = ADDED_BY_FIXES.split_whitespace().any(|known| known == origin)
            || origin.starts_with("collections.abc.");
        if !is_known || self.new_tree.root().mentions(name).is_empty() {
            return Some(format!("{statement} is new, and may fail where the tests do not run"));
        }
        (was_taken || has_star || may_be_found())
            .then(|| format!("{statement} gives `{name}` another meaning"))
    }
}
