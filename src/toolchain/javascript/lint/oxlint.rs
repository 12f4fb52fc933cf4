//! oxlint: the repository's own, or a pinned one for code that has no linter. It parses TypeScript and JSX by
//! itself, so the pinned one needs none of the project's packages.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use serde::Deserialize;

use super::places::Places;
use super::program::{Program, Report, Texts, diagnostic};
use super::rules::{INVALID_SYNTAX, UNUSED_DIRECTIVE};
use super::written_fixes;
use crate::toolchain::javascript::JavaScript;
use crate::work::Diagnostic;

pub const PINNED: &str = "oxlint@1.99.0";

/// Its rules for correctness, without those that flag ordinary code, such as Chai's `expect(a).to.be.true`.
pub const PINNED_SETTINGS: &str = include_str!("oxlintrc.json");

/// oxlint only suggests a fix for these, and the gate knows when it is safe.
const PROVABLE_SUGGESTIONS: [&str; 2] = ["no-debugger", "no-extra-boolean-cast"];

#[derive(Deserialize)]
struct Reported {
    diagnostics: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// `unicorn(no-useless-spread)`
    code: Option<String>,
    message: String,
    help: Option<String>,
    url: Option<String>,
    #[serde(default)]
    filename: String,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    span: Span,
}

#[derive(Deserialize)]
struct Span {
    offset: usize,
    length: usize,
}

pub fn scan_with_pinned(
    javascript: &JavaScript,
    texts: &Texts,
    report: &mut Report,
) -> Result<Vec<Diagnostic>> {
    let package = javascript.tools.get("oxlint", &[PINNED])?.join("oxlint");
    let mut oxlint = Program::new(javascript, &package, "oxlint", &javascript.context.folder.root)?;
    let mut settings = tempfile::Builder::new().suffix(".json").tempfile_in(oxlint.context.scratch())?;
    settings.write_all(PINNED_SETTINGS.as_bytes())?;
    oxlint.command = oxlint.command.args(["--disable-nested-config", "--config"]).arg(settings.path());
    report.linters.insert(oxlint.name.clone());
    scan(&oxlint, texts, report)
}

pub fn scan(oxlint: &Program, texts: &Texts, report: &mut Report) -> Result<Vec<Diagnostic>> {
    let mut diagnostics = Vec::new();
    for entry in lint(oxlint, &[], texts)? {
        let path = oxlint.path(&entry.filename);
        let Some(text) = texts.get(&path) else {
            return Err(oxlint.failure(&format!("failed: {}", entry.message)));
        };
        let rule = entry.rule();
        // Where there are two, the first often only shows the declaration that the second misuses.
        let is_about_the_last = rule.ends_with("-assign");
        let label = if is_about_the_last { entry.labels.last() } else { entry.labels.first() };
        let bytes = label.map_or([0, 0], |Label { span }| [span.offset, span.offset + span.length]);
        let [start, end] = bytes.map(|byte| Places::new(text).at_byte(byte));
        diagnostics.push(diagnostic(&rule, &entry.message, &path, start, end));
        let parts: Vec<String> = [entry.help, entry.url].into_iter().flatten().collect();
        report
            .explanations
            .entry(rule)
            .or_insert_with(|| format!("Its advice in one such place: {}", parts.join("\n")));
    }
    let short_name = |rule: &str| rule.rsplit('/').next().unwrap_or(rule).to_owned();
    let rules: BTreeSet<String> = diagnostics.iter().map(|diagnostic| short_name(&diagnostic.rule)).collect();
    written_fixes::add(oxlint, texts, &mut diagnostics, |rule, texts| {
        // A rule that is named on the command line loses its options, so the others are turned off instead.
        let is_other = |other: &&String| {
            ![&short_name(rule), INVALID_SYNTAX, UNUSED_DIRECTIVE].contains(&other.as_str())
        };
        let mut flags: Vec<String> =
            rules.iter().filter(is_other).map(|other| format!("--allow={other}")).collect();
        flags.push("--fix".to_owned());
        flags.extend(PROVABLE_SUGGESTIONS.contains(&rule).then(|| "--fix-suggestions".to_owned()));
        lint(oxlint, &flags, texts).map(drop)
    })?;
    Ok(diagnostics)
}

fn lint(oxlint: &Program, flags: &[String], texts: &Texts) -> Result<Vec<Entry>> {
    let paths = texts.keys().map(|path| oxlint.argument(path));
    let output = oxlint.command.clone().arg("--format=json").args(flags).args(paths).run()?;
    // A sentence comes before the report if the settings ignore all of the files.
    let start = output.stdout.iter().position(|&byte| byte == b'{').unwrap_or_default();
    Ok(oxlint.report::<Reported>(&output, &output.stdout[start..])?.diagnostics)
}

impl Entry {
    /// As its settings name it: `no-debugger`, or `unicorn/no-useless-spread`.
    fn rule(&self) -> String {
        match self.code.as_deref().and_then(|code| code.strip_suffix(')')?.split_once('(')) {
            Some(("eslint", name)) => name.to_owned(),
            // An error of TypeScript's grammar has a number in place of a name.
            Some((plugin, name)) if name.parse::<u32>().is_err() => {
                format!("{}/{name}", plugin.trim_start_matches("eslint-plugin-").trim_end_matches("-eslint"))
            }
            None if self.message.starts_with("Unused ") => UNUSED_DIRECTIVE.to_owned(),
            _ => INVALID_SYNTAX.to_owned(),
        }
    }
}
