use sha2::Digest as _;

/// A SHA-256 digest. Its text is 64 bare hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha256Digest([u8; 32]);

impl Sha256Digest {
    /// Hashes `bytes`.
    ///
    /// ```
    /// let digest = evidence_digest::Sha256Digest::of(b"abc");
    /// assert_eq!(format!("{digest:.8}"), "ba7816bf");
    /// ```
    #[must_use]
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }
}

/// Computes a [`Sha256Digest`] piece by piece.
#[derive(Clone, Default)]
pub struct Sha256Hasher(sha2::Sha256);

impl Sha256Hasher {
    /// The digest of everything so far. More may be added afterwards.
    #[must_use]
    #[inline]
    pub fn digest(&self) -> Sha256Digest {
        Sha256Digest(self.0.clone().finalize().into())
    }
}

crate::common::digest_and_hasher!(Sha256Digest, Sha256Hasher);
