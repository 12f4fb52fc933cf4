use serde::{Deserialize, Serialize};

use super::{Finding, Kind, Pin, Version};
use crate::base::mask;

/// What and where a finding was when it was seen. Edits can change its id, and this finds it again.
///
/// It is stored in markers and in the state, so fields may only be added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub kind: Kind,
    pub rule: String,
    pub title: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    /// The commit that `path` and `line` refer to, if that is known.
    pub commit: Option<String>,
    /// The release that a bump goes to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<Pin>,
    /// The advisories that no bump fixes. Empty in a record that has them only in its title.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advisories: Vec<String>,
}

impl Origin {
    pub fn of(finding: &Finding, commit: &str) -> Self {
        Self {
            kind: finding.kind,
            rule: finding.rule.clone(),
            title: mask::apply(&finding.title),
            path: finding.path.clone(),
            line: finding.line,
            commit: Some(commit.to_owned()),
            release: finding.bump().map(|bump| bump.target()),
            advisories: finding.advisories.clone(),
        }
    }

    /// For a record that names a bump's release only in its title: `bump idna from 3.4 to 3.7`, or npm's
    /// `bump ms@2.1.2 to 2.1.3`.
    pub fn with_release_from_title(self) -> Self {
        let words: Vec<&str> = self.title.split_whitespace().collect();
        let release = match (self.kind, &words[..]) {
            (Kind::Vulnerable | Kind::Outdated, ["bump", name, "from", _, "to", version, ..]) => {
                version.parse().ok().map(|version| Pin { name: (*name).to_owned(), version })
            }
            (Kind::Vulnerable | Kind::Outdated, ["bump", from, "to", version, ..]) => {
                let pin = from.rsplit_once('@').zip(Version::semver(version));
                pin.map(|((name, _), version)| Pin { name: name.to_owned(), version })
            }
            _ => None,
        };
        Self { release, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::{Bump, Scheme, Subject};

    #[test]
    fn a_title_tells_the_release_and_its_ecosystem() {
        for (scheme, name) in [(Scheme::Pep440, "a"), (Scheme::Semver, "a"), (Scheme::Semver, "@scope/a")] {
            let from = Pin { name: name.to_owned(), version: scheme.version("1.0.0").unwrap() };
            let to = scheme.version("1.1.0").unwrap();
            let bump = Bump { from, to, fixes: Vec::new(), min_age_days: 0, crosses_major: false };
            let title = bump.to_string();
            let finding = Finding::new("repo", Kind::Outdated, "deps", &[], Subject::Package(Some(bump)));
            let origin = Origin::of(&Finding { title, ..finding }, "commit");
            assert_eq!(Origin { release: None, ..origin.clone() }.with_release_from_title(), origin);
        }
    }
}
