//! What names a chain.

use std::fmt;

use crate::error::Result;
use crate::{Cell, Error, ErrorKind};

/// The longest payload that can be appended: 64 MiB.
pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;

/// The longest stream or writer name that can be appended to: 1 KiB.
pub const MAX_NAME_BYTES: usize = 1024;

/// Names one chain: a stream, and one writer within it. It displays as `"stream"/"writer"`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ChainId {
    stream: String,
    writer: String,
}

impl ChainId {
    /// Names a chain. Any text will do, and is compared byte for byte.
    ///
    /// # Errors
    /// [`ErrorKind::Limit`] for a name over [`MAX_NAME_BYTES`]. A longer one that another program wrote
    /// can still be read, with the id that [`Log::chains`](crate::Log::chains) gives.
    pub fn new(stream: impl Into<String>, writer: impl Into<String>) -> Result<Self> {
        let chain = Self::unchecked(stream.into(), writer.into());
        chain.check_length()?;
        Ok(chain)
    }

    /// The stream's name.
    #[must_use]
    pub fn stream(&self) -> &str {
        &self.stream
    }

    /// The writer's name.
    #[must_use]
    pub fn writer(&self) -> &str {
        &self.writer
    }

    pub(crate) fn unchecked(stream: String, writer: String) -> Self {
        Self { stream, writer }
    }

    pub(crate) fn check_length(&self) -> Result<()> {
        for (what, name) in [("stream", &self.stream), ("writer", &self.writer)] {
            if name.len() > MAX_NAME_BYTES {
                let length = name.len();
                let message =
                    format!("the {what} name has {length} bytes; the limit is {MAX_NAME_BYTES}");
                return Err(Error::new(ErrorKind::Limit, message));
            }
        }
        Ok(())
    }
}

impl fmt::Display for ChainId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}/{:?}", self.stream, self.writer)
    }
}

/// One line of a log's listing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ChainSummary {
    /// The chain, or the name of rows that no [`ChainId`] can reach.
    pub chain: Result<ChainId, MalformedName>,
    /// How many rows have this name. They have not been verified.
    pub entries: u64,
}

impl ChainSummary {
    /// Sums up the rows that a [`Store`](crate::Store) holds under one name.
    #[must_use]
    pub fn new(stream: Cell<'_>, writer: Cell<'_>, entries: u64) -> Self {
        let text = |cell| match cell {
            Cell::Text(bytes) => str::from_utf8(bytes).ok().map(str::to_owned),
            _ => None,
        };
        let spell = |cell| match (text(cell), cell) {
            (Some(text), _) => format!("{text:?}"),
            (_, Cell::Text(bytes)) => format!("text \"{}\"", bytes.escape_ascii()),
            (_, Cell::Bytes(bytes)) => format!("blob \"{}\"", bytes.escape_ascii()),
            (_, Cell::Null) => "null".to_owned(),
            (_, Cell::Other) => "a number".to_owned(),
        };
        let chain = match (text(stream), text(writer)) {
            (Some(stream), Some(writer)) => Ok(ChainId::unchecked(stream, writer)),
            _ => Err(MalformedName(format!("{}/{}", spell(stream), spell(writer)))),
        };
        Self { chain, entries }
    }
}

/// A stored stream or writer name that is not UTF-8 text. No append writes one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("rows are stored under {0}, which is not a name in UTF-8 text")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct MalformedName(String);
