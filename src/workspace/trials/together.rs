//! Tries mutants with one start of the test runner, since a start costs far more than most tests do.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::{Fate, MutantRunner, MutatedFile};
use crate::toolchain::syntax::{Mutant, Splice};
use crate::toolchain::{MutantBatch, MutantRequest};

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    FirstSurvivor,
    End,
}

pub(super) struct Tried {
    path: String,
    splice: Splice,
    caught_by: Option<String>,
}

impl MutantRunner<'_> {
    /// Spares `try_mutant` a run for each mutant that gets a result here. Call `probe` first.
    pub fn try_together(&mut self, mutants: &[(&MutatedFile, &Mutant)], until: Until) -> Result<()> {
        let is_reached = |(_, mutant): &&(&MutatedFile, &Mutant)| !self.tests_of(mutant).is_empty();
        let mut reached: Vec<&(&MutatedFile, &Mutant)> = match until {
            // One that no test reaches survives.
            Until::FirstSurvivor => mutants.iter().take_while(is_reached).collect(),
            Until::End => mutants.iter().filter(is_reached).collect(),
        };
        // The tests are loaded once, with no mutant, which is too late for these.
        reached.retain(|(_, mutant)| !self.run_on_load.contains(&mutant.point));
        if reached.is_empty() || !self.workspace.settings().fork_mutants {
            return Ok(());
        }

        let checkout = self.workspace.checkout();
        checkout.switch_to(self.tree)?;
        let sources: BTreeMap<&str, &str> =
            reached.iter().map(|(file, _)| (file.path, file.source)).collect();
        for (path, source) in sources {
            checkout.write(path, &self.instrument(source, &[]))?;
        }
        let mut batch = MutantBatch { mutants: Vec::new(), stops_at_survivor: until == Until::FirstSurvivor };
        let mut timeout = Duration::ZERO;
        for (file, mutant) in &reached {
            let tests = self.tests_of(mutant);
            // As long as a mutant gets by itself, before it counts as an endless loop.
            let limit = self.limit(&tests) * 2;
            timeout += limit * 2;
            batch.mutants.push(MutantRequest {
                path: file.path.to_owned(),
                text: self.instrument(file.source, std::slice::from_ref(&mutant.splice)),
                tests,
                seconds: limit.as_secs_f32(),
            });
        }

        let results = self.workspace.try_mutants(&batch, timeout.min(self.workspace.settings().timeout()))?;
        let answered = results.iter().flatten().count();
        tracing::debug!("{answered} of {} mutants were tried together", reached.len());
        for ((file, mutant), result) in reached.into_iter().zip(results) {
            let (path, splice) = (file.path.to_owned(), mutant.splice.clone());
            self.tried.extend(result.map(|result| Tried { path, splice, caught_by: result.caught_by }));
        }
        Ok(())
    }

    pub(super) fn known_fate(&self, file: &MutatedFile, mutant: &Mutant) -> Option<Fate> {
        let tried =
            self.tried.iter().find(|tried| tried.path == file.path && tried.splice == mutant.splice)?;
        match &tried.caught_by {
            Some(test) => self.tests_of(mutant).contains(test).then(|| Fate::Caught(test.clone())),
            None => Some(Fate::Survived),
        }
    }
}
