//! What greenkeep remembers, in SQLite. Where it and the forge disagree, the forge is right.
//!
//! The tables are described in `migrations/`. Each file here adds the queries of one subject to [`State`].

mod debt;
mod events;
mod findings;
mod history;
mod holds;
mod memory;
mod open;
pub mod pause;
mod pulls;
mod repos;
mod rows;
mod searches;
mod spending;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;

pub use events::{Event, EventKind};
pub use findings::{Attempt, KnownFinding};
pub use history::Measured;
pub use holds::{Cause, Hold};
pub use pulls::{KnownPull, PullStatus};
pub use repos::{KnownRepo, Tally, Visit, VisitResult};
pub use searches::{Search, Searches};

/// Threads share one. Other processes may use the file meanwhile.
pub struct State {
    connection: Mutex<Connection>,
    /// Nothing was known before this process, as on a throwaway CI runner.
    pub is_new: bool,
    is_read_only: bool,
}

/// In whole seconds, as forges keep time, and so that times sort as text.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).expect("the present is in range")
}

/// In the owner's time zone.
pub fn today() -> jiff::civil::Date {
    jiff::ZonedDateTime::now().date()
}
