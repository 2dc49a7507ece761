//! Brackets work with a store's transactions.

use crate::error::Result;
use crate::{ChainId, ErrorKind, Store};

/// A store that reads without locks takes them after a few misses, so this is reached only if it cannot.
const READ_ATTEMPTS: u32 = 6;

/// Runs `work` on one snapshot, again if that turns out to have changed under it.
pub(super) fn read<S: Store + ?Sized, T>(
    store: &mut S,
    mut work: impl FnMut(&mut S) -> Result<T>,
) -> Result<T> {
    let mut attempts = 1;
    loop {
        store.begin_read()?;
        let outcome = work(store);
        match store.end_read() {
            Ok(()) => return outcome,
            Err(error) if error.kind() != ErrorKind::Changed => return outcome.and(Err(error)),
            Err(error) if attempts == READ_ATTEMPTS => return Err(error),
            Err(_) => attempts += 1,
        }
    }
}

/// Commits all that `work` writes, or none.
pub(super) fn write<S: Store + ?Sized, T>(
    store: &mut S,
    chains: &[&ChainId],
    work: impl FnOnce(&mut S) -> Result<T>,
) -> Result<T> {
    store.begin_write(chains)?;
    match work(store) {
        Ok(value) => store.commit().map(|()| value),
        Err(error) => {
            // The first error is the cause, and what was not committed is gone either way.
            let _ = store.rollback();
            Err(error)
        }
    }
}
