//! The project's package manager, at the version that it names or that its lock needs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::JavaScript;
use super::install_failure::NPM_PATIENCE;
use super::node::{Node, script_name};
use super::project::Manager;
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::Access;

/// For each format of its lock, a release that reads it and leaves it as it is. The first is for any other.
const PNPM: &[(&str, &str)] = &[("9.", "10.34.10"), ("6.", "8.15.9"), ("5.4", "7.33.7"), ("5.", "6.35.1")];
const YARN_BERRY: &[(&str, &str)] =
    &[("10", "4.19.0"), ("8", "4.9.4"), ("6", "3.8.7"), ("5", "3.1.1"), ("4", "2.4.2")];
const YARN_CLASSIC: &str = "1.22.22";

impl JavaScript {
    /// The package manager in the sandbox, in the folder of the lock. Only an install gets the registries' logins.
    pub(super) fn manager(&self, access: Access) -> Result<Cmd> {
        let command = self.manager_without_logins(access)?;
        if access != Access::Install {
            return Ok(command);
        }
        let registries = self.registries()?;
        // The project's file wins over the owner's, so its variables must hold the owner's logins.
        let logins = self.login_variables().into_iter();
        let logins =
            logins.map(|(name, key)| (name, key.and_then(|key| registries.login(&key)).unwrap_or_default()));
        registries.grant(command.envs(logins), self.project.manager, &self.context)
    }

    /// For when it runs the scripts of a package.
    pub(super) fn manager_without_logins(&self, access: Access) -> Result<Cmd> {
        let program = match self.manager_bin()? {
            Some(bin) => bin.join(script_name(self.project.manager.program())),
            None => Node::find()?.npm()?,
        };
        let command = self.with_manager(self.context.without_logins().command(program, access, &[]))?;
        let command = command.cwd(self.context.checkout.root().join(&self.project.install_folder));
        let command = self.ignoring_closed_settings(command, access)?;
        Ok(if access == Access::Install {
            self.with_timeouts(self.with_package_cache(command))
        } else {
            command
        })
    }

    fn ignoring_closed_settings(&self, command: Cmd, access: Access) -> Result<Cmd> {
        if !matches!(self.project.manager, Manager::YarnClassic | Manager::YarnBerry) {
            return Ok(command);
        }
        let script = self.context.scratch().join("closed_settings.cjs");
        // The repository's code could have put a link there.
        let _ = fs_err::remove_file(&script);
        fs_err::write(&script, include_str!("closed_settings.cjs"))?;
        let given = self.context.variable("NODE_OPTIONS").filter(|_| access != Access::Isolated);
        let options = format!("--require {} {}", serde_json::to_string(&script)?, given.unwrap_or_default());
        Ok(command.env("NODE_OPTIONS", options))
    }

    /// Lets a command start Node and the package manager, as a project's scripts do.
    pub(super) fn with_manager(&self, command: Cmd) -> Result<Cmd> {
        let mut command = self.with_node(command)?.env("npm_config_update_notifier", "false");
        if let Some(bin) = self.manager_bin()? {
            command = command.prepend_path(&bin);
        }
        // Yarn does not start if its settings name a variable that is not set.
        let unset = self.login_variables().into_keys().filter(|name| self.context.variable(name).is_none());
        command = command.envs(unset.map(|name| (name, "")));
        Ok(match self.project.manager {
            Manager::Npm => command,
            // It would install again before a script, and fetch another version of itself.
            Manager::Pnpm => pnpm_settings(
                command,
                &[("verify_deps_before_run", "false"), ("manage_package_manager_versions", "false")],
            ),
            Manager::YarnClassic => {
                command.envs([("YARN_IGNORE_ENGINES", "true"), ("YARN_DISABLE_SELF_UPDATE_CHECK", "true")])
            }
            // Under Plug'n'Play, only a program that Yarn starts finds the packages. The lock is the same for both.
            Manager::YarnBerry => {
                command.envs([("YARN_NODE_LINKER", "node-modules"), ("YARN_ENABLE_TELEMETRY", "0")])
            }
        })
    }

    /// So that a registry that does not answer is an outage within two minutes.
    fn with_timeouts(&self, command: Cmd) -> Cmd {
        match self.project.manager {
            Manager::Npm | Manager::Pnpm => pnpm_settings(command, &NPM_PATIENCE),
            // It always tries five times.
            Manager::YarnClassic => command.env("YARN_NETWORK_TIMEOUT", "20000"),
            Manager::YarnBerry => command.envs([("YARN_HTTP_TIMEOUT", "50000"), ("YARN_HTTP_RETRY", "1")]),
        }
    }

    fn login_variables(&self) -> BTreeMap<String, Option<String>> {
        let read = |name| self.context.checkout.read_lossy(&format!("{}{name}", self.project.install_folder));
        let names = [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"];
        let [npmrc, others @ ..] = names.map(|name| read(name).ok().flatten().unwrap_or_default());
        login_variables(&npmrc, &others.join("\n"))
    }

    fn with_package_cache(&self, command: Cmd) -> Cmd {
        let cache = self.context.package_cache();
        let command = command.env("npm_config_cache", cache.join("npm")).env("CI", "true");
        match self.project.manager {
            Manager::Npm => command.envs([("npm_config_audit", "false"), ("npm_config_fund", "false")]),
            Manager::Pnpm => {
                let (store, documents) = (cache.join("pnpm"), cache.join("pnpm-cache"));
                let settings = [
                    ("store_dir", &*store.to_string_lossy()),
                    ("cache_dir", &*documents.to_string_lossy()),
                    // Through a hard link, a test could write to the store.
                    ("package_import_method", "clone-or-copy"),
                ];
                // pnpm 12 locks its store there, or else in `/tmp`, which the sandbox keeps from it.
                pnpm_settings(command, &settings).env("XDG_RUNTIME_DIR", &cache)
            }
            Manager::YarnClassic => command.env("YARN_CACHE_FOLDER", cache.join("yarn")),
            Manager::YarnBerry => command.env("YARN_GLOBAL_FOLDER", cache.join("berry")),
        }
    }

    /// `None` for the npm that comes with Node.
    pub(super) fn manager_release(&self) -> Result<Option<&str>> {
        if let Some(named) = &self.project.manager_version {
            return Ok(Some(named));
        }
        Ok(match self.project.manager {
            Manager::Npm => None,
            Manager::Pnpm => Some(self.fitting_lock(PNPM, "lockfileVersion:")?),
            Manager::YarnClassic => Some(YARN_CLASSIC),
            Manager::YarnBerry => Some(self.fitting_lock(YARN_BERRY, "version:")?),
        })
    }

    fn manager_bin(&self) -> Result<Option<PathBuf>> {
        let Some(release) = self.manager_release()? else { return Ok(None) };
        let manager = self.project.manager;
        let package = if manager == Manager::YarnBerry { "@yarnpkg/cli-dist" } else { manager.program() };
        Ok(Some(self.tools.get(manager.program(), &[&format!("{package}@{release}")])?.join(".bin")))
    }

    fn fitting_lock(&self, releases: &[(&str, &'static str)], key: &str) -> Result<&'static str> {
        let lock = self.project.lock.as_ref().map(|lock| self.context.checkout.read_lossy(lock));
        Ok(release_for(&lock.transpose()?.flatten().unwrap_or_default(), key, releases))
    }
}

/// The variables from which a project's settings take logins, each with the key of its login.
/// One has a key only if a single line of `.npmrc` names it, as its whole value. Else it could reach another server.
fn login_variables(npmrc: &str, others: &str) -> BTreeMap<String, Option<String>> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        let name = "[A-Z0-9_]*(?:TOKEN|AUTH|PASSWORD|SECRET|KEY)[A-Z0-9_]*";
        Regex::new(&format!(r#"([^ \t\r\n=]+) *(?:=|: ) *["']?\$\{{({name})\}}"#)).expect("valid")
    });
    let settings = format!("{npmrc}\n{others}");
    let variable = |found: Captures| {
        let is_line = |line: &str| line.trim().trim_end_matches(['"', '\'']) == &found[0];
        let is_whole_line = text::without_bom(npmrc).lines().any(is_line);
        let is_named_once = settings.matches(&format!("${{{}", &found[2])).count() == 1;
        (found[2].to_owned(), (is_named_once && is_whole_line).then(|| found[1].to_owned()))
    };
    LOGIN.captures_iter(text::without_bom(&settings)).map(variable).collect()
}

fn release_for(lock: &str, key: &str, releases: &[(&str, &'static str)]) -> &'static str {
    let format = lock.lines().find_map(|line| line.trim_start_matches(['\u{feff}', ' ']).strip_prefix(key));
    let format = format.unwrap_or_default().trim_matches([' ', '\'', '"']);
    releases.iter().find(|(start, _)| format.starts_with(start)).unwrap_or(&releases[0]).1
}

/// pnpm reads one prefix up to version 10, and another from 11 on.
fn pnpm_settings(command: Cmd, settings: &[(&str, &str)]) -> Cmd {
    ["npm_config_", "pnpm_config_"].iter().fold(command, |command, prefix| {
        command.envs(settings.iter().map(|(name, value)| (format!("{prefix}{name}"), value)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_gets_a_login_only_if_one_key_names_it() {
        let settings = "//a.invalid/:_authToken=${A_TOKEN}\n//b.invalid/:_authToken=${B_TOKEN}\n\
                        registry=https://c.invalid/${B_TOKEN}\n//d.invalid/:_auth=${HTTPS_PROXY}\n";
        let found = Vec::from_iter(login_variables(settings, ""));
        assert_eq!(
            found,
            [("A_TOKEN".into(), Some("//a.invalid/:_authToken".into())), ("B_TOKEN".into(), None)]
        );
        let login = "//a.invalid/:_authToken=${A_TOKEN}";
        let in_an_address = format!("@x:registry=https://other.invalid/a {login}");
        for (npmrc, others) in [(in_an_address.as_str(), ""), ("", login), (login, "registry ${A_TOKEN}")] {
            assert_eq!(login_variables(npmrc, others)["A_TOKEN"], None, "{npmrc} {others}");
        }
    }

    #[test]
    fn the_format_of_a_lock_chooses_the_release() {
        let pnpm = |lock| release_for(lock, "lockfileVersion:", PNPM);
        assert_eq!(pnpm("\u{feff}lockfileVersion: '6.0'\r\n"), "8.15.9");
        assert_eq!(pnpm("lockfileVersion: 5.4\n"), "7.33.7");
        assert_eq!(pnpm(""), PNPM[0].1);
        let berry = "# generated\n\n__metadata:\n  version: 6\n\n\"a@npm:8\":\n  version: 8.0.0\n";
        assert_eq!(release_for(berry, "version:", YARN_BERRY), "3.8.7");
    }
}
