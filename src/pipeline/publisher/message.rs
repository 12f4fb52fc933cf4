use crate::base::{mask, text};
use crate::pipeline::gate::GateReport;
use crate::services::forge::text::{plain, title};
use crate::work::{Batch, Change, Finding};

/// A longer subject gives way to one that only names the rule and the place.
const LONGEST_SUBJECT: usize = 100;

pub fn commit_message(batch: &Batch, change: &Change, report: &GateReport) -> String {
    let line = |words: &str, width| plain(&text::one_line(&mask::apply(words), width));
    let rules = batch.kind.rules();
    let subject = title(&subject(batch, change.pull_text.title.as_deref(), report));
    let planner = change.pull_text.planner.as_ref();
    let evidence =
        report.checks().iter().map(|check| format!("\n  {}: {}", check.name, line(&check.detail, 800)));
    let describe = |finding: &Finding| {
        let words = format!("{} {} {}", finding.rule, finding.location(), finding.title);
        format!("Finding: {}\n", line(&words, 400))
    };
    format!(
        "{}\n\n{}{}Patched by: {}\n{}Gate: {}{}\n\n\
         Greenkeep-Finding: {}\nGreenkeep-Kind: {}\nGreenkeep-Category: {}\n",
        subject,
        batch.findings().iter().map(describe).collect::<String>(),
        planner
            .map(|planner| format!("Planned by: {}\n", line(&planner.to_string(), 200)))
            .unwrap_or_default(),
        line(&change.author.to_string(), 200),
        report.proof().map(|proof| format!("Proof: {}\n", proof.in_words())).unwrap_or_default(),
        report.verdict(),
        evidence.collect::<String>(),
        batch.id,
        rules.name,
        line(change.pull_text.category.as_deref().unwrap_or(rules.name), 40),
    )
}

/// Also the pull request's title, by which a revert is recognised. `given` is the patcher's own.
fn subject(batch: &Batch, given: Option<&str>, report: &GateReport) -> String {
    let commit_type = batch.kind.rules().commit_type;
    match given {
        // An agent's title opens with its tag, and not with a commit type.
        Some(title) if title.starts_with('[') => return format!("{commit_type}: {title}"),
        Some(title) => return title.to_owned(),
        None => {}
    }
    let path = batch.first().path.as_deref();
    if let (Some(module), Some([from, to])) = (path, report.coverage_gain) {
        return format!("{commit_type}: raise the coverage of {module} from {from}% to {to}%");
    }
    let rules = batch.rules();
    let whole = format!("{commit_type}: {rules}: {}", batch.title());
    if whole.chars().count() <= LONGEST_SUBJECT {
        return whole;
    }
    match (batch.only(), path) {
        (None, _) => format!("{commit_type}: {rules} in {} places", batch.findings().len()),
        (Some(finding), _) if let Some(bump) = finding.bump() => format!("{commit_type}: {rules}: {bump}"),
        (Some(_), Some(path)) => format!("{commit_type}: {rules} in {path}"),
        (Some(_), None) => whole,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::{Kind, Subject, Verdict};

    #[test]
    fn a_subject_is_never_cut_and_new_tests_give_their_result() {
        let finding = |kind, rule, title: &str| Finding {
            path: Some("app/handlers.py".to_owned()),
            title: title.to_owned(),
            ..Finding::new("repo", kind, rule, &[title], Subject::Published)
        };
        let mut report = GateReport::starting_at(Verdict::Merge);
        let short = finding(Kind::Lint, "B904", "Raise with `from`");
        let long = finding(Kind::Lint, "B904", &"many words ".repeat(10));
        assert_eq!(subject(&Batch::of_one(&short), None, &report), "fix: B904: Raise with `from`");
        assert_eq!(subject(&Batch::of_one(&long), None, &report), "fix: B904 in app/handlers.py");
        assert_eq!(subject(&Batch::new(vec![long, short]).unwrap(), None, &report), "fix: B904 in 2 places");

        report.coverage_gain = Some([0.0, 93.0]);
        assert_eq!(
            subject(&Batch::of_one(&finding(Kind::Untested, "coverage", "add tests")), None, &report),
            "test: raise the coverage of app/handlers.py from 0% to 93%"
        );
    }
}
