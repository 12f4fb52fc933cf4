//! What a JavaScript project declares about itself: its packages, its package manager and its lock.

use std::collections::BTreeSet;

use anyhow::Result;
use globset::GlobBuilder;
use serde::Deserialize;

use super::manifest::Manifest;
use crate::base::failure::problem;
use crate::base::text::without_bom;
use crate::toolchain::ProjectContext;
use crate::toolchain::folder::{beside, folders_above};

/// Beside one of these, a `package.json` belongs to a stack that commands serve.
const OTHER_STACKS: &[&str] = &["Cargo.toml", "go.mod"];

/// Each with its package manager. Where a folder has several and names no manager, the first decides.
const LOCKS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("npm-shrinkwrap.json", "npm"),
    ("package-lock.json", "npm"),
    ("deno.lock", "deno"),
];

/// In a project with no lock, these tell the package manager.
const SETTINGS: &[(&str, &str)] = &[
    ("pnpm-workspace.yaml", "pnpm"),
    (".yarnrc.yml", "yarn"),
    ("bunfig.toml", "bun"),
    ("deno.json", "deno"),
    ("deno.jsonc", "deno"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
}

pub struct Project {
    pub manager: Manager,
    /// The version that `packageManager` names.
    pub manager_version: Option<String>,
    /// The lock's path from the repository's top.
    pub lock: Option<String>,
    /// Where the package manager runs. It lies above the project only if the settings name one workspace of many.
    pub install_folder: String,
    /// The project's own folder first, and then its workspaces.
    pub packages: Vec<Package>,
}

pub struct Package {
    /// From the repository's top: empty, or ending in a slash.
    pub folder: String,
    pub manifest: Manifest,
}

/// The base commit.
pub struct Files<'a> {
    pub paths: &'a BTreeSet<String>,
    pub read: &'a dyn Fn(&str) -> Result<Option<String>>,
}

impl Manager {
    pub fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::YarnBerry => "yarn",
        }
    }
}

impl Project {
    pub fn read(context: &ProjectContext) -> Result<Option<Self>> {
        let files =
            Files { paths: context.checkout.files()?, read: &|path| context.checkout.read_base(path) };
        Self::at(&context.folder.root, &files)
    }

    /// `None` if the folder has no `package.json`, or one for another tool than npm, pnpm or Yarn.
    pub fn at(folder: &str, files: &Files) -> Result<Option<Self>> {
        if OTHER_STACKS.iter().any(|name| files.has(folder, name)) {
            return Ok(None);
        }
        let Some(own) = files.package(folder)? else { return Ok(None) };
        let top = files.workspace_around(folder).unwrap_or(folder);
        let top_package = if top == folder { None } else { files.package(top)? };
        let declared = declared_manager(&top_package.as_ref().unwrap_or(&own).manifest);
        let by_files = LOCKS.iter().chain(SETTINGS).find(|(name, _)| files.has(top, name));
        let program =
            declared.as_ref().map(|(name, _)| *name).or(by_files.map(|(_, name)| *name)).unwrap_or("npm");
        let lock = LOCKS.iter().find(|(name, owner)| *owner == program && files.has(top, name));
        let lock = lock.map(|(name, _)| format!("{top}{name}"));
        let manager_version = declared.and_then(|(_, version)| version);
        let manager = match program {
            "npm" => Manager::Npm,
            "pnpm" => Manager::Pnpm,
            "yarn" if files.is_berry(top, manager_version.as_deref())? => Manager::YarnBerry,
            "yarn" => Manager::YarnClassic,
            _ => return Ok(None),
        };
        let mut packages = vec![own];
        for member in files.workspaces_of(top)? {
            if member != folder && member.starts_with(folder) {
                packages.extend(files.package(member)?);
            }
        }
        Ok(Some(Self { manager, manager_version, lock, install_folder: top.to_owned(), packages }))
    }

    pub fn root(&self) -> &Package {
        &self.packages[0]
    }

    /// What `file:` dependencies name, from the repository's top. npm links a folder, and the others copy it.
    pub fn copied_folders(&self) -> Vec<String> {
        let mut copied = Vec::new();
        for Package { folder, manifest } in &self.packages {
            let paths = manifest.all_dependencies().filter_map(|(_, range)| range.strip_prefix("file:"));
            let paths = paths.filter(|path| self.manager != Manager::Npm || path.ends_with(".tgz"));
            copied.extend(paths.filter_map(|path| beside(folder, path)));
        }
        copied
    }

    /// The innermost package around a path from the repository's top.
    pub fn package_of(&self, path: &str) -> &Package {
        let around = self.packages.iter().filter(|package| path.starts_with(&package.folder));
        around.max_by_key(|package| package.folder.len()).unwrap_or(self.root())
    }
}

/// The name in `packageManager`, and its version if that is an exact one. An address there is never followed.
fn declared_manager(manifest: &Manifest) -> Option<(&str, Option<String>)> {
    let (name, version) = manifest.raw["packageManager"].as_str()?.split_once('@')?;
    let version = version.split('+').next()?;
    let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    let is_exact = is_plain && nodejs_semver::Version::parse(version).is_ok();
    Some((name, is_exact.then(|| version.to_owned())))
}

impl<'a> Files<'a> {
    pub fn has(&self, folder: &str, name: &str) -> bool {
        self.paths.contains(&format!("{folder}{name}"))
    }

    pub fn has_lock(&self, folder: &str) -> bool {
        LOCKS.iter().any(|(name, _)| self.has(folder, name))
    }

    /// Each folder with a `package.json`, sorted, except for those of installed packages.
    pub fn package_folders(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let folders = self.paths.iter().filter_map(|path| path.strip_suffix("package.json"));
        let folders = folders.filter(|folder| folder.is_empty() || folder.ends_with('/'));
        let own = folders.filter(|folder| !folder.split('/').any(|name| name == "node_modules"));
        own.collect::<BTreeSet<_>>().into_iter()
    }

    pub fn package(&self, folder: &str) -> Result<Option<Package>> {
        let path = format!("{folder}package.json");
        let Some(text) = (self.read)(&path)? else { return Ok(None) };
        Ok(Some(Package { folder: folder.to_owned(), manifest: Manifest::parse(&path, &text)? }))
    }

    /// The folders of the workspaces that a folder declares.
    pub fn workspaces_of(&self, top: &str) -> Result<Vec<&'a str>> {
        let patterns = self.workspace_patterns(top)?;
        let matches = |pattern: &str, path: &str| {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            // `a/**` also takes in `a` itself.
            let paths = [path, &format!("{path}/package.json")[..]].map(str::to_owned);
            let tried = if pattern.ends_with("**") { &paths[..] } else { &paths[..1] };
            glob.is_ok_and(|glob| tried.iter().any(|path| glob.compile_matcher().is_match(path)))
        };
        let is_listed = |folder: &&str| {
            let Some(path) = folder.strip_prefix(top).and_then(|rest| rest.strip_suffix('/')) else {
                return false;
            };
            let mut excluded = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
            patterns.iter().any(|pattern| matches(pattern, path))
                && !excluded.any(|pattern| matches(pattern, path))
        };
        Ok(self.package_folders().filter(is_listed).collect())
    }

    fn workspace_patterns(&self, top: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct PnpmWorkspace {
            packages: Option<Vec<String>>,
        }
        let path = format!("{top}pnpm-workspace.yaml");
        let Some(text) = (self.read)(&path)? else {
            return Ok(self.package(top)?.map(|package| package.manifest.workspaces()).unwrap_or_default());
        };
        let settings: Option<PnpmWorkspace> = serde_saphyr::from_str(without_bom(&text))
            .map_err(|error| problem(format!("{path}: {error}"), "correct the file and commit it"))?;
        Ok(settings.and_then(|settings| settings.packages).unwrap_or_default())
    }

    /// The folder above that lists this one as a workspace. A faulty manifest up there lists none.
    pub fn workspace_around<'f>(&self, folder: &'f str) -> Option<&'f str> {
        let lists_it = |top: &&str| self.workspaces_of(top).is_ok_and(|members| members.contains(&folder));
        folders_above(folder).filter(|top| *top != folder && self.has(top, "package.json")).find(lists_it)
    }

    fn is_berry(&self, top: &str, version: Option<&str>) -> Result<bool> {
        if let Some(version) = version {
            return Ok(!version.starts_with("1."));
        }
        Ok(match (self.read)(&format!("{top}yarn.lock"))? {
            Some(lock) => lock.lines().any(|line| line.starts_with("__metadata:")),
            None => self.has(top, ".yarnrc.yml"),
        })
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn with_files<T>(texts: &[(&str, &str)], ask: impl FnOnce(&Files) -> T) -> T {
        let paths = texts.iter().map(|(path, _)| path.to_string()).collect();
        let read = |path: &str| Ok(texts.iter().find(|file| file.0 == path).map(|file| file.1.to_owned()));
        ask(&Files { paths: &paths, read: &read })
    }

    fn project(folder: &str, texts: &[(&str, &str)]) -> Option<Project> {
        with_files(texts, |files| Project::at(folder, files).unwrap())
    }

    #[test]
    fn the_declared_package_manager_wins_over_a_stray_lock() {
        let manager = |manifest: &str, others: &[(&str, &str)]| {
            let project = project("", &[&[("package.json", manifest)], others].concat())?;
            Some((project.manager, project.manager_version, project.lock))
        };
        let some = |text: &str| Some(text.to_owned());
        let both = [("package-lock.json", ""), ("yarn.lock", "# yarn lockfile v1")];
        assert_eq!(manager("\u{feff}{}", &[]), Some((Manager::Npm, None, None)));
        assert_eq!(manager("{}", &both), Some((Manager::YarnClassic, None, some("yarn.lock"))));
        assert_eq!(
            manager(r#"{"packageManager": "npm@10.1.0+sha512.ab"}"#, &both),
            Some((Manager::Npm, some("10.1.0"), some("package-lock.json")))
        );
        assert_eq!(
            manager(r#"{"packageManager": "pnpm@https://example.invalid/1.0.0"}"#, &[]),
            Some((Manager::Pnpm, None, None))
        );
        assert_eq!(manager("{}", &[("yarn.lock", "__metadata:\r\n")]).unwrap().0, Manager::YarnBerry);
        for other in ["bun.lock", "deno.json", "Cargo.toml"] {
            assert_eq!(manager("{}", &[(other, "")]), None, "{other}");
        }
    }

    #[test]
    fn a_local_dependency_is_an_input_of_the_install_where_it_is_copied() {
        let manifest = ("web/package.json", r#"{"dependencies": {"a": "file:../lib", "b": "link:../b"}}"#);
        assert_eq!(project("web/", &[manifest, ("web/yarn.lock", "")]).unwrap().copied_folders(), ["lib"]);
        assert_eq!(project("web/", &[manifest]).unwrap().copied_folders(), [""; 0]);
    }

    #[test]
    fn workspaces_are_one_project_and_install_from_their_top() {
        let members =
            ["libs/a/", "libs/old/", "libs/a/deep/", "libs/a/node_modules/x/", "apps/", "apps/b/c/"];
        let members = members.map(|folder| format!("{folder}package.json"));
        let npm = [("package.json", r#"{"workspaces": ["./libs/*", "!libs/old", "apps/**"]}"#)];
        let pnpm = [
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", "packages:\r\n  - libs/*/\r\n  - '!libs/old'\r\n  - apps/**\r\n"),
        ];
        for top in [&npm[..], &pnpm] {
            let texts: Vec<_> = members.iter().map(|path| (&path[..], "{}")).chain(top.to_vec()).collect();
            let whole = project("", &texts).unwrap();
            let folders: Vec<&str> = whole.packages.iter().map(|package| &package.folder[..]).collect();
            assert_eq!(folders, ["", "apps/", "apps/b/c/", "libs/a/"]);
            assert_eq!(whole.package_of("apps/b/c/d.js").folder, "apps/b/c/");
            assert_eq!(project("libs/a/", &texts).unwrap().install_folder, "");
            assert_eq!(project("libs/old/", &texts).unwrap().install_folder, "libs/old/");
        }
        let empty = project("", &[("package.json", "{}"), ("pnpm-workspace.yaml", "# nothing\n")]);
        assert_eq!(empty.unwrap().manager, Manager::Pnpm);
    }
}
