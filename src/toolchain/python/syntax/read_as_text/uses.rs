//! What Python does with the changed file's path, and with the text that it reads there.
//!
//! This file lists the uses that cannot notice the change, so one that nobody thought of holds it.

use regex::Regex;

use super::super::names::{has_word, words};
use super::super::safe::{Setting, strings};
use super::super::tree::Node;
use super::runners::is_only_run;

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Path,
    OpenFile,
    Text,
}

/// What a harmless use leads to.
enum Outcome<'t> {
    Nothing,
    Gives(Node<'t>, Value),
    /// A write, with the file or the text at its other end. It is harmless only if the text goes back where it was.
    Write(Node<'t>),
}

const SAME_FILE: &str = "Path PurePath abspath absolute as_posix basename expanduser fspath join joinpath \
    normpath realpath relpath resolve str";
const ONLY_THE_NAME: &str = "ArgumentParser QApplication dirname execute_from_command_line execv exists getLogger \
    is_file isfile len with_name";
const MESSAGES: &str = "debug error exit info print warn warn_explicit warning";

/// Whether the code that gets this path could tell the old file from the new.
pub fn may_notice<'t>(path: Node<'t>, setting: Setting<'t>) -> bool {
    let mut values = vec![(path, Value::Path)];
    let mut seen = Vec::new();
    let mut must_be_its_own = Vec::new();
    let mut done = 0;
    while let Some(&(start, value)) = values.get(done) {
        let Some(uses) = setting.repository.uses_of(start) else { return true };
        for used in uses {
            seen.push(used);
            let outcome = match value {
                Value::Path => use_of_path(used, setting),
                Value::OpenFile => use_of_file(used, setting),
                Value::Text => use_of_text(used, setting),
            };
            match outcome {
                None => return true,
                Some(Outcome::Gives(node, value)) if !values.contains(&(node, value)) => {
                    values.push((node, value));
                }
                Some(Outcome::Write(other)) => must_be_its_own.push(other),
                Some(_) => {}
            }
        }
        done += 1;
    }
    must_be_its_own.iter().any(|other| !seen.contains(other))
}

/// The call of which this is an argument or the object, with the last word of what it calls.
fn call_around(value: Node<'_>) -> Option<(Node<'_>, &str)> {
    let steps = if value.parent_kind() == "keyword_argument" { 3 } else { 2 };
    let call = value.ancestors().nth(steps).filter(|call| call.kind() == "call")?;
    let is_in_it = value.role() == "object" || value.ancestors().nth(steps - 1)?.kind() == "argument_list";
    let callee = call.field("function").filter(|_| is_in_it)?;
    Some((call, callee.field("attribute").unwrap_or(callee).text()))
}

fn use_of_path<'t>(path: Node<'t>, setting: Setting<'t>) -> Option<Outcome<'t>> {
    let parent = path.parent()?;
    let member = parent.field("attribute").map_or("", |name| name.text());
    match parent.kind() {
        "binary_operator" | "concatenated_string" => return Some(Outcome::Gives(parent, Value::Path)),
        "interpolation" if is_started(parent.parent()?, path) => return Some(Outcome::Nothing),
        "interpolation" => return Some(Outcome::Gives(parent.parent()?, Value::Path)),
        // That attribute is followed by itself.
        "assignment" if parent.field("left")?.text().ends_with(".__file__") => return Some(Outcome::Nothing),
        "list" => return is_started(parent, path).then_some(Outcome::Nothing),
        "attribute" if has_word("parent parents stem", member) => return Some(Outcome::Nothing),
        "attribute" if member == "name" => return Some(Outcome::Gives(parent, Value::Path)),
        // Another name that is compared with a pattern's ending may be this file's.
        "comparison_operator" => return (!path.is_string()).then_some(Outcome::Nothing),
        _ => {}
    }
    let (call, name) = call_around(path)?;
    if setting.repository.defined_as(call.field("function")?).is_some() && !name.ends_with("Error") {
        return None;
    }
    match name {
        "open" => Some(Outcome::Gives(call, Value::OpenFile)),
        "read_text" if path.role() == "object" => Some(Outcome::Gives(call, Value::Text)),
        "write_text" => Some(Outcome::Write(*call.field("arguments")?.operands().first()?)),
        "discover" => Some(Outcome::Nothing),
        "format" => Some(Outcome::Gives(call, Value::Path)),
        "with_name" if path.role() != "object" => Some(Outcome::Gives(call, Value::Path)),
        _ if has_word(SAME_FILE, name) => Some(Outcome::Gives(call, Value::Path)),
        _ if has_word(ONLY_THE_NAME, name) || has_word(MESSAGES, name) => Some(Outcome::Nothing),
        _ => name.ends_with("Error").then_some(Outcome::Nothing),
    }
}

/// Whether a command runs the file, tests it or hands it to `git add`.
fn is_started(command: Node, path: Node) -> bool {
    let is_for_pytest = call_around(command).is_some_and(|(call, _)| call.calls(&["pytest.main"]));
    let first_words: Vec<String> = command.operands().into_iter().map_while(strings::value).collect();
    is_for_pytest
        || first_words.starts_with(&["git".into(), "add".into()])
        || is_only_run(command.text(), path.bytes().start - command.bytes().start)
}

fn use_of_file<'t>(file: Node<'t>, setting: Setting<'t>) -> Option<Outcome<'t>> {
    if let Some(walk) = file.parent().filter(|it| it.kind() == "for_statement" && file.role() == "right") {
        return only_takes_unchanged_lines(walk, setting);
    }
    match call_around(file).filter(|_| file.role() == "object")? {
        (call, "read") if call.field("arguments")?.operands().is_empty() => {
            Some(Outcome::Gives(call, Value::Text))
        }
        (call, "write") => Some(Outcome::Write(*call.field("arguments")?.operands().first()?)),
        (_, "close") => Some(Outcome::Nothing),
        _ => None,
    }
}

fn use_of_text<'t>(text: Node<'t>, setting: Setting<'t>) -> Option<Outcome<'t>> {
    let (call, name) = call_around(text)?;
    let arguments = call.field("arguments")?.operands();
    let owner = call.field("function")?.field("object");
    match name {
        "replace" if text.role() == "object" => {
            let is_same = has_same_lines_with(*arguments.first()?, setting);
            is_same.then_some(Outcome::Gives(call, Value::Text))
        }
        "splitlines" | "split"
            if text.role() == "object"
                && ["()", "(\"\\n\")", "('\\n')"].contains(&call.field("arguments")?.text()) =>
        {
            Some(Outcome::Gives(call, Value::OpenFile))
        }
        "write" | "write_text" if text.role() != "object" => Some(Outcome::Write(owner?)),
        "findall" | "finditer" | "match" | "search" => {
            has_same_matches(call, setting).then_some(Outcome::Nothing)
        }
        "sub" => has_same_matches(call, setting).then_some(Outcome::Gives(call, Value::Text)),
        _ => None,
    }
}

/// A loop whose whole body is `if line.startswith("…")` or `if "…" in line`.
fn only_takes_unchanged_lines<'t>(walk: Node<'t>, setting: Setting<'t>) -> Option<Outcome<'t>> {
    let line = walk.field("left")?.text();
    let [branch] = walk.field("body")?.children()[..] else { return None };
    let test = branch.field("condition").filter(|_| branch.kind() == "if_statement")?;
    let wanted = match test.children()[..] {
        [wanted, sign, last] if sign.kind() == "in" && last.text() == line => wanted,
        [method, list] if method.text() == format!("{line}.startswith") => *list.operands().first()?,
        _ => return None,
    };
    let has_else = branch.all_children().any(|part| part.role() == "alternative");
    (!has_else && has_same_lines_with(wanted, setting)).then_some(Outcome::Nothing)
}

/// The value of a variable that is set once.
pub fn only_value_of(variable: Node<'_>) -> Option<Node<'_>> {
    let [binding] = variable.lookup(variable.text())[..] else { return None };
    binding.parent().filter(|parent| parent.kind() == "assignment")?.field("right")
}

fn resolved(code: Node<'_>) -> Node<'_> {
    if code.is_variable() { only_value_of(code).unwrap_or(code) } else { code }
}

/// Whether the lines that hold this string's first literal part are the same in both versions.
fn has_same_lines_with(wanted: Node, setting: Setting) -> bool {
    let wanted = resolved(wanted);
    let part = wanted.all_children().find(|part| part.kind() == "string_content").map(|part| part.text());
    let Some(part) = part.filter(|_| wanted.kind() == "string" && !wanted.text().contains(['\\', '\n']))
    else {
        return false;
    };
    let [old, new] =
        [setting.old, setting.new].map(|tree| tree.source.lines().filter(|line| line.contains(part)));
    old.eq(new)
}

/// Whether the call's regular expression finds the same in both versions.
fn has_same_matches(call: Node, setting: Setting) -> bool {
    // Where a match lies changes with all that comes before it.
    let is_a_position =
        |name: Node| name.role() == "attribute" && has_word("start end span string", name.text());
    let Some(pattern) = pattern_of(call).filter(|_| !call.tree.root().walk().any(is_a_position)) else {
        return false;
    };
    let texts = [setting.old, setting.new].map(|tree| tree.source.replace("\r\n", "\n"));
    let matches = |anchor: &str| {
        let regex = Regex::new(&format!("{anchor}(?:{pattern})")).ok()?;
        Some(texts.each_ref().map(|text| Vec::from_iter(regex.find_iter(text).map(|found| found.as_str()))))
    };
    // A pattern that finds nothing may mean something else to Python.
    matches("").is_some_and(|[old, new]| old == new && !old.is_empty())
        && matches(r"\A").is_some_and(|[old, new]| old == new)
}

/// The constant pattern of a call of `re` or of a compiled pattern, with its flags in front.
fn pattern_of(call: Node) -> Option<String> {
    let owner = call.field("function")?.field("object")?;
    let maker = if owner.full_name().is_some_and(|name| name == "re") { call } else { resolved(owner) };
    let before_flags = match maker.field("function")?.full_name()?.as_str() {
        "re.compile" => 1,
        "re.findall" | "re.finditer" | "re.match" | "re.search" => 2,
        "re.sub" => 3,
        _ => return None,
    };
    let arguments = maker.field("arguments")?.operands();
    let mut flags = String::new();
    for word in arguments.iter().skip(before_flags).flat_map(|argument| words(argument.text())) {
        flags.push_str(match word {
            "I" | "IGNORECASE" => "(?i)",
            "M" | "MULTILINE" => "(?m)",
            "S" | "DOTALL" => "(?s)",
            "re" | "flags" => "",
            _ => return None,
        });
    }
    Some(flags + &strings::value(resolved(*arguments.first()?))?)
}
