//! One module for each command.

mod check_proof;
mod checksums;
mod completions;
mod export;
mod keygen;
mod log;
mod pin;
mod project;
mod prove;
mod receipts;
mod record;
mod restore;
mod runs;
mod seal;
mod verifier_key;
mod verify;

use anyhow::Result;

pub(crate) use self::log::parse_command;
use crate::exit::Exit;

/// Keep what an AI agent did, prove that it is unchanged, and get it back byte for byte.
#[derive(clap::Parser)]
#[command(
    name = "evidence",
    version,
    after_help = "\
Examples:
  evidence keygen ~/evidence.key
  evidence record run --seal --key ~/evidence.key -- my-agent --json
  evidence verify run --key ~/evidence.key.pub
  evidence export run > agent.jsonl

Exit status: 0 it holds, 1 the evidence fails, 2 it could not be done."
)]
pub(crate) enum Command {
    Record(record::Args),
    Seal(seal::Args),
    Verify(verify::Args),
    Export(export::Args),
    Checksums(checksums::Args),
    Project(project::Args),
    Pin(pin::Args),
    Restore(restore::Args),
    Prove(prove::Args),
    CheckProof(check_proof::Args),
    Log(log::Args),
    Receipts(receipts::Args),
    Keygen(keygen::Args),
    VerifierKey(verifier_key::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Record(args) => args.run(),
            Self::Seal(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Checksums(args) => args.run(),
            Self::Project(args) => args.run(),
            Self::Pin(args) => args.run(),
            Self::Restore(args) => args.run(),
            Self::Prove(args) => args.run(),
            Self::CheckProof(args) => args.run(),
            Self::Log(args) => args.run(),
            Self::Receipts(args) => args.run(),
            Self::Keygen(args) => args.run(),
            Self::VerifierKey(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}
