use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::JavaScriptSyntax;
use super::tree::Tree;
use crate::base::process::Cmd;
use crate::toolchain::syntax::{Difference, Revision, Sources, Splice, Syntax};

/// In a repository that also has these files.
pub fn compare_in(others: &[(&str, &str)], path: &str, before: &str, after: &str) -> Difference {
    let files = || others.iter().copied().chain([(path, after)]);
    let paths: Vec<String> = files().map(|(path, _)| path.to_owned()).collect();
    let read = |wanted: &str| files().find(|(path, _)| *path == wanted).map(|(_, text)| text.to_owned());
    let difference =
        JavaScriptSyntax.compare(&Revision { path, before, after }, &Sources::new(&paths, &read));
    difference.unwrap_or_else(|error| panic!("{before:?} to {after:?}: {error}"))
}

/// Whether every part of it is a known form whose preconditions hold.
pub fn is_known(difference: &Difference) -> bool {
    difference.is_proven_but_for_tests() && !difference.has_other_parts
}

/// The Node of `.ci/peers`, to run this script.
pub fn node(script: &str) -> Cmd {
    let folder =
        PathBuf::from(std::env::var_os("GREENKEEP_TEST_NODE").expect("`.ci/peers` sets GREENKEEP_TEST_NODE"));
    Cmd::new(folder.join("node")).args(["--input-type=commonjs", "--eval", script])
}

fn shape(path: &str, source: &str) -> u64 {
    Tree::of_file(path, source).expect(source).root().shape()
}

#[test]
fn layout_and_types_leave_the_shape_alone() {
    for (path, old, new) in [
        ("a.js", "f = x => (a) + 'b\\d'\n", "\u{feff}f = (x,) => a + \"bd\"; // c\r\n"),
        ("a.js", "x = [0xFF, .5, 1e3,]", "x = [255, 0.50, 1_000]"),
        ("a.jsx", "x = <a b='c'>d e</a>", "x = (\n<a b=\"c\">\n  d\n  e\n</a>)"),
        ("a.ts", "f = x => g(x)", "f = <T>(this: A, x?: T): B => g<T>(<C>x! as D satisfies E)"),
        (
            "a.tsx",
            "class A { x; m(y = 1) {} }",
            "abstract class A<T> implements B { private readonly x!: T; declare z: T; m(): T; override m(y: T = 1) {} }",
        ),
        (
            "a.ts",
            "export { a }",
            "export type A = 1; export interface B {} declare const c: A; export { a, type D }",
        ),
        ("a.ts", "class A { constructor(public x) {} }", "class A { constructor(readonly x) {} }"),
    ] {
        assert_eq!(shape(path, old), shape(path, new), "{old} to {new}");
    }
}

#[test]
fn what_only_looks_like_layout_or_a_type_changes_the_shape() {
    for (old, new) in [
        ("x = [a, b]", "x = [a, , b]"),
        ("x = [a,]", "x = [a,,]"),
        ("a?.b.c", "(a?.b).c"),
        ("a?.b!.c", "(a?.b as any).c"),
        ("a?.()", "a()"),
        ("'use strict'", "('use strict')"),
        ("'use strict'", "'use\\x20strict'"),
        ("x = '1'", "x = 1"),
        ("x = `a ${b}`", "x = `a${b}`"),
        ("for (a;;) {}", "for (;a;) {}"),
        ("function f() { return a }", "function f() { return\na }"),
        ("class A { x: T }", "class A { declare x: T }"),
        ("class A { constructor(x) {} }", "class A { constructor(private x) {} }"),
        ("enum A { B }", "const enum A { B }"),
        ("declare const enum A { B = 1 }", "declare const enum A { B = 2 }"),
        ("export { a }", "export type { a }"),
    ] {
        assert_ne!(shape("a.ts", old), shape("a.ts", new), "{old} to {new}");
    }
}

#[test]
fn a_name_means_its_nearest_declaration() {
    let source =
        "import { a as x } from 'm'\nx\nfunction f(x) {\nx\n{ let [x] = y\nx }\n}\nfor (const x of y)\nx\n";
    let tree = Tree::of_file("a.ts", source).unwrap();
    let lines: Vec<u32> = tree.mentions("x").iter().map(|x| x.declaration().unwrap().line()).collect();
    assert_eq!(lines, [1, 1, 3, 3, 5, 5, 8, 8]);
    assert!(tree.mentions("a").is_empty() && tree.mentions("y").iter().all(|y| y.is_global("y")));
}

/// With no semicolons, bodies with no braces, a label and a directive, all of which a splice could break.
const AWKWARD: &str = "#!/usr/bin/env node
'use strict'
function total(items, rate = 2) {
  let sum = 0
  items.forEach((item) => item?.check?.(rate))
  rows: for (const item of items) if (!item) continue rows
  else sum += item > 9 ? item * rate : item || 1
  switch (sum) { case 0: return `none ${rate}`; default: sum++ }
  return [sum, { rate }]
}
class Shop { open = total([]); close() { 'use strict' } }
total([0, 3], 1)
";

fn instrumented(splices: &[Splice], log: &Path) -> String {
    JavaScriptSyntax.instrument(AWKWARD, splices, log)
}

#[test]
#[ignore = "needs Node"]
fn every_mutant_is_valid_and_only_the_code_that_runs_hits_its_probe() {
    let plan = JavaScriptSyntax.mutants("a.cjs", AWKWARD, &(1..=13).collect()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("it's a \"log\"");
    let mutants: Vec<String> =
        plan.mutants.iter().map(|mutant| instrumented(std::slice::from_ref(&mutant.splice), &log)).collect();
    assert!(mutants.len() > 30);
    let compile_all = "for (const text of JSON.parse(fs.readFileSync(0, 'utf8'))) new vm.Script(text)";
    node(compile_all).stdin(serde_json::to_vec(&mutants).unwrap()).succeed().unwrap();

    let probes: Vec<Splice> = plan.points.iter().flat_map(|point| point.probe.clone()).collect();
    let run =
        node("vm.runInThisContext(fs.readFileSync(0, 'utf8'))").env("GREENKEEP_TEST", "a.test.js::sums");
    run.stdin(instrumented(&probes, &log)).succeed().unwrap();
    let hits = fs_err::read_to_string(log).unwrap();
    let missed = plan.points.iter().filter(|point| {
        !point.probe.is_empty() && !hits.contains(&format!("{} a.test.js::sums\n", point.id))
    });
    assert_eq!(
        missed.map(|point| point.code.as_str()).collect::<BTreeSet<_>>(),
        ["`1`", "`2`", "`item * rate`", "`rate`", "`return `none ${rate}`;`", "`total([])`"].into()
    );
}

#[test]
fn many_functions_or_a_global_are_no_sign_that_a_file_is_read_as_text() {
    let functions: String = (0..200).map(|number| format!("export function f{number}() {{}}\n")).collect();
    let [before, after] = ["let", "const"]
        .map(|word| format!("{functions}export function g() {{ {word} a = 1; return a; }}\n"));
    let is_known_beside =
        |other: &str| is_known(&compare_in(&[("main.js", other)], "tools.js", &before, &after));
    assert!(is_known_beside("globalThis.ending = readFileSync(name).split('.');\n"));
    assert!(!is_known_beside("globSync('.').map((name) => readFileSync(name));\n"));
    assert!(!is_known_beside("import * as tools from './tools.js';\nsend(tools.f199.toString());\n"));
}
