//! Copies of a crashed writer's files, in a folder where nothing can be created.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt as _;
use std::thread;

use rustix::process::{Uid, geteuid};
use writer_log::{Access, ErrorKind, Log, VerifyOptions};

use super::File;
use crate::behaviour::Database;
use crate::support::*;

const NOBODY: u32 = 65_534;

/// The named files of a log whose last entries are still in its `-wal`.
fn copy_in_use(entries: u64, names: &[&str]) -> File {
    let (original, copy) = (File::new(), File::new());
    let mut writer = original.open();
    fill(&mut writer, entries);
    for name in names {
        let target = copy.folder.path().join(name);
        fs::copy(original.folder.path().join(name), &target).unwrap();
        fs::set_permissions(target, Permissions::from_mode(0o644)).unwrap();
    }
    copy
}

fn without_leave_to_write<T: Send>(file: &File, work: impl FnOnce() -> T + Send) -> T {
    let set_mode = |mode| fs::set_permissions(file.folder.path(), Permissions::from_mode(mode));
    set_mode(0o555).unwrap();
    let outcome = thread::scope(|scope| {
        let unprivileged = scope.spawn(|| {
            // Modes do not bind root. On Linux each thread has a user of its own.
            if geteuid().is_root() {
                rustix::thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
            }
            assert!(fs::write(file.folder.path().join("new"), "").is_err());
            work()
        });
        unprivileged.join()
    });
    set_mode(0o700).unwrap();
    outcome.unwrap()
}

#[test]
fn entries_in_a_wal_are_read_with_or_without_its_index() {
    let all = ["log.sqlite", "log.sqlite-wal", "log.sqlite-shm"];
    for names in [&all[..], &all[..2]] {
        let file = copy_in_use(5000, names);
        let contents = || names.iter().map(|name| fs::read(file.folder.path().join(name)).unwrap());
        let before: Vec<_> = contents().collect();
        assert!(read_all(&mut file.open_as(Access::Immutable).unwrap(), &chain()).len() < 5000);
        without_leave_to_write(&file, || {
            let mut log = Log::open_read_only(file.path()).unwrap();
            let report = log.verify(&chain(), &VerifyOptions::new().threads(4)).unwrap();
            assert_eq!((report.is_verified(), report.entries), (true, 5000));
            assert_eq!(read_all(&mut log, &chain()), payloads(5000));
        });
        assert!(contents().eq(before) && file.names().len() == names.len());
    }
}

#[test]
fn a_reader_without_an_index_notices_a_writer_that_comes_later() {
    let file = copy_in_use(3, &["log.sqlite", "log.sqlite-wal"]);
    let mut reader = without_leave_to_write(&file, || Log::open_read_only(file.path()).unwrap());
    assert_eq!(read_all(&mut reader, &chain()), payloads(3));
    let mut writer = file.open();
    writer.append(&chain(), "entry 4").unwrap();
    assert_eq!(kind(reader.head(&chain())), ErrorKind::Changed);
}
