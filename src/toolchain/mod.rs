//! What greenkeep needs from a language's tools. Nothing outside this folder names one of them.

mod lint;

pub use lint::*;
