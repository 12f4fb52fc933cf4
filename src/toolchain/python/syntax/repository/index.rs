//! Reads all the Python in a repository, and tells the product from its tests.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::super::names::{has_word, words};
use super::super::tree::{Node, Tree};
use super::{libraries, modules};
use crate::toolchain::syntax::Sources;

/// Files that hold Python, but in a form that the parser does not read.
const OTHER_CODE: [&str; 3] = [".ipynb", ".pyx", ".pth"];

/// What these import is a build tool, whose values never reach the product.
const BUILD_SCRIPTS: [&str; 5] =
    ["setup.py", "noxfile.py", "docs/conf.py", "doc/conf.py", "docs/source/conf.py"];

#[derive(Default)]
pub(super) struct Index {
    pub trees: Vec<Tree>,
    /// The paths of the files that only a test run loads.
    pub test_code: BTreeSet<String>,
    /// The path and text of Python that could not be parsed. Any word in it may mean anything.
    pub unparsed: Vec<(String, String)>,
    /// For each name, the tree and the node of every identifier or string that spells it.
    pub mentions: HashMap<String, Vec<(usize, usize)>>,
    /// Each outside module that the product imports, with the first file that does.
    pub imported: BTreeMap<String, String>,
    pub build_scripts: BTreeSet<String>,
    /// The path and text of every file that is neither among the trees, nor prose or data.
    pub other_files: Vec<(String, String)>,
    /// The path and text of every file of prose, read when it is first needed.
    pub documents: OnceCell<Vec<(String, String)>>,
    /// The answers to questions that take a walk over every node.
    pub computed_write: OnceCell<Option<String>>,
    pub reflection: OnceCell<Option<String>>,
    pub unusual: OnceCell<Option<String>>,
    pub oldest_named_python: OnceCell<Option<(i64, String)>>,
}

/// Whether a file could mention a Python name at all. One that is asked for and cannot be read holds the fix.
pub fn may_name_code(path: &str) -> bool {
    const MEDIA_AND_DATA: &str = "png jpg jpeg gif webp ico bmp tiff psd pdf mp3 mp4 mov avi mkv webm wav ogg \
        flac ttf otf woff woff2 zip gz bz2 xz 7z tar whl csv tsv parquet xlsx npy npz onnx safetensors db sqlite \
        sqlite3 pyc";
    !has_word(MEDIA_AND_DATA, &ending(path))
}

pub fn is_prose(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let lists_files = |word: &&str| name.replace("profiles", "").contains(word);
    let is_a_table_of_files = name.ends_with(".csv")
        && ["checksum", "digest", "files", "hashes", "manifest"].iter().any(lists_files);
    is_a_table_of_files
        || has_word("md rst txt lock", &ending(path)) && name != "CMakeLists.txt"
        || ["AUTHORS", "CHANGELOG", "CHANGES", "LICENSE", "PKG-INFO", "README"].contains(&name)
}

fn ending(path: &str) -> String {
    path.rsplit_once('.').map_or(String::new(), |(_, ending)| ending.to_lowercase())
}

impl Index {
    pub fn build(sources: &Sources) -> Self {
        static SCRIPT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\A#![^\n]*(python|uv run)").expect("a valid pattern"));
        static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
            let command = r"python[\d.)}]*\s+(-\w*c\b|-?\s*<<)|\|\s*python";
            let import =
                r"^\s*from\s+[\w.]+\s+import\s|^\s*import [\w.]+( as \w+)?(, *[\w.]+( as \w+)?)*\s*$";
            Regex::new(&format!("(?im){command}|{import}")).expect("a valid pattern")
        });
        let mut index = Self::default();
        for path in sources.paths.iter().filter(|path| may_name_code(path) && !is_prose(path)) {
            let Some(text) = (sources.read)(path) else { continue };
            let text =
                if path.ends_with(".ipynb") { text.replace("\\n", "\n").replace("\\t", "\t") } else { text };
            let is_python = has_word("py pyw wsgi", &ending(path)) || SCRIPT.is_match(&text);
            if is_python && let Ok(tree) = Tree::of_file(path, &text) {
                index.add(tree);
                continue;
            }
            let has_python = EMBEDDED.is_match(&text) && !path.ends_with(".pyi");
            if is_python || has_python || OTHER_CODE.iter().any(|ending| path.ends_with(ending)) {
                index.unparsed.push((path.clone(), text.clone()));
            }
            index.other_files.push((path.clone(), text));
        }
        index.find_build_scripts(sources);
        index.find_test_code();
        index.find_imported(sources);
        index
    }

    fn add(&mut self, tree: Tree) {
        for node in tree.root().walk() {
            let is_dotted_name = || {
                node.text().chars().all(|character| character.is_alphanumeric() || "_.:".contains(character))
            };
            let names: Vec<&str> = match node.kind() {
                "identifier" => vec![node.text()],
                "string_content" if is_dotted_name() => words(node.text()).last().into_iter().collect(),
                // As in `"{0.__doc__}".format(…)`.
                "string_content" if !node.statement().is_docstring() => {
                    words(node.text()).filter(|word| word.starts_with("__")).collect()
                }
                // The parts of `f"{x=}"` are not in the tree.
                "interpolation" | "format_specifier" => words(node.token().unwrap_or_default()).collect(),
                _ => continue,
            };
            for name in names {
                self.mentions.entry(name.to_owned()).or_default().push((self.trees.len(), node.id));
            }
        }
        self.trees.push(tree);
    }

    /// A game's `setup.py`, which its other modules import, only has the name of a build script.
    fn is_for_building(&self, path: &str) -> bool {
        let mut imports = self.trees.iter().flat_map(Tree::imports);
        BUILD_SCRIPTS.contains(&path) && !imports.any(|import| modules::may_be(&import.module, path))
    }

    /// One that imports more of the project than its version is a user like any other.
    fn find_build_scripts(&mut self, sources: &Sources) {
        for tree in &self.trees {
            if !self.is_for_building(&tree.path) {
                continue;
            }
            let uses_the_project = tree.imports().iter().any(|import| {
                import.member != Some("__version__") && modules::is_own(&import.module, &tree.path, sources)
            });
            let may_run_it = ["runpy", "import_module"].iter().any(|word| has_word(&tree.source, word));
            if !uses_the_project && !may_run_it {
                self.build_scripts.insert(tree.path.clone());
            }
        }
    }

    /// A name is not enough: `ab_test.py` is part of the product if the product imports it, or a person runs it.
    fn find_test_code(&mut self) {
        let looks_like_it = |tree: &&Tree| {
            let file = tree.path.rsplit('/').next().unwrap_or_default();
            let has_tests = tree.source.contains("def test") || tree.source.contains("TestCase");
            let module = file.trim_end_matches(".py");
            let is_entry_point = self.other_files.iter().any(|(_, text)| {
                ['.', '"', '\''].iter().any(|start| text.contains(&format!("{start}{module}:")))
            });
            let is_script = is_entry_point || tree.root().children().into_iter().any(runs_own_code);
            let is_in_folder = tree.path.split('/').any(|folder| matches!(folder, "tests" | "test"));
            let is_named = file.starts_with("test_") || file.ends_with("_test.py") || file == "tests.py";
            file == "conftest.py" || (is_in_folder || is_named) && has_tests && !is_script
        };
        self.test_code = self.trees.iter().filter(looks_like_it).map(|tree| tree.path.clone()).collect();
        let mut pending: Vec<&Tree> =
            self.trees.iter().filter(|tree| !self.test_code.contains(&tree.path)).collect();
        while let Some(tree) = pending.pop() {
            for import in tree.imports() {
                let names = [modules::absolute(&import.module, &tree.path), modules::bound_by(&import)];
                let is_loaded = |path: &&String| names.iter().any(|name| modules::may_be(name, path));
                for path in self.test_code.iter().filter(is_loaded).cloned().collect::<Vec<_>>() {
                    self.test_code.remove(&path);
                    pending.extend(self.trees.iter().find(|tree| tree.path == path));
                }
            }
        }
    }

    fn find_imported(&mut self, sources: &Sources) {
        static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?m)(?:^|[;"'])\s*(?:from\s+([\w.]+)\s+import|import\s+([\w.]+))"#)
                .expect("a valid pattern")
        });
        let mut all: Vec<(String, &String)> = Vec::new();
        for tree in self.trees.iter().filter(|tree| !self.test_code.contains(&tree.path)) {
            let run =
                tree.imports().into_iter().filter(|import| !modules::is_for_type_checkers(import.statement));
            all.extend(run.map(|import| (import.module, &tree.path)));
        }
        for (path, text) in &self.unparsed {
            all.extend(IMPORT.captures_iter(text).map(|found| (found.extract::<1>().1[0].to_owned(), path)));
        }
        let mut imported = BTreeMap::new();
        for (module, importer) in all {
            let top = module.split('.').next().unwrap_or_default();
            let is_new = !top.is_empty() && !imported.contains_key(top);
            if is_new && !self.is_for_building(importer) && !modules::is_own(top, importer, sources) {
                imported.insert(top.to_owned(), importer.clone());
            }
        }
        self.imported = imported;
    }
}

/// Whether a statement at the top of a test file starts, or offers, something other than tests.
fn runs_own_code(statement: Node) -> bool {
    let is_for_tests = |call: Node| {
        let name = call.field("function").and_then(|callee| callee.full_name()).unwrap_or_default();
        name.starts_with("pytest.") || name == "django.setup"
    };
    match statement.kind() {
        "function_definition" => statement.is_named_as("main"),
        "class_definition" | "decorated_definition" => false,
        _ if statement.text().starts_with("print(") => true,
        _ if statement.operands().first().is_some_and(|first| first.kind() == "assignment") => false,
        _ => {
            let is_own = |call: &Node| {
                call.field("function").is_some_and(|callee| {
                    let first = callee.walk().find(Node::is_variable);
                    first.is_some_and(|name| {
                        name.lookup(name.text()).iter().any(|binding| {
                            binding.import().is_none_or(|import| !libraries::is_standard(&import.module))
                        })
                    })
                })
            };
            let is_own_function = |name: Node| {
                let is_function = |binding: &Node| binding.parent_kind() == "function_definition";
                name.is_variable() && name.lookup(name.text()).iter().any(is_function)
            };
            statement.walk().any(|part| {
                part.kind() == "call" && is_own(&part) && !is_for_tests(part) || is_own_function(part)
            })
        }
    }
}
