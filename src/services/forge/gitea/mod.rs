//! Gitea and Forgejo.

mod ci;
mod merge;
mod reviews;
mod rights;
mod wire;

use std::sync::OnceLock;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::client::{ForgeClient, LABEL_COLOR, select_pulls};
use super::*;
use crate::base::rest::{Api, Direct, Paging, encode, encode_path};
use crate::config::ForgeKind;

pub struct Gitea {
    client: ForgeClient,
    api: Api,
    /// The repository's route.
    repo: String,
    user: OnceLock<String>,
}

impl Gitea {
    pub fn new(client: ForgeClient) -> Result<Self> {
        let transport = Direct::new(&format!("token {}", client.token.expose_secret()))?;
        let api =
            Api::new(client.host(), &format!("{}/api/v1", client.root()), transport, client.token_hint());
        Ok(Self { repo: format!("/repos/{}", encode_path(&client.path)), client, api, user: OnceLock::new() })
    }

    fn list<'a, T: DeserializeOwned + 'a>(
        &'a self,
        route: &str,
    ) -> impl Iterator<Item = Result<T>> + use<'a, T> {
        self.api.pages(Paging::UntilEmpty, &format!("{}{route}", self.repo), "")
    }

    fn thread(&self, thread: Thread) -> String {
        format!("{}/issues/{}", self.repo, thread.number())
    }

    fn branch(&self, branch: &str) -> String {
        format!("{}/branches/{}", self.repo, encode_path(branch))
    }

    /// Gitea takes labels by id, and would make a second one of the same name.
    fn ensure_labels(&self, names: &[&str]) -> Result<Vec<u64>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let known: Vec<wire::Label> = self.list("/labels").collect::<Result<_>>()?;
        let id = |name: &&str| match known.iter().find(|label| label.name == *name) {
            Some(label) => Ok(label.id),
            None => {
                let label = json!({"name": name, "color": LABEL_COLOR});
                Ok(self.api.post(&format!("{}/labels", self.repo), label)?.json::<wire::Label>()?.id)
            }
        };
        names.iter().map(id).collect()
    }
}

fn title(title: &str, is_draft: bool) -> String {
    if is_draft { format!("{} {title}", wire::DRAFT_PREFIXES[0]) } else { title.to_owned() }
}

impl Forge for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn name(&self) -> String {
        self.client.name()
    }

    fn clone_url(&self) -> String {
        self.client.clone_url()
    }

    fn git_authorization(&self) -> SecretString {
        self.client.basic_authorization("greenkeep")
    }

    fn file_url(&self, branch: &str, path: &str) -> String {
        format!("{}/src/branch/{}/{}", self.client.web_url(), encode_path(branch), encode_path(path))
    }

    fn user(&self) -> Result<String> {
        if let Some(login) = self.user.get() {
            return Ok(login.clone());
        }
        let user: wire::User = self.api.get("/user")?;
        Ok(self.user.get_or_init(|| user.login).clone())
    }

    fn repository(&self) -> Result<Repository> {
        Ok(self.api.get::<wire::Repository>(&self.repo)?.into())
    }

    fn missing_rights(&self, repository: &Repository) -> Result<Vec<&'static str>> {
        let mut missing = Vec::new();
        // Gitea lets any reader start a push, since some pushes only open a pull request.
        if !repository.can_push || !self.client.may_push(&self.git_authorization())? {
            missing.push("write:repository");
        }
        // An issue must have a title, so this opens none.
        let issues = format!("{}/issues", self.repo);
        if repository.has_issues && self.api.post(&issues, json!({"title": ""}))?.status == 403 {
            missing.push("write:issue");
        }
        Ok(missing)
    }

    fn siblings(&self) -> Result<Vec<Listed>> {
        let seen = self.api.pages::<wire::Listed>(Paging::UntilEmpty, "/user/repos", "");
        self.client.select_siblings(seen.map(|listed| listed.map(Listed::from)))
    }

    fn is_maintainer(&self, login: &str) -> Result<bool> {
        Ok(self.may_push(login)? == Some(true))
    }

    fn is_right_unknown(&self, login: &str) -> Result<bool> {
        Ok(self.may_push(login)?.is_none())
    }

    fn protection(&self, branch: &str) -> Result<Protection> {
        Ok(self.api.get::<wire::Branch>(&self.branch(branch))?.into())
    }

    fn branch_head(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.api.find::<wire::Branch>(&self.branch(branch))?.map(|branch| branch.commit.id))
    }

    fn delete_branch(&self, branch: &str) -> Result<()> {
        // Gitea answers 500 for some branches that are not there.
        if self.branch_head(branch)?.is_none() { Ok(()) } else { self.api.delete(&self.branch(branch)) }
    }

    fn issues(&self, label: &str, filter: Filter, limit: usize) -> Result<Vec<Issue>> {
        // Asked for a label that it does not know, Gitea lists every issue.
        self.list::<wire::Issue>(&format!(
            "/issues?type=issues&state={}&labels={}",
            filter.word(),
            encode(label)
        ))
        .take(limit.max(MAX_SCANNED))
        .map(|issue| issue.map(Issue::from))
        .filter(|issue| issue.as_ref().map_or(true, |issue| issue.has_label(label)))
        .take(limit)
        .collect()
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.api.get::<wire::Issue>(&self.thread(Thread::Issue(number)))?.into())
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[&str]) -> Result<Issue> {
        let issue = json!({"title": title, "body": body, "labels": self.ensure_labels(labels)?});
        Ok(self.api.post(&format!("{}/issues", self.repo), issue)?.json::<wire::Issue>()?.into())
    }

    fn pulls(&self, branch_prefix: &str, filter: Filter, limit: usize) -> Result<Vec<Pull>> {
        let pulls = self.list::<wire::Pull>(&format!("/pulls?state={}", filter.word()));
        select_pulls(pulls.map(|pull| pull.map(Pull::from)), branch_prefix, filter, limit)
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.api.get::<wire::Pull>(&format!("{}/pulls/{number}", self.repo))?.into())
    }

    fn create_pull(&self, new: &NewPull) -> Result<Pull> {
        let pull = json!({
            "head": new.branch,
            "base": new.base,
            "title": title(new.title, new.is_draft),
            "body": new.body,
            "labels": self.ensure_labels(new.labels)?,
        });
        Ok(self.api.post(&format!("{}/pulls", self.repo), pull)?.json::<wire::Pull>()?.into())
    }

    fn pull_commits(&self, number: u64) -> Result<Vec<Commit>> {
        let commits =
            self.list::<wire::Commit>(&format!("/pulls/{number}/commits?verification=false&files=false"));
        Ok(commits.collect::<Result<Vec<_>>>()?.into_iter().rev().map(Commit::from).collect())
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

    fn edit(&self, thread: Thread, new_title: &str, body: &str) -> Result<()> {
        let is_draft = matches!(thread, Thread::Pull(_)) && self.pull(thread.number())?.is_draft;
        self.api
            .patch(&self.thread(thread), json!({"title": title(new_title, is_draft), "body": body}))?
            .done()
    }

    fn close(&self, thread: Thread) -> Result<()> {
        // Gitea refuses to close a merged pull request.
        if !self.issue(thread.number())?.is_open {
            return Ok(());
        }
        self.api.patch(&self.thread(thread), json!({"state": "closed"}))?.done()
    }

    fn comments(&self, thread: Thread) -> Result<Vec<Comment>> {
        // This list is not paged.
        let comments: Vec<wire::Comment> = self.api.get(&format!("{}/comments", self.thread(thread)))?;
        Ok(comments.into_iter().map(Comment::from).collect())
    }

    fn comment(&self, thread: Thread, body: &str) -> Result<Comment> {
        let reply = self.api.post(&format!("{}/comments", self.thread(thread)), json!({"body": body}))?;
        Ok(reply.json::<wire::Comment>()?.into())
    }

    fn edit_comment(&self, _: Thread, comment: u64, body: &str) -> Result<()> {
        self.api.patch(&format!("{}/issues/comments/{comment}", self.repo), json!({"body": body}))?.done()
    }

    fn delete_comment(&self, _: Thread, comment: u64) -> Result<()> {
        self.api.delete(&format!("{}/issues/comments/{comment}", self.repo))
    }

    fn create_label(&self, label: &str) -> Result<()> {
        self.ensure_labels(&[label]).map(drop)
    }

    fn add_labels(&self, thread: Thread, labels: &[&str]) -> Result<()> {
        let labels = json!({"labels": self.ensure_labels(labels)?});
        self.api.post(&format!("{}/labels", self.thread(thread)), labels)?.done()
    }

    fn remove_label(&self, thread: Thread, label: &str) -> Result<()> {
        let issue: wire::Issue = self.api.get(&self.thread(thread))?;
        (issue.labels.iter().filter(|known| known.name.eq_ignore_ascii_case(label)))
            .try_for_each(|label| self.api.delete(&format!("{}/labels/{}", self.thread(thread), label.id)))
    }

    fn labelled_by(&self, issue: u64, label: &str) -> Result<Option<String>> {
        let events: Vec<wire::Event> =
            self.list(&format!("/issues/{issue}/timeline")).collect::<Result<_>>()?;
        Ok(events.into_iter().rfind(|event| event.adds(label)).and_then(|event| Some(event.user?.login)))
    }
}
