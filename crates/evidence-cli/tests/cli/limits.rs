//! Input past a stated limit is refused without being read: each case has far less memory than its input.

use std::fs::OpenOptions;

use crate::scene::{Ran, Scene};

fn capped(scene: &Scene, arguments: &str) -> Ran {
    Ran::of(&mut scene.shell(&format!("ulimit -d 131072; exec $EVIDENCE {arguments}")), "")
}

/// Makes a file 1 TiB long, on no disk space.
fn inflate(scene: &Scene, name: &str) {
    OpenOptions::new().write(true).open(scene.path(name)).unwrap().set_len(1 << 40).unwrap();
}

#[test]
fn an_endless_argument_is_refused() {
    let scene = Scene::signed(1);
    scene.write("proof", scene.run("prove run --seq 1").exits(0).stdout());
    for arguments in [
        "seal run --key /dev/zero",
        "keygen new --passphrase-file /dev/zero",
        "verify run --key /dev/zero",
        "verify run --since /dev/zero",
        "check-proof /dev/zero --key key.pub --origin o --entry proof",
        "check-proof proof --key /dev/zero --origin o --entry proof",
        "restore run --request /dev/zero",
        "log verify run/log.sqlite --since /dev/zero",
    ] {
        let said = capped(&scene, arguments).exits(2).says("/dev/zero").said();
        assert!(said.contains("limit") || said.contains("larger than"), "{said}");
    }
}

#[test]
fn an_enormous_file_in_a_session_fails_it() {
    for (name, code) in [
        ("derived/audit-pack.json", 2),
        ("derived/audit-pack.json.sig", 1),
        ("manifest.json", 1),
        ("checkpoints/agent.checkpoint", 1),
    ] {
        let scene = Scene::signed(1);
        inflate(&scene, &format!("run/{name}"));
        let anchor = if code == 1 { "--key key.pub" } else { "" };
        let subject = if name.ends_with(".sig") { "signature" } else { name };
        capped(&scene, &format!("verify run {anchor}")).exits(code).says(subject);
    }
}

#[test]
fn an_enormous_shard_or_span_is_not_loaded() {
    let scene = Scene::signed(1);
    let request = scene.run("pin run --seq 1 --shards store").exits(0).stdout();
    scene.write("request", &request);
    scene.write("greedy", request.replace("\"byteEnd\": 8", "\"byteEnd\": 1099511627776"));
    let shard = scene.files("store").into_keys().next().unwrap();
    inflate(&scene, &format!("store/{shard}"));
    capped(&scene, "restore gone --request request --shards store").exits(1).gives("");
    capped(&scene, "restore run --request greedy").exits(1).says("HEAL_RESTORE_LIMIT");
}

#[test]
fn an_enormous_receipt_is_refused() {
    let scene = Scene::new();
    for source in receipt_migration::Source::ALL {
        let name = format!("task/{}", source.file_name());
        scene.write(&name, "{}");
        inflate(&scene, &name);
    }
    for action in ["assess", "migrate"] {
        capped(&scene, &format!("receipts {action} task")).exits(1).says("limit of 16777216 bytes");
    }
}
