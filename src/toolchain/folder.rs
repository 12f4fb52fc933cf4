//! Which of a repository's files are one project's.

use serde::{Deserialize, Serialize};

use super::{javascript, python};

/// The part of a repository that is one project's. Each folder here is empty for the top, or ends in a slash.
///
/// JavaScript projects and all others form two families, which may share folders.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectFolder {
    pub root: String,
    /// The other projects of its family that lie below it.
    pub nested: Vec<String>,
    /// It was found as a JavaScript project, whatever else its folder holds.
    #[serde(default)]
    pub is_javascript: bool,
    /// The projects of the other family.
    #[serde(default)]
    pub other_family: Vec<String>,
}

impl ProjectFolder {
    /// Sorted by folder. Where two share one, the JavaScript project comes second.
    pub fn all(javascript: &[String], others: &[String]) -> Vec<Self> {
        let mut projects = Vec::new();
        for (family, other_family, is_javascript) in [(others, javascript, false), (javascript, others, true)]
        {
            for root in family {
                let nested = family.iter().filter(|other| *other != root && other.starts_with(root));
                projects.push(Self {
                    root: root.clone(),
                    nested: nested.cloned().collect(),
                    is_javascript,
                    other_family: other_family.to_vec(),
                });
            }
        }
        projects.sort_by(|a, b| a.root.cmp(&b.root));
        projects
    }

    pub fn owns(&self, path: &str) -> bool {
        self.own_path(path).is_some()
    }

    /// One of its own files' path from its root.
    pub fn own_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        let is_nested = self.nested.iter().any(|folder| path.starts_with(folder));
        path.strip_prefix(&self.root).filter(|_| !is_nested && !self.leaves_to_other_family(path))
    }

    /// A file that lies in a project of each family goes by its language, and otherwise to the inner project.
    fn leaves_to_other_family(&self, path: &str) -> bool {
        let around = self.other_family.iter().filter(|folder| path.starts_with(*folder));
        let Some(other) = around.max_by_key(|folder| folder.len()) else { return false };
        if javascript::is_its_file(path) {
            !self.is_javascript
        } else if python::is_its_file(path) || *other == self.root {
            self.is_javascript
        } else {
            other.len() > self.root.len()
        }
    }

    /// Whether it is a JavaScript project in the folder of another project.
    pub fn is_second_in_folder(&self) -> bool {
        self.is_javascript && self.other_family.contains(&self.root)
    }

    /// As JSON has it: `backend`, or `.` for the top. The second project in a folder goes by its manifest.
    pub fn id(&self) -> String {
        if self.is_second_in_folder() {
            return format!("{}package.json", self.root);
        }
        self.root.strip_suffix('/').unwrap_or(".").to_owned()
    }

    /// As a sentence has it.
    pub fn name(&self) -> String {
        let folder = if self.root.is_empty() { "the top folder" } else { &self.root };
        if self.is_second_in_folder() {
            format!("{folder} ({})", javascript::STACK)
        } else {
            folder.to_owned()
        }
    }
}

/// `a/b/` gives `a/b/`, `a/` and the top folder. So does the file `a/b/c`.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// The path that `relative` has when `file` names it. `None` if it leaves the repository.
pub fn beside(file: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_is_resolved_from_a_file_or_a_folder() {
        assert_eq!(beside("a/b/c.txt", "..\\d//./e").unwrap(), "a/d/e");
        assert_eq!(beside("a/", "b").unwrap(), "a/b");
        assert_eq!(beside("", "b").unwrap(), "b");
        assert_eq!(beside("a.txt", "../b"), None);
    }

    #[test]
    fn each_file_has_one_owner_where_two_languages_share_folders() {
        let folders = |names: [&str; 2]| names.map(str::to_owned);
        let projects = ProjectFolder::all(&folders(["", "web/"]), &folders(["", "api/"]));
        assert_eq!(
            Vec::from_iter(projects.iter().map(ProjectFolder::id)),
            [".", "package.json", "api", "web"]
        );
        for (owner, paths) in [
            (".", "a.py README.md pyproject.toml web/build.py web/requirements.txt tests/data.json"),
            ("package.json", "a.ts package-lock.json tsconfig.app.json .mocharc.yml api/static/a.js"),
            ("api", "api/a.py api/README.md"),
            ("web", "web/a.tsx web/package.json web/README.md web/a.css"),
        ] {
            for path in paths.split(' ') {
                let owners = projects.iter().filter(|project| project.owns(path));
                assert_eq!(Vec::from_iter(owners.map(ProjectFolder::id)), [owner], "{path}");
            }
        }
    }

    #[test]
    fn a_file_with_no_project_of_its_language_goes_to_the_project_around_it() {
        let projects = ProjectFolder::all(&["web/".to_owned()], &["api/".to_owned()]);
        assert!(projects[0].owns("api/static/a.js") && projects[1].owns("web/build.py"));
    }
}
