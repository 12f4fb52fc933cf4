//! Recognises a forge, and says what greenkeep needs of it.

use std::time::Duration;

use anyhow::Result;
use url::Url;

use crate::base::failure::problem;
use crate::base::http;
use crate::base::rest::encode;
use crate::config::{ForgeKind, ForgeSettings, Paths, TrackedFile};
use crate::git::{Login, Mirror, Remote, Source};
use crate::pipeline::publisher::ci;
use crate::services::forge::{Forge, Protection, Repository, ensure_rights};

/// Where the forge's front page would be, were it of this kind. An SSH address gives only the host.
pub fn front_page(origin: &str, remote: &Remote, kind: ForgeKind) -> Option<Url> {
    let scheme = if origin.starts_with("http://") { "http" } else { "https" };
    let port = remote.port.map(|port| format!(":{port}")).unwrap_or_default();
    // On GitLab, what precedes owner/name is more often a group than a sub-path.
    let sub_path = remote.path.rsplitn(3, '/').nth(2).filter(|_| kind != ForgeKind::GitLab);
    Url::parse(&format!("{scheme}://{}{port}/{}", remote.host, sub_path.unwrap_or_default())).ok()
}

/// Asks the origin's host for each forge's API, with no token. A refusal in JSON shows an API too.
pub fn recognise(origin: &str, remote: &Remote) -> Option<ForgeKind> {
    let client = http::client(Duration::from_secs(10)).ok()?;
    let answers = |kind, route| {
        let url = format!("{}/{route}", front_page(origin, remote, kind)?.as_str().trim_end_matches('/'));
        let reply = http::block_on(async { client.get(url).send().await }).ok()?;
        let is_json = reply.headers().get("content-type")?.to_str().ok()?.contains("json");
        (is_json && [200, 401, 403].contains(&reply.status().as_u16())).then_some(kind)
    };
    let routes = [
        (ForgeKind::Gitea, "api/v1/version"),
        (ForgeKind::GitLab, "api/v4/version"),
        (ForgeKind::GitHub, "api/v3/meta"),
    ];
    routes.into_iter().find_map(|(kind, route)| answers(kind, route))
}

/// A name that no other forge's token has.
pub fn token_variable(kind: ForgeKind, url: &Url, others: &[ForgeSettings]) -> String {
    let is_taken = |name: &str| others.iter().any(|forge| forge.token_env.as_deref() == Some(name));
    if kind == ForgeKind::Gitea && !is_taken("GITEA_TOKEN") {
        return "GITEA_TOKEN".to_owned();
    }
    let host = url[url::Position::BeforeHost..url::Position::AfterPort]
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{kind:?}_{host}_TOKEN").to_uppercase()
}

/// Those of a fine-grained token on GitHub: each one's name in a link, its level, and its name in the form.
const GITHUB_RIGHTS: [(&str, &str, &str); 5] = [
    ("contents", "write", "Contents"),
    ("issues", "write", "Issues"),
    ("pull_requests", "write", "Pull requests"),
    ("actions", "read", "Actions"),
    ("statuses", "read", "Commit statuses"),
];

/// `path` is the repository's, on the forge.
pub fn token_advice(forge: &ForgeSettings, path: &str) -> String {
    let root = forge.url.as_str().trim_end_matches('/');
    let (page, rights) = match forge.kind {
        ForgeKind::GitHub => {
            let owner = encode(path.split('/').next().unwrap_or_default());
            let levels: String = GITHUB_RIGHTS.map(|(key, level, _)| format!("&{key}={level}")).concat();
            let rights = GITHUB_RIGHTS.map(|(_, level, name)| format!("{name} ({level})")).join(", ");
            let page = "settings/personal-access-tokens/new?name=greenkeep&expires_in=366";
            return format!(
                "open {root}/{page}&target_name={owner}{levels} and choose your repositories, to make a token with {rights}"
            );
        }
        ForgeKind::Gitea => ("user/settings/applications", "write:repository, write:issue and read:user"),
        ForgeKind::GitLab => ("-/user_settings/personal_access_tokens", "the scope `api`"),
    };
    format!("make a token with {rights} at {root}/{page}")
}

fn web_page(forge: &dyn Forge) -> String {
    forge.clone_url().trim_end_matches(".git").to_owned()
}

/// The token's user and the repository, if the token may push there, open pull requests, read CI and merge.
pub fn check_rights(forge: &dyn Forge) -> Result<(String, Repository)> {
    let user = forge.user()?;
    let repository = forge.repository()?;
    let page = web_page(forge);
    let (fault, remedy) = match repository {
        Repository { is_archived: true, .. } => ("is archived".to_owned(), "unarchive it".to_owned()),
        Repository { can_push: false, .. } => {
            (format!("does not let {user} push"), format!("use another token, or give {user} write access"))
        }
        Repository { has_pulls: false, .. } => {
            ("has pull requests turned off".to_owned(), "turn them on".to_owned())
        }
        _ => {
            ensure_rights(forge, &repository)?;
            return Ok((user, repository));
        }
    };
    Err(problem(format!("{} {fault}", forge.name()), format!("{remedy} in the settings of {page}")))
}

/// What is wrong with a token that may change workflows, and the remedy.
pub fn workflow_scope(forge: &dyn Forge) -> Result<Option<(&'static str, &'static str)>> {
    let fault =
        "the token has the scope `workflow`, so GitHub would let a branch switch its own verify check off";
    let remedy =
        "if you rely on that check, use a fine-grained token with no right to workflows (docs/forges.md)";
    Ok(forge.has_workflow_scope()?.then_some((fault, remedy)))
}

fn protection_page(forge: &dyn Forge, kind: ForgeKind) -> String {
    web_page(forge) + if kind == ForgeKind::GitLab { "/-/settings/repository" } else { "/settings/branches" }
}

/// Whether the default branch has a CI file, or a check has reported on it.
pub fn has_ci(paths: &Paths, source: &Source, forge: &dyn Forge) -> Result<bool> {
    let login = Login { url: forge.clone_url(), authorization: forge.git_authorization() };
    let mirror = Mirror::fetch(&paths.repo_cache(&source.slug()), &forge.clone_url(), Some(login))?;
    let files = TrackedFile::list(&mirror.git, &mirror.head)?;
    let files: Vec<String> = files.into_iter().map(|file| file.path).collect();
    Ok(ci::is_configured(&files, forge.kind()) || !forge.checks_of_base(&mirror.head)?.0.is_empty())
}

/// What there is to say of a branch that needs no advice. `None` if it has CI, and could be protected and is not.
pub fn protection_in_order(rule: &Protection, branch: &str, has_ci: impl FnOnce() -> bool) -> Option<String> {
    Some(match rule.required_checks.join(", ") {
        _ if rule.is_unavailable => {
            format!(
                "{branch} cannot be protected on this plan; greenkeep itself waits for CI before it merges"
            )
        }
        _ if !rule.is_protected && has_ci() => return None,
        _ if !rule.is_protected => {
            format!("{branch} is not protected, and has no CI to require; greenkeep runs the tests itself")
        }
        checks if checks.is_empty() => format!("{branch} is protected, and requires no check"),
        checks => format!("{branch} requires {checks}"),
    })
}

/// Which switches to set, in the forge's own words.
pub fn protection_advice(forge: &dyn Forge, kind: ForgeKind, branch: &str) -> String {
    let switches: &[&str] = match kind {
        ForgeKind::GitHub => &[
            "on:  Require status checks to pass before merging, with your CI's jobs and the verify check",
            "on:  Require branches to be up to date before merging",
            "off: Allow force pushes, and Allow deletions",
            "off: Require approvals",
        ],
        ForgeKind::Gitea => &[
            "on:  Enable Status Check, with your CI's jobs and the verify check",
            "on:  Block merge if pull request is outdated",
            "on:  Enable Push, if you push to it yourself, and Disable Force Push",
            "0:   Required approvals",
        ],
        ForgeKind::GitLab => &[
            "on:  Allowed to merge, for the role of the token's user",
            "off: Allowed to force push",
            "on:  Pipelines must succeed (under Settings, Merge requests), if you have CI",
            "0:   Approvals required (there too)",
        ],
    };
    format!("protect {branch} at {}\n  {}", protection_page(forge, kind), switches.join("\n  "))
}

/// What is wrong with rules that greenkeep does not meet by itself, and the remedy.
pub fn rule_conflict(forge: &dyn Forge, kind: ForgeKind, rule: &Protection) -> Option<(String, String)> {
    let fault =
        format!("the branch requires {}, so a merge may wait for you", rule.other_rules.join(" and "));
    let remedy = format!("merge those by hand, or lift the rule at {}", protection_page(forge, kind));
    (!rule.other_rules.is_empty()).then_some((fault, remedy))
}

/// What is wrong with a required approval, and the remedy.
pub fn approval_conflict(
    forge: &dyn Forge,
    kind: ForgeKind,
    user: &str,
    rule: &Protection,
) -> Option<(String, String)> {
    let fault = format!(
        "an approval is required, so nothing merges by itself, and {user} cannot approve what is opened with their own token"
    );
    let remedy = format!(
        "set the required approvals to 0 at {}; keep them only for tickets, with the token of a bot account",
        protection_page(forge, kind)
    );
    (rule.required_approvals > 0).then_some((fault, remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_page_follows_from_the_origin() {
        for (origin, kind, page) in [
            ("http://a.test:3000/git/o/n.git", ForgeKind::Gitea, "http://a.test:3000/git"),
            ("ssh://git@a.test:2222/o/n.git", ForgeKind::Gitea, "https://a.test/"),
            ("https://a.test/group/sub/n", ForgeKind::GitLab, "https://a.test/"),
        ] {
            assert_eq!(front_page(origin, &Remote::parse(origin).unwrap(), kind).unwrap().as_str(), page);
        }
    }

    #[test]
    fn protection_is_advised_only_where_there_is_ci_and_no_protection() {
        let open = Protection::default();
        assert_eq!(protection_in_order(&open, "main", || true), None);
        assert!(protection_in_order(&open, "main", || false).unwrap().contains("has no CI"));
        let guarded = Protection { is_protected: true, required_checks: vec!["test".into()], ..open };
        assert_eq!(protection_in_order(&guarded, "main", || true).unwrap(), "main requires test");
    }

    #[test]
    fn a_second_forge_never_gets_the_variable_of_the_first() {
        let url: Url = "https://git.a.test".parse().unwrap();
        let first =
            ForgeSettings { kind: ForgeKind::Gitea, url: url.clone(), token_env: Some("GITEA_TOKEN".into()) };
        assert_eq!(token_variable(ForgeKind::Gitea, &url, &[first]), "GITEA_GIT_A_TEST_TOKEN");
        assert_eq!(token_variable(ForgeKind::GitLab, &url, &[]), "GITLAB_GIT_A_TEST_TOKEN");
    }
}
