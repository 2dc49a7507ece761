//! Why a span did not come back, in more detail than the wire form has.

use std::sync::Arc;

use crate::names::{Code, Source};

/// Why a span is missing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")
)]
#[non_exhaustive]
pub enum LossCause {
    /// The request has too many spans. No source was asked.
    #[error("the request has {spans} spans, over the limit of {limit}")]
    TooManySpans {
        /// The number in the request.
        spans: usize,
        /// The most allowed.
        limit: usize,
    },
    /// The request's byte ranges add up to too much. No source was asked.
    #[error("the request declares {declared} bytes, over the limit of {limit}")]
    TooManyBytesDeclared {
        /// Their sum, stopping at `u64::MAX`.
        declared: u64,
        /// The most allowed.
        limit: u64,
    },
    /// The sources hold more for the request than it declares, and reading stopped.
    #[error("the requested ranges hold more than the limit of {limit} bytes")]
    TooManyBytesStored {
        /// The most allowed.
        limit: u64,
    },
    /// The span is not of the request's session. No source was asked for it.
    #[error("its range names the session {session_id:?}, which is not the request's")]
    OtherSession {
        /// The session that the span names.
        session_id: String,
    },
    /// Neither source had the pinned bytes.
    #[error("{shards}, and {ledger}")]
    NoExactSource {
        /// What the shards had.
        shards: ShardMiss,
        /// What the ledger had.
        ledger: LedgerMiss,
    },
    /// The result was read from its wire form, which has no cause for each span.
    #[error("the result does not say why")]
    NotStated,
}

impl LossCause {
    pub(crate) fn codes(&self) -> &'static [Code] {
        match self {
            Self::TooManySpans { .. }
            | Self::TooManyBytesDeclared { .. }
            | Self::TooManyBytesStored { .. } => &[Code::Limit],
            Self::OtherSession { .. } => &[Code::RangeMismatch],
            Self::NoExactSource { shards, ledger }
                if shards.is_mismatch() || ledger.is_mismatch() =>
            {
                &[Code::DigestMismatch, Code::SourceMissing]
            }
            Self::NoExactSource { .. } => &[Code::SourceMissing],
            Self::NotStated => &[],
        }
    }
}

/// Why the shards did not give a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum ShardMiss {
    /// No shard has the span's range.
    #[error("no shard has its range")]
    Absent,
    /// The source failed, and its error is among the result's source failures.
    #[error("the shards could not be read")]
    Unreadable,
    /// Shards have the range, but none is labelled with the pinned digest.
    #[error("the shard of its range is labelled with another digest")]
    OtherLabel,
    /// A shard that should hold the pinned bytes does not.
    #[error("its shard is damaged")]
    Damaged,
}

impl ShardMiss {
    pub(crate) fn is_mismatch(self) -> bool {
        matches!(self, Self::OtherLabel | Self::Damaged)
    }
}

/// Why the ledger did not give a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum LedgerMiss {
    /// No record lies in the span's range.
    #[error("the ledger has no record in its range")]
    Absent,
    /// The source failed, and its error is among the result's source failures.
    #[error("the ledger could not be read")]
    Unreadable,
    /// A record does not match its own label.
    #[error("ledger record {seq} does not match its own digest")]
    DamagedRecord {
        /// The record's number.
        seq: u64,
    },
    /// The records, joined, do not hash to the pinned digest.
    #[error("the ledger's records do not match the pinned digest")]
    OtherBytes,
}

impl LedgerMiss {
    fn is_mismatch(self) -> bool {
        matches!(self, Self::DamagedRecord { .. } | Self::OtherBytes)
    }
}

/// A source's error while it was asked for one span.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "the {} could not be read for node {node_id:?}: {}",
    if *r#source == Source::ExactShard { "shards" } else { "ledger" },
    error.to_string().escape_debug()
)]
#[non_exhaustive]
pub struct SourceFailure {
    /// The span that was being looked for.
    pub node_id: String,
    /// Which source failed.
    pub r#source: Source,
    /// The error as the source returned it, for showing or downcasting.
    #[source]
    pub error: Arc<dyn std::error::Error + Send + Sync>,
}
