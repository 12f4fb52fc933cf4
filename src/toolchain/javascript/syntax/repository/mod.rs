//! What the rest of the repository shows of the values and functions that could tell two spellings apart.

mod builds;
mod constructions;

use std::cell::OnceCell;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use self::constructions::Constructions;
use super::tree::{Dialect, Tree};
use crate::toolchain::analysis::words::has_word;
use crate::toolchain::folder::beside;
use crate::toolchain::javascript::TEST_NAMES;
use crate::toolchain::syntax::Sources;
use crate::work::ownership;

/// Those that may also be loaded without `node:`.
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// Packages that hand out no object with a `valueOf` or an `indexOf` of its own, and use no plain function that they are
/// given as a constructor. Any other may.
const ORDINARY_PACKAGES: &str = "@actions/core axios body-parser chalk classnames clsx commander cookie-parser cors debug \
    dotenv express fast-glob fs-extra glob helmet minimatch minimist morgan ms nanoid node-fetch picocolors prop-types \
    react react-dom semver sisteransi supports-color uuid ws yargs";

/// The endings of pages and their templates.
const PAGES: &str =
    "cshtml ejs erb handlebars hbs htm html j2 jinja jsp liquid mustache njk php pug tmpl twig";

static LOADED_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"\b(?:from|import|import\s*\(|require\s*\()\s*["'`]((?:@[\w.-]+/)?[[:alnum:]][\w.:-]*)[^"'`\s]*["'`]"#,
    )
    .unwrap()
});

#[derive(Clone, Copy)]
pub struct Repository<'a> {
    sources: &'a Sources<'a>,
    index: &'a Index,
}

/// Each part is worked out when a precondition first asks for it.
#[derive(Default)]
struct Index {
    /// The path and text of the code that is neither a test nor a tool's settings.
    product: OnceCell<Vec<(String, String)>>,
    package_names: OnceCell<Vec<String>>,
    constructions: OnceCell<Constructions>,
}

pub fn is_node_module(specifier: &str) -> bool {
    NODE_MODULES.split_whitespace().any(|name| specifier == name || specifier == format!("{name}/promises"))
}

/// By the end of a specifier, since an alias such as `@/` may stand for its start.
fn may_load(importer: &str, text: &str, path: &str) -> bool {
    static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\b(?:from|import|import\s*\(|require\s*\()\s*["'`]([^"'`\s]+/[^"'`\s]+)["'`]"#).unwrap()
    });
    fn module(path: &str) -> &str {
        let stem =
            path.rsplit_once('.').filter(|_| Dialect::of(path).is_some()).map_or(path, |(stem, _)| stem);
        stem.strip_suffix("/index").unwrap_or(stem)
    }
    let wanted = module(path);
    let name = wanted.rsplit('/').next().unwrap_or(wanted);
    let folder = importer.rsplit_once('/').map_or("", |(folder, _)| folder);
    let means_it = |specifier: &str| match specifier.strip_prefix("./") {
        Some(beside) => wanted == format!("{folder}/{beside}").trim_start_matches('/'),
        None => {
            let end = specifier.split_once('/').map_or(specifier, |(_, end)| end).trim_start_matches("../");
            format!("/{wanted}").ends_with(&format!("/{end}"))
                && (TEST_NAMES.matches(&format!("{end}.js"))
                    || TEST_NAMES.matches(importer)
                    || end.contains('/'))
        }
    };
    text.contains(name) && SPECIFIER.captures_iter(text).any(|found| means_it(module(&found[1])))
}

impl<'a> Repository<'a> {
    pub fn new(sources: &'a Sources<'a>) -> Self {
        Self { sources, index: sources.index(|_| Index::default()) }
    }

    pub fn read(&self, path: &str) -> Option<String> {
        (self.sources.read)(path)
    }

    /// The path and text of each file whose name, without its folder, passes.
    pub fn files(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        let wanted =
            self.sources.paths.iter().filter(|path| is_wanted(path.rsplit('/').next().unwrap_or(path)));
        wanted.filter_map(|path| Some((path.clone(), self.read(path)?))).collect()
    }

    pub fn pages(&self) -> Vec<(String, String)> {
        self.files(|name| {
            name == "manifest.json" || has_word(PAGES, name.rsplit('.').next().unwrap_or_default())
        })
    }

    /// A page that names the file at `path`.
    pub fn page_with(&self, path: &str) -> Option<String> {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.pages().into_iter().find(|(_, text)| text.contains(name)).map(|(page, _)| page)
    }

    /// Says where code puts a module of its own in another's place, by the name that it is loaded under.
    pub fn module_faker(&self) -> Option<String> {
        const SIGNS: [&str; 8] = [
            "prototype.require",
            "require.cache",
            "._load",
            "esmock",
            "mock-require",
            "mockery",
            "proxyquire",
            "testdouble",
        ];
        self.files(|name| Dialect::of(name).is_some()).iter().find_map(|(path, text)| {
            Some(format!("{path} uses `{}`", SIGNS.iter().find(|sign| text.contains(**sign))?))
        })
    }

    pub fn product(&self) -> &'a [(String, String)] {
        self.index.product.get_or_init(|| {
            let code = self.files(|name| {
                let ending = name.rsplit('.').next().unwrap_or_default();
                let holds_code = Dialect::of(name).is_some()
                    || has_word("astro svelte vue", ending)
                    || has_word(PAGES, ending);
                holds_code && !name.starts_with('.') && !name.contains(".config.")
            });
            // An example or a site that loads the product gives it values too.
            let is_shipped = |path: &str, text: &str| {
                !ownership::is_peripheral(path)
                    || ownership::has_foreign_name(path)
                    || text.contains("../")
                    || self.is_loaded_by_name_in(text)
            };
            let (mut product, mut others): (Vec<_>, Vec<_>) = code
                .into_iter()
                .partition(|(path, text)| !TEST_NAMES.matches(path) && is_shipped(path, text));
            // What the product loads is part of it, even if it is named like a test.
            let mut at = 0;
            while let Some((importer, text)) = product.get(at) {
                let loaded: Vec<_> =
                    others.extract_if(.., |(path, _)| may_load(importer, text, path)).collect();
                product.extend(loaded);
                at += 1;
            }
            product
        })
    }

    /// Whether this text has the name of one of the repository's own packages in quotes.
    pub fn is_loaded_by_name_in(&self, text: &str) -> bool {
        let names = self.index.package_names.get_or_init(|| {
            let manifests = self.files(|name| name == "package.json").into_iter();
            let name =
                |text: &str| Some(serde_json::from_str::<Value>(text).ok()?["name"].as_str()?.to_owned());
            manifests.filter_map(|(_, text)| name(&text)).collect()
        });
        names.iter().any(|name| ['\'', '"'].iter().any(|quote| text.contains(&format!("{quote}{name}"))))
    }

    pub fn is_test(&self, path: &str) -> bool {
        TEST_NAMES.matches(path) && self.product().iter().all(|(shipped, _)| shipped != path)
    }

    /// The first file of the product whose text passes.
    pub fn product_file(&self, passes: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.product().iter().find(|(_, text)| passes(text)).map(|(path, _)| path.as_str())
    }

    /// Why the product may have a value whose method of this name is not the built-in one.
    pub fn unusual_values(&self, methods: &[&str]) -> Option<String> {
        let own = methods.iter().find_map(|method| {
            // Any mention but a call on some value.
            let definition = Regex::new(&format!(r"(?:^|[^.\w]){method}\b|\.{method}\b\s*[^\s(]"))
                .expect("a name is a word");
            let path = self.product_file(|text| text.contains(method) && definition.is_match(text))?;
            Some(format!("{path} may define its own `{method}`"))
        });
        own.or_else(|| {
            Some(format!("{}, whose values may act unlike the built-in ones", self.unknown_package()?))
        })
    }

    /// Says where the product loads code of which nothing is known.
    pub fn unknown_package(&self) -> Option<String> {
        static SCRIPT_FROM_ELSEWHERE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"(?i)<script\b[^>]*\bsrc=["']?([^"'\s>]*(?://|node_modules/|bower_components/)[^"'\s>]+)"#,
            )
            .unwrap()
        });
        let is_ordinary = |name: &str| {
            name.starts_with("node:")
                || is_node_module(name)
                || ORDINARY_PACKAGES.split_whitespace().any(|known| known == name)
        };
        self.product().iter().find_map(|(path, text)| {
            let loads = LOADED_PACKAGE.captures_iter(text).chain(SCRIPT_FROM_ELSEWHERE.captures_iter(text));
            let package =
                loads.filter_map(|found| Some(found.get(1)?.as_str())).find(|name| !is_ordinary(name))?;
            Some(format!("{path} loads `{}`", crate::base::text::one_line(package, 60)))
        })
    }

    pub fn constructions(&self) -> &'a Constructions {
        self.index.constructions.get_or_init(|| Constructions::in_files(self.product()))
    }

    /// The TypeScript file that a relative import means.
    pub fn imported_file(&self, from: &str, specifier: &str) -> Option<Tree> {
        let path = beside(from, specifier).filter(|_| specifier.starts_with('.'))?;
        let stem = path.strip_suffix(".js").or(path.strip_suffix(".ts")).unwrap_or(&path);
        let mut candidates = [".ts", ".tsx", "/index.ts"].into_iter().map(|ending| format!("{stem}{ending}"));
        candidates.find_map(|path| Some(Tree::of_file(&path, &self.read(&path)?)))?.ok()
    }
}
