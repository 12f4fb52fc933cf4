//! Tries a project's bumps as one change, and takes out those that hold the others back.

use anyhow::Result;

use super::batches::Job;
use super::context::Context;
use super::gate::GateReport;
use super::patcher::{self, Patch};
use super::publish::Publish;
use super::source::WorkSource;
use super::{attempts, ending};
use crate::base::failure::Failure;
use crate::work::{Batch, Change, CheckResult, Finding, Outcome, Verdict};

/// What becomes of a batch that does not go out as it is.
#[derive(Default)]
pub struct Split {
    pub jobs: Vec<Job>,
    /// Updates that no test speaks for, each with the checks that say so.
    pub waiting: Vec<(Finding, GateReport)>,
}

enum Trial {
    Judged(Box<Change>, Box<GateReport>),
    NotMade(String),
}

struct Culprit {
    finding: Finding,
    cause: Cause,
}

enum Cause {
    /// What the gate holds against it.
    Checks(Vec<CheckResult>),
    /// Its new version does not go with that of another member.
    Clash,
    /// Only a trial of its own can tell.
    Unknown,
}

/// `None` if the batch was published. A split counts against none of its findings.
pub fn attempt(
    context: &Context,
    source: &dyn WorkSource,
    publish: &mut dyn Publish,
    outcome: &mut Outcome,
) -> Result<Option<Split>> {
    let batch = &outcome.batch.clone();
    let try_out = |batch: &Batch| try_out(context, source, batch);
    let trial = try_out(batch)?;
    let verdict = trial.verdict();
    let culprits = if verdict == Verdict::Merge { Vec::new() } else { culprits(batch, &trial, try_out)? };
    let opens_pull = verdict > Verdict::Draft || verdict == Verdict::Draft && batch.kind.rules().opens_drafts;
    let is_all_alike = culprits.len() == batch.findings().len();
    let reason = trial.reason();
    if let Trial::Judged(change, report) = trial
        && (verdict == Verdict::Merge || opens_pull && is_all_alike)
    {
        publish.begin(context, batch)?;
        return ending::pass(context, publish, &change, *report, outcome).map(|()| None);
    }
    tracing::info!(
        "{}: the bumps do not pass together, so they are tried apart: {reason}",
        context.workspace.checkout().source.name
    );
    publish.set_aside(batch, &format!("its bumps are tried in smaller batches: {reason}"))?;

    let mut rest = batch.findings().to_vec();
    rest.retain(|finding| culprits.iter().all(|culprit| culprit.finding.id != finding.id));
    let mut split = Split { jobs: Vec::from_iter(Batch::new(rest).map(Job::from)), ..Split::default() };
    let mut for_a_person = Vec::new();
    for Culprit { finding, cause } in culprits {
        match cause {
            Cause::Clash => split.jobs.push(Job::Alone(Box::new(finding))),
            // It goes first, since nothing is tried once the rest has landed.
            _ if verdict == Verdict::Reject => split.jobs.insert(0, Job::Alone(Box::new(finding))),
            Cause::Checks(checks) if !opens_pull => {
                let mut report = GateReport::starting_at(Verdict::Merge);
                report.add_all(checks);
                split.waiting.push((finding, report));
            }
            Cause::Checks(_) | Cause::Unknown => for_a_person.push(finding),
        }
    }
    split.jobs.extend(Batch::new(for_a_person).map(Job::from));
    Ok(Some(split))
}

/// At least one member of a batch that cannot merge.
fn culprits(batch: &Batch, trial: &Trial, try_out: impl Fn(&Batch) -> Result<Trial>) -> Result<Vec<Culprit>> {
    let named = match trial {
        Trial::Judged(_, report) => blamed(batch, report),
        Trial::NotMade(why) => Vec::from_iter(unresolvable(batch, why)),
    };
    if !named.is_empty() {
        return Ok(named);
    }
    // What holds both halves in the same words has nothing to do with any one package.
    if let (Trial::Judged(_, report), Some([front, back])) = (trial, batch.halves())
        && report.verdict() > Verdict::Reject
        && try_out(&front)?.reason() == report.reason()
        && try_out(&back)?.reason() == report.reason()
    {
        let culprit = |finding: &Finding| Culprit {
            finding: finding.clone(),
            cause: Cause::Checks(report.checks().to_vec()),
        };
        return Ok(batch.findings().iter().map(culprit).collect());
    }
    let finding = bisect(batch, |half| Ok(try_out(half)?.verdict() <= trial.verdict()))?;
    Ok(vec![Culprit { finding, cause: Cause::Unknown }])
}

/// The member whose new version the resolver names. Of several, one gives way: the others may take it along.
fn unresolvable(batch: &Batch, why: &str) -> Option<Culprit> {
    let words: Vec<&str> = why.split([' ', ',']).map(|word| word.trim_end_matches('.')).collect();
    let is_named = |finding: &&Finding| {
        let spellings = finding
            .bump()
            .map(|bump| [format!("{}=={}", bump.from.name, bump.to), bump.target().to_string()]);
        spellings.into_iter().flatten().any(|spelling| words.contains(&spelling.as_str()))
    };
    let named: Vec<&Finding> = batch.findings().iter().filter(is_named).collect();
    let cause = if named.len() > 1 { Cause::Clash } else { Cause::Unknown };
    named.last().map(|&finding| Culprit { finding: finding.clone(), cause })
}

fn try_out(context: &Context, source: &dyn WorkSource, batch: &Batch) -> Result<Trial> {
    let workspace = context.workspace;
    tracing::info!("{}: {}", workspace.checkout().source.name, batch.title());
    workspace.trail.enter(&format!("{}-1", batch.id));
    match patcher::patch_bumps(context, batch) {
        Ok(Patch::Made(change)) => {
            let report = attempts::judge(context, source, batch, &change)?;
            Ok(Trial::Judged(Box::new(change), Box::new(report)))
        }
        Ok(Patch::Refused(why) | Patch::Blocked(why)) => Ok(Trial::NotMade(why)),
        Ok(_) => anyhow::bail!("a bump is either made or refused"),
        // One of them needs a release that is too young.
        Err(error) if error.is_postponed() => Ok(Trial::NotMade(format!("{error:#}"))),
        Err(error) => Err(error),
    }
}

impl Trial {
    fn verdict(&self) -> Verdict {
        match self {
            Self::Judged(_, report) => report.verdict(),
            Self::NotMade(_) => Verdict::Reject,
        }
    }

    fn reason(&self) -> String {
        match self {
            Self::Judged(_, report) => report.reason(),
            Self::NotMade(why) => why.clone(),
        }
    }
}

/// The findings whose own package a check names as a cause of the verdict, each with those checks.
fn blamed(batch: &Batch, report: &GateReport) -> Vec<Culprit> {
    let mut blamed = Vec::new();
    for finding in batch.findings() {
        let is_own = |package: &str| finding.bump().is_some_and(|bump| bump.from.name == package);
        let own = report
            .blame
            .iter()
            .filter(|(package, check)| is_own(package) && check.verdict == report.verdict());
        let checks: Vec<CheckResult> = own.map(|(_, check)| check.clone()).collect();
        if !checks.is_empty() {
            blamed.push(Culprit { finding: finding.clone(), cause: Cause::Checks(checks) });
        }
    }
    blamed
}

/// Halves a bad batch down to one finding. A back half is taken to be bad if its front half is not.
fn bisect(batch: &Batch, mut is_bad: impl FnMut(&Batch) -> Result<bool>) -> Result<Finding> {
    let mut suspects = batch.clone();
    while let Some([front, back]) = suspects.halves() {
        suspects = if is_bad(&front)? { front } else { back };
    }
    Ok(suspects.first().clone())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::pipeline::gate::tests::change;
    use crate::work::{Bump, Kind, Pin, Subject};

    /// Bumps of `p0`, `p1` and so on, from 1.0 to 1.1.
    fn batch(size: usize) -> Batch {
        let finding = |number: usize| {
            let from = Pin { name: format!("p{number}"), version: "1.0".parse().unwrap() };
            let to = "1.1".parse().unwrap();
            let bump = Bump { from, to, fixes: Vec::new(), min_age_days: 0, crosses_major: false };
            Finding::new("repo", Kind::Vulnerable, "", &[&number.to_string()], Subject::Package(Some(bump)))
        };
        Batch::new((0..size).map(finding).collect()).unwrap()
    }

    fn judged(verdict: Verdict) -> Trial {
        let mut report = GateReport::starting_at(Verdict::Merge);
        report.add(CheckResult::new("tests", verdict, verdict.to_string()));
        Trial::Judged(Box::new(change(&[])), Box::new(report))
    }

    #[test]
    fn one_culprit_among_forty_is_found_in_six_trials() {
        let batch = batch(40);
        for bad in batch.findings() {
            let trials = Cell::new(0);
            let try_out = |half: &Batch| {
                trials.set(trials.get() + 1);
                let has_it = half.findings().iter().any(|member| member.id == bad.id);
                Ok(judged(if has_it { Verdict::Reject } else { Verdict::Merge }))
            };
            let [found] = &culprits(&batch, &judged(Verdict::Reject), try_out).unwrap()[..] else { panic!() };
            assert_eq!(found.finding.id, bad.id);
            assert!(trials.get() <= 6);
        }
    }

    #[test]
    fn a_draft_that_is_about_no_package_keeps_the_batch_whole() {
        let found = culprits(&batch(5), &judged(Verdict::Draft), |_| Ok(judged(Verdict::Draft)));
        assert_eq!(found.unwrap().len(), 5);
    }

    #[test]
    fn the_resolvers_own_words_name_the_culprit() {
        let batch = batch(3);
        let named = |why| {
            let Culprit { finding, cause } = unresolvable(&batch, why)?;
            Some((finding.bump()?.from.name.clone(), matches!(cause, Cause::Clash)))
        };
        assert_eq!(named("p0==1.0 needs p1<1.1, and you require p1==1.1."), Some(("p1".into(), false)));
        assert_eq!(named("p0==1.1 needs p2==1.0.5, and you require p2==1.1"), Some(("p2".into(), true)));
        assert_eq!(named("xp0==1.1 and p1==1.1.2 do not build"), None);
    }
}
