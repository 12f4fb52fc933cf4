//! The variables that lead to the network and to package indexes. A timer has no shell to get them from.

use super::{Paths, read_env_file};
use crate::base::credentials;
use crate::base::process::{NETWORK, Pass};

#[rustfmt::skip]
const INDEXES: Pass = Pass::Named(&[
    "UV_DEFAULT_INDEX", "UV_INDEX*", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS",
    "PIP_INDEX_URL", "PIP_CERT", "PIP_AUDIT_*", "npm_config_registry", "NPM_CONFIG_REGISTRY", "GOPROXY",
    "GREENKEEP_NPM_AUDIT_REGISTRY",
]);

pub fn is_route(name: &str) -> bool {
    NETWORK.includes(name) || INDEXES.includes(name)
}

/// Sets those that only the env file has, and masks the logins in all of them. A fault in the file is reported
/// where its secrets are read.
///
/// # Safety
/// No other thread may be running.
#[expect(clippy::disallowed_methods, reason = "it runs before the first thread")]
pub unsafe fn adopt_routes() {
    let saved = Paths::discover().and_then(|paths| read_env_file(&paths.env_file()));
    // As with a secret, a variable's last line counts.
    for (name, value) in saved.ok().flatten().unwrap_or_default().into_iter().rev() {
        if is_route(&name) && !(name.clone() + &value).contains('\0') && std::env::var_os(&name).is_none() {
            // SAFETY: the caller has the only thread.
            unsafe { std::env::set_var(name, value.trim()) };
        }
    }
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if credentials::is_network_variable(&name) {
            credentials::hide_in_variable(&name, &value.to_string_lossy());
        }
    }
}
