//! What the repository's settings say about how its TypeScript is compiled.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::toolchain::folder::beside;
use crate::toolchain::javascript::syntax::repository::Repository;
use crate::toolchain::syntax::Sources;

/// Each is a sign that something only strips the types, and so loads a module whose names are unused.
static KEEPS_IMPORTS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?:verbatimModuleSyntax|preserveValueImports|importsNotUsedAsValues|onlyRemoveTypeImports|keepUnusedImports
          |allowImportingTsExtensions|rewriteRelativeImportExtensions|erasableSyntaxOnly) ["']? \s* : \s* [^f\s]
        | "(?:main|bin)" \s* : \s* "[^"]*\.[cm]?ts"
        | strip-types | transform-types | (?:^|[^-\w]) (?:node|deno) ["',\s] [^&|;\n]* \.[cm]?ts\b"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Each file that may set up a compiler or start a program, with its text.
pub fn settings<'a>(sources: &'a Sources) -> impl Iterator<Item = (&'a str, String)> {
    let is_setting = |path: &&String| {
        let name = file_name(path);
        name.contains("config")
            || [
                ".babelrc",
                ".swcrc",
                "package.json",
                "deno.json",
                "Dockerfile",
                "Procfile",
                "Makefile",
                "nodemon",
            ]
            .iter()
            .any(|start| name.starts_with(start))
            || [".yml", ".yaml", ".sh", ".service"].iter().any(|ending| name.ends_with(ending))
                && !name.contains("lock")
    };
    sources.paths.iter().filter(is_setting).filter_map(|path| Some((path.as_str(), (sources.read)(path)?)))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether whatever compiles this file leaves out an import of which no value is read, as `tsc` does by default.
pub fn surely_drops_unused_imports(path: &str, source: &str, sources: &Sources) -> bool {
    let is_above =
        |other: &String| other.strip_suffix("tsconfig.json").is_some_and(|folder| path.starts_with(folder));
    let is_default = |(path, text): (&str, String)| {
        let name = file_name(path);
        !name.starts_with("deno.")
            && !KEEPS_IMPORTS.is_match(&without_commented_lines(&text))
            && (!name.ends_with(".json") || extends_only_known(path, &text, sources))
    };
    let names_typescript =
        |text: &str| [".ts'", ".ts\"", ".mts'", ".mts\""].iter().any(|end| text.contains(end));
    let is_loaded_as_it_is =
        |text: &str| text.lines().any(|line| line.contains("import") && names_typescript(line));
    let may_run_as_it_is = source.contains("#!")
        || names_typescript(source)
        || Repository::new(sources).product_file(is_loaded_as_it_is).is_some();
    !may_run_as_it_is && sources.paths.iter().any(is_above) && settings(sources).all(is_default)
}

/// `tsc --init` lists every option, with most of them in comments.
fn without_commented_lines(text: &str) -> String {
    Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// Settings in an installed package or a generated file cannot be read.
fn extends_only_known(path: &str, text: &str, sources: &Sources) -> bool {
    if !file_name(path).starts_with("tsconfig") {
        return true;
    }
    let Ok(json) = json5::from_str::<Value>(crate::base::text::without_bom(text)) else { return false };
    let is_known = |base: &Value| {
        let base = base.as_str().unwrap_or_default();
        let version = base.strip_prefix("@tsconfig/node").map(|rest| rest.trim_end_matches("/tsconfig.json"));
        let own = base
            .starts_with('.')
            .then(|| beside(path, base))
            .flatten()
            .filter(|own| file_name(own).starts_with("tsconfig"));
        version.is_some_and(|version| version.parse::<u32>().is_ok())
            || own.is_some_and(|own| {
                sources.paths.contains(&own) || sources.paths.contains(&format!("{own}.json"))
            })
    };
    match &json["extends"] {
        Value::Null => true,
        Value::Array(bases) => bases.iter().all(is_known),
        base => is_known(base),
    }
}
