//! Where a chain ends, and the hash that links an entry to the one before.

use evidence_digest::{Blake3Digest, Blake3Hasher};

/// Where a chain ends.
///
/// A head is for continuing a chain, and anchors nothing: different logs can share a head hash. Keep a
/// [`Checkpoint`](crate::Checkpoint) for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
