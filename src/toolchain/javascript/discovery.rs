//! Finds the folders that are JavaScript projects. A workspace is one project with all its members.

use anyhow::Result;

use super::TEST_NAMES;
use super::project::Files;
use crate::git::Checkout;
use crate::toolchain::discovery::{Candidates, NoProject, has_placeholder, is_set_apart};
use crate::work::ownership;

const CODE: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte", "astro"];

/// How the names of the manifests, the locks and the tools' settings begin.
#[rustfmt::skip]
const TOOL_FILES: &[&str] = &[
    "package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-", "yarn.lock", ".yarnrc", ".nvmrc",
    ".node-version", "tsconfig", "jsconfig", ".babelrc", "babel.config", ".swcrc", "jest.config", "vitest.",
    ".mocharc", ".c8rc", ".nycrc", ".eslint", "biome.json", ".oxlintrc", ".prettier",
];

const TOOL_FOLDERS: &[&str] = &["node_modules", ".yarn", "__tests__", "__mocks__"];

/// Whether a file's name shows that it belongs to JavaScript, in a folder that another language shares.
pub fn is_its_file(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    CODE.contains(&extension)
        || ["snap", "snapshot"].contains(&extension)
        || TOOL_FILES.iter().any(|start| name.starts_with(start))
        || folders.split('/').any(|folder| TOOL_FOLDERS.contains(&folder))
}

/// The owner's own code. A tool's settings alone, as for a style sheet, make no project.
fn is_code(path: &str) -> bool {
    let Some((stem, extension)) = path.rsplit('/').next().and_then(|name| name.rsplit_once('.')) else {
        return false;
    };
    CODE.contains(&extension)
        && !stem.starts_with('.')
        && ![".config", ".min", ".d"].iter().any(|ending| stem.ends_with(ending))
        && !ownership::has_foreign_name(path)
}

/// The top folder is among them if it has code outside the others.
pub fn candidates(checkout: &Checkout) -> Result<Candidates> {
    Ok(among(&Files { paths: checkout.files()?, read: &|path| checkout.read_base(path) }))
}

fn among(files: &Files) -> Candidates {
    let code: Vec<&str> = files.paths.iter().map(String::as_str).filter(|path| is_code(path)).collect();
    let mut found = Candidates::default();
    let mut members: Vec<&str> = Vec::new();
    // A folder sorts before those in it, so the projects and workspaces around each are known by then.
    for folder in files.package_folders() {
        if members.contains(&folder) || !code.iter().any(|path| path.starts_with(folder)) {
            continue;
        }
        let is_in_project = found.projects.iter().any(|outer| folder.starts_with(outer));
        match ruled_out(files, folder, is_in_project) {
            Some(why) => found.others.push((folder.to_owned(), why)),
            None => found.projects.push(folder.to_owned()),
        }
        members.extend(files.workspaces_of(folder).unwrap_or_default());
    }
    let all = found.projects.clone();
    found.projects.retain(|folder| {
        let is_inner =
            |path: &str| all.iter().any(|other| other.len() > folder.len() && path.starts_with(other));
        code.iter().any(|path| path.starts_with(folder) && !is_inner(path))
    });
    found.keep_within_limit(|folder| {
        folder.is_empty() || code.iter().any(|path| path.starts_with(folder) && TEST_NAMES.matches(path))
    });
    found
}

fn ruled_out(files: &Files, folder: &str, is_in_project: bool) -> Option<NoProject> {
    if is_set_apart(folder) {
        return Some(NoProject::ByItsPlace);
    }
    let package = files.package(folder);
    let text = (files.read)(&format!("{folder}package.json")).ok().flatten().unwrap_or_default();
    if folder.contains("{{") || package.is_err() && has_placeholder(&text) {
        return Some(NoProject::Template);
    }
    if folder.is_empty() || files.has_lock(folder) {
        return None;
    }
    // A published package has no lock, and is not private. Neither is a `package.json` that only sets `type`.
    let manifest = package.ok().flatten().map(|package| package.manifest).unwrap_or_default();
    let is_owners = manifest.raw["private"] == true || folder.matches('/').count() == 1;
    let needs_own_install = !is_in_project || manifest.all_dependencies().next().is_some();
    (!is_owners || !needs_own_install).then_some(NoProject::NoLock)
}

#[cfg(test)]
mod tests {
    use super::super::project::tests::with_files;
    use super::*;

    fn find(paths: &str) -> Candidates {
        let text = |path: &str| match path {
            "mono/package.json" => r#"{"workspaces": ["libs/*"]}"#,
            "apps/shop/package.json" => r#"{"private": true, "dependencies": {"a": "1"}}"#,
            "scaffold/package.json" => r#"{"name": <%= name %>}"#,
            "broken/package.json" => "{",
            _ => "{}",
        };
        with_files(&Vec::from_iter(paths.split_whitespace().map(|path| (path, text(path)))), among)
    }

    #[test]
    fn a_folder_with_a_manifest_and_code_is_a_project() {
        assert_eq!(find("package.json a.js web/package.json web/yarn.lock web/a.ts").projects, ["", "web/"]);
        assert_eq!(
            find("package.json a.js apps/shop/package.json apps/shop/a.ts").projects,
            ["", "apps/shop/"]
        );
        assert_eq!(
            find("web/package.json web/a.vue broken/package.json broken/a.js").projects,
            ["broken/", "web/"]
        );
    }

    #[test]
    fn settings_and_the_code_of_others_make_no_project() {
        let found = find(
            "package.json tailwind.config.js .eslintrc.js static/a.min.js vendor/b/package.json vendor/b/b.js",
        );
        assert!(found.projects.is_empty() && found.others.is_empty());
        assert_eq!(find("package.json web/package.json web/yarn.lock web/a.js").projects, ["web/"]);
    }

    #[test]
    fn a_workspace_is_one_project() {
        let found =
            find("mono/package.json mono/libs/a/package.json mono/libs/a/package-lock.json mono/libs/a/a.js");
        assert_eq!((found.projects, found.others), (vec!["mono/".to_owned()], Vec::new()));
    }

    #[test]
    fn examples_templates_copies_and_parts_stay_with_the_project_around_them() {
        for (folder, why) in [
            ("examples/a/", NoProject::ByItsPlace),
            ("scaffold/", NoProject::Template),
            ("static/lib/bootstrap/", NoProject::NoLock),
            ("src/", NoProject::NoLock),
        ] {
            let found = find(&format!("package.json {folder}package.json {folder}a.js"));
            assert_eq!((found.projects, found.others), (vec![String::new()], vec![(folder.to_owned(), why)]));
        }
    }
}
