//! Cached statements whose rows come back as tuples, or as any type that is made from a row.

use std::str::FromStr;

use anyhow::Result;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::state::State;

pub trait FromRow: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> FromRow for T {}

impl State {
    /// How many rows it changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// The new row's id.
    pub fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.db.prepare_cached(sql)?.insert(params)?)
    }

    pub fn one<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| T::try_from(row))?)
    }

    pub fn first<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| T::try_from(row)).optional()?)
    }

    pub fn all<T: FromRow>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, |row| T::try_from(row))?.collect::<Result<_, _>>()?)
    }

    /// The first column of the only row.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.one::<(T,)>(sql, params)?.0)
    }

    /// The first column of the first row, if there is one.
    pub fn find<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.first::<(T,)>(sql, params)?.map(|row| row.0))
    }

    pub fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        Ok(self.all::<(T,)>(sql, params)?.into_iter().map(|row| row.0).collect())
    }

    pub fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.db.prepare_cached(sql)?.exists(params)?)
    }
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        serde_json::to_string(&self.0)
            .map(Into::into)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A column that holds one of an enum's words.
pub struct Word<T>(pub T);

impl<T: FromStr<Err = String>> FromSql for Word<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(|error: String| FromSqlError::Other(error.into()))
    }
}
