//! What comments say to people.

use super::tree;
use crate::toolchain::syntax::Comment;

pub fn read(source: &str) -> Vec<Comment> {
    let comment = |(line, bytes): (u32, std::ops::Range<usize>)| {
        let explanation = Vec::from_iter(source[bytes].split_whitespace()).join(" ");
        Comment { line, explanation, directives: Vec::new() }
    };
    tree::comments(source).into_iter().map(comment).collect()
}
