use super::tree::Tree;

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
