//! Rewrites of declarations, and what they need of the variables' uses.

use std::collections::BTreeSet;

use super::super::pattern::Captures;
use super::super::tree::{Node, Tree};
use super::{Setting, compare, comparing, fits, objects};

/// CommonJS gives these to each file, so that a `let` of the same name at its top is an error.
const GIVEN_BY_COMMONJS: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

fn keyword(declaration: Node<'_>) -> Option<Node<'_>> {
    match declaration.kind() {
        "variable_declaration" => declaration.children().first().copied(),
        "lexical_declaration" | "for_in_statement" => declaration.field("kind"),
        _ => None,
    }
}

/// Captures the old names as `declared`, and again as `constant` if they are now `const`.
fn with_other_keyword<'t>(old: Node<'t>, new: Node<'t>, from: &str, to: &[&str]) -> Option<Captures<'t>> {
    let (before, after) = (keyword(old)?, keyword(new)?);
    let rest = |whole: Node<'t>, keyword| whole.children().into_iter().filter(move |part| *part != keyword);
    fits(before.kind() == from && to.contains(&after.kind()) && old.is_loop() == new.is_loop())?;
    fits(rest(old, before).map(|part| part.role()).eq(rest(new, after).map(|part| part.role())))?;
    let declares = |name: &Node| {
        name.is_variable()
            && name.declarer().is_some_and(|own| own == old || own.parent() == Some(old) && !old.is_loop())
    };
    let names: Vec<Node> = old.walk().filter(declares).collect();
    let has_values =
        old.is_loop() || new.operands().iter().all(|declarator| declarator.field("value").is_some());
    let mut captures = fits(has_values || after.kind() != "const")?;
    captures.add("declared", &names);
    captures.add("constant", if after.kind() == "const" { &names } else { &[] });
    rest(old, before).zip(rest(new, after)).for_each(|(old, new)| compare(&mut captures, &[old], &[new]));
    Some(captures)
}

pub(super) fn let_to_const<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    with_other_keyword(old, new, "let", &["const"])
}

pub(super) fn var_to_block<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    with_other_keyword(old, new, "var", &["let", "const"])
}

/// `let a, b` and `let a; let b`.
pub(super) fn regrouped<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let declarators = |side: &[Node<'t>]| {
        let mut all = Vec::new();
        for statement in side {
            let declaration = statement.field("declaration").unwrap_or(*statement);
            let keyword =
                keyword(declaration).filter(|_| statement.is_statement() && !statement.is_loop())?;
            let is_exported = declaration != *statement;
            all.extend(
                declaration
                    .operands()
                    .iter()
                    .map(|declarator| (is_exported, keyword.kind(), declarator.shape())),
            );
        }
        Some(all)
    };
    fits(declarators(old)? == declarators(new)?)
}

/// `a = b.a` to `{ a } = b`, in a declaration.
pub(super) fn destructured<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    fits(old.kind() == "variable_declarator" && new.kind() == old.kind())?;
    let (name, access, pattern) = (old.field("name")?, old.field("value")?, new.field("name")?);
    let [taken] = pattern.operands()[..] else { return None };
    let object =
        access.field("object").filter(|object| object.kind() != "super" && !access.is_optional_chain())?;
    let is_same_name = taken.text() == name.text() && objects::accessed_key(access)? == name.text();
    fits(
        pattern.kind() == "object_pattern"
            && taken.kind() == "shorthand_property_identifier_pattern"
            && is_same_name,
    )?;
    let mut captures = comparing(object, new.field("value")?);
    captures.add("object", &[object]);
    Some(captures)
}

/// A whole declaration of one variable or function.
pub(super) fn dropped<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let ([statement], []) = (old, new) else { return None };
    let declarer = match statement.operands()[..] {
        _ if statement.kind() == "function_declaration" => *statement,
        [only] if keyword(*statement).is_some() && statement.is_statement() => only,
        _ => return None,
    };
    let mut captures = Captures::default();
    captures.add("_X", &[declarer.field("name").filter(Node::is_variable)?]);
    captures.add("value", declarer.field("value").as_slice());
    Some(captures)
}

pub(super) fn is_exported(name: Node) -> bool {
    let is_in_a_list = name.uses().iter().any(|used| used.parent_kind() == "export_specifier");
    is_in_a_list
        || name.declarer().is_some_and(|declarer| {
            !declarer.kind().starts_with("parameter") && declarer.statement().kind() == "export_statement"
        })
}

pub(super) fn use_of(name: Node) -> Option<String> {
    if name.declaration() != Some(name) {
        return Some(format!("{name} is not one name that is declared once"));
    }
    let is_in_a_type = |other: &Node| {
        other.kind() == "identifier" && other.text() == name.text() && other.parent_kind() == "type_query"
    };
    let scope = name.scope()?;
    if let Some(used) = name.uses().first().copied().or_else(|| scope.walk().find(is_in_a_type)) {
        return Some(format!("line {} uses {name}", used.line()));
    }
    use_by_jsx(name).or_else(|| is_exported(name).then(|| format!("{name} is exported")))
}

/// A compiler turns each element into a call of some variable.
pub(super) fn use_by_jsx(name: Node) -> Option<String> {
    let scope = name.scope()?;
    let may_make_elements =
        scope.kind() == "program" || matches!(name.text(), "React" | "h" | "Fragment" | "jsx");
    (may_make_elements && scope.walk().any(|node| node.kind().starts_with("jsx_")))
        .then(|| format!("JSX may use {name} without naming it"))
}

pub(super) fn outside_reach(name: Node, is_a_test: bool) -> Option<String> {
    let scope = name.scope()?;
    if scope.kind() != "program" {
        return is_exported(name).then(|| format!("{name} is a property of its namespace"));
    }
    (!is_a_test && name.is_shared_with_scripts())
        .then(|| format!("the file may be a script, and {name} a global that other scripts use"))
}

/// Why a `var` cannot become a `let`.
pub(super) fn need_for_function_scope(name: Node) -> Option<String> {
    let (declarer, scope) = (name.declarer()?, name.scope()?);
    let is_given =
        scope.kind() == "program" && GIVEN_BY_COMMONJS.contains(&name.text()) && !name.tree.is_es_module();
    if name.declaration() != Some(name) || is_given {
        return Some(format!("{name} is declared more than once"));
    }
    let mut outer = declarer.ancestors().skip(2).filter(|outer| outer.kind() != "export_statement");
    let block = if declarer.is_loop() { declarer } else { outer.next()? };
    let is_a_header = block.is_loop() && block.field("body").is_some_and(|body| !body.contains(name));
    if !is_a_header && !matches!(block.kind(), "program" | "statement_block") {
        return Some(format!("{name} is not declared directly in a block"));
    }
    let loops = declarer.ancestors().take_while(|outer| *outer != scope).filter(Node::is_loop).count();
    if loops > usize::from(is_a_header) && !declarer.is_loop() && declarer.field("value").is_none() {
        return Some(format!("{name} keeps its value from one turn of the loop to the next"));
    }
    let is_closure = |outer: Node| outer.is_function() || outer.kind() == "class_body";
    let is_captured = |used: &Node| used.ancestors().take_while(|outer| *outer != scope).any(is_closure);
    if let Some(used) = name.uses().into_iter().find(|used| loops > 0 && is_captured(used)) {
        return Some(format!(
            "the function on line {} shares {name} with every turn of the loop",
            used.line()
        ));
    }
    use_before_it_is_set(name, block)
}

/// Follows the hoisted functions that use the variable, since those can be called from any line.
fn use_before_it_is_set(name: Node, block: Node) -> Option<String> {
    let (declarer, scope) = (name.declarer()?, name.scope()?);
    let set_at = declarer.field("right").map_or(declarer.bytes().end, |walked| walked.bytes().end);
    let own_function = declarer.field("value").filter(Node::is_function);
    let imports_own_code = || {
        let is_foreign =
            |source: Node| source.string_value().is_some_and(|module| module.starts_with("node:"));
        name.tree.root().walk().any(|node| node.role() == "source" && !is_foreign(node))
    };
    let is_default_export =
        |function: Node| function.role() == "value" && function.parent_kind() == "export_statement";
    let mut reaching = vec![name];
    let mut done = 0;
    while let Some(&current) = reaching.get(done) {
        done += 1;
        if is_exported(current) && imports_own_code() {
            return Some(format!("a module in a cycle of imports may use {name} before it is set"));
        }
        for used in current.uses().into_iter().filter(|used| used.parent_kind() != "export_specifier") {
            let outermost =
                used.ancestors().take_while(|outer| *outer != scope).filter(Node::is_function).last();
            let hoisted = outermost.filter(|function| function.kind().ends_with("_declaration"));
            if !block.contains(used) {
                return Some(format!("line {} uses {name} outside its block", used.line()));
            } else if outermost.is_some_and(is_default_export) && imports_own_code() {
                return Some(format!("a module in a cycle of imports may use {name} before it is set"));
            } else if let Some(function) = hoisted.and_then(|function| function.field("name")) {
                reaching.extend((!reaching.contains(&function)).then_some(function));
            } else if used.bytes().start < set_at && !own_function.is_some_and(|own| own.contains(used)) {
                return Some(format!("line {} may use {name} before it is set", used.line()));
            }
        }
    }
    None
}

/// A name whose mentions no longer mean the same declarations, now that a block has come or gone.
pub(super) fn rebound(old: &[Node], new: &[Node], setting: Setting) -> Option<String> {
    let declared = old
        .iter()
        .chain(new)
        .flat_map(Node::walk)
        .filter(|node| node.is_variable() && node.declarer().is_some());
    // Only these are known in a block alone.
    let lexical = declared.filter(|name| {
        matches!(name.keyword(), Some("let" | "const")) || name.parent_kind() == "class_declaration"
    });
    let lexical: Vec<Node> = lexical.collect();
    let globals = |tree: &Tree| {
        let shared =
            lexical.iter().filter(|name| std::ptr::eq(name.tree, tree) && name.is_shared_with_scripts());
        shared.map(Node::text).collect::<BTreeSet<_>>()
    };
    if let Some(name) = globals(setting.old).symmetric_difference(&globals(setting.new)).next() {
        return Some(format!("the file may be a script, and `{name}` a global in only one version"));
    }
    let names: BTreeSet<&str> = lexical.iter().map(|name| name.text()).collect();
    let (before, after) = (surroundings(old, setting.old), surroundings(new, setting.new));
    let name = names.into_iter().find(|name| meanings(before, name) != meanings(after, name))?;
    Some(format!("`{name}` may mean another variable once its block changes"))
}

fn surroundings<'t>(side: &[Node<'t>], tree: &'t Tree) -> Node<'t> {
    match side {
        [function] if function.is_function() => *function,
        [first, ..] => first.var_scope(),
        [] => tree.root(),
    }
}

/// For each mention of the name, which of the mentions declare it, and whether code further out does.
fn meanings(code: Node, name: &str) -> Vec<(Vec<usize>, bool)> {
    let mut mentions = code.tree.mentions(name);
    mentions.retain(|mention| code.contains(*mention));
    let meaning = |mention: &Node| {
        let declarations = mention.lookup(name);
        let inside = declarations.iter().filter_map(|own| mentions.iter().position(|other| other == own));
        (inside.collect(), declarations.iter().any(|own| !code.contains(*own)))
    };
    mentions.iter().map(meaning).collect()
}
