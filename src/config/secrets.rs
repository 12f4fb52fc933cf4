use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use secrecy::SecretString;

use super::{Paths, read_settings};
use crate::failure::usage;
use crate::mask;

/// The process's variables over those of the env file. None is exported to a child.
#[derive(Default, Clone)]
pub struct Secrets {
    from_file: BTreeMap<String, String>,
    on_trial: BTreeMap<String, String>,
}

impl Secrets {
    pub fn load(paths: &Paths) -> Result<Self> {
        Ok(Self::from_iter(read_env_file(&paths.env_file())?.unwrap_or_default()))
    }

    /// From here on, the value is masked in everything that greenkeep writes.
    pub fn get(&self, name: &str) -> Option<SecretString> {
        let value = self.plain(name)?;
        mask::register(&value);
        Some(value.into())
    }

    /// For a variable that is no secret, such as an address.
    pub fn plain(&self, name: &str) -> Option<String> {
        let values =
            [self.on_trial.get(name).cloned(), std::env::var(name).ok(), self.from_file.get(name).cloned()];
        values.into_iter().flatten().map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    /// The env file's own value, which is all that a run from cron has.
    pub fn saved(&self, name: &str) -> Option<String> {
        self.from_file.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// With this value over any other, to try it out.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.on_trial.insert(name.to_owned(), value.to_owned());
        self
    }
}

impl FromIterator<(String, String)> for Secrets {
    fn from_iter<T: IntoIterator<Item = (String, String)>>(pairs: T) -> Self {
        Self { from_file: pairs.into_iter().collect(), ..Self::default() }
    }
}

/// The variables of a `.env` file, or `None` if there is no such file. An error never shows a value.
pub fn read_env_file(path: &Path) -> Result<Option<Vec<(String, String)>>> {
    let Some(text) = read_settings(path)? else { return Ok(None) };
    let mut pairs = Vec::new();
    for pair in dotenvy::from_read_iter(text.as_bytes()) {
        let Ok(pair) = pair else {
            let place = match pairs.last() {
                Some((name, _)) => format!("the entry after {name}"),
                None => "the first entry".to_owned(),
            };
            let hint =
                "write NAME=value, one to a line, and put single quotes around a value with spaces or `$`";
            return Err(usage(format!("{}: cannot read {place}", path.display()), hint));
        };
        pairs.push(pair);
    }
    Ok(Some(pairs))
}
