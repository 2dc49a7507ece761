//! What every algorithm's digest and hasher have alike.

macro_rules! digest_and_hasher {
    ($digest:ident, $hasher:ident) => {
        impl $digest {
            /// Wraps bytes that already are a digest. To hash bytes, use [`of`](Self::of).
            #[must_use]
            pub const fn from_bytes(bytes: [u8; 32]) -> Self {
                Self(bytes)
            }

            /// The digest's raw bytes.
            #[must_use]
            pub const fn as_bytes(&self) -> &[u8; 32] {
                &self.0
            }

            /// Hashes a reader to its end, and returns the digest with the number of bytes read.
            ///
            /// # Errors
            /// The reader's first error other than `Interrupted`.
            #[cfg(feature = "std")]
            pub fn of_reader(reader: impl std::io::Read) -> std::io::Result<(Self, u64)> {
                let mut hasher = $hasher::new();
                let mut reader = std::io::BufReader::with_capacity(64 * 1024, reader);
                let length = std::io::copy(&mut reader, &mut hasher)?;
                Ok((hasher.digest(), length))
            }
        }

        impl core::fmt::Display for $digest {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                crate::hex::write(&self.0, f)
            }
        }

        impl core::fmt::Debug for $digest {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{}({self})", stringify!($digest))
            }
        }

        impl core::str::FromStr for $digest {
            type Err = crate::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                crate::hex::parse(text).map(Self)
            }
        }

        impl core::fmt::LowerHex for $digest {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                crate::hex::write(&self.0, f)
            }
        }

        impl AsRef<[u8]> for $digest {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl From<[u8; 32]> for $digest {
            fn from(bytes: [u8; 32]) -> Self {
                Self(bytes)
            }
        }

        impl From<$digest> for [u8; 32] {
            fn from(digest: $digest) -> Self {
                digest.0
            }
        }

        impl TryFrom<&[u8]> for $digest {
            type Error = crate::ParseError;

            fn try_from(bytes: &[u8]) -> Result<Self, Self::Error> {
                let wrong_length = crate::error::Cause::ByteCount(bytes.len());
                bytes.try_into().map(Self).map_err(|_| crate::ParseError(wrong_length))
            }
        }

        impl $hasher {
            /// A hasher that has seen nothing.
            #[must_use]
            pub fn new() -> Self {
                Self::default()
            }

            /// Adds `bytes` to what has been hashed.
            #[inline]
            pub fn update(&mut self, bytes: &[u8]) -> &mut Self {
                self.0.update(bytes);
                self
            }
        }

        // The inner state buffers input, which does not belong in anyone's logs.
        impl core::fmt::Debug for $hasher {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($hasher)).finish_non_exhaustive()
            }
        }

        #[cfg(feature = "std")]
        impl std::io::Write for $hasher {
            fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
                self.update(bytes);
                Ok(bytes.len())
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }
    };
}

pub(crate) use digest_and_hasher;
