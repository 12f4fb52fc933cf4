//! What any program needs: errors, text, masking, HTTP, child processes and the sandbox.

pub mod credentials;
pub mod failure;
pub mod folder;
pub mod http;
pub mod logfile;
pub mod mask;
pub mod private;
pub mod process;
pub mod rest;
pub mod silence;
pub mod text;
pub mod trail;
