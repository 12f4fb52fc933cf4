//! uv keeps wheels unpacked, and installs a file that was damaged there without noticing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::{folder, text};

/// Empties the cache if a wheel in it lacks a file that it lists, or has one of another size.
///
/// A wheel's own list may be wrong, so the same faults never empty the cache twice in a row.
pub fn discard_if_damaged(cache: &Path) -> Result<()> {
    let mut faults: Vec<String> = metadata_folders(cache).flat_map(|metadata| faults(&metadata)).collect();
    faults.sort();
    // A build can write inside the cache, and not beside it.
    let memory = cache.with_extension("faults");
    let known = fs_err::read_to_string(&memory).unwrap_or_default();
    let now = text::short_hash(&faults);
    if now == known {
        return Ok(());
    }
    if let Some(fault) = faults.first() {
        let fault = text::one_line(fault, 200);
        tracing::warn!("the cached packages are damaged ({fault}), so they are downloaded again");
        fs_err::remove_dir_all(cache)?;
        fs_err::create_dir_all(cache)?;
    }
    Ok(fs_err::write(memory, now)?)
}

/// Each `archive-v0/ID/NAME.dist-info`.
fn metadata_folders(cache: &Path) -> impl Iterator<Item = PathBuf> {
    let buckets = folder::entries(cache).into_iter().filter(|path| name(path).starts_with("archive-"));
    let wheels = buckets.flat_map(|bucket| folder::entries(&bucket));
    wheels.flat_map(|wheel| folder::entries(&wheel)).filter(|path| name(path).ends_with(".dist-info"))
}

fn faults(metadata: &Path) -> Vec<String> {
    let record = Some(metadata.join("RECORD")).filter(|record| record.is_file() && !record.is_symlink());
    let record = record.and_then(|record| fs_err::read_to_string(record).ok()).unwrap_or_default();
    if record.is_empty() {
        return vec![format!("{} has no list of its files", name(metadata))];
    }
    let wheel = metadata.parent().unwrap_or(metadata);
    let fault = |line: &str| {
        let [path, _hash, listed] = line.split(',').collect::<Vec<_>>()[..] else { return None };
        let listed: u64 = listed.parse().ok()?;
        let size = wheel.join(path).symlink_metadata().map_or(0, |file| file.len());
        (size != listed).then(|| format!("{path} has {size} of its {listed} bytes"))
    };
    record.lines().filter_map(fault).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_wheel_empties_the_cache_and_one_that_comes_that_way_does_so_once() {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("packages");
        let wheel = cache.join("archive-v0/id");
        let is_kept = |code: &str| {
            fs_err::create_dir_all(wheel.join("six-1.dist-info")).unwrap();
            let record = "six.py,sha256=x,5\nsix-1.dist-info/RECORD,,\n";
            fs_err::write(wheel.join("six-1.dist-info/RECORD"), record).unwrap();
            fs_err::write(wheel.join("six.py"), code).unwrap();
            discard_if_damaged(&cache).unwrap();
            wheel.exists()
        };
        assert_eq!(["x = 1", "", "", "x = 1", ""].map(is_kept), [true, false, true, true, false]);
    }
}
