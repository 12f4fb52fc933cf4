//! Looks through the repository for code that reaches into a module for a name.

use super::super::names::{Import, has_word, words};
use super::super::repository::modules::{absolute, bound_by, may_be, parts};
use super::super::repository::{Repository, libraries};
use super::super::tree::{Node, Tree};

/// The first other file that may take this import's name from the module at `path`.
pub fn find(path: &str, import: &Import, repository: &Repository) -> Option<String> {
    let name = import.name.text();
    let module = parts(path).last().copied().unwrap_or_default();
    // A name that one file gives the module may be imported by any other.
    let imports = repository.trees().iter().flat_map(Tree::imports);
    let aliases = imports.filter(|import| may_be(&bound_by(import), path)).map(|import| import.name.text());
    let aliases: Vec<&str> = aliases.chain([module]).collect();
    // A package may be known by another name than its folder's.
    let takes_by_last_name = |other: &Import| {
        let from = absolute(&other.module, &other.statement.tree.path);
        from.rsplit('.').next() == Some(module) && [Some(name), Some("*")].contains(&other.member)
    };
    let is_user = |tree: &&Tree| {
        takes(tree, path, import, &aliases)
            || tree.imports().iter().any(takes_by_last_name)
            || uses_unbound(tree, name)
    };
    if let Some(tree) = repository.trees().iter().filter(|tree| tree.path != path).find(is_user) {
        return Some(tree.path.clone());
    }
    let names_it = |text: &str| {
        let has_both = has_word(text, module) && has_word(text, name);
        // A notebook's `%run` and `%load` hand on all of a module's names.
        let may_load_it = ["import", "%run", "%load"].iter().any(|word| text.contains(word));
        is_named_in(text, "__main__", name)
            || is_named_in(text, module, name)
            || has_both && (!is_of_no_use(import) || may_load_it)
    };
    if let Some((other, _)) = repository.other_files().find(|(_, text)| names_it(text)) {
        return Some(other.to_owned());
    }
    // A document's examples are what people run.
    let is_documented = |text: &str| {
        let takes_all = ["%run", "%load", "module::"].iter().any(|word| text.contains(word));
        is_named_in(text, module, name) || takes_all && has_word(text, module) && has_word(text, name)
    };
    let document = repository.documents().find(|(_, text)| is_documented(text));
    document.map(|(other, _)| other.to_owned()).or_else(|| holder_passed_on(path, repository))
}

/// Such a file is run among the names of others, as IPython's startup files are.
fn uses_unbound(tree: &Tree, name: &str) -> bool {
    has_word(&tree.source, name)
        && tree.bindings_of(name).is_empty()
        && tree.bindings_of("*").is_empty()
        && !tree.root().mentions(name).is_empty()
}

/// A file that uses as a value this module, one of its packages, or a module that has imported one of those.
fn holder_passed_on(path: &str, repository: &Repository) -> Option<String> {
    let is_or_holds = |name: &str, path: &str| {
        let names: Vec<&str> = name.split('.').collect();
        parts(path).windows(names.len()).any(|window| window == names)
    };
    let mut holders = vec![path];
    let mut done = 0;
    while let Some(&held) = holders.get(done) {
        let imports_it =
            |tree: &&Tree| tree.imports().iter().any(|import| is_or_holds(&bound_by(import), held));
        let found = repository.product_trees().filter(imports_it).map(|tree| tree.path.as_str());
        holders.extend(found.filter(|other| !holders.contains(other)).collect::<Vec<_>>());
        done += 1;
    }
    let mut passed = repository.modules_passed_on().into_iter();
    let (user, _) = passed.find(|(_, name)| holders.iter().any(|holder| is_or_holds(name, holder)))?;
    Some(user.tree.path.clone())
}

/// Nobody looks through a module's names for the `os` or the `Optional` that it imported.
pub fn is_of_no_use(import: &Import) -> bool {
    libraries::is_standard(&import.module) && (import.member.is_none() || import.module == "typing")
}

fn takes(tree: &Tree, path: &str, removed: &Import, aliases: &[&str]) -> bool {
    let name = removed.name.text();
    let module = parts(path).last().copied().unwrap_or_default();
    let imports_it = |import: &Import| {
        may_be(&absolute(&import.module, &tree.path), path)
            && [Some(name), Some("*")].contains(&import.member)
    };
    let is_module = |node: Node| aliases.contains(&node.field("attribute").unwrap_or(node).text());
    // A test may load the module afresh, under any name.
    let is_loaded_by_name =
        ["import_module", "reload", "sys.modules"].iter().any(|word| tree.source.contains(word))
            && has_word(&tree.source, module);
    let knows_it = tree.imports().iter().any(|import| {
        may_be(&bound_by(import), path) || import.member.is_none() && may_be(&import.module, path)
    });
    let reaches_in = |node: Node| match (node.kind(), &node.operands()[..]) {
        ("identifier", _) if [name, "__dict__", "__getattribute__"].contains(&node.text()) => {
            // Whatever a file that knows the module reads this name from may be that module.
            let may_be_it =
                |owner| aliases.contains(&owner) || is_loaded_by_name || knows_it && !is_of_no_use(removed);
            node.owner_name().is_some_and(|owner| may_be_it(owner) && owner != "self")
        }
        // `getattr(cart, "total")`, `patch.object(cart, "total")`, or `getattr(cart, anything)`.
        ("argument_list", [object, key, ..]) if is_module(*object) => {
            let is_lookup = node.parent().is_some_and(|call| call.calls(&["getattr"]));
            words(key.text()).any(|word| word == name) || is_lookup && !key.is_constant()
        }
        ("string_content" | "interpolation" | "format_specifier", _) => {
            let text = node.token().unwrap_or_default();
            // A quoted name in an alias is looked up in whichever module uses that alias in a hint.
            let is_in_an_alias = node.ancestors().any(|outer| {
                (outer.kind() == "subscript"
                    || outer.kind() == "assignment" && outer.text().contains("TypeAlias"))
                    && outer.function().is_none()
                    || outer.calls(&["typing.TypeVar", "typing.ForwardRef"])
            });
            let is_a_forward_reference = is_in_an_alias && has_word(text, name);
            let is_for_any_script = text.contains("from __main__ import");
            is_for_any_script
                || is_a_forward_reference
                    && (name.starts_with(char::is_uppercase) || text.contains(&format!("{name}.")))
                || aliases.iter().any(|alias| is_named_in(text, alias, name))
        }
        _ => false,
    };
    tree.imports().iter().any(imports_it) || tree.root().walk().any(reaches_in)
}

/// `"shop.cart.total"` in a mock or a setting, `shop.cart:total` in an entry point, or an import in a script.
fn is_named_in(text: &str, module: &str, name: &str) -> bool {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let has = |part: &str| {
        let mut places = text.match_indices(part);
        places.any(|(at, _)| !text[..at].ends_with(in_word) && !text[at + part.len()..].starts_with(in_word))
    };
    let is_imported =
        has(&format!("{module} import")) || has(&format!("import {module}")) || has(&format!("{module} as"));
    has(&format!("{module}.{name}"))
        || has(&format!("{module}:{name}"))
        || is_imported && has(name)
        || text.contains(&format!("from {module} import *"))
}

/// Whether a module can find its own names without spelling them.
pub fn reads_own_namespace(tree: &Tree) -> bool {
    if tree.source.contains("PYTHONINSPECT") {
        return true;
    }
    tree.root().walk().filter(|node| node.kind() == "identifier").any(|node| match node.text() {
        "globals" | "eval" | "exec" | "__main__" | "doctest" | "timeit" => true,
        "vars" | "locals" | "dir" => {
            let arguments = node.parent().and_then(|call| call.field("arguments"));
            node.function().is_none() && arguments.is_some_and(|list| list.operands().is_empty())
        }
        // `sys.modules[__name__]`, `import_module(__name__)`, `app.config.from_object(__name__)`
        "__name__" if node.is_variable() => {
            let call = node.ancestors().nth(2).and_then(|call| call.field("function"));
            let callee = call.map_or("", |callee| callee.field("attribute").unwrap_or(callee).text());
            let is_only_a_name =
                has_word("getLogger get_logger setup_logger Flask Quart Blueprint Dash print", callee);
            node.parent_kind() == "subscript" || node.parent_kind() == "argument_list" && !is_only_a_name
        }
        "getmodule" | "Fire" => true,
        _ => false,
    })
}
