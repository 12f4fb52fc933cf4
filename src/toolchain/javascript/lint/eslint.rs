//! The repository's own ESLint, with flat settings or an `.eslintrc`.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::places::Places;
use super::program::{Program, Report, Texts, diagnostic};
use super::rules::{INVALID_SYNTAX, UNUSED_DIRECTIVE};
use crate::work::{Diagnostic, Edit};

#[derive(Deserialize)]
struct Reported {
    results: Vec<File>,
    metadata: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    message: String,
    #[serde(default)]
    fatal: bool,
    line: Option<u32>,
    column: Option<u32>,
    end_line: Option<u32>,
    end_column: Option<u32>,
    fix: Option<Fix>,
}

#[derive(Deserialize)]
struct Fix {
    /// In UTF-16 units. It starts at -1 to take away the byte order mark.
    range: (i64, i64),
    text: String,
}

pub fn scan(eslint: &Program, is_flat: bool, texts: &Texts, report: &mut Report) -> Result<Vec<Diagnostic>> {
    // Not on stdout, where the settings and the plugins may print too.
    let folder = tempfile::tempdir_in(eslint.context.scratch())?;
    let file = folder.path().join("eslint.json");
    let command = eslint.command.clone().env("ESLINT_USE_FLAT_CONFIG", is_flat.to_string());
    let command = command.args(["--no-color", "--format=json-with-metadata", "--output-file"]).arg(&file);
    let output = command.args(texts.keys().map(|path| eslint.argument(path))).run()?;
    let reported: Reported = eslint.report(&output, &fs_err::read(file).unwrap_or_default())?;

    let mut diagnostics = Vec::new();
    for file in reported.results {
        let path = eslint.path(&file.file_path);
        let Some(text) = texts.get(&path) else {
            return Err(eslint.failure(&format!("reported on {path}, which it was not given")));
        };
        let places = Places::new(text);
        diagnostics.extend(file.messages.iter().filter_map(|message| message.diagnostic(&path, &places)));
    }
    for Diagnostic { rule, .. } in &diagnostics {
        let docs = &reported.metadata["rulesMeta"][rule]["docs"];
        let parts: Vec<&str> =
            [&docs["description"], &docs["url"]].into_iter().filter_map(Value::as_str).collect();
        report.explanations.insert(rule.clone(), parts.join("\n"));
    }
    Ok(diagnostics)
}

impl Message {
    /// `None` for a remark that is not about the code, such as that the settings ignore the file.
    fn diagnostic(&self, path: &str, places: &Places) -> Option<Diagnostic> {
        let rule = match &self.rule_id {
            // A comment names a rule of a plugin that these settings do not load.
            Some(_) if self.message.starts_with("Definition for rule") => return None,
            Some(rule) => rule.as_str(),
            None if self.fatal => INVALID_SYNTAX,
            None if self.message.starts_with("Unused eslint-") => UNUSED_DIRECTIVE,
            None => return None,
        };
        let start = (self.line.unwrap_or(1), self.column.unwrap_or(1));
        let end = self.end_line.zip(self.end_column).unwrap_or(start);
        let [start, end] = [start, end].map(|place| places.at_javascript_place(place));
        let is_about_line_ends = rule.ends_with("linebreak-style") || rule == "prettier/prettier";
        let edit = self.fix.as_ref().and_then(|Fix { range, text }| {
            let text = if is_about_line_ends { text.clone() } else { places.with_line_ends(text) };
            Some(Edit { start: places.at_unit(range.0)?, end: places.at_unit(range.1)?, text })
        });
        let fix = edit.filter(|edit| edit.start <= edit.end).map(|edit| vec![edit]);
        Some(Diagnostic { fix, ..diagnostic(rule, &self.message, path, start, end) })
    }
}
