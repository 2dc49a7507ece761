use audit_pack::{Fingerprint, PublicKey, VerifyReport};
use evidence_digest::Sha256Digest;
use serde::Serialize;
use writer_log::Origin;

use crate::{Finding, Run, Writer};

/// What a verdict rests on, besides the folder itself. It serialises as its name in lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Anchor {
    /// Nothing. Whoever can edit a folder can seal it again, so it only agrees with itself.
    None,
    /// Checkpoints that the caller gave. They cover their own entries, and no file.
    Checkpoint,
    /// A pack digest that the caller gave.
    Digest,
    /// A key that the caller gave.
    Signature,
}

/// What [`verify`](crate::verify) found.
#[derive(Debug, Clone)]
#[must_use]
#[non_exhaustive]
pub struct Verdict {
    /// The strongest anchor that the folder was held against.
    pub anchor: Anchor,
    /// Every reason why the evidence fails.
    pub findings: Vec<Finding>,
    /// The digest of the pack, if there is one.
    pub pack_digest: Option<Sha256Digest>,
    /// How the files compare with the pack, if there is a usable one.
    pub files: Option<VerifyReport>,
    /// How many files that pack lists.
    pub files_listed: u64,
    /// The session's id, if the folder is a recorded session.
    pub session_id: Option<String>,
    /// A session's chains, sorted by writer.
    pub chains: Vec<Chain>,
    /// A session's runs, in order.
    pub runs: Vec<Run>,
    /// The key under which the pack's signature is valid. It is a trusted one only if the folder
    /// [is verified](Self::is_verified) with the anchor [`Anchor::Signature`].
    pub signed_by: Option<PublicKey>,
    /// The seals that a session had before its current one, oldest first.
    pub earlier_seals: Vec<EarlierSeal>,
}

impl Verdict {
    /// Whether the folder is sealed and nothing fails. See [`anchor`](Self::anchor) for what that is worth.
    ///
    /// A folder that is not sealed is not verified, even with no [`findings`](Self::findings).
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.files.is_some() && self.findings.is_empty()
    }
}

/// One writer's chain.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chain {
    /// Whose it is.
    pub writer: Writer,
    /// Its name in checkpoints and proofs.
    pub origin: Origin,
    /// How many entries are sound: all of them, or those before the first fault.
    pub entries: u64,
    /// How many of those a checkpoint that the caller gave vouches for.
    pub entries_anchored: u64,
    /// Whether no finding is about this chain.
    pub holds: bool,
}

/// A seal that a later one replaced. The log has been held against its checkpoints.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EarlierSeal {
    /// Seals count from 1.
    pub number: u64,
    /// The digest of its pack. `None` if sealing was cut short before the pack was written.
    pub pack_digest: Option<Sha256Digest>,
    /// When it was made, as its pack has it.
    pub sealed_at: Option<String>,
    /// The key under which its signature is valid. Anyone can sign, so compare it with one that you know.
    pub signed_by: Option<Fingerprint>,
    /// How many entries it covered, the recorder's account aside.
    pub entries: u64,
}
