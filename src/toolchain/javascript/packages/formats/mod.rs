//! Reads each manager's lock into a [`Graph`].

pub mod npm;
pub mod pnpm;
#[cfg(test)]
mod tests;
pub mod yarn;

use anyhow::Result;

use super::graph::Graph;
use super::manifests::Manifests;
use crate::base::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npm,
    Pnpm,
    /// Yarn 1's or Berry's, as the text shows.
    Yarn,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "package-lock.json" | "npm-shrinkwrap.json" => Some(Self::Npm),
            "pnpm-lock.yaml" => Some(Self::Pnpm),
            "yarn.lock" => Some(Self::Yarn),
            _ => None,
        }
    }

    /// Some formats leave it to the manifests to say what the repository itself asks for.
    pub fn read(self, text: &str, manifests: &Manifests) -> Result<Graph> {
        let text = text::without_bom(text);
        match self {
            Self::Npm => npm::read(text, manifests),
            Self::Pnpm => pnpm::read(text),
            Self::Yarn => yarn::read(text, manifests),
        }
    }
}
