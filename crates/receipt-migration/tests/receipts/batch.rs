//! Finding task folders, and handling many at once.

use std::fs;
use std::path::Path;

use receipt_migration::Status::{AlreadyMigrated, Failed, Migrated, Ready, Refused, RolledBack};
use receipt_migration::{
    BatchOptions, BatchReport, ErrorKind, Finding, Operation, Source, Status, run_batch,
};

use crate::scene::{LOCK, RECORD, Task, write_task};

fn run(operation: Operation, paths: &[&Path]) -> BatchReport {
    run_batch(operation, paths, &BatchOptions::new())
}

fn statuses(report: &BatchReport) -> Vec<Status> {
    report.folders.iter().map(|folder| folder.status).collect()
}

#[test]
fn a_bad_folder_stops_no_other_and_the_order_is_fixed() {
    for threads in [0, 1, 3, usize::MAX] {
        let root = tempfile::tempdir().unwrap();
        let folders: Vec<_> = (0..12).map(|n| root.path().join(format!("{n:02}"))).collect();
        folders.iter().for_each(|folder| write_task(folder));
        fs::write(folders[4].join("outcome.json"), "{").unwrap();

        for (operation, good) in [
            (Operation::Assess, Ready),
            (Operation::Migrate, Migrated),
            (Operation::Migrate, AlreadyMigrated),
            (Operation::Assess, AlreadyMigrated),
            (Operation::Rollback, RolledBack),
        ] {
            let seen = std::sync::Mutex::new(Vec::new());
            let options = BatchOptions::new().threads(threads).progress(|progress| {
                let mut seen = seen.lock().unwrap();
                seen.push(progress.latest.folder.clone());
                assert_eq!((progress.done, progress.total), (seen.len(), 12));
            });
            let report = run_batch(operation, [&root], &options);
            let mut seen = seen.lock().unwrap().clone();
            let mut expected = [good; 12];
            expected[4] = Refused;
            assert_eq!(statuses(&report), expected);
            assert!(report.folders.iter().map(|report| &report.folder).eq(&folders));
            assert!(!report.is_success());
            seen.sort();
            assert_eq!(seen, folders);
        }
    }
}

#[test]
fn a_folder_that_lacks_files_is_refused_and_not_passed_over() {
    let task = Task::new();
    let root = task.root.path();
    for name in Source::ALL.map(Source::file_name).into_iter().chain([RECORD]) {
        let folder = root.join(format!("only-{name}"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(name), "{}").unwrap();
    }
    for operation in [Operation::Assess, Operation::Migrate, Operation::Rollback] {
        let report = run(operation, &[root]);
        assert_eq!((report.folders.len(), report.count(Refused)), (7, 6));
    }
}

#[test]
fn other_subfolders_are_listed_and_left_alone() {
    let task = Task::new();
    let (root, archive) = (task.root.path(), task.root.path().join("archive"));
    write_task(&archive.join("deeper"));
    fs::write(root.join("README"), "").unwrap();
    let report = run(Operation::Migrate, &[root]);
    assert!(report.is_success());
    assert_eq!((statuses(&report), report.skipped), (vec![Migrated], vec![archive.clone()]));
    assert!(!archive.join(LOCK).exists() && !root.join(LOCK).exists());
}

#[test]
fn only_a_complete_task_folder_hides_its_subfolders() {
    let task = Task::new();
    write_task(&task.path("inner"));
    assert_eq!(statuses(&run(Operation::Assess, &[task.as_ref()])), [Ready]);
    assert_eq!(
        statuses(&run(Operation::Assess, &[task.remove(Source::Plan).as_ref()])),
        [Refused, Ready]
    );
}

#[test]
fn a_path_with_no_task_folder_fails() {
    let (task, empty) = (Task::new(), tempfile::tempdir().unwrap());
    let paths = [empty.path(), &task.path("absent"), &task.path(Source::Plan), task.as_ref()];
    let report = run(Operation::Migrate, &paths);
    assert_eq!(statuses(&report), [Failed, Failed, Failed, Migrated]);
    let kinds = report.folders.iter().filter_map(|folder| Some(folder.error.as_ref()?.kind()));
    assert!(kinds.eq([ErrorKind::NoTaskFolder, ErrorKind::Io, ErrorKind::Io]));
    assert_eq!(fs::read_dir(&empty).unwrap().count(), 0);
    assert!(!report.is_success() && !run(Operation::Assess, &[]).is_success());
}

#[test]
fn a_folder_named_twice_is_handled_once() {
    let task = Task::migrated();
    let paths = [task.as_ref(), task.root.path(), &task.path("../task/")];
    assert_eq!(statuses(&run(Operation::Rollback, &paths)), [RolledBack]);
}

#[test]
fn assess_says_whether_the_record_still_matches() {
    let check = |task: &Task| {
        let report = run(Operation::Assess, &[task.as_ref()]).folders.remove(0);
        (report.status, report.verification.unwrap().findings)
    };
    let task = Task::new();
    assert_eq!(check(&task), (Ready, vec![Finding::NoRecord]));
    assert!(!task.path(LOCK).exists());

    let task = Task::migrated();
    assert_eq!(check(&task), (AlreadyMigrated, vec![]));
    let changed = (Refused, vec![Finding::Changed(Source::Receipt)]);
    assert_eq!(check(task.set(Source::Receipt, "plan_id", "\"still valid\"")), changed);
    assert_eq!(check(task.set(Source::Receipt, "plan_id", "null")), changed);

    let (status, findings) = check(Task::migrated().replace(RECORD, "plan-1", "plan-2"));
    assert!(status == Refused && matches!(findings[..], [Finding::EditedId { .. }]));
}
