//! The rules that a diff alone can be held to. Nothing here runs or reads anything.

use super::secrets;
use crate::base::text;
use crate::config::Policy;
use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{lines, outcome};
use crate::work::{Change, CheckResult, NonTextChange, Scope, Verdict};

pub const CHECK: Check = Check {
    name: "policy",
    stage: Stage::Rules,
    run: |case, report| {
        let is_lock =
            |path: &str| case.kind.rules().scope == Scope::Lock && case.workspace.toolchain.locks.has(path);
        let is_record = |path: &str| case.source_checks.is_some_and(|checks| checks.is_record(path));
        report.add(check(case.change, case.policy, |path| is_lock(path) || is_record(path)));
        Ok(())
    },
};

/// Size limits do not count the files that `is_lock` accepts.
pub fn check(change: &Change, policy: &Policy, is_lock: impl Fn(&str) -> bool) -> CheckResult {
    let mut breaches = Vec::new();
    for file in &change.files {
        let path = &file.path;
        breaches.extend(policy.forbids(path).then(|| format!("{path} is a forbidden path")));
        // PowerShell saves `pip freeze` that way.
        let non_text = file.non_text.filter(|&non_text| non_text != NonTextChange::Utf16 || !is_lock(path));
        breaches.extend(non_text.map(|non_text| match non_text {
            NonTextChange::Binary | NonTextChange::Utf16 => format!("{path} is binary, or not UTF-8"),
            NonTextChange::Symlink => format!("{path} is a symbolic link"),
            NonTextChange::Submodule => format!("{path} is a submodule"),
            NonTextChange::ModeChange => format!("{path} changes its mode"),
        }));
        breaches.extend(secrets::added(file).map(|(line, what)| format!("{path}:{line} adds {what}")));
    }
    let counted: Vec<_> = change.files.iter().filter(|file| !is_lock(&file.path)).collect();
    let size: usize = counted.iter().map(|file| lines::changed(file)).sum();
    let (files, lines, limits) =
        (text::count(counted.len(), "file"), text::count(size, "line"), &policy.limits);
    if counted.len() > limits.max_files_changed {
        breaches.push(format!(
            "the patch changes {files}, and `max_files_changed` is {}",
            limits.max_files_changed
        ));
    }
    if size > limits.max_diff_lines {
        breaches
            .push(format!("the patch changes {lines}, and `max_diff_lines` is {}", limits.max_diff_lines));
    }
    let fine = if counted.is_empty() {
        "the change keeps to the policy".into()
    } else {
        format!("{lines} in {files}")
    };
    outcome("policy", Verdict::Reject, breaches, fine)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::gate::tests::change;

    fn detail(change: &Change) -> String {
        let result = check(change, &Policy::default(), |path| path == "uv.lock");
        format!("{} {}", result.verdict, result.detail)
    }

    #[test]
    fn the_size_limits_hold_up_to_their_last_line_and_spare_the_lock() {
        let lines = |count| "x\n".repeat(count);
        assert_eq!(detail(&change(&[("a.py", "y\n", &lines(299))])), "merge 300 lines in 1 file");
        assert!(
            detail(&change(&[("a.py", "y\n", &lines(300))]))
                .starts_with("reject the patch changes 301 lines")
        );
        assert!(detail(&change(&[("uv.lock", "", &lines(900))])).starts_with("merge"));
        assert!(detail(&change(&[("a.py", "", "x\n"); 9])).starts_with("reject the patch changes 9 files"));
    }

    #[test]
    fn forbidden_paths_and_odd_files_reject() {
        assert_eq!(detail(&change(&[("app/auth.py", "", "x\n")])), "reject app/auth.py is a forbidden path");
        for non_text in [
            NonTextChange::Binary,
            NonTextChange::Utf16,
            NonTextChange::Symlink,
            NonTextChange::Submodule,
            NonTextChange::ModeChange,
        ] {
            let mut odd = change(&[("a.py", "", "")]);
            odd.files[0].non_text = Some(non_text);
            assert!(detail(&odd).starts_with("reject a.py"));
        }
    }
}
