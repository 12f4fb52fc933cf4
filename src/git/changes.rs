//! Makes a [`Change`], puts one into the work tree, and takes it out again.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Checkout;
use crate::base::failure::usage;
use crate::base::process::Cmd;
use crate::base::text;
use crate::git;
use crate::work::{Author, Change, FileChange, NonTextChange};

/// Past these a change is refused unread. They are far above any policy's limits.
const MAX_DIFF_BYTES: usize = 8 << 20;
const MAX_FILES: usize = 1000;

const NEVER_SOURCE: [&str; 2] = ["--exclude=__pycache__", "--exclude=node_modules"];

const DIFF: [&str; 5] = ["diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"];

impl Checkout {
    /// The change that gives these files these texts. The work tree is not touched.
    pub fn change_from_texts(&self, texts: &[(&str, &str)], author: Author) -> Result<Change> {
        let files: Vec<_> = texts.iter().map(|&(path, text)| (path, text.as_bytes().to_vec())).collect();
        self.change_from_bytes(&files, author)
    }

    pub fn change_from_bytes(&self, files: &[(&str, Vec<u8>)], author: Author) -> Result<Change> {
        self.stage(author, |git| {
            for (path, bytes) in files {
                let entry = git(&["ls-files", "--stage", "--", path]).read()?;
                let mode = if entry.starts_with("100755") { "100755" } else { "100644" };
                let blob =
                    git(&["hash-object", "-w", "--stdin", "--path", path]).stdin(bytes.clone()).read()?;
                git(&["update-index", "--add", "--cacheinfo", mode, &blob, path]).succeed()?;
            }
            Ok(())
        })
    }

    /// The change that a diff makes. The work tree is not touched.
    pub fn change_from_patch(&self, patch: &[u8], author: Author) -> Result<Change> {
        self.stage(author, |git| {
            let applied = git(&["apply", "--cached", "--whitespace=nowarn", "-"]).stdin(patch).run()?;
            if applied.success() {
                return Ok(());
            }
            let message = format!("the patch does not apply: {}", text::one_line(&applied.log(), 300));
            Err(usage(message, "make it with `git diff` against the committed HEAD"))
        })
    }

    /// The change that was made in the work tree. Ignored files and an install's leavings are no part of it.
    pub fn capture(&self, author: Author) -> Result<Change> {
        let paths = self.differing()?.into_iter().filter(|path| !path.ends_with('/'));
        let paths: String = paths.map(|path| path + "\0").collect();
        self.stage(author, |git| {
            git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
                .stdin(paths)
                .succeed()
                .map(drop)
        })
    }

    /// The change from the base commit to any tree or commit that this clone has.
    pub fn change_to(&self, tree: &str, author: Author) -> Result<Change> {
        let diff = |format| self.git.local(DIFF).args([format, self.tree.as_str(), tree]).succeed();
        let raw = git::entries(&diff("-z")?);
        let patch = diff("--patch")?;
        if patch.stdout.len() > MAX_DIFF_BYTES || raw.len() / 2 > MAX_FILES {
            bail!("the change is larger than {} MiB or {MAX_FILES} files", MAX_DIFF_BYTES >> 20);
        }
        let files =
            raw.chunks_exact(2).map(|entry| self.file_change(&entry[0], &entry[1])).collect::<Result<_>>()?;
        let tree = self.git.local(["rev-parse", &format!("{tree}^{{tree}}")]).read()?;
        Ok(Change { files, diff: patch.stdout_text(), tree, author, pull_text: Default::default() })
    }

    /// Makes the work tree that of the change, or with `None` that of the base commit.
    pub fn switch_to(&self, change: Option<&Change>) -> Result<()> {
        self.write_git_pointer()?;
        let mut paths = self.differing()?;
        paths.extend(change.iter().flat_map(|change| change.paths()).map(str::to_owned));
        if paths.is_empty() {
            return Ok(());
        }
        self.git
            .local(["read-tree", "--reset", change.map_or(&self.tree, |change| &change.tree)])
            .succeed()?;
        let tracked: BTreeSet<String> =
            git::entries(&self.git.local(["ls-files", "-z"]).succeed()?).into_iter().collect();
        let (wanted, unwanted): (Vec<&String>, Vec<&String>) =
            paths.iter().partition(|path| tracked.contains(*path));
        for some in unwanted.chunks(200) {
            self.git.local(["clean", "-ffdxq", "--"]).args(some).succeed()?;
        }
        unwanted.iter().for_each(|path| self.remove_empty_folders_above(path));
        let listing: String = wanted.iter().map(|path| format!("{path}\0")).collect();
        self.git.local(["checkout-index", "--force", "-z", "--stdin"]).stdin(listing).succeed()?;
        wanted.iter().try_for_each(|path| self.touch(path))
    }

    /// Makes one path of the work tree that of the base commit again.
    pub fn put_back(&self, path: &str) -> Result<()> {
        self.git.local(["reset", "--quiet", &self.head, "--", path]).succeed()?;
        self.git.local(["clean", "-ffdxq", "--", path]).succeed()?;
        if !self.git.local(["ls-files", "--", path]).read()?.is_empty() {
            self.git.local(["checkout-index", "--force", "--", path]).succeed()?;
        }
        self.touch(path)
    }

    /// Declares what `work` adds or rewrites, such as a generated version file, to be no part of any change.
    pub fn installing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = self.differing()?;
        let result = work();
        let made = self.modified(&["--others", "--modified"])?;
        self.installed.borrow_mut().extend(made.into_iter().filter(|path| !before.contains(path)));
        result
    }

    /// Undoes what `work` does to the files that are not tracked, as a build does to its ignored output.
    /// Installed packages are left as they are.
    pub fn restoring_untracked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let untracked = || -> Result<BTreeSet<String>> {
            let list = self.git.local(["ls-files", "-z", "--others"]).args(NEVER_SOURCE);
            // Only the second shows an empty folder.
            let (files, folders) = (list.succeed()?, list.arg("--directory").succeed()?);
            Ok(git::entries(&files).into_iter().chain(git::entries(&folders)).collect())
        };
        let scratch = tempfile::tempdir_in(&self.folder)?;
        // git does the copying, since it follows no link that `work` may put in the way.
        let saved = |args: &[&str]| {
            self.git.local(args.iter().copied()).env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        let before = untracked()?;
        let files = before.iter().filter(|path| !path.ends_with('/'));
        let files: String = files.map(|path| format!("{path}\0")).collect();
        saved(&["update-index", "--add", "-z", "--stdin"]).stdin(files).succeed()?;

        let result = work();

        let added = Vec::from_iter(&untracked()? - &before);
        for some in added.chunks(200) {
            self.git.local(["clean", "-ffdxq", "--"]).args(some).succeed()?;
        }
        added.iter().for_each(|path| self.remove_empty_folders_above(path));
        saved(&["checkout-index", "--force", "--all"]).succeed()?;
        result
    }

    /// Tracked files that differ from what was last switched to.
    pub fn dirtied(&self) -> Result<BTreeSet<String>> {
        self.modified(&["--modified"])
    }

    /// Names what these paths of the work tree hold now. `None` if no path is given.
    pub fn fingerprint(&self, paths: &[String]) -> Result<Option<String>> {
        let mut parts = Vec::new();
        for path in paths {
            let file = self.root.join(path);
            // A link is not followed, since it may lead anywhere.
            let content = if file.is_file() && !file.is_symlink() {
                text::short_hash([fs_err::read(file)?])
            } else {
                format!("{:?}", fs_err::read_link(file).ok())
            };
            parts.extend([path.clone(), content]);
        }
        Ok((!parts.is_empty()).then(|| text::short_hash(parts)))
    }

    /// Commits a change on top of the base commit.
    pub fn commit(&self, change: &Change, message: &str) -> Result<String> {
        self.commit_as(git::EMAIL, change, message)
    }

    /// Like [`commit`](Self::commit), with another address.
    pub fn commit_as(&self, email: &str, change: &Change, message: &str) -> Result<String> {
        let identity = [("NAME", git::NAME), ("EMAIL", email)];
        let variables = ["AUTHOR", "COMMITTER"]
            .into_iter()
            .flat_map(|role| identity.map(|(part, value)| (format!("GIT_{role}_{part}"), value)));
        self.git.local(["commit-tree", "-p", &self.head, &change.tree]).envs(variables).stdin(message).read()
    }

    /// Paths where the work tree differs from the base commit.
    pub fn differing(&self) -> Result<BTreeSet<String>> {
        let mut paths = self.modified(&["--others", "--modified"])?;
        let staged = self.git.local(["diff-index", "--cached", "--name-only", "-z", &self.tree]).succeed()?;
        paths.extend(git::entries(&staged));
        Ok(paths)
    }

    fn modified(&self, kinds: &[&str]) -> Result<BTreeSet<String>> {
        let listing = self
            .git
            .local(["ls-files", "-z", "--exclude-standard"])
            .args(NEVER_SOURCE)
            .args(kinds)
            .succeed()?;
        let installed = self.installed.borrow();
        Ok(git::entries(&listing).into_iter().filter(|path| !installed.contains(path)).collect())
    }

    /// The repository's code may replace it, and builds read their version through it.
    fn write_git_pointer(&self) -> Result<()> {
        let pointer = self.root.join(".git");
        let _ = fs_err::remove_file(&pointer).or_else(|_| fs_err::remove_dir_all(&pointer));
        Ok(fs_err::write(pointer, format!("gitdir: {}\n", self.git.dir.display()))?)
    }

    fn stage(
        &self,
        author: Author,
        edit: impl FnOnce(&dyn Fn(&[&str]) -> Cmd) -> Result<()>,
    ) -> Result<Change> {
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let git = |args: &[&str]| {
            self.git.local(args.iter().copied()).env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        git(&["read-tree", &self.tree]).succeed()?;
        edit(&git)?;
        self.change_to(&git(&["write-tree"]).read()?, author)
    }

    /// `summary` is `:old-mode new-mode old-blob new-blob status`.
    fn file_change(&self, summary: &str, path: &str) -> Result<FileChange> {
        let fields: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
        let modes = [fields[0], fields[1]];
        let blobs = [fields[2], fields[3]];
        let mut non_text = match modes {
            _ if modes.contains(&"160000") => Some(NonTextChange::Submodule),
            _ if modes.contains(&"120000") => Some(NonTextChange::Symlink),
            ["100644" | "000000", "100755"] | ["100755", "100644"] => Some(NonTextChange::ModeChange),
            _ => None,
        };
        let mut text = |side: usize| -> Result<Option<String>> {
            if !modes[side].starts_with("100") {
                return Ok(None);
            }
            // With the line ends that the work tree gets.
            let show = ["cat-file", "--filters", &format!("--path={path}"), blobs[side]];
            let bytes = self.git.local(show).succeed()?.stdout;
            let is_wide = matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
            let text = if is_wide { text::decode_strictly(&bytes) } else { String::from_utf8(bytes).ok() };
            let text = text.filter(|text| !text.contains('\0'));
            if text.is_none() && non_text.is_none_or(|known| known == NonTextChange::Utf16) {
                non_text = Some(NonTextChange::Binary);
            }
            non_text = non_text.or(is_wide.then_some(NonTextChange::Utf16));
            Ok(Some(text.unwrap_or_default()))
        };
        Ok(FileChange { path: path.to_owned(), before: text(0)?, after: text(1)?, non_text })
    }
}
