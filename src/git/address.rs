//! What a REPO argument can be.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use url::Url;

use crate::base::credentials;
use crate::base::failure::usage;
use crate::config::expand_home;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Folder(PathBuf),
    /// The URL as git takes it, and its parts.
    Url(String, Remote),
}

/// A repository on another machine, the same however its URL is spelt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub host: String,
    /// Of an HTTP URL only: an SSH port says nothing about where the forge's API is.
    pub port: Option<u16>,
    /// `owner/name`, with no slash at either end and no `.git`.
    pub path: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let folder = match Url::parse(text).ok().filter(|url| url.scheme() == "file") {
            Some(url) => url.to_file_path().unwrap_or_default(),
            None => expand_home(text),
        };
        if folder.is_dir() {
            return Ok(Self::Folder(std::path::absolute(folder.canonicalize()?)?));
        }
        let url =
            if is_owner_and_name(text) { format!("https://github.com/{text}") } else { text.to_owned() };
        if credentials::has_login(&url) || credentials::holds_token(&url) {
            credentials::hide_in_settings(&url);
            let message = "a repository's address holds a login or a token, which other programs could see";
            let hint = "leave it out, and put the token in greenkeep's env file; if this is the repository's real \
                        name, give the path of a checkout";
            return Err(usage(message, hint));
        }
        // An address that was copied from a browser may end in `?tab=readme` or `#usage`.
        let url = match url.split_once(['?', '#']) {
            Some((page, _)) if url.starts_with("http") => page.to_owned(),
            _ => url,
        };
        match Remote::parse(&url) {
            Some(remote) => Ok(Self::Url(url, remote)),
            None => Err(usage(
                format!("{text} is not a folder"),
                "name a checkout's path, owner/name or a git URL",
            )),
        }
    }
}

fn is_owner_and_name(text: &str) -> bool {
    let plain = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    text.split_once('/').is_some_and(|(owner, name)| {
        owner.starts_with(char::is_alphanumeric) && !name.is_empty() && plain(owner) && plain(name)
    })
}

impl Remote {
    pub fn parse(text: &str) -> Option<Self> {
        let url = match text.split_once(':') {
            Some((_, rest)) if rest.starts_with("//") => Url::parse(text),
            // `git@host:owner/name`. One letter would be a Windows drive, and `x::` a remote helper.
            Some((host, path)) if host.len() > 1 && !host.contains('/') && !path.starts_with(':') => {
                Url::parse(&format!("ssh://{host}/{path}"))
            }
            _ => return None,
        };
        let url = url.ok().filter(|url| ["http", "https", "ssh", "git"].contains(&url.scheme()))?;
        let path = url.path().trim_matches('/').trim_end_matches(".git").to_owned();
        let port = url.port().filter(|_| url.scheme().starts_with("http"));
        let host = url.host_str()?.to_lowercase();
        (!path.is_empty() && !text.starts_with('-')).then_some(Self { host, port, path })
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_the_same_remote() {
        for text in
            ["o/n", "https://GitHub.com/o/n.git/", "git@github.com:o/n.git", "ssh://git@github.com:22/o/n"]
        {
            let Address::Url(_, remote) = Address::parse(text).unwrap() else { panic!("{text}") };
            assert_eq!((remote.to_string().as_str(), remote.port), ("github.com/o/n", None));
        }
    }

    #[test]
    fn what_a_browser_adds_to_an_address_is_left_out() {
        for end in ["?tab=readme-ov-file#usage", "#usage"] {
            let copied = Address::parse(&format!("https://git.test/o/n{end}")).unwrap();
            assert_eq!(copied, Address::parse("https://git.test/o/n").unwrap());
        }
    }

    #[test]
    fn what_is_neither_a_folder_nor_a_plain_url_is_refused() {
        for text in [
            "./no/such",
            "nothing",
            "~/no",
            "ext::sh -c x",
            "-oProxy=x:y",
            "https://u:hunter2@host/o/n",
            "https://hunter2@host/o/n",
            "u:hunter2@host/o/n",
        ] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
