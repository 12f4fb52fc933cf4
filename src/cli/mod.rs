//! Arguments and printing: a file per subcommand.

mod agent;
mod ask;
mod daemon;
mod demo;
mod doctor;
mod exit;
mod gate;
mod generate;
mod guard;
mod init;
mod lighthouse;
mod logging;
#[cfg(test)]
mod manual_tests;
mod output;
mod pause;
mod push;
mod report;
mod retry;
mod run;
mod setup;
mod status;
mod trust;
mod ui;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::config::{Config, Paths, Secrets};
use crate::pipeline::run::{Options, Run};
use crate::services::model::Models;
use crate::state::State;
use exit::Exit;

/// Keeps your repositories in shape, and merges a fix only when their own tests prove it safe.
///
/// With no command, this is `greenkeep run`.
#[derive(Parser)]
#[command(
    name = "greenkeep",
    version,
    after_help = "The options of a run, such as --push: greenkeep run --help\nTry it with no account: greenkeep demo"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Find problems, fix them, and check that each fix is safe; a dry run, unless --push
    Run(run::RunArgs),
    /// Show a whole run on a sample repository; needs no account
    Demo(run::Work),
    /// List every problem found, why it waits, and what would let it merge; changes nothing
    Findings(run::FindingsArgs),
    /// Add a repository: connect its forge, try its tests, and schedule the hourly run
    Init(init::InitArgs),
    /// Check the setup, and say how to fix what is wrong
    Doctor,
    /// Serve the dashboard on 127.0.0.1
    Ui(ui::UiArgs),
    /// Show what needs you, what merged, and each repository's next step
    Status,
    /// Try a finding again after greenkeep gave up on it, or you declined or ignored it
    Retry(retry::RetryArgs),
    /// Never fix a finding, or not until a date
    Ignore(retry::IgnoreArgs),
    /// Stop every run until `resume`
    #[command(visible_alias = "stop")]
    Pause(pause::PauseArgs),
    /// Allow runs again after `pause` or a revert
    Resume,
    /// Do the scheduled run every hour, where there is neither cron nor systemd
    Daemon(daemon::DaemonArgs),
    /// Write, list and run agents: recurring tasks for a model, kept in the repository
    #[command(subcommand)]
    Agent(agent::AgentCommand),
    /// Measure a page with Lighthouse, and keep the median of three runs
    Lighthouse(lighthouse::LighthouseArgs),
    /// Check whether a diff of yours is safe enough to merge; no model is called
    Gate(gate::GateArgs),
    /// Show what greenkeep may do for each category of ticket, given its record
    Trust(trust::TrustArgs),
    /// Check a greenkeep/* branch against the base branch's policy, in CI; runs none of its code
    Verify(verify::VerifyArgs),
    #[command(hide = true)]
    Guard(guard::GuardArgs),
    /// Print a shell's completion script
    Completions(generate::CompletionsArgs),
    /// Print the JSON schema of the config or of the policy
    Schema(generate::SchemaArgs),
    /// Print the man page
    Man,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Read this file in place of ~/.config/greenkeep/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Log every command that is run
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Log only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
}

impl Global {
    /// The settings and secrets, with no model and no state yet.
    fn load(&self) -> Result<Run> {
        let paths = Paths::discover()?;
        paths.create_cache();
        Ok(Run {
            config: Config::load(&paths, self.config.as_deref())?,
            secrets: Secrets::load(&paths)?,
            paths,
            models: Models::none("--no-model was given"),
            state: State::empty()?,
            options: Options::default(),
            lookups: Default::default(),
        })
    }
}

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse_from(with_default_command(std::env::args_os().collect()));
    logging::start(&global, matches!(command, Command::Run(_) | Command::Daemon(_)));
    if let Ok(paths) = Paths::discover() {
        paths.restrict_to_owner();
    }
    let result = crate::base::process::handle_signals().and_then(|()| dispatch(command, &global));
    logging::finish();
    result.unwrap_or_else(|error| Exit::after(&error)).into()
}

fn dispatch(command: Command, global: &Global) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(&args, global),
        Command::Demo(work) => demo::demo(&work, global),
        Command::Agent(command) => agent::agent(command, global),
        Command::Lighthouse(args) => lighthouse::lighthouse(&args, global),
        Command::Findings(args) => run::findings(&args, global),
        Command::Trust(args) => trust::trust(&args, global),
        Command::Verify(args) => verify::verify(&args, global),
        Command::Guard(args) => guard::guard(&args),
        Command::Init(args) => init::init(&args, global),
        Command::Doctor => doctor::doctor(global),
        Command::Ui(args) => ui::ui(&args, global),
        Command::Completions(args) => generate::completions(&args),
        Command::Schema(args) => generate::schema(&args),
        Command::Man => generate::man(),
        Command::Status => status::status(global),
        Command::Retry(args) => retry::retry(&args, global),
        Command::Ignore(args) => retry::ignore(&args, global),
        Command::Pause(args) => pause::pause(&args, global),
        Command::Resume => pause::resume(global),
        Command::Daemon(args) => daemon::daemon(&args, global),
        Command::Gate(args) => gate::gate(&args, global),
    }
}

/// Inserts `run` unless the first word after the options of every command is a command.
/// Under the name `greenkeep-ui`, the command is always `ui`.
fn with_default_command(mut args: Vec<OsString>) -> Vec<OsString> {
    if args
        .first()
        .is_some_and(|program| PathBuf::from(program).file_stem().is_some_and(|stem| stem == "greenkeep-ui"))
    {
        args.splice(..1, ["greenkeep".into(), "ui".into()]);
    }
    let is_global = |word: &str| {
        let is_short =
            word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| "vq".contains(c)));
        is_short || ["--json", "--verbose", "--quiet"].contains(&word) || word.starts_with("--config=")
    };
    let mut words = args.iter().skip(1).map(|word| word.to_str().unwrap_or_default());
    let first = loop {
        match words.next() {
            Some("--config") => drop(words.next()),
            Some(word) if is_global(word) => {}
            other => break other.unwrap_or_default(),
        }
    };
    let is_about_greenkeep = ["help", "-h", "--help", "-V", "--version"].contains(&first);
    if !is_about_greenkeep && Cli::command().find_subcommand(first).is_none() {
        args.insert(1.min(args.len()), "run".into());
    }
    args
}
