//! `twin` is a one-at-a-time loop over the same calls, with the same syncs; the target for
//! `receipts_migrate_1000` is that `ours` is 1.5 times as fast. `limit` only reads and hashes.
//!
//! The folders are made in Cargo's target folder, since a sync costs nothing on a RAM-backed /tmp.

use std::cell::LazyCell;
use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use receipt_migration::{
    BatchOptions, Operation, Record, Sha256Digest, Source, Status, assess, migrate, run_batch,
};
use tempfile::TempDir;

const FOLDERS: usize = 1000;

struct Tasks {
    root: TempDir,
    folders: Vec<PathBuf>,
}

impl Tasks {
    fn new(count: usize) -> Self {
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/task");
        let folders: Vec<_> = (0..count).map(|n| root.path().join(format!("{n:04}"))).collect();
        for folder in &folders {
            fs::create_dir(folder).unwrap();
            for name in Source::ALL.map(Source::file_name) {
                fs::copy(sample.join(name), folder.join(name)).unwrap();
            }
        }
        Self { root, folders }
    }

    /// Syncs the removals, so that the timed run does not pay for them.
    fn remove_records(&self) {
        for record in self.folders.iter().map(|folder| folder.join(Record::FILE_NAME)) {
            if record.exists() {
                fs::remove_file(record).unwrap();
            }
        }
        #[cfg(unix)]
        fs::File::open(self.folders.last().unwrap()).unwrap().sync_all().unwrap();
    }

    fn batch(&self, operation: Operation, expected: Status) {
        let report = run_batch(operation, [&self.root], &BatchOptions::new());
        assert_eq!(report.count(expected), self.folders.len());
    }

    fn assess_each(&self) {
        for folder in &self.folders {
            black_box(assess(folder).unwrap());
        }
    }

    fn read_and_hash(&self) {
        for folder in &self.folders {
            for name in Source::ALL.map(Source::file_name) {
                black_box(Sha256Digest::of(&fs::read(folder.join(name)).unwrap()));
            }
        }
    }
}

fn many_folders(criterion: &mut Criterion) {
    let tasks = LazyCell::new(|| Tasks::new(FOLDERS));

    let mut group = criterion.benchmark_group("receipts_assess_1000");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(FOLDERS as u64));
    group.bench_function("ours", |bencher| {
        let tasks = &*tasks;
        bencher.iter(|| tasks.batch(Operation::Assess, Status::Ready));
    });
    group.bench_function("limit", |bencher| {
        let tasks = &*tasks;
        bencher.iter(|| tasks.read_and_hash());
    });
    group.finish();

    let mut group = criterion.benchmark_group("receipts_migrate_1000");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(FOLDERS as u64));
    let mut contender = |name: &str, run: fn(&Tasks)| {
        group.bench_function(name, |bencher| {
            let reset = || tasks.remove_records();
            bencher.iter_batched(reset, |()| run(&tasks), BatchSize::PerIteration);
        });
    };
    contender("ours", |tasks| tasks.batch(Operation::Migrate, Status::Migrated));
    contender("twin", |tasks| {
        assert!(tasks.folders.iter().all(|folder| !migrate(folder).unwrap().already_migrated));
    });
    group.finish();
}

fn large_source(criterion: &mut Criterion) {
    const VIEW: &str =
        r#"{"path":"src/kiln/schedule.rs","mode":"map","tokens":1250,"share":0.25},"#;
    const VIEWS: usize = 200_000;
    let tasks = LazyCell::new(|| {
        let tasks = Tasks::new(1);
        let views = VIEW.repeat(VIEWS);
        let plan = format!(r#"{{"schema_version":1,"task_id":"kiln-1","views":[{views}null]}}"#);
        fs::write(tasks.folders[0].join(Source::Plan.file_name()), plan).unwrap();
        tasks
    });
    let mut group = criterion.benchmark_group("receipts_assess_14mb");
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Bytes((VIEW.len() * VIEWS) as u64));
    for (name, run) in [("ours", Tasks::assess_each as fn(&Tasks)), ("limit", Tasks::read_and_hash)]
    {
        group.bench_function(name, |bencher| {
            let tasks = &*tasks;
            bencher.iter(|| run(tasks));
        });
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    many_folders(&mut criterion);
    large_source(&mut criterion);
    criterion.final_summary();
}
