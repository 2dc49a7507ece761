mod check;
mod verdict;

use std::path::PathBuf;

use anyhow::Result;
use writer_log::{Access, ErrorKind};

use self::check::Anchors;
use self::verdict::Verdict;
use super::chains::Selection;
use super::{DEFAULT_PREFIX, Fails, Target};
use crate::exit::Exit;
use crate::output;

/// Check the chains, and that they extend checkpoints; write nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence log verify log.sqlite --since monday.checkpoint --since tuesday.checkpoint
  evidence log verify postgres://auditor@db.example.com/evidence --stream run-7 --key evidence.key.pub

With neither --since nor --key, a log is only shown to agree with itself.
Exit status: 0 verified, 1 the evidence fails, 2 could not be checked.")]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) target: Target,
    #[command(flatten)]
    selection: Selection,
    /// Require the log to extend this checkpoint, kept elsewhere; may be repeated
    #[arg(long, value_name = "CHECKPOINT")]
    since: Vec<PathBuf>,
    /// Require this public key's signature on each --since, and on a checkpoint of every chain
    #[arg(long, value_name = "PUBLIC")]
    key: Option<PathBuf>,
    /// The log's own name, as it was given to `evidence log checkpoint`
    #[arg(long, default_value = DEFAULT_PREFIX)]
    prefix: String,
    /// Fail on entries that no checkpoint covers
    #[arg(long)]
    strict: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(&self) -> Result<Exit> {
        let anchors = Anchors::read(&self.prefix, &self.since, self.key.as_deref())?;
        let is_damage = |error: &anyhow::Error| {
            error.downcast_ref().map(writer_log::Error::kind) == Some(ErrorKind::Damaged)
        };
        let checked = match self.target.open(Access::ReadOnly) {
            Ok(mut log) => check::log(&mut log, &self.selection, &anchors),
            // Any file is "not a log". That is a failure only if something says that it should be one.
            Err(error) if is_damage(&error) && !anchors.is_empty() => Ok(Verdict::failing(error)),
            Err(error) => Err(error),
        };
        let mut verdict =
            checked.or_else(|error| error.downcast::<Fails>().map(Verdict::failing))?;
        if self.strict {
            verdict.require_cover();
        }
        if self.json {
            output::print_json(&verdict.to_json())
        } else {
            verdict.describe(&self.target).print()
        }?;
        Ok(Exit::holds_if(verdict.is_verified()))
    }
}
