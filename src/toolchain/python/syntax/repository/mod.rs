//! An index of all the Python in a repository, and the questions that preconditions ask of it.
//!
//! Code is linked by name alone: a call of `x.save()` may reach every `save` in the repository. That
//! finds too much rather than too little, and too much only holds a fix.

mod calls;
mod effects;
mod flow;
mod index;
pub mod libraries;
pub mod modules;
pub mod observers;
mod plain;
mod readers;
mod reflection;
mod types;

pub use self::calls::Argument;
pub use self::effects::{Effect, is_surely_bound};
use self::index::Index;
pub use self::index::may_name_code;
pub use self::readers::is_never_evaluated;
pub use self::types::{Evidence, Types};
use super::names::has_word;
use super::target;
use super::tree::{Node, Tree};
use crate::toolchain::analysis::words::has_any_word;
use crate::toolchain::syntax::Sources;

pub struct Repository<'s> {
    pub sources: &'s Sources<'s>,
}

impl<'s> Repository<'s> {
    pub fn new(sources: &'s Sources<'s>) -> Self {
        Self { sources }
    }

    fn index(&self) -> &Index {
        self.sources.index(Index::build)
    }

    pub fn oldest_named_python(&self) -> Option<&(i64, String)> {
        self.index().oldest_named_python.get_or_init(|| target::oldest_named(self)).as_ref()
    }

    pub fn trees(&self) -> &[Tree] {
        &self.index().trees
    }

    /// Whether only a test run loads this file, so that nothing in it reaches the product.
    pub fn is_test_code(&self, path: &str) -> bool {
        self.index().test_code.contains(path)
    }

    pub fn product_trees(&self) -> impl Iterator<Item = &Tree> {
        self.trees().iter().filter(|tree| !self.is_test_code(&tree.path))
    }

    /// The product without the scripts that only build or document it.
    pub fn program_trees(&self) -> impl Iterator<Item = &Tree> {
        self.product_trees().filter(|tree| !self.index().build_scripts.contains(&tree.path))
    }

    pub fn program_mentions(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        self.product_mentions(name).filter(|mention| !self.index().build_scripts.contains(&mention.tree.path))
    }

    /// The files that are neither parsed Python, prose nor data, with their texts: scripts, settings and templates.
    pub fn other_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.index().other_files.iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The files of prose and plain text, with their texts.
    pub fn documents(&self) -> impl Iterator<Item = (&str, &str)> {
        let read_all = || {
            let paths =
                self.sources.paths.iter().filter(|path| index::is_prose(path) && !path.ends_with(".lock"));
            paths.filter_map(|path| Some((path.clone(), (self.sources.read)(path)?))).collect()
        };
        self.index().documents.get_or_init(read_all).iter().map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The path and text of every file, of any kind.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let in_python = self.trees().iter().map(|tree| (tree.path.as_str(), tree.source.as_str()));
        self.other_files().chain(self.documents()).chain(in_python)
    }

    /// The first file that has one of these words.
    pub fn file_that_names(&self, names: &str) -> Option<&str> {
        self.texts().find(|(_, text)| has_any_word(text, names)).map(|(path, _)| path)
    }

    pub fn product_nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.product_trees().flat_map(|tree| tree.root().walk())
    }

    pub fn tree(&self, path: &str) -> Option<&Tree> {
        self.trees().iter().find(|tree| tree.path == path)
    }

    /// Every identifier that spells `name`, and every string that ends in it, like `"shop.cart.total"`.
    pub fn mentions(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        let index = self.index();
        let places = index.mentions.get(name).into_iter().flatten();
        places.map(|&(tree, id)| index.trees[tree].node(id))
    }

    pub fn product_mentions(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        self.mentions(name).filter(|mention| !self.is_test_code(&mention.tree.path))
    }

    /// A file of the product that could not be parsed, and that holds this word.
    pub fn unparsed_with(&self, word: &str) -> Option<&str> {
        let mut files = self.index().unparsed.iter();
        let found = files.find(|(_, text)| has_word(text, word));
        found.map(|(path, _)| path.as_str())
    }

    /// Where the product gives a module's variable of this name another value, after the module has loaded.
    pub fn rebinding(&self, name: &str) -> Option<Node<'_>> {
        self.product_mentions(name).find(|mention| {
            let is_own_attribute = mention
                .parent()
                .and_then(|attribute| attribute.field("object"))
                .is_some_and(|object| object.text() == "self");
            mention.parent_kind() == "global_statement"
                || is_assigned_attribute(*mention) && !is_own_attribute
                || is_patched_by_name(*mention)
        })
    }

    /// The same, or where a test puts a mock in its place. That test may check less if the name is used differently.
    pub fn replacement_of(&self, name: &str) -> Option<Node<'_>> {
        self.rebinding(name).or_else(|| self.mentions(name).find(|mention| is_patched_by_name(*mention)))
    }

    pub fn test_trees(&self) -> impl Iterator<Item = &Tree> {
        self.trees().iter().filter(|tree| self.is_test_code(&tree.path))
    }

    pub fn may_be_rebound(&self, name: &str) -> bool {
        self.rebinding(name).is_some()
            || self.unparsed_with(name).is_some()
            || self.computed_write().is_some()
    }

    /// Each outside module that the product imports, with a file that imports it.
    pub fn imported(&self) -> impl Iterator<Item = (&str, &str)> {
        self.index().imported.iter().map(|(module, path)| (module.as_str(), path.as_str()))
    }
}

fn is_assigned_attribute(mention: Node) -> bool {
    mention.role() == "attribute" && mention.parent().is_some_and(|attribute| attribute.is_bound_here())
}

/// The `"dumps"` of `setattr(json, "dumps", …)` or `patch("json.dumps")`.
fn is_patched_by_name(mention: Node) -> bool {
    let call = mention.ancestors().nth(3).filter(|_| mention.kind() == "string_content");
    let callee = call.and_then(|call| call.field("function"));
    callee.is_some_and(|callee| ["setattr", "patch"].iter().any(|word| callee.text().contains(word)))
}
