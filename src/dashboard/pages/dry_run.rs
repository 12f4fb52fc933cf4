//! Starts a dry run. The script fills in its log.

use anyhow::Result;
use maud::html;

use super::{Asked, Page, View};

pub fn dry_run(view: &View, _: &Asked) -> Result<Option<Page>> {
    let repos = &view.config.repos;
    let body = html! {
        div.heading {
            h1 { "Dry run" }
            p.muted { "Shows what greenkeep would do, in a throwaway clone. Nothing is pushed or recorded, but a model may be called." }
        }
        div.toolbar {
            form method="post" action="/api/dry-run" {
                select name="repo" aria-label="Repository" {
                    option value="" { @if repos.is_empty() { "The demo" } @else { "All repositories" } }
                    @for repo in repos { option value=(repo.path) { (repo.path) } }
                }
                button #start .primary { "Start" }
            }
            form method="post" action="/api/dry-run/stop" { button #stop disabled { "Stop" } }
            span #progress .muted role="status" {}
        }
        pre #log .card.diff tabindex="0" role="group" aria-label="The log" { "The log shows here as the run goes." }
    };
    Ok(Some(Page::new("Dry run", body)))
}
