//! Notices that a log was deleted or replaced while it is open for writing.
//!
//! SQLite would go on committing to the files that it has open, which no name leads to any more.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::connect::LogPath;
use crate::error::Result;
use crate::{Error, ErrorKind, platform};

/// Looking costs a good part of an unsynced commit, so a burst of commits shares one look.
const INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct OpenFiles {
    files: Vec<(PathBuf, (u64, u64))>,
    checked: Option<Instant>,
}

impl OpenFiles {
    /// The database, and its `-wal` if it has one. Both stay for as long as a writer has them open.
    pub(super) fn of(location: &LogPath) -> Self {
        let identified = |path: PathBuf| {
            let identity = platform::identity(&fs::symlink_metadata(&path).ok()?);
            Some((path, identity))
        };
        let paths = ["", "-wal"].map(|suffix| location.beside(suffix));
        Self { files: paths.into_iter().filter_map(identified).collect(), checked: None }
    }

    pub(super) fn check_if_due(&mut self) -> Result<()> {
        if self.checked.is_none_or(|checked| checked.elapsed() >= INTERVAL) {
            self.check()?;
            self.checked = Some(Instant::now());
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_there = |(path, identity): &(PathBuf, _)| {
            fs::symlink_metadata(path).is_ok_and(|now| platform::identity(&now) == *identity)
        };
        if self.files.iter().all(is_there) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Io, "the log was deleted, moved or replaced while it was open"))
    }
}
