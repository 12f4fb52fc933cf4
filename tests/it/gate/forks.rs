//! A mutant that runs in a fork of one test process meets the fate that it would in a process of its own.

use crate::support::{Greenkeep, Repo};

const NESTED: &str = "        if age >= least:\n            found.append(age * 2)\n";
const GUARDED: &str = "        if not age >= least:\n            continue\n        found.append(age * 2)\n";

const THOROUGH: &str = "def test_it():\n    assert m.doubled([2, 3, 5], 3) == [6, 10]\n";
/// A mutant that is there from the start changes both sides alike.
const AGAINST_ITS_OWN_RESULT: &str =
    "AT_LOAD = m.doubled([2, 3, 5], 3)\n\n\ndef test_it():\n    assert m.doubled([2, 3, 5], 3) == AT_LOAD\n";
/// It would fail after any earlier run, and misses `continue` turned into `break`.
const LEAVES_TRACES: &str = "runs = []\n\n\ndef test_it():\n    runs.append(open('ran', 'x').close())\n    \
    assert len(runs) == 1\n    assert m.doubled([3, 5, 2], 3) == [6, 10]\n";
const KEEPS_A_FILE_OPEN: &str = "import tempfile\n\nLOG = tempfile.TemporaryFile()\n\n\ndef test_it():\n    \
    LOG.write(b'x')\n    LOG.flush()\n    assert LOG.tell() == 1\n    assert m.doubled([3, 5, 2], 3) == [6, 10]\n";
const ALSO_IN_A_SUBPROCESS: &str = "import subprocess\nimport sys\n\n\ndef test_it():\n    \
    there = subprocess.check_output([sys.executable, '-c', 'import m; print(m.doubled([2, 3, 5], 3))'])\n    \
    assert str(m.doubled([2, 3, 5], 3)) == there.decode().strip()\n";
const IN_A_SUBPROCESS_AT_LOAD: &str = "import subprocess\nimport sys\n\n\
    AT_LOAD = subprocess.check_output([sys.executable, '-c', 'import m; print(m.doubled([2, 3, 5], 3))'])\n\n\n\
    def test_it():\n    assert str(m.doubled([2, 3, 5], 3)) == AT_LOAD.decode().strip()\n";
const SEEDS_AT_LOAD: &str = "import random\n\nrandom.seed(1)\n\n\ndef test_it():\n    \
    assert random.random() == random.Random(1).random()\n    assert m.doubled([2, 3, 5], 3) == [6, 10]\n";
/// A mutant that is caught leaves the file, and the next fails on it and removes it.
const LEAVES_SHARED_MEMORY: &str = "import os\nfrom pathlib import Path\n\n\ndef test_it():\n    \
    left = Path('/dev/shm' if os.access('/dev/shm', os.W_OK) else '.', 'left')\n    \
    if left.exists():\n        left.unlink()\n        raise FileExistsError\n    left.touch()\n    \
    assert m.doubled([3, 5, 2], 3) == [6, 10]\n    left.unlink()\n";

struct Judged {
    verdict: String,
    /// Each mutant, with whether it was caught.
    fates: Vec<String>,
    in_forks: usize,
}

fn judge(test: &str, fork_mutants: bool) -> Judged {
    let source = format!(
        "def doubled(ages, least):\n    found = []\n    for age in ages:\n{NESTED}    return found\n"
    );
    let repo = Repo::python().file("m.py", &source).file("test_m.py", &format!("import m\n\n\n{test}"));
    let config = format!("repos = [{{ path = '{}', fork_mutants = {fork_mutants} }}]", repo.path());
    let greenkeep = Greenkeep::new().config(&config);
    greenkeep.write("fix.diff", &repo.patch(&[("m.py", NESTED, GUARDED)]));
    let ran = greenkeep.run(&["gate", repo.path(), "--patch", "fix.diff", "--json", "-v"]);
    let fates = ran.stderr.lines().filter(|line| line.starts_with("caught ") || line.starts_with("missed "));
    let together = ran.stderr.lines().filter(|line| line.ends_with("mutants were tried together"));
    Judged {
        verdict: ran.json()["verdict"].as_str().unwrap().to_owned(),
        fates: fates.map(str::to_owned).collect(),
        in_forks: together.map(|line| line.split(' ').next().unwrap().parse::<usize>().unwrap()).sum(),
    }
}

#[test]
fn a_fork_sees_nothing_of_the_mutant_before_it() {
    let Judged { verdict, fates, in_forks } = judge(LEAVES_TRACES, true);
    assert_eq!(verdict, "draft");
    assert_eq!(fates.last().unwrap(), "missed m.py:5: `continue` → `break`", "{fates:#?}");
    assert_eq!(in_forks, fates.len());
}

#[test]
#[ignore = "slow"]
fn slow_forks_and_new_processes_agree_on_every_mutant() {
    for (test, verdict, can_fork) in [
        (THOROUGH, "merge", true),
        (AGAINST_ITS_OWN_RESULT, "draft", false),
        (LEAVES_TRACES, "draft", true),
        (KEEPS_A_FILE_OPEN, "draft", false),
        (ALSO_IN_A_SUBPROCESS, "draft", true),
        (IN_A_SUBPROCESS_AT_LOAD, "draft", false),
        (SEEDS_AT_LOAD, "merge", true),
        (LEAVES_SHARED_MEMORY, "draft", false),
    ] {
        let (forked, fresh) = (judge(test, true), judge(test, false));
        assert!(!fresh.fates.is_empty(), "{test}");
        assert_eq!(forked.fates, fresh.fates, "{test}");
        assert_eq!([&forked.verdict, &fresh.verdict], [verdict; 2], "{test}");
        assert_eq!(
            [forked.in_forks, fresh.in_forks],
            [if can_fork { fresh.fates.len() } else { 0 }, 0],
            "{test}"
        );
    }
}
