//! Pins of every ecosystem. A file with some may lie in a project of any stack.

use std::collections::BTreeSet;

use anyhow::Result;

use super::packages::{Audits, PinFile, Scheme};
use super::{ProjectContext, javascript, python};
use crate::git::Checkout;
use crate::work::Pin;

/// Whether a bump could rewrite a file of this name.
pub fn may_hold_pins(path: &str) -> bool {
    python::may_hold_pins(path) || javascript::may_hold_pins(path)
}

/// Sorted by path.
pub fn pin_files(checkout: &Checkout) -> Result<Vec<PinFile>> {
    let mut files = python::pin_files(checkout)?;
    files.extend(javascript::pin_files(checkout)?);
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// For pins of one scheme that the project's own registry does not serve.
pub fn audit_pins(context: &ProjectContext, scheme: Scheme, pins: &BTreeSet<Pin>) -> Result<Audits> {
    match scheme {
        Scheme::Pep440 => python::audit_pins(context, pins),
        Scheme::Semver => javascript::audit_pins(context, pins),
    }
}
