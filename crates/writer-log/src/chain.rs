//! What names a chain, and the hash that links it.

use std::fmt;

use evidence_digest::{Blake3Digest, Blake3Hasher};

use crate::error::Result;
use crate::{Cell, Error, ErrorKind};

/// The longest payload that can be appended: 64 MiB.
pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;

/// The longest stream or writer name that can be appended to: 1 KiB.
pub const MAX_NAME_BYTES: usize = 1024;

/// Databases hold `seq` as a signed 64-bit integer.
pub(crate) const MAX_SEQ: u64 = i64::MAX as u64;

/// Names one chain: a stream, and one writer within it. It displays as `"stream"/"writer"`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MalformedName(String);

impl fmt::Display for MalformedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rows are stored under {}, which is not a name in UTF-8 text", self.0)
    }
}

impl std::error::Error for MalformedName {}

/// Where a chain ends.
///
/// A head is for continuing a chain, and anchors nothing: different logs can share a head hash. Keep a
/// [`Checkpoint`](crate::Checkpoint) for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Head {
    pub(crate) seq: u64,
    pub(crate) content_hash: Option<Blake3Digest>,
}

impl Head {
    /// The head of a chain with no entries.
    pub const EMPTY: Self = Self { seq: 0, content_hash: None };

    /// The head of a chain whose last entry has this `seq` and hash.
    #[must_use]
    pub const fn new(seq: u64, content_hash: Blake3Digest) -> Self {
        Self { seq, content_hash: Some(content_hash) }
    }

    /// The last entry's `seq`, or 0.
    #[must_use]
    pub const fn seq(&self) -> u64 {
        self.seq
    }

    /// The last entry's `content_hash`, if there is an entry.
    #[must_use]
    pub const fn content_hash(&self) -> Option<Blake3Digest> {
        self.content_hash
    }

    /// The head that appending `payloads` here would give. It tells whether a lost commit went through.
    #[must_use]
    pub fn after<P: AsRef<[u8]>>(self, payloads: impl IntoIterator<Item = P>) -> Self {
        let mut linker = Linker::default();
        payloads.into_iter().fold(self, |head, payload| {
            Self::new(head.seq.saturating_add(1), linker.hash(head.content_hash, payload.as_ref()))
        })
    }
}

/// Computes `content_hash`, reusing one buffer.
#[derive(Default)]
pub(crate) struct Linker(Vec<u8>);

impl Linker {
    /// BLAKE3 is several times slower on input that is split off its block boundaries, so this much is joined.
    const JOINED_BYTES: usize = 64 << 10;

    pub(crate) fn hash(&mut self, prev: Option<Blake3Digest>, payload: &[u8]) -> Blake3Digest {
        let Some(prev) = prev else { return Blake3Digest::of(payload) };
        let (start, rest) = payload.split_at(payload.len().min(Self::JOINED_BYTES - 32));
        self.0.clear();
        self.0.extend_from_slice(prev.as_bytes());
        self.0.extend_from_slice(start);
        if rest.is_empty() {
            Blake3Digest::of(&self.0)
        } else {
            Blake3Hasher::new().update(&self.0).update(rest).digest()
        }
    }
}
