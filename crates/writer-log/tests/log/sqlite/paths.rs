//! What is taken for a path, and what it then means.

use std::process::Command;
use std::{env, fs, thread};

use writer_log::{Access, ErrorKind, Log, SqliteOptions, VerifyOptions};

use crate::support::*;

/// Whether this is a process of the calling test's own, in an empty folder. If not, it runs one.
fn is_alone_in_an_empty_folder() -> bool {
    const ROLE: &str = "WRITER_LOG_TEST_ALONE";
    if env::var_os(ROLE).is_some() {
        return true;
    }
    let (folder, mut test) =
        (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
    test.args(["--exact", thread::current().name().unwrap()]).env(ROLE, "1").current_dir(&folder);
    let said = String::from_utf8(test.output().unwrap().stdout).unwrap();
    assert!(said.contains("ok. 1 passed"), "{said}");
    false
}

#[test]
fn a_url_or_connection_string_is_refused_unquoted() {
    if !is_alone_in_an_empty_folder() {
        return;
    }
    for text in [
        "postgres://ann:SECRET@db.invalid/evidence",
        "postgresql:/ann:SECRET@db.invalid",
        "mysql://ann:SECRET@db.invalid/evidence",
        "user=app dbname=SECRET",
        "sslmode=require password = 'SECRET/1'",
        "Server=db.invalid;Pwd=SECRET",
    ] {
        for access in [Access::Create, Access::ReadWrite, Access::ReadOnly, Access::Immutable] {
            let error = SqliteOptions::new().access(access).open(text).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{text}");
            assert!(!format!("{error} {error:?}").contains("SECRET"), "{error:?}");
        }
    }
    assert_eq!(fs::read_dir(".").unwrap().count(), 0);
    fs::create_dir("user=ann").unwrap();
    for file in ["./user=app dbname=evidence", "user=ann/log", "year=2026"] {
        fill(&mut Log::open(file).unwrap(), 1);
    }
}

#[test]
fn a_log_stays_with_its_file_when_the_program_changes_folder() {
    if !is_alone_in_an_empty_folder() {
        return;
    }
    fs::create_dir("elsewhere").unwrap();
    let mut other = Log::open("elsewhere/log").unwrap();
    other.append(&chain(), "another log").unwrap();
    other.close_to_single_file().unwrap();
    let before = fs::read("elsewhere/log").unwrap();
    Log::open("log").unwrap().close_to_single_file().unwrap();
    let (mut reader, mut writer) = (Log::open_read_only("log").unwrap(), Log::open("log").unwrap());

    env::set_current_dir("elsewhere").unwrap();
    fill(&mut writer, 6000);
    sign(&mut writer);
    // The reader connects again for this, and so does each thread.
    for log in [&mut reader, &mut writer] {
        assert_eq!(log.verify(&chain(), &VerifyOptions::new().threads(3)).unwrap().entries, 6000);
    }
    drop(reader);
    writer.close_to_single_file().unwrap();
    assert!(fs::read("log").unwrap() == before && fs::read_dir(".").unwrap().count() == 1);
    assert_eq!(verify(&mut Log::open_read_only("../log").unwrap()).entries, 6000);
}

#[test]
#[cfg(unix)]
fn the_longest_path_works_and_one_byte_more_is_explained() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap().join("a".repeat(200)).join("b".repeat(100));
    fs::create_dir_all(&folder).unwrap();
    let path = |bytes: usize| folder.join("c".repeat(bytes - folder.as_os_str().len() - 1));
    let error = Log::open(path(505)).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Limit && error.to_string().contains("limit is 512"),
        "{error}"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    fill(&mut Log::open(path(504)).unwrap(), 1);
    fs::rename(path(504), path(505)).unwrap();
    assert_eq!(kind(Log::open_read_only(path(505))), ErrorKind::Limit);
}
