//! What the source takes from installed packages: the modules that it loads, their exports, and members of those.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use tree_sitter::Node;

use super::super::JavaScript;
use super::super::syntax::parse_raw;
use crate::toolchain::Access;
use crate::toolchain::analysis::tree::{line_of, raw_nodes};
use crate::toolchain::packages::Use;

const LONGEST_LOOKUP: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Question<'a> {
    path: &'a str,
    line: u32,
    module: String,
    is_required: bool,
    /// From the module down, such as `default` and `parse`.
    members: Vec<String>,
}

pub fn look_up(javascript: &JavaScript, paths: &[&str]) -> Result<Vec<Use>> {
    let checkout = &javascript.context.checkout;
    let mut by_folder = BTreeMap::<&str, Vec<Question>>::new();
    for path in paths {
        let folder = &javascript.project.package_of(path).folder;
        // A link to a workspace would load the repository's own code.
        let is_from_a_package = |question: &Question| {
            let installed =
                package_name(&question.module).and_then(|name| javascript.installed_package(folder, name));
            installed.is_some_and(|package| package.iter().any(|part| part == "node_modules"))
        };
        let source = checkout.read_lossy(path).ok().flatten().unwrap_or_default();
        for question in questions(path, &source).into_iter().filter(is_from_a_package) {
            by_folder.entry(folder).or_default().push(question);
        }
    }
    let mut uses = Vec::new();
    for (folder, questions) in by_folder {
        let node =
            javascript.node(Access::Isolated)?.cwd(checkout.root().join(folder)).timeout(LONGEST_LOOKUP);
        let output =
            node.args(["-e", include_str!("uses.cjs")]).stdin(serde_json::to_vec(&questions)?).run()?;
        ensure!(output.success(), "loading the packages {}", output.complaint());
        uses.extend(serde_json::from_str::<Vec<Use>>(
            output.stdout_text().lines().last().unwrap_or_default(),
        )?);
    }
    Ok(uses)
}

/// `None` for a path, or a module of Node's own.
fn package_name(module: &str) -> Option<&str> {
    let slashes = usize::from(module.starts_with('@'));
    let end = module.match_indices('/').nth(slashes).map_or(module.len(), |(end, _)| end);
    (!module.starts_with(['.', '/', '#']) && !module.contains(':') && end > 0).then(|| &module[..end])
}

/// A variable that hides an import is taken for it. That can only hold a bump back.
fn questions<'a>(path: &'a str, source: &str) -> Vec<Question<'a>> {
    let tree = parse_raw(path, source);
    let text = |node: Node| source[node.byte_range()].trim_matches(['"', '\'']).to_owned();
    let mut found = Vec::new();
    let mut variables = BTreeMap::new();
    for node in raw_nodes(&tree) {
        let Some((module, is_required)) = loaded_module(node, source) else { continue };
        let whole =
            Question { path, line: line_of(node), module: text(module), is_required, members: Vec::new() };
        found.push(whole.clone());
        for Binding { member, variable } in bindings(node) {
            let members = Vec::from_iter(member.map(|member| match member {
                Export::Default => "default".to_owned(),
                Export::Named(name) => text(name),
            }));
            let question = Question { members, ..whole.clone() };
            found.extend(member.map(|_| question.clone()));
            variables.extend(variable.map(|variable| (text(variable), question)));
        }
    }
    for node in raw_nodes(&tree).filter(|node| node.kind() == "member_expression") {
        let object = node.child_by_field_name("object").filter(|object| object.kind() == "identifier");
        let imported = object.and_then(|object| variables.get(&text(object)));
        if let Some((imported, property)) = imported.zip(node.child_by_field_name("property")) {
            let members = [imported.members.clone(), vec![text(property)]].concat();
            found.push(Question { line: line_of(node), members, ..imported.clone() });
        }
    }
    found
}

/// The string that names the module, and whether `require` loads it.
fn loaded_module<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, bool)> {
    match node.kind() {
        "import_statement" | "export_statement" if !is_only_a_type(node) => {
            Some((node.child_by_field_name("source")?, false))
        }
        "call_expression" => {
            let function = &source[node.child_by_field_name("function")?.byte_range()];
            let module = node
                .child_by_field_name("arguments")?
                .named_child(0)
                .filter(|first| first.kind() == "string")?;
            matches!(function, "require" | "import").then_some((module, function == "require"))
        }
        _ => None,
    }
}

fn is_only_a_type(node: Node) -> bool {
    node.children(&mut node.walk()).any(|part| part.kind() == "type")
}

struct Binding<'t> {
    /// `None` for the whole module.
    member: Option<Export<'t>>,
    variable: Option<Node<'t>>,
}

#[derive(Clone, Copy)]
enum Export<'t> {
    Default,
    Named(Node<'t>),
}

fn bindings(load: Node) -> Vec<Binding> {
    if load.kind() != "call_expression" {
        return in_clause(load);
    }
    let Some(parent) = load.parent() else { return Vec::new() };
    match (parent.kind(), parent.child_by_field_name("name")) {
        ("member_expression", _) => vec![Binding {
            member: parent.child_by_field_name("property").map(Export::Named),
            variable: None,
        }],
        ("variable_declarator", Some(name)) if name.kind() == "identifier" => {
            vec![Binding { member: None, variable: Some(name) }]
        }
        ("variable_declarator", Some(pattern)) => in_clause(pattern),
        _ => Vec::new(),
    }
}

fn in_clause(clause: Node) -> Vec<Binding> {
    let mut found = Vec::new();
    for part in clause.named_children(&mut clause.walk()) {
        let field = |name: &str| part.child_by_field_name(name);
        match part.kind() {
            "import_clause" | "named_imports" | "export_clause" => found.extend(in_clause(part)),
            "identifier" if clause.kind() == "import_clause" => {
                found.push(Binding { member: Some(Export::Default), variable: Some(part) })
            }
            "namespace_import" => found.push(Binding { member: None, variable: part.named_child(0) }),
            "import_specifier" if !is_only_a_type(part) => {
                found.push(Binding {
                    member: field("name").map(Export::Named),
                    variable: field("alias").or(field("name")),
                });
            }
            "export_specifier" if !is_only_a_type(part) => {
                found.push(Binding { member: field("name").map(Export::Named), variable: None })
            }
            "shorthand_property_identifier_pattern" => {
                found.push(Binding { member: Some(Export::Named(part)), variable: Some(part) })
            }
            "pair_pattern" => {
                found.push(Binding { member: field("key").map(Export::Named), variable: field("value") })
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_requires_and_their_members_are_found_and_types_are_not() {
        let source = "import a, { b as c, type T } from 'one/sub';\nimport type { U } from 'types';\n\
                      import * as d from \"two\";\nexport { e } from 'three';\n\
                      const { f, g: h } = require('four'), i = require('five');\n\
                      a.j(c.k, d.l, h.m, i.n, other.o, require('six').p);\n";
        let said: Vec<String> = questions("a.ts", source)
            .into_iter()
            .map(|it| [vec![it.module], it.members].concat().join("."))
            .collect();
        assert_eq!(
            said.join(" "),
            "one/sub one/sub.default one/sub.b two three three.e four four.f four.g five six six.p \
             one/sub.default.j one/sub.b.k two.l four.g.m five.n"
        );
        assert_eq!(
            ["@s/a/b", "a/b", "./a", "node:fs"].map(package_name),
            [Some("@s/a"), Some("a"), None, None]
        );
    }
}
