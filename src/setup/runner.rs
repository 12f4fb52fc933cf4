//! Has the scheduled run fire every hour, through systemd or cron.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::quoted;
use crate::config::Paths;
use crate::failure::problem;
use crate::process::{self, Cmd, Pass};

const SERVICE: &str = include_str!("../../contrib/systemd/greenkeep.service");
const TIMER: &str = include_str!("../../contrib/systemd/greenkeep.timer");
const FOLDER_VARIABLES: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// A timer of your user's systemd
    Systemd,
    /// A line in your crontab
    Cron,
    /// A scheduled job in this repository's CI
    Ci,
    /// `greenkeep daemon`, which you leave running
    Daemon,
    /// Nothing for now
    None,
}

/// The scheduled run, with what it needs of this shell's environment.
pub struct Firing {
    variables: Vec<String>,
    words: Vec<String>,
}

impl Firing {
    pub fn new(config: Option<&Path>) -> Result<Self> {
        let mut words = vec![std::env::current_exe()?.display().to_string(), "--push".to_owned()];
        if let Some(config) = config {
            words.extend(["--config".to_owned(), std::path::absolute(config)?.display().to_string()]);
        }
        // A version manager puts programs where only a login shell finds them.
        let programs = ["git", "gh", "claude", "sh"].iter().chain(crate::toolchain::PROGRAMS);
        let found: Vec<PathBuf> = programs.filter_map(|name| process::find_program(name)).collect();
        let folders = process::search_path()
            .into_iter()
            .filter(|it| found.iter().any(|path| path.parent() == Some(it)));
        let path = format!("PATH={}", std::env::join_paths(folders)?.display());
        let moved =
            FOLDER_VARIABLES.iter().filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
        Ok(Self { variables: [path].into_iter().chain(moved).collect(), words })
    }

    fn cron_line(&self) -> String {
        let words: Vec<String> = self.variables.iter().chain(&self.words).map(|word| quoted(word)).collect();
        format!("17 * * * * env {} -q >/dev/null 2>&1\n", words.join(" ").replace('%', "\\%"))
    }

    fn service(&self) -> String {
        let join = |words: &[String]| {
            let escape = |word: &String| word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%");
            words.iter().map(|word| format!("\"{}\"", escape(word))).collect::<Vec<_>>().join(" ")
        };
        let start = format!("Environment={}\nExecStart={}", join(&self.variables), join(&self.words));
        SERVICE
            .lines()
            .map(|line| format!("{}\n", if line.starts_with("ExecStart=") { &start } else { line }))
            .collect()
    }

    pub fn install_timer(&self, paths: &Paths) -> Result<()> {
        let folder = unit_folder(paths);
        fs_err::create_dir_all(&folder)?;
        for (name, text) in [("greenkeep.service", self.service().as_str()), ("greenkeep.timer", TIMER)] {
            // One that is there may have been edited.
            if !folder.join(name).exists() {
                fs_err::write(folder.join(name), text)?;
            }
        }
        let start = systemctl(&["daemon-reload"])
            .succeed()
            .and_then(|_| systemctl(&["enable", "--now", "greenkeep.timer"]).succeed());
        start
            .map(drop)
            .map_err(|error| problem(format!("{error:#}"), "run `greenkeep init --runner cron` instead"))
    }

    pub fn install_cron_line(&self) -> Result<()> {
        let mut table = crontab()?;
        if !table.is_empty() && !table.ends_with(b"\n") {
            table.push(b'\n');
        }
        table.extend(self.cron_line().bytes());
        Cmd::new("crontab").arg("-").stdin(table).succeed().map(drop)
    }
}

/// The runner on this machine that fires already, if one does.
pub fn installed(paths: &Paths) -> Option<Runner> {
    if unit_folder(paths).join("greenkeep.timer").exists()
        && succeeds(&systemctl(&["is-enabled", "greenkeep.timer"]))
    {
        return Some(Runner::Systemd);
    }
    let fires = |line: &str| {
        !line.trim_start().starts_with('#') && line.contains("greenkeep") && line.contains("--push")
    };
    String::from_utf8_lossy(&crontab().ok()?).lines().any(fires).then_some(Runner::Cron)
}

/// Those that can work here, best first.
pub fn available() -> Vec<Runner> {
    let systemd = succeeds(&systemctl(&["show-environment"])).then_some(Runner::Systemd);
    let cron = process::find_program("crontab").map(|_| Runner::Cron);
    systemd.into_iter().chain(cron).chain([Runner::Daemon, Runner::Ci, Runner::None]).collect()
}

fn unit_folder(paths: &Paths) -> PathBuf {
    paths.config.with_file_name("systemd").join("user")
}

fn systemctl(args: &[&str]) -> Cmd {
    Cmd::new("systemctl").pass(Pass::Home).pass(Pass::Desktop).arg("--user").args(args)
}

fn succeeds(command: &Cmd) -> bool {
    command.run().is_ok_and(|output| output.success())
}

/// A table that cannot be read must not pass for an empty one, since writing replaces it whole.
fn crontab() -> Result<Vec<u8>> {
    let output = Cmd::new("crontab").arg("-l").env("LC_ALL", "C").run()?;
    match output.success() {
        true => Ok(output.stdout),
        false if ["no crontab", "No such file"].iter().any(|words| output.log().contains(words)) => {
            Ok(Vec::new())
        }
        false => Err(problem(format!("`crontab -l` {}", output.complaint()), "choose another with --runner")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_path_stays_one_word_for_cron_and_for_systemd() {
        let firing = Firing {
            variables: vec!["PATH=/a b".into()],
            words: vec!["/50% \"x\"/greenkeep".into(), "--push".into()],
        };
        assert_eq!(
            firing.cron_line(),
            "17 * * * * env 'PATH=/a b' '/50\\% \"x\"/greenkeep' --push -q >/dev/null 2>&1\n"
        );
        assert!(
            firing.service().contains(
                "\nEnvironment=\"PATH=/a b\"\nExecStart=\"/50%% \\\"x\\\"/greenkeep\" \"--push\"\n"
            )
        );
    }
}
