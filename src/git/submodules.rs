//! Fills each submodule's folder with plain files, so that no git directory lies in the work tree.

use std::path::Path;

use anyhow::Result;

use super::{Checkout, Git, Mirror, Remote};
use crate::base::failure::Failure;
use crate::base::{credentials, private, silence, text};
use crate::git;

const MAX_DEPTH: usize = 4;

/// Returns a note for each submodule that stays empty.
pub fn export(checkout: &Checkout, mirror: &Mirror) -> Result<Vec<String>> {
    let parent_url = checkout.source.url.as_deref().unwrap_or(&mirror.origin);
    let mut export = Export { checkout, mirror, notes: Vec::new() };
    export.below(&checkout.head, Path::new(""), parent_url, 0)?;
    Ok(export.notes)
}

struct Export<'a> {
    checkout: &'a Checkout,
    mirror: &'a Mirror,
    notes: Vec<String>,
}

impl Export<'_> {
    fn below(&mut self, commit: &str, folder: &Path, parent_url: &str, depth: usize) -> Result<()> {
        let store = &self.mirror.git;
        let declared = format!("--blob={commit}:.gitmodules");
        let declared = git::entries(&store.local(["config", "-z", &declared, "--list"]).run()?);
        let settings = || declared.iter().filter_map(|entry| entry.split_once('\n'));
        for entry in git::entries(&store.local(["ls-tree", "-r", "-z", commit]).succeed()?) {
            let link = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'));
            let Some((pinned, path)) = link else { continue };
            let name =
                settings().find_map(|(key, value)| key.strip_suffix(".path").filter(|_| value == path));
            let url = settings().find(|(key, _)| key.strip_suffix(".url") == name).map_or("", |(_, url)| url);
            let folder = folder.join(path);
            let url = absolute_url(parent_url, url);
            credentials::hide_logins(&url);
            match self.one(pinned, &folder, &url) {
                Ok(()) if depth < MAX_DEPTH => self.below(pinned, &folder, &url, depth + 1)?,
                Ok(()) => {}
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => {
                    let why = text::one_line(&error.to_string(), 200);
                    self.notes.push(format!("the submodule {} is left empty: {why}", folder.display()));
                }
            }
        }
        Ok(())
    }

    fn one(&self, commit: &str, folder: &Path, url: &str) -> Result<()> {
        let store = &self.mirror.git;
        let has_commit =
            || store.local(["cat-file", "-e", commit]).run().is_ok_and(|output| output.success());
        let own = self.checkout.source.folder.as_ref().map(|root| root.join(folder));
        if let Some(own) = own.filter(|own| own.join(".git").exists() && !has_commit()) {
            self.fetch(&own.display().to_string(), commit)
                .or_else(|_| crate::base::process::check_interrupted())?;
        }
        if !has_commit() {
            // A repository could otherwise name any other repository on this machine, and read it.
            anyhow::ensure!(Remote::parse(url).is_some(), "it is not checked out, and `{url}` is no remote");
            self.fetch(url, commit)?;
        }
        let tree = self.checkout.root().join(folder);
        let git = Git { dir: store.dir.clone(), tree: Some(tree) };
        let index = private::tempdir()?;
        git.local(["read-tree", "--reset", "-u", commit])
            .env("GIT_INDEX_FILE", index.path().join("index"))
            .succeed()?;
        Ok(())
    }

    fn fetch(&self, url: &str, commit: &str) -> Result<()> {
        // A transfer may take long, so a short question first shows a remote that is silent.
        let list = self.mirror.git.remote(None, ["ls-remote", "--", url, "HEAD"]);
        git::reach(url, &list.timeout(silence::LONGEST))?;
        let wanted = format!("+{commit}:refs/submodules/{commit}");
        let fetch = self.mirror.git.remote(None, ["fetch", "--quiet", "--no-tags", "--", url, &wanted]);
        git::reach(url, &fetch).map(drop)
    }
}

/// git reads `../other` against the parent's own URL.
fn absolute_url(parent: &str, url: &str) -> String {
    let parent = parent.trim_end_matches('/');
    if let Some(rest) = url.strip_prefix("../") {
        let cut = parent.rfind(['/', ':']).map_or(0, |at| at + 1);
        return if rest.starts_with("../") {
            absolute_url(&parent[..cut], rest)
        } else {
            format!("{}{rest}", &parent[..cut])
        };
    }
    url.strip_prefix("./").map_or(url.to_owned(), |rest| format!("{parent}/{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_is_read_against_the_parent() {
        assert_eq!(absolute_url("https://h/o/n.git", "../m.git"), "https://h/o/m.git");
        assert_eq!(absolute_url("git@h:o/n", "../../p/m"), "git@h:p/m");
        assert_eq!(absolute_url("git@h:o/n", "https://x/y"), "https://x/y");
    }
}
