//! A session's log as the ledger of a restore.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use span_restore::{LedgerSource, Record, SourceError, SpanRange};
use writer_log::{ChainId, Log};

use crate::folder::{Folder, PACK, Status};
use crate::log;

/// The log in `folder`, for [`span_restore::restore`].
///
/// A restore trusts its request's digests alone, so nothing is verified, and this works on a session that no
/// longer would be. The log is opened when it is first needed; if it cannot be, the result says so.
pub fn ledger(folder: impl AsRef<Path>) -> impl LedgerSource + Send + Sync + 'static {
    Ledger { folder: Folder::at(folder.as_ref()), log: Mutex::new(None) }
}

struct Ledger {
    folder: Folder,
    log: Mutex<Option<Log>>,
}

impl Ledger {
    fn open(&self) -> Result<Log, SourceError> {
        let completed = matches!(self.folder.manifest(), Ok(Some(manifest)) if manifest.status == Status::Completed);
        Ok(log::open(&self.folder, log::reading(completed || self.folder.has(PACK)?))?)
    }
}

impl LedgerSource for Ledger {
    fn read_records(
        &self,
        range: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        let Some((session, writer)) = range.session_id.rsplit_once('/') else { return Ok(()) };
        let mut opened = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        let log = match &mut *opened {
            Some(log) => log,
            unopened => unopened.insert(self.open()?),
        };
        for entry in log.read(&ChainId::new(session, writer)?, range.seq_start..=range.seq_end) {
            let entry = entry?;
            if visit(Record::new(entry.seq, &entry.payload)).is_break() {
                break;
            }
        }
        Ok(())
    }
}
