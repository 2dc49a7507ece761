/// A BLAKE3 digest of the default length. Its text is 64 bare hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Blake3Digest([u8; 32]);

impl Blake3Digest {
    /// Hashes `bytes`.
    ///
    /// ```
    /// let digest = evidence_digest::Blake3Digest::of(b"abc");
    /// assert_eq!(format!("{digest:.8}"), "6437b3ac");
    /// ```
    #[must_use]
    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

/// Computes a [`Blake3Digest`] piece by piece.
///
/// BLAKE3 hashes whole kibibytes side by side, so a few large pieces are much faster than many small ones.
#[derive(Clone, Default)]
pub struct Blake3Hasher(blake3::Hasher);

impl Blake3Hasher {
    /// The digest of everything so far. More may be added afterwards.
    #[must_use]
    #[inline]
    pub fn digest(&self) -> Blake3Digest {
        Blake3Digest(self.0.finalize().into())
    }
}

crate::common::digest_and_hasher!(Blake3Digest, Blake3Hasher);
