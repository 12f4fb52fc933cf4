//! Tries many mutants with one start of pytest. `plugin/greenkeep_forks.py` does the work.

use anyhow::Result;

use super::Python;
use crate::toolchain::{MutantBatch, MutantResult, TestRequest};

impl Python {
    pub(super) fn try_mutants_in_forks(
        &self,
        request: &TestRequest,
        batch: &MutantBatch,
    ) -> Result<Vec<Option<MutantResult>>> {
        if cfg!(windows) {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir_in(self.context.scratch())?;
        fs_err::write(folder.path().join("mutants.json"), serde_json::to_vec(batch)?)?;
        // pytest takes longer to write its own kind of traceback than to run most tests.
        let pytest = self.pytest(request, folder.path())?.args(["-p", "greenkeep_forks", "--tb=native"]);
        let output = pytest.run()?;
        // The repository's code could have put a link or a pipe there.
        let file = Some(folder.path().join("fates.json")).filter(|file| file.is_file() && !file.is_symlink());
        let Some(file) = file else {
            tracing::debug!("these tests cannot run in forks: {}", output.log());
            return Ok(Vec::new());
        };
        Ok(serde_json::from_slice(&fs_err::read(file)?).unwrap_or_default())
    }
}
