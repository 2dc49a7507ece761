//! Scenes that take a TARGET.

use std::thread;
use std::time::Duration;

use super::{Appending, CHAIN, ORIGIN, keep};
use crate::scene::{Scene, eventually, numbered};

/// Gives the last checkpoint without its signature, for comparing stores.
pub(super) fn append_checkpoint_and_prove(scene: &Scene, target: &str) -> String {
    let odd = b"\xef\xbb\xbfbom\r\n\n\0\xff\x1b[2J\n'; DROP TABLE x; --\nno end";
    scene.run("keygen key").exits(0);
    scene.feed(&format!("log append {target} {CHAIN}"), odd).exits(0).says("5 entries");
    keep(scene, "first", &format!("log checkpoint {target} --key key"));
    scene.feed(&format!("log append {target} {CHAIN}"), numbered(6..=100)).exits(0);
    scene.feed(&format!("log append {target} --stream s --writer other"), "x\n").exits(0);
    keep(scene, "second", &format!("log checkpoint {target} --writer w --key key --since first"));

    scene.run(&format!("log export {target} --writer w --seq ..5")).exits(0).gives(odd);
    scene.run(&format!("log export {target} {CHAIN} --seq 6..")).exits(0).gives(numbered(6..=100));
    scene
        .run(&format!("log list {target}"))
        .gives("\"s\"/\"other\": 1 entry\n\"s\"/\"w\": 100 entries\n");
    let verify = format!("log verify {target} {CHAIN} --since first --since second");
    scene.run(&format!("{verify} --key key.pub --strict")).exits(0).says("anchor: signature");

    let check = format!("check-proof proof --key key.pub --origin {ORIGIN} --entry entry");
    for (seq, more, size) in [(3, "", 100), (100, "", 100), (5, "--checkpoint first", 5)] {
        keep(scene, "proof", &format!("log prove {target} {CHAIN} --seq {seq} {more}"));
        keep(scene, "entry", &format!("log export {target} {CHAIN} --seq {seq}"));
        scene.run(&check).exits(0).says(&format!("seq {seq}, size {size}"));
        scene.flip("entry", 0);
        scene.run(&check).exits(1);
    }
    scene.text("second").split_once("\n\n").unwrap().0.to_owned()
}

pub(super) fn a_line_is_stored_while_the_input_is_quiet(scene: &Scene, target: &str) {
    let export = format!("log export {target}");
    let mut append = Appending::start(&mut scene.command(&format!("log append {target} {CHAIN}")));
    append.send("one\ntw");
    scene.await_export(&export, "one\n");
    append.send("o\nthr");
    scene.await_export(&export, "one\ntwo\n");
    append.terminate().exits(143).says("appended 3 entries");
    scene.run(&export).exits(0).gives("one\ntwo\nthr");
}

/// Each process gets its lines in dribs, so that commits interleave. One more verifies all the while.
pub(super) fn processes_append(
    scene: &Scene,
    target: &str,
    processes: u64,
    each: u64,
    chains: u64,
) {
    let lines_of = |process: u64| process * each..(process + 1) * each;
    let have_all_started = || {
        let ran = scene.run(&format!("log verify {target} --json"));
        ran.0.status.success() && ran.json()["entries"].as_u64() >= Some(processes * 10)
    };
    let append = |process: u64| {
        let arguments = format!("log append {target} --stream s --writer {}", process % chains);
        let mut append = Appending::start(&mut scene.command(&arguments));
        for first in lines_of(process).step_by(10) {
            append.send(numbered(first..first + 10));
            if first == process * each {
                eventually("every process to start", have_all_started);
            }
            thread::sleep(Duration::from_millis(4));
        }
        let ran = append.finish().exits(0).says(&format!("appended {each} entries"));
        assert_eq!(String::from_utf8_lossy(&ran.0.stderr), "");
    };
    thread::scope(|scope| {
        let writers: Vec<_> =
            (0..processes).map(|process| scope.spawn(move || append(process))).collect();
        let mut seen = None;
        while seen.is_none() || writers.iter().any(|writer| !writer.is_finished()) {
            let is_last_try = writers.iter().all(|writer| writer.is_finished());
            let ran = scene.run(&format!("log verify {target} --json"));
            if seen.is_none() && !is_last_try && ran.said().contains("No such file") {
                ran.exits(2);
                continue;
            }
            let entries = ran.exits(0).json()["entries"].as_u64();
            assert!(entries >= seen);
            seen = entries;
        }
    });
    let verdict = scene.run(&format!("log verify {target} --json")).exits(0).json();
    assert_eq!(verdict["entries"], processes * each);
    assert_eq!(verdict["chains"].as_array().unwrap().len() as u64, chains);

    let export =
        |chain| scene.run(&format!("log export {target} --writer {chain}")).exits(0).stdout();
    let stored: String = (0..chains).map(export).collect();
    let number = |line: &str| line[5..line.len() - 1].parse::<u64>().unwrap();
    let mut numbers: Vec<_> = stored.lines().map(number).collect();
    assert!(chains > 1 || !numbers.is_sorted(), "the processes never met");
    // A stable sort by process, so each one's own order is checked too.
    numbers.sort_by_key(|number| number / each);
    assert!(numbers.into_iter().eq(0..processes * each));
}

#[test]
fn a_file_takes_any_bytes_and_gives_proofs() {
    assert!(
        append_checkpoint_and_prove(&Scene::new(), "log").starts_with("evidence/v1/s/w\n100\n")
    );
}

#[test]
fn a_file_has_each_line_while_the_input_is_quiet() {
    a_line_is_stored_while_the_input_is_quiet(&Scene::new(), "log");
}

#[test]
fn four_processes_share_one_new_chain_while_a_fifth_verifies() {
    processes_append(&Scene::new(), "log", 4, 5000, 1);
}
