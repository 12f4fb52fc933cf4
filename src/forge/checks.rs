//! The checks of one commit, and what they add up to.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    Pending,
    Failed,
    /// Skipped and neutral ones too, as on the forges themselves.
    Passed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checks(pub Vec<Check>);

/// Each variant holds the names of the checks that decided it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ci {
    /// Nothing reported and nothing is required: there is no CI, or it has not started.
    None,
    Pending(Vec<String>),
    Failed(Vec<String>),
    Passed(Vec<String>),
}

impl Checks {
    /// Any failure fails, required or not. A `required` check that has not reported is pending.
    pub fn summary(&self, required: &[String]) -> Ci {
        let named = |state| -> Vec<String> {
            self.0.iter().filter(|check| check.state == state).map(|check| check.name.clone()).collect()
        };
        let failed = named(CheckState::Failed);
        let mut pending = named(CheckState::Pending);
        pending.extend(required.iter().filter(|name| !self.has_reported(name)).cloned());
        if !failed.is_empty() {
            Ci::Failed(failed)
        } else if !pending.is_empty() {
            Ci::Pending(pending)
        } else if self.0.is_empty() {
            Ci::None
        } else {
            Ci::Passed(named(CheckState::Passed))
        }
    }

    fn has_reported(&self, required: &str) -> bool {
        let pattern = globset::Glob::new(required).map(|glob| glob.compile_matcher());
        self.0
            .iter()
            .any(|check| check.name == required || pattern.as_ref().is_ok_and(|it| it.is_match(&check.name)))
    }
}
