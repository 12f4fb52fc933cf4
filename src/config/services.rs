//! Settings for the outside services: models and forges.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::values;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    pub backend: Backend,
    /// The model that writes patches.
    pub name: String,
    /// The model that reviews and plans. By default claude-opus-5-5, or with the `openai` backend, `name`.
    pub review_name: Option<String>,
    /// For the `openai` backend, such as "http://127.0.0.1:11434/v1".
    #[schemars(with = "Option<String>")]
    #[serde(deserialize_with = "values::optional_address")]
    pub base_url: Option<Url>,
    /// For the `openai` backend: the name of the variable that holds the key.
    #[serde(deserialize_with = "values::variable")]
    pub api_key_env: Option<String>,
    #[serde(deserialize_with = "values::dollars")]
    pub max_usd_per_task: f64,
    #[serde(deserialize_with = "values::dollars")]
    pub max_usd_per_day: f64,
    /// For the `openai` backend: tokens in calls that state no price, for one finding in one run.
    pub max_tokens_per_task: u64,
    /// For the `openai` backend: tokens in calls that state no price, across all repositories.
    pub max_tokens_per_day: u64,
}

impl ModelSettings {
    pub fn reviewer(&self) -> &str {
        match (&self.review_name, self.backend) {
            (Some(name), _) => name,
            (None, Backend::Claude) => "claude-opus-5-5",
            (None, Backend::OpenAi) => &self.name,
        }
    }
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            backend: Backend::Claude,
            name: "claude-sonnet-5-5".to_owned(),
            review_name: None,
            base_url: None,
            api_key_env: None,
            max_usd_per_task: 2.0,
            max_usd_per_day: 10.0,
            max_tokens_per_task: 200_000,
            max_tokens_per_day: 1_000_000,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Claude,
    OpenAi,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeSettings {
    pub kind: ForgeKind,
    /// The address of the forge's web pages.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "values::forge_address")]
    pub url: Url,
    /// The name of the variable that holds the token.
    #[serde(default, deserialize_with = "values::variable")]
    pub token_env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum ForgeKind {
    GitHub,
    #[serde(alias = "forgejo")]
    #[value(alias = "forgejo")]
    Gitea,
    GitLab,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_of_a_forges_api_is_not_taken_for_its_front_page() {
        let read = |url| toml::from_str::<ForgeSettings>(&format!("kind = 'gitea'\nurl = '{url}'"));
        assert!(read("https://git.test/api/v1/").unwrap_err().message().ends_with("without /api/v1"));
        assert!(read("https://git.test/forge").is_ok());
    }

    #[test]
    fn another_backend_is_never_asked_for_a_claude_model_that_nobody_named() {
        let reviewer = |text: &str| toml::from_str::<ModelSettings>(text).unwrap().reviewer().to_owned();
        assert_eq!(reviewer("name = 'small'"), "claude-opus-5-5");
        assert_eq!(reviewer("backend = 'openai'\nname = 'small'"), "small");
        assert_eq!(reviewer("backend = 'openai'\nname = 'small'\nreview_name = 'large'"), "large");
    }
}
