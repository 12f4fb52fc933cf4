//! Model-written edits of imports. Each harmful one has a twin that differs only in what makes it harmless.

use super::*;
use crate::toolchain::syntax::{ImportEffects, ImportTrial};

const PURE: &str = "import path from 'node:path';\nexport const DAY = 24 * 60, names = new Set(['a']);\n\
                    export class Bad extends Error { static code = `E${DAY}`; at = Date.now(); }\nexport default { DAY, f() {} };";

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    ("pure.js", PURE),
    ("pure.test.js", "test('a', () => {});"),
    ("common.cjs", "'use strict';\nconst fs = require('fs');\nfunction f() {}\nmodule.exports = { f };"),
    ("data.json", "{}"),
    ("style.css", "a {}"),
    ("effect.ts", "export class A {}\nregistry.push(A);"),
    ("assigned.ts", "function install() { globalThis.x = 1; }\nexport = install();"),
    ("indirect/index.js", "export * from '../effect.js';"),
    ("captures.js", "export const original = fetch;"),
    ("decorated.ts", "export class A { @route('/') get() {} }"),
    ("static.js", "export class A { static all = register(); }"),
    ("cycle.js", "import { a } from './m';\nexport function f() { return a; }"),
    ("phone.js", "export const a = 1;"),
    ("phone.native.js", "start();"),
    ("util.js", "start();"),
];

const TSCONFIG: (&str, &str) = (
    "tsconfig.json",
    "{\n  // \"preserveValueImports\": true,\n  \"compilerOptions\": { \"verbatimModuleSyntax\": false } }",
);
const VERBATIM: (&str, &str) =
    ("tsconfig.json", "{ \"compilerOptions\": { \"verbatimModuleSyntax\": true } }");

/// `edit` is the file's text, with what goes between `«` and `|`, and what comes between that and `»`.
fn judged(path: &str, edit: &str, more: &[(&str, &str)]) -> String {
    let side = |index: usize| -> String {
        let parts = edit.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(index).unwrap_or_default() })
            .collect()
    };
    let (before, after) = (side(0), side(1));
    let files: Vec<(&str, &str)> = [FILES, more, &[(path, after.as_str())]].concat();
    let paths: Vec<String> = files.iter().map(|(path, _)| (*path).to_owned()).collect();
    let read =
        |wanted: &str| files.iter().find(|(path, _)| *path == wanted).map(|(_, text)| (*text).to_owned());
    let try_import = |trial: &ImportTrial| match trial.import.as_str() {
        "quiet" => Ok(ImportEffects::default()),
        _ => Err("it is not installed".to_owned()),
    };
    let mut sources = Sources::new(&paths, &read);
    sources.try_import = &try_import;
    let [old, new] = [&before, &after].map(|text| Tree::of_file(path, text).unwrap());
    hazards(&old, &new, &sources).join("; ")
}

/// An empty reason means that the edit is allowed.
fn check(path: &str, more: &[(&str, &str)], cases: &[(&str, &str)]) {
    let is_wrong =
        |found: &str, reason: &str| !found.contains(reason) || found.is_empty() != reason.is_empty();
    let results = cases.iter().map(|(edit, reason)| (edit, reason, judged(path, edit, more)));
    let wrong: Vec<_> = results.filter(|(_, reason, found)| is_wrong(found, reason)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_module_may_go_only_if_loading_it_does_nothing() {
    #[rustfmt::skip]
    let cases = [
        ("fs", ""), ("node:util", ""), ("quiet", ""), ("./pure", ""), ("./pure.js", ""), ("./common.cjs", ""), ("./data.json", ""),
        ("./assigned", "as it loads"),
        ("node:domain", "not known"), ("dotenv/config", "not known"), ("@/pure", "not known"), ("util", "may mean util.js"),
        ("./effect.js", "effect.ts:2 runs"), ("./indirect", "effect.ts:2 runs"), ("./captures", "captures.js:1 runs"),
        ("./decorated", "decorated.ts:1 runs"), ("./static", "static.js:1 runs"), ("./cycle", "imports m.js in turn"),
        ("./phone", "phone.native.js:1 runs"), ("./style.css", "cannot be read"), ("./missing", "cannot be read"),
    ];
    for (module, reason) in cases {
        let import = format!("«import a from '{module}';»\nexport const b = 1;");
        let require = format!("«const a = require('{module}');»\nexports.b = 1;");
        check("m.js", &[], &[(&import, reason), (&require, reason)]);
    }
}

#[test]
fn a_name_may_go_only_if_nothing_needs_it() {
    #[rustfmt::skip]
    check("m.js", &[("vite.config.js", "export default { esbuild: { jsxFactory: 'make' } }")], &[
        ("import { a«, b» } from 'p'; a(x.b, (b) => b);", ""),
        ("import { a«, b» } from 'p'; a({ b });", "still names it"),
        ("import { a«, b» } from 'p'; export { b };", "still names it"),
        ("import { a«, B» } from 'p'; a(<B.C />);", "still names it"),
        ("import { a«, B» } from 'p'; /** @type {B} */ let c;", "a type still names it"),
        ("import { a«, b» } from 'p'; eval(a);", "`eval`"),
        ("import «React, »{ a } from 'p'; a();", ""),
        ("import «React, »{ a } from 'p'; a(<p />);", "JSX"),
        ("import { a«, b» } from 'p'; a(<p />);", ""),
        ("import { a«, make» } from 'p'; a(<></>);", "JSX"),
        ("/* @jsx b */ import { a«, b» } from 'p'; a(<p />);", "JSX"),
        ("import { «a|b as a» } from 'p'; a();", "new meaning"),
        ("import «a|* as a» from 'p'; a();", "new meaning"),
        ("import a from './data.json'« with { type: 'json' }»; a();", "new meaning"),
        ("const { a«, b» } = require('p'); a();", ""),
        ("const «a = require('p').a|{ a } = require('p')»; a();", ""),
        ("const a = require('p')«.default»; a();", "new meaning"),
        ("const { a, b«|: c» } = require('p'); a();", "new meaning"),
        ("«import fs from 'fs';» leaked = 1;", "strict module"),
        ("«const fs = require('fs');» 'use strict'; exports.a = 1;", "directive"),
        ("«const fs = require('fs');» function require() {}", "of its own"),
    ]);
    let page = ("index.html", "<script src='m.js'></script>");
    check("m.js", &[page], &[("«const fs = require('fs');» start();", "as a global")]);
    check("m.js", &[], &[("«function onClick() {}» start();", "as a global")]);
}

#[test]
fn what_has_effects_keeps_its_order_and_its_moment() {
    #[rustfmt::skip]
    check("m.js", &[], &[
        ("«import './pure';» export {};", "for its effects alone"),
        ("import a from 'p'; «import 'p';» a();", ""),
        ("«import 'p';» import b from 'q'; import a from 'p'; a(b);", "`q` is now loaded before `p`"),
        ("«import { a } from 'p'; import { b } from 'p';|import { b, a } from \"p\";» a(b);", ""),
        ("«import a from './pure'; import fs from 'fs';|import fs from 'fs'; import a from './pure';» a(fs);", ""),
        ("«import a from 'p'; import fs from 'fs';|import fs from 'fs'; import a from 'p';» a(fs);", "loaded before"),
        ("«import fs from 'fs'; import a from 'p';|import a from 'p'; import fs from 'fs';» a(fs);", "loaded before"),
        ("«setUp(); const a = require('p');|const a = require('p'); setUp();» a();", "another moment"),
        ("«let b, c; setUp(); const a = require('p');|let b; let c; const a = require('p'); setUp();» a();", "another moment"),
        ("«let b = 1;|let b = 2;» const a = require('p'); a();", ""),
        ("«const a = require('p');|import a from 'p';» a();", "new meaning"),
        ("var a = require('«fs|os»'); var a = require('«os|fs»'); exports.a = a;", "imported twice"),
        ("«|import 'p';» export {};", "now loaded"),
        ("«require('p');» exports.a = 1;", "a call of `require`"),
        ("export async function f() { «await import('p');» }", "a call of `require`"),
        ("import fs from '«|node:»fs'; fs();", "new meaning"),
        ("import fs from '«|node:»fs'; import os from 'node:os'; fs(os);", ""),
        ("'use strict'; «var|const» a = require('p'); a();", ""),
        ("«var|const» a = require('p'); a = a.default;", "another keyword"),
        ("f(); «var|const» a = require('p'); function f() { return a; }", "another keyword"),
    ]);
}

#[test]
fn every_export_stays() {
    #[rustfmt::skip]
    check("m.ts", &[TSCONFIG], &[
        ("export { a«, b» } from 'p';", "`b from p` is no longer exported"),
        ("«export * from './pure';» export {};", "`* from ./pure` is no longer"),
        ("«export type { A } from 'p';» export {};", "no longer exported"),
        ("«export» interface A {} export {};", "`A` is no longer exported"),
        ("«export» const { a } = b; export {};", "`a` is no longer exported"),
        ("«|export» function f() {} export {};", "`f` is now exported"),
        ("export «type A = {}|interface A {}»", ""),
        ("export «let|const» a = 1;", ""),
        ("module.exports = { «a: a|a»«, b» };", "`b` is no longer exported"),
        ("exports«['a']|.a» = 1;", ""),
    ]);
}

#[test]
fn typescript_loads_an_unused_import_only_under_some_settings() {
    let edits = [
        "«import { A } from './effect';» export {};",
        "import «|type» { A } from './effect'; let a: A;",
        "import «{ type A }|type { A }» from './effect'; let a: A;",
    ];
    let inherited = ("tsconfig.json", "{ \"extends\": \"./.nuxt/tsconfig.json\" }");
    let stripped = ("package.json", "{ \"scripts\": { \"start\": \"node m.ts\" } }");
    for edit in edits {
        check("m.ts", &[TSCONFIG], &[(edit, "")]);
        for more in [&[VERBATIM][..], &[inherited], &[TSCONFIG, stripped], &[]] {
            check("m.ts", more, &[(edit, "the settings may keep unused imports")]);
        }
    }
    #[rustfmt::skip]
    check("m.ts", &[TSCONFIG], &[
        ("«import type { A } from 'p';» export {};", ""),
        ("«import type { A } from 'p';» export const a = b as A;", "a type still names it"),
        ("import «type» { A } from 'p'; let a: A;", "no longer marked"),
        ("import «|type» { A } from 'p'; new A();", "now only a type"),
        ("import «|type» { A } from 'p'; @Injectable() class B { constructor(a: A) {} }", "now only a type"),
        ("import { A } from './effect'; «const unused = A;» export {};", "no longer loaded"),
        ("«import './effect';» import { A } from './effect'; export { A };", "another moment"),
        ("«import a = require('p');» export {};", ""),
    ]);
    check("m.ts", &[VERBATIM], &[("import { «|type» A, b } from 'p'; let a: A = b;", "")]);
}

#[test]
fn only_what_would_load_a_package_counts_as_importing_it() {
    let source = "import a from 'p/sub';\nimport type B from 'p';\nimport c from 'pq';\nexport * from 'p';\n\
                  const d = require('p');\nf('p', () => import('p'));\n";
    assert_eq!(lines_importing(source, "p"), [1, 4, 5, 6]);
    assert_eq!(lines_importing("const (\nrequire('p')\n", "p"), [2]);
}
