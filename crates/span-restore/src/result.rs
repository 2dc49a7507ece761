//! What comes back.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Error, LossCause, Sha256Digest, ShardMiss, SourceFailure, json};

/// An enum with one wire name per variant, which `Display` and serde both use.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            pub(crate) const NAMED: &[(&str, Self)] = &[$(($text, Self::$variant),)*];

            /// The name used in JSON.
            #[must_use]
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}

named! {
    /// How a request was met.
    Mode {
        /// Every span came from a shard, or none was asked for.
        A = "A",
        /// Every span was restored, some from the ledger.
        B = "B",
        /// Something is missing.
        C = "C",
    }
}

named! {
    /// The only two places that bytes can come from.
    Source {
        /// A copy of the whole span.
        ExactShard = "exact-shard",
        /// The session's records, joined.
        LedgerScan = "ledger-scan",
    }
}

named! {
    /// What went wrong, as the wire form says it. Codes sort in the order in which they are listed.
    #[non_exhaustive]
    Code {
        /// The request is over the span limit or the byte limit.
        Limit = "HEAL_RESTORE_LIMIT",
        /// Some bytes are not the pinned ones. The span may yet have been restored from others.
        DigestMismatch = "HEAL_RESTORE_DIGEST_MISMATCH",
        /// No source had a span's bytes.
        SourceMissing = "HEAL_RESTORE_SOURCE_MISSING",
        /// A span is of another session, or a result does not answer its request.
        RangeMismatch = "HEAL_RESTORE_RANGE_MISMATCH",
    }
}

impl Mode {
    pub(crate) fn of(restored: &[RestoredSpan], missing: &[MissingSpan]) -> Self {
        if !missing.is_empty() {
            Self::C
        } else if restored.iter().any(|span| span.source == Source::LedgerScan) {
            Self::B
        } else {
            Self::A
        }
    }
}

impl Code {
    /// Each of `codes` once, in wire order.
    pub(crate) fn listed(codes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut codes: Vec<_> = codes.into_iter().collect();
        codes.sort_unstable();
        codes.dedup();
        codes
    }
}

/// A span that came back.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestoredSpan {
    /// The name that the request gave it.
    pub node_id: String,
    /// Where the bytes came from.
    pub source: Source,
    /// The pinned digest.
    pub digest: Sha256Digest,
    /// The bytes, verbatim.
    pub bytes: Vec<u8>,
    /// Why a shard was turned down on the way, if one was. Not part of the wire form.
    pub rejected_shard: Option<ShardMiss>,
}

// An agent's context does not belong in anyone's logs.
impl fmt::Debug for RestoredSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestoredSpan")
            .field("node_id", &self.node_id)
            .field("source", &self.source)
            .field("digest", &self.digest)
            .field("bytes", &format_args!("{} bytes", self.bytes.len()))
            .field("rejected_shard", &self.rejected_shard)
            .finish()
    }
}

/// A span that did not come back. It displays as the node and the cause.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingSpan {
    /// The name that the request gave it.
    pub node_id: String,
    /// Why. Not part of the wire form.
    pub cause: LossCause,
}

impl fmt::Display for MissingSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {:?} is missing: {}", self.node_id, self.cause)
    }
}

/// The answer to a request. Its serde form is `restore-result-v1`.
///
/// Pass it through [`verify`](crate::verify) just before the bytes are used.
#[derive(Debug, Clone)]
#[must_use]
#[non_exhaustive]
pub struct RestoreResult {
    /// The request's session.
    pub session_id: String,
    /// How the request was met.
    pub mode: Mode,
    /// The spans that came back, in request order.
    pub restored: Vec<RestoredSpan>,
    /// The spans that did not, in request order.
    pub missing: Vec<MissingSpan>,
    /// True exactly when something is missing.
    pub semantic_loss_stated: bool,
    /// What went wrong: each code at most once, in order.
    pub codes: Vec<Code>,
    /// The errors of sources that could not be read. Not part of the wire form.
    pub source_failures: Vec<SourceFailure>,
}

impl RestoreResult {
    /// Parses a result, which is not to be trusted until it has passed [`verify`](crate::verify).
    ///
    /// # Errors
    /// If the text is not a result. The error names the field.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        json::parse(json)
    }

    /// The result as indented JSON, with no final line end.
    ///
    /// Serialise it to a writer instead, to avoid holding a second copy of large spans.
    #[must_use]
    pub fn to_json(&self) -> String {
        json::print(self)
    }
}
