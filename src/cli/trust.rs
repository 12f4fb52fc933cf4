//! `greenkeep trust`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{Exit, Global, output, run};
use crate::base::failure::{Failure, problem};
use crate::base::text;
use crate::config::{Policy, RepoSettings};
use crate::git::{Login, Mirror, Source};
use crate::pipeline::publisher::History;
use crate::pipeline::report::Trouble;
use crate::pipeline::run::Run;
use crate::services::forge;
use crate::tickets::trust::{self, Standing};

#[derive(Args)]
pub struct TrustArgs {
    /// A path, owner/name or git URL [default: the config's repos]
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
}

#[derive(Serialize)]
struct Table {
    repo: String,
    categories: Vec<Standing>,
    error: Option<Trouble>,
}

pub fn trust(args: &TrustArgs, global: &Global) -> Result<Exit> {
    let run = global.load()?;
    let mut tables = Vec::new();
    let mut exit = Exit::Done;
    for settings in run::chosen(&run.config, &args.repos)? {
        let mut table = Table { repo: settings.path.clone(), categories: Vec::new(), error: None };
        match fill(&run, &settings, &mut table) {
            Ok(()) if global.json => {}
            Ok(()) => output::print(&describe(&table))?,
            Err(error) if error.is_interruption() => return Err(error),
            Err(error) => {
                let trouble = table.error.insert(Trouble::from(&error));
                output::complain(&format!("{}: {}", table.repo, trouble.message), trouble.hint.as_deref());
                exit = exit.max(Exit::from(&*trouble));
            }
        }
        tables.push(table);
    }
    if global.json {
        output::print_json(&json!({"repos": tables}))?;
    }
    Ok(exit)
}

fn fill(run: &Run, settings: &RepoSettings, table: &mut Table) -> Result<()> {
    let source = Source::resolve(&settings.path)?;
    table.repo.clone_from(&source.name);
    let forge = source.remote.as_ref().map(|remote| forge::connect(remote, &run.config.forges, &run.secrets));
    let forge = forge.transpose()?.flatten().ok_or_else(|| {
        problem(
            "trust is counted from the pull requests on the forge, and this repository has no known forge",
            "add a remote named `origin`, or a [[forges]] entry",
        )
    })?;
    let login = Login { url: forge.clone_url(), authorization: forge.git_authorization() };
    let Mirror { git, head, .. } =
        Mirror::fetch(&run.paths.repo_cache(&source.slug()), &forge.clone_url(), Some(login))?;
    let policy = Policy::at_commit(&git, &head)?;
    let pulls = History::read(&*forge, false)?.pulls;
    table.categories = trust::table(&*forge, &pulls, &policy, &run.state, &source.identity)?;
    Ok(())
}

fn describe(table: &Table) -> String {
    let row = |standing: &Standing| {
        let level = if standing.enabled { standing.level.to_string() } else { "off".to_owned() };
        format!("  {:18}  {level:7}  {}\n", standing.category, standing.reason)
    };
    format!("{}\n{}", text::printable(&table.repo), table.categories.iter().map(row).collect::<String>())
}
