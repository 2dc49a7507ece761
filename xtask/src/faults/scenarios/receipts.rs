use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Reach, Scenario, Told};
use crate::files;
use crate::scene::Scene;

const RECORD: &str = "leanctx-v4-task-receipt-migration.json";

pub(super) const MIGRATE: Scenario = Scenario {
    name: "migrate",
    one_in: 1,
    prepare: |scene| copy_tasks(scene, 1),
    command: "receipts migrate tasks",
    live_input: None,
    reaches: &[Reach::EveryThread],
    is_done: all_have_records,
    recovers: |scene, told| {
        count_whole_records(scene)?;
        scene.must(MIGRATE.command)?;
        all_have_records(scene, told)
    },
};

pub(super) const MIGRATE_BATCH: Scenario = Scenario {
    name: "migrate a batch",
    prepare: |scene| copy_tasks(scene, 5),
    command: "receipts migrate tasks --threads 2",
    ..MIGRATE
};

pub(super) const ROLLBACK: Scenario = Scenario {
    name: "rollback",
    one_in: 1,
    prepare: |scene| migrated_tasks(scene, 1),
    command: "receipts rollback tasks",
    live_input: None,
    reaches: &[Reach::EveryThread],
    is_done: none_has_a_record,
    recovers: |scene, told| {
        count_whole_records(scene)?;
        // As in lean-ctx, there being no record is an error, also where the first attempt removed it.
        let report = scene.run("receipts rollback tasks --json")?.json()?;
        for folder in report["folders"].as_array().context("no folders are listed")? {
            let is_done =
                folder["status"] == "rolled_back" || folder["error"]["kind"] == "no_record";
            ensure!(is_done, "{folder}");
        }
        none_has_a_record(scene, told)
    },
};

pub(super) const ROLLBACK_BATCH: Scenario = Scenario {
    name: "rollback of a batch",
    prepare: |scene| migrated_tasks(scene, 5),
    command: "receipts rollback tasks --threads 2",
    ..ROLLBACK
};

fn originals() -> PathBuf {
    files::workspace_root().join("fixtures/receipt-migration/folders")
}

fn copy_tasks(scene: &Scene<'_>, count: usize) -> Result<()> {
    let copy =
        |task: &PathBuf| files::copy_tree(task, &scene.path("tasks").join(files::name(task)));
    files::list(&originals())?.iter().take(count).try_for_each(copy)
}

fn migrated_tasks(scene: &Scene<'_>, count: usize) -> Result<()> {
    copy_tasks(scene, count)?;
    scene.must(MIGRATE.command).map(drop)
}

/// Fails if a source has changed, or a record is anything but the expected one.
fn count_whole_records(scene: &Scene<'_>) -> Result<usize> {
    let same = |a: &Path, b: &Path| anyhow::Ok(files::read(a)? == files::read(b)?);
    let mut records = 0;
    for task in files::list(&scene.path("tasks"))? {
        for source in files::list(&originals().join(files::name(&task)))? {
            ensure!(same(&source, &task.join(files::name(&source)))?, "{source:?} changed");
        }
        let record = task.join(RECORD);
        if record.exists() {
            ensure!(same(&record, &task.join("expected-record.json"))?, "{record:?} is not whole");
            records += 1;
        }
    }
    Ok(records)
}

fn all_have_records(scene: &Scene<'_>, _: &Told) -> Result<()> {
    let tasks = files::list(&scene.path("tasks"))?.len();
    ensure!(count_whole_records(scene)? == tasks, "a record is missing");
    Ok(())
}

fn none_has_a_record(scene: &Scene<'_>, _: &Told) -> Result<()> {
    ensure!(count_whole_records(scene)? == 0, "a record is left");
    Ok(())
}
