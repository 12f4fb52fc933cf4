//! Tells the known vulnerabilities that greenkeep will fix by itself from those that it cannot.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Item, ItemSource};
use crate::state::{Cause, KnownFinding, PullStatus, State};
use crate::work::{Kind, Step};

/// A fix that was within reach for this long, and has not merged, is not going to.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default)]
pub struct Vulnerabilities {
    /// Those that greenkeep cannot fix, oldest first. Each title names the fixed version, if there is one.
    pub stuck: Vec<Item>,
    /// The repositories in which a fix waits for its turn or its checks.
    pub under_way: Vec<String>,
}

enum Outlook {
    /// The owner has ignored it, or its fix has merged since it was last seen.
    Settled,
    UnderWay,
    Stuck(Item),
}

impl Vulnerabilities {
    pub fn read(state: &State) -> Result<Self> {
        let mut all = Self::default();
        for finding in state.present_findings_of(Kind::Vulnerable)? {
            match outlook(state, &finding)? {
                Outlook::Settled => {}
                Outlook::UnderWay => all.under_way.push(finding.repo),
                Outlook::Stuck(item) => {
                    let place = finding.path.map(|path| format!(" in {path}")).unwrap_or_default();
                    all.stuck.push(Item {
                        reason: format!("{}{place}: {}", finding.rule, item.reason),
                        id: finding.id,
                        repo: finding.repo,
                        title: finding.title,
                        since: finding.first_seen,
                        ..item
                    });
                }
            }
        }
        Ok(all)
    }
}

fn outlook(state: &State, finding: &KnownFinding) -> Result<Outlook> {
    let holds = state.holds(Some(&finding.repo))?;
    if holds.iter().any(|hold| hold.cause == Cause::Ignored && hold.is_inherited_by(finding)) {
        return Ok(Outlook::Settled);
    }
    if let Some(hold) = holds.iter().find(|hold| hold.finding == finding.id) {
        let item = Item::of_hold(hold, finding.title.clone());
        return Ok(match hold.cause {
            Cause::Ignored => Outlook::Settled,
            Cause::WeakTests => {
                Outlook::Stuck(Item { remedy: finding.remedy.clone().or(item.remedy), ..item })
            }
            _ => Outlook::Stuck(item),
        });
    }
    let mut is_in_flight = false;
    if let Some(pull) = state.pulls_for(&finding.id)?.first() {
        match pull.status {
            PullStatus::Merged if pull.closed_at >= Some(finding.last_seen) => return Ok(Outlook::Settled),
            PullStatus::NeedsPerson => return Ok(Outlook::Stuck(Item::of_pull(pull))),
            status => is_in_flight = status == PullStatus::InFlight,
        }
    }
    let searches = state.searches(&finding.repo)?;
    let is_queued =
        searches.kinds.get(&finding.kind).is_some_and(|search| search.queued.contains(&finding.id));
    let (reason, remedy) = match &finding.why_not {
        Some(why_not) if !is_queued && !is_in_flight => (why_not.clone(), finding.remedy.clone()),
        _ if Timestamp::now().duration_since(finding.first_seen) > LONGEST_WAIT => (
            "its fix has not merged in over a week".to_owned(),
            Some(Step::FixByHand.remedy("update the package by hand")),
        ),
        _ => return Ok(Outlook::UnderWay),
    };
    Ok(Outlook::Stuck(Item {
        id: finding.id.clone(),
        repo: finding.repo.clone(),
        title: finding.title.clone(),
        reason,
        remedy,
        url: None,
        since: finding.first_seen,
        source: ItemSource::Finding,
    }))
}
