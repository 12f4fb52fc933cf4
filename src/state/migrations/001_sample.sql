-- For tests: model-written rows in every table of format 1.
INSERT INTO repos VALUES ('example.org/you/shop', 'shop', '2026-12-25T06:00:00Z', NULL, NULL);
INSERT INTO visits VALUES (1, 'example.org/you/shop', '2026-12-25T06:00:00Z', '2026-12-25T06:01:00Z', 'done', NULL,
    'abc', 'green', 12, 81.5, CAST('["a note"]' AS BLOB), CAST('{"lint": {"found": 3, "workable": 1}}' AS BLOB));
INSERT INTO findings VALUES ('aaaaaaaaaaaa', 'example.org/you/shop', 'lint', 'F401', 'café.py', 1,
    '`os` imported but unused', NULL, '2026-12-24T06:00:00Z', '2026-12-24T06:00:00Z', '2026-12-24T06:05:00Z');
INSERT INTO findings VALUES ('dddddddddddd', 'example.org/you/shop', 'lint', 'B006', 'cart.py', 7,
    'A mutable default', 'no test runs line 7', '2026-12-24T06:00:00Z', '2026-12-25T06:00:00Z', NULL);
INSERT INTO strikes VALUES ('bbbbbbbbbbbb', CAST('["CI failed: test"]' AS BLOB), NULL);
INSERT INTO holds VALUES ('cccccccccccc', 'declined', 'example.org/you/shop', 'a person closed it',
    '2026-12-23T09:00:00Z', NULL, 'https://example.org/you/shop/pulls/1', NULL, NULL);
INSERT INTO attempts VALUES (1, 'example.org/you/shop', 'aaaaaaaaaaaa', '2026-12-24T06:00:30Z', 1, 'merge', NULL,
    'ruff 0.17.8', 0.0, '-import os', CAST('[{"name": "tests", "verdict": "merge", "detail": "12 passed"}]' AS BLOB));
INSERT INTO spending VALUES ('2026-12-25', 'example.org/you/shop', 'bbbbbbbbbbbb', 0.25);
INSERT INTO pulls VALUES
    ('example.org/you/shop', 2, 'aaaaaaaaaaaa', 'lint', NULL, 'fix: F401', 'https://example.org/you/shop/pulls/2',
     'merge', 'merged', NULL, 1, '2026-12-24T06:01:00Z', '2026-12-24T06:05:00Z', NULL),
    ('example.org/you/shop', 4, 'bbbbbbbbbbbb', 'lint', NULL, 'fix: B006', 'https://example.org/you/shop/pulls/4',
     'merge', 'in-flight', NULL, 1, '2026-12-25T06:01:00Z', NULL, NULL);
INSERT INTO events VALUES (1, '2026-12-24T06:05:00Z', 'merged', 'example.org/you/shop', 'aaaaaaaaaaaa', 'fix: F401',
    'https://example.org/you/shop/pulls/2', 1);
INSERT INTO memory VALUES ('example.org/you/shop', 'unconfirmed merges', '[2]');
