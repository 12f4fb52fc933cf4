//! The folder of greenkeep's own tools, which a repository's code can read and not write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use fs_err::File;
use walkdir::WalkDir;

use crate::base::text;

/// Written last. It lists each file that was installed, with its size and time.
const READY: &str = "ready";

type Listing = BTreeMap<PathBuf, [u64; 2]>;

/// A folder in `tools` that `make` fills the first time that it is asked for, also when runs overlap or die.
/// It is made again if one of its files is changed or gone, or if it `is_broken`.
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
    if !is_as_installed(&folder) || is_broken(&folder) {
        tracing::info!("installing {name} into the cache");
        let _ = fs_err::remove_dir_all(&folder);
        make(&folder)?;
        fs_err::write(folder.join(READY), serde_json::to_vec(&list(&folder))?)?;
    }
    Ok(folder)
}

fn list(folder: &Path) -> Listing {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let entry = |path: &Path| Some((path.strip_prefix(folder).ok()?.to_owned(), size_and_time(path)?));
    files.filter_map(|file| entry(file.path())).collect()
}

/// A further file is no damage: a tool may keep compiled code beside its source.
fn is_as_installed(folder: &Path) -> bool {
    let json = fs_err::read(folder.join(READY)).unwrap_or_default();
    serde_json::from_slice::<Listing>(&json).is_ok_and(|listing| {
        listing.iter().all(|(path, installed)| size_and_time(&folder.join(path)) == Some(*installed))
    })
}

/// In whole seconds, which an archive of the cache keeps. It need not keep a link's time.
fn size_and_time(path: &Path) -> Option<[u64; 2]> {
    let file = path.symlink_metadata().ok()?;
    let time = file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Some([file.len(), if file.is_symlink() { 0 } else { time }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_installed_again_only_when_one_of_its_files_is_changed_or_gone() {
        let tools = tempfile::tempdir().unwrap();
        let mut installs = 0;
        let mut get = || {
            let make = |folder: &Path| {
                installs += 1;
                fs_err::create_dir_all(folder.join("bin"))?;
                Ok(fs_err::write(folder.join("bin/tool"), "program")?)
            };
            (fill_once(tools.path(), "tool", &["1"], |_| false, make).unwrap(), installs)
        };
        let (folder, _) = get();
        let program = folder.join("bin/tool");
        fs_err::write(folder.join("bin/tool.pyc"), "compiled").unwrap();
        assert_eq!(get().1, 1);

        fs_err::write(&program, "cut").unwrap();
        assert_eq!(get().1, 2);
        fs_err::remove_file(&program).unwrap();
        assert_eq!(get().1, 3);
        fs_err::write(&program, "garbage").unwrap();
        std::fs::File::options().write(true).open(&program).unwrap().set_modified(UNIX_EPOCH).unwrap();
        assert_eq!(get().1, 4);
        fs_err::write(folder.join(READY), "").unwrap();
        assert_eq!(get().1, 5);
        assert_eq!((get().1, fs_err::read_to_string(&program).unwrap()), (5, "program".to_owned()));
    }
}
