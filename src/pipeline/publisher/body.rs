//! What issues, pull requests and comments say. Foreign text goes through `forge::text`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Marker, NEEDS_HUMAN_LABEL, Submission};
use crate::base::mask;
use crate::base::text::count;
use crate::services::forge::text::{code, fenced, inline, sentence};
use crate::work::{Batch, Finding, Kind, Origin, Verdict};

const STATUS: &str = "> **greenkeep ";
const WILL_MERGE: &str = "greenkeep merges this by itself, unless a check fails.";
const MAX_CHECKS: usize = 30;

fn finding(finding: &Finding) -> String {
    let place = finding.path.as_ref().map(|_| format!(" in {}", code(&finding.location(), 200)));
    let rule = code(&finding.rule, 80);
    let title = sentence(&finding.title, 500);
    format!("**Finding** ({}): {rule}{}: {title}", finding.kind, place.unwrap_or_default())
}

pub fn findings(batch: &Batch) -> String {
    if let Some(only) = batch.only() {
        return finding(only);
    }
    let mut text = format!("**Findings** ({}): {}\n", batch.kind, code(&batch.rules(), 200));
    for member in batch.findings() {
        let place = code(&member.location(), 120);
        let own_rule = (batch.rules() != member.rule).then(|| format!("{} ", code(&member.rule, 80)));
        let title = own_rule.unwrap_or_default() + &sentence(&member.title, 200);
        text += &format!("\n- {place}: {title} ({})", code(&member.id, 12));
    }
    text
}

/// Reads back what [`finding`] wrote. The markers of greenkeep 0.1 hold no origin, so this is all that tells it.
pub fn read_finding(body: &str, kind: Kind) -> Option<Origin> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\*\*Finding\*\* \(\w+\): `([^`]*)`(?: in `([^`]*?)(?::(\d+))?`)?: (.*)$")
            .expect("valid")
    });
    // Backslashes and word joiners were put in to keep the text inert.
    let body = body.replace(['\\', '\u{2060}'], "");
    let parts = LINE.captures(&body)?;
    let origin = Origin {
        kind,
        rule: parts[1].to_owned(),
        title: parts[4].trim().to_owned(),
        path: parts.get(2).map(|path| path.as_str().to_owned()),
        line: parts.get(3).and_then(|line| line.as_str().parse().ok()),
        commit: None,
        release: None,
        advisories: Vec::new(),
    };
    Some(origin.with_release_from_title())
}

pub fn pull(
    submission: &Submission,
    marker: &Marker,
    report_url: Option<String>,
    plan: Option<u64>,
) -> String {
    let Submission { change, report, .. } = submission;
    let reason = sentence(&report.reason(), 1000);
    let next = match report.verdict() {
        Verdict::Merge => WILL_MERGE.to_owned(),
        Verdict::Propose => "This is ready for your review. greenkeep will not merge it.".to_owned(),
        _ => format!(
            "This is a draft ({reason}). greenkeep will not merge it: check by hand what was not proven, \
             and then merge it yourself."
        ),
    };
    let cost: f64 = marker.cost_usd.values().fold(0.0, |sum, usd| sum + usd);
    let author = inline(&change.author.to_string(), 200);
    let parts = [
        findings(submission.batch),
        change.pull_text.section.clone(),
        report_url.map(|url| format!("[The whole report]({url})")).unwrap_or_default(),
        report.proof().map(|proof| format!("**Proof:** {}", proof.in_words())).unwrap_or_default(),
        evidence(submission),
        format!(
            "**Patched by** {author}, in {}, for ${cost:.2}.",
            count(marker.attempts as usize, "attempt")
        ),
        format!("{next} Close it to say no."),
        change.pull_text.closes.clone().unwrap_or_default(),
        plan.map(|number| format!("Closes #{number}")).unwrap_or_default(),
    ];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    restamp(&mask::apply(&parts.join("\n\n")), marker)
}

pub fn without_promise_to_merge(body: &str) -> String {
    body.replace(WILL_MERGE, "greenkeep will not merge it.")
}

pub fn parked(marker: &Marker, reason: &str) -> String {
    let mut text = format!("greenkeep has stopped trying to fix this: {}\n\n", sentence(reason, 1000));
    for (index, rejection) in marker.rejections.iter().enumerate() {
        text += &format!("{}. {}\n", index + 1, sentence(rejection, 1000));
    }
    text + &format!(
        "\nTo have it try again, remove the `{NEEDS_HUMAN_LABEL}` label, or run `greenkeep retry {0}`. \
         To drop it, close this issue, or run `greenkeep ignore {0}`.",
        marker.finding
    )
}

pub fn shadowed(submission: &Submission) -> String {
    let diff = fenced("diff", &submission.change.diff, 20_000);
    format!("greenkeep may not make this change itself. It would be:\n\n{diff}\n\n{}", evidence(submission))
}

/// A reason as a marker keeps it.
pub fn brief(reason: &str) -> String {
    crate::base::text::one_line(&mask::apply(reason), 600)
}

/// The body with a new marker, and a first line that shows people what the marker says.
pub fn restamp(body: &str, marker: &Marker) -> String {
    let status = match (&marker.withdrawn, &marker.needs_person) {
        (Some(reason), _) => format!("{STATUS}closed this:** {}\n\n", sentence(reason, 600)),
        (_, Some(reason)) => {
            let remedy =
                marker.remedy.as_ref().map(|text| format!(". **What to do:** {}.", sentence(text, 600)));
            let reason = sentence(reason.trim_end_matches('.'), 600);
            format!("{STATUS}needs you:** {reason}{}\n\n", remedy.unwrap_or_default())
        }
        _ => String::new(),
    };
    let rest = body.split_once('\n').filter(|_| body.starts_with(STATUS)).map_or(body, |(_, rest)| rest);
    marker.stamp(&(status + rest.trim_start()))
}

pub fn evidence(submission: &Submission) -> String {
    let mut table = "| Check | Allows | Evidence |\n|---|---|---|".to_owned();
    for check in submission.report.checks().iter().take(MAX_CHECKS) {
        let detail = sentence(&check.detail, 800);
        table += &format!("\n| {} | {} | {detail} |", inline(&check.name, 40), check.verdict);
    }
    table
}
