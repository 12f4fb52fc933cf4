//! Syntax trees that leave out layout, so that equal code has equal shape.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::OnceLock;

use crate::toolchain::syntax::Unreadable;

/// Deeper code is refused, so that no walk overflows the stack.
const DEEPEST: usize = 150;

/// A node as the parser gives it.
pub type Raw<'r> = tree_sitter::Node<'r>;

/// How one language's text becomes a tree, and what its nodes are.
pub trait Grammar: Copy + Default + 'static {
    /// What the language works out about a tree's names, once.
    type Bindings;

    fn parse(path: &str, source: &str) -> Result<tree_sitter::Tree, Unreadable>;
    /// `outer` is the kind of the node that will hold this one.
    fn read<'r>(raw: Raw<'r>, role: &'r str, outer: Option<&str>, source: &str) -> Reading<'r>;
    /// Whether it does nothing, or is judged apart. Its later siblings are not yet in the tree.
    fn is_set_aside(node: Node<Self>) -> bool;

    /// A list of statements.
    fn is_block(node: Node<Self>) -> bool;
    fn is_statement(node: Node<Self>) -> bool;
    /// A statement, or a clause of one, that has a body.
    fn is_compound(node: Node<Self>) -> bool;
    fn is_string(node: Node<Self>) -> bool;
    /// An expression that is evaluated, and so can be replaced by another.
    fn is_value(node: Node<Self>) -> bool;
    /// Whether only its truth is used.
    fn is_condition(node: Node<Self>) -> bool;
    fn is_constant(node: Node<Self>) -> bool;
}

/// What a parser's node is without its layout.
pub struct Reading<'r> {
    /// The node itself, or what its brackets hold.
    pub raw: Raw<'r>,
    pub kind: &'r str,
    pub role: &'r str,
    /// The text of a node that has no parts.
    pub token: Option<String>,
    /// Each with its role.
    pub parts: Vec<(Raw<'r>, &'r str)>,
}

pub struct Tree<G: Grammar> {
    /// Empty for code that is no file.
    pub path: String,
    pub source: String,
    /// Parents come before their children, and a node's descendants follow it directly.
    nodes: Vec<Data>,
    pub bindings: OnceLock<G::Bindings>,
}

#[derive(Default)]
struct Data {
    kind: String,
    field: String,
    named: bool,
    is_set_aside: bool,
    bytes: Range<usize>,
    line: u32,
    parent: Option<usize>,
    children: Vec<usize>,
    end: usize,
    token: Option<String>,
    shape: u64,
}

#[derive(Clone, Copy)]
pub struct Node<'t, G: Grammar> {
    pub tree: &'t Tree<G>,
    pub id: usize,
}

pub fn parse_raw(language: &tree_sitter::Language, source: &str) -> tree_sitter::Tree {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(language).expect("the grammar fits the parser");
    parser.parse(source, None).expect("parsing is never cancelled")
}

pub fn without_errors(tree: tree_sitter::Tree) -> Result<tree_sitter::Tree, Unreadable> {
    if tree.root_node().has_error() {
        let error = raw_nodes(&tree).find(|node| node.is_error() || node.is_missing());
        return Err(Unreadable { line: error.map_or(1, line_of) });
    }
    Ok(tree)
}

pub fn raw_nodes(tree: &tree_sitter::Tree) -> impl Iterator<Item = Raw<'_>> {
    let mut pending = vec![tree.root_node()];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
        Some(node)
    })
}

/// Each with its role.
pub fn raw_children(raw: Raw<'_>) -> Vec<(Raw<'_>, &str)> {
    let mut cursor = raw.walk();
    let mut children = Vec::new();
    let mut more = cursor.goto_first_child();
    while more {
        children.push((cursor.node(), cursor.field_name().unwrap_or_default()));
        more = cursor.goto_next_sibling();
    }
    children
}

pub fn line_of(node: Raw) -> u32 {
    node.start_position().row as u32 + 1
}

impl<G: Grammar> Tree<G> {
    pub fn parse(source: &str) -> Result<Self, Unreadable> {
        Self::of_file("", source)
    }

    pub fn of_file(path: &str, source: &str) -> Result<Self, Unreadable> {
        let raw = G::parse(path, source)?;
        let mut tree = Self {
            path: path.to_owned(),
            source: source.to_owned(),
            nodes: Vec::new(),
            bindings: OnceLock::new(),
        };
        tree.add(raw.root_node(), "", None, 0)?;
        Ok(tree)
    }

    pub fn root(&self) -> Node<'_, G> {
        self.node(0)
    }

    pub fn node(&self, id: usize) -> Node<'_, G> {
        Node { tree: self, id }
    }

    fn add<'r>(
        &mut self,
        raw: Raw<'r>,
        role: &'r str,
        parent: Option<usize>,
        depth: usize,
    ) -> Result<usize, Unreadable> {
        if depth > DEEPEST {
            return Err(Unreadable { line: line_of(raw) });
        }
        let outer = parent.map(|id| self.nodes[id].kind.as_str());
        let Reading { raw, kind, role, token, parts } = G::read(raw, role, outer, &self.source);
        let id = self.nodes.len();
        self.nodes.push(Data {
            kind: kind.to_owned(),
            field: role.to_owned(),
            named: raw.is_named(),
            bytes: raw.byte_range(),
            line: line_of(raw),
            parent,
            token,
            ..Data::default()
        });
        for (child, role) in parts {
            let child = self.add(child, role, Some(id), depth + 1)?;
            self.nodes[id].children.push(child);
        }
        let mut hasher = DefaultHasher::new();
        let shapes: Vec<u64> = self.node(id).children().iter().map(Node::shape).collect();
        (kind, &self.nodes[id].token, shapes).hash(&mut hasher);
        self.nodes[id].shape = hasher.finish();
        self.nodes[id].end = self.nodes.len();
        self.nodes[id].is_set_aside = G::is_set_aside(self.node(id));
        Ok(id)
    }
}

impl<'t, G: Grammar> Node<'t, G> {
    fn data(&self) -> &'t Data {
        &self.tree.nodes[self.id]
    }

    pub fn kind(&self) -> &'t str {
        &self.data().kind
    }

    /// The part that this node plays in its parent, if the grammar names it.
    pub fn role(&self) -> &'t str {
        &self.data().field
    }

    /// False for keywords and operators.
    pub fn is_named(&self) -> bool {
        self.data().named
    }

    pub fn token(&self) -> Option<&'t str> {
        self.data().token.as_deref()
    }

    /// Equal for equal code, whatever its layout, its comments and the parts that are set aside.
    pub fn shape(&self) -> u64 {
        self.data().shape
    }

    pub fn bytes(&self) -> Range<usize> {
        self.data().bytes.clone()
    }

    pub fn text(&self) -> &'t str {
        &self.tree.source[self.bytes()]
    }

    pub fn line(&self) -> u32 {
        self.data().line
    }

    /// `shop/cart.py:31`
    pub fn place(&self) -> String {
        format!("{}:{}", self.tree.path, self.line())
    }

    pub fn parent(&self) -> Option<Self> {
        self.data().parent.map(|id| self.tree.node(id))
    }

    pub fn parent_kind(&self) -> &'t str {
        self.parent().map_or("", |parent| parent.kind())
    }

    /// This node, then its parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<'t, G> {
        std::iter::successors(Some(*self), Self::parent)
    }

    pub fn all_children(&self) -> impl Iterator<Item = Self> + use<'t, G> {
        let tree = self.tree;
        self.data().children.iter().map(move |&id| tree.node(id))
    }

    /// Whether shapes and comparisons leave it out, as they do an import.
    pub fn is_set_aside(&self) -> bool {
        self.data().is_set_aside
    }

    /// Without those that are set aside.
    pub fn children(&self) -> Vec<Self> {
        self.all_children().filter(|child| !child.is_set_aside()).collect()
    }

    /// The children that are neither keywords nor operators.
    pub fn operands(&self) -> Vec<Self> {
        self.children().into_iter().filter(Self::is_named).collect()
    }

    pub fn field(&self, role: &str) -> Option<Self> {
        self.all_children().find(|child| child.role() == role)
    }

    /// This node and everything in it, in the order of the text.
    pub fn walk(&self) -> impl Iterator<Item = Self> + use<'t, G> {
        let tree = self.tree;
        (self.id..self.data().end).map(move |id| tree.node(id))
    }

    pub fn contains(&self, other: Self) -> bool {
        (self.id..self.data().end).contains(&other.id)
    }

    pub fn is_block(&self) -> bool {
        G::is_block(*self)
    }

    pub fn is_statement(&self) -> bool {
        G::is_statement(*self)
    }

    pub fn is_compound(&self) -> bool {
        G::is_compound(*self)
    }

    pub fn is_string(&self) -> bool {
        G::is_string(*self)
    }

    pub fn is_value(&self) -> bool {
        G::is_value(*self)
    }

    pub fn is_condition(&self) -> bool {
        G::is_condition(*self)
    }

    pub fn is_constant(&self) -> bool {
        G::is_constant(*self)
    }

    pub fn statement(&self) -> Self {
        self.ancestors().find(Self::is_statement).unwrap_or(*self)
    }

    /// The first line of the nearest statement or clause.
    pub fn recorded_at(&self) -> u32 {
        self.ancestors().find(|node| node.is_statement() || node.is_compound()).unwrap_or(*self).line()
    }
}

impl<G: Grammar> PartialEq for Node<'_, G> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.id == other.id
    }
}

impl<G: Grammar> fmt::Display for Node<'_, G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", crate::base::text::one_line(self.text(), 50))
    }
}
