//! Finds every lock of npm's packages in a repository, whichever project it lies in.

use anyhow::{Result, bail};

use super::formats::Format;
use super::graph::Source;
use super::manifests::Manifests;
use crate::base::text;
use crate::git::Checkout;
use crate::toolchain::packages::{PinFile, Pins};

/// They are named, so that their packages are not taken for audited.
const UNREAD_LOCKS: &[&str] = &["bun.lock", "bun.lockb", "deno.lock"];

/// Whether a bump could rewrite a file of this name.
pub fn may_hold_pins(path: &str) -> bool {
    Format::of(path).is_some() || file_name(path) == "package.json"
}

pub fn pin_files(checkout: &Checkout) -> Result<Vec<PinFile>> {
    let is_lock = |path: &&String| {
        (Format::of(path).is_some() || UNREAD_LOCKS.contains(&file_name(path)))
            && !path.split('/').any(|folder| folder == "node_modules")
    };
    let file = |path: &String| {
        let pins = read(checkout, path).unwrap_or_else(|error| Pins {
            faults: vec![text::one_line(&format!("{error:#}"), 200)],
            ..Pins::default()
        });
        PinFile { path: path.clone(), pins }
    };
    Ok(checkout.files()?.iter().filter(is_lock).map(file).collect())
}

fn read(checkout: &Checkout, path: &str) -> Result<Pins> {
    let Some(format) = Format::of(path) else {
        bail!("greenkeep reads only the locks of npm, pnpm and Yarn")
    };
    let text = text::decode(&checkout.read_bytes(path)?.unwrap_or_default());
    let mut pins = Pins::default();
    for node in format.read(&text, &Manifests::new())?.nodes {
        match node.source {
            Source::Registry(_) => pins.exact.insert(node.pin),
            Source::Elsewhere(_) => pins.from_elsewhere.insert(node.pin.name),
        };
    }
    Ok(pins)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
