//! What an audit found, and what that rests on.

use crate::{ChainId, CheckpointVerdict, Fault, MalformedName, Origin};

/// The result of [`Log::audit`](crate::Log::audit).
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
#[non_exhaustive]
pub struct AuditReport {
    /// Each chosen chain that has rows or a checkpoint, sorted by stream and writer.
    pub chains: Vec<ChainAudit>,
    /// The findings that are about no one chain.
    pub findings: Vec<Finding>,
    /// What the [`entries_anchored`](ChainAudit::entries_anchored) rest on.
    pub anchor: Anchor,
}

impl AuditReport {
    /// Whether there is no finding. A log with no chains has none, unless a key or a checkpoint was given.
    #[must_use]
    pub fn is_verified(&self) -> bool {
        self.findings.is_empty() && self.chains.iter().all(|chain| chain.findings.is_empty())
    }
}

/// One chain's part of an [`AuditReport`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ChainAudit {
    /// The chain.
    pub chain: ChainId,
    /// How many entries are sound: all of them, or those before the fault.
    pub entries: u64,
    /// How many of them, from the first, a trusted checkpoint covers.
    pub entries_anchored: u64,
    /// Why the chain fails, if it does.
    pub findings: Vec<Finding>,
}

/// What, from outside a log, vouches for its entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Anchor {
    /// Nothing. Whoever can edit the log could have written all of it.
    None,
    /// Checkpoints that the caller kept.
    Checkpoint,
    /// Checkpoints that a trusted key signed.
    Signature,
}

/// One reason why a log fails its audit. A `label` is the caller's name for a checkpoint that was kept
/// elsewhere, and `None` for one that is stored in the log.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Finding {
    /// Rows that belong to no chain.
    #[error(transparent)]
    MalformedName(MalformedName),
    /// A kept checkpoint is of no chain that this log could have.
    #[error("{label:?} is of {origin}, which is not {}/STREAM/WRITER", prefix.escape_debug())]
    ForeignCheckpoint {
        /// Which.
        label: String,
        /// Its origin.
        origin: Origin,
        /// The log's prefix.
        prefix: String,
    },
    /// A key was given, and there is no chain.
    #[error("the log has no chains, so the key has signed nothing of it")]
    NoChains,
    /// The chain does not agree with itself.
    #[error(transparent)]
    Fault(Fault),
    /// The chain does not extend a checkpoint.
    #[error("{}: {verdict}", called(label.as_deref(), "a stored checkpoint"))]
    Contradicted {
        /// Which.
        label: Option<String>,
        /// How.
        verdict: CheckpointVerdict,
    },
    /// A checkpoint is unreadable, is of another chain, or lacks a good signature of a trusted key.
    #[error("{}: {cause}", called(label.as_deref(), "the latest stored checkpoint"))]
    Refused {
        /// Which.
        label: Option<String>,
        /// Why, for a person.
        cause: String,
    },
    /// A key was given, and the chain has no checkpoint.
    #[error("it has no checkpoint, so the key has signed nothing of it")]
    NoCheckpoint,
    /// The audit is strict, and no trusted checkpoint covers these entries.
    #[error("no checkpoint covers entries {first}..{last}")]
    Uncovered {
        /// The first one's `seq`.
        first: u64,
        /// The last one's.
        last: u64,
    },
}

fn called(label: Option<&str>, stored: &str) -> String {
    label.map_or(stored.to_owned(), |label| format!("{label:?}"))
}
