//! Whether modules now load in an order that could matter.

use super::super::names::Import;
use super::super::tree::{Node, Tree};
use super::modules::{self, Effect};
use super::{Imports, identity};

/// A module where it is first loaded, or a statement that does something.
struct Event {
    name: String,
    is_module: bool,
    /// Tells statements with the same text apart.
    repeat: usize,
    effect: Effect,
    /// Its statement's place in the file.
    at: usize,
}

pub(super) fn hazard(imports: &Imports) -> Option<String> {
    if layout(&imports.old) == layout(&imports.new) {
        return None;
    }
    let before = events(imports, imports.old_tree, &imports.old);
    let after = events(imports, imports.new_tree, &imports.new);
    if let Some(name) = patched_name(imports, &before, &after) {
        return Some(format!("`{name}` may be patched, so it matters when it is imported"));
    }
    let place =
        |event: &Event| after.iter().position(|it| it.name == event.name && it.repeat == event.repeat);
    let kept: Vec<(&Event, usize)> = before.iter().filter_map(|event| Some((event, place(event)?))).collect();
    let mut pairs = kept.iter().enumerate().flat_map(|(n, a)| kept[n + 1..].iter().map(move |b| (a, b)));
    let ((first, _), (second, _)) = pairs.find(|((a, a_place), (b, b_place))| {
        let matters = a.effect.min(b.effect) > Effect::Standard && a.effect.max(b.effect) == Effect::Unknown;
        a_place > b_place && matters && (a.is_module || b.is_module)
    })?;
    Some(format!("{} now runs before {}, and the order may matter", second.name, first.name))
}

/// Even a standard module's import keeps its place if the repository replaces what it takes.
fn patched_name(imports: &Imports, before: &[Event], after: &[Event]) -> Option<String> {
    let earlier = |events: &[Event], import: &Import| {
        events.iter().filter(|it| it.effect == Effect::Unknown && it.at < import.statement.id).count()
    };
    let has_moved = |old: &&Import| {
        let twin = imports.new.iter().find(|new| identity(new) == identity(old));
        twin.is_some_and(|new| earlier(before, old) != earlier(after, new))
    };
    let moved: Vec<String> = imports.old.iter().filter(has_moved).map(Import::origin).collect();
    let code = imports.sources.paths.iter().filter(|path| !moved.is_empty() && path.ends_with(".py"));
    code.filter_map(|path| (imports.sources.read)(path)).find_map(|text| {
        let patches_all = ["monkey.patch_", "monkey_patch("].iter().any(|call| text.contains(call));
        let is_patched = |name: &&String| name.contains('.') && text.contains(&format!("{name} = "));
        moved.iter().find(|name| patches_all || is_patched(name)).cloned()
    })
}

/// Each import, with the number of statements before it.
fn layout(imports: &[Import]) -> Vec<impl PartialEq + use<>> {
    let code_before = |import: &Import| {
        let siblings = import.statement.parent().map(|block| block.children()).unwrap_or_default();
        siblings.iter().filter(|node| node.id < import.statement.id).count()
    };
    imports.iter().map(|import| (identity(import), code_before(import))).collect()
}

/// In the order of the text.
fn events(context: &Imports, tree: &Tree, imports: &[Import]) -> Vec<Event> {
    let importing: Vec<Node> = imports.iter().map(|import| import.statement.scope()).collect();
    let mut events: Vec<Event> = Vec::new();
    for node in tree.root().walk().filter(|node| node.is_statement() && !node.is_compound()) {
        let count = |events: &[Event], name: &str| events.iter().filter(|event| event.name == name).count();
        for module in imports.iter().filter(|it| it.statement == node).flat_map(|it| context.loads(it)) {
            let name = format!("`{module}`");
            if count(&events, &name) == 0 {
                events.push(Event {
                    name,
                    is_module: true,
                    repeat: 0,
                    effect: context.effect(&module),
                    at: node.id,
                });
            }
        }
        if !node.is_import() && importing.contains(&node.scope()) && !modules::only_defines(node) {
            let name = format!("the statement {node}");
            events.push(Event {
                repeat: count(&events, &name),
                name,
                is_module: false,
                effect: Effect::Unknown,
                at: node.id,
            });
        }
    }
    events
}
