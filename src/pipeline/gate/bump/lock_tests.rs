use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// `a` from 1.0 to 1.1.
fn bump(fixes: &[&str]) -> Bump {
    let from = Lock::of(&["a 1.0"]).packages.remove(0).pin;
    Bump { from, to: "1.1".parse().unwrap(), fixes: flaws(fixes), min_age_days: 7, crosses_major: false }
}

fn flaws(ids: &[&str]) -> Vec<Advisory> {
    ids.iter().map(|id| Advisory { id: id.to_string(), ..Advisory::default() }).collect()
}

fn said(check: CheckResult) -> String {
    format!("{} {}", check.verdict, check.detail)
}

#[test]
fn a_changed_source_hash_or_option_rejects_and_so_does_a_bump_that_did_not_happen() {
    let mut before = Lock::of(&["a 1.0", "b 1.0"]);
    before.packages[1].hashes.insert("b.whl".into(), "old".into());
    let with = |edit: fn(&mut Lock)| {
        let mut after = Lock::of(&["a 1.1", "b 1.0", "c 1.0"]);
        after.packages[1].hashes.clone_from(&before.packages[1].hashes);
        edit(&mut after);
        said(outcome("lock", Verdict::Reject, compare(&before, &after, &[&bump(&[])]), "fine"))
    };
    assert_eq!(with(|_| ()), "merge fine");
    assert_eq!(with(|lock| lock.packages[1].hashes.clear()), "reject b loses its hashes");
    assert_eq!(
        with(|it| it.packages[1].origin = Origin::index("mirror")),
        "reject b changes its source from index to mirror"
    );
    assert_eq!(
        with(|it| it.packages[2].origin = Origin::Elsewhere("git".into())),
        "reject c comes from a new source, git"
    );
    assert_eq!(
        with(|it| drop(it.packages[1].hashes.insert("b.whl".into(), "new".into()))),
        "reject b.whl has another hash than before"
    );
    assert_eq!(
        with(|it| it.packages[1].hashes = [("new".into(), "new".into())].into()),
        "reject b 1.0 loses a hash"
    );
    assert_eq!(with(|it| drop(it.packages[1].hashes.insert("b.zip".into(), "new".into()))), "merge fine");
    assert!(
        with(|it| it.options = "exclude-newer".into())
            .starts_with("reject the lock file changes in more than its versions")
    );
    assert_eq!(with(|it| *it = Lock::of(&["a 1.0"])), "reject a 1.0 did not move to 1.1");
}

#[test]
fn only_the_security_fix_itself_may_be_young_and_nothing_may_be_yanked() {
    let (before, after) = (Lock::of(&["a 1.0", "b 1.0"]), Lock::of(&["a 1.1", "b 1.1"]));
    let with = |fixes: &[&str], both: [Release; 2]| {
        let listings = both.map(|release| Ok([release].into()));
        let listed: Vec<_> = before.moves_to(&after).into_iter().zip(listings).collect();
        said(releases(&listed, &[&bump(fixes)], Timestamp::now()))
    };
    let aged = |days| Release::of("1.1", days);
    assert!(with(&["X"], [aged(0), aged(7)]).starts_with("merge"));
    assert!(with(&["X"], [aged(0), aged(6)]).starts_with("reject b 1.1 is younger"));
    assert!(with(&[], [aged(6), aged(7)]).starts_with("reject a 1.1 is younger"));
    assert_eq!(with(&["X"], [Release { yanked: true, ..aged(9) }, aged(9)]), "reject a 1.1 is yanked");
    assert!(
        with(&["X"], [aged(9), Release { published: None, ..aged(9) }]).starts_with("draft could not run")
    );
    assert!(with(&["X"], [aged(9), Release::of("1.0", 9)]).starts_with("draft could not run"));
}

#[test]
fn the_advisory_must_be_gone_and_none_may_come() {
    let (before, after) = (Lock::of(&["a 1.0"]), Lock::of(&["a 1.1"]));
    let with = |fixes: &[&str], left: Option<&[&str]>| {
        let bump = bump(fixes);
        let left = left.map(flaws).ok_or("skipped".to_owned());
        let audits = [(bump.from.clone(), Ok(flaws(&["X", "UNFIXED"]))), (bump.target(), left)].into();
        said(advisories(&before.moves_to(&after), &audits, &[&bump]))
    };
    assert_eq!(with(&["X"], Some(&["UNFIXED"])), "merge X is gone; no new vulnerability is reported");
    assert_eq!(with(&["X"], Some(&["X"])), "reject a 1.1 has X");
    assert_eq!(with(&[], Some(&["NEW"])), "reject a 1.1 has NEW");
    assert_eq!(with(&["X"], None), "draft could not run: a 1.1 was not audited (skipped)");
    assert_eq!(with(&[], None), "draft could not run: a 1.1 was not audited (skipped)");
}

#[test]
fn a_package_that_moves_along_must_be_audited_too() {
    let (before, after) = (Lock::of(&["a 1.0"]), Lock::of(&["a 1.1", "b 1.0"]));
    let bump = bump(&["X"]);
    let audits = [(bump.from.clone(), Ok(flaws(&["X"]))), (bump.target(), Ok(Vec::new()))].into();
    let check = advisories(&before.moves_to(&after), &audits, &[&bump]);
    assert_eq!(said(check), "draft could not run: b 1.0 was not audited");
}

#[test]
fn a_package_that_no_file_pins_must_be_old_enough_and_keep_its_major_and_its_build() {
    let with = |version: &str, days| {
        let (before, after) = (Lock::of(&["b 1.0"]), Lock::of(&[&format!("b {version}")]));
        let listed = [(before.moves_to(&after)[0], Ok([Release::of(version, days)].into()))];
        let audits = [(after.packages[0].pin.clone(), Ok(Vec::new()))].into();
        said(unpinned(&listed, &audits, &[&bump(&["X"])]))
    };
    assert_eq!(with("1.1", 7), "merge no new vulnerability is reported (no file pins b 1.0 to 1.1)");
    assert!(with("1.1", 6).starts_with("draft b 1.1 is younger"));
    assert!(with("2.0", 7).starts_with("draft b 1.0 to 2.0 is a new major version"));
    assert!(with("1.1+cpu", 7).starts_with("draft b 1.0 to 1.1+cpu is another build"));
}

#[test]
fn in_a_nested_lock_a_new_source_is_for_a_person_and_a_changed_one_rejects() {
    let lock = |pins| Lock { is_nested: true, ..Lock::of(pins) };
    let before = lock(&["a 1.0", "b 1.0"]);
    let with_git_at = |place: usize| {
        let mut after = lock(&["a 1.1", "b 1.0", "c 1.0"]);
        after.packages[place].origin = Origin::Elsewhere("git".into());
        (
            compare(&before, &after, &[&bump(&[])]).len(),
            said(nested::sources(&before, &after, &before.moves_to(&after))),
        )
    };
    assert_eq!(with_git_at(0), (0, "draft a 1.1 comes from a new source, git".into()));
    assert_eq!(with_git_at(1), (1, "draft b 1.0 comes from a new source, git".into()));
    assert_eq!(with_git_at(2), (0, "draft c 1.0 comes from a new source, git".into()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_merge_means_that_every_package_went_forward_within_its_major(
        numbers in prop::collection::vec([(0..3, 0..3), (0..3, 0..3)], 1..4),
    ) {
        let lock = |side: usize| {
            let pins = numbers.iter().enumerate().map(|(name, it)| format!("p{name} {}.{}", it[side].0, it[side].1));
            Lock::of(&pins.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())
        };
        let (before, after) = (lock(0), lock(1));
        let listed: Vec<_> = before.moves_to(&after).into_iter().map(|it| (it, Err(String::new()))).collect();
        let is_safe = numbers.iter().all(|[old, new]| old == new || old.0 == new.0 && old.0 > 0 && old.1 < new.1);
        prop_assert_eq!(versions(&listed).verdict, if is_safe { Verdict::Merge } else { Verdict::Draft });
    }
}
