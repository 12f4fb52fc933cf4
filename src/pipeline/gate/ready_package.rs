//! The evidence for a readiness fix: it adds what was missing and nothing else, and the package builds.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Case, could_not_run, lines, outcome, passed};
use crate::base::text::without_bom;
use crate::toolchain::packaging::Build;
use crate::work::{CheckResult, MissingMetadata, Subject, Verdict};

const NAME: &str = "readiness";

pub fn before_tests(case: &Case) -> Result<Vec<CheckResult>> {
    let (Some(Subject::Readiness(missing)), [file], Some(packaging)) = (
        case.finding().map(|finding| &finding.subject),
        &case.change.files[..],
        case.workspace.toolchain.packaging(),
    ) else {
        return Ok(vec![could_not_run(NAME, "the change must edit exactly one manifest or README")]);
    };
    let path = &file.path;
    let (before, after) = lines::texts(file);
    let keeps_the_rest = match missing {
        MissingMetadata::Field(field, _) => packaging.differs_only_in(*field, before, after),
        MissingMetadata::Section { .. } | MissingMetadata::Badge { .. } => only_adds_lines(before, after),
    };
    let mut faults = Vec::from_iter(
        packaging.lacks(missing, path, after).then(|| format!("{path} still lacks what the finding names")),
    );
    faults.extend((!keeps_the_rest).then(|| format!("{path} changes in other places too")));
    faults.extend(
        foreign_addresses(before, after, &missing.addresses())
            .map(|address| format!("it adds a link to {address}")),
    );
    let check = outcome(
        NAME,
        Verdict::Reject,
        faults,
        format!("{path} now has what it lacked, and is otherwise the same"),
    );
    if check.verdict == Verdict::Reject {
        return Ok(vec![check]);
    }
    case.workspace.apply(case.change)?;
    let build = match packaging.build()? {
        Build::Succeeded => passed("build", "the package builds"),
        Build::NotAPackage => passed("build", "the project is not a package, so it has no build to break"),
        Build::Failed(why) => CheckResult::new("build", Verdict::Reject, why),
    };
    Ok(vec![check, build])
}

fn only_adds_lines(before: &str, after: &str) -> bool {
    let mut new = without_bom(after).lines();
    without_bom(before).lines().all(|old| new.any(|line| line == old))
}

fn foreign_addresses<'a>(
    before: &'a str,
    after: &'a str,
    allowed: &'a [&str],
) -> impl Iterator<Item = &'a str> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)(?:(?:https?|ftp|ssh|git)://|www\.)[^\s"'`<>()\]#]+"#).expect("a valid pattern")
    });
    let all = |text: &'a str| {
        ADDRESS.find_iter(text).map(|found| found.as_str().trim_end_matches(['.', ',', ':', '/']))
    };
    let is_known = move |address: &str| {
        allowed.contains(&address.trim_end_matches(".git")) || all(before).any(|old| old == address)
    };
    all(after).filter(move |address| !is_known(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_repositorys_own_address_and_known_ones_may_be_added() {
        let after = "git clone https://forge.test/o/n.git, see https://old.test. Or https://forge.test/o/n-evil, www.new.test";
        let foreign: Vec<_> =
            foreign_addresses("<https://old.test>", after, &["https://forge.test/o/n"]).collect();
        assert_eq!(foreign, ["https://forge.test/o/n-evil", "www.new.test"]);
    }

    #[test]
    fn a_readme_may_only_grow() {
        assert!(only_adds_lines("a\r\nb", "a\r\nx\r\nb\r\ny\r\n"));
        assert!(!only_adds_lines("a\nb\n", "b\na\n") && !only_adds_lines("a\n", "ab\n"));
    }
}
