//! [`Store`] on one connection, which is made again when it has been lost.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evidence_digest::{Sha256Digest, Sha256Hasher};
use postgres_protocol::escape::escape_literal;
use ring::rand::SystemRandom;

use super::client::{End, ROLE, Role, Row, Session, Settings, State, Wire, no_rows};
use super::rows::{self, CommitId};
use super::{cache, schema};
use crate::error::Result;
use crate::{
    ChainId, ChainSummary, Error, ErrorKind, LastRow, NewRow, NodeId, Store, StoredCheckpoint,
    StoredRow,
};

/// Every query is a walk along a primary key. With stale statistics the planner would rather sort a whole
/// chain for each page of it. Row security is to fail a query, not filter it.
const PLANNING: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; \
    SET LOCAL enable_sort = off; SET LOCAL jit = off; SET LOCAL row_security = off";

/// Raises `synchronous_commit` if it is off and keeps any stronger setting.
const DURABLE: &str = "SELECT NULL FROM set_config('synchronous_commit', \
    replace(current_setting('synchronous_commit'), 'off', 'on'), true)";

/// The advisory lock for creating tables: "writelog" in ASCII.
const SCHEMA_LOCK: i64 = i64::from_be_bytes(*b"writelog");

pub(super) struct PostgresStore {
    /// Each reader that is alive shares these, which counts the connections.
    settings: Arc<Settings>,
    busy_timeout: Duration,
    max_connections: usize,
    session: Option<Session>,
    /// Whether the log's table has been checked in this session.
    is_checked: bool,
    /// Whether the transaction has one snapshot, which it can lend to other connections.
    is_reading: bool,
    /// Whether some server has let this store write. One that then does not has been demoted.
    could_write: bool,
    /// Set in a reader, which sees what another store's transaction does.
    borrowed: Option<Snapshot>,
    /// The last append of the open transaction.
    appended: Option<AppendedRow>,
    /// The same of the transaction before, if its commit went unanswered.
    in_doubt: Option<AppendedRow>,
}

struct Snapshot {
    /// Which of the URL's servers has it.
    server: usize,
    id: String,
}

/// A row that is there if and only if its transaction committed.
#[derive(Clone)]
struct AppendedRow {
    chain: ChainId,
    seq: u64,
    commit_id: CommitId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    Write,
    CreateSchema,
}

impl PostgresStore {
    pub(super) fn connect(
        settings: Settings,
        busy_timeout: Duration,
        max_connections: usize,
    ) -> Result<Self> {
        let mut store = Self::unconnected(Arc::new(settings), busy_timeout, max_connections);
        store.session = Some(store.new_session(Purpose::Read)?);
        Ok(store)
    }

    fn unconnected(
        settings: Arc<Settings>,
        busy_timeout: Duration,
        max_connections: usize,
    ) -> Self {
        let (session, is_checked, is_reading, could_write, borrowed, appended, in_doubt) =
            Default::default();
        Self {
            settings,
            busy_timeout,
            max_connections,
            session,
            is_checked,
            is_reading,
            could_write,
            borrowed,
            appended,
            in_doubt,
        }
    }

    fn new_session(&mut self, purpose: Purpose) -> Result<Session> {
        let settings = &*self.settings;
        self.is_checked = false;
        let session = match &self.borrowed {
            Some(snapshot) => Session::open(settings, snapshot.server),
            None if purpose != Purpose::Read
                && settings.servers.len() > 1
                && self.may_seek_primary() =>
            {
                Session::find(settings, &[&[Role::Writable]])
            }
            None => Session::find(settings, settings.target),
        };
        let mut session = session.map_err(|error| error.context(settings))?;
        if !settings.server_options.has_search_path() {
            session.settings_sql += schema::DEFAULT_PATH;
        }
        Ok(session)
    }

    /// False if the URL asks for a standby.
    fn may_seek_primary(&self) -> bool {
        self.settings.target[0].contains(&Role::Writable)
    }

    /// Runs `work` within the open transaction. It never reconnects, which would leave the transaction.
    pub(super) fn with<T>(&mut self, work: impl FnOnce(&mut Wire) -> Result<T>) -> Result<T> {
        let outcome = match &mut self.session {
            Some(Session { wire, .. }) if wire.state() == State::InTransaction => work(wire),
            _ => Err(Error::new(ErrorKind::ConnectionLost, "the connection was lost")),
        };
        outcome.map_err(|error| error.context(&self.settings))
    }

    /// Starts a transaction with `start`, on a new connection if the last one is of no more use.
    fn begin(
        &mut self,
        purpose: Purpose,
        start: impl Fn(&mut Session) -> Result<()>,
    ) -> Result<()> {
        (self.appended, self.is_reading) = (None, false);
        let mut kept = self.session.take().filter(|session| session.wire.state() == State::Idle);
        loop {
            let is_new = kept.is_none();
            let mut session = kept.take().map_or_else(|| self.new_session(purpose), Ok)?;
            let started = start(&mut session).and_then(|()| {
                if purpose != Purpose::CreateSchema && !self.is_checked && self.borrowed.is_none() {
                    schema::LOG.require(&mut session.wire)?;
                    self.is_checked = true;
                }
                Ok(())
            });
            let Err(error) = started else {
                self.session = Some(session);
                return Ok(());
            };
            // A kept connection may have closed meanwhile, or lead to a server that has since been demoted.
            // One that was silent has used up the caller's time.
            let is_stale =
                matches!(error.kind(), ErrorKind::ConnectionLost | ErrorKind::PermissionDenied)
                    && error.io_error().is_none_or(|cause| cause.kind() != io::ErrorKind::TimedOut);
            if is_new || !is_stale {
                return Err(error.context(&self.settings));
            }
        }
    }

    /// Starts a write transaction with the statement `lock`. Each later statement sees all that was committed
    /// before it, whatever isolation the server would choose.
    fn begin_locked(&mut self, purpose: Purpose, lock: &str) -> Result<()> {
        let (timeout, deadline) = (self.settings.timeout, Instant::now() + self.busy_timeout);
        let (may_seek_primary, could_write) = (self.may_seek_primary(), self.could_write);
        let require_writable = |mut row: Row<'_>| match Role::parse(row.bytes()?) {
            Role::Writable => Ok(()),
            // A failover may be under way, so another try can help.
            role if may_seek_primary && (role == Role::Standby || could_write) => {
                Err(Error::new(ErrorKind::ConnectionLost, role.to_string()))
            }
            role => Err(Error::new(ErrorKind::PermissionDenied, role.to_string())),
        };
        self.begin(purpose, |Session { wire, settings_sql, .. }| {
            loop {
                // The lock is waited for in slices, so that silence for a whole timeout always means trouble.
                let left = deadline.saturating_duration_since(Instant::now());
                let (wait, silence) = (left.min(timeout / 2).as_millis().max(1), timeout.as_millis());
                // The server frees the chain of a client that hangs or whose machine is gone.
                let sql = format!(
                    "BEGIN ISOLATION LEVEL READ COMMITTED; {settings_sql}{PLANNING}; SET LOCAL lock_timeout = {wait}; \
                     SET LOCAL idle_in_transaction_session_timeout = {silence}; \
                     SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; \
                     SET LOCAL tcp_keepalives_count = 3; {DURABLE}; {ROLE}; {lock}"
                );
                match wire.run(&sql, &mut { require_writable }) {
                    Err(error) if error.kind() == ErrorKind::Busy && Instant::now() < deadline => {
                        wire.run("ROLLBACK", &mut no_rows)?;
                    }
                    outcome => return outcome.map(drop),
                }
            }
        })?;
        self.could_write = true;
        Ok(())
    }

    /// Ends the transaction, or else the connection, which ends it too.
    fn abandon(&mut self) {
        if self.with(|wire| wire.run("ROLLBACK", &mut no_rows)).is_err() {
            self.session = None;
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
        self.begin_locked(
            Purpose::CreateSchema,
            &format!("SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"),
        )?;
        let is_path_given = self.settings.server_options.has_search_path();
        self.with(|wire| schema::create(wire, is_path_given)).inspect_err(|_| self.abandon())?;
        self.commit()
    }

    fn begin_read(&mut self) -> Result<()> {
        let borrow = |snapshot: &Snapshot| {
            format!("SET TRANSACTION SNAPSHOT {}; ", escape_literal(&snapshot.id))
        };
        let snapshot = self.borrowed.as_ref().map(borrow).unwrap_or_default();
        self.begin(Purpose::Read, |Session { wire, settings_sql, .. }| {
            let sql = format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {snapshot}{settings_sql}{PLANNING}");
            wire.run(&sql, &mut no_rows).map(drop)
        })?;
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
        self.begin_locked(Purpose::Write, &lock)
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
                Err(error
                    .context("it is unknown whether the commit went through")
                    .with_kind(ErrorKind::OutcomeUnknown))
            }
            Err(error) => Err(error),
        });
        if is_unknown {
            (self.in_doubt, self.session) = (self.appended.take(), None);
        }
        committed
    }

    fn commit_went_through(&mut self) -> Result<bool> {
        let Some(AppendedRow { chain, seq, commit_id }) = self.in_doubt.clone() else {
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
            self.appended = Some(AppendedRow { chain: chain.clone(), seq: last.seq, commit_id });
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
        if !self.is_reading || Arc::strong_count(&self.settings) >= self.max_connections {
            return None;
        }
        let &Session { server, process_id, .. } = self.session.as_ref()?;
        // Asking must not fail the transaction, so it is not tried without the right. Nor behind a pooler,
        // where the reader could be left waiting for the very connection that this transaction holds.
        let can_lend = format!(
            "SELECT has_function_privilege('pg_export_snapshot()', 'EXECUTE') AND pg_backend_pid() = {process_id}"
        );
        self.with(|wire| wire.text(&can_lend)).ok().filter(|answer| answer == "t")?;
        let id = self.with(|wire| wire.text("SELECT pg_export_snapshot()")).ok()?;
        let reader = Self::unconnected(self.settings.clone(), self.busy_timeout, 0);
        Some(Box::new(Self { borrowed: Some(Snapshot { server, id }), ..reader }))
    }
}
