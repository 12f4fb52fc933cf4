//! The last stage: commit messages, plan issues, branches, pull requests and merges.

mod message;

pub use message::commit_message;
