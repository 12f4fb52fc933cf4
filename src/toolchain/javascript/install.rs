//! Installs exactly what the lock says. The packages' own scripts run only where the tests need them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::JavaScript;
use super::install_failure::{Cause, reach_registry};
use super::node::Node;
use super::project::{Manager, Package};
use crate::base::failure::problem;
use crate::base::process::{Cmd, Output, Status};
use crate::base::text;
use crate::toolchain::timeouts::Timeouts;
use crate::toolchain::{Access, Installed, TestRun, Workaround, setup};

/// What the package managers read, in whichever folder it lies.
#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml", "pnpm-workspace.yaml",
    ".pnpmfile.cjs", ".pnpmfile.mjs", "yarn.lock", ".yarnrc", ".yarnrc.yml",
];

/// Patches to packages, packed packages, and a schema from which a client is generated into `node_modules`.
const MANIFEST_ENDINGS: &[&str] = &[".patch", ".tgz", ".prisma"];

/// An edit to one of these does not run the owner's `setup` again, or each mutant would.
const READ_BY_NO_SETUP: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "md"];

/// A script that only starts one of these sets up git hooks, which a clone has no use for.
const HOOK_INSTALLERS: &[&str] = &["husky", "lefthook", "simple-git-hooks"];

pub struct LastInstall {
    inputs: Inputs,
    /// Names the edits that the owner's `setup` has seen. `None` until it has worked.
    setup_inputs: Option<String>,
    installed: Installed,
    with_install_scripts: BTreeSet<String>,
}

#[derive(PartialEq)]
struct Inputs {
    workarounds: Vec<Workaround>,
    /// Names the work tree's edits to the files that decide the install, if it has any.
    edits: Option<String>,
}

impl JavaScript {
    pub(super) fn ensure_installed(&self) -> Result<Installed> {
        let checkout = &self.context.checkout;
        let differing = checkout.differing()?;
        let edits_to = |is_wanted: &dyn Fn(&str) -> bool| {
            checkout
                .fingerprint(&differing.iter().filter(|path| is_wanted(path)).cloned().collect::<Vec<_>>())
        };
        let copied = self.project.copied_folders();
        let is_input = |path: &str| {
            path.starts_with(&self.project.install_folder) && decides_install(path)
                || copied.iter().any(|source| Path::new(path).starts_with(source))
        };
        let inputs = Inputs { workarounds: self.workarounds.borrow().clone(), edits: edits_to(&is_input)? };
        let mut last = match self.last_install.take() {
            Some(last) if last.inputs == inputs => last,
            _ => checkout.installing(|| self.install_anew(inputs))?,
        };
        let is_read = |path: &str| path.rsplit('.').next().is_none_or(|end| !READ_BY_NO_SETUP.contains(&end));
        let setup_inputs = Some(edits_to(&is_read)?.unwrap_or_default());
        if last.setup_inputs != setup_inputs {
            setup::run(&self.context, |command| self.in_environment(command))?;
            last.setup_inputs = setup_inputs;
        }
        let installed = last.installed.clone();
        self.last_install.replace(Some(last));
        Ok(installed)
    }

    fn install_anew(&self, inputs: Inputs) -> Result<LastInstall> {
        self.install_failure.take();
        let mismatch = match self.project.root().manifest.raw["engines"]["node"].as_str() {
            Some(range) => Node::find()?.mismatch(range)?,
            None => None,
        };
        let declares_packages = |package: &Package| package.manifest.all_dependencies().next().is_some();
        // Yarn runs no script in a project that it has not installed.
        let is_needed = inputs.edits.is_some()
            || self.project.manager == Manager::YarnBerry
            || self.project.packages.len() > 1
            || self.project.install_folder != self.project.root().folder
            || declares_packages(self.project.root());
        self.remove_node_modules()?;
        if is_needed {
            self.install_packages(&inputs, mismatch.as_deref())?;
        }
        let inventory = self.inventory();
        let with_install_scripts: BTreeSet<String> =
            inventory.install_scripts.into_iter().map(|(name, _)| name).collect();
        for workaround in &inputs.workarounds {
            // A script that a change brings along is never run.
            if let Workaround::InstallScripts { packages } = workaround {
                self.run_scripts_of(&(&with_install_scripts & &packages.iter().cloned().collect()))?;
            }
        }
        let failed_script = self.run_own_scripts()?;
        if let Some(failure) = failed_script.as_ref().filter(|_| inputs.edits.is_some()) {
            return Err(problem(failure, "make the project's install work with this change"));
        }
        let versions = |versions: BTreeSet<String>| Vec::from_iter(versions).join(" ");
        let installed = Installed {
            packages: inventory.versions.into_iter().map(|(name, all)| (name, versions(all))).collect(),
            from_elsewhere: BTreeSet::new(),
            workarounds: inputs.workarounds.clone(),
            shortfall: mismatch.or(failed_script.map(|failure| text::one_line(&failure, 300))),
        };
        Ok(LastInstall { inputs, setup_inputs: None, installed, with_install_scripts })
    }

    /// A manager would keep what an earlier install's scripts built or patched, and with no lock also its versions.
    fn remove_node_modules(&self) -> Result<()> {
        let checkout = &self.context.checkout;
        let packages = self.project.packages.iter().map(|package| &package.folder);
        for folder in packages.chain([&self.project.install_folder]) {
            let modules = format!("{folder}node_modules/");
            if !checkout.files()?.iter().any(|path| path.starts_with(&modules)) {
                // git follows no link that the repository's code may have put in the way.
                checkout.git.local(["clean", "-ffdxq", "--", modules.trim_end_matches('/')]).succeed()?;
            }
        }
        Ok(())
    }

    fn install_packages(&self, inputs: &Inputs, mismatch: Option<&str>) -> Result<()> {
        let checkout = &self.context.checkout;
        let has = |wanted: fn(&Workaround) -> bool| inputs.workarounds.iter().any(wanted);
        let is_frozen =
            self.project.lock.is_some() && !has(|one| matches!(one, Workaround::StaleLock { .. }));
        let mut arguments = self.install_arguments(is_frozen);
        arguments.extend(has(|one| *one == Workaround::LegacyPeers).then_some("--legacy-peer-deps"));
        let line = format!("{} {}", self.project.manager.program(), arguments.join(" "));
        let command = self.manager(Access::Install)?.args(arguments);
        let command = match self.project.manager {
            // Under CI it is frozen by default.
            Manager::YarnBerry if !is_frozen => command.env("YARN_ENABLE_IMMUTABLE_INSTALLS", "false"),
            _ => command,
        };

        let manifests: Vec<String> =
            checkout.files()?.iter().filter(|path| decides_install(path)).cloned().collect();
        let key = format!("{line} {:?} {}", checkout.fingerprint(&manifests)?, Node::find()?.stamp()?);
        let output =
            self.keeping_lock(|| Timeouts::of(&self.context, &[&key]).run_once(|| reach_registry(&command)))?;
        if output.success() {
            return Ok(());
        }
        let message = format!("`{line}` {}", output.complaint());
        if output.status == Status::TimedOut {
            return Err(problem(message, Timeouts::HINT));
        }
        let cause = Cause::of(&output.log());
        self.install_failure.set(Some(cause));
        Err(problem(message, mismatch.filter(|_| cause == Cause::Other).unwrap_or(cause.hint())))
    }

    fn install_arguments(&self, is_frozen: bool) -> Vec<&'static str> {
        let has_lock = self.project.lock.is_some();
        let is_yarn_2 =
            || self.manager_release().is_ok_and(|release| release.is_some_and(|it| it.starts_with("2.")));
        match self.project.manager {
            Manager::Npm if is_frozen => vec!["ci", "--ignore-scripts", "--prefer-offline"],
            // With the lock unread, it would give up the versions that still fit.
            Manager::Npm if has_lock => vec!["install", "--ignore-scripts"],
            Manager::Npm => vec!["install", "--ignore-scripts", "--no-package-lock"],
            Manager::Pnpm if is_frozen => vec!["install", "--frozen-lockfile", "--ignore-scripts"],
            Manager::Pnpm => vec!["install", "--no-frozen-lockfile", "--ignore-scripts"],
            Manager::YarnClassic if is_frozen => vec!["install", "--frozen-lockfile", "--ignore-scripts"],
            Manager::YarnClassic => vec!["install", "--pure-lockfile", "--ignore-scripts"],
            Manager::YarnBerry => {
                let no_scripts = if is_yarn_2() { "--skip-builds" } else { "--mode=skip-build" };
                ["install", no_scripts].into_iter().chain(is_frozen.then_some("--immutable")).collect()
            }
        }
    }

    /// What a manager writes into the lock must be no part of a change, nor be taken for the project's pins.
    fn keeping_lock(&self, install: impl FnOnce() -> Result<Output>) -> Result<Output> {
        let checkout = &self.context.checkout;
        let Some(lock) = &self.project.lock else { return install() };
        let before = checkout.read_bytes(lock)?;
        let output = install();
        if let Some(before) = before
            && checkout.read_bytes(lock)?.as_ref() != Some(&before)
        {
            checkout.write_bytes(lock, &before)?;
        }
        output
    }

    /// It happens apart from the download, so that no script sees a login.
    fn run_scripts_of(&self, packages: &BTreeSet<String>) -> Result<()> {
        if packages.is_empty() {
            return Ok(());
        }
        let rebuild = match self.project.manager {
            Manager::Pnpm => self.manager_without_logins(Access::Install)?.args(["rebuild", "--recursive"]),
            // Yarn lays packages out as npm does, and cannot build them without the registry's settings.
            _ => {
                let npm = self.context.without_logins().command(Node::find()?.npm()?, Access::Install, &[]);
                let folder = self.context.checkout.root().join(&self.project.install_folder);
                self.with_manager(npm)?.cwd(folder).arg("rebuild")
            }
        };
        let rebuild = rebuild.arg("--").args(packages);
        let output = rebuild.run()?;
        if output.success() {
            return Ok(());
        }
        Err(problem(
            format!("`{rebuild}` {}", output.complaint()),
            "install what that package needs to build",
        ))
    }

    /// The project's own scripts patch packages and generate code. Returns how one failed, if that matters.
    fn run_own_scripts(&self) -> Result<Option<String>> {
        // Workspaces go first, as in npm.
        for package in self.project.packages.iter().rev() {
            for name in ["postinstall", "prepare"] {
                if package.manifest.script(name).is_none_or(only_installs_hooks) {
                    continue;
                }
                let output = self.own_script(package, name, Access::Install)?.run()?;
                // `prepare` often needs the owner's git. If the tests need what it builds, they will say so.
                if !output.success() && name == "postinstall" {
                    return Ok(Some(format!(
                        "the script `{name}` of {}package.json {}",
                        package.folder,
                        output.complaint()
                    )));
                }
            }
        }
        Ok(None)
    }

    /// One of a package's scripts, run by the package manager.
    pub(super) fn own_script(&self, package: &Package, name: &str, access: Access) -> Result<Cmd> {
        let folder = self.context.checkout.root().join(&package.folder);
        Ok(self
            .manager_without_logins(access)?
            .cwd(folder)
            .envs([("HUSKY", "0"), ("CI", "true")])
            .args(["run", name]))
    }

    /// With no run, the install failed.
    pub(super) fn proposals(&self, run: Option<&TestRun>) -> Vec<Workaround> {
        if run.is_some() {
            let last = self.last_install.borrow();
            let packages: Vec<String> =
                last.iter().flat_map(|last| last.with_install_scripts.clone()).collect();
            return Vec::from_iter((!packages.is_empty()).then_some(Workaround::InstallScripts { packages }));
        }
        let stale_lock = self.project.lock.clone().map(|file| Workaround::StaleLock { file });
        let legacy_peers = (self.project.manager == Manager::Npm).then_some(Workaround::LegacyPeers);
        match self.install_failure.get() {
            // A lock that was made without the peers looks stale.
            Some(Cause::StaleLock) => legacy_peers.into_iter().chain(stale_lock).collect(),
            Some(Cause::PeerConflict) => Vec::from_iter(legacy_peers),
            _ => Vec::new(),
        }
    }
}

fn decides_install(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    MANIFESTS.contains(&name)
        || MANIFEST_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || path.split('/').any(|folder| folder == ".yarn")
}

fn only_installs_hooks(script: &str) -> bool {
    let program = script.split_whitespace().find(|word| *word != "npx");
    program.is_some_and(|program| HOOK_INSTALLERS.contains(&program)) && !script.contains(['&', ';'])
}
