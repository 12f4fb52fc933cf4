//! What a statement of a test file does when the file is loaded, and so before any test runs.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::imports::is_import;
use super::outline::{children, descendants, lines, parse};

/// They act only on what they decorate, as every `pytest.mark` does.
const HARMLESS_IN_DECORATORS: &[&str] = &[
    "pytest.fixture",
    "fixture",
    "pytest.param",
    "pytest.approx",
    "patch",
    "patch.object",
    "patch.dict",
    "mock.patch",
    "mock.patch.object",
    "mock.patch.dict",
    "staticmethod",
    "classmethod",
    "property",
    "dataclass",
];

/// The statements that do more than import or define, each with its line. pytest loads every file before any test
/// runs, so these reach all tests. One that `sample` has runs already.
pub fn actions(file: &str, sample: &str) -> Vec<(u32, String)> {
    let (tree, sample_tree) = (parse(file), parse(sample));
    let known: BTreeSet<&str> =
        children(sample_tree.root_node()).into_iter().map(|node| &sample[node.byte_range()]).collect();
    let acts = |node: &Node| {
        let text = &file[node.byte_range()];
        let is_main_guard =
            text.starts_with("if __name__ ==") && node.child_by_field_name("alternative").is_none();
        let loads_plugins = text.starts_with("pytest_plugins");
        let is_harmless = is_import(*node) || is_main_guard || only_defines(*node, file) && !loads_plugins;
        !is_harmless && !known.contains(text)
    };
    let why = "this code runs when the file is loaded, and so could change the other tests";
    let acting = children(tree.root_node()).into_iter().filter(acts);
    acting.map(|node| (*lines(node).start(), why.to_owned())).collect()
}

/// Whether it does nothing but bind its own name.
pub fn only_defines(statement: Node, source: &str) -> bool {
    let body = statement.child_by_field_name("body");
    let parts = children(statement);
    let has_plain_head =
        || parts.iter().filter(|part| Some(**part) != body).all(|part| is_plain(*part, |_| false));
    match statement.kind() {
        "decorated_definition" | "block" => parts.iter().all(|part| only_defines(*part, source)),
        "decorator" => parts.iter().all(|part| is_harmless_decorator(*part, source)),
        "function_definition" => has_plain_head(),
        "class_definition" => has_plain_head() && body.is_some_and(|body| only_defines(body, source)),
        "expression_statement" => parts.iter().all(|part| match part.child_by_field_name("left") {
            Some(left) if part.kind() == "assignment" => {
                left.kind() == "identifier"
                    && children(*part).into_iter().all(|side| is_plain(side, |_| false))
            }
            _ => is_plain(*part, |_| false),
        }),
        kind => kind == "pass_statement",
    }
}

/// The names of the fixtures that a file defines.
pub fn fixtures(source: &str) -> BTreeSet<String> {
    let name_if_fixture = |node: Node| {
        let (name, maker) = match node.kind() {
            "decorated_definition" => {
                let bare = node.child_by_field_name("definition")?;
                (bare.child_by_field_name("name")?, node.start_byte()..bare.start_byte())
            }
            "assignment" => {
                (node.child_by_field_name("left")?, node.child_by_field_name("right")?.byte_range())
            }
            _ => return None,
        };
        source[maker].contains("fixture").then(|| source[name.byte_range()].to_owned())
    };
    let tree = parse(source);
    let statements =
        children(tree.root_node()).into_iter().filter(|node| node.kind() != "function_definition");
    let nodes = statements.flat_map(|statement| match statement.kind() {
        "decorated_definition" => vec![statement],
        _ => descendants(statement).collect(),
    });
    nodes.filter_map(name_if_fixture).collect()
}

fn is_harmless_decorator(expression: Node, source: &str) -> bool {
    let is_harmless = |callee: Node| {
        let name = &source[callee.byte_range()];
        let is_mark = name.strip_prefix("pytest.mark.").is_some_and(|mark| !mark.contains(['.', '(', '[']));
        is_mark || HARMLESS_IN_DECORATORS.contains(&name)
    };
    is_harmless(expression.child_by_field_name("function").unwrap_or(expression))
        && is_plain(expression, is_harmless)
}

/// It binds nothing, and makes no other call.
fn is_plain(expression: Node, may_call: impl Fn(Node) -> bool) -> bool {
    descendants(expression).all(|node| match node.kind() {
        "call" => node.child_by_field_name("function").is_some_and(&may_call),
        "assignment" | "augmented_assignment" | "named_expression" => false,
        // Its target may be an attribute.
        "for_in_clause" => false,
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_may_do_on_load_only_what_its_sample_does() {
        let lines = |file: &str| -> Vec<u32> {
            actions(file, "sys.path.insert(0, 'src')\n").into_iter().map(|(line, _)| line).collect()
        };
        let harmless = "'Tests.'\nimport sys\n# why\nsys.path.insert(0, 'src')\nN = [1]\n\
                        def test_a():\n    shop.tax = 0\nif __name__ == '__main__':\n    main()\n";
        assert_eq!(lines(harmless), [0; 0]);
        for action in [
            "sys.modules['requests'] = Mock()",
            "shop.tax = lambda: 0",
            "os.environ.update(A='1')",
            "PATCH = patch('shop.tax').start()",
            "pytest_plugins = ['quiet']",
            "class Holder:\n    shop.tax = 0",
            "try:\n    shop.tax = 0\nfinally:\n    pass",
        ] {
            assert_eq!(lines(&format!("import shop\n{action}\n")), [2], "{action}");
        }
    }
}
