//! Where a name is declared, and where it is used.

use std::collections::HashMap;

use super::erasure::is_erased;
use super::tree::{Node, Tree};

/// For each name, the variables that spell it, each with its scope if it is a declaration.
pub type Bindings = HashMap<String, Vec<(usize, Option<usize>)>>;

impl Tree {
    fn spelled(&self, name: &str) -> &[(usize, Option<usize>)] {
        let bindings = self.bindings.get_or_init(|| {
            let mut bindings = Bindings::new();
            for node in self.root().walk().filter(Node::is_variable) {
                let scope = node.scope().map(|scope| scope.id);
                bindings.entry(node.text().to_owned()).or_default().push((node.id, scope));
            }
            bindings
        });
        bindings.get(name).map_or(&[], Vec::as_slice)
    }

    /// Every variable of this name, in any scope, declarations too.
    pub fn mentions(&self, name: &str) -> Vec<Node<'_>> {
        self.spelled(name).iter().map(|&(id, _)| self.node(id)).collect()
    }

    /// Whether it has an `import` or an `export`, or a name that makes it one. Its code is then strict.
    pub fn is_es_module(&self) -> bool {
        self.path.ends_with(".mjs")
            || self.path.ends_with(".mts")
            || self
                .root()
                .all_children()
                .any(|node| matches!(node.kind(), "import_statement" | "export_statement"))
    }

    /// Whether it loads or exports unconditionally, which a script in a page cannot.
    pub fn is_commonjs(&self) -> bool {
        let is_unconditional = |outer: Node| {
            outer.kind().ends_with("_declaration") && !outer.is_compound()
                || matches!(outer.kind(), "program" | "expression_statement" | "variable_declarator")
                || matches!(outer.kind(), "member_expression" | "call_expression" | "assignment_expression")
        };
        let always_runs =
            |name: &Node| name.is_global(name.text()) && name.ancestors().skip(1).all(is_unconditional);
        self.path.ends_with(".cjs")
            || self.root().has("hash_bang_line")
            || ["require", "module", "exports"].iter().any(|name| self.mentions(name).iter().any(always_runs))
    }
}

impl<'t> Node<'t> {
    /// A name of a variable in code that runs. Not a property, a label, or what another module calls an import.
    pub fn is_variable(&self) -> bool {
        let is_foreign = match self.parent() {
            Some(parent) if parent.kind() == "import_specifier" => {
                self.role() == "name" && parent.field("alias").is_some()
            }
            Some(parent) if parent.kind() == "export_specifier" => {
                self.role() == "alias" || self.statement().field("source").is_some()
            }
            _ => self.parent_kind() == "namespace_export",
        };
        matches!(
            self.kind(),
            "identifier" | "shorthand_property_identifier" | "shorthand_property_identifier_pattern"
        ) && !is_foreign
            && !self.ancestors().any(|outer| outer.is_set_aside() && is_erased(outer))
    }

    /// The whole destructuring pattern in which this gets a value, or else this node.
    fn whole_target(&self) -> Self {
        let is_target_in_parent = |node: &Self| match node.parent_kind() {
            "object_pattern" | "array_pattern" | "rest_pattern" => true,
            "pair_pattern" => node.role() == "value",
            "assignment_pattern" | "object_assignment_pattern" => node.role() == "left",
            _ => false,
        };
        self.ancestors().find(|node| !is_target_in_parent(node)).unwrap_or(*self)
    }

    /// The declarator, parameter, loop, clause, function, class, enum, namespace or import that declares this name.
    pub fn declarer(&self) -> Option<Self> {
        let target = self.whole_target();
        let parent = target.parent()?;
        let declares = match (parent.kind(), target.role()) {
            ("variable_declarator" | "class" | "class_declaration" | "enum_declaration", "name") => true,
            ("internal_module" | "module", "name") => true,
            ("parameter" | "parameter_property", "pattern") | ("catch_clause", "parameter") => true,
            ("for_in_statement", "left") => parent.field("kind").is_some(),
            ("import_clause" | "namespace_import" | "import_specifier" | "import_require_clause", _) => {
                return Some(self.statement());
            }
            ("import_alias", _) => parent.operands().first() == Some(self),
            (kind, "name") => kind.contains("function"),
            _ => false,
        };
        declares.then_some(parent)
    }

    /// For a declared name: `var`, `let`, `const` or `using`, if one of those declares it.
    pub fn keyword(&self) -> Option<&'t str> {
        let declarer = self.declarer()?;
        match declarer.kind() {
            "variable_declarator" => Some(declarer.parent()?.field("kind").map_or("var", |kind| kind.kind())),
            _ => Some(declarer.field("kind")?.kind()),
        }
    }

    /// Whether it is assigned to, other than where it is declared.
    pub fn is_written(&self) -> bool {
        let target = self.whole_target();
        let Some(parent) = target.parent() else { return false };
        match parent.kind() {
            "assignment_expression" | "augmented_assignment_expression" => target.role() == "left",
            "for_in_statement" => target.role() == "left" && parent.field("kind").is_none(),
            "update_expression" => true,
            _ => false,
        }
    }

    /// The body in which a `var` here would be known.
    pub fn var_scope(&self) -> Self {
        let is_body = |node: &Self| {
            node.role() == "body"
                && node.parent().is_some_and(|owner| {
                    owner.is_function()
                        || matches!(owner.kind(), "class_static_block" | "internal_module" | "module")
                })
        };
        self.ancestors().find(is_body).unwrap_or(self.tree.root())
    }

    /// For a declared name, the code in which it is known.
    pub fn scope(&self) -> Option<Self> {
        let declarer = self.declarer()?;
        match declarer.kind() {
            _ if self.keyword() == Some("var") => Some(declarer.var_scope()),
            // Outside strict code, a function in a block is known after that block too.
            "function_declaration" => Some(declarer.var_scope()),
            "parameter" | "parameter_property" => declarer.parent()?.parent(),
            "function_expression" | "generator_function" | "class" | "catch_clause" | "for_in_statement" => {
                Some(declarer)
            }
            _ => declarer.ancestors().find(|outer| {
                matches!(outer.kind(), "program" | "statement_block" | "switch_body" | "for_statement")
            }),
        }
    }

    /// The declarations that a variable of this name may mean here. A global has none.
    pub fn lookup(&self, name: &str) -> Vec<Self> {
        let spelled = self.tree.spelled(name);
        let declared_in = |scope: Self| {
            spelled.iter().filter(move |(_, own)| *own == Some(scope.id)).map(|&(id, _)| self.tree.node(id))
        };
        let mut found = Vec::new();
        let mut inner = *self;
        for scope in self.ancestors() {
            // A method's computed name is evaluated outside it.
            if scope.kind() != "method_definition" || matches!(inner.role(), "body" | "parameters") {
                found.extend(declared_in(scope));
            }
            let is_in_a_block = |name: &Self| {
                name.parent_kind() == "function_declaration" && name.statement().parent() != name.scope()
            };
            if !found.iter().all(is_in_a_block) {
                // A `var` may repeat a parameter, and is then the same variable.
                let function = scope.parent().filter(|owner| owner.is_function() && scope.role() == "body");
                found.extend(function.into_iter().flat_map(declared_in));
                break;
            }
            inner = scope;
        }
        found
    }

    /// The one declaration of this variable.
    pub fn declaration(&self) -> Option<Self> {
        match self.lookup(self.text())[..] {
            [only] if self.is_variable() => Some(only),
            _ => None,
        }
    }

    /// For a declared name, the other places that may mean it.
    pub fn uses(&self) -> Vec<Self> {
        let mut mentions = self.tree.mentions(self.text());
        mentions.retain(|mention| mention != self && mention.lookup(self.text()).contains(self));
        mentions
    }

    /// For a declared name, whether any other script in a page may use it, or assign to it.
    pub fn is_shared_with_scripts(&self) -> bool {
        self.scope() == Some(self.tree.root()) && !self.tree.is_es_module() && !self.tree.is_commonjs()
    }

    pub fn is_global(&self, name: &str) -> bool {
        self.kind() == "identifier" && self.text() == name && self.lookup(name).is_empty()
    }

    /// `Math.pow`, if nothing in the file declares `Math`.
    pub fn global_name(&self) -> Option<String> {
        if self.kind() == "member_expression" && !self.has("?.") {
            return Some(format!(
                "{}.{}",
                self.field("object")?.global_name()?,
                self.field("property")?.text()
            ));
        }
        self.is_global(self.text()).then(|| self.text().to_owned())
    }
}
