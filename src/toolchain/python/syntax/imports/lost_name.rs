//! Whether anything could miss the name that an import gave.

use regex::Regex;

use super::super::names::{Import, has_word};
use super::super::read_as_text;
use super::super::repository::observers::FRAMES;
use super::super::repository::{libraries, modules};
use super::super::tree::{Node, comments};
use super::loading::Effect;
use super::{Imports, users};

/// Servers, frameworks and test runners look these up in a module by themselves.
const FOUND_BY_NAME: &str = "Command Migration api app app_name application celery cli config configure create_app \
    default_app_config downgrade draw handler handler400 handler403 handler404 handler500 lambda_handler load_tests \
    main make_app pytestmark register router run setUp \
    setUpModule settings setup setup_function setup_module teardown tearDownModule teardown_function teardown_module \
    update upgrade urlpatterns";
const FOUND_BY_PREFIX: [&str; 7] = ["pytest_", "test", "Test", "task_", "on_", "pre_", "post_"];

/// Other code, or a tool, takes names from these files without naming them.
const FACADES: [&str; 13] = [
    "__init__.py",
    "conftest.py",
    "settings.py",
    "wsgi.py",
    "asgi.py",
    "conf.py",
    "config.py",
    "fabfile.py",
    "tasks.py",
    "noxfile.py",
    "dodo.py",
    "locustfile.py",
    "sitecustomize.py",
];

impl Imports<'_> {
    pub(super) fn lost_name(&self, import: &Import) -> Option<String> {
        let name = import.name.text();
        let statement = import.statement;
        let repository = self.repository;
        if let Some(need) = self.remaining_need(import) {
            return Some(need);
        }
        if statement.function().is_some_and(|function| function.looks_at_variables()) {
            return Some(format!("the function may look `{name}` up by name"));
        }
        let is_test_file = repository.is_test_code(self.path);
        if statement.function().is_some() {
            return repository.observer(&FRAMES).filter(|_| !is_test_file);
        }
        if users::reads_own_namespace(self.new_tree) {
            return Some(format!("the module looks its names up as it runs, and may need `{name}`"));
        }
        if let Some(user) = users::find(self.path, import, repository) {
            return Some(format!("{user} may take `{name}` from this module"));
        }
        if let Some(formula) = self.formula_with(name).filter(|_| !is_test_file) {
            return Some(format!("{formula} has a text that calls `{name}`, and it may be evaluated here"));
        }
        if self.may_be_there_for_a_tool(import) {
            return Some(format!(
                "`{name}` may be imported here so that other code can import it from this module"
            ));
        }
        let unpickles = |(module, _): &(&str, &str)| {
            has_word(
                "pickle _pickle cPickle shelve joblib torch dill cachelib diskcache sqlitedict rq cloudpickle pandas numpy",
                module,
            )
        };
        if let Some((module, path)) = repository
            .imported()
            .find(unpickles)
            .filter(|_| !libraries::is_standard(&import.module) && import.member.is_some() && !is_test_file)
        {
            return Some(format!(
                "{path} imports `{module}`, and stored objects may look for `{name}` in this module"
            ));
        }
        repository.observer(&FRAMES).filter(|_| !is_test_file)
    }

    /// A library may evaluate `"np.log(area)"` among its caller's names, wherever that text is kept.
    fn formula_with(&self, name: &str) -> Option<String> {
        let call = Regex::new(&format!(r"\b{}\.[\w.]+\(", regex::escape(name))).ok()?;
        let is_formula = |text: &Node| {
            text.kind() == "string_content" && call.is_match(text.text()) && !text.statement().is_docstring()
        };
        self.repository.product_nodes().find(is_formula).map(|text| text.place())
    }

    /// A tool that loads a module takes names from it by convention, or takes all of some kind.
    fn may_be_there_for_a_tool(&self, import: &Import) -> bool {
        let name = import.name.text();
        let repository = self.repository;
        let file = self.path.rsplit('/').next().unwrap_or_default();
        let is_module = import.member.is_none() || self.loads(import).contains(&modules::bound_by(import));
        let is_renamed = import.name.role() == "alias" && (!is_module || import.member == Some(name));
        let is_conventional = has_word(FOUND_BY_NAME, name)
            || FOUND_BY_PREFIX.iter().any(|prefix| name.starts_with(prefix))
                && !has_word("TestCase TestClient", name)
            || name.starts_with("__");
        let is_setting = !name.contains(char::is_lowercase) && name != "TYPE_CHECKING";
        if file.contains("compat")
            || is_renamed
            || is_conventional && !(is_module && self.is_installed(import))
        {
            return true;
        }
        let is_empty = self.new_tree.root().children().iter().all(Node::is_docstring);
        let is_named = self.named_by().is_some();
        let opens_a_console = |(_, text): (&str, &str)| {
            let module = modules::parts(self.path).pop().unwrap_or_default();
            text.lines().any(|line| {
                let is_interactive =
                    line.contains(" -i") || line.contains("PYTHONSTARTUP") || line.contains("PYTHONINSPECT");
                is_interactive && (line.contains(file) || line.contains("python") && has_word(line, module))
                    || has_word(line, "fire") && has_word(line, module)
            })
        };
        let launcher = self.new_tree.source.lines().next().filter(|line| line.starts_with("#!"));
        if repository.other_files().chain(repository.documents()).any(opens_a_console)
            || launcher
                .is_some_and(|line| line.split(' ').any(|word| word.starts_with('-') && word.contains('i')))
        {
            return true;
        }
        if users::is_of_no_use(import) {
            return is_empty && is_named;
        }
        let is_facade = FACADES.iter().any(|end| file.ends_with(end))
            || self.path.split('/').any(|part| part == "settings");
        if self.effect(&modules::absolute(&import.module, self.path)) == Effect::Standard {
            return is_setting || file == "__init__.py" || is_empty;
        }
        if is_facade {
            return true;
        }
        if self.is_installed(import) {
            let is_class = name.starts_with(char::is_uppercase) && file != "tests.py";
            return is_setting || is_empty && (is_class || is_named) || is_named && self.may_be_a_plugin();
        }
        let definition = repository.imported_definition(import).and_then(|name| name.parent());
        let holds_tests = definition.is_some_and(|definition| {
            let has_tests = repository.product_mentions("TestCase").next().is_some()
                || definition.text().contains("def test");
            definition.tree.source.contains("TestCase")
                || has_tests && definition.field("superclasses").is_some()
        });
        let is_plain_definition = definition.is_some_and(|definition| {
            definition.kind().ends_with("_definition") && definition.decorators().is_empty() && !holds_tests
        });
        if repository.is_test_code(self.path) {
            return !is_module && !is_plain_definition;
        }
        // Of the repository's own names, any may be meant for a tool that loads this module.
        // Hosts look for a function in `main.py`, whether or not a test imports that.
        let is_imported = repository
            .importers_of(self.path)
            .any(|other| file != "main.py" || !repository.is_test_code(&other.statement.tree.path));
        // A deployment may name the function and leave out its file.
        let is_deployed = |(path, text): (&str, &str)| !path.ends_with(".html") && has_word(text, name);
        if !is_module && repository.other_files().any(is_deployed) {
            return true;
        }
        // Any package may look through a module's names, as Flask, DuckDB and YAML do.
        if !is_module && repository.imported().any(|(module, _)| !libraries::is_standard(module)) {
            return true;
        }
        let is_script = self.new_tree.source.contains("__main__");
        if is_module || is_script && is_plain_definition {
            return is_empty && is_named;
        }
        is_empty || is_named || !is_imported || holds_tests
    }

    /// A module of settings or hooks defines no class, and nothing in it has a decorator.
    fn may_be_a_plugin(&self) -> bool {
        let mut statements = self.new_tree.root().children().into_iter();
        !statements.any(|statement| {
            statement.kind() == "decorated_definition" || statement.text().starts_with("urlpatterns")
        })
    }

    /// Where a string or a setting names this module, so that a tool may load it.
    pub(super) fn named_by(&self) -> Option<String> {
        let module = modules::parts(self.path).last().copied()?;
        let mut mentions = self.repository.product_mentions(module);
        let in_string =
            mentions.find(|mention| mention.kind() == "string_content").map(|mention| mention.place());
        in_string.or_else(|| {
            let is_only_run = |line: &str| {
                line.find(&format!("{module}.py")).is_some_and(|at| read_as_text::is_only_run(line, at))
            };
            let is_media_type = |line: &str| line.contains("application/");
            let names_it = |text: &str| {
                text.lines().any(|line| {
                    has_word(line, module)
                        && !is_only_run(line)
                        && !is_media_type(line)
                        && !line.trim_start().starts_with('#')
                })
            };
            let mut files = self
                .repository
                .other_files()
                .filter(|(path, _)| !path.ends_with(".html") && !path.ends_with("ignore"));
            files.find(|(_, text)| names_it(text)).map(|(path, _)| path.to_owned())
        })
    }

    /// How the new code may still mean this import by its name, in code or in a string that is evaluated.
    fn remaining_need(&self, import: &Import) -> Option<String> {
        let name = import.name.text();
        let root = self.new_tree.root();
        // Python takes some different letters for the same.
        if let Some(other) = root.walk().find(|node| node.is_variable() && !node.text().is_ascii()) {
            return Some(format!("the name {other} is not ASCII, so Python may read it as `{name}`"));
        }
        let is_elsewhere = |mention: &Node| {
            let function = import.statement.function().and_then(|function| function.field("name"));
            function.is_some_and(|own| !mention.ancestors().any(|outer| outer.is_named_as(own.text())))
        };
        let means_import = |mention: &Node| match mention.lookup(name).first() {
            _ if import.statement.function().is_some() => !is_elsewhere(mention),
            // pytest finds a fixture by the name of a parameter.
            Some(binding) if binding.is_parameter() => {
                !libraries::is_standard(&import.module)
                    || mention.function().is_none() && !mention.is_parameter()
            }
            // A class's body falls back on the module's names, and `global` leads there.
            Some(binding) => {
                binding.scope().kind() != "function_definition" || binding.parent_kind() == "global_statement"
            }
            None => true,
        };
        // Any string but prose may be evaluated, or be a dotted path to the name.
        let is_evaluated = |text: &Node| {
            let is_code = text.text().contains(['(', '[', '~', '@', '|', '*'])
                || !text.text().contains([' ', '/'])
                || text.text().to_lowercase().contains("from ");
            let is_of_module =
                text.text().contains(&format!("{name}.")) || text.text().contains(&format!(".{name}"));
            text.text().contains(">>>")
                || text.ancestors().any(|outer| outer.kind() == "type")
                || text.statement().text().contains("__all__")
                || !text.statement().is_docstring()
                    && (is_code && import.member.is_some()
                        || is_of_module && (is_code || text.text().contains(&format!("{name}."))))
        };
        // A mock's target is imported afresh.
        let module = modules::parts(self.path).last().copied().unwrap_or_default();
        let names_this_module = |text: &Node| {
            [module, "__main__"].iter().any(|own| has_word(text.text(), own)) || text.text().starts_with('.')
        };
        let is_mock_target = |text: &Node| {
            !names_this_module(text)
                && text.ancestors().nth(3).is_some_and(|call| call.calls(&["unittest.mock.patch"]))
        };
        let strings =
            root.walk().filter(|node| node.kind() == "string_content" && has_word(node.text(), name));
        let mut strings = strings.filter(|text| !is_mock_target(text));
        let statement = import.statement;
        if root.mentions(name).iter().any(means_import) {
            return Some(format!("the file still has the name `{name}`, which may need {statement}"));
        }
        if let Some(text) = strings.find(is_evaluated) {
            return Some(format!(
                "the string {text} holds `{name}`; if it is evaluated, it needs {statement}"
            ));
        }
        let is_code = |comment: &str| {
            let is_used = |(at, _): (usize, &str)| {
                let (before, after) = (&comment[..at], &comment[at + name.len()..]);
                after.starts_with(['.', '(', '[']) || before.ends_with(['@', '(', '='])
            };
            has_word(comment, name) && comment.match_indices(name).any(is_used) && !comment.ends_with('.')
        };
        let bare_strings =
            root.walk().filter(Node::is_docstring).flat_map(|text| (text.line()..).zip(text.text().lines()));
        if let Some((line, _)) = comments(&self.new_tree.source)
            .into_iter()
            .chain(bare_strings)
            .find(|(_, comment)| is_code(comment))
        {
            return Some(format!(
                "the code in the comment on line {line} needs {statement} once it is switched on"
            ));
        }
        let mut lines = self.new_tree.source.lines();
        let is_in_a_hint = lines.any(|line| line.contains("# type:") && has_word(line, name));
        is_in_a_hint.then(|| format!("a `# type:` comment holds `{name}`, and needs {statement}"))
    }
}
