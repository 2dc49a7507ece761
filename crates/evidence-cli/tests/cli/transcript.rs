//! `record --input` on a file that changes between runs.

use serde_json::json;

use crate::scene::{Ran, Scene, numbered, snapshots};

const RECORD: &str = "record run --input t.jsonl";

#[test]
fn only_the_new_part_of_a_grown_file_is_added() {
    let scene = Scene::new();
    scene.write("t.jsonl", numbered(1..=2) + "{\"n\":");
    scene.run(RECORD).exits(0).gives("");
    scene.run(RECORD).exits(0).says("read 0 lines");
    scene.feed("record run --writer other", "{}\n").exits(0);
    scene.append("t.jsonl", "3}\nbroken\n");

    let summary = scene.run("record run --input ./t.jsonl --json").exits(0).json();
    assert_eq!((&summary["input"], &summary["damaged_lines"]), (&json!("resumed"), &json!([4])));
    scene.run("export run").exits(0).gives(scene.read("t.jsonl"));
}

#[test]
fn a_rewritten_or_shortened_file_is_a_new_run_and_the_old_entries_stay() {
    for rewritten in [numbered([9, 2, 3, 4]), numbered([1]), String::new()] {
        let scene = Scene::new();
        scene.write("t.jsonl", numbered(1..=3));
        scene.run(RECORD).exits(0);
        scene.write("t.jsonl", &rewritten);
        scene.run(RECORD).exits(0).says("has changed");
        scene.append("t.jsonl", numbered([5]));
        scene.run(RECORD).exits(0).says("read 1 line ");
        scene.run("export run").exits(0).gives(numbered(1..=3) + &rewritten + &numbered([5]));
        scene.run("export run --run 2").exits(0).gives(&rewritten);
    }
}

#[test]
fn two_files_are_followed_separately() {
    let scene = Scene::new();
    scene.write("t.jsonl", numbered([1]));
    scene.write("u.jsonl", numbered([1, 2]));
    for file in ["t", "u", "t", "u"] {
        scene.run(&format!("record run --input {file}.jsonl")).exits(0);
    }
    scene.run("export run").gives(numbered([1, 1, 2]));
}

#[test]
fn a_run_that_died_midway_resumes_with_no_duplicate_and_loses_no_held_snapshot() {
    let scene = Scene::new();
    let filler: String =
        (0..6000).map(|number| format!("{{\"n\":{number},\"pad\":\"{:4000}\"}}\n", "")).collect();
    scene.write("t.jsonl", snapshots(1..=3) + &filler);
    // A file size limit stops the run after its first commits, with the third snapshot still held.
    Ran::of(&mut scene.shell(&format!("ulimit -f 24000; exec $EVIDENCE {RECORD}")), "").exits(2);

    let summary = scene.run(&format!("{RECORD} --seal --json")).exits(0).json();
    assert_eq!((&summary["input"], &summary["lines_recovered"]), (&json!("resumed"), &json!(1)));
    let stored = scene.run("export run").exits(0).stdout();
    assert!(stored.replacen(&snapshots([3]), "", 1) == snapshots(1..=2) + &filler);
    assert_eq!(
        scene.run("verify run --strict --json").exits(0).json()["interrupted_runs"],
        json!([1])
    );
}

#[test]
fn a_pipe_is_read_once_and_the_log_itself_is_refused() {
    let scene = Scene::new();
    scene.feed("record run --input /dev/stdin", numbered([1])).exits(0).gives("");
    scene.run("record run --input run/log.sqlite").exits(2).says("own log");
    scene.run("record run --input run").exits(2).says("folder");
    scene.run("export run").gives(numbered([1]));
}
