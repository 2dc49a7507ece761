//! The fixed names of the wire form.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::{Cause, Error};

/// An enum with one wire name per variant, which `Display`, `FromStr` and serde all use.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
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

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(Error::new(Cause::UnknownName(&[$($text),*]))),
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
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

impl Code {
    /// Each of `codes` once, in wire order.
    pub(crate) fn listed(codes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut codes: Vec<_> = codes.into_iter().collect();
        codes.sort_unstable();
        codes.dedup();
        codes
    }
}
