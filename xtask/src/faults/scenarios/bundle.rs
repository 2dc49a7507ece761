use anyhow::{Result, ensure};

use super::{EARLIER, Reach, Scenario, VERIFY_SIGNED, signed_session};
use crate::scene::Scene;

pub(super) const FOLDER: Scenario = Scenario {
    name: "bundle a folder",
    one_in: 1,
    prepare: signed_session,
    command: "bundle run --key key --output run.evidence",
    live_input: None,
    reaches: &[Reach::MainThread],
    is_done: |scene, _| has_everything(scene),
    recovers: |scene, _| {
        scene.must(VERIFY_SIGNED)?;
        if !scene.path("run.evidence").exists() {
            scene.must(FOLDER.command)?;
        }
        has_everything(scene)
    },
};

pub(super) const OVER_ITSELF: Scenario = Scenario {
    name: "bundle over itself, withholding",
    prepare: |scene| signed_session(scene).and_then(|()| scene.must(FOLDER.command).map(drop)),
    command: "bundle run.evidence --withhold agent:1..1 --output run.evidence --force",
    is_done: |scene, _| lacks_the_first_entry(scene),
    recovers: |scene, _| {
        has_everything(scene).or_else(|_| lacks_the_first_entry(scene))?;
        scene.must(OVER_ITSELF.command)?;
        lacks_the_first_entry(scene)
    },
    ..FOLDER
};

pub(super) const PAGE: Scenario = Scenario {
    name: "page",
    command: "page run --key key --output run.html",
    is_done: |scene, _| scene.must("verify run.html --strict --key key.pub").map(drop),
    recovers: |scene, told| {
        if !scene.path("run.html").exists() {
            scene.must(PAGE.command)?;
        }
        (PAGE.is_done)(scene, told)
    },
    ..FOLDER
};

fn has_everything(scene: &Scene<'_>) -> Result<()> {
    scene.must("verify run.evidence --strict --key key.pub")?;
    ensure!(scene.must("export run.evidence")? == EARLIER.as_bytes(), "it holds other entries");
    Ok(())
}

fn lacks_the_first_entry(scene: &Scene<'_>) -> Result<()> {
    scene.must("verify run.evidence --key key.pub")?;
    let kept = String::from_utf8(scene.must("export run.evidence --allow-withheld")?)?;
    let shown = EARLIER.lines().map(|line| kept.contains(line));
    ensure!(shown.eq([false, true]), "it holds other entries: {kept}");
    Ok(())
}
