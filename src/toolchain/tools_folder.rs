//! The folder of greenkeep's own tools, which a repository's code can read and not write.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::File;

use crate::base::text;

/// A folder in `tools` that `make` fills the first time that it is asked for, also when runs overlap or die.
/// One that `is_broken` is made again.
pub fn fill_once(
    tools: &Path,
    name: &str,
    key: &[&str],
    is_broken: impl FnOnce(&Path) -> bool,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    fs_err::create_dir_all(tools)?;
    let folder = tools.canonicalize()?.join(format!("{name}-{}", text::short_hash(key)));
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    let ready = folder.join("ready");
    if !ready.exists() || is_broken(&folder) {
        tracing::info!("installing {name} into the cache");
        let _ = fs_err::remove_dir_all(&folder);
        make(&folder)?;
        fs_err::write(ready, "")?;
    }
    Ok(folder)
}
