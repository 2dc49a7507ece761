use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::exit::Exit;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evidence man ~/.local/share/man/man1")]
pub(crate) struct Args {
    /// The folder to write them to, which is created if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(super::Command::command(), &self.folder))
            .with_context(|| format!("cannot write to {:?}", self.folder))?;
        Ok(Exit::Holds)
    }
}
