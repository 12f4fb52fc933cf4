//! What programs read as text: a script's header, docstrings, and sometimes the whole file.
//! Even a change of layout can matter to those.

mod paths;
mod quotations;
mod runners;
mod scripts;
#[cfg(test)]
mod tests;
mod uses;

pub use self::paths::is_a_script;
pub use self::runners::is_only_run;
use super::comments;
use super::repository::observers::DEFINITIONS;
use super::safe::{Setting, strings};
use super::tree::{Node, Tree};
use crate::toolchain::analysis::spelling::is_only_respelled;
use crate::toolchain::analysis::words::{has_any_word, has_word};
use crate::toolchain::syntax::Remark;

pub fn refusal(setting: Setting) -> Option<Remark> {
    let remark = |description| Remark { line: 1, description };
    let source = &setting.new.source;
    let launcher = source.lines().next().filter(|line| line.starts_with("#!"));
    let is_for_a_shell = launcher.is_some_and(|line| !line.contains("python") && !line.contains("uv run"));
    if is_for_a_shell || header(&setting.old.source) != header(source) {
        let why = "the comments at the top of the file change or are for a shell, and they may decide how it is run";
        return Some(remark(why.into()));
    }
    if is_a_sample(&setting.new.path) {
        return Some(remark("the file seems to be a sample or a template, whose text may matter".into()));
    }
    if setting.old.source.lines().any(starts_a_cell) {
        return Some(remark(
            "the file is a notebook, whose cells run one by one and whose comments may be code".into(),
        ));
    }
    if remarks_on_fields(setting.old) != remarks_on_fields(setting.new) {
        return Some(remark(
            "the comment beside a class's field changes, and may be shown as its help".into(),
        ));
    }
    let reader = scripts::readers(setting)
        .chain(paths::readers(setting))
        .next()
        .or_else(|| quotations::reader(setting))
        .or_else(|| any_reader_of_spelling(setting));
    reader
        .map(|path| remark(format!("{path} may read this file as text")))
        .or_else(|| read_docstring(setting))
}

/// A change of spelling is worth so little that it waits for a person wherever anything reads a file.
fn any_reader_of_spelling(setting: Setting<'_>) -> Option<&str> {
    if !is_only_respelled(&setting.old.source, &setting.new.source) {
        return None;
    }
    let mut trees = setting.repository.trees().iter();
    let in_python =
        trees.find(|tree| tree.root().walk().any(paths::reads_a_file)).map(|tree| tree.path.as_str());
    in_python.or_else(|| scripts::any_that_reads(setting))
}

fn is_a_sample(path: &str) -> bool {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let name = file.strip_suffix(".py").unwrap_or(file);
    let is_to_be_copied =
        name.split(['.', '_', '-']).skip(1).any(|part| has_word("dist example sample template", part));
    is_to_be_copied && !name.starts_with("test") || has_any_word(folders, "samples testdata")
}

fn starts_a_cell(line: &str) -> bool {
    ["# %%", "#%%", "# In[", "# COMMAND ---", "# jupyter:"].iter().any(|mark| line.starts_with(mark))
}

fn remarks_on_fields(tree: &Tree) -> Vec<String> {
    let is_a_field = |node: &Node| node.kind() == "assignment" && node.scope().kind() == "class_definition";
    let lines: Vec<u32> = tree.root().walk().filter(is_a_field).map(|field| field.line()).collect();
    let beside = comments::read(&tree.source).into_iter().filter(|comment| lines.contains(&comment.line));
    beside.map(|comment| comment.explanation).filter(|explanation| !explanation.is_empty()).collect()
}

/// The comments that other programs read: `#!`, an encoding, a script's `# ///` block, and the likes of `#SBATCH`
/// before any code.
fn header(source: &str) -> Vec<&str> {
    let is_setting = |line: &&str| {
        let plain = line.to_lowercase().replace(['-', '_'], "");
        line.contains('#') && !plain.contains("utf8") && !plain.contains("noqa")
    };
    // The kernel takes a line's end for part of its command, so that is compared too.
    let lines = source.split('\n');
    let launcher = lines.clone().take(1).filter(|line| line.starts_with("#!"));
    let encoding = lines.clone().take(2).filter(|line| line.contains("coding")).take(1);
    let top = lines.clone().take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let is_prose = |line: &&str| line.starts_with("# ") && !line.contains([':', '<', '@', '=']);
    let is_marked = |line: &&str| {
        ["#$", "#|", "#:", "#SBATCH", "#PBS", "### BEGIN"].iter().any(|mark| line.starts_with(mark))
    };
    let marked = lines.clone().filter(is_marked);
    let mut is_in_block = false;
    let block = lines.filter(move |line| {
        is_in_block = line.starts_with("# /// ") || is_in_block && line.starts_with('#');
        is_in_block
    });
    launcher
        .chain(encoding.chain(top.filter(|line| !is_prose(line))).filter(is_setting))
        .chain(block.chain(marked))
        .collect()
}

/// The first docstring that changes, if something may read it.
pub fn read_docstring(setting: Setting) -> Option<Remark> {
    let old = all(setting.old);
    let new = all(setting.new);
    // Definitions that share a name, such as a getter and its setter, are compared in their order.
    let texts = |all: &[(Node, Option<String>)], owner: Node| -> Vec<Option<String>> {
        all.iter().filter(|(other, _)| name(*other) == name(owner)).map(|(_, text)| text.clone()).collect()
    };
    let mut changed = new.iter().filter(|(owner, _)| {
        let before = texts(&old, *owner);
        !before.is_empty() && before != texts(&new, *owner)
    });
    changed.find_map(|(owner, _)| {
        let has_examples = texts(&old, *owner).iter().flatten().any(|text| text.contains(">>>"));
        let examples = has_examples.then(|| "its examples may be run".to_owned());
        let reader = examples.or_else(|| setting.repository.observer(&DEFINITIONS))?;
        Some(Remark { line: owner.line(), description: format!("a docstring changes, and {reader}") })
    })
}

fn name(owner: Node<'_>) -> Vec<&str> {
    owner.ancestors().filter_map(|outer| Some(outer.field("name")?.text())).collect()
}

/// The module, and each class and function, with its docstring.
fn all(tree: &Tree) -> Vec<(Node<'_>, Option<String>)> {
    let owners = tree
        .root()
        .walk()
        .filter(|node| matches!(node.kind(), "module" | "function_definition" | "class_definition"));
    owners.map(|owner| (owner, docstring(owner.field("body").unwrap_or(owner)))).collect()
}

fn docstring(body: Node) -> Option<String> {
    let text = body.all_children().next().filter(Node::is_docstring)?.children().pop()?;
    let mut prefixes =
        text.walk().filter(|part| part.kind() == "string_start").filter_map(|part| part.token());
    let is_plain = prefixes.all(|prefix| !prefix.contains(['f', 'b']));
    is_plain.then(|| strings::value(text).unwrap_or_else(|| text.text().to_owned()))
}
