use clap::ValueEnum;

use super::*;
use crate::work::CheckResult;

/// What each kind must be checked for. It is written out apart from the table of kinds, so that a check
/// which is dropped from that table fails a test.
fn checks_of(kind: Kind) -> Vec<(Stage, &'static str)> {
    let [before_tests, with_tests, review] = match kind {
        Kind::Vulnerable | Kind::Outdated => {
            ["lock versions releases advisories", "modules api installed loaded", ""]
        }
        Kind::Lint => {
            ["comments imports compiles", "frozen-tests covered behaviour mutation known-safe", "review"]
        }
        Kind::Untested => ["compiles", "old-tests stable coverage mutation", "review"],
        Kind::Readiness => ["readiness build", "", "review"],
        Kind::Bug => ["compiles comments frozen-tests reproduction", "stable mutation", "review"],
        Kind::Ticket => ["", "trust old-tests reproduction mutation", "hooded manager"],
        Kind::Agent => ["brief report measurement", "", ""],
    };
    let by_stage = [
        (Stage::Rules, "paths policy suppressions"),
        (Stage::BeforeTests, "lint"),
        (Stage::BeforeTests, before_tests),
        (Stage::WithTests, "tests"),
        (Stage::WithTests, with_tests),
        (Stage::Review, review),
    ];
    let mut checks = Vec::new();
    for (stage, names) in by_stage {
        checks.extend(names.split_whitespace().map(|name| (stage, name)));
    }
    checks
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Answer {
    Says(Verdict),
    DoesNotApply,
    Silent,
}

#[derive(Debug)]
struct Scripted {
    kind: Kind,
    answers: Vec<(Stage, &'static str, Answer)>,
}

impl Scripted {
    fn new(kind: Kind, mut answer: impl FnMut(&str) -> Answer) -> Self {
        let answers = checks_of(kind).into_iter().map(|(stage, name)| (stage, name, answer(name)));
        Self { kind, answers: answers.collect() }
    }

    fn judged(&self) -> GateReport {
        judge(self).unwrap()
    }
}

impl Checks for Scripted {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn report(&self, now: Stage, report: &mut GateReport) -> Result<()> {
        for &(_, name, answer) in self.answers.iter().filter(|(stage, ..)| *stage == now) {
            match answer {
                Answer::Says(verdict) => report.add(CheckResult::new(name, verdict, "said")),
                Answer::DoesNotApply => report.does_not_apply(name),
                Answer::Silent => {}
            }
        }
        Ok(())
    }
}

const PASSES: Answer = Answer::Says(Verdict::Merge);

#[test]
fn with_every_check_passed_a_change_gets_its_kinds_best_verdict() {
    for &kind in Kind::value_variants() {
        let best = if matches!(kind, Kind::Ticket | Kind::Agent) { Verdict::Propose } else { Verdict::Merge };
        assert_eq!(Scripted::new(kind, |_| PASSES).judged().verdict(), best, "{kind}");
    }
}

#[test]
fn any_one_silent_check_gives_a_draft_that_names_it() {
    for &kind in Kind::value_variants() {
        for (_, silent) in checks_of(kind) {
            let checks = Scripted::new(kind, |name| if name == silent { Answer::Silent } else { PASSES });
            let report = checks.judged();
            assert_eq!(report.verdict(), Verdict::Draft, "{kind} without {silent}");
            assert_eq!(
                report.reason(),
                format!("{silent}: this check is required and gave no result, so the change cannot merge")
            );
        }
    }
}

/// What an exact lint fix must be checked for, written out apart from the table too.
const OF_AN_EXACT_CHANGE: [&str; 11] = [
    "paths",
    "policy",
    "suppressions",
    "lint",
    "comments",
    "imports",
    "exact",
    "compiles",
    "tests",
    "frozen-tests",
    "review",
];

#[test]
fn the_checks_that_need_tests_may_be_absent_only_from_a_lint_fix_that_passed_as_exact() {
    let exact = |kind, odd_one: &str, answer| {
        let answers = OF_AN_EXACT_CHANGE.map(|name| {
            let stage = if name == "review" { Stage::Review } else { Stage::BeforeTests };
            (stage, name, if name == odd_one { answer } else { PASSES })
        });
        Scripted { kind, answers: answers.into() }.judged()
    };
    for &kind in Kind::value_variants() {
        let report = exact(kind, "", PASSES);
        let expected =
            if kind == Kind::Lint { (Verdict::Merge, Some(Proof::Exact)) } else { (Verdict::Draft, None) };
        assert_eq!((report.verdict(), report.proof()), expected, "{kind}");
    }
    for name in OF_AN_EXACT_CHANGE {
        assert_eq!(exact(Kind::Lint, name, Answer::Silent).verdict(), Verdict::Draft, "without {name}");
    }
    for answer in [Answer::DoesNotApply, Answer::Says(Verdict::Propose), Answer::Says(Verdict::Draft)] {
        assert_eq!(exact(Kind::Lint, "exact", answer).verdict(), Verdict::Draft, "{answer:?}");
    }
}

#[test]
fn throwaway_tests_stand_in_for_the_same_checks_and_only_if_they_pass() {
    let compared = |kind, odd_one: &str, answer| {
        let answers = OF_AN_EXACT_CHANGE.map(|name| {
            let name = if name == "exact" { "throwaway" } else { name };
            let stage = if name == "review" { Stage::Review } else { Stage::BeforeTests };
            (stage, name, if name == odd_one { answer } else { PASSES })
        });
        Scripted { kind, answers: answers.into() }.judged()
    };
    assert_eq!(compared(Kind::Lint, "", PASSES).proof(), Some(Proof::Compared));
    assert_eq!(compared(Kind::Bug, "", PASSES).verdict(), Verdict::Draft);
    for name in ["throwaway", "compiles", "imports", "tests"] {
        assert_eq!(compared(Kind::Lint, name, Answer::Silent).verdict(), Verdict::Draft, "without {name}");
    }
    assert_eq!(compared(Kind::Lint, "throwaway", Answer::DoesNotApply).verdict(), Verdict::Draft);
}

#[test]
fn with_checks_removed_at_random_nothing_merges_and_no_verdict_rises() {
    let verdicts = [Verdict::Reject, Verdict::Shadow, Verdict::Draft, Verdict::Propose];
    let mut random = fastrand::Rng::with_seed(4);
    let (mut merged, mut held_by_silence) = (0, 0);
    for _ in 0..4000 {
        let kind = *random.choice(Kind::value_variants()).unwrap();
        let checks = Scripted::new(kind, |_| match random.u8(..30) {
            0 => Answer::Says(random.choice(verdicts).unwrap()),
            1..3 => Answer::DoesNotApply,
            3..6 => Answer::Silent,
            _ => PASSES,
        });
        let mut lowest_said = kind.rules().best;
        let mut any_is_silent = false;
        for (.., answer) in &checks.answers {
            match answer {
                Answer::Says(verdict) => lowest_said = lowest_said.min(*verdict),
                Answer::Silent => any_is_silent = true,
                Answer::DoesNotApply => {}
            }
        }
        let expected = if any_is_silent { lowest_said.min(Verdict::Draft) } else { lowest_said };
        assert_eq!(checks.judged().verdict(), expected, "{checks:?}");
        merged += usize::from(expected == Verdict::Merge);
        held_by_silence += usize::from(any_is_silent && lowest_said == Verdict::Merge);
    }
    assert!(merged > 100 && held_by_silence > 100, "{merged} merged, {held_by_silence} held");
}
