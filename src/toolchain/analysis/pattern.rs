//! Shapes of code, written in the language itself.
//!
//! `_A` stands for any one node, and a longer name like `_ARGS` for any run of siblings. A name stands for
//! the same code wherever it appears. Any other name must mean the built-in or the import that it spells.

use super::diff::Sides;
use super::tree::{Grammar, Node, Tree};

/// What patterns need to know of a language.
pub trait Notation: Grammar {
    /// The first word of a clause that cannot stand alone, and the code after which it can.
    const CLAUSE: (&str, &str);
    /// A placeholder alone in a node of these kinds stands for that whole node.
    const AROUND_ONE: &[&str];
    const AROUND_A_RUN: &[&str];

    /// Whether a placeholder such as `_A` may stand for it.
    fn is_one_thing(node: Node<Self>) -> bool;
    /// The full name of the built-in or imported thing that it means.
    fn outside_name(node: Node<Self>) -> Option<String>;
}

pub struct Pattern<G: Notation> {
    tree: Tree<G>,
    is_clause: bool,
}

#[derive(Clone, Default)]
pub struct Captures<'t, G: Grammar>(Vec<(String, Vec<Node<'t, G>>)>);

/// These may stand for different code in two patterns. The caller compares the two.
const COMPARED: [&str; 2] = ["_PARAMETERS", "_BODY"];

impl<'t, G: Grammar> Captures<'t, G> {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &[Node<'t, G>]> {
        self.0.iter().filter(move |(known, _)| known == name).map(|(_, nodes)| &nodes[..])
    }

    pub fn many(&self, name: &str) -> &[Node<'t, G>] {
        self.all(name).next().expect("a rule asks only for the names in its patterns")
    }

    pub fn one(&self, name: &str) -> Node<'t, G> {
        self.many(name)[0]
    }

    /// Whether this node lies in something that was captured.
    pub fn holds(&self, node: Node<G>) -> bool {
        let mut all = self.0.iter().flat_map(|(_, nodes)| nodes);
        all.any(|outer| std::ptr::eq(outer.tree, node.tree) && outer.contains(node))
    }

    /// Captures more nodes under a name, whatever it holds already.
    pub fn add(&mut self, name: &str, nodes: &[Node<'t, G>]) {
        self.0.push((name.to_owned(), nodes.to_vec()));
    }

    /// The old and the new code under the names that may differ.
    pub fn compared(&self) -> Vec<Sides<'t, G>> {
        let mut pairs = Vec::new();
        for name in COMPARED {
            let mut sides = self.all(name).map(<[Node<G>]>::to_vec);
            while let Some(pair) = sides.next().zip(sides.next()) {
                pairs.push(pair);
            }
        }
        pairs
    }

    fn with(&self, name: &str, nodes: &[Node<'t, G>]) -> Option<Self> {
        let same = |known: &[Node<G>]| known.iter().map(Node::shape).eq(nodes.iter().map(Node::shape));
        (COMPARED.contains(&name) || self.all(name).all(same)).then(|| {
            let mut captures = self.clone();
            captures.add(name, nodes);
            captures
        })
    }
}

impl<G: Notation> Pattern<G> {
    pub fn new(text: &str) -> Self {
        let (first_word, opening) = G::CLAUSE;
        let is_clause = text.starts_with(first_word);
        let source = if is_clause { format!("{opening}{text}") } else { text.to_owned() };
        Self {
            tree: Tree::parse(&source).unwrap_or_else(|error| panic!("pattern `{text}`: {error}")),
            is_clause,
        }
    }

    /// Every way in which the nodes fit, given what is already captured.
    pub fn fits<'t>(&self, nodes: &[Node<'t, G>], captures: &Captures<'t, G>) -> Vec<Captures<'t, G>> {
        let mut roots = self.tree.root().children();
        if let ([root], [node]) = (&roots[..], nodes)
            && !node.is_statement()
        {
            if root.kind() != "expression_statement" && !self.is_clause {
                return Vec::new();
            }
            roots = root.children().last().copied().into_iter().collect();
        }
        fit_all(&roots, nodes, captures)
    }
}

fn placeholder<G: Grammar>(pattern: Node<'_, G>) -> Option<&str> {
    let is_placeholder = |name: &&str| {
        name.strip_prefix('_')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_uppercase()))
    };
    pattern.token().filter(|_| pattern.kind() == "identifier").filter(is_placeholder)
}

fn unwrapped<G: Notation>(pattern: Node<'_, G>) -> Option<Node<'_, G>> {
    pattern.operands().first().copied().filter(|_| G::AROUND_ONE.contains(&pattern.kind()))
}

fn run_placeholder<G: Notation>(pattern: Node<'_, G>) -> Option<&str> {
    let inner = match pattern.kind() {
        kind if G::AROUND_A_RUN.contains(&kind) => *pattern.operands().first()?,
        _ => pattern,
    };
    placeholder(inner).filter(|name| name.len() > 2)
}

fn fit_all<'t, G: Notation>(
    patterns: &[Node<G>],
    nodes: &[Node<'t, G>],
    captures: &Captures<'t, G>,
) -> Vec<Captures<'t, G>> {
    let Some((&first, rest)) = patterns.split_first() else {
        return if nodes.is_empty() { vec![captures.clone()] } else { Vec::new() };
    };
    if let Some(name) = run_placeholder(first) {
        let shortest = if rest.is_empty() { nodes.len() } else { 0 };
        let runs = (shortest..=nodes.len()).filter_map(|n| Some((n, captures.with(name, &nodes[..n])?)));
        return runs.flat_map(|(n, captures)| fit_all(rest, &nodes[n..], &captures)).collect();
    }
    let Some((&node, others)) = nodes.split_first() else { return Vec::new() };
    fit(first, node, captures).iter().flat_map(|captures| fit_all(rest, others, captures)).collect()
}

fn fit<'t, G: Notation>(
    pattern: Node<G>,
    node: Node<'t, G>,
    captures: &Captures<'t, G>,
) -> Vec<Captures<'t, G>> {
    let unchanged = |fits: bool| if fits { vec![captures.clone()] } else { Vec::new() };
    if let Some(name) = placeholder(pattern).or_else(|| placeholder(unwrapped(pattern)?)) {
        return captures.with(name, &[node]).filter(|_| G::is_one_thing(node)).into_iter().collect();
    }
    if pattern.walk().all(|part| placeholder(part).is_none())
        && let Some(name) = G::outside_name(pattern)
    {
        return unchanged(G::outside_name(node) == Some(name));
    }
    if pattern.kind() != node.kind() || pattern.token().is_some() {
        return unchanged(pattern.shape() == node.shape());
    }
    fit_all(&pattern.children(), &node.children(), captures)
}
