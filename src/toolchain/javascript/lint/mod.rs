//! Lints JavaScript and TypeScript with the repository's own ESLint, Biome and oxlint, or else with a pinned oxlint.

mod biome;
mod cache;
mod eslint;
mod oxlint;
mod places;
mod program;
mod rules;
mod settings;
mod written_fixes;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result};

use self::program::{Program, Report, Texts};
use self::settings::{Settings, Setup, Tool};
use super::JavaScript;
use crate::base::failure::problem;
use crate::toolchain::{Environment, InstallScope, Linter};
use crate::work::{Diagnostic, Worth, ownership};

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// Keeps a command line within the system's limit.
const FILES_PER_RUN: usize = 1000;

/// What the work tree changes, and the paths.
type ReportKey = (Option<String>, Vec<String>);

/// All the linters of one project, since a change must satisfy each that covers its file.
pub struct Linters {
    javascript: Rc<JavaScript>,
    settings: Settings,
    /// A fix is linted several times on its way through the gate.
    reports: RefCell<HashMap<ReportKey, Rc<Report>>>,
    /// The linters that made the last report, and so the fix that it was about.
    last_used: RefCell<BTreeSet<String>>,
}

impl Linters {
    pub fn new(javascript: &Rc<JavaScript>) -> Result<Self> {
        Ok(Self {
            javascript: javascript.clone(),
            settings: Settings::read(&javascript.context)?,
            reports: RefCell::default(),
            last_used: RefCell::default(),
        })
    }

    /// `None` for a tool that has settings, and that the project neither declares nor gets with another package.
    fn program(&self, setup: &Setup) -> Result<Option<Program<'_>>> {
        let (tool, folder) = setup;
        let name = tool.package();
        let installed = self.javascript.install(InstallScope::default());
        installed.with_context(|| format!("the project's own {name} needs an install"))?;
        match self.javascript.installed_package(folder, name) {
            Some(package) => Program::new(&self.javascript, &package, tool.program(), folder).map(Some),
            None if self.settings.is_declared(setup) => Err(problem(
                format!("{name} is declared, but the install did not bring it"),
                "run the package manager's install, and commit the lock",
            )),
            None => Ok(None),
        }
    }

    /// A report on at least these paths, or with none given on the whole project.
    fn report(&self, paths: &[&str]) -> Result<Rc<Report>> {
        let checkout = &self.javascript.context.checkout;
        let edits = checkout.fingerprint(&Vec::from_iter(checkout.differing()?))?;
        let is_base = edits.is_none();
        let key = (edits, paths.iter().map(|&path| path.to_owned()).collect());
        if let Some(report) = self.reports.borrow().get(&key) {
            return Ok(report.clone());
        }
        let may_be_cached = is_base && paths.iter().all(|path| self.covers(path));
        let report = match if may_be_cached { cache::load(&self.javascript)? } else { None } {
            Some(report) => report,
            None if paths.is_empty() => {
                let all = checkout.files()?.iter().map(String::as_str).filter(|path| self.covers(path));
                let report = self.lint(&all.collect::<Vec<_>>())?;
                if is_base {
                    cache::store(&self.javascript, &report)?;
                }
                report
            }
            None => self.lint(paths)?,
        };
        Ok(self.reports.borrow_mut().entry(key).or_insert(Rc::new(report)).clone())
    }

    fn lint(&self, paths: &[&str]) -> Result<Report> {
        let checkout = &self.javascript.context.checkout;
        let mut report = Report::default();
        for some in paths.chunks(FILES_PER_RUN) {
            // A file that is too large or not UTF-8 is named by the finder, and refused by the gate.
            let read = |path: &&str| Some(((*path).to_owned(), checkout.read(path).ok()??));
            self.lint_texts(
                some.iter().filter(|path| self.reads(path)).filter_map(read).collect(),
                &mut report,
            )?;
        }
        report.diagnostics.sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
        Ok(report)
    }

    fn lint_texts(&self, mut texts: Texts, report: &mut Report) -> Result<()> {
        let mut by_setup = BTreeMap::<Setup, Texts>::new();
        for (path, text) in &texts {
            for setup in self.settings.linters(path) {
                by_setup.entry(setup).or_default().insert(path.clone(), text.clone());
            }
        }
        for (setup, own) in by_setup {
            let Some(program) = self.program(&setup)? else { continue };
            let diagnostics = match setup.0 {
                Tool::Biome => biome::scan(&program, &own)?,
                Tool::Oxlint => oxlint::scan(&program, &own, report)?,
                tool => eslint::scan(&program, tool == Tool::Eslint, &own, report)?,
            };
            let (unparsed, diagnostics): (Vec<_>, Vec<_>) =
                diagnostics.into_iter().partition(|diagnostic| diagnostic.rule == rules::INVALID_SYNTAX);
            texts.retain(|path, _| {
                !own.contains_key(path) || unparsed.iter().any(|error| error.path == *path)
            });
            report.diagnostics.extend(diagnostics);
            report.unparsed.extend(unparsed);
            report.linters.insert(program.name);
        }
        if !texts.is_empty() {
            let diagnostics = oxlint::scan_with_pinned(&self.javascript, &texts, report)?;
            report.diagnostics.extend(diagnostics);
        }
        Ok(())
    }

    fn reads(&self, path: &str) -> bool {
        path.starts_with(&self.javascript.context.folder.root)
            && path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
    }
}

impl Linter for Linters {
    fn covers(&self, path: &str) -> bool {
        let own_path = self.javascript.context.folder.own_path(path).filter(|_| self.reads(path));
        own_path.is_some_and(|path| {
            !settings::is_built(path) && !settings::is_tool_input(path) && !ownership::has_foreign_name(path)
        })
    }

    fn is_frozen(&self, path: &str) -> bool {
        self.reads(path) && settings::is_tool_input(path)
    }

    fn name(&self) -> Result<String> {
        if self.last_used.borrow().is_empty() {
            self.scan(&[])?;
        }
        Ok(Vec::from_iter(self.last_used.borrow().iter().cloned()).join(" and "))
    }

    fn scan(&self, paths: &[&str]) -> Result<Vec<Diagnostic>> {
        let report = self.report(paths)?;
        self.last_used.replace(report.linters.clone());
        if paths.is_empty() {
            return Ok(report.diagnostics.clone());
        }
        // That the settings do not fit a file is nothing to fix in it, but a change must not bring it about.
        let all = report.diagnostics.iter().chain(&report.unparsed);
        Ok(all.filter(|diagnostic| paths.contains(&diagnostic.path.as_str())).cloned().collect())
    }

    fn likely_crashes(&self, _source: &str, diagnostics: &[Diagnostic]) -> Vec<bool> {
        diagnostics.iter().map(|diagnostic| rules::is_crash(&diagnostic.rule)).collect()
    }

    fn worth(&self, rule: &str) -> Worth {
        rules::worth(rule)
    }

    fn is_hard(&self, rule: &str) -> bool {
        rules::is_hard(rule)
    }

    fn explain(&self, rule: &str) -> Result<String> {
        let report = self.report(&[])?;
        let place = report.diagnostics.iter().find(|diagnostic| diagnostic.rule == rule);
        let mut setups = place.into_iter().flat_map(|diagnostic| self.settings.linters(&diagnostic.path));
        if rule.starts_with("lint/")
            && let Some(setup) = setups.find(|(tool, _)| *tool == Tool::Biome)
            && let Some(program) = self.program(&setup)?
        {
            return biome::explain(&program, rule);
        }
        let explanation = report.explanations.get(rule).filter(|text| !text.is_empty());
        Ok(explanation.map_or("The linter gives none.", String::as_str).to_owned())
    }

    fn format(&self, path: &str, text: &str) -> Result<String> {
        for setup in self.settings.formatters(path) {
            let Some(program) = self.program(&setup)? else { continue };
            let path = program.argument(path);
            let arguments = match setup.0 {
                Tool::BiomeFormatter => vec!["format".to_owned(), format!("--stdin-file-path={path}")],
                _ => vec![format!("--stdin-filepath={path}")],
            };
            return Ok(program.command.args(arguments).stdin(text).succeed()?.stdout_text());
        }
        Ok(text.to_owned())
    }
}
