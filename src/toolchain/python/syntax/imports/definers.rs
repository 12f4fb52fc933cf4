//! Whether a module's top-level code only defines names.
//!
//! Such code touches nothing outside its module, and reads nothing that other code may change. Whatever is not
//! listed here is taken to do more.

use super::super::names::{Import, has_word};
use super::super::repository::{Repository, libraries, modules};
use super::super::tree::Node;

/// With constant arguments they make a value, and do no more.
const CONSTRUCTORS: &str = "object tuple list dict set frozenset re.compile enum.auto dataclasses.field \
    collections.namedtuple collections.OrderedDict collections.deque typing.TypeVar threading.Lock threading.RLock \
    threading.Event datetime.timedelta datetime.date pathlib.Path string.Template";

const DECORATORS: &str = "property staticmethod classmethod abc.abstractmethod contextlib.contextmanager \
    dataclasses.dataclass functools.cache functools.cached_property functools.lru_cache";

const BASES: &str = "object Exception str int abc.ABC enum.Enum enum.IntEnum typing.NamedTuple typing.Protocol typing.TypedDict";

/// The special names that do nothing until the class has an instance.
const FOR_INSTANCES: &str = "__add__ __aenter__ __aexit__ __bool__ __call__ __contains__ __enter__ __eq__ __exit__ \
    __getitem__ __hash__ __init__ __iter__ __len__ __lt__ __next__ __post_init__ __repr__ __setitem__ __slots__ __str__";

/// With one of these, making a class or evaluating a hint runs the repository's code.
const HOOKS: [&str; 9] = [
    "__init_subclass__",
    "__set_name__",
    "__class_getitem__",
    "__mro_entries__",
    "__new__",
    "__or__",
    "__ror__",
    "metaclass",
    "_generate_next_value_",
];

pub fn only_defines(module: Node, repository: &Repository) -> bool {
    let takes_a_changing_value = |import: &Import| {
        let is_own = !libraries::is_standard(&import.module);
        let is_state = libraries::is_leaf(&import.module) || import.module == "random";
        import
            .member
            .is_some_and(|member| member == "*" || is_state || is_own && repository.may_be_rebound(member))
    };
    let mut imports =
        module.tree.imports().into_iter().filter(|import| import.statement.function().is_none());
    !imports.any(|import| takes_a_changing_value(&import)) && is_definitions(module, repository)
}

fn is_definitions(block: Node, repository: &Repository) -> bool {
    block.children().into_iter().all(|statement| is_definition(statement, repository))
}

fn is_definition(statement: Node, repository: &Repository) -> bool {
    let parts = statement.operands();
    match statement.kind() {
        _ if statement.is_docstring() => true,
        "expression_statement" => {
            let [assignment] = parts[..] else { return false };
            assignment.kind() == "assignment"
                && assignment.field("left").is_some_and(|left| left.kind() == "identifier")
                && assignment.field("type").is_none_or(|hint| is_inert_hint(hint, repository))
                && assignment.field("right").is_none_or(|value| is_fresh_value(value, repository))
        }
        "if_statement" => parts.len() == 2 && is_false_on_import(parts[0]),
        "decorated_definition" => parts.into_iter().all(|part| match part.operands()[..] {
            [value] if part.kind() == "decorator" => {
                is_listed(value, DECORATORS, repository) || is_constant_call(value, DECORATORS, repository)
            }
            _ => is_definition(part, repository),
        }),
        "function_definition" => {
            let parameters = statement.field("parameters").map(|list| list.operands()).unwrap_or_default();
            let mut defaults = parameters.iter().filter_map(|parameter| parameter.field("value"));
            let hints = parameters.iter().filter_map(|parameter| parameter.field("type"));
            // Asking a module with `__getattr__` for a name runs code.
            !statement.is_named_as("__getattr__")
                && defaults.all(|value| is_fresh_value(value, repository))
                && hints.chain(statement.field("return_type")).all(|hint| is_inert_hint(hint, repository))
        }
        "class_definition" => {
            is_plain_class(statement, repository, 0)
                && statement.field("body").is_some_and(|body| is_definitions(body, repository))
        }
        _ => false,
    }
}

fn is_fresh_value(value: Node, repository: &Repository) -> bool {
    let is_arithmetic =
        value.walk().all(|part| part.is_number() || !part.is_named() || part.kind() == "binary_operator");
    value.is_constant() || is_arithmetic || is_constant_call(value, CONSTRUCTORS, repository)
}

fn is_constant_call(call: Node, callees: &str, repository: &Repository) -> bool {
    let arguments = call.field("arguments").map(|list| list.operands()).unwrap_or_default();
    let is_constant = |argument: &Node| {
        let value =
            argument.field("value").filter(|_| argument.kind() == "keyword_argument").unwrap_or(*argument);
        value.is_constant()
            || argument.is_named_as("default_factory") && is_listed(value, CONSTRUCTORS, repository)
    };
    call.field("function").is_some_and(|callee| is_listed(callee, callees, repository))
        && arguments.iter().all(is_constant)
}

fn is_listed(reference: Node, names: &str, repository: &Repository) -> bool {
    repository.outside_name(reference).is_some_and(|name| names.split_whitespace().any(|known| known == name))
}

/// Each name in it is Python's own, or a class that runs no code when it is subscripted or joined.
fn is_inert_hint(hint: Node, repository: &Repository) -> bool {
    let is_a_type = |name: Node| match repository.outside_name(name) {
        Some(name) => {
            libraries::is_standard(&name) && !libraries::is_leaf(&name)
                || !name.contains('.') && name.is_ascii()
        }
        None => repository.defined_as(name).is_some() && !has_hooks(repository),
    };
    hint.walk().all(|part| part.kind() != "call" && (!part.is_variable() || is_a_type(part)))
}

fn has_hooks(repository: &Repository) -> bool {
    HOOKS.iter().any(|hook| repository.product_mentions(hook).next().is_some())
}

fn is_false_on_import(test: Node) -> bool {
    let words: String = test.text().split_whitespace().collect::<String>().replace('\'', "\"");
    words == "__name__==\"__main__\"" || modules::is_type_checking(test)
}

/// A base class or a metaclass can keep a register of its subclasses, and an enum runs code for each member.
fn is_plain_class(class: Node, repository: &Repository, depth: usize) -> bool {
    let is_plain_base = |base: Node| match repository.defined_as(base) {
        Some(own) => {
            let is_enum = own.tree.source.contains("Enum");
            let has_hook = HOOKS.iter().any(|hook| own.text().contains(hook));
            depth < 10
                && !is_enum
                && !has_hook
                && own.decorators().is_empty()
                && is_plain_class(own, repository, depth + 1)
        }
        None => {
            let is_error = repository
                .outside_name(base)
                .is_some_and(|name| !name.contains('.') && name.ends_with("Error"));
            let runs_for_members = base.text().contains("Enum") && class.text().contains("def _");
            is_error || is_listed(base, BASES, repository) && !runs_for_members
        }
    };
    let bases = class.field("superclasses").map(|list| list.operands()).unwrap_or_default();
    let may_get_a_hook = HOOKS.iter().any(|hook| repository.rebinding(hook).is_some());
    let members = class.field("body").into_iter().flat_map(|body| body.walk()).filter(Node::is_bound_here);
    let mut special = members.filter(|name| name.scope() == class && name.text().starts_with("__"));
    class.kind() == "class_definition"
        && special.all(|name| has_word(FOR_INSTANCES, name.text()))
        && !may_get_a_hook
        && bases.into_iter().all(is_plain_base)
}
