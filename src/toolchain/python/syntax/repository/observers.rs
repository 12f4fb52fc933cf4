//! What in a repository could tell two spellings of the same code apart.

use super::super::names::words;
use super::super::tree::Node;
use super::Repository;

/// The signs of code that notices one kind of difference.
pub struct Observer {
    /// What such code does, to follow "which may".
    pub may: &'static str,
    /// The product uses one of these names.
    names: &'static str,
    /// A test uses one of these. It would still pass after the change, and might check less.
    in_tests: &'static str,
    hidden_by: Cover,
}

/// What could hide such code, so that it cannot be shown to be absent.
enum Cover {
    /// Anything that is not plain Python.
    Unusual,
    /// Code that can reach any frame or module.
    Reflection,
    /// Code that can read attributes without spelling them.
    ComputedAccess,
}

const fn in_plain_python(may: &'static str, names: &'static str) -> Observer {
    Observer { may, names, in_tests: "", hidden_by: Cover::Unusual }
}

pub const SPECIAL_METHODS: Observer = in_plain_python("bring values that act unlike the built-in ones", "");

pub const CALLERS: Observer = in_plain_python("record which function called it", "logging");

pub const FILE_MODES: Observer = in_plain_python("read a file's mode", "mode");

pub const RESOURCES: Observer =
    in_plain_python("make values that act when they are dropped", "open fdopen Popen popen scandir");

pub const END_OF_ITERATION: Observer = in_plain_python(
    "raise `StopIteration`, which a generator turns into another error",
    "StopIteration next send",
);

pub const SENT_VALUES: Observer = in_plain_python("send a value into a generator", "send throw");

pub const DEFINITIONS: Observer = Observer {
    may: "read docstrings, hints or defaults as the program runs",
    names: "",
    in_tests: "__annotations__ __defaults__ __doc__ doctest get_type_hints help inspect pydoc",
    hidden_by: Cover::Unusual,
};

pub const FRAMES: Observer = Observer {
    may: "read variables from outside their scope",
    names: "",
    in_tests: "",
    hidden_by: Cover::Reflection,
};

pub const LOAD_ORDER: Observer = Observer {
    may: "make it matter when a module is first loaded",
    names: "_thread addaudithook chdir chroot fchdir register_at_fork seteuid setresuid setreuid setrlimit setuid",
    in_tests: "__subclasses__",
    hidden_by: Cover::Reflection,
};

pub const CAUSES: Observer = Observer {
    may: "act on the cause of an exception",
    names: "__cause__ __suppress_context__ format_exc format_exception TracebackException retry_if_exception_cause_type \
 contextmanager asynccontextmanager",
    in_tests: "__cause__ __suppress_context__",
    hidden_by: Cover::ComputedAccess,
};

pub const EXPORT_ORDER: Observer = Observer {
    may: "depend on the order of `__all__`",
    names: "__all__",
    in_tests: "__all__",
    hidden_by: Cover::Reflection,
};

impl Repository<'_> {
    /// The first sign of such code, as a sentence.
    pub fn observer(&self, observer: &Observer) -> Option<String> {
        Some(format!("{}, which may {}", self.sign_of(observer)?, observer.may))
    }

    fn sign_of(&self, observer: &Observer) -> Option<String> {
        for name in words(observer.in_tests) {
            let is_in_a_test =
                |mention: &Node| self.is_test_code(&mention.tree.path) && is_use(*mention, name);
            if let Some(mention) = self.mentions(name).find(is_in_a_test) {
                return Some(format!("{} uses `{name}`", mention.place()));
            }
        }
        for name in words(observer.names) {
            if let Some(mention) = self.product_mentions(name).find(|mention| is_use(*mention, name)) {
                return Some(format!("{} uses `{name}`", mention.place()));
            }
            let in_a_template = |(_, text): &(&str, &str)| text.contains(&format!(".{name}"));
            if let Some((path, _)) = self.other_files().find(in_a_template).filter(|_| name.starts_with("__"))
            {
                return Some(format!("{path} uses `{name}`"));
            }
            if let Some(path) = self.unparsed_with(name) {
                return Some(format!("{path} cannot be parsed and has `{name}` in it"));
            }
        }
        match observer.hidden_by {
            Cover::Unusual => self.unusual(),
            Cover::Reflection => self.reflection(),
            Cover::ComputedAccess => self.computed_access(),
        }
    }
}

/// Some names are everywhere, and only one way of using them counts.
fn is_use(mention: Node, name: &str) -> bool {
    let whole = mention.whole_reference();
    match name {
        "__all__" => {
            let is_unordered =
                whole.ancestors().nth(2).is_some_and(|call| call.calls(&["len", "set", "sorted"]));
            !whole.is_bound_here() && !is_unordered
        }
        "next" => {
            let arguments = whole.parent().and_then(|call| call.field("arguments"));
            mention.is_variable() && arguments.is_none_or(|list| list.operands().len() < 2)
        }
        "mode" | "send" | "throw" => mention.role() == "attribute" || mention.kind() != "identifier",
        _ => true,
    }
}
