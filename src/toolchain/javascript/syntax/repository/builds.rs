//! What the repository's settings say of where its code runs, and of the tools that rewrite it on the way.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Repository;
use crate::base::text;

/// For a package that names none.
const USUAL_OLDEST_NODE: u64 = 18;
/// Browsers that are still in use lack functions from this version of Node on.
const TOO_NEW_FOR_BROWSERS: u64 = 16;

/// Keys of a `package.json` that show a bundler, or a build for a browser.
const BUNDLERS: &str = "astro browser browserify browserslist electron esbuild expo next nuxt parcel react-native \
    react-scripts rollup tsup vite webpack";

impl Repository<'_> {
    /// Why this file may have to run where there is no syntax from this major version of Node.
    pub fn lack_of_syntax(&self, path: &str, major: u64) -> Option<String> {
        (self.oldest_node(path) < major).then(|| format!("the project may run on a Node before {major}"))
    }

    /// The same for a function. A build for old browsers translates syntax, and need not add functions.
    pub fn lack_of_library(&self, path: &str, major: u64) -> Option<String> {
        static EXPLORER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?im)(^|[",]\s*)(ie|explorer)\s+[<>=\d]"#).unwrap());
        self.lack_of_syntax(path, major).or_else(|| {
            let settings = self.files(|name| name == "package.json" || name.contains("browserslist"));
            let (path, _) = settings.iter().find(|(path, text)| {
                let lists_browsers = !path.ends_with("package.json") || has_key(text, "browserslist");
                lists_browsers && (major >= TOO_NEW_FOR_BROWSERS || EXPLORER.is_match(text))
            })?;
            Some(format!("{path} lists browsers that may lack it"))
        })
    }

    /// A version file, a container or a host may name an older one than `engines` does.
    fn oldest_node(&self, path: &str) -> u64 {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"(?im)(?:\Av?|^from .*\bnode:|\bnode(?:js)? +|\bnode_version=|\bruntime: *nodejs)(\d+)\b"#,
            )
            .unwrap()
        });
        let settings = self.files(|name| {
            [".nvmrc", ".node-version", ".tool-versions", "app.yaml", "serverless.yml"].contains(&name)
                || name.contains("Dockerfile")
        });
        let named = settings.iter().flat_map(|(_, text)| VERSION.captures_iter(text));
        // The names of the long-lived versions start with Argon for 4, and go on by the alphabet.
        let initials =
            settings.iter().filter_map(|(_, text)| text.to_lowercase().strip_prefix("lts/")?.bytes().next());
        let by_name =
            initials.filter(u8::is_ascii_lowercase).map(|initial| 4 + 2 * u64::from(initial - b'a'));
        named
            .filter_map(|found| found[1].parse().ok())
            .chain(by_name)
            .fold(self.oldest_allowed_node(path), u64::min)
    }

    /// The oldest major version that `engines` allows, in the nearest `package.json` that has it.
    fn oldest_allowed_node(&self, path: &str) -> u64 {
        let folders = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        let mut ranges = folders.filter_map(|folder| {
            let text = self.read(&format!("{folder}package.json"))?;
            let manifest: Value = serde_json::from_str(text::without_bom(&text)).ok()?;
            Some(manifest["engines"]["node"].as_str()?.to_owned())
        });
        let Some(range) = ranges.next().filter(|range| range.trim() != "*") else { return USUAL_OLDEST_NODE };
        nodejs_semver::Range::parse(range)
            .ok()
            .and_then(|range| range.min_version())
            .map_or(0, |oldest| oldest.major())
    }

    /// Says which `package.json` shows a bundler, or has this other key.
    pub fn bundler_or(&self, other_key: &str) -> Option<String> {
        self.files(|name| name == "package.json").iter().find_map(|(path, text)| {
            let key = BUNDLERS.split_whitespace().chain([other_key]).find(|key| has_key(text, key))?;
            Some(format!("{path} names `{key}`"))
        })
    }

    /// The settings file of a minifier that renames properties unless they are in quotes.
    pub fn property_mangler(&self) -> Option<String> {
        static MANGLES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)mangle[-_]?props|keep_quoted|closure-compiler|\bmangle\W+properties\b").unwrap()
        });
        let settings = self.files(|name| {
            let name = name.to_lowercase();
            let words = ["package.json", "config", "build", "gulpfile", "makefile", "terser", "mangle"];
            words.iter().any(|word| name.contains(word))
        });
        settings.into_iter().find(|(_, text)| MANGLES.is_match(text)).map(|(path, _)| path)
    }
}

fn has_key(json: &str, key: &str) -> bool {
    json.contains(&format!("\"{key}\":"))
}
