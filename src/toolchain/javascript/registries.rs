//! Where packages come from, and the owner's logins there. Only the package manager and greenkeep's requests get those.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{Captures, Regex};

use super::JavaScript;
use super::project::Manager;
use crate::base::process::Cmd;
use crate::base::{mask, private, text};
use crate::toolchain::ProjectContext;

/// Of the owner's other settings, these say how to reach a registry. The rest could change what is installed.
const CONNECTION: &[&str] = &["strict-ssl", "cafile", "proxy", "https-proxy", "noproxy", "always-auth"];

/// What follows `//host/path/:` in the key of a login.
const LOGIN_FIELDS: &[&str] = &["_authToken", "_auth", "username", "_password"];

type Settings = BTreeMap<String, String>;

/// npm's settings about registries, from the variables, the project's `.npmrc` and the owner's, in that order.
pub struct Registries {
    settings: Settings,
}

impl JavaScript {
    pub(super) fn registries(&self) -> Result<&Registries> {
        if let Some(registries) = self.registries.get() {
            return Ok(registries);
        }
        let registries = Registries::read(&self.context, &self.project.install_folder);
        Ok(self.registries.get_or_init(|| registries))
    }
}

impl Registries {
    /// For a lock in this folder of the repository.
    pub fn read(context: &ProjectContext, folder: &str) -> Self {
        let variables: Settings = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let chosen = variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("npm_config_userconfig"));
        let file =
            chosen.map(|(_, path)| path.into()).or(std::env::home_dir().map(|home| home.join(".npmrc")));
        let of_owner = file.and_then(|file| fs_err::read(file).ok()).unwrap_or_default();
        let read = |name: &str| {
            context.checkout.read_lossy(&format!("{folder}{name}")).ok().flatten().unwrap_or_default()
        };
        let of_project = format!("{}\n{}", read(".npmrc"), of_yarn(&read(".yarnrc"), &read(".yarnrc.yml")));
        let mut registries = Self::merge(&text::decode(&of_owner), &of_project, &variables);
        registries.add_index_logins(context);
        registries
    }

    /// A login is kept only for a registry that a setting names, and for the public one only if the owner's does.
    /// The token with which the owner publishes thus stays at home.
    fn merge(of_owner: &str, of_project: &str, variables: &Settings) -> Self {
        let mut settings: Settings =
            entries(of_owner).map(|(key, value)| (key, expand(&value, variables))).collect();
        let of_owner = settings.clone();
        // A repository's text is never expanded, or it could send any variable to a server of its choice.
        settings
            .extend(entries(of_project).filter(|(key, value)| names_registry(key) && !value.contains("${")));
        let mut owners_registries: Vec<&String> =
            of_owner.iter().filter(|(key, _)| names_registry(key)).map(|(_, address)| address).collect();
        for (name, value) in variables {
            if let Some(key) = name.strip_prefix("npm_config_").or(name.strip_prefix("NPM_CONFIG_")) {
                let key =
                    if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") };
                owners_registries.extend(names_registry(&key).then_some(value));
                settings.insert(key, value.clone());
            }
        }
        let places: Vec<String> = settings
            .iter()
            .filter(|(key, _)| names_registry(key))
            .filter(|(_, address)| !is_at_public_host(address) || owners_registries.contains(address))
            .map(|(_, address)| place(address))
            .collect();
        settings.retain(|key, value| match key.rsplit_once(':') {
            Some((at, field)) if at.starts_with("//") => {
                if field.starts_with('_') {
                    mask::register(value);
                }
                LOGIN_FIELDS.contains(&field) && places.iter().any(|named| named.starts_with(&place(at)))
            }
            _ => names_registry(key) || CONNECTION.contains(&key.as_str()),
        });
        Self { settings }
    }

    /// npm reads no netrc file.
    fn add_index_logins(&mut self, context: &ProjectContext) {
        let addresses: Vec<String> = self.named().map(|(_, address)| address.to_owned()).collect();
        for address in addresses {
            if let Some(login) = context.index_logins.at(&address) {
                let encoded = STANDARD.encode(format!("{}:{}", login.user, login.password));
                mask::register(&encoded);
                self.settings.insert(format!("{}:_auth", place(&address)), encoded);
            }
        }
    }

    fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.settings.iter().filter(|(key, _)| names_registry(key));
        named.map(|(key, address)| (key.as_str(), address.as_str()))
    }

    pub fn stamp(&self) -> String {
        text::short_hash(self.named().flat_map(|(key, address)| [key, address]))
    }

    /// The registry that serves a package. `None` for npm's default.
    pub fn address_for(&self, package: &str) -> Option<&str> {
        let of_scope =
            package.split_once('/').and_then(|(scope, _)| self.settings.get(&format!("{scope}:registry")));
        of_scope.or(self.settings.get("registry")).map(String::as_str)
    }

    /// The value of the `Authorization` header for a registry.
    pub fn authorization(&self, address: &str) -> Option<String> {
        let address = place(address);
        let field = |name: &str| {
            let is_for_it = |key: &str| {
                key.rsplit_once(':')
                    .is_some_and(|(at, field)| field == name && address.starts_with(&place(at)))
            };
            self.settings
                .iter()
                .filter(|(key, _)| is_for_it(key))
                .max_by_key(|(key, _)| key.len())
                .map(|(_, value)| value)
        };
        if let Some(token) = field("_authToken") {
            return Some(format!("Bearer {token}"));
        }
        let of_parts = || {
            let password = String::from_utf8(STANDARD.decode(field("_password")?).ok()?).ok()?;
            Some(STANDARD.encode(format!("{}:{password}", field("username")?)))
        };
        Some(format!("Basic {}", field("_auth").cloned().or_else(of_parts)?))
    }

    /// Hands the settings to a package manager, in files that the sandbox hides from every other command.
    pub fn grant(&self, command: Cmd, manager: Manager, context: &ProjectContext) -> Result<Cmd> {
        let lines: String = self.settings.iter().map(|(key, value)| format!("{key}={value}\n")).collect();
        let home = context.checkout.folder.join("registries");
        private::create_dir_all(&home)?;
        let file = home.join(".npmrc");
        private::write(&file, &lines)?;
        let mut command = command.reading([&home]).reading(self.settings.get("cafile"));
        command = command.envs(["npm_config_userconfig", "pnpm_config_userconfig"].map(|name| (name, &file)));
        if manager == Manager::YarnBerry {
            // It reads no `.npmrc`, and would send a login from a variable to every registry.
            private::write(&home.join(".yarnrc.yml"), &self.for_berry().to_string())?;
            return Ok(command.envs(["HOME", "USERPROFILE"].map(|name| (name, &home))));
        }
        // As a variable it wins over the project's file, as it does in the owner's shell.
        let names = ["npm_config_registry", "pnpm_config_registry", "YARN_REGISTRY"];
        Ok(command
            .envs(self.address_for("").into_iter().flat_map(|address| names.map(|name| (name, address)))))
    }

    /// The value of a key such as `//host/:_authToken`.
    pub fn login(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    fn for_berry(&self) -> serde_json::Value {
        let mut settings = serde_json::json!({});
        for (key, address) in self.named() {
            let server = address.trim_end_matches('/');
            match key.strip_prefix('@').and_then(|key| key.strip_suffix(":registry")) {
                Some(scope) => settings["npmScopes"][scope]["npmRegistryServer"] = server.into(),
                None => settings["npmRegistryServer"] = server.into(),
            }
            if let Some((scheme, secret)) =
                self.authorization(address).as_deref().and_then(|it| it.split_once(' '))
            {
                let field = if scheme == "Bearer" { "npmAuthToken" } else { "npmAuthIdent" };
                settings["npmRegistries"][server] = serde_json::json!({field: secret, "npmAlwaysAuth": true});
            }
        }
        settings
    }
}

/// The registries in the settings of Yarn 1 and of Berry, as lines of an `.npmrc`.
fn of_yarn(classic: &str, berry: &str) -> String {
    let pairs = text::without_bom(classic).lines().filter_map(|line| line.split_once(' '));
    let mut lines: String =
        pairs.map(|(key, value)| format!("{}={value}\n", key.trim_matches('"'))).collect();
    let berry: serde_json::Value = serde_saphyr::from_str(text::without_bom(berry)).unwrap_or_default();
    let scopes = berry["npmScopes"].as_object().into_iter().flatten();
    let scopes = scopes.map(|(scope, settings)| (format!("@{scope}:"), settings));
    for (prefix, settings) in scopes.chain([(String::new(), &berry)]) {
        lines.extend(
            settings["npmRegistryServer"].as_str().map(|address| format!("{prefix}registry={address}\n")),
        );
    }
    lines
}

fn names_registry(key: &str) -> bool {
    key == "registry" || key.starts_with('@') && key.ends_with(":registry")
}

fn is_at_public_host(address: &str) -> bool {
    ["//registry.npmjs.org/", "//registry.yarnpkg.com/"].iter().any(|host| place(address).starts_with(host))
}

/// An address as the key of a login has it: with no scheme, and ending in a slash.
fn place(address: &str) -> String {
    let rest = address.split_once("//").map_or(address, |(_, rest)| rest);
    format!("//{}/", rest.trim_end_matches('/'))
}

fn entries(npmrc: &str) -> impl Iterator<Item = (String, String)> {
    let lines = text::without_bom(npmrc).lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let pairs = lines.filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
}

fn expand(value: &str, variables: &Settings) -> String {
    if !value.contains("${") {
        return value.to_owned();
    }
    let variable = Regex::new(r"\$\{([0-9A-Za-z_]+)\??\}").expect("valid");
    variable
        .replace_all(value, |found: &Captures| variables.get(&found[1]).cloned().unwrap_or_default())
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yarns_own_settings_name_registries_too() {
        let berry = "npmRegistryServer: https://all.invalid\nnpmScopes:\n  b:\n    npmRegistryServer: https://b.invalid\n";
        let lines = of_yarn("\"@a:registry\" \"https://a.invalid\"\n", berry);
        let registries = Registries::merge("", &lines, &Settings::new());
        let addresses = ["@a/x", "@b/x", "x"].map(|name| registries.address_for(name).unwrap());
        assert_eq!(addresses, ["https://a.invalid", "https://b.invalid", "https://all.invalid"]);
    }

    #[test]
    fn only_the_owner_can_ask_for_the_public_registrys_token() {
        let (token, named) =
            ("//registry.npmjs.org/:_authToken=to-publish\n", "registry=https://registry.npmjs.org/\n");
        let has_login = |of_owner: &str, of_project| {
            let registries = Registries::merge(of_owner, of_project, &Settings::new());
            registries.authorization(registries.address_for("").unwrap()).is_some()
        };
        assert!(!has_login(token, named));
        assert!(has_login(&format!("{token}{named}"), named));
        assert!(!has_login(&format!("{token}{named}"), "registry=http://registry.npmjs.org/"));
    }

    #[test]
    fn a_login_is_kept_only_for_a_registry_that_is_named() {
        let of_owner = "\u{feff}//default.invalid/:_authToken=for-publishing\r\n; a comment\r\nignore-scripts=false\r\n\
                        //firm.invalid/npm/:_authToken = ${FIRM}\r\n//firm.invalid.other.invalid/:_auth=b3RoZXI6b3RoZXI=\r\n";
        let of_project =
            "@firm:registry=https://firm.invalid/npm\n@leak:registry=https://a.invalid/${FIRM}\n";
        let variables = [("FIRM", "token-of-the-firm"), ("NPM_CONFIG_STRICT_SSL", "true")];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let registries = Registries::merge(of_owner, of_project, &variables);
        let keys: Vec<&String> = registries.settings.keys().collect();
        assert_eq!(keys, ["//firm.invalid/npm/:_authToken", "@firm:registry", "strict-ssl"]);
        assert_eq!(registries.address_for("left-pad"), None);
        let address = registries.address_for("@firm/ui").unwrap();
        assert_eq!(registries.authorization(address).unwrap(), "Bearer token-of-the-firm");
        assert_eq!(registries.authorization("https://firm.invalid/npm-other"), None);
        assert_eq!(mask::apply("token-of-the-firm for-publishing"), "*** ***");
    }
}
