//! `log verify`, and the commands that must not build on a log that fails it.

use super::{CHAIN, ORIGIN, checkpointed, keep};
use crate::scene::{Ran, Scene, numbered};

const CUT: &str = "DELETE FROM _agent_store_log WHERE seq > 30";
const FORGET: &str = "DELETE FROM _writer_log_nodes; DELETE FROM _writer_log_checkpoints";

#[test]
fn a_rewritten_log_fails_its_stored_checkpoint_and_a_kept_one() {
    for (edit, regrown) in [
        (CUT, String::new()),
        (CUT, numbered(101..=120)),
        ("DELETE FROM _agent_store_log", String::new()),
        ("DELETE FROM _agent_store_log", numbered(2..=41)),
        ("UPDATE _agent_store_log SET writer = 'other'", String::new()),
    ] {
        let scene = checkpointed(40);
        scene.sql("log", edit);
        scene.feed(&format!("log append log {CHAIN}"), &regrown).exits(0);
        for flags in ["", CHAIN, "--stream s", "--key key.pub"] {
            scene.run(&format!("log verify log {flags}")).exits(1).says("a stored checkpoint");
        }
        scene.sql("log", FORGET);
        scene.run("log verify log").exits(0).says("only agrees with itself");
        scene.run("log verify log --key key.pub").exits(1).says("signed nothing");
        for selection in ["", CHAIN, "--stream s"] {
            scene
                .run(&format!("log verify log --since kept {selection}"))
                .exits(1)
                .says("\"kept\"");
        }
    }
}

#[test]
fn a_fork_is_neither_signed_nor_proved() {
    let scene = checkpointed(40);
    scene.sql("log", CUT);
    scene.feed(&format!("log append log {CHAIN}"), numbered(101..=120)).exits(0);
    scene.run("log checkpoint log --key key").exits(1).gives("").says("does not extend");
    scene.run("log prove log --seq 35").exits(1).gives("");
    scene.sql("log", FORGET);
    scene.run("log checkpoint log --key key --since kept").exits(1).gives("");
}

#[test]
fn a_broken_chain_is_exported_only_when_asked() {
    let scene = checkpointed(40);
    scene.sql("log", "DELETE FROM _agent_store_log WHERE seq = 3");
    assert_eq!(scene.run("log verify log --json").exits(1).json()["chains"][0]["first_bad_seq"], 3);
    scene.run("log export log").exits(1).gives("");
    scene.run("log checkpoint log --rebuild").exits(1).gives("");
    scene.run("log export log --unchecked --seq ..4").exits(0).gives(numbered([1, 2, 4]));
}

#[test]
fn a_key_must_have_signed_every_chain_and_every_kept_checkpoint() {
    let scene = checkpointed(3);
    keep(&scene, "vkey", &format!("verifier-key key.pub --origin {ORIGIN}"));
    scene.run("log verify log --key vkey").exits(0).says("anchor: signature");
    scene.run("log verify log --key stranger.pub").exits(1);
    scene.run("log verify log --key stranger.pub --since kept").exits(1);

    scene.feed("log append log --stream s --writer other", "x\n").exits(0);
    scene.run("log verify log --key key.pub").exits(1).says("\"other\": it has no checkpoint");
    scene.run("log verify log --key key.pub --writer w").exits(0);
    scene.run("log checkpoint log --writer other --key stranger").exits(0);
    scene.run("log verify log --key key.pub").exits(1).says("no signature of the key");
    scene.run("log checkpoint log --writer other --key key").exits(0);
    Ran::of(&mut scene.shell("cat key.pub | $EVIDENCE log verify log --key /dev/stdin"), "")
        .exits(0);

    keep(&scene, "unsigned", "log checkpoint log --writer w");
    scene.run("log verify log --key key.pub").exits(1).says("not signed");
    scene.run("log verify log --key key.pub --since kept").exits(0);
    scene.run("log verify log --key key.pub --since kept --since unsigned").exits(1);
}

#[test]
fn a_log_that_changed_keys_verifies_with_both() {
    let scene = checkpointed(3);
    scene.run("keygen third").exits(0);
    scene.feed("log append log --stream s --writer later", "x\n").exits(0);
    keep(&scene, "later", "log checkpoint log --writer later --key stranger");
    for since in ["", "--since kept --since later"] {
        let verify = |keys| scene.run(&format!("log verify log --strict {since} {keys}"));
        verify("--key key.pub --key stranger.pub").exits(0).says("anchor: signature");
        verify("--key key.pub").exits(1);
        verify("--key third.pub --key stranger.pub").exits(1).says("no signature of the key");
    }
}

#[test]
fn later_entries_are_counted_and_fail_a_strict_check() {
    let scene = checkpointed(3);
    scene.write("kept", format!("\u{feff}{}", scene.text("kept").replace('\n', "\r\n")));
    scene.run("log verify log --since kept --key key.pub --strict").exits(0);
    scene.feed(&format!("log append log {CHAIN}"), numbered(4..=5)).exits(0);
    scene.run("log verify log --since kept").exits(0).says("no checkpoint covers 2 entries");
    scene.run("log verify log --key key.pub --strict").exits(1).says("entries 4..5");
}

#[test]
fn a_checkpoint_of_another_log_never_holds() {
    let scene = checkpointed(3);
    keep(&scene, "theirs", "log checkpoint log --key key --prefix example.com/log");
    scene.run("log verify log --since theirs").exits(1).says("--prefix");
    scene.run("log verify log --key key.pub").exits(1).says("not of evidence/v1/s/w");
    scene.run("log verify log --since theirs --key key.pub --prefix example.com/log").exits(0);
    scene.run("log prove log --seq 1").exits(0).says("in example.com/log/s/w");

    scene.feed("log append log --stream s --writer twin", numbered(1..=3)).exits(0);
    scene.run("log prove log --writer twin --seq 1 --checkpoint kept").exits(1).gives("");
    scene.run("log verify log --writer twin --since kept").exits(2).says("leaves out");
}

#[test]
fn rows_outside_every_chain_and_a_ruined_file_fail() {
    let scene = checkpointed(3);
    scene.sql("log", "INSERT INTO _agent_store_log VALUES (x'73', 'w', 4, NULL, x'00', x'00')");
    scene.run("log verify log").exits(1).says("not a name");
    scene.run("log verify log --since kept").exits(1).says("not a name");
    scene.flip("log", 0);
    scene.run("log verify log").exits(2).says("not a log");
    assert_eq!(scene.run("log verify log --since kept --json").exits(1).json()["verified"], false);
}

#[test]
fn reading_creates_and_changes_no_file() {
    let scene = checkpointed(3);
    let before = scene.files("");
    for command in
        ["verify", "verify --since kept --key key.pub", "list", "export", "prove --seq 1"]
    {
        scene.run(&format!("log {command} log")).exits(0);
        scene.run(&format!("log {command} mistyped")).exits(2);
    }
    scene.run("log checkpoint mistyped").exits(2);
    assert!(scene.files("") == before);
}

#[test]
fn a_sessions_log_holds_against_its_own_checkpoints() {
    let scene = Scene::signed(3);
    let since =
        ["agent", "recorder"].map(|writer| format!("--since run/checkpoints/{writer}.checkpoint"));
    scene
        .run(&format!("log verify run/log.sqlite --key key.pub --strict {}", since.join(" ")))
        .exits(0);
    scene.run("verify run --key key.pub --strict").exits(0);
}

#[test]
fn a_closed_pipe_does_not_hide_a_failure() {
    let scene = checkpointed(40);
    scene.sql("log", CUT);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(scene.command("log verify log --since kept").stdout(writer), "").exits(1);
}
