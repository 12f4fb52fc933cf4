//! The kinds of failure that change what greenkeep does next. Any other error is one repository's problem.

/// A service is down or refuses us for now. It costs no attempt, and the run exits with 75.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{service} is unavailable: {detail}")]
pub struct Outage {
    /// What to call it in a message: `the model`, `the package index`, a forge's host.
    pub service: String,
    pub detail: String,
}

impl Outage {
    pub fn error(service: impl Into<String>, detail: impl Into<String>) -> anyhow::Error {
        anyhow::Error::new(Self { service: service.into(), detail: detail.into() })
    }
}

/// The work must wait, and nothing is wrong: there is no model, say. It costs no attempt and no exit code.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Postponed(pub String);

/// Like [`Postponed`], but the work goes on only once the owner has seen to a pull request.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct AwaitsReview {
    reason: String,
    hint: String,
}

impl AwaitsReview {
    pub fn error(reason: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
        anyhow::Error::new(Self { reason: reason.into(), hint: hint.into() })
    }
}

/// Ctrl-C or SIGTERM arrived. Every child is already dead.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// An error that says what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Advice {
    message: String,
    hint: String,
    is_usage: bool,
}

pub fn problem(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Advice { message: message.into(), hint: hint.into(), is_usage: false })
}

/// Wrong arguments or settings: exit code 2.
pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Advice { message: message.into(), hint: hint.into(), is_usage: true })
}

pub trait Failure {
    fn outage(&self) -> Option<&Outage>;
    fn is_interruption(&self) -> bool;
    fn is_postponed(&self) -> bool;
    fn is_usage(&self) -> bool;
    fn hint(&self) -> Option<&str>;

    /// Whether the cause lies outside the work at hand, so that it must not be held against a change.
    fn is_transient(&self) -> bool {
        self.outage().is_some() || self.is_interruption() || self.is_postponed()
    }
}

impl Failure for anyhow::Error {
    fn outage(&self) -> Option<&Outage> {
        self.downcast_ref()
    }

    fn is_interruption(&self) -> bool {
        self.is::<Interrupted>()
    }

    fn is_postponed(&self) -> bool {
        self.is::<Postponed>() || self.is::<AwaitsReview>()
    }

    fn is_usage(&self) -> bool {
        self.downcast_ref::<Advice>().is_some_and(|advice| advice.is_usage)
    }

    fn hint(&self) -> Option<&str> {
        let of_review = || self.downcast_ref::<AwaitsReview>().map(|review| review.hint.as_str());
        self.downcast_ref::<Advice>().map(|advice| advice.hint.as_str()).or_else(of_review)
    }
}
