//! What every patcher that adds tests does before it asks a model, and after.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Task;
use crate::base::{credentials, text};
use crate::services::model::{fill, quote};
use crate::toolchain::test_kit::Style;
use crate::workspace::trials::NewTests;

const SAMPLE_LINES: usize = 40;
/// Of a file that the tests join. The rest is there to be read.
const JOINED_LINES: usize = 300;

/// Why no test file in this place could pass the gate, whatever a model wrote in it.
pub fn obstacle(tests: NewTests) -> Result<Option<String>> {
    let placement = tests.placement;
    let starter = tests.kit.tidy(tests.path, &tests.kit.starter(placement, Style::Thorough))?;
    if let Some((_, complaint)) = complaints(tests, &starter)?.first() {
        return Ok(Some(format!(
            "the repository's lint settings refuse any test in {}: {complaint}",
            tests.path
        )));
    }
    let ids: Vec<String> =
        tests.written(&starter).iter().map(|test| format!("{}::{}", tests.path, test.name)).collect();
    let tree = tests.tree(&starter)?;
    let unsteady = tests.steadiness_in(&tests.kit.other_surroundings()?[..2], &tree, &ids)?.unsteady;
    let fault = match unsteady.first() {
        Some((_, why)) => Some(format!("does not pass in isolation: {why}")),
        None if placement.sets_import_path => None,
        None => tests.fault_when_started_plainly(&tree, &ids)?,
    };
    Ok(fault
        .map(|fault| format!("a test in {} that only imports {} {fault}", tests.path, placement.import_name)))
}

/// The part of a prompt that says where the file goes and how it must look. It resets the work tree.
pub fn instructions(task: &Task, tests: NewTests) -> Result<String> {
    let placement = tests.placement;
    let mut style = String::new();
    let bare = tests.kit.tidy(tests.path, &tests.kit.starter(placement, Style::Bare))?;
    let demands: Vec<String> =
        complaints(tests, &bare)?.into_iter().map(|(_, complaint)| complaint).collect();
    tests.workspace.reset()?;
    if !demands.is_empty() {
        let demands = quote("lint", &demands.join("\n"));
        style += &format!("\nThe linter says this of a bare test file. Give it no cause to:\n\n{demands}\n");
    }
    if let Some(old) = &placement.old_tests {
        let head: String = old.text.split_inclusive('\n').take(JOINED_LINES).collect();
        style += &fill(include_str!("prompts/joining.md"), &[("file", &quote(tests.path, &head))]);
    } else if let Some(path) = &placement.sample {
        let sample = tests.workspace.checkout().read(path)?.unwrap_or_default();
        let head: String = sample.split_inclusive('\n').take(SAMPLE_LINES).collect();
        style += &format!("\nImport and write as this test file does:\n\n{}\n", quote(path, &head));
    }
    let place = quote("place", &format!("file: {}\nmodule: {}", placement.path, placement.import_name));
    // The formatter may add lines.
    let lines = (task.context.policy.limits.max_diff_lines * 4 / 5).to_string();
    let guidance = tests.kit.guidance(placement);
    let values = [
        ("place", &*place),
        ("lines", &lines),
        ("language", tests.kit.block_tags()[0]),
        ("guidance", guidance.trim_end()),
        ("style", &style),
    ];
    Ok(fill(include_str!("prompts/test_file.md"), &values))
}

/// What the gate would hold against these tests, by their line in the whole file.
pub fn complaints(tests: NewTests, text: &str) -> Result<Vec<(u32, String)>> {
    let file = tests.file(text)?;
    let Some(old) = &tests.placement.old_tests else {
        return Ok([of_file(tests, &file)?, tests.disturbances(&file)].concat());
    };
    // Lines move, and a message may cite one.
    let gist = |text: &str, (line, complaint): &(u32, String)| {
        let code = text.lines().nth(*line as usize - 1).unwrap_or_default().to_owned();
        (code, complaint.replace(|character: char| character.is_ascii_digit(), ""))
    };
    let known: Vec<_> =
        of_file(tests.whole_file(), &old.text)?.iter().map(|it| gist(&old.text, it)).collect();
    let mut all = of_file(tests.whole_file(), &file)?;
    for known in known {
        if let Some(index) = all.iter().position(|complaint| gist(&file, complaint) == known) {
            all.remove(index);
        }
    }
    all.extend(tests.disturbances(&file));
    Ok(all)
}

fn of_file(tests: NewTests, file: &str) -> Result<Vec<(u32, String)>> {
    let toolchain = &tests.workspace.toolchain;
    tests.workspace.apply(&tests.tree(file)?)?;
    let lint = toolchain
        .linter_for(tests.path)
        .map(|linter| linter.scan(&[tests.path]))
        .transpose()?
        .unwrap_or_default();
    let mut all: Vec<_> = lint
        .into_iter()
        .map(|diagnostic| (diagnostic.line, format!("{} {}", diagnostic.rule, diagnostic.message)))
        .collect();
    all.extend(tests.kit.missing_dependency(tests.placement, file));
    let comments = toolchain.syntax().map(|syntax| syntax.comments(file)).unwrap_or_default();
    let silencing = comments.iter().filter(|comment| !comment.directives.is_empty());
    all.extend(silencing.map(|comment| (comment.line, "a comment silences a tool".to_owned())));
    let secrets =
        (1..).zip(file.lines()).filter_map(|(number, line)| Some((number, credentials::in_line(line, "")?)));
    all.extend(secrets.map(|(line, what)| (line, format!("it holds {what}"))));
    all.extend(
        tests
            .machine_paths(file)
            .into_iter()
            .map(|line| (line, "it holds a path of this machine".to_owned())),
    );
    Ok(all)
}

/// `line 3: …; line 9: …`
pub fn describe(complaints: &[(u32, String)]) -> String {
    let distinct: BTreeSet<&(u32, String)> = complaints.iter().collect();
    text::list(distinct.into_iter().map(|(line, complaint)| format!("line {line}: {complaint}")), 8)
}
