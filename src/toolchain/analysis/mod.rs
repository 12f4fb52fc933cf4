//! Reads, compares and mutates source code in any language. Each language supplies a `Grammar`, and its own rules.

pub mod diff;
pub mod mutants;
pub mod pattern;
pub mod scripts;
pub mod slips;
pub mod spelling;
pub mod tree;
pub mod words;
