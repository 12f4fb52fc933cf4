//! Why a package manager failed, by what it printed.

use anyhow::Result;

use crate::base::failure::Outage;
use crate::base::process::{Cmd, Output, Status};
use crate::base::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    StaleLock,
    PeerConflict,
    Login,
    Other,
}

#[rustfmt::skip]
const SIGNS: &[(Cause, &[&str])] = &[
    (Cause::PeerConflict, &["ERESOLVE"]),
    (Cause::StaleLock, &[
        "are in sync", "ERR_PNPM_OUTDATED_LOCKFILE", "ERR_PNPM_LOCKFILE_CONFIG_MISMATCH",
        "lockfile needs to be updated", "YN0028",
    ]),
    (Cause::Login, &[
        "E401", "E403", "ERR_PNPM_FETCH_401", "ERR_PNPM_FETCH_403", "401 Unauthorized", "YN0041", "YN0033",
        // Yarn 1 says this of a refused login too.
        "Couldn't find package \"@",
    ]),
];

#[rustfmt::skip]
const DOWN: &[&str] = &[
    "ENOTFOUND", "EAI_AGAIN", "ECONNREFUSED", "ECONNRESET", "ETIMEDOUT", "ESOCKETTIMEDOUT", "ENETUNREACH",
    "Could not resolve host", "code E429", "code E50", "ERR_PNPM_FETCH_429", "ERR_PNPM_FETCH_50",
    "Too Many Requests", "Bad Gateway", "Service Unavailable", "Gateway Timeout",
    "network timeout", "Socket timeout", "EIDLETIMEOUT", "Timeout awaiting",
];

/// Two tries of 50 s. By default npm waits 15 minutes for a registry that does not answer.
pub const NPM_PATIENCE: [(&str, &str); 3] =
    [("fetch_timeout", "50000"), ("fetch_retries", "1"), ("fetch_retry_mintimeout", "2000")];

impl Cause {
    pub fn of(log: &str) -> Self {
        let sign = SIGNS.iter().find(|(_, words)| words.iter().any(|word| log.contains(word)));
        sign.map_or(Self::Other, |(cause, _)| *cause)
    }

    pub fn hint(self) -> &'static str {
        match self {
            Self::StaleLock => "run the install yourself, and commit the lock that it writes",
            Self::PeerConflict => "settle the conflict, or commit an `.npmrc` with `legacy-peer-deps=true`",
            Self::Login => "name the registry in `~/.npmrc`, with its login there or in `index_logins`",
            Self::Other => "make a fresh clone install, or set `commands` for this repository",
        }
    }
}

/// Runs a package manager. A registry that is down is an outage; any other failure is left to the caller.
pub fn reach_registry(command: &Cmd) -> Result<Output> {
    let output = command.run()?;
    if matches!(output.status, Status::Exited(1..)) {
        let log = output.log();
        // A request that worked at the second try leaves a warning above the real cause.
        let without_stacks = log.lines().filter(|line| !line.trim_start().starts_with("at "));
        let ending = text::last_lines(&without_stacks.collect::<Vec<_>>().join("\n"), 25);
        let sign = ending.lines().find(|line| DOWN.iter().any(|words| line.contains(words)));
        if let Some(line) = sign.filter(|_| Cause::of(&log) == Cause::Other) {
            return Err(Outage::error("the package index", text::one_line(line, 400)));
        }
    }
    Ok(output)
}
