//! GitHub, with Enterprise Server and Enterprise Cloud.

mod ci;
mod merge;
mod protection;
mod reviews;
mod rights;
mod transport;
mod wire;

use std::sync::OnceLock;

use anyhow::{Context, Result};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{ForgeClient, LABEL_COLOR, select_pulls};
use super::*;
use crate::base::rest::{Api, Paging, encode, encode_path};
use crate::config::ForgeKind;

pub struct GitHub {
    client: ForgeClient,
    api: Api,
    /// What precedes every REST route, though not the GraphQL one.
    prefix: &'static str,
    /// The repository's route.
    repo: String,
    account: OnceLock<wire::Account>,
    reads_actions: OnceLock<bool>,
    reads_check_runs: OnceLock<bool>,
}

impl GitHub {
    pub fn new(client: ForgeClient) -> Result<Self> {
        let (root, prefix) = api_root(client.host(), client.root());
        let api =
            Api::new(client.host(), &root, transport::client(&root, &client.token)?, client.token_hint());
        let repo = format!("{prefix}/repos/{}", encode_path(&client.path));
        Ok(Self {
            client,
            api,
            prefix,
            repo,
            account: OnceLock::new(),
            reads_actions: OnceLock::new(),
            reads_check_runs: OnceLock::new(),
        })
    }

    fn list<'a, T: DeserializeOwned + 'a>(
        &'a self,
        route: &str,
        pointer: &'a str,
    ) -> impl Iterator<Item = Result<T>> + use<'a, T> {
        self.api.pages(Paging::Linked, &format!("{}{route}", self.repo), pointer)
    }

    fn all<W: DeserializeOwned, T: From<W>>(&self, route: &str, pointer: &str) -> Result<Vec<T>> {
        self.list::<W>(route, pointer).map(|item| item.map(T::from)).collect()
    }

    fn thread(&self, thread: Thread) -> String {
        format!("{}/issues/{}", self.repo, thread.number())
    }

    fn update(&self, thread: Thread, fields: Value) -> Result<()> {
        let route = match thread {
            Thread::Issue(_) => self.thread(thread),
            Thread::Pull(number) => format!("{}/pulls/{number}", self.repo),
        };
        self.api.patch(&route, fields)?.done()
    }

    fn account(&self) -> Result<&wire::Account> {
        if let Some(account) = self.account.get() {
            return Ok(account);
        }
        let account = self.ask_account()?;
        Ok(self.account.get_or_init(|| account))
    }

    fn ask_account(&self) -> Result<wire::Account> {
        let reply = self.api.read(&format!("{}/user", self.prefix))?;
        if reply.status != 403 {
            return reply.json();
        }
        // An App's token, such as a workflow's, is no user. Only GraphQL names its bot.
        let viewer: Value = self.api.query("/graphql", json!({"query": "{ viewer { login } }"}))?.json()?;
        let login = viewer["data"]["viewer"]["login"].as_str().ok_or_else(|| reply.error())?;
        Ok(wire::Account { login: login.to_owned(), id: None })
    }
}

/// Where the API is, and what precedes its REST routes.
pub(super) fn api_root(host: &str, root: &str) -> (String, &'static str) {
    if host == "github.com" || host.ends_with(".ghe.com") {
        (format!("https://api.{host}"), "")
    } else {
        (format!("{root}/api"), "/v3")
    }
}

impl Forge for GitHub {
    fn kind(&self) -> ForgeKind {
        ForgeKind::GitHub
    }

    fn name(&self) -> String {
        self.client.name()
    }

    fn clone_url(&self) -> String {
        self.client.clone_url()
    }

    fn git_authorization(&self) -> SecretString {
        self.client.basic_authorization("x-access-token")
    }

    fn file_url(&self, branch: &str, path: &str) -> String {
        format!("{}/blob/{}/{}", self.client.web_url(), encode_path(branch), encode_path(path))
    }

    fn user(&self) -> Result<String> {
        Ok(self.account()?.login.clone())
    }

    /// Some services, such as Vercel, fail a commit whose address belongs to no account.
    fn commit_email(&self) -> Result<String> {
        let wire::Account { login, id: Some(id) } = self.account()? else {
            return Ok(crate::git::EMAIL.to_owned());
        };
        Ok(format!("{id}+{login}@users.noreply.{}", self.client.url.host_str().unwrap_or_default()))
    }

    fn repository(&self) -> Result<Repository> {
        Ok(self.api.get::<wire::Repository>(&self.repo)?.into())
    }

    fn missing_rights(&self, repository: &Repository) -> Result<Vec<&'static str>> {
        self.find_missing_rights(repository)
    }

    fn has_workflow_scope(&self) -> Result<bool> {
        self.has_scope("workflow")
    }

    fn siblings(&self) -> Result<Vec<Listed>> {
        let seen = self.api.pages::<wire::Listed>(Paging::Linked, &format!("{}/user/repos", self.prefix), "");
        self.client.select_siblings(seen.map(|listed| listed.map(Listed::from)))
    }

    fn is_maintainer(&self, login: &str) -> Result<bool> {
        let route = format!("{}/collaborators/{}/permission", self.repo, encode(login));
        Ok(self.api.find::<wire::Permission>(&route)?.is_some_and(|permission| permission.may_push()))
    }

    fn protection(&self, branch: &str) -> Result<Protection> {
        Ok(self.read_rules(branch)?.protection)
    }

    fn branch_head(&self, branch: &str) -> Result<Option<String>> {
        let route = format!("{}/git/ref/heads/{}", self.repo, encode_path(branch));
        Ok(self.api.find::<wire::Reference>(&route)?.map(|reference| reference.object.sha))
    }

    fn delete_branch(&self, branch: &str) -> Result<()> {
        let reply = self.api.try_delete(&format!("{}/git/refs/heads/{}", self.repo, encode_path(branch)))?;
        // A missing branch and a protected one both answer 422.
        if reply.status == 422 && self.branch_head(branch)?.is_none() { Ok(()) } else { reply.done() }
    }

    fn issues(&self, label: &str, filter: Filter, limit: usize) -> Result<Vec<Issue>> {
        self.list::<wire::Issue>(&format!("/issues?state={}&labels={}", filter.word(), encode(label)), "")
            .filter(|issue| issue.as_ref().map_or(true, |issue| issue.pull_request.is_none()))
            .map(|issue| issue.map(Issue::from))
            .take(limit)
            .collect()
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.api.get::<wire::Issue>(&self.thread(Thread::Issue(number)))?.into())
    }

    fn create_issue(&self, title: &str, body: &str, labels: &[&str]) -> Result<Issue> {
        let issue = json!({"title": title, "body": body, "labels": labels});
        Ok(self.api.post(&format!("{}/issues", self.repo), issue)?.json::<wire::Issue>()?.into())
    }

    fn pulls(&self, branch_prefix: &str, filter: Filter, limit: usize) -> Result<Vec<Pull>> {
        let pulls = self.list::<wire::Pull>(&format!("/pulls?state={}", filter.word()), "");
        select_pulls(pulls.map(|pull| pull.map(Pull::from)), branch_prefix, filter, limit)
    }

    fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.api.get::<wire::Pull>(&format!("{}/pulls/{number}", self.repo))?.into())
    }

    fn create_pull(&self, new: &NewPull) -> Result<Pull> {
        let pull = json!({"head": new.branch, "base": new.base, "title": new.title, "body": new.body, "draft": new.is_draft});
        let reply = self.api.post(&format!("{}/pulls", self.repo), pull)?;
        let mut pull = Pull::from(reply.json::<wire::Pull>()?);
        self.add_labels(Thread::Pull(pull.number), new.labels)
            .with_context(|| format!("labelling {}", pull.url))?;
        pull.labels = new.labels.iter().map(|&label| label.to_owned()).collect();
        Ok(pull)
    }

    fn pull_commits(&self, number: u64) -> Result<Vec<Commit>> {
        self.all::<wire::Commit, _>(&format!("/pulls/{number}/commits"), "")
    }

    fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        self.read_remarks(number)
    }

    fn checks(&self, sha: &str) -> Result<Checks> {
        self.read_checks(sha, ci::Runs::All)
    }

    fn checks_of_base(&self, sha: &str) -> Result<Checks> {
        self.read_checks(sha, ci::Runs::OfPush)
    }

    fn sees_every_check(&self, sha: &str) -> Result<bool> {
        self.may_read_check_runs(sha)
    }

    fn disabled_workflows(&self, paths: &[String]) -> Result<Vec<String>> {
        self.read_disabled_workflows(paths)
    }

    fn merge(&self, number: u64, squash: &Squash) -> Result<Merge> {
        self.squash(number, squash)
    }

    fn has_left_queue(&self, number: u64) -> Result<bool> {
        self.was_dropped_from_queue(number)
    }

    fn edit(&self, thread: Thread, title: &str, body: &str) -> Result<()> {
        self.update(thread, json!({"title": title, "body": body}))
    }

    fn close(&self, thread: Thread) -> Result<()> {
        match thread {
            Thread::Pull(number) if self.pull(number)?.state != PullState::Open => Ok(()),
            _ => self.update(thread, json!({"state": "closed"})),
        }
    }

    fn comments(&self, thread: Thread) -> Result<Vec<Comment>> {
        self.all::<wire::Comment, _>(&format!("/issues/{}/comments", thread.number()), "")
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
        let labels = format!("{}/labels", self.repo);
        if self.api.find::<Value>(&format!("{labels}/{}", encode(label)))?.is_some() {
            return Ok(());
        }
        self.api.post(&labels, json!({"name": label, "color": LABEL_COLOR.trim_start_matches('#')}))?.done()
    }

    fn add_labels(&self, thread: Thread, labels: &[&str]) -> Result<()> {
        if labels.is_empty() {
            return Ok(());
        }
        self.api.post(&format!("{}/labels", self.thread(thread)), json!({"labels": labels}))?.done()
    }

    fn remove_label(&self, thread: Thread, label: &str) -> Result<()> {
        self.api.delete(&format!("{}/labels/{}", self.thread(thread), encode(label)))
    }

    fn labelled_by(&self, issue: u64, label: &str) -> Result<Option<String>> {
        let events: Vec<wire::Event> =
            self.list(&format!("/issues/{issue}/events"), "").collect::<Result<_>>()?;
        Ok(events.into_iter().rfind(|event| event.adds(label)).and_then(|event| Some(event.actor?.login)))
    }
}
