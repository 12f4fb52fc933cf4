-- What the owner can do about a reason: {"step": …, "text": …}. NULL in rows that an earlier release wrote.
ALTER TABLE findings ADD COLUMN remedy BLOB;
ALTER TABLE visits ADD COLUMN remedy BLOB;
ALTER TABLE pulls ADD COLUMN remedy BLOB;
-- weak-tests: add-tests if tests would have the fix merge, and otherwise the step that would.
ALTER TABLE holds ADD COLUMN step TEXT;
