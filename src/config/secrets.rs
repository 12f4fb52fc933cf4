use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use secrecy::SecretString;

use super::{Paths, read_settings};
use crate::base::failure::usage;
use crate::base::{credentials, mask};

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

    /// For a variable that is no secret, such as an address. Only a login in it is masked.
    pub fn plain(&self, name: &str) -> Option<String> {
        let values =
            [self.on_trial.get(name).cloned(), std::env::var(name).ok(), self.from_file.get(name).cloned()];
        let mut values = values.into_iter().flatten().map(|value| value.trim().to_owned());
        values.find(|value| !value.is_empty()).inspect(|value| credentials::hide_logins(value))
    }

    /// The env file's own value, which is all that a run from cron has.
    pub fn saved(&self, name: &str) -> Option<String> {
        self.from_file.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// Takes note of a line that was added to the env file.
    pub fn note_saved(&mut self, name: &str, value: &str) {
        self.from_file.insert(name.to_owned(), value.to_owned());
    }

    /// With the env file's values over the shell's, as a run from cron has them.
    pub fn saved_first(mut self) -> Self {
        self.on_trial.extend(self.from_file.clone());
        self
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
    // dotenvy ends a line only at `\n`, so a comment would swallow the rest of such a file.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    credentials::hide_in_settings(&text);
    if let Some((line, name)) = stray_dollar(&text) {
        let name = quotable(name);
        let hint =
            "put single quotes around the value, or write ${NAME} for a variable that is set higher up";
        return Err(usage(format!("{}:{line}: the value of {name} holds a `$`", path.display()), hint));
    }
    let mut pairs: Vec<(String, String)> = Vec::new();
    for pair in dotenvy::from_read_iter(text.as_bytes()) {
        let Ok(pair) = pair else {
            let hint =
                "write NAME=value, one to a line, and put single quotes around a value with a space or `\\`";
            return Err(usage(
                format!("{}:{}: cannot read this line", path.display(), bad_line(&text)),
                hint,
            ));
        };
        credentials::hide_in_variable(&pair.0, &pair.1);
        pairs.push(pair);
    }
    Ok(Some(pairs))
}

/// dotenvy's error has no line number. A value may span lines, so this is the line after the longest readable start.
fn bad_line(text: &str) -> usize {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_readable =
        |count: &usize| dotenvy::from_read_iter(lines[..*count].concat().as_bytes()).all(|pair| pair.is_ok());
    (0..lines.len()).rfind(is_readable).unwrap_or(0) + 1
}

/// What stands before a `=` may be a part of a secret that was pasted without its name.
fn quotable(name: &str) -> &str {
    if credentials::is_plain_name(name) { name } else { "***" }
}

/// The line and the name of a value from which dotenvy would silently drop a `$` and what follows it.
fn stray_dollar(text: &str) -> Option<(usize, &str)> {
    let mut defined = Vec::new();
    for (number, line) in text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#')) {
        let Some((name, value)) = line.split_once('=') else { continue };
        let name = name.split_whitespace().last().unwrap_or_default();
        let expanded = match value.trim_start().chars().next() {
            Some('\'') => "",
            Some('"') => value.rsplit_once('"').map_or(value, |(quoted, _)| quoted),
            _ => value.split(" #").next().unwrap_or_default(),
        };
        let is_defined = |rest: &str| {
            let braced = rest.strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0));
            let bare = rest.split(|character: char| !character.is_alphanumeric() && character != '_').next();
            // Without braces, dotenvy ends a name at its first underscore.
            braced.or(bare.filter(|name| !name.contains('_'))).is_some_and(|name| defined.contains(&name))
        };
        if !expanded.replace("\\$", "").split('$').skip(1).all(is_defined) {
            return Some((number + 1, name));
        }
        defined.push(name);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?.into_temp_path();
        fs_err::write(&file, text)?;
        let pairs = read_env_file(&file)?.unwrap_or_default();
        Ok(pairs.iter().map(|(name, value)| format!("{name}={value};")).collect())
    }

    #[test]
    fn any_line_end_and_any_spacing_give_the_same_variables() {
        for end in ["\n", "\r\n", "\r"] {
            let text =
                "\u{feff}# $5 = cheap\nexport A = 1 # $x\n\n  B=\"two words\"\t\nC='p$w'".replace('\n', end);
            assert_eq!(read(&text).unwrap(), "A=1;B=two words;C=p$w;");
        }
    }

    #[test]
    fn a_line_that_cannot_be_read_is_named_by_its_number() {
        for (text, line) in
            [("no entry\nA=1", 1), ("# a\nA='1\n2'\n\nB=two words\nC=3", 5), ("A=1\nB='open\nC=3", 2)]
        {
            let error = read(text).unwrap_err().to_string();
            assert!(error.ends_with(&format!(":{line}: cannot read this line")), "{error}");
        }
    }

    #[test]
    fn a_password_that_was_pasted_without_a_name_is_not_quoted() {
        for text in ["hunter2=$", "hunter2=\nno entry", "A=1\nhunter2"] {
            let error = read(text).unwrap_err().to_string();
            assert!(!error.contains("hunter"), "{error}");
        }
    }

    #[test]
    fn a_dollar_is_kept_or_expanded_or_refused_and_never_dropped() {
        assert_eq!(read("MY_DB=db\nURL=\"x://${MY_DB}/\\$\"").unwrap(), "MY_DB=db;URL=x://db/$;");
        for value in ["hunter$2", "\"hunter$\"", "hunter$MY_DB", "hunter${HOME}"] {
            let error = read(&format!("MY_DB=db\nKEY={value}")).unwrap_err().to_string();
            assert!(
                error.ends_with(":2: the value of KEY holds a `$`") && !error.contains("hunter"),
                "{error}"
            );
        }
    }
}
