//! The variables by which the harness runs new tests as another day or person would.

use crate::toolchain::javascript::JavaScript;
use crate::toolchain::test_kit::Variables;

/// Days from now, the hour in UTC, the time zone and the locale: each weekday once, around the clock and the year.
const TIMES: [(u32, u32, &str, &str); 7] = [
    (4004, 1, "Pacific/Chatham", "de_DE.UTF-8"),
    (50, 22, "Pacific/Marquesas", "tr_TR.UTF-8"),
    (100, 3, "UTC", "C"),
    (150, 7, "UTC", "C"),
    (200, 10, "UTC", "C"),
    (250, 18, "UTC", "C"),
    (300, 23, "UTC", "C"),
];

/// Turns on `bounds.cjs`.
pub fn bounds(javascript: &JavaScript) -> (String, String) {
    ("GREENKEEP_BOUNDS".to_owned(), javascript.context.checkout.root().to_string_lossy().into_owned())
}

pub fn others(javascript: &JavaScript) -> Vec<Variables> {
    let one = |(days, hour, zone, locale): (u32, u32, &str, &str)| -> Variables {
        let (days, hour) = (days.to_string(), hour.to_string());
        let own =
            [("GREENKEEP_DAYS_LATER", &*days), ("GREENKEEP_HOUR", &*hour), ("TZ", zone), ("LC_ALL", locale)];
        own.into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .chain([bounds(javascript)])
            .collect()
    };
    let mut all = Vec::from(TIMES.map(one));
    // Once merged the tests get these, so they must not rest on their absence.
    let owners = javascript.context.variable_names().filter(|name| !name.starts_with("NODE_"));
    all[0].splice(..0, owners.map(|name| (name.to_owned(), "set".to_owned())));
    all
}
