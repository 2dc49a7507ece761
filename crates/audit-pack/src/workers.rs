//! Shares files out among threads, with a result that does not depend on how.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use crate::cursor::Cursor;
use crate::error::Result;
use crate::hash::{Reader, SpareThreads};
use crate::platform::Dir;

/// More would only use up handles and buffers.
const MAX_THREADS: usize = 128;

/// What one thread keeps from file to file.
pub(crate) struct Worker<'a> {
    pub(crate) cursor: Cursor<'a>,
    pub(crate) reader: Reader<'a>,
}

/// Runs `job` for each index below `count`. Gives the results in order, or the first error in order.
pub(crate) fn map<T: Send>(
    root: &Dir,
    threads: usize,
    count: usize,
    job: impl Fn(&mut Worker<'_>, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let workers = threads.min(count).clamp(1, MAX_THREADS);
    let spare = SpareThreads::new(threads.saturating_sub(workers).min(MAX_THREADS));
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(count));
    let work = || {
        let mut worker = Worker { cursor: Cursor::new(root), reader: Reader::new(&spare) };
        let mut done = Vec::with_capacity(count / workers);
        // What comes before an error is still done, so the first error is always the one found.
        while let index = next.fetch_add(1, Relaxed)
            && index < end.load(Relaxed)
        {
            let outcome = job(&mut worker, index);
            if outcome.is_err() {
                end.fetch_min(index, Relaxed);
            }
            done.push((index, outcome));
        }
        spare.give();
        done
    };
    let mut done = thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..workers).filter_map(spawn).collect();
        let mut done = work();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
