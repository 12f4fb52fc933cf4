//! A service that let a request time out is not asked again for a while, so that a run does not wait for it once for
//! each repository or package.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;

/// A service that gives no answer for this long is down.
pub const LONGEST: Duration = Duration::from_secs(60);

const LEFT_ALONE_FOR: Duration = Duration::from_secs(300);

/// By address.
static SILENT_SINCE: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

/// Makes the request, unless the service at `address` has just let one time out.
pub fn unless_silent<T>(address: &str, request: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_silent = SILENT_SINCE.lock().get(address).is_some_and(|since| since.elapsed() < LEFT_ALONE_FOR);
    if !is_silent {
        let started = Instant::now();
        let result = request();
        if result.is_ok() || started.elapsed() < LONGEST {
            return result;
        }
        SILENT_SINCE.lock().insert(address.to_owned(), Instant::now());
    }
    bail!("it did not answer within {} s", LONGEST.as_secs())
}
