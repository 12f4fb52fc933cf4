//! Reads a package's scripts: which test runner they start, and what must happen before it.

use std::collections::BTreeMap;

use super::invocation::Invocation;
use super::words::{self, unquote};

/// Scripts may call each other in a circle.
const DEEPEST: usize = 8;

/// They judge or report, and make nothing that a test needs. The last few need a browser or a server.
#[rustfmt::skip]
const CHECKERS: &[&str] = &[
    "attw", "biome", "c8", "codecov", "coveralls", "cspell", "depcheck", "dprint", "dtslint", "echo", "eslint", "exit",
    "flow", "jshint", "knip", "markdownlint", "nyc", "oxfmt", "oxlint", "prettier", "publint", "semistandard",
    "size-limit", "standard", "stylelint", "svelte-check", "ts-standard", "tsd", "tslint", "vue-tsc", "xo",
    "cypress", "karma", "playwright",
];
const CHECKING_SCRIPTS: &[&str] =
    &["check", "fmt", "format", "lint", "prettier", "style", "typecheck", "types"];
/// After a known runner, these are taken to run more tests.
const OTHER_RUNNERS: &[&str] = &["ava", "jasmine", "node", "tap", "tape", "ts-node", "tsx", "uvu"];
const MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
#[rustfmt::skip]
const WORKSPACE_WORDS: &[&str] = &[
    "-r", "--recursive", "-F", "--filter", "-w", "-ws", "--workspace", "--workspaces", "workspace", "workspaces",
    "--prefix", "--cwd", "--dir", "-C",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Tests(Invocation),
    /// The tests of the workspaces, by their own scripts.
    Workspaces,
    /// A command line that is not known to be a mere check, such as a build.
    Other(String),
}

impl Step {
    pub fn may_run_tests(line: &str) -> bool {
        let words = words::of(line);
        program(&words).is_some_and(|(name, _)| OTHER_RUNNERS.contains(&name.as_str()))
    }
}

pub struct Scripts<'a>(pub &'a BTreeMap<String, String>);

impl Scripts<'_> {
    /// `None` if there is no such script, or only the one that `npm init` writes.
    pub fn get(&self, name: &str) -> Option<&str> {
        let line = self.0.get(name).map(|line| line.trim());
        line.filter(|line| !line.is_empty() && !line.contains("no test specified"))
    }

    /// The steps of a script and of its `pre` script, with those of the scripts that they call.
    pub fn steps(&self, name: &str) -> Vec<Step> {
        self.call(name, &[], &[], 0)
    }

    fn call(&self, name: &str, arguments: &[&str], variables: &[&str], depth: usize) -> Vec<Step> {
        let Some(line) = self.get(name).filter(|_| depth < DEEPEST) else { return Vec::new() };
        let mut steps = self.call(&format!("pre{name}"), &[], variables, depth + 1);
        let arguments = arguments.iter().copied().filter(|word| *word != "--");
        let line = [line].into_iter().chain(arguments).collect::<Vec<_>>().join(" ");
        steps.extend(self.read(&line, variables, depth + 1));
        let purpose = name.trim_start_matches("test:").split([':', '-']).next().unwrap_or(name);
        if CHECKING_SCRIPTS.contains(&purpose) {
            steps.retain(|step| !matches!(step, Step::Other(_)));
        }
        steps
    }

    fn read(&self, line: &str, variables: &[&str], depth: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut exported = variables.to_vec();
        let mut folder: Option<&str> = None;
        for command in words::commands(line) {
            let words = words::of(command);
            let Some((name, arguments)) = program(&words) else { continue };
            let before = &words[..words.len() - arguments.len() - 1];
            let own = before.iter().copied().filter(|word| words::is_assignment(word));
            let variables: Vec<&str> = exported.iter().copied().chain(own).collect();
            let invocation = Invocation::find(&exported, &words, folder.map(unquote));
            let mentions_tests = invocation.is_some() || arguments.iter().any(|word| word.contains("test"));
            if name == "export" {
                exported.extend(arguments);
            } else if name == "cd" {
                folder = arguments.first().copied();
            } else if delegates(&name, arguments, folder.is_some()) && mentions_tests {
                steps.push(Step::Workspaces);
            } else if let Some(calls) = self.calls(&name, arguments).filter(|_| folder.is_none()) {
                for (script, arguments) in calls {
                    steps.extend(self.call(&script, arguments, &variables, depth));
                }
            } else if let Some(invocation) = invocation {
                steps.push(Step::Tests(invocation));
            } else if !is_check(&name, arguments) {
                let moved = folder.map(|folder| format!("cd {folder} && ")).unwrap_or_default();
                let exported: String = exported.iter().map(|word| format!("export {word} && ")).collect();
                steps.push(Step::Other(format!("{moved}{exported}{command}")));
            }
        }
        steps
    }

    /// The scripts of this package that a command runs, each with its further arguments.
    fn calls<'a>(&self, program: &str, arguments: &'a [&'a str]) -> Option<Vec<(String, &'a [&'a str])>> {
        if ["run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently"].contains(&program) {
            let patterns = arguments.iter().map(|word| unquote(word));
            let named = patterns.flat_map(|pattern| {
                let prefixed =
                    |manager: &&str| pattern.strip_prefix(&format!("{manager}:")).map(str::to_owned);
                let pattern = MANAGERS.iter().find_map(prefixed).unwrap_or(pattern.clone());
                let start = pattern.trim_end_matches('*').to_owned();
                self.0
                    .keys()
                    .filter(move |name| **name == pattern || start != pattern && name.starts_with(&start))
            });
            return Some(named.map(|name| (name.clone(), &arguments[..0])).collect());
        }
        let is_manager =
            MANAGERS.contains(&program) || program == "node" && arguments.first() == Some(&"--run");
        if !is_manager || delegates(program, arguments, false) {
            return None;
        }
        let at = arguments
            .iter()
            .position(|word| !word.starts_with('-') && !["run", "run-script"].contains(word))?;
        let name = Some(unquote(arguments[at])).filter(|name| name != "t").unwrap_or("test".to_owned());
        self.0.contains_key(&name).then(|| vec![(name, &arguments[at + 1..])])
    }
}

/// The program that a command comes down to, and its arguments.
fn program<'a, 'b>(words: &'a [&'b str]) -> Option<(String, &'a [&'b str])> {
    let mut rest = words;
    loop {
        rest = match rest {
            [manager, "exec" | "dlx", rest @ ..] if MANAGERS.contains(manager) => rest,
            [manager, tool, ..] if MANAGERS.contains(manager) && CHECKERS.contains(tool) => &rest[1..],
            ["c8" | "nyc", wrapped @ ..] if wrapped.iter().any(|word| MANAGERS.contains(word)) => {
                &wrapped[wrapped.iter().position(|word| MANAGERS.contains(word))?..]
            }
            ["npx" | "cross-env" | "env", rest @ ..] => rest,
            [word, rest @ ..] if word.starts_with('-') || words::is_assignment(word) => rest,
            [name, rest @ ..] => return Some((words::file_name(name), rest)),
            [] => return None,
        }
    }
}

fn delegates(program: &str, arguments: &[&str], has_moved: bool) -> bool {
    let mut own = arguments.iter().take_while(|word| **word != "--");
    let names_workspaces = own.any(|word| WORKSPACE_WORDS.contains(&word.split('=').next().unwrap_or(word)));
    ["turbo", "lerna", "nx"].contains(&program)
        || MANAGERS.contains(&program) && (has_moved || names_workspaces)
}

fn is_check(program: &str, arguments: &[&str]) -> bool {
    CHECKERS.contains(&program) || program == "vitest" || arguments.contains(&"--noEmit")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(scripts: &[(&str, &str)]) -> Vec<String> {
        let scripts = scripts.iter().map(|(name, line)| (name.to_string(), line.to_string()));
        let describe = |step| match step {
            Step::Tests(invocation) => format!("tests: {invocation}"),
            Step::Workspaces => "workspaces".to_owned(),
            Step::Other(line) => line,
        };
        Scripts(&scripts.collect()).steps("test").into_iter().map(describe).collect()
    }

    #[test]
    fn the_runner_is_found_without_its_wrappers() {
        for (line, found) in [
            ("c8 --reporter=lcov mocha -R dot 'test/**/*.js'", "mocha -R dot 'test/**/*.js'"),
            (
                "eslint . && tsc --noEmit && vitest --watch --coverage --project unit",
                "vitest run --project unit",
            ),
            (
                "cross-env A=\"b c\" npx jest --watchAll --bail 1 -u --env=node | tee log",
                "A=b c jest --env=node",
            ),
            (
                "node --no-warnings node_modules/jest/bin/jest.js",
                "node --no-warnings node_modules/jest/bin/jest.js",
            ),
            (
                "nyc node --import tsx --test --test-reporter spec a/*.ts > log",
                "node --import tsx --test a/*.ts",
            ),
            ("export TZ=UTC; dotenv -e .env.test -- mocha || true", "TZ=UTC dotenv -e .env.test -- mocha"),
            ("react-scripts test --coverage", "react-scripts test"),
            ("prettier --check jest && yarn jest", "jest"),
        ] {
            assert_eq!(steps(&[("test", line)]), [format!("tests: {found}")], "{line}");
        }
    }

    #[test]
    fn called_scripts_are_followed_and_only_their_checks_are_dropped() {
        let scripts = [
            ("pretest", "npm run lint && pnpm build"),
            ("lint", "node scripts/lint.js"),
            ("build", "rm -rf lib && tsc"),
            ("test", "A=1 npm run mocha -- --grep x && run-s test:* && npm test"),
            ("mocha", "mocha lib"),
            ("test:all", "pnpm -r test"),
        ];
        assert_eq!(
            steps(&scripts)[..4],
            ["rm -rf lib", "tsc", "tests: A=1 mocha lib --grep x", "workspaces"]
        );
        assert_eq!(steps(&[("test", "vitest bench && rm -rf .cache/jest")]), ["rm -rf .cache/jest"]);
        assert!(steps(&[("test", "echo \"Error: no test specified\" && exit 1")]).is_empty());
    }
}
