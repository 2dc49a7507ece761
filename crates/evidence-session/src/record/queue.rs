//! Hands batches from the thread that reads to the thread that commits.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::account::Event;
use crate::error::{Error, Result};

/// How long a commit waits for company. The rest of the promised 200 ms is left for the disk.
const GROUPING: Duration = Duration::from_millis(25);
/// The most that waits for a commit, which bounds both memory and how long one commit takes.
const MAX_WAITING: Size = Size { bytes: 4 << 20, entries: 8192 };

#[derive(Debug, Clone, Copy, Default)]
struct Size {
    bytes: usize,
    entries: usize,
}

impl Size {
    fn is_full(self) -> bool {
        self.bytes >= MAX_WAITING.bytes || self.entries >= MAX_WAITING.entries
    }
}

/// Entries, and the account event that must be committed with them.
#[derive(Debug, Default)]
pub(super) struct Batch {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
    pub(super) event: Option<Event>,
}

impl Batch {
    pub(super) fn push(&mut self, entry: &[u8]) {
        self.bytes.extend_from_slice(entry);
        self.lengths.push(entry.len());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        self.lengths.iter().filter_map(move |&length| rest.split_off(..length))
    }
}

#[derive(Debug, Default)]
struct State {
    waiting: Vec<Batch>,
    waiting_size: Size,
    oldest: Option<Instant>,
    /// The bytes of the commit under way, if one is.
    committing: Option<usize>,
    hurry: bool,
    closed: bool,
    failure: Option<Error>,
}

#[derive(Debug, Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits while `blocked` holds, or until a commit has failed.
    fn wait(&self, state: MutexGuard<'_, State>, blocked: impl Fn(&State) -> bool) -> Result<()> {
        let state =
            self.changed.wait_while(state, |state| state.failure.is_none() && blocked(state));
        state.unwrap_or_else(PoisonError::into_inner).failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.wait(self.lock(), |_| false)
    }

    /// Adds a batch, and returns once there is room for another.
    pub(super) fn submit(&self, batch: Batch) -> Result<()> {
        let mut state = self.lock();
        let was_idle = state.oldest.is_none();
        state.oldest.get_or_insert_with(Instant::now);
        state.waiting_size.bytes += batch.bytes.len();
        state.waiting_size.entries += batch.lengths.len();
        state.waiting.push(batch);
        if was_idle || state.waiting_size.is_full() {
            self.changed.notify_all();
        }
        let oversized = |bytes| bytes > 2 * MAX_WAITING.bytes;
        self.wait(state, |state| {
            state.waiting_size.is_full() || state.committing.is_some_and(oversized)
        })
    }

    /// Returns once everything submitted is on disk.
    pub(super) fn drain(&self) -> Result<()> {
        let mut state = self.lock();
        state.hurry = !state.waiting.is_empty();
        self.changed.notify_all();
        self.wait(state, |state| !state.waiting.is_empty() || state.committing.is_some())
    }

    pub(super) fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_all();
    }

    /// The next group to commit; `None` once the queue is closed and empty.
    pub(super) fn take(&self) -> Option<Vec<Batch>> {
        let state =
            self.changed.wait_while(self.lock(), |state| state.oldest.is_none() && !state.closed);
        let state = state.unwrap_or_else(PoisonError::into_inner);
        let patience = GROUPING.saturating_sub(state.oldest?.elapsed());
        let gathering =
            |state: &mut State| !(state.closed || state.hurry || state.waiting_size.is_full());
        let (mut state, _) = self
            .changed
            .wait_timeout_while(state, patience, gathering)
            .unwrap_or_else(PoisonError::into_inner);
        state.committing = Some(std::mem::take(&mut state.waiting_size).bytes);
        (state.oldest, state.hurry) = (None, false);
        self.changed.notify_all();
        Some(std::mem::take(&mut state.waiting))
    }

    /// Reports how the group last taken fared.
    pub(super) fn committed(&self, outcome: Result<()>) {
        let mut state = self.lock();
        (state.committing, state.failure) = (None, outcome.err());
        self.changed.notify_all();
    }
}
