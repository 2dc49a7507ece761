//! Migrate, verify, rollback and the lock.

use std::fs::{self, File};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use receipt_migration::Source::{Baseline, Envelope, Outcome, Plan, Receipt};
use receipt_migration::{
    ErrorKind, Finding, Sha256Digest, Source, Warning, assess, migrate, rollback, verify,
};

use crate::scene::{LOCK, MAX_BYTES, RECORD, STAGED, Task, sample};

/// Requires that nothing accepts the folder or changes it, and returns why.
#[track_caller]
fn mismatches(task: &Task) -> Vec<Finding> {
    let before = task.contents();
    assert!(migrate(task).unwrap_err().is_refusal());
    assert_eq!(rollback(task).unwrap_err().kind(), ErrorKind::RecordMismatch);
    assert_eq!(task.contents(), before);
    let verification = verify(task).unwrap();
    assert!(verification.has_record() && !verification.is_verified());
    verification.findings
}

#[test]
fn the_record_has_fixed_bytes() {
    let record = Task::migrated().read(RECORD);
    assert_eq!(record.split('\n').count(), 38);
    assert!(record.ends_with("true\n}"));
    insta::assert_snapshot!("record", record);
}

#[test]
fn migrate_adds_only_the_record_and_rollback_removes_only_that() {
    let task = Task::new();
    let before = task.write("notes.txt", "kept").contents();
    let record = assess(&task).unwrap().record;
    assert_eq!(verify(&task).unwrap().findings, [Finding::NoRecord]);
    assert!(!task.path(LOCK).exists());

    let mut migrated = before.clone();
    migrated.insert(RECORD.to_owned(), record.to_json());
    for again in [false, true] {
        let migration = migrate(&task).unwrap();
        assert_eq!((migration.already_migrated, &migration.record), (again, &record));
        assert_eq!(task.contents(), migrated);
    }
    let verification = verify(&task).unwrap();
    assert!(verification.is_verified() && verification.warnings.is_empty());

    assert_eq!(rollback(&task).unwrap(), record);
    assert_eq!(rollback(&task).unwrap_err().kind(), ErrorKind::NoRecord);
    assert_eq!((task.contents(), task.read(LOCK)), (before, String::new()));
}

#[test]
fn a_refused_folder_gets_no_record() {
    let task = Task::new();
    let before = task.set(Outcome, "task_id", "\"other\"").contents();
    assert_eq!(migrate(&task).unwrap_err().kind(), ErrorKind::SourcesDisagree);
    assert_eq!((task.contents(), task.read(LOCK)), (before, String::new()));
}

#[test]
fn assess_does_not_look_at_the_record() {
    Task::new().write(RECORD, "not a record").accepted();
}

#[test]
fn a_missing_folder_is_not_created() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("no/such");
    for error in [
        assess(&folder).unwrap_err(),
        migrate(&folder).unwrap_err(),
        rollback(&folder).unwrap_err(),
        verify(&folder).unwrap_err(),
        migrate("").unwrap_err(),
    ] {
        assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
        assert!(!error.is_refusal());
    }
    assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
}

#[test]
fn any_change_to_a_source_is_found_and_blocks_rollback() {
    for source in Source::ALL {
        let task = Task::migrated();
        let text = sample(source);
        for changed in [text.replacen(' ', "\t", 1), format!("{text}\n"), String::new()] {
            assert_eq!(mismatches(task.write(source, changed)), [Finding::Changed(source)]);
        }
        assert_eq!(mismatches(task.remove(source)), [Finding::Missing(source)]);
        rollback(task.write(source, text)).unwrap();
    }
}

#[test]
fn every_finding_is_reported() {
    let task = Task::migrated();
    task.remove(Baseline).write(Envelope, "{}").replace(RECORD, "plan-1", "plan-2");
    assert!(matches!(
        mismatches(&task)[..],
        [Finding::Missing(Baseline), Finding::EditedId { .. }, Finding::Changed(Envelope)]
    ));
}

#[test]
fn a_record_with_an_edited_id_is_refused() {
    for (key, id) in [("task_id", "kiln-1"), ("receipt_id", "receipt-1"), ("plan_id", "plan-1")] {
        let findings = mismatches(Task::migrated().replace(RECORD, id, r"other\n"));
        let [Finding::EditedId { field, recorded, in_receipt, .. }] = &findings[..] else {
            panic!("{findings:?}");
        };
        assert_eq!((*field, &**recorded, &**in_receipt), (key, "other\n", id));
    }
}

#[test]
fn a_record_in_another_form_is_not_a_record() {
    let task = Task::migrated();
    let record = task.read(RECORD);
    let digest = Sha256Digest::of(sample(Plan).as_bytes()).to_string();
    let last_source = &record[record.rfind(",\n    {").unwrap()..record.find("\n  ]").unwrap()];
    for (from, to) in [
        (&*record, ""),
        ("{", "\u{feff}{"),
        ("{", "{\"note\":1,"),
        ("{", "{\"schema_version\":1,"),
        ("\"schema_version\": 1", "\"schema_version\": 2"),
        ("\"plan_id\": \"plan-1\",", ""),
        ("\"plan-1\"", "null"),
        ("canonical_v1_preserved", "x"),
        ("legacy_non_authoritative", "authoritative"),
        ("ReceiptDocumentV1", "ReceiptDocumentV2"),
        ("reexecute_with_canonical_producer", "none"),
        ("true", "false"),
        ("baseline.json", "../baseline.json"),
        ("baseline.json", "context_plan.json"),
        ("\"name\"", "\"mode\":1,\"name\""),
        (&digest, &digest.to_uppercase()),
        (&digest, &format!("sha256:{digest}")),
        (last_source, ""),
        (last_source, &last_source.repeat(2)),
    ] {
        let findings = mismatches(task.write(RECORD, &record).replace(RECORD, from, to));
        assert!(matches!(findings[..], [Finding::BadRecord { .. }]), "{to}: {findings:?}");
    }
}

#[test]
fn a_reformatted_record_matches_but_is_never_overwritten() {
    let task = Task::migrated();
    let record = task.read(RECORD);
    let compact = serde_json::from_str::<serde_json::Value>(&record).unwrap().to_string();
    for reformatted in [compact, format!("{record}\n"), record.replace('\n', "\r\n")] {
        let verification = verify(task.write(RECORD, &reformatted)).unwrap();
        assert!(verification.is_verified());
        assert_eq!(verification.warnings, [Warning::RecordReformatted]);
        assert_eq!(migrate(&task).unwrap_err().kind(), ErrorKind::RecordMismatch);
        assert_eq!(task.read(RECORD), reformatted);
        assert_eq!(rollback(&task).unwrap().to_json(), record);
    }
}

/// A folder whose record pins `text` as the receipt, as a laxer program might have left it.
fn pinning_receipt(text: &str) -> Task {
    let task = Task::new();
    let mut record = assess(&task).unwrap().record;
    record.source_artifacts[2].sha256 = Sha256Digest::of(text.as_bytes());
    record.source_artifacts[2].bytes = text.len() as u64;
    task.write(Receipt, text).write(RECORD, record.to_json());
    task
}

#[test]
fn rollback_needs_the_receipts_ids_and_no_other_rule() {
    let lax = Task::new().set(Receipt, "context_balance", "[3,2,1,0]").read(Receipt);
    rollback(pinning_receipt(&lax)).unwrap();
    for unreadable in ["{}", "not JSON"] {
        let findings = mismatches(&pinning_receipt(unreadable));
        assert!(matches!(findings[..], [Finding::BadSource { source: Receipt, .. }]));
    }
}

#[test]
fn an_oversized_source_or_record_is_refused_unread() {
    for len in [MAX_BYTES + 1, 1 << 40] {
        for name in [Plan.file_name(), RECORD] {
            let task = Task::migrated();
            task.resize(name, len);
            for error in [migrate(&task).unwrap_err(), rollback(&task).unwrap_err()] {
                assert!(error.is_refusal() && error.to_string().contains("over the limit"));
            }
            assert!(task.path(RECORD).exists());
        }
    }
}

#[test]
fn what_an_interrupted_run_left_does_no_harm() {
    let task = Task::new();
    assert!(!verify(task.write(STAGED, "{\n  \"schema_v")).unwrap().has_record());
    assert!(!migrate(&task).unwrap().already_migrated);
    assert_eq!(task.contents(), Task::migrated().contents());

    fs::hard_link(task.path(RECORD), task.path(STAGED)).unwrap();
    assert!(migrate(&task).unwrap().already_migrated);
    assert_eq!(task.contents(), Task::migrated().contents());

    fs::hard_link(task.path(RECORD), task.path(STAGED)).unwrap();
    rollback(&task).unwrap();
    assert_eq!(task.contents(), Task::new().contents());
}

#[test]
fn of_many_racers_exactly_one_migrates() {
    let (task, start) = (Task::new(), Barrier::new(8));
    let race = || {
        start.wait();
        migrate(&task).unwrap().already_migrated
    };
    let late =
        thread::scope(|scope| [(); 8].map(|()| scope.spawn(race)).map(|t| t.join().unwrap()));
    assert_eq!(late.iter().filter(|&&late| !late).count(), 1);
}

fn hold_lock(task: &Task) -> File {
    let file = File::create(task.path(LOCK)).unwrap();
    file.lock().unwrap();
    file
}

#[test]
fn nothing_is_read_until_the_lock_is_free() {
    let task = Task::new();
    let held = hold_lock(task.remove(Envelope));
    thread::scope(|scope| {
        let waiting = scope.spawn(|| migrate(&task));
        thread::sleep(Duration::from_millis(100));
        task.write(Envelope, sample(Envelope));
        held.unlock().unwrap();
        waiting.join().unwrap().unwrap();
    });
    held.try_lock().unwrap();
}

#[test]
fn a_lock_that_stays_taken_stops_writers_but_not_readers() {
    let task = Task::migrated();
    let _held = hold_lock(&task);
    let errors = thread::scope(|scope| {
        let migrating = scope.spawn(|| migrate(&task).unwrap_err());
        [rollback(&task).unwrap_err(), migrating.join().unwrap()]
    });
    for error in errors {
        assert_eq!((error.kind(), error.is_refusal()), (ErrorKind::Locked, false));
    }
    task.accepted();
    assert!(verify(&task).unwrap().is_verified());
}
