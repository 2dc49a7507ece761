//! Links, FIFOs and modes.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _, symlink};
use std::path::Path;

use receipt_migration::{
    BatchOptions, ErrorKind, Operation, Source, Status, assess, migrate, rollback, run_batch,
    verify,
};

use crate::scene::{LOCK, RECORD, STAGED, Task};

/// Each puts something other than a regular file at the first path. The second is a regular file.
const IMPOSTORS: &[fn(&Path, &Path)] = &[
    |path, file| symlink(file, path).unwrap(),
    |path, file| symlink(file.with_extension("absent"), path).unwrap(),
    |path, _| fs::create_dir(path).unwrap(),
    #[cfg(target_os = "linux")]
    |path, _| rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into()).unwrap(),
];

/// Moves `name` out of a migrated folder, and calls `check` with each impostor in its place.
fn with_each_impostor(name: &str, check: impl Fn(&Task)) {
    for impostor in IMPOSTORS {
        let task = Task::migrated();
        let moved = task.root.path().join("moved");
        fs::rename(task.write(STAGED, "left").path(name), &moved).unwrap();
        let before = fs::read(&moved).unwrap();
        impostor(&task.path(name), &moved);
        check(&task);
        assert!(!fs::symlink_metadata(task.path(name)).unwrap().is_file());
        assert!(fs::symlink_metadata(task.path(RECORD)).is_ok());
        assert_eq!(fs::read(&moved).unwrap(), before);
        assert!(!moved.with_extension("absent").exists());
    }
}

#[test]
fn a_source_or_record_must_be_a_regular_file() {
    for name in [Source::Receipt.file_name(), Source::Baseline.file_name(), RECORD] {
        with_each_impostor(name, |task| {
            for error in [migrate(task).unwrap_err(), rollback(task).unwrap_err()] {
                assert!(error.is_refusal() && error.to_string().contains("not a regular file"));
            }
            assert!(!verify(task).unwrap().is_verified());
        });
    }
}

#[test]
fn so_must_the_lock_and_the_staged_file() {
    for name in [LOCK, STAGED] {
        with_each_impostor(name, |task| {
            for error in [migrate(task).unwrap_err(), rollback(task).unwrap_err()] {
                assert_eq!((error.kind(), error.path()), (ErrorKind::FileType, &*task.path(name)));
            }
        });
    }
    let task = Task::new();
    symlink("baseline.json", task.path(STAGED)).unwrap();
    assert_eq!(migrate(&task).unwrap_err().kind(), ErrorKind::FileType);
    assert!(!task.path(RECORD).exists());
}

#[test]
fn a_linked_folder_is_refused_however_it_is_typed() {
    let task = Task::new();
    symlink("task", task.root.path().join("link")).unwrap();
    for typed in ["link", "link/", "link//", "link/.", "link/./"] {
        let link = task.root.path().join(typed);
        let errors =
            [assess(&link).err(), migrate(&link).err(), rollback(&link).err(), verify(&link).err()];
        assert_eq!(errors.map(|error| error.unwrap().kind()), [ErrorKind::FileType; 4]);
        let report = run_batch(Operation::Migrate, [link], &BatchOptions::new());
        assert_eq!((report.folders.len(), report.count(Status::Refused)), (1, 1));
    }
    assert!(!task.path(LOCK).exists());

    let report = run_batch(Operation::Assess, [&task.root], &BatchOptions::new());
    assert_eq!([Status::Refused, Status::Ready].map(|status| report.count(status)), [1, 1]);
}

#[test]
fn a_link_higher_up_is_followed() {
    let task = Task::new();
    symlink(".", task.root.path().join("here")).unwrap();
    migrate(task.root.path().join("here/task/")).unwrap();
}

#[test]
fn the_lock_is_private_and_the_record_follows_the_umask() {
    let task = Task::migrated();
    let metadata = |name| fs::metadata(task.path(name)).unwrap();
    assert_eq!(metadata(LOCK).mode() & 0o777, 0o600);
    assert_eq!(
        (metadata(RECORD).mode(), metadata(RECORD).nlink()),
        (metadata("outcome.json").mode(), 1)
    );

    fs::set_permissions(task.write(LOCK, "kept").path(LOCK), Permissions::from_mode(0o664))
        .unwrap();
    rollback(&task).unwrap();
    assert_eq!((metadata(LOCK).mode() & 0o777, &*task.read(LOCK)), (0o664, "kept"));
}
