-- Times are RFC 3339 in UTC, and days are local. A BLOB holds JSON. `repo` is a repository's identity.

CREATE TABLE repos (
    repo         TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    tended_at    TEXT,              -- the start of the last run that was not cut short here
    rests_until  TEXT,
    rests_at     TEXT               -- any other head ends the rest
) STRICT;

-- One run's work on one repository.
CREATE TABLE visits (
    id           INTEGER PRIMARY KEY,
    repo         TEXT NOT NULL,
    run_at       TEXT NOT NULL,     -- shared by the visits of one run
    finished_at  TEXT NOT NULL,
    result       TEXT NOT NULL,     -- done, problem, outage
    problem      TEXT,
    head         TEXT,
    baseline     TEXT,              -- green, red, no-tests, error
    passed       INTEGER,
    coverage     REAL,              -- percent
    notes        BLOB NOT NULL,
    tally        BLOB NOT NULL      -- {"lint": {"found": 12, "workable": 3}}
) STRICT;
CREATE INDEX visits_by_repo ON visits (repo, id);

-- Each finding as it was last seen.
CREATE TABLE findings (
    id           TEXT PRIMARY KEY,
    repo         TEXT NOT NULL,
    kind         TEXT NOT NULL,
    rule         TEXT NOT NULL,
    path         TEXT,
    line         INTEGER,
    title        TEXT NOT NULL,
    why_not      TEXT,              -- NULL if it was workable
    first_seen   TEXT NOT NULL,
    last_seen    TEXT NOT NULL,
    gone_at      TEXT
) STRICT;
CREATE INDEX findings_by_repo ON findings (repo);

-- The rejections that count against a finding.
CREATE TABLE strikes (
    finding      TEXT PRIMARY KEY,
    reasons      BLOB NOT NULL,     -- oldest first
    retried_at   TEXT               -- what the forge holds from before this is forgiven
) STRICT;

-- What keeps a finding from being worked.
CREATE TABLE holds (
    finding      TEXT NOT NULL,
    cause        TEXT NOT NULL,     -- ignored, reverted, declined, parked, weak-tests
    repo         TEXT NOT NULL,
    reason       TEXT NOT NULL,
    since        TEXT NOT NULL,
    until        TEXT,
    url          TEXT,
    tests        TEXT,              -- weak-tests: names the tests that were too weak
    survivors    BLOB,              -- weak-tests: the mutants that they missed
    PRIMARY KEY (finding, cause)
) STRICT;
CREATE INDEX holds_by_repo ON holds (repo);

CREATE TABLE attempts (
    id           INTEGER PRIMARY KEY,
    repo         TEXT NOT NULL,
    finding      TEXT NOT NULL,
    at           TEXT NOT NULL,
    number       INTEGER NOT NULL,
    verdict      TEXT NOT NULL,
    reason       TEXT,
    author       TEXT,
    cost_usd     REAL NOT NULL,
    diff         TEXT,
    checks       BLOB NOT NULL      -- [{"name": …, "verdict": …, "detail": …}]
) STRICT;
CREATE INDEX attempts_by_finding ON attempts (finding);

-- All that models cost. `finding` is empty for what finders spent.
CREATE TABLE spending (
    day          TEXT NOT NULL,
    repo         TEXT NOT NULL,
    finding      TEXT NOT NULL,
    usd          REAL NOT NULL,
    PRIMARY KEY (day, repo, finding)
) STRICT;
CREATE INDEX spending_by_finding ON spending (finding);

-- A copy of what the forge says. The budget is counted from it, so no merge can count twice.
CREATE TABLE pulls (
    repo         TEXT NOT NULL,
    number       INTEGER NOT NULL,
    finding      TEXT NOT NULL,
    kind         TEXT NOT NULL,
    category     TEXT,
    title        TEXT NOT NULL,
    url          TEXT NOT NULL,
    verdict      TEXT NOT NULL,
    status       TEXT NOT NULL,     -- in-flight, needs-person, merged, declined, withdrawn
    reason       TEXT,
    is_budgeted  INTEGER NOT NULL,
    opened_at    TEXT NOT NULL,
    closed_at    TEXT,              -- or merged
    reverted_by  TEXT,
    PRIMARY KEY (repo, number)
) STRICT;
CREATE INDEX pulls_by_status ON pulls (status, closed_at);

CREATE TABLE events (
    id           INTEGER PRIMARY KEY,
    at           TEXT NOT NULL,
    kind         TEXT NOT NULL,     -- see `EventKind`
    repo         TEXT,
    finding      TEXT,
    text         TEXT NOT NULL,
    url          TEXT,
    is_told      INTEGER NOT NULL DEFAULT 0  -- whether a digest has carried it
) STRICT;
CREATE INDEX events_untold ON events (id) WHERE NOT is_told;

-- Small facts to keep between runs. `repo` is empty for those about the whole fleet.
CREATE TABLE memory (
    repo         TEXT NOT NULL,
    key          TEXT NOT NULL,
    value        TEXT NOT NULL,     -- JSON
    PRIMARY KEY (repo, key)
) STRICT;
