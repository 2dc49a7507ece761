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
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
        self.open_with_any(std::slice::from_ref(verifier), origin)
    }

    /// Like [`open`](Self::open), for a log that has had several keys: one of `verifiers` must have signed.
    ///
    /// ```
    /// # use writer_log::{Checkpoint, NoteSigner, Origin, Tree};
    /// let origin: Origin = "example.com/log".parse()?;
    /// let [old, new] = [[1; 32], [2; 32]].map(|seed| NoteSigner::new("example.com/log", &seed).unwrap());
    /// let note = new.sign(&Checkpoint::new(origin.clone(), 0, Tree::new().root()))?;
    ///
    /// assert!(note.open(old.verifier(), &origin).is_err());
    /// let trusted = [old.verifier().clone(), new.verifier().clone()];
    /// assert_eq!(note.open_with_any(&trusted, &origin)?.checkpoint().size(), 0);
    /// # Ok::<(), writer_log::Error>(())
    /// ```
    ///
    /// # Errors
    /// As `open`. A bad signature of one trusted key fails the note, even beside a good one of another.
    pub fn open_with_any(
        &self,
        verifiers: &[NoteVerifier],
        origin: &Origin,
    ) -> Result<VerifiedCheckpoint> {
        self.unverified().expect_origin(origin)?;
        let text = &self.as_str()[..self.text_length];
        let mut is_trusted = false;
        for signature in &self.signatures {
            // Key ids are short, so two trusted keys may share one.
            let mut named = verifiers.iter().filter(|key| key.is_named_by(signature)).peekable();
            let Some(label) = named.peek().map(|key| key.label()) else { continue };
            if !named.any(|key| key.accepts(text, signature)) {
                let message = format!("the signature of {label} does not match the checkpoint");
                return Err(Error::new(ErrorKind::BadSignature, message));
            }
            is_trusted = true;
        }
        let message = if is_trusted {
            return Ok(VerifiedCheckpoint(self.clone()));
        } else if self.is_signed() {
            let labels: Vec<_> = verifiers.iter().map(NoteVerifier::label).collect();
            format!("the checkpoint has no signature of the key {}", labels.join(" or "))
        } else {
            "the checkpoint is not signed".to_owned()
        };
        Err(Error::new(ErrorKind::UnknownKey, message))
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
