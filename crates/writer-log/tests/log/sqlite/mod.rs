//! The log in an SQLite file.

mod connection;
mod hostile;
mod opening;
mod paths;
mod processes;
#[cfg(target_os = "linux")]
mod read_only_media;
mod syncs;

use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use tempfile::TempDir;
use writer_log::{Access, Durability, Error, Log, SqliteOptions};

use crate::behaviour::Database;
use crate::support::{fill, hex};

struct File {
    folder: TempDir,
}

impl File {
    fn path(&self) -> PathBuf {
        self.folder.path().join("log.sqlite")
    }

    /// A closed, single file with this many entries.
    fn with_entries(count: u64) -> Self {
        let file = Self::new();
        let mut log = file.open();
        fill(&mut log, count);
        log.close_to_single_file().unwrap();
        file
    }

    fn open_as(&self, access: Access) -> Result<Log, Error> {
        SqliteOptions::new().access(access).open(self.path())
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }
}

impl Database for File {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    fn open(&self) -> Log {
        SqliteOptions::new().durability(Durability::Normal).open(self.path()).unwrap()
    }

    fn edit(&self, sql: &str) {
        Connection::open(self.path()).unwrap().execute_batch(sql).unwrap();
    }

    fn blob(bytes: &[u8]) -> String {
        format!("x'{}'", hex(bytes))
    }
}

behaviour_tests!(File);
