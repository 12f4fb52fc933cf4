//! The checks on a move to another version of a package.

mod api;
pub mod exercised;
pub mod lock;
mod nested;
