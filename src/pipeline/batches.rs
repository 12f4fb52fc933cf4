//! Decides which findings share a change: a tool's exact or known-safe fixes of one rule, within the policy's limits,
//! or a project's bumps of one kind.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;

use super::context::Context;
use super::gate::{self, Case, GateReport, Preview, lines};
use super::patcher;
use super::publish::Published;
use super::publisher::History;
use crate::base::text;
use crate::config::Limits;
use crate::work::{Batch, Change, Finding, Proof};

/// Keeps the description and the marker of a pull request well within a forge's limit.
const MOST_MEMBERS: usize = 50;
/// With fewer, a look at all the fixes together would lose as much as it can save.
const FEWEST_AT_ONCE: usize = 3;

/// A piece of a visit's work.
#[derive(Debug)]
pub enum Job {
    /// A finding that gets a change of its own.
    Alone(Box<Finding>),
    /// A tool's fixes of one rule, from which a batch is yet to be gathered.
    Gather(Vec<Finding>),
    Batch(Batch),
}

/// The workable findings as jobs. The fixes of one rule in one project take the place of the first of them.
pub fn jobs(context: &Context, findings: &[Finding], published: &Published) -> Result<VecDeque<Job>> {
    let mut workable: Vec<&Finding> = findings.iter().filter(|finding| finding.why_not.is_none()).collect();
    // A draft for a new major must not take the run's one place from the fixes that can merge.
    workable.sort_by_key(|finding| !(finding.kind.rules().urgent && patcher::can_batch(finding)));
    let mut jobs = VecDeque::new();
    let mut placed = BTreeSet::new();
    for &finding in &workable {
        if placed.contains(&finding.id) {
            continue;
        }
        // What already has a pull request stays as it is, so that the same one is brought up to date.
        if let Some(batch) = open_batch(finding, &workable, &published.history) {
            placed.extend(batch.findings().iter().map(|member| member.id.clone()));
            jobs.push_back(Job::from(batch));
            continue;
        }
        // After a rejected attempt the tool would only make the same fix again.
        if !patcher::can_batch(finding) || !context.state.strikes(&finding.id)?.reasons.is_empty() {
            jobs.push_back(Job::Alone(Box::new(finding.clone())));
            continue;
        }
        let of_its_rule = jobs.iter_mut().find_map(|job| match job {
            Job::Gather(fixes) if is_alike(&fixes[0], finding) => Some(fixes),
            _ => None,
        });
        match of_its_rule {
            Some(fixes) => fixes.push(finding.clone()),
            None => jobs.push_back(Job::Gather(vec![finding.clone()])),
        }
    }
    Ok(jobs)
}

fn is_alike(one: &Finding, other: &Finding) -> bool {
    one.kind == other.kind && topic(one) == topic(other) && one.project == other.project
}

/// What the members of a batch have in common. A bump's rule is its advisory, so its kind stands in.
pub fn topic(finding: &Finding) -> &str {
    if finding.kind.is_bump() { finding.kind.rules().name } else { &finding.rule }
}

/// The batch of the finding's open pull request, if all its findings are still workable.
fn open_batch(finding: &Finding, workable: &[&Finding], history: &History) -> Option<Batch> {
    let own = history.open_pulls().find(|own| own.marker.covers(&finding.id))?;
    let member = |id: &str| workable.iter().find(|finding| finding.id == id).map(|&finding| finding.clone());
    Batch::new(own.marker.findings().into_iter().map(member).collect::<Option<_>>()?)
}

impl From<Batch> for Job {
    fn from(batch: Batch) -> Self {
        match batch.only() {
            Some(finding) => Self::Alone(Box::new(finding.clone())),
            None => Self::Batch(batch),
        }
    }
}

/// The fixes of one rule, sorted by what their source alone shows.
#[derive(Default)]
pub struct Gathered {
    pub batch: Option<Batch>,
    /// Those for which the batch had no room.
    pub rest: Vec<Finding>,
    /// Those that need more proof than a batch gets.
    pub alone: Vec<Finding>,
    pub held: Vec<(Finding, Box<GateReport>)>,
}

/// Looks at one fix after another until the batch is full. It runs no test, and counts down `previews_left`.
pub fn gather(
    context: &Context,
    history: &History,
    fixes: Vec<Finding>,
    previews_left: &mut usize,
) -> Result<Gathered> {
    if fixes[0].kind.is_bump() {
        return Ok(gather_bumps(history, fixes));
    }
    if let Some(gathered) = gather_at_once(context, history, &fixes, previews_left)? {
        return Ok(gathered);
    }
    let mut gathered = Gathered::default();
    let mut filling = Filling::new(&context.policy.limits);
    for finding in fixes {
        let most_members = history.most_members_with(&finding.id).unwrap_or(MOST_MEMBERS);
        if *previews_left == 0 || !filling.may_take(&finding, most_members) {
            gathered.rest.push(finding);
            continue;
        }
        *previews_left -= 1;
        let (change, preview) = preview(context, &Batch::of_one(&finding))?;
        let extent = Extent::of(&change);
        match preview {
            Preview::Held(report) => gathered.held.push((finding, report)),
            Preview::Undecided => gathered.alone.push(finding),
            Preview::Provable(proof) if filling.has_room_for(&extent, proof) => {
                filling.add(finding, extent, proof, most_members);
            }
            Preview::Provable(_) => gathered.rest.push(finding),
        }
    }
    gathered.batch = Batch::new(filling.members);
    Ok(gathered)
}

/// Often every fix of a rule is exact, which one look at them all shows. `None` if it does not.
fn gather_at_once(
    context: &Context,
    history: &History,
    fixes: &[Finding],
    previews_left: &mut usize,
) -> Result<Option<Gathered>> {
    context.workspace.reset()?;
    let mut filling = Filling::new(&context.policy.limits);
    let mut rest = Vec::new();
    for finding in fixes {
        let most_members = history.most_members_with(&finding.id).unwrap_or(MOST_MEMBERS);
        if filling.members.len() == *previews_left || !filling.may_take(finding, most_members) {
            rest.push(finding.clone());
            continue;
        }
        let Some(extent) = Extent::estimate(context, finding)? else { return Ok(None) };
        if filling.has_room_for(&extent, Proof::Exact) {
            filling.add(finding.clone(), extent, Proof::Exact, most_members);
        } else {
            rest.push(finding.clone());
        }
    }
    let Some(batch) = Batch::new(filling.members).filter(|batch| batch.findings().len() >= FEWEST_AT_ONCE)
    else {
        return Ok(None);
    };
    if !matches!(preview(context, &batch)?, (_, Preview::Provable(Proof::Exact))) {
        return Ok(None);
    }
    *previews_left -= batch.findings().len();
    Ok(Some(Gathered { batch: Some(batch), rest, ..Gathered::default() }))
}

/// Only a trial can tell which bumps go together, so all are taken, unless CI has halved them before.
fn gather_bumps(history: &History, mut bumps: Vec<Finding>) -> Gathered {
    let most = bumps.iter().filter_map(|finding| history.most_members_with(&finding.id)).min();
    let rest = bumps.split_off(most.unwrap_or(MOST_MEMBERS).clamp(1, bumps.len()));
    Gathered { batch: Batch::new(bumps), rest, ..Gathered::default() }
}

fn preview(context: &Context, batch: &Batch) -> Result<(Change, Preview)> {
    let Context { workspace, baseline, projects, policy, models, .. } = *context;
    tracing::debug!("previewing the fix of {}", text::count(batch.findings().len(), "finding"));
    workspace.reset()?;
    let change = patcher::patch_batch(context, batch)?;
    let preview = gate::preview(&Case {
        workspace,
        baseline,
        projects,
        policy,
        models,
        kind: batch.kind,
        findings: batch.findings(),
        change: &change,
        source_checks: None,
    })?;
    Ok((change, preview))
}

/// What one fix adds to a batch.
struct Extent {
    /// Names the fixed text. Several findings may have the same fix.
    result: String,
    lines: usize,
}

impl Extent {
    fn of(change: &Change) -> Self {
        Self { result: change.tree.clone(), lines: change.files.iter().map(lines::changed).sum() }
    }

    /// From the linter's bare edits, which starts no process. Tidying and formatting may add to them.
    fn estimate(context: &Context, finding: &Finding) -> Result<Option<Self>> {
        let Some(diagnostic) = finding.diagnostic() else { return Ok(None) };
        let before = context.workspace.checkout().read(&diagnostic.path)?.unwrap_or_default();
        Ok(diagnostic.fixed(&before).map(|after| Self {
            result: text::short_hash([&diagnostic.path, &after]),
            lines: lines::changed_between(&before, &after),
        }))
    }
}

/// A batch while it is gathered.
struct Filling<'a> {
    limits: &'a Limits,
    members: Vec<Finding>,
    most_members: usize,
    /// Members share one proof, since a fix that needs no test may lie on a line that the others' proof would miss.
    proof: Option<Proof>,
    paths: BTreeSet<String>,
    results: BTreeSet<String>,
    lines: usize,
}

impl<'a> Filling<'a> {
    fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            members: Vec::new(),
            most_members: MOST_MEMBERS,
            proof: None,
            paths: BTreeSet::new(),
            results: BTreeSet::new(),
            lines: 0,
        }
    }

    /// What can be told before the fix is made. The first is always taken: the gate says if it is too large.
    fn may_take(&self, finding: &Finding, most_members: usize) -> bool {
        if self.members.is_empty() {
            return true;
        }
        let is_new_file = finding.path.as_ref().is_some_and(|path| !self.paths.contains(path));
        self.members.len() < self.most_members.min(most_members)
            && self.lines < self.limits.max_diff_lines
            && self.paths.len() + usize::from(is_new_file) <= self.limits.max_files_changed
            && !self.members.iter().any(|member| patcher::collide(member, finding))
    }

    fn has_room_for(&self, extent: &Extent, proof: Proof) -> bool {
        let fits = self.lines + self.further_lines(extent) <= self.limits.max_diff_lines;
        self.members.is_empty() || fits && self.proof == Some(proof)
    }

    fn add(&mut self, finding: Finding, extent: Extent, proof: Proof, most_members: usize) {
        self.lines += self.further_lines(&extent);
        self.results.insert(extent.result);
        self.paths.extend(finding.path.clone());
        self.proof = Some(proof);
        self.most_members = self.most_members.min(most_members);
        self.members.push(finding);
    }

    fn further_lines(&self, extent: &Extent) -> usize {
        if self.results.contains(&extent.result) { 0 } else { extent.lines }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::gate::tests::change;
    use crate::work::{Kind, Subject};

    /// Each fix is a file, the line that it adds there, and its proof. Returns the indexes of those that are taken.
    fn taken(limits: &Limits, most_members: usize, fixes: &[(&str, &str, Proof)]) -> Vec<usize> {
        let mut filling = Filling::new(limits);
        let mut taken = Vec::new();
        for (index, &(path, text, proof)) in fixes.iter().enumerate() {
            let mut finding =
                Finding::new("repo", Kind::Lint, "X1", &[&index.to_string()], Subject::Published);
            finding.path = Some(path.to_owned());
            let extent =
                Extent::of(&Change { tree: format!("{path} {text}"), ..change(&[(path, "", text)]) });
            if filling.may_take(&finding, most_members) && filling.has_room_for(&extent, proof) {
                filling.add(finding, extent, proof, most_members);
                taken.push(index);
            }
        }
        taken
    }

    #[test]
    fn a_batch_keeps_to_the_policys_files_and_lines_and_to_one_proof() {
        let limits = Limits { max_files_changed: 2, max_diff_lines: 4, ..Limits::default() };
        let exact = |path, text| (path, text, Proof::Exact);
        let files = [exact("a", "1\n"), exact("b", "2\n"), exact("c", "3\n"), exact("a", "4\n")];
        assert_eq!(taken(&limits, MOST_MEMBERS, &files), [0, 1, 3]);
        assert_eq!(taken(&limits, 2, &files), [0, 1]);

        let lines =
            [exact("a", "1\n2\n3\n"), exact("a", "1\n2\n3\n"), exact("a", "4\n5\n"), exact("a", "6\n")];
        assert_eq!(taken(&limits, MOST_MEMBERS, &lines), [0, 1, 3]);

        let proofs = [exact("a", "1\n"), ("a", "2\n", Proof::KnownSafe), exact("a", "3\n")];
        assert_eq!(taken(&limits, MOST_MEMBERS, &proofs), [0, 2]);
    }
}
