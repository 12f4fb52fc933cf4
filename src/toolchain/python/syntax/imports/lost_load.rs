//! Whether the program could notice that an import no longer loads its modules.

use std::collections::BTreeSet;

use super::super::names::{Import, has_word, words};
use super::super::read_as_text;
use super::super::repository::observers::LOAD_ORDER;
use super::super::repository::{libraries, modules};
use super::super::tree::{Node, comments};
use super::loading::{self, Effect};
use super::{Imports, submodules};

/// Every Python that is in use has these, on every system.
const EVERYWHERE: &str = "collections.Counter collections.defaultdict datetime.date datetime.datetime datetime.time \
    datetime.timedelta datetime.timezone pathlib.Path time.sleep typing.Any typing.Callable typing.Dict \
    typing.Iterable typing.List typing.Optional typing.Set typing.Tuple typing.Union";

const UNPICKLERS: &str = "_pickle cloudpickle dill joblib pickle shelve";

impl Imports<'_> {
    pub(super) fn lost_load(&self, import: &Import) -> Option<String> {
        if modules::is_for_type_checkers(import.statement) {
            return None;
        }
        let alone = self.loads_alone(import, &self.new);
        if let Some(module) = alone.iter().find(|module| self.effect(module) == Effect::Unknown) {
            return Some(format!("`{module}` is no longer loaded here, and loading it may have effects"));
        }
        if let Some(why) = alone.iter().find_map(|module| self.handled_outside_python(module)) {
            return Some(why);
        }
        let lost = if alone.is_empty() {
            Vec::new()
        } else {
            loading::with_all_they_run(&[import], self.repository)
        };
        if let Some(why) = self.used_as_a_check(import, &lost) {
            return Some(why);
        }
        if let Some(class) = self.subclass_for_a_package(&alone) {
            return Some(format!("{} defines a subclass, and a package may look for it", class.place()));
        }
        let is_shipped_for_it = alone.iter().any(|module| !libraries::is_standard(module))
            && !self.repository.is_test_code(self.path);
        if let Some(why) = is_shipped_for_it.then(|| self.bundler_of(&import.module)).flatten() {
            return Some(why);
        }
        // A package may load a part of itself only when it is asked for a name.
        let mut installed: Vec<&Import> = lost.iter().filter(|import| self.is_installed(import)).collect();
        if lost.is_empty() && self.is_installed(import) {
            installed.push(import);
        }
        let loads_anything =
            lost.iter().any(|import| !libraries::is_leaf(&import.module) || self.is_own(import));
        let hazard = loads_anything.then(|| self.moment_matters(import, &lost)).flatten();
        hazard.or_else(|| installed.into_iter().find_map(|other| self.effect_of_package(other, import)))
    }

    /// A file that is ignored, installed or shipped by name may not be, as it runs, what the repository shows.
    fn handled_outside_python(&self, module: &str) -> Option<String> {
        let repository = self.repository;
        let name = module.rsplit('.').next().unwrap_or(module);
        let is_own = modules::is_own(module, self.path, repository.sources);
        let start = if is_own { format!("{name}.") } else { format!("{name}.py") };
        let names_it = |line: &str| {
            line.match_indices(&start).any(|(at, _)| {
                !line[..at].ends_with(|letter: char| letter.is_alphanumeric() || letter == '_')
                    && line[at + name.len() + 1..].starts_with(char::is_alphabetic)
                    && !read_as_text::is_only_run(line, at)
            })
        };
        // A README lists the repository's own files for people, and may tell them to make another.
        let documents = repository.documents().filter(|_| libraries::is_standard(module));
        let scripts = repository.other_files().filter(|(path, _)| !path.ends_with(".html"));
        let (path, _) =
            scripts.chain(documents).find(|(path, text)| names_it(path) || text.lines().any(names_it))?;
        Some(format!("{path} names `{name}`, and may replace that module or need it to be imported"))
    }

    /// A class is among its base's `__subclasses__()` only once its module has loaded.
    fn subclass_for_a_package(&self, lost: &[String]) -> Option<Node<'_>> {
        let repository = self.repository;
        repository.imported().find(|(module, _)| !libraries::is_standard(module))?;
        let paths = lost.iter().flat_map(|module| modules::files(module, self.path, repository.sources));
        let mut nodes = paths.filter_map(|path| repository.tree(path)).flat_map(|tree| tree.root().walk());
        nodes.find(|node| {
            node.kind() == "class_definition"
                && node.bases().iter().any(|base| repository.defined_as(*base).is_some())
        })
    }

    /// Of a package that is neither the repository's nor the standard library's.
    pub(super) fn is_installed(&self, import: &Import) -> bool {
        !self.is_own(import) && !libraries::is_standard(&import.module)
    }

    /// An import that fails is how code finds out what is missing, or refuses to start.
    fn used_as_a_check(&self, import: &Import, lost: &[Import]) -> Option<String> {
        let statement = import.statement;
        if self.is_own(import) && !loading::is_surely_there(import, self.repository) {
            return Some(format!("{statement} may check that `{}` is there, or make it", import.name.text()));
        }
        let is_there = |other: &Import| {
            let has_member = other.member.is_none()
                || libraries::is_standard_submodule(&other.origin())
                || EVERYWHERE.split_whitespace().any(|module| module == other.origin());
            self.is_own(other) || libraries::is_always_there(&other.module) && has_member
        };
        if lost.iter().chain([import]).all(is_there) {
            return None;
        }
        if !self.is_installed(import) && self.defines_nothing() && !self.repository.is_test_code(self.path) {
            return Some(format!(
                "the file defines nothing, so it may be there to check that {statement} works"
            ));
        }
        let mut handlers = self.repository.handlers_around(statement).into_iter();
        let handler = handlers.find(|handler| may_catch_import_error(*handler))?;
        Some(format!("{} may use {statement} to see what is installed", handler.place()))
    }

    /// The lost modules do nothing as they load. They may still be needed, or be loaded too late by another file.
    fn moment_matters(&self, import: &Import, lost: &[Import]) -> Option<String> {
        let repository = self.repository;
        let statement = import.statement;
        let lines = statement.line()..=statement.line() + statement.text().matches('\n').count() as u32;
        if comments(&self.old_tree.source).iter().any(|(line, _)| lines.contains(line)) {
            return Some(format!("{statement} has a comment, which may say why it is there"));
        }
        let sign = repository.observer(&LOAD_ORDER).or_else(|| repository.patched_library());
        let sign = sign.or_else(|| self.is_loaded_late(lost));
        let sign = sign.or_else(|| self.order_matters(lost)).or_else(|| self.is_asked_about(lost));
        if let Some(sign) = sign.or_else(|| self.search_path_matters(lost)) {
            return Some(format!("`{}` is no longer loaded here, and {sign}", import.module));
        }

        let mut parts: BTreeSet<String> = lost.iter().flat_map(|other| self.loads(other)).collect();
        // What a module from outside loads in turn is not known, so it may be any standard one.
        if lost.iter().any(|other| !self.is_own(other) && !libraries::is_leaf(&other.module)) {
            parts.extend(libraries::standard_submodules().map(str::to_owned));
        }
        let installed = |module: &String| {
            !libraries::is_standard(module) && !modules::is_own(module, self.path, repository.sources)
        };
        // The trial of an installed package names its parts.
        parts.retain(|module| !installed(module) && !self.is_loaded_first(module, import));
        parts.iter().find_map(|module| submodules::user_of(module, repository))
    }

    /// Whether an import that stays loads this module before any of the repository's code could need it.
    fn is_loaded_first(&self, module: &str, import: &Import) -> bool {
        let mut first =
            Self::sure_ones(import, &self.new).into_iter().take_while(|other| !self.is_own(other));
        first.any(|other| self.loads(other).iter().any(|loaded| loaded == module))
    }

    /// Work for the exit runs in reverse order, and configuring logging silences the loggers that exist by then.
    fn order_matters(&self, lost: &[Import]) -> Option<String> {
        const SIGNS: &str =
            "atexit finalize dictConfig fileConfig LOGGING loggerDict setLoggerClass main_thread";
        let is_timeless = |import: &Import| self.is_own(import) || libraries::is_timeless(&import.module);
        if lost.iter().all(is_timeless) || self.repository.is_test_code(self.path) {
            return None;
        }
        if let Some(tree) =
            self.repository.program_trees().find(|tree| tree.source.contains("relativeCreated"))
        {
            return Some(format!("{} logs the time since `logging` was first loaded", tree.path));
        }
        let sign = words(SIGNS).find_map(|name| self.repository.program_mentions(name).next())?;
        Some(format!("{} uses {sign}, which may make it matter when a module is first loaded", sign.place()))
    }

    /// An import further down, or stored data, would now be the first to load one of these modules, at any moment.
    fn is_loaded_late(&self, lost: &[Import]) -> Option<String> {
        let repository = self.repository;
        if repository.is_test_code(self.path) {
            return None;
        }
        if let Some((module, path)) = repository.imported().find(|(module, _)| has_word(UNPICKLERS, module)) {
            return Some(format!("{path} imports `{module}`, and stored objects may need it"));
        }
        let modules = lost.iter().filter(|import| self.is_own(import));
        let modules: Vec<String> = modules.flat_map(|import| self.loads(import)).collect();
        if modules.is_empty() {
            return None;
        }
        let mut imports = repository.program_trees().flat_map(|tree| tree.imports());
        let late = imports.find(|import| {
            import.statement.function().is_some()
                && loading::with_all_they_run(&[import], repository)
                    .iter()
                    .any(|run| self.loads(run).iter().any(|module| modules.contains(module)))
        })?;
        Some(format!("{} would then load it later", late.statement.place()))
    }

    fn is_asked_about(&self, lost: &[Import]) -> Option<String> {
        let loads_unknown_ones = lost.iter().any(|import| self.is_installed(import));
        let may_be_lost = |name: &str| {
            libraries::is_standard(name)
                || loads_unknown_ones && name != "pytest"
                || lost.iter().any(|import| name.split('.').any(|part| has_word(&import.origin(), part)))
        };
        let (test, _) =
            self.repository.modules_asked_about().into_iter().find(|(_, name)| may_be_lost(name))?;
        Some(format!("{} looks at which modules are loaded", test.place()))
    }

    /// Once the search path has changed, a name may mean another file.
    fn search_path_matters(&self, lost: &[Import]) -> Option<String> {
        let repository = self.repository;
        let is_search_path = |name: &str| matches!(name, "sys.path" | "site.addsitedir");
        let mut mentions =
            ["path", "addsitedir"].into_iter().flat_map(|name| repository.program_mentions(name));
        let change = mentions.find(|mention| {
            mention.whole_reference().full_name().is_some_and(|name| is_search_path(&name))
        })?;
        let is_all_standard = lost.iter().all(|other| libraries::is_standard(&other.module));
        (self.standard_namesake().is_some() || !is_all_standard)
            .then(|| format!("{} changes where modules are looked for", change.place()))
    }

    pub(super) fn is_empty_test_file(&self) -> bool {
        let file = self.path.rsplit('/').next().unwrap_or_default();
        let is_imported = self.repository.importers_of(self.path).next().is_some();
        file == "tests.py"
            && self.is_in_a_package()
            && self.new_tree.root().all_children().next().is_none()
            && !is_imported
    }

    pub(super) fn is_in_a_package(&self) -> bool {
        let package = self.path.rsplit_once('/').map(|(folder, _)| format!("{folder}/__init__.py"));
        package.is_some_and(|package| self.repository.sources.paths.contains(&package))
    }

    pub(super) fn defines_nothing(&self) -> bool {
        let defines = |statement: &Node| {
            let is_assignment = statement.operands().iter().any(|part| part.kind() == "assignment");
            is_assignment || statement.kind().ends_with("_definition")
        };
        !self.new_tree.root().children().iter().any(defines)
    }
}

/// Only the built-in errors are known not to stand for `ImportError`.
fn may_catch_import_error(handler: Node) -> bool {
    const OTHERS: &str = "AttributeError FileNotFoundError IndexError IOError KeyboardInterrupt KeyError OSError \
        RuntimeError SystemExit TimeoutError TypeError ValueError";
    let header = handler.field("arguments").unwrap_or(handler).walk().take_while(|part| !part.is_block());
    let names: Vec<Node> =
        header.filter(|part| part.kind() == "identifier" && !part.is_bound_here()).collect();
    names.is_empty() || !names.iter().all(|name| has_word(OTHERS, name.text()))
}
