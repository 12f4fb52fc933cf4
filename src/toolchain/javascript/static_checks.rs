//! The project's own builds and type checks: its scripts where it has them, and otherwise its `tsc`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::JavaScript;
use super::project::{Files, Package};
use crate::base::process::Cmd;
use crate::toolchain::discovery::is_set_apart;
use crate::toolchain::{Access, StaticChecks, StaticResult};

#[rustfmt::skip]
const TYPE_SCRIPTS: &[&str] = &[
    "typecheck", "type-check", "types", "check-types", "check:types", "types:check", "test:types", "lint:types",
    "lint:ts", "type-tests", "tsc",
];

/// A script named `check` counts if it starts one of these.
const TYPE_CHECKERS: &[&str] = &["tsc", "vue-tsc", "svelte-check", "astro"];

enum Step<'a> {
    Script(&'a Package, &'a str),
    Tsc(&'a Package, &'static [&'static str]),
}

impl JavaScript {
    pub(super) fn has_static_checks(&self) -> Result<bool> {
        Ok(!self.static_steps()?.is_empty())
    }

    fn static_steps(&self) -> Result<Vec<Step<'_>>> {
        let checkout = &self.context.checkout;
        Ok(steps(
            &self.project.packages,
            &Files { paths: checkout.files()?, read: &|path| checkout.read_base(path) },
        ))
    }

    /// A build may run tests, and a model may have written those, so every step is isolated.
    fn command_for(&self, step: &Step) -> Result<Cmd> {
        let command = match step {
            Step::Script(package, name) => self.own_script(package, name, Access::Isolated)?,
            Step::Tsc(package, arguments) => {
                let typescript = self.installed_package(&package.folder, "typescript");
                self.node(Access::Isolated)?
                    .cwd(self.context.checkout.root().join(&package.folder))
                    .arg(typescript.context("typescript is not installed")?.join("bin/tsc"))
                    .args(*arguments)
            }
        };
        Ok(command.env("NO_COLOR", "1"))
    }

    fn line_for(&self, step: &Step) -> String {
        let (package, line) = match step {
            Step::Script(package, name) => {
                (package, format!("{} run {name}", self.project.manager.program()))
            }
            Step::Tsc(package, arguments) => (package, format!("tsc {}", arguments.join(" "))),
        };
        if package.folder == self.project.root().folder {
            line
        } else {
            format!("cd {} && {line}", package.folder)
        }
    }
}

impl StaticChecks for JavaScript {
    fn run_all(&self) -> Result<Vec<StaticResult>> {
        let run = |step: &Step| {
            let output = self.command_for(step)?.run()?;
            Ok(StaticResult {
                command_line: self.line_for(step),
                type_errors: type_errors(&output.log()),
                output,
            })
        };
        // A later test run would collect the built copies of the tests, or import the build of another change.
        self.context.checkout.restoring_untracked(|| self.static_steps()?.iter().map(run).collect())
    }
}

/// Builds go first, since one workspace's types may come from another's build. A script of the root serves all.
fn steps<'a>(packages: &'a [Package], files: &Files) -> Vec<Step<'a>> {
    let Some(root) = packages.first() else { return Vec::new() };
    let mut ordered = in_build_order(packages);
    ordered.retain(|package| !is_set_apart(&package.folder[root.folder.len()..]));
    let builders: Vec<&Package> = if script(root, "build").is_some() { vec![root] } else { ordered.clone() };
    let checked: Vec<&Package> = if type_scripts(root).is_empty() { ordered } else { vec![root] };

    let builders = builders.into_iter().filter(|package| script(package, "build").is_some());
    let mut steps: Vec<Step> = builders.map(|package| Step::Script(package, "build")).collect();
    for package in checked {
        let names = type_scripts(package);
        // An earlier command of a script may need the network, and then the checker never starts.
        let is_checked = names.iter().any(|name| script(package, name).is_some_and(starts_with_its_check));
        steps.extend(names.into_iter().map(|name| Step::Script(package, name)));
        if is_checked {
            continue;
        }
        let has_compiler = [package, root].iter().any(|package| package.manifest.depends_on("typescript"));
        let is_built = steps
            .iter()
            .any(|step| matches!(step, Step::Script(built, "build") if built.folder == package.folder));
        let is_checked_by_build = is_built && script(package, "build").is_some_and(checks_all_types);
        let settings = (files.read)(&format!("{}tsconfig.json", package.folder)).ok().flatten();
        if let Some(settings) = settings.filter(|_| has_compiler && !is_checked_by_build) {
            // Without `--build`, settings that only refer to others check nothing, and pass.
            let has_references = settings.contains("\"references\"");
            steps.push(Step::Tsc(
                package,
                if has_references { &["--build", "--force"] } else { &["--noEmit"] },
            ));
        }
    }
    steps
}

/// One that watches would never end.
fn script<'a>(package: &'a Package, name: &str) -> Option<&'a str> {
    let text = package.manifest.script(name)?;
    let has = |word| text.split_whitespace().any(|other| other == word);
    let watches = has("--watch") || has("-w") && !has("npm") && !has("pnpm");
    (!watches).then_some(text)
}

fn type_scripts(package: &Package) -> Vec<&'static str> {
    let mut names: Vec<&str> =
        TYPE_SCRIPTS.iter().copied().filter(|name| script(package, name).is_some()).collect();
    let mut words = script(package, "check").unwrap_or_default().split_whitespace();
    names.extend(words.any(|word| TYPE_CHECKERS.contains(&word)).then_some("check"));
    names
}

fn starts_with_its_check(script: &str) -> bool {
    let program = script.split_whitespace().next().unwrap_or_default();
    !script.contains("&&") || TYPE_CHECKERS.contains(&program)
}

fn checks_all_types(script: &str) -> bool {
    script.split("&&").next().is_some_and(|command| {
        matches!(
            Vec::from_iter(command.split_whitespace())[..],
            ["tsc"] | ["tsc" | "vue-tsc", "-b" | "--build"]
        )
    })
}

/// Each package comes after the workspaces that it depends on.
fn in_build_order(packages: &[Package]) -> Vec<&Package> {
    let mut waiting: Vec<&Package> = packages.iter().collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |package: &&Package| {
            let mut names = waiting.iter().filter_map(|other| other.manifest.name.as_deref());
            !names.any(|name| package.manifest.depends_on(name))
        };
        // In a cycle, any may go first.
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}

/// The compiler's errors in a log, in its plain format or its pretty one.
fn type_errors(log: &str) -> Vec<String> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("valid"));
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\S+?)(?:\([0-9]+,[0-9]+\):|:[0-9]+:[0-9]+ -) error (TS[0-9]+: [^\r\n]*)")
            .expect("valid")
    });
    let log = COLOUR.replace_all(log, "");
    ERROR.captures_iter(&log).map(|found| format!("{}: {}", &found[1], &found[2])).collect()
}

#[cfg(test)]
mod tests {
    use super::super::project::Project;
    use super::super::project::tests::with_files;
    use super::*;

    fn planned(texts: &[(&str, &str)]) -> Vec<String> {
        let describe = |step: &Step| match step {
            Step::Script(package, name) => format!("{}{name}", package.folder),
            Step::Tsc(package, arguments) => format!("{}tsc {}", package.folder, arguments[0]),
        };
        with_files(texts, |files| {
            steps(&Project::at("", files).unwrap().unwrap().packages, files).iter().map(describe).collect()
        })
    }

    #[test]
    fn the_compiler_runs_where_no_script_checks_the_types() {
        let with = |scripts: &str, settings| {
            let manifest =
                format!(r#"{{"scripts": {{{scripts}}}, "devDependencies": {{"typescript": "5"}}}}"#);
            planned(&[("package.json", &manifest), ("tsconfig.json", settings)])
        };
        assert_eq!(with("", "{}"), ["tsc --noEmit"]);
        assert_eq!(with("", r#"{"files": [], "references": []}"#), ["tsc --build"]);
        assert_eq!(with(r#""build": "tsup", "check": "biome check""#, "{}"), ["build", "tsc --noEmit"]);
        assert_eq!(with(r#""build": "tsc -b && vite build""#, "{}"), ["build"]);
        assert_eq!(with(r#""build": "prisma generate && tsc""#, "{}"), ["build", "tsc --noEmit"]);
        assert_eq!(with(r#""types": "prisma generate && tsc""#, "{}"), ["types", "tsc --noEmit"]);
        assert_eq!(with(r#""build": "tsc -w", "check": "svelte-check""#, "{}"), ["check"]);
        assert_eq!(planned(&[("package.json", "{}"), ("tsconfig.json", "{}")]), [""; 0]);
    }

    #[test]
    fn workspaces_are_built_after_those_that_they_use() {
        let steps = planned(&[
            ("package.json", r#"{"workspaces": ["*", "examples/*"], "scripts": {"types": "tsc"}}"#),
            (
                "app/package.json",
                r#"{"scripts": {"build": "x", "types": "x"}, "dependencies": {"lib": "*"}}"#,
            ),
            ("lib/package.json", r#"{"name": "lib", "scripts": {"build": "x"}}"#),
            ("examples/a/package.json", r#"{"scripts": {"build": "x"}}"#),
        ]);
        assert_eq!(steps, ["lib/build", "app/build", "types"]);
    }

    #[test]
    fn an_error_reads_the_same_on_any_line_and_in_either_format() {
        let log = "lib build: src/a.ts(3,7): error TS2322: No.\r\n\
                   \x1b[96msrc/a.ts\x1b[0m:\x1b[93m9\x1b[0m:\x1b[93m1\x1b[0m - \x1b[91merror\x1b[0m\x1b[90m TS2322: \x1b[0mNo.\n";
        assert_eq!(type_errors(log), ["src/a.ts: TS2322: No."; 2]);
    }
}
