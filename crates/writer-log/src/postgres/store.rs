//! [`Store`] on one connection, which is made again when it has been lost.

use std::ops::ControlFlow;
use std::sync::Arc;

use evidence_digest::{Sha256Digest, Sha256Hasher};
use ring::rand::SystemRandom;

use super::rows::{self, CommitId};
use super::settings::Settings;
use super::wire::{End, State, Wire, no_rows};
use super::{cache, login, schema};
use crate::error::Result;
use crate::{
    ChainId, ChainSummary, Error, ErrorKind, LastRow, NewRow, NodeId, Store, StoredCheckpoint,
    StoredRow,
};

/// Every query is a walk along a primary key. With stale statistics the planner would rather sort a whole
/// chain for each page of it. Row security is to fail a query, not filter it.
const PLANNING: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
    SET LOCAL enable_sort = off; SET LOCAL jit = off; SET LOCAL row_security = off";

/// Raises `synchronous_commit` if it is off and keeps any stronger setting, and tells if we may write.
const DURABLE: &str = "SELECT current_setting('transaction_read_only'), \
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

/// The advisory lock for creating tables: "writelog" in ASCII.
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"writelog");

pub(super) struct PostgresStore {
    settings: Arc<Settings>,
    wire: Option<Wire>,
    /// Whether the log's table has been checked on this connection.
    is_checked: bool,
    /// Whether the transaction has one snapshot, which it can lend to other connections.
    is_reading: bool,
    /// The snapshot that this store has borrowed.
    snapshot: Option<String>,
    /// The last append of the open transaction.
    appended: Option<Mark>,
    /// The same of the transaction before, if its commit went unanswered.
    in_doubt: Option<Mark>,
}

/// A row that is there if and only if its transaction committed.
#[derive(Clone)]
struct Mark {
    chain: ChainId,
    seq: u64,
    commit_id: CommitId,
}

impl PostgresStore {
    pub(super) fn connect(settings: Settings) -> Result<Self> {
        let mut store = Self::unconnected(Arc::new(settings), None);
        store.wire = Some(login::connect(&store.settings).map_err(|error| store.located(&error))?);
        Ok(store)
    }

    fn unconnected(settings: Arc<Settings>, snapshot: Option<String>) -> Self {
        let (wire, appended, in_doubt) = (None, None, None);
        Self { settings, wire, is_checked: false, is_reading: false, snapshot, appended, in_doubt }
    }

    fn located(&self, error: &Error) -> Error {
        Error::new(error.kind(), format!("{}: {error}", self.settings))
    }

    /// Runs `work` within the open transaction. It never reconnects, which would leave the transaction.
    fn with<T>(&mut self, work: impl FnOnce(&mut Wire) -> Result<T>) -> Result<T> {
        let outcome = match &mut self.wire {
            Some(wire) if wire.state() == State::InTransaction => work(wire),
            _ => Err(Error::new(ErrorKind::ConnectionLost, "the connection was lost")),
        };
        outcome.map_err(|error| self.located(&error))
    }

    /// Starts a transaction with `start`, on a new connection if the last one has gone meanwhile.
    fn begin(&mut self, needs_log: bool, start: impl Fn(&mut Wire) -> Result<()>) -> Result<()> {
        (self.appended, self.is_reading) = (None, false);
        let mut kept = self.wire.take().filter(|wire| wire.state() == State::Idle);
        loop {
            let is_new = kept.is_none();
            self.is_checked &= !is_new;
            let wire = kept.take().map_or_else(|| login::connect(&self.settings), Ok);
            let mut wire = wire.map_err(|error| self.located(&error))?;
            let started = start(&mut wire).and_then(|()| {
                if needs_log && !self.is_checked {
                    schema::LOG.require(&mut wire)?;
                    self.is_checked = true;
                }
                Ok(())
            });
            // A failure drops the connection: after a failover, the next may reach the new primary.
            match started {
                Ok(()) => {
                    self.wire = Some(wire);
                    return Ok(());
                }
                Err(error)
                    if is_new || wire.timed_out() || error.kind() != ErrorKind::ConnectionLost =>
                {
                    return Err(self.located(&error));
                }
                Err(_) => {}
            }
        }
    }

    /// Starts a write transaction with the statement `lock`. Each later statement sees all that was committed
    /// before it, whatever isolation the server would choose.
    fn begin_locked(&mut self, needs_log: bool, lock: &str) -> Result<()> {
        let (timeout, busy_timeout) =
            (self.settings.options.timeout, self.settings.options.busy_timeout);
        let (silence, wait) = (timeout.as_millis(), busy_timeout.as_millis());
        // The server frees the chain of a client that hangs or whose machine is gone.
        let sql = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {PLANNING}; SET LOCAL lock_timeout = {wait}; \
             SET LOCAL idle_in_transaction_session_timeout = {silence}; \
             SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; \
             SET LOCAL tcp_keepalives_count = 3; {DURABLE}; {lock}"
        );
        self.begin(needs_log, |wire| {
            wire.set_timeout(timeout + busy_timeout)?;
            wire.run(&sql, &mut |mut row| match row.bytes()? {
                b"on" => Err(Error::new(
                    ErrorKind::PermissionDenied,
                    "the server is a standby, or its transactions are read-only",
                )),
                _ => Ok(()),
            })?;
            wire.set_timeout(timeout)
        })
    }

    /// Ends the transaction, or else the connection, which ends it too.
    fn abandon(&mut self) {
        if self.with(|wire| wire.run("ROLLBACK", &mut no_rows)).is_err() {
            self.wire = None;
        }
    }
}

/// Two chains that share a key only wait for each other.
fn lock_key(chain: &ChainId) -> i64 {
    let [stream, writer] = rows::names(chain);
    let length = (stream.len() as u64).to_be_bytes();
    let digest = Sha256Hasher::new().update(&length).update(stream).update(writer).digest();
    let [a, b, c, d, e, f, g, h, ..] = *digest.as_bytes();
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

impl Store for PostgresStore {
    fn create_schema(&mut self) -> Result<()> {
        self.begin_locked(false, &format!("SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"))?;
        self.with(schema::create).inspect_err(|_| self.abandon())?;
        self.commit()
    }

    fn begin_read(&mut self) -> Result<()> {
        let mut sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ".to_owned();
        sql.extend(self.snapshot.iter().map(|id| format!("SET TRANSACTION SNAPSHOT '{id}'; ")));
        sql += PLANNING;
        self.begin(self.snapshot.is_none(), |wire| wire.run(&sql, &mut no_rows).map(drop))?;
        self.is_reading = true;
        Ok(())
    }

    fn end_read(&mut self) -> Result<()> {
        self.abandon();
        Ok(())
    }

    fn begin_write(&mut self, chains: &[&ChainId]) -> Result<()> {
        // Taken in one order by everyone, the locks cannot deadlock. The table's id keeps logs apart.
        let mut keys: Vec<_> = chains.iter().copied().map(lock_key).collect();
        keys.sort_unstable();
        let keys: Vec<_> = keys.iter().map(i64::to_string).collect();
        let lock = format!(
            "SELECT pg_advisory_xact_lock(key # to_regclass('_agent_store_log')::oid::bigint) \
             FROM unnest('{{{}}}'::bigint[]) AS key",
            keys.join(",")
        );
        self.begin_locked(true, &lock)
    }

    fn commit(&mut self) -> Result<()> {
        self.in_doubt = None;
        let mut is_unknown = false;
        let committed = self.with(|wire| match wire.run("COMMIT", &mut no_rows) {
            Ok(End::Complete(tag)) if tag == "COMMIT" => Ok(()),
            Ok(_) => Err(Error::new(ErrorKind::Io, "the server rolled the transaction back")),
            // A pooler that loses the server may say so, and be ready again.
            Err(error)
                if wire.state() == State::Waiting || error.kind() == ErrorKind::ConnectionLost =>
            {
                is_unknown = true;
                let message = format!("it is unknown whether the commit went through: {error}");
                Err(Error::new(ErrorKind::OutcomeUnknown, message))
            }
            Err(error) => Err(error),
        });
        if is_unknown {
            (self.in_doubt, self.wire) = (self.appended.take(), None);
        }
        committed
    }

    fn commit_went_through(&mut self) -> Result<bool> {
        let Some(Mark { chain, seq, commit_id }) = self.in_doubt.clone() else {
            return Err(Error::new(ErrorKind::InvalidInput, "no append is in doubt"));
        };
        // The lost transaction may still be running. Once we hold its lock, it has ended one way or the other.
        self.begin_write(&[&chain])?;
        let found = self.with(|wire| rows::came_with(wire, &chain, seq, &commit_id));
        self.abandon();
        found
    }

    fn rollback(&mut self) -> Result<()> {
        self.abandon();
        Ok(())
    }

    fn last_row(&mut self, chain: &ChainId) -> Result<Option<LastRow>> {
        self.with(|wire| rows::last(wire, chain))
    }

    fn insert(&mut self, chain: &ChainId, rows: &[NewRow<'_>]) -> Result<()> {
        let commit_id = ring::rand::generate(&SystemRandom::new())
            .map_err(|_| Error::new(ErrorKind::Io, "the system gave no random bytes"))?
            .expose();
        self.with(|wire| rows::insert(wire, chain, rows, &commit_id))?;
        if let Some(last) = rows.last() {
            self.appended = Some(Mark { chain: chain.clone(), seq: last.seq, commit_id });
        }
        Ok(())
    }

    fn scan(
        &mut self,
        chain: &ChainId,
        after: Option<u64>,
        limit: u64,
        visit: &mut dyn FnMut(StoredRow<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        self.with(|wire| rows::scan(wire, chain, after, limit, visit))
    }

    fn chains(&mut self) -> Result<Vec<ChainSummary>> {
        self.with(|wire| schema::LOG.require(wire).and_then(|()| rows::chains(wire)))
    }

    fn nodes(&mut self, chain: &ChainId, ids: &[NodeId]) -> Result<Vec<Option<Sha256Digest>>> {
        self.with(|wire| cache::nodes(wire, chain, ids))
    }

    fn put_nodes(&mut self, chain: &ChainId, nodes: &[(NodeId, Sha256Digest)]) -> Result<()> {
        self.with(|wire| cache::put_nodes(wire, chain, nodes))
    }

    fn last_checkpoint(&mut self, chain: &ChainId) -> Result<Option<StoredCheckpoint>> {
        self.with(|wire| cache::last_checkpoint(wire, chain))
    }

    fn checkpoints(
        &mut self,
        chain: Option<&ChainId>,
        visit: &mut dyn FnMut(&ChainId, StoredCheckpoint),
    ) -> Result<()> {
        self.with(|wire| cache::checkpoints(wire, chain, visit))
    }

    fn put_checkpoint(&mut self, chain: &ChainId, checkpoint: &StoredCheckpoint) -> Result<()> {
        self.with(|wire| cache::put_checkpoint(wire, chain, checkpoint))
    }

    /// The primary key rules out a second row under one `seq`, so it is enough that it is still there.
    fn check_storage(&mut self, _: &ChainId, _: u64) -> Result<()> {
        self.with(|wire| schema::LOG.require(wire))
    }

    /// The reader connects on its own thread, and fails to begin unless it gets this very snapshot.
    fn reader(&mut self) -> Option<Box<dyn Store + Send>> {
        // Each reader that is alive shares the settings.
        if !self.is_reading
            || Arc::strong_count(&self.settings) >= self.settings.options.max_connections
        {
            return None;
        }
        let snapshot = self.with(export_snapshot).ok()??;
        Some(Box::new(Self::unconnected(self.settings.clone(), Some(snapshot))))
    }
}

/// A name for this transaction's snapshot, if the server gives one. Asking must not fail the transaction,
/// so it is not tried without the right.
fn export_snapshot(wire: &mut Wire) -> Result<Option<String>> {
    let mut text = |sql| {
        let mut text = String::new();
        wire.run(sql, &mut |mut row| {
            text = String::from_utf8_lossy(row.bytes()?).into_owned();
            Ok(())
        })?;
        Ok::<_, Error>(text)
    };
    if text("SELECT has_function_privilege('pg_export_snapshot()', 'EXECUTE')")? != "t" {
        return Ok(None);
    }
    let is_plain = |id: &String| id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    Ok(Some(text("SELECT pg_export_snapshot()")?).filter(is_plain))
}
