//! A parsed file, and the few questions that the test kit asks of its nodes.

use std::ops::RangeInclusive;

use tree_sitter::{Node, Tree};

use crate::toolchain::javascript::syntax::parse_raw;

pub struct File<'a> {
    pub source: &'a str,
    tree: Tree,
}

/// An `import`, or a declaration that takes what `require` returns.
pub struct Import<'a> {
    pub module: &'a str,
    pub names: Vec<&'a str>,
}

impl<'a> File<'a> {
    pub fn parse(source: &'a str) -> Self {
        // JavaScript's grammar would take the call `start<T>(1)` for two comparisons.
        let typed = Some(parse_raw("file.ts", source)).filter(|tree| !tree.root_node().has_error());
        Self { source, tree: typed.unwrap_or_else(|| parse_raw("file.tsx", source)) }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    /// Empty if the node has no such field.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |field| self.text(field))
    }

    /// What a call calls, without the layout. Empty for any other node.
    pub fn callee(&self, node: Node) -> String {
        let callee = if node.kind() == "call_expression" { self.field(node, "function") } else { "" };
        callee.split_whitespace().collect()
    }

    /// The value of a string, unless it has a substitution or an escape that stands for another character.
    pub fn string(&self, node: Node) -> Option<String> {
        let piece = |part: Node| match (part.kind(), self.text(part)) {
            ("string_fragment", text) => Some(text),
            ("escape_sequence", text @ ("\\'" | "\\\"" | "\\`" | "\\\\")) => Some(&text[1..]),
            _ => None,
        };
        let is_string = matches!(node.kind(), "string" | "template_string");
        is_string.then(|| children(node).into_iter().map(piece).collect())?
    }

    pub fn imports(&self) -> Vec<Import<'a>> {
        let import = |node: Node| {
            let (module, target) = match node.kind() {
                "import_statement" | "export_statement" => (node.child_by_field_name("source")?, node),
                "variable_declarator" => {
                    let call = descendants(node).find(|part| self.callee(*part) == "require")?;
                    (*arguments(call).first()?, node.child_by_field_name("name")?)
                }
                _ => return None,
            };
            let names = descendants(target).filter(|part| is_name(*part)).map(|name| self.text(name));
            Some(Import { module: self.text(module).trim_matches(['"', '\'']), names: names.collect() })
        };
        let top =
            children(self.root()).into_iter().flat_map(|statement| [vec![statement], children(statement)]);
        top.flatten().filter_map(import).collect()
    }

    /// The mark that most of its strings have.
    pub fn quote(&self) -> char {
        let strings = descendants(self.root()).filter(|node| node.kind() == "string");
        let balance: i32 = strings.map(|node| if self.text(node).starts_with('"') { 1 } else { -1 }).sum();
        if balance < 0 { '\'' } else { '"' }
    }
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The node and all below it, in the order of the text.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants_where(node, |_| true)
}

/// Without what lies inside a node that `enters` refuses.
pub fn descendants_where<'t>(
    node: Node<'t>,
    enters: impl Fn(Node) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if enters(node) {
            pending.extend(children(node).into_iter().rev());
        }
        Some(node)
    })
}

pub fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(children).unwrap_or_default()
}

pub fn lines(node: Node) -> RangeInclusive<u32> {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

pub fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function"
            | "function_declaration"
            | "function_expression"
            | "generator_function"
            | "generator_function_declaration"
            | "method_definition"
    )
}

pub fn is_name(node: Node) -> bool {
    matches!(
        node.kind(),
        "identifier"
            | "type_identifier"
            | "shorthand_property_identifier"
            | "shorthand_property_identifier_pattern"
    )
}
