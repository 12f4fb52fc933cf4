//! Where the product uses a function as a constructor: `new`, `extends`, `instanceof` and `.prototype`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::super::tree::{Dialect, Node, Tree};

#[derive(Default)]
pub struct Constructions {
    /// The first place for each name.
    pub by_name: BTreeMap<String, String>,
    /// The first place that does so to a function which may come from anywhere.
    pub of_any_function: Option<String>,
}

impl Constructions {
    /// Each file is a path and a text.
    pub fn in_files(files: &[(String, String)]) -> Self {
        static NEW_OF_A_VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bnew\s+[a-z_$(][\w$.]*\(").unwrap());
        let mut found = Self::default();
        let mut aliases: BTreeSet<String> = BTreeSet::new();
        for (path, text) in files {
            match Dialect::of(path).and_then(|_| Tree::of_file(path, text).ok()) {
                Some(tree) => {
                    tree.root().walk().filter_map(constructor).for_each(|used| found.add(used));
                    aliases.extend(tree.root().walk().filter_map(alias).map(str::to_owned));
                }
                None if NEW_OF_A_VARIABLE.is_match(text) => found.of_any_function = Some(path.clone()),
                None => {}
            }
        }
        if found.of_any_function.is_none() {
            found.of_any_function = aliases.iter().find_map(|name| found.by_name.get(name)).cloned();
        }
        found
    }

    fn add(&mut self, used: Node) {
        let name = used.field("property").unwrap_or(used);
        let chain = std::iter::successors(Some(used), |link| {
            link.field("object").filter(|_| link.kind() == "member_expression")
        });
        let root = chain.last().unwrap_or(used);
        let declarations = root.lookup(root.text());
        let imported_as =
            declarations.iter().filter_map(|own| own.parent()?.field("name").or(own.parent()?.field("key")));
        for known_as in imported_as.filter(|_| root == used).chain([name]) {
            self.by_name.entry(known_as.text().to_owned()).or_insert_with(|| used.place());
        }
        let is_known = name.text() == "constructor"
            || used.kind() == "class"
            || root.kind() == "identifier" && declarations.iter().all(|own| has_a_known_value(*own));
        if !is_known && self.of_any_function.is_none() {
            self.of_any_function = Some(used.place());
        }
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

fn is_a_definition_or_import(value: Node) -> bool {
    value.is_function()
        || value.kind() == "class"
        || value.field("function").is_some_and(|callee| callee.text() == "require")
}

/// Whether this declared name is a function, a class or an import.
fn has_a_known_value(name: Node) -> bool {
    let Some(declarer) = name.declarer() else { return false };
    match declarer.kind() {
        "parameter" | "parameter_property" | "for_in_statement" => false,
        "variable_declarator" => declarer.field("value").is_some_and(is_a_definition_or_import),
        _ => true,
    }
}

/// The name that this node gives to what may be a function of another name, as `Cart: cart` or `Cart = make()` do.
fn alias(node: Node<'_>) -> Option<&str> {
    let (target, value) = match node.kind() {
        "variable_declarator" => (node.field("name")?, node.field("value")?),
        "pair" => (node.field("key")?, node.field("value")?),
        "assignment_expression" => (node.field("left")?, node.field("right")?),
        "export_specifier" => (node.field("alias")?, node.field("name")?),
        _ => return None,
    };
    let name = target.field("property").unwrap_or(target).text();
    let keeps_its_name = value.field("property").unwrap_or(value).text() == name;
    let is_other = keeps_its_name || value.is_constant() || is_a_definition_or_import(value);
    (!is_other && name != "constructor").then_some(name)
}
