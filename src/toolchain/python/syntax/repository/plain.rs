//! Plain Python: the part of the language in which every value acts as a built-in one does, and no code looks at
//! other code. A rewrite that could differ for some value is safe only where the whole product is plain.
//!
//! This file lists what is allowed, so a construct that nobody thought of makes a repository unusual.

use std::sync::LazyLock;

use regex::Regex;

use super::super::names::{Import, has_word, words};
use super::super::tree::{Node, Tree};
use super::{Repository, libraries, modules};

const BUILT_INS: &str = "abs all any ascii bin bool bytes callable chr classmethod dict divmod enumerate exit filter \
    float format frozenset hex input int isinstance issubclass iter len list map max min next object oct open ord pow \
    print range repr reversed round set slice sorted staticmethod str sum super tuple zip BaseException Exception \
    KeyboardInterrupt StopIteration SystemExit";

/// Names with two underscores that do nothing by being defined.
const PASSIVE_NAMES: &str = "__all__ __author__ __enter__ __exit__ __file__ __future__ __init__ __main__ __name__ __slots__ __version__";

const DECORATORS: [&str; 5] =
    ["staticmethod", "classmethod", "dataclasses.dataclass", "functools.cache", "functools.lru_cache"];

/// Members of plain modules that are not plain themselves.
const EXCEPTED_MEMBERS: &str = "get_type_hints get_args get_origin NamedTuple TypedDict Protocol DefaultDict Counter \
    ForwardRef FileType config handlers";

impl Repository<'_> {
    /// The first thing in the product that is not plain Python, as a sentence.
    pub fn unusual(&self) -> Option<String> {
        let find = || {
            if let Some((path, _)) = self.index().unparsed.first() {
                return Some(format!("{path} has Python that cannot be read"));
            }
            if let Some(path) = words(BUILT_INS).find_map(|name| self.module_named(name)) {
                return Some(format!("{path} has the name of a built-in"));
            }
            let in_tree = |tree| self.unusual_in(tree);
            self.program_trees()
                .find_map(in_tree)
                .or_else(|| self.computed_write())
                .or_else(|| self.document_with_a_package())
        };
        self.index().unusual.get_or_init(find).clone()
    }

    /// Its examples may hand that package's values to the product.
    fn document_with_a_package(&self) -> Option<String> {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[\s>]*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?\s*(?:,|$))")
                .expect("a valid pattern")
        });
        self.documents().find_map(|(path, text)| {
            let mut imported = IMPORT.captures_iter(text).map(|found| found.extract::<1>().1[0]);
            let package = imported
                .find(|name| !libraries::is_standard(name) && !modules::is_own(name, path, self.sources))?;
            Some(format!("{path} imports `{package}`"))
        })
    }

    /// The same for the tests, which may also use their framework.
    pub fn unusual_in_tests(&self) -> Option<String> {
        self.test_trees().find_map(|tree| self.unusual_in(tree))
    }

    fn is_test_tool(&self, code: Node, name: &str) -> bool {
        const TOOLS: &str =
            "pytest.fixture pytest.mark pytest.param pytest.raises unittest.TestCase unittest.main";
        self.is_test_code(&code.tree.path)
            && TOOLS
                .split(' ')
                .any(|tool| libraries::is_within(name, tool) || libraries::is_within(tool, name))
    }

    pub fn unusual_in(&self, tree: &Tree) -> Option<String> {
        if let Some(import) = tree.imports().into_iter().find(|import| !self.is_plain_import(import)) {
            return Some(format!("{} imports `{}`", import.statement.place(), import.origin()));
        }
        let node = tree.root().walk().find(|node| !self.is_plain(*node))?;
        let verb = if node.role() == "name" { "defines" } else { "uses" };
        Some(format!("{} {verb} {node}", node.place()))
    }

    fn is_plain_import(&self, import: &Import) -> bool {
        let path = &import.statement.tree.path;
        let is_the_only_binding = import
            .name
            .lookup(import.name.text())
            .iter()
            .all(|other| other.import().is_some_and(|other| other.origin() == import.origin()));
        if import.statement.parent_kind() != "module" || !is_the_only_binding {
            return false;
        }
        let name = match import.member {
            Some("*" | "sys") => return false,
            Some(_) => import.origin(),
            None => import.module.clone(),
        };
        let module = modules::absolute(&import.module, path);
        if import.module.starts_with('.') || modules::is_own(&module, path, self.sources) {
            // A file of the repository may hide a standard module, or only seem to.
            let is_there = [module.clone(), modules::bound_by(import)].iter().any(|name| {
                matches!(modules::files(name, path, self.sources)[..], [file] if modules::is_on_the_search_path(file, name, path))
            });
            return is_there && (import.module.starts_with('.') || !libraries::is_standard(&module));
        }
        is_plain_member(&name)
            || libraries::has_plain_member(&name)
            || self.is_test_tool(import.statement, &name)
    }

    fn is_plain(&self, node: Node) -> bool {
        match node.kind() {
            "identifier" => self.is_plain_name(node),
            "attribute" => self.is_plain_attribute(node),
            "class_definition" => {
                is_defined_once(node) && node.bases().into_iter().all(|base| self.is_plain_base(base))
            }
            "decorator" => {
                let value = node.operands().pop();
                let name =
                    value.and_then(|value| self.outside_name(value.field("function").unwrap_or(value)));
                name.is_some_and(|name| DECORATORS.contains(&name.as_str()) || self.is_test_tool(node, &name))
            }
            // Such a generator runs code when it is dropped.
            "yield" => {
                let mut around = node.ancestors().take_while(|outer| outer.kind() != "function_definition");
                !around.any(|outer| matches!(outer.kind(), "try_statement" | "with_statement"))
            }
            "async" | "await" | "type_alias_statement" | "print_statement" | "exec_statement" => false,
            // Each of these sets a variable from where one would not look for it.
            "global_statement" | "nonlocal_statement" | "named_expression" | "match_statement" => false,
            "except_clause" => node.all_children().all(|part| !part.kind().contains('*')),
            "function_definition" => is_defined_once(node),
            // It may be a template that reaches into a value, or a program for another process.
            "string_content" if !node.statement().is_docstring() => {
                let is_test_data = self.is_test_code(&node.tree.path);
                !has_word(node.text(), "import") && (is_test_data || words(node.text()).all(is_passive))
            }
            // The parts of `f"{x=}"` are not in the tree.
            "interpolation" => node.token().is_none(),
            "format_specifier" => !node.text().contains('{'),
            _ => true,
        }
    }

    fn is_plain_name(&self, name: Node) -> bool {
        let text = name.text();
        if matches!(text, "__all__" | "__slots__") {
            return name.is_bound_here() && name.parent_kind() == "assignment";
        }
        if text.starts_with("__") || !text.is_ascii() {
            return text.is_ascii() && is_passive(text);
        }
        if !name.is_variable() {
            // Most modules have imported `sys`, and so hand it on.
            return text != "sys" || name.role() != "attribute";
        }
        if name.is_bound_here() || !name.lookup(text).is_empty() {
            return true;
        }
        let arguments =
            name.parent().filter(|_| name.role() == "function").and_then(|call| call.field("arguments"));
        let arguments = arguments.map(|list| list.operands()).unwrap_or_default();
        match text {
            "type" => !name.is_value() || matches!(arguments[..], [only] if only.is_value()),
            "getattr" | "hasattr" => arguments.get(1).is_some_and(Node::is_constant),
            _ => has_word(BUILT_INS, text) || is_exception(text),
        }
    }

    fn is_plain_attribute(&self, attribute: Node) -> bool {
        let owner = attribute.walk().find(|part| part.kind() == "identifier").unwrap_or(attribute);
        if attribute.is_bound_here() {
            let is_an_instance =
                |binding: &Node| binding.import().is_none() && binding.parent_kind() != "class_definition";
            return owner.lookup(owner.text()).iter().all(is_an_instance);
        }
        match self.outside_name(attribute) {
            Some(name) if self.is_test_tool(attribute, &name) => true,
            Some(name) => {
                is_plain_member(&name) || attribute.role() == "object" && libraries::has_plain_member(&name)
            }
            None => true,
        }
    }

    fn is_plain_base(&self, base: Node) -> bool {
        let is_built_in = |name: String| {
            name == "object" || name == "Exception" || is_exception(&name) || self.is_test_tool(base, &name)
        };
        self.defined_as(base).is_some_and(|own| own.kind() == "class_definition")
            || self.outside_name(base).is_some_and(is_built_in)
    }
}

/// Its name means it and nothing else, whichever way the program goes.
fn is_defined_once(definition: Node) -> bool {
    let block = definition.statement().parent();
    let is_unconditional =
        block.is_some_and(|block| block.kind() == "module" || block.parent_kind().ends_with("_definition"));
    is_unconditional && definition.field("name").is_some_and(|name| name.lookup(name.text()) == [name])
}

fn is_plain_member(name: &str) -> bool {
    // A module hands on the modules that it has imported.
    let is_excepted = |part: &str| {
        let is_other_module =
            libraries::is_standard(part) && !libraries::has_plain_member(part) && part != "abc";
        is_other_module && !name.ends_with(part) || has_word(EXCEPTED_MEMBERS, part)
    };
    libraries::is_plain(name) && !name.split('.').any(is_excepted)
}

fn is_passive(name: &str) -> bool {
    !(name.starts_with("__") && name.ends_with("__")) || has_word(PASSIVE_NAMES, name)
}

fn is_exception(name: &str) -> bool {
    !name.contains('.') && (name.ends_with("Error") || name.ends_with("Warning"))
}
