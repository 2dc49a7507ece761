//! Sealing: checkpoints for a session's log, then a pack over every file.

mod earlier;

use std::path::Path;
use std::sync::Arc;

use audit_pack::{Changes, CreateOptions, Progress, SigningKey, Unlisted};
use evidence_digest::Sha256Digest;
use writer_log::{CheckpointNote, NoteSigner};

use self::earlier::Earlier;
use crate::Chain;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::folder::{CHECKPOINTS, Folder, Status, checkpoint_name};
use crate::hashing::Hashing;
use crate::log::SessionLog;
use crate::verify::chains::{self, Demands};

/// How to seal.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SealOptions {
    key: Option<Arc<SigningKey>>,
    hashing: Hashing,
}

impl SealOptions {
    /// Unsigned, on all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// Signs the pack and each checkpoint. Use a key that the agent cannot read.
    pub fn key(self, key: impl Into<Arc<SigningKey>>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// The most threads to use; 0 means one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.hashing.threads = threads;
        self
    }

    /// Hears how far the hashing of the files has come.
    pub fn progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.hashing.report_to(report);
        self
    }
}

/// What [`seal`] did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Seal {
    /// Kept somewhere else, this pins the whole folder: see [`VerifyOptions::expect`](crate::VerifyOptions::expect).
    pub pack_digest: Sha256Digest,
    /// The id in the pack: a session's own, or else the folder's name.
    pub session_id: String,
    /// How many files the pack lists.
    pub files: u64,
    /// Their total size.
    pub bytes: u64,
    /// Links, FIFOs and devices, which a pack cannot describe and a strict check will fail.
    pub skipped: Vec<Unlisted>,
    /// The chains that were checkpointed. `None` if the folder is not a recorded session.
    pub chains: Option<Vec<Chain>>,
    /// How the files differ from the earlier pack, if that could be read: the one that this one replaced,
    /// or that reopening archived.
    pub changes: Option<Changes>,
    /// Whether the earlier pack was signed and this one is not.
    pub signature_removed: bool,
    /// Whether this pack is signed, and the earlier one was not signed with the same key. If it should have
    /// been, someone else has sealed the folder since, and the key now vouches for what they left.
    pub signer_changed: bool,
}

/// Seals a folder. A recorded session has its log checked, closed and checkpointed first; any other folder
/// gets a pack and no other change.
///
/// Sealing vouches for the folder as it is now. To know that it is still what it was, [`verify`](crate::verify) first.
///
/// # Errors
/// [`ErrorKind::Busy`] while a recorder runs, [`ErrorKind::EvidenceFails`] if the log is broken or does not
/// extend the folder's earlier checkpoints, and any failure to read or write. Sealing can then be repeated.
pub fn seal(folder: impl AsRef<Path>, options: &SealOptions) -> Result<Seal> {
    let folder = Folder::existing(folder.as_ref())?;
    let session_lock = folder.manifest()?.map(|_| folder.lock_exclusive()).transpose()?;
    let chains = session_lock.as_ref().map(|_| close_session(&folder, options)).transpose()?;

    let packed = audit_pack::Folder::new(folder.root());
    let earlier = Earlier::of(&folder, chains.is_some(), options.key.as_deref())?;
    let root = folder.root().canonicalize().while_trying("open", folder.root())?;
    let name = root.file_name().map_or("session".into(), |name| name.to_string_lossy());
    let how = CreateOptions::new()
        .fallback_summary(audit_pack::Summary::new(name, "completed"))
        .threads(options.hashing.threads)
        .progress(|done| options.hashing.report(done));
    let created = packed.create(&how).map_err(Error::of_pack)?;
    let pack = created.pack;
    match &options.key {
        Some(key) => packed.write_signed_pack(&pack, key),
        None => packed.write_pack(&pack),
    }
    .map_err(Error::of_pack)?;

    Ok(Seal {
        pack_digest: pack.digest(),
        session_id: pack.summary().session_id.clone(),
        files: pack.entries().len() as u64,
        bytes: pack.entries().iter().fold(0, |sum, entry| entry.bytes.saturating_add(sum)),
        skipped: created.skipped,
        chains,
        changes: earlier.changes(&pack),
        signature_removed: earlier.was_signed && options.key.is_none(),
        signer_changed: earlier.by_another,
    })
}

/// Leaves a session ready to be packed. One that already is stays byte for byte the same.
fn close_session(folder: &Folder, options: &SealOptions) -> Result<Vec<Chain>> {
    let mut manifest = folder.session_manifest()?;
    if manifest.status == Status::Active {
        SessionLog::for_writing(folder, &manifest)?.close_to_single_file()?;
    }
    let mut findings = chains::journals_beside_log(folder)?;
    let demands = Demands::of_folder(folder, folder.current_checkpoints()?, false, &mut findings)?;
    let mut log = SessionLog::for_reading(folder, &manifest.session_id, true)?;
    let checked =
        chains::check(&mut log, &manifest, &demands, options.hashing.threads, &mut findings)?;
    Error::refuse_if_any(findings, folder.root())?;

    // First, so that from here on no recorder adds to the log without reopening it.
    let closed = (Status::Completed, checked.runs.len() as u64, checked.agent_entries);
    if (manifest.status, manifest.runs, manifest.entries) != closed {
        (manifest.status, manifest.runs, manifest.entries) = closed;
        folder.write_manifest(&manifest)?;
    }
    folder.make_folder(CHECKPOINTS)?;
    for (writer, checkpoint) in checked.computed {
        let note = match &options.key {
            Some(key) => NoteSigner::new(checkpoint.origin().as_str(), key.seed())
                .and_then(|signer| signer.sign(&checkpoint))
                .map_err(|error| Error::new(ErrorKind::InvalidInput, error))?,
            None => CheckpointNote::from(checkpoint),
        };
        folder.publish(&checkpoint_name(&writer), note.as_str().as_bytes())?;
    }
    folder.clear_scratch()?;
    Ok(checked.chains)
}
