//! New pytest files: where they go, what is in them, and what their assertions should expect.

mod outline;
mod placement;
mod recording;

use anyhow::Result;

use super::Python;
use super::tools::must_install;
use crate::toolchain::test_kit::{
    Function, Placement, Raised, Recording, Runner, Style, TestKit, Variables, WrittenTest,
};
use crate::toolchain::{Linter, TestRun};

const CLOCK: &str = "time-machine<=3.6.0";

impl TestKit for Python {
    fn language(&self) -> &'static str {
        "python"
    }

    fn guidance(&self) -> &'static str {
        include_str!("guidance.md")
    }

    fn place(&self, module: &str, function: Option<&str>, suite: &TestRun) -> Result<Option<Placement>> {
        let layout = placement::Layout {
            files: self.site.checkout.files()?,
            prefix: &self.project.prefix,
            is_package: self.project.is_package(),
            pytest_settings: &self.pytest_settings()?.concat(),
            suite,
        };
        Ok(layout.place(module, function))
    }

    fn starter(&self, Placement { import_name, .. }: &Placement, style: Style) -> String {
        let (head, signature) = match style {
            Style::Bare => ("", ":"),
            Style::Thorough => (
                "\"\"\"Tests.\"\"\"\n\nfrom __future__ import annotations\n\n",
                " -> None:\n    \"\"\"Load it.\"\"\"",
            ),
        };
        let test =
            format!("def test_loads(){signature}\n    assert importlib.import_module(\"{import_name}\")");
        format!("{head}import importlib\n\n\n{test}\n")
    }

    fn functions(&self, source: &str) -> Vec<Function> {
        outline::functions(source)
    }

    fn tests(&self, text: &str) -> Vec<WrittenTest> {
        outline::tests(text)
    }

    fn name_in<'a>(&self, id: &'a str) -> &'a str {
        let name = id.split_once("::").map_or("", |(_, name)| name);
        name.split('[').next().unwrap_or(name)
    }

    fn without(&self, text: &str, names: &[&str]) -> String {
        outline::without(text, names)
    }

    fn tidy(&self, path: &str, text: &str) -> Result<String> {
        // ruff cannot format what does not parse, and the lint that follows will say why.
        let fixed = self.ruff.fix_new_file(path, text)?;
        Ok(self.ruff.format(path, &fixed).unwrap_or(fixed))
    }

    fn record(&self, text: &str, run: Runner) -> Result<Recording> {
        recording::record(&self.site, text, run)
    }

    fn observe_failures(&self, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)> {
        recording::failures(&self.site, text, run)
    }

    fn other_surroundings(&self) -> Result<[Variables; 2]> {
        let interpreter = self.interpreter()?;
        let clock = self.tools.once("clock", &[&interpreter.stamp(), CLOCK], |folder| {
            let install = self.tools.run_uv(["pip", "install", "--only-binary=:all:", CLOCK, "--python"])?;
            must_install(&install.arg(&interpreter.path).arg("--target").arg(folder))
        })?;
        let variables = |own: &[(&str, &str)]| {
            let shared =
                [recording::PLUGIN, ("GREENKEEP_CLOCK", &*clock.to_string_lossy())].map(recording::variable);
            own.iter().copied().map(recording::variable).chain(shared).collect()
        };
        // Eleven years and half a year on, each at another hour of another weekday.
        Ok([
            variables(&[
                ("PYTHONHASHSEED", "1"),
                ("TZ", "EAST-13:45"),
                ("GREENKEEP_SECONDS_LATER", "345648677"),
                ("GREENKEEP_ELSEWHERE", "1"),
            ]),
            variables(&[
                ("PYTHONHASHSEED", "2"),
                ("TZ", "WEST+9:30"),
                ("GREENKEEP_SECONDS_LATER", "15837923"),
            ]),
        ])
    }
}
