use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::{Bump, Diagnostic, Kind, Remedy, WhyNot, Worth};
use crate::base::text;

/// How many of a finding's twins may have been fixed or added since it had some former id.
const MOST_CHANGED_TWINS: u32 = 8;

#[derive(Debug, Clone)]
pub struct Finding {
    /// Stable across runs, and across edits elsewhere in the file.
    pub id: String,
    /// What the id is a hash of.
    pub id_parts: Vec<String>,
    /// The folder of the project in which it is worked, such as `backend`, or `.` for the top. It is no part of
    /// the id. `None` for a finding that is known only from its pull request.
    pub project: Option<String>,
    pub kind: Kind,
    pub rule: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    /// A likely bug or a security risk, as opposed to style.
    pub serious: bool,
    /// Only lint findings differ in it.
    pub worth: Worth,
    /// The code raises an error whenever it runs, so the owner is told even if no fix can be proven.
    pub is_likely_crash: bool,
    /// The ids of the advisories that no bump fixes, if it is about such. The first is also its rule.
    pub advisories: Vec<String>,
    /// No test runs its line, and it looks as if its fix is exact or can get throwaway tests.
    pub needs_no_test: bool,
    pub subject: Subject,
    /// Set when the finding cannot be worked now.
    pub why_not: Option<WhyNot>,
}

/// What a finder hands to its patcher and its checks.
#[derive(Debug, Clone)]
pub enum Subject {
    /// Known only from its pull request. It is reported, and never patched.
    Published,
    Lint(Diagnostic),
    /// `None` for a vulnerable package that has no release to go to.
    Package(Option<Bump>),
    Untested(Box<super::UncoveredCode>),
    Readiness(super::MissingMetadata),
    Bug(Box<super::Bug>),
    /// A ticket, or an agent's target. Its source of work keeps the details, by the finding's id.
    Assigned,
}

impl Finding {
    /// `repository` is the checkout's identity. `identity` tells this finding from others of its rule.
    pub fn new(repository: &str, kind: Kind, rule: &str, identity: &[&str], subject: Subject) -> Self {
        let parts = [repository, kind.rules().name, rule].into_iter().chain(identity.iter().copied());
        let id_parts: Vec<String> = parts.map(str::to_owned).collect();
        Self {
            id: text::short_hash(&id_parts),
            id_parts,
            project: None,
            kind,
            rule: rule.to_owned(),
            path: None,
            line: None,
            title: String::new(),
            serious: false,
            worth: Worth::Cosmetic,
            is_likely_crash: false,
            advisories: Vec::new(),
            needs_no_test: false,
            subject,
            why_not: None,
        }
    }

    /// The ids that it or a twin had if its file had one of these names, or if there were more or fewer twins.
    pub fn former_ids(&self, paths: &BTreeSet<String>) -> Vec<String> {
        let Some((last, start)) = self.id_parts.split_last() else { return Vec::new() };
        let mut endings = vec![last.clone()];
        // Twins share their former ids, so the first speaks for all.
        if self.kind == Kind::Lint
            && let Some(Ok(twins)) = last.strip_prefix("1 of ").map(str::parse::<u32>)
        {
            let counts = twins.saturating_sub(MOST_CHANGED_TWINS)..=twins + MOST_CHANGED_TWINS;
            endings = counts
                .flat_map(|count| (1..=count).map(move |index| format!("{index} of {count}")))
                .collect();
        }
        let mut ids = Vec::new();
        for path in paths {
            for ending in &endings {
                let parts = start.iter().chain([ending]);
                ids.push(text::short_hash(
                    parts.map(|part| if self.path.as_ref() == Some(part) { path } else { part }),
                ));
            }
        }
        ids
    }

    /// The id that 0.1 gave to several advisories, which held only the first.
    pub fn id_by_first_advisory(&self) -> Option<String> {
        let further = self.advisories.len().checked_sub(1).filter(|&further| further > 0)?;
        Some(text::short_hash(&self.id_parts[..self.id_parts.len() - further]))
    }

    pub fn order(&self) -> (u8, Reverse<Worth>) {
        let rules = self.kind.rules();
        let pays_for_looks = self.worth <= Worth::Cosmetic && self.lacks_linter_fix();
        (if self.serious && !pays_for_looks { rules.serious_order } else { rules.order }, Reverse(self.worth))
    }

    /// Whether it is a lint finding that only a model can fix.
    pub fn lacks_linter_fix(&self) -> bool {
        self.diagnostic().is_some_and(|diagnostic| diagnostic.fix.is_none())
    }

    /// Whether its fix will most likely be a pull request that waits for a person.
    pub fn may_go_to_the_owner(&self) -> bool {
        self.worth == Worth::Danger && self.lacks_linter_fix()
    }

    pub fn bump(&self) -> Option<&Bump> {
        if let Subject::Package(bump) = &self.subject { bump.as_ref() } else { None }
    }

    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        if let Subject::Lint(diagnostic) = &self.subject { Some(diagnostic) } else { None }
    }

    /// Keeps the first reason given.
    pub fn hold(&mut self, why_not: WhyNot) {
        self.why_not.get_or_insert(why_not);
    }

    /// What would make it workable, if it is not.
    pub fn remedy(&self) -> Option<Remedy> {
        self.why_not.as_ref().map(|why_not| why_not.remedy(self))
    }

    /// `src/tags.py:3`, or as much of it as there is.
    pub fn location(&self) -> String {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => format!("{path}:{line}"),
            (path, _) => path.clone().unwrap_or_default(),
        }
    }
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Public<'a> {
            id: &'a str,
            project: Option<&'a str>,
            kind: Kind,
            rule: &'a str,
            path: Option<&'a str>,
            line: Option<u32>,
            title: &'a str,
            likely_crash: bool,
            has_tool_fix: bool,
            workable: bool,
            why_not: Option<String>,
            remedy: Option<Remedy>,
        }
        Public {
            id: &self.id,
            project: self.project.as_deref(),
            kind: self.kind,
            rule: &self.rule,
            path: self.path.as_deref(),
            line: self.line,
            title: &self.title,
            likely_crash: self.is_likely_crash,
            has_tool_fix: self.bump().is_some()
                || self.diagnostic().is_some_and(|diagnostic| diagnostic.fix.is_some()),
            workable: self.why_not.is_none(),
            why_not: self.why_not.as_ref().map(WhyNot::to_string),
            remedy: self.remedy(),
        }
        .serialize(serializer)
    }
}
