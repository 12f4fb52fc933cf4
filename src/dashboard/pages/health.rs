//! How a repository's standing is shown.

use maud::Markup;

use super::parts::{self, Tone};
use crate::fleet::{Health, RepoStatus};

pub fn badge(health: Health) -> Markup {
    use Health::*;
    let tone = match health {
        Vulnerable | TestsFail | Problem => Tone::Bad,
        Outage | NotTendedLately | Paused | FixUnderWay | PartlyChecked | Resting | NoTests | Blocked => {
            Tone::Warn
        }
        Disabled | Stopped | NotTendedYet | Retired => Tone::Plain,
        Healthy => Tone::Good,
    };
    parts::badge(tone, health.words())
}

pub fn passed(repo: &RepoStatus) -> String {
    or_dash(repo.last_visit.as_ref().and_then(|visit| visit.passed))
}

pub fn coverage(repo: &RepoStatus) -> String {
    or_dash(repo.last_visit.as_ref().and_then(|visit| visit.coverage).map(|percent| format!("{percent:.1}%")))
}

pub fn findings(repo: &RepoStatus) -> String {
    or_dash(repo.finding_count())
}

fn or_dash(figure: Option<impl ToString>) -> String {
    figure.map_or("–".to_owned(), |figure| figure.to_string())
}
