use serde::{Deserialize, Serialize};

/// The part of a repository that is one project's. Each folder here is empty for the top, or ends in a slash.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectFolder {
    pub root: String,
    /// The other projects that lie below it.
    pub nested: Vec<String>,
}

impl ProjectFolder {
    pub fn among(root: &str, all: &[String]) -> Self {
        let nested = all.iter().filter(|other| *other != root && other.starts_with(root));
        Self { root: root.to_owned(), nested: nested.cloned().collect() }
    }

    pub fn owns(&self, path: &str) -> bool {
        self.own_path(path).is_some()
    }

    /// One of its own files' path from its root.
    pub fn own_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        let is_nested = self.nested.iter().any(|folder| path.starts_with(folder));
        path.strip_prefix(&self.root).filter(|_| !is_nested)
    }

    /// As JSON has it: `backend`, or `.` for the top.
    pub fn id(&self) -> &str {
        self.root.strip_suffix('/').unwrap_or(".")
    }

    /// As a sentence has it.
    pub fn name(&self) -> &str {
        if self.root.is_empty() { "the top folder" } else { &self.root }
    }
}

/// `a/b/` gives `a/b/`, `a/` and the top folder. So does the file `a/b/c`.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}
