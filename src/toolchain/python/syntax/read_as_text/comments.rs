//! Comments that are meant for a program: a script's header, a notebook's cells, the help beside a field, and marks.

use std::sync::LazyLock;

use regex::Regex;

use super::super::comments;
use super::super::safe::Setting;
use super::super::tree::{Node, Tree};
use crate::toolchain::analysis::words::has_any_word;
use crate::toolchain::syntax::Directive;

/// These obey a `noqa` too, under rules and settings that ruff does not know.
const OTHER_LINTERS: &str =
    "autoflake flake8 flakeheaven pep8 prospector pycln pycodestyle pydocstyle pylama unimport vulture";

pub fn refusal(setting: Setting) -> Option<String> {
    let other_linter = || {
        Some(format!(
            "a `noqa` goes, and {} names another linter that may need it",
            user_of_a_lost_noqa(setting)?
        ))
    };
    changed_setting(setting).map(str::to_owned).or_else(other_linter)
}

fn changed_setting(Setting { old, new, .. }: Setting) -> Option<&'static str> {
    let launcher = new.source.lines().next().filter(|line| line.starts_with("#!"));
    let is_for_a_shell = launcher.is_some_and(|line| !line.contains("python") && !line.contains("uv run"));
    if is_for_a_shell || header(&old.source) != header(&new.source) {
        Some(
            "the comments at the top of the file change or are for a shell, and they may decide how it is run",
        )
    } else if old.source.lines().any(starts_a_cell) {
        Some("the file is a notebook, whose cells run one by one and whose comments may be code")
    } else if remarks_on_fields(old) != remarks_on_fields(new) {
        Some("the comment beside a class's field changes, and may be shown as its help")
    } else if loses_the_guard_of_an_import(old, new) {
        Some("a `noqa` on an import goes, and it may keep another tool from removing or moving that import")
    } else if moves_a_mark(old, new) {
        Some("a comment leaves the code beside it, and a tool may read it there")
    } else {
        None
    }
}

fn user_of_a_lost_noqa(Setting { old, new, repository, .. }: Setting<'_>) -> Option<&str> {
    let count = |tree: &Tree| {
        let directives = comments::read(&tree.source).into_iter().flat_map(|comment| comment.directives);
        directives.filter(|directive| directive.text.to_lowercase().contains("noqa")).count()
    };
    if count(new) >= count(old) {
        return None;
    }
    // ruff's own settings name the linters that its rules come from, in comments and as `flake8-bugbear`.
    let names_one = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        has_any_word(&line.replace("flake8-", "").replace("lint.py", ""), OTHER_LINTERS)
    };
    let tasks = repository.trees().iter().map(|tree| (tree.path.as_str(), tree.source.as_str()));
    let mut files = repository.other_files().chain(repository.documents()).chain(tasks);
    let is_for_one = |(path, text): &(&str, &str)| names_one(path) || text.lines().any(names_one);
    files.find(is_for_one).map(|(path, _)| path)
}

/// Any comment beside code may be a tool's mark, and one such as `# codespell:ignore` counts only on its own line.
fn moves_a_mark(old: &Tree, new: &Tree) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^no[a-z]+\d|^[a-z][\w-]*\s*:|^[\w-]*(-|:)\S+$").expect("a valid pattern")
    });
    let lines: Vec<&str> = old.source.lines().map(str::trim).collect();
    let new_lines: Vec<&str> = new.source.lines().map(str::trim).collect();
    let mut beside_code = comments::read(&new.source);
    beside_code.retain(|comment| !new_lines[comment.line as usize - 1].starts_with('#'));
    comments::read(&old.source).iter().any(|comment| {
        let line = lines[comment.line as usize - 1];
        let is_still_beside_code =
            || beside_code.iter().any(|other| other.explanation == comment.explanation);
        let is_touched =
            !comment.explanation.is_empty() && !line.starts_with('#') && !new_lines.contains(&line);
        is_touched && (MARK.is_match(&comment.explanation) || !is_still_beside_code())
    })
}

fn starts_a_cell(line: &str) -> bool {
    ["# %%", "#%%", "# In[", "# COMMAND ---", "# jupyter:"].iter().any(|mark| line.starts_with(mark))
}

fn loses_the_guard_of_an_import(old: &Tree, new: &Tree) -> bool {
    let imports = |tree: &Tree, with_a_guard: bool| -> Vec<u64> {
        let is_a_guard = |directive: &Directive| directive.text.to_lowercase().starts_with("noqa");
        let comments =
            comments::read(&tree.source).into_iter().filter(|it| it.directives.iter().any(is_a_guard));
        let guarded: Vec<u32> = comments.map(|comment| comment.line).collect();
        let all = tree.root().walk().filter(Node::is_import);
        all.filter(|import| {
            let lines = import.line()..import.line() + import.text().lines().count() as u32;
            guarded.iter().any(|line| lines.contains(line)) == with_a_guard
        })
        .map(|import| import.shape())
        .collect()
    };
    let unguarded = imports(new, false);
    imports(old, true).iter().any(|import| unguarded.contains(import))
}

fn remarks_on_fields(tree: &Tree) -> Vec<String> {
    let is_a_field = |node: &Node| node.kind() == "assignment" && node.scope().kind() == "class_definition";
    let lines: Vec<u32> = tree.root().walk().filter(is_a_field).map(|field| field.line()).collect();
    let beside = comments::read(&tree.source).into_iter().filter(|comment| lines.contains(&comment.line));
    beside.map(|comment| comment.explanation).filter(|explanation| !explanation.is_empty()).collect()
}

/// The comments that other programs read: `#!`, an encoding, a script's `# ///` block, and the likes of `#SBATCH`.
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
