//! A throwaway work tree. Its git directory lies beside it, where the repository's code cannot write.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use fs_err::File;

use super::{Git, Mirror, Source, submodules};
use crate::base::failure::Failure;
use crate::base::{folder, text};
use crate::git;
use crate::work::Change;

/// Larger files are not read, so they get no findings and no edits.
const MAX_FILE_BYTES: u64 = 16 << 20;
const KEEP_MARK: &str = "keep";
/// Says which repository a clone is of.
const SLUG_FILE: &str = "repository";

pub struct Checkout {
    pub source: Source,
    pub git: Git,
    /// The commit that every change is made against.
    pub head: String,
    /// The branch that it is the head of, if any.
    pub branch: Option<String>,
    /// That commit's tree.
    pub tree: String,
    /// The origin's tags, as the mirror listed them.
    pub tags: String,
    /// What the owner should know about this clone.
    pub notes: Vec<String>,
    /// Holds `tree`, `git`, and the toolchain's folders.
    pub folder: PathBuf,
    pub(super) root: PathBuf,
    mirror: Mirror,
    files: OnceCell<BTreeSet<String>>,
    /// What an install added to the work tree or rewrote in it. It is no part of any change.
    pub(super) installed: RefCell<BTreeSet<String>>,
    last_write: Cell<SystemTime>,
    _in_use: File,
}

impl Checkout {
    /// Checks out the mirror's head. The folder goes when this is dropped, unless `keep`.
    pub fn create(clones: &Path, source: &Source, mirror: &Mirror, keep: bool) -> Result<Self> {
        fs_err::create_dir_all(clones)?;
        let sweeping = File::create(clones.join("lock"))?;
        sweeping.lock_shared()?;
        // The name is short because TMPDIR lies in it, and a socket's path holds only about 100 bytes.
        let folder = tempfile::Builder::new().prefix("").tempdir_in(clones)?.keep();
        fs_err::write(folder.join(SLUG_FILE), source.slug())?;
        let in_use = File::create(folder.join("lock"))?;
        in_use.lock()?;
        drop(sweeping);

        let folder = folder.canonicalize()?;
        let root = folder.join("tree");
        let mut checkout = Self {
            source: source.clone(),
            git: Git { dir: folder.join("git"), tree: Some(root.clone()) },
            head: mirror.head.clone(),
            branch: mirror.branch.clone(),
            tree: String::new(),
            tags: mirror.tags.clone(),
            notes: Vec::new(),
            folder,
            root,
            mirror: mirror.clone(),
            files: OnceCell::new(),
            installed: RefCell::default(),
            last_write: Cell::new(SystemTime::now()),
            _in_use: in_use,
        };
        if let Err(error) = checkout.populate(mirror) {
            if error.is_interruption() || !checkout.mirror.repair()? {
                return Err(error);
            }
            // The failed clone may have left either folder, or none.
            let _ = fs_err::remove_dir_all(&checkout.git.dir);
            let _ = fs_err::remove_dir_all(&checkout.root);
            checkout.populate(mirror)?;
        }
        if keep {
            File::create(checkout.folder.join(KEEP_MARK))?;
            checkout.notes.push(format!("the clone is kept in {}", checkout.root.display()));
        }
        Ok(checkout)
    }

    /// Another clone, whose base commit is this one's with a change.
    pub fn after(&self, change: &Change) -> Result<Self> {
        let clones = self.folder.parent().context("a clone lies in a folder")?;
        let mut other = Self::create(clones, &self.source, &self.mirror, false)?;
        let change = other.change_from_patch(change.diff.as_bytes(), change.author.clone())?;
        other.head = other.commit(&change, "Not merged yet")?;
        other.tree = change.tree;
        other.files.take();
        other.git.local(["reset", "--quiet", "--hard", &other.head]).succeed()?;
        Ok(other)
    }

    fn populate(&mut self, mirror: &Mirror) -> Result<()> {
        let clone =
            ["clone", "--quiet", "--no-checkout", "--template=", "--branch=base", "--separate-git-dir"];
        git::plain(clone).arg(&self.git.dir).arg(&mirror.git.dir).arg(&self.root).succeed()?;
        self.git.local(["reset", "--quiet", "--hard", &self.head]).succeed()?;
        self.tree = self.git.local(["rev-parse", "HEAD^{tree}"]).read()?;
        if self.root.join(".gitmodules").is_file() {
            self.notes = submodules::export(self, mirror)?;
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The regular files of the base commit: no links and no submodules.
    pub fn files(&self) -> Result<&BTreeSet<String>> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let listing = self.git.local(["ls-tree", "-r", "-z", &self.head]).succeed()?;
        let entries = git::entries(&listing);
        let regular = entries.iter().filter(|entry| entry.starts_with("100"));
        Ok(self
            .files
            .get_or_init(|| regular.filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect()))
    }

    /// A file's text as it is in the work tree now, or `None` if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        let text = self.read_bytes(path)?.map(String::from_utf8);
        text.transpose().with_context(|| format!("cannot read {path}"))
    }

    /// For searching a file of any encoding: what is not UTF-8 is replaced, and ASCII stays as it is.
    pub fn read_lossy(&self, path: &str) -> Result<Option<String>> {
        Ok(self.read_bytes(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// `read_lossy`, for a file that a tool reads through links. A link that leaves the work tree is an error.
    pub fn read_linked(&self, path: &str) -> Result<Option<String>> {
        let Ok(target) = self.root.join(path).canonicalize() else { return Ok(None) };
        let target = target.strip_prefix(&self.root).ok().and_then(Path::to_str);
        self.read_lossy(target.with_context(|| format!("{path} is a link that leads out of the repository"))?)
    }

    #[expect(clippy::disallowed_methods, reason = "the message names the file by its path in the repository")]
    pub fn read_bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let file = self.inside(path)?;
        let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else {
            return Ok(None);
        };
        ensure!(metadata.len() <= MAX_FILE_BYTES, "{path} is larger than {} MiB", MAX_FILE_BYTES >> 20);
        std::fs::read(file).map(Some).with_context(|| format!("cannot read {path}"))
    }

    /// A file's text as the base commit has it, whatever has run in the work tree since.
    pub fn read_base(&self, path: &str) -> Result<Option<String>> {
        let text = self.read_base_bytes(path)?.map(String::from_utf8);
        text.transpose().with_context(|| format!("cannot read {path}"))
    }

    /// [`Self::read_base`] for a file that may be decoded by its byte order mark.
    pub fn read_base_decoded(&self, path: &str) -> Result<Option<String>> {
        let Some(bytes) = self.read_base_bytes(path)? else { return Ok(None) };
        text::decode_strictly(&bytes)
            .map(Some)
            .with_context(|| format!("cannot read {path}: it is not UTF-8"))
    }

    fn read_base_bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if !self.files()?.contains(path) {
            return Ok(None);
        }
        let blob = self.git.local(["cat-file", "blob", &format!("{}:{path}", self.head)]).succeed()?;
        Ok(Some(blob.stdout))
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        self.write_bytes(path, text.as_bytes())
    }

    pub fn write_bytes(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let file = self.inside(path)?;
        fs_err::create_dir_all(file.parent().unwrap_or(&self.root))?;
        let permissions = file.metadata().map(|metadata| metadata.permissions());
        // A new file, in case the repository's code has made the old one a hard link or a pipe.
        let _ = fs_err::remove_file(&file);
        fs_err::write(&file, bytes)?;
        if let Ok(permissions) = permissions {
            fs_err::set_permissions(&file, permissions)?;
        }
        self.touch(path)
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        Ok(fs_err::remove_file(self.inside(path)?)?)
    }

    /// git leaves them, and to a build or an import an empty folder is not the same as none.
    pub(super) fn remove_empty_folders_above(&self, path: &str) {
        for (end, _) in path.rmatch_indices('/') {
            let _ = self.inside(&path[..end]).map(fs_err::remove_dir);
        }
    }

    /// Gives a file a time that it never had. Caches of compiled code go by whole seconds and size.
    pub(super) fn touch(&self, path: &str) -> Result<()> {
        let time = self.last_write.get().max(SystemTime::now()) + Duration::from_secs(2);
        self.last_write.set(time);
        match self.inside(path).ok().filter(|file| file.is_file()) {
            Some(file) => Ok(File::options().append(true).open(file)?.set_modified(time)?),
            None => Ok(()),
        }
    }

    /// Refuses a path that leads out of the work tree, by `..` or through a link.
    fn inside(&self, path: &str) -> Result<PathBuf> {
        let mut file = self.root.clone();
        for part in Path::new(path).components() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) if !name.eq_ignore_ascii_case(".git") => file.push(name),
                _ => bail!("{path} is not a path inside the repository"),
            }
            ensure!(!file.is_symlink(), "{path} is a symbolic link, or lies behind one");
        }
        Ok(file)
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        if !self.folder.join(KEEP_MARK).exists() {
            let _ = fs_err::remove_dir_all(&self.folder);
        }
    }
}

/// Whether a run is at work in a clone of the repository with this slug.
pub fn is_in_use(clones: &Path, slug: &str) -> bool {
    let is_its_clone =
        |folder: &Path| fs_err::read_to_string(folder.join(SLUG_FILE)).is_ok_and(|of| of == slug);
    folder::entries(clones).iter().any(|folder| is_its_clone(folder) && is_locked(folder))
}

fn is_locked(folder: &Path) -> bool {
    File::open(folder.join("lock")).is_ok_and(|lock| lock.try_lock().is_err())
}

/// Removes the clones that killed runs left behind.
pub fn sweep(clones: &Path) {
    let Ok(sweeping) = File::open(clones.join("lock")) else { return };
    if sweeping.try_lock().is_err() {
        return;
    }
    for folder in folder::entries(clones) {
        if folder.is_dir() && !is_locked(&folder) && !folder.join(KEEP_MARK).exists() {
            let _ = fs_err::remove_dir_all(folder);
        }
    }
}
