//! The checks on a change of any kind: its paths, the policy, the linter, the whole suite and the review.

mod dependents;
pub mod flaky;
pub mod isolation;
pub mod lint;
pub mod other_projects;
pub mod policy;
pub mod review;
pub mod scope;
pub mod secrets;
pub mod set_aside;
pub mod static_checks;
pub mod suite;
pub mod suppressions;
pub mod unfinished_suite;
