//! Runs pip-audit. Its exit code says little: 0 may mean that it skipped everything, and 1 that it crashed.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::super::tools::Tools;
use super::normalized;
use crate::base::failure::Outage;
use crate::base::process::{Cmd, Pass, Status};
use crate::base::text;
use crate::toolchain::packages::Audits;
use crate::work::{Advisory, Pin};

const PINNED: &str = "pip-audit==2.10.1";
/// That release needs it, whatever the machine's default is.
const PYTHON: &str = ">=3.10";

#[derive(Deserialize)]
struct Report {
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    version: Option<String>,
    vulns: Option<Vec<Vulnerability>>,
    skip_reason: Option<String>,
}

#[derive(Deserialize)]
struct Vulnerability {
    id: String,
    aliases: BTreeSet<String>,
    description: String,
    fix_versions: Vec<String>,
}

/// Unlike a requirements file, a `pylock.toml` may hold several versions of a package. Nothing is built.
pub fn run(tools: &Tools, pins: &BTreeSet<Pin>) -> Result<Audits> {
    let python = tools.program("pip-audit", PINNED, Some(PYTHON))?.with_file_name("python");
    tracing::debug!("pip-audit is started for {}", text::count(pins.len(), "package"));
    let folder = crate::base::private::tempdir()?;
    let list = toml::to_string(&json!({"lock-version": "1.0", "packages": pins}))?;
    fs_err::write(folder.path().join("pylock.toml"), list)?;
    let output = Cmd::new(python)
        .args(["-I", "-c", include_str!("audit.py")])
        .pass(Pass::Named(&["PIP_AUDIT_*"]))
        .cwd(folder.path())
        .args(["--locked", ".", "--cache-dir=cache", "--format=json", "--output=stdout"])
        .args(["--desc=on", "--aliases=on", "--progress-spinner=off"])
        .run()?;
    match (serde_json::from_slice(&output.stdout), &output.status) {
        (Ok(report), _) => {
            let mut audits = audits(&report, pins);
            rate(
                &mut audits,
                &fs_err::read_to_string(folder.path().join("severities.jsonl")).unwrap_or_default(),
            );
            Ok(audits)
        }
        (Err(_), Status::Exited(1) | Status::TimedOut) => {
            let complaint = output.complaint();
            let cause = complaint.lines().last().unwrap_or_default();
            Err(Outage::error("the advisory service", format!("pip-audit: {}", text::one_line(cause, 300))))
        }
        (Err(_), _) => bail!("pip-audit {}", output.complaint()),
    }
}

/// Each line has a severity, and the names of its advisory. A word such as `high` goes before a CVSS vector.
fn rate(audits: &mut Audits, lines: &str) {
    let mut ratings: Vec<(String, BTreeSet<String>)> =
        lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    ratings.sort_by_key(|(severity, _)| severity.len());
    for advisory in audits.values_mut().flatten().flatten() {
        let rating = ratings.iter().find(|(_, names)| advisory.names().any(|name| names.contains(name)));
        advisory.severity = rating.map(|(severity, _)| text::one_line(severity, 120));
    }
}

fn audits(report: &Report, pins: &BTreeSet<Pin>) -> Audits {
    let audit = |pin: &Pin| {
        let named = || report.dependencies.iter().filter(|audited| normalized(&audited.name) == pin.name);
        let is_pin = |audited: &&Dependency| {
            audited.version.as_ref().and_then(|version| version.parse().ok()).as_ref() == Some(&pin.version)
        };
        if let Some(found) = named().find(is_pin).and_then(|audited| audited.vulns.as_ref()) {
            return Ok(advisories(found));
        }
        // What follows the colon names the package again.
        let reason = named().find_map(|audited| audited.skip_reason.as_deref()?.split(':').next());
        let reason = text::one_line(reason.unwrap_or("pip-audit left it out"), 200);
        let knows_none = report.dependencies.iter().all(|audited| audited.vulns.is_none());
        let hint = "; behind a mirror, set PIP_AUDIT_VULNERABILITY_SERVICE=osv";
        Err(if knows_none && pins.len() > 1 && reason.contains("not found on PyPI") {
            reason + hint
        } else {
            reason
        })
    };
    pins.iter().map(|pin| (pin.clone(), audit(pin))).collect()
}

/// pip-audit lists a flaw twice if two databases know it.
fn advisories(found: &[Vulnerability]) -> Vec<Advisory> {
    let mut advisories: Vec<Advisory> = Vec::new();
    for it in found {
        let advisory = Advisory {
            id: text::one_line(&it.id, 40),
            aliases: it.aliases.clone(),
            summary: text::headline(&it.description, 300),
            severity: None,
            fixed_in: it.fix_versions.iter().filter_map(|version| version.parse().ok()).collect(),
        };
        match advisories.iter_mut().find(|known| known.is_among(std::slice::from_ref(&advisory))) {
            Some(known) => {
                known.aliases.extend(advisory.aliases.into_iter().chain([advisory.id]));
                known.fixed_in.extend(advisory.fixed_in);
            }
            None => advisories.push(advisory),
        }
    }
    advisories.sort_by(|a, b| a.id.cmp(&b.id));
    advisories
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::packages::Lock;

    #[test]
    fn a_package_that_was_skipped_or_left_out_is_never_clean() {
        let report = json!({"dependencies": [
            {"name": "a", "version": "1", "vulns": []},
            {"name": "a", "skip_reason": "Dependency not found on PyPI and could not be audited: a (2)"},
        ]});
        let lock = Lock::of(&["a 1.0", "a 2", "b 1"]);
        let pins = lock.packages.into_iter().map(|it| it.pin).collect();
        let audits = audits(&serde_json::from_value(report).unwrap(), &pins);
        let said: Vec<_> =
            audits.values().map(|it| it.as_ref().map(Vec::len).map_err(String::as_str)).collect();
        let skipped = "Dependency not found on PyPI and could not be audited";
        assert_eq!(said, [Ok(0), Err(skipped), Err("pip-audit left it out")]);
    }
}
