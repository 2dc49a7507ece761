//! Why a span did not come back, in more detail than the wire form has.

use std::fmt;
use std::sync::Arc;

use crate::escape::Escaped;
use crate::{Code, Source};

/// Why a span is missing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum LossCause {
    /// The request has too many spans. No source was asked.
    TooManySpans {
        /// The number in the request.
        spans: usize,
        /// The most allowed.
        limit: usize,
    },
    /// The request's byte ranges add up to too much. No source was asked.
    TooManyBytesDeclared {
        /// Their sum, stopping at `u64::MAX`.
        declared: u64,
        /// The most allowed.
        limit: u64,
    },
    /// The sources hold more for the request than it declares, and reading stopped.
    TooManyBytesStored {
        /// The most allowed.
        limit: u64,
    },
    /// The span is not of the request's session. No source was asked for it.
    OtherSession {
        /// The session that the span names.
        session_id: String,
    },
    /// Neither source had the pinned bytes.
    NoExactSource {
        /// What the shards had.
        shards: ShardMiss,
        /// What the ledger had.
        ledger: LedgerMiss,
    },
    /// The result was read from its wire form, which has no cause for each span.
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

impl fmt::Display for LossCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManySpans { spans, limit } => {
                write!(f, "the request has {spans} spans, over the limit of {limit}")
            }
            Self::TooManyBytesDeclared { declared, limit } => {
                write!(f, "the request declares {declared} bytes, over the limit of {limit}")
            }
            Self::TooManyBytesStored { limit } => {
                write!(f, "the requested ranges hold more than the limit of {limit} bytes")
            }
            Self::OtherSession { session_id } => {
                write!(f, "its range names the session {session_id:?}, which is not the request's")
            }
            Self::NoExactSource { shards, ledger } => write!(f, "{shards}, and {ledger}"),
            Self::NotStated => f.write_str("the result does not say why"),
        }
    }
}

/// Why the shards did not give a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShardMiss {
    /// No shard has the span's range.
    Absent,
    /// The source failed, and its error is among the result's source failures.
    Unreadable,
    /// Shards have the range, but none is labelled with the pinned digest.
    OtherLabel,
    /// A shard that should hold the pinned bytes does not.
    Damaged,
}

impl ShardMiss {
    pub(crate) fn is_mismatch(self) -> bool {
        matches!(self, Self::OtherLabel | Self::Damaged)
    }
}

impl fmt::Display for ShardMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "no shard has its range",
            Self::Unreadable => "the shards could not be read",
            Self::OtherLabel => "the shard of its range is labelled with another digest",
            Self::Damaged => "its shard is damaged",
        })
    }
}

/// Why the ledger did not give a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LedgerMiss {
    /// No record lies in the span's range.
    Absent,
    /// The source failed, and its error is among the result's source failures.
    Unreadable,
    /// A record does not match its own label.
    DamagedRecord {
        /// The record's number.
        seq: u64,
    },
    /// The records, joined, do not hash to the pinned digest.
    OtherBytes,
}

impl LedgerMiss {
    fn is_mismatch(self) -> bool {
        matches!(self, Self::DamagedRecord { .. } | Self::OtherBytes)
    }
}

impl fmt::Display for LedgerMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("the ledger has no record in its range"),
            Self::Unreadable => f.write_str("the ledger could not be read"),
            Self::DamagedRecord { seq } => {
                write!(f, "ledger record {seq} does not match its own digest")
            }
            Self::OtherBytes => f.write_str("the ledger's records do not match the pinned digest"),
        }
    }
}

/// A source's error while it was asked for one span.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceFailure {
    /// The span that was being looked for.
    pub node_id: String,
    /// Which source failed.
    pub source: Source,
    /// The error as the source returned it, for showing or downcasting.
    pub error: Arc<dyn std::error::Error + Send + Sync>,
}

impl fmt::Display for SourceFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.source {
            Source::ExactShard => "shards",
            Source::LedgerScan => "ledger",
        };
        let error = Escaped(&self.error);
        write!(f, "the {source} could not be read for node {:?}: {error}", self.node_id)
    }
}
