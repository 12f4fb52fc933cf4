//! JavaScript and TypeScript projects.

mod syntax;
