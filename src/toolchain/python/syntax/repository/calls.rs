//! Who calls a function, with what, and inside which `try`.

use super::super::names::has_word;
use super::super::tree::Node;
use super::Repository;

/// What one call gives to one parameter.
pub enum Argument<'t> {
    Given(Node<'t>),
    Omitted,
    /// It may lie in `*args` or `**kwargs`.
    Unknown,
}

/// Decorators that neither look at a function nor change how it is called.
const PASSIVE_DECORATORS: [&str; 6] =
    ["property", "setter", "staticmethod", "classmethod", "abstractmethod", "overload"];

impl<'t> Node<'t> {
    /// The last word of each decorator of this function or class.
    pub fn decorators(&self) -> Vec<&'t str> {
        let decorated = self.parent().filter(|parent| parent.kind() == "decorated_definition");
        let all = decorated.iter().flat_map(Node::all_children).filter(|node| node.kind() == "decorator");
        let names = all.filter_map(|decorator| {
            let value = decorator.operands().pop()?;
            let callee = value.field("function").unwrap_or(value);
            Some(callee.field("attribute").unwrap_or(callee).text())
        });
        names.collect()
    }

    pub fn has_active_decorator(&self) -> bool {
        self.decorators().iter().any(|name| !PASSIVE_DECORATORS.contains(name))
    }

    /// The `x` of `x.name`, in an expression or in a pattern, for the `name` in it.
    pub fn owner_name(&self) -> Option<&'t str> {
        let parent = self.parent()?;
        if parent.kind() == "dotted_name" && !self.ancestors().take(4).any(|outer| outer.is_import()) {
            return parent.all_children().take_while(|part| part != self).last().map(|part| part.text());
        }
        let owner = parent.field("object").filter(|_| self.role() == "attribute")?;
        Some(owner.field("attribute").unwrap_or(owner).text())
    }

    /// `x.name` for the `name` in it.
    pub fn whole_reference(&self) -> Self {
        self.parent().filter(|_| self.role() == "attribute").unwrap_or(*self)
    }
}

impl Repository<'_> {
    /// Where the product passes a function or a class on as a value, so that anything may call or inspect it.
    pub fn escape_of(&self, definition: Node) -> Option<String> {
        let name = definition.field("name")?.text();
        if let Some(escape) = self.mentions(name).find(|mention| is_passed_on(*mention)) {
            return Some(format!("{} passes `{name}` on", escape.place()));
        }
        let is_code = |text: &Node| {
            text.kind() == "string_content"
                && (text.text().contains(&format!("{name}(")) || text.text().contains(&format!(".{name}")))
                && !text.statement().is_docstring()
        };
        if let Some(text) = self.product_nodes().find(is_code) {
            return Some(format!("a string at {} may be code that calls `{name}`", text.place()));
        }
        self.computed_access().or_else(|| {
            // A template, a setting or a notebook.
            let (path, _) = self.other_files().find(|(_, text)| has_word(text, name))?;
            Some(format!("{path} names `{name}`"))
        })
    }

    /// Every call of a function, in tests too. `None` if there may be others that cannot be seen.
    ///
    /// A method or an inner function has too many ways of being called without its name.
    pub fn calls_of(&self, function: Node) -> Option<Vec<Node<'_>>> {
        let name = function.field("name")?.text();
        if function.parent_kind() != "module"
            || name.starts_with("__")
            || !function.decorators().is_empty()
            || self.unusual().is_some()
            || self.escape_of(function).is_some()
            || self.is_called_in_an_example(name)
        {
            return None;
        }
        let references = self.mentions(name).map(|name| name.whole_reference());
        let callees = references.filter(|reference| reference.role() == "function");
        Some(callees.filter_map(|callee| callee.parent()).collect())
    }

    fn is_called_in_an_example(&self, name: &str) -> bool {
        let call = format!("{name}(");
        let is_example =
            |line: &str| [">>>", "..."].iter().any(|prompt| line.trim_start().starts_with(prompt));
        let calls_it = |text: &str| text.lines().any(|line| is_example(line) && line.contains(&call));
        self.trees().iter().any(|tree| calls_it(&tree.source))
            || self.documents().any(|(_, text)| text.contains(&call))
    }

    pub fn argument<'t>(&'t self, call: Node<'t>, parameter: Node) -> Argument<'t> {
        let arguments = call.field("arguments").map(|list| list.operands()).unwrap_or_default();
        let takes_any_keyword =
            parameter.scope().field("parameters").is_some_and(|all| all.text().contains("**"));
        if takes_any_keyword && arguments.iter().any(|argument| argument.kind() == "keyword_argument") {
            return Argument::Unknown;
        }
        let by_keyword = arguments.iter().find(|argument| {
            argument.kind() == "keyword_argument"
                && argument.field("name").is_some_and(|name| name.text() == parameter.text())
        });
        if let Some(value) = by_keyword.and_then(|argument| argument.field("value")) {
            return Argument::Given(value);
        }
        let function = parameter.scope();
        if arguments.iter().any(|argument| argument.kind().ends_with("splat")) {
            return Argument::Unknown;
        }
        let parameters = function.field("parameters").map(|list| list.operands()).unwrap_or_default();
        let positional = parameters
            .iter()
            .filter(|other| other.kind() != "positional_separator")
            .take_while(|other| !other.text().starts_with('*'))
            .position(|other| other.contains(parameter));
        let Some(position) = positional else { return Argument::Omitted };
        let mut values = arguments.into_iter().filter(|argument| argument.kind() != "keyword_argument");
        values.nth(position).map_or(Argument::Omitted, Argument::Given)
    }

    /// Whether this code mentions the function, or a function or a callback that may lead to it.
    pub fn may_reach(&self, code: &[Node], function: Node) -> bool {
        let mut leading = names_of(function);
        let mut done = 0;
        while let Some(&reached) = leading.get(done) {
            let uses = self.product_mentions(reached).filter(|mention| !mention.is_bound_here());
            for name in uses.flat_map(|mention| names_of(mention.function().unwrap_or(mention))) {
                if !leading.contains(&name) {
                    leading.push(name);
                }
            }
            done += 1;
        }
        let mut mentions = leading.iter().flat_map(|name| self.product_mentions(name));
        let is_passed_on =
            mentions.any(|name| name.is_value() && name.whole_reference().role() != "function");
        let is_a_callback = |name: Node| {
            is_passed_on
                && name.role() == "function"
                && name.lookup(name.text()).iter().any(Node::is_parameter)
        };
        code.iter().flat_map(Node::walk).any(|part| {
            part.kind() == "identifier" && (leading.contains(&part.text()) || is_a_callback(part))
        })
    }

    /// The product's handlers that an error at this place may reach: `except` clauses and calls of `suppress`.
    pub fn handlers_around<'t>(&'t self, place: Node<'t>) -> Vec<Node<'t>> {
        let mut pending = vec![place];
        let mut seen = Vec::new();
        let mut handlers = Vec::new();
        while let Some(place) = pending.pop() {
            if self.is_test_code(&place.tree.path) {
                continue;
            }
            handlers.extend(place.enclosing_handlers());
            let owner = place.ancestors().skip(1).find(|outer| outer.kind() == "function_definition");
            let owner = owner.unwrap_or(place.tree.root());
            if seen.contains(&owner) {
                continue;
            }
            seen.push(owner);

            if owner.kind() == "module" {
                // A package's file is loaded with any of its modules, and by a computed name anything may be.
                if owner.tree.path.ends_with("__init__.py") || self.reflection().is_some() {
                    return self.product_nodes().filter(Node::is_handler).collect();
                }
                pending.extend(self.importers_of(&owner.tree.path).map(|import| import.statement));
            } else if self.calls_of(owner).is_some() && !owner.walk().any(|part| part.kind() == "yield") {
                let name = owner.field("name").map_or("", |name| name.text());
                pending.extend(self.product_mentions(name).filter(|mention| !mention.is_bound_here()));
            } else {
                // Anything may call it.
                return self.product_nodes().filter(Node::is_handler).collect();
            }
        }
        handlers
    }
}

/// What may start this code: its function's name, the variable that it is put in, or for `__init__` its class.
fn names_of(code: Node<'_>) -> Vec<&str> {
    let own = code.field("name").or_else(|| code.statement().operands().first()?.field("left"));
    let own = own.map(|name| name.field("attribute").unwrap_or(name).text());
    let class =
        code.ancestors().find_map(|outer| outer.field("name").filter(|_| outer.kind() == "class_definition"));
    match (own, class) {
        (Some(own), Some(class)) if own.starts_with("__") => vec![own, class.text(), "cls", "type"],
        _ => Vec::from_iter(own),
    }
}

/// Any mention but a definition, a plain import, a call and a keyword. A namesake counts too.
fn is_passed_on(mention: Node) -> bool {
    if mention.kind() != "identifier" {
        return !mention.statement().text().starts_with("__all__");
    }
    if let Some(import) = mention.ancestors().take(4).find(Node::is_import) {
        return import.walk().any(|part| part.kind() == "aliased_import" && part.contains(mention));
    }
    mention.role() != "name" && mention.whole_reference().role() != "function"
}
