use anyhow::{Result, ensure};

use super::{Attempt, EARLIER, Reach, Scenario, VERIFY_SIGNED, export, exports, signed_session};
use crate::scene::Scene;

const LINES: &str = "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n";
const AGAIN: &str = "{\"again\":true}\n";

pub(super) const LIVE: Scenario = Scenario {
    name: "record",
    prepare: |_| Ok(()),
    command: "record run",
    live_input: LINES,
    reaches: &[Reach::MainThread, Reach::WriteAheadLog],
    is_done: |scene, attempt| {
        ensure!(attempt.stdout == LINES.as_bytes(), "the input was not passed on");
        seals_as(scene, LINES)
    },
    recovers: |scene, attempt| {
        // With no run begun there is nothing to export, which is trouble and not failure.
        let kept = match scene.run("export run")? {
            ran if ran.code() == Some(2) => String::new(),
            ran => String::from_utf8(ran.success()?)?,
        };
        is_between(&attempt.acknowledged, &kept, LINES)?;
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
    prepare: |scene| grow_recorded_file(scene, LINES),
    command: "record run --input transcript",
    live_input: "",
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
    prepare: |scene| {
        grow_recorded_file(scene, &(0..17_000).map(|n| format!("{n}\n")).collect::<String>())
    },
    reaches: &[Reach::WriteAheadLog],
    ..GROWN_FILE
};

pub(super) const REOPEN: Scenario = Scenario {
    name: "record, reopening and sealing",
    prepare: |scene| {
        signed_session(scene)?;
        scene.write("first.checkpoint", scene.read("run/checkpoints/agent.checkpoint")?)?;
        scene.write("first.json", scene.read("run/derived/audit-pack.json")?)?;
        scene.write("first.json.sig", scene.read("run/derived/audit-pack.json.sig")?)?;
        scene.write("transcript", LINES)
    },
    command: "record run --input transcript --reopen --seal --key key",
    live_input: "",
    reaches: &[Reach::MainThread],
    is_done: is_sealed_again,
    recovers: |scene, attempt| {
        let (kept, whole) = (export(scene)?, format!("{EARLIER}{LINES}"));
        is_between(EARLIER, &kept, &whole)?;
        if scene.run(VERIFY_SIGNED)?.code() == Some(0) {
            ensure!(kept == EARLIER || kept == whole, "half a run verifies");
        }
        scene.must(REOPEN.command)?;
        is_sealed_again(scene, attempt)
    },
};

fn grow_recorded_file(scene: &Scene<'_>, more: &str) -> Result<()> {
    scene.write("transcript", EARLIER)?;
    scene.must(GROWN_FILE.command)?;
    scene.write("transcript", format!("{EARLIER}{more}"))
}

fn transcript(scene: &Scene<'_>) -> Result<String> {
    Ok(String::from_utf8(scene.read("transcript")?)?)
}

fn is_between(least: &str, kept: &str, most: &str) -> Result<()> {
    ensure!(kept.starts_with(least), "acknowledged lines are lost: {kept:.200?}");
    ensure!(most.starts_with(kept), "the log has what was never sent: {kept:.200?}");
    ensure!(kept.is_empty() || kept.ends_with('\n'), "the log ends in half a line");
    Ok(())
}

fn seals_as(scene: &Scene<'_>, expected: &str) -> Result<()> {
    scene.must("seal run")?;
    scene.must("verify run --strict")?;
    exports(scene, expected)
}

fn is_sealed_again(scene: &Scene<'_>, _: &Attempt) -> Result<()> {
    scene.must(&format!("{VERIFY_SIGNED} --since first.checkpoint"))?;
    for (first, archived) in [
        ("first.json", "audit-pack.json"),
        ("first.json.sig", "audit-pack.json.sig"),
        ("first.checkpoint", "checkpoints/agent.checkpoint"),
    ] {
        let is_kept = scene.read(first)? == scene.read(&format!("run/seals/1/{archived}"))?;
        ensure!(is_kept, "the first seal's {archived} is lost");
    }
    exports(scene, &format!("{EARLIER}{LINES}"))
}
