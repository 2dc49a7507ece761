//! `pin` and `restore`.

use serde_json::json;

use crate::scene::{Scene, numbered};

const RESTORE: &str = "restore run --request request.json --shards store";

fn pinned(ranges: &str) -> Scene {
    let scene = Scene::signed(9);
    scene.write(
        "request.json",
        scene.run(&format!("pin run --seq {ranges} --shards store")).exits(0).0.stdout,
    );
    scene
}

#[test]
fn a_span_comes_from_its_shard_then_from_the_log_then_not_at_all() {
    let scene = pinned("2..4");
    let result = |exit| scene.run(&format!("{RESTORE} --json")).exits(exit).json();
    scene.run(RESTORE).exits(0).gives(numbered(2..=4));
    assert_eq!((&result(0)["mode"], &result(0)["codes"]), (&json!("A"), &json!([])));

    let (shard, bytes) = scene.files("store").pop_first().unwrap();
    scene.flip(&format!("store/{shard}"), bytes.len() - 2);
    scene.run(RESTORE).exits(0).gives(numbered(2..=4)).says("HEAL_RESTORE_DIGEST_MISMATCH");
    assert_eq!(
        (&result(0)["mode"], &result(0)["codes"]),
        (&json!("B"), &json!(["HEAL_RESTORE_DIGEST_MISMATCH"]))
    );

    scene.sql(
        "run/log.sqlite",
        "UPDATE _agent_store_log SET payload = x'41' WHERE writer = 'agent' AND seq = 3",
    );
    scene.run(RESTORE).exits(1).gives("").says("agent:2..4");
    assert_eq!((&result(1)["mode"], &result(1)["restored"]), (&json!("C"), &json!([])));
}

#[test]
fn a_request_counts_bytes_within_the_writers_joined_entries() {
    let scene = pinned("7..8 2..3 3");
    let request: serde_json::Value = serde_json::from_slice(&scene.read("request.json")).unwrap();
    assert!(request["sessionId"].as_str().unwrap().ends_with("/agent"));
    let range = &request["spans"][0]["range"];
    assert_eq!((&range["byteStart"], &range["byteEnd"]), (&json!(48), &json!(64)));
    scene.run("restore run --request request.json").exits(0).gives(numbered([7, 8, 2, 3, 3]));
    scene
        .feed("restore run --request -", scene.read("request.json"))
        .exits(0)
        .gives(numbered([7, 8, 2, 3, 3]));
}

#[test]
fn one_lost_span_withholds_all_of_them() {
    let scene = pinned("1..2 5..6");
    scene.sql("run/log.sqlite", "DELETE FROM _agent_store_log WHERE writer = 'agent' AND seq = 6");
    scene.run("restore run --request request.json").exits(1).gives("").says("agent:5..6");
}

#[test]
fn the_requests_digests_are_all_that_is_trusted() {
    let scene = pinned("2..4");
    scene.sql("run/log.sqlite", "UPDATE _agent_store_log SET content_hash = x'00'");
    scene.remove("run/manifest.json");
    scene.run("restore run --request request.json").exits(0).gives(numbered(2..=4));
    scene.remove("run/log.sqlite");
    scene.run(RESTORE).exits(0).gives(numbered(2..=4));
    scene.run("restore run --request request.json").exits(1).says("log.sqlite");
}

#[test]
fn the_byte_limit_can_be_raised() {
    let scene = Scene::new();
    let line = format!("\"{}\"\n", "x".repeat(5 << 20));
    scene.feed("record run --quiet", &line).exits(0);
    scene.write("request.json", scene.run("pin run --seq 1").exits(0).says("--max-bytes").0.stdout);
    scene.run("restore run --request request.json").exits(1).gives("").says("--max-bytes");
    scene.run("restore run --request request.json --max-bytes 6000000").exits(0).gives(&line);
}

#[test]
fn shards_are_not_put_inside_a_sealed_session() {
    let scene = Scene::signed(2);
    scene.run("pin run --seq 1 --shards run/new/../shards").exits(2).says("sealed");
    scene.run("verify run --strict").exits(0);
}

#[test]
fn a_malformed_request_names_the_field() {
    let scene = pinned("1");
    scene.write(
        "request.json",
        scene.text("request.json").replace("\"digest\": \"", "\"digest\": \"sha256:"),
    );
    scene.run(RESTORE).exits(2).says("digest");
}
