//! A project's lock and its manifests, as files that a bump rewrites.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;

use super::super::JavaScript;
use super::super::node::Node;
use super::formats::Format;
use super::graph::{Dependent, Edge, Graph};
use super::manifests::{self, Manifests, SECTIONS};
use super::spec::Spec;
use super::{addresses, moves};
use crate::base::text;
use crate::toolchain::packages::{
    FoundLocks, Lock, LockFile, Locked, Names, Range, Relock, Relocked, Skipped, Version,
};
use crate::work::Pin;

const NAMES: Names = Names { dependabot_ecosystems: &["npm"], renovate_manager: "npm" };

/// A repository that commits one of these would keep the old packages, whatever its lock says.
const INSTALLS: &[&str] = &["node_modules/", ".pnp.cjs", ".pnp.js", ".yarn/cache/"];

/// The lock and the manifests of the base commit.
pub struct Base {
    pub javascript: Rc<JavaScript>,
    pub path: String,
    pub format: Format,
    pub manifests: Manifests,
    graph: OnceCell<Graph>,
}

struct ProjectLock(Rc<Base>);

/// An exact version in it moves with the lock. A range moves only if it does not hold the new version.
struct ManifestFile {
    base: Rc<Base>,
    path: String,
    /// From the lock's.
    folder: String,
}

/// A lock above the project also serves packages that are not tested here, so it is only audited.
pub fn find_locks(javascript: &Rc<JavaScript>) -> FoundLocks {
    let project = &javascript.project;
    let mut found = FoundLocks { files: Vec::new(), skipped: Vec::new() };
    let lock = project.lock.clone().filter(|_| project.install_folder == project.root().folder);
    let Some((format, path)) = lock.as_deref().and_then(Format::of).zip(lock.clone()) else { return found };
    found.skipped.extend(committed_install(javascript));
    let from_lock = |folder: &str| folder[project.install_folder.len()..].trim_end_matches('/').to_owned();
    let manifests =
        project.packages.iter().map(|package| (from_lock(&package.folder), package.manifest.raw.clone()));
    let base = Base {
        javascript: javascript.clone(),
        path,
        format,
        manifests: manifests.collect(),
        graph: OnceCell::new(),
    };
    let base = Rc::new(base);
    found.files.push(Box::new(ProjectLock(base.clone())));
    for package in &project.packages {
        let (path, folder) = (format!("{}package.json", package.folder), from_lock(&package.folder));
        found.files.push(Box::new(ManifestFile { base: base.clone(), path, folder }));
    }
    found
}

fn committed_install(javascript: &JavaScript) -> Option<Skipped> {
    let files = javascript.context.checkout.files().ok()?;
    let mut places = INSTALLS.iter().map(|name| format!("{}{name}", javascript.project.install_folder));
    let path = places.find(|place| files.iter().any(|path| path.starts_with(place)))?;
    Some(Skipped { path, cause: "it is a committed copy of the installed packages".to_owned(), pins: None })
}

impl Base {
    fn graph(&self) -> Result<&Graph> {
        if let Some(graph) = self.graph.get() {
            return Ok(graph);
        }
        let text = self.javascript.context.checkout.read_base_decoded(&self.path)?.unwrap_or_default();
        let graph = self.format.read(&text, &self.manifests)?;
        Ok(self.graph.get_or_init(|| graph))
    }

    fn locker(&self) -> Result<String> {
        let program = self.javascript.project.manager.program();
        Ok(self
            .javascript
            .manager_release()?
            .map_or(program.to_owned(), |release| format!("{program} {release}")))
    }
}

impl LockFile for ProjectLock {
    fn names(&self) -> &'static Names {
        &NAMES
    }

    fn path(&self) -> &str {
        &self.0.path
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let Base { format, manifests, .. } = &*self.0;
        let mut lock = format.read(text, manifests)?.lock(manifests);
        let of_the_tests = || Range::semver(&Node::find().ok()?.version().ok()?.to_string());
        lock.runtimes = lock.runtimes.or_else(of_the_tests);
        Ok(lock)
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        Ok(moves::relock(&self.0, request)?.map(Relocked::of))
    }

    fn locker(&self) -> Result<String> {
        self.0.locker()
    }
}

impl ManifestFile {
    fn rewritable(&self) -> Result<Vec<&Edge>> {
        let own = Dependent::Own(self.folder.clone());
        let edges = self.base.graph()?.edges.iter();
        Ok(edges
            .filter(|edge| edge.from == own && !edge.is_peer && edge.is_rewritable(&self.base.manifests))
            .collect())
    }

    fn rewritten(&self, request: &Relock) -> Result<String> {
        let mut text = request.text.to_owned();
        for edge in self.rewritable()? {
            for step in request.steps.iter().filter(|step| step.from == edge.to) {
                text = with_version(&text, &edge.key, &step.to)?;
            }
        }
        Ok(text)
    }
}

impl LockFile for ManifestFile {
    fn names(&self) -> &'static Names {
        &NAMES
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn is_manifest(&self) -> bool {
        true
    }

    /// All but the versions counts as its options, so that the gate lets nothing else change.
    fn parse(&self, text: &str) -> Result<Lock> {
        let mut manifest: Value = serde_json::from_str(text::without_bom(text))?;
        let mut lock = Lock::default();
        let edges = self.rewritable()?;
        for edge in &edges {
            let exact = manifests::declared(&manifest)
                .get(edge.key.as_str())
                .and_then(|spec| Spec::new(spec).exact());
            if let Some(version) = exact {
                lock.add(Locked::new(
                    Pin { name: edge.to.name.clone(), version },
                    addresses::origin(None, ""),
                ));
            }
        }
        for (edge, section) in edges.iter().flat_map(|edge| SECTIONS.map(|section| (edge, section))) {
            if let Some(style) =
                manifest[section][&edge.key].as_str().and_then(|spec| Spec::new(spec).style())
            {
                manifest[section][&edge.key] = style.into();
            }
        }
        Ok(Lock { options: manifest.to_string(), ..lock })
    }

    fn is_affected(&self, request: &Relock) -> bool {
        !self.rewritten(request).is_ok_and(|text| text == request.text)
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        Ok(self.rewritten(request).map(Relocked::of).map_err(|error| format!("{error:#}")))
    }

    fn locker(&self) -> Result<String> {
        self.base.locker()
    }
}

/// Edits the text, so that its layout stays. An edit counts only if the result parses as it should.
fn with_version(text: &str, key: &str, version: &Version) -> Result<String> {
    let parse = |text: &str| serde_json::from_str::<Value>(text::without_bom(text));
    let entry = Regex::new(&format!(r#""{}"\s*:\s*"([^"]*)""#, regex::escape(key)))?;
    let mut text = text.to_owned();
    for section in SECTIONS {
        let mut expected = parse(&text)?;
        let spec = expected[section][key].as_str().map(Spec::new);
        let unmet = spec.filter(|spec| spec.range().is_some_and(|range| !range.contains(version)));
        let Some(moved) = unmet.and_then(|spec| spec.moved_to(version)) else { continue };
        expected[section][key] = moved.clone().into();
        let places = entry.captures_iter(&text).filter_map(|found| found.get(1));
        let mut edits =
            places.map(|place| format!("{}{moved}{}", &text[..place.start()], &text[place.end()..]));
        let edited = edits.find(|edited| parse(edited).is_ok_and(|edited| edited == expected));
        text = edited.with_context(|| format!("its entry for {key} cannot be rewritten"))?;
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_range_that_lacks_the_version_moves_and_the_layout_stays() {
        let manifest = |range: &str| {
            format!(
                "\u{feff}{{\r\n\t\"peerDependencies\": {{\"a\": \"~1.0.0\"}},\r\n\t\"dependencies\": {{\"a\" : \"{range}\"}}}}"
            )
        };
        let moved = |to| with_version(&manifest("~1.0.0"), "a", &Version::semver(to).unwrap()).unwrap();
        assert_eq!(moved("1.0.5"), manifest("~1.0.0"));
        assert_eq!(moved("1.1.0"), manifest("~1.1.0"));
    }
}
