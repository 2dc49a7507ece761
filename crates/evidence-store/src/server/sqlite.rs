//! The table in an SQLite file. Whoever can write to the file can also remove rows and change their times.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use writer_log::rusqlite::{self, Connection, OpenFlags, params, params_from_iter};

use super::table::{Row, Search, Table};
use crate::error::{Error, ErrorKind, Result};

const CREATE: &str = "BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS _evidence_ledger (heard INTEGER NOT NULL, seq INTEGER NOT NULL,
        source BLOB NOT NULL, signer BLOB NOT NULL, store BLOB NOT NULL, entry BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS _evidence_ledger_source ON _evidence_ledger (source);
    CREATE INDEX IF NOT EXISTS _evidence_ledger_signer ON _evidence_ledger (signer);
    CREATE INDEX IF NOT EXISTS _evidence_ledger_store ON _evidence_ledger (store, seq);
    COMMIT";

pub(super) struct File {
    path: PathBuf,
    connection: Connection,
}

pub(super) fn open(path: &Path) -> Result<File> {
    // SQLite would not say why it cannot open the file.
    path.metadata().map_err(Error::on("open", path))?;
    let file = File::open(path, OpenFlags::empty())?;
    if file.ask(HAS_TABLE)? {
        file.run(|connection| connection.execute_batch("PRAGMA query_only = ON"))?;
        return Ok(file);
    }
    Err(Error::new(ErrorKind::NotFound, format_args!("no ledger has been pushed to {path:?}")))
}

const HAS_TABLE: &str =
    "SELECT count(*) FROM sqlite_master WHERE name = '_evidence_ledger' AND type = 'table'";

pub(super) fn open_or_create(path: &Path) -> Result<File> {
    let file = File::open(path, OpenFlags::SQLITE_OPEN_CREATE)?;
    if file.ask(HAS_TABLE)? {
        return Ok(file);
    }
    // `evidence log init` leaves an empty log. One with entries may be sealed, or be a store's own ledger.
    let is_in_use = file.ask(
        "SELECT count(*) FROM sqlite_master WHERE tbl_name NOT IN ('_agent_store_log', '_evidence_ledger')",
    )? || (file.ask("SELECT count(*) FROM sqlite_master WHERE name = '_agent_store_log'")?
        && file.ask("SELECT EXISTS (SELECT 1 FROM _agent_store_log)")?);
    if is_in_use {
        let problem = format!("{path:?} holds something else, so no ledger is pushed to it");
        return Err(Error::new(ErrorKind::InvalidInput, problem));
    }
    file.run(|connection| connection.execute_batch(CREATE)).map(|()| file)
}

impl File {
    /// SQLite falls back on reading only. Given the right to write, it can undo a push that was cut short.
    fn open(path: &Path, flags: OpenFlags) -> Result<Self> {
        // A whole path is never taken for a URI.
        let whole = std::path::absolute(path).map_err(Error::on("open", path))?;
        let open = || {
            let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(whole, flags)?;
            connection.busy_timeout(Duration::from_secs(60))?;
            let settings =
                "PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";
            connection.execute_batch(settings).map(|()| connection)
        };
        Ok(Self { path: path.to_owned(), connection: open().map_err(Error::of_server_file(path))? })
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(Error::of_server_file(&self.path))
    }

    fn ask(&self, sql: &str) -> Result<bool> {
        self.run(|connection| connection.query_row(sql, [], |row| row.get(0)))
    }
}

impl Table for File {
    fn find(&mut self, search: Search<'_>, visit: &mut dyn FnMut(Row<'_>, i64)) -> Result<()> {
        let (sql, value) = search.query();
        self.run(|connection| {
            let mut statement = connection.prepare(&sql)?;
            let mut rows = statement.query(params_from_iter(value))?;
            while let Some(cells) = rows.next()? {
                let blob = |at: usize| cells.get_ref_unwrap(at).as_blob().unwrap_or_default();
                let number = |at: usize| cells.get_ref_unwrap(at).as_i64().unwrap_or_default();
                let [source, signer, store, entry] = [0, 1, 2, 4].map(blob);
                visit(Row { source, signer, store, seq: number(3), entry }, number(5));
            }
            Ok(())
        })
    }

    fn insert(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.run(|connection| {
            let transaction = connection.unchecked_transaction()?;
            let mut insert = connection.prepare(
                "INSERT INTO _evidence_ledger (heard, seq, source, signer, store, entry) \
                 VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            for Row { source, signer, store, seq, entry } in rows {
                let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
                insert.execute(params![now, seq, source, signer, store, entry])?;
            }
            transaction.commit()
        })
    }
}
