//! Shares files out among threads, with a result that does not depend on how.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use crate::error::Result;
use crate::hash::{Reader, SpareThreads};
use crate::tree::{Cursor, Tree};

/// More would only use up handles and buffers.
const MAX_THREADS: usize = 128;

/// What one thread keeps from file to file.
pub(crate) struct Worker<'a> {
    pub(crate) cursor: Cursor<'a>,
    pub(crate) reader: Reader<'a>,
}

/// One thread's share, with which the others help once theirs is done. Threads that work far apart do not
/// fight over the same folder in the kernel, nor over this counter's cache line.
#[repr(align(128))]
struct Lane {
    next: AtomicUsize,
    end: usize,
}

impl Lane {
    fn new(number: usize, lanes: usize, count: usize) -> Self {
        let length = count.div_ceil(lanes);
        Self { next: AtomicUsize::new(number * length), end: count.min((number + 1) * length) }
    }

    fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&index| index < self.end)
    }
}

/// Runs `job` for each index below `count`. Gives the results in order, or the first error in order.
pub(crate) fn map<T: Send>(
    tree: &Tree<'_>,
    threads: usize,
    count: usize,
    job: impl Fn(&mut Worker<'_>, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let workers = threads.min(count).clamp(1, MAX_THREADS);
    let spare = SpareThreads::new(threads.saturating_sub(workers).min(MAX_THREADS));
    let lanes: Vec<_> = (0..workers).map(|lane| Lane::new(lane, workers, count)).collect();
    let first_error = AtomicUsize::new(usize::MAX);
    let work = |own: usize| {
        let mut worker = Worker { cursor: tree.cursor(), reader: Reader::new(&spare) };
        let mut done = Vec::with_capacity(count / workers);
        for lane in lanes[own..].iter().chain(&lanes[..own]) {
            // What comes before an error is still done, so the first error is always the one found.
            while let Some(index) = lane.take().filter(|&index| index < first_error.load(Relaxed)) {
                let outcome = job(&mut worker, index);
                if outcome.is_err() {
                    first_error.fetch_min(index, Relaxed);
                }
                done.push((index, outcome));
            }
        }
        spare.give();
        done
    };
    let mut done = thread::scope(|scope| {
        // If the system has no thread to give, the others do its share.
        let spawn = |own| thread::Builder::new().spawn_scoped(scope, move || work(own)).ok();
        let helpers: Vec<_> = (1..workers).filter_map(spawn).collect();
        let mut done = work(0);
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
