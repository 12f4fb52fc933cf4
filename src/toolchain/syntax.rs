//! What the gate needs to know about source text, in terms that fit any language.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

/// Reads source text. It starts no process, and leaves it to the language itself to judge what is valid.
pub trait Syntax: Send + Sync {
    fn reads(&self, path: &str) -> bool;

    /// What an edit did to one file's code.
    fn compare(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable>;

    /// The same, of both texts as the language prints them again. No program reads those, so their layout is free.
    fn compare_reprints(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable> {
        self.compare(file, sources)
    }

    /// How the edit could change what gets loaded, or break a user of a name that it takes away.
    fn import_hazards(&self, file: &Revision, sources: &Sources) -> Result<Vec<String>, Unreadable>;

    /// The mutants of whatever starts on the given lines.
    fn mutants(&self, path: &str, source: &str, lines: &BTreeSet<u32>) -> Result<MutationPlan, Unreadable>;

    /// `source` with probes or a mutant spliced in, and with the helpers that those call. When a probe is
    /// reached, it adds a line to `log`: its probe point's id, a space, and the running test if there is one.
    fn instrument(&self, source: &str, splices: &[Splice], log: &Path) -> String;

    fn comments(&self, source: &str) -> Vec<Comment>;

    /// The tests that live in a source file's documentation.
    fn embedded_tests(&self, source: &str) -> Vec<String>;
}

#[derive(Debug, thiserror::Error)]
#[error("line {line} cannot be parsed")]
pub struct Unreadable {
    pub line: u32,
}

/// One file before and after a change. A file that does not exist is empty.
pub struct Revision<'a> {
    pub path: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

/// The repository's files, with the change applied.
pub struct Sources<'a> {
    pub paths: &'a [String],
    pub read: &'a dyn Fn(&str) -> Option<String>,
    /// Whether an installed package has a module of this name. `None` if that cannot be told.
    pub is_installed: &'a dyn Fn(&str) -> Option<bool>,
    /// Loads an installed module by itself, or says why it cannot.
    pub try_import: &'a dyn Fn(&ImportTrial) -> Result<ImportEffects, String>,
    index: OnceCell<Box<dyn Any>>,
}

/// A question about one import of an installed package. Imports are written `module` or `module:member`.
#[derive(Debug, Clone, serde::Serialize)]
pub struct ImportTrial {
    pub import: String,
    /// The imports that stay, and that run whenever this one would have.
    pub before: Vec<String>,
    /// The other modules that the repository imports.
    pub elsewhere: Vec<String>,
    /// The dotted names in the repository's strings, from which a framework may load modules.
    pub named: Vec<String>,
}

#[derive(Debug, Default, serde::Deserialize)]
pub struct ImportEffects {
    /// What the import changes outside the modules that it loads.
    pub effects: Vec<String>,
    /// The parts of packages that it loads, and that importing those packages alone does not.
    pub submodules: Vec<String>,
    /// The environment variables that it reads.
    pub variables: Vec<String>,
    /// Another package in use that lists this one as an extra.
    pub extra_of: Option<String>,
}

impl<'a> Sources<'a> {
    pub fn new(paths: &'a [String], read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self {
            paths,
            read,
            is_installed: &|_| None,
            try_import: &|_| Err("it is not installed".into()),
            index: OnceCell::new(),
        }
    }

    /// The language's index of these files, which is built once for all the files of a change.
    pub fn index<T: 'static>(&self, build: impl FnOnce(&Self) -> T) -> &T {
        let index = self.index.get_or_init(|| Box::new(build(self)));
        index.downcast_ref().expect("one language reads a set of sources")
    }
}

#[derive(Debug, Default)]
pub struct Difference {
    /// The parts that need no mutants.
    pub rewrites: Vec<Rewrite>,
    /// Parts that have the shape of a known rewrite and fail its preconditions. No test can prove those.
    pub refusals: Vec<Remark>,
    /// What the other parts take away.
    pub removed: MutationPlan,
    /// What the other parts put in.
    pub added: MutationPlan,
    pub comparisons: Vec<Comparison>,
    /// What neither mutants nor those comparisons can speak for.
    pub hazards: Vec<Remark>,
    /// Parts that are mutants themselves: a suite that passes before and after has failed to catch them.
    pub slips: Vec<Remark>,
    /// The first line, in the old text, of an assertion or a decorator that those other parts change.
    pub changed_assertion: Option<u32>,
    /// Names that those other parts no longer mention.
    pub dropped_names: Vec<String>,
    /// Whether there are any such other parts.
    pub has_other_parts: bool,
}

impl Difference {
    /// Whether it is only layout, comments and exact rewrites. The imports must still be judged.
    pub fn is_exact(&self) -> bool {
        !self.has_other_parts
            && self.refusals.is_empty()
            && self.rewrites.iter().all(|rewrite| rewrite.is_exact)
    }

    /// Whether the source shows nothing against it, so that it only remains to run it.
    pub fn is_proven_but_for_tests(&self) -> bool {
        self.refusals.is_empty() && self.hazards.is_empty() && self.slips.is_empty()
    }

    /// In the old text.
    pub fn lines_of_inexact_rewrites(&self) -> impl Iterator<Item = u32> {
        let inexact = self.rewrites.iter().filter(|rewrite| !rewrite.is_exact);
        inexact.flat_map(|rewrite| rewrite.statements.iter().copied())
    }
}

/// A change of a shape that is known to keep behaviour, and whose preconditions hold.
#[derive(Debug)]
pub struct Rewrite {
    pub name: &'static str,
    pub reason: &'static str,
    /// Where the statements that it changes start, in the old text.
    pub statements: Vec<u32>,
    /// Whether it is the same for every value and surrounding, so that no test need run it.
    pub is_exact: bool,
}

/// A changed function, to be run beside its old version.
#[derive(Debug)]
pub struct Comparison {
    pub name: String,
    /// For the new text. Each line that it logs starts with `=` (they agree on an input), `!` (they differ) or
    /// `?` (something could not be compared), then has the name, and after a space the details.
    pub splice: Option<Splice>,
    /// Whether the function has a change of no known form, for which the comparison is part of the proof.
    pub is_required: bool,
}

#[derive(Debug)]
pub struct Remark {
    pub line: u32,
    pub description: String,
}

/// Code under examination: where it can be seen to run, and how it can be made wrong.
#[derive(Debug, Default, Clone)]
pub struct MutationPlan {
    pub points: Vec<ProbePoint>,
    pub mutants: Vec<Mutant>,
}

/// A statement, or a part of one that does not always run with it.
#[derive(Debug, Clone)]
pub struct ProbePoint {
    pub id: u64,
    pub line: u32,
    pub code: String,
    /// The first line of a statement that runs whenever this does.
    pub statement: u32,
    /// Empty for code that runs when its file is loaded, which any test may depend on.
    pub probe: Vec<Splice>,
}

#[derive(Debug, Clone)]
pub struct Mutant {
    pub point: u64,
    pub line: u32,
    pub description: String,
    pub splice: Splice,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    pub bytes: Range<usize>,
    pub text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Comment {
    pub line: u32,
    /// What it says to people.
    pub explanation: String,
    /// What it says to tools, one entry for each thing that it turns off or sets.
    pub directives: Vec<Directive>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Directive {
    pub text: String,
    /// Whether the gate's own checks would notice if it were still needed.
    pub removable: bool,
    /// Whether it makes a tool look away. Any other only sets its file up, as a new file may need to.
    pub silences: bool,
}

impl Splice {
    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { bytes: at..at, text: text.into() }
    }

    /// Splices must not overlap. Those at the same place keep their order.
    pub fn apply_all(source: &str, splices: &[Self]) -> String {
        let mut ordered: Vec<&Self> = splices.iter().collect();
        ordered.sort_by_key(|splice| splice.bytes.start);
        let mut result = String::new();
        let mut done = 0;
        for splice in ordered {
            result.push_str(&source[done..splice.bytes.start.max(done)]);
            result.push_str(&splice.text);
            done = splice.bytes.end.max(done);
        }
        result + &source[done..]
    }
}
