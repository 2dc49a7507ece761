//! Time stamps over the ledger's checkpoints. The store keeps them, and knows nothing of their format.

use evidence_bundle::CheckpointNote;
use evidence_digest::Sha256Digest;

use crate::error::{Error, ErrorKind, Result};
use crate::layout::TIMESTAMPS;
use crate::{Store, files};

/// An RFC 3161 response, and the checkpoint of the ledger that it claims to be over.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timestamp {
    /// The ledger extends it. It covers the entries up to its size, so a session whose
    /// [`turn`](crate::SessionVerdict::turn) has a larger `seq` is not covered as it is now.
    pub checkpoint: CheckpointNote,
    /// It says nothing until it is checked against a trusted root and the SHA-256 of that note.
    pub response: Vec<u8>,
}

impl Store {
    /// Keeps a time stamp over a note that [`checkpoint`](Self::checkpoint) gave. It needs no key.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the ledger does not extend the note, or a failed write.
    pub fn add_timestamp(&self, checkpoint: &CheckpointNote, response: &[u8]) -> Result<()> {
        if let Some(conflict) =
            self.ledger.read(|state, _| state.conflict_with(checkpoint.unverified()))?
        {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format_args!("the checkpoint {conflict}"),
            ));
        }
        let (folder, note) = (self.layout.join(TIMESTAMPS), checkpoint.as_str().as_bytes());
        let name = format!(
            "{}-{:.16}",
            checkpoint.unverified().size(),
            Sha256Digest::of(note).to_string()
        );
        let _alone = self.layout.lock(TIMESTAMPS)?;
        files::publish(&folder.join(format!("{name}.checkpoint")), note)?;
        let name = format!("{name}.{:.16}.tsr", Sha256Digest::of(response).to_string());
        files::publish(&folder.join(name), response)
    }

    /// The time stamps over checkpoints that the ledger extends, smallest checkpoint first. Any other
    /// fails [`verify`](Self::verify).
    ///
    /// # Errors
    /// A failed read, or a ledger that fails its check.
    pub fn timestamps(&self) -> Result<Vec<Timestamp>> {
        let (folder, mut stamped) = (self.layout.join(TIMESTAMPS), self.stamped_checkpoints()?);
        self.ledger.read(|state, _| {
            stamped.retain(|(_, it)| state.conflict_with(it.unverified()).is_none())
        })?;
        let (mut names, mut stamps) = (files::names(&folder)?, Vec::new());
        names.sort();
        for (start, checkpoint) in stamped {
            for name in names.iter().filter(|it| it.starts_with(&start) && it.ends_with(".tsr")) {
                let response = files::read(&folder.join(name))?.unwrap_or_default();
                stamps.push(Timestamp { checkpoint: checkpoint.clone(), response });
            }
        }
        Ok(stamps)
    }

    /// Each with what the names of its responses start with.
    pub(crate) fn stamped_checkpoints(&self) -> Result<Vec<(String, CheckpointNote)>> {
        let (folder, mut notes) = (self.layout.join(TIMESTAMPS), Vec::new());
        for name in files::names(&folder)? {
            let Some(start) = name.strip_suffix("checkpoint") else { continue };
            let note =
                CheckpointNote::parse(&files::read(&folder.join(&name))?.unwrap_or_default());
            let malformed =
                |why| Error::fails(format_args!("{TIMESTAMPS}/{name} is malformed: {why}"));
            notes.push((start.to_owned(), note.map_err(malformed)?));
        }
        notes.sort_by_key(|(start, note)| (note.unverified().size(), start.clone()));
        Ok(notes)
    }
}
