//! How a text names the changed file, and whether a command there only starts it.

use super::super::names::{has_word, words};

/// A file's name right after one of these is run, checked or copied.
const RUNNERS: &str = "python python3 PYTHON py pytest COPY ADD ruff flake8 black isort mypy pylint";
/// These have a subcommand for that, as in `uv run` or `fastapi dev`.
const LAUNCHERS: &str = "coverage fastapi hatch pdm pipenv poetry ruff streamlit uv";

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Exact,
    /// By a pattern, or by its ending.
    Pattern,
}

/// Each place where a text names the file at `path`.
pub fn places(text: &str, path: &str) -> Vec<(usize, Naming)> {
    let file = path.rsplit('/').next().unwrap_or_default();
    let mut places = Vec::new();
    let mut at = 0;
    for part in text.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"_.*-".contains(letter)) {
        let name = part.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let is_for_compiled_files = text[at + name.len()..].starts_with("[co");
        let fits = match name.split_once('*') {
            Some((start, end)) => !end.is_empty() && file.starts_with(start) && file.ends_with(end),
            None if name.is_empty() && part.starts_with('*') => {
                folders(path).any(|folder| text[..at].ends_with(&format!("{folder}/")))
            }
            None => name == file || name == ".py",
        };
        if fits && !is_for_compiled_files {
            places.push((at, if name == file { Naming::Exact } else { Naming::Pattern }));
        }
        at += part.len();
    }
    places
}

/// The names of the folders on the way to the file.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

/// Whether the command in this line starts the file at this place, and does no more with it.
pub fn is_only_run(line: &str, at: usize) -> bool {
    let before =
        line[..at].trim_end_matches(|letter: char| !letter.is_whitespace() && !"\"'=".contains(letter));
    let command: Vec<&str> = words(before)
        .filter(|word| !matches!(*word, "u" | "O" | "B") && !word.starts_with(char::is_numeric))
        .collect();
    let is_a_runner = match command[..] {
        [.., launcher, "run" | "dev" | "check"] => has_word(LAUNCHERS, launcher),
        [.., "chmod", "x"] | [.., "sys", "executable"] => true,
        // The file is an argument of another script.
        [.., "py"] if before.contains(".py") => false,
        [.., last] => has_word(RUNNERS, last) || last.starts_with("PYTHON_"),
        [] => false,
    };
    // The last word of a pattern for `sed` may be any.
    let is_an_argument = words("awk grep perl sed").any(|tool| has_word(before, tool));
    is_a_runner && !is_an_argument && !before.contains('<')
}
