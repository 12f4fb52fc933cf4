//! Finds what else has to move in a flat list of pins. A pin is loosened only when uv names it in a conflict, and
//! then goes to the lowest version that will do.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use tempfile::NamedTempFile;

use super::super::indexes::Indexes;
use super::super::normalized;
use super::{pin_text, tool};
use crate::base::process::{Cmd, Output};
use crate::toolchain::packages::{Limit, Lock, Locked, Origin, Relock, Relocked, Step};
use crate::toolchain::python::Python;
use crate::toolchain::python::tools::reach_index;
use crate::work::Pin;

pub struct Resolver<'a> {
    pub python: &'a Python,
    pub indexes: &'a Indexes,
    /// All that is installed together.
    pub lock: &'a Lock,
}

pub struct Resolution {
    /// Those that were asked for, and those that they need.
    pub steps: Vec<Step>,
    /// What is needed now, and was neither pinned for this platform nor needed before.
    pub added: Vec<Pin>,
}

impl Resolution {
    /// The file as it is, if more must move than was asked. A manifest may pin that too, and has to go first.
    pub fn deferred(&self, request: &Relock) -> Option<Relocked> {
        let is_asked = |step: &Step| request.steps.iter().any(|asked| asked.from == step.from);
        (!self.steps.iter().all(is_asked))
            .then(|| Relocked { text: request.text.to_owned(), elsewhere: self.steps.clone() })
    }
}

impl Resolver<'_> {
    pub fn resolve(&self, request: &Relock) -> Result<Result<Resolution, String>> {
        let mut steps = request.steps_in(self.lock);
        let mut loosened = BTreeSet::new();
        let resolved = loop {
            let output = self.compile(self.lock, &steps, &loosened, request.limits)?;
            if output.success() {
                break pins_in(&output);
            }
            let is_held = |name: &String| request.steps.iter().any(|step| step.from.name == *name);
            let mut named = names_in_conflict(&output.log());
            named.retain(|name| self.lock.named(name).next().is_some() && !is_held(name));
            if named.is_subset(&loosened) {
                return Ok(Err(tool::complaint("uv", &output)));
            }
            loosened.extend(named);
        };
        for pin in resolved.iter().filter(|pin| loosened.contains(&pin.name) && self.lock.get(pin).is_none())
        {
            let older = self.lock.named(&pin.name).map(|locked| &locked.pin).filter(|old| *old < pin);
            steps.extend(older.max().map(|from| Step { from: from.clone(), to: pin.version.clone() }));
        }
        Ok(Ok(Resolution { steps, added: self.not_needed_before(self.lock, resolved)? }))
    }

    /// What a part of the lock that is installed by itself lacks after the steps. Another part may have it.
    pub fn added_to(
        &self,
        part: &Lock,
        resolution: &Resolution,
        limits: &[Limit],
    ) -> Result<Result<Vec<Pin>, String>> {
        if self.lock.packages.iter().all(|locked| part.get(&locked.pin).is_some()) {
            return Ok(Ok(resolution.added.clone()));
        }
        let output = self.compile(part, &resolution.steps, &BTreeSet::new(), limits)?;
        if !output.success() {
            return Ok(Err(tool::complaint("uv", &output)));
        }
        self.not_needed_before(part, pins_in(&output)).map(Ok)
    }

    fn not_needed_before(&self, part: &Lock, mut needed: Vec<Pin>) -> Result<Vec<Pin>> {
        needed.retain(|pin| part.named(&pin.name).all(|locked| locked.condition.is_some()));
        if needed.is_empty() {
            return Ok(needed);
        }
        let before = self.compile(part, &[], &BTreeSet::new(), &[])?;
        let known = if before.success() {
            pins_in(&before)
        } else {
            part.packages.iter().map(|locked| locked.pin.clone()).collect()
        };
        needed.retain(|pin| known.iter().all(|old| old.name != pin.name));
        Ok(needed)
    }

    pub fn resolves_as_it_is(&self) -> Result<bool> {
        Ok(self.compile(self.lock, &[], &BTreeSet::new(), &[])?.success())
    }

    /// What uv writes for exactly these versions, without what they need.
    pub fn describe(&self, pins: &[Pin], options: &[&str]) -> Result<Result<String, String>> {
        let lines: String = pins.iter().map(|pin| format!("{}=={}\n", pin.name, pin.version)).collect();
        let output = reach_index(&self.uv(lines)?.arg("--no-deps").args(options))?;
        Ok(if output.success() { Ok(output.stdout_text()) } else { Err(tool::complaint("uv", &output)) })
    }

    /// The pins outside `part` only say which version to take, should one be needed.
    fn compile(
        &self,
        part: &Lock,
        steps: &[Step],
        loosened: &BTreeSet<String>,
        limits: &[Limit],
    ) -> Result<Output> {
        let mut requirements = String::new();
        let mut constraints: String = limits.iter().map(|limit| format!("{limit}\n")).collect();
        for locked in self.lock.packages.iter().filter(|locked| matches!(locked.origin, Origin::Index(_))) {
            let Locked { pin, .. } = locked;
            let mut wanted = format!("=={}", pin.version);
            if let Some(step) = steps.iter().find(|step| step.from == *pin) {
                wanted = format!("=={}", step.to);
            } else if loosened.contains(&pin.name) {
                wanted = format!(">={}", pin.version.without_build());
                constraints.extend(self.lock.ranges_of(pin).map(|range| format!("{}{range}\n", pin.name)));
            }
            if part.get(pin).is_some() {
                requirements += &format!("{}\n", locked.requirement(&wanted));
            } else if part.named(&pin.name).next().is_none() {
                let plain = Locked { extras: String::new(), ..locked.clone() };
                constraints += &format!("{}\n", plain.requirement(&wanted));
            }
        }
        let mut uv = self.uv(requirements)?.arg("--resolution=lowest-direct");
        let mut file = NamedTempFile::with_suffix_in(".txt", self.python.context.scratch())?;
        if !constraints.is_empty() {
            file.write_all(constraints.as_bytes())?;
            // uv splits this option at spaces, which a URL does not have.
            let address =
                url::Url::from_file_path(file.path()).ok().context("the scratch folder has no URL")?;
            uv = uv.arg(format!("--constraints={address}"));
        }
        reach_index(&uv)
    }

    fn uv(&self, requirements: String) -> Result<Cmd> {
        let uv = self.python.uv_as_of(["pip", "compile", "-", "--no-header", "--no-annotate", "--python"])?;
        let bound = self.python.bind_to_indexes(self.indexes, requirements.lines())?;
        Ok(uv
            .arg(&self.python.interpreter()?.path)
            .args(self.indexes.uv_args())
            .args(bound)
            .stdin(requirements))
    }
}

fn pins_in(output: &Output) -> Vec<Pin> {
    pin_text::mentions(&output.stdout_text()).into_iter().map(|mention| mention.pin).collect()
}

/// Empty if uv failed for another reason, such as a build.
fn names_in_conflict(log: &str) -> BTreeSet<String> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?(?:\{[^}]*\})?==").expect("valid"));
    let explanation = log.split_once("No solution found").map_or("", |(_, explanation)| explanation);
    NAMED.captures_iter(explanation).map(|found| normalized(&found[1])).collect()
}
