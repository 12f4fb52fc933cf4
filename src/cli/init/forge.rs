//! Which forge `origin` is on, and whether the token may work there.

use std::sync::Arc;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::Init;
use crate::base::failure::{problem, usage};
use crate::cli::setup::{forge as setup, unsaved};
use crate::config::{ForgeKind, ForgeSettings, Secrets};
use crate::git::Remote;
use crate::services::forge::{self, Forge, Repository};

pub struct Hosted {
    pub forge: Arc<dyn Forge>,
    pub kind: ForgeKind,
    /// The token's.
    pub user: String,
    pub repository: Repository,
}

#[derive(PartialEq)]
enum GhLogin {
    NotOffered,
    Taken,
    Declined,
}

impl Init<'_> {
    pub(super) fn connect_forge(&mut self) -> Result<Hosted> {
        let Some((origin, remote)) = self.source.url.clone().zip(self.source.remote.clone()) else {
            return Err(problem(
                "it has no `origin` on a forge, so only dry runs work",
                "run `git remote add origin URL`",
            ));
        };
        let mut forges = self.run.config.forges.clone();
        let is_new = forge::locate(&remote, &forges).is_none();
        if is_new {
            forges.push(self.describe_forge(&origin, &remote)?);
        }
        let elsewhere = || {
            usage(format!("{remote} is not a repository of that forge"), "give the address of its front page")
        };
        let (settings, path) = forge::locate(&remote, &forges).ok_or_else(elsewhere)?;
        let names = forge::token_variables(&settings);
        let name = names.iter().find(|name| self.run.secrets.get(name).is_some()).or(names.first());
        let has_declined_gh = self.offer_gh(&settings, name.copied())? == GhLogin::Declined;
        let connect = |secrets: &Secrets| {
            // `connect` would ask `gh` by itself.
            if has_declined_gh && name.is_some_and(|name| secrets.get(name).is_none()) {
                return Err(problem(format!("there is no token for {}", remote.host), "make one"));
            }
            let forge = forge::connect(&remote, &forges, secrets)?.ok_or_else(elsewhere)?;
            let (user, repository) = setup::check_rights(&*forge)?;
            Ok(Hosted { forge, kind: settings.kind, user, repository })
        };
        let hosted = match name {
            Some(name) => self.with_token(name, &setup::token_advice(&settings, &path), connect),
            None => connect(&self.run.secrets),
        }?;
        if let Some((fault, remedy)) =
            unsaved::forge_token(&self.run.paths, &settings, &self.run.secrets, &self.settings.path)
        {
            tracing::warn!("{fault}; {remedy}");
        }
        if let Some((fault, remedy)) = setup::workflow_scope(&*hosted.forge)? {
            tracing::warn!("{fault}; {remedy}");
        }
        // Kept only now, so that a wrong answer is asked for again.
        self.new_forge = is_new.then(|| settings.clone());
        self.run.config.forges.extend(self.new_forge.clone());
        let Hosted { kind, user, forge, .. } = &hosted;
        self.say(
            "forge",
            format!("{} is on {kind:?}, where {user} may push, open pull requests and read CI", forge.name()),
        )?;
        Ok(hosted)
    }

    /// Puts `gh`'s token on trial as `name`. It opens all of its user's repositories, so `--yes` alone never saves it.
    fn offer_gh(&mut self, settings: &ForgeSettings, name: Option<&str>) -> Result<GhLogin> {
        let Some(name) = name.filter(|_| settings.kind == ForgeKind::GitHub) else {
            return Ok(GhLogin::NotOffered);
        };
        if !self.args.gh && (self.ask.takes_defaults || self.run.secrets.get(name).is_some()) {
            return Ok(GhLogin::NotOffered);
        }
        let host = &settings.url[url::Position::BeforeHost..url::Position::AfterPort];
        let token = match forge::ask_gh(host)? {
            Some(token) => token,
            None if self.args.gh => {
                let hint = format!("run `gh auth login --hostname {host}`, or leave out --gh");
                return Err(problem(format!("`gh` has no login for {host}"), hint));
            }
            None => return Ok(GhLogin::NotOffered),
        };
        let question =
            "Use the login of `gh`? Its token opens all your repositories, and is saved in the env file";
        if !self.args.gh && !self.ask.confirm(question, true)? {
            return Ok(GhLogin::Declined);
        }
        self.run.secrets = self.run.secrets.clone().with(name, token.expose_secret().trim());
        Ok(GhLogin::Taken)
    }

    fn describe_forge(&self, origin: &str, remote: &Remote) -> Result<ForgeSettings> {
        let kinds = [
            (ForgeKind::Gitea, "Gitea or Forgejo"),
            (ForgeKind::GitLab, "GitLab"),
            (ForgeKind::GitHub, "GitHub Enterprise"),
        ];
        let kind = match self.args.forge.or_else(|| setup::recognise(origin, remote)) {
            Some(kind) => kind,
            None if self.ask.takes_defaults => {
                return Err(problem(
                    format!("{} does not answer like GitHub, GitLab or Gitea", remote.host),
                    "name its kind with --forge",
                ));
            }
            None => {
                self.ask.choose(&format!("Which forge is {}?", remote.host), &kinds, &ForgeKind::Gitea)?
            }
        };
        let guess = setup::front_page(origin, remote, kind).map(String::from).unwrap_or_default();
        let url = self.ask_url(&format!("The front page of this {kind:?}"), &guess)?;
        let token_env = Some(setup::token_variable(kind, &url, &self.run.config.forges));
        Ok(ForgeSettings { kind, url, token_env })
    }

    pub(super) fn ask_url(&self, question: &str, default: &str) -> Result<url::Url> {
        let typed = self.ask.text(question, default)?;
        let whole = if typed.contains("://") { typed.clone() } else { format!("https://{typed}") };
        whole
            .parse()
            .map_err(|_| usage(format!("{typed:?} is not a web address"), "write it as https://host"))
    }

    pub(super) fn advise_protection(&mut self, hosted: &Hosted) -> Result<()> {
        let Hosted { forge, kind, user, repository } = hosted;
        let rule = forge.protection(&repository.default_branch)?;
        let branch = &repository.default_branch;
        // If that cannot be found out, the advice does no harm.
        let has_ci = || setup::has_ci(&self.run.paths, &self.source, &**forge).unwrap_or(true);
        let words = setup::protection_in_order(&rule, branch, has_ci);
        self.say("protection", words.unwrap_or_else(|| setup::protection_advice(&**forge, *kind, branch)))?;
        let approval = setup::approval_conflict(&**forge, *kind, user, &rule);
        for (fault, remedy) in approval.into_iter().chain(setup::rule_conflict(&**forge, *kind, &rule)) {
            tracing::warn!("{fault}; {remedy}");
        }
        Ok(())
    }
}
