//! A scripted Anthropic Messages API on loopback, enough for the real `claude -p`.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Greenkeep, peer};

/// One turn of the model.
#[derive(Debug, Clone)]
pub struct Say {
    block: Value,
    stop_reason: &'static str,
    output_tokens: u64,
    status: u16,
}

impl Say {
    pub fn text(text: &str) -> Self {
        Self {
            block: json!({"type": "text", "text": text}),
            stop_reason: "end_turn",
            output_tokens: 20,
            status: 200,
        }
    }

    /// The CLI runs the tool, and asks again with its result.
    pub fn tool(name: &str, input: Value) -> Self {
        let block = json!({"type": "tool_use", "name": name, "input": input});
        Self { block, stop_reason: "tool_use", ..Self::text("") }
    }

    pub fn structured(answer: Value) -> Self {
        Self::tool("StructuredOutput", answer)
    }

    /// Creates a file, by its path from the clone's root.
    pub fn write(path: &str, text: &str) -> Self {
        Self::tool("Write", json!({"file_path": path, "content": text}))
    }

    /// Edits a file, by its path from the clone's root. The CLI wants it read first.
    pub fn edit(path: &str, old: &str, new: &str) -> [Self; 2] {
        let edit = json!({"file_path": path, "old_string": old, "new_string": new});
        [Self::tool("Read", json!({"file_path": path})), Self::tool("Edit", edit)]
    }

    /// A patcher's SEARCH/REPLACE block.
    pub fn patch(path: &str, old: &str, new: &str) -> Self {
        Self::text(&format!("{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"))
    }

    /// A test writer's file.
    pub fn code(file: &str) -> Self {
        Self::text(&format!("Here are the tests.\n\n```python\n{file}```\n"))
    }

    pub fn review(approve: bool, reason: &str) -> Self {
        Self::structured(json!({"approve": approve, "reason": reason}))
    }

    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        Self { block: json!({"type": kind, "message": message}), status, ..Self::text("") }
    }

    pub fn stopping(self, stop_reason: &'static str) -> Self {
        Self { stop_reason, ..self }
    }

    /// The CLI prices a turn by these.
    pub fn using(self, output_tokens: u64) -> Self {
        Self { output_tokens, ..self }
    }

    fn respond(mut self, model: &Value, number: usize) -> Response {
        if self.status != 200 {
            let error = Json(json!({"type": "error", "error": self.block}));
            return (StatusCode::from_u16(self.status).unwrap(), error).into_response();
        }
        let delta = if self.block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut self.block["text"], json!(""))})
        } else {
            self.block["id"] = json!(format!("toolu_{number}"));
            let input = std::mem::replace(&mut self.block["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        let usage = json!({"input_tokens": 100, "output_tokens": self.output_tokens});
        let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant",
            "model": model, "content": [], "stop_reason": null, "usage": usage});
        let events = [
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": self.block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": self.stop_reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ];
        let lines =
            events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
        ([(header::CONTENT_TYPE, "text/event-stream")], lines.concat()).into_response()
    }
}

/// A request that the API got. Each turn of a call is one.
#[derive(Debug, Clone)]
pub struct Asked {
    pub body: Value,
    /// The system prompt, the prompt, and the tool calls and results so far.
    pub text: String,
}

impl Asked {
    pub fn is_for(&self, role: &str) -> bool {
        self.body["system"].to_string().contains(&format!("You are greenkeep's {role}."))
    }

    pub fn tools(&self) -> Vec<&str> {
        let names = self.body["tools"].as_array().unwrap().iter().filter_map(|tool| tool["name"].as_str());
        names.filter(|name| *name != "DeferredToolPlaceholder").collect()
    }
}

fn strings_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings_in).collect(),
        Value::Object(fields) => fields.values().map(strings_in).collect(),
        _ => String::new(),
    }
}

struct Rule {
    applies: Box<dyn Fn(&Asked) -> bool + Send>,
    turns: Vec<Say>,
}

#[derive(Default)]
struct Script {
    rules: Vec<Rule>,
    seen: Vec<Asked>,
}

impl Script {
    fn answer(&mut self, body: Value) -> Response {
        let asked = Asked { text: strings_in(&body["system"]) + &strings_in(&body["messages"]), body };
        let say = match self.rules.iter_mut().rev().find(|rule| (rule.applies)(&asked)) {
            Some(rule) if rule.turns.len() > 1 => rule.turns.remove(0),
            Some(rule) => rule.turns[0].clone(),
            None => Say::error(400, "invalid_request_error", "the test scripted no reply to this request"),
        };
        let response = say.respond(&asked.body["model"], self.seen.len());
        self.seen.push(asked);
        response
    }
}

/// The newest rule that applies to a request gives its next turn, and a rule's last turn repeats.
pub struct MessagesApi {
    server: Server,
    script: Arc<Mutex<Script>>,
}

impl MessagesApi {
    pub fn start() -> Self {
        let script = Arc::new(Mutex::new(Script::default()));
        let shared = Arc::clone(&script);
        let answer = move |Json(body): Json<Value>| async move { shared.lock().unwrap().answer(body) };
        Self { server: Server::start(Router::new().route("/v1/messages", post(answer))), script }
    }

    /// Scripts a role, such as "patcher" or "reviewer".
    pub fn role(&self, role: &'static str, turns: impl IntoIterator<Item = Say>) -> &Self {
        self.when(move |asked| asked.is_for(role), turns)
    }

    pub fn when(
        &self,
        applies: impl Fn(&Asked) -> bool + Send + 'static,
        turns: impl IntoIterator<Item = Say>,
    ) -> &Self {
        let rule = Rule { applies: Box::new(applies), turns: turns.into_iter().collect() };
        self.script.lock().unwrap().rules.push(rule);
        self
    }

    pub fn seen(&self) -> Vec<Asked> {
        self.script.lock().unwrap().seen.clone()
    }

    pub fn seen_for(&self, role: &str) -> Vec<Asked> {
        self.seen().into_iter().filter(|asked| asked.is_for(role)).collect()
    }
}

impl Greenkeep {
    /// The real CLI that `.ci/peers` installed, with a made-up key, talking to `api` alone.
    pub fn claude(self, api: &MessagesApi) -> Self {
        self.env("GREENKEEP_CLAUDE", peer("GREENKEEP_TEST_CLAUDE"))
            .env("ANTHROPIC_API_KEY", "made-up-test-key")
            .env("ANTHROPIC_BASE_URL", api.server.url())
            .env("CLAUDE_CODE_MAX_RETRIES", "0")
    }
}

/// Serves on a free loopback port until it is dropped.
pub struct Server {
    address: SocketAddr,
    _runtime: tokio::runtime::Runtime,
}

impl Server {
    pub fn start(router: Router) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { address, _runtime: runtime }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}
