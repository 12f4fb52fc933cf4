//! Which files are test code: the tests, their snapshots and helpers, and the runner's settings.

use std::collections::BTreeSet;

use crate::toolchain::TestFiles;
use crate::toolchain::javascript::TEST_NAMES;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
/// Wherever they are, they hold nothing else.
const HELPER_FOLDERS: &[&str] = &["__fixtures__", "__mocks__", "__snapshots__", "__tests__"];
/// `src/testing/` may be shipped code, so these count only around a test that ran.
const TEST_FOLDERS: &[&str] = &["spec", "specs", "test", "testing", "tests"];
const RUNNER_SETTINGS: &[&str] =
    &[".mocharc.", "jest.config.", "node.config.", "vite.config.", "vitest.config.", "vitest.workspace."];
const SET_UP_FILES: &[&str] =
    &["jest.setup.", "setupTests.", "test-setup.", "vitest-setup.", "vitest.setup."];
/// They decide how the tests' code is compiled.
const COMPILER_SETTINGS: &[&str] = &[".babelrc", ".swcrc", "babel.config.", "tsconfig."];

pub fn is_source(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(stem, extension)| EXTENSIONS.contains(&extension) && !stem.ends_with(".d"))
}

pub fn looks_like_test(path: &str) -> bool {
    TEST_NAMES.matches(path)
}

fn is_named(path: &str, beginnings: &[&str]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    beginnings.iter().any(|beginning| name.starts_with(beginning))
}

pub fn is_runner_settings(path: &str) -> bool {
    is_named(path, RUNNER_SETTINGS)
}

/// `commands` are the test and build commands, which may name files of their own.
pub fn defines_tests(path: &str, commands: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_in_a_command = commands.split([' ', '=', '/', '"', '\'']).any(|word| word == name);
    ["package.json", "pnpm-workspace.yaml"].contains(&name)
        || [RUNNER_SETTINGS, SET_UP_FILES, COMPILER_SETTINGS].iter().any(|names| is_named(path, names))
        || is_in_a_command && !looks_like_test(path)
}

/// `collected` are the files in which a runner found tests. A module may hold its own tests, and is still source.
pub fn among<'a>(all: &BTreeSet<String>, collected: impl Iterator<Item = &'a str>, root: &str) -> TestFiles {
    let mut files: BTreeSet<String> = collected.map(str::to_owned).collect();
    let mut folders = BTreeSet::from(["test/", "tests/"].map(|name| format!("{root}{name}")));
    for path in all {
        let names =
            if files.contains(path) { &[HELPER_FOLDERS, TEST_FOLDERS][..] } else { &[HELPER_FOLDERS] };
        let above = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        let named =
            above.filter(|folder| names.concat().contains(&folder.rsplit('/').next().unwrap_or(folder)));
        folders.extend(named.map(|folder| format!("{folder}/")));
    }
    let serves_tests = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        [".test.", ".spec.", ".test-d.", ".snap"].iter().any(|part| name.contains(part))
            || is_runner_settings(path) && !name.starts_with("vite.")
            || is_named(path, SET_UP_FILES)
    };
    files.extend(all.iter().filter(serves_tests).cloned());
    TestFiles { files, folders }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_helpers_and_settings_are_test_code_and_a_shipped_folder_is_not() {
        let tests =
            ["a/spec/one.js", "a/spec/helper.js", "src/__mocks__/fs.js", "b.js.snapshot", "jest.config.ts"];
        let source = ["src/testing/render.js", "src/contest.js", "vite.config.ts"];
        let all = tests.iter().chain(&source).map(|path| (*path).to_owned()).collect();
        let found = among(&all, ["a/spec/one.js"].into_iter(), "");
        assert_eq!(tests.map(|path| found.contains(path)), [true; 5]);
        assert_eq!(source.map(|path| found.contains(path)), [false; 3]);
    }
}
