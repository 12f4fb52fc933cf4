//! Which projects a repository has, and the toolchain of each.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::discovery::NoProject;
use super::{ProjectContext, ProjectFolder, Toolchain, commands, javascript, python, unreadable};
use crate::base::failure::{Failure, problem};
use crate::base::text;

const COMMANDS_ARE_SET: &str = "`commands` is set";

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
        let mut javascript = javascript_projects(whole, top, &mut others)?;
        // An agent's commands run in the top folder, with what is installed there.
        let has_agents = !whole.settings.agents.is_empty();
        let is_alone = roots.is_empty() && javascript.is_empty();
        let is_needed = top.keeps_its_suite() || top == Top::Unreadable;
        if is_alone || has_agents || is_needed || tree.has_top_project(&roots) {
            let family = if matches!(top, Top::JavaScript { .. }) { &mut javascript } else { &mut roots };
            if family.first().is_none_or(|first| !first.is_empty()) {
                family.insert(0, String::new());
            }
        }
        Ok(Self { projects: ProjectFolder::all(&javascript, &roots), notes: notes(others) })
    }
}

/// Sorted. `others` gets each folder that is none, with the reason.
fn javascript_projects(
    whole: &ProjectContext,
    top: Top,
    others: &mut Vec<(String, String)>,
) -> Result<Vec<String>> {
    let found = javascript::candidates(&whole.checkout)?;
    others.extend(found.others.into_iter().map(|(folder, why)| (folder, why.to_string())));
    let mut projects = Vec::new();
    for folder in ProjectFolder::all(&found.projects, &[]) {
        let root = folder.root.clone();
        let mut context = whole.clone();
        context.settings.tests.clone_from(&root);
        context.folder = folder;
        let why_not = match javascript::toolchain(&Rc::new(context)) {
            _ if whole.settings.commands.is_some() => COMMANDS_ARE_SET.to_owned(),
            // Commands install and test that folder.
            _ if root.is_empty() && top == Top::TestedByCommand => continue,
            Ok(None) => NoProject::UnknownTools.to_string(),
            // The project at the top already reports that fault.
            Err(_) if root.is_empty() && top == Top::Unreadable => continue,
            Ok(Some(_)) | Err(_) => {
                projects.push(root);
                continue;
            }
        };
        if !root.is_empty() {
            others.push((root, why_not));
        }
    }
    Ok(projects)
}

/// The stack of the top folder.
#[derive(Clone, Copy, PartialEq)]
enum Top {
    Python,
    JavaScript {
        has_tests: bool,
    },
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
        if !tree.top_declares_project() {
            let top = Self::detect(&Rc::new(alone));
            if top.keeps_its_suite() {
                return top;
            }
        }
        Self::detect(whole)
    }

    /// Whether it has tests of another stack than Python.
    fn keeps_its_suite(self) -> bool {
        matches!(self, Self::TestedByCommand | Self::JavaScript { has_tests: true })
    }

    fn detect(context: &Rc<ProjectContext>) -> Self {
        match toolchain_of_its_stack(context) {
            Ok(toolchain) if toolchain.stack.name == python::STACK => Self::Python,
            Ok(toolchain) if toolchain.stack.name == javascript::STACK => {
                Self::JavaScript { has_tests: toolchain.stack.commands.test.is_some() }
            }
            Ok(toolchain) if toolchain.tests.is_some() => Self::TestedByCommand,
            Ok(_) => Self::Untested,
            Err(_) => Self::Unreadable,
        }
    }
}

/// A folder of no known stack gets a toolchain that installs nothing and has no tests.
/// A faulty manifest stops only its own project, if there may be others.
pub fn detect(context: &Rc<ProjectContext>) -> Result<Toolchain> {
    let ProjectFolder { nested, other_family, .. } = &context.folder;
    let is_whole_repository = !context.is_discovered && nested.is_empty() && other_family.is_empty();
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
        && !context.folder.is_javascript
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

/// Commands, and a path for pytest from the top folder, hold only for one Python project.
fn setting_for_one_project(whole: &ProjectContext) -> Result<Option<&'static str>> {
    if whole.settings.commands.is_some() {
        return Ok(Some(COMMANDS_ARE_SET));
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
    let mut by_reason = BTreeMap::<String, BTreeSet<String>>::new();
    for (folder, why) in others {
        by_reason.entry(why).or_default().insert(folder);
    }
    let sentence =
        |(why, folders)| format!("not a project of its own, since {why}: {}", text::list(folders, 4));
    by_reason.into_iter().map(sentence).collect()
}
