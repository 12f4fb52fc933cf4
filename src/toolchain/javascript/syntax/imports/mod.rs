//! Whether an edit changes what gets loaded, or breaks a user of a name.
//!
//! Tests cannot show this: they load modules in their own order, mock some, and often compile them in another way
//! than the build does. So only these may change: an unused name may go, a name that is only a type may be marked so,
//! and a module that does nothing as it loads may go, or change places with another such.

mod exports;
mod inert;
mod loads;
mod settings;
mod statements;
#[cfg(test)]
mod tests;
mod uses;

use std::collections::HashSet;

use self::statements::{Form, Import, Name};
pub use self::statements::{is_import, lines_importing};
use super::repository::Repository;
use super::tree::{Node, Tree};
use crate::toolchain::syntax::{Rewrite, Sources};

/// CommonJS declares these around every file, so `const` cannot declare them again.
const WRAPPER_NAMES: &[&str] = &["exports", "require", "module", "__filename", "__dirname"];

/// Each statement that shapes leave out, with the number of others before it.
fn outline(tree: &Tree) -> Vec<(u64, usize)> {
    let mut others = 0;
    let mut outline = Vec::new();
    for statement in tree.root().all_children() {
        outline.extend(is_import(statement).then(|| (statement.shape(), others)));
        others += usize::from(!statement.is_set_aside());
    }
    outline
}

/// Changed imports need no mutants and no test, because `hazards` allows only what no run could tell apart.
pub fn rewrite(old: &Tree, new: &Tree) -> Option<Rewrite> {
    let reason = "only imports change, and their own check covers that";
    (outline(old) != outline(new)).then(|| Rewrite {
        name: "imports",
        reason,
        statements: Vec::new(),
        is_exact: true,
    })
}

pub fn hazards(old: &Tree, new: &Tree, sources: &Sources) -> Vec<String> {
    let mut before = statements::all(old);
    let mut after = statements::all(new);
    // Some bundlers and old Nodes refuse `node:fs`. Whatever runs this file already takes the prefix.
    if before.iter().any(|import| !import.is_type && import.module.starts_with("node:"))
        && Repository::new(sources).module_faker().is_none()
    {
        let is_plain = |import: &&mut Import| inert::file_named(import.module, sources).is_none();
        for import in before.iter_mut().chain(&mut after).filter(is_plain) {
            import.module = inert::with_prefix(import.module).unwrap_or(import.module);
        }
    }
    let old_names: Vec<Binding> = bindings(&before).collect();
    let new_names: Vec<Binding> = bindings(&after).collect();
    let mut hazards = Vec::new();
    for binding in &old_names {
        hazards.extend(match new_names.iter().find(|other| other.is_same_as(binding)) {
            Some(kept) => redeclaration(binding, kept, sources),
            None => removal(binding, new, sources),
        });
    }
    let added = new_names.iter().filter(|binding| !old_names.iter().any(|other| other.is_same_as(binding)));
    hazards.extend(added.filter_map(|binding| addition(binding, old)));
    hazards.extend(loads::hazard((old, &before), (new, &after), sources));
    hazards.extend(after.iter().find_map(|import| doubt_of_position(import, old, new)));
    hazards.extend(exports::hazard(old, new, sources));
    if outline(old) != outline(new) {
        hazards.extend(surroundings_hazard(old, new, &before));
    }
    hazards
}

/// A position counts statements, which a rewrite may split, join or drop. It is sure only if one side is unchanged.
fn doubt_of_position(import: &Import, old: &Tree, new: &Tree) -> Option<String> {
    let [old, new] = [old, new].map(|tree| {
        let others = tree.root().all_children().filter(|statement| !statement.is_set_aside());
        others.map(|statement| statement.shape()).collect::<Vec<_>>()
    });
    let ((above, below), (was_above, was_below)) =
        (new.split_at_checked(import.position)?, old.split_at_checked(import.position)?);
    (!import.is_type && above != was_above && below != was_below).then(|| {
        format!("code changes on both sides of {}, which may now run at another moment", import.statement)
    })
}

struct Binding<'a, 't> {
    import: &'a Import<'t>,
    name: &'a Name<'t>,
}

fn bindings<'a, 't>(imports: &'a [Import<'t>]) -> impl Iterator<Item = Binding<'a, 't>> {
    imports.iter().flat_map(|import| import.names.iter().map(move |name| Binding { import, name }))
}

impl Binding<'_, '_> {
    /// Whether both give one name the same value, from the same moment on.
    fn is_same_as(&self, other: &Self) -> bool {
        let identity = |Self { import, name }: &Self| {
            (name.local.text(), name.imported, import.module, import.attributes, import.form, import.position)
        };
        identity(self) == identity(other)
    }
}

fn removal(Binding { import, name }: &Binding, new: &Tree, sources: &Sources) -> Option<String> {
    let name = name.local.text();
    let repository = Repository::new(sources);
    let is_own = import.module.starts_with(['.', '#', '~'])
        || repository.is_loaded_by_name_in(import.statement.text());
    let defines_nothing = || {
        !new.root().walk().any(|node| {
            node.is_function() || node.kind() == "variable_declarator" || node.kind() == "export_statement"
        })
    };
    let is_a_whole_module = import.statement.walk().any(|part| part.kind() == "namespace_import");
    if is_own && (repository.is_test(&new.path) || is_a_whole_module && defines_nothing()) {
        return Some(format!("the file may be there to check that `{name}` can be imported"));
    }
    Some(format!("`{name}` is not imported as before, and {}", uses::remaining_need(new, name, sources)?))
}

/// A new value may be missing where the tests do not run. A new type may only not take another's name.
fn addition(Binding { import, name }: &Binding, old: &Tree) -> Option<String> {
    let text = name.local.text();
    let is_new_type = name.is_type && old.mentions(text).is_empty() && !uses::is_named_as_type(old, text);
    (!is_new_type).then(|| format!("{} gives `{text}` a new meaning", import.statement))
}

/// For a name that stays, and may have gained or lost `type`, or have another keyword.
fn redeclaration(old: &Binding, new: &Binding, sources: &Sources) -> Option<String> {
    let local = new.name.local;
    let name = local.text();
    if old.name.is_type != new.name.is_type {
        if old.name.is_type {
            return Some(format!(
                "`{name}` is no longer marked as a type, and the module may have no such value"
            ));
        }
        let is_read = uses::is_read(old.name, sources) || !local.uses().is_empty();
        return is_read.then(|| format!("`{name}` is now only a type, and the compiled code may read it"));
    }
    if old.import.form != Form::Require || old.name.local.keyword() == local.keyword() {
        return None;
    }
    let tree = local.tree;
    let mut earlier = tree.root().children().into_iter().take_while(|other| other.id < local.id);
    let is_settled = earlier.all(is_prologue)
        && local.declaration().is_some()
        && !local.uses().iter().any(Node::is_written)
        && !WRAPPER_NAMES.contains(&name)
        && tree.mentions("eval").is_empty()
        && !exports::may_be_a_script(tree, sources);
    (!is_settled).then(|| format!("`{name}` has another keyword, and may be read earlier or set again"))
}

/// `#!`, or a string such as `"use strict"` that counts only at the very top.
fn is_prologue(statement: Node) -> bool {
    statement.kind() == "hash_bang_line" || statement.operands().first().is_some_and(Node::is_directive)
}

fn surroundings_hazard(old: &Tree, new: &Tree, before: &[Import]) -> Option<String> {
    let prologue =
        |tree: &Tree| tree.root().all_children().take_while(|statement| is_prologue(*statement)).count();
    let has_own_require = old.mentions("require").iter().any(|mention| !mention.is_global("require"));
    if prologue(old) != prologue(new) {
        return Some("a directive such as \"use strict\" counts only above every import".to_owned());
    }
    if has_own_require && before.iter().any(|import| import.form == Form::Require) {
        return Some("the file has a `require` of its own, which may do anything".to_owned());
    }
    let mut seen = HashSet::new();
    let mut names = before.iter().flat_map(|import| &import.names).map(|name| name.local.text());
    let repeated = names.find(|name| !seen.insert(*name))?;
    Some(format!("`{repeated}` is imported twice, so the order decides its value"))
}
