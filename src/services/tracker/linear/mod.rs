//! Linear. A repository's tickets are one team's issues.

mod graphql;

use std::sync::OnceLock;

use anyhow::Result;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use self::graphql::{GraphQl, Nodes, take};
use super::connect::{required, token};
use super::workflow::{Workflow, same};
use super::*;
use crate::base::failure::usage;
use crate::base::rest::{Api, Direct, or_default};
use crate::config::{Secrets, TrackerSettings};

pub struct Linear {
    api: GraphQl,
    team_key: String,
    workflow: Workflow,
    team: OnceLock<Team>,
}

#[derive(Deserialize)]
struct Team {
    id: String,
    states: Nodes<State>,
}

#[derive(Deserialize)]
struct State {
    id: String,
    name: String,
    position: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issue {
    identifier: String,
    url: String,
    title: String,
    #[serde(deserialize_with = "or_default")]
    description: String,
    created_at: Timestamp,
    archived_at: Option<Timestamp>,
    state: IssueState,
    labels: Nodes<Label>,
}

#[derive(Deserialize)]
struct IssueState {
    name: String,
    r#type: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: String,
    body: String,
    created_at: Timestamp,
    /// Null for what an integration brought in from outside.
    user: Option<User>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct User {
    display_name: String,
}

impl Linear {
    pub fn new(settings: &TrackerSettings, secrets: &Secrets) -> Result<Self> {
        let team_key = required(settings.project.as_deref(), "project", "ENG")?.to_owned();
        let workflow = Workflow::new(settings, ["Todo", "In Progress", "In Review"])?;
        let (token, hint) = token(settings, secrets, "LINEAR_API_KEY")?;
        let token = token.expose_secret();
        let scheme = if token.starts_with("lin_api_") { "" } else { "Bearer " };
        let url = settings.url.as_ref().filter(|url| url.host_str() != Some("linear.app"));
        let base = url.map_or("https://api.linear.app", |url| url.as_str());
        let api = GraphQl(Api::new("Linear", base, Direct::new(&format!("{scheme}{token}"))?, hint));
        Ok(Self { api, team_key, workflow, team: OnceLock::new() })
    }

    fn team(&self) -> Result<&Team> {
        if let Some(team) = self.team.get() {
            return Ok(team);
        }
        let mut teams: Vec<Team> = self.api.query("Team", json!({"key": self.team_key}), "/teams/nodes")?;
        let mut team = teams.pop().ok_or_else(|| {
            let hint = "the tracker's `project` is what precedes the number of an issue, such as ENG";
            usage(format!("Linear shows this key no team \"{}\"", self.team_key), hint)
        })?;
        team.states.nodes.sort_by(|one, other| one.position.total_cmp(&other.position));
        Ok(self.team.get_or_init(|| team))
    }

    fn state_id(&self, status: Status) -> Result<Option<&str>> {
        self.workflow.check(&self.name(), &self.statuses()?)?;
        let mut states = self.team()?.states.nodes.iter();
        Ok(states.find(|state| same(&state.name, self.workflow.name(status))).map(|state| state.id.as_str()))
    }

    /// The team's label of that name, or the workspace's.
    fn label_id(&self, name: &str) -> Result<Option<String>> {
        let team = self.team()?.id.as_str();
        let labels: Vec<Value> = self.api.query("Labels", json!({"name": name}), "/issueLabels/nodes")?;
        let label = labels.iter().find(|label| label["team"].is_null() || label["team"]["id"] == team);
        label.map(|label| take(label, "/id")).transpose()
    }

    fn ensure_label(&self, name: &str) -> Result<String> {
        if let Some(id) = self.label_id(name)? {
            return Ok(id);
        }
        let input = json!({"name": name, "teamId": self.team()?.id});
        take(&self.api.mutate("CreateLabel", json!({"input": input}))?, "/issueLabel/id")
    }

    /// Oldest first. Linear archives what is closed, so a list of every state includes the archive.
    fn labelled(&self, label: &str, status: Option<Status>) -> Result<Vec<Ticket>> {
        let mut filter = json!({"team": {"id": {"eq": self.team()?.id}}, "labels": {"some": {"name": {"eqIgnoreCase": label}}}});
        if let Some(status) = status {
            filter["state"] = json!({"id": {"eq": self.state_id(status)?}});
        }
        let variables = json!({"filter": filter, "includeArchived": status.is_none()});
        let mut issues: Vec<Issue> = self.api.pages("Issues", variables, "/issues", MAX_LISTED)?;
        issues.sort_by_key(|issue| issue.created_at);
        Ok(issues.into_iter().map(|issue| self.read(issue)).collect())
    }

    fn read(&self, issue: Issue) -> Ticket {
        let is_closed = matches!(&*issue.state.r#type, "completed" | "canceled" | "duplicate");
        let is_open = !is_closed && issue.archived_at.is_none();
        let labels: Vec<String> = issue.labels.nodes.into_iter().map(|label| label.name).collect();
        Ticket {
            key: issue.identifier,
            url: issue.url,
            title: visible::text(&issue.title),
            body: visible::markdown(&issue.description),
            status: self.workflow.status(&issue.state.name).filter(|_| is_open),
            is_open,
            is_wanted: is_open && self.workflow.is_wanted(&labels),
            labels,
        }
    }

    fn update(&self, key: &str, input: Value) -> Result<()> {
        self.api.mutate("UpdateIssue", json!({"id": key, "input": input})).map(drop)
    }
}

impl Tracker for Linear {
    fn name(&self) -> String {
        format!("Linear {}", self.team_key)
    }

    fn label(&self) -> &str {
        &self.workflow.label
    }

    fn user(&self) -> Result<String> {
        self.api.query("Viewer", json!({}), "/viewer/displayName")
    }

    fn statuses(&self) -> Result<Vec<String>> {
        Ok(self.team()?.states.nodes.iter().map(|state| state.name.clone()).collect())
    }

    fn tickets(&self, status: Status) -> Result<Vec<Ticket>> {
        self.labelled(self.label(), Some(status))
    }

    fn ticket(&self, key: &str) -> Result<Ticket> {
        Ok(self.read(self.api.query("Issue", json!({"id": key}), "/issue")?))
    }

    fn set_status(&self, key: &str, status: Status) -> Result<()> {
        self.update(key, json!({"stateId": self.state_id(status)?}))
    }

    fn add_label(&self, key: &str, label: &str) -> Result<()> {
        self.update(key, json!({"addedLabelIds": [self.ensure_label(label)?]}))
    }

    fn remove_label(&self, key: &str, label: &str) -> Result<()> {
        if !self.ticket(key)?.labels.iter().any(|known| same(known, label)) {
            return Ok(());
        }
        self.update(key, json!({"removedLabelIds": Vec::from_iter(self.label_id(label)?)}))
    }

    fn comments(&self, key: &str) -> Result<Vec<Note>> {
        let mut comments: Vec<Comment> =
            self.api.pages("Comments", json!({"id": key}), "/issue/comments", usize::MAX)?;
        comments.sort_by(|one, other| (one.created_at, &one.id).cmp(&(other.created_at, &other.id)));
        let note = |comment: Comment| {
            Some(Note {
                author: comment.user?.display_name,
                body: visible::markdown(&comment.body),
                id: comment.id,
            })
        };
        Ok(comments.into_iter().filter_map(note).collect())
    }

    fn comment(&self, key: &str, body: &str) -> Result<String> {
        take(
            &self.api.mutate("CreateComment", json!({"input": {"issueId": key, "body": body}}))?,
            "/comment/id",
        )
    }

    fn edit_comment(&self, _: &str, comment: &str, body: &str) -> Result<()> {
        self.api.mutate("UpdateComment", json!({"id": comment, "input": {"body": body}})).map(drop)
    }

    fn delete_comment(&self, _: &str, comment: &str) -> Result<()> {
        self.api.mutate("DeleteComment", json!({"id": comment})).map(drop)
    }

    fn propose(&self, title: &str, body: &str) -> Result<Ticket> {
        // As a to-do, so that a person's label is all that it still needs.
        let input = json!({
            "teamId": self.team()?.id,
            "title": title,
            "description": body,
            "stateId": self.state_id(Status::Todo)?,
            "labelIds": [self.ensure_label(PROPOSED)?],
        });
        Ok(self.read(take(&self.api.mutate("CreateIssue", json!({"input": input}))?, "/issue")?))
    }

    fn proposals(&self) -> Result<Vec<Ticket>> {
        Ok(self.labelled(PROPOSED, None)?.into_iter().rev().collect())
    }

    fn closing_line(&self, ticket: &Ticket) -> String {
        format!("Closes [{}]({})", ticket.key, ticket.url)
    }
}
