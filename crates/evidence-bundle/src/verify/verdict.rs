//! What a check is given, and what it finds.

use std::fmt;
use std::path::PathBuf;

use audit_pack::PublicKey;
use evidence_digest::Sha256Digest;
use writer_log::{Checkpoint, CheckpointNote, Tree};

use crate::Contents;

/// What to hold a bundle against, besides itself. Everything that is given must hold.
///
/// With none of `key`, `expect` and `since`, a pass shows only that the bundle is whole. Anyone could
/// have made it.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct VerifyOptions {
    pub(super) keys: Vec<PublicKey>,
    pub(super) expect: Option<Sha256Digest>,
    pub(super) since: Vec<Checkpoint>,
    pub(super) open_session: bool,
    pub(super) next_turn: bool,
}

impl VerifyOptions {
    /// Nothing to hold it against.
    pub fn new() -> Self {
        Self::default()
    }

    /// The signer must be one of the keys given. Take them from somewhere other than the evidence.
    pub fn key(mut self, trusted: PublicKey) -> Self {
        self.keys.push(trusted);
        self
    }

    /// The member `checkpoint` must have this SHA-256.
    pub fn expect(self, checkpoint_digest: Sha256Digest) -> Self {
        Self { expect: Some(checkpoint_digest), ..self }
    }

    /// The bundle must be at this checkpoint of the same tree, or extend it. Each call adds one, and any
    /// number are checked in one pass. It vouches only for the pieces that it covers.
    pub fn since(mut self, earlier: Checkpoint) -> Self {
        self.since.push(earlier);
        self
    }

    /// Whether a folder may hold the start of a turn that is not signed yet. That is then left out of
    /// the contents and listed in [`Verdict::unsigned`], where it would otherwise fail the check.
    pub fn open_session(self, open_session: bool) -> Self {
        Self { open_session, ..self }
    }

    /// Whether to check an open session at `checkpoint.new`, in place of `checkpoint`. That is for a turn
    /// that was [announced](crate::OpenSession::append_announced), and then cut short by a crash.
    pub fn next_turn(self, next_turn: bool) -> Self {
        Self { next_turn, ..self }
    }
}

/// The outcome of [`Bundle::verify`](crate::Bundle::verify).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Verdict {
    pub(super) findings: Vec<Finding>,
    pub(super) note: Option<CheckpointNote>,
    pub(super) signer: Option<PublicKey>,
    pub(super) contents: Option<Contents>,
    pub(super) unsigned: Vec<Unsigned>,
    /// What a further turn needs: the folder and the tree, if a trusted key signed them.
    pub(crate) trusted_folder: Option<(PathBuf, Tree)>,
}

impl Verdict {
    /// Whether everything held. Pieces may still be withheld: see [`Contents::gaps`].
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.contents.is_some()
    }

    /// Why it fails. Reading stops at the first thing that is malformed.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What the bundle holds, if it verified.
    #[must_use]
    pub fn contents(&self) -> Option<&Contents> {
        self.contents.as_ref()
    }

    /// As [`contents`](Self::contents), or else the findings.
    ///
    /// # Errors
    /// If it did not verify.
    pub fn into_contents(self) -> Result<Contents, Vec<Finding>> {
        self.contents.ok_or(self.findings)
    }

    /// The member `checkpoint`, if it could be read, whether or not it holds.
    #[must_use]
    pub fn note(&self) -> Option<&CheckpointNote> {
        self.note.as_ref()
    }

    /// The key in the bundle, if it did sign the checkpoint. That alone earns it no trust.
    #[must_use]
    pub fn signer(&self) -> Option<&PublicKey> {
        self.signer.as_ref()
    }

    /// What an [open session](VerifyOptions::open_session) holds beyond its checkpoint.
    #[must_use]
    pub fn unsigned(&self) -> &[Unsigned] {
        &self.unsigned
    }
}

/// The end of a file that the checkpoint does not cover: from a turn under way, a crash or a forger.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unsigned {
    /// The file's name within the folder, such as `data/agent`.
    pub member: String,
    /// Where the unsigned bytes start. At 0, the whole file is unsigned.
    pub offset: u64,
    /// How many there are.
    pub bytes: u64,
}

/// One reason why a bundle fails. It displays as a complete line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    kind: FindingKind,
    message: String,
}

/// The sort of a [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// The archive or a member is damaged, missing, out of place or not spelled as the format says.
    Malformed,
    /// The key in the bundle did not sign the checkpoint, or is none of the trusted keys.
    Signature,
    /// The checkpoint does not have the expected digest.
    OtherDigest,
    /// The pieces are not those that the checkpoint covers.
    Mismatch,
    /// A checkpoint to hold it against is of another tree.
    OtherTree,
    /// A checkpoint to hold it against covers more pieces than the bundle has.
    CutBack,
    /// A checkpoint to hold it against covers other pieces than the bundle starts with.
    Fork,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The sort of finding.
    #[must_use]
    pub fn kind(&self) -> FindingKind {
        self.kind
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
