//! A change as the toolchain's syntax sees it.

use anyhow::Result;

use super::{Case, lines};
use crate::toolchain::syntax::{Difference, Revision, Sources, Syntax, Unreadable};

pub struct File<'a> {
    pub revision: Revision<'a>,
    pub difference: Difference,
}

/// The files that the syntax reads, or why they cannot be read.
pub fn compare<'a>(case: &Case<'a>) -> Result<Result<Vec<File<'a>>, String>> {
    let files = each_file(case, |syntax, revision, sources| syntax.compare(revision, sources))?;
    Ok(files
        .map(|files| files.into_iter().map(|(revision, difference)| File { revision, difference }).collect()))
}

pub fn each_file<'a, T>(
    case: &Case<'a>,
    ask: impl Fn(&dyn Syntax, &Revision, &Sources) -> Result<T, Unreadable>,
) -> Result<Result<Vec<(Revision<'a>, T)>, String>> {
    let Some(syntax) = case.workspace.toolchain.syntax() else {
        return Ok(Err("this toolchain cannot read source code".into()));
    };
    case.workspace.apply(case.change)?;
    let checkout = case.workspace.checkout();
    let mut paths = checkout.files()?.clone();
    paths.extend(case.change.paths().map(str::to_owned));
    let paths = Vec::from_iter(paths);
    let sources = Sources { paths: &paths, read: &|path| checkout.read(path).ok().flatten() };
    let answers = case.change.files.iter().filter(|file| syntax.reads(&file.path)).map(|file| {
        let (before, after) = lines::texts(file);
        let revision = Revision { path: &file.path, before, after };
        let answer = ask(syntax, &revision, &sources).map_err(|why| format!("in {}, {why}", file.path))?;
        Ok((revision, answer))
    });
    Ok(answers.collect())
}
