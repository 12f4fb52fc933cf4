//! Where a module's new tests go, and by which path they import it: as the nearest old test does.

use std::collections::BTreeSet;

use super::nodes::File;

const TEST_FOLDERS: &[&str] = &["__tests__", "spec", "specs", "test", "tests"];
const ENDINGS: &[&str] = &[".test", ".spec", "_test", "-test", "_spec", "-spec"];

/// The old test that is nearest to a module, and most like it in name.
pub fn sample<'a>(module: &str, tests: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let shared =
        |path: &str| path.split('/').zip(module.split('/')).take_while(|(one, other)| one == other).count();
    let stem = parts(module).1;
    let tests = tests.filter(|path| !path.contains(".test-d."));
    tests.min_by_key(|path| (std::cmp::Reverse(shared(path)), !parts(path).1.starts_with(stem)))
}

/// A path that no file has. `finds_tests_anywhere` is false for a runner that is told its folders.
pub fn path(
    module: &str,
    package: &str,
    sample: Option<&str>,
    finds_tests_anywhere: bool,
    taken: &BTreeSet<String>,
) -> String {
    let (own_folder, mut stem, own_extension) = parts(module);
    if stem == "index" && own_folder != package {
        stem = own_folder.rsplit('/').nth(1).filter(|name| !["src", "lib"].contains(name)).unwrap_or(stem);
    }
    let first = format!("{package}test/a.test.{own_extension}");
    let (folder, name, extension) = parts(sample.unwrap_or(&first));
    let is_apart = folder.split('/').any(|name| TEST_FOLDERS.contains(&name));
    let folder = if finds_tests_anywhere && !is_apart { own_folder } else { folder };
    let start = if name.starts_with("test-") { "test-" } else { "" };
    let ending = ENDINGS.iter().copied().find(|ending| name.ends_with(ending));
    let ending = ending.unwrap_or(if is_apart || !start.is_empty() { "" } else { ".test" });
    let stems = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    let mut paths = stems.map(|stem| format!("{folder}{start}{stem}{ending}.{extension}"));
    paths.find(|path| !taken.contains(path)).unwrap_or_default()
}

/// `runs_as_written` is true where no compiler turns `.ts` into `.js`.
pub fn import_name(module: &str, test: &str, sample: &str, runs_as_written: bool) -> String {
    let (folder, stem, own) = parts(module);
    let from: Vec<&str> = parts(test).0.split_terminator('/').collect();
    let to: Vec<&str> = folder.split_terminator('/').collect();
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let up = if shared == from.len() { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    let down: String = to[shared..].iter().map(|name| format!("{name}/")).collect();

    let imports = File::parse(sample).imports();
    let compiled = own.replace("tsx", "js").replace("ts", "js");
    let extension =
        match imports.iter().find(|import| import.module.starts_with('.')).map(|it| parts(it.module).2) {
            Some("ts" | "tsx" | "mts" | "cts") => own,
            Some("js" | "jsx" | "mjs" | "cjs") => &compiled,
            Some(_) if ["js", "jsx", "ts", "tsx"].contains(&own) => return format!("{up}{down}{stem}"),
            _ if runs_as_written => own,
            _ => &compiled,
        };
    format!("{up}{down}{stem}.{extension}")
}

/// The file among `files` that a relative import of `module` means.
pub fn resolve<'a>(module: &str, import: &str, files: &'a BTreeSet<String>) -> Option<&'a String> {
    let mut names: Vec<&str> = parts(module).0.split_terminator('/').collect();
    for name in import.split('/').filter(|name| !["", "."].contains(name)) {
        if name == ".." {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    let path = names.join("/");
    let stem = path.strip_suffix(".js").unwrap_or(&path);
    let endings = ["", ".ts", ".tsx", ".js", ".jsx", "/index.ts", "/index.js"];
    endings
        .iter()
        .find_map(|ending| files.get(&format!("{stem}{ending}")))
        .filter(|_| import.starts_with('.'))
}

/// A path's folder with its slash, its stem, and its extension.
fn parts(path: &str) -> (&str, &str, &str) {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (folder, stem, extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_is_named_and_placed_and_imports_as_the_old_ones_do() {
        for (module, old, import, expected) in [
            ("src/a/fee.ts", Some("src/tax.spec.ts"), "./tax.js", ["src/a/fee.spec.ts", "./fee.js"]),
            ("src/tax.ts", Some("src/tax.test.ts"), "./tax.ts", ["src/tax-2.test.ts", "./tax.ts"]),
            (
                "lib/fee/index.js",
                Some("test/unit/tax.js"),
                "../..",
                ["test/unit/fee.js", "../../lib/fee/index"],
            ),
            ("src/fee.ts", Some("src/test/a_test.ts"), "../a.js", ["src/test/fee_test.ts", "../fee.js"]),
            ("fee.mjs", None, "node:test", ["test/fee.test.mjs", "../fee.mjs"]),
        ] {
            let path = path(module, "", old, true, &old.iter().map(|old| (*old).to_owned()).collect());
            let name = import_name(module, &path, &format!("import a from '{import}';"), false);
            assert_eq!([path, name], expected);
        }
    }
}
