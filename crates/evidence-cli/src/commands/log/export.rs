use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use writer_log::{Access, ChainId, Log, VerifyOptions};

use super::chains::Selection;
use super::failure::{Fails, judge};
use super::target::Target;
use crate::exit::Exit;
use crate::output::{self, Data};
use crate::seq_range::SeqRange;

const UNWRITABLE: &str = "cannot write to standard output";

/// Write one chain's bytes to standard output, after checking that it agrees with itself
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence log export log.sqlite --stream run-7 --writer planner > planner.jsonl
  evidence log export log.sqlite --seq 10..20

A file or pipe gets the exact bytes. On a terminal, control characters are escaped.
To hold the chain against a checkpoint, use `evidence log verify`.")]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) target: Target,
    #[command(flatten)]
    selection: Selection,
    /// Only these entries, counted from 1, both ends included
    #[arg(long, value_name = "A..B")]
    seq: Option<SeqRange>,
    /// Check nothing, and give whatever can be read of a broken chain
    #[arg(long)]
    unchecked: bool,
}

impl Args {
    pub(super) fn run(&self) -> Result<Exit> {
        let mut log = self.target.open(Access::ReadOnly)?;
        let (chain, range) = (self.selection.one(&mut log)?, self.seq.unwrap_or_default());
        let mut out = Data::new();
        let written = if self.unchecked {
            output::warn("these entries are not checked, and some may be missing or altered");
            log.read(&chain, range).try_for_each(|entry| {
                out.write_all(&entry.map_err(judge)?.payload).context(UNWRITABLE)
            })
        } else {
            let range = checked_range(&mut log, &chain, range)?;
            copy_linked(&mut log, &chain, range, &mut out)
        };
        out.finish(written)?;
        Ok(Exit::Holds)
    }
}

fn checked_range(log: &mut Log, chain: &ChainId, range: SeqRange) -> Result<RangeInclusive<u64>> {
    let report = log.verify(chain, &VerifyOptions::new()).map_err(judge)?;
    if let Some(fault) = report.fault {
        bail!(Fails(format!("{chain} is broken at {fault}; --unchecked gives what is stored")));
    }
    let (first, last) = (range.first.unwrap_or(1), range.last.unwrap_or(report.entries));
    let highest = first.max(last);
    ensure!(
        highest <= report.entries,
        "there is no entry {highest}: {chain} ends at {}",
        report.entries
    );
    Ok(first..=last)
}

/// The rows are read a second time here, so their links are checked again.
fn copy_linked(
    log: &mut Log,
    chain: &ChainId,
    range: RangeInclusive<u64>,
    out: &mut Data,
) -> Result<()> {
    let mut unwritten = range.clone();
    for entry in log.read_verified(chain, range) {
        out.write_all(&entry.map_err(judge)?.payload).context(UNWRITABLE)?;
        unwritten.next();
    }
    ensure!(unwritten.is_empty(), Fails(format!("{chain} changed while it was being exported")));
    Ok(())
}
