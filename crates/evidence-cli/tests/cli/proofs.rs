//! `prove` and `check-proof`.

use serde_json::json;

use crate::scene::{Scene, numbered};

fn origin(scene: &Scene, folder: &str) -> String {
    scene.text(&format!("{folder}/checkpoints/agent.checkpoint")).lines().next().unwrap().to_owned()
}

fn check(scene: &Scene, key: &str) -> String {
    format!("check-proof proof --key {key} --origin {} --entry entry", origin(scene, "run"))
}

#[test]
fn every_entry_can_be_proved_without_the_others() {
    let scene = Scene::signed(5);
    for seq in 1..=5 {
        scene.write(
            "proof",
            scene.run(&format!("prove run --seq {seq} --key key.pub")).exits(0).0.stdout,
        );
        scene.write("entry", numbered([seq]));
        let checked = scene.run(&(check(&scene, "key.pub") + " --json")).exits(0).json();
        assert_eq!(
            checked,
            json!({"verified": true, "origin": origin(&scene, "run"), "seq": seq, "size": 5})
        );
        scene.write("entry", numbered([seq + 1]));
        scene.run(&check(&scene, "key.pub")).exits(1);
    }
    scene.run("prove run --seq 6").exits(2).gives("");
}

#[test]
fn a_true_proof_from_another_session_or_key_fails() {
    let scene = Scene::signed(2);
    scene.run("keygen stranger").exits(0);
    scene.write("entry", numbered([1]));
    scene.write("proof", scene.run("prove run --seq 1").0.stdout);
    scene.run(&check(&scene, "stranger.pub")).exits(1);

    scene.feed("record twin --seal --key key", numbered(1..=2)).exits(0);
    scene.write("proof", scene.run("prove twin --seq 1").exits(0).0.stdout);
    scene.run(&check(&scene, "key.pub")).exits(1);
    scene.write("proof", "not a proof");
    scene.run(&check(&scene, "key.pub")).exits(2);
}

#[test]
fn the_note_verifier_key_serves_in_place_of_the_public_key() {
    let scene = Scene::signed(2);
    scene.write("entry", numbered([2]));
    scene.write("proof", scene.run("prove run --seq 2").0.stdout);
    let vkey = scene
        .run(&format!("verifier-key key.pub --origin {}", origin(&scene, "run")))
        .exits(0)
        .stdout();
    assert!(vkey.starts_with(&format!("{}+", origin(&scene, "run"))));
    scene.write("key.vkey", vkey);
    scene.run(&check(&scene, "key.vkey")).exits(0);
}

#[test]
fn a_proof_needs_a_signed_seal() {
    let scene = Scene::new();
    scene.feed("record run", "{}\n").exits(0);
    scene.run("prove run --seq 1").exits(2).says("not sealed");
    scene.run("seal run").exits(0);
    scene.run("prove run --seq 1").exits(2).says("not signed");
}

#[test]
fn an_entry_that_an_editor_converted_fails_with_a_hint() {
    let scene = Scene::signed(1);
    scene.write("proof", scene.run("prove run --seq 1").exits(0).stdout());
    let checkpoint = scene.text("run/checkpoints/agent.checkpoint");
    let origin = checkpoint.lines().next().unwrap();
    for (entry, is_hinted) in
        [("\u{feff}{\"n\":1}\r\n", true), ("{\"n\":1}", true), ("{\"n\":2}\n", false)]
    {
        scene.write("entry", entry);
        let check = format!("check-proof proof --key key.pub --origin {origin} --entry entry");
        assert_eq!(scene.run(&check).exits(1).said().contains("another line end"), is_hinted);
    }
}
