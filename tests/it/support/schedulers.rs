//! Stand-ins for `crontab` and `systemctl`, so that no test reaches the machine's own.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const CRONTAB: &str = r#"#!/bin/sh
if [ "$1" = - ]; then cat >"$0.table"
elif [ -e "$0.table" ]; then cat "$0.table"
else echo "no crontab for you" >&2 && exit 1; fi
"#;

/// With no file of calls, there is no systemd.
const SYSTEMCTL: &str = r#"#!/bin/sh
[ -e "$0.calls" ] || exit 1
if [ "$2" = is-enabled ]; then grep -q 'enable --now' "$0.calls"; else echo "$@" >>"$0.calls"; fi
"#;

pub struct Schedulers {
    folder: PathBuf,
}

impl Schedulers {
    pub fn in_folder(parent: &Path) -> Self {
        let folder = parent.join("schedulers");
        std::fs::create_dir(&folder).unwrap();
        for (name, script) in [("crontab", CRONTAB), ("systemctl", SYSTEMCTL)] {
            std::fs::write(folder.join(name), script).unwrap();
            std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
        // Another user may be the one who writes a table.
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
        Self { folder }
    }

    /// A PATH that has the stand-ins in front of `rest`.
    pub fn before(&self, rest: &std::ffi::OsStr) -> OsString {
        std::env::join_paths([self.folder.clone()].into_iter().chain(std::env::split_paths(rest))).unwrap()
    }

    pub fn crontab(&self) -> PathBuf {
        self.folder.join("crontab.table")
    }

    /// Create it to have a systemd.
    pub fn systemctl_calls(&self) -> PathBuf {
        self.folder.join("systemctl.calls")
    }
}
