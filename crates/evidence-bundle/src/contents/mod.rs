//! What a bundle holds, once it is checked or newly signed.

mod data;
mod entries;
mod facts;
mod write;

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::sync::Arc;

use audit_pack::PublicKey;
use evidence_digest::Sha256Digest;
use writer_log::{Checkpoint, CheckpointNote};

pub(crate) use self::data::{DataReader, Place};
pub use self::entries::{Entries, Entry, Gap};
pub use self::facts::Facts;
use crate::Writer;
use crate::error::{Error, ErrorKind, Result};
use crate::format::growth::Growth;
use crate::format::table::{Chain, Table};
use crate::format::{self, MAX_TIMESTAMPS};

/// A session's signed entries: from a [`Verdict`](crate::Verdict) that holds, or from a
/// [`Draft`](crate::Draft).
///
/// The entries stay in their files, and are read when asked for. Only bytes that were checked are ever
/// given: if a file has changed since, reading fails. Changing this value changes no file until it is
/// saved. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct Contents {
    pub(crate) note: CheckpointNote,
    pub(crate) signer: PublicKey,
    pub(crate) table: Arc<Table>,
    pub(crate) places: Arc<BTreeMap<Writer, Place>>,
    pub(crate) timestamps: Vec<Vec<u8>>,
}

/// How far a source agrees with what was recorded from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// The bytes of the entries that the source starts with.
    pub same_bytes: u64,
    /// The first entry that the source lacks or has otherwise. `None` if it has them all.
    pub first_different: Option<u64>,
}

impl Contents {
    /// The session's id: a letter or digit, then up to 127 of those and `._-`.
    #[must_use]
    pub fn session_id(&self) -> &str {
        format::session_id(self.checkpoint()).unwrap_or_default()
    }

    /// What was signed. Its size counts pieces, not entries.
    #[must_use]
    pub fn checkpoint(&self) -> &Checkpoint {
        self.note.unverified()
    }

    /// The member `checkpoint`.
    #[must_use]
    pub fn note(&self) -> &CheckpointNote {
        &self.note
    }

    /// The SHA-256 of the member `checkpoint`, for [`expect`](crate::VerifyOptions::expect) and for time
    /// stamps. Withholding does not change it.
    #[must_use]
    pub fn digest(&self) -> Sha256Digest {
        Sha256Digest::of(self.note.as_str().as_bytes())
    }

    /// The key that signed.
    #[must_use]
    pub fn signer(&self) -> &PublicKey {
        &self.signer
    }

    /// The writers, sorted. Each has at least one entry.
    pub fn writers(&self) -> impl Iterator<Item = &Writer> {
        self.table.chains.keys()
    }

    /// The number of a writer's entries, shown or not.
    #[must_use]
    pub fn entry_count(&self, writer: &Writer) -> u64 {
        self.table.chains.get(writer).map_or(0, |chain| chain.entries().count() as u64)
    }

    /// The bytes that were recorded for a writer, shown or not.
    #[must_use]
    pub fn recorded_bytes(&self, writer: &Writer) -> u64 {
        let pieces = self.table.chains.get(writer).into_iter().flat_map(|chain| &chain.pieces);
        pieces.map(|piece| piece.length()).sum()
    }

    /// Everything that is withheld, by writer and entry. It reads no file.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let chains = self.table.chains.iter().filter(|(_, chain)| !chain.commitments.is_empty());
        chains.flat_map(|(writer, chain)| {
            (1..).zip(chain.entries()).flat_map(|(seq, pieces)| entries::gaps(writer, seq, pieces))
        })
    }

    /// Every entry, writer by writer, in one pass.
    pub fn entries(&self) -> Entries {
        Entries::new(self, self.writers().cloned().collect())
    }

    /// One writer's entries. In a packed bundle, each call also unpacks what comes before them.
    pub fn entries_of(&self, writer: &Writer) -> Entries {
        Entries::new(self, self.writers().filter(|&known| known == writer).cloned().collect())
    }

    /// Compares `source` with a writer's entries, from number `first` on. What is withheld is compared
    /// by length alone. If all agree, `source` is left just after them, at what is new.
    ///
    /// # Errors
    /// A failed read of either.
    pub fn compare(
        &self,
        writer: &Writer,
        first: u64,
        mut source: impl BufRead,
    ) -> Result<Comparison> {
        let (mut same_bytes, mut theirs) = (0, Vec::new());
        for entry in self.entries_of(writer) {
            let entry = entry?;
            if entry.seq() < first {
                continue;
            }
            theirs.clear();
            let read = (&mut source).take(entry.recorded_bytes()).read_to_end(&mut theirs);
            read.map_err(|error| Error::io("read the source", error))?;
            if !entry.matches(&theirs) {
                return Ok(Comparison { same_bytes, first_different: Some(entry.seq()) });
            }
            same_bytes += entry.recorded_bytes();
        }
        Ok(Comparison { same_bytes, first_different: None })
    }

    /// Whether this is at `earlier`, or extends it. It reads everything again, which
    /// [`since`](crate::VerifyOptions::since) does not.
    ///
    /// # Errors
    /// A failed read.
    pub fn extends(&self, earlier: &Checkpoint) -> Result<bool> {
        Ok(self.extends_each([earlier])? == [true])
    }

    /// [`extends`](Self::extends) for each of many, in one pass.
    ///
    /// # Errors
    /// A failed read.
    pub fn extends_each<'a>(
        &self,
        earlier: impl IntoIterator<Item = &'a Checkpoint>,
    ) -> Result<Vec<bool>> {
        let earlier = Vec::from_iter(earlier);
        let mut growth = Growth::new(&self.table, earlier.iter().map(|it| it.size()));
        let mut data = DataReader::default();
        for (writer, chain) in &self.table.chains {
            let failed = |error| Error::io("read the bundle", error);
            data.go_to(&self.places[writer]).map_err(failed)?;
            for (index, piece) in chain.pieces.iter().enumerate() {
                let mut hasher = piece.hasher();
                data.copy_shown(&[*piece], &mut hasher).map_err(failed)?;
                let withheld = Chain::withheld(&chain.commitments, index);
                growth.add(writer, *piece, withheld.unwrap_or_else(|| hasher.digest()));
            }
        }
        let is_extended = |it: &Checkpoint| {
            it.origin() == self.checkpoint().origin()
                && growth.root_at(it.size()) == Some(it.root())
        };
        Ok(earlier.into_iter().map(is_extended).collect())
    }

    /// The RFC 3161 responses, in the order of their members. The signature does not cover them, so they
    /// say nothing until they are checked against a trusted root and [`digest`](Self::digest).
    pub fn timestamps(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.timestamps.iter().map(Vec::as_slice)
    }

    /// Adds an RFC 3161 response over [`digest`](Self::digest).
    ///
    /// # Errors
    /// If it plainly is none, is over 64 KiB, or would be the 65th.
    pub fn add_timestamp(&mut self, response: Vec<u8>) -> Result<()> {
        if !format::could_stamp(&response, self.digest()) {
            return Err(Error::invalid("that is no time stamp of this bundle's checkpoint"));
        } else if self.timestamps.len() == MAX_TIMESTAMPS {
            let problem = format!("a bundle holds at most {MAX_TIMESTAMPS} time stamps");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        self.timestamps.push(response);
        Ok(())
    }
}
