//! Whether an unused import may itself be a check: that a module loads, or that a package is installed.

use super::super::names::Import;
use super::super::read_as_text;
use super::super::repository::libraries;
use super::Imports;

const IN_THE_NAME_OF_A_CHECK: [&str; 6] = ["check", "doctor", "health", "smoke", "test", "verify"];

impl Imports<'_> {
    pub(super) fn lost_check(&self, import: &Import) -> Option<String> {
        let statement = import.statement;
        let is_in_a_function = statement.function().is_some();
        let file = self.path.rsplit('/').next().unwrap_or_default();
        let is_a_test = self.repository.is_test_code(self.path);
        let may_be_a_check = is_in_a_function
            || is_a_test
            || IN_THE_NAME_OF_A_CHECK.iter().any(|word| file.contains(word))
            || self.defines_nothing() && read_as_text::is_a_script(self.new_tree);
        let may_fail = |module: &String| !libraries::is_always_there(module) && module != "pytest";
        let loses_a_module = may_be_a_check && self.loads_alone(import, &self.new).iter().any(may_fail);

        let mut functions =
            self.new_tree.root().walk().filter_map(|node| node.field("parameters").and(node.field("name")));
        let is_about_names = is_in_a_function
            || import.member.is_none()
            || functions.any(|name| name.text().contains("import"));
        let loses_a_name = is_a_test && is_about_names && self.is_own(import) && !self.has_twin(import);

        ((loses_a_module || loses_a_name) && !self.is_empty_test_file())
            .then(|| format!("{statement} may be there to check that it works"))
    }
}
