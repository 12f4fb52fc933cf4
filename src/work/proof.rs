use serde::{Deserialize, Serialize};

/// Why a change is believed to be safe. Its commit and its pull request say so.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    Exact,
    KnownSafe,
    Tested,
    Compared,
    TestsFirst,
    WithTests,
    Bump,
    NewTests,
    Packaging,
    Reproduced,
    /// A ticket's or an agent's change, which only a person merges.
    ForReview,
    /// A fix of a security risk or a crash, which only a person merges.
    Unprovable,
}

impl Proof {
    /// For one line in a list of merges.
    pub fn in_brief(self) -> &'static str {
        match self {
            Self::Exact => "the new code does exactly what the old did",
            Self::KnownSafe => "it is a known safe rewrite, on lines that passing tests run",
            Self::Tested => "the tests run the change, and catch the faults planted in it",
            Self::Compared => "the old and the new code agree on generated inputs",
            Self::TestsFirst => "tests that greenkeep added earlier pass before and after it",
            Self::WithTests => "its new tests pass before and after the fix",
            Self::Bump => "the tests load the new release, and none gets worse",
            Self::NewTests => "it only adds tests, and they catch planted faults",
            Self::Packaging => "no code changes, and the package still builds",
            Self::Reproduced => "a new test fails without the fix and passes with it",
            Self::ForReview | Self::Unprovable => "none, so a person must review it",
        }
    }

    /// For a reader who has not read the manual.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Exact => {
                "exact. The new code does the same as the old for every value, so it needs no test."
            }
            Self::KnownSafe => {
                "known safe. It is a known rewrite whose preconditions hold here, on lines that passing tests run."
            }
            Self::Tested => {
                "tested. The repository's tests run the change, and catch every fault that was planted in it."
            }
            Self::Compared => {
                "compared. Generated inputs run the change, catch every fault that was planted in it, and find \
                 the old and the new code alike."
            }
            Self::TestsFirst => {
                "tests first. greenkeep added tests for this code earlier. The tests run the change, and passed \
                 before and after it."
            }
            Self::WithTests => {
                "tests with the fix. The new tests were judged on the old code first. They run the change, and \
                 pass before and after it."
            }
            Self::Unprovable => {
                "none. This fixes a security risk or a crash, so it may well change behaviour. The checks that allow \
                 a merge were made and passed, and the others say what is not known."
            }
            Self::Bump => "tested bump. The tests load the new release, and none of them gets worse.",
            Self::NewTests => {
                "only tests are added. They pass every time, run more of the code, and catch planted faults."
            }
            Self::Packaging => "no code changes. The package still builds, and no test gets worse.",
            Self::Reproduced => {
                "reproduced. A new test fails without the fix and passes with it, and the tests catch every fault \
                 that was planted in the fix."
            }
            Self::ForReview => {
                "none that is enough to merge. It passed its checks, and a person must review it."
            }
        }
    }
}
