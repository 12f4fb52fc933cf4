//! Comments that are meant for a program: a script's header, a notebook's cells, and the help beside a field.

use super::super::comments;
use super::super::safe::Setting;
use super::super::tree::{Node, Tree};

pub fn refusal(Setting { old, new, .. }: Setting) -> Option<&'static str> {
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
    } else {
        None
    }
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
