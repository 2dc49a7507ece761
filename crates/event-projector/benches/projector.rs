//! The projector beside the plain twin, which works as Harn's projector does.

#[path = "../tests/event_projector/twin.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod twin;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use event_projector::{Projector, Snapshot, StreamId};
use evidence_digest::Blake3Digest;

use self::twin::Twin;

const SESSION: &str = "session-0001";
const TOOL: &str = "write_file";

/// `calls` take turns, each growing by `step` bytes until it has `size`.
fn scenario(criterion: &mut Criterion, name: &str, calls: usize, size: usize, step: usize) {
    let content: Vec<u8> = (b'a'..=b'z').cycle().take(size).collect();
    let calls: Vec<_> = (0..calls).map(|call| format!("call-{call:06}")).collect();
    let snapshots = || {
        let contents = (step..=size).step_by(step).map(|len| black_box(&content[..len]));
        contents.flat_map(|content| calls.iter().map(move |call| (call.as_str(), content)))
    };
    let mut group = criterion.benchmark_group(name);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(snapshots().count() as u64));
    group.bench_function("ours", |bencher| {
        bencher.iter(|| {
            let mut projector = Projector::new();
            let snapshots = snapshots().map(|(call, content)| {
                Snapshot::text(StreamId::new(SESSION, call), content).name(TOOL)
            });
            snapshots.filter(|&snapshot| projector.observe(snapshot).is_keep()).count()
        });
    });
    group.bench_function("twin", |bencher| {
        bencher.iter(|| {
            let mut twin = Twin::new(1024, 256 << 10);
            snapshots()
                .filter(|(call, content)| twin.snapshot(SESSION, call, content, TOOL.as_bytes()))
                .count()
        });
    });
    // Every byte of a snapshot has to be hashed once. At this size nothing does that faster than BLAKE3.
    if size > 64 << 10 {
        group.bench_function("limit", |bencher| {
            bencher.iter(|| {
                snapshots().for_each(|(_, content)| _ = black_box(Blake3Digest::of(content)))
            });
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    scenario(&mut criterion, "grow_256k_by_64", 1, 256 << 10, 64);
    scenario(&mut criterion, "grow_4k_by_16", 1, 4 << 10, 16);
    scenario(&mut criterion, "5000_calls_in_turn", 5000, 64, 16);
    criterion.final_summary();
}
