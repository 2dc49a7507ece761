use std::path::PathBuf;

use anyhow::Result;
use audit_pack::Folder;

use crate::exit::Exit;
use crate::output::Data;

/// Print a folder's pack as `sha256sum` lines; this checks nothing itself
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evidence checksums run | (cd run && sha256sum -c --strict)")]
pub(crate) struct Args {
    /// The sealed folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Use this pack in place of the folder's own
    #[arg(long, value_name = "FILE")]
    pack: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let folder = self.pack.into_iter().fold(Folder::new(self.folder), Folder::pack_at);
        Data::new().finish_with(folder.read_pack()?.parse()?.checksums().as_bytes())?;
        Ok(Exit::Holds)
    }
}
