use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const PYPROJECT: &str = "[project]\nname = \"sample\"\nversion = \"1\"\ndescription = \"A sample\"\n\
                         urls = { Repository = \"https://example.invalid\" }\nrequires-python = \">=3.10\"\n";

/// A real git repository. Every `file` is committed.
pub struct Repo {
    root: PathBuf,
    _folder: TempDir,
}

impl Repo {
    pub fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        std::fs::create_dir(&root).unwrap();
        let repo = Self { root, _folder: folder };
        repo.git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// A project that needs no build.
    pub fn python() -> Self {
        Self::named("sample").file("pyproject.toml", PYPROJECT)
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        self.commit_file(path, text);
        self
    }

    pub fn commit_file(&self, path: &str, text: &str) {
        self.write(path, text);
        self.commit(&format!("Write {path}"));
    }

    /// Leaves the file uncommitted.
    pub fn write(&self, path: &str, text: &str) {
        let file = self.root.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    /// The diff of edits, each a path, a text that occurs once in it, and its replacement.
    pub fn patch(&self, edits: &[(&str, &str, &str)]) -> String {
        for (path, old, new) in edits {
            let text = self.read(path);
            assert_eq!(text.matches(old).count(), 1, "{old:?} must occur once in {path}");
            self.write(path, &text.replace(old, new));
        }
        let diff = self.git(&["diff"]);
        self.git(&["checkout", "-q", "."]);
        diff
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"])
            .args(args)
            .current_dir(&self.root)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root, as an argument.
    pub fn path(&self) -> &str {
        self.root.to_str().unwrap()
    }
}
