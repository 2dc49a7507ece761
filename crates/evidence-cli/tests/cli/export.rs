//! `export` gives out only what it has checked.

use crate::scene::{Ran, Scene, numbered};

#[test]
fn ranges_include_both_ends_and_must_exist() {
    let scene = Scene::signed(5);
    for (range, expected) in [("2..4", 2..=4), ("3", 3..=3), ("4..", 4..=5), ("..2", 1..=2)] {
        scene
            .run(&format!("export run --seq {range} --key key.pub"))
            .exits(0)
            .gives(numbered(expected));
    }
    for range in ["0..2", "4..2", "4..6", "6..", "x"] {
        scene.run(&format!("export run --seq {range}")).exits(2).gives("");
    }
    scene.run("export run --run 2").exits(2).says("1 run");
    scene.run("export run --writer agnet").exits(2).says("agent, recorder");
    scene.run("export run --writer recorder").exits(0).says("run_ended");
}

#[test]
fn a_run_is_exported_from_its_own_writer() {
    let scene = Scene::new();
    scene.feed("record run --writer tools", numbered([1])).exits(0);
    scene.run("export run").exits(0).gives(numbered([1])).says("not sealed");
    scene.feed("record run", numbered([2])).exits(0);
    scene.run("export run --run 1").exits(0).gives(numbered([1]));
    scene.run("export run --run 1 --writer agent").exits(2).says("tools");
}

#[test]
fn nothing_is_given_out_of_a_chain_that_fails() {
    let scene = Scene::signed(5);
    scene.sql(
        "run/log.sqlite",
        "UPDATE _agent_store_log SET payload = x'41' WHERE writer = 'agent' AND seq = 5",
    );
    for command in ["export run --seq 1", "pin run --seq 1", "prove run --seq 1"] {
        scene.run(command).exits(1).gives("");
    }
}

#[test]
fn a_log_swapped_together_with_its_checkpoints_is_not_given_out() {
    let scene = Scene::new();
    scene.run("record run").exits(0);
    scene.copy("run", "fork");
    scene.feed("record run --seal", numbered([1])).exits(0);
    scene.feed("record fork --seal", numbered([2])).exits(0);
    scene.remove("fork/derived");
    scene.remove("fork/manifest.json");
    scene.copy("fork", "run");
    scene.run("export run").exits(1).gives("");
}

#[test]
fn an_intact_chain_is_rescued_from_a_damaged_session_unless_an_anchor_is_asked_for() {
    let scene = Scene::signed(2);
    scene.feed("record run --reopen --writer tools --seal --key key", numbered([7])).exits(0);
    scene.sql(
        "run/log.sqlite",
        "UPDATE _agent_store_log SET payload = x'41' WHERE writer = 'tools'",
    );
    scene.run("export run").exits(0).gives(numbered(1..=2)).says("warning");
    scene.run("export run --key key.pub").exits(1).gives("");
}

#[test]
fn a_reader_that_leaves_is_no_error_but_a_full_disk_is() {
    let scene = Scene::signed(2);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(scene.command("export run").stdout(writer), "").exits(0);
    Ran::of(&mut scene.shell("ulimit -f 0; exec $EVIDENCE export run > out"), "").exits(2);
}

#[test]
fn a_chain_is_rescued_from_behind_a_cut_pack_if_it_matches_its_checkpoint() {
    let scene = Scene::signed(2);
    scene.write("run/derived/audit-pack.json", "{\"schema");
    scene.run("export run").exits(0).gives(numbered(1..=2)).says("warning");
    scene.run("export run --key key.pub").exits(1).gives("");
    scene.write(
        "run/checkpoints/agent.checkpoint",
        scene.read("run/checkpoints/recorder.checkpoint"),
    );
    scene.run("export run").exits(1).gives("");
}
