//! [`Store`] on one SQLite connection, wherever that came from.

use std::borrow::Borrow;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use evidence_digest::Sha256Digest;
use rusqlite::Connection;

use super::failure::{Sql, patiently};
use super::{cache, rows, schema};
use crate::error::Result;
use crate::{
    ChainId, ChainSummary, Error, ErrorKind, LastRow, NewRow, NodeId, Store, StoredCheckpoint,
    StoredRow,
};

/// Where a connection comes from, and what has to happen around its transactions.
pub(super) trait ConnectionSource {
    fn connection(&self) -> &Connection;

    fn path(&self) -> Option<&Path> {
        None
    }

    /// Runs `begin`, which starts a read transaction, on a connection that is fit for it.
    fn before_read(&mut self, begin: &mut dyn FnMut(&Connection) -> Result<()>) -> Result<()> {
        begin(self.connection())
    }

    fn after_read(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs `begin`, which tries once to start a write transaction, until it does.
    fn before_write(&mut self, begin: &mut dyn FnMut(&Connection) -> Result<()>) -> Result<()> {
        begin(self.connection())
    }

    /// Makes all that was committed survive a power cut, if commits do not by themselves.
    fn sync(&self) -> Result<()> {
        Ok(())
    }

    /// How long to wait for a lock, on top of what the connection does itself.
    fn timeout(&self) -> Duration {
        Duration::ZERO
    }

    fn reader(&self) -> Option<Box<dyn Store + Send>> {
        None
    }

    fn close(&self) -> Result<()> {
        Ok(())
    }

    fn close_to_single_file(&mut self) -> Result<()> {
        Err(Error::new(ErrorKind::InvalidInput, "this log is not in a file of its own"))
    }
}

impl<C: Borrow<Connection>> ConnectionSource for C {
    fn connection(&self) -> &Connection {
        self.borrow()
    }
}

pub(super) struct SqliteStore<L> {
    source: L,
    /// Whether our transaction is a savepoint in the caller's.
    nested: bool,
    /// The schema version at which a write last found the table to be ours.
    checked_version: Option<i64>,
    /// Whether the write transaction is about a checkpoint, new or not: each such starts by reading the last.
    /// To lose one that was handed out, with its entries, would let the next one be a fork.
    must_sync: bool,
}

pub(super) fn run(connection: &Connection, sql: &str) -> Result<()> {
    connection.prepare_cached(sql).sql()?.raw_execute().sql().map(drop)
}

/// Undoes our transaction, unless SQLite already has, as it does after some errors.
fn abandon(connection: &Connection, nested: bool) -> Result<()> {
    match (connection.is_autocommit(), nested) {
        (true, _) => Ok(()),
        (false, true) => {
            connection.execute_batch("ROLLBACK TO writer_log; RELEASE writer_log").sql()
        }
        (false, false) => run(connection, "ROLLBACK"),
    }
}

/// Starts a transaction, and leaves it open only if `check` passes in it.
fn begin(
    connection: &Connection,
    sql: &str,
    nested: bool,
    check: impl FnOnce() -> Result<()>,
) -> Result<()> {
    run(connection, if nested { "SAVEPOINT writer_log" } else { sql })?;
    check().inspect_err(|_| drop(abandon(connection, nested)))
}

impl<L: ConnectionSource> SqliteStore<L> {
    pub(super) fn new(source: L) -> Self {
        Self { source, nested: false, checked_version: None, must_sync: false }
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.located(work(self.source.connection()))
    }

    fn located<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.at(self.source.path()))
    }
}

impl<L: ConnectionSource> Store for SqliteStore<L> {
    fn create_schema(&mut self) -> Result<()> {
        let nested = !self.source.connection().is_autocommit();
        self.nested = nested;
        let begun = self.source.before_write(&mut |connection| {
            begin(connection, "BEGIN IMMEDIATE", nested, || schema::LOG.create(connection))
        });
        self.located(begun)?;
        self.commit()
    }

    fn begin_read(&mut self) -> Result<()> {
        let nested = !self.source.connection().is_autocommit();
        self.nested = nested;
        let begun = self.source.before_read(&mut |connection| {
            begin(connection, "BEGIN", nested, || schema::LOG.require(connection))
        });
        self.located(begun)
    }

    fn end_read(&mut self) -> Result<()> {
        let ended = match self.nested {
            true if !self.source.connection().is_autocommit() => {
                run(self.source.connection(), "RELEASE writer_log")
            }
            nested => abandon(self.source.connection(), nested),
        };
        let unchanged = self.source.after_read();
        self.located(unchanged.and(ended))
    }

    fn begin_write(&mut self, _: &[&ChainId]) -> Result<()> {
        let nested = !self.source.connection().is_autocommit();
        (self.nested, self.must_sync) = (nested, false);
        let checked = &mut self.checked_version;
        let begun = self.source.before_write(&mut |connection| {
            begin(connection, "BEGIN IMMEDIATE", nested, || {
                let mut statement =
                    connection.prepare_cached("PRAGMA main.schema_version").sql()?;
                let version = statement.query_row([], |row| row.get(0)).sql()?;
                if *checked != Some(version) {
                    schema::LOG.require(connection)?;
                    *checked = Some(version);
                }
                Ok(())
            })
        });
        self.located(begun)
    }

    fn commit(&mut self) -> Result<()> {
        let sql = if self.nested { "RELEASE writer_log" } else { "COMMIT" };
        self.with(|connection| {
            patiently(self.source.timeout(), || run(connection, sql))
                .inspect_err(|_| drop(abandon(connection, self.nested)))?;
            if self.must_sync { self.source.sync() } else { Ok(()) }
        })
    }

    fn rollback(&mut self) -> Result<()> {
        self.with(|connection| abandon(connection, self.nested))
    }

    fn last_row(&mut self, chain: &ChainId) -> Result<Option<LastRow>> {
        self.with(|connection| rows::last(connection, chain))
    }

    fn insert(&mut self, chain: &ChainId, rows: &[NewRow<'_>]) -> Result<()> {
        self.with(|connection| rows::insert(connection, chain, rows))
    }

    fn scan(
        &mut self,
        chain: &ChainId,
        after: Option<u64>,
        limit: u64,
        visit: &mut dyn FnMut(StoredRow<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.with(|connection| rows::scan(connection, chain, after, limit, visit))
    }

    fn chains(&mut self) -> Result<Vec<ChainSummary>> {
        self.with(rows::chains)
    }

    fn nodes(&mut self, chain: &ChainId, ids: &[NodeId]) -> Result<Vec<Option<Sha256Digest>>> {
        self.with(|connection| cache::nodes(connection, chain, ids))
    }

    fn put_nodes(&mut self, chain: &ChainId, nodes: &[(NodeId, Sha256Digest)]) -> Result<()> {
        self.with(|connection| cache::put_nodes(connection, chain, nodes))
    }

    fn last_checkpoint(&mut self, chain: &ChainId) -> Result<Option<StoredCheckpoint>> {
        self.must_sync = true;
        self.with(|connection| cache::last_checkpoint(connection, chain))
    }

    fn checkpoints(
        &mut self,
        chain: Option<&ChainId>,
        visit: &mut dyn FnMut(&ChainId, StoredCheckpoint),
    ) -> Result<()> {
        self.with(|connection| cache::checkpoints(connection, chain, visit))
    }

    fn put_checkpoint(&mut self, chain: &ChainId, checkpoint: &StoredCheckpoint) -> Result<()> {
        self.with(|connection| cache::put_checkpoint(connection, chain, checkpoint))
    }

    fn check_storage(&mut self, chain: &ChainId, rows: u64) -> Result<()> {
        self.with(|connection| rows::check_storage(connection, chain, rows))
    }

    fn reader(&mut self) -> Option<Box<dyn Store + Send>> {
        self.source.reader()
    }

    fn close(&mut self) -> Result<()> {
        self.located(self.source.close())
    }

    fn close_to_single_file(&mut self) -> Result<()> {
        let closed = self.source.close_to_single_file();
        self.located(closed)
    }
}
