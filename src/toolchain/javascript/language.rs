//! Asks TypeScript's own parser about source text. The gate's parser takes some invalid code, and groups some wrongly.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::JavaScript;
use super::syntax::{self, JavaScriptSyntax};
use crate::base::text;
use crate::toolchain::compiled::CompiledFile;
use crate::toolchain::syntax::{Revision, Syntax};
use crate::toolchain::throwaway::ThrowawayTests;
use crate::toolchain::{Access, Compiled, Language};

/// Version 7 has no API for JavaScript.
const TYPESCRIPT: &str = "typescript@5.9.3";

pub struct Parser {
    javascript: Rc<JavaScript>,
    /// By a hash of the path and the text. Several checks ask about each file, and each start of Node takes a while.
    readings: RefCell<HashMap<String, Rc<Reading>>>,
}

/// What `reading.js` says of one text.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reading {
    syntax_error: Option<String>,
    errors: Vec<CodedError>,
    /// The names that it uses and declares.
    bound: BTreeSet<String>,
    /// The names that it uses where it does not declare them.
    free: BTreeSet<String>,
    printed: Option<String>,
}

#[derive(Deserialize)]
struct CodedError {
    code: u32,
    text: String,
}

impl Parser {
    pub fn new(javascript: &Rc<JavaScript>) -> Self {
        Self { javascript: javascript.clone(), readings: RefCell::default() }
    }

    fn ask<T: DeserializeOwned>(&self, question: &str, subjects: Vec<Value>) -> Result<Vec<T>> {
        let count = subjects.len();
        if count == 0 {
            return Ok(Vec::new());
        }
        let typescript = self.javascript.tools.get("typescript", &[TYPESCRIPT])?.join("typescript");
        let node = self.javascript.node(Access::Isolated)?;
        let node = node.args(["--input-type=commonjs", "--eval", include_str!("reading.js")]).arg(typescript);
        let output = node.stdin(json!({ question: subjects }).to_string()).succeed()?;
        let answers: Vec<T> = serde_json::from_slice(&output.stdout)?;
        ensure!(answers.len() == count, "TypeScript's parser did not report on every text");
        Ok(answers)
    }

    /// Each source is a path and a text.
    fn read(&self, sources: &[(&str, &str)]) -> Result<Vec<Rc<Reading>>> {
        let key = |(path, text): &(&str, &str)| text::short_hash([*path, *text]);
        let mut readings = self.readings.borrow_mut();
        let unread: Vec<_> = sources.iter().filter(|source| !readings.contains_key(&key(source))).collect();
        let subjects = unread.iter().map(|(path, text)| json!({"path": path, "text": text})).collect();
        let answers: Vec<Reading> = self.ask("read", subjects)?;
        readings.extend(unread.into_iter().map(key).zip(answers.into_iter().map(Rc::new)));
        Ok(sources.iter().map(|source| readings[&key(source)].clone()).collect())
    }
}

impl Language for Parser {
    fn syntax(&self) -> &dyn Syntax {
        &JavaScriptSyntax
    }

    fn reprint(&self, sources: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        Ok(self.read(sources)?.iter().map(|reading| reading.printed.clone()).collect())
    }

    fn compiles(&self, sources: &[String]) -> Result<Vec<bool>> {
        self.ask("parse", sources.iter().map(|source| json!(source)).collect())
    }

    fn compile_change(&self, files: &[Revision]) -> Result<Compiled> {
        let sources: Vec<_> =
            files.iter().flat_map(|file| [(file.path, file.before), (file.path, file.after)]).collect();
        let files = self.read(&sources)?.chunks(2).map(|pair| compare(&pair[0], &pair[1])).collect();
        Ok(Compiled { compiler: TYPESCRIPT.replace("typescript@", "TypeScript "), files })
    }

    fn throwaway_tests(&self) -> Option<&dyn ThrowawayTests> {
        None
    }

    fn lines_importing(&self, source: &str, module: &str) -> Vec<u32> {
        syntax::lines_importing(source, module)
    }
}

fn compare(old: &Reading, new: &Reading) -> CompiledFile {
    // The old code may have such an error on a line that never runs.
    let count = |reading: &Reading, code| reading.errors.iter().filter(|error| error.code == code).count();
    let added = new.errors.iter().find(|error| count(new, error.code) > count(old, error.code));
    let lost = new.free.iter().filter(|name| old.bound.contains(*name) && !old.free.contains(*name));
    CompiledFile {
        old_error: old.syntax_error.clone(),
        new_error: new.syntax_error.clone().or(added.map(|error| error.text.clone())),
        rebound: lost.map(|name| format!("`{name}` is still used, and no longer declared")).collect(),
    }
}
