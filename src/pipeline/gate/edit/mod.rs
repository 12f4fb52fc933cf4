//! The checks on an edit of source code that should change no behaviour.

pub mod behaviour;
pub mod comments;
pub mod compiles;
pub mod covered;
pub mod exact;
pub mod frozen;
pub mod imports;
pub mod proven_edit;
pub mod tests_first;
pub mod throwaway;
pub mod unreached;
