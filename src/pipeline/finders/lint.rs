use std::collections::HashMap;

use anyhow::Result;

use super::{Found, untested_fixes};
use crate::base::text;
use crate::pipeline::context::Context;
use crate::toolchain::Linter;
use crate::work::{Diagnostic, Finding, Kind, Subject, Worth, ownership};

pub fn find(context: &Context, found: &mut Found) -> Result<()> {
    context.workspace.toolchain.linters.iter().try_for_each(|linter| find_with(context, &**linter, found))
}

fn find_with(context: &Context, linter: &dyn Linter, found: &mut Found) -> Result<()> {
    let checkout = context.workspace.checkout();
    let is_own = |path: &str| linter.covers(path) && context.workspace.folder().owns(path);
    let mut diagnostics = linter.scan(&[])?;
    diagnostics.retain(|diagnostic| is_own(&diagnostic.path));
    let foreign = crate::git::ownership::foreign(
        checkout,
        diagnostics.iter().map(|diagnostic| diagnostic.path.as_str()),
    )?;
    // A file that is too large or not UTF-8 gets no findings, which does not make it clean.
    for path in checkout.files()?.iter().filter(|path| is_own(path) && !ownership::has_foreign_name(path)) {
        if let Err(error) = checkout.read(path) {
            found.leave_unchecked(Kind::Lint, format!("{path} was not linted: {}", error.root_cause()));
        }
    }
    let first = found.findings.len();
    for of_file in
        diagnostics.chunk_by(|a, b| a.path == b.path).filter(|in_file| !foreign.contains(&in_file[0].path))
    {
        let source = checkout.read(&of_file[0].path)?.unwrap_or_default();
        let mut of_source = findings(&checkout.source.identity, &source, of_file);
        let path = &of_file[0].path;
        let is_product =
            !context.workspace.toolchain.looks_like_test(path) && !ownership::is_peripheral(path);
        for (finding, is_crash) in of_source.iter_mut().zip(linter.likely_crashes(&source, of_file)) {
            finding.is_likely_crash = is_crash && is_product;
            finding.worth = match linter.worth(&finding.rule) {
                worth if !is_product => worth.min(Worth::Cosmetic),
                _ if is_crash => Worth::Danger,
                worth => worth,
            };
        }
        found.findings.extend(of_source);
    }
    untested_fixes::mark(context, &mut found.findings[first..])
}

/// An id holds no line number. It holds the count of its twins, so that none inherits another's attempts.
/// A person's no does pass on: see `pipeline::refusals`.
pub fn findings(repository: &str, source: &str, diagnostics: &[Diagnostic]) -> Vec<Finding> {
    let places = places(source);
    let key = |diagnostic: &Diagnostic| {
        let (scope, line) = places.get(diagnostic.line as usize - 1).copied().unwrap_or_default();
        [&diagnostic.rule, scope, line, &diagnostic.message_without_numbers()].join("\n")
    };
    let mut twins = HashMap::<String, (u32, u32)>::new();
    diagnostics.iter().for_each(|diagnostic| twins.entry(key(diagnostic)).or_default().1 += 1);
    let finding = |diagnostic: &Diagnostic| {
        let key = key(diagnostic);
        let (index, count) = twins.entry(key.clone()).or_default();
        *index += 1;
        let identity = [diagnostic.path.as_str(), &key, &format!("{index} of {count}")];
        Finding {
            path: Some(diagnostic.path.clone()),
            line: Some(diagnostic.line),
            title: text::headline(&diagnostic.message, 200),
            serious: diagnostic.serious,
            ..Finding::new(
                repository,
                Kind::Lint,
                &diagnostic.rule,
                &identity,
                Subject::Lint(diagnostic.clone()),
            )
        }
    };
    diagnostics.iter().map(finding).collect()
}

/// For each line, how the outermost block around it begins, and its own text.
pub fn places(source: &str) -> Vec<(&str, &str)> {
    let mut scope = "";
    let place = |line| {
        if str::starts_with(line, char::is_alphabetic) {
            scope = str::split(line, ['(', ':', '=']).next().unwrap_or_default();
        }
        (if str::starts_with(line, char::is_whitespace) { scope } else { "" }, str::trim(line))
    };
    source.lines().map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(source: &str) -> Vec<String> {
        let marked = (1..).zip(source.lines()).filter(|(_, line)| line.contains("bad"));
        let diagnostic = |(line, _)| Diagnostic {
            rule: "X1".into(),
            message: format!("bad on line {line}"),
            path: "a.py".into(),
            line,
            end_line: line,
            column: 1,
            serious: false,
            fix: None,
        };
        findings("repo", source, &marked.map(diagnostic).collect::<Vec<_>>())
            .into_iter()
            .map(|finding| finding.id)
            .collect()
    }

    #[test]
    fn an_id_survives_edits_elsewhere() {
        assert_eq!(ids("def f(a):\n    bad\n"), ids("import os\n\ndef f(a, b):\n    good\n    bad\n"));
    }

    #[test]
    fn a_twin_has_its_own_id_and_inherits_no_attempts() {
        let both = ids("def f():\n    bad\n    bad\n");
        let one = ids("def f():\n    bad\n");
        assert!(both[0] != both[1] && !both.contains(&one[0]));
    }
}
