//! Small pieces that several pages share.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::View;
use crate::base::text;
use crate::work::{Remedy, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warn,
    Plain,
    Good,
}

pub fn badge(tone: Tone, words: &str) -> Markup {
    let class = ["bad", "warn", "plain", "good"][tone as usize];
    html! { span class={ "badge " (class) } { (words) } }
}

pub fn verdict(verdict: Verdict) -> Markup {
    let tone = match verdict {
        Verdict::Merge | Verdict::Propose => Tone::Good,
        Verdict::Draft | Verdict::Shadow => Tone::Warn,
        Verdict::Reject => Tone::Bad,
    };
    badge(tone, &verdict.to_string())
}

pub fn merge_badge(is_reverted: bool) -> Markup {
    if is_reverted { badge(Tone::Bad, "reverted") } else { badge(Tone::Good, "merged") }
}

pub fn remedy(remedy: Option<&Remedy>) -> Markup {
    html! { @if let Some(remedy) = remedy { p.remedy { (prose(&remedy.text)) } } }
}

/// The name that a value has in `--json`, with spaces for its dashes.
pub fn word(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| Some(name.as_str()?.replace('-', " ")))
        .unwrap_or_default()
}

pub fn address(page: &str, id: &str) -> String {
    format!("{page}?id={}", url::form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>())
}

pub fn repo_link(view: &View, repo: &str) -> Markup {
    html! { @if !repo.is_empty() { a.repo href=(address("/repo", repo)) { (view.name(repo)) } } }
}

/// A forge supplies these addresses, and any but a web address could run a script.
pub fn outside_link(url: Option<&str>, words: &str) -> Markup {
    let url = url.filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    html! { @if let Some(url) = url { a.outside href=(url) rel="noreferrer" { (words) " ↗" } } }
}

/// What stands between backticks is set as code.
pub fn prose(words: &str) -> Markup {
    let is_paired = words.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (at, part) in words.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } }
        } @else { (words) }
    }
}

pub fn ago(at: Timestamp) -> Markup {
    let words = match (Timestamp::now().as_second() - at.as_second()).max(0) as usize / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..1440 => format!("{} ago", text::count(minutes / 60, "hour")),
        minutes => format!("{} ago", text::count(minutes / 1440, "day")),
    };
    let exact = at.to_zoned_datetime(TimeZone::system()).strftime("%a %-d %b %Y, %H:%M").to_string();
    html! { time datetime=(at) title=(exact) { (words) } }
}

pub fn dollars(usd: f64) -> String {
    // An empty sum is minus zero.
    format!("${:.2}", usd.abs())
}

pub fn stat(name: &str, figure: &str, detail: Markup) -> Markup {
    html! { div.stat { dt { (name) } dd { strong { (figure) } span.muted { (detail) } } } }
}

pub fn retry_button(id: &str, label: &str) -> Markup {
    html! {
        form method="post" action="/api/retry" {
            input type="hidden" name="id" value=(id);
            button data-control={ "retry-" (id) } { (label) }
        }
    }
}

pub fn ignore_button(view: &View, id: &str) -> Markup {
    let warning = view.standings.open_pull(id).map(|pull| pull.fate_if_ignored());
    html! {
        button type="button" data-control={ "ignore-" (id) } data-opens="ignore-dialog" data-finding=(id) data-warning=[warning] {
            "Ignore"
        }
    }
}

pub fn nothing(words: &str) -> Markup {
    html! { p.card.nothing { (prose(words)) } }
}
