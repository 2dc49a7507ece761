//! Times audit-pack beside vtcode-memory, on a warm cache. Needs about 1 GiB of temporary space.
//!
//! Creating ends with a pack in memory; verifying starts with reading the pack's file. The limit is
//! SHA-256 alone over as many bytes in memory, on as many cores as the files allow.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use audit_pack::{CreateOptions, Folder, VerifyOptions};
use evidence_digest::Sha256Hasher;
use measure::{Row, Run, Target};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

const ID: &str = "bench";
const FILES_IN_A_FOLDER: usize = 200;
const PIECE: u64 = 128 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Shape {
    files: usize,
    bytes_each: u64,
}

const LARGE_FILES: Shape = Shape { files: 64, bytes_each: 16 << 20 };
const SMALL_FILES: Shape = Shape { files: 20_000, bytes_each: 4 << 10 };
const MORE_SMALL_FILES: Shape = Shape { files: 200_000, ..SMALL_FILES };
const ONE_FILE: Shape = Shape { files: 1, bytes_each: 1 << 30 };
const HUGE_FILE: Shape = Shape { files: 1, bytes_each: 10 << 30 };

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Operation {
    Create,
    Verify,
}

#[derive(Clone, Serialize, Deserialize)]
struct Task {
    operation: Operation,
    workspace: PathBuf,
    shape: Shape,
}

#[derive(Serialize, Deserialize)]
enum Job {
    Ours(Task),
    Theirs(Task),
    Limit(Shape),
}

fn main() -> ExitCode {
    measure::main(plan, |job| match job {
        Job::Ours(task) => ours(&task),
        Job::Theirs(task) => theirs(&task),
        Job::Limit(shape) => Ok(bare_hashing(shape)),
    })
}

fn plan(run: &mut Run) -> Result<()> {
    let races = [
        ("64x16MiB", LARGE_FILES, 1.8),
        ("20000x4KiB", SMALL_FILES, 2.3),
        ("1x1GiB", ONE_FILE, 1.0),
    ];
    for (name, shape, speedup) in races {
        let mut session = Session::new(shape);
        for (scenario, operation) in wanted(run, name) {
            let task = session.task(operation)?;
            let jobs = [Job::Ours(task.clone()), Job::Theirs(task), Job::Limit(shape)];
            let [ours, theirs, limit] = run.take_turns(jobs)?;
            let row = Row::new(scenario, ours).theirs(theirs).limit(limit);
            run.report(row.target(Target::Speedup(speedup)))?;
        }
    }

    let (mut fewer, mut more) = (Session::new(SMALL_FILES), Session::new(MORE_SMALL_FILES));
    for (scenario, operation) in wanted(run, "200000-vs-20000-files") {
        let jobs = [fewer.task(operation)?, more.task(operation)?].map(Job::Ours);
        let [fewer, more] = run.take_turns(jobs)?;
        let target = Target::Growth { at_most: 12.0, from: fewer.time };
        run.report(Row::new(scenario, more).target(target))?;
    }
    drop((fewer, more));

    let mut session = Session::new(HUGE_FILE);
    for (scenario, operation) in wanted(run, "1x10GiB-sparse") {
        let ours = run.once(Job::Ours(session.task(operation)?))?;
        run.report(Row::new(scenario, ours).target(Target::PeakBelowMib(32)))?;
    }
    Ok(())
}

fn wanted(run: &Run, shape: &str) -> Vec<(String, Operation)> {
    [("create", Operation::Create), ("verify", Operation::Verify)]
        .map(|(name, operation)| (format!("pack-{name}-{shape}"), operation))
        .into_iter()
        .filter(|(scenario, _)| run.wants(scenario))
        .collect()
}

/// A session that is written only once a scenario needs it.
struct Session {
    shape: Shape,
    workspace: Option<TempDir>,
}

impl Session {
    fn new(shape: Shape) -> Self {
        Self { shape, workspace: None }
    }

    fn task(&mut self, operation: Operation) -> Result<Task> {
        let workspace = self.workspace.take().map_or_else(|| write_files(self.shape), Ok)?;
        let workspace = self.workspace.insert(workspace).path().to_owned();
        if let Operation::Verify = operation {
            let folder = Folder::session(&workspace, ID);
            folder.write_pack(&folder.create(&CreateOptions::new())?.pack)?;
        }
        Ok(Task { operation, workspace, shape: self.shape })
    }
}

fn write_files(shape: Shape) -> Result<TempDir> {
    let workspace = tempfile::tempdir()?;
    let session = packs::new_session(workspace.path(), ID)?;
    let mut piece = vec![b'.'; shape.bytes_each.min(PIECE) as usize];
    for index in 0..shape.files {
        let folder = session.join(format!("turn-{:04}", index / FILES_IN_A_FOLDER));
        if index % FILES_IN_A_FOLDER == 0 {
            fs::create_dir(&folder)?;
        }
        let mut file = File::create(folder.join(format!("output-{index:06}.txt")))?;
        piece[..8].copy_from_slice(&(index as u64).to_le_bytes());
        for _ in 0..shape.bytes_each.min(ONE_FILE.bytes_each) / piece.len() as u64 {
            file.write_all(&piece)?;
        }
        // Beyond the first GiB, a hole does as well for measuring memory.
        file.set_len(shape.bytes_each)?;
    }
    // Otherwise the kernel writes all this back on the cores that are being measured.
    let synced = std::process::Command::new("sync").arg("-f").arg(&session).status()?;
    ensure!(synced.success(), "sync ended with {synced}");
    Ok(workspace)
}

fn ours(task: &Task) -> Result<Duration> {
    let folder = Folder::session(&task.workspace, ID);
    let (pack, time) = measure::time(|| match task.operation {
        Operation::Create => Ok(folder.create(&CreateOptions::new())?.pack),
        Operation::Verify => {
            let pack = folder.read_pack()?.parse()?;
            ensure!(folder.verify(&pack, &VerifyOptions::new())?.is_strictly_verified());
            Ok(pack)
        }
    });
    ensure!(pack?.entries().len() == task.shape.files + 1);
    Ok(time)
}

fn theirs(task: &Task) -> Result<Duration> {
    use vtcode_memory::{audit_pack_path, create_audit_pack, read_audit_pack, verify_audit_pack};

    let workspace = &task.workspace;
    let (pack, time) = measure::time(|| match task.operation {
        Operation::Create => Ok(create_audit_pack(workspace, ID)?),
        Operation::Verify => {
            let pack = read_audit_pack(&audit_pack_path(workspace, ID))?;
            let report = verify_audit_pack(workspace, ID, &pack)?;
            ensure!(report.verified && report.unaccounted.is_empty());
            Ok(pack)
        }
    });
    ensure!(pack?.entries.len() == task.shape.files + 1);
    Ok(time)
}

fn bare_hashing(shape: Shape) -> Duration {
    let piece = vec![b'.'; shape.bytes_each.min(PIECE) as usize];
    let threads = thread::available_parallelism().map_or(1, usize::from).min(shape.files);
    let hash_one_file = || {
        let mut hasher = Sha256Hasher::new();
        for _ in 0..shape.bytes_each / piece.len() as u64 {
            hasher.update(black_box(&piece));
        }
        black_box(hasher.digest());
    };
    let hash_all = || {
        thread::scope(|scope| {
            for first in 0..threads {
                scope.spawn(move || {
                    (first..shape.files).step_by(threads).for_each(|_| hash_one_file())
                });
            }
        });
    };
    measure::time(hash_all).1
}
