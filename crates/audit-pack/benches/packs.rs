//! Creating and verifying on a warm cache. `twin` is the plain way on one thread with no checks,
//! and `limit` is SHA-256 alone over as many bytes in memory, on as many cores as the files allow.
#![allow(missing_docs)]

use std::cell::LazyCell;
use std::fs::{self, File};
use std::hint::black_box;
use std::path::Path;
use std::thread;
use std::time::Duration;

use audit_pack::{CreateOptions, Folder, Sha256Digest, Summary, VerifyOptions};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use tempfile::TempDir;

const SHAPES: [(&str, usize, usize); 3] =
    [("16x16MiB", 16, 16 << 20), ("20000x4KiB", 20_000, 4 << 10), ("1x256MiB", 1, 256 << 20)];

fn options() -> CreateOptions<'static> {
    CreateOptions::new().fallback_summary(Summary::new("bench", "completed"))
}

fn sealed(files: usize, contents: &[u8]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for index in 0..files {
        let folder = dir.path().join(format!("turn-{:03}", index / 200));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("output-{index:05}.txt")), contents).unwrap();
    }
    let folder = Folder::new(dir.path());
    folder.write_pack(&folder.create(&options()).unwrap().pack).unwrap();
    dir
}

fn hash_plainly(folder: &Path) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            hash_plainly(&entry.path());
        } else {
            black_box(Sha256Digest::of_reader(File::open(entry.path()).unwrap()).unwrap());
        }
    }
}

fn hash_in_memory(files: usize, contents: &[u8]) {
    let threads = thread::available_parallelism().unwrap().get().min(files);
    thread::scope(|scope| {
        for first in 0..threads {
            scope.spawn(move || {
                for _ in (first..files).step_by(threads) {
                    black_box(Sha256Digest::of(black_box(contents)));
                }
            });
        }
    });
}

fn packs(criterion: &mut Criterion) {
    for (shape, files, size) in SHAPES {
        let contents = LazyCell::new(|| vec![b'.'; size]);
        let dir = LazyCell::new(|| sealed(files, &contents));
        let create = |folder: &Folder| {
            assert_eq!(folder.create(&options()).unwrap().pack.entries().len(), files);
        };
        let verify = |folder: &Folder| {
            let pack = folder.read_pack().unwrap().parse().unwrap();
            assert!(folder.verify(&pack, &VerifyOptions::new()).unwrap().is_strictly_verified());
        };
        for (operation, ours) in [("create", &create as &dyn Fn(&Folder)), ("verify", &verify)] {
            let mut group = criterion.benchmark_group(format!("{operation}-{shape}"));
            group.sampling_mode(SamplingMode::Flat);
            group.throughput(Throughput::Bytes((files * size) as u64));
            group.bench_function("ours", |bencher| {
                let folder = Folder::new(dir.path());
                bencher.iter(|| ours(&folder));
            });
            group.bench_function("twin", |bencher| {
                let path = dir.path();
                bencher.iter(|| hash_plainly(path));
            });
            group.bench_function("limit", |bencher| {
                let contents = contents.as_slice();
                bencher.iter(|| hash_in_memory(files, contents));
            });
            group.finish();
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = packs
}
criterion_main!(benches);
