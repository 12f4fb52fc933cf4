-- Why the gate let a pull request merge, such as `exact`. NULL if only a person may merge it, and in rows that an
-- earlier release wrote.
ALTER TABLE pulls ADD COLUMN proof TEXT;
