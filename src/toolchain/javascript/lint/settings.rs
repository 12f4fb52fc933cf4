//! Which linters the repository has set up for a file, and which files are settings themselves.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use crate::toolchain::ProjectContext;
use crate::toolchain::folder::folders_above;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Eslint,
    /// ESLint with the settings files of its releases before 9.
    LegacyEslint,
    Biome,
    Oxlint,
    Prettier,
    BiomeFormatter,
    Oxfmt,
}

impl Tool {
    pub fn package(self) -> &'static str {
        match self {
            Self::Eslint | Self::LegacyEslint => "eslint",
            Self::Biome | Self::BiomeFormatter => "@biomejs/biome",
            Self::Oxlint => "oxlint",
            Self::Prettier => "prettier",
            Self::Oxfmt => "oxfmt",
        }
    }

    pub fn program(self) -> &'static str {
        self.package().trim_start_matches("@biomejs/")
    }
}

/// A tool, and the folder to start it in: empty for the repository's top, or ending in a slash.
pub type Setup = (Tool, String);

/// As the base commit has them, so that no change chooses its own judge.
#[derive(Default)]
pub struct Settings {
    /// Each `package.json`, by its folder.
    manifests: BTreeMap<String, Value>,
    /// Whether the tool is on, for each folder with settings of it.
    configured: BTreeMap<Setup, bool>,
}

impl Settings {
    pub fn read(context: &ProjectContext) -> Result<Self> {
        let mut settings = Self::default();
        let files = context.checkout.files()?.iter();
        for path in
            files.filter(|path| path.starts_with(&context.folder.root) && !path.contains("node_modules/"))
        {
            settings.add(path, || context.checkout.read_base_decoded(path))?;
        }
        Ok(settings)
    }

    fn add(&mut self, path: &str, read: impl Fn() -> Result<Option<String>>) -> Result<()> {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        // A file that cannot be parsed sets nothing here. The tool itself will say what is wrong with it.
        let json = || anyhow::Ok(json5::from_str::<Value>(&read()?.unwrap_or_default()).unwrap_or_default());
        let mut set = |tool, is_on| self.configured.insert((tool, folder.to_owned()), is_on);
        let stem =
            name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name);
        match stem {
            "eslint.config" => _ = set(Tool::Eslint, true),
            ".eslintrc" => _ = set(Tool::LegacyEslint, true),
            ".oxlintrc" | "oxlint.config" => _ = set(Tool::Oxlint, true),
            ".prettierrc" | "prettier.config" => _ = set(Tool::Prettier, true),
            "biome" if name.contains(".json") => {
                let biome = json()?;
                let adds_to_an_outer_file = biome["root"] == false || biome["extends"] == "//";
                if !adds_to_an_outer_file {
                    set(Tool::Biome, biome["linter"]["enabled"] != false);
                    set(Tool::BiomeFormatter, biome["formatter"]["enabled"] != false);
                }
            }
            "package" if name == "package.json" => {
                let manifest = json()?;
                if manifest["eslintConfig"].is_object() {
                    set(Tool::LegacyEslint, true);
                }
                self.manifests.insert(folder.to_owned(), manifest);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn linters(&self, path: &str) -> Vec<Setup> {
        let eslint = self.setup(Tool::Eslint, path).or_else(|| {
            // These files add up from folder to folder, while plugins and `.eslintignore` are found from the package.
            let (tool, folder) = self.setup(Tool::LegacyEslint, path)?;
            let package = folders_above(&folder).find(|folder| self.manifests.contains_key(*folder));
            Some((tool, package.unwrap_or(&folder).to_owned()))
        });
        [eslint, self.setup(Tool::Biome, path), self.setup(Tool::Oxlint, path)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn formatters(&self, path: &str) -> Vec<Setup> {
        let tools = [Tool::Prettier, Tool::BiomeFormatter, Tool::Oxfmt];
        tools.into_iter().filter_map(|tool| self.setup(tool, path)).collect()
    }

    /// The nearest folder with the tool's settings. All but ESLint also work without any, once they are declared.
    fn setup(&self, tool: Tool, path: &str) -> Option<Setup> {
        let setups = || folders_above(path).map(|folder| (tool, folder.to_owned()));
        match setups().find_map(|setup| self.configured.get_key_value(&setup)) {
            Some((setup, is_on)) => is_on.then(|| setup.clone()),
            None if tool.package() == "eslint" => None,
            None => setups().find(|(_, folder)| self.declares(folder, tool)),
        }
    }

    pub fn is_declared(&self, (tool, folder): &Setup) -> bool {
        folders_above(folder).any(|folder| self.declares(folder, *tool))
    }

    fn declares(&self, folder: &str, tool: Tool) -> bool {
        let Some(manifest) = self.manifests.get(folder) else { return false };
        ["devDependencies", "dependencies"].iter().any(|group| manifest[group][tool.package()].is_string())
    }
}

/// Whether a file tells a linter, a compiler or a test runner what to do, or holds a test's recorded results.
pub fn is_tool_input(path: &str) -> bool {
    const MIDDLE_PARTS: &[&str] = &["config", "conf", "workspace", "projects", "setup", "snap", "snapshot"];
    const FOLDERS: &[&str] = &["__snapshots__", "tap-snapshots"];
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with('.')
        || name.split('.').skip(1).any(|part| MIDDLE_PARTS.contains(&part))
        || path.split('/').any(|folder| FOLDERS.contains(&folder))
}

/// Whether the path shows that a tool wrote the file, so that the next build would undo a fix.
pub fn is_built(path: &str) -> bool {
    const FOLDERS: &[&str] =
        &["dist", "build", "out", "coverage", "node_modules", "bower_components", ".yarn", ".next"];
    const MIDDLE_PARTS: &[&str] = &["min", "bundle", "gen", "generated", "umd"];
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || name.split(['.', '-']).skip(1).any(|part| MIDDLE_PARTS.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linters(files: &[(&str, &str)], path: &str) -> Vec<Setup> {
        let mut settings = Settings::default();
        for (path, text) in files {
            settings.add(path, || Ok(Some((*text).to_owned()))).unwrap();
        }
        settings.linters(path)
    }

    #[test]
    fn a_file_gets_each_linter_that_is_set_up_above_it() {
        let at = |tool, folder: &str| (tool, folder.to_owned());
        let both = [("eslint.config.mjs", ""), ("biome.jsonc", "// ours\n{}"), ("web/eslint.config.ts", "")];
        assert_eq!(linters(&both, "a.ts"), [at(Tool::Eslint, ""), at(Tool::Biome, "")]);
        assert_eq!(linters(&both, "web/src/a.ts"), [at(Tool::Eslint, "web/"), at(Tool::Biome, "")]);

        let legacy = [("package.json", "{}"), ("test/.eslintrc", "")];
        assert_eq!(linters(&legacy, "test/a.js"), [at(Tool::LegacyEslint, "")]);
        assert_eq!(linters(&legacy, "src/a.js"), []);

        let declared = ("package.json", r#"{"devDependencies": {"@biomejs/biome": "2", "eslint": "9"}}"#);
        assert_eq!(linters(&[declared], "a.js"), [at(Tool::Biome, "")]);
        assert_eq!(linters(&[declared, ("biome.json", r#"{"linter": {"enabled": false}}"#)], "a.js"), []);
        let nested = [("biome.json", "{}"), ("a/biome.json", r#"{"extends": "//"}"#)];
        assert_eq!(linters(&nested, "a/b.js"), [at(Tool::Biome, "")]);
    }

    #[test]
    fn settings_snapshots_and_builds_are_told_from_source() {
        for path in [
            "eslint.config.js",
            "a/.mocharc.cjs",
            "vitest.workspace.ts",
            "jest.setup.js",
            "__snapshots__/a.js",
        ] {
            assert!(is_tool_input(path), "{path}");
        }
        assert!(["dist/index.js", "static/jquery-3.min.js", "src/routes.gen.ts"].into_iter().all(is_built));
        for path in ["src/config.ts", "src/build.js", "min.js", "a.test.ts"] {
            assert!(!is_tool_input(path) && !is_built(path), "{path}");
        }
    }
}
