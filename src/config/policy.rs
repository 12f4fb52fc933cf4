use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use globset::GlobSet;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{ci, parse, patterns, values};
use crate::base::failure::usage;
use crate::work::Verdict;

pub const POLICY_FILE: &str = ".greenkeep/policy.toml";

/// No policy can open these: a change could otherwise loosen the rules for the next one.
const ALWAYS_FORBIDDEN: &[&str] = &[".greenkeep", "CODEOWNERS", ".gitattributes", ".gitmodules"];

/// Besides the files that configure CI.
const FORBIDDEN_BY_DEFAULT: &[&str] =
    &["migrations", "**/alembic/versions", "auth", "auth.*", "authentication", "authentication.*"];

/// A repository's rules, in `.greenkeep/policy.toml` on its base branch.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Patterns as in `.gitignore`. They replace the default list: CI config, migrations and auth.
    #[schemars(with = "Vec<String>")]
    forbidden_paths: Forbidden,
    /// When true, even an exact change merges only on lines that passing tests run.
    pub require_tests: bool,
    pub limits: Limits,
    pub mutation: Mutation,
    pub trust: Trust,
    pub categories: BTreeMap<Category, CategoryRules>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_files_changed: usize,
    /// Lines added plus lines removed.
    pub max_diff_lines: usize,
    /// Pull requests waiting for a person in this repository.
    pub max_open_prs: usize,
    /// Tickets that the scout has proposed and nobody has decided on.
    pub max_open_proposals: usize,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mutation {
    /// The size of a proposal's sample.
    pub max_mutants: usize,
    /// Below this share of caught mutants a proposal becomes a draft.
    #[serde(deserialize_with = "values::share")]
    pub min_score: f64,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trust {
    /// How many of a category's last closed pull requests count.
    pub window: usize,
    pub min_samples: usize,
    #[serde(deserialize_with = "values::share")]
    pub promote_at: f64,
    #[serde(deserialize_with = "values::share")]
    pub demote_below: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    /// What the bug hunt finds. The others are categories of tickets.
    Bug,
    Bugfix,
    DocsGap,
    Cleanup,
    Perf,
    DependencyUpgrade,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CategoryRules {
    pub enabled: Option<bool>,
    pub require_repro_test: Option<bool>,
    pub max_level: Option<Verdict>,
    /// Only pull requests opened since this time count towards the category's trust.
    #[serde(deserialize_with = "values::moment")]
    #[schemars(with = "Option<String>")]
    pub trust_since: Option<Timestamp>,
}

impl Category {
    pub const OF_TICKETS: [Self; 5] =
        [Self::Bugfix, Self::DocsGap, Self::Cleanup, Self::Perf, Self::DependencyUpgrade];

    pub fn commit_type(self) -> &'static str {
        match self {
            Self::Bug | Self::Bugfix => "fix",
            Self::DocsGap => "docs",
            Self::Cleanup | Self::Perf | Self::DependencyUpgrade => "chore",
        }
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Bug => "bug",
            Self::Bugfix => "bugfix",
            Self::DocsGap => "docs-gap",
            Self::Cleanup => "cleanup",
            Self::Perf => "perf",
            Self::DependencyUpgrade => "dependency-upgrade",
        })
    }
}

impl Policy {
    /// `text` is the policy file's, if the repository has one.
    pub fn parse(text: Option<&str>) -> Result<Self> {
        let policy: Self = parse::parse(POLICY_FILE, text.unwrap_or_default())?;
        policy.refuse_idle_rules()?;
        Ok(policy)
    }

    /// With what the owner's config asks of every repository.
    pub fn under(self, config: &super::Config) -> Self {
        Self { require_tests: self.require_tests || config.require_tests, ..self }
    }

    /// A rule that can never apply leaves its owner believing in a limit that is not there.
    fn refuse_idle_rules(&self) -> Result<()> {
        let idle = |rule: &str, why: &str, hint: &str| {
            Err(usage(format!("{POLICY_FILE}: `{rule}` has no effect, because {why}"), hint))
        };
        if self.trust.window < self.trust.min_samples.max(1) {
            let why = "`trust.window` never holds that many pull requests";
            return idle("trust.min_samples", why, "raise `window`, or lower `min_samples`");
        }
        if self.trust.promote_at < self.trust.demote_below {
            return idle("trust.promote_at", "it is under `trust.demote_below`", "raise it to at least that");
        }
        for (&category, rules) in &self.categories {
            let table = format!("categories.{category}");
            if rules.enabled.is_none() && !self.is_enabled(category) {
                let hint = "add `enabled = true` or `enabled = false`. The table is about tickets only: to \
                            stop greenkeep's own bumps, put the lock file in `forbidden_paths`";
                return idle(&table, "that category of ticket is off by default", hint);
            }
            if category == Category::Bug && rules.trust_since.is_some() {
                let hint = "for tickets, the category is `bugfix`";
                return idle(&format!("{table}.trust_since"), "only tickets have a record of trust", hint);
            }
        }
        Ok(())
    }

    pub fn forbids(&self, path: &str) -> bool {
        self.forbidden_paths.set.is_match(patterns::composed(path))
    }

    /// `forbidden_paths` as the owner wrote it. The defaults are not among them.
    pub(super) fn own_patterns(&self) -> impl Iterator<Item = &str> {
        self.forbidden_paths.own.iter().map(String::as_str)
    }

    pub fn is_enabled(&self, category: Category) -> bool {
        let said = self.categories.get(&category).and_then(|rules| rules.enabled);
        said.unwrap_or(!matches!(category, Category::Perf | Category::DependencyUpgrade))
    }

    pub fn requires_repro_test(&self, category: Category) -> bool {
        let said = self.categories.get(&category).and_then(|rules| rules.require_repro_test);
        said.unwrap_or(matches!(category, Category::Bug | Category::Bugfix))
    }

    pub fn max_level(&self, category: Category) -> Option<Verdict> {
        self.categories.get(&category)?.max_level
    }
}

#[derive(Debug, Clone)]
struct Forbidden {
    set: GlobSet,
    own: Vec<String>,
}

fn matches_nothing(pattern: &str) -> bool {
    let pattern = pattern.trim().replace('\\', "/");
    let inside = pattern.trim_end_matches('/').trim_start_matches("./").trim_start_matches('/');
    inside.split('/').any(|part| matches!(part, "" | "." | ".." | "~"))
}

impl<'de> Deserialize<'de> for Forbidden {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let patterns = Vec::<String>::deserialize(deserializer)?;
        if patterns.iter().any(|pattern| pattern.trim().starts_with('!')) {
            return Err(Error::custom("a pattern cannot start with `!`: list only what is forbidden"));
        }
        let is_unseen = |character: char| {
            character != ' ' && character.is_whitespace() || "\u{200b}\u{2060}\u{feff}".contains(character)
        };
        let is_list = |pattern: &str| pattern.contains(',') && !pattern.contains(['{', '[']);
        if let Some(odd) = patterns.iter().find(|pattern| {
            pattern.trim().is_empty() || is_list(pattern) || pattern.trim().contains(is_unseen)
        }) {
            return Err(Error::custom(format!(
                "the pattern {odd:?} is empty, holds an invisible character, or is several in one pair of quotes"
            )));
        }
        if let Some(odd) = patterns.iter().find(|pattern| matches_nothing(pattern)) {
            return Err(Error::custom(format!(
                "the pattern {odd:?} matches no file: give a path from the repository's top, or \"*\" for all"
            )));
        }
        let all = patterns.iter().map(String::as_str).chain(ALWAYS_FORBIDDEN.iter().copied());
        Ok(Self { set: patterns::compile(all).map_err(Error::custom)?, own: patterns })
    }
}

impl Default for Forbidden {
    fn default() -> Self {
        static DEFAULT: std::sync::LazyLock<Forbidden> = std::sync::LazyLock::new(|| {
            let all = ci::FILES.iter().chain(FORBIDDEN_BY_DEFAULT).chain(ALWAYS_FORBIDDEN).copied();
            Forbidden {
                set: patterns::compile(all).expect("the default patterns are valid"),
                own: Vec::new(),
            }
        });
        DEFAULT.clone()
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_files_changed: 8, max_diff_lines: 300, max_open_prs: 3, max_open_proposals: 10 }
    }
}

impl Default for Mutation {
    fn default() -> Self {
        Self { max_mutants: 8, min_score: 0.5 }
    }
}

impl Default for Trust {
    fn default() -> Self {
        Self { window: 20, min_samples: 5, promote_at: 0.8, demote_below: 0.5 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ci_migrations_and_auth_are_forbidden_by_default() {
        let policy = Policy::parse(None).unwrap();
        for path in [".github/workflows/ci.yml", "app/migrations/0001.py", "src/auth.py", "docs/CODEOWNERS"] {
            assert!(policy.forbids(path), "{path}");
        }
        assert!(!policy.forbids("src/author.py"));
    }

    #[test]
    fn a_list_replaces_the_defaults_but_never_opens_the_policy_itself() {
        let policy =
            Policy::parse(Some("forbidden_paths = ['billing/', './src/core', '*.sql', 'a/**']")).unwrap();
        for path in ["x/billing/tax.py", "src/core/a.py", "db/init.sql", "a/b/c", ".greenkeep/policy.toml"] {
            assert!(policy.forbids(path), "{path}");
        }
        assert!(!policy.forbids("src/auth.py") && !policy.forbids("x/src/core/a.py"));
    }

    #[test]
    fn a_rule_that_can_never_apply_is_refused() {
        for rule in [
            "trust.window = 3",
            "trust.promote_at = 0.4",
            "categories.dependency-upgrade.max_level = 'propose'",
            "categories.bug.trust_since = 2026-11-01",
        ] {
            assert!(Policy::parse(Some(rule)).unwrap_err().to_string().contains("has no effect"), "{rule}");
        }
        assert!(Policy::parse(Some("categories.perf = { enabled = false, max_level = 'draft' }")).is_ok());
    }

    #[test]
    fn a_pattern_forbids_what_it_seems_to_or_is_refused() {
        let with = |pattern: &str| Policy::parse(Some(&format!("forbidden_paths = ['{pattern}']")));
        assert!(with("cafe\u{301}").unwrap().forbids("caf\u{e9}/a.py"));
        assert!(with("caf\u{e9}").unwrap().forbids("cafe\u{301}/a.py"));
        assert!(with("*.{sql,db}").unwrap().forbids("a.db"));
        for pattern in
            ["billing, auth", "", "billing\u{200b}", "my\u{a0}data", ".", "/", "../src", "~/a/src", "a//b"]
        {
            assert!(with(pattern).unwrap_err().to_string().contains(":1: the pattern"), "{pattern:?}");
        }
    }
}
