//! Checks exchanges against the types in the npm packages `@linear/sdk`, `jira.js` and `@gitbeaker/core`, since no
//! package has a current schema of these services. The first two are generated from the services' own schemas.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use super::double::{Request, Response};

/// A TypeScript type, and a value that should have it.
pub type Sample = (String, Value);

/// The compiler's complaints, one for each line of its own.
pub fn departures(samples: impl IntoIterator<Item = Sample>) -> Vec<String> {
    let modules =
        PathBuf::from(std::env::var_os("GREENKEEP_TEST_TYPES").expect("GREENKEEP_TEST_TYPES is set"));
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(&modules, folder.path().join("node_modules")).unwrap();
    let line = |(name, value): Sample| format!("{{ const sample: Sample<{name}> = {value}; }}\n");
    let lines: BTreeSet<String> = samples.into_iter().map(line).collect();
    let source = include_str!("typed.ts").to_owned() + &String::from_iter(lines);
    std::fs::write(folder.path().join("samples.mts"), source).unwrap();
    let mut compiler = Command::new("node");
    compiler.arg(modules.join("typescript/bin/tsc")).current_dir(&folder);
    compiler.args(["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "samples.mts"]);
    let output = compiler.output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.success(), said.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    said.lines().filter(|line| !line.starts_with(' ')).map(str::to_owned).collect()
}

pub fn of_linear((request, response): &(Request, Response)) -> Vec<Sample> {
    let mut samples = vec![("Linear.Query & Linear.Mutation".to_owned(), response.body["data"].clone())];
    samples.retain(|(_, data)| !data.is_null());
    let heading = Regex::new(&format!(r"(?m)^\w+ {}\((.*)\)", request.text("operationName"))).unwrap();
    let declared = heading.captures(request.text("query")).map_or("", |found| found.get(1).unwrap().as_str());
    for (name, value) in request.body["variables"].as_object().into_iter().flatten() {
        let (_, after) = declared.split_once(&format!("${name}: ")).expect("the variable is declared");
        let name = match after.split(['!', ',']).next().unwrap() {
            scalar @ ("String" | "Boolean") => format!("{} | null", scalar.to_lowercase()),
            input => format!("Linear.{input}"),
        };
        samples.push((name, value.clone()));
    }
    samples
}

pub fn of_jira((request, response): &(Request, Response)) -> Vec<Sample> {
    let segments = request.segments("/rest/api/3/");
    let call = match (request.method.as_str(), &Vec::from_iter(segments.iter().map(String::as_str))[..]) {
        ("GET", ["myself"]) => "getCurrentUser",
        ("GET", ["project", _, "statuses"]) => "getAllStatuses",
        ("POST", ["search", "jql"]) => "searchAndReconsileIssuesUsingJqlPost",
        ("POST", ["issue"]) => "createIssue",
        ("GET", ["issue", _]) => "getIssue",
        ("PUT", ["issue", _]) => "editIssue",
        ("GET", ["issue", _, "transitions"]) => "getTransitions",
        ("POST", ["issue", _, "transitions"]) => "doTransition",
        ("GET", ["issue", _, "comment"]) => "getComments",
        ("POST", ["issue", _, "comment"]) => "addComment",
        ("DELETE", ["issue", _, "comment", _]) => "deleteComment",
        ("PUT", ["issue", _, "comment", _]) => "updateComment",
        route => panic!("no type is known for {route:?}"),
    };
    // That package wraps the body of this one request in a field.
    let field = if call == "updateComment" { "['body']" } else { "" };
    let of_request = (format!("JiraRequest<typeof Jira.{call}>{field}"), request.body.clone());
    with_content([of_request, (format!("JiraReply<typeof Jira.{call}>"), response.body.clone())], response)
}

/// Of the requests, only those that change issues and merge requests have a type there.
pub fn of_gitlab((request, response): &(Request, Response)) -> Vec<Sample> {
    if request.path.contains(".git/") {
        return Vec::new();
    }
    let segments = request.segments("/lab/api/v4/");
    let segments = Vec::from_iter(segments.iter().map(String::as_str));
    let route = if let ["projects", _, route @ ..] = &segments[..] { route } else { &segments[..] };
    let reply = match route {
        [] | ["projects"] => "Project",
        ["user" | "users"] => "GitLab.UserSchema",
        ["members", ..] => "GitLab.MemberSchema",
        ["approval_rules"] => "GitLab.ProjectLevelApprovalRuleSchema",
        ["labels"] => "GitLab.LabelSchema",
        ["pipelines"] => "GitLab.PipelineSchema",
        ["merge_trains", ..] => "GitLab.MergeTrainSchema",
        ["repository", "branches", _] => "GitLab.BranchSchema",
        [.., "statuses"] => "GitLab.CommitStatusSchema",
        [.., "commits"] => "GitLab.CommitSchema",
        [.., "resource_label_events"] => "GitLab.LabelEventSchema",
        [.., "reviewers"] => "Reviewer",
        ["merge_requests", _, "notes"] => "MergeRequestNote",
        [_, _, "notes", ..] => "GitLab.IssueNoteSchema",
        ["issues", ..] => "GitLab.IssueSchemaWithBasicLabels",
        ["merge_requests", ..] | [.., "merge_requests"] => "MergeRequest",
        route => panic!("no type is known for {route:?}"),
    };
    let list = if response.body.is_array() { "[]" } else { "" };
    let mut samples = vec![(format!("{reply}{list}"), response.body.clone())];
    let options = match (request.method.as_str(), route) {
        ("POST", ["issues"]) => Some("CreateIssueOptions & { title: string }"),
        ("PUT", ["issues", _]) => Some("EditIssueOptions"),
        ("POST", ["merge_requests"]) => {
            Some("CreateMergeRequestOptions & { sourceBranch: string; targetBranch: string }")
        }
        ("PUT", ["merge_requests", _]) => Some("EditMergeRequestOptions"),
        ("PUT", ["merge_requests", _, "merge"]) => Some("AcceptMergeRequestOptions"),
        _ => None,
    };
    samples.extend(options.map(|options| (format!("GitLab.{options}"), in_camel_case(&request.body))));
    with_content(samples, response)
}

fn with_content(samples: impl IntoIterator<Item = Sample>, response: &Response) -> Vec<Sample> {
    samples.into_iter().filter(|(_, value)| response.status < 300 && !value.is_null()).collect()
}

fn in_camel_case(body: &Value) -> Value {
    let rename = |name: &str| {
        let mut words = name.split('_');
        let first = words.next().unwrap().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
    };
    body.as_object().unwrap().iter().map(|(name, value)| (rename(name), value.clone())).collect()
}
