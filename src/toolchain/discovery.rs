//! What holds for finding the projects of any language.

/// Each costs an install. Those with tests go first, and the rest stay part of the project around them.
pub const MOST_PROJECTS: usize = 12;

/// What lies in these is shown or tested by a project, and is none itself.
#[rustfmt::skip]
const NO_PROJECTS: &[&str] = &[
    "example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials", "template", "templates",
    "doc", "docs", "bench", "benchmark", "benchmarks", "test", "tests", "testing", "fixture", "fixtures",
    "__fixtures__", "__tests__", "testdata", "test_data", "test-data",
];

/// What template engines put into a manifest.
const PLACEHOLDERS: &[&str] = &["{{", "{%", "${", "<%"];

/// Why a folder with code and a manifest stays part of the project around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum NoProject {
    #[error("it lies in a hidden folder, or in one for examples, docs or tests")]
    ByItsPlace,
    #[error("it is a template")]
    Template,
    #[error("it is a member of a uv workspace")]
    Member,
    #[error("the project around it has no other code")]
    AllTheCode,
    #[error("it is an import package of the project around it")]
    ImportPackage,
    #[error("it has no tests, and those around it may cover it")]
    NoTests,
    #[error("it has only tests, which may cover the code around it")]
    OnlyTests,
    #[error("it has no lock, and may be a copy of a package or a part of the project around it")]
    NoLock,
    #[error("greenkeep does not know its package manager or its test runner")]
    UnknownTools,
    #[error("a repository has at most {MOST_PROJECTS} of one language")]
    TooMany,
}

/// The folders that have code and a manifest of one language. Each is empty for the top, or ends in a slash.
#[derive(Default)]
pub struct Candidates {
    /// Sorted.
    pub projects: Vec<String>,
    pub others: Vec<(String, NoProject)>,
}

impl Candidates {
    pub fn keep_within_limit(&mut self, has_tests: impl Fn(&str) -> bool) {
        self.projects.sort_by_cached_key(|folder| !has_tests(folder));
        let surplus = self.projects.split_off(self.projects.len().min(MOST_PROJECTS));
        self.others.extend(surplus.into_iter().map(|folder| (folder, NoProject::TooMany)));
        self.projects.sort_unstable();
    }
}

/// Whether a folder is or lies in a hidden one, or one for examples, docs or tests.
pub fn is_set_apart(folder: &str) -> bool {
    folder.split('/').any(|name| name.starts_with('.') || NO_PROJECTS.contains(&name.to_lowercase().as_str()))
}

pub fn has_placeholder(manifest: &str) -> bool {
    PLACEHOLDERS.iter().any(|mark| manifest.contains(mark))
}
