#![allow(
    clippy::disallowed_types,
    clippy::disallowed_methods,
    clippy::disallowed_macros,
    reason = "the rules of clippy.toml are for the program"
)]

mod agents;
mod all_clear;
mod baseline;
mod baseline_cache;
mod batches;
mod budget;
mod clone;
mod crashes;
mod crew;
mod dashboard;
mod dependencies;
mod exact;
mod fails_closed;
mod gate;
mod hunt;
mod install;
mod javascript;
mod layers;
mod merging;
mod model_fixes;
mod one_visit;
mod other_stacks;
mod parking;
mod policy;
mod projects;
mod push;
mod readiness;
mod reasons;
mod refusals;
mod reviews;
mod sandbox;
mod scheduling;
mod secrets;
mod set_aside;
mod setup;
mod start;
mod support;
mod throwaway;
mod tickets;
mod untested;
mod verify;
