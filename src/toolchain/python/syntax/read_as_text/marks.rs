//! Comments beside code, such as `# noqa`, that a linter or a formatter other than ruff may obey.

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
    if loses_the_guard_of_an_import(setting.old, setting.new) {
        return Some(
            "a `noqa` on an import goes, and it may keep another tool from removing or moving that import"
                .into(),
        );
    }
    if moves_a_mark(setting.old, setting.new) {
        return Some("a comment leaves the code beside it, and a tool may read it there".into());
    }
    let path = user_of_a_lost_noqa(setting)?;
    Some(format!("a `noqa` goes, and {path} names another linter that may need it"))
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

fn user_of_a_lost_noqa(Setting { old, new, repository, .. }: Setting<'_>) -> Option<&str> {
    let count = |tree: &Tree| {
        let directives = comments::read(&tree.source).into_iter().flat_map(|comment| comment.directives);
        directives.filter(|directive| directive.text.to_lowercase().contains("noqa")).count()
    };
    if count(new) >= count(old) {
        return None;
    }
    // ruff's own settings name the linters that its rules come from, in comments, `flake8-bugbear` or `lint.pydocstyle`.
    let names_one = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        has_any_word(&line.replace("flake8-", "").replace("lint.py", ""), OTHER_LINTERS)
    };
    let is_for_one = |(path, text): &(&str, &str)| names_one(path) || text.lines().any(names_one);
    repository.texts().find(is_for_one).map(|(path, _)| path)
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
