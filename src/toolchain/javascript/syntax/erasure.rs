//! The parts of TypeScript that its compiler leaves out.
//!
//! Enums, namespaces, parameter properties and fields with no value all become code, so they are not among them.

use super::tree::Node;

/// Whether the node is erased, given that what holds it is not.
pub fn is_erased(node: Node) -> bool {
    match node.kind() {
        "type_annotation" | "asserts_annotation" | "type_predicate_annotation" | "type_parameters" => true,
        "type_arguments" | "implements_clause" | "accessibility_modifier" | "override_modifier" => true,
        "interface_declaration" | "type_alias_declaration" | "index_signature" => true,
        "function_signature" | "method_signature" | "abstract_method_signature" => true,
        "readonly" | "abstract" => true,
        "?" | "!" => matches!(
            node.parent_kind(),
            "parameter"
                | "parameter_property"
                | "field_definition"
                | "method_definition"
                | "variable_declarator"
        ),
        // The members of a declared `const enum` are written into the code that uses them.
        "ambient_declaration" => node.walk().all(|part| part.kind() != "enum_declaration"),
        "field_definition" => (node.has("declare") || node.has("abstract")) && !node.has("decorator"),
        "parameter" => node.field("pattern").is_some_and(|pattern| pattern.kind() == "this"),
        "class_heritage" => node.children().is_empty(),
        "export_specifier" => node.has("type"),
        "export_statement" => {
            node.has("type") || node.field("declaration").is_some_and(|declared| declared.is_set_aside())
        }
        _ => false,
    }
}
