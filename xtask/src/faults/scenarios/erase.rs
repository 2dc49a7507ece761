use anyhow::{Result, ensure};

use super::store::{self, SECRET, SESSION, STORE, count, transcript};
use super::{Reach, Scenario};
use crate::faults::disk::Disk;
use crate::scene::Scene;

pub(super) const PIECES_OF_OPEN: Scenario = Scenario {
    name: "erase pieces of an open session",
    one_in: 1,
    prepare: store::open_session,
    command: "erase chat-1 --withhold agent:2..2 --yes",
    live_input: None,
    reaches: &[Reach::MainThread],
    is_done: |scene, _| is_erased(scene, false),
    recovers: |scene, _| finishes(scene, PIECES_OF_OPEN.command, false),
};

pub(super) const PIECES_OF_CLOSED: Scenario = Scenario {
    name: "erase pieces of a closed session",
    prepare: store::closed_session,
    ..PIECES_OF_OPEN
};

pub(super) const WHOLE: Scenario = Scenario {
    name: "erase a whole session",
    command: "erase chat-1 --whole --yes",
    is_done: |scene, _| is_erased(scene, true),
    recovers: |scene, _| finishes(scene, WHOLE.command, true),
    ..PIECES_OF_OPEN
};

/// The next capture finishes an erasure that the ledger has. One that it lacks has taken nothing.
fn finishes(scene: &Scene<'_>, command: &str, whole: bool) -> Result<()> {
    let is_on_record = store::verify(scene, "")?.iter().any(|session| session["erasures"] != 0);
    scene.must("capture")?;
    if !is_on_record {
        store::holds(scene, &transcript(1))?;
        scene.must(command)?;
    }
    is_erased(scene, whole)
}

/// For good, though the agent's file still has it and goes on.
fn is_erased(scene: &Scene<'_>, whole: bool) -> Result<()> {
    is_in_no_file(scene)?;
    ensure!(count(scene, "staged") == 0, "something is left in staged/");
    store::agent_writes(scene, 2)?;
    scene.must("capture")?;
    let sessions = store::verify(scene, "--strict")?;
    let erased = sessions.iter().filter(|it| it["erased"] == whole && it["erasures"] == 1);
    ensure!(erased.count() == 1, "the erasure is not on record once: {sessions:?}");
    let kept = String::from_utf8(scene.must(&format!("show {SESSION}"))?)?;
    ensure!(kept.contains("go on"), "the next turn is not kept: {kept}");
    is_in_no_file(scene)
}

fn is_in_no_file(scene: &Scene<'_>) -> Result<()> {
    for (path, bytes) in Disk::read(&scene.path(STORE))?.tree() {
        let bytes = bytes.map(|bytes| zstd::decode_all(&*bytes).unwrap_or(bytes));
        let is_there = String::from_utf8_lossy(&bytes.unwrap_or_default()).contains(SECRET);
        ensure!(!is_there, "what was erased is still in {path:?}");
    }
    Ok(())
}
