//! What goes on after a hook has returned. Nobody is watching, so it asks nothing and its failures are logged.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use agent_homes::Home;
use anyhow::{Context, Result, bail};
use audit_pack::SigningKey;
use evidence_store::{Keeper, Store};
use zeroize::Zeroizing;

use super::Args;
use crate::commands::capture::IDLE;
use crate::commands::push::Routine;
use crate::notes::read_small;

const SWEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);

pub(super) fn run(args: &Args) -> Result<()> {
    // Only `setup` makes a key that is named.
    if args.keeper.signing.key.is_some() || args.keeper.key_path()?.exists() {
        expect_usable_key(&args.keeper.key_path()?)?;
    }
    let ((keeper, _), home) = (args.keeper.open_or_create()?, args.home.load()?);
    let turn = capture_turn(args, &keeper, &home);
    // A sweep may keep a turn that the hook could not place. It logs its own failures.
    if claim_sweep(keeper.store(), turn.is_err())? {
        drop(keeper.sweep(&home, IDLE, |_, _| ()));
    }
    let routine = args.keeper.key_path().and_then(|key| Routine::read(&key));
    turn.and(routine.and_then(|it| it.map_or(Ok(()), |it| it.push_what_is_new(keeper.store()))))
}

/// Refuses a key whose passphrase would have to be asked for.
pub(crate) fn expect_usable_key(path: &Path) -> Result<()> {
    let text = Zeroizing::new(read_small(path)?);
    SigningKey::from_openssh(&*text).map(drop).with_context(|| format!("hooks cannot use {path:?}"))
}

fn capture_turn(Args { agent, job, .. }: &Args, keeper: &Keeper, home: &Home) -> Result<()> {
    let id = job.session.as_deref().with_context(|| job.problem.clone().unwrap_or_default())?;
    match (home.find(*agent, id)?, &job.claimed_path) {
        (Some(session), _) => drop(keeper.capture_turn(&session, job.cwd.as_deref())),
        (None, Some(path)) if path.metadata().is_ok_and(|it| it.len() > 0) => {
            bail!(
                "{path:?} is no session in the agent's own folders; `evidence capture FILE` can keep it"
            )
        }
        // A session that ends before its first prompt has no file.
        (None, _) => {}
    }
    Ok(())
}

/// Whether this process should sweep. Of hooks that overlap, one does.
pub(crate) fn claim_sweep(store: &Store, is_needed: bool) -> Result<bool> {
    let path = store.path().join("last-sweep");
    let claim = || -> io::Result<bool> {
        let mut marker = File::options().write(true).create(true).truncate(false).open(&path)?;
        marker.lock()?;
        let status = marker.metadata()?;
        let is_recent =
            status.len() > 0 && status.modified()?.elapsed().is_ok_and(|age| age < SWEEP_INTERVAL);
        if is_recent && !is_needed {
            return Ok(false);
        }
        marker.write_all(b"\n").map(|()| true)
    };
    claim().with_context(|| format!("cannot write {path:?}"))
}
