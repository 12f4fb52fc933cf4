//! Names the projects and languages in a repository that no toolchain tends.

use std::collections::{BTreeMap, BTreeSet};

use super::{Stack, javascript, python, unreadable};
use crate::base::text;
use crate::work::ownership;

struct Language {
    name: &'static str,
    /// The names of the files that make a folder a project. One that starts with a dot is an ending.
    manifests: &'static [&'static str],
    extensions: &'static [&'static str],
    /// A test command that starts with one of these tests this language.
    runners: &'static [&'static str],
}

const JAVASCRIPT_RUNNERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "node", "npx", "deno"];

#[rustfmt::skip]
const LANGUAGES: &[Language] = &[
    Language {
        name: python::STACK,
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"],
        extensions: &["py"],
        runners: &["pytest", "python", "python3", "uv", "poetry", "tox"],
    },
    Language {
        name: javascript::STACK,
        manifests: &["package.json", "deno.json"],
        extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
        runners: JAVASCRIPT_RUNNERS,
    },
    Language { name: "Vue, Svelte or Astro", manifests: &[], extensions: &["vue", "svelte", "astro"], runners: JAVASCRIPT_RUNNERS },
    Language { name: "Rust", manifests: &["Cargo.toml"], extensions: &["rs"], runners: &["cargo"] },
    Language { name: "Go", manifests: &["go.mod"], extensions: &["go"], runners: &["go"] },
    Language {
        name: "Java or Kotlin",
        manifests: &["pom.xml", "build.gradle", "build.gradle.kts"],
        extensions: &["java", "kt"],
        runners: &["mvn", "gradle", "./gradlew", "./mvnw"],
    },
    Language { name: "Ruby", manifests: &["Gemfile"], extensions: &["rb"], runners: &["bundle", "rake"] },
    Language { name: "PHP", manifests: &["composer.json"], extensions: &["php"], runners: &["composer"] },
    Language { name: "C#", manifests: &[".csproj"], extensions: &["cs"], runners: &["dotnet"] },
    Language { name: "C or C++", manifests: &["CMakeLists.txt"], extensions: &["c", "cc", "cpp"], runners: &["ctest"] },
    Language { name: "Swift", manifests: &["Package.swift"], extensions: &["swift"], runners: &["swift"] },
    Language { name: "Dart", manifests: &["pubspec.yaml"], extensions: &["dart"], runners: &["dart", "flutter"] },
    Language { name: "Elixir", manifests: &["mix.exs"], extensions: &["ex"], runners: &["mix"] },
    Language { name: "Jupyter", manifests: &[], extensions: &["ipynb"], runners: &[] },
    Language { name: "conda", manifests: &["environment.yml", "environment.yaml"], extensions: &[], runners: &[] },
];

/// What lies in these is the input of tests, and no project.
const TEST_DATA: &[&str] = &["fixtures", "testdata", "test_data", "__fixtures__"];

/// What one toolchain works on.
pub struct Tended<'a> {
    pub stack: &'a Stack,
    /// Its folder: empty, or ending in a slash.
    pub prefix: &'a str,
}

/// One sentence for each language and what was not done for it.
/// `tested` has the files of the tests that ran, and the source that they reached.
pub fn left_out(files: &BTreeSet<String>, tended: &[Tended], tested: &BTreeSet<&str>) -> Vec<String> {
    let is_own = |path: &&str| {
        !ownership::has_foreign_name(path) && !path.split('/').any(|folder| TEST_DATA.contains(&folder))
    };
    let files: Vec<&str> = files.iter().map(String::as_str).filter(is_own).collect();
    let mut sentences = Vec::new();
    for language in LANGUAGES {
        let mut by_omission = BTreeMap::<String, Vec<&str>>::new();
        for folder in language.folders(&files, tended) {
            if let Some(omission) = language.omission(folder, tended, tested) {
                let name = if folder.is_empty() { "the top folder" } else { folder };
                by_omission.entry(omission).or_default().push(name);
            }
        }
        for (omission, folders) in by_omission {
            sentences.push(format!("{} in {} {omission}", language.name, text::list(folders, 4)));
        }
    }
    if sentences.is_empty() && tended.iter().all(|project| !project.stack.is_built_in) {
        sentences.push(
            "the code was not linted: greenkeep lints only Python and JavaScript, and found neither"
                .to_owned(),
        );
    }
    sentences
}

impl Language {
    /// Each folder with a manifest, and each top-level folder with source that belongs to no manifest.
    fn folders<'a>(&self, files: &[&'a str], tended: &[Tended]) -> BTreeSet<&'a str> {
        let is_source = |path: &&str| {
            path.rsplit_once('.').is_some_and(|(_, extension)| self.extensions.contains(&extension))
                && !ownership::is_peripheral(path)
        };
        let sources: Vec<&str> = files.iter().copied().filter(is_source).collect();
        let mut folders: BTreeSet<&str> = files.iter().filter_map(|path| self.project_folder(path)).collect();
        if self.has_toolchain() {
            // With no code, such a folder only has pins, and those are audited.
            folders.retain(|folder| sources.iter().any(|path| path.starts_with(folder)));
        }
        let is_stray = |path: &&str| !folders.iter().any(|folder| path.starts_with(folder));
        let is_tended = |path: &&str| self.is_linted(tended, path);
        let strays = sources.iter().copied().filter(is_stray).filter(|path| !is_tended(path));
        let strays: Vec<&str> = strays.map(|path| path.find('/').map_or("", |end| &path[..=end])).collect();
        folders.extend(strays);
        if self.has_toolchain() {
            // A manifest above a tended folder, as of a workspace, counts only for code outside that folder.
            let is_unlinted_in =
                |folder: &str, path: &str| path.starts_with(folder) && !self.is_linted(tended, path);
            folders.retain(|folder| {
                self.is_linted(tended, folder) || sources.iter().any(|path| is_unlinted_in(folder, path))
            });
        }
        folders
    }

    fn project_folder<'a>(&self, path: &'a str) -> Option<&'a str> {
        let name = path.rsplit('/').next()?;
        let is_manifest =
            |manifest: &&str| name == *manifest || manifest.starts_with('.') && name.ends_with(manifest);
        self.manifests.iter().any(is_manifest).then(|| &path[..path.len() - name.len()])
    }

    /// Completes "Python in backend/ …". `None` if nothing was left out.
    fn omission(&self, folder: &str, tended: &[Tended], tested: &BTreeSet<&str>) -> Option<String> {
        if self.is_linted(tended, folder) {
            let is_project = tended.iter().any(|project| project.prefix == folder && project.lints(self));
            let is_tested = is_project || tested.iter().any(|path| path.starts_with(folder));
            return (!is_tested).then(|| "was not tested: no test ran its code".to_owned());
        }
        let testers = || tended.iter().filter(|project| project.may_test(self));
        let is_tested = testers().any(|project| project.prefix == folder);
        let may_be_tested = testers().any(|project| folder.starts_with(project.prefix));
        Some(match (self.has_toolchain(), is_tested, may_be_tested) {
            (true, true, _) => {
                "was not linted, since it is tested by a command; only its pins were audited".into()
            }
            (true, false, _) => format!(
                "was not tested or linted, and only its pins were audited: it lies in no {} project \
                 that greenkeep found, or that `tests` in the config names",
                self.name
            ),
            (false, true, _) => "was not linted or audited: greenkeep does not read that language".into(),
            (false, false, true) => {
                "was not linted, audited or tested on its own: greenkeep does not read that language".into()
            }
            (false, false, false) => {
                "was not tested, linted or audited: greenkeep has no command for it".into()
            }
        })
    }

    fn has_toolchain(&self) -> bool {
        [python::STACK, javascript::STACK].contains(&self.name)
    }

    /// Whether this language is linted at this path.
    fn is_linted(&self, tended: &[Tended], path: &str) -> bool {
        tended.iter().any(|project| project.lints(self) && path.starts_with(project.prefix))
    }
}

impl Tended<'_> {
    /// A project with a faulty manifest may be of either language, and says by itself what was left out.
    fn lints(&self, language: &Language) -> bool {
        self.stack.name == language.name || self.stack.name == unreadable::STACK && language.has_toolchain()
    }

    /// A command such as `make test` may test any language.
    fn may_test(&self, language: &Language) -> bool {
        let command = self.stack.commands.test.as_deref().unwrap_or_default();
        let Some(program) = command.split_whitespace().next() else { return false };
        if self.stack.name == javascript::STACK {
            return language.runners == JAVASCRIPT_RUNNERS;
        }
        language.runners.contains(&program) || LANGUAGES.iter().all(|other| !other.runners.contains(&program))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::CommandSettings;

    /// Without the reasons. The suite runs whatever is named like a test.
    fn said(test_command: &str, prefix: &str, files: &str) -> Vec<String> {
        let commands = CommandSettings { test: Some(test_command.to_owned()), ..CommandSettings::default() };
        let name = match test_command {
            "pytest" => python::STACK,
            "vitest" => javascript::STACK,
            _ => "",
        };
        let stack = Stack { name, commands, is_built_in: !name.is_empty() };
        let tested = files.split(' ').filter(|path| path.contains("test_")).collect();
        let sentences = left_out(
            &files.split(' ').map(str::to_owned).collect(),
            &[Tended { stack: &stack, prefix }],
            &tested,
        );
        sentences.iter().map(|sentence| sentence.split([':', ';']).next().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_plain_python_project_has_nothing_left_out() {
        let files = "pyproject.toml a.py docs/requirements.txt docs/conf.py docs/theme.js vendor/b.js \
                     tests/fixtures/package.json lib/pyproject.toml lib/test_c.py";
        assert_eq!(said("pytest", "", files), [""; 0]);
        assert_eq!(said("pytest", "api/", "pyproject.toml api/pyproject.toml api/a.py"), [""; 0]);
    }

    #[test]
    fn each_project_and_language_that_is_left_out_is_named() {
        let files =
            "package.json a.js backend/pyproject.toml backend/a.py tools/b.py web/package.json web/a.ts";
        assert_eq!(
            said("npm run test", "", files),
            [
                "Python in backend/, tools/ was not tested or linted, and only its pins were audited",
                "JavaScript in the top folder was not linted, since it is tested by a command",
                "JavaScript in web/ was not tested or linted, and only its pins were audited",
            ]
        );
        assert_eq!(
            said("pytest", "backend/", files),
            [
                "Python in tools/ was not tested or linted, and only its pins were audited",
                "JavaScript in the top folder, web/ was not tested or linted, and only its pins were audited",
            ]
        );
        assert_eq!(
            said("pytest", "", "setup.py a.py static/a.js bot/requirements.txt bot/a.py"),
            [
                "Python in bot/ was not tested",
                "JavaScript in static/ was not tested or linted, and only its pins were audited"
            ]
        );
        assert_eq!(
            said("vitest", "", "package.json a.js src/a.vue deploy.py"),
            [
                "Python in the top folder was not tested or linted, and only its pins were audited",
                "Vue, Svelte or Astro in src/ was not linted, audited or tested on its own",
            ]
        );
        assert_eq!(said("make test", "", "run.sh"), ["the code was not linted"]);
    }
}
