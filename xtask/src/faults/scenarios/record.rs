use anyhow::{Result, ensure};

use super::{EARLIER, LiveInput, Reach, Scenario, export, exported_if_any, exports, is_between};
use crate::scene::Scene;

const LINES: &str = "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n";
const AGAIN: &str = "{\"again\":true}\n";

pub(super) const LIVE: Scenario = Scenario {
    name: "record",
    one_in: 2,
    prepare: |_| Ok(()),
    command: "record run",
    live_input: Some(LiveInput { lines: LINES, stored: export }),
    reaches: &[Reach::MainThread, Reach::WriteAheadLog],
    is_done: |scene, told| {
        ensure!(told.stdout == LINES.as_bytes(), "the input was not passed on");
        seals_as(scene, LINES)
    },
    recovers: |scene, told| {
        let kept = exported_if_any(scene, "run")?;
        is_between(&told.acknowledged, &kept, LINES)?;
        scene.run("verify run")?.exits(2)?;
        scene.feed("record run", AGAIN)?.success()?;
        seals_as(scene, &format!("{kept}{AGAIN}"))?;
        let verdict = scene.run("verify run --json")?.json()?;
        let closed = verdict["runs"][1].is_object() && verdict["runs"][0]["interrupted"] == false;
        ensure!(!closed || kept == LINES, "a run that lost lines shows as closed");
        Ok(())
    },
};

pub(super) const GROWN_FILE: Scenario = Scenario {
    name: "record a grown file",
    one_in: 1,
    prepare: |scene| grow_recorded_file(scene, LINES),
    command: "record run --input transcript",
    live_input: None,
    reaches: &[Reach::MainThread],
    is_done: |scene, _| seals_as(scene, &transcript(scene)?),
    recovers: |scene, _| {
        is_between(EARLIER, &export(scene)?, &transcript(scene)?)?;
        scene.must(GROWN_FILE.command)?;
        seals_as(scene, &transcript(scene)?)
    },
};

/// Enough lines for several commits.
pub(super) const LONG_FILE: Scenario = Scenario {
    name: "record a long file",
    one_in: 100,
    prepare: |scene| {
        grow_recorded_file(scene, &(0..17_000).map(|n| format!("{n}\n")).collect::<String>())
    },
    reaches: &[Reach::WriteAheadLog],
    ..GROWN_FILE
};

fn grow_recorded_file(scene: &Scene<'_>, more: &str) -> Result<()> {
    scene.write("transcript", EARLIER)?;
    scene.must(GROWN_FILE.command)?;
    scene.write("transcript", format!("{EARLIER}{more}"))
}

fn transcript(scene: &Scene<'_>) -> Result<String> {
    Ok(String::from_utf8(scene.read("transcript")?)?)
}

fn seals_as(scene: &Scene<'_>, expected: &str) -> Result<()> {
    scene.must("seal run")?;
    scene.must("verify run --strict")?;
    exports(scene, expected)
}
