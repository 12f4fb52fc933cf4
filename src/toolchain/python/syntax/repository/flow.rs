//! Follows a value through variables, parameters and results, to the code that does something with it.

use super::super::tree::Node;
use super::{Argument, Repository};

/// Code that gives the value, or a tuple with the value at this position.
type Holder<'t> = (Node<'t>, Option<usize>);

impl Repository<'_> {
    /// Each place where the value of `start` is used, and not only handed on or asked whether it is true.
    /// `None` if it goes where it cannot be followed.
    pub fn uses_of<'t>(&'t self, start: Node<'t>) -> Option<Vec<Node<'t>>> {
        let mut holders: Vec<Holder> = vec![(start, None)];
        let mut uses = Vec::new();
        let mut done = 0;
        while let Some(&(holder, position)) = holders.get(done) {
            match self.next_holders(holder, position) {
                Some(next) => {
                    let fresh: Vec<Holder> = next.into_iter().filter(|it| !holders.contains(it)).collect();
                    holders.extend(fresh);
                }
                None if position.is_some() => return None,
                None => uses.push(holder),
            }
            done += 1;
        }
        Some(uses)
    }

    fn next_holders<'t>(&'t self, holder: Node<'t>, position: Option<usize>) -> Option<Vec<Holder<'t>>> {
        let parent = holder.parent()?;
        let at = |position, nodes: Vec<Node<'t>>| nodes.into_iter().map(|node| (node, position)).collect();
        match parent.kind() {
            "expression_statement" | "not_operator" => Some(Vec::new()),
            _ if holder.role() == "condition" => Some(Vec::new()),
            "assignment" if holder.role() == "right" && parent.parent_kind() == "expression_statement" => {
                let target = parent.field("left")?;
                let Some(position) = position.filter(|_| target.kind() == "tuple_pattern") else {
                    return Some(at(position, self.readers_of(target)?));
                };
                let names = target.operands();
                let has_no_star = names.iter().all(|name| name.kind() == "identifier");
                Some(at(None, self.readers_of(*names.get(position).filter(|_| has_no_star)?)?))
            }
            // A file is closed after its block, so the name's other uses are not of this one.
            "as_pattern" if parent.parent_kind() == "with_item" => {
                let name = parent.field("alias")?.walk().last()?;
                let mut readers = self.readers_of(name)?;
                readers.retain(|reader| holder.statement().contains(*reader));
                Some(at(position, readers))
            }
            "tuple" if position.is_none() && parent.parent_kind() == "return_statement" => {
                let items = parent.operands();
                let position = items.iter().position(|item| *item == holder);
                items.iter().all(Node::is_value).then(|| vec![(parent, position)])
            }
            "return_statement" => Some(at(position, self.direct_calls_of(holder.function()?)?)),
            "argument_list" | "keyword_argument" => {
                Some(at(position, self.readers_of(self.parameter_for(holder)?)?))
            }
            _ => None,
        }
    }

    /// Where a variable is read. `None` if other code may read it as an attribute.
    fn readers_of<'t>(&'t self, variable: Node<'t>) -> Option<Vec<Node<'t>>> {
        let scope = variable.scope();
        let name = variable.token().filter(|_| variable.is_variable())?;
        let mentions = scope.mentions(name);
        let is_shared = match scope.kind() {
            "function_definition" => mentions
                .iter()
                .any(|it| matches!(it.parent_kind(), "global_statement" | "nonlocal_statement")),
            "module" => {
                self.importers_of(&scope.tree.path).next().is_some()
                    && self.product_mentions(name).any(|other| other.tree.path != scope.tree.path)
            }
            _ => true,
        };
        let readers = mentions.into_iter().filter(|mention| !mention.is_bound_here());
        (!is_shared && !scope.looks_at_variables()).then(|| readers.collect())
    }

    /// The product's calls of a function that it uses in no other way.
    fn direct_calls_of(&self, function: Node) -> Option<Vec<Node<'_>>> {
        let name = function.field("name").filter(|_| function.parent_kind() == "module")?;
        let mut calls = Vec::new();
        for mention in self.product_mentions(name.text()) {
            let callee = mention.whole_reference();
            if callee.role() == "function" {
                calls.extend(callee.parent());
            } else if mention != name && mention.import().is_none_or(|it| it.member != Some(name.text())) {
                return None;
            }
        }
        // With no call in sight, the result is for code that cannot be seen.
        (!calls.is_empty()).then_some(calls)
    }

    fn parameter_for<'t>(&'t self, argument: Node<'t>) -> Option<Node<'t>> {
        let call = argument.ancestors().skip(1).find(|outer| outer.kind() == "call")?;
        let function = self.defined_as(call.field("function")?).filter(|it| it.parent_kind() == "module")?;
        let mut parameters = function.field("parameters")?.walk().filter(Node::is_parameter);
        parameters.find(|it| matches!(self.argument(call, *it), Argument::Given(given) if given == argument))
    }
}
