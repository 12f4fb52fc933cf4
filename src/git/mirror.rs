//! A bare copy of a repository in the cache, so that a run fetches only what is new.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::File;

use super::{Git, Login, Source};
use crate::base::failure::{Failure, problem};
use crate::base::process::Cmd;
use crate::base::{folder, silence};
use crate::git;

const LOCK: &str = "greenkeep.lock";

#[derive(Clone)]
pub struct Mirror {
    pub git: Git,
    /// Where it fetches from: the user's checkout or a URL.
    pub origin: String,
    pub login: Option<Login>,
    /// The origin's HEAD when it was last asked.
    pub head: String,
    /// The branch that HEAD names, unless it is detached.
    pub branch: Option<String>,
    /// The origin's tags. They decide the version of many packages.
    pub tags: String,
}

impl Mirror {
    /// Follows the user's committed HEAD if there is a checkout, and the remote's default branch otherwise.
    pub fn of_checkout(repo_cache: &Path, source: &Source) -> Result<Self> {
        let folder = source.folder.as_ref().map(|folder| folder.display().to_string());
        Self::fetch(repo_cache, &folder.or(source.url.clone()).unwrap_or_default(), None)
    }

    /// Asks `origin` for its HEAD first, and fetches only if that or a tag is new.
    pub fn fetch(repo_cache: &Path, origin: &str, login: Option<Login>) -> Result<Self> {
        let git = Git::bare(repo_cache.join("mirror"));
        let mut mirror = Self {
            git,
            origin: origin.to_owned(),
            login,
            head: String::new(),
            branch: None,
            tags: String::new(),
        };
        mirror.update()?;
        if !mirror.is_readable()? {
            mirror.repair()?;
        }
        Ok(mirror)
    }

    /// Brings `head`, `branch` and `tags` up to date.
    pub fn update(&mut self) -> Result<()> {
        let _lock = self.lock()?;
        match self.refresh() {
            Err(error) if !error.is_interruption() && self.is_damaged()? => self.rebuild(),
            result => result,
        }
    }

    /// Fetches everything anew if the mirror is damaged, and says whether it was. The check reads every object, so
    /// call it only after git has failed.
    pub fn repair(&mut self) -> Result<bool> {
        let _lock = self.lock()?;
        let is_damaged = self.is_damaged()?;
        if is_damaged {
            self.rebuild()?;
        }
        Ok(is_damaged)
    }

    /// Runs may overlap, and git does not queue for its own locks.
    fn lock(&self) -> Result<File> {
        fs_err::create_dir_all(&self.git.dir)?;
        let lock = File::create(self.file(LOCK))?;
        lock.lock()?;
        Ok(lock)
    }

    /// A quick look at what is read from the mirror itself: the commits, and the head's tree.
    fn is_readable(&self) -> Result<bool> {
        let commits = self.git.local(["rev-list", "--quiet", "refs/heads/base", "--"]).run()?;
        Ok(commits.success() && self.git.local(["ls-tree", "-r", "-d", &self.head]).run()?.success())
    }

    fn is_damaged(&self) -> Result<bool> {
        let has_fetched = self.file("greenkeep.refs").exists();
        let fsck = self.git.local(["fsck", "--no-dangling"]).args(has_fetched.then_some("refs/heads/base"));
        Ok(!fsck.run()?.success())
    }

    fn rebuild(&mut self) -> Result<()> {
        tracing::warn!("the cached copy of {} is damaged, so it is fetched again", self.origin);
        for path in folder::entries(&self.git.dir).into_iter().filter(|path| !path.ends_with(LOCK)) {
            if path.is_dir() { fs_err::remove_dir_all(path) } else { fs_err::remove_file(path) }?;
        }
        self.refresh()
    }

    fn refresh(&mut self) -> Result<()> {
        if !self.file("objects").exists() {
            self.git.local(["init", "--quiet", "--bare", "--template="]).succeed()?;
        }
        // It goes before every transfer, and so shows a remote that is silent over any protocol.
        let list = self.command(&["ls-remote", "--symref"], &["HEAD", "refs/tags/*"]);
        let refs = git::reach(&self.origin, &list.timeout(silence::LONGEST))?.stdout_text();
        let of_head = || refs.lines().filter_map(|line| line.strip_suffix("\tHEAD"));
        self.branch = of_head().find_map(|line| line.strip_prefix("ref: refs/heads/")).map(str::to_owned);
        self.tags = refs.lines().filter(|line| line.contains("\trefs/tags/")).collect::<Vec<_>>().join("\n");
        let Some(head) = of_head().find(|line| !line.starts_with("ref: ")) else {
            return Err(problem(format!("{} has no commit", self.origin), "commit something first"));
        };
        self.head = head.to_owned();
        if fs_err::read_to_string(self.file("greenkeep.refs")).is_ok_and(|fetched| fetched == refs) {
            return Ok(());
        }
        self.clear_stale_locks();
        let fetch = ["fetch", "--quiet", "--force", "--prune", "--update-shallow", "--no-write-fetch-head"];
        git::reach(
            &self.origin,
            &self.command(&fetch, &["+HEAD:refs/heads/base", "+refs/tags/*:refs/tags/*"]),
        )?;
        let fetched = self.git.local(["rev-parse", "refs/heads/base"]).read()?;
        // The origin may have moved between the two questions.
        fs_err::write(self.file("greenkeep.refs"), if fetched == self.head { &refs } else { "" })?;
        self.head = fetched;
        Ok(())
    }

    fn command(&self, command: &[&str], refs: &[&str]) -> Cmd {
        let args = [command, &["--", &self.origin], refs].concat();
        self.git.remote(self.login.as_ref(), args)
    }

    /// What a killed fetch left. No other fetch runs, since this one holds the mirror's lock.
    fn clear_stale_locks(&self) {
        for name in ["shallow.lock", "packed-refs.lock", "refs/heads/base.lock"] {
            let _ = fs_err::remove_file(self.file(name));
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.git.dir.join(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Checkout;

    #[test]
    fn a_mirror_heals_whichever_of_its_files_is_damaged_or_gone() {
        let folder = tempfile::tempdir().unwrap();
        let origin = folder.path().join("origin");
        fs_err::create_dir(&origin).unwrap();
        fs_err::write(origin.join("a.txt"), "text").unwrap();
        for line in ["init", "add a.txt", "-c user.name=a -c user.email=a@example.org commit -m first"] {
            git::plain(line.split(' ')).cwd(&origin).succeed().unwrap();
        }
        let source = Source::resolve(origin.to_str().unwrap()).unwrap();
        let cache = folder.path().join("cache");
        let read = |mirror: &Mirror| {
            let checkout = Checkout::create(&folder.path().join("clones"), &source, mirror, false)?;
            checkout.read("a.txt")
        };
        let mut mirror = Mirror::of_checkout(&cache, &source).unwrap();
        let walk = walkdir::WalkDir::new(&mirror.git.dir).into_iter().flatten();
        let files: Vec<PathBuf> = walk.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect();
        assert!(files.iter().any(|file| file.starts_with(mirror.file("objects"))));
        for file in &files {
            for garbage in [Some("garbage"), None] {
                fs_err::remove_file(file).unwrap();
                garbage.iter().for_each(|text| fs_err::write(file, text).unwrap());
                let text = Mirror::of_checkout(&cache, &source).and_then(|mirror| read(&mirror));
                let text = text.unwrap_or_else(|error| panic!("{file:?}, {garbage:?}: {error:#}"));
                assert_eq!(text.as_deref(), Some("text"));
                fs_err::remove_dir_all(&cache).unwrap();
                mirror.update().unwrap();
            }
        }
        fs_err::remove_dir_all(&cache).unwrap();
        assert_eq!(read(&mirror).unwrap().as_deref(), Some("text"));
    }
}
