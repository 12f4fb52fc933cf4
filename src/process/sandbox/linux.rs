//! Landlock confines files, sockets and signals.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};

use super::namespaces::{self, checked};
use super::{Network, Protection, Sandbox, resolved};

/// The first version that governs connecting to a socket by its path.
const WANTED: ABI = ABI::V9;

/// Not `/dev/pts`, which holds the owner's terminals.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/shm",
];

pub fn protection() -> Protection {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    let mut trial = Command::new("/bin/sh");
    namespaces::enter(trial.args(["-c", ":"]).stdin(Stdio::null()), Network::LoopbackOnly);
    Protection {
        // Under version 1 no file can be moved between folders, which every installer does.
        files: version >= 2,
        sockets: version >= WANTED as i64,
        network: trial.status().is_ok_and(|status| status.success()),
    }
}

pub fn command(sandbox: &Sandbox, program: &OsStr) -> Result<Command> {
    let hidden = resolved(&sandbox.hidden);
    let around_hidden = |paths: &[PathBuf]| -> Vec<PathBuf> {
        resolved(paths).iter().flat_map(|path| without(path, &hidden)).collect()
    };
    let everything = AccessFs::from_all(WANTED);
    let reading = AccessFs::ReadFile | AccessFs::ReadDir | AccessFs::Execute;
    let ruleset = Ruleset::default()
        .handle_access(everything)?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(around_hidden(&sandbox.readable), reading))?
        .add_rules(path_beneath_rules(around_hidden(&sandbox.writable), everything))?
        .add_rules(path_beneath_rules(DEVICES, everything & !AccessFs::ResolveUnix))?;
    let ruleset = Option::<OwnedFd>::from(ruleset).context("the kernel refused to make a sandbox")?;

    let mut command = Command::new(program);
    if Protection::here().network {
        namespaces::enter(&mut command, sandbox.network);
        let granted = [resolved(&sandbox.readable), resolved(&sandbox.writable)].concat();
        namespaces::replace_shared_folders(&mut command, &granted, ruleset.as_raw_fd());
    }
    // SAFETY: the closure makes only system calls.
    unsafe {
        command.pre_exec(move || {
            checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
            checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) as i32).map(drop)
        });
    }
    Ok(command)
}

/// Landlock can only allow, so a folder that holds a hidden path is replaced by its other entries.
fn without(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|secret| secret != path && secret.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries
        .filter(|entry| !entry.is_symlink() && !hidden.contains(entry))
        .flat_map(|entry| without(&entry, hidden))
        .collect()
}
