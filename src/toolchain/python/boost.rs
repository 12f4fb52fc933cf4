//! The further rules that ruff checks during a boost.

use toml::{Table, Value};

use super::project::{lookup, read_toml};
use crate::toolchain::ProjectContext;
use crate::toolchain::folder::beside;
use crate::work::Diagnostic;

/// Without the rules on ambiguous characters, and those on `noqa`, which would judge it by these rules alone.
pub const RULES: [&str; 2] =
    ["--select=C90,SIM,PERF,UP,RUF", "--ignore=RUF001,RUF002,RUF003,RUF100,RUF101,RUF102,RUF103,RUF104"];

pub const COMPLEXITY: &str = "C901";

/// Whether the settings in `folder`, or those that they extend, ignore a rule. `--select` overrides that.
pub fn ignores(context: &ProjectContext, folder: &str, settings: &Table, rule: &str) -> bool {
    let mut folder = folder.to_owned();
    let mut settings = settings.clone();
    // The limit ends a cycle.
    for _ in 0..8 {
        let lists = ["ignore", "extend-ignore", "lint.ignore", "lint.extend-ignore"];
        let ignored = lists.iter().filter_map(|key| lookup(&settings, key)?.as_array()).flatten();
        if ignored.filter_map(Value::as_str).any(|selector| selects(selector, rule)) {
            return true;
        }
        let Some(parent) = settings.get("extend").and_then(Value::as_str) else { break };
        let Some(path) = beside(&folder, parent) else { break };
        let whole = read_toml(context, &path).unwrap_or_default();
        settings = lookup(&whole, "tool.ruff").and_then(Value::as_table).unwrap_or(&whole).clone();
        folder = path[..path.rfind('/').map_or(0, |at| at + 1)].to_owned();
    }
    false
}

/// A `noqa` of a rule that the repository does not select may be what holds back a boosted one.
pub fn doubts_unselected_noqa(diagnostic: &Diagnostic) -> bool {
    diagnostic.rule == "RUF100"
        && (diagnostic.message.contains("non-enabled") || diagnostic.message.contains("blanket"))
}

fn selects(selector: &str, rule: &str) -> bool {
    let family = |code: &str| code.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    selector == "ALL" || rule.starts_with(selector) && family(selector) == family(rule)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_names_a_family_or_a_start_of_its_numbers() {
        assert!(selects("SIM", "SIM102") && selects("SIM1", "SIM102") && selects("C", "C901"));
        assert!(!selects("S", "SIM102") && !selects("C4", "C901") && !selects("SIM2", "SIM102"));
    }
}
