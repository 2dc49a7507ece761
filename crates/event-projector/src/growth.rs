//! Tells how a snapshot relates to the one before, from a length and a digest.

use evidence_digest::{Blake3Digest, Blake3Hasher, Sha256Digest, Sha256Hasher};

use crate::event::Snapshot;

/// BLAKE3 outruns SHA-256 only when it can hash four whole kibibytes side by side.
const BLOCK: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// Not a continuation of the last snapshot.
    Restarted,
    Repeated,
    /// An extension that is short of the next mark.
    Grew,
    ReachedMark,
}

/// All that is remembered of a stream.
pub(crate) struct Growth {
    len: usize,
    next_mark: usize,
    fingerprint: Fingerprint,
}

impl Growth {
    pub(crate) fn start(preamble: &Preamble, content: &[u8]) -> Self {
        let len = content.len();
        Self {
            len,
            next_mark: mark_above(len),
            fingerprint: Pass::new(preamble, content).up_to(len),
        }
    }

    /// Whether an extension to `len` bytes is short of the next mark.
    #[cfg(feature = "json")]
    pub(crate) fn is_short_of_mark(&self, len: usize) -> bool {
        len < self.next_mark
    }

    pub(crate) fn advance(&mut self, preamble: &Preamble, content: &[u8]) -> Step {
        let len = content.len();
        let mut pass = Pass::new(preamble, content);
        let continues = len >= self.len && pass.up_to(self.len) == self.fingerprint;
        let step = match continues {
            false => Step::Restarted,
            true if len == self.len => return Step::Repeated,
            true if len < self.next_mark => Step::Grew,
            true => Step::ReachedMark,
        };
        // Short of the mark, this is the same mark again.
        *self = Self { len, next_mark: mark_above(len), fingerprint: pass.up_to(len) };
        step
    }
}

/// A slice holds at most `isize::MAX` bytes, so this cannot overflow.
fn mark_above(len: usize) -> usize {
    (len + 1).next_power_of_two()
}

#[derive(PartialEq, Eq)]
struct Fingerprint {
    /// Of the content's whole blocks, if it has any.
    blocks: Option<Blake3Digest>,
    /// Of the representation, name and metadata, then the rest of the content.
    rest: Sha256Digest,
}

/// A hasher that has been given all of a snapshot but its content.
pub(crate) struct Preamble(Sha256Hasher);

impl Preamble {
    #[inline]
    pub(crate) fn of(snapshot: &Snapshot<'_>) -> Self {
        let mut preamble = Sha256Hasher::new();
        preamble.update(&[snapshot.representation as u8]);
        for field in [snapshot.name.as_bytes(), snapshot.metadata] {
            // The first byte says which form follows. Short fields often fit one SHA-256 block.
            match u8::try_from(field.len()) {
                Ok(len @ ..=253) => preamble.update(&[len]).update(field),
                _ if field.len() < BLOCK => preamble
                    .update(&[254])
                    .update(&(field.len() as u16).to_le_bytes())
                    .update(field),
                _ => preamble.update(&[255]).update(Blake3Digest::of(field).as_bytes()),
            };
        }
        Self(preamble)
    }
}

/// One pass over a snapshot, which yields the fingerprints of ever longer prefixes.
struct Pass<'a> {
    content: &'a [u8],
    position: usize,
    preamble: &'a Sha256Hasher,
    rest: Sha256Hasher,
    blocks: Option<Blake3Hasher>,
    blocks_digest: Option<Blake3Digest>,
}

impl<'a> Pass<'a> {
    #[inline]
    fn new(Preamble(preamble): &'a Preamble, content: &'a [u8]) -> Self {
        let rest = preamble.clone();
        Self { content, position: 0, preamble, rest, blocks: None, blocks_digest: None }
    }

    #[inline]
    fn up_to(&mut self, len: usize) -> Fingerprint {
        let (hashed, whole) = (self.position / BLOCK * BLOCK, len / BLOCK * BLOCK);
        if whole > hashed {
            let blocks = self.blocks.get_or_insert_default();
            self.blocks_digest = Some(blocks.update(&self.content[hashed..whole]).digest());
            self.rest = self.preamble.clone();
            self.position = whole;
        }
        let rest = self.rest.update(&self.content[self.position..len]).digest();
        self.position = len;
        Fingerprint { blocks: self.blocks_digest, rest }
    }
}
