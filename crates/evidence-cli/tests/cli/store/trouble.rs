//! Full disks, files that cannot be read, and folders that are no store.

use super::{A, B, User, transcript};
use crate::scene::{Ran, numbered};

/// No file can grow past so many blocks of 512 bytes.
fn limited(user: &User, blocks: u32, arguments: &str) -> Ran {
    user.sh(&format!("ulimit -f {blocks}; exec $EVIDENCE {arguments}"))
}

/// 128 kB that compress to half.
fn noise() -> String {
    let digest = |number: u32| evidence_digest::Sha256Digest::of(&number.to_le_bytes()).to_string();
    (0..2000).map(digest).collect()
}

#[test]
fn a_full_disk_loses_nothing_and_the_next_capture_catches_up() {
    for blocks in [0, 2, 100] {
        for idle in ["1d", "0"] {
            let user = User::new();
            user.turn(A, "First");
            let signed = user.export(A, "agent");
            user.say(A, &noise());
            user.say(B, &noise());
            limited(&user, blocks, &format!("capture --idle {idle}")).exits(2);
            user.run("verify --key key.pub").exits(0).says("1 session:");
            assert_eq!(user.export(A, "agent"), signed);

            user.capture();
            user.verify().exits(0);
            for id in [A, B] {
                assert!(user.export(id, "agent") == user.text(&transcript(id)));
            }
        }
    }
}

#[test]
fn a_full_disk_leaves_an_erasure_undone_and_says_so() {
    let user = User::new();
    user.say(A, "Acme");
    user.turn(A, &noise());
    let erase = format!("erase {A} --withhold agent:1 --yes");
    assert!(!limited(&user, 100, &erase).exits(2).stdout().contains("erased"));
    user.verify().exits(0);
    user.run(&erase).exits(0);
    user.lacks("Acme");
}

#[test]
fn a_full_disk_does_not_stop_a_running_agent() {
    let (user, output) = (User::new(), numbered(1..=20_000));
    user.capture();
    user.write("output", &output);
    for blocks in [0, 100] {
        limited(&user, blocks, "capture -- cat output").exits(2).gives(&output).says("recorded");
        user.run("verify --key key.pub").exits(0);
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_no_other_and_the_list_says_so() {
    let (user, broken) = (User::new(), format!("{}.zst", transcript(B)));
    user.say(A, "Hello");
    user.write(&broken, &zstd::encode_all(noise().as_bytes(), 1).unwrap()[..100]);
    for _ in 0..2 {
        user.run("capture").exits(2).says(B);
        user.run("list").exits(0).says("a capture failed").says("Hello");
    }
    user.remove(&broken);
    user.capture();
    assert!(!user.run("list").exits(0).said().contains("failed"));
}

#[test]
fn a_store_that_is_put_back_without_its_cache_catches_up() {
    let user = User::with_two_sessions();
    user.copy("store", "backup");
    user.remove("backup/cache");
    user.turn(A, "Third");
    user.copy("backup", "store");
    assert_eq!(user.capture()["entries"], 1);
    assert_eq!(user.export(A, "agent"), user.text(&transcript(A)));
}

#[test]
fn named_files_that_are_no_sessions_are_refused() {
    let user = User::new();
    user.write("notes.txt", "Buy apples\n");
    user.run("capture notes.txt").exits(2).says("not a session");
    user.run("capture absent home").exits(2).says("absent");
    assert!(!user.path("store").exists());
    user.say(A, "Hello");
    user.run(&format!("capture notes.txt {}", transcript(A))).exits(2).says("1 new");
}

#[test]
fn a_folder_with_other_files_or_a_later_format_is_left_alone() {
    let user = User::with_two_sessions();
    user.write("documents/notes.txt", "Buy apples\n");
    user.run("capture --store documents").exits(2).says("is not a store");
    assert_eq!(user.files("documents").len(), 1);
    user.replace("store/format", "store 1", "store 2");
    for command in ["capture", "list", "verify"] {
        user.run(command).exits(2).says("version 2");
    }
}
