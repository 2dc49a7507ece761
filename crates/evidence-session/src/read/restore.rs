//! A session's log as the ledger of a restore.

use std::ops::ControlFlow;
use std::path::Path;

use span_restore::{LedgerSource, Record, SourceError, SpanRange};
use writer_log::{ChainId, Log};

use crate::error::Result;
use crate::folder::{Folder, PACK, Status};
use crate::log;

/// The log in `folder`, for [`span_restore::restore`].
///
/// A restore trusts its request's digests alone, so nothing is verified, and this works on a session that no
/// longer would be. The log is open only while a span is read; if it cannot be opened, the result says so.
pub fn ledger(folder: impl AsRef<Path>) -> impl LedgerSource + Send + Sync + 'static {
    Ledger(Folder::existing(folder.as_ref()))
}

struct Ledger(Result<Folder>);

impl Ledger {
    fn open(&self) -> Result<Log, SourceError> {
        let folder = self.0.as_ref().map_err(Clone::clone)?;
        let completed =
            matches!(folder.manifest(), Ok(Some(manifest)) if manifest.status == Status::Completed);
        Ok(log::open(folder, log::reading(completed || folder.has(PACK)?))?)
    }
}

impl LedgerSource for Ledger {
    fn read_records(
        &self,
        range: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        let Some((session, writer)) = range.session_id.rsplit_once('/') else { return Ok(()) };
        let mut log = self.open()?;
        for entry in log.read(&ChainId::new(session, writer)?, range.seq_start..=range.seq_end) {
            let entry = entry?;
            if visit(Record::new(entry.seq, &entry.payload)).is_break() {
                break;
            }
        }
        Ok(())
    }
}
