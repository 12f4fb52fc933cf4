//! What no single rewrite shows: changes to types, and to how the file is loaded.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::erasure::is_erased;
use super::safe::Setting;
use super::tree::{self, Node, Tree};
use crate::toolchain::analysis::tree::{Raw, raw_children, raw_nodes};
use crate::toolchain::syntax::Rewrite;

/// Settings and packages that turn types into code.
const TYPE_READERS: &str = r#""(emitDecoratorMetadata|decoratorMetadata)"\s*:\s*true|"(@deepkit/[\w-]+|@nestia/[\w-]+|@typegoose/typegoose|assemblyscript|babel-plugin-transform-typescript-metadata|codegenConfig|encore\.dev|reflect-metadata|ts-auto-guard|ts-json-schema-generator|ts-patch|ts-runtime-checks|ts-to-zod|tsoa|ttypescript|typescript-is|typescript-json-schema|typia|vue)"\s*:"#;

/// The rewrite that stands for every change to types, or why they are not only types here.
pub fn changed_types(setting: Setting) -> Option<Result<Rewrite, String>> {
    let Setting { old, new, .. } = setting;
    if !new.is_typescript() || types(old) == types(new) && exported_names(old) == exported_names(new) {
        return None;
    }
    let reason = "the code is the same once its types are erased";
    Some(match why_types_matter(setting) {
        Some(why) => Err(format!("the rewrite types is not safe here: {why}")),
        None => Ok(Rewrite { name: "types", reason, statements: Vec::new(), is_exact: true }),
    })
}

/// Each erased part with the name that it belongs to, and each cast, without their spaces.
fn types(tree: &Tree) -> Vec<String> {
    let mut all = Vec::new();
    for node in tree.root().walk().filter(|node| node.is_set_aside() && is_erased(*node)) {
        let owner = node.parent().and_then(|parent| parent.field("name").or(parent.field("pattern")));
        all.push(format!("{}{}", owner.map_or("", |name| name.text()), node.text()));
    }
    for raw in raw_nodes(&tree::parse_raw(&tree.path, &tree.source)) {
        if let Some(value) = tree::cast_value(raw) {
            let before = &tree.source[raw.start_byte()..value.start_byte()];
            all.push(format!("{before}{}", &tree.source[value.end_byte()..raw.end_byte()]));
        }
    }
    all.iter().map(|text| text.split_whitespace().collect()).collect()
}

fn why_types_matter(Setting { old, new, repository }: Setting) -> Option<String> {
    static READER: LazyLock<Regex> = LazyLock::new(|| Regex::new(TYPE_READERS).unwrap());
    if [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| new.path.ends_with(ending)) {
        return Some("types are all that a declaration file gives its users".into());
    }
    let claims = |tree| {
        count_of(
            tree,
            &["interface_declaration", "satisfies_expression", "type_alias_declaration", "type_annotation"],
        )
    };
    if (repository.is_test(&new.path) || new.path.contains(".test-d.")) && claims(new) < claims(old) {
        return Some("a type in a test may be what it checks".into());
    }
    if count_of(new, &["type_assertion"]) > count_of(old, &["type_assertion"]) {
        return Some("Node cannot strip a cast in angle brackets".into());
    }
    if let Some(decorator) =
        [old, new].iter().flat_map(|tree| tree.root().walk()).find(|node| node.kind() == "decorator")
    {
        return Some(format!("{decorator} may be given the types as the program runs"));
    }
    if let Some(name) = exported_names(old).difference(&exported_names(new)).next() {
        return Some(format!("`{name}` is no longer exported"));
    }
    if count_of(new, &["any"]) > count_of(old, &["any"]) {
        return Some("a new `any` turns type checking off".into());
    }
    let settings = repository.files(|name| {
        matches!(name, "package.json" | ".swcrc") || name.starts_with("tsconfig") && name.ends_with(".json")
    });
    settings.iter().find_map(|(path, text)| {
        let mut code = text
            .lines()
            .map(str::trim_start)
            .filter(|line| !line.starts_with("//") && !line.starts_with("/*"));
        let found = code.find_map(|line| READER.captures(line))?;
        Some(format!("`{}` in {path} may turn types into code", found.get(1).or(found.get(2))?.as_str()))
    })
}

fn count_of(tree: &Tree, kinds: &[&str]) -> usize {
    raw_nodes(&tree::parse_raw(&tree.path, &tree.source)).filter(|raw| kinds.contains(&raw.kind())).count()
}

fn exported_names(tree: &Tree) -> BTreeSet<&str> {
    let name = |node| {
        let node: Node = node;
        match node.kind() {
            "export_specifier" => node.field("alias").or(node.field("name")),
            "export_statement" => node.field("declaration")?.walk().find(|part| part.role() == "name"),
            _ => None,
        }
    };
    tree.root().walk().filter_map(name).map(|name| name.text()).collect()
}

/// Why the file may be loaded differently, though each part of the change is safe.
pub fn loads_differently(Setting { old, new, .. }: Setting) -> Option<String> {
    if old.is_es_module() != new.is_es_module() && !old.source.is_empty() {
        return Some(
            "the file's only `import` or `export` comes or goes, and decides whether it is a module".into(),
        );
    }
    // TypeScript leaves out an import whose names no code uses, and with it whatever that module does.
    let is_used_import =
        |name: &Node| name.statement().kind() == "import_statement" && !name.uses().is_empty();
    let imported =
        new.root().walk().filter(|node| node.is_variable() && node.statement().kind() == "import_statement");
    let mut unused = imported.filter(|name| new.is_typescript() && name.uses().is_empty());
    let elided = unused.find(|name| old.mentions(name.text()).iter().any(is_used_import))?;
    Some(format!("no code uses {elided} any more, so the compiler may leave out its import"))
}

/// The rules take the names at the top of a CommonJS file to be its own, which they are not in a page.
pub fn page_that_loads_it(Setting { old, repository, .. }: Setting) -> Option<String> {
    let page = repository.page_with(&old.path).filter(|_| old.is_commonjs() && !old.is_es_module())?;
    Some(format!("{page} may load the file as a script, and set its variables"))
}

/// Why an old Node may refuse the new layout, which no tree shows.
pub fn too_new_layout(Setting { old, new, repository }: Setting) -> Option<String> {
    let spellings = |tree: &Tree| {
        let raw = tree::parse_raw(&tree.path, &tree.source);
        let spelling = |node: Raw| match node.kind() {
            "number" if tree.source[node.byte_range()].contains('_') => Some(("`_` in a number", 13)),
            "arguments" | "formal_parameters" => {
                let mut parts = raw_children(node).into_iter().rev().filter(|(part, _)| !part.is_extra());
                (parts.nth(1)?.0.kind() == ",").then_some(("a comma before `)`", 8))
            }
            _ => None,
        };
        raw_nodes(&raw).filter_map(spelling).collect::<BTreeSet<_>>()
    };
    spellings(new).difference(&spellings(old)).find_map(|(spelling, major)| {
        Some(format!("{spelling} is new here, and {}", repository.lack_of_syntax(&new.path, *major)?))
    })
}
