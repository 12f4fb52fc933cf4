//! A change as the toolchain's syntax sees it.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::files::Files;
use super::{Case, GateReport, lines, second_reading};
use crate::toolchain::syntax::{Difference, ImportTrial, Remark, Revision, Sources, Syntax, Unreadable};

pub struct File<'a> {
    pub revision: Revision<'a>,
    pub difference: Difference,
}

/// What [`compare`] found, kept for the later stages of one judgement.
pub struct Compared {
    /// That of the base, and that of the change.
    trees: [String; 2],
    differences: Vec<(String, Difference)>,
}

impl Compared {
    pub fn of(case: &Case, files: Vec<File>) -> Self {
        let differences = files.into_iter().map(|file| (file.revision.path.to_owned(), file.difference));
        Self { trees: trees(case), differences: differences.collect() }
    }
}

fn trees(case: &Case) -> [String; 2] {
    [case.workspace.checkout().tree.clone(), case.change.tree.clone()]
}

/// [`compare`], unless an earlier stage left its answer in the report. Either way, the change is applied.
pub fn recall<'a>(case: &Case<'a>, report: &mut GateReport) -> Result<Result<Vec<File<'a>>, String>> {
    let Some(compared) = report.compared.take().filter(|compared| compared.trees == trees(case)) else {
        return compare(case);
    };
    case.workspace.apply(case.change)?;
    let mut files = Vec::new();
    for (path, difference) in compared.differences {
        let file = case.change.file(&path).context("a compared file is no part of the change")?;
        let (before, after) = lines::texts(file);
        files.push(File { revision: Revision { path: &file.path, before, after }, difference });
    }
    Ok(Ok(files))
}

/// One kind of remark on all the files, each with its place.
pub fn remarks(files: &[File], kind: fn(&Difference) -> &Vec<Remark>) -> Vec<String> {
    let mut all = Vec::new();
    for file in files {
        for Remark { line, description } in kind(&file.difference) {
            all.push(format!("{}:{line}: {description}", file.revision.path));
        }
    }
    all
}

/// The files that the syntax reads, or why they cannot be read.
pub fn compare<'a>(case: &Case<'a>) -> Result<Result<Vec<File<'a>>, String>> {
    let reprints = reprints(case)?;
    let files = each_file(case, |syntax, revision, sources| {
        let mut difference = syntax.compare(revision, sources)?;
        let reprinted =
            reprints.get(revision.path).map(|[before, after]| Revision { before, after, ..*revision });
        let is_an_edit =
            case.change.file(revision.path).is_some_and(|file| file.before.is_some() && file.after.is_some());
        let doubt = if !is_an_edit {
            Some("adding or deleting a module can change what an import means, even if the module is empty")
        } else if difference.refusals.is_empty() {
            second_reading::doubt(&difference, reprinted, syntax, sources)
        } else {
            None
        };
        difference.refusals.extend(doubt.map(|why| Remark { line: 1, description: why.to_owned() }));
        Ok(difference)
    })?;
    Ok(files
        .map(|files| files.into_iter().map(|(revision, difference)| File { revision, difference }).collect()))
}

/// The old and the new text of each changed source file that the language itself can read, as it prints them.
fn reprints<'a>(case: &Case<'a>) -> Result<HashMap<&'a str, [String; 2]>> {
    let Some(language) = &case.workspace.toolchain.language else { return Ok(HashMap::new()) };
    let files: Vec<_> = case.change.files.iter().filter(|file| language.syntax().reads(&file.path)).collect();
    let texts: Vec<(&str, &str)> = files
        .iter()
        .flat_map(|file| <[&str; 2]>::from(lines::texts(file)).map(|text| (file.path.as_str(), text)))
        .collect();
    let printed = language.reprint(&texts)?;
    let pairs = files.iter().zip(printed.chunks(2));
    Ok(pairs
        .filter_map(|(file, pair)| Some((file.path.as_str(), [pair[0].clone()?, pair[1].clone()?])))
        .collect())
}

pub fn each_file<'a, T>(
    case: &Case<'a>,
    ask: impl Fn(&dyn Syntax, &Revision, &Sources) -> Result<T, Unreadable>,
) -> Result<Result<Vec<(Revision<'a>, T)>, String>> {
    let Some(syntax) = case.workspace.toolchain.syntax() else {
        return Ok(Err("greenkeep cannot analyse this project's language".into()));
    };
    let files = Files::of(case, syntax)?;
    let read = |path: &str| files.read(path);
    let is_installed = |module: &str| {
        case.workspace.install().ok()?;
        case.workspace.toolchain.environment.has_module(module)
    };
    let try_import = |trial: &ImportTrial| {
        let tried =
            case.workspace.install().and_then(|_| case.workspace.toolchain.environment.try_import(trial));
        tried.map_err(|error| error.to_string())
    };
    let mut sources = Sources::new(files.paths(), &read);
    sources.try_import = &try_import;
    sources.is_installed = &is_installed;
    let mut answers = Vec::new();
    for file in case.change.files.iter().filter(|file| syntax.reads(&file.path)) {
        if file.non_text.is_some() {
            return Ok(Err(format!("{} is not UTF-8 text, or changes in more than its text", file.path)));
        }
        let (before, after) = lines::texts(file);
        let revision = Revision { path: &file.path, before, after };
        match ask(syntax, &revision, &sources) {
            Ok(answer) => answers.push((revision, answer)),
            Err(why) => return Ok(Err(format!("in {}, {why}", file.path))),
        }
    }
    Ok(files.all_were_read().map(|()| answers))
}
