//! Jira Cloud. A repository's tickets are one project's issues.

mod adf;

use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::connect::{required, token};
use super::workflow::{Workflow, same};
use super::*;
use crate::base::failure::problem;
use crate::base::mask;
use crate::base::rest::{Api, Direct, encode};
use crate::config::{Secrets, TrackerSettings};

const FIELDS: [&str; 4] = ["summary", "description", "labels", "status"];
const MAX_PAGES: usize = 50;

pub struct Jira {
    api: Api,
    origin: String,
    project: String,
    issue_type: String,
    workflow: Workflow,
    statuses: OnceLock<Vec<KnownStatus>>,
}

#[derive(PartialEq)]
struct KnownStatus {
    id: u64,
    /// In the language of the token's account. JQL refuses a translated name.
    name: String,
}

impl Jira {
    pub fn new(settings: &TrackerSettings, secrets: &Secrets) -> Result<Self> {
        // People paste the address of a board.
        let origin = settings.url.as_ref().map(|url| url.origin().ascii_serialization());
        let origin = required(origin.as_deref(), "url", "https://example.atlassian.net")?.to_owned();
        let project = required(settings.project.as_deref(), "project", "ENG")?.to_uppercase();
        let email = required(settings.email.as_deref(), "email", "you@example.com")?;
        let workflow = Workflow::new(settings, ["To Do", "In Progress", "In Review"])?;
        let (token, hint) = token(settings, secrets, "JIRA_API_TOKEN")?;
        let login = BASE64_STANDARD.encode(format!("{email}:{}", token.expose_secret()));
        mask::register(&login);
        let api =
            Api::new("Jira", &format!("{origin}/rest/api/3"), Direct::new(&format!("Basic {login}"))?, hint);
        Ok(Self {
            api,
            origin,
            project,
            issue_type: settings.issue_type.clone(),
            workflow,
            statuses: OnceLock::new(),
        })
    }

    fn known_statuses(&self) -> Result<&[KnownStatus]> {
        if let Some(statuses) = self.statuses.get() {
            return Ok(statuses);
        }
        // Most routes take a bad token for a visitor, and just show nothing. This one does not.
        self.user()?;
        let types: Value = self.api.get(&format!("/project/{}/statuses", encode(&self.project)))?;
        let mut statuses = Vec::new();
        for status in list(&types).flat_map(|issue_type| list(&issue_type["statuses"])) {
            let id = string(&status["id"])?.parse().context("Jira gave a status whose id is no number")?;
            let status = KnownStatus { id, name: string(&status["name"])? };
            if !statuses.contains(&status) {
                statuses.push(status);
            }
        }
        Ok(self.statuses.get_or_init(|| statuses))
    }

    /// `rest` narrows and orders the search.
    fn search(&self, label: &str, rest: &str) -> Result<Vec<Ticket>> {
        self.workflow.check(&self.name(), &self.statuses()?)?;
        let jql = format!("project = {} AND labels = {} {rest}", quote(&self.project), quote(label));
        let mut request = json!({"jql": jql, "fields": FIELDS, "maxResults": 100});
        let mut tickets = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Value = self.api.query("/search/jql", request.clone())?.json()?;
            for issue in page["issues"].as_array().context("Jira's search gave no list of issues")? {
                tickets.push(self.read(issue)?);
            }
            // A short page need not be the last.
            if page["nextPageToken"].is_null() || tickets.len() >= MAX_LISTED {
                tickets.truncate(MAX_LISTED);
                return Ok(tickets);
            }
            request["nextPageToken"] = page["nextPageToken"].clone();
        }
        bail!("Jira's search has more than {MAX_PAGES} pages")
    }

    fn read(&self, issue: &Value) -> Result<Ticket> {
        let key = string(&issue["key"])?;
        let fields = &issue["fields"];
        let labels: Vec<String> = list(&fields["labels"]).map(string).collect::<Result<_>>()?;
        let is_open = fields["status"]["statusCategory"]["key"] != "done";
        Ok(Ticket {
            url: format!("{}/browse/{key}", self.origin),
            key,
            title: visible::text(&string(&fields["summary"])?),
            body: adf::to_text(&fields["description"]),
            status: self.workflow.status(&string(&fields["status"]["name"])?).filter(|_| is_open),
            is_open,
            is_wanted: is_open && self.workflow.is_wanted(&labels),
            labels,
        })
    }

    fn change_labels(&self, key: &str, changes: Vec<Value>) -> Result<()> {
        self.api.put(&route(key), json!({"update": {"labels": changes}}))?.done()
    }
}

fn route(key: &str) -> String {
    format!("/issue/{}", encode(key))
}

/// A JQL string.
fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn string(value: &Value) -> Result<String> {
    value.as_str().map(str::to_owned).context("Jira gave a reply that lacks a field")
}

impl Tracker for Jira {
    fn name(&self) -> String {
        format!("Jira {}", self.project)
    }

    fn label(&self) -> &str {
        &self.workflow.label
    }

    fn user(&self) -> Result<String> {
        string(&self.api.get::<Value>("/myself")?["displayName"])
    }

    fn statuses(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for status in self.known_statuses()? {
            if !names.contains(&status.name) {
                names.push(status.name.clone());
            }
        }
        Ok(names)
    }

    fn tickets(&self, status: Status) -> Result<Vec<Ticket>> {
        let named =
            self.known_statuses()?.iter().filter(|known| same(&known.name, self.workflow.name(status)));
        let ids: Vec<String> = named.map(|known| known.id.to_string()).collect();
        self.search(self.label(), &format!("AND status IN ({}) ORDER BY created ASC", ids.join(", ")))
    }

    fn ticket(&self, key: &str) -> Result<Ticket> {
        self.read(&self.api.get(&format!("{}?fields={}", route(key), FIELDS.join(",")))?)
    }

    fn set_status(&self, key: &str, status: Status) -> Result<()> {
        let wanted = self.workflow.name(status);
        if self.ticket(key)?.status == self.workflow.status(wanted) {
            return Ok(());
        }
        let route = format!("{}/transitions", route(key));
        let offered: Value = self.api.get(&route)?;
        let leads_there =
            |transition: &&Value| transition["to"]["name"].as_str().is_some_and(|to| same(to, wanted));
        let transition = list(&offered["transitions"]).find(leads_there).ok_or_else(|| {
            let hint = "add that transition to the project's workflow, or map the status to another";
            problem(format!("Jira offers no way to move {key} to \"{wanted}\""), hint)
        })?;
        self.api.post(&route, json!({"transition": {"id": transition["id"]}}))?.done()
    }

    fn add_label(&self, key: &str, label: &str) -> Result<()> {
        self.change_labels(key, vec![json!({"add": label})])
    }

    fn remove_label(&self, key: &str, label: &str) -> Result<()> {
        // A search finds a label in any case, but only its own spelling removes it.
        let spellings = self.ticket(key)?.labels.into_iter().filter(|known| same(known, label));
        let changes: Vec<Value> = spellings.map(|label| json!({"remove": label})).collect();
        if changes.is_empty() { Ok(()) } else { self.change_labels(key, changes) }
    }

    fn comments(&self, key: &str) -> Result<Vec<Note>> {
        let mut notes = Vec::new();
        let mut seen = 0;
        for _ in 0..MAX_PAGES {
            let page: Value = self
                .api
                .get(&format!("{}/comment?orderBy=created&maxResults=100&startAt={seen}", route(key)))?;
            for comment in list(&page["comments"]) {
                seen += 1;
                // A service desk's customers are strangers, and so is a comment with no author.
                if let Some(author) = comment["author"]["displayName"].as_str()
                    && comment["author"]["accountType"] != "customer"
                {
                    let body = adf::to_text(&comment["body"]);
                    notes.push(Note { id: string(&comment["id"])?, author: author.to_owned(), body });
                }
            }
            if page["total"].as_u64().is_none_or(|total| seen >= total) {
                return Ok(notes);
            }
        }
        bail!("{key} has more than {MAX_PAGES} pages of comments")
    }

    fn comment(&self, key: &str, body: &str) -> Result<String> {
        let reply =
            self.api.post(&format!("{}/comment", route(key)), json!({"body": adf::from_markdown(body)}))?;
        string(&reply.json::<Value>()?["id"])
    }

    fn edit_comment(&self, key: &str, comment: &str, body: &str) -> Result<()> {
        let route = format!("{}/comment/{}", route(key), encode(comment));
        self.api.put(&route, json!({"body": adf::from_markdown(body)}))?.done()
    }

    fn delete_comment(&self, key: &str, comment: &str) -> Result<()> {
        self.api.delete(&format!("{}/comment/{}", route(key), encode(comment)))
    }

    fn propose(&self, title: &str, body: &str) -> Result<Ticket> {
        let fields = json!({
            "project": {"key": self.project},
            "issuetype": {"name": self.issue_type},
            "summary": title,
            "description": adf::from_markdown(body),
            "labels": [PROPOSED],
        });
        self.ticket(&string(&self.api.post("/issue", json!({"fields": fields}))?.json::<Value>()?["key"])?)
    }

    fn proposals(&self) -> Result<Vec<Ticket>> {
        self.search(PROPOSED, "ORDER BY created DESC")
    }

    fn closing_line(&self, ticket: &Ticket) -> String {
        format!("Ticket: [{}]({})", ticket.key, ticket.url)
    }
}
