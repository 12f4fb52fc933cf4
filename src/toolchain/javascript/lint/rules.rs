//! What fixing a complaint gains. ESLint, oxlint and Biome share most rules, so one table serves all three.

use crate::work::Worth;

/// Stands in for a rule, where a linter cannot parse the file.
pub const INVALID_SYNTAX: &str = "invalid-syntax";
pub const UNUSED_DIRECTIVE: &str = "unused-disable-directive";

/// The code throws whenever it runs.
const CRASHES: &str = "
    bad-array-method-on-arguments bad-match-all-arg bad-replace-all-arg constructor-super no-const-assign
    no-global-object-calls no-import-assign no-invalid-builtin-instantiation no-invalid-constructor-super
    no-invalid-fetch-options no-invalid-regexp no-new-native-nonconstructor no-new-symbol no-obj-calls
    no-this-before-super no-unreachable-super number-arg-out-of-range";

const RISKS: &str = "
    no-danger no-dangerously-set-inner-html no-eval no-global-eval no-implied-eval no-new-func no-script-url";

const DEFECTS: &str = "
    array-callback-return bad-char-at-comparison bad-comparison-sequence bad-min-max-func
    bad-object-literal-comparison const-comparisons erasing-op for-direction getter-return missing-throw
    no-array-delete no-async-promise-executor no-await-in-promise-methods no-base-to-string no-caller
    no-class-assign no-compare-neg-zero no-cond-assign no-constant-binary-expression
    no-constant-binary-expressions no-constant-math-min-max-clamp no-dupe-args no-dupe-class-members
    no-dupe-else-if no-dupe-keys no-duplicate-case no-duplicate-class-members no-duplicate-else-if
    no-duplicate-enum-values no-duplicate-object-keys no-duplicate-parameters no-empty-character-class
    no-empty-character-class-in-regex no-fallthrough no-fallthrough-switch-clause no-floating-promises
    no-for-in-array no-func-assign no-function-assign no-global-assign no-invalid-remove-event-listener
    no-loss-of-precision no-misleading-character-class no-misused-promises no-precision-loss no-self-assign
    no-self-compare no-setter-return no-sparse-array no-sparse-arrays no-unassigned-vars no-undeclared-variables
    no-undef no-unexpected-multiline no-unreachable no-unsafe-finally no-unsafe-negation
    no-unsafe-optional-chaining no-useless-backreference rules-of-hooks uninvoked-array-callback
    use-getter-return use-hook-at-top-level use-is-nan use-isnan use-valid-for-direction use-valid-typeof
    valid-typeof";

/// Code that does no harm, and is often what a mistake left behind.
const UNUSED: &str = "no-unused-imports no-unused-variables no-unused-vars";

const RESTRUCTURING: &str = "
    cognitive-complexity complexity max-depth max-lines-per-function max-nested-callbacks max-statements
    no-excessive-cognitive-complexity no-excessive-lines-per-function";

/// `no-const-assign`, for that, for `plugin/no-const-assign` and for `lint/correctness/noConstAssign`.
fn common_name(rule: &str) -> String {
    let mut name = String::new();
    for character in rule.rsplit('/').next().unwrap_or(rule).chars() {
        if character.is_ascii_uppercase() {
            name.push('-');
        }
        name.push(character.to_ascii_lowercase());
    }
    name
}

fn is_in(list: &str, rule: &str) -> bool {
    let name = common_name(rule);
    list.split_whitespace().any(|listed| listed == name)
}

pub fn worth(rule: &str) -> Worth {
    if is_in(RISKS, rule) {
        Worth::Danger
    } else if is_in(DEFECTS, rule) || is_crash(rule) {
        Worth::Defect
    } else {
        Worth::Cosmetic
    }
}

pub fn is_crash(rule: &str) -> bool {
    is_in(CRASHES, rule)
}

/// Whether it goes before tests, bumps and matters of style.
pub fn is_serious(rule: &str) -> bool {
    worth(rule) > Worth::Cosmetic || is_in(UNUSED, rule)
}

pub fn is_hard(rule: &str) -> bool {
    is_in(RESTRUCTURING, rule)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_worth_the_same_under_each_linters_name() {
        for rule in ["no-const-assign", "lint/correctness/noConstAssign"] {
            assert!(is_crash(rule) && is_serious(rule), "{rule}");
        }
        for rule in ["@typescript-eslint/no-implied-eval", "lint/security/noGlobalEval"] {
            assert_eq!(worth(rule), Worth::Danger);
        }
        for rule in ["@typescript-eslint/no-unused-vars", "lint/correctness/noUnusedImports"] {
            assert_eq!((worth(rule), is_serious(rule)), (Worth::Cosmetic, true));
        }
        assert!(!is_serious("lint/suspicious/noExplicitAny") && !is_serious("some-plugin/unheard-of"));
    }
}
