use std::path::PathBuf;

use anyhow::Result;
use writer_log::Origin;

use crate::exit::Exit;
use crate::keys;
use crate::output::Data;

/// Print the note verifier key (vkey) with which other tools check one chain's checkpoints
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evidence verifier-key evidence.key.pub --origin \"$(head -n 1 run/checkpoints/agent.checkpoint)\"")]
pub(crate) struct Args {
    /// The OpenSSH public key
    #[arg(value_name = "PUBLIC")]
    key: PathBuf,
    /// The chain's origin, which is also the key's name
    #[arg(long)]
    origin: Origin,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let keys = keys::read_verifiers(&self.key, &self.origin)?;
        let lines: String = keys.iter().map(|key| format!("{key}\n")).collect();
        Data::new().finish_with(lines.as_bytes())?;
        Ok(Exit::Holds)
    }
}
