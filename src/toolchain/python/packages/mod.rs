//! A Python project's dependencies: uv locks them, pip-audit audits them, and a simple index lists them.

mod audit;
mod formats;
mod index;
mod indexes;
mod lock;
pub mod modules;
mod pins;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

pub use formats::{MadeFrom, TOOL_LOCKS, find_locks};
pub use pins::{files_naming_indexes, may_hold_pins, pin_files};

use super::Python;
use super::tools::{BIN, Tools};
use crate::config::Paths;
use crate::toolchain::folder::folders_above;
use crate::toolchain::packages::{Audits, Listing, Locked, Lookups, Registry, Scheme, Use, in_parallel};
use crate::toolchain::{Access, ProjectContext};
use crate::work::Pin;

/// The cache's folder for the pins that each repository had the last time.
const AUDITED_PINS: &str = "pip-audit";
const LONGEST_LOOKUP_OF_USES: Duration = Duration::from_secs(300);

impl Registry for Python {
    fn scheme(&self) -> Scheme {
        Scheme::Pep440
    }

    fn audit(&self, pins: &BTreeSet<Pin>) -> Result<Audits> {
        audit_pins(&self.context, pins)
    }

    fn releases(&self, packages: &[&Locked]) -> Result<Vec<Listing>> {
        let lookups = &self.context.lookups;
        let folder = self.context.checkout.root().join(self.lock_folder());
        let logins = &self.context.index_logins;
        in_parallel(packages, |package| index::releases(lookups, logins, &folder, package))
    }

    fn uses(&self, paths: &[&str]) -> Result<Vec<Use>> {
        let python = self.sandboxed(self.venv().join(BIN).join("python"), Access::Isolated)?;
        // With `-I` the work tree is not searched, so none of the repository's code can load.
        let python = python.args(["-I", "-c", include_str!("uses.py")]).timeout(LONGEST_LOOKUP_OF_USES);
        let request = serde_json::json!({"root": self.context.checkout.root(), "paths": paths});
        let output = python.stdin(request.to_string()).run()?;
        anyhow::ensure!(output.success(), "loading the packages {}", output.complaint());
        Ok(serde_json::from_str(output.stdout_text().lines().last().unwrap_or_default())?)
    }

    fn release_notes(&self, package: &Locked) -> Option<String> {
        let Locked { pin, origin, .. } = package;
        let named = self.site_packages().ok().and_then(|folder| modules::release_notes(&folder, &pin.name));
        named.or_else(|| indexes::public_page(origin, &pin.name, &pin.version.to_string()))
    }
}

impl Python {
    /// Empty, or ending in a slash.
    fn lock_folder(&self) -> &str {
        let of_lock = self.project.lock.as_deref().and_then(|path| folders_above(path).next());
        of_lock.unwrap_or(&self.project.prefix)
    }
}

/// It also serves the Python pins in a project of another stack.
pub fn audit_pins(context: &ProjectContext, pins: &BTreeSet<Pin>) -> Result<Audits> {
    let tools = Tools::new(context.paths.tools());
    let memory = context.paths.cache.join(AUDITED_PINS);
    let audits = context.lookups.audit(&memory, pins, |pins| audit::run(&tools, pins))?;
    let mut audited = context.audited.borrow_mut();
    if !pins.is_subset(&audited) {
        audited.extend(pins.iter().cloned());
        Lookups::remember(&memory, &context.settings.path, &audited);
    }
    Ok(audits)
}

/// Audits the pins that the run's repositories had the last time, which they most likely still have.
pub fn audit_ahead(paths: &Paths, lookups: &Lookups) {
    let tools = Tools::new(paths.tools());
    lookups.audit_ahead(&paths.cache.join(AUDITED_PINS), |pins| audit::run(&tools, pins));
}

/// A package's name as PEP 503 compares it.
pub(super) fn normalized(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::Cmd;

    const GUARDED: &str = "\
import lib
try: lib.used1(excused=1)
except (ValueError, TypeError): lib.used2(used3=1)
try: lib.excused()
except ImportError: lib.used4()
finally: lib.used5()
if conversion or args.version or row.version > 1: lib.used6()
if TYPE_CHECKING: lib.excused()
else: lib.used7()
if lib.__version__ < '2': lib.excused()
if sys.version_info < (3, 9): lib.excused()
if version('lib') < '2': lib.excused()
if hasattr(lib, 'excused') and lib.excused: lib.excused()
";

    #[test]
    fn only_code_that_expects_a_name_to_be_missing_is_no_use_of_it() {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join("app.py"), GUARDED).unwrap();
        let request = serde_json::json!({"root": folder.path(), "paths": ["app.py"]});
        let python = Cmd::new("python3").args(["-I", "-c", include_str!("uses.py")]);
        let printed = python.stdin(request.to_string()).succeed().unwrap().stdout_text();
        let uses: Vec<Use> = serde_json::from_str(&printed).unwrap();
        assert_eq!(
            uses.iter().map(|used| used.name.as_str()).collect::<Vec<_>>().join(" "),
            "lib lib.used1 lib.used2(used3=) lib.used2 lib.used4 lib.used5 lib.used6 lib.used7 lib.__version__"
        );
    }
}
