//! How an edit could change what gets loaded.

use super::tree::{Node, Tree};
use crate::toolchain::syntax::{Rewrite, Sources};

/// Whether shapes leave this node out, for `hazards` to judge. Its later siblings may not be in the tree yet.
pub fn is_import(node: Node) -> bool {
    node.kind() == "import_statement" && node.parent_kind() == "program"
}

/// Each import, with the number of statements that run before it.
fn imports(tree: &Tree) -> Vec<(u64, usize)> {
    let mut before = 0;
    let mut found = Vec::new();
    for statement in tree.root().all_children() {
        found.extend(is_import(statement).then(|| (statement.shape(), before)));
        before += usize::from(!statement.is_set_aside());
    }
    found
}

pub fn hazards(old: &Tree, new: &Tree, _sources: &Sources) -> Vec<String> {
    Vec::from_iter((imports(old) != imports(new)).then(|| "the imports change".to_owned()))
}

pub fn rewrite(old: &Tree, new: &Tree) -> Option<Rewrite> {
    let reason = "they are judged apart";
    (imports(old) != imports(new)).then(|| Rewrite {
        name: "imports",
        reason,
        statements: Vec::new(),
        is_exact: true,
    })
}

pub fn lines_importing(source: &str, module: &str) -> Vec<u32> {
    let Ok(tree) = Tree::parse(source) else { return Vec::new() };
    let sources = tree.root().walk().filter(|node| node.role() == "source");
    sources.filter(|source| source.string_value() == Some(module)).map(|source| source.line()).collect()
}
