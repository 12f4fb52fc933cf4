mod baseline;
mod clone;
mod config;
mod failure;
mod forge;
mod git;
mod http;
mod mask;
mod model;
mod ownership;
mod process;
mod rest;
mod state;
mod text;
mod toolchain;
mod tracker;
mod trail;
mod work;
mod workspace;

#[cfg(test)]
#[path = "../tests/it/support/services/mod.rs"]
pub mod services;

fn main() {}
