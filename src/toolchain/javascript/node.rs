//! The machine's Node, and the commands that run with it in the sandbox.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use nodejs_semver::{Range, Version};

use super::JavaScript;
use crate::base::failure::problem;
use crate::base::process::{Cmd, Pass, find_program};
use crate::toolchain::Access;
use crate::toolchain::folder::folders_above;

const HINT: &str = "install Node with your package manager or from nodejs.org, and put it on PATH";

pub struct Node {
    /// The program itself, and no link or shim: the sandbox must be told where it really is.
    pub path: PathBuf,
    version: OnceLock<Version>,
}

impl Node {
    pub fn find() -> Result<&'static Self> {
        static NODE: OnceLock<Node> = OnceLock::new();
        if let Some(node) = NODE.get() {
            return Ok(node);
        }
        let on_path = find_program("node").ok_or_else(|| problem("Node is not installed", HINT))?;
        let mut path = fs_err::canonicalize(&on_path)?;
        if is_shim(&path) {
            let asked = Cmd::new(&on_path).pass(Pass::Home).args(["-p", "process.execPath"]);
            let real = asked.cwd(std::env::temp_dir()).read();
            path = real.map_err(|error| problem(format!("Node does not run: {error:#}"), HINT))?.into();
        }
        Ok(NODE.get_or_init(|| Self { path, version: OnceLock::new() }))
    }

    pub fn version(&self) -> Result<&Version> {
        if let Some(version) = self.version.get() {
            return Ok(version);
        }
        let said = Cmd::new(&self.path).arg("--version").read()?;
        let version = Version::parse(&said).ok().with_context(|| format!("Node's version is `{said}`"))?;
        Ok(self.version.get_or_init(|| version))
    }

    /// Tells one Node from another without starting it.
    pub fn stamp(&self) -> Result<String> {
        let file = fs_err::metadata(&self.path)?;
        Ok(format!("{:?}", (&self.path, file.len(), file.modified()?)))
    }

    pub fn bin(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The one that came with this Node, or else any.
    pub fn npm(&self) -> Result<PathBuf> {
        let beside = self.bin().join(script_name("npm"));
        let npm = Some(beside).filter(|npm| npm.is_file()).or_else(|| find_program("npm"));
        npm.ok_or_else(|| {
            problem("npm is not installed", "install it; some systems package it apart from Node")
        })
    }

    /// Its program, its libraries and npm, and the headers for building an addon.
    fn folders(&self) -> [PathBuf; 3] {
        [self.bin().to_owned(), self.bin().with_file_name("lib"), self.bin().with_file_name("include")]
    }

    /// A sentence, if this Node lies outside a range from `engines`.
    pub fn mismatch(&self, range: &str) -> Result<Option<String>> {
        let Ok(parsed) = Range::parse(range) else { return Ok(None) };
        let version = self.version()?;
        Ok((!parsed.satisfies(version)).then(|| {
            format!(
                "Node {version} is used, though `engines` asks for {range}; put a Node that fits first on PATH"
            )
        }))
    }
}

/// What there is to work on JavaScript projects with.
pub fn survey() -> Result<String> {
    let node = Node::find()?;
    node.npm()?;
    Ok(format!("Node {}", node.version()?))
}

/// A version manager's stand-in is a script, or a link to that manager.
fn is_shim(path: &Path) -> bool {
    let mut start = [0; 2];
    let is_read = fs_err::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    !is_read || start == *b"#!" || path.file_stem().is_none_or(|name| name != "node")
}

/// The file that starts a package's program.
pub fn script_name(program: &str) -> String {
    if cfg!(windows) { format!("{program}.cmd") } else { program.to_owned() }
}

impl JavaScript {
    /// The machine's Node in the sandbox, in the project's folder.
    pub(super) fn node(&self, access: Access) -> Result<Cmd> {
        self.in_environment(self.context.command(&Node::find()?.path, access, &[]))
    }

    /// Puts the installed programs on a command's PATH, then the package manager, then Node.
    pub(super) fn in_environment(&self, command: Cmd) -> Result<Cmd> {
        let mut command = self.with_manager(command)?;
        let (project, top) = (&self.project.root().folder, &self.project.install_folder);
        let folders: Vec<&str> = folders_above(project).filter(|folder| folder.starts_with(top)).collect();
        for folder in folders.into_iter().rev() {
            command =
                command.prepend_path(&self.context.checkout.root().join(folder).join("node_modules/.bin"));
        }
        Ok(command)
    }

    pub(super) fn with_node(&self, command: Cmd) -> Result<Cmd> {
        let node = Node::find()?;
        Ok(command.reading(node.folders()).prepend_path(node.bin()))
    }
}
