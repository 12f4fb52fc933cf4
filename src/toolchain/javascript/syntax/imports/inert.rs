//! The modules whose loading does nothing that another could notice. Whatever is not listed here may do anything.

use std::cell::RefCell;
use std::collections::HashMap;

use super::loads::{loads, treatments};
use super::statements::{self, Form, Import};
use crate::toolchain::folder::beside;
use crate::toolchain::javascript::syntax::tree::{Dialect, Node, Tree};
use crate::toolchain::syntax::{ImportTrial, Sources};

/// Not `cluster`, `domain`, `repl`, `test` or any that prints a warning as it loads.
const QUIET_BUILT_INS: &str = "
    node:assert node:assert/strict node:async_hooks node:buffer node:child_process node:console node:crypto
    node:dgram node:dns node:dns/promises node:events node:fs node:fs/promises node:http node:http2 node:https
    node:module node:net node:os node:path node:path/posix node:path/win32 node:perf_hooks node:process
    node:querystring node:readline node:readline/promises node:stream node:stream/promises node:stream/web
    node:string_decoder node:timers node:timers/promises node:tls node:tty node:url node:util node:util/types
    node:v8 node:vm node:worker_threads node:zlib";

/// Files beside a module that are never taken for it, as `a.native.js` may be for `a.js`.
const COMPANIONS: &[&str] = &["d", "spec", "stories", "test", "test-d"];

const DEEPEST: usize = 30;

/// `node:fs`, for that and for `fs`. `None` for any module but a quiet one of Node's own.
pub fn with_prefix(module: &str) -> Option<&'static str> {
    QUIET_BUILT_INS
        .split_whitespace()
        .find(|name| *name == module || name.strip_prefix("node:") == Some(module))
}

/// A bundler or a `baseUrl` may take a name with no prefix for a file or a folder of the repository.
pub fn file_named<'a>(module: &str, sources: &'a Sources) -> Option<&'a String> {
    let has_the_name = |path: &&String| path.split('/').any(|part| part.split('.').next() == Some(module));
    sources.paths.iter().filter(|path| Dialect::of(path).is_some()).find(has_the_name)
}

/// `Err` says what loading `module` from the file at `path` may do.
pub fn check(module: &str, path: &str, sources: &Sources) -> Result<(), String> {
    let in_a_cycle = Err(format!("it imports {path} in turn"));
    Search { sources, files: RefCell::new(HashMap::from([(path.to_owned(), in_a_cycle)])) }
        .module(module, path, 0)
}

struct Search<'a> {
    sources: &'a Sources<'a>,
    /// A file that is being looked at counts as a cycle, in which the order of loading decides what is defined.
    files: RefCell<HashMap<String, Result<(), String>>>,
}

impl Search<'_> {
    fn module(&self, module: &str, importer: &str, depth: usize) -> Result<(), String> {
        if module.starts_with('.') {
            let files = self.files_of(module, importer);
            if files.is_empty() || depth > DEEPEST {
                return Err(format!("what `{module}` does as it loads cannot be read"));
            }
            return files.into_iter().try_for_each(|path| self.file(path, depth));
        }
        if with_prefix(module).is_some() {
            let rival = file_named(module, self.sources);
            return rival.map_or(Ok(()), |path| Err(format!("`{module}` may mean {path}")));
        }
        let trial = ImportTrial {
            import: module.to_owned(),
            before: Vec::new(),
            elsewhere: Vec::new(),
            named: Vec::new(),
        };
        match (self.sources.try_import)(&trial) {
            Ok(tried) => tried.effects.into_iter().next().map_or(Ok(()), Err),
            Err(why) => Err(format!("what `{module}` does as it loads is not known: {why}")),
        }
    }

    /// Every file that some tool may take the path for. Empty if one of them is not code or data.
    fn files_of(&self, module: &str, importer: &str) -> Vec<&str> {
        let Some(target) = beside(importer, module.trim_end_matches('/')) else { return Vec::new() };
        let stem =
            Dialect::of(&target).and(target.rsplit_once('.')).map_or(target.as_str(), |(stem, _)| stem);
        let folder = if target.is_empty() { String::new() } else { format!("{target}/") };
        let starts = [format!("{stem}."), format!("{folder}index.")];
        let is_readable = |path: &str| Dialect::of(path).is_some() || path.ends_with(".json");
        let is_meant = |path: &&str| {
            let mut endings = starts.iter().filter_map(|start| path.strip_prefix(start.as_str()));
            let is_variant = |ending: &str| {
                !ending.contains('/') && !ending.split('.').any(|part| COMPANIONS.contains(&part))
            };
            *path == target || is_readable(path) && endings.any(is_variant)
        };
        let files: Vec<&str> = self.sources.paths.iter().map(String::as_str).filter(is_meant).collect();
        let is_package = self.sources.paths.contains(&format!("{folder}package.json"));
        if is_package || !files.iter().all(|path| is_readable(path)) { Vec::new() } else { files }
    }

    fn file(&self, path: &str, depth: usize) -> Result<(), String> {
        if let Some(known) = self.files.borrow().get(path) {
            return known.clone();
        }
        self.files.borrow_mut().insert(path.to_owned(), Err(format!("{path} is part of a cycle of imports")));
        let result = if path.ends_with(".json") { Ok(()) } else { self.source_file(path, depth) };
        self.files.borrow_mut().insert(path.to_owned(), result.clone());
        result
    }

    fn source_file(&self, path: &str, depth: usize) -> Result<(), String> {
        let tree = (self.sources.read)(path).and_then(|source| Tree::of_file(path, &source).ok());
        let tree = tree.ok_or_else(|| format!("{path} cannot be parsed"))?;
        let imports = statements::all(&tree);
        // What it takes out of another's module may have been patched by the time that it loads.
        let copies_a_member = |import: &Import| {
            import.form == Form::Require
                && !import.module.starts_with('.')
                && import.names.iter().any(|name| name.imported != "=")
        };
        let unsure = imports.iter().find(|import| import.is_bare() || copies_a_member(import));
        if let Some(statement) = unsure.map(|import| import.statement).or(tree
            .root()
            .operands()
            .into_iter()
            .find(|node| !only_defines(*node)))
        {
            return Err(format!("{} runs {statement} as it loads", statement.place()));
        }
        let most =
            treatments(&tree, self.sources).last().map(|&unused| loads(&imports, unused, self.sources));
        most.into_iter().flatten().try_for_each(|load| self.module(load.module, path, depth + 1))
    }
}

fn only_defines(statement: Node) -> bool {
    let parts = statement.operands();
    match statement.kind() {
        "function_declaration" | "generator_function_declaration" | "empty_statement" | "hash_bang_line" => {
            true
        }
        "class_declaration" => is_simple_class(statement),
        "lexical_declaration" | "variable_declaration" => parts.iter().all(|declarator| {
            declarator.field("name").is_some_and(|name| name.kind() == "identifier")
                && declarator.field("value").is_none_or(is_fixed)
        }),
        "enum_declaration" => statement.walk().filter(|node| node.role() == "value").all(is_fixed),
        "export_statement" => parts.into_iter().all(|part| match part.kind() {
            _ if part.role() == "declaration" => only_defines(part),
            "export_clause" | "namespace_export" | "import_attribute" => true,
            _ => is_fixed(part),
        }),
        "expression_statement" => parts.iter().all(|part| part.is_directive() || sets_an_export(*part)),
        _ => false,
    }
}

/// `module.exports = …` or `exports.name = …`, in a file where those can only be its own plain object.
fn sets_an_export(node: Node) -> bool {
    let target = node.field("left").and_then(|left| left.global_name()).unwrap_or_default();
    let is_member = |start| target.strip_prefix(start).is_some_and(|name: &str| !name.contains('.'));
    node.kind() == "assignment_expression"
        && (target == "module.exports" || is_member("module.exports.") || is_member("exports."))
        && node.field("right").is_some_and(is_fixed)
}

fn is_simple_class(class: Node) -> bool {
    let heritage =
        class.all_children().filter(|part| part.kind() == "class_heritage").flat_map(|part| part.operands());
    let mut bases =
        heritage.flat_map(|base| if base.kind() == "extends_clause" { base.operands() } else { vec![base] });
    let is_simple = |member: Node| match member.kind() {
        "method_definition" => has_plain_name(member),
        "field_definition" => {
            has_plain_name(member) && (!member.has("static") || member.field("value").is_none_or(is_fixed))
        }
        _ => false,
    };
    // A decorator runs with the class, even that of a parameter.
    class.walk().all(|node| node.kind() != "decorator")
        && bases.all(|base| {
            base.kind() == "identifier" && (base.declaration().is_some() || base.text().ends_with("Error"))
        })
        && class.field("body").is_some_and(|body| body.operands().into_iter().all(is_simple))
}

fn has_plain_name(member: Node) -> bool {
    member.field("name").or(member.field("key")).is_some_and(|name| name.kind() != "computed_property_name")
}

/// A value that is the same whenever the file is loaded, and whose making runs no code of anyone's.
/// A global or an imported name is none, since another module may have replaced it by then.
fn is_fixed(value: Node) -> bool {
    let is_call_of = |role, names: &[&str]| {
        value
            .field(role)
            .and_then(|callee| callee.global_name())
            .is_some_and(|name| names.contains(&name.as_str()))
    };
    let is_literal =
        |node: &Node| matches!(node.kind(), "object" | "array") && is_fixed(*node) || is_primitive(*node);
    match value.kind() {
        "regex" | "arrow_function" | "function_expression" | "generator_function" => true,
        "class" => is_simple_class(value),
        "identifier" | "shorthand_property_identifier" if !value.is_constant() => {
            value.declaration().is_some_and(|name| !statements::is_import(name.statement()))
        }
        "array" => value.operands().into_iter().all(is_fixed),
        "object" => value.operands().into_iter().all(|member| match member.kind() {
            "pair" => has_plain_name(member) && member.field("value").is_some_and(is_fixed),
            "method_definition" => has_plain_name(member) && !member.has("set"),
            _ => is_fixed(member),
        }),
        "new_expression" => {
            is_call_of("constructor", &["Map", "Set", "WeakMap", "WeakSet"])
                && value.arguments().iter().all(is_literal)
        }
        "call_expression" => {
            is_call_of("function", &["Object.freeze", "Symbol"]) && value.arguments().iter().all(is_literal)
        }
        _ => is_primitive(value),
    }
}

/// Operators call an object's own methods, so they are allowed on these alone.
fn is_primitive(value: Node) -> bool {
    match value.kind() {
        "binary_expression" | "template_string" | "template_substitution" => {
            value.operands().into_iter().all(is_primitive)
        }
        "string_fragment" | "escape_sequence" => true,
        "identifier" if !value.is_constant() => {
            let declared = value.declaration().filter(|name| name.keyword() == Some("const"));
            let given = declared.and_then(|name| name.parent()?.field("value"));
            given.is_some_and(|given| given.bytes().end <= value.bytes().start && is_primitive(given))
        }
        _ => value.is_constant(),
    }
}
