//! A service that let a request time out is not asked again for a while, so that a run does not wait for it once for
//! each repository.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LEFT_ALONE_FOR: Duration = Duration::from_secs(300);

/// By address.
static SILENT_SINCE: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

pub fn remember(base: &str) {
    SILENT_SINCE.lock().insert(base.to_owned(), Instant::now());
}

pub fn is_silent(base: &str) -> bool {
    SILENT_SINCE.lock().get(base).is_some_and(|since| since.elapsed() < LEFT_ALONE_FOR)
}

pub fn describe() -> String {
    format!("it did not answer within {} s", super::TIMEOUT.as_secs())
}
