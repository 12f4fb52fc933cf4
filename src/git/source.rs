use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Address, Remote, in_users_checkout};
use crate::base::failure::usage;
use crate::base::{credentials, text};

/// A repository as the user named it.
#[derive(Debug, Clone)]
pub struct Source {
    /// For messages: the last part of its path or URL.
    pub name: String,
    /// Its remote, else its path. Findings and state are keyed by this.
    pub identity: String,
    /// The user's own checkout, which is only ever read.
    pub folder: Option<PathBuf>,
    /// The URL that was given, or else the checkout's `origin`.
    pub url: Option<String>,
    pub remote: Option<Remote>,
}

impl Source {
    pub fn resolve(given: &str) -> Result<Self> {
        match Address::parse(given)? {
            Address::Folder(folder) => Self::in_folder(&folder),
            Address::Url(url, remote) => Ok(Self {
                name: remote.path.rsplit('/').next().unwrap_or_default().to_owned(),
                identity: remote.to_string().to_lowercase(),
                folder: None,
                url: Some(url),
                remote: Some(remote),
            }),
        }
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let found = in_users_checkout(folder, ["rev-parse", "--show-cdup"]).run()?;
        if !found.success() {
            let message = format!("{}: {}", folder.display(), text::one_line(&found.log(), 200));
            return Err(usage(message, "name a git repository; `git init` and a first commit make one"));
        }
        let folder = folder.join(found.stdout_text().trim()).canonicalize()?;
        let origin = in_users_checkout(&folder, ["config", "--get", "remote.origin.url"]).run()?;
        let url = origin.success().then(|| without_login(origin.stdout_text().trim()));
        let remote = url.as_deref().and_then(Remote::parse);
        Ok(Self {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            identity: remote
                .as_ref()
                .map_or(folder.display().to_string(), |remote| remote.to_string().to_lowercase()),
            folder: Some(folder),
            url,
            remote,
        })
    }

    /// A folder name that no other repository has.
    pub fn slug(&self) -> String {
        let last = self.identity.rsplit(['/', '\\']).next().unwrap_or_default();
        let plain: String =
            last.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(24).collect();
        format!("{plain}-{}", text::short_hash([&self.identity]))
    }

    /// How many commits the checkout's upstream branch had beyond it at the last fetch. With no upstream, none.
    pub fn commits_behind(&self) -> Result<usize> {
        let Some(folder) = &self.folder else { return Ok(0) };
        let count = in_users_checkout(folder, ["rev-list", "--count", "HEAD..@{upstream}"]).run()?;
        Ok(count.stdout_text().trim().parse().unwrap_or(0))
    }

    pub fn has_uncommitted_work(&self) -> Result<bool> {
        let Some(folder) = &self.folder else { return Ok(false) };
        let status =
            in_users_checkout(folder, ["status", "--porcelain", "--ignore-submodules=dirty"]).run()?;
        Ok(status.success() && !status.stdout.is_empty())
    }
}

fn without_login(text: &str) -> String {
    credentials::hide_logins(text);
    match url::Url::parse(text) {
        Ok(mut url) if url.scheme().starts_with("http") && credentials::has_login(text) => {
            let _ = (url.set_password(None), url.set_username(""));
            url.set_query(None);
            url.into()
        }
        _ => text.to_owned(),
    }
}
