//! Finds a token that works, and puts it where a timer will find it.

use anyhow::Result;
use secrecy::ExposeSecret;

use super::Init;
use crate::config::Secrets;
use crate::failure::Failure;
use crate::run::Trouble;
use crate::setup::config_file::save_secret;
use crate::setup::short;

impl Init<'_> {
    /// Tries the env file's token, then the shell's, then what is typed. Only one that works is saved.
    pub(super) fn with_token<T>(
        &mut self,
        name: &str,
        advice: &str,
        connect: impl Fn(&Secrets) -> Result<T>,
    ) -> Result<T> {
        let saved = self.run.secrets.saved(name);
        let in_shell = self.run.secrets.get(name).map(|token| token.expose_secret().to_owned());
        // With none at all, `connect` may still know another way, and else says what is missing.
        let mut known = vec![in_shell.clone()];
        known.extend(saved.clone().filter(|_| saved != in_shell).map(Some));
        let mut token = known.pop().flatten();
        loop {
            let secrets =
                token.iter().fold(self.run.secrets.clone(), |secrets, token| secrets.with(name, token));
            let error = match connect(&secrets) {
                Ok(connected) => {
                    self.run.secrets = secrets;
                    if let Some(token) = token.filter(|token| Some(token) != saved.as_ref()) {
                        let file = self.run.paths.env_file();
                        save_secret(&file, name, &token)?;
                        self.say(
                            "token",
                            format!("{name} was saved in {}, which only you can read", short(&file)),
                        )?;
                    }
                    return Ok(connected);
                }
                Err(error) if error.is_passing() || error.is_usage() => return Err(error),
                Err(error) => error,
            };
            token = match known.pop() {
                Some(next) => next,
                None if self.ask.takes_defaults && token.is_some() => return Err(error),
                None => {
                    let message = Trouble::from(&error).message;
                    if !self.ask.takes_defaults {
                        tracing::warn!("{message}; {advice}");
                    }
                    let typed = self.ask.secret(&format!("{name} (Enter to skip)"))?;
                    if typed.is_empty() {
                        return Err(crate::failure::problem(
                            message,
                            format!("{advice}, and set {name} to it"),
                        ));
                    }
                    Some(typed)
                }
            };
        }
    }
}
