use std::collections::BTreeMap;

use super::*;

/// One line for each file that was read: its pins, then what is not from an index, then its faults.
fn found<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Vec<String> {
    let files: BTreeMap<String, Vec<u8>> =
        files.iter().map(|(path, text)| (path.to_string(), text.as_ref().to_vec())).collect();
    let describe = |PinFile { path, pins }: PinFile| {
        let exact = pins.exact.iter().map(ToString::to_string);
        let from_elsewhere = pins.from_elsewhere.iter().map(|name| format!("@{name}"));
        format!("{path}: {}", exact.chain(from_elsewhere).chain(pins.faults).collect::<Vec<_>>().join(", "))
    };
    let read = |path: &str| Ok(files[path].clone());
    collect(&files.keys().cloned().collect(), read).into_iter().map(describe).collect()
}

#[test]
fn a_requirements_file_is_read_as_pip_reads_it() {
    let text = "# a==9\n--index-url https://user:secret@index.invalid/simple\n-e .\n./lib\nlibs/own\n\
                A_b[x, y] == 1.0 ; os_name == 'nt'  # why\nc==2 \\\n    --hash=sha256:0 \\\n    # via a\n\
                d===3\ne (==4)\nf==5.*\ng>=1,<2\nh\ni @ https://files.invalid/i.zip\n\
                -e git+https://user:secret@git.invalid/j.git@main#egg=j\ngit+ssh://git@git.invalid/k.git@v1\n\
                ./wheels/l-1-py3-none-any.whl\nm=1.0\nn==6\n";
    let expected = "requirements.txt: a-b 1.0, c 2, d 3, e 4, n 6, @i, @j, @k, @l-1-py3-none-any.whl, \
                    line 19 is not a valid requirement";
    assert_eq!(found(&[("requirements.txt", text)]), [expected]);
}

#[test]
fn a_file_gives_the_same_pins_however_it_was_saved() {
    let text = "\u{feff}# café\r\na==1\r\nb==2";
    let saved: [Vec<u8>; 5] = [
        text.into(),
        text.replace("\r\n", "\r").into(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        b"# caf\xe9\na==1\nb==2\n".into(),
    ];
    for bytes in saved {
        assert_eq!(found(&[("requirements.txt", &bytes)]), ["requirements.txt: a 1, b 2"]);
        assert_eq!(found(&[("frozen.txt", &bytes)]), ["frozen.txt: a 1, b 2"]);
    }
}

#[test]
fn a_requirements_file_is_found_by_its_name_its_content_or_an_include() {
    let files = [
        ("api/Requirements-Dev.TXT", "-r ../team/base\n-c gone.txt\n-r https://user:secret@host.invalid/r"),
        ("deploy/prod.txt", "b==2\nc\n"),
        ("node_modules/x/requirements.txt", "z==1"),
        ("notes.txt", "We tried this:\nz==1\nIt did not work.\n"),
        ("requirements.lock", "d==4"),
        ("team/base", "a==1\n--requirement=./base"),
        ("words.txt", "apple\npear\n"),
    ];
    let expected = [
        "api/Requirements-Dev.TXT: it includes a file by its URL, it includes gone.txt, which is not a committed file",
        "deploy/prod.txt: b 2",
        "requirements.lock: d 4",
        "team/base: a 1",
    ];
    assert_eq!(found(&files), expected);
}

#[test]
fn each_lock_gives_its_pins_and_names_what_is_not_from_an_index() {
    let poetry = "[[package]]\nname = 'A'\nversion = '1'\nsource = { type = 'legacy', url = 'x' }\n\
                  [[package]]\nname = 'b'\nversion = '2'\nsource = { type = 'git', url = 'x' }\n\
                  [[package]]\nname = 'own'\nversion = '3'\nsource = { type = 'directory', url = 'x' }";
    let pdm = "package = [{ name = 'a', version = '1' }, { name = 'b', version = '2', git = 'x' },\n\
               { name = 'own', version = '3', path = '.' }]";
    let pipenv = r#"{"_meta": {"hash": {}}, "default": {"b": {"git": "x"}, "own": {"path": "."}},
                     "docs": {"a": {"version": "==1"}}}"#;
    let pylock = "lock-version = '1.0'\npackages = [{ name = 'a', version = '1' }, { name = 'b', vcs = {} },\n\
                  { name = 'own', directory = {} }]";
    let uv = "version = 1\npackage = [{ name = 'a', version = '1', source = { registry = 'x' } },\n\
              { name = 'b', version = '2', source = { git = 'x' } }, { name = 'own', source = { virtual = '.' } }]";
    for (path, text) in [
        ("poetry.lock", poetry),
        ("api/pdm.lock", pdm),
        ("Pipfile.lock", pipenv),
        ("pylock.toml", pylock),
        ("pylock.dev.toml", pylock),
        ("api/uv.lock", uv),
        ("tool.py.lock", uv),
    ] {
        assert_eq!(found(&[(path, text)]), [format!("{path}: a 1, @b")]);
    }
}

#[test]
fn a_manifest_gives_its_exact_versions() {
    let pyproject = "project = { dependencies = ['a==1', 'z>=1'], optional-dependencies.x = ['b==2'] }\n\
                     dependency-groups.dev = ['c==3', { include-group = 'x' }]\n\
                     [tool.poetry]\ndependencies = { python = '3.11', d = '4', y = '^1', own = { path = 'own' } }\n\
                     group.x.dependencies.e = [{ version = '5' }, { version = '==6' }]";
    assert_eq!(found(&[("pyproject.toml", pyproject)]), ["pyproject.toml: a 1, b 2, c 3, d 4, e 5, e 6"]);
    let pipfile = "requires.python_version = '3'\npackages = { a = '==1', z = '*', c = { git = 'x' } }\n\
                   dev-packages.b = { version = '==2' }";
    assert_eq!(found(&[("Pipfile", pipfile)]), ["Pipfile: a 1, b 2, @c"]);
}

#[test]
fn a_file_that_cannot_be_parsed_is_named_with_the_cause() {
    for (path, text, cause) in [
        ("poetry.lock", "[metadata]\n<<<<<<< HEAD\n", "line 2: "),
        ("pdm.lock", "", "it has neither packages nor metadata"),
        ("pdm.lock", "package = [{ name = 'a', version = 'new' }]", "a has no valid version"),
        ("Pipfile.lock", "{\n\"default\": ", "EOF while parsing a value at line 2"),
        ("pylock.toml", "lock-version = '2.0'", "its format is version 2.0"),
        ("uv.lock", "version = 2", "its format is version 2"),
        ("requirements.txt", "a\0=\0=\x001\0", "line 1 is not a valid requirement"),
    ] {
        let said = found(&[(path, text)]).concat();
        assert!(said.starts_with(&format!("{path}: {cause}")), "{said}");
    }
}

#[test]
fn the_manifests_of_setuptools_and_conda_give_their_exact_versions() {
    let setup_py = "# 'z==1'\nif level==2:\n    setup(python_requires='==3.11', install_requires=['a==1', \
                    \"b[x] == 2.0; python_version=='3.9'\", 'y>=1', 'x==1.*'])\n";
    assert_eq!(found(&[("api/setup.py", setup_py)]), ["api/setup.py: a 1, b 2.0"]);
    let setup_cfg = "[options]\npython_requires = ==3.11\ninstall_requires =\n    a==1; python_version=='3.9'\n    \
                     # z==1\n    y>=1\n[options.extras_require]\ntest = b==2; c==3\n";
    assert_eq!(found(&[("setup.cfg", setup_cfg)]), ["setup.cfg: a 1, b 2, c 3"]);
    let conda = "dependencies:\n  - python==3.11\n  - pip:\n      - a==1\n      - y\n";
    assert_eq!(found(&[("environment.yml", conda)]), ["environment.yml: a 1"]);
}

#[test]
fn the_words_after_pip_install_are_pins() {
    let dockerfile = "# RUN pip install z==1\r\nRUN pip3 --no-cache-dir install a==1 'b[x]==2.0' y>=1 \\\r\n  \
                      # why\r\n  c==3 x==$X && conda install z==1\r\nRUN uv pip install \"d==4; os_name=='nt'\" e==5";
    for path in ["Dockerfile", "api/Dockerfile.dev", "web.dockerfile", "Containerfile"] {
        assert_eq!(found(&[(path, dockerfile)]), [format!("{path}: a 1, b 2.0, c 3, d 4, e 5")]);
    }
    let workflow = "steps:\n  - run: python -m pip install a==1 # z==1\n    if: matrix.z==1\n  \
                    - run: >\n      pip install\n      --upgrade\n      b==2\n  - run: 'pip install c==3'\n";
    for path in [".github/workflows/ci.yml", ".gitlab-ci.yml"] {
        assert_eq!(found(&[(path, workflow)]), [format!("{path}: a 1, b 2, c 3")]);
    }
    assert!(found(&[("README.md", "pip install z==1"), ("Dockerfile", "RUN pip install y")]).is_empty());
}

#[test]
fn tox_and_a_scripts_header_give_their_exact_versions() {
    let tox = "[testenv]\ndeps = a==1\n    b==2; python_version=='3.9'\n    # z==1\n    py{39,310}-!x: c==3\n    \
               y>=1\ncommands = pip install d==4\n";
    assert_eq!(found(&[("tox.ini", tox)]), ["tox.ini: a 1, b 2, c 3, d 4"]);
    let script = "#!/bin/sh\r\n# /// script\r\n# requires-python = '==3.11'\r\n#\r\n# dependencies = [\r\n\
                  #   'a==1', 'y',\r\n# ]\r\n# ///\r\nprint('z==1')\r\n";
    assert_eq!(found(&[("tool.py", script), ("plain.py", "z==1")]), ["tool.py: a 1"]);
    let broken = found(&[("tool.py", "# /// script\n# dependencies = [\n# ///\n")]).concat();
    assert!(broken.starts_with("tool.py: its script header: line 1"), "{broken}");
}

#[test]
fn a_pipfiles_lock_gives_its_exact_versions() {
    let lock = r#"{"_meta": {"pipfile-spec": 6}, "default": {"a": {"version": "==1"}, "d": {"git": "x"}}}"#;
    let exact = super::locks::pipfile_lock(lock).unwrap().exact;
    let pins: Vec<String> = exact.iter().map(|pin| format!("{}=={}", pin.name, pin.version)).collect();
    assert_eq!(pins, ["a==1"]);
    assert!(super::locks::pipfile_lock("<<<<<<< HEAD").is_err());
}
