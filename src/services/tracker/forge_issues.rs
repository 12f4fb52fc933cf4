//! The repository's own issues as tickets. A status is a label, and to-do is the lack of one.
//!
//! Anyone can open an issue or comment on one, and an issue template can put a label on it in a
//! stranger's name. So only a maintainer's label starts work, and only maintainers' comments are read.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::workflow::Workflow;
use super::*;
use crate::config::TrackerSettings;
use crate::services::forge::{Filter, Forge, Issue, Thread};

/// The later status comes first, since it holds when an issue bears both.
const LABELLED: [Status; 2] = [Status::InReview, Status::InProgress];

pub struct ForgeIssues {
    forge: Arc<dyn Forge>,
    workflow: Workflow,
    trusted: Mutex<HashMap<String, bool>>,
}

impl ForgeIssues {
    pub fn new(settings: &TrackerSettings, forge: Arc<dyn Forge>) -> Result<Self> {
        let workflow = Workflow::new(settings, ["", "greenkeep:in-progress", "greenkeep:in-review"])?;
        Ok(Self { forge, workflow, trusted: Mutex::default() })
    }

    fn trusts(&self, login: &str) -> Result<bool> {
        let mut trusted = self.trusted.lock();
        if !trusted.contains_key(login) {
            let answer =
                !login.is_empty() && (login == self.forge.user()? || self.forge.is_maintainer(login)?);
            trusted.insert(login.to_owned(), answer);
        }
        Ok(trusted[login])
    }

    fn status(&self, issue: &Issue) -> Option<Status> {
        let status = LABELLED.into_iter().find(|&status| issue.has_label(self.workflow.name(status)));
        issue.is_open.then_some(status.unwrap_or(Status::Todo))
    }

    fn read(&self, issue: Issue) -> Result<Ticket> {
        let is_wanted = issue.is_open
            && issue.has_label(self.label())
            && self.trusts(&self.forge.labelled_by(issue.number, self.label())?.unwrap_or_default())?;
        Ok(Ticket {
            key: format!("#{}", issue.number),
            status: self.status(&issue),
            url: issue.url,
            title: visible::text(&issue.title),
            body: visible::markdown(&issue.body),
            labels: issue.labels,
            is_open: issue.is_open,
            is_wanted,
        })
    }

    fn labelled(&self, label: &str, filter: Filter) -> Result<Vec<Issue>> {
        match self.forge.issues(label, filter, MAX_LISTED) {
            Err(_) if self.forge.repository().is_ok_and(|repository| !repository.has_issues) => {
                Ok(Vec::new())
            }
            issues => issues,
        }
    }
}

fn thread(key: &str) -> Result<Thread> {
    key.trim_start_matches('#').parse().map(Thread::Issue).with_context(|| format!("{key} names no issue"))
}

impl Tracker for ForgeIssues {
    fn name(&self) -> String {
        format!("the issues of {}", self.forge.name())
    }

    fn label(&self) -> &str {
        &self.workflow.label
    }

    fn user(&self) -> Result<String> {
        self.forge.user()
    }

    fn statuses(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn tickets(&self, status: Status) -> Result<Vec<Ticket>> {
        let issues = self.labelled(self.label(), Filter::Open)?.into_iter().rev();
        (issues.filter(|issue| self.status(issue) == Some(status)))
            .map(|issue| self.read(issue))
            .filter(|ticket| ticket.as_ref().map_or(true, |ticket| ticket.is_wanted))
            .collect()
    }

    fn ticket(&self, key: &str) -> Result<Ticket> {
        self.read(self.forge.issue(thread(key)?.number())?)
    }

    fn set_status(&self, key: &str, status: Status) -> Result<()> {
        let issue = self.forge.issue(thread(key)?.number())?;
        let wanted = self.workflow.name(status);
        // The new label goes on first, so that the issue never looks like a to-do in between.
        if status != Status::Todo && !issue.has_label(wanted) {
            self.add_label(key, wanted)?;
        }
        (LABELLED.map(|other| self.workflow.name(other)).into_iter())
            .filter(|&label| label != wanted && issue.has_label(label))
            .try_for_each(|label| self.remove_label(key, label))
    }

    fn add_label(&self, key: &str, label: &str) -> Result<()> {
        self.forge.add_labels(thread(key)?, &[label])
    }

    fn remove_label(&self, key: &str, label: &str) -> Result<()> {
        self.forge.remove_label(thread(key)?, label)
    }

    fn comments(&self, key: &str) -> Result<Vec<Note>> {
        let mut notes = Vec::new();
        for comment in self.forge.comments(thread(key)?)? {
            if self.trusts(&comment.author)? {
                let body = visible::markdown(&comment.body);
                notes.push(Note { id: comment.id.to_string(), author: comment.author, body });
            }
        }
        Ok(notes)
    }

    fn comment(&self, key: &str, body: &str) -> Result<String> {
        Ok(self.forge.comment(thread(key)?, body)?.id.to_string())
    }

    fn edit_comment(&self, key: &str, comment: &str, body: &str) -> Result<()> {
        self.forge.edit_comment(thread(key)?, comment.parse()?, body)
    }

    fn delete_comment(&self, key: &str, comment: &str) -> Result<()> {
        self.forge.delete_comment(thread(key)?, comment.parse()?)
    }

    fn propose(&self, title: &str, body: &str) -> Result<Ticket> {
        self.read(self.forge.create_issue(title, body, &[PROPOSED])?)
    }

    fn proposals(&self) -> Result<Vec<Ticket>> {
        self.labelled(PROPOSED, Filter::All)?.into_iter().map(|issue| self.read(issue)).collect()
    }

    fn closing_line(&self, ticket: &Ticket) -> String {
        format!("Closes {}", ticket.key)
    }
}
