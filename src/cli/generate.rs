//! What is made from the code: shell completions, the man page and the JSON schemas.

use anyhow::Result;
use clap::{Args, CommandFactory, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Exit, output};
use crate::config::{Config, Policy};

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell to print the script for
    shell: Shell,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// The file that the schema describes
    #[arg(default_value = "config")]
    file: SettingsFile,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SettingsFile {
    Config,
    Policy,
}

pub fn completions(args: &CompletionsArgs) -> Result<Exit> {
    // `greenkeep --push` is `greenkeep run --push`, so the options of `run` complete at the top too.
    let mut command = <super::run::RunArgs as Args>::augment_args(Cli::command()).name("greenkeep");
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "greenkeep", &mut script);
    print(&String::from_utf8(script)?)
}

pub fn schema(args: &SchemaArgs) -> Result<Exit> {
    print(&format!("{:#}\n", args.file.schema()))
}

pub fn man() -> Result<Exit> {
    print(&man_page()?)
}

impl SettingsFile {
    pub fn schema(self) -> serde_json::Value {
        match self {
            Self::Config => schemars::schema_for!(Config).into(),
            Self::Policy => schemars::schema_for!(Policy).into(),
        }
    }
}

/// One page, with a section for each command.
pub fn man_page() -> Result<String> {
    let command = Cli::command().disable_help_subcommand(true);
    let top = Man::new(command.clone());
    let mut page = Vec::new();
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_description_section(&mut page)?;
    top.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    describe_commands("greenkeep", &command, &mut page)?;
    page.extend(include_bytes!("man_ending.roff"));
    // Each section comes with the same two lines that define an apostrophe.
    let page = String::from_utf8(page)?;
    let lines = page.lines().enumerate().filter(|(number, line)| *number < 2 || !line.contains(".ds Aq"));
    Ok(lines.flat_map(|(_, line)| [line, "\n"]).collect())
}

fn describe_commands(name: &str, parent: &clap::Command, page: &mut Vec<u8>) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{name} {}", command.get_name());
        let man = Man::new(command.clone().bin_name(&name).disable_help_flag(true));
        let mut section = Vec::new();
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page.extend(format!(".SS {name}\n").bytes());
        for line in String::from_utf8(section)?.lines().filter(|line| !line.starts_with(".SH SYNOPSIS")) {
            page.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain([b'\n']));
        }
        describe_commands(&name, command, page)?;
    }
    Ok(())
}

fn print(text: &str) -> Result<Exit> {
    output::print(text).map(|()| Exit::Done)
}
