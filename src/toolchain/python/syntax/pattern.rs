//! Shapes of code, written as Python.
//!
//! `_A` stands for any one node, and a longer name like `_ARGS` for any run of siblings. A name stands for
//! the same code wherever it appears. Any other name must mean the built-in or the import that it spells.

use super::grammar::PythonGrammar;
use super::tree::Node;
use crate::toolchain::analysis::pattern::{self, Notation};

pub type Pattern = pattern::Pattern<PythonGrammar>;
pub type Captures<'t> = pattern::Captures<'t, PythonGrammar>;

impl Notation for PythonGrammar {
    const CLAUSE: (&str, &str) = ("except", "try: _\n");
    const AROUND_ONE: &[&str] = &["type"];
    const AROUND_A_RUN: &[&str] = &["expression_statement", "with_item", "for_in_clause"];

    fn is_one_thing(node: Node) -> bool {
        node.is_named() && !node.kind().ends_with("splat") && node.kind() != "keyword_argument"
    }

    fn outside_name(node: Node) -> Option<String> {
        node.full_name()
    }
}
