//! Which runners a project's tests need, where each one starts, and what must be built before.

use std::collections::BTreeSet;

use super::builds::{self, Build};
use super::invocation::{Framework, Invocation};
use super::script::{Scripts, Step};
use super::test_files;
use crate::toolchain::javascript::project::Package;

/// A project as the work tree has it now, but with the manifests of the base commit.
pub struct Tree<'a> {
    /// The root first.
    pub packages: &'a [Package],
    pub files: &'a BTreeSet<String>,
    /// Those of the base commit, and so no output of a build.
    pub committed: &'a BTreeSet<String>,
    pub read: &'a dyn Fn(&str) -> String,
}

#[derive(Debug, Clone)]
pub struct Suite {
    /// Its package's, from the repository's top.
    pub folder: String,
    pub invocation: Invocation,
    pub builds: Vec<Build>,
    /// The packages below it whose tests are another suite's.
    pub foreign_folders: Vec<String>,
}

impl Suite {
    /// Whether a file, or a test by its id, lies where this suite looks.
    pub fn may_hold(&self, path: &str) -> bool {
        path.starts_with(&self.folder) && !self.foreign_folders.iter().any(|folder| path.starts_with(folder))
    }
}

/// Tests of a runner that greenkeep does not know. Their exit code is all that it sees.
#[derive(Debug, Clone)]
pub struct OpaqueSuite {
    pub folder: String,
    /// `None` is the package's whole test script.
    pub line: Option<String>,
}

#[derive(Debug, Default)]
pub struct Suites {
    pub known: Vec<Suite>,
    pub opaque: Vec<OpaqueSuite>,
}

impl Tree<'_> {
    pub fn suites(&self) -> Suites {
        let mut suites = Suites::default();
        let Some((root, members)) = self.packages.split_first() else { return suites };
        let steps = scripts(root).steps("test");
        let has_script = scripts(root).get("test").is_some();
        let is_left_to_members =
            !has_script && members.iter().any(|member| scripts(member).get("test").is_some());
        if !is_left_to_members && !steps.contains(&Step::Workspaces) {
            self.add(&mut suites, root, steps, &[]);
            return suites;
        }

        let folders: Vec<String> = members.iter().map(|member| member.folder.clone()).collect();
        if is_left_to_members || steps.iter().any(|step| matches!(step, Step::Tests(_))) {
            self.add(&mut suites, root, steps, &folders);
        }
        for member in members {
            let mut below = folders.clone();
            below.retain(|folder| folder.starts_with(&member.folder) && *folder != member.folder);
            let steps = scripts(member).steps("test");
            if scripts(member).get("test").is_some() && steps != [Step::Workspaces] {
                self.add(&mut suites, member, steps, &below);
            }
        }
        suites
    }

    fn add(&self, suites: &mut Suites, package: &Package, steps: Vec<Step>, foreign: &[String]) {
        let folder = &package.folder;
        let opaque = |line| OpaqueSuite { folder: folder.clone(), line };
        let mut found = Vec::new();
        let mut preparations = Vec::new();
        let last = steps.iter().rposition(|step| matches!(step, Step::Tests(_)));
        for (at, step) in steps.into_iter().enumerate() {
            match step {
                Step::Tests(invocation) => found.push((invocation, preparations.clone())),
                Step::Other(line) if last.is_some_and(|last| at < last) => preparations.push(line),
                Step::Other(line) if last.is_some() && Step::may_run_tests(&line) => {
                    suites.opaque.push(opaque(Some(line)));
                }
                Step::Other(_) | Step::Workspaces => {}
            }
        }
        // Node also runs plain scripts of assertions, in which no single test can be followed.
        let mut tests = self.tests_in(folder).peekable();
        if tests.peek().is_some() && !tests.any(|path| mentions(&(self.read)(path), Framework::Node.name())) {
            found.retain(|(invocation, _)| invocation.framework != Framework::Node);
        }
        if found.is_empty() {
            let has_script = scripts(package).get("test").is_some();
            match self.infer(package, foreign, has_script) {
                Some(invocation) => found.push((invocation, Vec::new())),
                None if has_script => suites.opaque.push(opaque(None)),
                None => {}
            }
        }
        suites.known.extend(found.into_iter().map(|(invocation, preparations)| Suite {
            folder: folder.clone(),
            builds: builds::before(self, package, &invocation, preparations),
            invocation,
            foreign_folders: foreign.to_vec(),
        }));
    }

    /// By what the test files import, where a script hides the runner or there is none.
    fn infer(&self, package: &Package, foreign: &[String], has_script: bool) -> Option<Invocation> {
        let mut tests: Vec<&str> = self.tests_in(&package.folder).collect();
        tests.retain(|path| !foreign.iter().any(|folder| path.starts_with(folder)));
        let importing = |framework: Framework| {
            let module = if framework == Framework::Jest { "@jest/globals" } else { framework.name() };
            tests.iter().copied().filter(move |path| mentions(&(self.read)(path), module))
        };
        let imported = Framework::ALL.into_iter().find(|framework| importing(*framework).next().is_some());
        let framework =
            imported.or(declared(package, &self.packages[0]).filter(|_| !has_script && !tests.is_empty()))?;
        let files = importing(framework).filter(|_| framework == Framework::Node);
        let words = files.filter_map(|path| {
            Some(shlex::try_quote(&format!("./{}", &path[package.folder.len()..])).ok()?.into_owned())
        });
        Some(Invocation::plain(framework, words.collect()))
    }

    /// The source files below a folder that are named or placed like tests.
    pub fn tests_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a str> {
        let below = self.files.iter().map(String::as_str).filter(move |path| path.starts_with(folder));
        below.filter(|path| test_files::is_source(path) && test_files::looks_like_test(path))
    }
}

/// The runner that a package, or else the root, depends on.
pub fn declared(package: &Package, root: &Package) -> Option<Framework> {
    let declares = |package: &Package| {
        Framework::ALL.into_iter().find(|framework| package.manifest.depends_on(framework.name()))
    };
    declares(package).or_else(|| declares(root))
}

pub fn scripts(package: &Package) -> Scripts<'_> {
    Scripts(&package.manifest.scripts)
}

/// Whether a text names a module, or a part of it, in quotes.
pub fn mentions(text: &str, module: &str) -> bool {
    text.match_indices(module).any(|(at, _)| {
        text[..at].ends_with(['"', '\'']) && text[at + module.len()..].starts_with(['"', '\'', '/'])
    })
}
