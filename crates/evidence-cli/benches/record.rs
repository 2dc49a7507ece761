//! The real command from start to exit, beside the log library appending the same lines at the same durability.
#![allow(missing_docs)]

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tempfile::TempDir;
use writer_log::{ChainId, SqliteOptions};

const LINES: usize = 300_000;

fn line(number: usize) -> String {
    let delta = format!(r#"{{"type":"text_delta","text":"token {number}"}}"#);
    format!(r#"{{"type":"content_block_delta","index":{},"delta":{delta}}}"#, number % 7) + "\n"
}

fn evidence(folder: &TempDir, arguments: &[&str], input: &Path) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_evidence"));
    command.current_dir(folder).args(arguments).stdin(File::open(input).unwrap());
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
}

fn small_lines(criterion: &mut Criterion) {
    let lines: Vec<_> = (0..LINES).map(line).collect();
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, lines.concat()).unwrap();
    let input = input.path();

    let mut group = criterion.benchmark_group("record_small_lines");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Elements(LINES as u64));
    let mut measure = |name, work: &dyn Fn(&TempDir)| {
        group.bench_function(name, |bencher| {
            let fresh = || TempDir::new().unwrap();
            bencher.iter_batched_ref(fresh, |folder| work(folder), BatchSize::PerIteration);
        });
    };
    measure("ours", &|folder| evidence(folder, &["record", "run"], input));
    measure("ours_from_a_file", &|folder| {
        evidence(folder, &["record", "run", "--input", input.to_str().unwrap()], input);
    });
    measure("ours_and_seal", &|folder| evidence(folder, &["record", "run", "--seal"], input));
    measure("library_batches", &|folder| {
        let mut log = SqliteOptions::new().open(folder.path().join("log.sqlite")).unwrap();
        let chain = ChainId::new("session", "agent").unwrap();
        for batch in lines.chunks(1000) {
            log.append_batch(&chain, batch).unwrap();
        }
    });
}

criterion_group!(benches, small_lines);
criterion_main!(benches);
