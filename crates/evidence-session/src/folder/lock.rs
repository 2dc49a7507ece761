//! Who may change a folder. The system releases these locks when their holder dies.

use std::fs::{File, TryLockError};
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
        let handle = self.open_for_locking()?;
        handle.lock_shared().while_trying("lock", self.shown())?;
        Ok(Lock(handle))
    }

    /// For sealing and reopening.
    pub(crate) fn lock_exclusive(&self, wait: Duration) -> Result<Lock> {
        let lock = self.try_lock(self.open_for_locking()?, wait, File::try_lock)?;
        lock.ok_or_else(|| self.busy("is in use: a recorder or a seal is running", wait))
    }

    /// Whether someone keeps the exclusive lock for longer than a moment's wait. Creates nothing.
    pub(crate) fn is_being_sealed(&self) -> bool {
        let Ok(handle) = File::open(self.root()) else { return false };
        matches!(self.try_lock(handle, Duration::ZERO, File::try_lock_shared), Ok(None))
    }

    pub(crate) fn lock_writer(&self, writer: &Writer, wait: Duration) -> Result<Lock> {
        let file = self.open_lock_file(&format!("{writer}.writer"))?;
        self.try_lock(file, wait, File::try_lock)?.ok_or_else(|| {
            self.busy(&format!("already has a running recorder for the writer {writer}"), wait)
        })
    }

    /// Lets one recorder at a time number a run or rewrite the manifest.
    pub(crate) fn lock_bookkeeping(&self) -> Result<Lock> {
        let file = self.open_lock_file("bookkeeping")?;
        file.lock().while_trying("lock", self.shown())?;
        Ok(Lock(file))
    }

    fn busy(&self, problem: &str, wait: Duration) -> Error {
        let waited = if wait.is_zero() { String::new() } else { format!(" (waited {wait:?})") };
        Error::at(ErrorKind::Busy, self.shown(), format_args!("{problem}{waited}"))
    }

    fn open_for_locking(&self) -> Result<File> {
        platform::open_for_locking(self.root()).while_trying("open", self.shown())
    }

    fn open_lock_file(&self, name: &str) -> Result<File> {
        self.attempt("create", &self.scratch(name)?, |path| {
            platform::file_options().write(true).create(true).truncate(false).open(path)
        })
    }

    fn try_lock(
        &self,
        handle: File,
        wait: Duration,
        attempt: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Option<Lock>> {
        let started = Instant::now();
        loop {
            match attempt(&handle) {
                Ok(()) => return Ok(Some(Lock(handle))),
                Err(TryLockError::Error(error)) => {
                    return Err(error).while_trying("lock", self.shown());
                }
                Err(_) if started.elapsed() >= wait.max(PATIENCE) => return Ok(None),
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}
