//! Python that may come by the changed file's path. There are few ways to, and `uses.rs` judges what follows.

use super::super::names::{has_word, words};
use super::super::repository::modules;
use super::super::safe::{Setting, strings};
use super::super::tree::Node;
use super::runners::is_only_run;
use super::uses;
use crate::toolchain::analysis::scripts::{self, Naming};
use crate::toolchain::analysis::words::has_any_word;

/// These give the text or the path of any module or function.
const SOURCE_GETTERS: &str = "code_context extract_stack findsource format_stack get_source getabsfile getcomments \
    getfile getsource getsourcefile getsourcelines linecache orig_argv";
/// These packages read the code of their callers.
const SOURCE_READERS: &str = "devtools handcalcs icecream latexify varname";
const LISTERS: &str = "glob iglob iterdir listdir rglob scandir walk";

pub fn readers(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let repository = setting.repository;
    let reads_files = repository.product_nodes().any(reads_a_file);
    let may_be_started = setting.old.is_a_script() && !repository.is_test_code(&setting.new.path);
    let may_notice = move |node: &Node, reads_files: bool| match (node.kind(), node.text()) {
        ("string_content", text) if reads_files && text.contains("ls-files") => true,
        ("string_content", _) => text_may_notice(*node, reads_files, setting),
        ("identifier", "__file__" | "co_filename" | "origin") => {
            may_be_its_path(*node, setting) && uses::may_notice(node.whole_reference(), setting)
        }
        ("identifier", "argv") if reads_files && may_be_started => {
            script_name(*node).is_some_and(|name| uses::may_notice(name, setting))
        }
        ("identifier", name) if reads_files && has_word(LISTERS, name) => may_list_it(*node, setting),
        _ => false,
    };
    let in_product = repository.product_nodes().filter(move |node| may_notice(node, reads_files));
    // A test that reads the file would still pass, and might check less.
    let in_tests = repository.test_trees().flat_map(move |tree| {
        let reads_files = reads_files || tree.root().walk().any(reads_a_file);
        tree.root().walk().filter(move |node| may_notice(node, reads_files))
    });
    let naming = in_product.chain(in_tests);
    let getters = words(SOURCE_GETTERS).flat_map(|name| repository.mentions(name));
    let module = modules::parts(&setting.new.path).pop().unwrap_or_default();
    let getters = getters.filter(move |getter| {
        let is_about_others =
            repository.is_test_code(&getter.tree.path) && !has_word(&getter.tree.source, module);
        !getter.is_bound_here() && !is_about_others
    });
    // joblib forgets what it has stored for a function once that function's text changes.
    let has_joblib = repository.imported().any(|(module, _)| module == "joblib");
    let getters = getters.chain(repository.product_mentions("Memory").filter(move |_| has_joblib));
    let packages = repository.imported().filter(|(module, _)| has_word(SOURCE_READERS, module));
    naming.chain(getters).map(|node| node.tree.path.as_str()).chain(packages.map(|(_, path)| path))
}

pub fn reads_a_file(node: Node) -> bool {
    if node.kind() != "identifier" {
        return false;
    }
    let arguments = node.whole_reference().parent().and_then(|call| call.field("arguments"));
    let arguments = arguments.into_iter().flat_map(|list| list.operands());
    let mut modes =
        arguments.filter_map(|argument| strings::value(argument.field("value").unwrap_or(argument)));
    let is_a_namesake = || {
        node.whole_reference()
            .full_name()
            .is_some_and(|name| ["platform.system", "webbrowser.open"].contains(&&*name))
    };
    match node.text() {
        "open" | "system" if is_a_namesake() => false,
        "open" => !modes.any(|mode| ["w", "wb", "a", "ab", "x"].contains(&mode.as_str())),
        name => {
            has_word("filecmp fileinput get_data getsize popen read_bytes read_text subprocess system", name)
        }
    }
}

fn text_may_notice(content: Node, reads_files: bool, setting: Setting) -> bool {
    let text = content.text();
    let mut places = scripts::places(text, &setting.new.path);
    places.extend((text == "py").then_some((0, Naming::Pattern)));
    // A package may do the reading, or a shell that it starts.
    let may_be_read =
        |at: usize, naming| reads_files || naming == Naming::Exact || text[at..].starts_with('*');
    places.retain(|&(at, naming)| may_be_read(at, naming) && !is_only_run(text, at));
    !places.is_empty()
        && !content.statement().is_docstring()
        && content.parent().is_some_and(|string| uses::may_notice(string, setting))
}

/// An attribute may be any module's, unless its owner is a known one.
fn may_be_its_path(name: Node, setting: Setting) -> bool {
    let reference = name.whole_reference();
    match reference.field("object") {
        _ if reference.is_bound_here() => false,
        owner if name.text() == "origin" => owner.is_some_and(|owner| owner.text().contains("spec")),
        Some(owner) => setting.repository.dotted_name(owner).is_none_or(|module| {
            let last = module.rsplit('.').next().unwrap_or_default();
            let is_a_module = setting.repository.module_named(last).is_some()
                || setting.repository.outside_name(owner).is_some();
            !is_a_module || module == "__main__" || modules::parts(&setting.new.path).last() == Some(&last)
        }),
        None => name.tree.path == setting.new.path || !name.is_variable(),
    }
}

/// For a mention of `argv`, the code that holds its first item.
fn script_name(argv: Node<'_>) -> Option<Node<'_>> {
    let list = argv.whole_reference();
    let parent = list.parent()?;
    if list.is_bound_here() || list.full_name().is_none_or(|name| name != "sys.argv") {
        let is_renamed = argv.ancestors().take(3).any(|outer| outer.kind() == "aliased_import");
        let may_come_from_a_star = list.is_variable() && list.lookup("argv").is_empty();
        return (is_renamed || may_come_from_a_star).then_some(argv);
    }
    match parent.field("subscript").filter(|_| list.role() == "value") {
        Some(index) if index.text().starts_with(|digit| matches!(digit, '1'..='9')) => None,
        Some(_) => Some(parent),
        None => Some(list),
    }
}

/// A listing may hold the file, unless it is of another folder or for another ending.
fn may_list_it(lister: Node, setting: Setting) -> bool {
    let callee = lister.whole_reference();
    let Some(call) = callee.parent().filter(|_| callee.role() == "function") else { return false };
    if lister.text() == "walk" && callee.full_name().is_some_and(|name| name != "os.walk") {
        return false;
    }
    let parts = constants_in(call, 0);
    let is_other_ending = |text: &str| {
        let ending = text.rsplit_once('.').map_or("", |(_, ending)| ending);
        !ending.is_empty() && ending != "py" && ending.chars().all(char::is_alphanumeric)
    };
    let mut segments = parts.iter().flat_map(|part| part.split(['/', '\\']));
    let is_other_folder = |segment: &str| {
        segment.starts_with(char::is_alphanumeric)
            && !segment.contains('*')
            && scripts::folders(&setting.new.path).all(|folder| folder != segment)
    };
    // An absolute path passes through folders that are not the repository's.
    let leads_there = |part: &String| {
        let is_absolute = part.starts_with(['/', '~']);
        part.contains("..")
            || is_absolute
                && part.split('/').any(|it| scripts::folders(&setting.new.path).any(|folder| folder == it))
    };
    let is_elsewhere = !parts.iter().any(leads_there) && segments.any(is_other_folder);
    let is_filter = |test: Node| {
        let skips = |part: Node| matches!(part.kind(), "continue_statement" | "else_clause" | "elif_clause");
        let keeps = test.parent().is_some_and(|branch| match branch.kind() {
            "if_statement" => {
                let is_whole_body = branch.parent().is_some_and(|block| block.children().len() == 1);
                is_whole_body && !branch.walk().any(skips)
            }
            kind => kind == "if_clause",
        });
        let asks = test.field("function").and_then(|method| method.field("attribute"));
        asks.is_some_and(|method| method.text() == "endswith")
            && keeps
            && test.field("arguments").is_some_and(|list| {
                list.operands().iter().all(Node::is_constant)
                    && constants_in(list, 0).iter().all(|ending| is_other_ending(ending))
            })
    };
    !is_elsewhere
        && !parts.iter().any(|part| is_other_ending(part))
        && !call.statement().walk().any(is_filter)
}

/// The strings in this code, and in what its variables are set to if that happens once.
fn constants_in(code: Node, depth: usize) -> Vec<String> {
    let mut all = Vec::new();
    for part in code.walk() {
        // The key of a setting is no part of its value.
        let is_a_key = |outer: Node| {
            outer.role() == "subscript"
                || outer.field("function").is_some_and(|it| has_any_word(it.text(), "get getenv"))
        };
        if part.kind() == "string_content" && !part.ancestors().take(4).any(is_a_key) {
            all.push(part.text().to_owned());
        } else if depth < 4
            && part.is_variable()
            && let Some(value) = uses::only_value_of(part)
        {
            all.extend(constants_in(value, depth + 1));
        }
    }
    all
}
