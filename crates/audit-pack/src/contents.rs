//! What a pack says.

use evidence_digest::Sha256Digest;

use crate::path::EntryPath;

/// What a pack says about its session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Summary {
    /// The session's id, or any name for the folder.
    pub session_id: String,
    /// Usually `active` or `completed`.
    pub status: String,
    /// The number of turns.
    pub turn_count: u64,
    /// The number of events.
    pub event_count: u64,
}

impl Summary {
    /// A summary with both counts at zero.
    #[must_use]
    pub fn new(session_id: impl Into<String>, status: impl Into<String>) -> Self {
        Self { session_id: session_id.into(), status: status.into(), turn_count: 0, event_count: 0 }
    }
}

/// One file of a pack.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Where the file is in the folder.
    pub path: EntryPath,
    /// Its size.
    pub bytes: u64,
    /// The digest of its contents.
    pub sha256: Sha256Digest,
}

#[derive(Debug, Clone)]
pub(crate) struct Contents {
    pub(crate) summary: Summary,
    pub(crate) generated_at: String,
    /// Sorted by path, with no path twice.
    pub(crate) entries: Vec<Entry>,
}
