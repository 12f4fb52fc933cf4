//! Merges, debt and next steps, and when a digest goes out.

use jiff::ToSpan;

use super::*;
use crate::state::{Event, EventKind};
use crate::work::{Delay, NoModel, Proof};

impl Fleet {
    /// They replace the earlier lint findings. Returns their ids, which are their numbers.
    fn find_lint(&self, reasons: &[(&str, WhyNot)]) -> Vec<String> {
        let finding = |(number, (path, why_not)): (u32, &(&str, WhyNot))| Finding {
            id: format!("{number:012}"),
            path: Some(path.to_string()),
            line: Some(number),
            title: "Possible SQL injection".to_owned(),
            why_not: Some(why_not.clone()),
            ..Finding::new(SHOP, Kind::Lint, "S608", &[], Subject::Published)
        };
        let findings: Vec<Finding> = (1..).zip(reasons).map(finding).collect();
        self.state.save_findings(SHOP, &findings, &[Kind::Lint]).unwrap();
        findings.into_iter().map(|finding| finding.id).collect()
    }

    fn merge(&self, number: u64, title: &str, proof: Proof) -> KnownPull {
        let blank = self.set_pull("merged", PullStatus::Merged);
        self.state.drop_pull(SHOP, blank.number).unwrap();
        let url = format!("https://git.invalid/{number}");
        let pull = KnownPull {
            number,
            url,
            title: title.to_owned(),
            verdict: Verdict::Merge,
            proof: Some(proof),
            ..blank
        };
        self.state.save_pull(&pull).unwrap();
        self.state
            .log(&Event::new(EventKind::Merged, title).in_repo(SHOP).about("merged", Some(&pull.url)))
            .unwrap();
        pull
    }

    fn next_step(&self) -> Option<String> {
        self.overview().repos[0].backlog.next_step.as_ref().map(|step| step.words())
    }
}

fn uncovered(path: &str) -> (&str, WhyNot) {
    (path, WhyNot::NotCovered(1))
}

#[test]
fn one_whole_digest() {
    let mut fleet = Fleet::clean();
    fleet.config.repos.push(RepoSettings::at("https://git.invalid/you/new"));
    (fleet.config.budget, fleet.config.weekend_budget) = (3, 3);
    fleet.find_lint(&vec![uncovered("cart.py"); 9]);
    fleet.state.record_debt(SHOP, state::today() - 6.days()).unwrap();
    let ids = fleet.find_lint(&vec![uncovered("cart.py"); 3]);
    fleet.state.hold(&Hold::new(SHOP, &ids[0], Cause::Parked, "three attempts broke test_search")).unwrap();
    let vulnerability =
        fleet.find_vulnerability("idna 3.4 is vulnerable, fixed in 3.7", Some(WhyNot::NotInLock));
    fleet.merge(2, "fix: F401: Remove an unused import", Proof::Exact);
    fleet.merge(3, "test: raise the coverage of fees.py from 0% to 93%", Proof::NewTests);

    let digest = Digest::new(fleet.overview(), fleet.state.untold_events().unwrap(), Occasion::Routine);
    let digest = digest
        .to_string()
        .replace(&state::today().strftime("%a %-d %b").to_string(), "TODAY")
        .replace(&(state::today() - 6.days()).strftime("%-d %b").to_string(), "LAST WEEK")
        .replace(&vulnerability, "ID");
    insta::assert_snapshot!(digest);
}

#[test]
fn the_next_step_is_the_one_that_most_findings_wait_for() {
    let fleet = Fleet::clean();
    let no_model = ("a.py", WhyNot::NeedsModel(NoModel::CapIsZero("max_usd_per_day")));
    let by_hand = ("a.py", WhyNot::Unproven("it changes behaviour".to_owned()));
    let in_three_files = ["a.py", "b.py", "c.py"].map(uncovered);
    let ids = fleet.find_lint(&[&vec![no_model; 2][..], &in_three_files, &vec![by_hand; 4]].concat());
    let step = fleet.next_step().unwrap();
    assert!(
        step.starts_with("raise `max_usd_per_day`") && step.ends_with("(2 findings wait for that)"),
        "{step}"
    );

    for id in &ids[..2] {
        fleet.state.ignore(id, None).unwrap();
    }
    assert_eq!(fleet.next_step().unwrap(), "add tests for a.py (1 finding waits for that)");
    assert_eq!(fleet.overview().repos[0].health, Health::Blocked);

    fleet.find_lint(&vec![("a.py", WhyNot::NotNow(Delay::BudgetSpent)); 3]);
    assert_eq!((fleet.next_step(), fleet.overview().repos[0].health), (None, Health::Healthy));
}

#[test]
fn what_waits_for_tests_that_a_model_would_write_waits_for_the_model() {
    let fleet = Fleet::clean();
    fleet.find_lint(&["a.py", "a.py", "b.py"].map(uncovered));
    let untested = Finding {
        path: Some("a.py".to_owned()),
        why_not: Some(WhyNot::NeedsModel(NoModel::NotSetUp("there is none".to_owned()))),
        ..Finding::new(SHOP, Kind::Untested, "coverage", &[], Subject::Published)
    };
    fleet.state.save_findings(SHOP, &[untested], &[Kind::Untested]).unwrap();
    let step = fleet.overview().repos.remove(0).backlog.next_step.unwrap();
    assert_eq!((step.step, step.findings), (crate::work::Step::SetUpModel, 3));
}

#[test]
fn taking_back_an_ignore_does_not_make_a_blocked_finding_look_ready_or_a_vulnerability_look_fixed() {
    let fleet = Fleet::clean();
    let id = fleet.find_vulnerability("a 1 is vulnerable", Some(WhyNot::NoFixYet));
    fleet.state.ignore(&id, None).unwrap();
    fleet.state.retry(&id).unwrap();
    let overview = fleet.overview();
    assert_eq!((overview.repos[0].backlog.workable, overview.vulnerable.len()), (0, 1));
}

#[test]
fn a_finding_that_may_be_a_refused_one_can_be_retried() {
    let fleet = Fleet::clean();
    let hold = Hold::new(SHOP, "0123456789ab", Cause::Reverted, "reverted");
    fleet.state.hold(&hold).unwrap();
    let refusal = crate::work::Refusal { reason: hold.reason_for_successor(), retry: None };
    fleet.find_lint(&[("a.py", WhyNot::Unwanted(refusal)), ("b.py", WhyNot::RedBaseline)]);
    let standings = Standings::read(&fleet.state).unwrap();
    let findings = fleet.state.current_findings(SHOP).unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| standings.of(finding).can_retry)), [true, false]);
}

#[test]
fn a_digest_names_each_merge_once_however_old_and_the_summary_keeps_it_for_a_week() {
    let fleet = Fleet::clean();
    let old = fleet.merge(2, "the old one", Proof::Exact);
    fleet.state.save_pull(&KnownPull { closed_at: Some(days_ago(9)), ..old }).unwrap();
    let new = fleet.merge(3, "the new one", Proof::Exact);
    assert_eq!(fleet.digest().matches("proof: ").count(), 2);

    fleet.state.mark_told(2).unwrap();
    fleet.state.save_pull(&KnownPull { reverted_by: Some("0123456789".to_owned()), ..new }).unwrap();
    assert!(!fleet.digest().contains("Merged"));
    assert_eq!(
        Vec::from_iter(fleet.overview().merged.iter().map(Merge::evidence)),
        ["reverted by commit 01234567"]
    );
}

#[test]
fn a_run_by_hand_sends_only_news_and_calls_only_what_it_visited_quiet() {
    let by_hand = |started_at| Occasion::Asked { started_at };
    let is_sent = |kind| by_hand(state::now()).calls_for_digest(&[Event::new(kind, "")], true);
    assert_eq!([EventKind::Merged, EventKind::Problem].map(is_sent), [true; 2]);
    assert_eq!([EventKind::Ignored, EventKind::Resumed].map(is_sent), [false; 2]);

    let visit = green_visit(state::now());
    let fleet = Fleet::after(&visit);
    let digest = |started_at| Digest::new(fleet.overview(), Vec::new(), by_hand(started_at)).to_string();
    assert!(digest(visit.run_at).ends_with("Quiet: shop"));
    assert!(!digest(visit.run_at + SignedDuration::from_secs(1)).contains("Quiet"));
}
