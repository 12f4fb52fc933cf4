//! The `package.json` files that one lock is made from.

use std::collections::BTreeMap;

use serde_json::Value;

use super::spec::split_name;

/// The sections whose packages are installed. A name in two of them counts in the later one.
pub const SECTIONS: [&str; 3] = ["devDependencies", "dependencies", "optionalDependencies"];
pub const PEERS: &str = "peerDependencies";

/// By their folder from the lock's: empty, or such as `packages/a`.
pub type Manifests = BTreeMap<String, Value>;

/// The names and texts of one section.
pub fn section<'a>(manifest: &'a Value, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let entries = manifest[name].as_object().into_iter().flatten();
    entries.filter_map(|(key, spec)| Some((key.as_str(), spec.as_str()?)))
}

/// What a manifest has installed, each with its range.
pub fn declared(manifest: &Value) -> BTreeMap<&str, &str> {
    SECTIONS.iter().flat_map(|name| section(manifest, name)).collect()
}

/// The packages that the top manifest forces on their dependents, each with its range.
pub fn overrides(manifest: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for table in [&manifest["overrides"], &manifest["resolutions"], &manifest["pnpm"]["overrides"]] {
        add_overrides(table, "", &mut found);
    }
    found
}

pub fn add_overrides(table: &Value, parent: &str, found: &mut Vec<(String, String)>) {
    for (selector, value) in table.as_object().into_iter().flatten() {
        let name = if selector == "." { parent } else { overridden_name(selector) };
        match value.as_str() {
            Some(spec) => found.push((name.to_owned(), spec.to_owned())),
            None => add_overrides(value, name, found),
        }
    }
}

/// The last package of `parent>name@1` (pnpm) or `**/parent/@scope/name` (Yarn).
fn overridden_name(selector: &str) -> &str {
    let starts_a_name = |at: &usize| {
        !selector[..*at].ends_with(['@', ' '])
            && selector[at + 1..].starts_with(|c: char| c == '@' || c.is_alphabetic())
    };
    let after_parent = selector.rmatch_indices('>').map(|(at, _)| at).find(starts_a_name);
    let path = after_parent.map_or(selector, |at| &selector[at + 1..]);
    let parts: Vec<&str> = path.rsplitn(3, '/').collect();
    let length = match parts[..] {
        [name, scope, ..] if scope.starts_with('@') => scope.len() + 1 + name.len(),
        _ => parts[0].len(),
    };
    let last = &path[path.len() - length..];
    split_name(last).map_or(last, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_managers_overrides_name_their_package() {
        let manifest = json!({
            "overrides": {"a": {".": "1", "@s/b@2": "2"}},
            "resolutions": {"**/@s/parent/c": "3", "parent/@s/d": "4"},
            "pnpm": {"overrides": {"e@>=1 <2": "5", "parent@1>f": "6"}},
        });
        let said: Vec<String> =
            overrides(&manifest).iter().map(|(name, spec)| format!("{name}={spec}")).collect();
        assert_eq!(said, ["a=1", "@s/b=2", "c=3", "@s/d=4", "e=5", "f=6"]);
    }
}
