//! Who may change a folder. The system releases these locks when their holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::{Folder, platform};
use crate::Writer;
use crate::error::{Error, ErrorKind, IoContext, Result};

/// Long enough for a holder that was just killed, or is only passing through, to let go.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Debug)]
pub(crate) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that was just forked still shares the handle.
        let _ = self.0.unlock();
    }
}

impl Folder {
    /// For recorders. Waits for a seal that is under way.
    pub(crate) fn lock_shared(&self) -> Result<Lock> {
        let handle = platform::open_for_locking(self.root()).while_trying("open", self.root())?;
        handle.lock_shared().while_trying("lock", self.root())?;
        Ok(Lock(handle))
    }

    /// For sealing and reopening.
    pub(crate) fn lock_exclusive(&self) -> Result<Lock> {
        let handle = platform::open_for_locking(self.root()).while_trying("open", self.root())?;
        try_lock(handle, self.root(), File::try_lock)?.ok_or_else(|| {
            Error::at(ErrorKind::Busy, self.root(), "is in use: a recorder or a seal is running")
        })
    }

    /// Whether someone keeps the exclusive lock for longer than a moment's wait. Creates nothing.
    pub(crate) fn is_being_sealed(&self) -> bool {
        let Ok(handle) = File::open(self.root()) else { return false };
        matches!(try_lock(handle, self.root(), File::try_lock_shared), Ok(None))
    }

    pub(crate) fn lock_writer(&self, writer: &Writer) -> Result<Lock> {
        let name = self.scratch(&format!("{writer}.writer"))?;
        try_lock(self.open_lock_file(&name)?, &self.path(&name), File::try_lock)?.ok_or_else(|| {
            let problem = format!("already has a running recorder for the writer {writer}");
            Error::at(ErrorKind::Busy, self.root(), problem)
        })
    }

    /// Lets one recorder at a time number a run or rewrite the manifest.
    pub(crate) fn lock_bookkeeping(&self) -> Result<Lock> {
        let name = self.scratch("bookkeeping")?;
        let file = self.open_lock_file(&name)?;
        file.lock().while_trying("lock", &self.path(&name))?;
        Ok(Lock(file))
    }

    fn open_lock_file(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        platform::file_options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .while_trying("create", &path)
    }
}

fn try_lock(
    handle: File,
    path: &Path,
    attempt: fn(&File) -> std::result::Result<(), TryLockError>,
) -> Result<Option<Lock>> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt(&handle) {
            Ok(()) => return Ok(Some(Lock(handle))),
            Err(TryLockError::Error(error)) => return Err(error).while_trying("lock", path),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
        }
    }
}
