//! Code that reaches names without spelling them. Where there is some, the index cannot show that a thing is absent.
//!
//! Python has only so many ways to get hold of a frame or of a module, and these lists are meant to have them all.

use super::super::names::{Import, words};
use super::super::safe::strings;
use super::super::tree::{Node, Tree};
use super::{Repository, libraries, modules};

/// They lead to a frame, to a module's variables, or to modules that the code does not name.
const BUILT_INS: &str = "eval exec compile globals dir help breakpoint";
const NAMES: &str = "__builtins__ __closure__ __code__ __globals__ __import__ __loader__ __path__ __spec__ \
    __subclasses__ _current_frames _getframe ag_frame capture_locals cr_frame f_back f_builtins f_code f_globals \
    f_locals gi_frame import_module import_string meta_path path_hooks setprofile settrace tb_frame walk_stack \
    walk_tb autodiscover_modules get_type_hints EntryPoint unsafe_load full_load UnsafeLoader FullLoader \
    post_mortem set_trace";
const MODULES: &str = "__main__ bdb builtins cProfile cgitb code codeop dis gc imp importlib inspect linecache \
    marshal modulefinder pdb pkgutil profile pyclbr pydoc runpy symtable trace zipimport fire lazy_loader IPython \
    ptpython mock jsonpickle";
/// Packages that run text among their caller's names.
const EVALUATORS: [&str; 6] =
    ["bambi", "formulaic", "numexpr", "patsy", "split_settings", "statsmodels.formula"];
/// Of those modules, these parts only read files.
const HARMLESS_PARTS: [&str; 2] = ["importlib.metadata", "importlib.resources"];

/// With these, code can set any attribute of a value that it holds.
const WRITERS: &str = "setattr delattr vars __dict__ __setattr__ new_class monkeypatch patch";

impl Repository<'_> {
    /// Where the product can reach any frame or module.
    pub fn reflection(&self) -> Option<String> {
        let find = || {
            for import in self.program_trees().flat_map(|tree| tree.imports()) {
                let name = if import.member.is_some() { import.origin() } else { import.module.clone() };
                let is_harmless = HARMLESS_PARTS.iter().any(|part| libraries::is_within(&name, part));
                let is_listed =
                    words(MODULES).chain(EVALUATORS).any(|module| libraries::is_within(&name, module));
                if is_listed && !is_harmless
                    || matches!(
                        name.as_str(),
                        "sys.modules" | "sys.*" | "unittest.mock" | "unittest.mock.patch"
                    )
                {
                    return Some(format!("{} reaches names through `{name}`", import.statement.place()));
                }
            }
            for name in words(BUILT_INS).chain(words(NAMES)).chain(["modules", "vars", "locals", "sys"]) {
                if let Some(mention) =
                    self.program_mentions(name).find(|mention| self.is_reflection(*mention, name))
                {
                    return Some(format!("{} reaches names through `{name}`", mention.place()));
                }
            }
            if let Some(query) = self.unknown_query() {
                return Some(format!("{} runs a query that may name any variable", query.place()));
            }
            let mut signs = words(NAMES).chain(["inspect", "importlib", "globals"]);
            signs.find_map(|name| Some(format!("{} may use `{name}`", self.unparsed_with(name)?)))
        };
        self.index().reflection.get_or_init(find).clone()
    }

    /// These packages look a query's names up among those of their caller.
    fn unknown_query(&self) -> Option<Node<'_>> {
        self.imported().find(|(module, _)| ["duckdb", "pandas"].contains(module))?;
        let mut methods = words("eval query sql").flat_map(|name| self.program_mentions(name));
        methods.find(|method| {
            let arguments = method.whole_reference().parent().and_then(|call| call.field("arguments"));
            arguments
                .and_then(|list| list.operands().first().copied())
                .is_some_and(|query| !query.is_constant())
        })
    }

    fn is_reflection(&self, mention: Node, name: &str) -> bool {
        let whole = mention.whole_reference();
        let is_built_in = mention.is_variable() && mention.lookup(name).is_empty();
        match name {
            "modules" => {
                let is_sys = |owner: Node| {
                    owner.text().ends_with("sys") || self.dotted_name(owner).is_some_and(|name| name == "sys")
                };
                whole.field("object").is_some_and(is_sys) && tested_name(whole).is_none()
            }
            "sys" => mention.is_value() && mention.role() != "object" && mention.full_name().is_some(),
            // In a function they see only its own variables, which is checked apart.
            "vars" | "locals" => {
                let call = mention.parent().filter(|_| mention.role() == "function");
                let arguments = call.and_then(|call| call.field("arguments"));
                is_built_in
                    && arguments.is_none_or(|list| list.operands().is_empty() && mention.function().is_none())
            }
            _ if words(BUILT_INS).any(|known| known == name) => is_built_in,
            _ => true,
        }
    }

    /// The `"pytest"` of each `"pytest" in sys.modules`.
    pub fn modules_asked_about(&self) -> Vec<(Node<'_>, String)> {
        let tables = self.program_mentions("modules").map(|name| name.whole_reference());
        tables.filter_map(|table| Some((table, tested_name(table)?))).collect()
    }

    /// Where the product may set a name that it does not spell.
    pub fn computed_write(&self) -> Option<String> {
        let by_name = || {
            let is_computed = |mention: &Node| match mention.text() {
                "vars" | "setattr" | "delattr" => mention.is_variable(),
                "patch" => mention.whole_reference().full_name().is_some_and(|name| name.contains("mock")),
                _ => true,
            };
            let mention = words(WRITERS).flat_map(|name| self.program_mentions(name)).find(is_computed)?;
            Some(format!("{} sets names through {mention}", mention.place()))
        };
        let passed = || {
            let (module, _) = self.modules_passed_on().into_iter().next()?;
            Some(format!("{} passes the module {module} on", module.place()))
        };
        let find = || self.reflection().or_else(by_name).or_else(passed);
        self.index().computed_write.get_or_init(find).clone()
    }

    /// Where the product may give this file's names, or the built-in ones, values that the file does not show.
    pub fn injection_into(&self, tree: &Tree) -> Option<String> {
        let own =
            ["globals", "exec", "vars", "locals"].into_iter().flat_map(|name| tree.root().mentions(name));
        let own = own.filter(|mention| self.is_reflection(*mention, mention.text()));
        let anywhere = words("builtins __builtins__ __globals__ f_globals init_globals")
            .flat_map(|word| self.program_mentions(word));
        let mut passed =
            self.modules_passed_on().into_iter().filter(|(_, name)| modules::may_be(name, &tree.path));
        let star = tree.root().lookup("*");
        // A writer needs a module to write to.
        let has_modules = self.reflection().is_some() || !self.modules_passed_on().is_empty();
        let writers = words("setattr vars __dict__ exec").flat_map(|name| self.program_mentions(name));
        let writers = writers.filter(|writer| has_modules && may_write_to_a_module(*writer));
        let sign =
            own.chain(star).chain(anywhere).chain(writers).next().or_else(|| Some(passed.next()?.0))?;
        Some(format!("{} may replace built-in names through {sign}", sign.place()))
    }

    /// Where the product may set, call or inspect a name that it does not spell.
    pub fn computed_access(&self) -> Option<String> {
        self.computed_write().or_else(|| {
            let is_computed = |mention: &Node| {
                let arguments = mention.parent().and_then(|call| call.field("arguments"));
                let name = arguments.and_then(|list| list.operands().get(1).copied());
                mention.kind() == "identifier" && name.is_none_or(|name| !name.is_constant())
            };
            let readers = words("getattr __getattribute__ attrgetter methodcaller __init_subclass__");
            let mention = readers.flat_map(|name| self.program_mentions(name)).find(is_computed)?;
            Some(format!("{} reaches names through {mention}", mention.place()))
        })
    }

    /// Where the product may replace something in an outside module. Other modules copy such things as they load.
    pub fn patched_library(&self) -> Option<String> {
        // Wherever these come from, code finds them in `sys` each time.
        const STREAMS: [&str; 3] = ["sys.stdout", "sys.stderr", "sys.excepthook"];
        let is_replaced = |node: &Node| {
            let is_outside = |part: Node| {
                part.kind() == "identifier"
                    && self.outside_name(part).is_some()
                    && !part.lookup(part.text()).is_empty()
                    || part.role() == "attribute"
                        && part.whole_reference().role() == "object"
                        && libraries::is_standard(part.text())
            };
            let is_stream = node.full_name().is_some_and(|name| STREAMS.contains(&name.as_str()));
            node.kind() == "attribute" && node.is_bound_here() && node.walk().any(is_outside) && !is_stream
        };
        if let Some(target) = self.program_trees().flat_map(|tree| tree.root().walk()).find(is_replaced) {
            return Some(format!("{} replaces {target}", target.place()));
        }
        let mut passed = self.modules_passed_on().into_iter();
        if let Some((module, _)) = passed.find(|(_, name)| libraries::is_standard(name)) {
            return Some(format!("{} passes the module {module} on", module.place()));
        }
        let patchers = ["mock", "gevent", "eventlet", "freezegun", "nest_asyncio", "truststore"];
        let is_patcher = |import: &Import| words(&import.origin()).any(|word| patchers.contains(&word));
        let import = self.program_trees().flat_map(|tree| tree.imports()).find(is_patcher)?;
        Some(format!("{} imports `{}`", import.statement.place(), import.origin()))
    }

    /// Each place that uses a module as a value, with the module's name. Whoever gets it can read and set anything in it.
    pub fn modules_passed_on(&self) -> Vec<(Node<'_>, String)> {
        let mut passed = Vec::new();
        for value in self.program_trees().flat_map(|tree| tree.root().walk()) {
            let is_reference = matches!(value.kind(), "identifier" | "attribute");
            let is_listed =
                value.parent().and_then(|it| it.field("attribute")).is_some_and(|it| it.text() == "__dict__");
            let is_only_used = value.role() == "function" || value.role() == "object" && !is_listed;
            if !is_reference || is_only_used || !value.is_value() {
                continue;
            }
            let bindings = value.lookup(value.text());
            let imports: Vec<_> = bindings.iter().filter_map(Node::import).collect();
            let names = imports.iter().map(modules::bound_by).chain(self.dotted_name(value));
            let is_whole_module = imports.iter().any(|import| import.member.is_none());
            let is_module = |name: &String| {
                is_whole_module
                    || modules::is_own(name, &value.tree.path, self.sources)
                    || libraries::is_standard_submodule(name)
                    || name == "os.path"
            };
            passed.extend(names.into_iter().find(is_module).map(|name| (value, name)));
        }
        passed
    }
}

/// Whether this `setattr`, `vars`, `__dict__` or `exec` is aimed at anything but its own instance or class.
fn may_write_to_a_module(writer: Node) -> bool {
    let whole = writer.whole_reference();
    let first_argument = || whole.parent()?.field("arguments")?.operands().first().copied();
    let target = if writer.text() == "__dict__" { whole.field("object") } else { first_argument() };
    target.is_some_and(|target| !matches!(target.text(), "self" | "cls"))
}

fn tested_name(table: Node) -> Option<String> {
    match table.parent()?.children()[..] {
        [name, test, last] if test.kind().ends_with("in") && last == table => strings::value(name),
        _ => None,
    }
}
