//! Finds the module that an import means, and whether loading it does anything.

use std::collections::HashMap;

use super::super::names::Import;
use super::super::tree::{Node, Tree};
use crate::toolchain::syntax::Sources;

const QUIET_MODULES: &str = include_str!("quiet_modules.txt");

/// From the least to the most that loading a module can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing, and nothing that ran before changes what it is.
    Standard,
    /// It only defines names, though their values may depend on what ran before.
    Defines,
    Unknown,
}

/// `src/shop/cart.py` is `["src", "shop", "cart"]`.
pub fn parts(path: &str) -> Vec<&str> {
    let path = path.strip_suffix(".py").unwrap_or(path);
    path.split('/').filter(|part| *part != "__init__").collect()
}

/// A module's dotted name. That of a relative import starts at the repository's root.
pub fn absolute(module: &str, importer: &str) -> String {
    let name = module.trim_start_matches('.');
    let levels = module.len() - name.len();
    let folders: Vec<&str> = importer.split('/').collect();
    let package = if levels == 0 { &[][..] } else { &folders[..folders.len().saturating_sub(levels)] };
    package.iter().copied().chain(Some(name).filter(|name| !name.is_empty())).collect::<Vec<_>>().join(".")
}

/// Whether the file at `path` could be what `module` means, whichever folder is on the search path.
pub fn may_be(module: &str, path: &str) -> bool {
    path.ends_with(".py") && parts(path).ends_with(&module.split('.').collect::<Vec<_>>())
}

/// The dotted names that an import may load, outermost first. `from a import b` may load `a.b`.
pub fn loads(import: &Import, importer: &str, sources: &Sources) -> Vec<String> {
    let module = absolute(&import.module, importer);
    let mut names: Vec<String> = module.match_indices('.').map(|(at, _)| module[..at].to_owned()).collect();
    let submodule =
        import.member.map(|member| format!("{module}.{member}").trim_start_matches('.').to_owned());
    names.extend(Some(module).filter(|module| !module.is_empty()));
    names.extend(submodule.filter(|name| !files(name, importer, sources).is_empty()));
    // A file's own packages are loaded before it is.
    let own = parts(importer);
    let is_own =
        |name: &String| (1..=own.len()).any(|n| own[..n].ends_with(&name.split('.').collect::<Vec<_>>()));
    names.retain(|name| !is_own(name) || is_listed(name, "[standard]"));
    names
}

/// The repository's files that `module` may mean. One inside a package does not hide a top-level module.
fn files<'a>(module: &str, importer: &str, sources: &Sources<'a>) -> Vec<&'a String> {
    let depth = module.split('.').count();
    let is_reachable = |path: &&String| {
        let parts = parts(path);
        let root = parts[..parts.len() - depth].join("/");
        let beside_importer = importer.rsplit_once('/').is_some_and(|(folder, _)| folder == root);
        !sources.paths.contains(&format!("{root}/__init__.py"))
            || beside_importer && !is_listed(module, "[standard]")
    };
    sources.paths.iter().filter(|path| may_be(module, path)).filter(is_reachable).collect()
}

fn is_listed(module: &str, section: &str) -> bool {
    let top = module.split('.').next().unwrap_or_default();
    let names = QUIET_MODULES.split_once(section).and_then(|(_, rest)| rest.split('[').next());
    names.unwrap_or_default().split_whitespace().any(|name| name == top)
}

pub fn effect(module: &str, importer: &str, sources: &Sources) -> Effect {
    effect_once(module, importer, sources, &mut HashMap::new())
}

fn effect_once(module: &str, importer: &str, sources: &Sources, seen: &mut HashMap<String, bool>) -> Effect {
    let files = files(module, importer, sources);
    if files.is_empty() {
        let folder = format!("{}/", module.replace('.', "/"));
        let is_bare_folder =
            sources.paths.iter().any(|path| path.starts_with(&folder) && path.ends_with(".py"));
        return match module {
            _ if module == "__future__" || is_listed(module, "[standard]") => Effect::Standard,
            _ if is_listed(module, "[published]") || is_bare_folder => Effect::Defines,
            _ => Effect::Unknown,
        };
    }
    let only_defines = files.into_iter().all(|path| {
        if let Some(known) = seen.get(path) {
            return *known;
        }
        // Modules that import each other may work only when a certain one is loaded first.
        seen.insert(path.clone(), false);
        let is_quiet = (sources.read)(path).and_then(|text| Tree::parse(&text).ok()).is_some_and(|tree| {
            let imports = tree.imports().into_iter().filter(runs_on_load);
            let mut loaded = imports.flat_map(|import| loads(&import, path, sources));
            tree.root().children().into_iter().all(only_defines)
                && loaded.all(|module| effect_once(&module, path, sources, seen) != Effect::Unknown)
        });
        seen.insert(path.clone(), is_quiet);
        is_quiet
    });
    if only_defines { Effect::Defines } else { Effect::Unknown }
}

pub fn runs_on_load(import: &Import) -> bool {
    import.statement.function().is_none() && !is_for_type_checkers(import.statement)
}

pub fn is_for_type_checkers(node: Node) -> bool {
    let mut guards = node.ancestors().filter(|block| block.role() == "consequence");
    guards.any(|block| {
        block.parent().and_then(|branch| branch.field("condition")).is_some_and(is_type_checking)
    })
}

fn is_type_checking(condition: Node) -> bool {
    condition.field("attribute").unwrap_or(condition).text() == "TYPE_CHECKING"
}

/// Whether running this top-level code touches nothing outside its module.
pub fn only_defines(node: Node) -> bool {
    let all = |nodes: Vec<Node>| nodes.into_iter().all(only_defines);
    match node.kind() {
        "function_definition" | "lambda" => node.field("parameters").is_none_or(only_defines),
        "type" => true,
        "if_statement"
            if node.field("condition").is_some_and(|test| test.text().starts_with("__name__ ==")) =>
        {
            node.field("alternative").is_none()
        }
        "assignment" => {
            node.field("left").is_some_and(|left| left.kind() == "identifier") && all(node.children())
        }
        // A base class or a metaclass can keep a register of its subclasses.
        "class_definition" => {
            let bases = node.field("superclasses").map(|bases| bases.operands()).unwrap_or_default();
            bases
                .into_iter()
                .all(|base| is_standard(base.field("value").unwrap_or(base)) || is_plain_class(base))
                && node.field("body").is_some_and(only_defines)
        }
        "decorator" => {
            node.operands().into_iter().all(|value| is_constructor(value.field("function").unwrap_or(value)))
        }
        "call" => {
            node.field("function").is_some_and(is_constructor)
                && node.field("arguments").is_some_and(only_defines)
        }
        "augmented_assignment" | "delete_statement" | "raise_statement" | "assert_statement" => false,
        "for_statement" | "while_statement" | "with_statement" => false,
        _ => all(node.children()),
    }
}

/// A class of this same module, which runs no code when it is subclassed.
fn is_plain_class(base: Node) -> bool {
    matches!(base.lookup(base.text())[..], [only] if only.parent_kind() == "class_definition")
        && !base.tree.source.contains("__init_subclass__")
}

/// Built in, or from the standard library.
fn is_standard(node: Node) -> bool {
    node.full_name().is_some_and(|name| {
        is_listed(&name, "[standard]") && !name.starts_with("unittest")
            || node.lookup(node.text()).is_empty() && !name.contains('.')
    })
}

/// Makes a value or wraps a function, and does no more.
fn is_constructor(node: Node) -> bool {
    const MODULES: &[&str] =
        &["typing.", "dataclasses.", "functools.", "collections.", "abc.", "enum.", "decimal.", "os.path."];
    const NAMES: &str = "property staticmethod classmethod object tuple list dict set frozenset range len int float \
        str re.compile logging.getLogger contextlib.contextmanager datetime.timedelta pathlib.Path \
        os.getenv os.environ.get";
    node.full_name().is_some_and(|name| {
        MODULES.iter().any(|module| name.starts_with(module)) && !name.ends_with("register")
            || NAMES.split(' ').any(|known| known == name)
    })
}
