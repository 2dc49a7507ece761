//! `log append` and `log init` on a file.

use std::fs;

use super::{Appending, CHAIN};
use crate::scene::{Ran, Scene, numbered};

#[test]
fn init_can_be_repeated_and_keeps_the_entries() {
    let scene = Scene::new();
    scene.run("log init log").exits(0);
    scene.run("log verify log").exits(0).says("0 chains, 0 entries");
    scene.feed(&format!("log append log {CHAIN}"), "one\n").exits(0);
    scene.run("log init log").exits(0);
    scene.run("log export log").exits(0).gives("one\n");
}

#[test]
fn a_line_over_the_limit_is_stored_in_pieces() {
    const PIECE: usize = 16 << 20;
    let scene = Scene::new();
    let input = ["a".repeat(PIECE - 1), "b".repeat(PIECE + 5), "c".to_owned()].join("\n");
    scene
        .feed(&format!("log append log {CHAIN}"), &input)
        .exits(0)
        .says("4 entries")
        .says("16 MiB");
    scene.run("log export log").exits(0).gives(input);
    scene.run("log export log --seq 3").gives("bbbbb\n");
}

#[test]
#[cfg(target_os = "linux")]
fn memory_does_not_grow_with_the_input() {
    let scene = Scene::new();
    let mut append = Appending::start(&mut scene.command(&format!("log append log {CHAIN}")));
    let line = "x".repeat((64 << 10) - 1) + "\n";
    (0..2048).for_each(|_| append.send(&line));
    assert!(append.peak_mib() < 64, "{} MiB", append.peak_mib());
    append.finish().exits(0).says("2048 entries");
}

#[test]
fn what_a_full_disk_refuses_is_kept_in_a_file() {
    let scene = Scene::new();
    let input: String = (0..500).map(|number| format!("{number:1000}\n")).collect();
    let append = format!("log append log {CHAIN} --json");
    // The limit is on each file, so the input fits where the log's larger rows do not.
    let mut limited =
        scene.shell(&format!("ulimit -f 1000; TMPDIR=. exec $EVIDENCE {append} < input"));
    scene.write("input", &input);
    let report = Ran::of(&mut limited, "").exits(2).says("not stored").json();
    assert_eq!(report["complete"], false);

    let stored = scene.run("log export log").stdout();
    let unstored = scene.text(report["unstored"]["file"].as_str().unwrap());
    assert_eq!(report["bytes"], stored.len());
    assert!(!unstored.is_empty() && input.starts_with(&(stored + &unstored)));
}

#[test]
fn input_that_cannot_be_read_is_an_error() {
    let scene = Scene::new();
    let mut append = scene.shell(&format!("exec $EVIDENCE log append log {CHAIN} < ."));
    Ran::of(&mut append, "").exits(2).says("cannot read standard input");
}

#[test]
fn another_kind_of_file_and_a_sessions_log_are_left_as_they_are() {
    let scene = Scene::signed(2);
    scene.write("notes.txt", numbered(1..=100));
    std::os::unix::fs::symlink("run/log.sqlite", scene.path("link")).unwrap();
    let before = scene.files("");
    for (target, words) in
        [("notes.txt", "not a log"), ("run/log.sqlite", "session"), ("link", "session")]
    {
        for command in ["init", &format!("append {CHAIN}"), "checkpoint"] {
            scene.feed(&format!("log {command} {target}"), "x\n").exits(2).says(words);
        }
    }
    assert!(scene.files("") == before);
    fs::copy(scene.path("run/log.sqlite"), scene.path("log.sqlite")).unwrap();
    scene.feed(&format!("log append log.sqlite {CHAIN}"), "x\n").exits(0);
}
