use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evidence_digest::PrefixedSha256;
use evidence_page::{ErrorKind, RENDERING_VERSION};
use tempfile::NamedTempFile;

use super::bundle::PrepareArgs;
use crate::exit::Exit;
use crate::output::{self, Report, count};

/// Write a session as one web page that holds its bundle, with its credentials withheld
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence page 3f2a --output review.html
  evidence page run --key ~/evidence.key --output run.html
  evidence page run.evidence --withhold agent:10..12 --output shorter.html

The page opens in any browser, with no network. `evidence verify` checks both the bundle inside and what
the page shows. The file also holds what the page folds away or cuts, and detection can miss a credential:
read it with `evidence show --all --full` before you send it.")]
pub(crate) struct Args {
    /// A stored session's id, a sealed session folder, a bundle or a page
    #[arg(value_name = "TARGET")]
    target: PathBuf,
    /// The file to write, such as NAME.html
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    prepare: PrepareArgs,
    /// Report in JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let output = &self.output;
        if let Ok(existing) = output.symlink_metadata() {
            ensure!(self.force, "{output:?} already exists; --force replaces it");
            ensure!(existing.is_file(), "{output:?} is not a regular file, so it is not replaced");
        }
        let prepared = self.prepare.prepare(&self.target, output)?;
        let (contents, mut bundle) = (&prepared.contents, Vec::new());
        evidence_page::check_size(contents).map_err(with_advice)?;
        contents.write_to(&mut bundle)?;
        let html = evidence_page::render(&bundle).map_err(with_advice)?;
        publish(output, &html, self.force).with_context(|| format!("cannot write {output:?}"))?;

        let (digest, signer) =
            (PrefixedSha256::from(contents.digest()), contents.signer().fingerprint());
        if self.json {
            let mut json = prepared.to_json();
            json["path"] = output.to_string_lossy().into();
            json["bytes"] = html.len().into();
            json["session_id"] = contents.session_id().into();
            json["checkpoint_digest"] = digest.to_string().into();
            json["signed_by"] = signer.to_string().into();
            json["rendering_version"] = RENDERING_VERSION.into();
            output::print_json(&json)?;
        } else {
            let size = count(html.len(), "byte");
            let mut report = Report::of(format_args!("wrote {}: {size}", output.display()));
            prepared.describe(&mut report);
            report.line(format_args!("  session {}", contents.session_id()));
            report.line(format_args!("  signed by {signer}"));
            report.line(format_args!("  checkpoint digest: {digest}"));
            report.line("  the file holds the whole bundle, also what the page folds away or cuts");
            report.print()?;
        }
        Ok(Exit::Holds)
    }
}

fn with_advice(error: evidence_page::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::Limit => anyhow::anyhow!(
            "{error}; choose a part with --only, or send all of it with `evidence bundle`"
        ),
        _ => error.into(),
    }
}

/// The file is whole or absent.
fn publish(path: &Path, html: &str, may_replace: bool) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut file = NamedTempFile::new_in(&folder)?;
    file.write_all(html.as_bytes())?;
    file.as_file().sync_all()?;
    if may_replace { file.persist(path) } else { file.persist_noclobber(path) }?;
    if cfg!(unix) {
        std::fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
