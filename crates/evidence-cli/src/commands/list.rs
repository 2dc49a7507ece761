use anyhow::{Result, bail};

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        bail!("this command is not built yet")
    }
}
