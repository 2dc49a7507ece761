//! `list`.

use serde_json::json;

use super::{DISCOUNT, column, fixture, json_lines, recorded, with};
use crate::scene::Scene;

fn three_days() -> Scene {
    let scene = with(&[DISCOUNT]);
    scene.write("codex.jsonl", fixture("codex-rollout.jsonl").replace("2026-03-09", "2026-03-10"));
    scene.write("pi.jsonl", fixture("pi-session.jsonl").replace("2026-03-09", "2026-03-08"));
    scene
}

#[test]
fn the_rows() {
    insta::assert_snapshot!("table", three_days().run("list .").exits(0).said());
    insta::assert_snapshot!("json", three_days().run("list codex.jsonl --json").exits(0).stdout());
}

#[test]
fn the_filters() {
    let scene = three_days();
    for (flags, agents) in [
        ("--agent pi,codex", json!(["codex", "pi"])),
        ("--folder /home/dev/api", json!(["codex"])),
        ("--folder /home/dev/ap", json!([])),
        ("--folder /home --agent pi", json!(["pi"])),
        ("--folder checkout", json!(["claude-code"])),
        ("--since 2026-03-09", json!(["codex", "claude-code"])),
        ("--until 2026-03-09", json!(["claude-code", "pi"])),
        ("--until 2026-03-09T14:00", json!(["pi"])),
        ("--since 2026-03-09T16:04:00+02:00 --until 2026-03-09", json!(["claude-code"])),
        ("--since 36500d --agent pi", json!(["pi"])),
        ("--until 36500d", json!([])),
    ] {
        let rows = json_lines(scene.run(&format!("list . --json {flags}")).exits(0));
        assert_eq!(column(&rows, "agent"), agents, "{flags}");
    }
    scene.run("list . --since soon").exits(2).says("such as 7d");
    scene.run("list . --agent clod").exits(2).says("claude-code");
}

#[test]
fn a_session_that_fails_is_named_and_the_rest_are_listed() {
    let scene = recorded();
    scene.copy("run", "all/good");
    scene.copy("run", "all/bad");
    scene.append("all/bad/manifest.json", " ");
    let rows = json_lines(scene.run("list all --json --key key.pub").exits(1).says("all/bad"));
    assert_eq!(column(&rows, "path"), json!(["all/good"]));
    assert_eq!(column(&rows, "evidence"), json!(["verified"]));
}
