//! One start of a test runner: the project's arguments and variables, and those that greenkeep adds.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};

use super::words::{self, unquote};
use crate::toolchain::TestRequest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framework {
    Vitest,
    Jest,
    Mocha,
    Node,
}

/// What may stand before a runner, and is left off.
const WRAPPERS: &[&str] = &["npx", "npm", "pnpm", "yarn", "cross-env", "env", "c8", "nyc", "nodemon"];
/// What may stand before a runner, and is needed.
const LAUNCHERS: &[&str] = &["node", "dotenv", "dotenvx", "env-cmd"];

impl Framework {
    pub const ALL: [Self; 4] = [Self::Vitest, Self::Jest, Self::Mocha, Self::Node];

    /// As a manifest or an import names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Node => "node:test",
        }
    }

    /// The flags that watch, report, measure coverage, write snapshots or stop early. A trailing `*` stands for any
    /// ending, and a trailing `=` marks one that takes a value.
    fn dropped_flags(self) -> &'static str {
        match self {
            Self::Vitest => {
                "-w --watch --run --ui --open --coverage --no-coverage --coverage.enabled --coverage.all --coverage.*= \
                 -u --update --changed --reporter= --outputFile*= --bail= --allowOnly --passWithNoTests"
            }
            Self::Jest => {
                "--watch --watchAll --coverage --no-coverage --collectCoverage --collect-coverage --coverage*= \
                 --collectCoverageFrom= -u --updateSnapshot -o --onlyChanged -f --onlyFailures --changedSince= \
                 --lastCommit -b --bail --reporters= --testSequencer= --ci --randomize --passWithNoTests"
            }
            Self::Mocha => "-w --watch -b --bail -p --parallel -j= --jobs= --fail-zero",
            Self::Node => {
                "--watch --watch-path= --experimental-test-coverage --test-coverage-*= --test-reporter*= \
                 --test-update-snapshots --test-isolation= --experimental-test-isolation="
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Invocation {
    pub framework: Framework,
    /// Where it runs, from its package's folder.
    pub folder: Option<String>,
    pub variables: Vec<(String, String)>,
    /// Shell words, as are the arguments.
    program: Vec<String>,
    pub arguments: Vec<String>,
}

impl Invocation {
    /// The runner that a command's words start, if any. `exported` are assignments that came before it.
    pub fn find(exported: &[&str], words: &[&str], folder: Option<String>) -> Option<Self> {
        let start = words.iter().position(|word| !words::is_assignment(word))?;
        let (at, (framework, length)) =
            (start..words.len()).find_map(|at| Some((at, runner_at(&words[at..])?)))?;
        let is_one_of = |names: &[&str], at: usize| names.contains(&words::file_name(words[at]).as_str());
        let launcher = (start..at).find(|at| is_one_of(LAUNCHERS, *at)).unwrap_or(at);
        if launcher > start && !is_one_of(WRAPPERS, start) {
            return None;
        }

        let mut program = Vec::new();
        let mut variables = Vec::new();
        for word in exported.iter().chain(&words[..launcher]).filter(|word| words::is_assignment(word)) {
            let (name, value) = word.split_once('=')?;
            if name == "NODE_OPTIONS" {
                let value = unquote(value).replace("${NODE_OPTIONS}", "").replace("$NODE_OPTIONS", "");
                variables.push((name.to_owned(), value));
            } else if value.contains(['$', '`']) {
                program.push((*word).to_owned());
            } else {
                variables.push((name.to_owned(), unquote(value)));
            }
        }
        program.extend(words[launcher..at + length].iter().map(|word| (*word).to_owned()));
        let mut arguments = &words[at + length..];
        if framework == Framework::Vitest {
            arguments = match arguments {
                ["bench" | "typecheck" | "list", ..] => return None,
                ["run" | "watch" | "dev", rest @ ..] => rest,
                all => all,
            };
            program.push("run".to_owned());
        }
        Some(Self { framework, folder, variables, program, arguments: kept(framework, arguments) })
    }

    /// For a package whose scripts do not say how to start it.
    pub fn plain(framework: Framework, arguments: Vec<String>) -> Self {
        let program: &[&str] = match framework {
            Framework::Vitest => &["vitest", "run"],
            Framework::Jest => &["jest"],
            Framework::Mocha => &["mocha"],
            Framework::Node => &["node", "--test"],
        };
        let program = program.iter().map(|word| (*word).to_owned()).collect();
        Self { framework, folder: None, variables: Vec::new(), program, arguments }
    }

    /// The line for the shell, which hooks in the files of `harness`.
    pub fn command_line(&self, harness: &Path, request: &TestRequest) -> Result<String> {
        let file = |flag: &str, name: &str| -> Result<String> {
            let path = harness.join(name);
            let path = shlex::try_quote(path.to_str().context("the clone's path is not UTF-8")?)?;
            Ok(format!("{flag}={path}"))
        };
        let flag_if = |is_set: bool, flag: &'static str| if is_set { flag } else { "" };
        let stops = request.stop_at_first_failure;
        // The test that would close what another has opened may not be among them.
        let must_exit = request.only.is_some();
        let own = match self.framework {
            Framework::Vitest => format!(
                "--passWithNoTests --coverage.enabled=false --reporter=default {}",
                file("--reporter", "vitest-reporter.mjs")?
            ),
            Framework::Jest => format!(
                "--ci --passWithNoTests --coverage=false --watchAll=false --watchman=false --bail={} {} {} \
                 --reporters=default {}",
                u8::from(stops),
                flag_if(must_exit, "--forceExit"),
                file("--testSequencer", "jest-sequencer.cjs")?,
                file("--reporters", "jest-reporter.cjs")?
            ),
            Framework::Mocha => format!(
                "--no-parallel --no-watch {} {} {}",
                if stops { "--bail" } else { "--no-bail" },
                flag_if(must_exit, "--exit"),
                file("--require", "mocha.cjs")?
            ),
            Framework::Node => {
                format!(
                    "{} {}",
                    file("--require", "node-preload.cjs")?,
                    file("--test-reporter", "node-reporter.mjs")?
                )
            }
        };
        let (program, arguments) = (self.program.join(" "), self.arguments.join(" "));
        // Node takes no flag after a file. To the others, a later flag overrules an earlier one.
        Ok(match self.framework {
            Framework::Node => format!("{program} {own} {arguments}"),
            _ => format!("{program} {arguments} {own}"),
        })
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let words: Vec<String> =
            variables.chain(self.program.iter().chain(&self.arguments).cloned()).collect();
        formatter.write_str(&words.join(" "))
    }
}

/// The runner that these words begin with, and how many of them name it.
fn runner_at(words: &[&str]) -> Option<(Framework, usize)> {
    Some(match (words::file_name(words[0]).as_str(), &words[1..]) {
        ("vitest", _) => (Framework::Vitest, 1),
        ("jest", _) => (Framework::Jest, 1),
        ("react-scripts" | "craco" | "react-app-rewired", ["test", ..]) => (Framework::Jest, 2),
        ("mocha" | "_mocha" | "ts-mocha", _) => (Framework::Mocha, 1),
        ("node" | "tsx", arguments) if arguments.contains(&"--test") => (Framework::Node, 1),
        _ => return None,
    })
}

fn kept(framework: Framework, arguments: &[&str]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = arguments.iter().copied().filter(|word| *word != "--").peekable();
    while let Some(word) = rest.next() {
        let name = word.split('=').next().unwrap_or(word);
        let fits = |pattern: &&str| {
            let pattern = pattern.trim_end_matches('=');
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        let Some(pattern) = framework.dropped_flags().split_whitespace().find(fits) else {
            kept.push(word.to_owned());
            continue;
        };
        let is_value = |next: &&str| {
            let is_switch = ["true", "false"].contains(next) || next.parse::<u32>().is_ok();
            name == word && !next.starts_with('-') && (pattern.ends_with('=') || is_switch)
        };
        rest.next_if(is_value);
    }
    kept
}
