//! Landlock confines files, sockets and signals. A network namespace takes the network away.

use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};

use super::{Network, Protection, Sandbox, resolved};

/// The first version that governs connecting to a socket by its path.
const WANTED: ABI = ABI::V9;

/// Not `/dev/pts`, which holds the owner's terminals. `openpty` does not need it.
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
    leave_network(trial.args(["-c", ":"]).stdin(Stdio::null()));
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
    if sandbox.network == Network::LoopbackOnly && Protection::here().network {
        leave_network(&mut command);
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

/// Moves the child into a network of its own that has only loopback. It keeps its user and group.
fn leave_network(command: &mut Command) {
    // SAFETY: these calls cannot fail.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    let (users, groups) = (format!("{user} {user} 1"), format!("{group} {group} 1"));
    // SAFETY: the closure makes only system calls, on memory that it owns.
    unsafe {
        command.pre_exec(move || {
            checked(libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET))?;
            write_setting(c"/proc/self/setgroups", "deny")?;
            write_setting(c"/proc/self/uid_map", &users)?;
            write_setting(c"/proc/self/gid_map", &groups)?;
            let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
            let mut loopback: libc::ifreq = std::mem::zeroed();
            loopback.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
            loopback.ifr_ifru.ifru_flags = libc::IFF_UP as _;
            checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &loopback)).map(drop)
        });
    }
}

fn write_setting(file: &CStr, value: &str) -> io::Result<()> {
    // SAFETY: both pointers are valid for the calls. The descriptor closes on exec.
    unsafe {
        let descriptor = checked(libc::open(file.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        checked(libc::write(descriptor, value.as_ptr().cast(), value.len()) as i32).map(drop)
    }
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
