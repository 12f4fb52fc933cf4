//! Whether a file needs a name that it imports, also where no identifier in its code says so.

use super::settings::settings;
use super::statements::{Name, is_import};
use crate::toolchain::analysis::tree::raw_nodes;
use crate::toolchain::javascript::syntax::tree::{self, Tree};
use crate::toolchain::syntax::Sources;

/// What JSX is compiled to call, unless a comment or a setting names something else.
const JSX_FACTORIES: &[&str] = &["React", "Fragment", "createElement", "h", "jsx", "m", "preact", "Preact"];

fn has_word(text: &str, word: &str) -> bool {
    text.split(|character: char| !character.is_alphanumeric() && !matches!(character, '_' | '$'))
        .any(|one| one == word)
}

/// Whether the name may be read when the file runs.
pub fn is_read(name: &Name, sources: &Sources) -> bool {
    !name.is_type
        && (!name.local.uses().is_empty() || is_read_unseen(name.local.tree, name.local.text(), sources))
}

/// Whether code that a compiler writes may read it.
fn is_read_unseen(tree: &Tree, name: &str, sources: &Sources) -> bool {
    let has = |kinds: &[&str]| tree.root().walk().any(|node| kinds.contains(&node.kind()));
    let names_a_factory = |text: &str| {
        let is_about_jsx =
            |line: &&str| ["jsx", "pragma"].iter().any(|word| line.to_lowercase().contains(word));
        text.lines().filter(is_about_jsx).any(|line| has_word(line, name))
    };
    let is_factory = || {
        JSX_FACTORIES.contains(&name)
            || tree::comments(&tree.source).into_iter().any(|(_, bytes)| names_a_factory(&tree.source[bytes]))
            || settings(sources).any(|(_, text)| names_a_factory(&text))
    };
    // With `emitDecoratorMetadata`, the types of a decorated class become values.
    has(&["jsx_element", "jsx_self_closing_element"]) && is_factory()
        || has(&["decorator"]) && is_named_as_type(tree, name)
}

/// Why the file still needs a name that it no longer imports, if it may.
pub fn remaining_need(tree: &Tree, name: &str, sources: &Sources) -> Option<&'static str> {
    let is_outermost = |scope: Option<_>| scope.is_none_or(|scope| scope == tree.root());
    let mentions = tree.mentions(name);
    let mut declarations =
        mentions.iter().map(|mention| mention.lookup(name).first().and_then(|found| found.scope()));
    if declarations.any(is_outermost) {
        Some("the code still names it")
    } else if is_named_as_type(tree, name) {
        Some("a type still names it")
    } else if is_read_unseen(tree, name, sources) {
        Some("JSX may be compiled to use it")
    } else {
        let has_with = tree.root().walk().any(|node| node.kind() == "with_statement");
        (has_with || !tree.mentions("eval").is_empty()).then_some("`eval` or `with` may read it")
    }
}

/// In TypeScript or in JSDoc. The parser's own tree is searched, since the gate's leaves out casts and comments.
pub fn is_named_as_type(tree: &Tree, name: &str) -> bool {
    let variables: Vec<_> = tree.mentions(name).iter().map(|mention| mention.bytes()).collect();
    let imports: Vec<_> =
        tree.root().all_children().filter(|node| is_import(*node)).map(|node| node.bytes()).collect();
    raw_nodes(&tree::parse_raw(&tree.path, &tree.source)).any(|node| {
        let text = &tree.source[node.byte_range()];
        match node.kind() {
            "comment" => {
                text.starts_with("/**") && text.split_once('@').is_some_and(|(_, tags)| has_word(tags, name))
            }
            "identifier" | "type_identifier" => {
                text == name
                    && !variables.contains(&node.byte_range())
                    && !imports.iter().any(|import| import.contains(&node.start_byte()))
            }
            _ => false,
        }
    })
}
