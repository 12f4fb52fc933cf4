//! Throwaway tests need only an interpreter, so they also serve a project that does not install.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Python;
use super::syntax::throwaway;
use crate::toolchain::Access;
use crate::toolchain::syntax::{Revision, Sources};
use crate::toolchain::throwaway::{Parameter, ThrowawayResult, ThrowawayTest, ThrowawayTests};

impl ThrowawayTests for Python {
    fn plan(
        &self,
        file: &Revision,
        sources: &Sources,
        rewritten: &BTreeSet<u32>,
    ) -> Result<Vec<ThrowawayTest>, String> {
        throwaway::plan(file, sources, rewritten)
    }

    fn parameters_at(&self, path: &str, source: &str, lines: &[u32]) -> BTreeMap<u32, Vec<Parameter>> {
        throwaway::parameters_at(path, source, lines)
    }

    fn run(&self, test: &ThrowawayTest) -> Result<ThrowawayResult> {
        let python = self.interpreter()?;
        throwaway::run(
            self.context.command(&python.path, Access::Isolated, &[]).reading([&python.prefix]),
            test,
        )
    }
}
