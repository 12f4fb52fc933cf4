//! Holds a `greenkeep/*` branch to its base branch's policy, from git's objects alone. None of its code runs.

use clap::ValueEnum;

use super::branch::{Branch, Commit};
use crate::config::{Category, Policy};
use crate::pipeline::gate::GateReport;
use crate::pipeline::gate::every_change::policy;
use crate::pipeline::gate::{lines, outcome, passed};
use crate::work::{CheckResult, Evidence, Kind, Scope, Verdict};
use crate::{git, toolchain};

pub const PREFIX: &str = "greenkeep/";

const TRAILERS: [&str; 3] = ["Greenkeep-Finding", "Greenkeep-Kind", "Greenkeep-Category"];

/// What a branch says that it is.
#[derive(PartialEq)]
struct Declared {
    kind: Kind,
    category: Option<Category>,
}

pub fn not_ours(name: &str) -> GateReport {
    let mut report = GateReport::starting_at(Verdict::Merge);
    report.add(passed("branch", format!("{name} is not one of greenkeep's")));
    report
}

pub fn judge(branch: &Branch) -> GateReport {
    let mut report = GateReport::starting_at(Verdict::Merge);
    let claim = claim(&branch.name, &branch.commits);
    let scope = claim.as_ref().ok().map(|claim| claim.kind.rules().scope);
    report.add(policy::check(&branch.change, &branch.policy, |path| is_uncounted(scope, path)));
    match claim {
        Err(fault) => report.add(CheckResult::new("trailers", Verdict::Reject, fault)),
        Ok(claim) => {
            report.add(passed("trailers", format!("its kind is {}", claim.kind)));
            if let Some(category) = claim.category {
                report.add(category_check(category, &branch.policy));
            }
            report.add(required_tests(&claim, branch));
        }
    }
    report
}

/// As at the gate, size limits spare a bump's lock, and an agent's report, notes and queue.
fn is_uncounted(scope: Option<Scope>, path: &str) -> bool {
    match scope {
        Some(Scope::Lock) => crate::toolchain::may_hold_pins(path),
        Some(Scope::Brief) => path.starts_with("agents/") && path.ends_with(".md"),
        _ => false,
    }
}

/// A person may add commits with no trailers. They are held to the same policy.
fn claim(name: &str, commits: &[Commit]) -> Result<Declared, String> {
    let is_ours = |commit: &&Commit| {
        git::is_greenkeep(&commit.author, &commit.email)
            || TRAILERS.iter().any(|key| commit.trailer(key).is_some())
    };
    let claims = commits.iter().filter(is_ours).map(|commit| claim_of(name, commit));
    let mut claims = claims.collect::<Result<Vec<_>, _>>()?;
    claims.dedup();
    match claims.len() {
        0 | 1 => claims.pop().ok_or_else(|| format!("no commit has a {} trailer", TRAILERS[0])),
        _ => Err("its commits disagree on the kind or the category".to_owned()),
    }
}

fn claim_of(name: &str, commit: &Commit) -> Result<Declared, String> {
    let [finding, kind, category] =
        TRAILERS.map(|key| commit.trailer(key).ok_or_else(|| format!("{} has no {key} trailer", commit.id)));
    let finding = finding?;
    let kind = kind?;
    let category = category?;
    if name.strip_prefix(PREFIX) != Some(finding) {
        return Err(format!("{} is for the finding {finding}, and the branch is {name}", commit.id));
    }
    let kind = Kind::from_str(kind, false).map_err(|_| format!("{kind} is not a kind of finding"))?;
    let evidence = kind.rules().evidence;
    let category = if evidence.contains(&Evidence::CategoryTests) {
        let known = Category::OF_TICKETS.into_iter().find(|known| known.to_string() == category);
        Some(known.ok_or_else(|| format!("{category} is not a category of tickets"))?)
    } else {
        evidence.contains(&Evidence::Reproduction).then_some(Category::Bug)
    };
    Ok(Declared { kind, category })
}

fn category_check(category: Category, policy: &Policy) -> CheckResult {
    let fault = match policy.max_level(category) {
        _ if !policy.is_enabled(category) => Some(format!("the policy does not enable {category}")),
        Some(level) if level < Verdict::Draft => Some(format!("the `max_level` of {category} is {level}")),
        _ => None,
    };
    outcome("category", Verdict::Reject, fault, format!("{category} is enabled"))
}

fn required_tests(claim: &Declared, Branch { change, policy, .. }: &Branch) -> CheckResult {
    let is_required = claim.kind.rules().scope == Scope::NewTests
        || claim.category.is_some_and(|category| policy.requires_repro_test(category));
    let mut tests = change.files.iter().filter(|file| toolchain::looks_like_any_test(&file.path));
    match tests.find(|file| lines::added(file).iter().any(|(_, line)| !line.trim().is_empty())) {
        Some(file) => passed("tests", format!("it adds to {}", file.path)),
        None if is_required => {
            CheckResult::new("tests", Verdict::Reject, "it must add a test, and adds none")
        }
        None => passed("tests", "none is required"),
    }
}
