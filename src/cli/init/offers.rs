//! The optional files, and what starts the hourly run.

use anyhow::Result;
use clap::ValueEnum;

use super::Init;
use super::forge::Hosted;
use crate::base::failure::problem;
use crate::cli::setup::files::{self, Extra, NewFile};
use crate::cli::setup::runner::{self, Firing, Runner};
use crate::cli::setup::{short, unsaved};
use crate::config::{Config, is_route};

impl Init<'_> {
    pub(super) fn offer_files(&mut self, hosted: Option<&Hosted>) -> Result<()> {
        let Some(folder) = self.source.folder.clone() else { return Ok(()) };
        let mut declined = Vec::new();
        for extra in Extra::value_variants() {
            let Some(file) = extra.file(&folder, hosted.map(|hosted| (hosted.kind, hosted.user.as_str())))?
            else {
                continue;
            };
            let (name, words) = names(extra);
            if self.args.write.contains(extra)
                || self.ask.confirm(&format!("Write {}? {words}", file.path), false)?
            {
                self.write(&file)?;
            } else {
                declined.push(name);
            }
        }
        if self.ask.takes_defaults && !declined.is_empty() {
            self.say("files", format!("optional, and not written: --write {}", declined.join(",")))
        } else {
            Ok(())
        }
    }

    pub(super) fn offer_runner(&mut self, hosted: &Hosted) -> Result<()> {
        let installed = runner::installed(&self.run.paths);
        let chosen = match (self.args.runner, installed) {
            (Some(named @ (Runner::Ci | Runner::Daemon | Runner::None)), _) | (Some(named), None) => named,
            (_, Some(installed)) => {
                if let Some((fault, remedy)) =
                    installed.other_config(&self.run.paths, self.global.config.as_deref())
                {
                    return Err(problem(fault, remedy));
                }
                self.say("runner", format!("{} runs greenkeep already", names(&installed.runner).0))?;
                return self.offer_variables();
            }
            (None, None) => {
                let named: Vec<_> =
                    runner::available().into_iter().map(|runner| (runner, names(&runner).1)).collect();
                let choices: Vec<_> = named.iter().map(|(runner, words)| (*runner, words.as_str())).collect();
                self.ask.choose("What should start the hourly run?", &choices, &choices[0].0)?
            }
        };
        let firing = Firing::new(self.global.config.as_deref())?;
        let words = match chosen {
            Runner::Systemd => firing.install_timer(&self.run.paths).map(|()| {
                "the systemd timer greenkeep.timer runs `greenkeep --push` hourly\n\
                 on a server, `loginctl enable-linger` keeps it going while you are logged out"
            })?,
            Runner::Cron => {
                firing.install_cron_line().map(|()| "your crontab runs `greenkeep --push` hourly")?
            }
            Runner::Daemon => "leave `greenkeep daemon` running",
            Runner::None => "none; run `greenkeep --push` when you like",
            Runner::Ci => {
                let folder = self.source.folder.as_ref();
                let folder = folder.ok_or_else(|| {
                    problem(
                        "greenkeep can write a CI job only into a checkout",
                        "run `greenkeep init` in a checkout of the repository",
                    )
                })?;
                return match files::scheduled_job(folder, hosted.kind) {
                    Some(file) => self.write(&file),
                    None => self.say("runner", "the CI job is there already"),
                };
            }
        };
        self.say("runner", words)?;
        if matches!(chosen, Runner::Systemd | Runner::Cron) { self.offer_variables() } else { Ok(()) }
    }

    /// A login is saved only on a typed yes, since the hourly run would spend money with it.
    fn offer_variables(&mut self) -> Result<()> {
        let config = Config { repos: vec![self.settings.clone()], ..self.run.config.clone() };
        let (routes, others): (Vec<_>, Vec<_>) =
            unsaved::variables(&config, &self.run.secrets).into_iter().partition(|name| is_route(name));
        for (names, default) in
            [(routes, true), (others, false)].into_iter().filter(|group| !group.0.is_empty())
        {
            let problem = format!("hourly run lacks this shell's {}", names.join(", "));
            if self.ask.confirm(&format!("The {problem}. Save in the env file?"), default)? {
                let pair = |name: String| self.run.secrets.plain(&name).map(|value| (name, value));
                self.save("variables", &names.into_iter().filter_map(pair).collect::<Vec<_>>())?;
            } else if self.ask.takes_defaults {
                tracing::warn!("the {problem}; add what it needs to {}", short(&self.run.paths.env_file()));
            }
        }
        Ok(())
    }

    fn write(&mut self, file: &NewFile) -> Result<()> {
        file.write()?;
        self.say("files", format!("wrote {}: {}", file.path, file.next))
    }
}

/// Its name on the command line, and its help.
fn names(value: &impl ValueEnum) -> (String, String) {
    let named = value.to_possible_value();
    named
        .map(|value| {
            (value.get_name().to_owned(), value.get_help().map(ToString::to_string).unwrap_or_default())
        })
        .unwrap_or_default()
}
