//! Sample repositories, the binary under test, and doubles for the services that cannot run here.

mod advisories;
pub mod crew;
#[path = "services/for_scenarios.rs"]
pub mod doubles;
pub mod gitea;
mod greenkeep;
pub mod hosted;
mod index;
mod messages_api;
mod npm_registry;
pub mod proxy;
mod repo;
pub mod schedulers;
pub mod terminal;
mod wheel;

pub use advisories::Advisories;
pub use gitea::{Gitea, GiteaRepo};
pub use greenkeep::{Greenkeep, Ran};
pub use index::Index;
pub use messages_api::{Asked, MessagesApi, Say, Server};
pub use npm_registry::{NpmPackage, NpmRegistry};
pub use repo::Repo;
pub use wheel::Wheel;

/// The value of a variable that `.ci/peers` sets.
pub fn peer(variable: &str) -> std::path::PathBuf {
    let path = std::env::var_os(variable);
    path.unwrap_or_else(|| panic!("{variable} is not set; run: eval \"$(.ci/peers)\"")).into()
}
