//! Many repositories: their order, the budget, the schedule, shards and the digest.

mod admission;
mod budget;
mod cache;
mod digest;
mod further_merges;
mod journal;
mod landing;
mod listed;
mod overview;
mod parallel;
mod push;
mod retest;
mod reviews;
mod roster;
mod round;
mod schedule;
mod shard;
mod sources;
mod visits;

pub use budget::Budget;
pub use digest::send_failure;
pub use overview::{
    Health, Item, ItemSource, LONGEST_SILENCE, Line, MERGED, Merge, Overview, Phase, Problem, RECENT_DAYS,
    RepoStatus, Section, Standing, Standings,
};
pub use parallel::tend;
pub use round::{Idle, push};
pub use shard::Shard;
