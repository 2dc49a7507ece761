//! Statements on tables of the caller's own, beside a log.

use std::{fmt, iter};

use super::client::no_rows;
use super::store::PostgresStore;
use crate::Store;
use crate::error::Result;

/// A connection to a log's database, for tables of your own. It has the search path, TLS, timeouts and
/// durability that a [`Log`](crate::Log) has, and connects again in the same way. The log's tables must exist.
///
/// Each call is one statement in a transaction of its own. Parameters (`$1`) and results are in PostgreSQL's
/// binary form: a `bytea` is its bytes, and a `bigint` is 8 bytes, the highest first.
pub struct PostgresSql(pub(super) PostgresStore);

impl PostgresSql {
    /// Shows `visit` each row of a query as it arrives. A null is empty.
    ///
    /// # Errors
    /// The server's.
    pub fn read(
        &mut self,
        sql: &str,
        parameters: &[&[u8]],
        mut visit: impl FnMut(&[&[u8]]),
    ) -> Result<()> {
        self.0.begin_read()?;
        let outcome = self.0.with(|wire| {
            wire.query(sql, parameters, &mut |mut row| {
                visit(&Vec::from_iter(iter::from_fn(|| row.bytes().ok())));
                Ok(())
            })
        });
        self.0.end_read()?;
        outcome.map(drop)
    }

    /// Runs a statement, and commits it.
    ///
    /// # Errors
    /// The server's. After [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown) it may have been committed.
    pub fn write(&mut self, sql: &str, parameters: &[&[u8]]) -> Result<()> {
        self.0.begin_write(&[])?;
        match self.0.with(|wire| wire.query(sql, parameters, &mut no_rows)) {
            Ok(_) => self.0.commit(),
            Err(error) => self.0.rollback().and(Err(error)),
        }
    }
}

impl fmt::Debug for PostgresSql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresSql").finish_non_exhaustive()
    }
}
