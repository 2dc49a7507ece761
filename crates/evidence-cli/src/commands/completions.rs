use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::output::Data;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evidence completions bash > ~/.local/share/bash-completion/completions/evidence")]
pub(crate) struct Args {
    /// The shell to complete in
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        // Into memory first: the generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut super::Command::command(),
            "evidence",
            &mut script,
        );
        Data::new().finish_with(&script)?;
        Ok(Exit::Holds)
    }
}
