//! `greenkeep init`. A step that cannot be finished is reported, and the others still run.

mod forge;
mod offers;
mod siblings;
mod suite;
mod token;
mod tracker;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use console::style;
use serde_json::json;

use super::ask::Ask;
use super::setup::config_file::ConfigFile;
use super::setup::files::Extra;
use super::setup::runner::Runner;
use super::setup::{quoted, short};
use super::{Exit, Global, output};
use crate::base::failure::{Failure, usage};
use crate::base::text;
use crate::config::{self, ForgeKind, ForgeSettings, RepoSettings};
use crate::git::Source;
use crate::pipeline::report::Trouble;
use crate::pipeline::run::Run;

#[derive(Args)]
pub struct InitArgs {
    /// A path, owner/name or git URL
    #[arg(default_value = ".")]
    repo: String,
    /// Ask nothing, and take each question's default
    #[arg(short, long)]
    yes: bool,
    /// The kind of forge that `origin` is on, if it is not recognised
    #[arg(long, value_name = "KIND")]
    forge: Option<ForgeKind>,
    /// Use the login of GitHub's `gh`, and save its token
    #[arg(long)]
    gh: bool,
    /// Add the owner's other repositories too, without forks and archives
    #[arg(long)]
    all: bool,
    /// What starts the hourly run [default: the first of these that works here]
    #[arg(long)]
    runner: Option<Runner>,
    /// Write these files into the checkout, uncommitted
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    write: Vec<Extra>,
}

struct Init<'a> {
    args: &'a InitArgs,
    global: &'a Global,
    ask: Ask,
    run: Run,
    source: Source,
    /// As they will be written.
    settings: RepoSettings,
    /// One that the config lacks.
    new_forge: Option<ForgeSettings>,
    steps: Vec<serde_json::Value>,
    exit: Exit,
}

pub fn init(args: &InitArgs, global: &Global) -> Result<Exit> {
    let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    if !args.yes && !has_terminal {
        return Err(usage("there is no terminal to ask questions on", "add --yes to take the defaults"));
    }
    let source = Source::resolve(&args.repo)?;
    let run = match &global.config {
        Some(file) if !file.exists() => Global { config: None, ..global.clone() }
            .load()
            .map(|run| Run { config: Default::default(), ..run }),
        _ => global.load(),
    }?;
    let is_this = |repo: &RepoSettings| {
        Source::resolve(&repo.path).is_ok_and(|known| known.identity == source.identity)
    };
    let place = run.config.repos.iter().position(is_this);
    let settings = match (place, &source.folder) {
        (Some(place), _) => run.config.repos[place].clone(),
        (None, Some(folder)) => RepoSettings::at(&short(folder)),
        (None, None) => RepoSettings::at(&args.repo),
    };
    let ask = Ask { takes_defaults: args.yes };
    let mut init = Init {
        args,
        global,
        ask,
        run,
        source,
        settings,
        new_forge: None,
        steps: Vec::new(),
        exit: Exit::Done,
    };

    let hosted = init.step("forge", Init::connect_forge)?;
    init.step("tracker", |init| init.choose_tracker(hosted.as_ref()))?;
    init.settings.enabled = init.step("tests", Init::try_suite)?.is_some() || init.keeps_running(place);
    init.save_config(place)?;
    init.step("files", |init| init.offer_files(hosted.as_ref()))?;
    if let Some(hosted) = &hosted {
        if args.all {
            init.step("others", |init| init.add_siblings(hosted))?;
        }
        init.step("runner", |init| init.offer_runner(hosted))?;
        init.step("protection", |init| init.advise_protection(hosted))?;
    }
    init.finish()
}

impl Init<'_> {
    /// `None` if the step failed.
    fn step<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match work(self) {
            Err(error) if !error.is_interruption() => {
                let trouble = Trouble::from(&error);
                self.exit = self.exit.max(Exit::from(&trouble));
                self.steps
                    .push(json!({"name": name, "ok": false, "detail": trouble.message, "fix": trouble.hint}));
                output::complain(&format!("{name}: {}", trouble.message), trouble.hint.as_deref());
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn say(&mut self, name: &str, detail: impl Into<String>) -> Result<()> {
        let detail = text::printable(&detail.into());
        let words =
            format!("{:10}  {}", style(name).green().bold(), output::indented(&detail, 12).trim_start());
        self.steps.push(json!({"name": name, "ok": true, "detail": detail, "fix": null}));
        if self.global.json { Ok(()) } else { output::print(&words) }
    }

    /// A bad day must not take a repository out of the fleet that was in it.
    fn keeps_running(&self, place: Option<usize>) -> bool {
        place.is_some_and(|place| self.run.config.repos[place].enabled)
    }

    fn config_path(&self) -> PathBuf {
        self.global.config.clone().unwrap_or(self.run.paths.config_file())
    }

    fn save_config(&mut self, place: Option<usize>) -> Result<()> {
        let path = self.config_path();
        let before = config::read_settings(&path)?.unwrap_or_default();
        let mut file = ConfigFile::parse(&before)?;
        file.set_repo(place.map(|place| (place, &self.run.config.repos[place])), &self.settings)?;
        self.new_forge.iter().for_each(|forge| file.add_forge(forge));
        let after = file.text()?;
        let is_same = after.trim_end() == before.trim_end();
        if !is_same {
            config::write_private(&path, &after)?;
        }
        let verb = if place.is_none() {
            "was added to"
        } else if is_same {
            "is already in"
        } else {
            "was updated in"
        };
        let state = if !self.settings.enabled {
            ", disabled until its tests pass"
        } else if place.is_some() && !self.keeps_running(place) {
            ", and is now enabled"
        } else {
            ""
        };
        self.say("config", format!("{} {verb} {}{state}", self.settings.path, short(&path)))
    }

    fn finish(self) -> Result<Exit> {
        let repo = quoted(&self.settings.path);
        if self.global.json {
            output::print_json(
                &json!({"repo": self.settings.path, "enabled": self.settings.enabled, "steps": self.steps}),
            )?;
        } else if self.exit == Exit::Done {
            output::print(&format!(
                "\nNext:\n  greenkeep {repo}         # a dry run\n  greenkeep --push {repo}  # fix and merge now\n  greenkeep ui\n"
            ))?;
        } else {
            output::print(&format!("\nFix what failed above, then run `greenkeep init {repo}` again.\n"))?;
        }
        Ok(self.exit)
    }
}
