//! What is lost with the import of an installed package. Only a trial in the sandbox can show that.

use std::collections::BTreeSet;

use super::super::names::{Import, has_word};
use super::super::repository::libraries;
use super::super::tree::{Node, Tree};
use super::{Imports, Place, identity, submodules};
use crate::toolchain::syntax::{ImportEffects, ImportTrial};

const CHOSEN_BY_LOADING: &str = "PyQt5 PyQt6 PySide2 PySide6 eventlet gevent gi wx";

impl Imports<'_> {
    /// `package` is `dropped` itself, or an import in one of the repository's modules that only it loaded.
    pub(super) fn effect_of_package(&self, package: &Import, dropped: &Import) -> Option<String> {
        let repository = self.repository;
        let name = &package.module;
        let is_test_file = repository.is_test_code(self.path) || self.is_empty_test_file();
        // The test runner has loaded itself, and a test file that is left empty runs nothing.
        if is_test_file && name == "pytest" || self.is_empty_test_file() {
            return None;
        }
        // All that it changes in `typing` serves its own classes.
        if name == "typing_extensions" {
            return None;
        }
        if has_word(CHOSEN_BY_LOADING, name.split('.').next().unwrap_or_default()) {
            return Some(format!("other packages choose what to use by whether `{name}` is loaded"));
        }
        let trial = ImportTrial {
            import: written(package),
            before: self.installed_with(dropped),
            elsewhere: self.installed_elsewhere(),
            named: repository.dotted_strings(),
        };
        let found = match self.try_import(&trial) {
            Ok(found) => found,
            Err(why) => return Some(format!("greenkeep cannot try what importing `{name}` does: {why}")),
        };
        if let Some(user) = &found.extra_of {
            return Some(format!(
                "`{user}` may need `{name}`, and only this import shows early that it is missing"
            ));
        }
        if let Some(effect) = found.effects.first() {
            return Some(format!("`{name}` is no longer loaded here, and loading it changes {effect}"));
        }
        let stays_loaded = trial.before.iter().any(|other| other.split(':').next() == Some(name));
        if !stays_loaded && self.may_only_check_the_install() {
            return Some(format!(
                "the file defines nothing, so it may be there to check that `{name}` is installed"
            ));
        }
        let is_set_here = |variable: &&String| {
            repository.program_mentions(variable).next().is_some()
                || repository
                    .other_files()
                    .any(|(path, text)| path.contains(".env") && has_word(text, variable))
        };
        if let Some(variable) = found.variables.iter().find(is_set_here) {
            return Some(format!("`{name}` reads `{variable}` as it loads, so it matters when that is"));
        }
        let is_late = |other: &&Import| {
            Place::of(other) != Place::Top && other.statement.function().is_none() && self.is_own(other)
        };
        if let Some(late) = self.new.iter().find(is_late).filter(|_| !stays_loaded) {
            return Some(format!("{} may load `{name}` later, once other code has run", late.statement));
        }
        found.submodules.iter().find_map(|module| submodules::user_of(module, repository))
    }

    /// What other files load may hide what this import does, and they may be other programs. So it is tried both ways.
    fn try_import(&self, trial: &ImportTrial) -> Result<ImportEffects, String> {
        let repository = self.repository;
        let try_import = repository.sources.try_import;
        let mut found = try_import(trial)?;
        let is_held_already = found.extra_of.is_some() || !found.effects.is_empty();
        if is_held_already || trial.elsewhere.is_empty() {
            return Ok(found);
        }
        let alone = try_import(&ImportTrial { elsewhere: Vec::new(), ..trial.clone() })?;
        found.submodules.extend(alone.submodules);
        let is_loaded_by_others = repository.is_test_code(self.path)
            || repository.importers_of(self.path).next().is_some()
            || self.named_by().is_some();
        if self.new_tree.is_a_script() && !is_loaded_by_others {
            found.effects.extend(alone.effects);
            found.variables.extend(alone.variables);
        }
        Ok(found)
    }

    /// Such a tool takes a program's packages from its imports.
    pub(super) fn bundler_of(&self, package: &str) -> Option<String> {
        const TOOLS: &str =
            "PyInstaller cx_Freeze nuitka pigar pipreqs py2app py2exe pyinstaller pyodide stickytape";
        let mut specs = self.repository.other_files().map(|(path, _)| path);
        let path =
            specs.find(|path| path.ends_with(".spec")).or_else(|| self.repository.file_that_names(TOOLS))?;
        Some(format!("{path} names a tool that ships `{package}` only if it is imported"))
    }

    /// The imports of installed packages that stay, and that run before or with this one.
    fn installed_with(&self, dropped: &Import) -> Vec<String> {
        let kept: Vec<_> = self.new.iter().map(identity).collect();
        let sure =
            Self::sure_ones(dropped, &self.old).into_iter().filter(|other| kept.contains(&identity(other)));
        let is_in_time = |other: &&Import| {
            let is_before =
                other.statement.id <= dropped.statement.id || Place::of(other) != Place::of(dropped);
            is_before || !self.is_own(other)
        };
        sure.take_while(is_in_time).filter(|other| self.is_installed(other)).map(written).collect()
    }

    fn installed_elsewhere(&self) -> Vec<String> {
        let is_another_program = |tree: &Tree| {
            tree.path != self.path
                && tree.is_a_script()
                && !tree.path.contains('/')
                && self.repository.importers_of(&tree.path).next().is_none()
                && tree.imports().iter().all(|import| !self.is_own(import))
        };
        let trees = self.repository.program_trees().filter(|tree| !is_another_program(tree));
        let imports = trees.flat_map(|tree| tree.imports());
        let is_worth_loading = |import: &Import| {
            let is_quiet = libraries::is_quiet_standard(&import.module) || self.is_installed(import);
            is_quiet && !self.is_own(import) && import.member != Some("*") && import.module != "__future__"
        };
        let each_once: BTreeSet<_> =
            imports.filter(is_worth_loading).map(|import| written(&import)).collect();
        each_once.into_iter().collect()
    }

    /// A script that only imports things, perhaps for a health check. A framework's empty module is never run by name.
    fn may_only_check_the_install(&self) -> bool {
        let is_left_empty = self.new_tree.root().children().iter().all(Node::is_docstring);
        self.defines_nothing() && !(is_left_empty && self.is_in_a_package() && self.named_by().is_none())
    }
}

fn written(import: &Import) -> String {
    match import.member {
        Some(member) if member != "*" => format!("{}:{member}", import.module),
        _ => import.module.clone(),
    }
}
