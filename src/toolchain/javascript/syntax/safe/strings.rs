//! Rewrites between strings, templates and `+`.

use super::super::literals::unescape;
use super::super::pattern::Captures;
use super::super::repository::is_node_module;
use super::super::tree::Node;
use super::super::values::{Evidence, type_of};
use super::{compare, fits};

/// A text as it is built: `texts[0]`, `values[0]`, `texts[1]` and so on.
struct Pieces<'t> {
    texts: Vec<String>,
    /// Each with whether `+` converts it. That asks for `valueOf` first, and a template for `toString`.
    values: Vec<(Node<'t>, bool)>,
    /// Those that are evaluated before `+` converts an object on their left, as `b` is in `a + ("-" + b)`.
    early: Vec<Node<'t>>,
}

/// Whether its `+` joins texts, and adds no numbers.
fn is_text(node: Node) -> bool {
    node.is_string()
        || node.kind() == "binary_expression"
            && node.operator() == "+"
            && node.operands().into_iter().any(is_text)
}

impl<'t> Pieces<'t> {
    fn of(whole: Node<'t>) -> Option<Self> {
        let mut pieces = Self { texts: vec![String::new()], values: Vec::new(), early: Vec::new() };
        // A tag sees a template's pieces, and a directive, a key and a module's name are no values.
        fits(whole.is_value() && is_text(whole))?;
        pieces.add(whole, false)?;
        Some(pieces)
    }

    fn add(&mut self, node: Node<'t>, is_added: bool) -> Option<()> {
        match node.kind() {
            "string" => self.texts.last_mut()?.push_str(node.string_value()?),
            "template_string" => {
                // An escape may span several of the parser's tokens, so the text between the values is read whole.
                let source = &node.tree.source;
                let mut start = node.bytes().start + 1;
                for value in node.all_children().filter(|part| part.kind() == "template_substitution") {
                    self.texts.last_mut()?.push_str(&unescape(&source[start..value.bytes().start])?);
                    self.add(value.operands().pop()?, false)?;
                    start = value.bytes().end;
                }
                self.texts.last_mut()?.push_str(&unescape(&source[start..node.bytes().end - 1])?);
            }
            _ if is_text(node) => {
                let left = node.field("left")?;
                self.add(left, true)?;
                let on_the_left = self.values.len();
                self.add(node.field("right")?, true)?;
                if type_of(left, Evidence::Declared).is_none() {
                    self.early.extend(self.values[on_the_left..].iter().map(|(value, _)| *value));
                }
            }
            _ => {
                self.values.push((node, is_added));
                self.texts.push(String::new());
            }
        }
        Some(())
    }
}

/// A text with no value in it, spelled with no newer syntax than before.
pub(super) fn same_constant<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let (before, after) = (Pieces::of(old)?, Pieces::of(new)?);
    fits(
        before.texts == after.texts
            && before.values.is_empty()
            && new.walk().all(|part| part.kind() != "template_string"),
    )
}

/// Captures as `converted` the values that `+` turns into text in either version, and as `early` those that
/// might change such a value before it is converted.
pub(super) fn same_text<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let (before, after) = (Pieces::of(old)?, Pieces::of(new)?);
    // Where only a value changes, a `+` around it is no rewrite. Nothing else looks inside a template.
    let outline = |pieces: &Pieces| pieces.values.iter().map(|(_, is_added)| *is_added).collect::<Vec<_>>();
    let same_values =
        before.values.iter().zip(&after.values).all(|(old, new)| old.0.shape() == new.0.shape());
    let is_a_rewrite =
        same_values || outline(&before) != outline(&after) || old.is_string() && new.is_string();
    let mut captures = fits(before.texts == after.texts && is_a_rewrite)?;
    captures.add("early", &before.early);
    captures.add("early", &after.early);
    for ((old, was_added), (new, is_added)) in before.values.into_iter().zip(after.values) {
        compare(&mut captures, &[old], &[new]);
        captures.add("converted", (was_added || is_added).then_some(old).as_slice());
    }
    Some(captures)
}

/// `"fs"` to `"node:fs"`, where it names a module to load.
pub(super) fn node_protocol<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let module = old.string_value().filter(|module| is_node_module(module))?;
    let call = old.parent()?.parent().filter(|call| call.arguments().first() == Some(&old));
    let loader = call.and_then(|call| call.field("function"));
    let is_loaded = old.role() == "source"
        || loader.is_some_and(|loader| loader.is_global("require") || loader.kind() == "import");
    let mut captures = fits(is_loaded && new.string_value()?.strip_prefix("node:") == Some(module))?;
    captures.add("module", &[old]);
    Some(captures)
}
