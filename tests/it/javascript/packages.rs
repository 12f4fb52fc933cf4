//! Vulnerable and outdated npm packages, with the real npm, pnpm and Yarn against a registry on loopback.

use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::{npm_project, run_with_node, with_node};
use crate::support::{Advisories, Greenkeep, NpmPackage, NpmRegistry, Repo};

#[derive(Clone, Copy)]
struct Manager {
    /// Empty for the npm that comes with Node.
    package: &'static str,
    /// For `packageManager`.
    release: &'static str,
    lock_command: &'static str,
    lock: &'static str,
    has_catalogs: bool,
}

const NPM: Manager = Manager {
    package: "",
    release: "",
    lock_command: "npm install --package-lock-only --no-audit --omit-lockfile-registry-resolved=false",
    lock: "package-lock.json",
    has_catalogs: false,
};
const PNPM: Manager = Manager {
    package: "pnpm@10.34.10",
    release: "pnpm@10.34.10",
    lock_command: "pnpm install --lockfile-only",
    lock: "pnpm-lock.yaml",
    has_catalogs: true,
};
const YARN: Manager = Manager {
    package: "yarn@1.22.22",
    release: "yarn@1.22.22",
    lock_command: "YARN_REGISTRY=$npm_config_registry yarn install --cache-folder ~/cache",
    lock: "yarn.lock",
    has_catalogs: false,
};
const BERRY: Manager = Manager {
    package: "@yarnpkg/cli-dist@4.19.0",
    release: "yarn@4.19.0",
    lock_command: "yarn install --mode=update-lockfile --no-immutable",
    lock: "yarn.lock",
    has_catalogs: false,
};

impl Manager {
    /// Commits a lock of what the registry has now.
    fn lock(self, repo: Repo, registry: &NpmRegistry) -> Repo {
        static INSTALLING: Mutex<()> = Mutex::new(());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("managers").join(self.release);
        let bin = folder.join("node_modules/.bin");
        let turn = INSTALLING.lock();
        if !self.package.is_empty() && !bin.exists() {
            std::fs::create_dir_all(&folder).unwrap();
            run_with_node(&folder, &format!("npm install --prefix . --no-audit {}", self.package));
        }
        drop(turn);
        let url = registry.url();
        repo.write(".gitignore", "node_modules\n.yarn\n");
        repo.write(".npmrc", &format!("registry={url}\n"));
        if self.release == BERRY.release {
            repo.write(
                ".yarnrc.yml",
                &format!("npmRegistryServer: {url}\nunsafeHttpWhitelist: [127.0.0.1]\n"),
            );
        }
        let home = tempfile::tempdir().unwrap();
        let variables =
            format!("HOME={} PATH={}:$PATH npm_config_registry={url}", home.path().display(), bin.display());
        run_with_node(repo.root(), &format!("export {variables}; {}", self.lock_command));
        repo.commit("Lock the packages");
        repo
    }

    /// A project whose one test calls each of its dependencies.
    fn project(self, dependencies: &Value) -> Repo {
        let mut fields =
            json!({"private": true, "scripts": {"test": "node --test"}, "dependencies": dependencies});
        if !self.release.is_empty() {
            fields["packageManager"] = self.release.into();
        }
        let repo = npm_project(fields);
        repo.write("app.js", &app(dependencies));
        repo.file("app.test.js", TEST)
    }
}

const TEST: &str = "import assert from 'node:assert';\nimport test from 'node:test';\nimport { answers } from './app.js';\n\n\
                    test('answers', () => assert.ok(answers().every((answer) => answer === 42)));\n";

fn app(dependencies: &Value) -> String {
    let names = dependencies.as_object().unwrap().keys().enumerate();
    let imports: String =
        names.clone().map(|(number, name)| format!("import p{number} from '{name}';\n")).collect();
    let calls: String = names.map(|(number, _)| format!("p{number}.answer(), ")).collect();
    format!("{imports}\nexport function answers() {{\n  return [{calls}];\n}}\n")
}

fn packages<const N: usize>(pins: [&str; N]) -> [NpmPackage; N] {
    pins.map(NpmPackage::of)
}

fn lines(list: &Value, line: impl Fn(&Value) -> [&Value; 3]) -> Vec<String> {
    let words = |item| line(item).iter().filter_map(|value| value.as_str()).collect::<Vec<_>>().join(" | ");
    list.as_array().unwrap().iter().map(words).collect()
}

fn findings(report: &Value) -> Vec<String> {
    lines(&report["findings"], |finding| [&finding["path"], &finding["title"], &finding["why_not"]])
}

fn outcomes(report: &Value) -> Vec<String> {
    lines(&report["outcomes"], |outcome| {
        [&outcome["result"], &outcome["finding"]["title"], &outcome["reason"]]
    })
}

/// Applies the first outcome's change, which must be a merge.
#[track_caller]
fn merge(repo: &Repo, report: &Value) {
    assert_eq!(report["outcomes"][0]["result"], "merged", "{report:#}");
    let patch = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&patch, report["outcomes"][0]["diff"].as_str().unwrap()).unwrap();
    repo.git(&["apply", patch.path().to_str().unwrap()]);
    repo.commit("Bump");
}

/// A package with a build for each of two systems, and with types. No test loads any of those.
fn native(version: &str) -> [NpmPackage; 4] {
    let builds = json!({"native-linux": version, "native-aix": version});
    let own = NpmPackage::of(&format!("native@{version}")).needs("@types/native", version);
    [
        own.with("optionalDependencies", builds).source("exports.answer = () => 42;\n"),
        NpmPackage::of(&format!("native-linux@{version}")).with("os", json!(["linux"])),
        NpmPackage::of(&format!("native-aix@{version}")).with("os", json!(["aix"])),
        NpmPackage::of(&format!("@types/native@{version}")),
    ]
}

/// One change fixes a range that is also a peer, an exact version, an alias, a workspace's package, a native one, and
/// one of two versions of a package that only others need. Another needs its dependent to move too.
/// Each goes to its smallest fix, and what comes along is no young release.
fn goes_from_advisory_to_merge(manager: Manager) {
    let registry = NpmRegistry::with(packages(["ranged@1.0.0", "@s/exact@1.0.0", "real@1.0.0", "kid@1.0.0"]));
    registry.publish(packages(["kid@2.0.0", "member-needs@1.0.0", "bystander@1.0.0"]));
    registry.publish([NpmPackage::of("parent@1.0.0").needs("kid", "^1.0.0").needs("bystander", "^1.0.0")]);
    registry.publish([NpmPackage::of("held@1.0.0"), NpmPackage::of("holder@1.0.0").needs("held", "1.0.0")]);
    registry.publish([NpmPackage::of("plugin@1.0.0").with("peerDependencies", json!({"ranged": "^1.0.0"}))]);
    registry.publish(native("1.0.0"));
    let declared = json!({
        "@s/exact": "1.0.0", "alias": "npm:real@~1.0.0", "holder": "1.0.0", "kid": "^2.0.0",
        "native": "^1.0.0", "parent": "^1.0.0", "plugin": "^1.0.0", "ranged": "^1.0.0",
    });
    let repo = manager.project(&declared);
    let mut top: Value = serde_json::from_str(&repo.read("package.json")).unwrap();
    top["workspaces"] = json!(["member"]);
    repo.write("package.json", &format!("{top:#}\n"));
    if manager.lock == PNPM.lock {
        repo.write("pnpm-workspace.yaml", "packages:\n  - member\ncatalog:\n  member-needs: ^1.0.0\n");
    }
    let of_member = json!({"member-needs": if manager.has_catalogs { "catalog:" } else { "^1.0.0" }});
    let member = json!({"name": "member", "version": "1.0.0", "type": "module", "dependencies": of_member});
    repo.write("member/package.json", &format!("{member:#}\n"));
    repo.write("member/app.js", &app(&of_member));
    repo.write("member/app.test.js", TEST);
    let repo = manager.lock(repo, &registry);

    registry.publish([NpmPackage::of("ranged@1.1.0").days_old(2).needs("along", "^1.0.0")]);
    registry.publish([NpmPackage::of("along@1.0.0"), NpmPackage::of("along@1.1.0").days_old(2)]);
    registry.publish(packages([
        "@s/exact@1.1.0",
        "real@1.1.0",
        "kid@1.1.0",
        "member-needs@1.1.0",
        "bystander@1.1.0",
    ]));
    registry.publish([NpmPackage::of("held@1.1.0"), NpmPackage::of("holder@1.0.1").needs("held", "^1.1.0")]);
    registry.publish(native("1.1.0"));
    for name in ["ranged", "@s/exact", "real", "kid", "member-needs", "held", "native"] {
        registry.publish([NpmPackage::of(&format!("{name}@1.1.9"))]);
        registry.advise("GHSA-1", name, "<1.1.0");
    }
    let greenkeep = with_node().npm_advisories(&registry);
    merge(&repo, &greenkeep.report(&["run", repo.path(), "--only=vulnerable"]));

    let manifest: Value = serde_json::from_str(&repo.read("package.json")).unwrap();
    let mut expected = declared;
    expected["holder"] = "1.0.1".into();
    expected["@s/exact"] = "1.1.0".into();
    expected["alias"] = "npm:real@~1.1.0".into();
    assert_eq!(manifest["dependencies"], expected);
    assert_eq!(repo.git(&["diff", "--name-only", "HEAD~"]).lines().count(), 2);

    // An advisory against every release shows what is locked now.
    let locked = repo.read(manager.lock);
    for name in
        ["ranged", "@s/exact", "real", "kid", "member-needs", "along", "bystander", "held", "native-aix"]
    {
        registry.advise("GHSA-all", name, "*");
    }
    let report = greenkeep.report(&["findings", repo.path(), "--only=vulnerable"]);
    let titles =
        report["findings"].as_array().unwrap().iter().map(|finding| finding["title"].as_str().unwrap());
    let mut pins: Vec<&str> = titles.map(|title| title.split(' ').next().unwrap()).collect();
    pins.sort_unstable();
    assert_eq!(
        pins.join(" "),
        "@s/exact@1.1.0 along@1.0.0 bystander@1.0.0 held@1.1.0 \
         kid@1.1.0 kid@2.0.0 member-needs@1.1.0 native-aix@1.1.0 ranged@1.1.0 real@1.1.0"
    );
    // The manager itself would write nothing else.
    assert_eq!(manager.lock(repo, &registry).read(manager.lock), locked);
}

#[test]
#[ignore = "needs Node"]
fn slow_npm_goes_from_advisory_to_merge() {
    goes_from_advisory_to_merge(NPM);
}

#[test]
#[ignore = "needs Node"]
fn slow_pnpm_goes_from_advisory_to_merge() {
    goes_from_advisory_to_merge(PNPM);
}

#[test]
#[ignore = "needs Node"]
fn slow_the_newest_pnpm_goes_from_advisory_to_merge() {
    goes_from_advisory_to_merge(Manager { package: "pnpm@12.31.0", release: "pnpm@12.31.0", ..PNPM });
}

#[test]
#[ignore = "needs Node"]
fn slow_an_old_pnpm_goes_from_advisory_to_merge() {
    let old = Manager { package: "pnpm@8.15.9", release: "pnpm@8.15.9", has_catalogs: false, ..PNPM };
    goes_from_advisory_to_merge(old);
}

#[test]
#[ignore = "needs Node"]
fn slow_an_old_npm_lock_keeps_its_format() {
    for format in [1, 2] {
        let registry = NpmRegistry::with([NpmPackage::of("parent@1.0.0").needs("kid", "^1.0.0")]);
        registry.publish(packages(["kid@1.0.0"]));
        let lock_command = format!("{} --lockfile-version={format}", NPM.lock_command).leak();
        let repo = Manager { lock_command, ..NPM }.lock(NPM.project(&json!({"parent": "^1.0.0"})), &registry);
        registry.publish(packages(["kid@1.1.0", "kid@1.2.0"]));
        registry.advise("GHSA-1", "kid", "<1.1.0");
        merge(
            &repo,
            &with_node().npm_advisories(&registry).report(&["run", repo.path(), "--only=vulnerable"]),
        );
        let lock: Value = serde_json::from_str(&repo.read(NPM.lock)).unwrap();
        assert_eq!(lock["lockfileVersion"], format);
        assert_eq!(lock["dependencies"]["kid"]["version"], "1.1.0");
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_yarn_1_goes_from_advisory_to_merge() {
    goes_from_advisory_to_merge(YARN);
}

#[test]
#[ignore = "needs Node"]
fn slow_berry_goes_from_advisory_to_merge() {
    goes_from_advisory_to_merge(BERRY);
}

#[test]
#[ignore = "needs Node"]
fn slow_an_update_keeps_to_its_range_and_the_mirror_stays_out_of_the_lock() {
    let registry = NpmRegistry::with(packages(["caret@1.0.0", "tilde@1.0.0", "zero@0.1.0", "tiny@0.0.1"]));
    let declared = json!({"caret": "^1.0.0", "tilde": "~1.0.0", "zero": "0.1.0", "tiny": "0.0.1"});
    let repo = NPM.lock(NPM.project(&declared), &registry);
    // npm takes that address to mean the configured registry.
    let public = repo.read(NPM.lock).replace(&registry.url(), "https://registry.npmjs.org");
    repo.commit_file(NPM.lock, &public.replace("  ", "\t").replace('\n', "\r\n"));
    registry.publish(packages([
        "caret@1.1.0",
        "caret@1.3.0-rc.1",
        "caret@2.0.0",
        "tilde@1.0.1",
        "tilde@1.1.0",
    ]));
    registry.publish(packages(["zero@0.1.1", "zero@0.2.0", "tiny@0.0.2"]));
    registry.publish([NpmPackage::of("caret@1.1.1").with("deprecated", json!("broken"))]);
    registry.publish([NpmPackage::of("caret@1.2.0").days_old(6)]);
    let greenkeep = with_node().npm_advisories(&registry);
    let find = || greenkeep.report(&["findings", repo.path(), "--only=vulnerable,outdated"]);

    let mut bumps = findings(&find());
    bumps.sort();
    let expected = ["caret@1.0.0 to 1.1.0", "tilde@1.0.0 to 1.0.1", "zero@0.1.0 to 0.1.1"];
    assert_eq!(bumps, expected.map(|bump| format!("package-lock.json | bump {bump}")));
    registry.take_asked();
    find();
    assert_eq!(registry.take_asked(), ["bulk 200", "caret 304", "tilde 304", "tiny 304", "zero 304"]);

    merge(&repo, &greenkeep.report(&["run", repo.path(), "--only=outdated"]));
    let lock = repo.read(NPM.lock);
    assert!(
        lock.contains("\t\"resolved\": \"https://registry.npmjs.org/caret/-/caret-1.1.0.tgz\",\r\n"),
        "{lock}"
    );
    assert!(!lock.contains(&registry.url()), "{lock}");
}

#[test]
#[ignore = "needs Node"]
fn slow_a_fix_may_be_a_version_that_the_lock_has_already() {
    let registry = NpmRegistry::with(packages(["kid@1.0.0"]));
    registry.publish([NpmPackage::of("parent@1.0.0").needs("kid", "1.0.0")]);
    registry.publish([NpmPackage::of("kid@1.1.0"), NpmPackage::of("parent@1.0.1").needs("kid", "^1.1.0")]);
    let repo = NPM.lock(NPM.project(&json!({"kid": "^1.1.0", "parent": "1.0.0"})), &registry);
    registry.advise("GHSA-1", "kid", "<1.1.0");
    merge(&repo, &with_node().npm_advisories(&registry).report(&["run", repo.path(), "--only=vulnerable"]));
    assert!(!repo.read(NPM.lock).contains("kid-1.0.0"));
}

#[test]
#[ignore = "needs Node"]
fn slow_a_fix_that_is_not_proven_does_not_merge() {
    let registry =
        NpmRegistry::with(packages(["scripted@1.0.0", "compiled@1.0.0", "sourced@1.0.0", "broken@1.0.0"]));
    registry.publish(packages(["held@1.0.0", "twin@1.0.0", "twin@2.0.0", "major@1.0.0", "stranger@1.0.0"]));
    registry.publish([
        NpmPackage::of("holder@1.0.0").needs("held", "1.0.0"),
        NpmPackage::of("lazy@1.0.0").needs("twin", "^1.0.0").source("exports.answer = () => 42;\n"),
        NpmPackage::of("shrunk@1.0.0").source("exports.answer = () => 42;\nexports.rare = () => 1;\n"),
    ]);
    let project = |declared: Value| NPM.lock(NPM.project(&declared), &registry);
    let rare = "import shrunk from 'shrunk';\n\nexport const rare = () => shrunk.rare();\n";
    let cases = [
        (
            project(json!({"scripted": "^1.0.0"})),
            "draft",
            "scripted@1.1.0 has a new install script: node index.js",
        ),
        (project(json!({"compiled": "^1.0.0"})), "draft", "compiled has a new install script: node-gyp"),
        (project(json!({"sourced": "^1.0.0"})), "draft", "stranger@1.0.0 comes from a new source"),
        (project(json!({"broken": "^1.0.0"})), "parked", "answers"),
        (
            project(json!({"shrunk": "^1.0.0"})).file("rare.js", rare),
            "parked",
            "rare.js:3 uses shrunk.default.rare",
        ),
        (project(json!({"lazy": "^1.0.0", "twin": "^2.0.0"})), "proposed", "no test loads twin@1.1.0"),
        (project(json!({"major": "^1.0.0"})), "draft", "major@1.0.0 to 2.0.0 is a new major version"),
    ];
    let held = PNPM.lock(PNPM.project(&json!({"holder": "^1.0.0"})), &registry);
    let elsewhere = NpmRegistry::with(packages(["stranger@1.0.0"]));
    registry.publish([
        NpmPackage::of("scripted@1.1.0").with("scripts", json!({"postinstall": "node index.js"})),
        NpmPackage::of("compiled@1.1.0").holding("binding.gyp"),
        NpmPackage::of("sourced@1.1.0")
            .needs("stranger", &format!("{}/stranger/-/stranger-1.0.0.tgz", elsewhere.url())),
        NpmPackage::of("broken@1.1.0").source("exports.answer = () => 41;\n"),
    ]);
    registry.publish(packages(["shrunk@1.1.0", "twin@1.1.0", "major@2.0.0", "held@1.1.0"]));
    for name in ["scripted", "compiled", "sourced", "broken", "shrunk", "twin", "major", "held"] {
        registry.advise("GHSA-1", name, "<1.1.0");
    }
    let greenkeep = with_node().npm_advisories(&registry);

    for (repo, result, why) in cases {
        let said = outcomes(&greenkeep.report(&["run", repo.path(), "--only=vulnerable"])).join("\n");
        assert!(said.starts_with(result) && said.contains(why), "{result}, {why}: {said}");
    }
    let said = findings(&greenkeep.report(&["findings", held.path(), "--only=vulnerable"])).join("\n");
    assert!(said.contains("the fix is 1.1.0, but holder@1.0.0 asks for held@1.0.0"), "{said}");
}

#[test]
#[ignore = "needs Node"]
fn slow_a_package_is_audited_where_the_lock_is_stale_or_missing_or_not_what_runs() {
    let registry = NpmRegistry::with(packages(["locked@1.0.0", "alpha@1.0.0"]));
    let declared = json!({"locked": "^1.0.0", "alpha": "1.0.0"});
    let unlocked = NPM.project(&declared).file(".npmrc", &format!("registry={}\n", registry.url()));
    let stale = NPM.lock(NPM.project(&json!({"locked": "^1.0.0"})), &registry);
    stale.commit_file("package.json", &unlocked.read("package.json"));
    let committed = NPM.lock(NPM.project(&declared), &registry).file(".pnp.cjs", "");
    registry.publish(packages(["alpha@1.1.0"]));
    registry.advise("GHSA-1", "alpha", "<1.1.0");
    let greenkeep = with_node().npm_advisories(&registry);

    for (repo, expected) in [
        (unlocked, "alpha@1.0.0 is vulnerable, fixed in 1.1.0"),
        (stale, "alpha@1.0.0 is vulnerable, fixed in 1.1.0"),
        (committed, "bump alpha@1.0.0 to 1.1.0 | .pnp.cjs cannot be rewritten"),
    ] {
        let said = findings(&greenkeep.report(&["findings", repo.path(), "--only=vulnerable"])).join("\n");
        assert!(said.contains(expected), "{expected}: {said}");
    }
}

#[test]
fn every_lock_is_audited_or_named_and_a_python_package_of_the_same_name_stays_apart() {
    let (registry, advisories) =
        (NpmRegistry::with(packages(["alpha@1.0.0", "alpha@1.1.0"])), Advisories::start());
    registry.advise("GHSA-1", "alpha", "<1.1.0");
    advisories.publish("GHSA-1", "alpha", "0", "1.2.0");
    let repo = Repo::python()
        .file("app.py", "")
        .file(".npmrc", &format!("registry={}\n", registry.url()))
        .file("docs/requirements.txt", "alpha==1.0.0\n")
        .file("docs/yarn.lock", "alpha@^1.0.0:\n  version \"1.0.0\"\n")
        .file("old/package-lock.json", "<<<<<<< HEAD\n")
        .file("site/bun.lock", "{}\n");
    let greenkeep = Greenkeep::new().advisories(&advisories).npm_advisories(&registry);
    let args = ["findings", repo.path(), "--only=vulnerable"];

    let report = greenkeep.report(&args);
    let said = findings(&report).join("\n");
    assert!(said.contains("docs/requirements.txt | alpha 1.0.0 is vulnerable, fixed in 1.2.0"), "{said}");
    assert!(said.contains("docs/yarn.lock | alpha@1.0.0 is vulnerable, fixed in 1.1.0"), "{said}");
    let unchecked = report["unchecked"].to_string();
    assert!(unchecked.contains("old/package-lock.json was not audited: expected value"), "{unchecked}");
    assert!(unchecked.contains("site/bun.lock was not audited"), "{unchecked}");

    registry.forget_advisories();
    greenkeep.run(&args).exits(0).says("1 of 2 packages not audited: alpha (the registry has no advisories");
    registry.answer_audits_with(404);
    greenkeep.run(&args).exits(0).says("1 of 2 packages not audited: alpha (the registry answered 404");
    registry.answer_audits_with(503);
    greenkeep.run(&args).exits(75).says("alpha 1.0.0 is vulnerable").says("alpha (a service is down)");
}
