//! The addresses of tarballs in a lock. The machine's mirror must not enter one, or the lock works only here.

use std::collections::BTreeMap;

use url::Url;

use super::graph::{Graph, Node, Source};
use crate::toolchain::packages::Origin;

pub const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org";
/// Yarn's name for the same registry.
const YARNS_REGISTRY: &str = "https://registry.yarnpkg.com";

/// What comes before `/name/-/name-1.0.0.tgz`.
pub fn registry_of<'a>(tarball: &'a str, name: &str) -> Option<&'a str> {
    let spellings = [name.to_owned(), name.replace('/', "%2f"), name.replace('/', "%2F")];
    let (registry, _) = spellings.iter().find_map(|name| tarball.split_once(&format!("/{name}/-/")))?;
    (registry.starts_with("https://") || registry.starts_with("http://")).then_some(registry)
}

/// A package with no address comes from whichever registry is configured. The managers treat the public one alike.
pub fn origin(tarball: Option<&str>, name: &str) -> Origin {
    let registry = tarball.and_then(|tarball| registry_of(tarball, name));
    Origin::index(registry.filter(|registry| !is_public(registry)).unwrap_or(PUBLIC_REGISTRY))
}

pub fn is_public(registry: &str) -> bool {
    [PUBLIC_REGISTRY, YARNS_REGISTRY].contains(&registry.replace("http://", "https://").trim_end_matches('/'))
}

/// Gives the tarballs that came from the `configured` registry of their package the address that the lock had, or
/// else that it uses for their like. Any other new address stays, for the gate to see.
pub fn as_before(text: &str, after: &Graph, before: &Graph, configured: impl Fn(&str) -> String) -> String {
    let mut replacements = BTreeMap::new();
    for node in &after.nodes {
        let Some(tarball) = tarball(node) else { continue };
        let name = &node.pin.name;
        let known: Vec<&str> =
            before.nodes.iter().filter(|old| old.pin == node.pin).filter_map(self::tarball).collect();
        let is_configured =
            registry_of(tarball, name).is_some_and(is_public) || is_same_server(tarball, &configured(name));
        if known.contains(&tarball) || !is_configured {
            continue;
        }
        let file = format!("{}-{}.tgz", name.rsplit('/').next().unwrap_or(name), node.pin.version);
        let hash = tarball.find('#').map_or("", |start| &tarball[start..]);
        let usual = format!("{}/{name}/-/{file}{hash}", usual_registry(before, name));
        replacements.insert(tarball, known.first().map_or(usual, |&old| old.to_owned()));
    }
    replacements.iter().fold(text.to_owned(), |text, (new, usual)| text.replace(new, usual))
}

fn tarball(node: &Node) -> Option<&str> {
    match &node.source {
        Source::Registry(tarball) => tarball.as_deref(),
        Source::Elsewhere(_) => None,
    }
}

fn is_same_server(one: &str, other: &str) -> bool {
    Url::parse(one)
        .ok()
        .zip(Url::parse(other).ok())
        .is_some_and(|(one, other)| one.origin() == other.origin())
}

/// Where the lock has most packages of this name, or else of its scope, or else at all.
fn usual_registry<'a>(lock: &'a Graph, name: &str) -> &'a str {
    fn scope(name: &str) -> Option<&str> {
        name.split_once('/').map(|(scope, _)| scope)
    }
    let commonest = |is_alike: &dyn Fn(&str) -> bool| {
        let mut counts = BTreeMap::<&str, usize>::new();
        for node in lock.nodes.iter().filter(|node| is_alike(&node.pin.name)) {
            if let Some(registry) = tarball(node).and_then(|tarball| registry_of(tarball, &node.pin.name)) {
                *counts.entry(registry).or_default() += 1;
            }
        }
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(registry, _)| registry)
    };
    commonest(&|other| other == name)
        .or_else(|| commonest(&|other| scope(other) == scope(name)))
        .or_else(|| commonest(&|_| true))
        .unwrap_or(PUBLIC_REGISTRY)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each package is a name, a version and a registry.
    fn lock(packages: &[(&str, &str, &str)]) -> (String, Graph) {
        let (mut text, mut graph) = (String::new(), Graph::default());
        for (name, version, registry) in packages {
            let file = name.rsplit('/').next().unwrap();
            let address = format!("https://{registry}/{name}/-/{file}-{version}.tgz#{version}");
            text += &format!("{address}\n");
            graph.nodes.push(Node::new(name, version, Source::at(&address, name), ""));
        }
        (text, graph)
    }

    #[test]
    fn the_mirror_gives_way_to_the_locks_own_registries_and_a_strangers_address_stays() {
        let (usual, private, mirror) = ("usual.invalid", "private.invalid/npm", "mirror.invalid/cache");
        let (_, before) = lock(&[("a", "1.0.0", usual), ("b", "1.0.0", usual), ("@own/c", "1.0.0", private)]);
        let with = |[a, b, d]: [&str; 3]| {
            lock(&[
                ("a", "1.1.0", a),
                ("b", "1.0.0", b),
                ("@own/d", "1.0.0", d),
                ("e", "1.0.0", "other.invalid"),
            ])
        };
        let (text, after) = with([mirror; 3]);
        let kept = as_before(&text, &after, &before, |_| format!("https://{mirror}"));
        assert_eq!(kept, with([usual, usual, private]).0);
    }
}
