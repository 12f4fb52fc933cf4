//! What the checks found out about one change.

use serde::Serialize;

use super::code::Compared;
use super::mutation::Trial;
use crate::toolchain::TestRun;
use crate::work::{CheckResult, EXACT_CHECK, Proof, THROWAWAY_CHECK, Verdict};

/// The gate's answer, with its evidence. Its JSON holds the verdict, the checks and the proof.
#[derive(Serialize)]
pub struct GateReport {
    verdict: Verdict,
    checks: Vec<CheckResult>,
    /// Only of a change that is not held.
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
    /// Tests that failed through no clear fault of the change. Then the attempt does not count.
    #[serde(skip)]
    pub flaky: Vec<String>,
    /// Mutants that no test caught.
    #[serde(skip)]
    pub survivors: Vec<String>,
    /// What the checks hold against single packages, so that a batch of bumps can go on without those.
    #[serde(skip)]
    pub blame: Vec<(String, CheckResult)>,
    /// The traced suite on the changed tree, if it ran and broke nothing. It can be the next baseline.
    #[serde(skip)]
    pub suite: Option<TestRun>,
    /// A rejection that another attempt must not try to get round.
    #[serde(skip)]
    pub is_final: bool,
    /// It is held, and no run of the tests could add to that.
    #[serde(skip)]
    pub is_settled: bool,
    /// It is held, and the right tests would have it merge.
    #[serde(skip)]
    pub tests_could_prove: bool,
    /// Of the module that new tests are for, in percent: before them, and with them.
    #[serde(skip)]
    pub coverage_gain: Option<[f64; 2]>,
    #[serde(skip)]
    pub(super) compared: Option<Compared>,
    /// Required checks that found that they do not apply to this change.
    #[serde(skip)]
    inapplicable: Vec<&'static str>,
}

impl GateReport {
    pub fn starting_at(verdict: Verdict) -> Self {
        Self {
            verdict,
            checks: Vec::new(),
            proof: None,
            flaky: Vec::new(),
            survivors: Vec::new(),
            blame: Vec::new(),
            suite: None,
            is_final: false,
            is_settled: false,
            tests_could_prove: false,
            coverage_gain: None,
            compared: None,
            inapplicable: Vec::new(),
        }
    }

    /// The only way to change the verdict, which can only go down.
    pub fn add(&mut self, check: CheckResult) {
        self.verdict = self.verdict.min(check.verdict);
        self.checks.push(check);
        self.proof = self.proof.filter(|_| self.verdict > Verdict::Draft);
    }

    /// Names what the checks amount to. It raises no verdict.
    pub fn set_proof(&mut self, proof: Proof) {
        self.proof = Some(proof).filter(|_| self.verdict > Verdict::Draft);
    }

    pub fn proof(&self) -> Option<Proof> {
        self.proof
    }

    pub fn add_all(&mut self, checks: impl IntoIterator<Item = CheckResult>) {
        for check in checks {
            self.add(check);
        }
    }

    pub fn add_trial(&mut self, trial: Trial) {
        self.add(trial.check);
        self.survivors.extend(trial.survivors);
    }

    /// How a required check says that it has nothing to judge in this change. It is then not listed.
    pub fn does_not_apply(&mut self, check: &'static str) {
        self.inapplicable.push(check);
    }

    /// A check that did not report, or said that it does not apply, has passed nothing.
    pub fn proof_without_tests(&self) -> Option<Proof> {
        let mut passed = self.checks.iter().filter(|check| check.verdict == Verdict::Merge);
        passed.find_map(|check| match &check.name[..] {
            EXACT_CHECK => Some(Proof::Exact),
            THROWAWAY_CHECK => Some(Proof::Compared),
            _ => None,
        })
    }

    pub fn needs_no_test(&self) -> bool {
        self.proof_without_tests().is_some()
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }

    /// What the checks that decided the verdict said.
    pub fn reason(&self) -> String {
        let deciding = self.checks.iter().filter(|check| check.verdict == self.verdict);
        deciding.map(|check| format!("{}: {}", check.name, check.detail)).collect::<Vec<_>>().join("; ")
    }

    /// Holds the change for each of these checks that has said nothing.
    pub(super) fn require<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        // Slow checks are left out once a change is held, since they could not raise its verdict.
        if self.verdict <= Verdict::Draft {
            return;
        }
        for name in names {
            let has_reported = self.checks.iter().any(|check| check.name == name);
            if !has_reported && !self.inapplicable.contains(&name) {
                let detail = "this check is required and gave no result, so the change cannot merge";
                self.add(CheckResult::new(name, Verdict::Draft, detail));
            }
        }
    }
}
