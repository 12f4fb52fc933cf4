//! Type hints: when two mean the same, and when one can be evaluated wherever the project runs.

use std::collections::BTreeSet;

use super::super::names::words;
use super::super::pattern::Captures;
use super::super::repository::{is_never_evaluated, libraries};
use super::super::tree::{Node, Tree};
use super::{Fit, one_for_one, strings};

/// Before some Python, these were functions and no classes, so `|` failed on them.
const FACTORIES: [&str; 3] = ["threading.Lock", "threading.RLock", "multiprocessing."];

/// A hint reduced to one spelling, with what its own spelling needs at run time.
struct Reading<'t> {
    /// Names are looked up from here.
    place: Node<'t>,
    oldest_python: u32,
    /// The names outside quotes, and what is done with them that not every value allows.
    steps: BTreeSet<Step>,
    has_bad_operand: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Name(String),
    /// An attribute or a subscript of something outside `typing`, or a call.
    Other(String),
}

/// The members in their order, with no repeats and with `None` last.
type Union = Vec<String>;

const NONE: &str = "None";

impl<'t> Reading<'t> {
    fn of(place: Node<'t>) -> Option<(Union, Self)> {
        let mut reading = Self { place, oldest_python: 0, steps: BTreeSet::new(), has_bad_operand: false };
        Some((reading.text(place.text())?, reading))
    }

    /// The grammar reads types differently from expressions, so they are parsed again as expressions.
    fn text(&mut self, text: &str) -> Option<Union> {
        let tree = Tree::parse(&format!("({text}\n)")).ok()?;
        self.node(*tree.root().children().first()?.children().first()?)
    }

    fn node(&mut self, node: Node) -> Option<Union> {
        let operands = node.operands();
        match node.kind() {
            "string" | "concatenated_string" => {
                let mut quoted = Self { steps: BTreeSet::new(), ..*self };
                quoted.text(&strings::value(node)?)
            }
            "binary_operator" if node.field("operator")?.kind() == "|" => {
                self.oldest_python = self.oldest_python.max(10);
                let union = self.union(&operands)?;
                let is_factory =
                    |member: &String| FACTORIES.iter().any(|factory| member.starts_with(factory));
                self.has_bad_operand |=
                    operands.iter().any(|operand| operand.is_string() || self.is_a_variable(*operand))
                        || union.iter().any(is_factory);
                Some(union)
            }
            "subscript" => self.generic(operands[0], &operands[1..]),
            "list" | "tuple" => Some(vec![format!("[{}]", self.list(&operands)?.join(", "))]),
            "identifier" | "attribute" => Some(vec![modern(&self.name(node))]),
            "none" => Some(vec![NONE.into()]),
            _ => Some(self.as_written(&[node])),
        }
    }

    /// It may hold a string, `None` or anything else that `|` fails on.
    fn is_a_variable(&self, operand: Node) -> bool {
        let mut bindings = self.place.lookup(operand.text()).into_iter();
        let is_a_type = |binding: Node| {
            binding.parent_kind() == "class_definition"
                || binding.import().is_some_and(|import| libraries::is_standard(&import.module))
        };
        !bindings.all(is_a_type)
    }

    fn generic(&mut self, base: Node, arguments: &[Node]) -> Option<Union> {
        let written = self.name(base);
        let name = modern(&written);
        if ["list", "dict", "set", "frozenset", "tuple", "type"].contains(&written.as_str())
            || ["collections.", "re.", "contextlib."].iter().any(|module| written.starts_with(module))
        {
            self.oldest_python = self.oldest_python.max(9);
        } else if !written.starts_with("typing") {
            self.steps.insert(Step::Other(format!("{written}[…]")));
        }
        let mut arguments = match name.as_str() {
            "typing.Union" => return self.union(arguments),
            "typing.Optional" => return Some(joined([self.union(arguments)?, vec![NONE.into()]].concat())),
            "typing.Literal" => {
                return Some(
                    self.as_written(arguments).iter().map(|argument| format!("={argument}")).collect(),
                );
            }
            "typing.Annotated" => [self.list(&arguments[..1])?, self.as_written(&arguments[1..])].concat(),
            _ => self.list(arguments)?,
        };
        if name.starts_with("collections.abc.") && name.ends_with("Generator") {
            let full = if name.contains("Async") { 2 } else { 3 };
            if arguments.len() < full && written.starts_with("typing.") {
                self.oldest_python = 13;
            }
            arguments.resize(full.max(arguments.len()), NONE.into());
        }
        Some(vec![format!("{name}[{}]", arguments.join(", "))])
    }

    fn as_written(&mut self, nodes: &[Node]) -> Vec<String> {
        let computed = nodes.iter().filter(|node| !node.is_constant());
        self.steps.extend(computed.map(|node| Step::Other(node.text().to_owned())));
        nodes.iter().map(|node| node.shape().to_string()).collect()
    }

    fn union(&mut self, members: &[Node]) -> Option<Union> {
        Some(joined(members.iter().map(|member| self.node(*member)).collect::<Option<Vec<_>>>()?.concat()))
    }

    fn list(&mut self, items: &[Node]) -> Option<Vec<String>> {
        items.iter().map(|item| Some(self.node(*item)?.join(" | "))).collect()
    }

    fn name(&mut self, node: Node) -> String {
        let (first, rest) = node.text().split_at(node.text().find('.').unwrap_or(node.text().len()));
        self.steps.insert(Step::Name(first.to_owned()));
        // A project's own name must not be taken for the built-in one that it hides.
        let origin = self.place.resolve(first).unwrap_or_else(|| format!("<own>{first}"));
        if !rest.is_empty() && !["typing", "collections", "re", "contextlib"].contains(&origin.as_str()) {
            self.steps.insert(Step::Other(node.text().to_owned()));
        }
        format!("{origin}{rest}")
    }

    /// The first step that may fail, of those that the old hint did not take as well.
    fn unproven(&self, old: Option<&Self>) -> Option<&str> {
        let is_defined = |name: &str| {
            let bindings = self.place.lookup(name);
            let has_run = |binding: &Node| {
                let statement = binding.statement();
                statement.bytes().end <= self.place.bytes().start && statement.parent_kind() == "module"
            };
            bindings.is_empty() || bindings.iter().any(has_run)
        };
        let mut new = self.steps.iter().filter(|step| old.is_none_or(|old| !old.steps.contains(step)));
        new.find_map(|step| match step {
            Step::Name(name) if is_defined(name) => None,
            Step::Name(text) | Step::Other(text) => Some(text.as_str()),
        })
    }
}

fn joined(members: Vec<String>) -> Union {
    let mut union = Union::new();
    for member in members {
        if !union.contains(&member) {
            union.push(member);
        }
    }
    union.sort_by_key(|member| member == NONE);
    union
}

/// The name that PEP 585 gives to one of `typing`'s aliases.
pub fn modern(name: &str) -> String {
    const ABSTRACT: &str = "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container \
        Coroutine Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping \
        MutableSequence MutableSet Reversible Sequence Sized ValuesView";
    let Some(member) = name.strip_prefix("typing.") else {
        return name.to_owned();
    };
    match member {
        "List" | "Dict" | "Set" | "FrozenSet" | "Tuple" | "Type" => member.to_lowercase(),
        "Deque" | "DefaultDict" => format!("collections.{}", member.to_lowercase()),
        "OrderedDict" | "Counter" | "ChainMap" => format!("collections.{member}"),
        "AbstractSet" => "collections.abc.Set".into(),
        "ContextManager" | "AsyncContextManager" => format!("contextlib.Abstract{member}"),
        "Pattern" | "Match" => format!("re.{member}"),
        "Text" => "str".into(),
        _ if ABSTRACT.split(' ').any(|known| known == member) => format!("collections.abc.{member}"),
        _ => format!("typing.{member}"),
    }
}

/// Why evaluating a new hint may fail, if anything evaluates it.
pub(super) fn failure(hint: Node, fit: &Fit) -> Option<String> {
    let Some((_, reading)) = Reading::of(hint) else {
        return Some(format!("{hint} cannot be read as a type"));
    };
    let old = fit.old.first().filter(|old| old.kind() == "type").and_then(|old| Reading::of(*old));
    let why = if !fit.setting.target.has(reading.oldest_python) {
        format!("{hint} needs Python 3.{}, and {}", reading.oldest_python, fit.setting.target)
    } else if let Some(name) = words(hint.text())
        .find(|word| hint.text().contains(&format!(".{word}")) && fit.setting.target.lacks(word))
    {
        format!("{}, which lacks `{name}`", fit.setting.target)
    } else if reading.has_bad_operand {
        format!("`|` may fail on a member of {hint}")
    } else {
        format!(
            "`{}` may fail where the hint is evaluated",
            reading.unproven(old.as_ref().map(|(_, it)| it))?
        )
    };
    let is_postponed = hint.tree.imports().iter().any(|import| import.origin() == "__future__.annotations");
    (!is_postponed && !is_never_evaluated(hint)).then_some(why)
}

/// The members of two hints that stand in the same place.
fn both<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<(Union, Union)> {
    let is_hint = |node: &Node| node.kind() == "type" && matches!(node.role(), "type" | "return_type");
    match (old, new) {
        ([old], [new]) if is_hint(old) && is_hint(new) => Some((Reading::of(*old)?.0, Reading::of(*new)?.0)),
        _ => None,
    }
}

/// Captures the hint as `retyped` where even a tolerant reader would notice: a union's members come in another
/// order, or a marker that `dataclass` and `TypedDict` look for in the text goes in or out of quotes.
pub(super) fn same_type<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let (before, after) = both(old, new)?;
    let mut captures = Captures::default();
    let is_marked = ["ClassVar", "InitVar", "KW_ONLY", "Final", "Required", "ReadOnly"]
        .iter()
        .any(|word| before.concat().contains(word));
    if before != after || is_marked {
        captures.add("retyped", new);
    }
    (BTreeSet::from_iter(before) == BTreeSet::from_iter(after)).then_some(captures)
}

/// `List[int]` to `list[int]` in a module's alias.
pub(super) fn same_generic<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    one_for_one(old, new, |old, new| {
        let is_subscripted = old.role() == "value" && old.parent_kind() == "subscript";
        let mut around =
            old.ancestors().skip(1).skip_while(|ancestor| matches!(ancestor.kind(), "subscript" | "list"));
        let is_a_type = around.next().is_some_and(|outer| {
            let is_one_name = outer.field("left").is_some_and(|left| left.kind() == "identifier");
            let is_at_the_top =
                outer.parent_kind() == "expression_statement" && outer.statement().parent_kind() == "module";
            outer.kind() == "assignment" && is_one_name && is_at_the_top
        });
        let is_same = old
            .full_name()
            .is_some_and(|name| name.starts_with("typing.") && Some(modern(&name)) == new.full_name());
        is_subscripted && is_a_type && is_same
    })
}

/// `x: int = None` to `x: int | None = None`.
pub(super) fn more_exact<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let (before, after) = both(old, new)?;
    // A default that changes with it is judged by itself.
    let default = new[0].parent().and_then(|owner| owner.field("value"));
    let admits_the_default = default.is_some_and(|default| default.kind() == "none")
        && joined([before.clone(), vec![NONE.into()]].concat()) == after;
    admits_the_default.then(Captures::default)
}

/// Any hint but `ClassVar` may turn a class's attribute into a field.
pub(super) fn makes_no_field(fit: &Fit) -> bool {
    let hint = fit.get("_T");
    let is_class_variable =
        |(union, _): (Union, Reading)| union.iter().all(|member| member.starts_with("typing.ClassVar"));
    hint.scope().kind() != "class_definition" || Reading::of(hint).is_some_and(is_class_variable)
}
