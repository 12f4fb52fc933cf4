//! The bug hunt: one model claims bugs in a module, and another tries to refute them. A test writer may claim some too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Found;
use super::untested::own_modules;
use crate::base::text;
use crate::config::Category;
use crate::pipeline::context::Context;
use crate::services::model::{Request, Role, Tier, Unanswered, fill, listing, quote};
use crate::toolchain::test_kit::{Function, TestKit};
use crate::work::{Bug, BugClaim, Finding, Kind, Subject, WhyNot};

const MEMORY: &str = "hunts";
const MOST_CLAIMS: usize = 3;
const EMPTY_HUNTS_BEFORE_REST: u32 = 2;

const HUNTER: Role = Role {
    name: "hunter",
    tier: Tier::Writer,
    instructions: include_str!("prompts/hunter.md"),
    max_turns: 25,
};
const SKEPTIC: Role = Role {
    name: "skeptic",
    tier: Tier::Reviewer,
    instructions: include_str!("prompts/skeptic.md"),
    max_turns: 20,
};

#[derive(Deserialize, JsonSchema)]
struct Claims {
    claims: Vec<BugClaim>,
}

#[derive(Deserialize, JsonSchema)]
struct Rulings {
    rulings: Vec<Ruling>,
}

#[derive(Deserialize, JsonSchema)]
struct Ruling {
    /// The claim's number.
    claim: usize,
    /// What you traced, in one or two sentences.
    reason: String,
    refuted: bool,
}

/// What is remembered of one module.
#[derive(Default, Serialize, Deserialize)]
struct Hunts {
    /// The hash of the text that the counts are about.
    version: String,
    all: u32,
    empty: u32,
    /// By the hash of their function, each with its line counted from the function's first.
    claims: BTreeMap<String, BugClaim>,
    /// Those of them that a test writer made. They are findings even where no hunt is on.
    #[serde(default)]
    noticed: BTreeSet<String>,
}

/// The claims of earlier hunts whose function is unchanged. It asks no model.
pub fn find(context: &Context, found: &mut Found) -> Result<()> {
    let Some(kit) = context.workspace.toolchain.test_kit().filter(|_| is_enabled(context)) else {
        return Ok(());
    };
    let mut memory = recall(context)?;
    memory.retain(|module, _| context.workspace.folder().owns(module));
    for (module, mut hunts) in memory {
        hunts.claims.retain(|hash, _| is_hunting(context) || hunts.noticed.contains(hash));
        found.findings.extend(findings(context, kit, &module, &hunts.claims)?);
    }
    Ok(())
}

/// Hunts in one module of the first project that has one left, and returns what is new.
pub fn hunt(context: &Context, notes: &mut Vec<String>) -> Result<Vec<Finding>> {
    let mut found = Found::default();
    for project in context.each_project() {
        if let Some(bugs) = hunt_in(&project, notes)? {
            found.add_findings(project.workspace, bugs);
            break;
        }
    }
    Ok(found.findings)
}

/// `None` if the project has no module to hunt in.
fn hunt_in(context: &Context, notes: &mut Vec<String>) -> Result<Option<Vec<Finding>>> {
    let Some(kit) = kit_if_hunting(context) else { return Ok(None) };
    let mut memory = recall(context)?;
    let Some((module, source)) = next_module(context, kit, &mut memory)? else { return Ok(None) };
    let hunts = memory.entry(module.to_owned()).or_default();
    let functions = kit.functions(&source);
    hunts.claims.retain(|hash, _| functions.iter().any(|function| hash_of(function, &source) == *hash));

    context.workspace.trail.enter("hunt");
    let new = match interrogate(context, module, &source, &functions, &hunts.claims) {
        Ok(new) => {
            notes.push(format!("the bug hunt in {module} found {}", text::count(new.len(), "new bug")));
            new
        }
        Err(error) => {
            notes.push(format!("the bug hunt in {module} failed: {}", error.downcast::<Unanswered>()?));
            BTreeMap::new()
        }
    };
    hunts.all += 1;
    hunts.empty += u32::from(new.is_empty());
    hunts.claims.extend(new.clone());
    context.state.remember(context.repo(), MEMORY, &memory)?;
    findings(context, kit, module, &new).map(Some)
}

/// Keeps those of a test writer's claims that the skeptic cannot refute, and returns their titles.
pub fn take_noticed_bugs(context: &Context, module: &str, claims: Vec<BugClaim>) -> Result<Vec<String>> {
    let kit = context.workspace.toolchain.test_kit();
    let Some(kit) = kit.filter(|_| is_enabled(context) && !claims.is_empty()) else { return Ok(Vec::new()) };
    context.workspace.reset()?;
    let source = context.workspace.checkout().read_base(module)?.unwrap_or_default();
    let mut memory = recall(context)?;
    let hunts = memory.entry(module.to_owned()).or_default();
    let new = match examine(context, module, &source, &kit.functions(&source), &hunts.claims, claims) {
        Err(error) if error.is::<Unanswered>() => return Ok(Vec::new()),
        new => new?,
    };
    let titles = new.values().map(|claim| claim.title.clone()).collect();
    hunts.noticed.extend(new.keys().cloned());
    hunts.claims.extend(new);
    context.state.remember(context.repo(), MEMORY, &memory)?;
    Ok(titles)
}

fn is_enabled(context: &Context) -> bool {
    context.policy.categories.get(&Category::Bug).and_then(|rules| rules.enabled) != Some(false)
}

pub fn is_hunting(context: &Context) -> bool {
    is_enabled(context) && (context.workspace.settings().hunt || context.workspace.project.is_boosted)
}

fn kit_if_hunting<'a>(context: &Context<'a>) -> Option<&'a dyn TestKit> {
    context.workspace.toolchain.test_kit().filter(|_| is_hunting(context))
}

fn recall(context: &Context) -> Result<BTreeMap<String, Hunts>> {
    Ok(context.state.recall(context.repo(), MEMORY)?.unwrap_or_default())
}

/// The least hunted, and of those the one with the most tested code, where a fix is easiest to prove.
fn next_module<'a>(
    context: &Context<'a>,
    kit: &dyn TestKit,
    memory: &mut BTreeMap<String, Hunts>,
) -> Result<Option<(&'a str, String)>> {
    let mut awake = Vec::new();
    for module in own_modules(context, |_| true)? {
        let source = context.workspace.checkout().read(module)?.unwrap_or_default();
        let version = text::short_hash([&source]);
        let hunts = memory.entry(module.to_owned()).or_default();
        if hunts.version != version {
            hunts.version = version;
            hunts.empty = 0;
        }
        let tested = context
            .baseline
            .coverage()
            .map_or(0, |coverage| coverage.statements(module).filter(|(_, ran)| *ran).count());
        if hunts.empty < EMPTY_HUNTS_BEFORE_REST && !kit.functions(&source).is_empty() {
            awake.push(((hunts.all, std::cmp::Reverse(tested)), module, source));
        }
    }
    awake.sort();
    for (_, module, source) in awake {
        if kit
            .place(module, None, &context.baseline.run)?
            .is_some_and(|placement| !context.policy.forbids(&placement.path))
        {
            return Ok(Some((module, source)));
        }
    }
    Ok(None)
}

/// The hunter's claims that stand.
fn interrogate(
    context: &Context,
    module: &str,
    source: &str,
    functions: &[Function],
    known: &BTreeMap<String, BugClaim>,
) -> Result<BTreeMap<String, BugClaim>> {
    let root = context.workspace.checkout().root();
    let trail = &context.workspace.trail;
    let listed = &listing(module, source, &Default::default());
    let titles =
        quote("known", &known.values().map(|claim| format!("{}\n", claim.title)).collect::<String>());
    let prompt = fill(include_str!("prompts/hunter_task.md"), &[("module", listed), ("known", &titles)]);
    let made = context.models.ask_for::<Claims>(&Request::new(HUNTER, prompt), root, trail)?.value.claims;
    examine(context, module, source, functions, known, made)
}

/// The claims that the skeptic cannot refute, on functions that have none yet.
fn examine(
    context: &Context,
    module: &str,
    source: &str,
    functions: &[Function],
    known: &BTreeMap<String, BugClaim>,
    made: Vec<BugClaim>,
) -> Result<BTreeMap<String, BugClaim>> {
    let root = context.workspace.checkout().root();
    let trail = &context.workspace.trail;
    let module = listing(module, source, &Default::default());
    let mut claims: Vec<(&Function, BugClaim)> = Vec::new();
    for claim in made {
        let function = functions.iter().find(|function| function.lines.contains(&claim.line));
        let is_new = |function: &&Function| {
            !known.contains_key(&hash_of(function, source))
                && claims.iter().all(|(other, _)| other != function)
        };
        claims.extend(function.filter(is_new).map(|function| (function, claim)));
    }
    claims.truncate(MOST_CLAIMS);
    if claims.is_empty() {
        return Ok(BTreeMap::new());
    }

    let quoted = (1..)
        .zip(&claims)
        .map(|(number, (_, claim))| quote(&format!("claim {number}"), &claim.to_string()) + "\n");
    let values = [("module", module.as_str()), ("claims", &quoted.collect::<String>())];
    let request = Request::new(SKEPTIC, fill(include_str!("prompts/skeptic_task.md"), &values));
    let rulings = context.models.ask_for::<Rulings>(&request, root, trail)?.value.rulings;
    rulings.iter().for_each(|ruling| {
        tracing::debug!("on claim {}: {}", ruling.claim, text::one_line(&ruling.reason, 300))
    });
    let standing = (1..).zip(claims).filter(|(number, _)| stands(&rulings, *number));
    let keep = |(_, (function, claim)): (_, (&Function, BugClaim))| {
        (hash_of(function, source), BugClaim { line: claim.line - function.lines.start(), ..claim })
    };
    Ok(standing.map(keep).collect())
}

/// A claim with no ruling has not been examined, and so does not stand.
fn stands(rulings: &[Ruling], number: usize) -> bool {
    let mut own = rulings.iter().filter(|ruling| ruling.claim == number).peekable();
    own.peek().is_some() && own.all(|ruling| !ruling.refuted)
}

fn findings(
    context: &Context,
    kit: &dyn TestKit,
    module: &str,
    claims: &BTreeMap<String, BugClaim>,
) -> Result<Vec<Finding>> {
    let Some(coverage) = context.baseline.coverage().filter(|_| !claims.is_empty()) else {
        return Ok(Vec::new());
    };
    let source = context.workspace.checkout().read(module)?.unwrap_or_default();
    let mut findings = Vec::new();
    for function in kit.functions(&source) {
        let hash = hash_of(&function, &source);
        let Some(claim) = claims.get(&hash) else { continue };
        let Some(placement) = kit.place(module, Some(&function.name), &context.baseline.run)? else {
            continue;
        };
        let claim = BugClaim { line: claim.line + function.lines.start(), ..claim.clone() };
        // The line that crashes may be one that no passing test can run, so half of the function will do.
        let body = coverage.statements(module).filter(|(lines, _)| function.lines.contains(lines.start()));
        let (ran, missed): (Vec<_>, Vec<_>) = body.partition(|(_, ran)| *ran);
        let is_called = function.lines.clone().any(|line| !coverage.tests_at(module, line).is_empty());
        let first_missed = missed.first().filter(|_| !is_called || missed.len() > ran.len());
        let title = text::headline(&claim.title, 200);
        let line = Some(claim.line);
        let bug = Bug { claim, module: module.to_owned(), lines: function.lines, placement };
        findings.push(Finding {
            path: Some(module.to_owned()),
            line,
            title,
            serious: true,
            why_not: first_missed.map(|(lines, _)| WhyNot::NotCovered(*lines.start())),
            ..Finding::new(context.repo(), Kind::Bug, "bug", &[module, &hash], Subject::Bug(Box::new(bug)))
        });
    }
    Ok(findings)
}

fn hash_of(function: &Function, source: &str) -> String {
    let lines = (1..).zip(source.lines()).filter(|(number, _)| function.lines.contains(number));
    text::short_hash(lines.map(|(_, line)| line).chain([function.name.as_str()]))
}
