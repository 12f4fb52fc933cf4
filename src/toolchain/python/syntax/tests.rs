use super::*;
use crate::toolchain::syntax::{ImportEffects, ImportTrial};

/// Code that starts with a space is a function's body.
fn whole(code: &str) -> String {
    format!("{}{code}\n", if code.starts_with(' ') { "def f(a, b, c):\n" } else { "" })
}

/// Asks about a change of `app.py` in a repository that also has `files`.
fn ask<T>(files: &[(&str, &str)], old: &str, new: &str, question: impl Fn(&Revision, &Sources) -> T) -> T {
    let before = whole(old);
    let after = whole(new);
    let mut files = [files, &[("app.py", &after)]].concat();
    if files.iter().all(|(path, _)| *path != "pyproject.toml") {
        files.push(("pyproject.toml", "requires-python = \">=3.10\"\n"));
    }
    let paths: Vec<String> = files.iter().map(|(path, _)| path.to_string()).collect();
    let read = |path: &str| files.iter().find(|(known, _)| *known == path).map(|(_, text)| text.to_string());
    question(&Revision { path: "app.py", before: &before, after: &after }, &Sources::new(&paths, &read))
}

pub fn compare_in(files: &[(&str, &str)], old: &str, new: &str) -> Difference {
    let difference = ask(files, old, new, |file, sources| PythonSyntax.compare(file, sources));
    difference.unwrap_or_else(|error| panic!("{old:?} to {new:?}: {error}"))
}

pub fn compare(old: &str, new: &str) -> Difference {
    compare_in(&[], old, new)
}

fn hazards(files: &[(&str, &str)], old: &str, new: &str) -> String {
    ask(files, old, new, |file, sources| PythonSyntax.import_hazards(file, sources)).unwrap().join("; ")
}

#[test]
fn layout_is_no_difference() {
    let difference =
        compare("\u{feff}x = [\r\n  (1),  # one\r\n  'a',\r\n]; y = 1, 2", "x = [1, \"a\"]\ny = (1, 2,)");
    assert!(
        difference.rewrites.is_empty()
            && difference.added.points.is_empty()
            && difference.removed.points.is_empty()
    );
}

#[test]
fn a_change_no_larger_than_a_mutant_is_a_slip() {
    for (old, new) in [
        (" return a >= 18", " return a > 18"),
        (" return a - b", " return b - a"),
        (" return (a + b) * c", " return a + b * c"),
        (" return a[1]", " return a[1,]"),
        (" return a[1:]", " return a[:1]"),
        (" return a", " return abs(a)"),
        (" return a.strip()", " return a"),
        (" return min(a, b)", " return max(a, b)"),
        (" return a(b)", " return a(b, strict=True)"),
        (" return a * 2", " return 8"),
        (" return f'{a:.2f}'", " return f'{a:.1f}'"),
        (" return f'{a=}'", " return f'{a = }'"),
        (" a()\n b()", " b()\n a()"),
        (" a()\n b()", " a()"),
        (" return a", " if a > 999: return 0\n return a"),
        (" for x in a:\n  b()\n  c()", " for x in a:\n  b()\n c()"),
        (" if a: b()\n elif c: d()", " if a: b()\n if c: d()"),
        (" for x in a: break", " for x in a: continue"),
        (" try: a()\n except E: b()", " try: a()\n except (E, F): b()"),
        (
            "def up(a): return a * 100\ndef down(a): return a / 100",
            "def up(a): return a * 10\ndef down(a): return a / 10",
        ),
        ("def f(a=[]): pass", "def f(a=None): pass"),
        (" a()\n b()\n return c + c", " b()\n a()\n return sum([c, c])"),
    ] {
        assert!(!compare(old, new).slips.is_empty(), "{old:?} to {new:?}");
    }
}

#[test]
fn a_slip_inside_a_larger_change_is_undone_by_a_mutant() {
    for (old, new, mutant) in [
        (" return open(a).read()", " with open(a) as h: return h.readline()", "`readline` → `read`"),
        (
            " return open(a).read()",
            " with open(a) as h: return h.read().strip()",
            "`h.read().strip()` → `h.read()`",
        ),
        (
            " x = a > 1\n return [b] + c",
            " x = a >= 1\n return list(chain([b], c))",
            "`>=` changed back to `>`",
        ),
        (" return a.split()[0]", " x = a.split(' ')\n return x[0]", "`' '` left out"),
        (
            "def f(a, b=[]):\n if a: return b\n b.pop()",
            "def f(a, b=None):\n if a: return b\n if b is None: b = []\n b.pop()",
            "`None` changed back to `[]`",
        ),
        (
            "def f(_memo={}): g(_memo)",
            "def f(_memo=None):\n if _memo is None: _memo = {}\n g(_memo)",
            "`None` changed back to `{}`",
        ),
        (" return a is None", " return not a", "`a` → `(a) is not None`"),
        (" return div(a, b)", " x = ratio(b, a)\n return x", "`b` and `a` swapped"),
        (" return a if a is not None else b", " return a or b", "`a or b` → `(b) if (a) is None else (a)`"),
        ("def f(a=[]): a.pop()", "def f(a=None):\n if not a: a = []\n a.pop()", "`a` → `(a) is not None`"),
        (
            "def f(a=[]): a.pop()",
            "def f(a=None):\n if a is None: a = set()\n a.pop()",
            "`None` changed back to `[]`",
        ),
    ] {
        let mutants: Vec<_> =
            compare(old, new).added.mutants.into_iter().map(|mutant| mutant.description).collect();
        assert!(mutants.iter().any(|it| it == mutant), "{new:?}: {mutants:#?}");
    }
}

#[test]
fn a_good_fix_has_no_mutant_that_no_test_could_catch() {
    let is_futile = |description: &&String| {
        ["changed back", "`c` with", "keys()` → `a`"].iter().any(|part| description.contains(part))
    };
    for (old, new) in [
        (
            "def f(a: list = []): a.pop(); return a",
            "def f(a: list | None = None):\n if a is None: a = []\n a.pop(); return a",
        ),
        (
            "def f(a=[], b={}): return a, b",
            "def f(a=None, b=None):\n if a is None: a = []\n if b is None: b = {}\n return a, b",
        ),
        (" for k in a.keys(): b(k)\nf({})", " for k in a: b(k)\nf({})"),
        (" return 'hi ' + a + '!'\nf('')", " return f'hi {a}!'\nf('')"),
        (" return a + [b]\nf([])", " return [*a, b]\nf([])"),
        (" return (b, 1) + a\nf(())", " return (b, 1, *a)\nf(())"),
        (" return c[len(c) - 1]", " return next(reversed(c))"),
    ] {
        let Difference { slips, added, removed, .. } = compare(old, new);
        let mutants = added.mutants.iter().chain(&removed.mutants).map(|mutant| &mutant.description);
        let futile: Vec<_> = mutants.filter(is_futile).collect();
        assert!(slips.is_empty() && futile.is_empty(), "{new:?}: {slips:?} {futile:?}");
    }
}

#[test]
fn code_that_may_be_skipped_gets_a_probe_of_its_own() {
    let points =
        |old, new| compare(old, new).added.points.into_iter().map(|point| point.code).collect::<Vec<_>>();
    assert!(points(" return 1 if a else b", " return 2 if a else b").contains(&"`2`".into()));
    assert!(points(" return a or b(1)", " return a or b(2)").contains(&"`b(2)`".into()));
    assert!(points(" return [1 for x in a]", " return [2 for x in a]").contains(&"`2`".into()));
    assert!(points("x = lambda: 1", "x = lambda: 2").contains(&"`2`".into()));
    assert_eq!(points("def f(a=1): pass", "def f(a=2): pass"), ["the default `2`"]);
}

#[test]
fn removing_an_import_must_not_take_anything_from_anyone() {
    let units = ("units.py", "import re\nDIGITS = re.compile('[0-9]')\ndef to_km(m): return m / 1000\n");
    let removal = |user: (&str, &str)| hazards(&[units, user], "from units import to_km\nx = 1", "x = 1");
    assert_eq!(removal(("other.py", "import app\nfrom units import to_km\nto_km(app.x)\n")), "");
    for user in [
        ("job.py", "from app import to_km as km\n"),
        ("job.py", "import app as a\na.to_km(1)\n"),
        ("job.py", "from . import app as a\na.to_km(1)\n"),
        ("job.py", "from app import *\nto_km(1)\n"),
        ("job.py", "import app\ngetattr(app, name)\n"),
        ("job.py", "m = importlib.import_module('app')\nm.to_km(1)\n"),
        ("test_app.py", "patch('app.to_km')\n"),
        ("test_app.py", "import app\npatch.object(app, 'to_km')\n"),
        ("pyproject.toml", "km = 'app:to_km'\n"),
        ("bin/job", "from app import x, to_km\n"),
    ] {
        assert_eq!(removal(user), format!("{} may take `to_km` from this module", user.0));
    }
}

#[test]
fn imports_that_may_do_something_stay_as_they_are() {
    let files = [
        ("plugin.py", "from hooks import A as Base\nclass Tsv(Base): pass\n"),
        ("base.py", "class Base: pass\n"),
        ("outer.py", "import plugin\n"),
        ("secrets.py", "load()\n"),
        ("sorting.py", "import json\nsort_keys(json.dumps)\n"),
        ("hen.py", "N = 1\nfrom egg import M\n"),
        ("egg.py", "from hen import N\nM = N\n"),
        ("errors.py", "class Error(Exception): pass\nclass Gone(Error): pass\n"),
        ("main.py", "import app\n"),
        ("hooks.py", "class A:\n def __init_subclass__(c): note(c)\nclass B(A): pass\n"),
        ("pyproject.toml", "requires-python = '>=3.10'\n"),
    ];
    for (old, new) in [
        ("import plugin", ""),
        ("import outer", ""),
        ("import hooks", ""),
        ("import sorting\nfrom json import loads", "from json import loads\nimport sorting"),
        ("x = 1\nimport os\nos.sep", "import os\nx = 1\nos.sep"),
        ("import hen\nimport egg", "import egg\nimport hen"),
        ("import sorting\nfrom json import dumps", "from json import dumps\nimport sorting"),
        ("from base import Base, pytestmark", "from base import Base"),
        ("from base import Base, application", "from base import Base"),
        ("from typing_extensions import Self", "from typing import Self"),
        ("import secrets", ""),
        ("import plugin\nimport json", "import json\nimport plugin"),
        ("import readline", ""),
        ("import pillow_heif", ""),
        ("", "import plugin"),
        ("import plugin", "def f():\n import plugin"),
        ("import plugin\nimport base2", "import base2\nimport plugin"),
        ("setup()\nimport base", "import base\nsetup()"),
        ("try:\n import ssl\nexcept E: a()", "try:\n pass\nexcept E: a()"),
        ("from __future__ import annotations", ""),
        ("from math import pow\npow(1, 2)", "pow(1, 2)"),
        ("pow(1, 2)", "from math import pow\npow(1, 2)"),
        ("from math import floor as r\nr(1)", "from math import ceil as r\nr(1)"),
        ("from math import sqrt\nfrom cmath import sqrt", "from cmath import sqrt\nfrom math import sqrt"),
        ("from os import sep\n__all__ = ['sep']", "__all__ = ['sep']"),
        ("from os import PathLike\nx: 'PathLike'", "x: 'PathLike'"),
        ("def f(a): pass", "def g(a): pass"),
        ("def f(a, b): pass", "def f(b, a): pass"),
    ] {
        assert_ne!(hazards(&files, old, new), "", "{old:?} to {new:?}");
    }
    for (old, new) in [
        ("import os, sys\nsys.exit()", "import sys\nsys.exit()"),
        ("import base\nx = 1", "x = 1"),
        ("from errors import Gone\nx = 1", "x = 1"),
        ("import os\na()\nb()\na()\nimport plugin", "a()\nb()\na()\nimport plugin"),
        ("from plugin import Tsv, Base\nTsv()", "from plugin import Tsv\nTsv()"),
        ("import os\nimport os\nos.sep", "import os\nos.sep"),
        ("import os\ndef f():\n import os\n os.sep", "import os\ndef f():\n os.sep"),
        ("from __future__ import print_function", ""),
    ] {
        assert_eq!(hazards(&files, old, new), "", "{old:?} to {new:?}");
    }
    let old = "from typing import Mapping\nx: Mapping";
    let new = "from collections.abc import Mapping\nx: Mapping";
    assert_eq!(hazards(&[], old, new), "");
    assert_ne!(hazards(&files, old, new), "");
    assert_eq!(
        hazards(&files[1..2], "import base\nimport os\nimport math", "import math\nimport os\nimport base"),
        ""
    );
    assert_eq!(hazards(&[], "from typing_extensions import TypeAlias", "from typing import TypeAlias"), "");
}

#[test]
fn an_import_stays_if_other_code_leans_on_a_module_that_it_loads() {
    let files = [
        ("log.py", "import logging\nlogging.handlers.X\n"),
        ("kit/__init__.py", ""),
        ("kit/colours.py", "RED = 1\n"),
        ("theme.py", "import kit.colours\n"),
        ("banner.py", "import kit as k\ndef f(): return k.colours.RED\n"),
    ];
    for old in ["import logging.handlers", "from logging import handlers", "import logging.config"] {
        assert_eq!(
            hazards(&files, &format!("{old}\nx = 1"), "x = 1"),
            "log.py uses `logging.handlers` without importing it"
        );
    }
    for old in ["from kit import colours", "import theme"] {
        assert_eq!(hazards(&files, old, ""), "banner.py uses `kit.colours` without importing it");
    }
    assert_eq!(hazards(&files, "import os", ""), "");
}

#[test]
fn where_a_standard_module_is_patched_the_others_keep_their_moment() {
    let files = [("sorting.py", "import json\njson.dumps = sorted_dumps\n")];
    for (old, new) in [
        ("import sorting\nfrom json import dumps", "from json import dumps\nimport sorting"),
        ("import sorting\nimport sched", "import sched\nimport sorting"),
        ("import sched\nimport sorting", "import sorting"),
    ] {
        assert_ne!(hazards(&files, old, new), "", "{old:?} to {new:?}");
    }
    assert_eq!(hazards(&files, "import os", ""), "");
}

#[test]
fn an_installed_package_is_dropped_only_if_a_trial_shows_that_loading_it_does_nothing() {
    let removal = |files: &[(&str, &str)], found: fn() -> Result<ImportEffects, String>| {
        let old = "import first\nimport kit.extra\nx = 1";
        let new = "import first\nx = 1";
        ask(files, old, new, |file, sources| {
            let trial = |trial: &ImportTrial| {
                assert_eq!(
                    (trial.import.as_str(), &trial.before[..]),
                    ("kit.extra", &["first".to_owned()][..])
                );
                found()
            };
            let mut sources = Sources::new(sources.paths, sources.read);
            sources.try_import = &trial;
            PythonSyntax.import_hazards(file, &sources).unwrap().join("; ")
        })
    };
    let quiet = || Ok(ImportEffects::default());
    let registers = || Ok(ImportEffects { effects: vec!["`PIL.Image.OPEN`".into()], ..Default::default() });
    let loads_a_part = || Ok(ImportEffects { submodules: vec!["kit.extra".into()], ..Default::default() });
    let reads = || Ok(ImportEffects { variables: vec!["KIT_MODE".into()], ..Default::default() });
    assert_eq!(removal(&[], quiet), "");
    assert_eq!(removal(&[], loads_a_part), "");
    assert_eq!(removal(&[], reads), "");
    assert!(removal(&[], registers).ends_with("loading it changes `PIL.Image.OPEN`"));
    assert!(removal(&[], || Err("it is broken".into())).ends_with("does: it is broken"));
    assert!(removal(&[("job.py", "import kit\nkit.extra.run()\n")], loads_a_part).starts_with("job.py uses"));
    assert!(removal(&[("job.py", "import os\nos.environ['KIT_MODE'] = 'a'\n")], reads).contains("KIT_MODE"));
    assert!(
        removal(&[("job.py", "try:\n import app\nexcept Exception: app = None\n")], quiet)
            .contains("installed")
    );
}

#[test]
fn a_rewrite_that_could_differ_for_some_value_needs_a_product_of_plain_python() {
    let refusals =
        |other: &str| compare_in(&[("other.py", other)], " return a == None", " return a is None").refusals;
    for plain in [
        "import os.path, sys\nfrom math import pi\nprint(os.path.join(sys.argv[1], str(pi)))\n",
        "from dataclasses import dataclass\n@dataclass\nclass A:\n x: int\nclass Gone(KeyError): pass\n",
        "class A:\n def __init__(self, config): self.config = config\nif __name__ == '__main__': A(1).config\n",
    ] {
        assert!(refusals(plain).is_empty(), "{plain:?}: {:?}", refusals(plain));
    }
    for unusual in [
        "import numpy\n",
        "from weakref import proxy\n",
        "from collections import defaultdict\n",
        "from os import *\n",
        "import os\nos.sys.modules\n",
        "import sys\nsys.intern\n",
        "import json\njson.dumps = str\n",
        "class A:\n def __eq__(self, other): return True\n",
        "class A(str): pass\n",
        "class A(metaclass=type): pass\n",
        "class A:\n @property\n def x(self): pass\n",
        "A = type('A', (), {})\n",
        "def f(a, name): setattr(a, name, 1)\n",
        "def f(a): return '{0.__class__}'.format(a)\n",
        "def f():\n try: yield\n finally: print()\n",
        "def f(:\n",
    ] {
        assert!(!refusals(unusual).is_empty(), "{unusual:?}");
    }
}

#[test]
fn only_what_is_the_same_for_every_value_is_exact() {
    let library = [("other.py", "import numpy\n")];
    for (old, new) in [
        (" return f'hi'", " return 'hi'"),
        (" return not a in b", " return a not in b"),
        (" try: a()\n except OSError as e: b()", " try: a()\n except OSError: b()"),
        ("import os\nx = (1)", "x = 1"),
    ] {
        assert!(compare_in(&library, old, new).is_exact(), "{old:?} to {new:?}");
    }
    for (old, new) in [
        (" return a == None", " return a is None"),
        (" return '%s' % (a,)", " return f'{a}'"),
        (" return a + 1", " return a + 2"),
        (" return getattr(a, 'x')", " return a.x"),
        ("x = 1", "import json\nx = 1"),
    ] {
        assert!(!compare(old, new).is_exact(), "{old:?} to {new:?}");
    }
    let names_no_python = [("pyproject.toml", "")];
    assert!(!compare_in(&names_no_python, " return zip(a, b)", " return zip(a, b, strict=False)").is_exact());
    let injects = [("other.py", "import builtins\nbuiltins.list = tuple\n")];
    assert!(!compare_in(&injects, " return list()", " return []").refusals.is_empty());
}

#[test]
fn a_file_that_is_read_as_text_keeps_its_layout() {
    let is_held = |other, old, new| !compare_in(&[other], old, new).refusals.is_empty();
    let setup = ("setup.py", "import re\nre.search(\"__version__ = '(.*)'\", open('app.py').read())\n");
    assert!(is_held(setup, "__version__ = '1'", "__version__ = \"1\""));
    assert!(!is_held(setup, "__version__ = '1'\nx = f'a'", "__version__ = '1'\nx = 'a'"));
    assert!(is_held(("Makefile", "PORT := $(shell grep port app.py)\n"), "port = 1", "port=1"));
    assert!(!is_held(("Makefile", "run:\n\tpython app.py\n"), "port = 1", "port=1"));
    assert!(is_held(("a.txt", ""), "#!/bin/python\nx = 1", "#!/bin/python\r\nx = 1"));
    assert!(is_held(("a.txt", ""), "# coding: latin-1\nx = 1", "\n\n# coding: latin-1\nx = 1"));
}

#[test]
fn the_python_that_a_project_is_deployed_on_counts_as_supported() {
    for file in [
        ("Dockerfile", "FROM python:3.9-slim\n"),
        (".python-version", "3.9.1\n"),
        ("runtime.txt", "python-3.9.1\n"),
    ] {
        let refusals = compare_in(&[file], " return zip(a, b)", " return zip(a, b, strict=False)").refusals;
        assert!(refusals[0].description.ends_with(&format!("{} points to Python 3.9", file.0)));
    }
}

#[test]
fn what_python_2_needs_stays_while_it_is_supported() {
    let files = [("setup.py", "setup(python_requires='>=2.7, !=3.0.*')\n")];
    assert!(hazards(&files, "x = u'é'", "x = 'é'").starts_with("Python 2"));
    assert_eq!(hazards(&[], "x = u'é'", "x = 'é'"), "");
}

#[test]
fn code_that_cannot_be_read_is_said_to_be_so() {
    let deep = format!("x = {}1", "1 + ".repeat(5000));
    for code in ["x = 1\ndef f(:", &deep] {
        assert!(ask(&[], "", code, |file, sources| PythonSyntax.compare(file, sources)).is_err());
    }
}

/// Python's own parser says which brackets are needless.
#[test]
fn brackets_that_matter_to_python_are_never_taken_for_layout() {
    let binary = "| ^ & << + - * / @ % ** < == in is and or".split(' ');
    let mut shapes: Vec<String> =
        binary.flat_map(|operator| [format!("a {operator} X"), format!("X {operator} b")]).collect();
    let others = "-X; ~X; not X; await X; X if a else b; a if X else b; a if b else X; lambda: X; (n := X); X.a; X[a]; \
                  X(a); [*X]; f(*X); f(**X); {**X}; [a for a in X]; [a for a in b if X]; [X for a in b]; (yield X); \
                  (a, X); a[X]; a[X:b]; {X: a}; f(X); f(k=X); f'{X}'; f'{X:>1}'";
    shapes.extend(others.split("; ").map(str::to_owned));
    let inners =
        shapes.iter().map(|shape| shape.trim_start_matches('(').replace("X)", "X").replace('X', "c"));
    let mut pairs = Vec::new();
    for inner in inners.filter(|inner| inner.matches('(').count() == inner.matches(')').count()) {
        for outer in &shapes {
            let module = |part: &str| format!("async def f():\n x = {}\n", outer.replace('X', part));
            let pair = [module(&format!("({inner})")), module(&inner)];
            // Python has other trees for `(a or b) or c` and `a or b or c`, which mean the same.
            let is_chain = [" and ", " or "]
                .iter()
                .any(|word| inner.contains(word) && outer.starts_with(&format!("X{word}")));
            if !is_chain
                && let [Ok(with), Ok(without)] = pair.each_ref().map(|text| Tree::parse(text))
                && with.root().shape() == without.root().shape()
            {
                pairs.push(pair);
            }
        }
    }
    let script = "import ast, json, sys\nfor pair in json.load(sys.stdin):\n try: a, b = (ast.dump(ast.parse(x)) for x in pair)\n \
                  except SyntaxError: continue\n if a != b: print(pair[0].splitlines()[1])";
    let python = crate::base::process::Cmd::new("python3").args(["-I", "-W", "ignore", "-c", script]);
    assert!(pairs.len() > 1000);
    assert_eq!(python.stdin(serde_json::to_vec(&pairs).unwrap()).read().unwrap(), "");
}
