//! Opens the database. One that greenkeep cannot use is never changed.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::State;
use crate::base::failure::problem;
use crate::base::private;

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_initial.sql"),
    include_str!("migrations/002_batches.sql"),
    include_str!("migrations/003_remedies.sql"),
    include_str!("migrations/004_proofs.sql"),
];

#[derive(PartialEq)]
enum Contents {
    Nothing,
    Ours,
}

impl State {
    /// Creates the file, or brings it up to date.
    pub fn open(file: &Path) -> Result<Self> {
        Self::open_with(file, MIGRATIONS)
    }

    /// Neither creates nor changes the file: what is written is dropped. With no file, the state is empty.
    /// A file of an earlier format stays in it, so a query must do without the columns that came later.
    pub fn read_only(file: &Path) -> Result<Self> {
        if inspect(file, MIGRATIONS)? != Contents::Ours {
            return Self::empty();
        }
        let connection = connect(file, OpenFlags::empty())?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(Self { connection: Mutex::new(connection), is_new: false, is_read_only: true })
    }

    /// Knows nothing, and keeps nothing.
    pub fn empty() -> Result<Self> {
        let connection = migrate(Connection::open_in_memory()?, MIGRATIONS)?;
        Ok(Self { connection: Mutex::new(connection), is_new: true, is_read_only: true })
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        Self { is_read_only: false, ..Self::empty().unwrap() }
    }

    fn open_with(file: &Path, migrations: &[&str]) -> Result<Self> {
        private::create_dir_all(file.parent().unwrap_or(file))?;
        // Two processes must not both migrate the file.
        let opening = private::file().append(true).open(file.with_extension("lock"))?;
        opening.lock()?;
        let contents = inspect(file, migrations)?;
        let connection = migrate(connect(file, OpenFlags::SQLITE_OPEN_CREATE)?, migrations)
            .with_context(|| format!("cannot bring {} up to date", file.display()))?;
        if contents != Contents::Ours {
            private::restrict(file)?;
        }
        Ok(Self {
            connection: Mutex::new(connection),
            is_new: contents != Contents::Ours,
            is_read_only: false,
        })
    }
}

/// Readers open for writing too, since only then can SQLite undo what a killed writer left half done.
fn connect(file: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    Ok(connection)
}

fn migrate(mut connection: Connection, migrations: &[&str]) -> Result<Connection> {
    Migrations::new(migrations.iter().copied().map(M::up).collect()).to_latest(&mut connection)?;
    Ok(connection)
}

fn inspect(file: &Path, migrations: &[&str]) -> Result<Contents> {
    if !file.exists() {
        return Ok(Contents::Nothing);
    }
    let name = file.display();
    let unusable = |why: &str| {
        let hint = "restore it from a backup, or move it away: merges, attempts and open pull requests are then \
                    recovered from the forge";
        problem(format!("{name} {why}, and was left as it is"), hint)
    };
    let look = || -> rusqlite::Result<(i64, String, Vec<String>)> {
        let connection = connect(file, OpenFlags::empty())?;
        let mut tables = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
        Ok((
            connection.query_row("PRAGMA user_version", [], |row| row.get(0))?,
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?,
            tables.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?,
        ))
    };
    let (version, health, tables) = look().map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            unusable(&format!("is corrupt ({error})"))
        }
        _ => problem(format!("cannot open {name}: {error}"), "check its owner and its permissions"),
    })?;
    match version {
        _ if version > migrations.len() as i64 => Err(problem(
            format!("{name} was written by a newer greenkeep (format {version}), and was left as it is"),
            "upgrade greenkeep",
        )),
        _ if health != "ok" => Err(unusable("is corrupt")),
        0 if tables.is_empty() => Ok(Contents::Nothing),
        1.. if tables.iter().any(|table| table == "pulls") => Ok(Contents::Ours),
        _ => Err(unusable("is another program's database")),
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    fn database(sql: &str) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("state.db");
        Connection::open(&file).unwrap().execute_batch(sql).unwrap();
        (folder, file)
    }

    fn refusal(file: &Path) -> String {
        let before = fs_err::read(file).unwrap();
        assert!(State::read_only(file).is_err());
        let error = State::open(file).err().expect("a refusal").to_string();
        assert_eq!(fs_err::read(file).unwrap(), before);
        error
    }

    #[test]
    fn a_migration_keeps_what_is_there_and_a_failed_one_changes_nothing() {
        let (_folder, file) = database("");
        State::open(&file).unwrap().remember("repo", "hunts", &3).unwrap();
        let added = "ALTER TABLE memory ADD COLUMN at TEXT;";
        let broken = format!("DELETE FROM memory; {added} SELECT nonsense;");
        assert!(State::open_with(&file, &[MIGRATIONS, &[&broken]].concat()).is_err());
        let state = State::open_with(&file, &[MIGRATIONS, &[added]].concat()).unwrap();
        assert_eq!(state.recall("repo", "hunts").unwrap(), Some(3));
        assert!(!state.is_new);
        assert!(refusal(&file).contains("newer greenkeep"));
    }

    /// Every value of every table, apart from the named columns.
    fn contents(file: &Path, without: &[&str]) -> Vec<String> {
        let connection = Connection::open(file).unwrap();
        let mut tables = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
        let mut values = Vec::new();
        for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
            let mut query = connection.prepare(&format!("SELECT * FROM {table}")).unwrap();
            let columns: Vec<String> = query.column_names().map(str::to_owned).collect();
            let mut rows = query.query([]).unwrap();
            let known = values.len();
            while let Some(row) = rows.next().unwrap() {
                for column in columns.iter().filter(|column| !without.contains(&column.as_str())) {
                    values.push(format!("{table}.{column}: {:?}", row.get_ref(column.as_str()).unwrap()));
                }
            }
            assert!(values.len() > known, "the table {table} is empty");
        }
        values
    }

    #[test]
    fn a_filled_database_of_format_1_is_read_as_it_is_and_migrated_whole() {
        let rows = include_str!("migrations/001_sample.sql");
        let (_folder, file) = database(&format!("{} PRAGMA user_version = 1; {rows}", MIGRATIONS[0]));
        let bytes = fs_err::read(&file).unwrap();
        let values = contents(&file, &[]);
        let assert_is_readable = |state: &State| {
            assert_eq!(state.open_pulls().unwrap()[0].findings(), ["bbbbbbbbbbbb"]);
            assert_eq!(state.pulls_for("aaaaaaaaaaaa").unwrap()[0].number, 2);
            assert_eq!(state.holds(Some("example.org/you/shop")).unwrap()[0].finding, "cccccccccccc");
            assert_eq!(state.attempts_at("aaaaaaaaaaaa").unwrap().len(), 1);
            let waiting = state.finding("dddd").unwrap().unwrap();
            assert_eq!((waiting.why_not.as_deref(), waiting.remedy), (Some("no test runs line 7"), None));
            assert_eq!(state.last_visit("example.org/you/shop").unwrap().unwrap().passed, Some(12));
        };
        assert_is_readable(&State::read_only(&file).unwrap());
        assert_eq!(fs_err::read(&file).unwrap(), bytes);

        let state = State::open(&file).unwrap();
        assert_is_readable(&state);
        assert_eq!(contents(&file, &["members", "remedy", "step", "proof"]), values);

        let mut batch = state.open_pulls().unwrap().remove(0);
        batch.members = vec!["111111111111".to_owned(), "aaaaaaaaaaaa".to_owned()];
        batch.proof = Some(crate::work::Proof::Exact);
        state.save_pull(&batch).unwrap();
        assert_eq!(state.pulls_for("aaaaaaaaaaaa").unwrap()[0], batch);

        state.ignore("dddd", None).unwrap();
        let remedy = state.finding("dddd").unwrap().unwrap().remedy.unwrap();
        assert_eq!(remedy.text, "if you want the fix after all, run `greenkeep retry dddddddddddd`");
        state.retry("dddd").unwrap();
        assert_eq!(state.finding("dddd").unwrap().unwrap().remedy.unwrap().step, crate::work::Step::Wait);
    }

    #[test]
    fn a_corrupt_or_foreign_database_is_left_as_it_is() {
        let (_folder, file) = database("CREATE TABLE recipes (name)");
        assert!(refusal(&file).contains("another program's"));
        fs_err::write(&file, "not a database, though long enough to have a header").unwrap();
        assert!(refusal(&file).contains("corrupt"));

        fs_err::remove_file(&file).unwrap();
        drop(State::open(&file).unwrap());
        let mut bytes = fs_err::read(&file).unwrap();
        bytes[8192..12288].fill(0xff);
        fs_err::write(&file, bytes).unwrap();
        assert!(refusal(&file).contains("corrupt"));
    }

    #[test]
    fn a_database_that_cannot_be_written_is_named() {
        let (_folder, file) = database("");
        let state = State::open(&file).unwrap();
        // Permissions would not stop root.
        state.connection.lock().pragma_update(None, "query_only", true).unwrap();
        for result in [state.enrol("repo", "name"), state.forgive("repo", "id")] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains("state.db: attempt to write a readonly database"), "{error}");
        }
    }

    #[test]
    fn a_reader_creates_nothing_and_keeps_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let state = State::read_only(&folder.path().join("greenkeep/state.db")).unwrap();
        assert!(state.remember("repo", "key", &1).unwrap());
        assert_eq!(state.recall::<u32>("repo", "key").unwrap(), None);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
