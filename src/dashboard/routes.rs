//! Every address that the dashboard answers. A GET only reads.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Form, Query, State as Shared};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::pages::{self, Asked, Page, View};
use super::{Dashboard, guard};
use crate::base::failure::{Failure, usage};
use crate::base::text;
use crate::pipeline::report::Trouble;
use crate::state::{State, pause};

const MAX_FORM_BYTES: usize = 16 << 10;

type Route = MethodRouter<Arc<Dashboard>>;

/// The fields of every action. A browser sends one that was left blank as empty.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    id: String,
    until: String,
    reason: String,
    repo: String,
    /// A hash of the reason for the pause that the page showed.
    seen: String,
}

pub fn all(dashboard: &Arc<Dashboard>) -> Router {
    Router::new()
        .route("/", page(pages::overview))
        .route("/repo", page(pages::repo))
        .route("/findings", page(pages::findings))
        .route("/finding", page(pages::finding))
        .route("/activity", page(pages::activity))
        .route("/dry-run", page(pages::dry_run))
        .route("/style.css", asset("text/css", include_str!("assets/style.css")))
        .route("/app.js", asset("text/javascript", include_str!("assets/app.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route("/api/pause", action(pause_runs))
        .route("/api/resume", action(resume_runs))
        .route("/api/retry", action(retry))
        .route("/api/ignore", action(ignore))
        .route("/api/dry-run", action(start_dry_run).get(progress))
        .route("/api/dry-run/stop", action(stop_dry_run))
        .route("/api/quit", post(quit))
        .fallback_service(page(|_, _| Ok(None)).with_state(dashboard.clone()))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(middleware::from_fn_with_state(dashboard.clone(), guard::check))
        .with_state(dashboard.clone())
}

fn asset(kind: &'static str, text: &'static str) -> Route {
    get(async move || ([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text))
}

/// `make` gives `None` for what does not exist.
fn page(make: fn(&View, &Asked) -> Result<Option<Page>>) -> Route {
    get(
        async move |Shared(dashboard): Shared<Arc<Dashboard>>,
                    query: Result<Query<Asked>, QueryRejection>| {
            blocking(move || {
                let made = View::open(&dashboard).map(|view| match query {
                    Ok(Query(asked)) => make(&view, &asked),
                    Err(_) => Err(usage("the part after `?` cannot be read", "give each field only once")),
                });
                let (status, page) = match made {
                    Ok(Ok(Some(page))) => (StatusCode::OK, page),
                    Ok(Ok(None)) => (StatusCode::NOT_FOUND, pages::missing()),
                    Ok(Err(error)) if error.is_usage() => (
                        StatusCode::BAD_REQUEST,
                        pages::error("This address does not work", &Trouble::from(&error)),
                    ),
                    Ok(Err(error)) | Err(error) => (
                        StatusCode::INTERNAL_SERVER_ERROR,
                        pages::error("greenkeep cannot read its files", &Trouble::from(&error)),
                    ),
                };
                (status, Html(page.render(pause::reason(&dashboard.paths).as_deref()))).into_response()
            })
            .await
        },
    )
}

/// `act` says what it did.
fn action(act: fn(&Dashboard, &Fields) -> Result<String>) -> Route {
    post(async move |Shared(dashboard): Shared<Arc<Dashboard>>, form: Result<Form<Fields>, FormRejection>| {
        let Ok(Form(fields)) = form else {
            return complaint(usage(
                "the request is not a form that this action takes",
                "docs/dashboard.md lists its fields",
            ));
        };
        blocking(move || act(&dashboard, &fields).map_or_else(complaint, IntoResponse::into_response)).await
    })
}

async fn blocking(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|crash| complaint(crash.into()))
}

fn complaint(error: anyhow::Error) -> Response {
    let status = if error.is_usage() { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
    let Trouble { message, hint, .. } = Trouble::from(&error);
    (status, [message].into_iter().chain(hint).collect::<Vec<_>>().join("; ")).into_response()
}

fn pause_runs(dashboard: &Dashboard, fields: &Fields) -> Result<String> {
    let reason = text::one_line(&fields.reason, 200);
    pause::pause(&dashboard.paths, if reason.is_empty() { "paused from the dashboard" } else { &reason })?;
    Ok("Paused. Nothing is opened or merged until you resume.".to_owned())
}

/// A run may have added to the reason since the page was made, for instance after a revert.
fn resume_runs(dashboard: &Dashboard, fields: &Fields) -> Result<String> {
    let is_unseen = |why: String| !fields.seen.is_empty() && fields.seen != text::short_hash([why]);
    if pause::reason(&dashboard.paths).is_some_and(is_unseen) {
        return Err(usage(
            "greenkeep is still paused, because the reason has changed",
            "read it, then resume",
        ));
    }
    pause::resume(&dashboard.paths)?;
    Ok("Resumed.".to_owned())
}

fn retry(dashboard: &Dashboard, fields: &Fields) -> Result<String> {
    let id = State::open(&dashboard.paths.database())?.retry(&fields.id)?;
    Ok(format!("The next run looks at {id} again."))
}

fn ignore(dashboard: &Dashboard, fields: &Fields) -> Result<String> {
    let until = match fields.until.trim() {
        "" => None,
        typed => {
            let day = typed.parse::<Date>().and_then(|day| day.to_zoned_datetime(TimeZone::system()));
            let future = day.map(|day| day.timestamp()).ok().filter(|until| *until > jiff::Timestamp::now());
            Some(
                future.ok_or_else(|| {
                    usage(format!("{typed} is not a day in the future"), "write YYYY-MM-DD")
                })?,
            )
        }
    };
    let state = State::open(&dashboard.paths.database())?;
    let id = state.ignore(&fields.id, until)?;
    let fate =
        state.open_pull_for(&id)?.map(|pull| format!(" {}", pull.fate_if_ignored())).unwrap_or_default();
    Ok(format!("{id} is ignored.{fate}"))
}

/// Only what the config lists can be run, so a request cannot choose a repository or an option.
fn start_dry_run(dashboard: &Dashboard, fields: &Fields) -> Result<String> {
    let repos = dashboard.config()?.repos;
    let mut args: Vec<OsString> =
        dashboard.config_file.iter().flat_map(|file| ["--config".into(), file.into()]).collect();
    match fields.repo.as_str() {
        "" if repos.is_empty() => args.push("demo".into()),
        "" => args.push("run".into()),
        named if repos.iter().any(|repo| repo.path == named) => {
            args.extend(["run", "--", named].map(Into::into))
        }
        _ => return Err(usage("the config has no such repository", "add it with `greenkeep init`")),
    }
    dashboard.dry_runs.start(args)?;
    Ok("Started.".to_owned())
}

fn stop_dry_run(dashboard: &Dashboard, _: &Fields) -> Result<String> {
    dashboard.dry_runs.stop();
    Ok("Stopped.".to_owned())
}

async fn progress(Shared(dashboard): Shared<Arc<Dashboard>>) -> Response {
    blocking(move || {
        dashboard.dry_runs.progress().map_or_else(complaint, |progress| Json(progress).into_response())
    })
    .await
}

async fn quit(Shared(dashboard): Shared<Arc<Dashboard>>) {
    dashboard.is_quitting.store(true, Ordering::SeqCst);
}
