//! What the rest of the repository shows: what could tell two spellings apart, and which Node it supports.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::tree::{Dialect, Node, Tree};
use crate::toolchain::javascript::TEST_NAMES;
use crate::toolchain::syntax::Sources;
use crate::work::ownership;

/// For a package that names none.
const USUAL_OLDEST_NODE: u64 = 18;

/// Those that may also be loaded without `node:`.
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// Packages that hand out no object with a `valueOf` or an `indexOf` of its own. Any other may.
const ORDINARY_PACKAGES: &str = "@actions/core axios body-parser chalk classnames clsx commander cookie-parser cors debug \
    dotenv express fast-glob fs-extra glob helmet minimatch minimist morgan ms nanoid node-fetch picocolors prop-types \
    react react-dom semver sisteransi supports-color uuid ws yargs";

static LOADED_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"\b(?:from|import|import\s*\(|require\s*\()\s*["']((?:@[\w.-]+/)?[a-z][\w.:-]*)[^"'\s]*["']"#,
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
    constructions: OnceCell<Constructions>,
}

/// Where the product uses a function as a constructor: `new`, `extends`, `instanceof` and `.prototype`.
#[derive(Default)]
pub struct Constructions {
    pub by_name: BTreeMap<String, String>,
    /// The first place that does so to a function which may come from anywhere.
    pub of_any_function: Option<String>,
}

pub fn is_node_module(specifier: &str) -> bool {
    NODE_MODULES.split_whitespace().any(|name| specifier == name || specifier == format!("{name}/promises"))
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

    fn product(&self) -> &'a [(String, String)] {
        self.index.product.get_or_init(|| {
            let mut code = self.files(|name| {
                let holds_code = Dialect::of(name).is_some()
                    || [".vue", ".svelte", ".astro", ".html"].iter().any(|ending| name.ends_with(ending));
                holds_code && !name.starts_with('.') && !name.contains(".config.")
            });
            code.retain(|(path, _)| !TEST_NAMES.matches(path) && !ownership::is_peripheral(path));
            code
        })
    }

    /// Why the product may have a value whose method of this name is not the built-in one.
    pub fn unusual_values(&self, methods: &[&str]) -> Option<String> {
        let methods = methods.join("|");
        // Any mention but a call on some value.
        let definition = Regex::new(&format!(r"(?:^|[^.\w])({methods})\b|\.({methods})\b\s*[^\s(]"))
            .expect("names are words");
        self.product().iter().find_map(|(path, text)| {
            if let Some(found) = definition.captures(text) {
                return Some(format!(
                    "{path} may define its own `{}`",
                    found.get(1).or(found.get(2))?.as_str()
                ));
            }
            let mut packages =
                LOADED_PACKAGE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()));
            let is_ordinary = |name: &str| {
                name.starts_with("node:")
                    || is_node_module(name)
                    || ORDINARY_PACKAGES.split_whitespace().any(|known| known == name)
            };
            let package = packages.find(|name| !is_ordinary(name))?;
            Some(format!("{path} loads `{package}`, whose values may act unlike the built-in ones"))
        })
    }

    pub fn constructions(&self) -> &'a Constructions {
        static NEW_OF_A_VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bnew\s+[a-z_$(][\w$.]*\(").unwrap());
        self.index.constructions.get_or_init(|| {
            let mut found = Constructions::default();
            for (path, text) in self.product() {
                match Dialect::of(path).and_then(|_| Tree::of_file(path, text).ok()) {
                    Some(tree) => tree.root().walk().filter_map(constructor).for_each(|used| found.add(used)),
                    None if NEW_OF_A_VARIABLE.is_match(text) => found.of_any_function = Some(path.clone()),
                    None => {}
                }
            }
            found
        })
    }

    /// The oldest major version that `engines` allows, in the nearest `package.json` that has it.
    pub fn oldest_node(&self, path: &str) -> u64 {
        let folders = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        let mut ranges = folders.filter_map(|folder| {
            let text = self.read(&format!("{folder}package.json"))?;
            let manifest: Value = serde_json::from_str(crate::base::text::without_bom(&text)).ok()?;
            Some(manifest["engines"]["node"].as_str()?.to_owned())
        });
        let Some(range) = ranges.next().filter(|range| range.trim() != "*") else { return USUAL_OLDEST_NODE };
        nodejs_semver::Range::parse(range)
            .ok()
            .and_then(|range| range.min_version())
            .map_or(0, |oldest| oldest.major())
    }

    /// The TypeScript file that a relative import means.
    pub fn imported_file(&self, from: &str, specifier: &str) -> Option<Tree> {
        let mut parts: Vec<&str> = from.split('/').collect();
        parts.pop().filter(|_| specifier.starts_with('.'))?;
        for part in specifier.split('/') {
            match part {
                "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        let path = parts.join("/");
        let stem = path.strip_suffix(".js").or(path.strip_suffix(".ts")).unwrap_or(&path);
        let mut candidates = [".ts", ".tsx", "/index.ts"].into_iter().map(|ending| format!("{stem}{ending}"));
        candidates.find_map(|path| Some(Tree::of_file(&path, &self.read(&path)?)))?.ok()
    }
}

/// The function that this node uses as a constructor.
fn constructor(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "new_expression" => node.field("constructor"),
        "extends_clause" => node.field("value"),
        "class_heritage" => node.operands().pop().filter(Node::is_value),
        "binary_expression" if node.operator() == "instanceof" => node.field("right"),
        "member_expression" if node.field("property")?.text() == "prototype" => node.field("object"),
        "call_expression" if node.field("function")?.text() == "Reflect.construct" => {
            node.arguments().first().copied()
        }
        _ => None,
    }
}

impl Constructions {
    fn add(&mut self, used: Node) {
        let name = used.field("property").unwrap_or(used);
        self.by_name.entry(name.text().to_owned()).or_insert_with(|| used.place());
        let root = std::iter::successors(Some(used), |link| {
            link.field("object").filter(|_| link.kind() == "member_expression")
        });
        let root = root.last().unwrap_or(used);
        let declarations = root.lookup(root.text());
        for exported in
            declarations.iter().filter_map(|own| own.parent()?.field("name").or(own.parent()?.field("key")))
        {
            self.by_name.entry(exported.text().to_owned()).or_insert_with(|| used.place());
        }
        let is_named_for_good = |own: &Node| {
            own.declarer().is_some_and(|declarer| match declarer.field("value") {
                _ if declarer.kind().starts_with("parameter") || declarer.kind() == "for_in_statement" => {
                    false
                }
                Some(value) => {
                    value.is_function() || value.kind() == "class" || value.text().starts_with("require(")
                }
                None => declarer.kind() != "variable_declarator",
            })
        };
        let is_known = name.text() == "constructor"
            || used.kind() == "class"
            || root.kind() == "identifier" && declarations.iter().all(is_named_for_good);
        if !is_known && self.of_any_function.is_none() {
            self.of_any_function = Some(used.place());
        }
    }
}
