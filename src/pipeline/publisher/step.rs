//! Decides, from facts alone, what happens next to a pull request that the gate said to merge.

use jiff::SignedDuration;

use super::HandOver;
use super::awaited::without_event;
use super::ci::Expected;
use crate::base::text;
use crate::services::forge::Ci;

/// For a repository that shows no sign of CI.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);
/// For checks that nobody can name beforehand. They report one by one, so a green one does not speak for all.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
/// For a check that usually reports. A filter may leave it out this time.
const USUAL_WAIT: SignedDuration = SignedDuration::from_hours(1);
/// After this a pull request gives up its place in the budget, and its owner is told.
pub const PATIENCE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Merge,
    Wait(String),
    /// What was gated is no longer what would be merged, or another version of the gate judged it.
    GateAgain,
    /// The change's fault. It costs an attempt.
    Fail(String),
    /// Only a person can move it on. It costs no attempt, and is looked at again.
    HandOver(HandOver),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Head {
    Gated,
    /// greenkeep pushed it, and was stopped before it could say so.
    Ungated,
    Persons,
}

#[derive(Debug, Clone)]
pub struct Facts {
    pub head: Head,
    /// A person made it a draft, or aimed it at another branch.
    pub is_repurposed: bool,
    pub has_base_moved: bool,
    pub is_from_another_gate: bool,
    pub is_queued: bool,
    /// It joined the merge queue, and its checks there failed or a person took it out.
    pub has_left_queue: bool,
    pub ci: Ci,
    /// Checks that fail without the change too.
    pub failing_on_base: Vec<String>,
    pub has_required_checks: bool,
    /// Jobs that run on every pull request, and have not reported.
    pub missing_jobs: Vec<String>,
    /// Checks that reported on the last merged pull request or on the base, and not here.
    pub missing_usual: Vec<String>,
    /// Some CI cannot be named beforehand or read with this token, or a skipped check may have a twin that is yet to start.
    pub may_have_more: bool,
    pub expected: Expected,
    /// Since the push.
    pub age: SignedDuration,
}

pub fn next(facts: &Facts) -> Step {
    let wait = |reason: String| {
        if facts.age < PATIENCE { Step::Wait(reason) } else { Step::HandOver(HandOver::WaitedADay(reason)) }
    };
    let names = |names: &[String]| text::list(names, 3);
    let fails_on_base = |name: &String| {
        facts.failing_on_base.iter().any(|failing| without_event(failing) == without_event(name))
    };
    match &facts.ci {
        _ if facts.head == Head::Persons => Step::HandOver(HandOver::PersonPushed),
        _ if facts.is_repurposed => Step::HandOver(HandOver::Repurposed),
        _ if facts.head == Head::Ungated || facts.is_from_another_gate => Step::GateAgain,
        _ if facts.has_left_queue => Step::HandOver(HandOver::DroppedFromQueue),
        _ if facts.is_queued => wait("it is in the merge queue".into()),
        _ if facts.has_base_moved => Step::GateAgain,
        Ci::Failed(failed) if failed.iter().all(fails_on_base) => {
            Step::HandOver(HandOver::BaseFails(names(failed)))
        }
        Ci::Failed(failed) => Step::Fail(format!("CI failed: {}", names(failed))),
        Ci::Inconclusive(stalled) => Step::HandOver(HandOver::NoCiResult(names(stalled))),
        Ci::Pending(pending) => wait(format!("CI has not finished: {}", names(pending))),
        _ if !facts.missing_jobs.is_empty() && facts.age >= PATIENCE => {
            Step::HandOver(HandOver::JobsNeverStarted(names(&facts.missing_jobs)))
        }
        _ if !facts.missing_jobs.is_empty() => {
            wait(format!("CI has not started: {}", names(&facts.missing_jobs)))
        }
        _ if !facts.missing_usual.is_empty() && facts.age < USUAL_WAIT => {
            wait(format!("CI has not started: {}", names(&facts.missing_usual)))
        }
        Ci::Passed(_) if facts.has_required_checks && !facts.may_have_more => Step::Merge,
        Ci::Passed(_) if facts.age >= GRACE => Step::Merge,
        Ci::Passed(_) => wait("more checks may start".into()),
        Ci::None if facts.expected == Expected::No && !facts.may_have_more && facts.age >= SETTLING => {
            Step::Merge
        }
        Ci::None if facts.expected != Expected::Yes && facts.age >= GRACE => Step::Merge,
        Ci::None => wait("CI has not started".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(ci: Ci, expected: Expected, minutes: i64) -> Facts {
        Facts {
            head: Head::Gated,
            is_repurposed: false,
            has_base_moved: false,
            is_from_another_gate: false,
            is_queued: false,
            has_left_queue: false,
            ci,
            failing_on_base: vec!["docs".into(), "CI / lint (push)".into()],
            has_required_checks: false,
            missing_jobs: Vec::new(),
            missing_usual: Vec::new(),
            may_have_more: false,
            expected,
            age: SignedDuration::from_mins(minutes),
        }
    }

    #[test]
    fn no_ci_merges_but_ci_that_has_not_started_is_waited_for() {
        let step = |expected, minutes| next(&facts(Ci::None, expected, minutes));
        assert!(matches!(step(Expected::No, 0), Step::Wait(_)));
        assert_eq!(step(Expected::No, 1), Step::Merge);
        assert!(matches!(step(Expected::Maybe, 1), Step::Wait(_)));
        assert_eq!(step(Expected::Maybe, 6), Step::Merge);
        assert!(matches!(step(Expected::Yes, 600), Step::Wait(_)));
        assert_eq!(
            step(Expected::Yes, 1500),
            Step::HandOver(HandOver::WaitedADay("CI has not started".into()))
        );
    }

    #[test]
    fn a_token_that_cannot_read_every_check_gives_them_time_to_start() {
        let step = |minutes| next(&Facts { may_have_more: true, ..facts(Ci::None, Expected::No, minutes) });
        assert!(matches!(step(1), Step::Wait(_)));
        assert_eq!(step(6), Step::Merge);
    }

    #[test]
    fn one_quick_check_does_not_speak_for_the_tests() {
        let quick = |minutes| facts(Ci::Passed(vec!["preview".into()]), Expected::Maybe, minutes);
        let waits = |words: &str| Step::Wait(words.into());
        assert_eq!(next(&quick(1)), waits("more checks may start"));
        assert_eq!(next(&quick(6)), Step::Merge);

        let required = |minutes| Facts { has_required_checks: true, ..quick(minutes) };
        assert_eq!(next(&required(0)), Step::Merge);
        assert_eq!(next(&Facts { may_have_more: true, ..required(1) }), waits("more checks may start"));

        let usual = |minutes| next(&Facts { missing_usual: vec!["test".into()], ..required(minutes) });
        assert_eq!(usual(59), waits("CI has not started: test"));
        assert_eq!(usual(60), Step::Merge);

        let job = |minutes| next(&Facts { missing_jobs: vec!["test".into()], ..required(minutes) });
        assert_eq!(job(600), waits("CI has not started: test"));
        assert_eq!(job(1500), Step::HandOver(HandOver::JobsNeverStarted("test".into())));
    }

    #[test]
    fn a_failure_costs_an_attempt_only_if_the_base_passes() {
        let step = |name: &str| next(&facts(Ci::Failed(vec![name.into()]), Expected::Yes, 1));
        assert_eq!(step("test"), Step::Fail("CI failed: test".into()));
        assert!(matches!(step("docs"), Step::HandOver(_)));
        assert!(matches!(step("CI / lint (pull_request)"), Step::HandOver(_)));
    }

    #[test]
    fn ci_without_a_result_and_a_drop_from_the_queue_go_to_a_person_at_once() {
        let cancelled = facts(Ci::Inconclusive(vec!["test was cancelled".into()]), Expected::Yes, 1);
        assert_eq!(next(&cancelled), Step::HandOver(HandOver::NoCiResult("test was cancelled".into())));

        let queued = Facts { is_queued: true, ..facts(Ci::None, Expected::No, 1) };
        let dropped = Facts { has_left_queue: true, has_base_moved: true, ..queued };
        assert_eq!(next(&dropped), Step::HandOver(HandOver::DroppedFromQueue));
    }

    #[test]
    fn another_gates_verdict_neither_merges_nor_costs_an_attempt() {
        let name = || vec!["test".to_owned()];
        for ci in [Ci::None, Ci::Passed(name()), Ci::Failed(name())] {
            let old = Facts { is_from_another_gate: true, ..facts(ci, Expected::No, 9) };
            assert_eq!(next(&old), Step::GateAgain);
            assert_eq!(next(&Facts { is_queued: true, ..old.clone() }), Step::GateAgain);
            assert_eq!(next(&Facts { head: Head::Persons, ..old }), Step::HandOver(HandOver::PersonPushed));
        }
    }

    #[test]
    fn only_the_gated_commit_on_the_gated_base_with_no_unfinished_check_merges() {
        let name = || vec!["docs".to_owned()];
        let mut merges = 0;
        for ci in
            [Ci::None, Ci::Pending(name()), Ci::Failed(name()), Ci::Inconclusive(name()), Ci::Passed(name())]
        {
            for head in [Head::Gated, Head::Ungated, Head::Persons] {
                for (bits, minutes) in (0..16).flat_map(|bits| [(bits, 0), (bits, 9), (bits, 9000)]) {
                    let [is_repurposed, has_base_moved, is_queued, has_required_checks] =
                        [1, 2, 4, 8].map(|bit| bits & bit != 0);
                    let plain = facts(ci.clone(), Expected::Yes, minutes);
                    let facts = Facts {
                        head,
                        is_repurposed,
                        has_base_moved,
                        is_queued,
                        has_required_checks,
                        ..plain
                    };
                    if next(&facts) == Step::Merge {
                        assert!(
                            head == Head::Gated && bits & 7 == 0 && ci == Ci::Passed(name()),
                            "{facts:?}"
                        );
                        merges += 1;
                    }
                }
            }
        }
        assert_eq!(merges, 5);
    }
}
