//! What [`Forge`] promises, checked on every forge.

use super::world::{Hosting, RealGitea, Who, World, merge, new_pull};
use crate::doubles::gitea::eventually;
use crate::doubles::github::GitHub;
use crate::doubles::gitlab::GitLab;
use crate::doubles::hosted::Stance;
use crate::services::forge::*;

macro_rules! on_every_forge {
    ($($promise:ident),* $(,)?) => {
        pub const PROMISES: &[fn(&dyn World)] = &[$($promise),*];
        $(mod $promise {
            use super::*;

            #[test]
            fn github() {
                $promise(&GitHub::world());
            }

            #[test]
            fn gitlab() {
                $promise(&GitLab::world());
            }

            #[test]
            #[ignore = "needs Gitea"]
            fn gitea() {
                $promise(&RealGitea::world());
            }
        })*
    };
}

on_every_forge![
    an_issue_keeps_its_labels_comments_and_people,
    a_long_list_is_read_to_its_end,
    only_the_gated_commit_is_merged_and_only_on_green,
    a_pull_request_that_cannot_merge_says_why,
    foreign_text_mentions_nobody_and_closes_nothing,
    rights_are_tried_without_a_trace_and_a_label_is_made_once,
    a_change_merges_where_squashing_is_off,
    a_review_is_read_with_its_lines_but_no_approval_draft_or_plain_comment,
];

fn a_review_is_read_with_its_lines_but_no_approval_draft_or_plain_comment(world: &dyn World) {
    let forge = world.login(Who::Keeper);
    let [keeper, maintainer, stranger] =
        [Who::Keeper, Who::Maintainer, Who::Stranger].map(|who| world.login(who).user().unwrap());
    let said = |number| -> Vec<String> {
        let remarks = forge.remarks(number).unwrap();
        let ids: std::collections::BTreeSet<_> = remarks.iter().map(|remark| &remark.id).collect();
        assert_eq!(ids.len(), remarks.len());
        let show = |Remark { author, body, place, .. }: &Remark| match place {
            Some(place) => format!("{author} at {place}: {body}"),
            None => format!("{author}: {body}"),
        };
        remarks.iter().map(show).collect()
    };

    let approved = world.propose("a").number;
    world.login(Who::Stranger).comment(Thread::Pull(approved), "In passing.").unwrap();
    world.review(Who::Maintainer, approved, Stance::Approves, "Fine.", &[]);
    world.review(Who::Keeper, approved, Stance::Pending, "Not sent.", &[("a", "Nor this.")]);
    assert_eq!(said(approved), [""; 0]);
    world.review(Who::Maintainer, approved, Stance::Approves, "Still fine.", &[("a", "But rename it.")]);
    assert_eq!(said(approved), [format!("{maintainer} at a:1: But rename it.")]);

    let disputed = world.propose("b").number;
    world.review(Who::Keeper, disputed, Stance::Comments, "", &[("b", "Mine.")]);
    world.review(Who::Stranger, disputed, Stance::Comments, "Théirs.", &[]);
    // More than a page, on the doubles.
    let rounds = ["1", "2", "3", "4"];
    for round in rounds {
        world.review(Who::Maintainer, disputed, Stance::RequestsChanges, round, &[("b", round)]);
    }
    let mut expected = vec![format!("{stranger}: Théirs.")];
    expected.extend(rounds.map(|round| format!("{maintainer}: {round}")));
    expected.push(format!("{keeper} at b:1: Mine."));
    expected.extend(rounds.map(|round| format!("{maintainer} at b:1: {round}")));
    assert_eq!(said(disputed), expected);
}

fn rights_are_tried_without_a_trace_and_a_label_is_made_once(world: &dyn World) {
    let forge = world.login(Who::Keeper);
    let repository = forge.repository().unwrap();
    assert_eq!(forge.missing_rights(&repository).unwrap(), [""; 0]);
    let stranger = world.login(Who::Stranger);
    assert_eq!(stranger.missing_rights(&stranger.repository().unwrap()).unwrap().len(), 1);
    forge.create_label("greenkeep").unwrap();
    forge.create_label("greenkeep").unwrap();
    assert_eq!(forge.create_issue("The first", "", &[]).unwrap().number, 1);
    let is_sibling =
        |listed: &Listed| listed.path.starts_with("keeper/") && !forge.name().ends_with(&listed.path);
    assert!(forge.siblings().unwrap().iter().all(is_sibling));
}

fn a_change_merges_where_squashing_is_off(world: &dyn World) {
    let pull = world.propose("a");
    world.turn_squash_off();
    let forge = &*world.login(Who::Keeper);
    let merged = merge(forge, &pull);
    assert_eq!(merged, Merge::Merged { commit: forge.branch_head("main").unwrap().unwrap() });
}

fn an_issue_keeps_its_labels_comments_and_people(world: &dyn World) {
    let [forge, maintainer, stranger] =
        [Who::Keeper, Who::Maintainer, Who::Stranger].map(|who| world.login(who));
    let repository = forge.repository().unwrap();
    assert!(repository.can_push && repository.has_issues && repository.has_pulls);
    assert_eq!(
        (repository.default_branch.as_str(), stranger.repository().unwrap().can_push),
        ("main", false)
    );
    for asker in [&forge, &maintainer] {
        let logins = [forge.user(), maintainer.user(), stranger.user(), Ok("nobody".into())];
        assert_eq!(
            logins.map(|login| asker.is_maintainer(&login.unwrap()).unwrap()),
            [true, true, false, false]
        );
    }

    let issue = forge.create_issue("Plan", "", &["greenkeep:plan"]).unwrap();
    let thread = Thread::Issue(issue.number);
    assert_eq!((&issue.author, issue.is_open), (&forge.user().unwrap(), true));
    assert_eq!(forge.issues("greenkeep:plan", Filter::Open, 9).unwrap(), std::slice::from_ref(&issue));
    assert_eq!(forge.issues("no such label", Filter::All, 9).unwrap(), []);

    let label = "needs a/b & c";
    for by in [&forge, &maintainer] {
        by.remove_label(thread, label).unwrap();
        by.add_labels(thread, &[label]).unwrap();
    }
    forge.add_labels(thread, &[label]).unwrap();
    assert_eq!(forge.labelled_by(issue.number, label).unwrap(), maintainer.user().ok());
    assert_eq!(forge.labelled_by(issue.number, "other").unwrap(), None);
    forge.remove_label(thread, "greenkeep:plan").unwrap();

    let first = forge.comment(thread, "one").unwrap();
    let second = stranger.comment(thread, "twö").unwrap();
    forge.edit_comment(thread, first.id, "uno").unwrap();
    forge.delete_comment(thread, forge.comment(thread, "three").unwrap().id).unwrap();
    assert_eq!(forge.comments(thread).unwrap(), [Comment { body: "uno".into(), ..first }, second]);

    forge.edit(thread, "New", "<!-- marker -->").unwrap();
    forge.close(thread).unwrap();
    forge.close(thread).unwrap();
    let closed = forge.issue(issue.number).unwrap();
    assert_eq!(
        (&*closed.title, &*closed.body, &closed.labels[..]),
        ("New", "<!-- marker -->", &[label.into()][..])
    );
    assert!(!closed.is_open && closed.closed_at.is_some());
    assert_eq!(forge.issues(label, Filter::Open, 9).unwrap(), []);
    assert_eq!(forge.issues(label, Filter::All, 9).unwrap(), [closed]);
}

fn a_long_list_is_read_to_its_end(world: &dyn World) {
    let forge = world.login(Who::Keeper);
    let sha = forge.branch_head("main").unwrap().unwrap();
    let first = forge.create_issue("0", "", &["many"]).unwrap();
    for count in 1..=52 {
        forge.create_issue(&count.to_string(), "", &["many"]).unwrap();
        forge.comment(Thread::Issue(first.number), &count.to_string()).unwrap();
        world.report(&sha, &format!("ci/{count:02}"), if count == 52 { "failure" } else { "success" });
    }
    let titles = |limit| {
        Vec::from_iter(forge.issues("many", Filter::All, limit).unwrap().into_iter().map(|issue| issue.title))
    };
    assert_eq!(titles(99).len(), 53);
    assert_eq!(titles(4), ["52", "51", "50", "49"]);
    assert_eq!(forge.comments(Thread::Issue(first.number)).unwrap()[51].body, "52");
    let checks = forge.checks(&sha).unwrap();
    assert_eq!(checks.0.iter().filter(|check| check.name.starts_with("ci/")).count(), 52);
    assert!(matches!(checks.summary(&[]), Ci::Failed(names) if names.contains(&"ci/52".into())));
    world.login(Who::Maintainer).add_labels(Thread::Issue(first.number), &["late"]).unwrap();
    assert!(forge.labelled_by(first.number, "late").unwrap().is_some());
}

fn only_the_gated_commit_is_merged_and_only_on_green(world: &dyn World) {
    let forge = &*world.login(Who::Keeper);
    let unprotected = forge.protection("main").unwrap();
    assert_eq!(Protection { is_unavailable: false, ..unprotected }, Protection::default());
    world.protect(&["ci/test"], 0);
    let required = forge.protection("main").unwrap().required_checks;
    let plan = forge.create_issue("Plan", "", &["greenkeep"]).unwrap();
    let sha = world.push("greenkeep/a", "a", "first");
    let body = format!("Closes #{}", plan.number);
    let gated = forge
        .create_pull(&NewPull { body: &body, labels: &["greenkeep"], ..new_pull("greenkeep/a") })
        .unwrap();
    assert_eq!(
        (&gated.head_sha, &*gated.base, &gated.merge_commit, gated.is_from_fork),
        (&sha, "main", &None, false)
    );
    assert_eq!(forge.pulls("greenkeep/", Filter::Open, 9).unwrap(), std::slice::from_ref(&gated));
    assert_eq!(forge.pulls("other/", Filter::All, 9).unwrap(), []);
    assert_eq!(forge.issues("greenkeep", Filter::All, 9).unwrap().len(), 1);
    assert!(forge.create_pull(&new_pull("greenkeep/a")).is_err());

    assert_eq!(forge.checks(&sha).unwrap().summary(&[]), Ci::None);
    assert!(matches!(forge.checks(&sha).unwrap().summary(&required), Ci::Pending(_)));
    assert_eq!(merge(forge, &gated), Merge::ChecksPending);
    world.report(&sha, "ci/test", "failure");
    assert_eq!(merge(forge, &gated), Merge::ChecksFailed);
    world.report(&sha, "ci/test", "success");
    assert!(matches!(forge.checks(&sha).unwrap().summary(&required), Ci::Passed(_)));

    let later = Pull { head_sha: world.push("greenkeep/a", "a", "second"), ..gated.clone() };
    world.report(&later.head_sha, "ci/test", "success");
    assert!(eventually(|| forge.pull_commits(gated.number).unwrap().len() == 2));
    assert_eq!(merge(forge, &gated), Merge::HeadMoved);

    // A forge works out in the background whether a new head can merge.
    let mut merged = Merge::NotReady;
    assert!(eventually(|| {
        merged = merge(forge, &later);
        merged != Merge::NotReady
    }));
    let commit = forge.branch_head("main").unwrap().unwrap();
    assert_eq!([merged, merge(forge, &later)], [(); 2].map(|()| Merge::Merged { commit: commit.clone() }));
    assert!(world.message_on_main().starts_with("fix: a thing\n\nGate: passed"));
    assert!(!forge.issue(plan.number).unwrap().is_open);

    assert_eq!(forge.branch_head("greenkeep/a").unwrap().as_ref(), Some(&later.head_sha));
    forge.delete_branch("greenkeep/a").unwrap();
    forge.delete_branch("greenkeep/a").unwrap();
    forge.close(Thread::Pull(gated.number)).unwrap();
    assert_eq!(forge.branch_head("greenkeep/a").unwrap(), None);
    let [pull] = &forge.pulls("greenkeep/", Filter::All, 9).unwrap()[..] else { panic!("not one") };
    assert_eq!(
        (pull.state, &*pull.branch, &pull.merge_commit),
        (PullState::Merged, "greenkeep/a", &Some(commit))
    );
    assert!(pull.merged_at.is_some() && pull.closed_at.is_some());
    let commits = forge.pull_commits(pull.number).unwrap();
    assert_eq!(Vec::from_iter(commits.iter().map(|it| it.message.trim())), ["first", "second"]);
    assert_eq!(commits[0].committer_email, "keeper@example.invalid");
}

fn a_pull_request_that_cannot_merge_says_why(world: &dyn World) {
    let forge = &*world.login(Who::Keeper);
    world.push("greenkeep/draft", "draft", "draft");
    let draft = forge.create_pull(&NewPull { is_draft: true, ..new_pull("greenkeep/draft") }).unwrap();
    forge.edit(Thread::Pull(draft.number), "fix: again", "New.").unwrap();
    let edited = forge.pull(draft.number).unwrap();
    assert_eq!((&*draft.title, &*edited.title, edited.is_draft), ("fix: a thing", "fix: again", true));
    assert_eq!(merge(forge, &draft), Merge::Draft);
    forge.comment(Thread::Pull(draft.number), "No.").unwrap();
    forge.close(Thread::Pull(draft.number)).unwrap();
    assert_eq!(merge(forge, &draft), Merge::Closed);
    assert_eq!(forge.comments(Thread::Pull(draft.number)).unwrap().len(), 1);

    let clashing = world.propose("clash");
    let unapproved = world.propose("fine");
    world.push("main", "clash", "theirs");
    world.protect(&[], 1);
    assert!(eventually(|| merge(forge, &clashing) == Merge::Conflict));
    assert_eq!(forge.protection("main").unwrap().required_approvals, 1);
    assert_eq!(merge(forge, &unapproved), Merge::NeedsApproval);
    let numbers = Vec::from_iter(
        forge.pulls("greenkeep/", Filter::All, 2).unwrap().into_iter().map(|pull| pull.number),
    );
    assert_eq!(numbers, [unapproved.number, clashing.number]);
}

fn foreign_text_mentions_nobody_and_closes_nothing(world: &dyn World) {
    let forge = &*world.login(Who::Keeper);
    let [maintainer, stranger] = [Who::Maintainer, Who::Stranger].map(|who| world.login(who).user().unwrap());
    let [victim, control] = ["Victim", "Control"].map(|title| forge.create_issue(title, "", &[]).unwrap());
    let number = victim.number;
    let url = &victim.url;
    let hostile = format!(
        "@{stranger} fixes #{number} and fixes keeper/tidy#{number}\n/close\r\n````\n</details>\n\n @{stranger} \
         closes {url} closes GH-{number} &#64;{stranger} @\\{stranger} fixes #\\{number} @*{stranger}* fixes #*{number}* @\0{stranger}"
    );
    let forms = [text::prose(&hostile, 999), text::inline(&hostile, 999), text::code(&hostile, 999)];
    let body = format!("{}\n\n{}", forms.join("\n\n"), text::fenced("diff", &hostile, 999));
    let title = text::title(&hostile);

    let issue = forge.create_issue(&title, &body, &[]).unwrap();
    forge.comment(Thread::Issue(issue.number), &body).unwrap();
    let sha = world.push("greenkeep/a", "a", &text::plain(&hostile));
    let pull = forge.create_pull(&NewPull { title: &title, body: &body, ..new_pull("greenkeep/a") }).unwrap();
    // Text that is not made inert shows that this forge does act on it, and when it has done so.
    forge.comment(Thread::Pull(pull.number), &format!("@{maintainer}")).unwrap();
    let message = format!("{}\n\nfixes #{}", text::plain(&hostile), control.number);
    let merged = forge.merge(pull.number, &Squash { sha: &sha, subject: &title, body: &message }).unwrap();
    assert!(matches!(merged, Merge::Merged { .. }));
    assert!(eventually(|| !forge.issue(control.number).unwrap().is_open && world.has_mentioned(&maintainer)));

    assert!(forge.issue(victim.number).unwrap().is_open && forge.issue(issue.number).unwrap().is_open);
    assert!(!world.has_mentioned(&stranger));
}
