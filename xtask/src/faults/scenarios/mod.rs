//! The commands that are tried, and what must hold after each.

mod pin;
mod receipts;
mod record;
mod seal;

use anyhow::{Result, ensure};

use super::attempt::{Attempt, Reach};
use crate::scene::Scene;

type Check = fn(&Scene<'_>, &Attempt) -> Result<()>;

pub(super) struct Scenario {
    pub(super) name: &'static str,
    pub(super) prepare: fn(&Scene<'_>) -> Result<()>,
    pub(super) command: &'static str,
    pub(super) live_input: &'static str,
    pub(super) reaches: &'static [Reach],
    /// After exit 0: all of the work was done.
    pub(super) is_done: Check,
    /// After any other end: nothing acknowledged is lost, nothing half-written passes as whole, and
    /// running the command again succeeds.
    pub(super) recovers: Check,
}

pub(super) const SCENARIOS: [Scenario; 12] = [
    record::LIVE,
    record::GROWN_FILE,
    record::LONG_FILE,
    record::REOPEN,
    seal::SESSION,
    seal::AFTER_A_CRASH,
    seal::FOLDER_AGAIN,
    pin::WITH_SHARDS,
    receipts::MIGRATE,
    receipts::MIGRATE_BATCH,
    receipts::ROLLBACK,
    receipts::ROLLBACK_BATCH,
];

const EARLIER: &str = "{\"earlier\":1}\n{\"earlier\":2}\n";
const VERIFY_SIGNED: &str = "verify run --strict --key key.pub";

fn signed_session(scene: &Scene<'_>) -> Result<()> {
    scene.must("keygen key")?;
    scene.feed("record run --seal --key key", EARLIER)?.success().map(drop)
}

fn export(scene: &Scene<'_>) -> Result<String> {
    Ok(String::from_utf8(scene.must("export run")?)?)
}

fn exports(scene: &Scene<'_>, expected: &str) -> Result<()> {
    let found = export(scene)?;
    let (has, wants) = (found.len(), expected.len());
    ensure!(
        found == expected,
        "the export has {has} bytes, not the {wants} expected: {found:.200?}"
    );
    Ok(())
}
