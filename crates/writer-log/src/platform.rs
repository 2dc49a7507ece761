//! The calls that differ between operating systems.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

/// The URI parameter with which SQLite takes no locks, and still reads a `-wal`.
pub(crate) const WITHOUT_LOCKS: &str = if cfg!(unix) { "vfs=unix-none" } else { "vfs=win32-none" };

/// The longest path that SQLite opens.
pub(crate) const SQLITE_PATH_BYTES: usize = if cfg!(unix) { 512 } else { 1040 };

/// Creates an empty file that only its owner can read, unless something is there.
pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

/// Makes the names in a folder durable.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// What tells a file from another that took its name.
#[cfg(unix)]
pub(crate) fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt as _;
    (metadata.dev(), metadata.ino())
}

/// Windows does not let a file that SQLite has open be replaced.
#[cfg(not(unix))]
pub(crate) fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

/// A handle for advisory locks on SQLite's `-wal` file, where such locks hinder no reading or writing.
///
/// SQLite locks the database and `-shm`, never `-wal`, so closing this handle drops none of its locks.
pub(crate) fn open_for_advisory_lock(wal: &Path) -> Option<File> {
    if cfg!(unix) { File::open(wal).ok() } else { None }
}
