//! A free-tier GitLab under the sub-path `/lab`, written from its REST documentation.

use serde_json::{Value, json};

use super::double::{Request, Response, Service};
use super::hosted::{Comment, Hosted, NOW, Obstacle, PATH, Review, Stance, Thread, USERS};

#[derive(Default)]
pub struct GitLab {
    pub repo: Hosted,
    /// The branch is protected against the token's user, who may neither push to it nor merge into it.
    pub may_not_merge: bool,
    /// With it nobody may push to the branch, and the token's user is a maintainer, who is shown who may merge.
    pub merge_access: Option<Value>,
    /// The status of every merge request's pipeline for merged results.
    pub merged_results: Option<&'static str>,
    pub never_squashes: bool,
}

impl Service for GitLab {
    fn answer(&mut self, request: &Request) -> Response {
        let Some(login) = Hosted::login(&request.authorization) else {
            return Response::error(401, "401 Unauthorized");
        };
        if let (Some(bare), Some((_, route))) = (&self.repo.bare, request.path.split_once(".git/")) {
            let response = bare.serve(request, route);
            self.repo.follow_bare();
            return response;
        }
        if request.path.ends_with(".git/info/refs") {
            return Response::new(if USERS.contains(&(login, true)) { 200 } else { 403 }, Value::Null);
        }
        let segments = request.segments("/lab/api/v4/");
        let response = match segments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["user"] => user(login).map(Response::ok),
            ["users"] => Some(Response::ok(user(request.param("username")).into_iter().collect())),
            ["projects"] => Some(Response::page(
                request,
                [
                    json!({"path_with_namespace": PATH, "archived": false}),
                    json!({"path_with_namespace": "keeper/fork", "archived": false, "forked_from_project": {"id": 9}}),
                    json!({"path_with_namespace": "stranger/theirs", "archived": false}),
                ],
            )),
            ["projects", PATH, rest @ ..] => self.project(request, login, rest),
            _ => None,
        };
        response.unwrap_or_else(|| Response::error(404, "404 Not found"))
    }
}

impl GitLab {
    fn project(&mut self, request: &Request, login: &str, route: &[&str]) -> Option<Response> {
        let repo = &mut self.repo;
        Some(match (request.method.as_str(), route) {
            ("GET", []) => Response::ok(json!({
                "default_branch": "main", "archived": false,
                "squash_option": if self.never_squashes { "never" } else { "default_off" },
                "issues_access_level": "enabled", "merge_requests_access_level": "enabled",
                "only_allow_merge_if_pipeline_succeeds": !repo.required_checks.is_empty(),
                "merge_trains_enabled": repo.has_queue,
            })),
            ("POST", ["labels"]) => {
                let is_new = repo.labels.insert(request.text("name").to_owned());
                if is_new {
                    Response::new(201, json!({"id": 1}))
                } else {
                    Response::error(409, "Label already exists")
                }
            }
            ("GET", ["members", "all", id]) => {
                USERS.get(id.parse::<usize>().ok()?).filter(|(_, may_push)| *may_push)?;
                Response::ok(json!({"access_level": if self.merge_access.is_some() { 40 } else { 30 }}))
            }
            ("GET", ["protected_branches", "main"]) => match &self.merge_access {
                Some(level) => Response::ok(json!({"merge_access_levels": [level]})),
                None => Response::error(403, "403 Forbidden"),
            },
            ("GET", ["approval_rules"]) if repo.required_approvals > 0 => {
                Response::ok(json!([{"approvals_required": repo.required_approvals}]))
            }
            ("GET", ["repository", "branches", branch]) => {
                let head = &repo.branches.get(*branch)?.last()?.sha;
                let is_closed = self.may_not_merge || self.merge_access.is_some();
                Response::ok(json!({
                    "commit": {"id": head}, "protected": repo.is_protected() || is_closed,
                    "can_push": !is_closed, "developers_can_merge": false,
                }))
            }
            ("DELETE", ["repository", "branches", branch]) => {
                repo.delete_branch(branch).then(|| Response::new(204, Value::Null))?
            }
            ("GET", ["repository", "commits", sha, "statuses"]) => {
                // Each job also failed in the pipeline that the present one replaced.
                let current = repo.statuses_of(sha);
                let replaced = current.iter().map(|(name, _)| (*name, "failure"));
                let show = |(id, (name, state))| json!({"id": id, "ref": "a-branch", "name": name, "status": word(state), "allow_failure": false});
                Response::page(request, replaced.chain(current.clone()).enumerate().map(show))
            }
            ("GET", ["repository", "commits", sha, "merge_requests"]) => {
                Response::page(request, repo.threads.iter().map(show).filter(|shown| shown["sha"] == *sha))
            }
            ("GET", ["pipelines"]) => {
                let states: Vec<_> =
                    repo.statuses_of(request.param("sha")).into_iter().map(|(_, state)| state).collect();
                let worst = ["pending", "failure", "canceled", "success", "skipped"]
                    .into_iter()
                    .find(|state| states.contains(state));
                // The pipeline that failed before it was run again stays in the list.
                let pipelines = worst.into_iter().flat_map(|state| [word(state), "failed"]);
                Response::page(request, pipelines.map(|status| json!({"ref": "a-branch", "status": status})))
            }
            (method, ["merge_trains", "merge_requests", number]) => {
                let at = find(repo, "merge_requests", number)?;
                let pull = repo.threads[at].pull.as_mut()?;
                match (method, pull.is_queued) {
                    ("GET", is_queued) => is_queued.then(|| Response::ok(json!({"status": "fresh"})))?,
                    (_, true) => Response::error(400, "Failed to merge"),
                    (_, false) => {
                        pull.is_queued = true;
                        Response::new(201, json!([]))
                    }
                }
            }
            ("GET", [list @ ("issues" | "merge_requests")]) => {
                let is_listed = |shown: &Value| {
                    (shown["state"] == request.param("state") || request.param("state") == "all")
                        && request
                            .query
                            .get("labels")
                            .is_none_or(|label| shown["labels"].as_array().unwrap().contains(&json!(label)))
                };
                Response::page(
                    request,
                    repo.threads
                        .iter()
                        .rev()
                        .filter(|thread| is_in(thread, list))
                        .map(show)
                        .filter(is_listed),
                )
            }
            ("POST", [list @ ("issues" | "merge_requests")]) => {
                let is_draft = request.text("title").starts_with("Draft:");
                let new = (*list != "issues").then(|| repo.new_pull(request.text("source_branch"), is_draft));
                if matches!(new, Some(None)) {
                    return Some(Response::new(
                        409,
                        json!({"message": ["Another open merge request already exists"]}),
                    ));
                }
                let thread = Thread {
                    number: repo.threads.iter().filter(|thread| is_in(thread, list)).count() as u64 + 1,
                    title: request.text("title").to_owned(),
                    body: request.text("description").to_owned(),
                    author: login.to_owned(),
                    is_closed: has_quick_close(request.text("description")),
                    pull: new.flatten(),
                    ..Thread::default()
                };
                let at = repo.open(thread, &Vec::from_iter(request.text("labels").split_terminator(',')));
                Response::new(201, show(&repo.threads[at]))
            }
            (_, [list, number, rest @ ..]) => {
                let at = find(repo, list, number)?;
                self.thread(request, login, at, rest)?
            }
            _ => return None,
        })
    }

    fn thread(&mut self, request: &Request, login: &str, at: usize, route: &[&str]) -> Option<Response> {
        let status = self.merge_status(at);
        let thread = &mut self.repo.threads[at];
        Some(match (request.method.as_str(), route) {
            ("GET", []) => {
                let mut shown = show(thread);
                if thread.pull.is_none() {
                    return Some(Response::ok(shown));
                }
                shown["detailed_merge_status"] = json!(self.repo.forced_states.pop().unwrap_or(status));
                let pipeline = |status| json!({"ref": "refs/merge-requests/1/merge", "status": status});
                shown["head_pipeline"] = json!(self.merged_results.map(pipeline));
                Response::ok(shown)
            }
            ("PUT", []) => {
                thread.is_closed |= request.text("state_event") == "close";
                request.text("add_labels").split_terminator(',').for_each(|label| thread.label(login, label));
                thread.labels.retain(|label| label != request.text("remove_labels"));
                if let Some(title) = request.body["title"].as_str() {
                    thread.title = title.into();
                    thread.body = request.text("description").into();
                    thread.pull.iter_mut().for_each(|pull| pull.is_draft = title.starts_with("Draft:"));
                }
                Response::ok(show(thread))
            }
            ("GET", ["notes"]) => {
                let system = json!({"id": 0, "author": user(login), "body": "changed", "created_at": NOW, "system": true});
                let mut notes: Vec<_> =
                    [system].into_iter().chain(thread.comments.iter().map(note)).collect();
                notes.extend(thread.pull.iter().flat_map(|pull| &pull.reviews).flat_map(notes_of_review));
                notes.sort_by_key(|note| note["id"].as_u64());
                if request.param("sort") != "asc" {
                    notes.reverse();
                }
                Response::page(request, notes)
            }
            ("GET", ["reviewers"]) => {
                let reviews = &thread.pull.as_ref()?.reviews;
                let latest = |(login, _)| reviews.iter().rfind(|review| review.summary.author == login);
                Response::page(request, USERS.into_iter().filter_map(latest).map(reviewer))
            }
            ("POST", ["notes"]) => {
                thread.is_closed |= has_quick_close(request.text("body"));
                Response::new(201, note(&self.repo.comment(at, login, request.text("body"))))
            }
            ("DELETE", ["notes", id]) => {
                thread.comments.retain(|comment| comment.id.to_string() != *id);
                Response::new(204, Value::Null)
            }
            ("PUT", ["notes", id]) => {
                let found = thread.comments.iter_mut().find(|comment| comment.id.to_string() == *id)?;
                found.body = request.text("body").to_owned();
                Response::ok(note(found))
            }
            ("GET", ["resource_label_events"]) => {
                let events = thread.labellings.iter().enumerate();
                Response::page(request, events.map(|(id, (by, name))| json!({"id": id, "user": user(by), "action": "add", "label": {"name": name}})))
            }
            ("GET", ["commits"]) => {
                let email = "keeper@example.invalid";
                let commits = thread.pull.as_ref()?.commits.iter().rev();
                Response::page(
                    request,
                    commits.map(|commit| {
                        json!({
                            "id": commit.sha, "message": commit.message,
                            "author_name": "keeper", "author_email": email,
                            "committer_name": "keeper", "committer_email": email,
                        })
                    }),
                )
            }
            ("PUT", ["merge"]) if self.may_not_merge => Response::error(401, "401 Unauthorized"),
            ("PUT", ["merge"]) if self.never_squashes && request.body["squash"] == true => {
                Response::error(422, "Branch cannot be merged")
            }
            ("PUT", ["merge"]) if status != "mergeable" => Response::error(405, "405 Method Not Allowed"),
            ("PUT", ["merge"]) if request.text("sha") != thread.pull.as_ref()?.head() => {
                Response::error(409, "SHA does not match HEAD of source branch")
            }
            ("PUT", ["merge"]) => {
                self.repo.merge(at, request.text("squash_commit_message"));
                Response::ok(show(&self.repo.threads[at]))
            }
            _ => return None,
        })
    }

    fn merge_status(&self, at: usize) -> &'static str {
        let thread = &self.repo.threads[at];
        match thread.pull.as_ref().and_then(|pull| self.repo.obstacle(pull)) {
            _ if thread.is_closed => "not_open",
            None => "mergeable",
            Some(Obstacle::Draft) => "draft_status",
            Some(Obstacle::Conflict) => "conflict",
            Some(Obstacle::Checks) => "ci_must_pass",
            Some(Obstacle::Approval) => "not_approved",
        }
    }
}

fn is_in(thread: &Thread, list: &str) -> bool {
    list == if thread.pull.is_some() { "merge_requests" } else { "issues" }
}

fn find(repo: &Hosted, list: &str, number: &str) -> Option<usize> {
    repo.threads.iter().position(|thread| is_in(thread, list) && thread.number.to_string() == number)
}

fn has_quick_close(text: &str) -> bool {
    text.lines().any(|line| line.trim() == "/close")
}

fn word(state: &str) -> &str {
    if state == "failure" { "failed" } else { state }
}

fn user(login: &str) -> Option<Value> {
    USERS.iter().position(|(known, _)| *known == login).map(|id| json!({"id": id, "username": login}))
}

fn show(thread: &Thread) -> Value {
    let merge_commit = thread.pull.as_ref().and_then(|pull| pull.merge_commit.as_ref());
    let mut shown = json!({
        "iid": thread.number,
        "web_url": format!("https://gitlab.test/{PATH}/-/issues/{}", thread.number),
        "title": thread.title,
        "description": Some(&thread.body).filter(|body| !body.is_empty()),
        "author": user(&thread.author),
        "labels": thread.labels,
        "state": if merge_commit.is_some() { "merged" } else if thread.is_closed { "closed" } else { "opened" },
        "created_at": NOW,
        "closed_at": (thread.is_closed && merge_commit.is_none()).then_some(NOW),
    });
    if let Some(pull) = &thread.pull {
        let Value::Object(more) = json!({
            "draft": pull.is_draft, "source_branch": pull.branch, "target_branch": "main", "sha": pull.head(),
            "source_project_id": 1 + u8::from(pull.is_fork), "target_project_id": 1,
            "merged_at": merge_commit.map(|_| NOW), "merge_commit_sha": null, "squash_commit_sha": merge_commit,
        }) else {
            unreachable!()
        };
        shown.as_object_mut().unwrap().extend(more);
    }
    shown
}

fn note(comment: &Comment) -> Value {
    json!({"id": comment.id, "author": user(&comment.author), "body": comment.body, "created_at": NOW, "system": false})
}

/// A pending review is made of draft notes, which have a list of their own.
fn notes_of_review(review: &Review) -> Vec<Value> {
    if review.stance == Stance::Pending {
        return Vec::new();
    }
    let on_line = |(path, comment): &(String, Comment)| {
        let mut shown = note(comment);
        shown["type"] = json!("DiffNote");
        shown["position"] = json!({"new_path": path, "new_line": 1, "old_line": null});
        shown
    };
    let summary = (!review.summary.body.is_empty()).then(|| note(&review.summary));
    summary.into_iter().chain(review.on_lines.iter().map(on_line)).collect()
}

fn reviewer(review: &Review) -> Value {
    let state = match review.stance {
        Stance::Approves => "approved",
        Stance::Comments => "reviewed",
        Stance::RequestsChanges => "requested_changes",
        Stance::Pending => "review_started",
    };
    json!({"user": user(&review.summary.author), "state": state})
}
