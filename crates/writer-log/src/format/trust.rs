//! Checks notes and proofs against a key that the caller trusts.

use crate::error::Result;
use crate::merkle::{consistency_holds, empty_root, inclusion_holds};
use crate::{
    Checkpoint, CheckpointNote, ConsistencyProof, Error, ErrorKind, InclusionProof, LeafHash,
    NoteVerifier, Origin,
};

/// A checkpoint of the expected origin that a trusted key signed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerifiedCheckpoint(CheckpointNote);

impl VerifiedCheckpoint {
    /// What the key signed.
    #[must_use]
    pub fn checkpoint(&self) -> &Checkpoint {
        self.0.unverified()
    }

    /// The whole file, with the signatures of other keys too.
    #[must_use]
    pub fn note(&self) -> &CheckpointNote {
        &self.0
    }
}

/// What an inclusion proof showed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inclusion {
    /// The entry's place in its chain, from 1.
    pub seq: u64,
    /// The signed checkpoint that holds it, with the chain's origin and size.
    pub checkpoint: Checkpoint,
}

impl CheckpointNote {
    /// Checks that `verifier` signed this, and that it is of `origin`. Other keys' signatures are ignored.
    ///
    /// # Errors
    /// [`ErrorKind::WrongOrigin`]; [`ErrorKind::UnknownKey`] if no signature is of that key, or there is
    /// none; [`ErrorKind::BadSignature`] if any that is does not match.
    pub fn open(&self, verifier: &NoteVerifier, origin: &Origin) -> Result<VerifiedCheckpoint> {
        self.unverified().expect_origin(origin)?;
        let text = &self.as_str()[..self.text_length];
        let mut known = self.signatures.iter().filter(|line| verifier.is_named_by(line)).peekable();
        if known.peek().is_none() {
            let message = if self.is_signed() {
                format!("the checkpoint has no signature of the key {}", verifier.label())
            } else {
                "the checkpoint is not signed".to_owned()
            };
            return Err(Error::new(ErrorKind::UnknownKey, message));
        }
        if !known.all(|signature| verifier.accepts(text, signature)) {
            let message =
                format!("the signature of {} does not match the checkpoint", verifier.label());
            return Err(Error::new(ErrorKind::BadSignature, message));
        }
        Ok(VerifiedCheckpoint(self.clone()))
    }
}

impl InclusionProof {
    /// Checks that the entry is in a checkpoint of `origin` that `verifier` signed.
    ///
    /// # Errors
    /// Every error means that it does not hold: those of [`CheckpointNote::open`], or [`ErrorKind::BadProof`].
    pub fn check(
        &self,
        verifier: &NoteVerifier,
        origin: &Origin,
        entry: LeafHash,
    ) -> Result<Inclusion> {
        let checkpoint = self.note.open(verifier, origin)?.checkpoint().clone();
        if !inclusion_holds(entry, self.index, checkpoint.size(), checkpoint.root(), &self.path) {
            let seq = u128::from(self.index) + 1;
            let message = format!("the proof does not show these bytes as entry {seq} of {origin}");
            return Err(Error::new(ErrorKind::BadProof, message));
        }
        Ok(Inclusion { seq: self.index + 1, checkpoint })
    }
}

impl ConsistencyProof {
    /// Checks that `verifier` signed a checkpoint that extends `old`, and gives that checkpoint.
    ///
    /// # Errors
    /// Every error means that it does not hold: those of [`CheckpointNote::open`], or [`ErrorKind::BadProof`].
    pub fn check(&self, verifier: &NoteVerifier, old: &Checkpoint) -> Result<VerifiedCheckpoint> {
        let opened = self.note.open(verifier, old.origin())?;
        let new = opened.checkpoint();
        let holds = if old.size() == 0 {
            let is_sound = |tree: &Checkpoint| tree.size() > 0 || tree.root() == empty_root();
            self.path.is_empty() && is_sound(old) && is_sound(new)
        } else {
            consistency_holds(old.size(), old.root(), new.size(), new.root(), &self.path)
        };
        let message = if self.old_size != old.size() {
            format!("the proof starts from size {}, not from {}", self.old_size, old.size())
        } else if !holds {
            format!("the proof does not show that size {} extends size {}", new.size(), old.size())
        } else {
            return Ok(opened);
        };
        Err(Error::new(ErrorKind::BadProof, message))
    }
}
