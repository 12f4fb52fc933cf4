use axum::{Json, Router, routing::post};
use http::StatusCode;
use serde_json::json;

use super::*;
use crate::base::failure::Failure;
use crate::services::model::{Editing, Reply, Role};

const ROLE: Role = Role { name: "tester", tier: Tier::Writer, instructions: "Answer.", max_turns: 1 };

/// Costs a dollar a call, and answers with its prompt.
struct Echo;

impl Backend for Echo {
    fn has_tools(&self) -> bool {
        false
    }

    fn check_login(&self) -> Result<String> {
        Ok("echo".to_owned())
    }

    fn call(&self, call: &Call) -> Result<Reply> {
        let answer = if call.max_usd < 1.0 { Err(Miss::OverBudget) } else { Ok(call.prompt.clone()) };
        Ok(Reply { cost: Cost::usd(1.0), raw: String::new(), answer })
    }
}

fn capped(max_usd_per_task: f64, max_usd_per_day: f64) -> Models {
    Models::with(
        ModelSettings { max_usd_per_task, max_usd_per_day, ..Default::default() },
        Ok(Box::new(Echo)),
    )
}

fn ask(models: &Models, request: Request) -> Result<String> {
    let folder = tempfile::tempdir()?;
    Ok(models.ask(&request, folder.path(), &Trail::new(folder.path(), "test"))?.value)
}

#[test]
fn a_secret_that_a_repository_has_committed_stays_out_of_the_prompt() {
    let (token, key) = (format!("ghp_{}", "a1".repeat(18)), "Mi9+".repeat(16));
    let source = format!(
        "a = '{token}'\nAPI_KEY = 'q8Zr2Lm0Xc7Vb4Nn1s'\ntoken_env = 'GREENKEEP_FORGE_TOKEN'\n\
         -----BEGIN RSA PRIVATE KEY-----\n{key}\n{key}\n-----END RSA PRIVATE KEY-----\ndigest = '{}'",
        "ab".repeat(32)
    );
    let prompt = ask(&capped(2.0, 2.0), Request::new(ROLE, &source)).unwrap();
    let hidden = source.replace(&token, "***").replace("q8Zr2Lm0Xc7Vb4Nn1s", "***").replace(&key, "***");
    assert!(prompt.contains(&hidden), "{prompt}");
}

#[test]
fn a_spent_task_costs_an_attempt_and_a_spent_day_costs_none() {
    let hello = || Request::new(ROLE, "hello");
    let first = capped(2.0, 4.5);
    first.add_earlier_spending(1.0);
    ask(&first, hello()).unwrap();
    ask(&first, hello()).unwrap();
    assert!(ask(&first, hello()).unwrap_err().is::<Unanswered>());
    assert_eq!((first.spent_usd(), first.unavailable()), (2.0, None));

    let second = first.task();
    ask(&second, hello()).unwrap();
    let cut_short = ask(&second, hello()).unwrap_err();
    assert!(cut_short.is_transient() && cut_short.outage().is_none(), "{cut_short}");
    assert_eq!(first.unavailable().unwrap().to_string(), "today's $4.5 is spent (max_usd_per_day)");
}

/// An OpenAI-compatible server that counts a token for every three bytes, and then applies `keep` to that count.
fn with_server(settings: ModelSettings, keep: fn(usize) -> Option<usize>) -> Models {
    let complete = move |Json(body): Json<Value>| async move {
        let Some(prompt_tokens) = keep(body["messages"].to_string().len() / 3) else {
            return (StatusCode::BAD_REQUEST, Json(json!({"error": {"code": "context_length_exceeded"}})));
        };
        let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 1});
        (StatusCode::OK, Json(json!({"choices": [{"message": {"content": "approved"}}], "usage": usage})))
    };
    let listener = crate::base::http::block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let base_url = format!("http://{}", listener.local_addr().unwrap()).parse().ok();
    let routes = Router::new().route("/chat/completions", post(complete));
    std::thread::spawn(move || crate::base::http::block_on(axum::serve(listener, routes).into_future()));
    Models::new(
        &ModelSettings { backend: config::Backend::OpenAi, base_url, ..settings },
        &Secrets::default(),
    )
    .unwrap()
}

#[test]
fn calls_without_a_price_stop_at_the_default_token_caps_and_name_them() {
    let hello = || Request::new(ROLE, "hello");
    let first = with_server(ModelSettings::default(), |_| Some(99_999));
    first.add_earlier_tokens(700_000);
    ask(&first, hello()).unwrap();
    ask(&first, hello()).unwrap();
    let refused = ask(&first, hello()).unwrap_err().downcast::<Unanswered>().unwrap();
    assert_eq!(refused.0, "this task's 200000 tokens are spent (max_tokens_per_task)");

    let second = first.task();
    ask(&second, hello()).unwrap();
    assert!(ask(&second, hello()).unwrap_err().is::<Postponed>());
    assert_eq!(
        first.unavailable().unwrap().to_string(),
        "today's 1000000 tokens are spent (max_tokens_per_day)"
    );
    assert_eq!(first.take_unrecorded_cost(), Cost::tokens(300_000));
}

#[test]
fn a_review_counts_only_if_the_server_read_all_of_it() {
    let reviewer = Role { tier: Tier::Reviewer, ..ROLE };
    // About 4,200 tokens for this server: only a little more than a context of 4,096.
    let answer = |role, keep| {
        ask(&with_server(ModelSettings::default(), keep), Request::new(role, "words ".repeat(2030)))
    };
    assert_eq!(answer(reviewer, Some).unwrap(), "approved");
    assert_eq!(answer(reviewer, |tokens| (tokens < 4400).then_some(tokens)).unwrap(), "approved");
    for cut in [
        answer(reviewer, |tokens| Some(tokens.min(4096))),
        answer(reviewer, |_| Some(2050)),
        answer(ROLE, |_| Some(1026)),
    ] {
        assert!(cut.unwrap_err().downcast::<Unanswered>().unwrap().0.contains("OLLAMA_CONTEXT_LENGTH"));
    }
    let uncounted = answer(reviewer, |_| Some(0)).unwrap_err();
    assert!(uncounted.outage().unwrap().detail.contains("usage.prompt_tokens"));
}

#[test]
fn a_model_without_tools_gets_the_background_that_fits_and_no_secret() {
    mask::register("a-secret-in-a-prompt");
    let request = Request::new(ROLE, "/usage a-secret-in-a-prompt")
        .background("large.py", &"x".repeat(MAX_PROMPT_BYTES_WITH_BACKGROUND))
        .background("small.py", "y = 1");
    assert!(!prompt_of(&request, true).contains("small.py"));
    let prompt = ask(&capped(2.0, 2.0), request).unwrap();
    assert!(prompt.starts_with("Your task as tester:\n\n/usage ***\n"), "{prompt}");
    assert!(prompt.contains("y = 1") && !prompt.contains("large.py"));
}

#[test]
fn what_is_too_large_or_needs_tools_is_refused() {
    let models = capped(9.0, 9.0);
    let sized = |bytes| ask(&models, Request::new(ROLE, "x".repeat(bytes))).unwrap_err().to_string();
    assert_eq!(sized(MAX_PROMPT_BYTES), "the tester's prompt is larger than 400 KiB");
    assert!(ask(&models, Request::new(ROLE, "").editing(Editing::default())).unwrap_err().is::<Postponed>());
    assert_eq!(models.spent_usd(), 0.0);
    assert_eq!(sized(MAX_ANSWER_BYTES), "the tester's answer is larger than 256 KiB");
}
