//! Which modules a file loads as it starts, and whether an edit changes that.

use super::inert;
use super::settings::surely_drops_unused_imports;
use super::statements::{self, Form, Import};
use super::uses::is_read;
use crate::toolchain::javascript::syntax::tree::{Dialect, Tree};
use crate::toolchain::syntax::Sources;

/// What a compiler does with an import of which no value is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unused {
    /// In JavaScript, under `verbatimModuleSyntax`, and where Node strips the types.
    Loaded,
    Dropped,
}

#[derive(PartialEq, Eq)]
pub struct Load<'t> {
    pub module: &'t str,
    attributes: Option<u64>,
    position: usize,
    is_required: bool,
    /// Otherwise it depends on whether a name is a value, which only the compiler knows.
    is_sure: bool,
}

/// Each way in which this file may be compiled. The one that loads the most is last.
pub fn treatments(tree: &Tree, sources: &Sources) -> &'static [Unused] {
    if Dialect::of(&tree.path) == Some(Dialect::JavaScript) {
        &[Unused::Loaded]
    } else if tree.path.ends_with(".d.ts") || surely_drops_unused_imports(&tree.path, &tree.source, sources) {
        &[Unused::Dropped]
    } else {
        &[Unused::Dropped, Unused::Loaded]
    }
}

/// In order, and without the imports of a module that is loaded already.
pub fn loads<'t>(imports: &[Import<'t>], unused: Unused, sources: &Sources) -> Vec<Load<'t>> {
    let mut loads: Vec<Load> = Vec::new();
    for import in imports.iter().filter(|import| !import.is_type) {
        let is_sure = unused == Unused::Loaded || import.form == Form::Require || import.is_bare();
        if !is_sure && !may_give_a_value(import, sources) {
            continue;
        }
        let Import { module, attributes, position, .. } = *import;
        let load = Load { module, attributes, position, is_required: import.form == Form::Require, is_sure };
        // An `import` runs before every `require`, wherever it stands.
        let repeats = |earlier: &Load| {
            (earlier.module, earlier.attributes, earlier.is_required)
                == (module, attributes, load.is_required)
                && (earlier.is_sure || !is_sure)
        };
        if !loads.iter().any(repeats) {
            loads.push(load);
        }
    }
    loads
}

fn may_give_a_value(import: &Import, sources: &Sources) -> bool {
    let specifiers = Vec::from_iter(import.statement.walk().filter(|node| node.kind() == "export_specifier"));
    match import.form {
        Form::ReExport => specifiers.is_empty() || specifiers.iter().any(|specifier| !specifier.has("type")),
        _ => import.names.is_empty() || import.names.iter().any(|name| is_read(name, sources)),
    }
}

/// The first way in which the edit loads other modules, or the same ones at another moment.
pub fn hazard(old: (&Tree, &[Import]), new: (&Tree, &[Import]), sources: &Sources) -> Option<String> {
    let by_code =
        |tree| Vec::from_iter(statements::loaded_by_code(tree).into_iter().map(|(module, _)| module));
    if by_code(old.0) != by_code(new.0) {
        return Some("a call of `require` or `import` comes, goes or moves".to_owned());
    }
    let path = &new.0.path;
    let is_inert = |module: &str| {
        let is_wanted_for_itself = old.1.iter().any(|import| import.module == module && import.is_bare());
        if is_wanted_for_itself {
            return Err("it is imported for its effects alone".to_owned());
        }
        inert::check(module, path, sources)
    };
    treatments(old.0, sources).iter().find_map(|&unused| {
        let hazard = difference(&loads(old.1, unused, sources), &loads(new.1, unused, sources), &is_inert)?;
        let is_typescript = Dialect::of(path) != Some(Dialect::JavaScript);
        Some(match unused {
            Unused::Loaded if is_typescript => format!("{hazard} (the settings may keep unused imports)"),
            _ => hazard,
        })
    })
}

fn difference(old: &[Load], new: &[Load], is_inert: &dyn Fn(&str) -> Result<(), String>) -> Option<String> {
    if let Some(added) = new.iter().find(|load| !old.contains(load)) {
        return Some(format!("`{}` is now loaded here, or at another moment", added.module));
    }
    for lost in old.iter().filter(|load| !new.contains(load)) {
        if let Err(why) = is_inert(lost.module) {
            return Some(format!("`{}` is no longer loaded here, and {why}", lost.module));
        }
    }
    // Even Node's own modules must keep their place behind one that may hook or patch them.
    let place = |load: &Load| old.iter().position(|other| other == load);
    for (at, load) in new.iter().enumerate() {
        for overtaken in new[at..].iter().filter(|later| place(later) < place(load)) {
            if let Err(why) = is_inert(load.module).and_then(|()| is_inert(overtaken.module)) {
                return Some(format!(
                    "`{}` is now loaded before `{}`, and {why}",
                    load.module, overtaken.module
                ));
            }
        }
    }
    None
}
