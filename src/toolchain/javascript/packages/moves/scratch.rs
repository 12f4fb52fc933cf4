//! A copy of the work tree's committed files. A package manager that works there leaves the real install alone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::super::super::install_failure::reach_registry;
use super::super::files::Base;
use super::super::graph::{Dependent, Graph};
use super::super::manifests::{Manifests, PEERS, SECTIONS};
use super::super::spec::Spec;
use super::Refusal;
use crate::base::failure::Postponed;
use crate::base::{mask, text};
use crate::toolchain::Access;
use crate::toolchain::packages::Step;

/// What Berry and pnpm print when their own waiting time rules a release out.
const TOO_YOUNG: &[&str] = &["quarantined", "NO_MATURE_MATCHING_VERSION", "MINIMUM_RELEASE_AGE"];

pub struct Scratch<'a> {
    pub base: &'a Base,
    /// As the work tree has them, which is with the bump.
    pub manifests: Manifests,
    /// Their texts, by path from the lock's folder.
    texts: BTreeMap<String, String>,
    /// The lock's.
    folder: PathBuf,
    _top: TempDir,
}

impl<'a> Scratch<'a> {
    pub fn new(base: &'a Base, lock: &str) -> Result<Self> {
        let (context, project) = (&base.javascript.context, &base.javascript.project);
        let top = tempfile::tempdir_in(context.scratch())?;
        for path in context.checkout.files()?.iter().filter(|path| !path.contains("node_modules/")) {
            // No manager needs a file that is too large to be read.
            let Ok(Some(bytes)) = context.checkout.read_bytes(path) else { continue };
            let copy = top.path().join(path);
            fs_err::create_dir_all(copy.parent().unwrap_or(top.path()))?;
            fs_err::write(copy, bytes)?;
        }
        let folder = fs_err::canonicalize(top.path().join(&project.install_folder))?;
        let mut scratch =
            Self { base, manifests: Manifests::new(), texts: BTreeMap::new(), folder, _top: top };
        for folder in base.manifests.keys() {
            let text = scratch.read(&manifest_path(folder))?.context("a package.json is gone")?;
            scratch.manifests.insert(folder.clone(), serde_json::from_str(&text)?);
            scratch.texts.insert(manifest_path(folder), text);
        }
        scratch.write_lock(lock)?;
        Ok(scratch)
    }

    /// The repository's plugins run in the copy, and could leave a link that leads out of the sandbox.
    fn inside(&self, path: &str) -> Result<PathBuf> {
        let file = self.folder.join(path);
        let folder = fs_err::canonicalize(file.parent().unwrap_or(&self.folder))?;
        let is_plain = file.symlink_metadata().ok().is_none_or(|file| file.is_file());
        ensure!(folder.starts_with(&self.folder) && is_plain, Refusal(format!("{path} is not a plain file")));
        Ok(file)
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        let file = Some(self.inside(path)?).filter(|file| file.exists());
        let text = file.map(fs_err::read).transpose()?.map(|bytes| text::decode(&bytes));
        Ok(text.map(|text| text::without_bom(&text).replace("\r\n", "\n")))
    }

    /// With no text, the file is removed.
    pub fn write(&self, path: &str, text: Option<&str>) -> Result<()> {
        match (self.inside(path)?, text) {
            (file, Some(text)) => fs_err::write(file, text)?,
            (file, None) if file.exists() => fs_err::remove_file(file)?,
            (_, None) => {}
        }
        Ok(())
    }

    fn lock_name(&self) -> &str {
        self.base.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn lock_text(&self) -> Result<String> {
        Ok(self.read(self.lock_name())?.ok_or(Refusal("the package manager removed the lock".to_owned()))?)
    }

    pub fn write_lock(&self, text: &str) -> Result<()> {
        self.write(self.lock_name(), Some(text::without_bom(text)))
    }

    pub fn graph(&self) -> Result<Graph> {
        self.base.format.read(&self.lock_text()?, &self.manifests)
    }

    /// The manifests, asking for exactly the new version wherever they got the old one.
    pub fn pinned_manifests(&self, graph: &Graph, steps: &[Step]) -> Manifests {
        let mut manifests = self.manifests.clone();
        for step in steps {
            for edge in graph.edges_to(&step.from) {
                let Dependent::Own(folder) = &edge.from else { continue };
                let Some(manifest) = manifests.get_mut(folder) else { continue };
                let pinned = Spec::new(edge.spec.as_deref().unwrap_or_default()).pinned_at(&step.to);
                for section in SECTIONS.into_iter().chain([PEERS]) {
                    if manifest[section][&edge.key].is_string() {
                        manifest[section][&edge.key] = pinned.clone().into();
                    }
                }
            }
        }
        manifests
    }

    /// Runs the package manager while the manifests are these.
    pub fn run_with(&self, manifests: &Manifests, args: &[&str]) -> Result<()> {
        for (folder, manifest) in manifests {
            self.write(&manifest_path(folder), Some(&format!("{manifest:#}\n")))?;
        }
        self.start(args)
    }

    /// Runs the package manager on the real manifests.
    pub fn run(&self, args: &[&str]) -> Result<()> {
        for (path, text) in &self.texts {
            self.write(path, Some(text))?;
        }
        self.start(args)
    }

    fn start(&self, args: &[&str]) -> Result<()> {
        let javascript = &self.base.javascript;
        // In CI, Berry would refuse to change its lock.
        let manager = javascript.manager(Access::Install)?.without("CI").env("NO_COLOR", "1");
        let output = reach_registry(&manager.cwd(&self.folder).args(args))?;
        if output.success() {
            return Ok(());
        }
        let program = javascript.project.manager.program();
        if TOO_YOUNG.iter().any(|words| output.log().contains(words)) {
            return Err(Postponed(format!("it needs a release that is still too young for {program}")).into());
        }
        Err(Refusal(text::one_line(&mask::apply(&format!("{program} {}", output.complaint())), 600)).into())
    }
}

fn manifest_path(folder: &str) -> String {
    if folder.is_empty() { "package.json".to_owned() } else { format!("{folder}/package.json") }
}
