//! Linear, written from its documentation and the types of its SDK. It answers by an operation's name
//! and variables, and does not run the query's text.

use serde_json::{Value, json};

use super::board::{Board, Card, PAGE, STATUSES, strings};
use super::double::{Request, Response, Service};

pub const TOKEN: &str = "lin_api_for_tests";

#[derive(Default)]
pub struct Linear {
    pub board: Board,
    created_labels: Vec<String>,
}

pub fn error(status: u16, code: &str, message: &str) -> Response {
    Response::new(
        status,
        json!({"data": null, "errors": [{"message": message, "extensions": {"code": code}}]}),
    )
}

impl Service for Linear {
    fn answer(&mut self, request: &Request) -> Response {
        // An API key takes no `Bearer`.
        if request.authorization != TOKEN {
            return error(400, "AUTHENTICATION_ERROR", "Authentication required, not authenticated");
        }
        match self.run(request.text("operationName"), &request.body["variables"]) {
            Some(data) => Response::ok(json!({"data": data})),
            None => error(200, "INPUT_ERROR", "Entity not found"),
        }
    }
}

impl Linear {
    fn run(&mut self, operation: &str, variables: &Value) -> Option<Value> {
        let board = &mut self.board;
        let input = &variables["input"];
        let id = variables["id"].as_str().unwrap_or_default();
        let name_of = |id: &Value| Some(id.as_str()?.strip_prefix("id-of-")?.to_owned());
        let names_of =
            |ids: &Value| strings(ids).into_iter().map(|id| name_of(&id.into())).collect::<Option<Vec<_>>>();
        Some(match operation {
            "Viewer" => json!({"viewer": {"displayName": "keeper"}}),
            "Team" => {
                let states = STATUSES.iter().enumerate().rev();
                let states = states
                    .map(|(at, name)| json!({"id": format!("id-of-{name}"), "name": name, "position": at}));
                let team = json!({"id": "id-of-ENG", "states": {"nodes": Vec::from_iter(states)}});
                json!({"teams": {"nodes": Vec::from_iter((variables["key"] == "ENG").then_some(team))}})
            }
            "Issues" => {
                let filter = &variables["filter"];
                let label = filter["labels"]["some"]["name"]["eqIgnoreCase"].as_str()?;
                let is_listed = |card: &&Card| {
                    filter["team"]["id"]["eq"] == "id-of-ENG"
                        && card.has_label(label)
                        && name_of(&filter["state"]["id"]["eq"]).is_none_or(|status| status == card.status)
                        && (!card.is_declined() || variables["includeArchived"] == true)
                };
                json!({"issues": page(variables, board.cards.iter().filter(is_listed).map(show).collect())})
            }
            "Issue" => json!({"issue": show(board.card(id)?)}),
            "Comments" => {
                let comments = board.card(id)?.comments.iter().map(|comment| {
                    let user = (!comment.is_from_outside).then(|| json!({"displayName": "keeper"}));
                    json!({"id": comment.id.to_string(), "body": comment.body, "createdAt": time(comment.id), "user": user})
                });
                json!({"issue": {"comments": page(variables, comments.collect())}})
            }
            "Labels" => {
                let name = variables["name"].as_str()?;
                let known = board.cards.iter().flat_map(|card| &card.labels).chain(&self.created_labels);
                let own = known.into_iter().find(|label| label.eq_ignore_ascii_case(name));
                let own = own.map(|name| json!({"id": format!("id-of-{name}"), "team": {"id": "id-of-ENG"}}));
                let of_another_team = json!({"id": "foreign", "team": {"id": "id-of-OPS"}});
                json!({"issueLabels": {"nodes": Vec::from_iter([of_another_team].into_iter().chain(own))}})
            }
            "CreateLabel" => {
                let name = input["name"]
                    .as_str()
                    .filter(|name| !self.created_labels.iter().any(|known| known == name))?;
                self.created_labels.push(name.to_owned());
                json!({"issueLabelCreate": {"success": true, "issueLabel": {"id": format!("id-of-{name}")}}})
            }
            "CreateIssue" => {
                let labels = names_of(&input["labelIds"])?;
                let status = name_of(&input["stateId"])?;
                let card = board.add(input["title"].as_str()?, input["description"].clone(), labels, &status);
                json!({"issueCreate": {"success": true, "issue": show(card)}})
            }
            "UpdateIssue" => {
                let card = board.card(id)?;
                let removed = names_of(&input["removedLabelIds"])?;
                card.status = name_of(&input["stateId"]).unwrap_or(card.status.clone());
                card.labels.extend(names_of(&input["addedLabelIds"])?);
                card.labels.retain(|label| !removed.contains(label));
                json!({"issueUpdate": {"success": true}})
            }
            "CreateComment" => {
                let id = board.comment(input["issueId"].as_str()?, input["body"].clone(), false)?;
                json!({"commentCreate": {"success": true, "comment": {"id": id}}})
            }
            "DeleteComment" => {
                board.delete_comment(id);
                json!({"commentDelete": {"success": true}})
            }
            "UpdateComment" => {
                board.edit_comment(id, input["body"].clone())?;
                json!({"commentUpdate": {"success": true}})
            }
            _ => return None,
        })
    }
}

/// Linear lists the newest first.
fn page(variables: &Value, oldest_first: Vec<Value>) -> Value {
    let start: usize = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let more =
        json!({"hasNextPage": start + PAGE < oldest_first.len(), "endCursor": (start + PAGE).to_string()});
    json!({"nodes": Vec::from_iter(oldest_first.into_iter().rev().skip(start).take(PAGE)), "pageInfo": more})
}

fn time(order: usize) -> String {
    format!("2026-01-02T03:04:05.{order:03}Z")
}

fn show(card: &Card) -> Value {
    json!({
        "identifier": card.key(),
        "url": format!("https://linear.test/issue/{}", card.key()),
        "title": card.title,
        "description": card.description,
        "createdAt": time(card.number),
        "archivedAt": card.is_declined().then(|| time(0)),
        "state": {"name": card.status, "type": if card.is_declined() { "canceled" } else { "started" }},
        "labels": {"nodes": Vec::from_iter(card.labels.iter().map(|name| json!({"name": name})))},
    })
}
