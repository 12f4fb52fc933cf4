//! Lists a package's releases from a simple index: JSON (PEP 691), HTML (PEP 503), or a folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use reqwest::header::ACCEPT;
use serde::Deserialize;
use serde_json::Value;

use super::normalized;
use crate::base::failure::Outage;
use crate::base::{http, process, silence};
use crate::toolchain::index_logins::{IndexLogins, Login};
use crate::toolchain::packages::{Listing, Locked, Lookups, Origin, Release, Version};

const FORMATS: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";

#[derive(Deserialize)]
struct Page {
    files: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    filename: String,
    upload_time: Option<String>,
    requires_python: Option<String>,
    /// True, or the reason.
    yanked: Value,
}

/// A folder index is named from `lock_folder`.
pub fn releases(
    lookups: &Lookups,
    logins: &IndexLogins,
    lock_folder: &Path,
    package: &Locked,
) -> Result<Listing> {
    process::check_interrupted()?;
    let name = &package.pin.name;
    let mut listing = Err("it does not come from an index".to_owned());
    let Origin::Index(indexes) = &package.origin else { return Ok(listing) };
    for index in indexes {
        listing = if index.starts_with("http://") || index.starts_with("https://") {
            let url = format!("{index}/{}/", crate::base::rest::encode(name));
            let login = logins.at(&url);
            // A repository with no login must not get the answer to another's.
            let question = format!("{url} {}", login.map_or("", |login| &login.user));
            let ask = || fetch(index, &url, login, name);
            lookups.listing(&question, || ask().or_else(|_| ask()))?
        } else {
            read(&lock_folder.join(index.trim_start_matches("file://")), name)
        };
        if listing.is_ok() {
            break;
        }
    }
    Ok(listing)
}

fn fetch(index: &str, url: &str, login: Option<&Login>, name: &str) -> Result<Listing, Outage> {
    // reqwest drops a login when a redirect leads to another server.
    static CLIENT: LazyLock<reqwest::Result<reqwest::Client>> = LazyLock::new(|| {
        http::builder(silence::LONGEST).redirect(reqwest::redirect::Policy::limited(5)).build()
    });
    let down = |detail: String| Outage { service: "the package index".to_owned(), detail };
    let client = CLIENT.as_ref().map_err(|error| down(error.to_string()))?;
    let exchange = async {
        let mut request = client.get(url).header(ACCEPT, FORMATS);
        if let Some(login) = login {
            request = request.basic_auth(&login.user, Some(&login.password));
        }
        let response = request.send().await?;
        anyhow::Ok((response.status(), response.text().await?))
    };
    let reply = silence::unless_silent(index, || http::block_on(exchange));
    match reply.map_err(|error| down(format!("{name}: {}", error.root_cause())))? {
        (status, page) if status.is_success() => Ok(listing(files(&page), name)),
        (status, _) if status.is_server_error() || [408, 429].contains(&status.as_u16()) => {
            Err(down(format!("{name}: {status}")))
        }
        (status, _) if [401, 403].contains(&status.as_u16()) => {
            Ok(Err(format!("the index answered {status}; `index_logins` gives it a login")))
        }
        (status, _) => Ok(Err(format!("the index answered {status}"))),
    }
}

fn read(folder: &Path, name: &str) -> Listing {
    let page = Some(folder.join(name).join("index.html")).filter(|page| page.is_file());
    if let Some(page) = page.and_then(|page| fs_err::read_to_string(page).ok()) {
        return listing(files(&page), name);
    }
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let flat =
        entries.map(|entry| File { filename: entry.file_name().to_string_lossy().into(), ..File::default() });
    listing(flat.collect(), name)
}

fn files(page: &str) -> Vec<File> {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u:<a\s)((?:"[^"]*"|'[^']*'|[^"'>])*)>([^<]*)"#).expect("a valid pattern")
    });
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([-a-z]+)(?:=("[^"]*"|'[^']*'|[^ ]*))?"#).expect("a valid pattern"));
    let file = |link: regex::Captures| {
        let attribute = |name: &str| {
            let found = ATTRIBUTE.captures_iter(&link[1]).find(|attribute| attribute[1] == *name)?;
            let value = found.get(2).map_or("", |value| value.as_str()).trim_matches(['"', '\'']);
            Some(value.replace("&gt;", ">").replace("&lt;", "<"))
        };
        File {
            filename: link[2].trim().to_owned(),
            upload_time: attribute("data-upload-time"),
            requires_python: attribute("data-requires-python"),
            yanked: attribute("data-yanked").into(),
        }
    };
    serde_json::from_str(page)
        .map_or_else(|_| LINK.captures_iter(page).map(file).collect(), |Page { files }| files)
}

fn listing(files: Vec<File>, name: &str) -> Listing {
    let mut releases = BTreeMap::<Version, Release>::new();
    for file in files {
        let Some(version) = version(&file.filename, name) else { continue };
        let release = releases.entry(version.clone()).or_insert_with(|| {
            let runtimes = file.requires_python.and_then(|range| range.parse().ok());
            Release { runtimes, ..Release::new(version) }
        });
        release.published = release.published.max(file.upload_time.and_then(|time| time.parse().ok()));
        release.yanked |= !matches!(file.yanked, Value::Null | Value::Bool(false));
    }
    if releases.is_empty() {
        return Err("the index lists no release of it".to_owned());
    }
    Ok(releases.into_values().collect())
}

fn version(filename: &str, name: &str) -> Option<Version> {
    let (package, version) = match filename.strip_suffix(".whl") {
        Some(wheel) => wheel.split('-').next().zip(wheel.split('-').nth(1))?,
        None => filename.strip_suffix(".tar.gz").or(filename.strip_suffix(".zip"))?.rsplit_once('-')?,
    };
    version.parse().ok().filter(|_| normalized(package) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(page: &str) -> Vec<String> {
        let describe = |it: &Release| {
            let (time, range) =
                (it.published.map(|it| it.to_string()), it.runtimes.as_ref().map(|it| it.to_string()));
            format!("{} {} {} {}", it.version, it.yanked, time.unwrap_or_default(), range.unwrap_or_default())
        };
        listing(files(page), "my-lib").unwrap().iter().map(describe).collect()
    }

    #[test]
    fn json_and_html_pages_give_the_same_releases() {
        let json = r#"{"files": [
            {"filename": "my_lib-1.10-py3-none-any.whl", "yanked": "", "requires-python": ">=3.9"},
            {"filename": "My.Lib-1.9.tar.gz", "yanked": false, "upload-time": "2024-01-02T00:00:00Z"},
            {"filename": "my_lib-1.9-py3-none-any.whl", "upload-time": "2024-01-01T00:00:00Z"},
            {"filename": "my-lib-extra-3.tar.gz", "requires-python": null}]}"#;
        let html = r#"<A href="x" data-requires-python=">=3.9" data-yanked>my_lib-1.10-py3-none-any.whl</A>
            <a href='data-yanked' data-upload-time='2024-01-02T00:00:00Z'> my-lib-1.9.tar.gz </a>"#;
        assert_eq!(said(json), ["1.9 false 2024-01-02T00:00:00Z ", "1.10 true  >=3.9"]);
        assert_eq!(said(html), said(json));
        assert!(listing(files("<p>Please log in</p>"), "my-lib").is_err());
    }
}
