//! What an index says about one version of a package.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Range, Version};

#[derive(Debug, Clone)]
pub struct Release {
    pub version: Version,
    /// When its last file was uploaded, if the index says.
    pub published: Option<Timestamp>,
    pub yanked: bool,
    /// The versions of the language that it supports.
    pub runtimes: Option<Range>,
    /// What it runs when it is installed, where the index tells.
    pub install_script: Option<String>,
    /// The names and ranges of its dependencies, where the index tells.
    pub needs: Vec<(String, String)>,
    /// The same for packages that it expects the project to bring.
    pub peers: Vec<(String, String)>,
    /// Its author has not made it the one to install yet, whatever its number says.
    pub is_preview: bool,
    pub contents: Contents,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    /// It installs only on some systems or processors.
    PlatformBuild,
    /// Declarations for a type checker, and nothing that runs.
    Types,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Age {
    OldEnough,
    TooYoung,
    Unknown,
}

impl Release {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            published: None,
            yanked: false,
            runtimes: None,
            install_script: None,
            needs: Vec::new(),
            peers: Vec::new(),
            is_preview: false,
            contents: Contents::Code,
        }
    }

    pub fn find<'a>(releases: &'a [Self], version: &Version) -> Option<&'a Self> {
        releases.iter().find(|release| release.version == *version)
    }

    pub fn age(&self, min_days: u32, now: Timestamp) -> Age {
        match self.published {
            _ if min_days == 0 => Age::OldEnough,
            None => Age::Unknown,
            Some(time) if now.duration_since(time).as_hours() < i64::from(min_days) * 24 => Age::TooYoung,
            Some(_) => Age::OldEnough,
        }
    }

    /// Whether a move may break things, by the custom of version numbers. A calendar version has no major.
    pub fn crosses_major(releases: &[Self], from: &Version, to: &Version) -> bool {
        let is_calendar = |version: &Version| {
            let Version::Pep440(numbers) = version else { return false };
            let first = numbers.release()[0];
            let published = Self::find(releases, version).and_then(|release| release.published);
            let year = published.map(|time| time.to_zoned_datetime(TimeZone::UTC).year());
            // `25.1` is a date only if it came out in 2025.
            first >= 1990 || year.is_some_and(|year| u64::try_from(year - 2000) == Ok(first))
        };
        from.next_major() != to.next_major() && !(is_calendar(from) && is_calendar(to))
    }
}

#[cfg(test)]
impl Release {
    pub fn of(version: &str, days_old: i64) -> Self {
        let published = Some(Timestamp::now() - jiff::SignedDuration::from_hours(days_old * 24));
        Self { published, ..Self::new(version.parse().unwrap()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_major_is_the_first_number_or_below_one_the_second_and_a_date_has_none() {
        let dated = |(version, year): (&str, &str)| Release {
            published: format!("{year}-06-01T00:00:00Z").parse().ok(),
            ..Release::of(version, 0)
        };
        let releases = [("23.2", "2023"), ("24.1", "2024"), ("25.0", "2024")].map(dated);
        let crosses = |(from, to): (&str, &str)| {
            Release::crosses_major(&releases, &from.parse().unwrap(), &to.parse().unwrap())
        };
        let within = [("1.2", "1.9"), ("0.4", "0.4.7"), ("2023.7.22", "2024.2.2"), ("23.2", "24.1")];
        let across =
            [("1.9", "2.0"), ("0.4", "0.5"), ("0.9", "1"), ("3", "2024.1"), ("24.1", "25.0"), ("1", "1!1")];
        assert_eq!(within.map(crosses), [false; 4]);
        assert_eq!(across.map(crosses), [true; 6]);
    }
}
