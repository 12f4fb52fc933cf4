//! JavaScript and TypeScript source, as the gate needs to see it.

mod comments;
mod erasure;
mod grammar;
mod imports;
mod literals;
mod names;
#[cfg(test)]
mod tests;
mod tree;
