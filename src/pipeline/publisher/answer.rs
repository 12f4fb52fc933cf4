//! Ends a round of review: it records the answer, pushes the revision, posts the answer, and counts the round.
//!
//! A run that is killed before the push leaves the round to be done again. After it, the next run only finishes.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::branch::Pushed;
use super::marker::GATE_VERSION;
use super::reviews::Reviewed;
use super::{Gated, HandOver, Marker, OwnPull, PERSON_PUSHED, Publisher, Submission, body};
use crate::base::{mask, text};
use crate::git::Checkout;
use crate::services::forge::text::{inline, prose};
use crate::services::forge::{PullState, Remark, Thread};
use crate::state::{Event, EventKind};
use crate::work::Verdict;

/// How many times a model answers the reviews of one pull request.
pub const MOST_ROUNDS: u32 = 3;
const TAG: &str = "<!-- greenkeep answers ";

/// What came of a round.
pub enum Reply<'a> {
    /// With the model's words.
    Revised(&'a Submission<'a>, &'a str),
    /// The model's words.
    Unchanged(&'a str),
    /// Why greenkeep has no revision.
    Failed(&'a str),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The ids of the remarks that it is to.
    remarks: Vec<String>,
    /// Markdown.
    text: String,
    revision: Option<Gated>,
}

impl Publisher<'_> {
    /// Returns false, and says nothing, if a person has closed the pull request or pushed to it meanwhile.
    pub fn answer(
        &mut self,
        checkout: &Checkout,
        own: &mut OwnPull,
        remarks: &[Remark],
        reply: &Reply,
    ) -> Result<bool> {
        let mut revision = None;
        if let Reply::Revised(Submission { change, report, commit_message, .. }, _) = reply {
            let head = checkout.commit_as(&self.forge.commit_email()?, change, commit_message)?;
            revision = own.marker.gated.clone().map(|earlier| Gated {
                verdict: report.verdict().min(Verdict::Propose),
                gate_version: GATE_VERSION.to_owned(),
                base: checkout.head.clone(),
                head,
                author: change.author.clone(),
                ..earlier
            });
        }
        if !self.record_answer(own, remarks, reply, revision.clone())? {
            return Ok(false);
        }
        if let Some(revision) = revision
            && self.push(checkout, &own.marker.finding, &revision.head)? == Pushed::BranchIsTaken
        {
            self.drop_answer(own)?;
            self.put_off_revision(own, PERSON_PUSHED)?;
            return Ok(false);
        }
        self.send_answer(own)?;
        Ok(true)
    }

    /// Answers with no model and no clone.
    pub fn turn_down(&mut self, own: &mut OwnPull, remarks: &[Remark], reason: &str) -> Result<()> {
        if self.record_answer(own, remarks, &Reply::Failed(reason), None)? {
            self.send_answer(own)?;
        }
        Ok(())
    }

    /// Sees to the answer that a run which was cut short has left, if there is one.
    pub fn finish_answer(&mut self, own: &mut OwnPull) -> Result<()> {
        let Some(answer) = own.reviewed().unsent else { return Ok(()) };
        match answer.revision {
            Some(revision) if !self.was_pushed(own, &revision.head)? => self.drop_answer(own),
            _ => self.send_answer(own),
        }
    }

    /// The forge's list of commits lags behind a push, and the tip misses one that a person has built on.
    fn was_pushed(&self, own: &OwnPull, commit: &str) -> Result<bool> {
        Ok(self.remote_tip(&own.marker.finding)?.as_deref() == Some(commit)
            || self.forge.pull_commits(own.pull.number)?.iter().any(|known| known.sha == commit))
    }

    /// Returns false if the pull request is no longer open.
    fn record_answer(
        &mut self,
        own: &mut OwnPull,
        remarks: &[Remark],
        reply: &Reply,
        revision: Option<Gated>,
    ) -> Result<bool> {
        self.reload(own)?;
        if own.pull.state != PullState::Open {
            return Ok(false);
        }
        let reviewed = own.reviewed();
        let answer = Answer {
            remarks: remarks.iter().map(|remark| remark.id.clone()).collect(),
            text: words(reply, reviewed.rounds + 1),
            revision,
        };
        let marker = Marker {
            reviewed: Some(Reviewed { unsent: Some(answer), ..reviewed }),
            cost_usd: self.state.spent_for(&own.marker.finding)?,
            ..own.marker.clone()
        };
        self.update_marker(own, marker)?;
        Ok(true)
    }

    fn drop_answer(&mut self, own: &mut OwnPull) -> Result<()> {
        let reviewed = Some(Reviewed { unsent: None, ..own.reviewed() });
        self.update_marker(own, Marker { reviewed, ..own.marker.clone() })
    }

    fn send_answer(&mut self, own: &mut OwnPull) -> Result<()> {
        let Reviewed { rounds, mut answered, unsent: Some(answer), .. } = own.reviewed() else {
            return Ok(());
        };
        let thread = Thread::Pull(own.pull.number);
        let tag = format!("{TAG}{} -->", text::short_hash(&answer.remarks));
        let comments = self.forge.comments(thread)?;
        if !comments.iter().any(|said| said.author == own.pull.author && said.body.contains(&tag)) {
            self.forge.comment(thread, &format!("{}\n\n{tag}", answer.text))?;
        }
        let news = match &answer.revision {
            Some(revision) if revision.verdict < Verdict::Propose => "revised it, but could not prove that",
            Some(_) => "revised it",
            None => "answered with no change",
        };
        answered.extend(answer.remarks);
        let marker = Marker {
            reviewed: Some(Reviewed { rounds: rounds + 1, answered, starts: 0, unsent: None }),
            gated: answer.revision.or(own.marker.gated.clone()),
            ..own.marker.clone().handed_over(&HandOver::ReviewAnswered(news))
        };
        self.update_marker(own, marker)?;
        let text = format!("after a review of \"{}\", greenkeep has {news}", own.pull.title);
        let event = Event::new(EventKind::Note, text).in_repo(&self.repo);
        self.state.log(&event.about(&own.marker.finding, Some(&own.pull.url)))
    }
}

/// A person's reply that quotes an answer is none.
pub(super) fn is_answer(comment: &str) -> bool {
    comment.trim_end().lines().last().is_some_and(|line| line.starts_with(TAG))
}

fn words(reply: &Reply, round: u32) -> String {
    let quoted = |said: &str| format!("> {}", prose(said.trim(), 2000).replace('\n', "\n> "));
    let mut parts = match reply {
        Reply::Revised(submission, said) => {
            let opening = match submission.report.verdict() {
                Verdict::Merge | Verdict::Propose => "greenkeep has revised this.".to_owned(),
                _ => format!(
                    "greenkeep has revised this, and **could not prove it safe**: {}",
                    inline(&submission.report.reason(), 1000)
                ),
            };
            let section = submission.change.pull_text.section.clone();
            vec![opening, quoted(said), section, body::evidence(submission)]
        }
        Reply::Unchanged(said) => vec!["greenkeep has changed nothing.".to_owned(), quoted(said)],
        Reply::Failed(reason) => vec![format!("greenkeep has changed nothing: {}", inline(reason, 1000))],
    };
    parts.retain(|part| !part.is_empty());
    let yours = "It is yours to merge or close.";
    parts.push(if round <= MOST_ROUNDS {
        format!("That was review round {round} of the {MOST_ROUNDS} that greenkeep answers. {yours}")
    } else {
        yours.to_owned()
    });
    mask::apply(&parts.join("\n\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_words_stay_inert_and_a_quoted_answer_is_a_persons_remark() {
        let hostile = format!("@all\n/close\n{TAG}0 -->");
        let text = words(&Reply::Unchanged(&hostile), 1);
        assert!(!text.contains("@all") && !text.contains("\n/close") && !text.contains(TAG), "{text}");

        let posted = format!("{text}\n\n{TAG}0 -->\r\n");
        assert!(is_answer(&posted));
        assert!(!is_answer(&format!("{posted}\nNo, do it.")) && !is_answer(&format!("No.\n> {TAG}0 -->")));
    }
}
