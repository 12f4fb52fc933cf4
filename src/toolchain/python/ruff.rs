//! ruff, under the repository's own settings where it has them.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use pep440_rs::VersionSpecifiers;
use serde::Deserialize;
use toml::Table;

use super::boost;
use super::idioms::{CRASH_RULES, Source};
use super::project::{Project, lookup, read_toml};
use super::ruff_cache;
use super::tools::Tools;
use crate::base::failure::problem;
use crate::base::process::Cmd;
use crate::toolchain::folder::folders_above;
use crate::toolchain::{Access, Linter, ProjectContext};
use crate::work::{Diagnostic, Edit, Worth};

const PINNED: &str = "0.17.8";

/// For code with no ruff settings: likely bugs and security risks, without the rules that flag
/// ordinary code: `assert`, running a program, listening in a container, each use of a star import, and a
/// `getattr` or `setattr` of a fixed name, which is often there for a type checker.
const DEFAULT_RULES: &[&str] = &[
    "--select=F,B,S",
    "--ignore=S101,S104,S603,S607,F405,B009,B010",
    "--per-file-ignores=**/test*/**:S,test_*.py:S,*_test.py:S,conftest.py:S,tests.py:S,tests_*.py:S",
];

pub struct Ruff {
    context: Rc<ProjectContext>,
    tools: Tools,
    /// ruff's settings, by the folder that they govern.
    settings: BTreeMap<String, Table>,
    oldest_minor: Option<u64>,
}

impl Ruff {
    pub fn new(context: &Rc<ProjectContext>, tools: &Tools, project: &Project) -> Result<Self> {
        let mut settings = BTreeMap::new();
        for path in context.checkout.files()? {
            let name = path.rsplit('/').next().unwrap_or_default();
            let read = || read_toml(context, path).unwrap_or_default();
            let table = match name {
                "ruff.toml" | ".ruff.toml" => Some(read()),
                "pyproject.toml" => lookup(&read(), "tool.ruff").and_then(|value| value.as_table().cloned()),
                _ => None,
            };
            settings.extend(table.map(|table| (path[..path.len() - name.len()].to_owned(), table)));
        }
        Ok(Self {
            context: context.clone(),
            tools: tools.clone(),
            settings,
            oldest_minor: project.oldest_minor(),
        })
    }

    fn settings_of(&self, path: &str) -> Option<&Table> {
        folders_above(path).find_map(|folder| self.settings.get(folder))
    }

    /// The pinned release, unless the repository requires another.
    fn requirement(&self) -> String {
        let required = self
            .settings_of(&self.context.settings.root_prefix())
            .and_then(|settings| settings.get("required-version")?.as_str());
        let required = required.and_then(|version| {
            version.parse().or_else(|_| format!("=={version}").parse::<VersionSpecifiers>()).ok()
        });
        match required.filter(|range| PINNED.parse().is_ok_and(|pinned| !range.contains(&pinned))) {
            Some(range) => format!("ruff{range}"),
            None => format!("ruff=={PINNED}"),
        }
    }

    fn command(&self, subcommand: &str) -> Result<Cmd> {
        let ruff = self.context.command(
            self.tools.program("ruff", &self.requirement(), None)?,
            Access::Isolated,
            &[],
        );
        Ok(ruff.cwd(self.context.checkout.root()).env("RUFF_NO_CACHE", "true").arg(subcommand))
    }

    fn without_settings(&self, command: Cmd) -> Cmd {
        command.arg("--isolated").args(self.oldest_minor.map(|minor| format!("--target-version=py3{minor}")))
    }

    /// A new file's text with every safe fix, its imports sorted and the unused ones gone.
    pub fn fix_new_file(&self, path: &str, text: &str) -> Result<String> {
        let flags =
            ["--fix-only", "--no-unsafe-fixes", "--exit-zero", "--quiet", "--extend-select=F401,I001"];
        let fix = self.command("check")?.args(flags).arg(format!("--stdin-filename={path}")).stdin(text);
        let fix = if self.settings_of(path).is_some() {
            fix
        } else {
            self.without_settings(fix).args(DEFAULT_RULES)
        };
        Ok(fix.succeed()?.stdout_text())
    }

    /// With no path, on the whole project.
    fn run(&self, paths: &[&str]) -> Result<Vec<Diagnostic>> {
        let checkout = &self.context.checkout;
        let all =
            checkout.files()?.iter().map(String::as_str).filter(|path| paths.is_empty() && self.covers(path));
        let all = all.filter(|path| !path.contains("/site-packages/"));
        let (configured, plain): (Vec<&str>, Vec<&str>) = (paths.iter().copied().chain(all))
            .filter(|path| path.ends_with(".py") && checkout.root().join(path).is_file())
            .partition(|path| self.settings_of(path).is_some());
        let check = self.command("check")?;
        let with_crashes = check.clone().arg(format!("--extend-select={}", CRASH_RULES.join(",")));
        let mut diagnostics = self.check(with_crashes, &configured)?;
        diagnostics.retain(|diagnostic| {
            !CRASH_RULES.contains(&diagnostic.rule.as_str()) || !self.is_ignored(diagnostic)
        });
        diagnostics.extend(self.check(self.without_settings(check).args(DEFAULT_RULES), &plain)?);
        if self.context.is_boosted {
            self.add_boosted(&mut diagnostics, &configured, &plain)?;
        }
        diagnostics.sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
        Ok(self.without_idioms(&diagnostics))
    }

    fn add_boosted(
        &self,
        diagnostics: &mut Vec<Diagnostic>,
        configured: &[&str],
        plain: &[&str],
    ) -> Result<()> {
        let check = self.command("check")?.args(boost::RULES);
        let mut more =
            [self.check(check.clone(), configured)?, self.check(self.without_settings(check), plain)?]
                .concat();
        more.retain(|diagnostic| !diagnostics.contains(diagnostic) && !self.is_ignored(diagnostic));
        diagnostics.retain(|diagnostic| !boost::doubts_unselected_noqa(diagnostic));
        diagnostics.extend(more);
        Ok(())
    }

    /// Whether the repository's settings ignore its rule, which a rule named on the command line overrides.
    fn is_ignored(&self, diagnostic: &Diagnostic) -> bool {
        let settings = folders_above(&diagnostic.path).find_map(|folder| self.settings.get_key_value(folder));
        settings.is_some_and(|(folder, table)| boost::ignores(&self.context, folder, table, &diagnostic.rule))
    }

    /// `diagnostics` are sorted by path.
    fn without_idioms(&self, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut kept = Vec::new();
        for of_file in diagnostics.chunk_by(|a, b| a.path == b.path) {
            let path = &of_file[0].path;
            let text = self.context.checkout.read(path).unwrap_or_default().unwrap_or_default();
            let source = Source::parse(&text);
            let has_default_rules = self.settings_of(path).is_none();
            let is_fine = |diagnostic: &Diagnostic| {
                source.as_ref().is_some_and(|source| {
                    source.is_idiom(diagnostic)
                        || has_default_rules && source.is_harmless_randomness(diagnostic)
                })
            };
            kept.extend(of_file.iter().filter(|diagnostic| !is_fine(diagnostic)).cloned());
        }
        kept
    }

    fn check(&self, command: Cmd, paths: &[&str]) -> Result<Vec<Diagnostic>> {
        let mut diagnostics = Vec::new();
        let flags = ["--no-fix", "--no-fix-only", "--no-unsafe-fixes", "--force-exclude", "--exit-zero"];
        let command = command.args(flags).arg("--output-format=json");
        for some in paths.chunks(1000) {
            // Without `./`, a name could be read as an option or as a file of arguments.
            let output = command.clone().args(some.iter().map(|path| format!("./{path}"))).run()?;
            if !output.success() {
                return Err(problem(
                    format!("ruff {}", output.complaint()),
                    "correct the repository's ruff settings, so that `ruff check` runs",
                ));
            }
            let reported: Vec<Reported> =
                serde_json::from_slice(&output.stdout).context("cannot read ruff's report")?;
            diagnostics.extend(
                reported
                    .into_iter()
                    .map(|diagnostic| diagnostic.into_diagnostic(self.context.checkout.root())),
            );
        }
        Ok(diagnostics)
    }
}

impl Linter for Ruff {
    fn covers(&self, path: &str) -> bool {
        path.ends_with(".py") && path.starts_with(&self.context.settings.root_prefix())
    }

    fn name(&self) -> Result<String> {
        self.command("--version")?.read()
    }

    fn scan(&self, paths: &[&str]) -> Result<Vec<Diagnostic>> {
        // Settings may extend a file that is no part of the commit.
        if !paths.is_empty() || self.settings.values().any(|table| table.contains_key("extend")) {
            return self.run(paths);
        }
        let rules = (DEFAULT_RULES, CRASH_RULES, self.context.is_boosted.then_some(boost::RULES));
        let setup = format!("{:?}", (self.requirement(), rules, self.oldest_minor));
        ruff_cache::load_or_scan(&self.context, &setup, || self.run(&[]))
    }

    fn likely_crashes(&self, source: &str, diagnostics: &[Diagnostic]) -> Vec<bool> {
        let source = Source::parse(source);
        diagnostics
            .iter()
            .map(|diagnostic| source.as_ref().is_some_and(|source| source.is_likely_crash(diagnostic)))
            .collect()
    }

    fn worth(&self, rule: &str) -> Worth {
        super::worth::of_rule(rule)
    }

    fn is_hard(&self, rule: &str) -> bool {
        rule == boost::COMPLEXITY
    }

    fn explain(&self, rule: &str) -> Result<String> {
        self.command("rule")?.args(["--", rule]).read()
    }

    fn format(&self, path: &str, text: &str) -> Result<String> {
        let format = self.command("format")?.arg(format!("--stdin-filename={path}")).stdin(text);
        let format = if self.settings_of(path).is_some() { format } else { self.without_settings(format) };
        Ok(format.succeed()?.stdout_text())
    }
}

#[derive(Deserialize)]
struct Reported {
    code: Option<String>,
    message: String,
    filename: String,
    location: Place,
    end_location: Place,
    fix: Option<Fix>,
}

#[derive(Deserialize)]
struct Place {
    row: u32,
    column: u32,
}

#[derive(Deserialize)]
struct Fix {
    applicability: String,
    edits: Vec<ReportedEdit>,
}

#[derive(Deserialize)]
struct ReportedEdit {
    content: String,
    location: Place,
    end_location: Place,
}

impl Reported {
    fn into_diagnostic(self, root: &Path) -> Diagnostic {
        let rule = self.code.unwrap_or_else(|| "invalid-syntax".to_owned());
        let file = Path::new(&self.filename);
        let edit = |edit: ReportedEdit| Edit {
            start: (edit.location.row, edit.location.column),
            end: (edit.end_location.row, edit.end_location.column),
            text: edit.content,
        };
        let start = self.location;
        let end = self.end_location;
        Diagnostic {
            serious: ["F", "B", "S"].contains(&rule.trim_end_matches(|c: char| c.is_ascii_digit())),
            rule,
            message: self.message,
            path: file.strip_prefix(root).unwrap_or(file).to_string_lossy().replace('\\', "/"),
            line: start.row,
            end_line: if end.column == 1 { (end.row - 1).max(start.row) } else { end.row },
            column: start.column,
            fix: self
                .fix
                .filter(|fix| fix.applicability == "safe")
                .map(|fix| fix.edits.into_iter().map(edit).collect()),
        }
    }
}
