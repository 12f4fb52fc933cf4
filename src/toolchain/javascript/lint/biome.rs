//! The repository's own Biome. Its report has changed shape within version 2, so both shapes are read.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::places::{Place, Places};
use super::program::{Program, Texts, diagnostic};
use super::rules::INVALID_SYNTAX;
use super::written_fixes;
use crate::work::Diagnostic;

#[derive(Deserialize)]
struct Reported {
    diagnostics: Vec<Value>,
}

pub fn scan(biome: &Program, texts: &Texts) -> Result<Vec<Diagnostic>> {
    let mut diagnostics = lint(biome, &[], texts)?;
    written_fixes::add(biome, texts, &mut diagnostics, |rule, texts| match rule.strip_prefix("lint/") {
        Some(rule) => lint(biome, &["--write".to_owned(), format!("--only={rule}")], texts).map(drop),
        None => Ok(()),
    })?;
    Ok(diagnostics)
}

pub fn explain(biome: &Program, rule: &str) -> Result<String> {
    biome.command.clone().args(["explain", rule.rsplit('/').next().unwrap_or(rule)]).read()
}

fn lint(biome: &Program, flags: &[String], texts: &Texts) -> Result<Vec<Diagnostic>> {
    let usual =
        ["lint", "--colors=off", "--reporter=json", "--max-diagnostics=none", "--no-errors-on-unmatched"];
    let paths = texts.keys().map(|path| biome.argument(path));
    let output = biome.command.clone().args(usual).args(flags).args(paths).run()?;
    let reported: Reported = biome.report(&output, &output.stdout)?;
    if !output.success() && reported.diagnostics.is_empty() {
        return Err(biome.failure(&output.complaint()));
    }
    let mut diagnostics = Vec::new();
    for entry in &reported.diagnostics {
        let category = entry["category"].as_str().unwrap_or_default();
        let message = entry["description"].as_str().or(entry["message"].as_str()).unwrap_or_default();
        let location = &entry["location"];
        let path =
            biome.path(location["path"]["file"].as_str().or(location["path"].as_str()).unwrap_or_default());
        let is_about_code =
            ["lint/", "suppressions/", "parse", "plugin"].iter().any(|kind| category.starts_with(kind));
        match texts.get(&path).filter(|_| is_about_code) {
            Some(text) => {
                let rule = if category == "parse" { INVALID_SYNTAX } else { category };
                let [start, end] = span(location, &Places::new(text));
                diagnostics.push(diagnostic(rule, message, &path, start, end));
            }
            None if entry["severity"] == "error" || entry["severity"] == "fatal" => {
                return Err(biome.failure(&format!("failed on {path}: {message}")));
            }
            None => {}
        }
    }
    Ok(diagnostics)
}

fn span(location: &Value, places: &Places) -> [Place; 2] {
    let number = |value: &Value| value.as_u64().unwrap_or_default().max(1) as u32;
    [(0, "start"), (1, "end")].map(|(index, name)| match location["span"][index].as_u64() {
        Some(byte) => places.at_byte(byte as usize),
        None => (number(&location[name]["line"]), number(&location[name]["column"])),
    })
}
