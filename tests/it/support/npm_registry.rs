//! An npm registry on loopback, with tiny model-written packages and the bulk advisory route.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha512};

use super::{Greenkeep, Server};

pub struct NpmRegistry {
    server: Server,
    state: Arc<Mutex<State>>,
}

/// One release. Its `answer()` gives 42, by way of each package that it needs.
pub struct NpmPackage {
    manifest: Value,
    source: Option<String>,
    other_file: Option<&'static str>,
    days_old: i64,
}

#[derive(Default)]
struct State {
    releases: Vec<Published>,
    /// Each with its package.
    advisories: Vec<(String, Value)>,
    /// greenkeep's own requests, each with the status that it got.
    asked: Vec<String>,
    audit_status: Option<StatusCode>,
}

struct Published {
    manifest: Value,
    time: Timestamp,
    tarball: Vec<u8>,
}

impl NpmPackage {
    /// From such as `alpha@1.0.0`.
    pub fn of(pin: &str) -> Self {
        let (name, version) = pin.rsplit_once('@').unwrap();
        Self {
            manifest: json!({"name": name, "version": version}),
            source: None,
            other_file: None,
            days_old: 100,
        }
    }

    pub fn needs(mut self, name: &str, range: &str) -> Self {
        self.manifest["dependencies"][name] = range.into();
        self
    }

    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.manifest[field] = value;
        self
    }

    pub fn source(self, source: &str) -> Self {
        Self { source: Some(source.to_owned()), ..self }
    }

    pub fn holding(self, empty_file: &'static str) -> Self {
        Self { other_file: Some(empty_file), ..self }
    }

    pub fn days_old(self, days_old: i64) -> Self {
        Self { days_old, ..self }
    }

    fn pack(self) -> Published {
        let needed = self.manifest["dependencies"].as_object().into_iter().flatten();
        let calls: String = needed.map(|(name, _)| format!("require('{name}').answer() && ")).collect();
        let source = self.source.unwrap_or(format!("exports.answer = () => {calls}42;\n"));
        let folder = tempfile::tempdir().unwrap();
        let package = folder.path().join("package");
        std::fs::create_dir(&package).unwrap();
        std::fs::write(package.join("package.json"), self.manifest.to_string()).unwrap();
        std::fs::write(package.join("index.js"), source).unwrap();
        if let Some(name) = self.other_file {
            std::fs::write(package.join(name), "").unwrap();
        }
        let tar =
            Command::new("tar").args(["-czf", "-", "package"]).current_dir(folder.path()).output().unwrap();
        let time = Timestamp::now() - SignedDuration::from_hours(self.days_old * 24);
        Published { manifest: self.manifest, time, tarball: tar.stdout }
    }
}

impl NpmRegistry {
    pub fn with(packages: impl IntoIterator<Item = NpmPackage>) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let serve = async move |uri: Uri, headers: HeaderMap, body: String| {
            let path = percent_encoding::percent_decode_str(&uri.path()[1..]).decode_utf8_lossy();
            let mut state = shared.lock().unwrap();
            let response = state.answer(&path, &headers, &body);
            if headers.get(header::USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"greenkeep"))
            {
                state.asked.push(format!(
                    "{} {}",
                    path.rsplit('/').next().unwrap(),
                    response.status().as_u16()
                ));
            }
            response
        };
        let registry = Self { server: Server::start(Router::new().fallback(serve)), state };
        registry.publish(packages);
        // greenkeep trusts no audit that misses this one.
        registry.advise("GHSA-control", "minimist", "<0.2.4");
        registry
    }

    /// What audits every test's packages unless it starts its own, so that none reaches a public service.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<NpmRegistry> = LazyLock::new(|| NpmRegistry::with([]));
        &NONE
    }

    pub fn publish(&self, packages: impl IntoIterator<Item = NpmPackage>) {
        self.state().releases.extend(packages.into_iter().map(NpmPackage::pack));
    }

    pub fn advise(&self, id: &str, package: &str, range: &str) {
        let advisory = json!({
            "id": self.state().advisories.len(),
            "url": format!("https://advisories.invalid/{id}"),
            "title": "Trusts its input",
            "severity": "high",
            "vulnerable_versions": range,
        });
        self.state().advisories.push((package.to_owned(), advisory));
    }

    pub fn forget_advisories(&self) {
        self.state().advisories.clear();
    }

    pub fn answer_audits_with(&self, status: u16) {
        self.state().audit_status = StatusCode::from_u16(status).ok();
    }

    /// greenkeep's requests since the last call, such as `alpha 304` or `bulk 200`, sorted.
    pub fn take_asked(&self) -> Vec<String> {
        self.state().asked.sort();
        std::mem::take(&mut self.state().asked)
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(&self, path: &str, headers: &HeaderMap, body: &str) -> Response {
        if path == "-/npm/v1/security/advisories/bulk" {
            return self.audit_status.map_or_else(|| self.audit(body), StatusCode::into_response);
        }
        if let Some(release) = self.releases.iter().find(|release| release.path() == path) {
            return release.tarball.clone().into_response();
        }
        let releases: Vec<&Published> =
            self.releases.iter().filter(|release| release.manifest["name"] == path).collect();
        let Some(newest) = releases.iter().map(|release| release.version()).max() else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let etag = format!("\"{}\"", releases.len());
        if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == etag) {
            return StatusCode::NOT_MODIFIED.into_response();
        }
        let mut document = json!({"name": path, "dist-tags": {"latest": newest.to_string()}});
        for release in releases {
            let version = release.version().to_string();
            document["time"][&version] = json!(release.time);
            document["versions"][&version] = release.manifest.clone();
            document["versions"][&version]["dist"] = json!({
                "tarball": format!("http://{}/{}", headers[header::HOST].to_str().unwrap(), release.path()),
                "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&release.tarball))),
            });
        }
        ([(header::ETAG, etag.as_str()), (header::CACHE_CONTROL, "no-cache")], Json(document)).into_response()
    }

    /// A package gets each advisory that one of its versions in the question has.
    fn audit(&self, body: &str) -> Response {
        let question: Value = serde_json::from_str(body).unwrap();
        let mut answer = Map::new();
        for (name, advisory) in &self.advisories {
            let range: nodejs_semver::Range =
                advisory["vulnerable_versions"].as_str().unwrap().parse().unwrap();
            let mut versions = question[name].as_array().into_iter().flatten();
            if versions.any(|version| range.satisfies(&version.as_str().unwrap().parse().unwrap())) {
                answer.entry(name).or_insert(json!([])).as_array_mut().unwrap().push(advisory.clone());
            }
        }
        Json(answer).into_response()
    }
}

impl Published {
    fn version(&self) -> nodejs_semver::Version {
        self.manifest["version"].as_str().unwrap().parse().unwrap()
    }

    fn path(&self) -> String {
        let name = self.manifest["name"].as_str().unwrap();
        format!("{name}/-/{}-{}.tgz", name.rsplit('/').next().unwrap(), self.version())
    }
}

impl Greenkeep {
    pub fn npm_advisories(self, registry: &NpmRegistry) -> Self {
        self.env("GREENKEEP_NPM_AUDIT_REGISTRY", registry.url())
    }
}
