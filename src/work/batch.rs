use serde::Serialize;

use super::{Finding, Kind};
use crate::base::text;

/// The findings that one change fixes. It gets one branch, one pull request and one place in the budget.
///
/// Its JSON is the list of its findings.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Batch {
    /// A batch of one has its finding's id. Any other's depends only on the ids of its findings.
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub kind: Kind,
    findings: Vec<Finding>,
}

impl Batch {
    pub fn of_one(finding: &Finding) -> Self {
        Self { id: finding.id.clone(), kind: finding.kind, findings: vec![finding.clone()] }
    }

    /// The findings must be of one kind. `None` if there is none.
    pub fn new(findings: Vec<Finding>) -> Option<Self> {
        let first = findings.first()?;
        if findings.len() == 1 {
            return Some(Self::of_one(first));
        }
        let mut ids: Vec<&str> = findings.iter().map(|finding| finding.id.as_str()).collect();
        ids.sort_unstable();
        Some(Self { id: text::short_hash(ids), kind: first.kind, findings })
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn first(&self) -> &Finding {
        &self.findings[0]
    }

    /// The finding of a batch of one.
    pub fn only(&self) -> Option<&Finding> {
        (self.findings.len() == 1).then(|| self.first())
    }

    /// `None` for a batch of one.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let (front, back) = self.findings.split_at(self.findings.len().div_ceil(2));
        Some([Self::new(front.to_vec())?, Self::new(back.to_vec())?])
    }

    /// Its distinct rules. Security fixes have one each, which is their advisory.
    pub fn rules(&self) -> String {
        let mut rules: Vec<&str> = Vec::new();
        for finding in &self.findings {
            if !rules.contains(&finding.rule.as_str()) {
                rules.push(&finding.rule);
            }
        }
        text::list(rules, 3)
    }

    pub fn title(&self) -> String {
        let packages: Option<Vec<&str>> =
            self.findings.iter().map(|finding| Some(finding.bump()?.from.name.as_str())).collect();
        match (self.only(), packages) {
            (Some(finding), _) => finding.title.clone(),
            (None, Some(packages)) => format!("bump {}", text::list(packages, 3)),
            (None, None) => format!("{} findings, such as {}", self.findings.len(), self.first().title),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::Subject;

    fn batch(names: &str) -> Batch {
        let finding = |name| Finding::new("repo", Kind::Lint, "F401", &[name], Subject::Published);
        Batch::new(names.split(' ').map(finding).collect()).unwrap()
    }

    #[test]
    fn a_batch_of_one_has_its_findings_id_and_any_other_an_id_of_its_own() {
        assert_eq!(batch("a").id, batch("a").first().id);
        assert_eq!(batch("a b").id, batch("b a").id);
        assert_ne!(batch("a b").id, batch("a").id);
        assert_ne!(batch("a b").id, batch("a b c").id);
    }

    #[test]
    fn a_batch_of_security_fixes_names_each_advisory_and_package() {
        let fix = |(name, advisory): (&str, &str)| {
            let bump = crate::work::Bump {
                from: crate::work::Pin { name: name.to_owned(), version: "1.0.0".parse().unwrap() },
                to: "1.1.0".parse().unwrap(),
                fixes: Vec::new(),
                min_age_days: 0,
                crosses_major: false,
            };
            Finding::new("repo", Kind::Vulnerable, advisory, &[name], Subject::Package(Some(bump)))
        };
        let fixes = Batch::new([("alpha", "CVE-1"), ("beta", "CVE-2")].map(fix).into()).unwrap();
        assert_eq!([fixes.rules(), fixes.title()], ["CVE-1, CVE-2", "bump alpha, beta"]);
        assert_eq!(batch("a b").rules(), "F401");
    }

    #[test]
    fn halving_loses_no_finding_and_ends_at_one() {
        let [front, back] = batch("a b c").halves().unwrap();
        assert_eq!([front.id, back.id], [batch("a b").id, batch("c").id]);
        assert!(batch("c").halves().is_none());
    }
}
