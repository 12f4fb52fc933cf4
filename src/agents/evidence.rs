//! An agent's change must keep to its brief, and hold one new report, its own mark and only added notes.

use anyhow::Result;

use super::scope::Scope;
use super::{Assignment, Measured, Report, Status, Trend};
use crate::pipeline::gate::{Case, GateReport, SourceChecks, could_not_run, outcome, passed};
use crate::work::{Change, CheckResult, FileChange, Verdict};

impl SourceChecks for Assignment {
    fn is_record(&self, path: &str) -> bool {
        self.agent.is_record(path)
    }

    /// These need only the diff.
    fn before_tests(&self, case: &Case, report: &mut GateReport) -> Result<()> {
        let written = Report::in_change(case.change, &self.agent);
        let is_unfinished = written.is_some_and(|(_, written)| written.header.status != Status::Done);
        if is_unfinished || !self.agent.brief.is_measured() {
            report.does_not_apply("measurement");
        }
        let scope = Scope::of(&self.agent, case.workspace.checkout())?;
        report.add_all(decide(self, case.change, |path| scope.refusal(path)));
        Ok(())
    }
}

fn decide(
    assignment: &Assignment,
    change: &Change,
    refusal: impl Fn(&str) -> Option<&'static str>,
) -> Vec<CheckResult> {
    let agent = &assignment.agent;
    let Some((report_path, report)) = Report::in_change(change, agent) else {
        return vec![CheckResult::new("report", Verdict::Reject, "the run left no report")];
    };
    let status = report.header.status;
    let mut breaches = Vec::new();
    for file in &change.files {
        let why = if file.path == report_path || file.path == agent.queue_path {
            None
        } else if file.path == agent.notes_path {
            (!only_grows(file)).then_some("may only be added to")
        } else if status != Status::Done {
            Some("is changed by a run that did not finish its target")
        } else {
            refusal(&file.path)
        };
        breaches.extend(why.map(|why| format!("{} {why}", file.path)));
    }
    if !marks_only_its_target(assignment, change, &report) {
        breaches.push(format!("{} must mark this target alone", agent.queue_path));
    }

    let mut checks =
        vec![outcome("brief", Verdict::Reject, breaches, "the change keeps to the agent's brief")];
    checks.push(match status {
        Status::Blocked => CheckResult::new("report", Verdict::Draft, format!("blocked: {}", report.title)),
        Status::Done | Status::Rejected => passed("report", report_path),
    });
    if agent.brief.is_measured() && status == Status::Done {
        checks.push(measurement(report.header.measured));
    }
    checks.extend(report.complaints().map(|line| passed("commands", line)));
    checks
}

fn only_grows(file: &FileChange) -> bool {
    let before = file.before.as_deref().unwrap_or_default();
    file.after.as_ref().is_some_and(|after| after.starts_with(before))
}

fn marks_only_its_target(assignment: &Assignment, change: &Change, report: &Report) -> bool {
    let queue = change.file(&assignment.agent.queue_path);
    let marked = queue.map(|file| file.after.as_deref().unwrap_or_default());
    let expected = assignment.queue_after(report);
    // git may turn the line ends.
    marked.map(|text| text.replace('\r', "")) == expected.map(|text| text.replace('\r', ""))
}

fn measurement(measured: Option<Measured>) -> CheckResult {
    const NAME: &str = "measurement";
    match measured {
        Some(Measured::Compared(Trend::Better)) => passed(NAME, "better, beyond the noise"),
        Some(Measured::Compared(Trend::Same)) => passed(NAME, "no change beyond the noise"),
        Some(Measured::Compared(Trend::Worse)) => CheckResult::new(NAME, Verdict::Reject, "worse"),
        Some(Measured::Failed) | None => could_not_run(NAME, "the base commit cannot be measured"),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::agents::{Agent, Files, Header, scaffold};
    use crate::work::Author;

    /// The verdict on a sound run of page-speed, once `spoil` has had its change.
    fn verdict(status: Status, measured: Measured, spoil: impl FnOnce(&mut Vec<FileChange>)) -> Verdict {
        let root = tempfile::tempdir().unwrap();
        scaffold(root.path(), "page-speed").unwrap();
        let agent = Arc::new(Agent::load(Files::OnDisk(root.path()), "page-speed").unwrap());
        let assignment = agent.assignments().remove(0);
        let header =
            Header { agent: agent.name.clone(), target: "/".into(), status, measured: Some(measured) };
        let report = Report { header, title: "Title".into(), facts: String::new(), account: String::new() };
        let ticked = agent.queue.as_ref().unwrap().ticked(assignment.target.as_ref().unwrap());
        let mut files = vec![
            file("agents/page-speed/runs/new.md", None, &report.render()),
            file(&agent.notes_path, Some("old\n"), "old\nnew\n"),
            file(&agent.queue_path, Some(""), &ticked),
            file("index.html", Some("a"), "b"),
        ];
        spoil(&mut files);
        let change = Change {
            files,
            diff: String::new(),
            tree: String::new(),
            author: Author::Unknown,
            pull_text: Default::default(),
        };
        let checks = decide(&assignment, &change, |path| path.starts_with("agents/").then_some("is closed"));
        checks.iter().map(|check| check.verdict).min().unwrap()
    }

    fn file(path: &str, before: Option<&str>, after: &str) -> FileChange {
        FileChange {
            path: path.into(),
            before: before.map(Into::into),
            after: Some(after.into()),
            non_text: None,
        }
    }

    #[test]
    fn each_part_of_the_record_is_checked() {
        let better = Measured::Compared(Trend::Better);
        assert_eq!(verdict(Status::Done, better, |_| {}), Verdict::Merge);
        let spoilers: [fn(&mut Vec<FileChange>); 6] = [
            |files| drop(files.remove(0)),
            |files| files[1].after = Some("new\n".into()),
            |files| drop(files.remove(2)),
            |files| files[2].after.as_mut().unwrap().push_str("- [x] /other\n"),
            |files| files.push(file("agents/page-speed/runs/second.md", None, "")),
            |files| files.push(file("agents/page-speed/runs/old.md", Some("a"), "b")),
        ];
        for (number, spoil) in spoilers.into_iter().enumerate() {
            assert_eq!(verdict(Status::Done, better, spoil), Verdict::Reject, "{number}");
        }
        assert_eq!(verdict(Status::Done, Measured::Compared(Trend::Worse), |_| {}), Verdict::Reject);
        assert_eq!(verdict(Status::Done, Measured::Failed, |_| {}), Verdict::Draft);
        assert_eq!(verdict(Status::Blocked, better, |files| files.truncate(2)), Verdict::Draft);
        assert_eq!(verdict(Status::Blocked, better, |files| drop(files.remove(2))), Verdict::Reject);
    }
}
