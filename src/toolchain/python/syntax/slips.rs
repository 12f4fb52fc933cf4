//! Finds the changes that the tests have been shown not to notice.

use super::tree::{Hunk, Node};
use crate::toolchain::analysis::slips;
use crate::toolchain::syntax::Remark;

pub fn find(hunks: &[Hunk]) -> Vec<Remark> {
    slips::find(hunks).or_else(|| ignored_parameter(hunks)).into_iter().collect()
}

/// A test of one value cannot tell a formula from its result.
fn ignored_parameter(hunks: &[Hunk]) -> Option<Remark> {
    hunks.iter().find_map(|hunk| {
        let function = hunk.new.first()?.function()?;
        let is_parameter =
            |name: &Node| name.is_value() && name.lookup(name.text()).iter().any(Node::is_parameter);
        let mut read = hunk
            .old
            .iter()
            .flat_map(Node::walk)
            .filter(|node| node.kind() == "identifier")
            .filter(is_parameter);
        let name =
            read.find(|name| matches!(function.mentions(name.text())[..], [only] if only.is_parameter()))?;
        Some(Remark { line: hunk.new[0].line(), description: format!("{name} is no longer used") })
    })
}
