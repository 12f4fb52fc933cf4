//! The one way to run git.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};

use crate::base::failure::{Outage, problem};
use crate::base::process::{Cmd, Output, Pass, Status};

/// Of greenkeep's own commits.
pub const NAME: &str = "greenkeep";
/// Of those commits, unless the forge gives its user an address that takes no mail.
pub const EMAIL: &str = "greenkeep@users.noreply.invalid";

/// Tells greenkeep from a person, as a commit's author or committer.
pub fn is_greenkeep(name: &str, email: &str) -> bool {
    email == EMAIL || name == NAME && email.contains("@users.noreply.")
}

const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

const NO_OUTSIDE_SETTINGS: [(&str, &str); 3] =
    [("GIT_CONFIG_GLOBAL", NOWHERE), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1")];

const SETTINGS: &[(&str, &str)] = &[
    ("core.hooksPath", NOWHERE),
    ("core.fsmonitor", "false"),
    ("core.quotePath", "false"),
    ("gc.autoDetach", "false"),
    ("maintenance.auto", "false"),
    ("fetch.recurseSubmodules", "no"),
    ("push.gpgSign", "false"),
    ("push.followTags", "false"),
    ("protocol.ext.allow", "never"),
    // The same limit as `silence::LONGEST`.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
];

/// A git directory that greenkeep owns, with its work tree if it has one.
#[derive(Debug, Clone)]
pub struct Git {
    pub dir: PathBuf,
    pub tree: Option<PathBuf>,
}

/// An `Authorization` header, and the only address that it may be sent to.
#[derive(Clone)]
pub struct Login {
    pub url: String,
    pub authorization: SecretString,
}

impl Git {
    pub fn bare(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), tree: None }
    }

    /// A command that no setting of the user or the system can change.
    pub fn local<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Cmd {
        self.command().envs(NO_OUTSIDE_SETTINGS).args(args)
    }

    /// A command that reaches a remote: with `login` if there is one, otherwise as the user would.
    pub fn remote<'a>(&self, login: Option<&Login>, args: impl IntoIterator<Item = &'a str>) -> Cmd {
        let command = self.command().pass(Pass::Home).pass(Pass::GitLogin).pass(Pass::Desktop);
        let header = login.map(|login| {
            settings(&[
                (
                    &format!("http.{}.extraHeader", login.url),
                    &format!("Authorization: {}", login.authorization.expose_secret()),
                ),
                // git would carry the header to wherever a redirect points.
                ("http.followRedirects", "false"),
                // A refused token must not fall back to the user's own login.
                ("credential.helper", ""),
            ])
        });
        command.envs(header.unwrap_or_default()).timeout(Duration::from_secs(900)).args(args)
    }

    fn command(&self) -> Cmd {
        let command = base().arg("--git-dir").arg(&self.dir);
        match &self.tree {
            Some(tree) => command.arg("--work-tree").arg(tree).cwd(tree),
            None => command.cwd(&self.dir),
        }
    }
}

/// Like [`Git::local`], for a command that makes its git directory.
pub fn plain<'a>(args: impl IntoIterator<Item = &'a str>) -> Cmd {
    base().envs(NO_OUTSIDE_SETTINGS).args(args)
}

/// A command that reads the user's own checkout, and does not even refresh its index.
pub fn in_users_checkout<'a>(folder: &Path, args: impl IntoIterator<Item = &'a str>) -> Cmd {
    base()
        .pass(Pass::Home)
        .pass(Pass::GitLogin)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .arg("-C")
        .arg(folder)
        .args(args)
}

fn base() -> Cmd {
    Cmd::new("git")
        .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_LITERAL_PATHSPECS", "1")])
        .envs(settings(&[]))
}

/// As variables, which other users cannot see as they can arguments.
fn settings(more: &[(&str, &str)]) -> Vec<(String, String)> {
    let pairs = SETTINGS.iter().chain(more).enumerate().flat_map(|(index, (key, value))| {
        [
            (format!("GIT_CONFIG_KEY_{index}"), key.to_string()),
            (format!("GIT_CONFIG_VALUE_{index}"), value.to_string()),
        ]
    });
    pairs.chain([("GIT_CONFIG_COUNT".to_owned(), (SETTINGS.len() + more.len()).to_string())]).collect()
}

/// The entries of output made with `-z`.
pub fn entries(output: &Output) -> Vec<String> {
    output.stdout_text().split_terminator('\0').map(str::to_owned).collect()
}

/// Whether these are GitHub's words for a push that needs the right to workflows.
pub fn refuses_workflows(said: &str) -> bool {
    said.contains("refusing to allow") && said.contains("to create or update workflow")
}

/// Runs a command made by [`Git::remote`]. A remote that is down is an outage.
pub fn reach(remote: &str, command: &Cmd) -> Result<Output> {
    #[rustfmt::skip]
    const PASSING: &[&str] = &[
        "could not resolve", "failed to connect", "couldn't connect", "connection refused", "connection reset",
        "timed out", "network is unreachable", "no route to host", "early eof", "empty reply", "recv failure",
        "returned error: 5", "returned error: 429", "rpc failed", "hung up unexpectedly", "temporary failure",
        "operation too slow",
    ];
    let output = command.run()?;
    if output.success() {
        return Ok(output);
    }
    let said = output.log().to_lowercase();
    let complaint = format!("git {}", output.complaint());
    if refuses_workflows(&said) {
        return Err(problem(
            format!("{remote} does not let this token change a workflow: {complaint}"),
            "if the base's workflows changed since the pull request was opened, update or merge it by hand; \
             a right to workflows would let a branch switch its verify check off",
        ));
    }
    if output.status == Status::TimedOut || PASSING.iter().any(|words| said.contains(words)) {
        return Err(Outage::error(remote, complaint));
    }
    Err(problem(
        format!("cannot use {remote}: {complaint}"),
        "check the address, and that your login or token may use it",
    ))
}
