//! Shapes of code, written as JavaScript.
//!
//! `_A` stands for any one node, and a longer name like `_ARGS` for any run of siblings. A name stands for
//! the same code wherever it appears. Any other name must mean the global that it spells.

use super::grammar::JavaScriptGrammar;
use super::tree::Node;
use crate::toolchain::analysis::pattern::{self, Notation};

pub type Pattern = pattern::Pattern<JavaScriptGrammar>;
pub type Captures<'t> = pattern::Captures<'t, JavaScriptGrammar>;

impl Notation for JavaScriptGrammar {
    const CLAUSE: (&str, &str) = ("catch", "try {} ");
    const AROUND_ONE: &[&str] = &[];
    const AROUND_A_RUN: &[&str] = &["expression_statement"];

    /// What follows `a?.b` is skipped with it, so a pattern that goes on from there would not say what runs.
    fn is_one_thing(node: Node) -> bool {
        let is_open_chain = matches!(node.role(), "object" | "function") && node.is_optional_chain();
        node.is_named()
            && !matches!(node.kind(), "spread_element" | "super" | "import")
            && !is_open_chain
            && node.role() != "arguments"
    }

    fn outside_name(node: Node) -> Option<String> {
        node.global_name()
    }
}
