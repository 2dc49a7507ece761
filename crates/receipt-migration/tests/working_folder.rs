//! Alone in its program, since the working folder is shared by every thread.

use std::path::Path;
use std::{env, fs};

use receipt_migration::{BatchOptions, Operation, Record, Source, Status, run_batch};

#[test]
fn a_batch_stays_with_its_folders_when_the_program_moves() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/task");
    let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let tasks = ["tasks/a", "tasks/b"].map(Path::new);
    for folder in [&first, &second].iter().flat_map(|root| tasks.map(|it| root.path().join(it))) {
        fs::create_dir_all(&folder).unwrap();
        for name in Source::ALL.map(Source::file_name) {
            fs::copy(sample.join(name), folder.join(name)).unwrap();
        }
    }

    env::set_current_dir(&first).unwrap();
    let moving =
        BatchOptions::new().threads(1).progress(|_| env::set_current_dir(&second).unwrap());
    let report = run_batch(Operation::Migrate, ["tasks"], &moving);

    assert_eq!(report.count(Status::Migrated), 2);
    for (task, reported) in tasks.iter().zip(&report.folders) {
        assert_eq!(reported.folder, *task);
        assert!(first.path().join(task).join(Record::FILE_NAME).exists());
        assert!(!second.path().join(task).join(Record::FILE_NAME).exists());
    }
}
