//! Restores 64 spans of 16 synthetic records of 256 bytes.
//!
//! Targets: `ledger-1m/ours` takes at most twice `ledger-10k/ours`, and at most three times
//! `ledger-1m/limit`, which only hashes the same bytes twice. `twin` scans the ledger for each span.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use span_restore::{
    MemoryLedger, MemoryShards, Mode, NoSource, Record, RestoreRequest, Sha256Digest, ShardFolder,
    ShardSource, Span, SpanRange, restore,
};

const SESSION: &str = "bench";
const SPANS: u64 = 64;
const SPAN_RECORDS: u64 = 16;
const RECORD_BYTES: u64 = 256;
/// Requests take turns, so that a large ledger is not served from the processor's cache.
const REQUESTS: u64 = 512;

fn record(seq: u64) -> Vec<u8> {
    seq.to_le_bytes().repeat(RECORD_BYTES as usize / 8)
}

fn span_bytes(first: u64) -> Vec<u8> {
    (first..first + SPAN_RECORDS).map(record).collect::<Vec<_>>().concat()
}

/// Spans spread evenly over a ledger of `records`, a little further on with each `turn`.
fn request(records: u64, turn: u64) -> RestoreRequest {
    let stride = records / SPANS;
    let span = |index| {
        let first = index * stride + turn * SPAN_RECORDS % (stride - SPAN_RECORDS);
        let end = first + SPAN_RECORDS;
        let range =
            SpanRange::new(SESSION, first..=end - 1, first * RECORD_BYTES..end * RECORD_BYTES);
        Span::new(format!("n{index}"), range, Sha256Digest::of(&span_bytes(first)))
    };
    RestoreRequest::new(SESSION, (0..SPANS).map(span))
}

struct PlainRecord {
    session_id: String,
    seq: u64,
    label: Sha256Digest,
    bytes: Vec<u8>,
}

fn plain_ledger(records: u64) -> impl Iterator<Item = PlainRecord> {
    (0..records).map(|seq| {
        let bytes = record(seq);
        PlainRecord { session_id: SESSION.to_owned(), seq, label: Sha256Digest::of(&bytes), bytes }
    })
}

fn indexed_ledger(records: u64) -> MemoryLedger {
    let mut ledger = MemoryLedger::new();
    for plain in plain_ledger(records) {
        ledger.insert(SESSION, Record::new(plain.seq, &plain.bytes).label(plain.label));
    }
    ledger
}

fn scan(ledger: &[PlainRecord], span: &Span) -> Vec<u8> {
    let seqs = span.range.seq_start..=span.range.seq_end;
    let wanted = |record: &&PlainRecord| {
        seqs.contains(&record.seq) && record.session_id == span.range.session_id
    };
    let mut found: Vec<_> = ledger.iter().filter(wanted).collect();
    found.sort_by_key(|record| record.seq);
    let mut bytes = Vec::new();
    for record in found {
        assert_eq!(Sha256Digest::of(&record.bytes), record.label);
        bytes.extend_from_slice(&record.bytes);
    }
    assert_eq!(Sha256Digest::of(&bytes), span.digest);
    bytes
}

fn from_ledger(criterion: &mut Criterion, scenario: &str, records: u64) {
    let requests =
        LazyCell::new(|| (0..REQUESTS).map(|turn| request(records, turn)).collect::<Vec<_>>());
    let mut group = criterion.benchmark_group(scenario);
    group.throughput(Throughput::Bytes(SPANS * SPAN_RECORDS * RECORD_BYTES));
    group.sampling_mode(SamplingMode::Flat);
    {
        let ledger = LazyCell::new(|| indexed_ledger(records));
        let mut turns = (0..REQUESTS as usize).cycle();
        group.bench_function("ours", |bencher| {
            let (requests, ledger) = (&*requests, &*ledger);
            bencher.iter(|| {
                let result = restore(&requests[turns.next().unwrap()], &NoSource, ledger);
                assert_eq!(result.mode, Mode::B);
                result
            });
        });
    }
    group.bench_function("limit", |bencher| {
        let spans: Vec<_> = (0..SPANS).map(span_bytes).collect();
        bencher.iter(|| {
            for bytes in spans.iter().chain(&spans) {
                black_box(Sha256Digest::of(black_box(bytes)));
            }
        });
    });
    let ledger = LazyCell::new(|| plain_ledger(records).collect::<Vec<_>>());
    group.bench_function("twin", |bencher| {
        let (request, ledger) = (&requests[0], &*ledger);
        bencher.iter(|| request.spans.iter().map(|span| scan(ledger, span)).collect::<Vec<_>>());
    });
}

/// Shards have no labels inside them, so here the limit hashes once.
fn from_shards<S: ShardSource>(
    criterion: &mut Criterion,
    scenario: &str,
    fill: impl Fn(&[(Span, Vec<u8>)]) -> S,
) {
    let request = request(10_000, 0);
    let spans: Vec<_> =
        request.spans.iter().map(|span| (span.clone(), span_bytes(span.range.seq_start))).collect();
    let shards = LazyCell::new(|| fill(&spans));
    let mut group = criterion.benchmark_group(scenario);
    group.throughput(Throughput::Bytes(request.declared_bytes()));
    group.bench_function("ours", |bencher| {
        let shards = &*shards;
        bencher.iter(|| assert_eq!(restore(&request, shards, &NoSource).mode, Mode::A));
    });
    group.bench_function("limit", |bencher| {
        bencher.iter(|| {
            spans.iter().all(|(span, bytes)| Sha256Digest::of(black_box(bytes)) == span.digest)
        });
    });
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    from_ledger(&mut criterion, "ledger-10k", 10_000);
    from_ledger(&mut criterion, "ledger-1m", 1_000_000);
    from_shards(&mut criterion, "shards-memory", |spans| {
        let mut shards = MemoryShards::new();
        for (span, bytes) in spans {
            shards.insert(span.range.clone(), span.digest, &bytes[..]);
        }
        shards
    });
    let scratch = tempfile::tempdir().expect("a temporary folder");
    from_shards(&mut criterion, "shards-folder", |spans| {
        let shards = ShardFolder::new(scratch.path());
        for (span, bytes) in spans {
            shards.save(span, &bytes[..]).expect("room for a shard");
        }
        shards
    });
    criterion.final_summary();
}
