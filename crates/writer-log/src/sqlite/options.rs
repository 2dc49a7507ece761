//! How to open a log in an SQLite file.

use std::time::Duration;

/// What a log's file is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Access {
    /// Reading and writing. A missing file is created, for its owner alone, and so is a missing table.
    #[default]
    Create,
    /// Reading and writing a log that exists.
    ReadWrite,
    /// Reading a log that may be in use. It never changes the log, and works on read-only media.
    ///
    /// With no `-wal` or `-journal` beside it, the file is read without locks, so that no file appears, and
    /// read again if it changed meanwhile. Otherwise SQLite's locks are used. Where their `-shm` file is
    /// missing and cannot be made, the `-wal` is read all the same, and a later change is an error. A symbolic
    /// link is refused.
    ReadOnly,
    /// Reading exactly the bytes of this one file, such as a sealed log. Any `-wal` or `-journal` is
    /// ignored, with the entries in it. A symbolic link is refused, and so is a file that changes.
    Immutable,
}

/// What an append that returned will survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Durability {
    /// A power cut: each commit is synced (`synchronous=FULL`).
    #[default]
    Full,
    /// A crash of the program (`synchronous=NORMAL`). A power cut or a crash of the system can take the
    /// latest commits, whole, and leaves a shorter chain that verifies. [`Log::checkpoint`](crate::Log::checkpoint) syncs all the
    /// same, so nothing that it covers is lost.
    Normal,
}

/// How to open a log in an SQLite file.
#[derive(Debug, Clone)]
#[must_use]
pub struct SqliteOptions {
    pub(super) access: Access,
    pub(super) durability: Durability,
    pub(super) busy_timeout: Duration,
}

impl Default for SqliteOptions {
    fn default() -> Self {
        let busy_timeout = Duration::from_secs(30);
        Self { access: Access::Create, durability: Durability::Full, busy_timeout }
    }
}

impl SqliteOptions {
    /// [`Access::Create`], [`Durability::Full`], and 30 seconds of patience.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the file is opened for.
    pub fn access(mut self, access: Access) -> Self {
        self.access = access;
        self
    }

    /// What an append survives.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.durability = durability;
        self
    }

    /// How long to wait for another connection's lock before [`Busy`](crate::ErrorKind::Busy).
    pub fn busy_timeout(mut self, busy_timeout: Duration) -> Self {
        self.busy_timeout = busy_timeout;
        self
    }
}
