//! The output of `pip-compile` or `uv pip compile`. Its header is the repository's text: it is parsed, and never run.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::super::indexes::Indexes;
use super::super::pins::{self, Format};
use super::declared::Declared;
use super::pin_text;
use super::resolve::Resolver;
use super::tool::{self, TRIED_ON, Tool};
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::folder::folders_above;
use crate::toolchain::packages::{Lock, LockFile, Names, Relock, Relocked};

const PIP_TOOLS: &str = "7.7.0";
/// An older Python has to do with an older release.
const PIP_TOOLS_BEFORE_3_10: &str = "7.5.1";

/// With any other option in its header, a file is edited like one that a person wrote.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "--generate-hashes", "--allow-unsafe", "--strip-extras", "--no-strip-extras", "--no-strip-markers", "--no-annotate",
    "--all-extras", "--universal", "--emit-index-url", "--no-emit-index-url", "--no-emit-trusted-host",
    "--no-emit-find-links", "--no-emit-options", "--pre",
];
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "--extra", "--group", "--resolver", "--annotation-style", "--python-version", "--python-platform", "--index-url",
    "--extra-index-url", "--default-index", "--index", "--constraint", "--constraints", "-c", "--unsafe-package",
    "--no-emit-package", "--resolution", "--exclude-newer",
];

#[derive(Debug, PartialEq)]
struct Header {
    is_of_uv: bool,
    /// The Python that pip-compile ran on, which decides what it lists.
    minor: Option<u64>,
    options: Vec<String>,
    inputs: Vec<String>,
}

struct Compiled {
    declared: Rc<Declared>,
    path: String,
    header: Header,
    /// Where the command was run: empty, or ending in a slash.
    folder: String,
}

pub fn open(declared: &Rc<Declared>) -> Vec<Box<dyn LockFile>> {
    let Ok(tracked) = declared.python.context.checkout.files() else { return Vec::new() };
    let mut files = Vec::new();
    for (path, file) in declared.files.iter().filter(|(_, file)| file.format == Format::Requirements) {
        let Some(header) = Header::parse(&file.text) else { continue };
        let has_inputs = |folder: &&str| {
            let is_there =
                |input: &String| pins::beside(folder, input).is_some_and(|input| tracked.contains(&input));
            header.inputs.iter().all(is_there)
        };
        if let Some(folder) = folders_above(path).find(has_inputs).map(str::to_owned) {
            files.push(Compiled { declared: declared.clone(), path: path.clone(), header, folder });
        }
    }
    // A finding names `requirements.txt` rather than `requirements-dev.txt`.
    files.sort_by_key(|file| file.path.len());
    files.into_iter().map(|file| Box::new(file) as _).collect()
}

impl Header {
    fn parse(text: &str) -> Option<Self> {
        static COMMAND: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^#    (pip-compile|uv pip compile)\b(.*)").expect("valid"));
        static PYTHON: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"with [Pp]ython 3\.(\d+)").expect("valid"));
        let (comment, _) = split_header(text);
        let command = COMMAND.captures(comment)?;
        let mut header = Self {
            is_of_uv: &command[1] != "pip-compile",
            minor: PYTHON.captures(comment).and_then(|found| found[1].parse().ok()),
            options: Vec::new(),
            inputs: Vec::new(),
        };
        let mut words = shlex::split(command[2].trim())?.into_iter();
        while let Some(word) = words.next() {
            let (name, attached) =
                word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            if !word.starts_with('-') {
                header.inputs.push(word);
            } else if FLAGS.contains(&word.as_str()) {
                header.options.push(word);
            } else {
                let value = attached.map(str::to_owned).or_else(|| words.next())?;
                if WITH_VALUE.contains(&name) && !value.starts_with('-') && !value.contains("****") {
                    header.options.extend([name.to_owned(), value]);
                } else if !["-o", "--output-file"].contains(&name) {
                    return None;
                }
            }
        }
        if header.inputs.is_empty() {
            header.inputs.push("requirements.in".to_owned());
        }
        Some(header)
    }

    fn constraints(&self) -> impl Iterator<Item = &String> {
        let is_constraint = |pair: &&[String]| pair[0] == "-c" || pair[0].starts_with("--constraint");
        self.options.windows(2).filter(is_constraint).map(|pair| &pair[1])
    }

    fn indexes(&self) -> Indexes {
        let lines: String =
            self.options.windows(2).map(|pair| format!("{} {}\n", pair[0], pair[1])).collect();
        Indexes::of_requirements(
            &lines.replace("--default-index ", "--index-url ").replace("--index ", "--extra-index-url "),
        )
    }
}

/// The comment at the top, and the rest.
fn split_header(text: &str) -> (&str, &str) {
    text.split_at(text.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum())
}

impl LockFile for Compiled {
    fn names(&self) -> &'static Names {
        &Names { dependabot_ecosystems: &["pip", "uv"], renovate_manager: "pip-compile" }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn inputs(&self) -> BTreeSet<&str> {
        let named = self.header.inputs.iter().chain(self.header.constraints());
        let mut inputs =
            self.declared.with_includes(named.filter_map(|input| pins::beside(&self.folder, input)));
        inputs.remove(self.path.as_str());
        inputs
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let exact = pins::parse(Format::Requirements, text)?.exact;
        let mut lock = self.declared.lock_of(pin_text::packages(text, &exact, &self.indexes(text).origin()));
        // Its options, and what it takes from a URL or a folder.
        let is_other =
            |line: &&str| line.starts_with('-') || !line.starts_with([' ', '#']) && line.contains("://");
        lock.options = text.lines().filter(is_other).collect::<Vec<_>>().join("\n");
        Ok(lock)
    }

    fn locker(&self) -> Result<String> {
        if self.header.is_of_uv {
            return Ok(format!("uv {}", self.declared.python.tools.uv()?.version));
        }
        Ok(self.pip_tools()?.name())
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        let checkout = &self.declared.python.context.checkout;
        // pip-compile fails where another pin would have to move, unless it is told which.
        let resolver = Resolver {
            python: &self.declared.python,
            indexes: &self.indexes(request.text),
            lock: request.lock,
        };
        if let Some(deferred) =
            resolver.resolve(request)?.ok().and_then(|resolution| resolution.deferred(request))
        {
            return Ok(Ok(deferred));
        }
        // The tool keeps the versions that it finds in its output, which it must be able to read.
        checkout.write(&self.path, request.text)?;
        if let Err(why) = tool::run(&self.locker()?, self.command(request))? {
            return Ok(Err(why));
        }
        let written = text::decode(&checkout.read_bytes(&self.path)?.context("the tool removed its output")?);
        let (header, _) = split_header(request.text);
        Ok(Ok(Relocked::of(header.replace("\r\n", "\n") + &written.replace("\r\n", "\n"))))
    }
}

impl Compiled {
    fn indexes(&self, text: &str) -> Indexes {
        let mut indexes = self.header.indexes().or(&Indexes::of_requirements(text));
        let inputs = self.header.inputs.iter().filter_map(|input| pins::beside(&self.folder, input));
        for input in inputs.filter_map(|input| self.declared.files.get(&input)) {
            indexes = indexes.or(&Indexes::of_requirements(&input.text));
        }
        indexes.or(&self.declared.indexes())
    }

    fn pip_tools(&self) -> Result<Tool> {
        let minor = self.header.minor.unwrap_or(self.declared.python.interpreter()?.minor());
        let (version, as_of) =
            if minor < 10 { (PIP_TOOLS_BEFORE_3_10, "2025-10-10") } else { (PIP_TOOLS, TRIED_ON) };
        Ok(Tool {
            package: "pip-tools",
            version: version.to_owned(),
            with: &[],
            as_of,
            python: format!("3.{minor}"),
        })
    }

    fn command(&self, request: &Relock) -> Result<Cmd> {
        let python = &self.declared.python;
        let mut command = if self.header.is_of_uv {
            python.uv(["pip", "compile", "--python"])?.arg(&python.interpreter()?.path)
        } else {
            let command = self.pip_tools()?.command(python, "pip-compile")?;
            let names_index =
                request.text.lines().any(|line| line.starts_with("--") && line.contains("index-url"));
            command
                .env("PIP_INDEX_URL", self.indexes(request.text).default_address())
                .args((!names_index).then_some("--no-emit-index-url"))
        };
        let root = python.context.checkout.root();
        command =
            command.cwd(root.join(&self.folder)).args(["--quiet", "--no-header"]).args(&self.header.options);
        let upgrades = request.requirements().into_iter().map(|wanted| format!("--upgrade-package={wanted}"));
        let output = format!("--output-file={}", &self.path[self.folder.len()..]);
        Ok(command.args(upgrades).arg(output).args(&self.header.inputs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(command: &str) -> Option<Header> {
        Header::parse(&format!(
            "#\r\n# Made by pip-compile with Python 3.9\r\n#\r\n#    {command}\r\n#\r\na==1\r\n"
        ))
    }

    #[test]
    fn only_known_options_are_taken_from_a_header() {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let expected = Header {
            is_of_uv: false,
            minor: Some(9),
            options: words("--generate-hashes --extra dev"),
            inputs: words("pyproject.toml"),
        };
        assert_eq!(
            header("pip-compile --generate-hashes --extra=dev --output-file=a.txt pyproject.toml"),
            Some(expected)
        );
        assert_eq!(header("uv pip compile -o a.txt a.in b.in").unwrap().inputs, words("a.in b.in"));
        let constrained = header("uv pip compile -c a.txt --constraint=b.txt --extra c a.in").unwrap();
        assert_eq!(Vec::from_iter(constrained.constraints()), ["a.txt", "b.txt"]);
        assert_eq!(header("pip-compile").unwrap().inputs, words("requirements.in"));
        for command in
            ["pip-compile --pip-args=x", "uv pip compile --python ./run a.in", "make lock", "uv export"]
        {
            assert_eq!(header(command), None, "{command}");
        }
    }
}
