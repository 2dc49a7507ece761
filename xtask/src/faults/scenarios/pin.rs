use anyhow::{Result, ensure};

use super::{EARLIER, Reach, Scenario, VERIFY_SIGNED, signed_session};
use crate::scene::Scene;

/// With no session to fall back on, so that only the shards can answer.
const RESTORE: &str = "restore nowhere --shards store --request";

pub(super) const WITH_SHARDS: Scenario = Scenario {
    name: "pin with shards",
    one_in: 1,
    prepare: |scene| {
        signed_session(scene)?;
        scene.write("earlier.json", scene.must("pin run --seq 1 --shards store")?)?;
        scene.write("expected.json", scene.must("pin run --seq 1 2 --shards elsewhere")?)
    },
    // The first range is saved over its own earlier shard.
    command: "pin run --seq 1 2 --shards store",
    live_input: None,
    reaches: &[Reach::MainThread],
    is_done: |scene, told| restores(scene, &told.stdout),
    recovers: |scene, _| {
        scene.must(VERIFY_SIGNED)?;
        let first = scene.must(&format!("{RESTORE} earlier.json"))?;
        ensure!(first == b"{\"earlier\":1}\n", "an earlier shard is lost");
        let result = scene.run(&format!("{RESTORE} expected.json --json"))?.json()?;
        ensure!(!result["codes"].to_string().contains("MISMATCH"), "half a shard is in place");
        restores(scene, &scene.must(WITH_SHARDS.command)?)
    },
};

fn restores(scene: &Scene<'_>, request: &[u8]) -> Result<()> {
    ensure!(request == scene.read("expected.json")?, "the request is not whole");
    let restored = scene.must(&format!("{RESTORE} expected.json"))?;
    ensure!(restored == EARLIER.as_bytes(), "other bytes were restored");
    Ok(())
}
