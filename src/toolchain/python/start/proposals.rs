//! Proposes workarounds for what stopped an install or a suite. The baseline tries them and keeps what helps.

use anyhow::Result;
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

use super::install_failure::{Cause, Culprit, InstallFailure};
use super::{diagnosis, example_variables, other_requirements};
use crate::base::failure::Failure;
use crate::toolchain::folder::folders_above;
use crate::toolchain::python::Python;
use crate::toolchain::python::interpreter::{Interpreter, NEWEST_MINOR, OLDEST_MINOR};
use crate::toolchain::python::tools::reach_index;
use crate::toolchain::{TestRun, Workaround};

/// Workarounds that are tried together.
type Proposal = Vec<Workaround>;

impl Python {
    /// Best first. `run` is `None` if the install failed.
    pub(in crate::toolchain::python) fn proposals(&self, run: Option<&TestRun>) -> Result<Vec<Proposal>> {
        let failure = self.install_failure.borrow().clone();
        let Some(run) = run else {
            return failure.map_or(Ok(Vec::new()), |failure| self.for_install(&failure, true));
        };
        let mut errors = diagnosis::errors(run);
        errors.retain(|error| !diagnosis::is_assertion(error));
        if errors.is_empty() {
            return Ok(Vec::new());
        }
        let mut proposals = self.import_paths(&errors)?;
        let has_moved_on = errors.iter().any(|error| diagnosis::suggests_other_releases(error));
        if run.lacks_package {
            proposals.extend(self.updated_lock());
        }
        // The install went on without a group or a lock.
        if let Some(failure) = failure.filter(|_| run.lacks_package || has_moved_on) {
            proposals.extend(self.for_install(&failure, false)?);
        }
        proposals.extend(self.example_variables()?);
        if errors.iter().any(|error| diagnosis::suggests_newer_python(error)) {
            proposals.extend(self.newer_python()?);
        }
        if has_moved_on {
            proposals.extend(self.as_it_was()?);
        }
        Ok(proposals)
    }

    /// `is_essential` is false for a package that only a group or a lock asks for.
    fn for_install(&self, failure: &InstallFailure, is_essential: bool) -> Result<Vec<Proposal>> {
        let Some(culprit) = &failure.culprit else {
            return match failure.cause {
                Cause::TimedOut => Ok(Vec::new()),
                Cause::OwnBuild => self.as_it_was(),
                _ => Ok(self.updated_lock().into_iter().chain(self.without_condas_folders()?).collect()),
            };
        };
        let package = culprit.name.clone();
        let reason = failure.reason();
        let is_locked = self.project.lock.is_some();
        let override_with = |versions| {
            vec![Workaround::Override { package: package.clone(), versions, reason: reason.clone() }]
        };
        if failure.cause == Cause::Conflict {
            return Ok(culprit.range.clone().filter(|_| !is_locked).map(override_with).into_iter().collect());
        }
        let python = match failure.cause {
            Cause::NotOnIndex => None,
            _ => self.python_with_wheel(culprit, is_essential)?,
        };
        let python = python.map(|version| vec![Workaround::Python { version, reason: reason.clone() }]);
        let nearest = if is_locked { None } else { self.nearest_wheel(culprit)?.map(override_with) };
        // Another Python keeps every pin, but is too much of a change for the sake of one tool.
        let ordered = if is_essential { [python, nearest] } else { [nearest, python] };
        let mut proposals: Vec<Proposal> = ordered.into_iter().flatten().collect();
        if failure.cause == Cause::Build && proposals.is_empty() {
            // Today's build tools refuse many an old source package.
            proposals.extend(self.as_it_was()?.into_iter().take(1));
        }
        proposals.push(vec![Workaround::Omit { package, reason }]);
        Ok(proposals)
    }

    fn updated_lock(&self) -> Option<Proposal> {
        self.project.lock.clone().map(|file| vec![Workaround::StaleLock { file }])
    }

    fn without_condas_folders(&self) -> Result<Option<Proposal>> {
        let mut packages = Vec::new();
        for file in &self.project.requirement_files {
            let bytes = self.context.checkout.read_bytes(&format!("{}{file}", self.project.prefix))?;
            packages.extend(other_requirements::built_by_conda(
                &encoding_rs::UTF_8.decode(&bytes.unwrap_or_default()).0,
            ));
        }
        Ok((!packages.is_empty()).then(|| vec![Workaround::FromIndex { packages }]))
    }

    /// The other Pythons that the project allows, the nearest first. There are none if the owner chose one.
    fn other_minors(&self) -> Result<Vec<u64>> {
        let current = self.interpreter()?.minor();
        let mut minors: Vec<u64> = (OLDEST_MINOR..=NEWEST_MINOR).collect();
        minors.retain(|&minor| {
            minor != current && self.context.settings.python.is_none() && self.project.allows_minor(minor)
        });
        minors.sort_by_key(|minor| minor.abs_diff(current));
        Ok(minors)
    }

    fn is_installed(&self, minor: u64) -> Result<bool> {
        Interpreter::is_installed(&self.tools, &format!("3.{minor}"))
    }

    /// One that is installed, or else one that uv can download.
    fn python_with_wheel(&self, culprit: &Culprit, may_download: bool) -> Result<Option<String>> {
        let Some(version) = &culprit.version else { return Ok(None) };
        let requirement = format!("{}=={version}", culprit.name);
        let mut to_download = None;
        for minor in self.other_minors()? {
            if self.find_wheel(&requirement, &format!("--python-version=3.{minor}"))?.is_none() {
                continue;
            }
            if self.is_installed(minor)? {
                return Ok(Some(format!("3.{minor}")));
            }
            to_download.get_or_insert(format!("3.{minor}"));
        }
        let Some(version) = to_download.filter(|_| may_download) else { return Ok(None) };
        match Interpreter::choose(&self.tools, std::slice::from_ref(&version)) {
            Ok(_) => Ok(Some(version)),
            Err(error) if error.is_interruption() => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The closest release that needs no build, such as `==1.1.3`. A later one goes first.
    fn nearest_wheel(&self, culprit: &Culprit) -> Result<Option<String>> {
        let Culprit { name, version: Some(version), .. } = culprit else { return Ok(None) };
        // `1.2+cpu` is a build of 1.2 from another index.
        let version = version.split('+').next().unwrap_or(version);
        match self.find_wheel(&format!("{name}>={version}"), "--resolution=lowest")? {
            Some(later) => Ok(Some(later)),
            None => self.find_wheel(&format!("{name}<{version}"), "--resolution=highest"),
        }
    }

    /// Asks the index, and builds nothing.
    fn find_wheel(&self, requirement: &str, option: &str) -> Result<Option<String>> {
        let flags = ["--no-deps", "--no-header", "--no-annotate", "--only-binary=:all:", option, "--python"];
        let compile = self.uv(["pip", "compile", "-"])?.args(flags).arg(&self.interpreter()?.path);
        let output = reach_index(&compile.stdin(requirement))?;
        let version = output.stdout_text().trim().split_once("==").map(|(_, version)| format!("=={version}"));
        Ok(version.filter(|_| output.success()))
    }

    fn newer_python(&self) -> Result<Option<Proposal>> {
        let current = self.interpreter()?.minor();
        for minor in self.other_minors()?.into_iter().filter(|&minor| minor > current) {
            if self.is_installed(minor)? {
                let reason = format!("the code does not load on Python 3.{current}");
                return Ok(Some(vec![Workaround::Python { version: format!("3.{minor}"), reason }]));
            }
        }
        Ok(None)
    }

    /// The releases and the Python of the day on which the owner last committed, and last changed the dependencies.
    fn as_it_was(&self) -> Result<Vec<Proposal>> {
        let checkout = &self.context.checkout;
        let mut days = Vec::from_iter(checkout.last_day_of_work(&[])?);
        let manifests = self.manifests()?;
        if !manifests.is_empty() {
            days.extend(checkout.last_day_of_work(&manifests)?);
        }
        days.dedup();
        let yesterday = ZonedDateTime::now().date() - 1.day();
        let is_resolved_anew = self.project.lock.is_none() && self.context.settings.exclude_newer.is_none();
        let mut proposals = Vec::new();
        for day in days.into_iter().filter(|day| *day < yesterday) {
            let releases = is_resolved_anew.then_some(Workaround::ReleasesAsOf(day));
            let proposal: Proposal = releases.into_iter().chain(self.python_of(day)?).collect();
            if !proposal.is_empty() {
                proposals.push(proposal);
            }
        }
        Ok(proposals)
    }

    /// An installed Python that the packages of that day have wheels for, if the current one is too new.
    fn python_of(&self, day: Date) -> Result<Option<Workaround>> {
        let current = self.interpreter()?.minor();
        let newest = newest_minor_on(day);
        for minor in self.other_minors()?.into_iter().filter(|&minor| minor <= newest && current > newest) {
            if self.is_installed(minor)? {
                let reason = format!("the project is older than Python 3.{current}");
                return Ok(Some(Workaround::Python { version: format!("3.{minor}"), reason }));
            }
        }
        Ok(None)
    }

    fn example_variables(&self) -> Result<Vec<Proposal>> {
        if !example_variables::are_safe(&self.context) {
            return Ok(Vec::new());
        }
        let checkout = &self.context.checkout;
        let tracked = checkout.files()?;
        let own = self.own_files()?;
        let is_example = |path: &&&str| {
            path.rsplit('/').next().is_some_and(|name| example_variables::FILES.contains(&name))
        };
        let below = own.iter().filter(is_example).map(|path| format!("{}{path}", self.project.prefix));
        let mut paths = folders_above(&self.project.prefix)
            .flat_map(|folder| example_variables::FILES.iter().map(move |name| format!("{folder}{name}")))
            .chain(below);
        let Some(file) = paths.find(|path| tracked.contains(path)) else { return Ok(Vec::new()) };
        let variables = example_variables::parse(&checkout.read_lossy(&file)?.unwrap_or_default(), false);
        let with = |fills_blanks| vec![Workaround::ExampleVariables { file: file.clone(), fills_blanks }];
        let as_written = (!variables.is_empty()).then(|| with(false));
        let filled = variables.values().any(String::is_empty).then(|| with(true));
        Ok(as_written.into_iter().chain(filled).collect())
    }

    fn import_paths(&self, errors: &[String]) -> Result<Vec<Proposal>> {
        let files = self.own_files()?;
        let modules = errors.iter().filter_map(|error| diagnosis::missing_module(error));
        let folders = modules.filter_map(|module| diagnosis::folder_with_module(module, &files));
        let on_path = |folder| Workaround::ImportPath { folder: format!("{}{folder}", self.project.prefix) };
        Ok(folders.map(|folder| vec![on_path(folder)]).collect())
    }
}

/// Python 3.8 came out in October 2019, and one follows each year. Packages catch up by the new year.
fn newest_minor_on(day: Date) -> u64 {
    8 + u64::try_from(day.year() - 2020).unwrap_or(0)
}
