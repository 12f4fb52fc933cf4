//! What a manifest or a lock says after a package's name: `^1.2.0`, or `npm:other@^1.2.0` for an alias.

use crate::toolchain::packages::{Range, Version};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spec<'a> {
    /// Such as `npm:other@`, or nothing.
    prefix: &'a str,
    range: &'a str,
}

/// Splits `@scope/name@rest` after the name.
pub fn split_name(descriptor: &str) -> Option<(&str, &str)> {
    let (at, _) = descriptor.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&descriptor[..at], &descriptor[at + 1..]))
}

impl<'a> Spec<'a> {
    pub fn new(text: &'a str) -> Self {
        let Some(rest) = text.strip_prefix("npm:") else { return Self { prefix: "", range: text } };
        let range = split_name(rest).map_or(rest, |(_, range)| range);
        Self { prefix: &text[..text.len() - range.len()], range }
    }

    /// The package that an alias stands for.
    pub fn aliased(self) -> Option<&'a str> {
        self.prefix.strip_prefix("npm:")?.strip_suffix('@')
    }

    /// The package's own name, and the range alone.
    pub fn of_package(self, key: &str) -> (String, String) {
        (self.aliased().unwrap_or(key).to_owned(), self.range.to_owned())
    }

    pub fn range(self) -> Option<Range> {
        Range::semver(self.range)
    }

    pub fn exact(self) -> Option<Version> {
        self.simple().filter(|(operator, _)| matches!(*operator, "" | "=")).map(|(_, version)| version)
    }

    /// It asks for this version and no other.
    pub fn pinned_at(self, version: &Version) -> String {
        format!("{}{version}", self.prefix)
    }

    /// In the same style, from this version on. `None` for a range whose style is not that plain.
    pub fn moved_to(self, version: &Version) -> Option<String> {
        Some(format!("{}{version}", self.style()?))
    }

    /// All that comes before the version.
    pub fn style(self) -> Option<String> {
        Some(format!("{}{}", self.prefix, self.simple()?.0))
    }

    /// `1.2.3`, `=1.2.3`, `^1.2.3` or `~1.2.3`. After `^` and `~`, numbers may be left out.
    fn simple(self) -> Option<(&'a str, Version)> {
        let written = self.range.strip_prefix(['^', '~', '=']).unwrap_or(self.range);
        let operator = &self.range[..self.range.len() - written.len()];
        let padding = match (operator, written.matches('.').count()) {
            ("^" | "~", 0) => ".0.0",
            ("^" | "~", 1) => ".0",
            _ => "",
        };
        let whole = format!("{written}{padding}");
        let version = Version::semver(&whole).filter(|version| version.to_string() == whole)?;
        Some((operator, version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_range_moves_in_its_own_style_and_no_other_is_rewritten() {
        let moved = |text| Spec::new(text).moved_to(&Version::semver("2.1.0").unwrap());
        assert_eq!(
            ["1.0.0", "=1.0.0", "^1", "~1.2.3", "npm:@scope/a@^1.0.0-rc.1"].map(|text| moved(text).unwrap()),
            ["2.1.0", "=2.1.0", "^2.1.0", "~2.1.0", "npm:@scope/a@^2.1.0"]
        );
        for text in ["1", "1.x", ">=1.0.0 <2", "^1.0.0 || ^0.9.0", "*", "latest", "catalog:", "file:1.0.0"] {
            assert_eq!(moved(text), None, "{text}");
        }
    }

    #[test]
    fn only_an_alias_names_another_package() {
        assert_eq!(Spec::new("npm:@scope/a@^1").aliased(), Some("@scope/a"));
        assert_eq!(Spec::new("npm:^1.0.0").aliased(), None);
        assert_eq!(Spec::new("npm:^1.0.0").range(), Range::semver("^1.0.0"));
    }
}
