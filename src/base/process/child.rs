//! A running child, and what it left behind.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::caps::Watch;
use super::signals::{self, Family};
use super::{Cap, Cmd, check_interrupted};
use crate::base::failure::problem;
use crate::base::{mask, text};

/// A child that prints more than this is stopped, before it fills the disk.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Killed,
    TimedOut,
    TooMuchOutput,
    OverCap(Cap),
}

#[derive(Debug)]
pub struct Output {
    pub status: Status,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub elapsed: Duration,
}

impl Output {
    pub fn success(&self) -> bool {
        self.status == Status::Exited(0)
    }

    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Both streams, with secrets masked.
    pub fn log(&self) -> String {
        mask::apply(&format!("{}{}", self.stdout_text(), String::from_utf8_lossy(&self.stderr)))
    }

    /// How it ended and its last words, to follow the command's name in a message.
    pub fn complaint(&self) -> String {
        let ending = match self.status {
            Status::Exited(code) => format!("exited with {code}"),
            Status::Killed => "was killed by a signal".to_owned(),
            Status::TimedOut => format!("did not finish in {} s", self.elapsed.as_secs()),
            Status::TooMuchOutput => format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20),
            Status::OverCap(cap) => format!("was stopped for {cap}"),
        };
        match text::last_lines(&self.log(), 12) {
            words if words.is_empty() => ending,
            words => format!("{ending}:\n{words}"),
        }
    }
}

/// Dropping it ends the child and all that the child started.
pub struct Running {
    family: Family,
    /// Only a repository's code, which has a sandbox, has caps.
    watch: Option<Watch>,
    exit: Receiver<io::Result<ExitStatus>>,
    // Files, not pipes: a grandchild that holds a pipe open would block the reader.
    stdout: File,
    stderr: File,
    started: Instant,
    timeout: Duration,
}

impl Running {
    pub(super) fn start(cmd: &Cmd) -> Result<Self> {
        tracing::debug!("running {cmd}");
        let stream = || match &cmd.log {
            Some(log) => File::options().read(true).append(true).open(log),
            None => tempfile::tempfile(),
        };
        let mut stdin = tempfile::tempfile()?;
        let stdout = stream()?;
        let stderr = stream()?;
        stdin.write_all(&cmd.stdin)?;
        stdin.rewind()?;
        let mut command = Command::new(&cmd.program);
        let mut watch = None;
        if let Some(sandbox) = &cmd.sandbox {
            watch = Some(Watch::prepare(sandbox, &mut command));
            command = sandbox.confine(command)?;
        }
        command.args(&cmd.args).env_clear().envs(&cmd.env);
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        if let Some(cwd) = &cmd.cwd {
            command.current_dir(cwd);
        }
        let started = Instant::now();
        let (mut child, family) = signals::spawn(&mut command, cmd.sandbox.is_some())?.map_err(|error| {
            let program = cmd.program.display();
            if let Some(folder) = cmd.cwd.as_ref().filter(|folder| !folder.exists()) {
                let message = format!("cannot start {program}: the folder {} is gone", folder.display());
                return problem(message, "if it was deleted during the run, run greenkeep again");
            }
            problem(
                format!("cannot start {program}: {error}"),
                format!("is {program} installed and on PATH?"),
            )
        })?;
        let (sender, exit) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        if let Some(watch) = &mut watch {
            watch.start(&family)?;
        }
        Ok(Self { family, watch, exit, stdout, stderr, started, timeout: cmd.timeout })
    }

    pub fn wait(self) -> Result<Output> {
        let status = loop {
            let left = self.timeout.saturating_sub(self.started.elapsed());
            if let Some(status) = self.status_within(left.min(Duration::from_millis(250)))? {
                break status;
            }
            if left.is_zero() {
                break Status::TimedOut;
            }
        };
        self.finish(status)
    }

    /// For a child that ends children of its own, which a kill would leave running. `None` if it was stopped.
    pub fn wait_or_wind_down(self, is_stopped: impl Fn() -> bool) -> Option<Status> {
        self.family.spare();
        while !is_stopped() {
            match self.status_within(Duration::from_millis(100)) {
                Ok(None) => {}
                Ok(Some(Status::TooMuchOutput)) | Err(_) => break,
                Ok(ended) => return ended,
            }
        }
        self.family.ask_to_end();
        let _ = self.exit.recv_timeout(Duration::from_secs(5));
        None
    }

    /// How the child ended, if it ends within `patience`. An ending is reported once.
    pub fn status_within(&self, patience: Duration) -> Result<Option<Status>> {
        let exit = self.exit.recv_timeout(patience);
        check_interrupted()?;
        if let Some(cap) = self.watch.as_ref().and_then(Watch::hit) {
            return Ok(Some(Status::OverCap(cap)));
        }
        if self.stdout.metadata()?.len() + self.stderr.metadata()?.len() > MAX_OUTPUT_BYTES {
            return Ok(Some(Status::TooMuchOutput));
        }
        match exit {
            Err(RecvTimeoutError::Timeout) => Ok(None),
            exit => Ok(Some(
                exit.context("lost track of a child")??.code().map_or(Status::Killed, Status::Exited),
            )),
        }
    }

    /// Ends whatever still runs, and collects the output.
    pub fn finish(self, status: Status) -> Result<Output> {
        let elapsed = self.started.elapsed();
        let Self { family, stdout, stderr, exit, .. } = self;
        drop(family);
        // The next child may need this one's port or files.
        let _ = exit.recv_timeout(Duration::from_secs(5));
        tracing::debug!("{status:?} after {} ms", elapsed.as_millis());
        let most = if status == Status::TooMuchOutput { 64 << 10 } else { MAX_OUTPUT_BYTES };
        Ok(Output { status, stdout: read_end(stdout, most)?, stderr: read_end(stderr, most)?, elapsed })
    }
}

fn read_end(mut file: File, most: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str) -> Cmd {
        Cmd::new("sh").args(["-c", script])
    }

    #[test]
    fn a_timeout_ends_the_grandchildren_too() {
        let output = shell("sleep 60 & echo $!; wait").timeout(Duration::from_secs(1)).run().unwrap();
        assert_eq!(output.status, Status::TimedOut);
        let state = Cmd::new("ps").args(["-o", "stat=", "-p", output.stdout_text().trim()]).run().unwrap();
        assert!(matches!(state.stdout_text().trim().chars().next(), None | Some('Z')), "{state:?}");
    }

    #[test]
    fn a_child_sees_only_allowlisted_variables() {
        assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
        assert_eq!(shell("echo \"[$CARGO_MANIFEST_DIR]\"").read().unwrap(), "[]");
    }

    #[test]
    fn a_folder_that_is_gone_is_not_blamed_on_the_program() {
        let error = shell("true").cwd("/no/such/folder").run().unwrap_err();
        assert_eq!(error.to_string(), "cannot start sh: the folder /no/such/folder is gone");
    }

    #[test]
    fn endless_output_is_stopped() {
        assert_eq!(Cmd::new("yes").run().unwrap().status, Status::TooMuchOutput);
    }
}
