//! A repository's report, for a person.

use std::collections::BTreeMap;

use console::style;

use super::output;
use crate::base::text;
use crate::pipeline::baseline::{ProjectSummary, Status, Summary};
use crate::pipeline::report::RepoReport;
use crate::work::{Ending, Finding, Kind, Outcome, Remedy, Step, WhyNot};

const LONGEST_REASON: usize = 1000;

pub fn describe(report: &RepoReport, is_dry: bool) -> String {
    let mut body = String::new();
    match &report.outcomes {
        None => body.extend(report.findings.iter().map(listed)),
        Some(outcomes) => {
            body.extend(outcomes.iter().map(|done| outcome(done, is_dry)));
            let has_fix = outcomes
                .iter()
                .any(|outcome| outcome.commit_message.is_some() || outcome.result == Ending::Merged);
            if report.error.is_none() && report.head.is_some() && !has_fix {
                body += &why_nothing(report);
            }
            let is_stuck = |finding: &&Finding| {
                finding.kind == Kind::Vulnerable
                    && !matches!(finding.why_not, None | Some(WhyNot::NotNow(_) | WhyNot::Published(_)))
            };
            body.insert_str(0, &likely_crashes(report, outcomes));
            body.insert_str(0, &report.findings.iter().filter(is_stuck).map(listed).collect::<String>());
        }
    }
    if report.projects.len() > 1 {
        let line = |project: &ProjectSummary| {
            format!(
                "{} {}: {}\n",
                style("project").dim(),
                text::printable(&project.path),
                tests(&project.baseline)
            )
        };
        body.insert_str(0, &report.projects.iter().map(line).collect::<String>());
    }
    body.extend(report.halted.iter().map(|why| format!("Stopped: {why}\n")));
    let mut unchecked: Vec<&str> =
        report.unchecked.iter().map(|unchecked| unchecked.detail.as_str()).collect();
    unchecked.dedup();
    for detail in unchecked {
        body += &format!("{} {}\n", style("not checked:").yellow(), text::printable(detail));
    }
    body.extend(
        report.other_notes().map(|note| format!("{} {}\n", style("note:").dim(), text::printable(note))),
    );
    format!(
        "{}: {}\n{}",
        style(text::printable(&report.repo)).bold(),
        headline(report),
        output::indented(&body, 2)
    )
}

fn tests(baseline: &Summary) -> String {
    let passed = text::count(baseline.passed, "test");
    match (baseline.status, baseline.coverage) {
        (Status::Error, _) => "not tested".to_owned(),
        (Status::Red, _) => "the tests fail".to_owned(),
        (Status::NoTests, _) => "no tests".to_owned(),
        (Status::Green, Some(percent)) => format!("{passed} passed, {percent}% covered"),
        (Status::Green, None) => format!("{passed} passed"),
    }
}

fn headline(report: &RepoReport) -> String {
    if report.head.is_none() && report.error.is_none() {
        return "no new work".to_owned();
    }
    let mut tests = tests(&report.baseline);
    let set_aside: usize = report.projects.iter().map(|project| project.set_aside.len()).sum();
    if set_aside > 0 {
        tests += &format!(", {set_aside} set aside");
    }
    if report.baseline.status == Status::Error {
        return tests;
    }
    let workable = report.findings.iter().filter(|finding| finding.why_not.is_none()).count();
    let cached = if report.baseline.cached { " (cached)" } else { "" };
    if report.findings.is_empty() && (report.error.is_some() || !report.unchecked.is_empty()) {
        return format!("{tests}{cached}; not everything was checked");
    }
    format!("{tests}{cached}; {}, {workable} workable", text::count(report.findings.len(), "finding"))
}

fn title(finding: &Finding) -> String {
    text::headline(&format!("{} {} {}", finding.rule, finding.location(), finding.title), 600)
}

/// Those that this run did not fix, and that the owner has not refused.
fn likely_crashes(report: &RepoReport, outcomes: &[Outcome]) -> String {
    const MOST: usize = 10;
    let is_fixed = |finding: &Finding| {
        outcomes.iter().any(|outcome| outcome.finding.id == finding.id && outcome.result == Ending::Merged)
    };
    let is_open = |finding: &&Finding| {
        finding.is_likely_crash && !is_fixed(finding) && !matches!(finding.why_not, Some(WhyNot::Unwanted(_)))
    };
    let mut crashes = report.findings.iter().filter(is_open);
    let mut lines: String = crashes.by_ref().take(MOST).map(listed).collect();
    let further = crashes.count();
    if further > 0 {
        lines += &format!("`greenkeep findings` lists {further} more that are likely to crash.\n");
    }
    lines
}

fn listed(finding: &Finding) -> String {
    let mut state = match &finding.why_not {
        Some(why) => {
            style(format!("not workable: {}", text::one_line(&why.to_string(), LONGEST_REASON))).yellow()
        }
        None => style("workable".to_owned()).green(),
    }
    .to_string();
    state.extend(finding.remedy().map(|remedy| format!("\n{}", advice(&remedy))));
    let mut title = title(finding);
    if finding.is_likely_crash {
        title += &format!(" {}", style("(a likely crash)").red());
    }
    format!("{}  {:10}  {title}\n{}", style(&finding.id).dim(), finding.kind, output::indented(&state, 26))
}

fn outcome(outcome: &Outcome, is_dry: bool) -> String {
    let result = style(outcome.result).bold();
    let result = match outcome.result {
        Ending::Merged | Ending::Proposed => result.green(),
        Ending::Failed | Ending::Parked => result.red(),
        _ => result.yellow(),
    };
    let mut details = String::new();
    details.extend(outcome.url.iter().map(|url| format!("{}\n", text::printable(url))));
    details
        .extend(outcome.reason.iter().map(|reason| format!("{}\n", text::one_line(reason, LONGEST_REASON))));
    details.extend(outcome.remedy.iter().map(|remedy| format!("{}\n", advice(remedy))));
    if let (Some(diff), Some(_)) = (&outcome.diff, &outcome.commit_message) {
        details += &format!("\n{}\n{}", output::diff(diff), output::checks(&outcome.checks));
        if is_dry {
            details +=
                &format!("\n{}\n", style("This was a dry run: only a temporary clone has the change.").dim());
        }
    }
    let heading = match outcome.batch.only() {
        Some(finding) => title(finding),
        None => text::headline(&format!("{} {}", outcome.batch.rules(), outcome.batch.title()), 600),
    };
    format!("{result} {heading}\n{}", output::indented(&details, 2))
}

fn why_nothing(report: &RepoReport) -> String {
    if report.findings.is_empty() && report.unchecked.is_empty() {
        return "Nothing to fix.\n".to_owned();
    }
    if report.findings.is_empty() {
        return "No findings in what was checked.\n".to_owned();
    }
    format!("Nothing was fixed; `greenkeep findings` lists every finding.\n{}", waiting(&report.findings))
}

/// The findings that wait, by the step that unblocks them, each group with its first finding as the example.
fn waiting(findings: &[Finding]) -> String {
    let mut groups = BTreeMap::<Step, Vec<(&Finding, &WhyNot)>>::new();
    for finding in findings {
        let Some(why_not) = &finding.why_not else { continue };
        groups.entry(why_not.remedy(finding).step).or_default().push((finding, why_not));
    }
    let mut lines = String::new();
    for group in groups.values() {
        let (finding, why_not) = group[0];
        let such_as = if group.len() > 1 { ", such as" } else { ":" };
        let example = text::one_line(&format!("{} {}", finding.rule, finding.location()), 200);
        let reason = text::one_line(&why_not.to_string(), LONGEST_REASON);
        lines += &format!("  {} waiting{such_as} {example}: {reason}\n", group.len());
        lines += &format!("    {}\n", advice(&why_not.remedy(finding)));
    }
    lines
}

fn advice(remedy: &Remedy) -> String {
    format!("{} {}", style("next:").cyan(), text::one_line(&remedy.text, LONGEST_REASON))
}
