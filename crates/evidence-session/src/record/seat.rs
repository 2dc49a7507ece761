//! A recorder's place in a folder: the session created or reopened, and the locks that keep it there.

use std::path::Path;

use jiff::Timestamp;

use super::RecordOptions;
use crate::account::{Account, Event, FileStart, Start};
use crate::error::{Error, ErrorKind, Result};
use crate::folder::{Folder, LOG, Lock, MANIFEST, Manifest, PACK, Status};
use crate::log::SessionLog;
use crate::verify::{self, Purpose, VerifyOptions};

/// Several recorders may reopen a session at once, and all but one find it open on a later round.
const REOPEN_ROUNDS: usize = 10;

#[derive(Debug)]
pub(super) struct Seat {
    folder: Folder,
    pub(super) session_id: String,
    pub(super) log: SessionLog,
    pub(super) account: Account,
    // Dropped after the log, so that no seal finds it still open.
    _locks: [Lock; 2],
}

impl Seat {
    pub(super) fn take(root: &Path, options: &RecordOptions) -> Result<Self> {
        if options.writer.is_recorder() {
            let problem = "the writer recorder is reserved for the account of each run";
            return Err(Error::new(ErrorKind::InvalidInput, problem));
        }
        let folder = Folder::create(root)?;
        let shared = enter(&folder, options.reopen)?;
        let writer = folder.lock_writer(&options.writer)?;

        let _bookkeeping = folder.lock_bookkeeping()?;
        let manifest = match folder.manifest()? {
            Some(manifest) => manifest,
            None => {
                let manifest = Manifest::of_new_session()?;
                folder.write_manifest(&manifest)?;
                manifest
            }
        };
        let mut log = SessionLog::for_writing(&folder, &manifest)?;
        let mut account = Account::default();
        log.catch_up(&mut account)?;
        let lengths = log.lengths_of(account.writers().chain([&options.writer]))?;
        let mut findings = account.findings(&lengths);
        findings.extend(account.unclaimed(&lengths));
        findings.extend(manifest.disagreement(account.runs.len() as u64, None));
        Error::refuse_if_any(findings, root)?;
        Ok(Self { folder, session_id: manifest.session_id, log, account, _locks: [writer, shared] })
    }

    /// Numbers a run and commits its first entry.
    pub(super) fn start_run(
        &mut self,
        options: &RecordOptions,
        file: Option<FileStart>,
    ) -> Result<Start> {
        let _bookkeeping = self.folder.lock_bookkeeping()?;
        self.log.catch_up(&mut self.account)?;
        let lengths = self.log.lengths_of([&options.writer].into_iter())?;
        let start = Start {
            run: self.account.next_run(),
            at: Timestamp::now(),
            writer: options.writer.clone(),
            dialect: options.dialect.to_string(),
            after_seq: lengths.of(&options.writer),
            file,
        };
        self.log.append(&start.writer, std::iter::empty(), Some(&Event::Started(start.clone())))?;
        self.write_counts()?;
        Ok(start)
    }

    pub(super) fn leave(mut self) -> Result<()> {
        let _bookkeeping = self.folder.lock_bookkeeping()?;
        self.write_counts()?;
        self.log.close()
    }

    /// Counts only ever go up, so that they keep telling on a log that has lost entries.
    fn write_counts(&mut self) -> Result<()> {
        self.log.catch_up(&mut self.account)?;
        let lengths = self.log.lengths_of(self.account.writers())?;
        let mut manifest = self.folder.session_manifest()?;
        manifest.runs = manifest.runs.max(self.account.runs.len() as u64);
        manifest.entries = manifest.entries.max(lengths.of_agents());
        self.folder.write_manifest(&manifest)
    }
}

/// Returns holding the folder's shared lock, with the folder not sealed.
fn enter(folder: &Folder, may_reopen: bool) -> Result<Lock> {
    let mut rounds = 0;
    loop {
        let shared = folder.lock_shared()?;
        if !is_sealed(folder)? {
            return Ok(shared);
        }
        if !may_reopen {
            return Err(Error::at(ErrorKind::Sealed, folder.root(), "is sealed"));
        }
        drop(shared);
        rounds += 1;
        match folder.lock_exclusive() {
            Ok(_exclusive) if is_sealed(folder)? => reopen(folder)?,
            Err(error) if error.kind() != ErrorKind::Busy || rounds >= REOPEN_ROUNDS => {
                return Err(error);
            }
            _ => {}
        }
    }
}

/// A seal or a reopening that was cut short counts as sealed. Refuses a folder that is something else.
fn is_sealed(folder: &Folder) -> Result<bool> {
    // Looked for first: another recorder that is creating the session writes the manifest before these.
    let checkpoints =
        folder.current_checkpoints()?.into_iter().chain(folder.earlier_checkpoints()?);
    let mut foreign = checkpoints.last().map(|file| file.name);
    for name in [PACK, LOG, MANIFEST] {
        foreign = folder.has(name)?.then(|| name.to_owned()).or(foreign);
    }
    match (folder.manifest()?, foreign) {
        (Some(manifest), _) => Ok(manifest.status == Status::Completed || folder.has(PACK)?),
        (None, None) => Ok(false),
        (None, Some(name)) => {
            let problem = format!(
                "is not a recorded session, and already has a {name}: record to another folder"
            );
            Err(Error::at(ErrorKind::NotASession, folder.root(), problem))
        }
    }
}

fn reopen(folder: &Folder) -> Result<()> {
    let verdict = verify::examine(folder, &VerifyOptions::new(), Purpose::Verdict)?.0;
    Error::refuse_if_any(verdict.findings, folder.root())?;
    folder.archive_seal()?;
    let mut manifest = folder.session_manifest()?;
    manifest.status = Status::Active;
    folder.write_manifest(&manifest)
}
