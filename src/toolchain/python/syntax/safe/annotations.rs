//! Type annotations: when two mean the same, and when one can be evaluated wherever the project runs.

use std::collections::BTreeSet;

use super::super::tree::{Node, Tree};
use super::{Fit, Target, strings};

/// An annotation reduced to one spelling, with what its own spelling needs at run time.
struct Reading<'t> {
    /// Names are looked up from here.
    place: Node<'t>,
    oldest_python: u32,
    /// Those outside quotes.
    names: BTreeSet<String>,
    has_quoted_operand: bool,
}

type Union = BTreeSet<String>;

impl<'t> Reading<'t> {
    fn of(place: Node<'t>) -> Option<(Union, Self)> {
        let mut reading = Self { place, oldest_python: 0, names: BTreeSet::new(), has_quoted_operand: false };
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
                let mut quoted = Self { names: BTreeSet::new(), ..*self };
                quoted.text(&strings::value(node)?)
            }
            "binary_operator" if node.field("operator")?.kind() == "|" => {
                self.oldest_python = self.oldest_python.max(10);
                self.has_quoted_operand |= operands.iter().any(Node::is_string);
                self.union(&operands)
            }
            "subscript" => self.generic(operands[0], &operands[1..]),
            "list" | "tuple" => Some(Union::from([format!("[{}]", self.list(&operands)?.join(", "))])),
            "identifier" | "attribute" => Some(Union::from([modern(&self.name(node))])),
            _ => Some(Union::from([node.shape().to_string()])),
        }
    }

    fn generic(&mut self, base: Node, arguments: &[Node]) -> Option<Union> {
        let written = self.name(base);
        let name = modern(&written);
        if ["list", "dict", "set", "frozenset", "tuple", "type"].contains(&written.as_str())
            || ["collections.", "re.", "contextlib."].iter().any(|module| written.starts_with(module))
        {
            self.oldest_python = self.oldest_python.max(9);
        }
        let as_written =
            |nodes: &[Node]| nodes.iter().map(|node| node.shape().to_string()).collect::<Vec<_>>();
        let mut arguments = match name.as_str() {
            "typing.Union" => return self.union(arguments),
            "typing.Optional" => return Some(&self.union(arguments)? | &self.text("None")?),
            "typing.Literal" => {
                return Some(as_written(arguments).into_iter().map(|a| format!("={a}")).collect());
            }
            "typing.Annotated" => [self.list(&arguments[..1])?, as_written(&arguments[1..])].concat(),
            _ => self.list(arguments)?,
        };
        if name.ends_with("Generator") {
            let (full, none) = (if name.contains("Async") { 2 } else { 3 }, self.text("None")?.pop_first()?);
            if arguments.len() < full && written.starts_with("typing.") {
                self.oldest_python = 13;
            }
            arguments.resize(full.max(arguments.len()), none);
        }
        Some(Union::from([format!("{name}[{}]", arguments.join(", "))]))
    }

    fn union(&mut self, members: &[Node]) -> Option<Union> {
        let members = members.iter().map(|member| self.node(*member)).collect::<Option<Vec<_>>>()?;
        Some(members.into_iter().flatten().collect())
    }

    fn list(&mut self, items: &[Node]) -> Option<Vec<String>> {
        items.iter().map(|item| Some(Vec::from_iter(self.node(*item)?).join(" | "))).collect()
    }

    fn name(&mut self, node: Node) -> String {
        let (first, rest) = node.text().split_at(node.text().find('.').unwrap_or(node.text().len()));
        self.names.insert(first.to_owned());
        // A project's own name must not be taken for the built-in one that it hides.
        let origin = self.place.resolve(first).unwrap_or_else(|| format!("<own>{first}"));
        format!("{origin}{rest}")
    }

    /// Whether evaluating it works, given that the names in `proven` did.
    fn can_be_evaluated(&self, proven: &BTreeSet<String>, target: Target) -> bool {
        let place = self.place;
        let is_defined = |name: &String| {
            let bindings = place.lookup(name);
            let has_run = |binding: &Node| {
                let statement = binding.statement();
                statement.bytes().end <= place.bytes().start
                    && statement.ancestors().all(|outer| outer.kind() != "if_statement")
            };
            proven.contains(name) || bindings.is_empty() || bindings.iter().any(has_run)
        };
        let works =
            target.has(self.oldest_python) && !self.has_quoted_operand && self.names.iter().all(is_defined);
        let is_local = place.parent_kind() == "assignment" && place.scope().kind() == "function_definition";
        let is_postponed =
            place.tree.imports().iter().any(|import| import.origin() == "__future__.annotations");
        // Libraries like pydantic and typer evaluate even the annotations that Python postpones.
        let may_be_read = target.has(self.oldest_python) || !is_inspected(place);
        works || is_local || is_postponed && may_be_read
    }
}

/// The name that PEP 585 gives to one of `typing`'s aliases.
pub fn modern(name: &str) -> String {
    const ABSTRACT: &str = "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container \
        Coroutine Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping \
        MutableSequence MutableSet Reversible Sequence Sized ValuesView";
    let Some(member) = name.strip_prefix("typing.").or(name.strip_prefix("typing_extensions.")) else {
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

/// Whether a decorator or a base class gets to see this annotation.
fn is_inspected(place: Node) -> bool {
    let Some(owner) = place.ancestors().find(|node| node.kind().ends_with("_definition")) else {
        return false;
    };
    let decorators = owner.parent().filter(|parent| parent.kind() == "decorated_definition");
    let is_passive = |decorator: &Node| {
        let name = decorator.text().rsplit(['.', '@']).next().unwrap_or_default().trim();
        matches!(name, "property" | "setter" | "staticmethod" | "classmethod" | "abstractmethod" | "overload")
    };
    let mut decorators =
        decorators.iter().flat_map(Node::all_children).filter(|node| node.kind() == "decorator");
    owner.field("superclasses").is_some() || !decorators.all(|decorator| is_passive(&decorator))
}

fn read_both<'t>(old: Node<'t>, new: Node<'t>, target: Target) -> Option<(Union, Union)> {
    let ((before, proven), (after, reading)) = (Reading::of(old)?, Reading::of(new)?);
    reading.can_be_evaluated(&proven.names, target).then_some((before, after))
}

fn are_annotations(old: Node, new: Node) -> bool {
    [old, new].iter().all(|node| node.kind() == "type" && matches!(node.role(), "type" | "return_type"))
}

pub(super) fn same_type(old: Node, new: Node, target: Target) -> bool {
    are_annotations(old, new) && read_both(old, new, target).is_some_and(|(before, after)| before == after)
}

/// `List[int]` to `list[int]` outside an annotation, as in an alias or a `cast`.
pub(super) fn same_generic(old: Node, new: Node, target: Target) -> bool {
    let is_subscripted = old.role() == "value" && old.parent_kind() == "subscript";
    let in_bases = old.ancestors().any(|outer| outer.role() == "superclasses");
    let same = old
        .full_name()
        .is_some_and(|name| name.starts_with("typing.") && Some(modern(&name)) == new.full_name());
    is_subscripted && !in_bases && same && target.has(9)
}

/// `x: int = None` to `x: int | None = None`, and a class attribute marked `ClassVar`.
pub(super) fn more_exact(old: Node, new: Node, target: Target) -> bool {
    if !are_annotations(old, new) || is_inspected(new) {
        return false;
    }
    // A default that changes with it is judged by itself.
    let defaults_to_none =
        new.parent().and_then(|owner| owner.field("value")).is_some_and(|v| v.kind() == "none");
    read_both(old, new, target).is_some_and(|(before, after)| {
        let none = Reading::of(new).and_then(|(_, mut reading)| reading.text("None")).unwrap_or_default();
        let class_variable = format!("typing.ClassVar[{}]", Vec::from_iter(before.clone()).join(" | "));
        defaults_to_none && &before | &none == after || after == Union::from([class_variable])
    })
}

fn is_harmless(added: Node, target: Target) -> bool {
    let annotation = added.ancestors().find(|node| node.kind() == "type").unwrap_or(added);
    let only_names = annotation.walk().all(|node| !matches!(node.kind(), "call" | "named_expression"));
    let works = Reading::of(annotation)
        .is_some_and(|(_, reading)| reading.can_be_evaluated(&BTreeSet::new(), target));
    only_names && works && !is_inspected(annotation) && target.is_python_3()
}

pub(super) fn annotated_parameter(old: Node, new: Node, target: Target) -> bool {
    let Some(annotation) = new.field("type").filter(|_| new.parent_kind() == "parameters") else {
        return false;
    };
    let rest = new.operands().into_iter().filter(|part| *part != annotation).map(|part| part.shape());
    let before = if old.kind() == "default_parameter" { old.operands() } else { vec![old] };
    rest.eq(before.iter().map(Node::shape)) && is_harmless(annotation, target)
}

pub(super) fn added_to_function(fit: &Fit) -> bool {
    is_harmless(fit.get("_T"), fit.target)
}

pub(super) fn added_to_variable(fit: &Fit) -> bool {
    // `ClassVar` tells every library that reads annotations to leave the attribute alone.
    let annotation = fit.get("_T");
    let reading =
        Reading::of(annotation).filter(|(_, reading)| reading.can_be_evaluated(&BTreeSet::new(), fit.target));
    is_harmless(annotation, fit.target)
        || reading.is_some_and(|(union, _)| union.iter().all(|member| member.starts_with("typing.ClassVar")))
}
