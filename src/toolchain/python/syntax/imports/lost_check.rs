//! Whether an unused import may itself be a check: that a module loads, or that a package is installed.

use super::super::names::Import;
use super::super::repository::libraries;
use super::Imports;

/// Ordinary words that have one of those below inside them.
const NO_CHECKS: [&str; 4] = ["checkbox", "checkout", "contest", "latest"];
const IN_THE_NAME_OF_A_CHECK: [&str; 10] =
    ["check", "depend", "diagnos", "doctor", "health", "preflight", "smoke", "test", "validat", "verify"];

impl Imports<'_> {
    pub(super) fn lost_check(&self, import: &Import) -> Option<String> {
        if self.has_twin(import) || self.is_empty_test_file() {
            return None;
        }
        let statement = import.statement;
        let is_in_a_function = statement.function().is_some();
        let file = self.path.rsplit('/').next().unwrap_or_default();
        let file = NO_CHECKS.iter().fold(file.to_owned(), |name, word| name.replace(word, "_"));
        let is_a_test = self.repository.is_test_code(self.path);
        let may_be_a_check = is_in_a_function
            || is_a_test
            || IN_THE_NAME_OF_A_CHECK.iter().any(|word| file.contains(word))
            || self.defines_nothing() && (!self.is_in_a_package() || self.new_tree.is_a_script());
        let may_fail = |module: &String| !libraries::is_always_there(module) && module != "pytest";
        let loses_a_module = may_be_a_check && self.loads_alone(import, &self.new).iter().any(may_fail);

        let loses_a_name = is_a_test && self.is_own(import);

        (loses_a_module || loses_a_name).then(|| format!("{statement} may be there to check that it works"))
    }
}
