//! Reading and listing, which verify nothing.

use std::collections::VecDeque;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::{Bound, ControlFlow, RangeBounds};

use evidence_digest::Blake3Digest;

use super::{Log, transaction};
use crate::chain::MAX_SEQ;
use crate::error::Result;
use crate::store::valid_seq;
use crate::{Cell, ChainId, ChainSummary, Column, Error, Store, StoredRow};

/// Entries are fetched a page at a time, so no transaction stays open while the caller works.
const PAGE_ROWS: u64 = 2048;
const PAGE_BYTES: usize = 1 << 20;

/// One row of a chain, as it is stored. Nothing about it has been verified.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its place in the chain, from 1.
    pub seq: u64,
    /// `None` for the first entry, or if it is malformed.
    pub prev_hash: Option<Blake3Digest>,
    /// `None` only if it is malformed.
    pub content_hash: Option<Blake3Digest>,
    /// The bytes, also if they are stored as text. Empty if they are stored as neither.
    pub payload: Vec<u8>,
    /// The first column that holds what no append writes.
    pub malformed: Option<Column>,
}

impl Entry {
    fn new(seq: u64, row: &StoredRow<'_>) -> Self {
        let payload = match row.payload {
            Cell::Bytes(bytes) | Cell::Text(bytes) => bytes.to_vec(),
            Cell::Null | Cell::Other => Vec::new(),
        };
        let (prev_hash, content_hash) = (row.prev_hash.digest(), row.content_hash.digest());
        Self { seq, prev_hash, content_hash, payload, malformed: row.typed().err() }
    }
}

/// The iterator of [`Log::read`]. It ends after an error.
#[must_use]
pub struct Entries<'a, S: Store + ?Sized = dyn Store + Send> {
    store: &'a mut S,
    chain: ChainId,
    /// What is left to fetch is `after + 1..=last`.
    after: u64,
    last: u64,
    started: bool,
    page: VecDeque<Entry>,
    failure: Option<Error>,
}

impl<S: Store + ?Sized> Entries<'_, S> {
    fn fetch(&mut self) -> Result<()> {
        let Self { chain, after, last, started, .. } = &*self;
        let (chain, after, last, started) = (chain.clone(), *after, *last, *started);
        let page = transaction::read(self.store, |store| {
            // Fixing the end keeps a reader from chasing a busy writer for ever.
            let end = if started { None } else { store.last_row(&chain)? };
            let last = end.and_then(|row| valid_seq(row.seq)).map_or(last, |seq| seq.min(last));
            Ok(Page::fetch(store, &chain, after, last))
        })?;
        self.started = true;
        self.after = page.entries.back().map_or(page.last, |entry| entry.seq);
        self.last = page.last;
        self.page = page.entries;
        page.outcome
    }
}

/// Some entries, and the error that came after them: a damaged log gives up all that can be read.
struct Page {
    entries: VecDeque<Entry>,
    last: u64,
    outcome: Result<()>,
}

impl Page {
    fn fetch(store: &mut (impl Store + ?Sized), chain: &ChainId, after: u64, last: u64) -> Self {
        let (mut entries, mut bytes, mut previous) = (VecDeque::new(), 0, after);
        let mut limit = PAGE_ROWS.min(last.saturating_sub(after));
        loop {
            let (mut seen, mut done, mut order) = (0, false, Ok(()));
            let scanned = store.scan(chain, Some(after), limit, &mut |row| {
                seen += 1;
                let Some(seq) = valid_seq(row.seq) else { return ControlFlow::Continue(()) };
                if seq <= previous {
                    order = Err(Error::damaged(format!("the rows of {chain} are out of order")));
                } else if seq <= last {
                    let entry = Entry::new(seq, &row);
                    bytes += entry.payload.len();
                    entries.push_back(entry);
                }
                previous = seq;
                done = order.is_err() || seq >= last || bytes >= PAGE_BYTES;
                if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            let mut outcome = scanned.and(order);
            // Rows whose seq is no integer can fill a page, and must not hide those behind them.
            if outcome.is_ok() && !done && entries.is_empty() && seen == limit && limit > 0 {
                if limit < PAGE_ROWS {
                    limit = PAGE_ROWS;
                    continue;
                }
                let message = format!("{limit} rows of {chain} in a row have no valid seq");
                outcome = Err(Error::damaged(message));
            }
            return Self { entries, last, outcome };
        }
    }
}

impl<S: Store + ?Sized> Iterator for Entries<'_, S> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.page.is_empty()
            && self.after < self.last
            && let Err(error) = self.fetch()
        {
            self.last = 0;
            self.failure = Some(error);
        }
        self.page.pop_front().map(Ok).or_else(|| self.failure.take().map(Err))
    }
}

impl<S: Store + ?Sized> FusedIterator for Entries<'_, S> {}

impl<S: Store + ?Sized> fmt::Debug for Entries<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entries").field("chain", &self.chain).finish_non_exhaustive()
    }
}

impl<S: Store + ?Sized> Log<S> {
    /// The chain's entries whose `seq` is in `range`, in order, up to its head at the first `next`.
    ///
    /// It holds about 1 MiB and two copies of one payload, and can be dropped at any point. It verifies
    /// nothing, so it works on a damaged chain: a gap shows only in [`Entry::seq`].
    pub fn read(&mut self, chain: &ChainId, range: impl RangeBounds<u64>) -> Entries<'_, S> {
        let after = match range.start_bound() {
            Bound::Included(first) => first.saturating_sub(1),
            Bound::Excluded(&after) => after,
            Bound::Unbounded => 0,
        };
        let last = match range.end_bound() {
            Bound::Included(&last) => last,
            Bound::Excluded(end) => end.saturating_sub(1),
            Bound::Unbounded => MAX_SEQ,
        };
        Entries {
            store: &mut self.store,
            chain: chain.clone(),
            after,
            last: last.min(MAX_SEQ),
            started: false,
            page: VecDeque::new(),
            failure: None,
        }
    }

    /// Every chain with its number of rows, sorted by stream and writer, then any malformed names. Every
    /// row of the table is counted.
    ///
    /// # Errors
    /// [`Damaged`](crate::ErrorKind::Damaged) if the table and its index disagree, and the store's.
    pub fn chains(&mut self) -> Result<Vec<ChainSummary>> {
        transaction::read(&mut *self.store, chains)
    }
}

pub(super) fn chains(store: &mut (impl Store + ?Sized)) -> Result<Vec<ChainSummary>> {
    fn key(summary: &ChainSummary) -> (bool, Option<&ChainId>) {
        (summary.chain.is_err(), summary.chain.as_ref().ok())
    }
    let mut chains = store.chains()?;
    chains.sort_by(|a, b| key(a).cmp(&key(b)));
    for pair in chains.windows(2) {
        if let (Ok(chain), true) = (&pair[0].chain, pair[0].chain == pair[1].chain) {
            return Err(Error::damaged(format!("the rows of {chain} are out of order")));
        }
    }
    Ok(chains)
}
