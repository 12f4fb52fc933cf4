//! Where a name gets its value.

use std::collections::HashMap;

use super::tree::{Node, Tree};
pub use crate::toolchain::analysis::words::{has_word, words};

/// For each name, the identifiers that give it a value.
pub type Bindings = HashMap<String, Vec<usize>>;

/// One name that an import statement binds.
#[derive(Clone)]
pub struct Import<'t> {
    pub statement: Node<'t>,
    /// As written, with the dots of a relative import.
    pub module: String,
    /// What is taken from the module: a name or `*`.
    pub member: Option<&'t str>,
    /// The identifier that gets the value, or the `*`.
    pub name: Node<'t>,
}

impl Import<'_> {
    /// The full name of the value. `import a.b` binds `a`.
    pub fn origin(&self) -> String {
        match self.member {
            Some(member) => format!("{}.{member}", self.module),
            None if self.name.role() == "alias" => self.module.clone(),
            None => self.name.text().to_owned(),
        }
    }
}

impl Tree {
    /// Whether running the file does more than define names.
    pub fn is_a_script(&self) -> bool {
        self.root().walk().any(|node| node.kind() == "call" && node.function().is_none())
    }

    pub fn imports(&self) -> Vec<Import<'_>> {
        self.root().walk().filter(Node::is_import).flat_map(imports_in).collect()
    }

    pub fn bindings_of(&self, name: &str) -> Vec<Node<'_>> {
        let bindings = self.bindings.get_or_init(|| {
            let assigned = self.root().walk().filter(|node| node.is_variable() && node.is_bound_here());
            let mut bindings = Bindings::new();
            for node in assigned.chain(self.imports().into_iter().map(|import| import.name)) {
                bindings.entry(node.text().to_owned()).or_default().push(node.id);
            }
            bindings
        });
        bindings.get(name).into_iter().flatten().map(|&id| self.node(id)).collect()
    }
}

fn imports_in(statement: Node<'_>) -> Vec<Import<'_>> {
    let from = match statement.kind() {
        "future_import_statement" => Some("__future__"),
        _ => statement.field("module_name").map(|module| module.text()),
    };
    let items =
        statement.all_children().filter(|item| item.role() == "name" || item.kind() == "wildcard_import");
    items
        .map(|item| {
            let written = item.field("name").unwrap_or(item).text();
            let first = item.walk().find(|node| node.kind() == "identifier");
            Import {
                statement,
                module: from.unwrap_or(written).split_whitespace().collect(),
                member: from.map(|_| written),
                name: item.field("alias").or(first).unwrap_or(item),
            }
        })
        .collect()
}

impl<'t> Node<'t> {
    /// An identifier that names a variable, and not an attribute, a keyword argument or what is imported.
    pub fn is_variable(&self) -> bool {
        self.kind() == "identifier"
            && self.role() != "attribute"
            && !(self.role() == "name" && self.parent_kind() == "keyword_argument")
            && !self.ancestors().take(4).any(|node| node.is_import())
            && !self.is_attribute_in_a_pattern()
    }

    /// The `x` of `case Point(x=0)`, or the `RED` of `case Colour.RED`.
    fn is_attribute_in_a_pattern(&self) -> bool {
        let is_first = || self.parent().and_then(|parent| parent.all_children().next()) == Some(*self);
        match self.parent_kind() {
            "keyword_pattern" => is_first(),
            "dotted_name" => !is_first(),
            _ => false,
        }
    }

    /// Whether this is where a value goes, and not where one comes from.
    pub fn is_bound_here(&self) -> bool {
        let Some(parent) = self.parent() else { return false };
        match parent.kind() {
            "assignment" | "augmented_assignment" | "for_statement" | "for_in_clause" => {
                self.role() == "left"
            }
            "function_definition" | "class_definition" | "named_expression" => self.role() == "name",
            "default_parameter" | "typed_default_parameter" => self.role() == "name",
            "except_clause" => self.role() == "alias",
            "parameters" | "lambda_parameters" | "as_pattern_target" => true,
            "typed_parameter" => self.role() != "type",
            "tuple_pattern" | "list_pattern" | "list_splat_pattern" | "dictionary_splat_pattern" => true,
            "delete_statement" | "global_statement" | "nonlocal_statement" => true,
            "tuple" | "list" => parent.is_bound_here(),
            // In a `case`, a lone name captures the value.
            "splat_pattern" => true,
            "as_pattern" => parent.parent_kind() == "case_pattern" && self.kind() == "identifier",
            "dotted_name" => {
                let is_pattern =
                    matches!(parent.parent_kind(), "case_pattern" | "keyword_pattern" | "union_pattern");
                is_pattern && parent.all_children().count() == 1
            }
            _ => false,
        }
    }

    pub fn is_parameter(&self) -> bool {
        self.is_bound_here() && self.ancestors().take(4).any(|node| node.role() == "parameters")
    }

    /// The function, class or module in which this name is bound or looked up.
    pub fn scope(&self) -> Self {
        let is_parameter = self.is_parameter();
        let inside = self.ancestors().filter(|node| node.role() == "body" || is_parameter);
        let mut owners = inside.filter_map(|node| node.parent());
        let owner = owners
            .find(|owner| matches!(owner.kind(), "function_definition" | "class_definition" | "lambda"));
        owner.unwrap_or(self.tree.root())
    }

    /// The comprehension of which this is a variable.
    fn comprehension(&self) -> Option<Self> {
        let clause = self.ancestors().find(|outer| outer.role() == "left")?.parent()?;
        clause.parent().filter(|_| clause.kind() == "for_in_clause")
    }

    /// What a comprehension walks first is evaluated outside it.
    fn sees_its_variable_at(&self, place: Self) -> bool {
        let first = self.all_children().find(|part| part.kind() == "for_in_clause");
        self.contains(place)
            && !first
                .and_then(|clause| clause.field("right"))
                .is_some_and(|iterable| iterable.contains(place))
    }

    /// The places that can give `name` its value, as seen from here.
    pub fn lookup(&self, name: &str) -> Vec<Self> {
        let mut all = self.tree.bindings_of(name);
        all.retain(|binding| binding.comprehension().is_none_or(|own| own.sees_its_variable_at(*self)));
        let scopes = std::iter::successors(Some(self.scope()), |scope| scope.parent().map(|_| scope.scope()));
        let visible =
            scopes.enumerate().filter(|(depth, scope)| *depth == 0 || scope.kind() != "class_definition");
        let mut found =
            visible.map(|(_, scope)| all.iter().copied().filter(|b| b.scope() == scope).collect());
        found.find(|bindings: &Vec<Self>| !bindings.is_empty()).unwrap_or_default()
    }

    /// What a name stands for, if only imports give it a value or it is built in: `typing.List`, `len`.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let bindings = self.lookup(name);
        if bindings.is_empty() {
            let mut elsewhere = self.tree.bindings_of(name).into_iter();
            let is_made_global = elsewhere.any(|binding| binding.parent_kind() == "global_statement");
            return (self.tree.bindings_of("*").is_empty() && !is_made_global).then(|| name.to_owned());
        }
        let mut origins = bindings.into_iter().map(|binding| Some(binding.import()?.origin()));
        let first = origins.next()??;
        origins.all(|origin| origin.as_ref() == Some(&first)).then_some(first)
    }

    /// The import in which this identifier gets its value.
    pub fn import(&self) -> Option<Import<'t>> {
        let statement = self.ancestors().take(4).find(Self::is_import)?;
        imports_in(statement).into_iter().find(|import| import.name == *self)
    }

    pub fn full_name(&self) -> Option<String> {
        match self.kind() {
            "identifier" if self.is_variable() => self.resolve(self.text()),
            "attribute" => {
                Some(format!("{}.{}", self.field("object")?.full_name()?, self.field("attribute")?.text()))
            }
            _ => None,
        }
    }

    /// Every place in this node that may mean the variable `name`.
    pub fn mentions(&self, name: &str) -> Vec<Self> {
        let is_mention = |node: &Self| match (node.kind(), node.token()) {
            ("identifier", Some(token)) => token == name && node.is_variable(),
            ("interpolation" | "format_specifier", Some(token)) => has_word(token, name),
            _ => false,
        };
        self.walk().filter(is_mention).collect()
    }

    /// Whether code in this node can reach variables without naming them.
    pub fn looks_at_variables(&self) -> bool {
        let is_peephole = |token| matches!(token, "locals" | "vars" | "dir" | "eval" | "exec" | "f_locals");
        let is_keyword = |node: Node| node.role() == "name" && node.parent_kind() == "keyword_argument";
        self.walk().any(|node| {
            node.kind() == "identifier" && node.token().is_some_and(is_peephole) && !is_keyword(node)
        })
    }
}
