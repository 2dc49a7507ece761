//! Reading with checks, and copying, which is built on it.

use std::ops::RangeBounds;
use std::thread;

use writer_log::{Blake3Digest, CheckpointOptions, CopyOptions, Error, ErrorKind, Log};

use super::Database;
use crate::support::*;

/// How many entries a verified read gave, and the error that it ended with.
fn read(log: &mut Log, range: impl RangeBounds<u64>) -> (usize, String) {
    let (entries, errors): (Vec<_>, Vec<_>) =
        log.read_verified(&chain(), range).partition(Result::is_ok);
    assert!(
        entries
            .iter()
            .flatten()
            .all(|entry| entry.payload == format!("entry {}", entry.seq).as_bytes())
    );
    assert!(errors.len() <= 1);
    (
        entries.len(),
        errors.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect(),
    )
}

fn copy(from: &mut Log, to: &mut Log, options: CopyOptions) -> Result<(u64, u64), Error> {
    from.copy_chain(&chain(), to, &options).map(|copied| (copied.entries, copied.checkpoints))
}

fn copy_all(from: &mut Log, to: &mut Log) -> Result<(u64, u64), Error> {
    copy(from, to, CopyOptions::new())
}

pub(crate) fn a_verified_read_stops_at_the_first_fault<D: Database>() {
    let database = D::new();
    let mut log = database.open();
    assert_eq!(read(&mut log, ..), (0, String::new()));
    fill(&mut log, 2100);
    for (range, count) in [(1..=9999, 2100), (7..=2060, 2054), (2100..=2100, 1), (2101..=9999, 0)] {
        assert_eq!(read(&mut log, range), (count, String::new()));
    }
    let (junk, relinked) =
        (D::blob(&[9; 32]), plain_link(Some(Blake3Digest::from_bytes([9; 32])), b"entry 2049"));
    // The first is at the start of a page, where the link must be carried over from the page before.
    let relink = format!("SET prev_hash = {junk}, content_hash = {}", D::blob(relinked.as_bytes()));
    for (edit, seq, words) in [
        (format!("UPDATE _agent_store_log {relink}"), 2049, "does not link"),
        (format!("UPDATE _agent_store_log SET payload = {junk}"), 50, "does not match"),
        ("DELETE FROM _agent_store_log".to_owned(), 20, "expected seq 20, found 21"),
    ] {
        database.edit(&format!("{edit} WHERE seq = {seq}"));
        for (count, error) in [read(&mut log, ..), read(&mut log, ..=seq)] {
            assert!(count as u64 == seq - 1 && error.contains(words), "{count} {error}");
        }
    }
    assert_eq!(read(&mut log, 21..50), (29, String::new()));
}

pub(crate) fn a_chain_goes_there_and_back_with_its_checkpoints<D: Database>() {
    let (database, all) = (D::new(), payloads(9000));
    let (mut home, mut away) = (Log::in_memory().unwrap(), database.open());
    assert_eq!(copy_all(&mut home, &mut away).unwrap(), (0, 0));
    for part in [&all[..40], &all[40..100], &all[100..]] {
        home.append_batch(&chain(), part).unwrap();
        try_checkpoint(&mut home, CheckpointOptions::new()).unwrap();
    }
    assert_eq!(copy(&mut home, &mut away, CopyOptions::new().through(70)).unwrap(), (70, 1));
    assert_eq!(copy(&mut home, &mut away, CopyOptions::new().through(5)).unwrap(), (0, 0));
    assert_eq!(copy_all(&mut home, &mut away).unwrap(), (8930, 2));
    let signed = sign(&mut home);
    assert_eq!(copy_all(&mut home, &mut away).unwrap(), (0, 1));
    assert_eq!(copy_all(&mut home, &mut away).unwrap(), (0, 0));

    let mut back = Log::in_memory().unwrap();
    assert_eq!(copy_all(&mut away, &mut back).unwrap(), (9000, 4));
    assert!(read_all(&mut back, &chain()) == all);
    assert_eq!(back.last_checkpoint(&chain()).unwrap().as_ref(), Some(&signed));
    back.prove_inclusion(&chain(), PREFIX, 77, &signed).unwrap();
}

pub(crate) fn a_fork_or_a_broken_source_is_refused_unwritten<D: Database>() {
    let with = |payloads: &[Vec<u8>]| {
        let mut log = Log::in_memory().unwrap();
        log.append_batch(&chain(), payloads).unwrap();
        log
    };
    let (database, mut other) = (D::new(), payloads(30));
    other[17].push(b'!');
    let mut log = database.open();
    fill(&mut log, 20);
    for source in [&other[..], &other[..20], &other[..10], &[]] {
        assert_eq!(kind(copy_all(&mut with(source), &mut log)), ErrorKind::Fork);
    }
    // Once it is cut, only its checkpoint tells what the target had, and what a source lacks.
    sign(&mut log);
    database.edit("DELETE FROM _agent_store_log WHERE seq > 10");
    assert_eq!(kind(copy_all(&mut with(&other), &mut log)), ErrorKind::Fork);
    let mut empty = with(&[]);
    assert_eq!(kind(copy_all(&mut log, &mut empty)), ErrorKind::Fork);
    assert_eq!(copy_all(&mut with(&payloads(30)), &mut log).unwrap(), (20, 0));

    database
        .edit(&format!("UPDATE _agent_store_log SET payload = {} WHERE seq = 25", D::blob(b"x")));
    assert_eq!(kind(copy_all(&mut log, &mut empty)), ErrorKind::Damaged);
    assert_eq!(verify(&mut empty).entries, 0);
}

pub(crate) fn copies_made_at_once_store_everything_once<D: Database>() {
    let (from, to) = (D::new(), D::new());
    let mut source = from.open();
    fill(&mut source, 3000);
    sign(&mut source);
    let start = &std::sync::Barrier::new(3);
    let copied = thread::scope(|scope| {
        let copies = [(); 3].map(|()| {
            let (mut source, mut target) = (from.open(), to.open());
            scope.spawn(move || {
                start.wait();
                copy_all(&mut source, &mut target).unwrap()
            })
        });
        copies.map(|copy| copy.join().unwrap())
    });
    assert_eq!(copied.iter().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1)), (3000, 1));
    assert!(read_all(&mut to.open(), &chain()) == payloads(3000));
}
