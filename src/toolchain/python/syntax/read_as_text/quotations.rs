//! Searches for the very spelling that a change destroys. This finds a reader however it comes by the file.

use std::collections::BTreeSet;

use super::super::safe::Setting;
use super::super::tree::Node;
use crate::toolchain::analysis::scripts::{has_text_tool, places};
use crate::toolchain::analysis::words::has_any_word;

const SEARCHES: &str =
    "compile count find findall finditer index match partition replace search split startswith sub";
/// A shorter piece, such as `x='`, is found anywhere by chance.
const SHORTEST: usize = 5;

pub fn reader(setting: Setting<'_>) -> Option<&str> {
    let lost = lost_spellings(&setting.old.source, &setting.new.source);
    let quotes = |text: &str| {
        let text = text.replace('\\', "");
        lost.iter().any(|spelling| text.contains(spelling))
    };
    let repository = setting.repository;
    let is_a_search = |line: &str| {
        let searches =
            has_text_tool(line) || line.contains(".replace(") || !places(line, &setting.new.path).is_empty();
        searches && quotes(line) && !setting.old.source.contains(line.trim())
    };
    let mut texts = repository.other_files().chain(repository.documents());
    if let Some((path, _)) = texts.find(|(_, text)| quotes(text) && text.lines().any(is_a_search)) {
        return Some(path);
    }
    let is_searched_for = |text: &Node| {
        let statement = text.statement();
        text.kind() == "string_content"
            && quotes(text.text())
            && !statement.is_docstring()
            && has_any_word(statement.text(), SEARCHES)
    };
    let mut nodes = repository.trees().iter().flat_map(|tree| tree.root().walk());
    nodes.find(is_searched_for).map(|text| text.tree.path.as_str())
}

/// For each line that is gone, its first difference from the likest new line, with the word before that.
fn lost_spellings<'a>(old: &'a str, new: &str) -> BTreeSet<&'a str> {
    let [before, after]: [BTreeSet<&str>; 2] = [old, new].map(|text| text.lines().map(str::trim).collect());
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut lost = BTreeSet::new();
    for line in old.lines().map(str::trim).filter(|line| !after.contains(line)) {
        let shared_with = |other: &&str| {
            let same = line.chars().zip(other.chars()).take_while(|(a, b)| a == b);
            same.map(|(letter, _)| letter.len_utf8()).sum::<usize>()
        };
        let (kept, rest) = line.split_at(after.difference(&before).map(shared_with).max().unwrap_or(0));
        let start =
            kept.trim_end_matches(|letter| !is_in_a_word(letter)).trim_end_matches(is_in_a_word).len();
        let end = if kept.is_empty() {
            line.len()
        } else {
            kept.len() + rest.chars().next().map_or(0, char::len_utf8)
        };
        lost.extend(Some(&line[start..end]).filter(|spelling| spelling.len() >= SHORTEST));
    }
    lost
}
