//! The hidden last line of greenkeep's issues and pull requests, from which the state can be rebuilt.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::awaited::Awaited;
use super::ci::Expected;
use super::reviews::Reviewed;
use super::{HandOver, body};
use crate::work::{Author, Kind, Origin, Proof, Verdict};

const START: &str = "<!-- greenkeep ";
const END: &str = " -->";
/// Any release may change what the gate accepts.
pub const GATE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Later versions may add fields, and earlier ones pass over them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    /// The id of the finding, or of the batch.
    pub finding: String,
    pub kind: Kind,
    /// The findings of a batch. Empty for a batch of one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// Lets a decline or a revert hold the finding under a later id too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// When the attempts were last counted, or the branch last pushed.
    pub at: Timestamp,
    pub attempts: u32,
    /// What models cost for this finding, by local day.
    #[serde(default)]
    pub cost_usd: BTreeMap<Date, f64>,
    /// Why each rejected attempt was. For a batch, why CI failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejections: Vec<String>,
    /// Why greenkeep closed this itself. Without it, closed means that a person said no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<String>,
    /// Why this waits for a person. On an issue, it means parked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_person: Option<String>,
    /// What that person can do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// On the issue whose parking rested the repository: the head at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rests_at: Option<String>,
    /// On a pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gated: Option<Gated>,
    /// On a pull request that a person has asked to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<Reviewed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub finding: String,
    pub origin: Origin,
}

/// What the gate judged. Only this commit on this base may be merged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gated {
    pub verdict: Verdict,
    /// Of the gate that gave the verdict. Empty in the markers of 0.1.
    #[serde(default)]
    pub gate_version: String,
    pub base: String,
    pub head: String,
    pub author: Author,
    pub ci: Expected,
    #[serde(default)]
    pub awaited: Awaited,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_queued: bool,
    /// Its proof needed none of the repository's tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_untested: bool,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "known_proof")]
    pub proof: Option<Proof>,
}

/// A later version's new kind of proof must not make the whole marker unreadable.
fn known_proof<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Proof>, D::Error> {
    Ok(serde_json::from_value(serde_json::Value::deserialize(deserializer)?).ok())
}

impl Gated {
    pub fn is_from_another_gate(&self) -> bool {
        self.gate_version != GATE_VERSION
    }
}

impl Marker {
    pub fn new(finding: &str, kind: Kind) -> Self {
        Self {
            finding: finding.to_owned(),
            kind,
            members: Vec::new(),
            category: None,
            origin: None,
            at: crate::state::now(),
            attempts: 0,
            cost_usd: BTreeMap::new(),
            rejections: Vec::new(),
            withdrawn: None,
            needs_person: None,
            remedy: None,
            rests_at: None,
            gated: None,
            reviewed: None,
        }
    }

    pub fn handed_over(self, why: &HandOver) -> Self {
        let needs_person = Some(body::brief(&why.to_string()));
        Self { needs_person, remedy: Some(body::brief(&why.remedy())), ..self }
    }

    /// Whether it is about several findings.
    pub fn is_batch(&self) -> bool {
        !self.members.is_empty()
    }

    /// The ids of the findings that it is about.
    pub fn findings(&self) -> Vec<&str> {
        if self.is_batch() {
            self.members.iter().map(|member| member.finding.as_str()).collect()
        } else {
            vec![&self.finding]
        }
    }

    pub fn covers(&self, finding: &str) -> bool {
        self.findings().contains(&finding)
    }

    /// `None` unless this is a batch's marker.
    pub fn origin_of_member(&self, finding: &str) -> Option<Origin> {
        self.members.iter().find(|member| member.finding == finding).map(|member| member.origin.clone())
    }

    /// Trust the result only if greenkeep's own user wrote the body.
    pub fn read(body: &str) -> Option<Self> {
        body.lines().rev().find_map(|line| serde_json::from_str(payload(line)?).ok())
    }

    /// The body with this as its only marker.
    pub fn stamp(&self, body: &str) -> String {
        let kept: Vec<&str> = body.lines().filter(|line| payload(line).is_none()).collect();
        let mut json = serde_json::to_string(self).expect("a marker is plain data");
        // These occur only inside strings. Escaped, they can neither end the comment nor mention anyone.
        for (active, escaped) in [("<", r"\u003c"), (">", r"\u003e"), ("@", r"\u0040"), ("#", r"\u0023")] {
            json = json.replace(active, escaped);
        }
        json = json
            .replace('!', r"\u0021")
            .replace('/', r"\u002f")
            .replace("H-", r"H\u002d")
            .replace("h-", r"h\u002d");
        format!("{}\n\n{START}{json}{END}", kept.join("\n").trim_end())
    }
}

fn payload(line: &str) -> Option<&str> {
    line.trim().strip_prefix(START)?.strip_suffix(END)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Markers stay on forges for ever, so this one must always be read.
    #[test]
    fn the_first_format_is_read_even_with_fields_from_a_later_one() {
        let body = concat!(
            r#"<!-- greenkeep {"finding":"0123456789ab","kind":"lint","at":"2026-12-25T20:53:06Z","attempts":2,"#,
            r#""cost_usd":{"2026-12-25":0.25},"later":1,"gated":{"verdict":"merge","base":"b","head":"h","#,
            r#""author":{"model":{"name":"m","prompt_hash":"p"}},"ci":"maybe","proof":"later"}} -->"#,
        );
        let Marker { attempts, cost_usd, gated, .. } = Marker::read(body).unwrap();
        let gated = gated.unwrap();
        assert_eq!((attempts, cost_usd.values().sum(), gated.verdict), (2, 0.25, Verdict::Merge));
        assert!(gated.is_from_another_gate());
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_reason_survives_a_browsers_edit_and_stays_inert(
            reason in r"(-->|<!-- greenkeep |@all|closes #1|GH-2|!3|\n/close|\r|\\|\PC){0,12}",
        ) {
            let marker = Marker { rejections: vec![reason], ..Marker::new("0123456789ab", Kind::Lint) };
            let body = marker.stamp(&Marker::new("older", Kind::Bug).stamp("Text."));
            let (text, hidden) = body.split_once(START).unwrap();
            prop_assert_eq!(text, "Text.\n\n");
            let json = hidden.strip_suffix(END).unwrap();
            prop_assert!(!json.contains(['\n', '\r', '>', '@', '#', '!', '/']) && !json.contains("GH-"));
            let edited = format!("{}\r\n\r\nA bot's addition.", body.replace('\n', "\r\n"));
            prop_assert_eq!(Marker::read(&edited), Some(marker));
        }
    }
}
