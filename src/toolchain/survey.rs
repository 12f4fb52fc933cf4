//! What the machine has to work on projects with. Nothing is installed.

use anyhow::Result;

use super::{javascript, python};

/// One language's tools are enough.
pub fn survey() -> Result<String> {
    match (python::survey(), javascript::survey()) {
        (Ok(python), Ok(javascript)) => Ok(format!("{python}; {javascript}")),
        (Ok(python), Err(lack)) => Ok(format!("{python}; for JavaScript projects, {lack}")),
        (Err(lack), Ok(javascript)) => Ok(format!("{javascript}; for Python projects, {lack}")),
        (Err(lack), Err(_)) => Err(lack),
    }
}
