//! GitLab, where a pull request is a merge request and a comment is a note.

mod merge;
mod reviews;
mod rights;
mod wire;

use std::sync::OnceLock;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{ForgeClient, LABEL_COLOR, select_pulls};
use super::*;
use crate::base::rest::{Api, Direct, Paging, encode, encode_path};
use crate::config::ForgeKind;

/// The lowest role that may push.
const DEVELOPER: u32 = 30;

pub struct GitLab {
    client: ForgeClient,
    api: Api,
    /// The project's route.
    project: String,
    user: OnceLock<String>,
}

impl GitLab {
    pub fn new(client: ForgeClient) -> Result<Self> {
        let transport = Direct::new(&format!("Bearer {}", client.token.expose_secret()))?;
        let api =
            Api::new(client.host(), &format!("{}/api/v4", client.root()), transport, client.token_hint());
        Ok(Self {
            project: format!("/projects/{}", encode(&client.path)),
            client,
            api,
            user: OnceLock::new(),
        })
    }

    fn list<'a, T: DeserializeOwned + 'a>(
        &'a self,
        route: &str,
    ) -> impl Iterator<Item = Result<T>> + use<'a, T> {
        self.api.pages(Paging::Linked, &format!("{}{route}", self.project), "")
    }

    fn all<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        self.list(route).collect()
    }

    fn thread(&self, thread: Thread) -> String {
        format!("{}{}", self.project, route_of(thread))
    }

    fn branch(&self, branch: &str) -> String {
        format!("{}/repository/branches/{}", self.project, encode(branch))
    }

    fn update(&self, thread: Thread, fields: Value) -> Result<()> {
        self.api.put(&self.thread(thread), fields)?.done()
    }
}

fn route_of(thread: Thread) -> String {
    match thread {
        Thread::Issue(number) => format!("/issues/{number}"),
        Thread::Pull(number) => format!("/merge_requests/{number}"),
    }
}

fn title(title: &str, is_draft: bool) -> String {
    if is_draft { format!("{} {title}", wire::DRAFT_PREFIXES[0]) } else { title.to_owned() }
}

impl Forge for GitLab {
    fn kind(&self) -> ForgeKind {
        ForgeKind::GitLab
    }

    fn name(&self) -> String {
        self.client.name()
    }

    fn clone_url(&self) -> String {
        self.client.clone_url()
    }

    fn git_authorization(&self) -> SecretString {
        self.client.basic_authorization("oauth2")
    }

    fn file_url(&self, branch: &str, path: &str) -> String {
        format!("{}/-/blob/{}/{}", self.client.web_url(), encode_path(branch), encode_path(path))
    }

    fn user(&self) -> Result<String> {
        if let Some(login) = self.user.get() {
            return Ok(login.clone());
        }
        let user: wire::User = self.api.get("/user")?;
        Ok(self.user.get_or_init(|| user.username).clone())
    }

    fn repository(&self) -> Result<Repository> {
        let project: wire::Project = self.api.get(&self.project)?;
        Ok(Repository {
            default_branch: project.default_branch.unwrap_or_default(),
            can_push: self.is_maintainer(&self.user()?)?,
            has_issues: project.issues_access_level.as_deref() != Some("disabled"),
            has_pulls: project.merge_requests_access_level.as_deref() != Some("disabled"),
            is_archived: project.archived == Some(true),
        })
    }

    fn missing_rights(&self, _: &Repository) -> Result<Vec<&'static str>> {
        // The one scope that allows both a push and the API.
        let may_push = self.client.may_push(&self.git_authorization())?;
        Ok(if may_push { Vec::new() } else { vec!["api"] })
    }

    fn siblings(&self) -> Result<Vec<Listed>> {
        let seen = self.api.pages::<wire::Listed>(Paging::Linked, "/projects?membership=true", "");
        self.client.select_siblings(seen.map(|listed| listed.map(Listed::from)))
    }

    fn is_maintainer(&self, login: &str) -> Result<bool> {
        let users: Vec<wire::User> = self.api.get(&format!("/users?username={}", encode(login)))?;
        let Some(user) = users.iter().find(|user| user.username.eq_ignore_ascii_case(login)) else {
            return Ok(false);
        };
        Ok(self.role_of(user)? >= DEVELOPER)
    }

    fn protection(&self, branch: &str) -> Result<Protection> {
        let project: wire::Project = self.api.get(&self.project)?;
        let needs_pipeline = project.only_allow_merge_if_pipeline_succeeds == Some(true);
        // The free tier has no approval rules.
        let rules = self.api.read(&format!("{}/approval_rules?per_page=100", self.project))?;
        let rules: Vec<wire::ApprovalRule> =
            if matches!(rules.status, 403 | 404) { Vec::new() } else { rules.json()? };
        let shown: wire::Branch = self.api.get(&self.branch(branch))?;
        let may_merge = self.may_merge_into(branch, &shown)?;
        Ok(Protection {
            is_protected: shown.protected,
            other_rules: if may_merge {
                Vec::new()
            } else {
                vec!["a right to merge that the token's user lacks"]
            },
            required_checks: needs_pipeline.then(|| wire::PIPELINE.to_owned()).into_iter().collect(),
            required_approvals: rules.iter().map(|rule| rule.approvals_required).max().unwrap_or(0),
            has_merge_queue: project.merge_trains_enabled == Some(true),
            ..Protection::default()
        })
    }

    fn branch_head(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.api.find::<wire::Branch>(&self.branch(branch))?.map(|branch| branch.commit.id))
    }

    fn delete_branch(&self, branch: &str) -> Result<()> {
        self.api.delete(&self.branch(branch))
    }

    fn issues(&self, label: &str, filter: Filter, limit: usize) -> Result<Vec<Issue>> {
        let state = if filter == Filter::Open { "opened" } else { filter.word() };
        let issues = self.list::<wire::Issue>(&format!("/issues?state={state}&labels={}", encode(label)));
        issues.map(|issue| issue.map(Issue::from)).take(limit).collect()
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.api.get::<wire::Issue>(&self.thread(Thread::Issue(number)))?.into())
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[&str]) -> Result<Issue> {
        let issue = json!({"title": title, "description": body, "labels": labels.join(",")});
        Ok(self.api.post(&format!("{}/issues", self.project), issue)?.json::<wire::Issue>()?.into())
    }

    fn pulls(&self, branch_prefix: &str, filter: Filter, limit: usize) -> Result<Vec<Pull>> {
        // GitLab's `closed` leaves out the merged ones.
        let state = if filter == Filter::Open { "opened" } else { "all" };
        let pulls = self.list::<wire::MergeRequest>(&format!("/merge_requests?state={state}"));
        select_pulls(pulls.map(|pull| pull.map(Pull::from)), branch_prefix, filter, limit)
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.api.get::<wire::MergeRequest>(&self.thread(Thread::Pull(number)))?.into())
    }

    fn create_pull(&self, new: &NewPull) -> Result<Pull> {
        let request = json!({
            "source_branch": new.branch,
            "target_branch": new.base,
            "title": title(new.title, new.is_draft),
            "description": new.body,
            "labels": new.labels.join(","),
            "squash": true,
        });
        Ok(self
            .api
            .post(&format!("{}/merge_requests", self.project), request)?
            .json::<wire::MergeRequest>()?
            .into())
    }

    fn pull_commits(&self, number: u64) -> Result<Vec<Commit>> {
        let commits: Vec<wire::Commit> = self.all(&format!("/merge_requests/{number}/commits"))?;
        Ok(commits.into_iter().rev().map(Commit::from).collect())
    }

    fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        self.read_remarks(number)
    }

    fn checks(&self, sha: &str) -> Result<Checks> {
        self.read_checks(sha)
    }

    fn merge(&self, number: u64, squash: &Squash) -> Result<Merge> {
        self.squash(number, squash)
    }

    fn has_left_queue(&self, number: u64) -> Result<bool> {
        Ok(!self.is_on_train(number)?)
    }

    fn edit(&self, thread: Thread, new_title: &str, body: &str) -> Result<()> {
        let is_draft = matches!(thread, Thread::Pull(_)) && self.pull(thread.number())?.is_draft;
        self.update(thread, json!({"title": title(new_title, is_draft), "description": body}))
    }

    fn close(&self, thread: Thread) -> Result<()> {
        self.update(thread, json!({"state_event": "close"}))
    }

    fn comments(&self, thread: Thread) -> Result<Vec<Comment>> {
        let notes: Vec<wire::Note> =
            self.all(&format!("{}/notes?order_by=created_at&sort=asc", route_of(thread)))?;
        Ok(notes.into_iter().filter(|note| !note.system).map(Comment::from).collect())
    }

    fn comment(&self, thread: Thread, body: &str) -> Result<Comment> {
        let reply = self.api.post(&format!("{}/notes", self.thread(thread)), json!({"body": body}))?;
        Ok(reply.json::<wire::Note>()?.into())
    }

    fn edit_comment(&self, thread: Thread, comment: u64, body: &str) -> Result<()> {
        self.api.put(&format!("{}/notes/{comment}", self.thread(thread)), json!({"body": body}))?.done()
    }

    fn delete_comment(&self, thread: Thread, comment: u64) -> Result<()> {
        self.api.delete(&format!("{}/notes/{comment}", self.thread(thread)))
    }

    fn create_label(&self, label: &str) -> Result<()> {
        let label = json!({"name": label, "color": LABEL_COLOR});
        let reply = self.api.post(&format!("{}/labels", self.project), label)?;
        if reply.status == 409 { Ok(()) } else { reply.done() }
    }

    fn add_labels(&self, thread: Thread, labels: &[&str]) -> Result<()> {
        self.update(thread, json!({"add_labels": labels.join(",")}))
    }

    fn remove_label(&self, thread: Thread, label: &str) -> Result<()> {
        self.update(thread, json!({"remove_labels": label}))
    }

    fn labelled_by(&self, issue: u64, label: &str) -> Result<Option<String>> {
        let events: Vec<wire::LabelEvent> = self.all(&format!("/issues/{issue}/resource_label_events"))?;
        let last = events.into_iter().filter(|event| event.adds(label)).max_by_key(|event| event.id);
        Ok(last.and_then(|event| Some(event.user?.username)))
    }
}
