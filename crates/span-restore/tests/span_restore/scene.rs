//! Short verbs for the tests. The session is `s` unless a test says otherwise.

use std::cell::Cell;
use std::ops::{ControlFlow, RangeInclusive};

use proptest::test_runner::{Config, RngSeed};
use span_restore::*;

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn pin(node_id: &str, seqs: RangeInclusive<u64>, bytes: impl AsRef<[u8]>) -> Span {
    let bytes = bytes.as_ref();
    Span::new(node_id, SpanRange::new("s", seqs, 0..bytes.len() as u64), Sha256Digest::of(bytes))
}

pub(crate) fn declaring(byte_start: u64, byte_end: u64, mut span: Span) -> Span {
    (span.range.byte_start, span.range.byte_end) = (byte_start, byte_end);
    span
}

pub(crate) fn ask<'a>(spans: impl IntoIterator<Item = &'a Span>) -> RestoreRequest {
    RestoreRequest::new("s", spans.into_iter().cloned())
}

pub(crate) fn ledger(records: &[(u64, &str)]) -> MemoryLedger {
    let mut ledger = MemoryLedger::new();
    for (seq, text) in records {
        let bytes = text.as_bytes();
        ledger.insert("s", Record::new(*seq, bytes).label(Sha256Digest::of(bytes)));
    }
    ledger
}

/// Shards under their spans' own ranges and digests, whatever they hold.
pub(crate) fn shards(stored: &[(&Span, &str)]) -> MemoryShards {
    let mut shards = MemoryShards::new();
    for (span, text) in stored {
        shards.insert(span.range.clone(), span.digest, *text);
    }
    shards
}

#[track_caller]
pub(crate) fn check(result: &RestoreResult, mode: Mode, restored: &[&str], codes: &[Code]) {
    let texts: Vec<_> =
        result.restored.iter().map(|span| str::from_utf8(&span.bytes).unwrap()).collect();
    assert_eq!((result.mode, &texts[..], &result.codes[..]), (mode, restored, codes));
    assert_eq!(result.semantic_loss_stated, mode == Mode::C);
}

pub(crate) fn causes(result: &RestoreResult) -> Vec<LossCause> {
    result.missing.iter().map(|span| span.cause.clone()).collect()
}

pub(crate) fn neither(shards: ShardMiss, ledger: LedgerMiss) -> LossCause {
    LossCause::NoExactSource { shards, ledger }
}

/// Counts the calls to a source, and the bytes that it hands over.
pub(crate) struct Counted<S> {
    source: S,
    pub(crate) calls: Cell<usize>,
    pub(crate) bytes: Cell<usize>,
}

impl<S> Counted<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, calls: Cell::new(0), bytes: Cell::new(0) }
    }
}

impl<S: ShardSource> ShardSource for Counted<S> {
    fn read_shards(
        &self,
        span: &Span,
        max_bytes: u64,
        visit: &mut dyn FnMut(Shard<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        self.calls.update(|calls| calls + 1);
        self.source.read_shards(span, max_bytes, &mut |shard| {
            if let Shard::Read { bytes, .. } = &shard {
                self.bytes.update(|sum| sum + bytes.len());
            }
            visit(shard)
        })
    }
}

impl<S: LedgerSource> LedgerSource for Counted<S> {
    fn read_records(
        &self,
        range: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        self.calls.update(|calls| calls + 1);
        self.source.read_records(range, &mut |record| {
            self.bytes.update(|sum| sum + record.bytes.len());
            visit(record)
        })
    }
}

/// Gives all its records as they are listed, heeding neither range nor break, and then may fail.
pub(crate) struct Careless<'a> {
    pub(crate) records: Vec<Record<'a>>,
    pub(crate) error: Option<&'static str>,
}

pub(crate) fn careless<'a>(records: &[(u64, &'a str)]) -> Careless<'a> {
    let records = records.iter().map(|(seq, text)| Record::new(*seq, text.as_bytes())).collect();
    Careless { records, error: None }
}

impl LedgerSource for Careless<'_> {
    fn read_records(
        &self,
        _: &SpanRange,
        visit: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    ) -> Result<(), SourceError> {
        for record in &self.records {
            let _ = visit(*record);
        }
        self.error.map_or(Ok(()), |error| Err(std::io::Error::other(error).into()))
    }
}
