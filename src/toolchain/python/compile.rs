//! Compiles a change with the oldest Python that the project supports. It needs no installed environment.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::json;

use super::Python;
use super::interpreter::{ANY_SUPPORTED, Interpreter, OLDEST_MINOR};
use crate::toolchain::syntax::Revision;
use crate::toolchain::{Access, Compiled};

impl Python {
    /// A project may claim an older Python than its code needs. The first that takes the old text then judges.
    pub(super) fn compile_on_oldest(&self, files: &[Revision]) -> Result<Compiled> {
        let takes_old_text = |compiled: &Compiled| compiled.files.iter().all(|file| file.old_error.is_none());
        let usual = match self.interpreter() {
            Ok(usual) => usual,
            Err(_) => Interpreter::choose(&self.tools, &[ANY_SUPPORTED.to_owned()])?,
        };
        let oldest = self.project.oldest_minor();
        if let Some(oldest) = oldest {
            let real = match oldest {
                _ if oldest == usual.minor() => Some(usual.clone()),
                OLDEST_MINOR.. => {
                    remembered(format!("3.{oldest}"), |_| Interpreter::of_minor(&self.tools, oldest))?
                }
                _ => None,
            };
            let compiled = match real {
                Some(real) => self.compile(&real, None, files, ", the oldest that the project supports")?,
                None => {
                    let why =
                        format!(" with the grammar of 3.{oldest}, since no usable 3.{oldest} is installed");
                    self.compile(&usual, Some(oldest), files, &why)?
                }
            };
            if takes_old_text(&compiled) {
                return Ok(compiled);
            }
        }
        let too_new = ", since the old code is too new for an older one";
        let why = if oldest.is_some() { too_new } else { "; the project names no oldest version" };
        let compiled = self.compile(&usual, None, files, why)?;
        if !takes_old_text(&compiled)
            && let Some(newer) =
                remembered(format!(">=3.{}", usual.minor() + 1), |range| self.installed_python(range))?
        {
            return self.compile(&newer, None, files, too_new);
        }
        Ok(compiled)
    }

    /// None is downloaded for this.
    fn installed_python(&self, request: &str) -> Result<Option<Arc<Interpreter>>> {
        if !Interpreter::is_installed(&self.tools, request)? {
            return Ok(None);
        }
        Interpreter::choose(&self.tools, &[request.to_owned()]).map(Some)
    }

    fn compile(
        &self,
        python: &Interpreter,
        grammar: Option<u64>,
        files: &[Revision],
        why: &str,
    ) -> Result<Compiled> {
        let texts: Vec<_> =
            files.iter().map(|file| json!({"before": file.before, "after": file.after})).collect();
        let command = self.context.command(&python.path, Access::Isolated, &[]).reading([&python.prefix]);
        let request = json!({"grammar": grammar, "files": texts}).to_string();
        let output =
            command.args(["-I", "-S", "-c", include_str!("resolves.py")]).stdin(request).succeed()?;
        Ok(Compiled {
            compiler: format!("Python 3.{}{why}", python.minor()),
            files: serde_json::from_slice(&output.stdout)?,
        })
    }
}

/// Searches once for each request.
fn remembered(
    request: String,
    search: impl FnOnce(&str) -> Result<Option<Arc<Interpreter>>>,
) -> Result<Option<Arc<Interpreter>>> {
    static FOUND: Mutex<BTreeMap<String, Option<Arc<Interpreter>>>> = Mutex::new(BTreeMap::new());
    let mut found = FOUND.lock();
    if let Some(interpreter) = found.get(&request) {
        return Ok(interpreter.clone());
    }
    let interpreter = search(&request)?;
    found.insert(request, interpreter.clone());
    Ok(interpreter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::Cmd;
    use crate::toolchain::compiled::CompiledFile;

    #[test]
    fn a_name_that_is_read_keeps_its_binding_and_the_oldest_grammar_holds() {
        let future = "from __future__ import annotations\n";
        let with_hint = format!("{future}import a\ndef f(x: a.B): pass\n");
        let without = format!("{future}def f(x: a.B): pass\n");
        let cases = [
            ("\u{feff}import a\r\nimport b\r\né = b\r\n", "\u{feff}import b\r\né = b\r\n", ""),
            ("import a\ndef f(a): return a\n", "def f(a): return a\n", ""),
            (
                "import a\ndef f(): return a\n",
                "def f(): return a\n",
                "`a` in f was imported, and is now bound nowhere",
            ),
            ("from io import open\nopen\n", "open\n", "is now a builtin"),
            (
                "import a\ndef f():\n import a\n a\n",
                "import a\ndef f():\n a\n",
                "was a local, and is now imported",
            ),
            ("import a\nclass A:\n a = a\n", "class A:\n a = a\n", "`a` in A"),
            ("import a\ndel a\n", "del a\n", "`a` in the module"),
            ("import a\nif x: a = 1\na\n", "if x: a = 1\na\n", "is now assigned"),
            (&with_hint, &without, "`a` in the module"),
            ("x = 1\n", "x = y\n", "`y` in the module is bound nowhere"),
            ("if x:\n import a\n", "if x:\n", "line 1: "),
            ("x = 1\n", "(x := 1)\n", "Python 3.8 and greater"),
        ];
        let files: Vec<_> =
            cases.iter().map(|(before, after, _)| json!({"before": before, "after": after})).collect();
        let python = Cmd::new("python3").args(["-I", "-S", "-c", include_str!("resolves.py")]);
        let output = python.stdin(json!({"grammar": 7, "files": files}).to_string()).succeed().unwrap();
        let results: Vec<CompiledFile> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(results.len(), cases.len());
        for ((before, _, expected), result) in cases.iter().zip(results) {
            let said = result.new_error.unwrap_or_default() + &result.rebound.concat();
            assert_eq!(result.old_error, None, "{before}");
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{before}: {said}");
        }
    }
}
