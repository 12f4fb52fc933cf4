//! Which projects a repository has, and the toolchain of each.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use super::{ProjectContext, ProjectFolder, Toolchain, commands, javascript, python, unreadable};
use crate::base::failure::{Failure, problem};
use crate::base::text;

pub struct Layout {
    /// Sorted. There is always one.
    pub projects: Vec<ProjectFolder>,
    /// Why the other folders with code and a manifest are no projects.
    pub notes: Vec<String>,
}

impl Layout {
    /// `whole` is the repository as its settings describe it.
    pub fn of(whole: &Rc<ProjectContext>) -> Result<Self> {
        if !whole.settings.tests.is_empty() {
            return Ok(Self { projects: vec![whole.folder.clone()], notes: Vec::new() });
        }
        let read = |path: &str| whole.checkout.read_lossy(path).ok().flatten().unwrap_or_default();
        let tree = python::Tree::new(whole.checkout.files()?, &read);
        let top = Top::of(whole, &tree);
        let found = tree.subfolders(top == Top::Python);
        let mut roots = found.projects;
        let mut others: Vec<(String, String)> =
            found.others.into_iter().map(|(folder, why)| (folder, why.to_string())).collect();
        if let Some(setting) = setting_for_one_project(whole)? {
            others.extend(roots.drain(..).map(|folder| (folder, setting.to_owned())));
        }
        // An agent's commands run in the top folder, with what is installed there.
        let has_agents = !whole.settings.agents.is_empty();
        let is_needed = matches!(top, Top::TestedByCommand | Top::Unreadable);
        if roots.is_empty() || has_agents || is_needed || tree.has_top_project(&roots) {
            roots.insert(0, String::new());
        }
        let projects = roots.iter().map(|root| ProjectFolder::among(root, &roots)).collect();
        Ok(Self { projects, notes: notes(others) })
    }
}

/// The stack of the top folder.
#[derive(Clone, Copy, PartialEq)]
enum Top {
    Python,
    TestedByCommand,
    /// Another stack with no test command, or none at all.
    Untested,
    /// Its manifest is faulty, so it may have tests.
    Unreadable,
}

impl Top {
    fn of(whole: &Rc<ProjectContext>, tree: &python::Tree) -> Self {
        // The tests of a folder that can stand alone must not make the top Python, and so cost it its own suite.
        let mut alone = ProjectContext::clone(whole);
        alone.folder.nested = tree.subfolders(false).projects;
        if !tree.top_declares_project() && Self::detect(&Rc::new(alone)) == Self::TestedByCommand {
            return Self::TestedByCommand;
        }
        Self::detect(whole)
    }

    fn detect(context: &Rc<ProjectContext>) -> Self {
        match toolchain_of_its_stack(context) {
            Ok(toolchain) if toolchain.stack.name == python::STACK => Self::Python,
            Ok(toolchain) if toolchain.tests.is_some() => Self::TestedByCommand,
            Ok(_) => Self::Untested,
            Err(_) => Self::Unreadable,
        }
    }
}

/// A folder of no known stack gets a toolchain that installs nothing and has no tests.
/// A faulty manifest stops only its own project, if there may be others.
pub fn detect(context: &Rc<ProjectContext>) -> Result<Toolchain> {
    let is_whole_repository = !context.is_discovered && context.folder.nested.is_empty();
    match toolchain_of_its_stack(context) {
        Err(error) if !is_whole_repository && !error.is_transient() => Ok(unreadable::toolchain(&error)),
        result => result,
    }
}

fn toolchain_of_its_stack(context: &Rc<ProjectContext>) -> Result<Toolchain> {
    if !context.project_folder().is_dir() {
        let message = format!("the repository has no folder {}", context.folder.name());
        return Err(problem(message, "correct `tests` in the config"));
    }
    if context.settings.commands.is_none()
        && let Some(python) = python::toolchain(context)?
    {
        return Ok(python);
    }
    if context.settings.commands.is_none()
        && let Some(javascript) = javascript::toolchain(context)?
    {
        return Ok(javascript);
    }
    commands::toolchain(context)
}

/// Commands, and a path for pytest from the top folder, hold only for one project.
fn setting_for_one_project(whole: &ProjectContext) -> Result<Option<&'static str>> {
    if whole.settings.commands.is_some() {
        return Ok(Some("`commands` is set"));
    }
    let files = whole.checkout.files()?;
    let names_a_path = |argument: &String| {
        let value = argument.split("::").next().and_then(|rest| rest.rsplit('=').next()).unwrap_or_default();
        let path = value.trim_start_matches("./").trim_end_matches('/');
        let folder = format!("{path}/");
        files.iter().any(|file| file == path || file.starts_with(&folder))
    };
    let has_path = whole.settings.pytest_args.iter().any(names_a_path);
    Ok(has_path.then_some("`pytest_args` names a path from the top folder"))
}

/// One sentence for each reason. `others` has each folder with its reason.
fn notes(others: Vec<(String, String)>) -> Vec<String> {
    let mut by_reason = BTreeMap::<String, Vec<String>>::new();
    for (folder, why) in others {
        by_reason.entry(why).or_default().push(folder);
    }
    let sentence =
        |(why, folders)| format!("not a project of its own, since {why}: {}", text::list(folders, 4));
    by_reason.into_iter().map(sentence).collect()
}
