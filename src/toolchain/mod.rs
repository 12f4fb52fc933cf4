//! What greenkeep needs from a language's tools. Nothing outside this folder names one of them.

mod analysis;
mod commands;
mod compiled;
mod context;
mod coverage;
mod discovery;
mod folder;
mod index_logins;
mod javascript;
mod layout;
mod lint;
pub mod packages;
pub mod packaging;
mod parts;
mod pins;
mod python;
mod setup;
mod survey;
pub mod syntax;
pub mod test_kit;
mod test_names;
mod testing;
pub mod throwaway;
mod timeouts;
mod tools_folder;
mod unreadable;
pub mod untended;
mod workaround;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use commands::shell;
pub use compiled::Compiled;
pub use context::{Access, ProjectContext};
pub use coverage::{Coverage, Reach, coverage_percent};
pub use folder::ProjectFolder;
pub use layout::{Layout, detect};
pub use lint::*;
pub use parts::{Environment, Language, TestRunner, Toolchain};
pub use pins::{audit_pins, may_hold_pins, pin_files};
#[cfg(test)]
pub use python::PythonSyntax;
pub use python::audit_ahead;
pub use survey::survey;
pub use test_names::TestNames;
pub use testing::*;
pub use workaround::Workaround;

use crate::config::CommandSettings;
use crate::work::Pin;

/// What the toolchains may look for on PATH.
pub const PROGRAMS: &[&str] = &["uv", "python3", "node", "npm", "pnpm", "yarn", "bun", "cargo", "go", "make"];

/// How a project is installed, tested and linted, in words for its owner.
pub struct Stack {
    pub name: &'static str,
    pub commands: CommandSettings,
    /// greenkeep puts these commands together itself, and they cannot be typed into a shell.
    pub is_built_in: bool,
}

impl Stack {
    /// Whether the settings can give its test runner further arguments.
    pub fn takes_test_arguments(&self) -> bool {
        self.name == python::STACK
    }
}

/// How much of what a project declares is installed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstallScope {
    /// Its dependencies, and the groups that are named for tests.
    #[default]
    Lean,
    /// Every extra and every group.
    Everything,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installed {
    /// Versions by name, without the repository's own packages. Several of one name have spaces between them.
    pub packages: BTreeMap<String, String>,
    /// Names of those that came from git or a URL, and not from an index.
    pub from_elsewhere: BTreeSet<String>,
    pub workarounds: Vec<Workaround>,
    /// A sentence on the groups or the lock that had to be left out, if any.
    pub shortfall: Option<String>,
}

impl Installed {
    /// A sentence for each way in which this differs from what the project declares.
    pub fn departures(&self) -> Vec<String> {
        self.workarounds.iter().map(Workaround::to_string).chain(self.shortfall.clone()).collect()
    }

    /// Why no test in this environment can speak for a change of the project's pins, if that is so.
    pub fn doubt_about_pins(&self) -> Option<String> {
        let mut workarounds = self.workarounds.iter();
        // An owner's install runs these too.
        let first = workarounds.find(|workaround| !matches!(workaround, Workaround::InstallScripts { .. }));
        let departure = first.map(Workaround::to_string).or(self.shortfall.clone())?;
        Some(format!("the tests do not run as the project declares: {departure}"))
    }

    pub fn has(&self, pin: &Pin) -> bool {
        let mut versions = self.packages.get(&pin.name).into_iter().flat_map(|versions| versions.split(' '));
        versions.any(|version| pin.version.scheme().version(version).as_ref() == Some(&pin.version))
    }
}

/// For where no toolchain is at hand.
pub fn looks_like_any_test(path: &str) -> bool {
    [&python::TEST_NAMES, &javascript::TEST_NAMES, &commands::TEST_NAMES]
        .iter()
        .any(|names| names.matches(path))
}

/// The lines for a shell that the owner gave, or else that the project's files suggest.
pub fn shell_commands(context: &Rc<ProjectContext>) -> CommandSettings {
    commands::toolchain(context).map(|toolchain| toolchain.stack.commands).unwrap_or_default()
}

/// Whether the files of a stack other than Python say how to test it.
fn has_test_command(context: &Rc<ProjectContext>) -> bool {
    shell_commands(context).test.is_some()
}
