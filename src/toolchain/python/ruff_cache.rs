//! Keeps ruff's report on the base commit between runs. ruff's own cache goes by file times, which a clone renews.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::toolchain::ProjectContext;
use crate::work::Diagnostic;

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    diagnostics: Vec<Diagnostic>,
}

/// `setup` names all that decides the report besides the files. A work tree with edits is always scanned.
pub fn load_or_scan(
    context: &ProjectContext,
    setup: &str,
    scan: impl FnOnce() -> Result<Vec<Diagnostic>>,
) -> Result<Vec<Diagnostic>> {
    if !context.checkout.differing()?.is_empty() {
        return scan();
    }
    let key = text::short_hash([env!("CARGO_PKG_VERSION"), &context.checkout.tree, setup]);
    let stored =
        fs_err::read(file(context)).ok().and_then(|json| serde_json::from_slice::<Entry>(&json).ok());
    if let Some(entry) = stored.filter(|entry| entry.key == key) {
        return Ok(entry.diagnostics);
    }
    let entry = Entry { key, diagnostics: scan()? };
    // Losing it only costs time, and a half-written one does not parse.
    let _ = fs_err::write(file(context), serde_json::to_vec(&entry)?);
    Ok(entry.diagnostics)
}

fn file(context: &ProjectContext) -> PathBuf {
    let name = format!("ruff-{}.json", text::short_hash([&context.folder.root]));
    context.paths.repo_cache(&context.checkout.source.slug()).join(name)
}
