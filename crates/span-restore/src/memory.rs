//! Indexed sources that live in memory.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::ControlFlow;

use crate::{
    Label, LedgerSource, Record, Sha256Digest, Shard, ShardSource, SourceError, Span, SpanRange,
};

#[derive(Clone)]
struct Stored<L> {
    label: L,
    bytes: Box<[u8]>,
}

/// Shards in memory, found by range in constant time.
#[derive(Clone, Default)]
pub struct MemoryShards {
    by_range: HashMap<SpanRange, Vec<Stored<Option<Sha256Digest>>>>,
}

impl MemoryShards {
    /// No shards yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a shard after any others of its range, without checking it.
    ///
    /// The label is a digest, or `None` for a stored label that is not one.
    pub fn insert(
        &mut self,
        range: SpanRange,
        label: impl Into<Option<Sha256Digest>>,
        bytes: impl Into<Vec<u8>>,
    ) {
        let shard = Stored { label: label.into(), bytes: bytes.into().into() };
        self.by_range.entry(range).or_default().push(shard);
    }
}

impl ShardSource for MemoryShards {
    fn read_shards(
        &self,
        span: &Span,
        _max_bytes: u64,
        visit: &mut dyn FnMut(Shard<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        let _ = self.by_range.get(&span.range).into_iter().flatten().try_for_each(|shard| {
            visit(Shard::Read { label: shard.label, bytes: shard.bytes[..].into() })
        });
        Ok(())
    }
}

impl fmt::Debug for MemoryShards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryShards").field("ranges", &self.by_range.len()).finish()
    }
}

/// A ledger in memory. Adding a record, in any order, and finding a range take logarithmic time.
#[derive(Clone, Default)]
pub struct MemoryLedger {
    /// Keyed by seq and then by arrival, so that ties keep their order.
    sessions: HashMap<String, BTreeMap<(u64, usize), Stored<Label>>>,
}

impl MemoryLedger {
    /// No records yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a copy of a record after any others of its seq, without checking it.
    pub fn insert(&mut self, session_id: &str, record: Record<'_>) {
        let records = match self.sessions.get_mut(session_id) {
            Some(records) => records,
            None => self.sessions.entry(session_id.to_owned()).or_default(),
        };
        let stored = Stored { label: record.label, bytes: record.bytes.into() };
        records.insert((record.seq, records.len()), stored);
    }
}

impl LedgerSource for MemoryLedger {
    fn read_records(
        &self,
        range: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        let Some(records) = self.sessions.get(&range.session_id) else { return Ok(()) };
        let _ = records
            .range((range.seq_start, 0)..)
            .take_while(|((seq, _), _)| *seq <= range.seq_end)
            .try_for_each(|((seq, _), stored)| {
                visit(Record::new(*seq, &stored.bytes).label(stored.label))
            });
        Ok(())
    }
}

impl fmt::Debug for MemoryLedger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records: usize = self.sessions.values().map(BTreeMap::len).sum();
        f.debug_struct("MemoryLedger").field("records", &records).finish()
    }
}
