use std::collections::BTreeMap;

use super::super::tests::{compare_in, is_known};
use super::rules::RULES;
use crate::toolchain::syntax::Difference;

fn compare(old: &str, new: &str) -> Difference {
    let (path, old) =
        old.strip_prefix("// ").and_then(|rest| rest.split_once('\n')).unwrap_or(("a.mjs", old));
    let whole = |code: &str| match code.starts_with(' ') {
        true => format!("export function f(a, b, c) {{\n{code}\n}}"),
        false => code.to_owned(),
    };
    compare_in(&[], path, &whole(old), &whole(new))
}

#[test]
fn every_rewrite_is_recognised_and_its_near_misses_are_not() {
    let examples: BTreeMap<String, Vec<Vec<String>>> = toml::from_str(include_str!("examples.toml")).unwrap();
    let mut wrong = Vec::new();
    for name in RULES.iter().map(|rule| rule.name).chain(["types"]) {
        for example in examples.get(name).unwrap_or_else(|| panic!("{name} has no example")) {
            let [old, safe, misses @ ..] = &example[..] else { panic!("{example:?} is too short") };
            assert!(!misses.is_empty(), "{example:?} has no near miss");
            let difference = compare(old, safe);
            if !is_known(&difference) || difference.rewrites.iter().all(|rewrite| rewrite.name != name) {
                let Difference { rewrites, refusals, hazards, .. } = difference;
                wrong.push(format!("{name} misses {safe:?}: {rewrites:?} {refusals:?} {hazards:?}"));
            }
            let pairs = misses.iter().map(|miss| miss.split_once("\n=>\n").unwrap_or((old, miss)));
            let passing = pairs.filter(|(old, new)| is_known(&compare(old, new)));
            wrong.extend(passing.map(|pair| format!("{pair:?} passes")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_rest_of_the_repository_can_hold_a_rewrite() {
    let has_own = ["Object.prototype.hasOwnProperty.call(a, b)", "Object.hasOwn(a, b)"];
    let typed = ["let a: Array<B>", "let a: B[]"];
    for (path, text, [old, new]) in [
        ("package.json", r#"{"engines": {"node": "^14.17 || >=18"}}"#, has_own),
        (
            "package.json",
            r#"{"dependencies": {"buffer": "6"}}"#,
            ["import('buffer')", "import('node:buffer')"],
        ),
        ("package.json", r#"{"dependencies": {"typia": "9"}}"#, typed),
        ("tsconfig.json", r#"{"compilerOptions": {"emitDecoratorMetadata": true}}"#, typed),
        ("Makefile", "\tgrep version src/a.ts\n", ["version = 'a'", "version = \"a\""]),
        (
            "package.json",
            r#"{"scripts": {"build": "x"}}"#,
            ["const X = process.env.X", "const { X } = process.env"],
        ),
        ("package.json", r#"{"engines": {"node": ">=6"}}"#, ["f(a)", "f(a,)"]),
        ("package.json", r#"{"engines": {"node": ">=12"}}"#, ["let a; a = a || 1", "let a; a ||= 1"]),
        (".browserslistrc", "defaults\nie 11\n", ["a.indexOf('b') < 0", "!a.includes('b')"]),
        ("money.js", "class Money { valueOf() {} }", ["f('a' + b)", "f(`a${b}`)"]),
        (
            "use.js",
            "import { make as M } from './src/a'; new M()",
            ["export const make = function () {}", "export const make = () => {}"],
        ),
    ] {
        assert!(is_known(&compare_in(&[], "src/a.ts", old, new)), "{new}");
        assert!(!is_known(&compare_in(&[(path, text)], "src/a.ts", old, new)), "{text}");
    }
}

#[test]
fn what_the_product_loads_is_no_test_whatever_its_name() {
    let money = ("src/spec/money.js", "export class Money { valueOf() {} }");
    let is_safe =
        |files: &[(&str, &str)], path| is_known(&compare_in(files, path, "f('a' + b)", "f(`a${b}`)"));
    assert!(is_safe(&[money], "src/a.js"));
    for import in ["import './spec/money.js'", "import '@/spec/money'", "require('../src/spec/money')"] {
        assert!(!is_safe(&[money, ("src/main.js", import)], "src/a.js"), "{import}");
    }
    let own = ("src/money.js", money.1);
    assert!(!is_safe(&[own], "src/spec/a.js"), "a test may be there to check `valueOf`");
}

#[test]
fn an_export_may_become_a_type_only_if_its_module_holds_nothing_else() {
    let is_safe = |module| {
        is_known(&compare_in(
            &[("b.ts", module)],
            "a.ts",
            "export { A } from './b.js'",
            "export type { A } from './b.js'",
        ))
    };
    assert!(is_safe("export interface A {}"));
    assert!(!is_safe("export interface A {}\nregister()"));
    assert!(!is_safe("export interface A {}\nexport const A = 1"));
}
