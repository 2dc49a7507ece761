//! Tells the caller how far hashing has come.

use std::sync::{Mutex, PoisonError};

pub(crate) type Callback<'a> = dyn Fn(Progress) + Send + Sync + 'a;

/// How far hashing has come. The totals stay the same, and a run that succeeds reaches them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Progress {
    /// Bytes dealt with so far.
    pub bytes_done: u64,
    /// Bytes in all.
    pub bytes_total: u64,
    /// Files dealt with so far.
    pub files_done: u64,
    /// Files in all.
    pub files_total: u64,
}

pub(crate) struct Tracker<'a> {
    callback: Option<&'a Callback<'a>>,
    progress: Mutex<Progress>,
}

impl<'a> Tracker<'a> {
    pub(crate) fn start(
        callback: Option<&'a Callback<'a>>,
        sizes: impl ExactSizeIterator<Item = u64>,
    ) -> Self {
        let files_total = sizes.len() as u64;
        // The sizes may come from a pack, which can claim anything.
        let bytes_total = sizes.fold(0, u64::saturating_add);
        let progress = Progress { bytes_total, files_total, ..Progress::default() };
        let tracker = Self { callback, progress: Mutex::new(progress) };
        tracker.advance(0, 0);
        tracker
    }

    /// Starts on a file that counted for `size` bytes in the total.
    pub(crate) fn file(&self, size: u64) -> FileProgress<'_> {
        FileProgress { tracker: self, left: size }
    }

    fn advance(&self, bytes: u64, files: u64) {
        if let Some(callback) = self.callback {
            let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.bytes_done = progress.bytes_done.saturating_add(bytes);
            progress.files_done += files;
            callback(*progress);
        }
    }
}

/// One file's share of the total. It adds exactly that, whatever size the file turns out to have.
pub(crate) struct FileProgress<'a> {
    tracker: &'a Tracker<'a>,
    left: u64,
}

impl FileProgress<'_> {
    pub(crate) fn advance(&mut self, bytes: usize) {
        // The last piece is reported with the file, which spares small files a second call.
        if (bytes as u64) < self.left {
            self.left -= bytes as u64;
            self.tracker.advance(bytes as u64, 0);
        }
    }

    pub(crate) fn finish(self) {
        self.tracker.advance(self.left, 1);
    }
}
