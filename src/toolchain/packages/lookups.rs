//! What one run has learnt from the advisory service and the indexes, so that it asks each question once.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Audits, Listing};
use crate::base::failure::{Failure, Outage};
use crate::base::text;
use crate::work::Pin;

const PARALLEL_REQUESTS: usize = 8;

type Answer = Result<Listing, Outage>;

#[derive(Default)]
pub struct Lookups {
    audits: Mutex<Audits>,
    /// The run's repositories, until the first audit has covered them. It is held while an audit runs.
    expected: Mutex<Vec<String>>,
    /// By the service that gave them, where a repository can choose that.
    audits_by_service: Mutex<HashMap<String, Audits>>,
    listings: Mutex<HashMap<String, Arc<OnceLock<Answer>>>>,
}

impl Lookups {
    /// Forgets every answer. `repos` are named as in their settings.
    pub fn begin_run(&self, repos: impl Iterator<Item = String>) {
        *self.expected.lock() = repos.collect();
        self.audits.lock().clear();
        self.audits_by_service.lock().clear();
        self.listings.lock().clear();
    }

    /// An auditor is slow to start, so its first start also covers what the fleet needed the last time.
    pub fn audit(
        &self,
        memory: &Path,
        pins: &BTreeSet<Pin>,
        ask: impl Fn(&BTreeSet<Pin>) -> Result<Audits>,
    ) -> Result<Audits> {
        let unknown = || -> BTreeSet<Pin> {
            let known = self.audits.lock();
            pins.iter().filter(|pin| !known.contains_key(pin)).cloned().collect()
        };
        if !unknown().is_empty() {
            let mut expected = self.expected.lock();
            let own = unknown();
            if !own.is_empty() {
                let mut all = own.clone();
                all.extend(expected.drain(..).flat_map(|repo| recall(memory, &repo)));
                let answers = match ask(&all) {
                    // Another repository's package may be what it fails on.
                    Err(error) if all != own && !error.is_interruption() => ask(&own),
                    answers => answers,
                };
                self.audits.lock().extend(answers?);
            }
        }
        let known = self.audits.lock();
        let answer =
            |pin| known.get(pin).cloned().unwrap_or_else(|| Err("the auditor left it out".to_owned()));
        Ok(pins.iter().map(|pin| (pin.clone(), answer(pin))).collect())
    }

    /// Asks what the fleet needed the last time, before any repository does. After a failure, each asks for itself.
    pub fn audit_ahead(&self, memory: &Path, ask: impl FnOnce(&BTreeSet<Pin>) -> Result<Audits>) {
        let mut expected = self.expected.lock();
        let pins: BTreeSet<Pin> = expected.drain(..).flat_map(|repo| recall(memory, &repo)).collect();
        if !pins.is_empty()
            && let Ok(answers) = ask(&pins)
        {
            self.audits.lock().extend(answers);
        }
    }

    /// For a service that is quick to ask. Its word counts only for those who ask the same one.
    pub fn audit_at(
        &self,
        service: &str,
        pins: &BTreeSet<Pin>,
        ask: impl FnOnce(&BTreeSet<Pin>) -> Result<Audits>,
    ) -> Result<Audits> {
        let mut audits = self.audits_by_service.lock().get(service).cloned().unwrap_or_default();
        audits.retain(|pin, _| pins.contains(pin));
        let unknown: BTreeSet<Pin> = pins.iter().filter(|pin| !audits.contains_key(pin)).cloned().collect();
        if !unknown.is_empty() {
            let answers = ask(&unknown)?;
            self.audits_by_service.lock().entry(service.to_owned()).or_default().extend(answers.clone());
            audits.extend(answers);
        }
        Ok(audits)
    }

    /// Keeps the questions for the next run, and never the answers. Losing them only costs time.
    pub fn remember(memory: &Path, repo: &str, pins: &BTreeSet<Pin>) {
        let _ = fs_err::create_dir_all(memory);
        let _ = fs_err::write(file(memory, repo), serde_json::to_vec(pins).unwrap_or_default());
    }

    /// Whoever wants the same page meanwhile waits for this answer.
    pub fn listing(&self, page: &str, ask: impl FnOnce() -> Answer) -> Answer {
        let answer = self.listings.lock().entry(page.to_owned()).or_default().clone();
        answer.get_or_init(ask).clone()
    }
}

/// For work that mostly waits on the network. It starts no further item once one has failed.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(items.len().clamp(1, PARALLEL_REQUESTS)).build()?;
    pool.install(|| items.par_iter().with_max_len(1).map(&work).collect())
}

fn recall(memory: &Path, repo: &str) -> Vec<Pin> {
    serde_json::from_slice(&fs_err::read(file(memory, repo)).unwrap_or_default()).unwrap_or_default()
}

fn file(memory: &Path, repo: &str) -> PathBuf {
    memory.join(text::short_hash([repo])).with_extension("json")
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn pins(names: &str) -> BTreeSet<Pin> {
        names.chars().map(|name| Pin { name: name.into(), version: "1".parse().unwrap() }).collect()
    }

    #[test]
    fn one_audit_serves_the_fleet_and_one_bad_package_does_not_fail_the_others() {
        let (memory, lookups) = (tempfile::tempdir().unwrap(), Lookups::default());
        let asked = RefCell::new(Vec::<String>::new());
        let audit = |names| {
            let ask = |pins: &BTreeSet<Pin>| {
                asked.borrow_mut().push(pins.iter().map(|pin| pin.name.as_str()).collect());
                anyhow::ensure!(pins.iter().all(|pin| pin.name != "x"), "crashed");
                Ok(pins.iter().map(|pin| (pin.clone(), Ok(Vec::new()))).collect())
            };
            assert!(lookups.audit(memory.path(), &pins(names), ask).unwrap().values().all(Result::is_ok));
        };
        Lookups::remember(memory.path(), "second", &pins("bc"));
        Lookups::remember(memory.path(), "broken", &pins("x"));
        lookups.begin_run(["first", "second"].map(str::to_owned).into_iter());
        ["", "ab", "bc", "cd"].into_iter().for_each(audit);
        assert_eq!(asked.take(), ["abc", "d"]);
        lookups.begin_run(["broken".to_owned()].into_iter());
        audit("a");
        assert_eq!(asked.take(), ["ax", "a"]);

        lookups.begin_run(["second".to_owned()].into_iter());
        lookups.audit_ahead(memory.path(), |_| anyhow::bail!("down"));
        audit("b");
        assert_eq!(asked.take(), ["b"]);
        lookups.begin_run(["second".to_owned()].into_iter());
        lookups.audit_ahead(memory.path(), |pins| {
            Ok(pins.iter().map(|pin| (pin.clone(), Ok(Vec::new()))).collect())
        });
        audit("abc");
        assert_eq!(asked.take(), ["a"]);
    }
}
