//! The builds that tests need. They run before every test run, so that stale output never stands in for a change.

use super::invocation::Invocation;
use super::script::Step;
use super::suites::{Tree, mentions, scripts};
use super::test_files;
use crate::toolchain::javascript::project::Package;

const OUTPUT_FOLDERS: &[&str] = &["build", "built", "cjs", "dist", "esm", "lib", "out"];

#[derive(Debug, Clone, PartialEq)]
pub struct Build {
    /// From the repository's top.
    pub folder: String,
    pub line: String,
}

/// In order: the workspaces that a package uses, and then its own. `preparations` are what its test script does first.
pub fn before(
    tree: &Tree,
    package: &Package,
    invocation: &Invocation,
    preparations: Vec<String>,
) -> Vec<Build> {
    let is_near = |path: &&String| {
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        test_files::is_runner_settings(path) && package.folder.starts_with(folder)
    };
    let settings: String = tree.files.iter().filter(is_near).map(|path| (tree.read)(path)).collect();
    let mut builds = Vec::new();
    for used in used_workspaces(tree, package) {
        if is_imported_as_built(tree, used, &settings) {
            builds.extend(build_script(used));
        }
    }
    if preparations.is_empty() && tests_use_output(tree, package, invocation, &settings) {
        builds.extend(build_script(package));
    }
    builds.extend(preparations.into_iter().map(|line| Build { folder: package.folder.clone(), line }));
    builds
}

fn build_script(package: &Package) -> Vec<Build> {
    let build = |step| match step {
        Step::Other(line) => Some(Build { folder: package.folder.clone(), line }),
        Step::Tests(_) | Step::Workspaces => None,
    };
    scripts(package).steps("build").into_iter().filter_map(build).collect()
}

/// Each comes after those that it uses. A suite at the root may run the tests of any workspace.
fn used_workspaces<'a>(tree: &Tree<'a>, package: &Package) -> Vec<&'a Package> {
    fn visit<'a>(tree: &Tree<'a>, package: &Package, seen: &mut Vec<&'a str>, order: &mut Vec<&'a Package>) {
        for other in tree.packages {
            let is_used = other.manifest.name.as_ref().is_some_and(|name| package.manifest.depends_on(name));
            if is_used && !seen.contains(&&*other.folder) {
                seen.push(&other.folder);
                visit(tree, other, seen, order);
                order.push(other);
            }
        }
    }
    let (mut seen, mut order) = (Vec::new(), Vec::new());
    for tested in tree.packages.iter().filter(|other| other.folder.starts_with(&package.folder)) {
        if tree.tests_in(&tested.folder).next().is_some() {
            visit(tree, tested, &mut seen, &mut order);
        }
    }
    order
}

/// The usual folders for output that the repository does not hold.
fn outputs<'a>(tree: &'a Tree, package: &'a Package) -> impl Iterator<Item = &'static str> + 'a {
    OUTPUT_FOLDERS.iter().copied().filter(move |name| {
        let folder = format!("{}{name}/", package.folder);
        !tree.committed.iter().any(|path| path.starts_with(&folder))
    })
}

fn has_built_entry(tree: &Tree, package: &Package) -> bool {
    let entries = ["main", "module", "exports"].map(|key| package.manifest.raw[key].to_string()).concat();
    outputs(tree, package).any(|name| mentions(&entries, name) || mentions(&entries, &format!("./{name}")))
}

/// Runner settings that name a package give it an alias to its source.
fn is_imported_as_built(tree: &Tree, package: &Package, settings: &str) -> bool {
    let name = package.manifest.name.as_deref().unwrap_or_default();
    has_built_entry(tree, package) && !mentions(settings, name) && !settings.contains(&format!("^{name}"))
}

fn tests_use_output(tree: &Tree, package: &Package, invocation: &Invocation, settings: &str) -> bool {
    let tests: String = tree.tests_in(&package.folder).map(tree.read).collect();
    let is_named = |name: &str| {
        let is_argument =
            |word: &String| word.trim_start_matches(['"', '\'', '.', '/']).split('/').next() == Some(name);
        let is_spec = |line: &str| line.contains("spec") && line.contains(&format!("{name}/"));
        invocation.arguments.iter().any(is_argument)
            || settings.lines().any(is_spec)
            || ["./", "../", "../../"].iter().any(|up| mentions(&tests, &format!("{up}{name}")))
    };
    let imports_own_name = package.manifest.name.as_deref().is_some_and(|name| mentions(&tests, name));
    let imports_own_folder =
        ["'..'", "'../'", "\"..\"", "\"../\""].iter().any(|import| tests.contains(import))
            && tree.tests_in(&package.folder).any(|path| path[package.folder.len()..].starts_with("test"));
    outputs(tree, package).any(is_named)
        || (imports_own_name || imports_own_folder) && is_imported_as_built(tree, package, settings)
}
