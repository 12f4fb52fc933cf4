//! Rows in and out through serde: a field is a `:parameter` or a column of the same name.

use anyhow::{Context, Result};
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{CachedStatement, Connection, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::State;
use crate::base::failure::problem;
use crate::base::mask;

impl State {
    /// Returns how many rows changed.
    pub(super) fn execute(&self, sql: &str, parameters: impl Serialize) -> Result<usize> {
        if self.is_read_only { Ok(0) } else { execute(&self.connection.lock(), sql, parameters) }
    }

    /// A column named `is_…` is a boolean, and a BLOB is JSON.
    pub(super) fn select<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Serialize,
    ) -> Result<Vec<T>> {
        self.read(sql, parameters, Value::Object)
    }

    /// The first row of a query with one column.
    pub(super) fn value<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Serialize,
    ) -> Result<Option<T>> {
        let only_column = |row: Map<String, Value>| row.into_values().next().unwrap_or_default();
        Ok(self.read::<Option<T>>(sql, parameters, only_column)?.into_iter().next().flatten())
    }

    pub(super) fn transaction(&self, work: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        let mut connection = self.connection.lock();
        let file = connection.path().map(str::to_owned);
        let failed = |error| cannot_write(file.as_deref(), &error);
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        work(&transaction)?;
        transaction.commit().map_err(failed)
    }

    fn read<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Serialize,
        shape: impl Fn(Map<String, Value>) -> Value,
    ) -> Result<Vec<T>> {
        let connection = self.connection.lock();
        let mut statement = bound(&connection, sql, parameters)?;
        let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let mut rows = statement.raw_query();
        let mut found = Vec::new();
        while let Some(row) = rows.next().context("cannot read the state")? {
            let mut fields = Map::new();
            for (index, name) in names.iter().enumerate() {
                fields.insert(name.clone(), to_json(name, row.get_ref(index)?)?);
            }
            found.push(serde_json::from_value(shape(fields)).context("the state holds an unreadable row")?);
        }
        Ok(found)
    }
}

pub(super) fn execute(connection: &Connection, sql: &str, parameters: impl Serialize) -> Result<usize> {
    bound(connection, sql, parameters)?.raw_execute().map_err(|error| cannot_write(connection.path(), &error))
}

fn cannot_write(file: Option<&str>, error: &rusqlite::Error) -> anyhow::Error {
    problem(
        format!("cannot write {}: {error}", file.unwrap_or("the state")),
        "check that you may write to the file and its folder, and that the disk has room",
    )
}

fn bound<'a>(
    connection: &'a Connection,
    sql: &str,
    parameters: impl Serialize,
) -> Result<CachedStatement<'a>> {
    let mut fields = serde_json::to_value(parameters)?;
    let mut statement = connection.prepare_cached(sql)?;
    for index in 1..=statement.parameter_count() {
        let name = statement.parameter_name(index).unwrap_or_default().trim_start_matches(':');
        let value = fields.get_mut(name).with_context(|| format!("no value for :{name} in {sql}"))?.take();
        statement.raw_bind_parameter(index, to_sql(value))?;
    }
    Ok(statement)
}

fn to_sql(value: Value) -> Sql {
    match value {
        Value::Null => Sql::Null,
        Value::Bool(truth) => Sql::Integer(truth.into()),
        Value::Number(number) => {
            number.as_i64().map_or(Sql::Real(number.as_f64().unwrap_or(0.0)), Sql::Integer)
        }
        Value::String(text) => Sql::Text(text),
        nested => Sql::Blob(nested.to_string().into_bytes()),
    }
}

fn to_json(column: &str, value: ValueRef) -> Result<Value> {
    Ok(match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) if column.starts_with("is_") => (number != 0).into(),
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(json) => serde_json::from_slice(json)?,
    })
}

/// For `serialize_with`, on fields that quote what a repository, a tool or a model said.
pub(super) fn masked<S: serde::Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    fn hide(value: &mut Value) {
        match value {
            Value::String(text) => *text = mask::apply(text),
            Value::Array(items) => items.iter_mut().for_each(hide),
            Value::Object(fields) => fields.values_mut().for_each(hide),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).map_err(serde::ser::Error::custom)?;
    hide(&mut value);
    value.serialize(serializer)
}
