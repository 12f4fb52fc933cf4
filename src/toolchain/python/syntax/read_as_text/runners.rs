//! Commands that only start a Python file.

use super::super::names::{has_word, words};

/// A file's name right after one of these is run, checked or copied.
const RUNNERS: &str = "python python3 PYTHON py pytest COPY ADD ruff flake8 black isort mypy pylint";
/// These have a subcommand for that, as in `uv run` or `fastapi dev`.
const LAUNCHERS: &str = "coverage fastapi hatch pdm pipenv poetry ruff streamlit uv";
/// Every argument of these is checked or copied.
const TAKE_MANY: [&str; 8] = ["ADD ", "COPY ", "black ", "flake8 ", "isort ", "mypy ", "pylint ", "ruff "];

/// Whether the command in this line starts the file at this place, and does no more with it.
pub fn is_only_run(line: &str, at: usize) -> bool {
    let before =
        line[..at].trim_end_matches(|letter: char| !letter.is_whitespace() && !"\"'=".contains(letter));
    let command: Vec<&str> = words(before)
        .filter(|word| !matches!(*word, "u" | "O" | "B") && !word.starts_with(char::is_numeric))
        .collect();
    let is_a_runner = match command[..] {
        [.., launcher, "run" | "dev" | "check"] => has_word(LAUNCHERS, launcher),
        [.., "chmod", "x"] | [.., "sys", "executable"] | [.., "FLASK_APP"] | [.., "flask", "app"] => true,
        _ if takes_every_file(before) => true,
        // The file is an argument of another script.
        [.., "py"] if before.contains(".py") => false,
        [.., last] => has_word(RUNNERS, last) || last.starts_with("PYTHON_"),
        [] => false,
    };
    // The last word of a pattern for `sed` may be any.
    let is_an_argument = words("awk grep perl sed").any(|tool| has_word(before, tool));
    is_a_runner && !is_an_argument && !before.contains('<') && !before.ends_with(" - ")
}

fn takes_every_file(command: &str) -> bool {
    let command = command
        .trim_start_matches([' ', '\t', '-'])
        .trim_start_matches("run: ")
        .replace("$(git ls-files", "");
    TAKE_MANY.iter().any(|tool| command.starts_with(tool))
        && !command.contains(['|', '&', ';', '`', '(', '\n'])
}
