//! How a project writes its tests: the runner, the assertions and the kind of module.

use super::nodes::{File, children};
use crate::toolchain::javascript::runner::Framework;

pub struct Habits {
    framework: Framework,
    /// The module that exports `it`, unless that is a global.
    runner_module: Option<&'static str>,
    /// The module that exports the assertions, unless the runner has its own.
    assertions: Option<String>,
    uses_import: bool,
    word_for_a_test: &'static str,
    quote: char,
    semicolon: &'static str,
    indent: String,
}

impl Habits {
    /// `sample` is the text of an old test, or else of the module.
    pub fn of(framework: Framework, sample: &str) -> Self {
        let file = File::parse(sample);
        let modules: Vec<&str> = file.imports().iter().map(|import| import.module).collect();
        let runner_module = match framework {
            Framework::Vitest | Framework::Node => Some(framework.name()),
            Framework::Jest => Some("@jest/globals").filter(|module| modules.contains(module)),
            Framework::Mocha => Some("mocha").filter(|module| modules.contains(module)),
        };
        let is_for_assertions = |module: &&&str| {
            ["chai", "assert", "assert/strict"].contains(&module.trim_start_matches("node:"))
        };
        let assertions = modules.iter().find(is_for_assertions).copied().unwrap_or("node:assert/strict");
        let top = children(file.root());
        let indented =
            sample.lines().find(|line| line.starts_with(['\t', ' ']) && !line.trim_start().starts_with('*'));
        let indent = indented.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
        Self {
            framework,
            runner_module,
            assertions: matches!(framework, Framework::Mocha | Framework::Node)
                .then(|| assertions.to_owned()),
            uses_import: top
                .iter()
                .any(|node| matches!(node.kind(), "import_statement" | "export_statement")),
            word_for_a_test: if sample.lines().any(|line| line.trim_start().starts_with("test(")) {
                "test"
            } else {
                "it"
            },
            quote: file.quote(),
            semicolon: if sample.lines().any(|line| line.ends_with(';')) { ";" } else { "" },
            indent: if indent.is_empty() { "  " } else { indent }.to_owned(),
        }
    }

    /// A file whose one test only loads a module.
    pub fn starter(&self, module: &str) -> String {
        let Self { word_for_a_test: test, quote, semicolon, indent, .. } = self;
        let import = |names: &str, module: &str| {
            if self.uses_import {
                format!("import {names} from {quote}{module}{quote}{semicolon}\n")
            } else {
                format!(
                    "const {} = require({quote}{module}{quote}){semicolon}\n",
                    names.trim_start_matches("* as ")
                )
            }
        };
        let (assertions, check) = match self.assertions.as_deref() {
            None => (String::new(), "expect(subject).toBeDefined()"),
            Some("chai") => (import("{ expect }", "chai"), "expect(subject).to.not.equal(undefined)"),
            Some(module) => (import("{ ok }", module), "ok(subject)"),
        };
        let names =
            if self.assertions.is_none() { format!("{{ expect, {test} }}") } else { format!("{{ {test} }}") };
        let runner = self.runner_module.map(|module| import(&names, module)).unwrap_or_default();
        let subject = import("* as subject", module);
        format!(
            "{assertions}{runner}\n{subject}\n{test}({quote}loads{quote}, () => {{\n{indent}{check}{semicolon}\n}}){semicolon}\n"
        )
    }

    /// The lines of a prompt that differ between projects.
    pub fn guidance(&self, is_isolated: bool) -> String {
        let source =
            self.runner_module.map_or("are globals".to_owned(), |module| format!("come from `{module}`"));
        let loading = if self.uses_import { "import" } else { "require" };
        let checks = match self.assertions.as_deref() {
            None => "`expect(value).toBe(literal)` or `.toEqual(literal)`, and an error with `.toThrow`".to_owned(),
            Some("chai") => "chai's `expect(value).to.equal(literal)` or `.to.deep.equal(literal)`, and an error with `.to.throw`".to_owned(),
            Some(module) => format!(
                "`assert.strictEqual(value, literal)` or `assert.deepStrictEqual` of `{module}`, and an error with `assert.throws`"
            ),
        };
        let sharing = if is_isolated {
            ""
        } else {
            "- All test files share one process. Put hooks inside a `describe`, use no `this`, and replace, spy on or assign to \
             nothing that is global or imported.\n"
        };
        format!(
            "- The runner is {}. `describe` and `{}` {source}. Load modules with `{loading}`.\n- Write each check as {checks}.\n{sharing}",
            self.framework.name(),
            self.word_for_a_test
        )
    }
}
