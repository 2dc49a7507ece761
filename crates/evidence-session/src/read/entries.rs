//! A writer's entries, one at a time.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::verify::CheckedLog;
use crate::{Finding, FindingKind, Writer};

/// The log is open only while this much is fetched, so a reader that pauses holds up no seal.
const BATCH_BYTES: usize = 8 << 20;
const BATCH_ENTRIES: usize = 32 << 10;

/// One stored line with its line end, or one piece of a very long line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its number among its writer's entries, from 1.
    pub seq: u64,
    /// Exactly what was recorded.
    pub bytes: Vec<u8>,
}

/// The iterator of [`Session::entries`](crate::Session::entries). It ends after an error.
pub(super) struct Entries<'a> {
    pub(super) folder: &'a Folder,
    pub(super) checked: &'a CheckedLog,
    pub(super) writer: Writer,
    pub(super) due: RangeInclusive<u64>,
    pub(super) batch: std::vec::IntoIter<Entry>,
}

impl Entries<'_> {
    /// Makes sure, before anything is given out, that these are still the entries that were checked.
    fn fetch(&mut self) -> Result<Vec<Entry>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut log = self.checked.reopen(self.folder)?;
        let mut stored = log.entries(&self.writer, self.due.clone())?;
        while bytes < BATCH_BYTES && batch.len() < BATCH_ENTRIES {
            let Some(seq) = self.due.next() else { break };
            let Some(entry) = stored.next().transpose()?.filter(|entry| entry.seq == seq) else {
                let problem = "changed while it was being read";
                let finding = Finding::in_chain(FindingKind::BrokenChain, &self.writer, problem);
                return Err(Error::refusal(vec![finding], self.folder.shown()));
            };
            bytes += entry.payload.len();
            batch.push(Entry { seq, bytes: entry.payload });
        }
        self.checked.require_unchanged(self.folder)?;
        Ok(batch)
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.batch.len() == 0 && !self.due.is_empty() {
            match self.fetch() {
                Ok(batch) => self.batch = batch.into_iter(),
                Err(error) => {
                    self.due.nth(usize::MAX);
                    return Some(Err(error));
                }
            }
        }
        self.batch.next().map(Ok)
    }
}
