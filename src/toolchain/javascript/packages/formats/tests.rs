//! One model-written project in each format: `app` needs `parent` and `kid` 2 as `young`, and `parent` needs `kid` 1.

use serde_json::json;

use super::*;
use crate::toolchain::packages::{Lock, Locked, Origin};

const NPM: &str = r#"{"lockfileVersion": 3, "packages": {
  "": {"dependencies": {"@s/parent": "^1.0.0", "young": "npm:kid@~2.0.0", "member": "*"}},
  "libs/member": {"version": "9.0.0"},
  "node_modules/member": {"link": true, "resolved": "libs/member"},
  "node_modules/@s/parent": {"version": "1.0.0", "dependencies": {"kid": "^1.0.0"}, "integrity": "sha512-a"},
  "node_modules/@s/parent/node_modules/kid": {"version": "1.0.0", "integrity": "sha512-b"},
  "node_modules/young": {"name": "kid", "version": "2.0.0", "integrity": "sha512-c"}}}"#;

const NPM_1: &str = r#"{"lockfileVersion": 1, "dependencies": {
  "member": {"version": "file:libs/member"},
  "@s/parent": {"version": "1.0.0", "requires": {"kid": "^1.0.0"}, "integrity": "sha512-a",
    "dependencies": {"kid": {"version": "1.0.0", "integrity": "sha512-b"}}},
  "young": {"version": "npm:kid@2.0.0", "integrity": "sha512-c"}}}"#;

const PNPM: &str = "---
lockfileVersion: '9.0'
packages:
  pnpm@12.0.0: {}
---
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      '@s/parent': {specifier: ^1.0.0, version: 1.0.0(kid@2.0.0)}
      young: {specifier: 'npm:kid@~2.0.0', version: kid@2.0.0}
      member: {specifier: 'workspace:*', version: 'link:libs/member'}
packages:
  '@s/parent@1.0.0': {resolution: {integrity: sha512-a}}
  kid@1.0.0: {resolution: {integrity: sha512-b}}
  kid@2.0.0: {resolution: {integrity: sha512-c}}
snapshots:
  '@s/parent@1.0.0(kid@2.0.0)': {dependencies: {kid: 1.0.0}}
  kid@1.0.0: {}
  kid@2.0.0: {}
";

const PNPM_6: &str = "lockfileVersion: '6.0'
dependencies:
  '@s/parent': {specifier: ^1.0.0, version: 1.0.0(kid@2.0.0)}
  young: {specifier: 'npm:kid@~2.0.0', version: /kid@2.0.0}
packages:
  /@s/parent@1.0.0(kid@2.0.0): {resolution: {integrity: sha512-a}, dependencies: {kid: 1.0.0}}
  /kid@1.0.0: {resolution: {integrity: sha512-b}}
  /kid@2.0.0: {resolution: {integrity: sha512-c}}
";

const PNPM_5: &str = "lockfileVersion: 5.4
specifiers: {'@s/parent': ^1.0.0, young: 'npm:kid@~2.0.0'}
dependencies: {'@s/parent': 1.0.0_kid@2.0.0, young: /kid/2.0.0}
packages:
  /@s/parent/1.0.0_kid@2.0.0: {resolution: {integrity: sha512-a}, dependencies: {kid: 1.0.0}}
  /kid/1.0.0: {resolution: {integrity: sha512-b}}
  /kid/2.0.0: {resolution: {integrity: sha512-c}}
";

const YARN: &str = r#"# yarn lockfile v1

"@s/parent@^1.0.0":
  version "1.0.0"
  resolved "https://registry.yarnpkg.com/@s/parent/-/parent-1.0.0.tgz#a"
  integrity sha512-a
  dependencies:
    kid "^1.0.0"

"kid@>=1 <2", kid@^1.0.0:
  version "1.0.0"
  integrity sha512-b

"young@npm:kid@~2.0.0":
  version "2.0.0"
  integrity sha512-c
"#;

const BERRY: &str = r#"__metadata:
  version: 8

"@s/parent@npm:^1.0.0":
  version: 1.0.0
  resolution: "@s/parent@npm:1.0.0"
  dependencies:
    kid: "npm:^1.0.0"
  checksum: 10/a

"app@workspace:.":
  version: 0.0.0-use.local
  resolution: "app@workspace:."
  dependencies:
    "@s/parent": "npm:^1.0.0"
    young: "npm:kid@~2.0.0"

? "kid@npm:>=1 <2, kid@npm:^1.0.0"
: version: 1.0.0
  resolution: "kid@npm:1.0.0"
  checksum: 10/b

"kid@patch:kid@npm%3A^1.0.0#optional!builtin<compat/kid>":
  version: 1.0.0
  resolution: "kid@patch:kid@npm%3A1.0.0#optional!builtin<compat/kid>::version=1.0.0&hash=1"
  checksum: 10/patched

"young@npm:kid@~2.0.0":
  version: 2.0.0
  resolution: "kid@npm:2.0.0"
  checksum: 10/c
"#;

fn read(format: Format, text: &str) -> Result<Lock> {
    let top = json!({"dependencies": {"@s/parent": "^1.0.0", "young": "npm:kid@~2.0.0", "member": "*"}});
    let manifests = Manifests::from([(String::new(), top)]);
    Ok(format.read(text, &manifests)?.lock(&manifests))
}

#[test]
fn every_format_gives_the_same_packages_and_edges_however_it_is_saved() {
    let texts = [
        (Format::Npm, NPM),
        (Format::Npm, NPM_1),
        (Format::Pnpm, PNPM),
        (Format::Pnpm, PNPM_6),
        (Format::Pnpm, PNPM_5),
        (Format::Yarn, YARN),
        (Format::Yarn, BERRY),
    ];
    for (format, text) in texts {
        let lock = read(format, &format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        let describe = |locked: &Locked| {
            let dependents = lock.dependents(&locked.pin).into_iter().map(|pin| format!(" for {pin}"));
            let own = locked.demands.iter().filter(|demand| demand.yields_to_a_fix);
            let own = own.map(|demand| format!(" as {}", demand.range));
            format!("{}{}", locked.pin, dependents.chain(own).collect::<String>())
        };
        let said: Vec<String> = lock.packages.iter().map(describe).collect();
        let expected = ["@s/parent@1.0.0 as ^1.0.0", "kid@1.0.0 for @s/parent@1.0.0", "kid@2.0.0 as ~2.0.0"];
        assert_eq!(said, expected, "{text}");
        assert_eq!(
            lock.packages.iter().map(|it| lock.is_direct(it)).collect::<Vec<_>>(),
            [true, false, true]
        );
        let is_plain = |locked: &Locked| locked.hashes.len() == 1 && locked.origin == lock.packages[1].origin;
        assert!(lock.packages.iter().all(is_plain), "{lock:?}");
    }
}

#[test]
fn a_package_from_git_or_an_address_is_not_from_a_registry() {
    let texts = [
        (
            Format::Npm,
            NPM.replace(r#""integrity": "sha512-c""#, r#""resolved": "git+ssh://git.invalid/a#1""#),
        ),
        (Format::Pnpm, PNPM.replace("integrity: sha512-c", "tarball: 'https://git.invalid/a.tgz'")),
        (Format::Yarn, YARN.replace("integrity sha512-c", r#"resolved "https://git.invalid/a.tgz""#)),
        (Format::Yarn, BERRY.replace("kid@npm:2.0.0", "kid@https://git.invalid/a.git#commit=1")),
    ];
    for (format, text) in texts {
        assert!(matches!(read(format, &text).unwrap().packages[2].origin, Origin::Elsewhere(_)), "{text}");
    }
}

#[test]
fn a_lock_with_a_conflict_or_of_an_unknown_format_is_an_error() {
    for (format, text) in
        [(Format::Npm, NPM), (Format::Pnpm, PNPM), (Format::Yarn, YARN), (Format::Yarn, BERRY)]
    {
        assert!(read(format, &format!("{text}\n<<<<<<< HEAD\n=======\n>>>>>>> other\n")).is_err(), "{text}");
    }
    assert!(read(Format::Npm, r#"{"lockfileVersion": 4, "packages": {}}"#).is_err());
    assert!(read(Format::Npm, r#"{"lockfileVersion": 3}"#).is_err());
    assert!(read(Format::Pnpm, "lockfileVersion: '10.0'\n").is_err());
    assert!(read(Format::Pnpm, "").is_err());
}
