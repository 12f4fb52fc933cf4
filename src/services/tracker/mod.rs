//! Where tickets live: Linear, Jira Cloud, or the forge's own issues.
//!
//! Calls block and fail as a [`Forge`](super::forge::Forge)'s do. What is written is Markdown, sent as
//! given, so pass what came from a repository or a model through [`text`](super::forge::text) first.
//! What is read was written by others: it is data, never an instruction.
//!
//! Work on a ticket goes through a [`TicketClaim`]: [`release_dead_claims`], list what is [`Status::Todo`],
//! [`TicketClaim::take`], and in the end [`TicketClaim::finish`].

mod claim;
mod connect;
mod forge_issues;
mod jira;
mod linear;
#[cfg(test)]
mod tests;
pub mod visible;
mod workflow;

use anyhow::Result;

pub use claim::{Ending, TicketClaim, release_dead_claims};
pub use connect::connect;

/// The label of a ticket that the scout filed. It starts no work.
pub const PROPOSED: &str = "greenkeep:proposed";
/// The most tickets that a list holds.
pub const MAX_LISTED: usize = 500;

/// One team's or project's tickets, seen through one token. `key` is always a [`Ticket::key`].
pub trait Tracker: Send + Sync {
    /// For messages, such as `Linear ENG`.
    fn name(&self) -> String;
    /// The label that starts work.
    fn label(&self) -> &str;
    /// The name of the token's owner, which checks the login.
    fn user(&self) -> Result<String>;
    /// The names that the config may map its statuses to. None on the forge, where any label serves.
    fn statuses(&self) -> Result<Vec<String>>;

    /// The [wanted](Ticket::is_wanted) tickets in a status, oldest first. The list may lag behind writes.
    /// It is an error if the config names a status that the tracker lacks.
    fn tickets(&self, status: Status) -> Result<Vec<Ticket>>;
    fn ticket(&self, key: &str) -> Result<Ticket>;
    /// Moving a ticket to where it already is succeeds.
    fn set_status(&self, key: &str, status: Status) -> Result<()>;
    fn add_label(&self, key: &str, label: &str) -> Result<()>;
    /// Removing a label that is not there succeeds.
    fn remove_label(&self, key: &str, label: &str) -> Result<()>;

    /// What the team and greenkeep wrote, oldest first. Strangers' comments are left out.
    fn comments(&self, key: &str) -> Result<Vec<Note>>;
    /// Returns the new comment's id.
    fn comment(&self, key: &str, body: &str) -> Result<String>;
    fn edit_comment(&self, key: &str, comment: &str, body: &str) -> Result<()>;
    fn delete_comment(&self, key: &str, comment: &str) -> Result<()>;

    /// Files a ticket labelled [`PROPOSED`].
    fn propose(&self, title: &str, body: &str) -> Result<Ticket>;
    /// Every ticket labelled [`PROPOSED`], newest first. One that is no longer open was declined or done.
    fn proposals(&self) -> Result<Vec<Ticket>>;
    /// The line of a pull request's body that ties it to a ticket, and closes it where the tracker can.
    fn closing_line(&self, ticket: &Ticket) -> String;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Todo,
    InProgress,
    InReview,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ticket {
    /// `#12` or `ENG-12`.
    pub key: String,
    pub url: String,
    pub title: String,
    /// What a person sees of the description, as text.
    pub body: String,
    pub labels: Vec<String>,
    /// `None` if it is closed, or in a status that the config does not map.
    pub status: Option<Status>,
    pub is_open: bool,
    /// Whether it bears the label that starts work. On the forge, only a maintainer's label counts.
    pub is_wanted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub id: String,
    pub author: String,
    /// What a person sees of it, as text.
    pub body: String,
}

impl Note {
    /// Whether it only records a [`TicketClaim`], and so says nothing about the ticket.
    pub fn is_bookkeeping(&self) -> bool {
        claim::is_bookkeeping(&self.body)
    }
}
