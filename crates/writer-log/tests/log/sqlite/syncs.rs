//! What is on disk when a call returns, as the system calls show it.

use std::process::Command;
use std::{env, fs, thread};

use writer_log::{Durability, SqliteOptions};

use super::File;
use crate::behaviour::Database;
use crate::support::*;

const LOG: &str = "WRITER_LOG_TEST_TRACED";
const RETURNED: &str = "call-returned";

/// Runs the calling test again under strace. Tells, for an append and then a checkpoint, whether all that it
/// wrote to the `-wal` had been synced when it returned.
fn synced(durability: Durability) -> Vec<bool> {
    if let Some(path) = env::var_os(LOG) {
        let mut log = SqliteOptions::new().durability(durability).open(path).unwrap();
        let mark = || drop(fs::File::open(RETURNED));
        fill(&mut log, 1);
        mark();
        fill(&mut log, 20);
        mark();
        sign(&mut log);
        mark();
        std::process::exit(0);
    }
    let file = File::new();
    let trace = file.folder.path().join("trace");
    let traced = Command::new("strace")
        .args(["-f", "-y", "-e", "trace=openat,pwrite64,fsync,fdatasync", "-o"])
        .args([&trace, &env::current_exe().unwrap()])
        .args(["--ignored", "--exact", thread::current().name().unwrap()])
        .env(LOG, file.path())
        .output()
        .expect("cannot run strace");
    assert!(traced.status.success(), "{traced:?}");
    let ends_with_a_sync =
        |calls: &str| calls.lines().rfind(|call| call.contains("-wal>")).unwrap().contains("sync(");
    let trace = fs::read_to_string(trace).unwrap();
    trace.split(RETURNED).skip(1).take(2).map(ends_with_a_sync).collect()
}

#[test]
#[ignore = "needs strace"]
fn by_default_every_commit_is_synced() {
    assert_eq!(synced(Durability::default()), [true, true]);
}

/// Else a power cut could take entries that a signature already covers, and the next one would be a fork.
#[test]
#[ignore = "needs strace"]
fn a_checkpoint_is_synced_even_where_appends_are_not() {
    assert_eq!(synced(Durability::Normal), [false, true]);
}
