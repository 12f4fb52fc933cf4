//! Reads what a file imports: the statements that load a module, and the names that they give.

use crate::toolchain::javascript::syntax::tree::{Node, Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Import,
    /// `const a = require("a")`
    Require,
    /// `export … from`
    ReExport,
}

/// A statement at the top level that names a module.
pub struct Import<'t> {
    pub statement: Node<'t>,
    pub form: Form,
    pub module: &'t str,
    /// The shape of its `with { type: "json" }`.
    pub attributes: Option<u64>,
    /// How many other statements stand before it.
    pub position: usize,
    /// `import type` or `export type`, which every compiler leaves out.
    pub is_type: bool,
    pub names: Vec<Name<'t>>,
}

pub struct Name<'t> {
    pub local: Node<'t>,
    /// What the module calls it. `*` is all of its exports, and `=` is what `require` returns.
    pub imported: &'t str,
    pub is_type: bool,
}

impl Import<'_> {
    /// `import "a"`, which is there only to load the module.
    pub fn is_bare(&self) -> bool {
        self.form == Form::Import && !self.statement.has("import_clause") && self.names.is_empty()
    }
}

/// Whether shapes leave this node out, for `hazards` to judge. Its later siblings may not be in the tree yet.
pub fn is_import(node: Node) -> bool {
    node.parent_kind() == "program" && (node.kind() == "import_statement" || required(node).is_some())
}

pub fn all(tree: &Tree) -> Vec<Import<'_>> {
    let mut imports = Vec::new();
    let mut position = 0;
    for statement in tree.root().all_children() {
        let import = read(statement, position);
        position += usize::from(import.is_none() && !statement.is_set_aside());
        imports.extend(import);
    }
    imports
}

/// The text of a name, which a module may also spell as a string.
pub fn spelling(node: Node<'_>) -> &str {
    node.string_value().unwrap_or(node.text())
}

fn read(statement: Node<'_>, position: usize) -> Option<Import<'_>> {
    let is_type = statement.has("type");
    let source = || statement.walk().find(|node| node.role() == "source").map(spelling);
    let (form, module, names) = match statement.kind() {
        "import_statement" => (Form::Import, source()?, imported_names(statement, is_type)),
        "export_statement" => (Form::ReExport, spelling(statement.field("source")?), Vec::new()),
        _ => required(statement).map(|(module, names)| (Form::Require, module, names))?,
    };
    let attributes = statement.all_children().find(|part| part.kind() == "import_attribute");
    Some(Import {
        statement,
        form,
        module,
        attributes: attributes.map(|part| part.shape()),
        position,
        is_type,
        names,
    })
}

fn imported_names(statement: Node<'_>, is_type: bool) -> Vec<Name<'_>> {
    let mut names = Vec::new();
    for node in statement.walk() {
        let whole = |imported| Some(Name { local: node, imported, is_type });
        names.extend(match (node.parent_kind(), node.kind()) {
            ("import_clause", "identifier") => whole("default"),
            ("namespace_import", "identifier") => whole("*"),
            ("import_require_clause", "identifier") => whole("="),
            (_, "import_specifier") => node.field("name").map(|name| Name {
                local: node.field("alias").unwrap_or(name),
                imported: spelling(name),
                is_type: is_type || node.has("type"),
            }),
            _ => None,
        });
    }
    names
}

/// The module and the names of `const a = require("m")`, `const a = require("m").a` or
/// `const { a, b: c } = require("m")`, and of no other shape.
fn required(statement: Node<'_>) -> Option<(&str, Vec<Name<'_>>)> {
    if !matches!(statement.kind(), "lexical_declaration" | "variable_declaration") {
        return None;
    }
    let [declarator] = statement.operands()[..] else { return None };
    let (target, value) = (declarator.field("name")?, declarator.field("value")?);
    let member = value.field("property").filter(|_| target.kind() == "identifier" && !value.has("?."));
    let call = if member.is_some() { value.field("object")? } else { value };
    let is_plain =
        call.field("function")?.text() == "require" && call.arguments().len() == 1 && !call.has("?.");
    let module = loaded_by_call(call).filter(|_| is_plain)?;
    let name = |local, imported| Name { local, imported, is_type: false };
    if target.kind() == "identifier" {
        return Some((module, vec![name(target, member.map_or("=", |member| member.text()))]));
    }
    let mut names = Vec::new();
    for part in Some(target).filter(|target| target.kind() == "object_pattern")?.operands() {
        let (key, local) = part.field("key").zip(part.field("value")).unwrap_or((part, part));
        let is_plain = matches!(local.kind(), "identifier" | "shorthand_property_identifier_pattern")
            && key.kind() != "computed_property_name";
        names.push(is_plain.then(|| name(local, spelling(key)))?);
    }
    Some((module, names))
}

/// The module of `require("a")` or `import("a")`.
pub fn loaded_by_call(call: Node<'_>) -> Option<&str> {
    call.field("function").filter(|callee| matches!(callee.text(), "require" | "import"))?;
    call.arguments().first()?.string_value()
}

/// The modules that the file's other code loads, in the order of the text.
pub fn loaded_by_code(tree: &Tree) -> Vec<(&str, u32)> {
    let runs = |call: &Node| !call.ancestors().any(|outer| outer.is_set_aside());
    let calls = tree.root().walk().filter(|node| node.kind() == "call_expression").filter(runs);
    calls.filter_map(|call| Some((loaded_by_call(call)?, call.line()))).collect()
}

/// A file that cannot be parsed may import it wherever it names it.
pub fn lines_importing(source: &str, module: &str) -> Vec<u32> {
    if !source.contains(module) {
        return Vec::new();
    }
    let Ok(tree) = Tree::parse(source) else {
        let naming = (1..).zip(source.lines()).filter(|(_, line)| line.contains(module));
        return naming.map(|(number, _)| number).collect();
    };
    let stated = all(&tree).into_iter().filter(|import| !import.is_type);
    let loads = stated.map(|import| (import.module, import.statement.line())).chain(loaded_by_code(&tree));
    let is_within =
        |name: &str| name.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let mut lines: Vec<u32> = loads.filter(|(name, _)| is_within(name)).map(|(_, line)| line).collect();
    lines.sort_unstable();
    lines
}
