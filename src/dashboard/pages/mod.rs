//! The pages. `html!` escapes every value, and nothing here turns that off.

mod dry_run;
mod finding;
mod findings;
mod health;
mod history;
mod overview;
mod parts;
mod repo;
mod summary;

use anyhow::Result;
use maud::{DOCTYPE, Markup, html};
use serde::Deserialize;

use super::Dashboard;
use crate::base::text;
use crate::config::{Config, Paths};
use crate::fleet::Standings;
use crate::pipeline::report::Trouble;
use crate::state::{KnownPull, KnownRepo, State};

pub use dry_run::dry_run;
pub use finding::finding;
pub use findings::findings;
pub use history::activity;
pub use overview::overview;
pub use repo::repo;

/// Address, name and the key that goes there.
const TABS: [(&str, &str, &str); 4] = [
    ("/", "Overview", "o"),
    ("/findings", "Findings", "f"),
    ("/activity", "Activity", "a"),
    ("/dry-run", "Dry run", "d"),
];

/// What one request reads from.
pub struct View {
    paths: Paths,
    config: Config,
    state: State,
    repos: Vec<KnownRepo>,
    standings: Standings,
    reverted: Vec<KnownPull>,
}

/// The query of every page.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Asked {
    id: String,
    days: String,
    q: String,
}

pub struct Page {
    title: String,
    body: Markup,
}

impl View {
    pub(super) fn open(dashboard: &Dashboard) -> Result<Self> {
        let state = State::read_only(&dashboard.paths.database())?;
        Ok(Self {
            paths: dashboard.paths.clone(),
            config: dashboard.config()?,
            repos: state.repos()?,
            standings: Standings::read(&state)?,
            reverted: state.reverted_pulls()?,
            state,
        })
    }

    fn name<'a>(&'a self, repo: &'a str) -> &'a str {
        self.repos.iter().find(|known| known.repo == repo).map_or(repo, |known| &known.name)
    }
}

impl Page {
    fn new(title: &str, body: Markup) -> Self {
        Self { title: title.to_owned(), body }
    }

    pub fn render(&self, paused: Option<&str>) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · greenkeep" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/style.css";
                    script src="/app.js" {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    div #live { (self.header(paused)) main #main tabindex="-1" { (self.body) } }
                    (footer())
                    (dialogs())
                    div #toast role="status" {}
                }
            }
        };
        crate::base::mask::apply(&page.into_string())
    }

    fn header(&self, paused: Option<&str>) -> Markup {
        html! {
            header {
                a.brand href="/" { img src="/icon.svg" alt="" width="24" height="24"; "greenkeep" }
                nav aria-label="Pages" {
                    @for (address, name, key) in TABS {
                        a href=(address) data-key=(key) aria-current=[(name == self.title).then_some("page")] { (name) }
                    }
                }
                div.tools {
                    button #theme type="button" data-key="t" aria-label="Switch between light and dark" { "◐" }
                    @if paused.is_none() {
                        button #pause type="button" data-key="p" data-opens="pause-dialog" { "Pause" }
                    }
                }
            }
            @if let Some(why) = paused {
                form.banner method="post" action="/api/resume" {
                    p { strong { "Paused: " } (why) }
                    input type="hidden" name="seen" value=(text::short_hash([why]));
                    button #pause .primary { "Resume" }
                }
            }
        }
    }
}

fn footer() -> Markup {
    html! {
        footer {
            span { "greenkeep " (env!("CARGO_PKG_VERSION")) }
            span.keys {
                @for (_, name, key) in TABS { span { kbd { (key) } " " (name) } }
                span { kbd { "/" } " Search" } span { kbd { "p" } " Pause" } span { kbd { "t" } " Theme" }
            }
        }
    }
}

fn dialogs() -> Markup {
    let buttons = |verb| html! { p.buttons { button type="button" data-closes { "Cancel" } button.primary { (verb) } } };
    html! {
        dialog #pause-dialog aria-labelledby="pause-title" {
            form method="post" action="/api/pause" {
                h2 #pause-title { "Pause greenkeep" }
                p.muted { "No new run starts, and a run in progress opens and merges nothing more." }
                label { "Reason (optional)" input name="reason" maxlength="200" autocomplete="off"; }
                (buttons("Pause"))
            }
        }
        dialog #ignore-dialog aria-labelledby="ignore-title" {
            form method="post" action="/api/ignore" {
                h2 #ignore-title { "Ignore this finding" }
                p.muted { "greenkeep leaves it alone. You can take that back on the Findings page." }
                p #ignore-warning .callout.warn {}
                input type="hidden" name="id";
                label { "Until this day (leave blank for no end)" input type="date" name="until"; }
                (buttons("Ignore"))
            }
        }
    }
}

pub fn missing() -> Page {
    let body = html! {
        section.welcome { h1 { "There is no such page" } p { a href="/" { "Back to the overview" } } }
    };
    Page::new("Not found", body)
}

/// What anyone gets without the token, so it holds nothing from the state or the config.
pub fn locked() -> Page {
    let body = html! {
        section #locked .welcome hidden {
            h1 { "This dashboard is locked" }
            p { "Open the link that " code { "greenkeep ui" } " prints. This browser then stays signed in." }
        }
        noscript { p { "The dashboard needs JavaScript to send its token." } }
    };
    Page::new("Dashboard", body)
}

pub fn error(title: &str, trouble: &Trouble) -> Page {
    let body = html! {
        section.welcome {
            h1 { (title) }
            p.callout.bad { (parts::prose(&trouble.message)) }
            @if let Some(hint) = &trouble.hint { p.remedy { (parts::prose(hint)) } }
            p { a href="/" { "Back to the overview" } }
        }
    };
    Page::new("Error", body)
}
