-- Two months of a made-up fleet, ending now.
CREATE TEMP TABLE ago AS
WITH RECURSIVE hours (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM hours WHERE n < 1500)
SELECT n AS hours, strftime('%Y-%m-%dT%H:%M:%SZ', 'now', -n || ' hours', '-12 minutes') AS at FROM hours;

CREATE TEMP TABLE fleet AS
SELECT 'git.example.org/you/' || column1 AS repo, column1 AS name, column2 AS n, column3 AS passed, column4 AS coverage
FROM (VALUES ('tidy', 0, 128, 93.1), ('shop', 1, 412, 81.4), ('recipes', 2, 57, 74.9), ('blog', 3, 38, 66.2));

INSERT INTO repos (repo, name) SELECT repo, name FROM fleet;

INSERT INTO visits (repo, run_at, finished_at, result, baseline, passed, coverage, notes, tally)
SELECT repo, at, at, 'done', 'green', passed, round(coverage - (hours + n * 48) / 168 * (n + 1) * 0.6, 1),
       CAST('[]' AS BLOB), CAST('{"lint": {"found": 3, "workable": 1}}' AS BLOB)
FROM fleet, ago WHERE hours % 24 = 0 ORDER BY hours DESC;

UPDATE visits
SET result = 'problem', baseline = 'red',
    problem = 'the tests fail before any change (2 of 40: test_feed.py::test_dates, test_feed.py::test_order)',
    remedy = CAST('{"step": "fix-tests", "text": "make those tests pass on the default branch"}' AS BLOB)
WHERE id = (SELECT max(id) FROM visits WHERE repo LIKE '%/blog');

INSERT INTO pulls (repo, number, finding, kind, title, url, verdict, proof, status, is_budgeted, opened_at, closed_at)
SELECT repo, 100 - hours / 24, printf('%012x', hours * 4 + n), column2, column3,
       'https://' || repo || '/pulls/' || (100 - hours / 24), 'merge', column4, 'merged', 1, at, at
FROM fleet, ago, (VALUES
    (0, 'lint', 'fix: B006: Do not use mutable data structures for argument defaults', 'tested'),
    (1, 'untested', 'test: raise the coverage of shop/fees.py from 0% to 93%', 'new-tests'),
    (2, 'lint', 'fix: F401: Remove 4 unused imports', 'exact'),
    (3, 'outdated', 'chore: bump rich from 13.9.4 to 14.0.0', 'bump'))
WHERE hours % 24 = 0 AND n < 3 AND (hours / 24 * (hours / 24 + 3 + n) + n) % 11 < 7 AND column1 = (hours / 12 + n) % 4;
UPDATE pulls SET finding = 'a1b2c3d4e5f6' WHERE finding = '000000000000';

INSERT INTO spending
SELECT date(closed_at), repo, finding, 0.04 + number * number % 13 / 100.0 FROM pulls WHERE number % 5 != 2;

INSERT INTO findings
SELECT column1, repo, column3, column4, column5, column6, column7, column8, at, at, iif(column1 LIKE 'a%', at, NULL), NULL
FROM fleet, ago, (VALUES
    ('a1b2c3d4e5f6', 'tidy', 'lint', 'B006', 'src/tidy/tags.py', 4, 'Do not use mutable data structures for argument defaults', NULL),
    ('b7c1904e22aa', 'shop', 'lint', 'S608', 'shop/orders.py', 88, 'Possible SQL injection through a string-built query', 'parked'),
    ('c93f5d0b61e8', 'shop', 'ticket', 'bugfix', NULL, NULL, 'Refunds round down to whole cents twice', NULL),
    ('d40e77a1c5b3', 'shop', 'lint', 'F841', 'shop/cart.py', 31, 'Local variable `total` is assigned to but never used', 'no test runs line 31'),
    ('e5a8023fd7c4', 'recipes', 'outdated', 'httpx', 'uv.lock', NULL, 'Bump httpx from 0.27.2 to 0.28.1', NULL),
    ('f16b9ce40d52', 'blog', 'lint', 'B904', 'blog/feed.py', 17, 'Raise exceptions with `raise ... from err`', 'the tests fail before any change'))
WHERE name = column2 AND hours = 72;

INSERT INTO findings
SELECT column1, repo, 'lint', 'B905', 'shop/cart.py', column2, '`zip()` without an explicit `strict=` parameter',
       'no test runs line ' || column2, at, at, NULL, NULL
FROM fleet, ago, (VALUES ('d51c0b9e7a02', 48), ('7e20c4a9b113', 66)) WHERE name = 'shop' AND hours = 72;

UPDATE findings SET remedy = CAST(json_object('step', 'add-tests', 'text', 'add a test that runs ' || path || ':' || line) AS BLOB)
WHERE why_not LIKE 'no test runs%';
UPDATE findings SET remedy = CAST('{"step": "fix-tests", "text": "make the tests pass on the default branch"}' AS BLOB)
WHERE why_not LIKE 'the tests fail%';

INSERT INTO memory
SELECT repo, 'debt', json_group_object(date(at), (SELECT count(*) FROM findings WHERE repo = fleet.repo AND gone_at IS NULL)
                                                 + iif(n < 3, (hours / 24) * (n + 1) / 4, 0))
FROM fleet, ago WHERE hours % 24 = 0 AND hours <= 24 * 28 GROUP BY repo;

INSERT INTO holds (finding, cause, repo, reason, since)
SELECT 'b7c1904e22aa', 'parked', 'git.example.org/you/shop', 'three attempts broke test_orders.py::test_search', at
FROM ago WHERE hours = 48;

INSERT INTO pulls (repo, number, finding, kind, title, url, verdict, status, is_budgeted, opened_at)
SELECT repo, column2, column3, column4, column5, 'https://' || repo || '/pulls/' || column2, column6, column7, 0, at
FROM fleet, ago, (VALUES
    ('shop', 140, 'c93f5d0b61e8', 'ticket', 'fix: Round a refund once, at the end', 'propose', 'needs-person', 24),
    ('recipes', 101, 'e5a8023fd7c4', 'outdated', 'chore: bump httpx from 0.27.2 to 0.28.1', 'merge', 'in-flight', 0))
WHERE name = column1 AND hours = column8;

INSERT INTO attempts
SELECT NULL, 'git.example.org/you/tidy', 'a1b2c3d4e5f6', at, column1, column2, NULL, 'claude-sonnet-5-5', column3,
       '--- a/src/tidy/tags.py
+++ b/src/tidy/tags.py
@@ -4,3 +4,4 @@
-def add_tag(tag, tags=[]):
+def add_tag(tag, tags=None):
+    ' || column4 || '
     tags.append(tag.strip().lower())
     return tags
', CAST(column5 AS BLOB)
FROM ago, (VALUES
    (1, 'reject', 0.03, 'tags = tags or []',
     '[{"name": "tests", "verdict": "reject", "detail": "test_tags.py::test_appends_in_place now fails"}]'),
    (2, 'merge', 0.07, 'tags = [] if tags is None else tags',
     '[{"name": "lint", "verdict": "merge", "detail": "B006 is gone, and nothing is new"},
       {"name": "tests", "verdict": "merge", "detail": "128 passed, as before"},
       {"name": "mutation", "verdict": "merge", "detail": "4 of 4 mutants were caught"}]'))
WHERE hours = 0;

INSERT INTO events (at, kind, repo, finding, text, url)
SELECT at, column2, repo, column4, column5, iif(column4 IS NULL, NULL, 'https://' || repo || '/pulls/1')
FROM ago, fleet, (VALUES
    (48, 'parked', 'shop', 'b7c1904e22aa', 'Possible SQL injection through a string-built query'),
    (24, 'proposed', 'shop', 'c93f5d0b61e8', 'fix: Round a refund once, at the end'),
    (1, 'problem', 'blog', NULL, 'the tests fail before any change (2 of 40)'),
    (0, 'merged', 'tidy', 'a1b2c3d4e5f6', 'fix: B006: Do not use mutable data structures for argument defaults'))
WHERE hours = column1 AND name = column3 ORDER BY hours DESC;

INSERT INTO memory VALUES ('git.example.org/you/shop', 'trust', '[
  {"category": "bugfix", "enabled": true, "accepted": 6, "closed": 7, "level": "propose", "reason": "6 of 7 accepted: ready for review"},
  {"category": "cleanup", "enabled": true, "accepted": 2, "closed": 2, "level": "draft", "reason": "2 of 2 accepted: greenkeep opens drafts until 5 are merged or closed"},
  {"category": "perf", "enabled": false, "accepted": 0, "closed": 0, "level": "reject", "reason": "the policy does not enable it"}]');

INSERT INTO memory
SELECT repo, 'searches', json_object('kinds', json_group_object(column1, json_object('at', at)))
FROM fleet, ago, (VALUES ('vulnerable'), ('lint'), ('untested'), ('outdated'), ('readiness'))
WHERE hours = 0 GROUP BY repo;
