mod news;

use std::collections::BTreeMap;

use clap::ValueEnum;
use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::config::RepoSettings;
use crate::fleet::digest::{Digest, Occasion};
use crate::state::{self, KnownPull, Search, Searches, Visit, VisitResult};
use crate::work::{Finding, Kind, Subject, Verdict, WhyNot};

const SHOP: &str = "git.invalid/you/shop";

/// A config with one repository, and what runs have recorded of it.
struct Fleet {
    state: State,
    config: Config,
    paths: Paths,
    _folder: tempfile::TempDir,
}

fn days_ago(days: i64) -> Timestamp {
    state::now() - SignedDuration::from_hours(days * 24)
}

fn green_visit(at: Timestamp) -> Visit {
    Visit {
        repo: SHOP.to_owned(),
        run_at: at,
        finished_at: at,
        result: VisitResult::Done,
        problem: None,
        remedy: None,
        head: Some("head".to_owned()),
        baseline: Some("green".to_owned()),
        passed: Some(1),
        coverage: None,
        notes: Vec::new(),
        tally: BTreeMap::new(),
    }
}

impl Fleet {
    /// The run looked at everything, and found nothing.
    fn after(visit: &Visit) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_owned();
        let fleet = Self {
            state: State::in_memory(),
            config: Config { repos: vec![RepoSettings::at(&format!("https://{SHOP}"))], ..Config::default() },
            paths: Paths { config: root.clone(), data: root, ..Paths::discover().unwrap() },
            _folder: folder,
        };
        fleet.state.enrol(SHOP, "shop").unwrap();
        fleet.state.mark_tended(SHOP, visit.run_at).unwrap();
        fleet.state.save_visit(visit).unwrap();
        fleet.edit_searches(|searches| {
            for kind in Kind::value_variants() {
                let search = Search { at: visit.run_at, unchecked: Vec::new(), queued: Default::default() };
                searches.kinds.insert(*kind, search);
            }
        });
        fleet
    }

    fn clean() -> Self {
        Self::after(&green_visit(state::now()))
    }

    fn edit_searches(&self, edit: impl FnOnce(&mut Searches)) {
        let mut searches = self.state.searches(SHOP).unwrap();
        edit(&mut searches);
        self.state.save_searches(SHOP, &searches).unwrap();
    }

    /// Returns its id.
    fn find_vulnerability(&self, title: &str, why_not: Option<WhyNot>) -> String {
        let blank = Finding::new(SHOP, Kind::Vulnerable, "PYSEC-1", &[], Subject::Package(None));
        let finding = Finding { title: title.to_owned(), path: Some("uv.lock".to_owned()), why_not, ..blank };
        self.state.save_findings(SHOP, std::slice::from_ref(&finding), &[Kind::Vulnerable]).unwrap();
        finding.id
    }

    fn set_pull(&self, finding: &str, status: PullStatus) -> KnownPull {
        let pull = KnownPull {
            repo: SHOP.to_owned(),
            number: 1,
            finding: finding.to_owned(),
            kind: Kind::Vulnerable,
            category: None,
            title: "fix: bump".to_owned(),
            url: "https://git.invalid/1".to_owned(),
            verdict: Verdict::Draft,
            proof: None,
            status,
            reason: None,
            remedy: None,
            is_budgeted: false,
            opened_at: state::now(),
            closed_at: (status == PullStatus::Merged).then(state::now),
            reverted_by: None,
            members: Vec::new(),
        };
        self.state.save_pull(&pull).unwrap();
        pull
    }

    fn overview(&self) -> Overview {
        Overview::read(&self.paths, &self.config, &self.state, &Budget::new(&self.config, &self.state))
            .unwrap()
    }

    /// Without its first line.
    fn digest(&self) -> String {
        let digest = Digest::new(self.overview(), self.state.untold_events().unwrap(), Occasion::Routine);
        digest.to_string().split_once('\n').unwrap().1.to_owned()
    }

    /// Nothing may read as clear, and the digest must start with these words.
    #[track_caller]
    fn assert_says(&self, headline: &str, health: Health, digest_start: &str) {
        let overview = self.overview();
        assert_eq!((overview.headline().as_str(), overview.repos[0].health), (headline, health));
        assert!(!overview.all_clear && overview.repos[0].finding_count() != Some(0));
        let digest = self.digest();
        assert!(digest.starts_with(digest_start) && !digest.contains("Quiet"), "{digest}");
    }
}

const ONE: &str = "One thing needs you";
const NONE: &str = "greenkeep has no repository to look after";
const PARTLY: &str = "Not everything was checked";

#[test]
fn a_fleet_that_was_looked_at_whole_is_clear() {
    let fleet = Fleet::clean();
    let overview = fleet.overview();
    assert_eq!((overview.headline().as_str(), overview.all_clear), ("Nothing needs you", true));
    assert_eq!((overview.repos[0].health, overview.repos[0].finding_count()), (Health::Healthy, Some(0)));
    assert!(fleet.digest().ends_with("\nQuiet: shop"));
}

#[test]
fn a_vulnerability_that_cannot_be_fixed_comes_first_until_it_is_ignored() {
    let fleet = Fleet::clean();
    let id = fleet.find_vulnerability("a 1 is vulnerable, fixed in 2", Some(WhyNot::RedBaseline));
    let first = "Vulnerable:\n- shop: a 1 is vulnerable, fixed in 2 (PYSEC-1 in uv.lock: the tests fail";
    fleet.assert_says(ONE, Health::Vulnerable, first);
    pause::pause(&fleet.paths, "on holiday").unwrap();
    fleet.assert_says("2 things need you", Health::Vulnerable, first);
    pause::resume(&fleet.paths).unwrap();
    fleet.state.ignore(&id, None).unwrap();
    assert!(fleet.overview().all_clear);
}

#[test]
fn a_security_fix_needs_the_owner_only_once_it_is_stuck() {
    let fleet = Fleet::clean();
    let under_way = |digest| fleet.assert_says("A security fix is under way", Health::FixUnderWay, digest);
    let stuck = |reason: &str| {
        let first = format!("Vulnerable:\n- shop: bump a from 1 to 2 (PYSEC-1 in uv.lock: {reason})");
        fleet.assert_says(ONE, Health::Vulnerable, &first);
    };
    let id =
        fleet.find_vulnerability("bump a from 1 to 2", Some(WhyNot::NotNow(crate::work::Delay::HadItsTurn)));
    fleet.edit_searches(|searches| {
        searches.kinds.get_mut(&Kind::Vulnerable).unwrap().queued = [id.clone()].into()
    });
    under_way("Findings");
    for (cause, reason) in [(Cause::Parked, "parked: no"), (Cause::Declined, "no"), (Cause::Reverted, "no")] {
        fleet.state.hold(&Hold::new(SHOP, &id, cause, "no")).unwrap();
        stuck(reason);
        fleet.state.release(&id, cause).unwrap();
    }
    fleet.set_pull(&id, PullStatus::InFlight);
    under_way("Waiting for checks");
    fleet.set_pull(&id, PullStatus::NeedsPerson);
    stuck("the pull request is a draft");
    fleet.set_pull(&id, PullStatus::Merged);
    assert!(fleet.overview().all_clear);
}

#[test]
fn a_revert_an_outage_a_dead_timer_and_a_suite_that_stays_red_need_the_owner() {
    let reverted = Fleet::clean();
    pause::pause(&reverted.paths, "a merge was reverted").unwrap();
    reverted.assert_says(ONE, Health::Paused, "Paused:\n- a merge was reverted");

    let failed = |result, problem: &str, days| Visit {
        result,
        problem: Some(problem.to_owned()),
        ..green_visit(days_ago(days))
    };
    let outage = Fleet::after(&failed(VisitResult::Outage, "the forge is down", 0));
    outage.assert_says(ONE, Health::Outage, "Problems:\n- shop: the forge is down");

    Fleet::after(&green_visit(days_ago(6))).assert_says(
        ONE,
        Health::NotTendedLately,
        "Problems:\n- shop: no run since",
    );

    let red = Visit { baseline: Some("red".to_owned()), ..failed(VisitResult::Problem, "2 tests fail", 9) };
    Fleet::after(&red).assert_says("2 things need you", Health::TestsFail, "Problems:\n- shop: 2 tests fail");
}

#[test]
fn what_was_not_looked_at_is_named() {
    let says = |health, words: &str, edit: &dyn Fn(&mut Searches)| {
        let fleet = Fleet::clean();
        fleet.edit_searches(edit);
        fleet.assert_says(PARTLY, health, &format!("Not checked:\n- shop: {words}"));
    };
    says(Health::PartlyChecked, "no run has looked for these findings yet: vulnerable, lint", &|searches| {
        searches.kinds.retain(|kind, _| *kind == Kind::Ticket);
    });
    says(Health::PartlyChecked, "no run has looked for these findings since", &|searches| {
        searches.kinds.get_mut(&Kind::Lint).unwrap().at = days_ago(3);
    });
    says(Health::PartlyChecked, "no ruff", &|searches| {
        searches.kinds.get_mut(&Kind::Lint).unwrap().unchecked.push("no ruff".to_owned());
    });
    says(Health::PartlyChecked, "Go", &|searches| searches.projects.push("Go".to_owned()));
    says(Health::Stopped, "it has a .greenkeep/STOP file", &|searches| searches.is_stopped = true);

    let mut fleet = Fleet::clean();
    fleet.config.repos[0].enabled = false;
    fleet.assert_says(PARTLY, Health::Disabled, "Not checked:\n- shop: it is disabled");
    let fleet = Fleet { state: State::in_memory(), ..Fleet::clean() };
    fleet.assert_says(PARTLY, Health::NotTendedYet, "Not checked:\n- shop: no run with `--push`");
}

#[test]
fn a_repository_that_runs_only_named_stops_asking_after_a_while() {
    let left = |days| {
        let fleet = Fleet { config: Config::default(), ..Fleet::after(&green_visit(days_ago(days))) };
        fleet.find_vulnerability("a 1 is vulnerable", Some(WhyNot::NotInLock));
        fleet
    };
    left(6).assert_says(ONE, Health::Vulnerable, "Vulnerable:");
    left(9).assert_says(NONE, Health::Retired, "Budget");
}

#[test]
fn a_repository_that_is_taken_out_of_the_config_stops_asking_at_once() {
    let mut fleet = Fleet::clean();
    fleet.edit_searches(|searches| searches.was_in_config = true);
    fleet.find_vulnerability("a 1 is vulnerable", Some(WhyNot::NotInLock));
    fleet.set_pull("proposed", PullStatus::NeedsPerson);
    fleet.state.hold(&Hold::new(SHOP, "parked", Cause::Parked, "why")).unwrap();
    assert_eq!(fleet.overview().headline(), "3 things need you");
    fleet.config.repos.clear();
    fleet.assert_says(NONE, Health::Retired, "Budget");
}

#[test]
fn the_owner_is_not_asked_about_what_comes_back_by_itself_or_has_left_the_config() {
    let fleet = Fleet::clean();
    let state = &fleet.state;
    state.enrol("left", "left").unwrap();
    state.mark_tended("left", days_ago(31)).unwrap();
    for (repo, id, until) in [(SHOP, "a", None), (SHOP, "b", Some(days_ago(-31))), ("left", "c", None)] {
        state.hold(&Hold { until, ..Hold::new(repo, id, Cause::Parked, "why") }).unwrap();
    }
    state.prune().unwrap();
    assert_eq!(fleet.overview().needs_you.iter().map(|item| &item.id).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn a_finding_that_is_ignored_under_a_new_id_is_listed_until_it_is_retried() {
    let fleet = Fleet::clean();
    let save = |path, why_not| {
        let finding =
            Finding { why_not, ..Finding::new(SHOP, Kind::Outdated, "", &[path], Subject::Package(None)) };
        fleet.state.save_findings(SHOP, std::slice::from_ref(&finding), &[Kind::Outdated]).unwrap();
        finding.id
    };
    let listed = || fleet.overview().ignored.into_iter().map(|item| item.id).collect::<Vec<_>>();
    fleet.state.ignore(&save("old/uv.lock", None), None).unwrap();
    let reason = fleet.state.holds(None).unwrap()[0].reason_for_successor();
    let new_id = save("new/uv.lock", Some(WhyNot::Unwanted(crate::work::Refusal { reason, retry: None })));
    assert_eq!(listed(), [new_id.as_str()]);
    fleet.state.retry(&new_id).unwrap();
    assert!(listed().is_empty());
}

#[test]
fn a_vulnerability_that_is_ignored_under_a_former_id_needs_nobody() {
    let fleet = Fleet::clean();
    fleet.state.ignore("0123456789ab", None).unwrap();
    let reason = fleet.state.holds(None).unwrap()[0].reason_for_successor();
    fleet.find_vulnerability(
        "a 1 is vulnerable",
        Some(WhyNot::Unwanted(crate::work::Refusal { reason, retry: None })),
    );
    assert!(super::vulnerable::Vulnerabilities::read(&fleet.state).unwrap().stuck.is_empty());
}

#[test]
fn a_likely_crash_needs_the_owner_until_it_is_gone_and_many_do_not_flood_the_list() {
    let fleet = Fleet::clean();
    let lint = |path: &str, line: u32| Finding {
        path: Some(path.to_owned()),
        line: Some(line),
        title: "Undefined name `totl`".to_owned(),
        ..Finding::new(SHOP, Kind::Lint, "F821", &[path, &line.to_string()], Subject::Published)
    };
    let findings = [
        lint("quoted.py", 1),
        lint("a.py", 9),
        lint("a.py", 2),
        lint("b.py", 1),
        lint("c.py", 1),
        lint("d.py", 1),
    ];
    fleet.state.save_findings(SHOP, &findings, &[Kind::Lint]).unwrap();
    assert!(fleet.overview().all_clear);

    fleet.edit_searches(|searches| {
        searches.likely_crashes.extend(findings[1..].iter().map(|crash| crash.id.clone()))
    });
    assert_eq!(fleet.overview().headline(), "3 things need you");
    let digest = fleet.digest();
    assert!(digest.contains("a likely crash at a.py:2") && digest.contains("lists 2 more"), "{digest}");

    fleet.state.save_findings(SHOP, &[], &[Kind::Lint]).unwrap();
    assert!(fleet.overview().all_clear);
}
