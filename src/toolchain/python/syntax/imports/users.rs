//! Looks through the repository for code that reaches into a module for a name.

use super::super::names::{has_word, words};
use super::super::tree::{Node, Tree};
use super::modules::{absolute, may_be, parts};
use crate::toolchain::syntax::Sources;

/// The first other file that may take `name` from the module at `path`.
pub fn find(path: &str, name: &str, sources: &Sources) -> Option<String> {
    let module = parts(path).last().copied().unwrap_or_default();

    let is_user = |other: &&String| {
        let Some(text) = (sources.read)(other) else { return false };
        // `"shop.cart.total"` in a mock or a setting, `shop.cart:total` in an entry point.
        let is_named = |separator| has_dotted(&text, &format!("{module}{separator}{name}"));
        let is_related = has_word(&text, name) || other.ends_with(".py") && has_word(&text, module);
        if !is_related {
            return false;
        }
        match other.ends_with(".py").then(|| Tree::parse(&text).ok()).flatten() {
            Some(tree) => is_named('.') || is_named(':') || uses(&tree, other, path, name),
            None => is_named('.') || is_named(':') || imports_in_text(&text, module, name),
        }
    };
    sources.paths.iter().filter(|other| *other != path).find(is_user).cloned()
}

/// The first file that says `logging.handlers` and leaves it to others to load that.
pub fn of_submodule(submodule: &str, sources: &Sources) -> Option<String> {
    let is_user = |path: &&String| {
        let Some(text) = (sources.read)(path).filter(|text| has_dotted(text, submodule)) else {
            return false;
        };
        let loads_it = |tree: Tree| tree.imports().iter().any(|import| import.module.starts_with(submodule));
        !Tree::parse(&text).is_ok_and(loads_it)
    };
    sources.paths.iter().filter(|path| path.ends_with(".py")).find(is_user).cloned()
}

fn has_dotted(text: &str, dotted: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(dotted)
        .any(|(at, _)| !text[..at].ends_with(in_word) && !text[at + dotted.len()..].starts_with(in_word))
}

/// For scripts, notebooks and documents, which are not parsed.
fn imports_in_text(text: &str, module: &str, name: &str) -> bool {
    text.lines().any(|line| has_dotted(line, &format!("{module} import")) && has_word(line, name))
}

fn uses(tree: &Tree, user: &str, path: &str, name: &str) -> bool {
    let module = parts(path).last().copied().unwrap_or_default();
    let mut aliases = vec![module];
    for import in tree.imports() {
        let from_it = may_be(&absolute(&import.module, user), path);
        // A star hands the name on to that file's own users too.
        if from_it
            && (import.member == Some(name) || import.member == Some("*") && is_open_to(tree, user, name))
        {
            return true;
        }
        if may_be(
            &absolute(&import.origin().replacen("..", ".", usize::from(import.module.ends_with('.'))), user),
            path,
        ) {
            aliases.push(import.name.text());
        }
    }
    let is_module = |node: Node| aliases.contains(&node.field("attribute").unwrap_or(node).text());
    let loads_by_name = |call: Node| call.text().contains("import") && has_word(call.text(), module);
    let loaded_dynamically = tree.root().walk().any(|node| node.kind() == "call" && loads_by_name(node));
    tree.root().walk().any(|node| match (node.kind(), &node.operands()[..]) {
        ("attribute", [object, attribute]) => {
            attribute.text() == name && (is_module(*object) || loaded_dynamically)
        }
        // `getattr(cart, "total")`, `patch.object(cart, "total")`, or `getattr(cart, anything)`.
        ("argument_list", [object, key, ..]) if is_module(*object) => {
            let is_lookup = node.parent().is_some_and(|call| call.calls(&["getattr"]));
            words(key.text()).any(|word| word == name) || is_lookup && !key.is_constant()
        }
        ("string_content", _) => imports_in_text(node.text(), module, name),
        _ => false,
    })
}

fn is_open_to(tree: &Tree, user: &str, name: &str) -> bool {
    let mentions = tree.root().mentions(name);
    user.ends_with("__init__.py") || mentions.iter().any(|mention| mention.lookup(name).is_empty())
}
