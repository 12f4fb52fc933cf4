//! The doubles of GitHub and GitLab, for the tests that run the binary. The adapters' unit tests use the rest of them.
#![allow(dead_code, unused_imports)]

pub mod bare;
pub mod double;
pub mod github;
pub mod gitlab;
pub mod hosted;
