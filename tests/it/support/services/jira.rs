//! Jira Cloud, written from the documentation of version 3 of its REST API.

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::{Value, json};

use super::board::{Board, Card, PAGE, STATUSES, strings};
use super::double::{Request, Response, Service};

pub const EMAIL: &str = "keeper@example.invalid";
pub const TOKEN: &str = "jira-token-for-tests";

#[derive(Default)]
pub struct Jira {
    pub board: Board,
}

pub fn error(status: u16, message: &str) -> Response {
    Response::new(status, json!({"errorMessages": [message], "errors": {}}))
}

impl Service for Jira {
    fn answer(&mut self, request: &Request) -> Response {
        let is_known =
            request.authorization == format!("Basic {}", BASE64_STANDARD.encode(format!("{EMAIL}:{TOKEN}")));
        let segments = request.segments("/rest/api/3/");
        let documents = [&request.body["body"], &request.body["fields"]["description"]];
        let response = match segments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["myself"] if !is_known => {
                Some(error(401, "Client must be authenticated to access this resource."))
            }
            // A bad token is taken for a visitor, who sees nothing.
            ["search", "jql"] if !is_known => Some(Response::ok(json!({"issues": [], "isLast": true}))),
            _ if !is_known => None,
            _ if documents.iter().any(|document| !document.is_null() && !is_document(document)) => {
                Some(error(400, "INVALID_INPUT"))
            }
            route => self.route(request, route),
        };
        response.unwrap_or_else(|| error(404, "Entity not found, or you may not see it."))
    }
}

impl Jira {
    fn route(&mut self, request: &Request, route: &[&str]) -> Option<Response> {
        let board = &mut self.board;
        let body = &request.body;
        let done = Response::new(204, Value::Null);
        Some(match (request.method.as_str(), route) {
            ("GET", ["myself"]) => Response::ok(json!({"displayName": "keeper"})),
            ("GET", ["project", "ENG", "statuses"]) => {
                let statuses =
                    STATUSES.iter().enumerate().map(|(id, name)| json!({"id": id.to_string(), "name": name}));
                let statuses = Vec::from_iter(statuses);
                Response::ok(
                    json!([{"name": "Task", "statuses": statuses}, {"name": "Bug", "statuses": statuses}]),
                )
            }
            ("POST", ["search", "jql"]) => {
                self.search(body).unwrap_or_else(|| error(400, "Error in the JQL Query"))
            }
            ("POST", ["issue"]) => {
                let fields = &body["fields"];
                (fields["project"]["key"] == "ENG" && fields["issuetype"]["name"] == "Task").then_some(())?;
                let labels = strings(&fields["labels"]);
                let card =
                    board.add(fields["summary"].as_str()?, fields["description"].clone(), labels, "Ready");
                Response::new(201, json!({"id": card.number.to_string(), "key": card.key()}))
            }
            ("GET", ["issue", key]) => {
                Response::ok(show(board.card(key)?, &request.param("fields").split(',').collect()))
            }
            ("PUT", ["issue", key]) => {
                let card = board.card(key)?;
                for change in body["update"]["labels"].as_array()? {
                    card.labels.extend(change["add"].as_str().map(str::to_owned));
                    card.labels.retain(|label| change["remove"] != *label);
                }
                done
            }
            ("GET", ["issue", key, "transitions"]) => {
                let card = board.card(key)?;
                let others = STATUSES.iter().enumerate().filter(|(_, name)| **name != card.status);
                let others = others
                    .map(|(id, name)| json!({"id": id.to_string(), "name": "Go", "to": {"name": name}}));
                Response::ok(json!({"transitions": Vec::from_iter(others)}))
            }
            ("POST", ["issue", key, "transitions"]) => {
                board.card(key)?.status =
                    STATUSES[body["transition"]["id"].as_str()?.parse::<usize>().ok()?].into();
                done
            }
            ("GET", ["issue", key, "comment"]) => {
                let comments = &board.card(key)?.comments;
                let start = request.param("startAt").parse().unwrap_or(0);
                let page = comments.iter().skip(start).take(PAGE).map(|comment| {
                    let kind = if comment.is_from_outside { "customer" } else { "atlassian" };
                    json!({"id": comment.id.to_string(), "body": comment.body, "author": {"displayName": "keeper", "accountType": kind}})
                });
                Response::ok(
                    json!({"startAt": start, "total": comments.len(), "comments": Vec::from_iter(page)}),
                )
            }
            ("POST", ["issue", key, "comment"]) => {
                Response::new(201, json!({"id": board.comment(key, body["body"].clone(), false)?}))
            }
            ("DELETE", ["issue", _, "comment", id]) => {
                board.delete_comment(id);
                done
            }
            ("PUT", ["issue", _, "comment", id]) => {
                board.edit_comment(id, body["body"].clone()).map(|()| Response::ok(json!({"id": id})))?
            }
            _ => return None,
        })
    }

    /// Understands comparisons joined by AND, and nothing else. The statuses' names stand for translations, which
    /// JQL refuses.
    fn search(&self, request: &Value) -> Option<Response> {
        let jql = r#"^project = "ENG" AND labels = STRING(?: AND status IN \((\d+)\))? ORDER BY created (ASC|DESC)$"#;
        let jql = Regex::new(&jql.replace("STRING", r#"("(?:[^"\\]|\\.)*")"#)).unwrap();
        let found = jql.captures(request["jql"].as_str()?)?;
        let value = |at| serde_json::from_str::<String>(found.get(at)?.as_str()).ok();
        let label = value(1)?;
        let status = found.get(2).map(|id| STATUSES[id.as_str().parse::<usize>().unwrap()]);
        let is_listed =
            |card: &&Card| card.has_label(&label) && status.is_none_or(|status| status == card.status);
        let mut cards: Vec<_> = self.board.cards.iter().filter(is_listed).collect();
        if &found[3] == "DESC" {
            cards.reverse();
        }
        let start: usize = request["nextPageToken"].as_str().map_or(0, |token| token.parse().unwrap());
        let page = cards.iter().skip(start).take(PAGE).map(|card| show(card, &request["fields"]));
        let next = (start + PAGE < cards.len()).then(|| (start + PAGE).to_string());
        Some(Response::ok(json!({"issues": Vec::from_iter(page), "nextPageToken": next})))
    }
}

/// With only the fields that were asked for.
fn show(card: &Card, wanted: &Value) -> Value {
    let category = if card.is_declined() { "done" } else { "new" };
    let status = json!({"name": card.status, "statusCategory": {"key": category}});
    let mut fields = json!({"summary": card.title, "description": card.description, "labels": card.labels, "status": status});
    fields.as_object_mut().unwrap().retain(|name, _| strings(wanted).contains(name));
    json!({"id": card.number.to_string(), "key": card.key(), "fields": fields})
}

fn is_document(value: &Value) -> bool {
    value["type"] == "doc" && value["version"] == 1 && !value.to_string().contains(r#""text":"""#)
}
