//! The values that flow through the pipeline.

mod change;
mod finding;
mod kind;
mod outcome;
mod verdict;
mod why_not;

pub use change::{Author, Change, FileChange, Oddity, Pitch};
pub use finding::{Finding, Subject};
pub use kind::{Evidence, Kind, Review, Scope, Slot};
pub use outcome::{Ending, Outcome};
pub use verdict::{CheckResult, Judgement, Verdict};
pub use why_not::WhyNot;
