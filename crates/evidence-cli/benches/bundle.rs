//! Checking a bundle beside unpacking and hashing it with stock tools, and the scan for credentials beside SHA-256.
#![allow(missing_docs)]

use std::path::Path;
use std::process::{Command, Stdio};

use credential_scan::Scanner;
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use evidence_bundle::{Draft, SigningKey};
use evidence_digest::Sha256Digest;

const SESSION_BYTES: usize = 128 << 20;

/// The sample transcripts of all five agents, over and over. Digits change from one round to the next, so
/// that it compresses about as well as a real session.
fn transcript(size: usize) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/transcripts");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|it| it == "jsonl"));
    files.sort();
    let round: Vec<u8> = files.iter().flat_map(|path| std::fs::read(path).unwrap()).collect();
    let mut state = 1_u64;
    let mut vary = |&byte: &u8| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        if (b'1'..=b'9').contains(&byte) { b'1' + ((state >> 33) % 9) as u8 } else { byte }
    };
    round.iter().cycle().take(size.next_multiple_of(round.len())).map(&mut vary).collect()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn verify(criterion: &mut Criterion) {
    let (folder, key) = (tempfile::tempdir().unwrap(), SigningKey::generate("").unwrap());
    let (mut draft, agent) = (Draft::new(folder.path()), "agent".parse().unwrap());
    lines(&transcript(SESSION_BYTES)).for_each(|line| draft.push(&agent, line).unwrap());
    draft.sign("bench", &key).unwrap().save(folder.path().join("run.evidence")).unwrap();
    key.write_pair(folder.path().join("key")).unwrap();

    let mut group = criterion.benchmark_group("bundle_verify");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Bytes(SESSION_BYTES as u64));
    for (name, script) in [
        ("ours", r#""$EVIDENCE" verify run.evidence --key key.pub"#),
        ("zstd_sha256sum", "zstd -dc run.evidence | sha256sum"),
        ("zstd_openssl", "zstd -dc run.evidence | openssl dgst -sha256"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "-c", script]).env("EVIDENCE", env!("CARGO_BIN_EXE_evidence"));
        bash.current_dir(&folder).stdout(Stdio::null());
        group.bench_function(name, |bencher| {
            bencher.iter(|| assert!(bash.status().unwrap().success()))
        });
    }
}

fn scan(criterion: &mut Criterion) {
    let (text, scanner) = (transcript(16 << 20), Scanner::new());
    let lines: Vec<_> = lines(&text).collect();
    let mut group = criterion.benchmark_group("credential_scan");
    group.sample_size(10).throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("ours", |bencher| {
        bencher.iter(|| {
            let mut search = scanner.search();
            (1..).zip(&lines).for_each(|(seq, line)| search.push(seq, line));
            search.finish()
        });
    });
    group.bench_function("sha256", |bencher| bencher.iter(|| Sha256Digest::of(&text)));
}

criterion_group!(benches, verify, scan);
criterion_main!(benches);
