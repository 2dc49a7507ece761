//! Cuts input into entries, and commits them in groups.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use writer_log::{Access, ChainId, ErrorKind, Log};

use crate::backlog::Backlog;
use crate::commands::log::failure::kind_of;
use crate::commands::log::target::Target;
use crate::output;

/// A longer line is stored in pieces of this length, as in a session.
const PIECE_BYTES: usize = 16 << 20;
/// Other writers of the chain wait for one group at most.
const GROUP_ENTRIES: usize = 4096;
const GROUP_BYTES: usize = 4 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// What has been stored.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) entries: u64,
    pub(super) bytes: u64,
    pub(super) last_seq: Option<u64>,
    pub(super) outages: u64,
}

pub(super) struct Appender<'a> {
    target: &'a Target,
    /// `None` until the log has been reached once.
    pub(super) log: Option<Log>,
    chain: ChainId,
    patience: Duration,
    backlog: Arc<Backlog>,
    /// Input that is not stored yet.
    pub(super) pending: Vec<u8>,
    /// How much of `pending` is known to hold no line end.
    searched: usize,
    has_split: bool,
    pub(super) totals: Totals,
}

/// A commit that was given up.
pub(super) struct Failure {
    pub(super) cause: Error,
    /// This much, from the start of what is pending, may have been stored all the same.
    pub(super) bytes_in_doubt: usize,
}

impl<'a> Appender<'a> {
    pub(super) fn new(
        target: &'a Target,
        log: Option<Log>,
        chain: ChainId,
        patience: Duration,
        backlog: Arc<Backlog>,
    ) -> Self {
        let (pending, totals) = Default::default();
        Self {
            target,
            log,
            chain,
            patience,
            backlog,
            pending,
            searched: 0,
            has_split: false,
            totals,
        }
    }

    /// Commits every whole line that is pending, and after the last input the rest too.
    pub(super) fn store(&mut self, is_last: bool) -> Result<(), Failure> {
        let mut pending = std::mem::take(&mut self.pending);
        let mut stored = 0;
        let outcome = loop {
            let (group, bytes) = self.next_group(&pending[stored..], is_last);
            if group.is_empty() {
                break Ok(());
            }
            if let Err(cause) = self.commit(&group) {
                let was_sent = self.log.is_some()
                    && matches!(kind_of(&cause), Some(ErrorKind::OutcomeUnknown | ErrorKind::Io));
                break Err(Failure { cause, bytes_in_doubt: if was_sent { bytes } else { 0 } });
            }
            stored += bytes;
        };
        pending.drain(..stored);
        self.totals.bytes += stored as u64;
        self.pending = pending;
        outcome
    }

    fn next_group<'i>(&mut self, input: &'i [u8], is_last: bool) -> (Vec<&'i [u8]>, usize) {
        let (mut group, mut bytes) = (Vec::new(), 0);
        while group.len() < GROUP_ENTRIES
            && bytes < GROUP_BYTES
            && let Some(entry) = self.next_entry(&input[bytes..], is_last)
        {
            bytes += entry.len();
            group.push(entry);
        }
        (group, bytes)
    }

    fn next_entry<'i>(&mut self, input: &'i [u8], is_last: bool) -> Option<&'i [u8]> {
        let piece = &input[..input.len().min(PIECE_BYTES)];
        let searched = std::mem::take(&mut self.searched);
        if let Some(at) = memchr::memchr(b'\n', &piece[searched..]) {
            return Some(&piece[..=searched + at]);
        }
        if input.len() > PIECE_BYTES {
            if !std::mem::replace(&mut self.has_split, true) {
                output::warn("a line over 16 MiB is stored as several entries");
            }
        } else if !is_last || input.is_empty() {
            self.searched = piece.len();
            return None;
        }
        Some(piece)
    }

    pub(super) fn open(&mut self) -> Result<&mut Log> {
        let log = self.log.take().map_or_else(|| self.target.open(Access::Create), Ok)?;
        Ok(self.log.insert(log))
    }

    fn commit(&mut self, group: &[&[u8]]) -> Result<()> {
        let (chain, was_away) = (self.chain.clone(), self.log.is_none());
        let mut retries = Retries {
            patience: self.patience,
            backlog: Arc::clone(&self.backlog),
            since: None,
            pause: FIRST_PAUSE,
        };
        let head = loop {
            match self.open() {
                Ok(log) => {
                    break log.append_retrying(&chain, group, |error| retries.wait(error))?;
                }
                Err(error) if is_outage(&error) && retries.wait(&error).is_continue() => {}
                Err(error) => return Err(error),
            }
        };
        if was_away || retries.since.is_some() {
            output::note("the log takes entries again, and none was lost");
            self.totals.outages += 1;
        }
        self.totals.entries += group.len() as u64;
        self.totals.last_seq = Some(head.seq());
        Ok(())
    }
}

/// Whether trying again can help.
pub(super) fn is_outage(error: &Error) -> bool {
    matches!(kind_of(error), Some(ErrorKind::ConnectionLost | ErrorKind::Busy))
}

/// The pauses between the tries of one commit.
struct Retries {
    patience: Duration,
    backlog: Arc<Backlog>,
    /// When the first try failed.
    since: Option<Instant>,
    pause: Duration,
}

impl Retries {
    fn wait(&mut self, error: &impl Display) -> ControlFlow<()> {
        let left = self
            .patience
            .saturating_sub(self.since.map_or(Duration::ZERO, |since| since.elapsed()));
        // Whoever asked us to stop may kill us next, and what is held would be gone.
        if left.is_zero() || self.backlog.is_stopped() {
            return ControlFlow::Break(());
        }
        if self.since.is_none() {
            output::warn(format_args!("{error}; trying again for {} s", left.as_secs()));
            self.since = Some(Instant::now());
        }
        std::thread::sleep(self.pause.min(left));
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        ControlFlow::Continue(())
    }
}
