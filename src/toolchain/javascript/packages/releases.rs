//! Lists a package's releases. Its document can be many megabytes, so the gist is kept until the registry has a newer one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, IF_NONE_MATCH};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::registries::Registries;
use super::client::Server;
use super::spec::Spec;
use crate::base::failure::Outage;
use crate::base::rest::encode;
use crate::toolchain::ProjectContext;
use crate::toolchain::packages::{Contents, Listing, Lookups, Range, Release, Version};

const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

/// All that several threads need in order to ask the registries.
pub struct Catalog<'a> {
    pub registries: &'a Registries,
    pub lookups: &'a Lookups,
    cache: PathBuf,
}

/// Old releases have fields of any type.
#[derive(Deserialize)]
struct Document {
    versions: BTreeMap<String, Manifest>,
    #[serde(default)]
    time: Value,
    #[serde(default, rename = "dist-tags")]
    tags: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    deprecated: Value,
    engines: Value,
    scripts: Value,
    has_install_script: Value,
    dependencies: Value,
    optional_dependencies: Value,
    peer_dependencies: Value,
    os: Value,
    cpu: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Gist {
    etag: Option<String>,
    latest: Option<String>,
    /// By version.
    releases: BTreeMap<String, Published>,
}

#[derive(Serialize, Deserialize)]
struct Published {
    time: Option<String>,
    is_deprecated: bool,
    node: Option<String>,
    install_script: Option<String>,
    needs: BTreeMap<String, String>,
    peers: BTreeMap<String, String>,
    is_for_some_platforms: bool,
}

impl<'a> Catalog<'a> {
    pub fn new(context: &'a ProjectContext, registries: &'a Registries) -> Self {
        Self { registries, lookups: &context.lookups, cache: context.paths.cache.join("npm-releases") }
    }

    /// A run asks once for each package.
    pub fn releases(&self, name: &str) -> Result<Listing, Outage> {
        let question = Server::of(self.registries, name).key(name);
        self.lookups.listing(&question, || Ok(self.gist(name)?.and_then(|gist| gist.listing(name))))
    }

    pub fn gist(&self, name: &str) -> Result<Result<Gist, String>, Outage> {
        let server = Server::of(self.registries, name);
        let file = self.cache.join(server.key(name)).with_extension("json");
        let kept: Gist = serde_json::from_slice(&fs_err::read(&file).unwrap_or_default()).unwrap_or_default();
        let url = format!("{}/{}", server.address, encode(name).replacen("%40", "@", 1));
        let reply = server.ask("the package index", |client| {
            // The shorter form of the document has no dates.
            let request = client.get(&url).header(ACCEPT, "application/json");
            kept.etag.iter().fold(request, |request, etag| request.header(IF_NONE_MATCH, etag))
        })?;
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(Ok(kept));
        }
        if let Some(why) = reply.refusal() {
            return Ok(Err(why));
        }
        let Ok(document) = serde_json::from_slice(&reply.body) else {
            return Ok(Err("the registry lists no release of it".to_owned()));
        };
        let gist = Gist { etag: reply.etag, ..Gist::of(document) };
        // A copy that is lost or cut short only costs a download.
        let _ = fs_err::create_dir_all(&self.cache);
        let _ = fs_err::write(file, serde_json::to_vec(&gist).unwrap_or_default());
        Ok(Ok(gist))
    }
}

impl Gist {
    fn of(Document { versions, time, tags }: Document) -> Self {
        let published = |version: &str, manifest: Manifest| Published {
            time: time[version].as_str().map(str::to_owned),
            is_deprecated: manifest.deprecated.as_str().is_some_and(|message| !message.is_empty()),
            node: manifest.engines["node"].as_str().map(str::to_owned),
            install_script: manifest.install_script(),
            needs: specs(&manifest.dependencies).chain(specs(&manifest.optional_dependencies)).collect(),
            peers: specs(&manifest.peer_dependencies).collect(),
            is_for_some_platforms: !manifest.os.is_null() || !manifest.cpu.is_null(),
        };
        let releases =
            versions.into_iter().map(|(version, manifest)| (version.clone(), published(&version, manifest)));
        Self { etag: None, latest: tags["latest"].as_str().map(str::to_owned), releases: releases.collect() }
    }

    /// What one release asks of a dependency.
    pub fn spec(&self, version: &Version, key: &str) -> Option<&str> {
        self.releases.get(&version.to_string())?.needs.get(key).map(String::as_str)
    }

    fn listing(&self, name: &str) -> Listing {
        let latest = self.latest.as_deref().and_then(Version::semver);
        let ranges = |specs: &BTreeMap<String, String>| {
            specs.iter().map(|(key, spec)| Spec::new(spec).of_package(key)).collect()
        };
        let release = |(version, published): (&String, &Published)| {
            let version = Version::semver(version)?;
            let contents = match published.is_for_some_platforms {
                true => Contents::PlatformBuild,
                false if name.starts_with("@types/") => Contents::Types,
                false => Contents::Code,
            };
            Some(Release {
                // A fix to an old major often takes the tag by mistake, so it says nothing about later majors.
                is_preview: latest
                    .as_ref()
                    .is_some_and(|latest| *latest < version && version < latest.next_major()),
                version,
                contents,
                published: published.time.as_ref().and_then(|time| time.parse().ok()),
                yanked: published.is_deprecated,
                runtimes: published.node.as_deref().and_then(Range::semver),
                install_script: published.install_script.clone(),
                needs: ranges(&published.needs),
                peers: ranges(&published.peers),
            })
        };
        let mut releases: Vec<Release> = self.releases.iter().filter_map(release).collect();
        releases.sort_by(|a, b| a.version.cmp(&b.version));
        // npm has no yanking. A major that is deprecated as a whole is only old, and its fixes are as good as ever.
        let is_kept_up = |release: &&Release| !release.yanked && !release.version.is_prerelease();
        let kept_up: Vec<Version> =
            releases.iter().filter(is_kept_up).map(|release| release.version.next_major()).collect();
        for release in &mut releases {
            release.yanked &= kept_up.contains(&release.version.next_major());
        }
        if releases.is_empty() {
            Err("the registry lists no release of it".to_owned())
        } else {
            Ok(releases.into())
        }
    }
}

fn specs(table: &Value) -> impl Iterator<Item = (String, String)> {
    let entries = table.as_object().into_iter().flatten();
    entries.filter_map(|(key, spec)| Some((key.clone(), spec.as_str()?.to_owned())))
}

impl Manifest {
    fn install_script(&self) -> Option<String> {
        let scripts: Vec<&str> =
            INSTALL_SCRIPTS.iter().filter_map(|name| self.scripts[name].as_str()).collect();
        if scripts.is_empty() {
            return (self.has_install_script == true)
                .then(|| "one that the registry does not show".to_owned());
        }
        Some(scripts.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deprecated_release_counts_as_yanked_unless_its_whole_major_is() {
        let document = json!({
            "versions": {
                "1.0.0": {"deprecated": "use 2", "engines": ["node"]},
                "2.10.0": {"deprecated": false, "scripts": {"postinstall": "node a.js", "test": "b"}},
                "2.9.0": {"deprecated": "broken"},
            },
            "time": {"2.10.0": "2024-01-02T00:00:00.000Z", "unpublished": {}},
        });
        let releases = Gist::of(serde_json::from_value(document).unwrap()).listing("a").unwrap();
        let said: Vec<String> = releases.iter().map(|it| format!("{} {}", it.version, it.yanked)).collect();
        assert_eq!(said, ["1.0.0 false", "2.9.0 true", "2.10.0 false"]);
        assert_eq!(releases[2].install_script.as_deref(), Some("node a.js"));
        assert_eq!(releases[2].published.unwrap().to_string(), "2024-01-02T00:00:00Z");
    }

    #[test]
    fn a_release_ahead_of_the_latest_tag_is_a_preview_within_that_major() {
        let document =
            json!({"versions": {"1.0.0": {}, "1.1.0": {}, "2.0.0": {}}, "dist-tags": {"latest": "1.0.0"}});
        let releases = Gist::of(serde_json::from_value(document).unwrap()).listing("a").unwrap();
        assert_eq!(releases.iter().map(|it| it.is_preview).collect::<Vec<_>>(), [false, true, false]);
    }
}
