//! Finds code that says `logging.handlers` and leaves it to others to load that.
//!
//! A package gains an attribute for each of its modules that anything has loaded.

use super::super::names::Import;
use super::super::repository::modules::{absolute, bound_by, parts};
use super::super::repository::{Repository, libraries};
use super::super::tree::Node;

/// The first file that may use this module through its package, as a sentence.
pub fn user_of(module: &str, repository: &Repository) -> Option<String> {
    let (package, name) = module.rsplit_once('.')?;
    let mut own_names = vec![package.rsplit('.').next()?];
    // Any file may hand the package on under another name.
    for mention in repository.mentions(own_names[0]).collect::<Vec<_>>() {
        let import = mention.ancestors().take(4).find(Node::is_import);
        let aliases =
            import.into_iter().flat_map(|import| import.walk()).filter(|part| part.role() == "alias");
        own_names.extend(aliases.map(|alias| alias.text()));
    }
    let is_package = |node: Node| {
        let is_own_package =
            node.tree.path.ends_with("__init__.py") && parts(&node.tree.path).last() == own_names.first();
        match node.owner_name() {
            Some(owner) => own_names.contains(&owner),
            // In the package's own file, and after `import *`, the module is a bare name.
            None => {
                let has_star = !node.tree.root().lookup("*").is_empty();
                node.is_variable() && (is_own_package || has_star && node.lookup(name).is_empty())
            }
        }
    };
    let by_name = repository.mentions(name).find(|mention| {
        let is_lookup = mention.kind() == "string_content" && {
            let line = mention.statement().text();
            own_names.iter().any(|own| line.contains(&format!("attr({own}")))
        };
        (is_lookup || mention.kind() == "identifier" && is_package(*mention))
            && !is_loaded_at(*mention, module)
    });
    // A hint in quotes, a dotted path in a setting, or a field of an f-string that is not in the tree.
    let in_text = || {
        let is_naming = |text: &Node| {
            let token = text.token().filter(|_| text.kind() != "identifier").unwrap_or_default();
            token.contains(name) && own_names.iter().any(|own| token.contains(&format!("{own}.{name}")))
        };
        let mut texts = repository.product_nodes().filter(is_naming);
        texts.find(|text| !text.statement().is_docstring() && !is_loaded_at(*text, module))
    };
    let passed_on = || {
        let references = own_names
            .iter()
            .copied()
            .chain(package.split('.'))
            .flat_map(|own| repository.mentions(own))
            .filter(|name| !libraries::is_standard(package) || !repository.is_test_code(&name.tree.path));
        references.map(|name| name.whole_reference()).find(|value| {
            let is_it = |dotted: String| {
                libraries::is_within(package, &dotted)
                    || dotted.ends_with(&format!(".{package}"))
                    || package.ends_with(&format!(".{dotted}"))
            };
            let is_listed = value
                .parent()
                .and_then(|parent| parent.field("attribute"))
                .is_some_and(|attribute| attribute.text() == "__dict__");
            value.is_value()
                && (is_listed || !matches!(value.role(), "object" | "function"))
                && repository.dotted_name(*value).is_some_and(is_it)
        })
    };
    let user =
        by_name.or_else(in_text).or_else(passed_on).map(|user| user.tree.path.as_str()).or_else(|| {
            let dotted = format!("{}.{name}", own_names[0]);
            repository
                .other_files()
                .find(|(path, text)| text.contains(&dotted) && !path.ends_with(".toml"))
                .map(|(path, _)| path)
                .or_else(|| Some(repository.documents().find(|(_, text)| text.contains(&dotted))?.0))
        })?;
    Some(format!("{user} uses `{module}` without importing it"))
}

/// Whether the file has imported the module itself by the time that this place runs.
fn is_loaded_at(place: Node, module: &str) -> bool {
    let loads_it = |import: &Import| {
        let names = [absolute(&import.module, &place.tree.path), bound_by(import)];
        names.iter().any(|name| {
            libraries::is_within(name, module)
                || name.ends_with(&format!(".{module}")) && !libraries::is_standard(module)
        })
    };
    let has_run = |import: &Import| {
        import.statement.id < place.id && import.statement.parent().is_some_and(|block| block.contains(place))
    };
    place.tree.imports().iter().any(|import| loads_it(import) && has_run(import))
}
