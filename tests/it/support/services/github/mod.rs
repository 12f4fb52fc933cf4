//! GitHub, at an Enterprise address. By default it is the plainest case: a private repository on the free plan, and
//! a fine-grained token. Its user is an administrator, so a merge that greenkeep should not have asked for goes
//! through. `openapi.rs` checks what it says.

mod ci;
mod reviews;
mod token;

use serde_json::{Value, json};

pub use ci::{Job, Run};
pub use token::{RIGHTS, Token};

use super::double::{Request, Response, Service};
use super::hosted::{Comment, Commit, Hosted, NOW, Obstacle, PATH, Thread, USERS};

pub struct GitHub {
    /// `owner/name`.
    pub path: &'static str,
    pub repo: Hosted,
    pub token: Token,
    /// Of a fine-grained token or an App's.
    pub rights: Vec<&'static str>,
    /// Of a classic token.
    pub scopes: &'static str,
    pub is_public: bool,
    /// The owner's plan has protection for private repositories.
    pub is_paid: bool,
    pub is_fork: bool,
    pub is_archived: bool,
    pub merge_methods: Vec<&'static str>,
    pub shows_merge_methods: bool,
    /// Of rulesets, beside those that follow from `repo`.
    pub rules: Vec<Value>,
    /// A rule that `repo` does not know of blocks every merge.
    pub is_blocked: bool,
    pub has_actions_off: bool,
    /// Each file's path and state.
    pub workflows: Vec<(&'static str, &'static str)>,
    pub runs: Vec<Run>,
    /// The other repositories that the token sees.
    pub others: Vec<GitHub>,
}

impl Default for GitHub {
    fn default() -> Self {
        Self {
            path: PATH,
            repo: Hosted::default(),
            token: Token::FineGrained,
            rights: RIGHTS.to_vec(),
            scopes: "repo",
            is_public: false,
            is_paid: false,
            is_fork: false,
            is_archived: false,
            merge_methods: vec!["squash", "rebase", "merge"],
            shows_merge_methods: true,
            rules: Vec::new(),
            is_blocked: false,
            has_actions_off: false,
            workflows: Vec::new(),
            runs: Vec::new(),
            others: Vec::new(),
        }
    }
}

impl Service for GitHub {
    fn answer(&mut self, request: &Request) -> Response {
        let Some(login) = Hosted::login(&request.authorization) else {
            let refusal = Response::error(401, "Bad credentials");
            // `init` tells the forges apart by which of their routes refuse it in JSON.
            let is_its_own = request.path.starts_with("/api/v3/") || request.path.contains(".git/");
            return if is_its_own { refusal.header("content-type", "application/json") } else { not_found() };
        };
        if let Some((path, route)) = request.path[1..].split_once(".git/") {
            return self.at(path).map_or_else(not_found, |found| found.git(request, login, route));
        }
        if request.path == "/api/graphql" {
            return Response::ok(json!({"data": {"viewer": {"login": "keeper[bot]"}}}));
        }
        let segments = request.segments("/api/v3/");
        match segments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["user", ..] if self.token == Token::App => {
                Response::error(403, "Resource not accessible by integration")
            }
            ["user"] => Response::ok(json!({"login": login, "id": 7})),
            ["user", "repos"] => {
                let show = |repo: &Self| json!({"full_name": repo.path, "fork": repo.is_fork, "archived": repo.is_archived});
                Response::page(request, self.others.iter().chain([&*self]).map(show))
            }
            ["repos", owner, name, route @ ..] => {
                let Some(found) = self.at(&format!("{owner}/{name}")) else { return not_found() };
                let needed = token::right_for(&request.method, route);
                let refusal = needed.and_then(|needed| found.refusal(&needed));
                refusal.or_else(|| found.repository(request, login, route)).unwrap_or_else(not_found)
            }
            _ => not_found(),
        }
    }
}

impl GitHub {
    fn at(&mut self, path: &str) -> Option<&mut Self> {
        if self.path == path { Some(self) } else { self.others.iter_mut().find(|other| other.path == path) }
    }

    fn refusal(&self, needed: &str) -> Option<Response> {
        self.token.refusal(&self.rights, needed, self.is_public)
    }

    fn git(&mut self, request: &Request, login: &str, route: &str) -> Response {
        let is_push = [route, request.param("service")].contains(&"git-receive-pack");
        let is_refused = self.refusal(if is_push { "contents=write" } else { "contents=read" }).is_some();
        if is_refused || is_push && !USERS.contains(&(login, true)) {
            return Response::error(403, "Write access to repository not granted.");
        }
        let Some(bare) = &self.repo.bare else { return Response::ok(Value::Null) };
        let response = bare.serve(request, route);
        if route == "git-receive-pack" {
            self.repo.follow_bare();
        }
        response
    }

    fn settings(&self, login: &str) -> Value {
        // These are the user's, whatever the token's own rights. An App is no user.
        let is_user = self.token != Token::App;
        let mut shown = json!({
            "default_branch": "main", "has_issues": true, "archived": self.is_archived, "private": !self.is_public,
            "permissions": {"pull": is_user, "push": is_user && USERS.contains(&(login, true))},
        });
        let fields = [
            ("allow_squash_merge", "squash"),
            ("allow_rebase_merge", "rebase"),
            ("allow_merge_commit", "merge"),
        ];
        for (field, method) in fields.into_iter().filter(|_| self.shows_merge_methods) {
            shown[field] = json!(self.merge_methods.contains(&method));
        }
        shown
    }

    fn repository(&mut self, request: &Request, login: &str, route: &[&str]) -> Option<Response> {
        let repo = &mut self.repo;
        Some(match (request.method.as_str(), route) {
            ("GET", []) if self.token == Token::Classic => {
                Response::ok(self.settings(login)).header("x-oauth-scopes", self.scopes)
            }
            ("GET", []) => Response::ok(self.settings(login)),
            ("GET", ["rules", ..] | ["branches", _, "protection"]) if !self.is_public && !self.is_paid => {
                assert!(
                    !repo.is_protected() && !repo.has_queue && self.rules.is_empty(),
                    "the free plan has no rules"
                );
                Response::error(
                    403,
                    "Upgrade to GitHub Pro or make this repository public to enable this feature.",
                )
            }
            ("GET", ["actions", rest @ ..]) => self.actions(request, rest)?,
            ("GET", ["labels", name]) => Response::ok(json!({"name": repo.labels.get(*name)?})),
            ("POST", ["labels"]) => {
                if !repo.labels.insert(request.text("name").to_owned()) {
                    return Some(Response::error(422, "Validation Failed"));
                }
                Response::new(201, json!({"name": request.text("name")}))
            }
            ("GET", ["collaborators", user, "permission"]) => {
                let (_, may_push) = USERS.into_iter().find(|(login, _)| login == user)?;
                Response::ok(json!({"permission": if may_push { "write" } else { "read" }}))
            }
            // Checks are required the classic way, and the rest by a ruleset.
            ("GET", ["branches", "main"]) => Response::ok(json!({
                "protected": repo.is_protected(),
                "protection": {"required_status_checks": {"contexts": repo.required_checks, "checks": []}},
            })),
            ("GET", ["rules", "branches", "main"]) => {
                let review = json!({"required_approving_review_count": repo.required_approvals});
                let review = (repo.required_approvals > 0)
                    .then(|| json!({"type": "pull_request", "parameters": review}));
                let queue = repo.has_queue.then(|| json!({"type": "merge_queue"}));
                Response::page(request, review.into_iter().chain(queue).chain(self.rules.clone()))
            }
            ("GET", ["git", "ref", "heads", branch @ ..]) => {
                Response::ok(json!({"object": {"sha": repo.branches.get(&branch.join("/"))?.last()?.sha}}))
            }
            ("DELETE", ["git", "refs", "heads", branch @ ..]) => {
                if repo.delete_branch(&branch.join("/")) {
                    Response::new(204, Value::Null)
                } else {
                    Response::error(422, "Reference does not exist")
                }
            }
            ("GET", ["commits", sha, list]) => self.checks(request, sha, list)?,
            ("GET", [list @ ("issues" | "pulls")]) => {
                let is_listed = |thread: &&Thread| {
                    request.param("state") != if thread.is_closed { "open" } else { "closed" }
                        && (*list == "pulls"
                            || thread.labels.iter().any(|label| label == request.param("labels")))
                };
                let threads = repo.threads.iter().rev().filter(is_listed);
                Response::page(
                    request,
                    threads.filter_map(
                        |thread| if *list == "pulls" { pull(thread) } else { Some(issue(thread)) },
                    ),
                )
            }
            ("POST", [list @ ("issues" | "pulls")]) => {
                let new = (*list == "pulls")
                    .then(|| repo.new_pull(request.text("head"), request.body["draft"] == true));
                if matches!(new, Some(None)) || request.text("title").is_empty() {
                    return Some(Response::error(422, "Validation Failed"));
                }
                let thread = Thread {
                    number: repo.threads.len() as u64 + 1,
                    title: request.text("title").to_owned(),
                    body: request.text("body").to_owned(),
                    author: login.to_owned(),
                    pull: new.flatten(),
                    ..Thread::default()
                };
                let at = repo.open(thread, &labels(request));
                Response::new(201, pull(&repo.threads[at]).unwrap_or_else(|| issue(&repo.threads[at])))
            }
            ("DELETE", ["issues", "comments", id]) => {
                for thread in &mut repo.threads {
                    thread.comments.retain(|comment| comment.id.to_string() != *id);
                }
                Response::new(204, Value::Null)
            }
            ("PATCH", ["issues", "comments", id]) => {
                let found = repo
                    .threads
                    .iter_mut()
                    .flat_map(|thread| &mut thread.comments)
                    .find(|comment| comment.id.to_string() == *id)?;
                found.body = request.text("body").to_owned();
                Response::ok(comment(found))
            }
            (_, [list, number, rest @ ..]) => {
                let at = repo.threads.iter().position(|thread| thread.number.to_string() == *number)?;
                if request.method == "PATCH" {
                    let thread = &mut repo.threads[at];
                    thread.is_closed |= request.text("state") == "closed";
                    if request.body["title"].is_string() {
                        thread.title = request.text("title").into();
                        thread.body = request.text("body").into();
                    }
                }
                if *list == "pulls" {
                    self.pull(request, at, rest)?
                } else {
                    self.issue(request, login, at, rest)?
                }
            }
            _ => return None,
        })
    }

    fn issue(&mut self, request: &Request, login: &str, at: usize, route: &[&str]) -> Option<Response> {
        let thread = &mut self.repo.threads[at];
        Some(match (request.method.as_str(), route) {
            ("GET" | "PATCH", []) => Response::ok(issue(thread)),
            ("GET", ["comments"]) => Response::page(request, thread.comments.iter().map(comment)),
            ("POST", ["comments"]) => {
                Response::new(201, comment(&self.repo.comment(at, login, request.text("body"))))
            }
            ("POST", ["labels"]) => {
                labels(request).iter().for_each(|label| thread.label(login, label));
                Response::ok(issue(thread)["labels"].take())
            }
            ("DELETE", ["labels", name]) => {
                thread.labels.remove(thread.labels.iter().position(|label| label == name)?);
                Response::ok(issue(thread)["labels"].take())
            }
            ("GET", ["events"]) => {
                let event = |(by, name): &(_, _)| json!({"event": "labeled", "actor": {"login": by}, "label": {"name": name}});
                Response::page(request, thread.labellings.iter().map(event))
            }
            ("GET", ["timeline"]) => {
                let pull = thread.pull.as_ref()?;
                let events = [
                    ("added_to_merge_queue", pull.was_dropped_from_queue),
                    ("removed_from_merge_queue", pull.was_dropped_from_queue),
                    ("added_to_merge_queue", pull.is_queued),
                    ("merged", pull.merge_commit.is_some()),
                    ("removed_from_merge_queue", pull.is_queued && pull.merge_commit.is_some()),
                ];
                let happened = events.into_iter().filter(|(_, has_happened)| *has_happened);
                Response::page(request, happened.map(|(event, _)| json!({"event": event})))
            }
            _ => return None,
        })
    }

    fn pull(&mut self, request: &Request, at: usize, route: &[&str]) -> Option<Response> {
        let found = self.repo.threads[at].pull.clone()?;
        let is_unstable = self.has_unpassed_check(found.head());
        let method = request.text("merge_method");
        let forbids_method = |rule: &Value| {
            let allowed = rule["parameters"]["allowed_merge_methods"].as_array();
            allowed.is_some_and(|allowed| !allowed.contains(&json!(method)))
        };
        let repo = &mut self.repo;
        let mut shown = pull(&repo.threads[at])?;
        let obstacle = repo.obstacle(&found);
        let outcome =
            |status, word: &str| Response::new(status, json!({"status": word, "details": {"message": word}}));
        Some(match (request.method.as_str(), route) {
            ("GET" | "PATCH", []) => {
                shown["mergeable_state"] = json!(repo.forced_states.pop().unwrap_or(match obstacle {
                    None if self.is_blocked => "blocked",
                    None if is_unstable => "unstable",
                    None => "clean",
                    Some(Obstacle::Draft) => "draft",
                    Some(Obstacle::Conflict) => "dirty",
                    Some(Obstacle::Checks | Obstacle::Approval) => "blocked",
                }));
                Response::ok(shown)
            }
            ("GET", ["reviews"]) => Response::page(request, reviews::summaries(&found)),
            ("GET", ["comments"]) => Response::page(request, reviews::line_comments(&found)),
            ("GET", ["commits"]) => {
                let show = |commit: &Commit| {
                    let by = json!({"name": commit.name, "email": commit.email});
                    json!({"sha": commit.sha, "commit": {"author": by, "committer": by, "message": commit.message}})
                };
                Response::page(request, found.commits.iter().map(show))
            }
            // GitHub would also merge without a pin, which greenkeep must never leave out.
            ("PUT", ["merge" | "merge-async"]) if request.text("sha") != found.head() => {
                Response::error(409, "Head branch was modified. Review and try the merge again.")
            }
            ("PUT", ["merge"])
                if repo.threads[at].is_closed
                    || matches!(obstacle, Some(Obstacle::Draft | Obstacle::Conflict)) =>
            {
                Response::error(405, "Pull Request is not mergeable")
            }
            ("PUT", ["merge"]) if !self.merge_methods.contains(&method) => {
                Response::error(405, &format!("{method} merges are not allowed on this repository."))
            }
            ("PUT", ["merge"]) if self.rules.iter().any(forbids_method) => {
                Response::error(405, "Repository rule violations found")
            }
            ("PUT", ["merge"]) => {
                let message =
                    format!("{}\n\n{}", request.text("commit_title"), request.text("commit_message"));
                Response::ok(json!({"sha": repo.merge(at, &message), "merged": true, "message": "Merged"}))
            }
            ("PUT", ["merge-async"]) if found.is_queued => outcome(200, "enqueued"),
            ("PUT", ["merge-async"]) => {
                repo.threads[at].pull.as_mut()?.is_queued = obstacle.is_none();
                Response::new(
                    202,
                    json!({"status": "pending", "details": {"message": "In progress", "uuid": "1-2-3"}}),
                )
            }
            ("GET", ["merge-async", "1-2-3"]) => {
                outcome(200, if found.is_queued { "enqueued" } else { "failed" })
            }
            _ => return None,
        })
    }
}

fn not_found() -> Response {
    Response::error(404, "Not Found")
}

fn labels(request: &Request) -> Vec<&str> {
    request.body["labels"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn common(thread: &Thread) -> Value {
    json!({
        "number": thread.number,
        "html_url": format!("https://github.test/{PATH}/issues/{}", thread.number),
        "title": thread.title,
        "body": Some(&thread.body).filter(|body| !body.is_empty()),
        "user": {"login": thread.author},
        "labels": Vec::from_iter(thread.labels.iter().map(|name| json!({"id": 1, "name": name}))),
        "state": if thread.is_closed { "closed" } else { "open" },
        "created_at": NOW,
        "closed_at": thread.is_closed.then_some(NOW),
    })
}

fn issue(thread: &Thread) -> Value {
    let mut issue = common(thread);
    if thread.pull.is_some() {
        issue["pull_request"] = json!({"url": null});
    }
    issue
}

fn pull(thread: &Thread) -> Option<Value> {
    let pull = thread.pull.as_ref()?;
    let mut shown = common(thread);
    shown["draft"] = json!(pull.is_draft);
    shown["merged_at"] = json!(pull.merge_commit.as_ref().map(|_| NOW));
    shown["merge_commit_sha"] = json!(pull.merge_commit.as_deref().unwrap_or("a-trial-merge"));
    shown["head"] =
        json!({"ref": pull.branch, "sha": pull.head(), "repo": {"id": 1 + u8::from(pull.is_fork)}});
    shown["base"] = json!({"ref": "main", "sha": "0", "repo": {"id": 1}});
    Some(shown)
}

fn comment(comment: &Comment) -> Value {
    json!({"id": comment.id, "user": {"login": comment.author}, "body": comment.body, "created_at": NOW})
}
