//! `Display`, `FromStr` and serde, for the types whose text form is a file.

use std::fmt;
use std::str::FromStr;

use super::checkpoint::{Checkpoint, CheckpointNote};
use super::proof::{ConsistencyProof, InclusionProof};
use super::text::Format;
use crate::error::{Error, Result};

macro_rules! file_text {
    ($($type:ty: $text:ident),*) => {$(
        /// The file's exact text, with nothing escaped.
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.$text().fmt(f)
            }
        }

        /// It checks the format, and no signature.
        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                Self::parse(text.as_bytes())
            }
        }
    )*};
}

file_text!(Checkpoint: to_text, CheckpointNote: as_str, InclusionProof: to_text, ConsistencyProof: to_text);

impl Checkpoint {
    /// Refuses a signed note, so that nobody takes its signature for checked.
    fn parse(bytes: &[u8]) -> Result<Self> {
        let note = CheckpointNote::parse(bytes)?;
        if note.is_signed() {
            return Err(
                Format("checkpoint").malformed("it is signed; parse it as a CheckpointNote")
            );
        }
        Ok(note.unverified().clone())
    }
}

macro_rules! serde_as_text {
    ($($type:ty: $text:ident),*) => {$(
        #[cfg(feature = "serde")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(&self.$text())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(super::Origin: as_str, CheckpointNote: as_str, InclusionProof: to_text, ConsistencyProof: to_text);
#[cfg(feature = "sign")]
serde_as_text!(super::NoteVerifier: to_string);
