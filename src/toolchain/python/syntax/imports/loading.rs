//! Which modules an import loads, and whether loading them does anything.

use std::collections::{BTreeSet, HashMap};

use super::super::names::Import;
use super::super::repository::modules::{
    absolute, bound_by, files, is_bare_folder, is_for_type_checkers, is_on_the_search_path, is_own, parts,
};
use super::super::repository::{Repository, libraries};
use super::super::tree::Node;
use super::definers::only_defines;

/// From the least to the most that loading a module can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing, and nothing that ran before changes what it is.
    Standard,
    /// It only defines names, though their values may depend on what ran before.
    Defines,
    /// It is an installed package, or only defines names and loads one. What that does has to be tried.
    Installed,
    Unknown,
}

/// The dotted names that an import may load, outermost first. `from a import b` may load `a.b`.
pub fn loads(import: &Import, repository: &Repository) -> Vec<String> {
    let importer = &import.statement.tree.path;
    let sources = repository.sources;
    let module = absolute(&import.module, importer);
    let mut names: Vec<String> = module.match_indices('.').map(|(at, _)| module[..at].to_owned()).collect();
    let member = import.member.filter(|member| *member != "*");
    let submodule = member.map(|member| format!("{module}.{member}").trim_start_matches('.').to_owned());
    let is_module = |name: &String| match is_own(&module, importer, sources) || import.module.starts_with('.')
    {
        true => !files(name, importer, sources).is_empty(),
        false if libraries::is_standard(name) => libraries::is_standard_submodule(name),
        false => (sources.is_installed)(name) != Some(false),
    };
    let submodule = submodule.filter(is_module);
    names.extend(Some(module).filter(|module| !module.is_empty()));
    names.extend(submodule);
    // The only parts of the standard library that load when a name is first asked for.
    match import.origin().as_str() {
        "concurrent.futures.ProcessPoolExecutor" => names.push("concurrent.futures.process".into()),
        "concurrent.futures.ThreadPoolExecutor" => names.push("concurrent.futures.thread".into()),
        _ => {}
    }
    // A file's own packages are loaded before it is, unless it is run as a script.
    let own = parts(importer);
    let is_own_package = |name: &String| {
        let is_named = (1..=own.len()).any(|n| own[..n].ends_with(&name.split('.').collect::<Vec<_>>()));
        is_named && import.module.starts_with('.')
    };
    names.retain(|name| !is_own_package(name));
    names
}

/// These imports, and all that the repository's modules among them may run in turn as they load.
pub fn with_all_they_run<'a>(imports: &[&Import<'a>], repository: &'a Repository) -> Vec<Import<'a>> {
    let mut all: Vec<Import> = imports.iter().map(|import| (*import).clone()).collect();
    let mut seen = BTreeSet::new();
    let mut done = 0;
    while let Some(import) = all.get(done).cloned() {
        for module in loads(&import, repository) {
            let paths = files(&module, &import.statement.tree.path, repository.sources);
            let trees =
                paths.into_iter().filter(|path| seen.insert(*path)).filter_map(|path| repository.tree(path));
            all.extend(trees.flat_map(|tree| tree.imports()).filter(runs_on_load));
        }
        done += 1;
    }
    all
}

/// Whether the repository's module has what the import takes from it, whatever the machine.
pub fn is_surely_there(import: &Import, repository: &Repository) -> bool {
    let importer = &import.statement.tree.path;
    let sources = repository.sources;
    let module = absolute(&import.module, importer);
    let Some(member) = import.member else { return is_own(&module, importer, sources) };
    let trees: Vec<_> =
        files(&module, importer, sources).into_iter().filter_map(|path| repository.tree(path)).collect();
    let has_it = |root: Node| {
        let bindings = root.lookup(member);
        let is_sure = |binding: &Node| {
            let statement = binding.statement();
            let has_value = binding
                .parent()
                .is_none_or(|parent| parent.kind() != "assignment" || parent.field("right").is_some());
            statement.parent() == Some(root) && has_value && statement.kind() != "for_statement"
        };
        bindings.iter().any(is_sure)
            && bindings.iter().all(|binding| binding.parent_kind() != "delete_statement")
    };
    let is_lazy = trees.iter().any(|tree| !tree.root().lookup("__getattr__").is_empty());
    let is_a_module = is_own(&bound_by(import), importer, sources);
    !is_lazy && (is_a_module || !trees.is_empty() && trees.iter().all(|tree| has_it(tree.root())))
}

pub fn effect(module: &str, importer: &str, repository: &Repository) -> Effect {
    // A module that leads back to the importer may work only when a certain one is loaded first.
    effect_once(module, importer, repository, &mut HashMap::from([(importer.to_owned(), Effect::Unknown)]))
}

fn effect_once(
    module: &str,
    importer: &str,
    repository: &Repository,
    seen: &mut HashMap<String, Effect>,
) -> Effect {
    let path = match files(module, importer, repository.sources)[..] {
        [path] if !libraries::is_standard(module) && is_on_the_search_path(path, module, importer) => path,
        [] => return effect_without_a_file(module, importer, repository),
        // Which file is meant depends on how the program is started.
        _ => return Effect::Unknown,
    };
    if let Some(known) = seen.get(path) {
        return *known;
    }
    seen.insert(path.clone(), Effect::Unknown);
    let tree = repository.tree(path).filter(|tree| only_defines(tree.root(), repository));
    let Some(tree) = tree.filter(|_| !repository.hides_a_name(path)) else { return Effect::Unknown };
    let mut most = Effect::Defines;
    for import in tree.imports().into_iter().filter(runs_on_load) {
        for loaded in loads(&import, repository) {
            most = most.max(effect_once(&loaded, path, repository, seen));
        }
    }
    seen.insert(path.clone(), most);
    most
}

fn effect_without_a_file(module: &str, importer: &str, repository: &Repository) -> Effect {
    let top = module.split('.').next().unwrap_or_default();
    if is_bare_folder(module, repository.sources) {
        Effect::Defines
    } else if module.starts_with('_') && module != "__future__" || module.contains("._") {
        Effect::Unknown
    } else if libraries::may_be_dropped(module) {
        Effect::Standard
    } else if libraries::is_standard(module) || is_own(top, importer, repository.sources) {
        // Such a part of the repository is generated, compiled or never committed.
        Effect::Unknown
    } else {
        Effect::Installed
    }
}

pub fn runs_on_load(import: &Import) -> bool {
    import.statement.function().is_none() && !is_for_type_checkers(import.statement)
}
