use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use audit_pack::{EntryPath, Fingerprint};
use evidence_digest::PrefixedSha256;
use evidence_session::{Seal, SealOptions, SigningKey};
use serde_json::json;

use crate::exit::Exit;
use crate::keys::{SigningArgs, TrustArgs};
use crate::output::{self, Report, count};
use crate::progress::Bar;

/// Seal a recorded session, or any other folder, and print the pack's digest
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence seal run --key ~/evidence.key
  evidence seal run --trust old.key.pub --key new.key
  evidence seal ~/.codex/sessions

Keep the digest somewhere else, or sign: whoever can edit a folder can seal it again.")]
pub(crate) struct Args {
    /// The folder to seal
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    signing: SigningArgs,
    #[command(flatten)]
    trust: TrustArgs,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let sealer = Sealer::new(self.signing.load()?);
        let options = self.trust.load()?.into_iter().fold(sealer.options(), SealOptions::trust);
        let sealed = match sealer.seal(&self.folder, options) {
            Ok(sealed) => sealed,
            Err(error) => return Ok(self.trust.explain(&error)),
        };
        sealed.warn(&self.folder, &self.trust);
        if self.json {
            output::print_json(&to_json(&sealed))
        } else {
            sealed.describe(&self.folder).print()
        }?;
        Ok(Exit::Holds)
    }
}

pub(super) struct Sealer(Option<Arc<SigningKey>>);

impl Sealer {
    pub(super) fn new(key: Option<SigningKey>) -> Self {
        Self(key.map(Arc::new))
    }

    /// The progress bar is cleared when these are dropped.
    pub(super) fn options(&self) -> SealOptions {
        let bar = Bar::of_bytes("sealing");
        let options =
            SealOptions::new().progress(move |done| bar.show(done.bytes_done, done.bytes_total));
        self.0.iter().cloned().fold(options, SealOptions::key)
    }

    pub(super) fn seal(&self, folder: &Path, options: SealOptions) -> Result<Sealed> {
        Ok(self.sealed(evidence_session::seal(folder, &options)?))
    }

    pub(super) fn sealed(&self, seal: Seal) -> Sealed {
        Sealed { seal, signer: self.0.as_ref().map(|key| key.public_key().fingerprint()) }
    }
}

pub(super) struct Sealed {
    pub(super) seal: Seal,
    signer: Option<Fingerprint>,
}

impl Sealed {
    pub(super) fn digest(&self) -> PrefixedSha256 {
        self.seal.pack_digest.into()
    }

    pub(super) fn warn(&self, folder: &Path, trust: &TrustArgs) {
        let seal = &self.seal;
        for skipped in &seal.skipped {
            output::warn(format_args!(
                "not sealed, since a pack holds only regular files: {skipped}"
            ));
        }
        if seal.signature_removed {
            output::warn(
                "the earlier pack was signed; without --key the folder is no longer signed",
            );
        }
        if seal.signer_changed && trust.is_given() {
            output::note("this key takes over from one that you gave to --trust");
        } else if seal.signer_changed {
            output::warn(
                "the earlier pack was not signed with this key. If it should have been, someone else has \
             sealed the folder since, and the key now vouches for what they left",
            );
        }
        if seal.entries_adopted > 0 {
            output::warn(format_args!(
                "the key now signs {} that this call did not record, and that it had not signed before",
                count(seal.entries_adopted, "entry")
            ));
        }
        if seal.chains.is_none() {
            warn_if_session_lost_its_manifest(folder);
        }
        if writes_into(folder) {
            output::warn(
                "output is redirected into the folder, so that file will not match the pack",
            );
        }
    }

    pub(super) fn describe(&self, folder: &Path) -> Report {
        let Self { seal, signer } = self;
        let mut report = Report::default();
        let signed = signer.map_or("not signed".to_owned(), |signer| format!("signed by {signer}"));
        let (files, bytes) = (count(seal.files, "file"), count(seal.bytes, "byte"));
        report.line(format_args!("sealed {}: {files}, {bytes}, {signed}", folder.display()));
        for chain in seal.chains.iter().flatten() {
            report.line(format_args!(
                "  chain {}: {}",
                chain.writer,
                count(chain.entries, "entry")
            ));
        }
        match &seal.changes {
            Some(changes) if changes.is_empty() => {
                report.line("  nothing changed since the earlier pack")
            }
            Some(changes) => {
                report.line("  since the earlier pack:");
                for (what, paths) in [
                    ("added", &changes.added),
                    ("removed", &changes.removed),
                    ("changed", &changes.changed),
                ] {
                    report.list(paths.iter().map(|path| format!("    {what}: {path}")));
                }
            }
            None => {}
        }
        report.line(format_args!("pack digest: {}", self.digest()));
        report
    }
}

pub(super) fn warn_if_session_lost_its_manifest(folder: &Path) {
    if folder.join("log.sqlite").is_file() {
        output::warn(
            "log.sqlite counts only as a file, and no chain was checked: \
             the folder has no manifest.json of a recorded session",
        );
    }
}

fn writes_into(folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    let is_inside =
        |stream| Path::new(stream).canonicalize().is_ok_and(|file| file.starts_with(&folder));
    ["/dev/stdout", "/dev/stderr"].into_iter().any(is_inside)
}

fn to_json(sealed: &Sealed) -> serde_json::Value {
    let Sealed { seal, signer } = sealed;
    let paths =
        |paths: &[EntryPath]| json!(paths.iter().map(EntryPath::as_str).collect::<Vec<_>>());
    let chains = seal.chains.iter().flatten();
    json!({
        "pack_digest": sealed.digest(),
        "session_id": seal.session_id,
        "recorded_session": seal.chains.is_some(),
        "files": seal.files,
        "bytes": seal.bytes,
        "signed_by": signer.map(|signer| signer.to_string()),
        "signature_removed": seal.signature_removed,
        "signer_changed": seal.signer_changed,
        "entries_adopted": seal.entries_adopted,
        "skipped": seal.skipped.iter().map(super::verify::found_path).collect::<Vec<_>>(),
        "chains": chains
            .map(|chain| json!({"writer": chain.writer, "origin": chain.origin.as_str(), "entries": chain.entries}))
            .collect::<Vec<_>>(),
        "changes": seal.changes.as_ref().map(|changes| json!({
            "added": paths(&changes.added),
            "removed": paths(&changes.removed),
            "changed": paths(&changes.changed),
        })),
    })
}
