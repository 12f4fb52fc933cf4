//! The summary in words and in order, as `status` and the digest print it.

use super::{Item, Merge, Overview, Problem, RepoStatus};
use crate::base::text;
use crate::work::Remedy;

pub struct Section<'a> {
    pub title: &'static str,
    pub lines: Vec<Line<'a>>,
}

#[derive(Default, PartialEq)]
pub struct Line<'a> {
    /// The identities of the repositories that it is about.
    pub repos: Vec<&'a str>,
    pub text: String,
    /// What to do, or why a merge was safe.
    pub note: Option<String>,
    pub url: Option<&'a str>,
    /// What `greenkeep retry` and `greenkeep ignore` take.
    pub id: Option<&'a str>,
}

pub const MERGED: &str = "Merged";

impl Overview {
    /// What needs the owner comes first, and within a section the newest. A section may be empty.
    pub fn sections(&self) -> Vec<Section<'_>> {
        let paused = self.paused.iter().map(|why| Line {
            text: why.clone(),
            note: Some("next: run `greenkeep resume`; nothing runs until then".to_owned()),
            ..Line::default()
        });
        vec![
            Section::new("Vulnerable", self.vulnerable.iter().rev().map(Line::from)),
            Section::new("Paused", paused),
            Section::new("Problems", self.problems.iter().map(Line::from)),
            Section::new("Needs you", self.waiting().rev().map(Line::from)),
            Section::new(MERGED, self.merged.iter().map(Line::from)),
            Section::new("Waiting for checks", self.in_flight.iter().rev().map(Line::from)),
            Section::new("Not checked", self.gaps()),
        ]
    }

    /// What no run has looked at. Repositories with the same gap share a line.
    pub fn gaps(&self) -> Vec<Line<'_>> {
        let mut lines: Vec<Line> = Vec::new();
        for repo in self.unchecked() {
            for sentence in &repo.unchecked {
                match lines.iter_mut().find(|line| line.text == *sentence) {
                    Some(line) => line.repos.push(&repo.known.repo),
                    None => lines.push(Line::about(&repo.known.repo, sentence.clone())),
                }
            }
        }
        lines
    }

    /// `shop, blog: the text`, on one line.
    pub fn words(&self, line: &Line) -> String {
        let words = text::one_line(&line.text, 420);
        let named = line.repos.iter().filter(|repo| !repo.is_empty());
        match text::list(named.map(|repo| self.name(repo)), 4) {
            names if names.is_empty() => words,
            names => format!("{names}: {words}"),
        }
    }
}

impl<'a> Section<'a> {
    pub fn new(title: &'static str, lines: impl IntoIterator<Item = Line<'a>>) -> Self {
        Self { title, lines: lines.into_iter().collect() }
    }
}

impl<'a> Line<'a> {
    fn about(repo: &'a str, text: String) -> Self {
        Self { repos: vec![repo], text, ..Self::default() }
    }

    /// With the repository's next step as its note.
    pub fn of_repo(repo: &'a RepoStatus, text: String) -> Self {
        let note = repo.backlog.next_step.as_ref().map(|step| format!("next step: {}", step.words()));
        Self { note, ..Self::about(&repo.known.repo, text) }
    }
}

fn advice(remedy: Option<&Remedy>) -> Option<String> {
    remedy.map(|remedy| format!("next: {}", text::one_line(&remedy.text, 400)))
}

impl<'a> From<&'a Item> for Line<'a> {
    fn from(item: &'a Item) -> Self {
        Self {
            note: advice(item.remedy.as_ref()),
            url: item.url.as_deref(),
            id: Some(&item.id),
            ..Self::about(&item.repo, item.summary())
        }
    }
}

impl<'a> From<&'a Problem> for Line<'a> {
    fn from(problem: &'a Problem) -> Self {
        Self {
            repos: problem.repos.iter().map(String::as_str).collect(),
            text: problem.detail.clone(),
            note: advice(problem.remedy.as_ref()),
            ..Self::default()
        }
    }
}

impl<'a> From<&'a Merge> for Line<'a> {
    fn from(merge: &'a Merge) -> Self {
        Self {
            note: Some(merge.evidence()),
            url: Some(&merge.url),
            ..Self::about(&merge.repo, merge.title.clone())
        }
    }
}
