//! What the stages hold: the configured models, their caps, and the rules that every call follows.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::claude::Claude;
use super::meter::{CRUMB_USD, Cost, Meter};
use super::openai::OpenAi;
use super::{Answer, Backend, Call, Miss, Request, SERVICE, Tier, Unanswered, fill, quote};
use crate::base::failure::{Outage, Postponed, problem};
use crate::base::trail::Trail;
use crate::base::{credentials, mask, text};
use crate::config::{self, ModelSettings, Secrets};
use crate::work::{Author, NoModel};

const MAX_PROMPT_BYTES: usize = 400 << 10;
const MAX_ANSWER_BYTES: usize = 256 << 10;
/// A local model's context is small, so optional files stop early.
const MAX_PROMPT_BYTES_WITH_BACKGROUND: usize = 64 << 10;

/// One task's access to the models. [`Models::task`] makes the next.
pub struct Models {
    shared: Arc<Shared>,
    spent: Mutex<Cost>,
    /// What one repository's tasks have cost, until it is recorded.
    unrecorded: Arc<Mutex<Cost>>,
}

struct Shared {
    settings: ModelSettings,
    /// Or why there is none.
    backend: Result<Box<dyn Backend>, String>,
    day: Meter,
    /// `None` for a backend that always states its price.
    day_tokens: Option<Meter>,
    /// After one outage the rest of the run does not wait for another.
    outage: OnceLock<String>,
}

impl Models {
    /// Made once for a run. It starts nothing.
    pub fn new(settings: &ModelSettings, secrets: &Secrets) -> Result<Self> {
        let backend: Result<Box<dyn Backend>, String> = match settings.backend {
            config::Backend::Claude => Claude::find(secrets).map(|claude| Box::new(claude) as _),
            config::Backend::OpenAi => Ok(Box::new(OpenAi::new(settings, secrets)?)),
        };
        Ok(Self::with(settings.clone(), backend))
    }

    /// `why` completes "it needs a model, and …".
    pub fn none(why: &str) -> Self {
        Self::with(ModelSettings::default(), Err(why.to_owned()))
    }

    fn with(settings: ModelSettings, backend: Result<Box<dyn Backend>, String>) -> Self {
        let day = Meter::new(settings.max_usd_per_day);
        let may_lack_price = settings.backend == config::Backend::OpenAi;
        let day_tokens = may_lack_price.then(|| Meter::new(settings.max_tokens_per_day as f64));
        let shared = Shared { settings, backend, day, day_tokens, outage: OnceLock::new() };
        Self { shared: Arc::new(shared), spent: Mutex::default(), unrecorded: Arc::default() }
    }

    /// The same models and the same day, with the task's caps unspent.
    pub fn task(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            spent: Mutex::default(),
            unrecorded: Arc::clone(&self.unrecorded),
        }
    }

    pub fn with_fresh_cost_meter(&self) -> Self {
        Self { unrecorded: Arc::default(), ..self.task() }
    }

    /// What this and all tasks made from it have cost since the last call.
    pub fn take_unrecorded_cost(&self) -> Cost {
        std::mem::take(&mut self.unrecorded.lock())
    }

    /// Counts what earlier runs spent today against `max_usd_per_day`.
    pub fn add_earlier_spending(&self, usd: f64) {
        self.shared.day.add(usd);
    }

    /// Counts the unpriced tokens of today's earlier runs against `max_tokens_per_day`.
    pub fn add_earlier_tokens(&self, tokens: u64) {
        self.shared.day_tokens.iter().for_each(|meter| meter.add(tokens as f64));
    }

    /// What this task has cost so far, failed calls included.
    pub fn spent_usd(&self) -> f64 {
        self.spent().usd
    }

    fn spent(&self) -> Cost {
        *self.spent.lock()
    }

    /// Names the cap that this task has reached, if it has.
    pub fn spent_task_cap(&self) -> Option<String> {
        let settings = &self.shared.settings;
        if self.shared.day_tokens.is_some() && self.task_tokens_left() == 0 {
            return Some(format!(
                "this task's {} tokens are spent (max_tokens_per_task)",
                settings.max_tokens_per_task
            ));
        }
        (settings.max_usd_per_task - self.spent_usd() < CRUMB_USD).then(|| self.task_usd_is_spent())
    }

    fn task_tokens_left(&self) -> u64 {
        self.shared.settings.max_tokens_per_task.saturating_sub(self.spent().unpriced_tokens)
    }

    pub fn name(&self, tier: Tier) -> &str {
        match tier {
            Tier::Writer | Tier::PlainReviewer => &self.shared.settings.name,
            Tier::Reviewer => self.shared.settings.reviewer(),
        }
    }

    /// Why no new task can have a model.
    pub fn unavailable(&self) -> Option<NoModel> {
        if let Some(detail) = self.shared.outage.get() {
            return Some(NoModel::Outage(detail.clone()));
        }
        match &self.shared.backend {
            Err(why) => Some(NoModel::NotSetUp(why.clone())),
            Ok(_) if self.shared.settings.max_usd_per_task < CRUMB_USD => {
                Some(NoModel::CapIsZero("max_usd_per_task"))
            }
            Ok(_) if self.shared.day_tokens.is_some() && self.shared.settings.max_tokens_per_task == 0 => {
                Some(NoModel::CapIsZero("max_tokens_per_task"))
            }
            Ok(_) if self.shared.day_tokens.as_ref().is_some_and(Meter::is_spent) => {
                Some(NoModel::DayIsSpent(self.day_tokens_are_spent()))
            }
            Ok(_) => self.shared.day.is_spent().then(|| NoModel::DayIsSpent(self.day_is_spent())),
        }
    }

    /// The same, for work that needs a role with [`super::Editing`].
    pub fn unavailable_for_editing(&self) -> Option<NoModel> {
        let has_tools = self.shared.backend.as_ref().is_ok_and(|backend| backend.has_tools());
        self.unavailable().or_else(|| (!has_tools).then_some(NoModel::CannotEdit))
    }

    /// Says how the model is reached, or what to do about it. It costs nothing.
    pub fn check_login(&self) -> Result<String> {
        let hint = "install Claude Code and log in, or set `backend = \"openai\"` under [model]";
        self.shared.backend.as_ref().map_err(|why| problem(why, hint))?.check_login()
    }

    /// Asks for text, in the clone at `root`. It fails with an outage, [`Postponed`] or [`Unanswered`].
    pub fn ask(&self, request: &Request, root: &Path, trail: &Trail) -> Result<Answer<String>> {
        self.call(request, None, root, trail)
    }

    /// Asks for a struct. Its doc comments reach the model, as the schema's descriptions.
    pub fn ask_for<T>(&self, request: &Request, root: &Path, trail: &Trail) -> Result<Answer<T>>
    where
        T: JsonSchema + DeserializeOwned,
    {
        let Answer { value, author } = self.call(request, Some(schema_of::<T>()), root, trail)?;
        let value = serde_json::from_str(&value).map_err(|error| {
            let error = text::one_line(&error.to_string(), 200);
            Unanswered(format!("the {}'s answer is not in the form asked for: {error}", request.role.name))
        })?;
        Ok(Answer { value, author })
    }

    fn call(
        &self,
        request: &Request,
        schema: Option<Value>,
        root: &Path,
        trail: &Trail,
    ) -> Result<Answer<String>> {
        let role = request.role;
        let backend = self.backend_for(request)?;
        let prompt = prompt_of(request, backend.has_tools());
        if prompt.len() > MAX_PROMPT_BYTES {
            let most = MAX_PROMPT_BYTES >> 10;
            return Err(Unanswered(format!("the {}'s prompt is larger than {most} KiB", role.name)).into());
        }
        let left = self.shared.settings.max_usd_per_task - self.spent_usd();
        let allowance = self.shared.day.hold(left).ok_or_else(|| postponed(&self.day_is_spent()))?;
        let hold_tokens = |meter| {
            Meter::hold(meter, self.task_tokens_left() as f64)
                .ok_or_else(|| postponed(&self.day_tokens_are_spent()))
        };
        let _token_allowance = self.shared.day_tokens.as_ref().map(hold_tokens).transpose()?;
        let system = [("role", role.name), ("instructions", role.instructions.trim())];
        let call = Call {
            model: self.name(role.tier),
            system: fill(include_str!("prompts/system.md"), &system),
            prompt,
            schema,
            editing: request.editing.as_ref(),
            hook: request.hook.as_deref(),
            max_turns: role.max_turns,
            max_usd: allowance.amount,
            is_review: role.tier != Tier::Writer,
            root,
        };
        let asked = format!("{}\n{}", call.system, call.prompt);
        let author = Author::Model { name: call.model.to_owned(), prompt_hash: text::short_hash([&asked]) };
        let entry = role.name.replace(' ', "-");
        trail.record(&format!("{entry}-prompt.md"), &format!("Asked of {author}\n\n{asked}"));
        tracing::info!("asking {} as {}", call.model, role.name);

        let reply = backend.call(&call)?;
        trail.record(&format!("{entry}-reply.json"), &reply.raw);
        self.shared.day.add(reply.cost.usd);
        self.shared.day_tokens.iter().for_each(|meter| meter.add(reply.cost.unpriced_tokens as f64));
        *self.unrecorded.lock() += reply.cost;
        *self.spent.lock() += reply.cost;
        match reply.answer {
            Ok(value) if value.len() <= MAX_ANSWER_BYTES => Ok(Answer { value, author }),
            Ok(_) => {
                let most = MAX_ANSWER_BYTES >> 10;
                Err(Unanswered(format!("the {}'s answer is larger than {most} KiB", role.name)).into())
            }
            Err(Miss::Outage(detail)) => {
                Err(Outage::error(SERVICE, self.shared.outage.get_or_init(|| tidy(&detail))))
            }
            Err(Miss::Unanswered(why)) => Err(Unanswered(format!("the {} {}", role.name, tidy(&why))).into()),
            Err(Miss::OverBudget) if allowance.amount < left => Err(postponed(&self.day_is_spent())),
            Err(Miss::OverBudget) => Err(Unanswered(self.task_usd_is_spent()).into()),
        }
    }

    fn backend_for(&self, request: &Request) -> Result<&dyn Backend> {
        if let Some(detail) = self.shared.outage.get() {
            return Err(Outage::error(SERVICE, detail));
        }
        let unavailable = match request.editing {
            Some(_) => self.unavailable_for_editing(),
            None => self.unavailable(),
        };
        if let Some(why) = unavailable {
            return Err(postponed(&why.to_string()));
        }
        if let Some(cap) = self.spent_task_cap() {
            return Err(Unanswered(cap).into());
        }
        self.shared.backend.as_deref().map_err(|why| postponed(why))
    }

    fn day_is_spent(&self) -> String {
        format!("today's ${} is spent (max_usd_per_day)", self.shared.settings.max_usd_per_day)
    }

    fn day_tokens_are_spent(&self) -> String {
        format!("today's {} tokens are spent (max_tokens_per_day)", self.shared.settings.max_tokens_per_day)
    }

    fn task_usd_is_spent(&self) -> String {
        format!("this task's ${} is spent (max_usd_per_task)", self.shared.settings.max_usd_per_task)
    }
}

fn postponed(why: &str) -> anyhow::Error {
    Postponed(format!("it needs a model, and {why}")).into()
}

fn tidy(detail: &str) -> String {
    text::one_line(&mask::apply(detail), 400)
}

fn prompt_of(request: &Request, has_tools: bool) -> String {
    // Fixed words first: the CLI takes a prompt that starts with `/` for a command of its own.
    let mut prompt = format!("Your task as {}:\n\n{}\n", request.role.name, request.prompt.trim_end());
    for (path, text) in request.background.iter().filter(|_| !has_tools) {
        if prompt.len() + text.len() <= MAX_PROMPT_BYTES_WITH_BACKGROUND {
            prompt += &format!("\n{}\n", quote(path, text));
        }
    }
    // A repository may have a secret committed, which nobody registered.
    credentials::mask_by_shape(&mask::apply(&prompt))
}

/// A plain schema, without the references and number formats that some validators refuse.
fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let without_formats = RecursiveTransform(|schema: &mut schemars::Schema| drop(schema.remove("format")));
    settings.with_transform(without_formats).into_generator().into_root_schema_for::<T>().to_value()
}

#[cfg(test)]
#[path = "models_tests.rs"]
mod tests;
