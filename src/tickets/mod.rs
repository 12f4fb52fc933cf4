//! What the stages share about tickets: the tracker's desk, the roles and their guard, trust and the scout.

mod comment;
mod desk;
pub mod guard;
mod plan;
mod rights;
pub mod roles;
pub mod scout;
pub mod trust;

pub use desk::Desk;
pub use plan::{Brief, Plan};
pub use rights::{Rights, TestCode};

use crate::tracker::Ticket;

/// A ticket that waits for the crew.
#[derive(Debug, Clone)]
pub struct Assignment {
    pub ticket: Ticket,
    /// The line that ties a pull request to the ticket.
    pub closes: String,
    pub trust: Vec<trust::Standing>,
}
