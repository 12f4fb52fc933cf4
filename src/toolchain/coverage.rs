//! Which tests ran each statement.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The index that stands for code run outside any test, as at import.
const OUTSIDE_TESTS: u32 = 0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Coverage {
    tests: Vec<String>,
    /// Sets of indexes into `tests`. Most statements share theirs with others.
    groups: Vec<Vec<u32>>,
    files: BTreeMap<String, Vec<Statement>>,
}

/// Its first line, its last line and its group. Of a compound statement only the header counts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Statement(u32, u32, usize);

/// Ordered from weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// A blank line, a comment, a docstring, a bare `else:`, or a file that is not measured.
    NoCode,
    Never,
    AtImport,
    InTests,
}

impl Coverage {
    pub fn reach(&self, path: &str, line: u32) -> Reach {
        let reach = |group: &[u32]| match group {
            [] => Reach::Never,
            [OUTSIDE_TESTS] => Reach::AtImport,
            _ => Reach::InTests,
        };
        self.groups_at(path, line).map(reach).max().unwrap_or(Reach::NoCode)
    }

    /// The tests that ran the statement which this line is part of.
    pub fn tests_at(&self, path: &str, line: u32) -> BTreeSet<&str> {
        self.names(self.groups_at(path, line))
    }

    /// For a line that runs only on import, such as a function's header, the start of the statement after it.
    pub fn line_after_header(&self, path: &str, line: u32) -> Option<u32> {
        let next = self.of(path).iter().map(|statement| statement.0).find(|first| *first > line);
        next.filter(|_| self.reach(path, line) == Reach::AtImport)
    }

    /// The tests that ran any statement of a file.
    pub fn tests_in(&self, path: &str) -> BTreeSet<&str> {
        let groups: BTreeSet<usize> = self.of(path).iter().map(|statement| statement.2).collect();
        self.names(groups.into_iter().map(|group| self.groups[group].as_slice()))
    }

    /// Every measured file, test code too, whether it ran or not.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The lines of each statement of a file, and whether it ran at all.
    pub fn statements(&self, path: &str) -> impl Iterator<Item = (RangeInclusive<u32>, bool)> {
        self.of(path)
            .iter()
            .map(|&Statement(first, last, group)| (first..=last, !self.groups[group].is_empty()))
    }

    /// The share of these files' statements that ran, from 0 to 100. `None` if they have none.
    pub fn percent<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Option<f64> {
        coverage_percent(paths.into_iter().flat_map(|path| self.statements(path)).map(|(_, ran)| ran))
    }

    fn of(&self, path: &str) -> &[Statement] {
        self.files.get(path).map_or(&[], Vec::as_slice)
    }

    fn groups_at(&self, path: &str, line: u32) -> impl Iterator<Item = &[u32]> {
        let statements = self.of(path);
        let started = &statements[..statements.partition_point(|statement| statement.0 <= line)];
        started
            .iter()
            .rev()
            .take_while(move |statement| statement.1 >= line)
            .map(|statement| self.groups[statement.2].as_slice())
    }

    fn names<'a>(&'a self, groups: impl Iterator<Item = &'a [u32]>) -> BTreeSet<&'a str> {
        let tests = groups.flatten().filter(|&&test| test != OUTSIDE_TESTS);
        tests.map(|&test| self.tests[test as usize].as_str()).collect()
    }
}

/// The share of statements that ran, from 0 to 100, given whether each did. `None` if there are none.
pub fn coverage_percent(statements: impl Iterator<Item = bool>) -> Option<f64> {
    let (ran, all) = statements.fold((0, 0), |(ran, all), did| (ran + u32::from(did), all + 1));
    (all > 0).then(|| (f64::from(ran) * 1000.0 / f64::from(all)).round() / 10.0)
}

pub struct Builder {
    tests: HashMap<String, u32>,
    groups: HashMap<Vec<u32>, usize>,
    files: BTreeMap<String, Vec<Statement>>,
}

impl Builder {
    pub fn new() -> Self {
        Self {
            tests: [(String::new(), OUTSIDE_TESTS)].into(),
            groups: HashMap::new(),
            files: BTreeMap::new(),
        }
    }

    /// The index of a test. The empty name is what ran outside any test.
    pub fn test(&mut self, name: &str) -> u32 {
        let next = self.tests.len() as u32;
        *self.tests.entry(name.to_owned()).or_insert(next)
    }

    /// `statements` are in order of their first line. `ran` has the tests of each line that ran.
    pub fn add(&mut self, path: &str, statements: &[RangeInclusive<u32>], ran: &BTreeMap<u32, Vec<u32>>) {
        let tests = |lines: &RangeInclusive<u32>| ran.range(lines.clone()).flat_map(|(_, tests)| tests);
        self.add_statements(
            path,
            statements.iter().map(|lines| (lines.clone(), tests(lines).copied().collect())),
        );
    }

    /// The lines of each statement, in order of its first, and the tests that ran it.
    pub fn add_statements(
        &mut self,
        path: &str,
        statements: impl Iterator<Item = (RangeInclusive<u32>, Vec<u32>)>,
    ) {
        let statements = statements.map(|(lines, mut tests)| {
            tests.sort_unstable();
            tests.dedup();
            let next = self.groups.len();
            Statement(*lines.start(), *lines.end(), *self.groups.entry(tests).or_insert(next))
        });
        self.files.insert(path.to_owned(), statements.collect());
    }

    pub fn finish(self) -> Coverage {
        Coverage { tests: by_index(self.tests), groups: by_index(self.groups), files: self.files }
    }
}

fn by_index<T, I: Ord>(indexes: HashMap<T, I>) -> Vec<T> {
    indexes
        .into_iter()
        .map(|(value, index)| (index, value))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_a_statement_shares_its_tests() {
        let mut builder = Builder::new();
        let outside = builder.test("");
        let test = builder.test("t.py::a");
        builder.add("m.py", &[1..=1, 2..=4, 6..=6], &[(1, vec![outside]), (2, vec![test])].into());
        let coverage = builder.finish();
        let reach = [1, 4, 5, 6].map(|line| coverage.reach("m.py", line));
        assert_eq!(reach, [Reach::AtImport, Reach::InTests, Reach::NoCode, Reach::Never]);
        assert_eq!(coverage.tests_at("m.py", 3), ["t.py::a"].into());
        assert_eq!(coverage.percent(["m.py"]), Some(66.7));
    }
}
