//! Which changes of no known form may merge: those to a function's body that provably keep what it does.
//!
//! Mutants show that the tests are sensitive, and a comparison shows that two versions agree on the inputs that
//! were tried. Neither says anything of other inputs, so every other such change is held.

use super::safe::Setting;
use super::tree::{Hunk, Node};
use super::{equivalence, twins};
use crate::toolchain::syntax::Remark;

/// The first change that is not proven.
pub fn find<'t>(hunks: &[Hunk<'t>], setting: Setting<'t>) -> Vec<Remark> {
    let mut proven = Vec::new();
    for node in hunks.iter().filter(|hunk| !hunk.is_idiom).flat_map(|hunk| hunk.new.iter().chain(&hunk.old)) {
        let proof = versions_around(*node, setting).and_then(|(old, new)| {
            if !proven.contains(&new) {
                equivalence::prove(old, new, setting)?;
                proven.push(new);
            }
            Ok(())
        });
        if let Err(why) = proof {
            return vec![Remark {
                line: node.line(),
                description: format!("this rewrite is not known to be safe, and {why}"),
            }];
        }
    }
    Vec::new()
}

/// The old and the new version of the function in whose body this node lies.
fn versions_around<'t>(node: Node<'t>, setting: Setting<'t>) -> Result<(Node<'t>, Node<'t>), String> {
    let outermost = std::iter::successors(node.function(), Node::function).last();
    let function = outermost.filter(|function| function.kind() == "function_definition");
    let function = function.ok_or("it lies outside the body of any function")?;
    let versions = twins::counterpart(function, setting.old).zip(twins::counterpart(function, setting.new));
    let (old, new) = versions
        .filter(|(old, new)| function == *old || function == *new)
        .ok_or("its function is not defined exactly once, before and after")?;
    let parameters = |function: Node| function.field("parameters").map(|list| list.shape());
    if parameters(old) != parameters(new) {
        return Err("its function's parameters change too".into());
    }
    if old.has_active_decorator() || new.has_active_decorator() {
        return Err("its function has a decorator, which may read or compile the code".into());
    }
    if old.looks_at_variables() || new.looks_at_variables() {
        return Err("its function reads variables without naming them".into());
    }
    Ok((old, new))
}
