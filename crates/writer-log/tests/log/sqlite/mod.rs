//! The log in an SQLite file.

use std::path::PathBuf;

use rusqlite::Connection;
use tempfile::TempDir;
use writer_log::{Durability, Log, SqliteOptions};

use crate::behaviour::Database;
use crate::support::hex;

struct File {
    folder: TempDir,
}

impl File {
    fn path(&self) -> PathBuf {
        self.folder.path().join("log.sqlite")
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
