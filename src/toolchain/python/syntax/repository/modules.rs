//! Finds the file that an import means, and the definition that a name means.

use std::collections::BTreeSet;

use super::super::names::Import;
use super::super::tree::{Node, Tree};
use super::{Repository, libraries};
use crate::toolchain::syntax::Sources;

/// A name that is handed on by more imports than this is not followed.
const MOST_HOPS: usize = 5;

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

/// The dotted name of what an import binds, from the repository's root if it is relative.
pub fn bound_by(import: &Import) -> String {
    let Some(member) = import.member else { return import.origin() };
    let module = absolute(&import.module, &import.statement.tree.path);
    format!("{module}.{member}").trim_start_matches('.').to_owned()
}

/// Whether the file at `path` could be what `module` means, whichever folder is on the search path.
pub fn may_be(module: &str, path: &str) -> bool {
    // The name of a relative import has its folders' names, and those may hold dots.
    let parts = parts(path);
    let can_be_imported =
        path.strip_suffix(".py").is_some_and(|stem| !stem.rsplit('/').next().unwrap_or(stem).contains('.'));
    can_be_imported
        && parts.last().is_some_and(|last| module.ends_with(last))
        && (0..parts.len()).any(|start| parts[start..].join(".") == module)
}

/// The repository's files that `module` may mean. One inside a package hides a top-level module only
/// from the files beside it, which may be run as scripts.
pub fn files<'a>(module: &str, importer: &str, sources: &Sources<'a>) -> Vec<&'a String> {
    let depth = module.split('.').count();
    let is_reachable = |path: &&String| {
        let parts = parts(path);
        let root = parts[..parts.len().saturating_sub(depth)].join("/");
        let beside_importer = importer.rsplit_once('/').is_some_and(|(folder, _)| folder == root);
        !sources.paths.contains(&format!("{root}/__init__.py")) || beside_importer
    };
    sources.paths.iter().filter(|path| may_be(module, path)).filter(is_reachable).collect()
}

/// A package with no `__init__.py`.
pub fn is_bare_folder(module: &str, sources: &Sources) -> bool {
    let folder = format!("{}/", module.replace('.', "/"));
    let is_inside = |path: &String| path.strip_prefix("src/").unwrap_or(path).starts_with(&folder);
    !libraries::is_standard(module)
        && sources.paths.iter().any(|path| is_inside(path) && path.ends_with(".py"))
}

pub fn is_own(module: &str, importer: &str, sources: &Sources) -> bool {
    !files(module, importer, sources).is_empty() || is_bare_folder(module, sources)
}

/// Whether the import is sure to mean this file, and not an installed package of the same name.
pub fn is_on_the_search_path(path: &str, module: &str, importer: &str) -> bool {
    let parts = parts(path);
    let root = &parts[..parts.len().saturating_sub(module.split('.').count())];
    root == ["src"] || importer.split('/').collect::<Vec<_>>().starts_with(root)
}

pub fn is_for_type_checkers(node: Node) -> bool {
    let mut guards = node.ancestors().filter(|block| block.role() == "consequence");
    guards.any(|block| {
        block.parent().and_then(|branch| branch.field("condition")).is_some_and(is_type_checking)
    })
}

pub fn is_type_checking(condition: Node) -> bool {
    condition.full_name().is_some_and(|name| {
        matches!(name.as_str(), "TYPE_CHECKING" | "typing.TYPE_CHECKING" | "typing_extensions.TYPE_CHECKING")
    })
}

impl Repository<'_> {
    /// The one identifier that gives `name` or `module.name` its value, in whichever file it is.
    pub fn definition_of<'t>(&'t self, reference: Node<'t>) -> Option<Node<'t>> {
        let mut binding = match reference.kind() {
            "identifier" => only(reference.lookup(reference.text()))?,
            "attribute" => self.in_module(&self.dotted_name(reference)?, &reference.tree.path)?,
            _ => return None,
        };
        for _ in 0..MOST_HOPS {
            let Some(import) = binding.import() else {
                // A nested function may set it again.
                if binding.function().is_some() {
                    return None;
                }
                let is_global = binding.scope().kind() == "module";
                let has_star = binding.tree.imports().iter().any(|import| import.name.text() == "*");
                let may_change = match binding.role() {
                    "name" => self.rebinding(binding.text()).is_some(),
                    _ => self.may_be_rebound(binding.text()),
                };
                return (!is_global || !has_star && !may_change).then_some(binding);
            };
            binding = self.in_module(&bound_by(&import), &binding.tree.path)?;
        }
        None
    }

    /// The identifier that gives a value to what this import takes from one of the repository's modules.
    pub fn imported_definition(&self, import: &Import) -> Option<Node<'_>> {
        self.in_module(&bound_by(import), &import.statement.tree.path)
    }

    /// A module of this name, in any package. Loading it sets that name in the package's own file.
    pub fn module_named(&self, name: &str) -> Option<&String> {
        self.sources.paths.iter().find(|path| path.ends_with(".py") && parts(path).contains(&name))
    }

    /// The imports that may load the file at `path`.
    pub fn importers_of<'t>(&'t self, path: &'t str) -> impl Iterator<Item = Import<'t>> {
        let imports = self.trees().iter().flat_map(Tree::imports);
        imports.filter(move |import| {
            let names = [absolute(&import.module, &import.statement.tree.path), bound_by(import)];
            names.iter().any(|name| may_be(name, path))
        })
    }

    /// The product's strings that look like a module's full name.
    pub fn dotted_strings(&self) -> Vec<String> {
        let is_dotted = |text: &&str| {
            text.contains('.')
                && text.chars().all(|character| character.is_alphanumeric() || "_.".contains(character))
        };
        let texts =
            self.product_nodes().filter(|node| node.kind() == "string_content").map(|node| node.text());
        Vec::from_iter(texts.filter(is_dotted).map(str::to_owned).collect::<BTreeSet<_>>())
    }

    /// Loading `shop.cart` sets `cart` in the package `shop`, which may give that name another value too.
    pub fn hides_a_name(&self, path: &str) -> bool {
        let parts = parts(path);
        let Some((name, folders)) = parts.split_last() else { return false };
        self.tree(&format!("{}/__init__.py", folders.join("/"))).is_some_and(|package| {
            let is_the_module =
                |binding: &Node| binding.import().is_some_and(|import| may_be(&bound_by(&import), path));
            let has_other = ["*", "__getattr__"].iter().any(|other| !package.root().lookup(other).is_empty());
            has_other || !package.root().lookup(name).iter().all(is_the_module)
        })
    }

    /// The function or class that a name means.
    pub fn defined_as<'t>(&'t self, reference: Node<'t>) -> Option<Node<'t>> {
        let name = self.definition_of(reference)?;
        name.parent().filter(|owner| name.role() == "name" && owner.kind().ends_with("_definition"))
    }

    /// `shop.cart.total` for `cart.total`, after `from . import cart`.
    pub fn dotted_name(&self, reference: Node) -> Option<String> {
        if let Some(object) = reference.field("object") {
            return Some(format!("{}.{}", self.dotted_name(object)?, reference.field("attribute")?.text()));
        }
        let bindings = reference.lookup(reference.token()?);
        let mut names = bindings.iter().map(|binding| Some(bound_by(&binding.import()?)));
        let first = names.next()??;
        names.all(|name| name.as_ref() == Some(&first)).then_some(first)
    }

    /// The full name of a built-in, or of something from a module that is not the repository's.
    pub fn outside_name(&self, reference: Node) -> Option<String> {
        let name = reference.full_name()?;
        let Some((top, _)) = name.split_once('.') else {
            let is_imported = !reference.lookup(reference.text()).is_empty();
            let is_own = is_imported && is_own(&name, &reference.tree.path, self.sources);
            return (!is_own).then_some(name);
        };
        let mut first = reference;
        while let Some(object) = first.field("object") {
            first = object;
        }
        let is_imported = !first.lookup(first.text()).is_empty();
        (is_imported && !top.is_empty() && !is_own(top, &reference.tree.path, self.sources)).then_some(name)
    }

    fn in_module(&self, dotted: &str, importer: &str) -> Option<Node<'_>> {
        let (module, name) = dotted.rsplit_once('.')?;
        let path = only(files(module, importer, self.sources))?;
        let tree = self.tree(path).filter(|_| !self.hides_a_name(path))?;
        only(tree.root().lookup(name))
    }
}

fn only<T>(mut all: Vec<T>) -> Option<T> {
    all.pop().filter(|_| all.is_empty())
}
