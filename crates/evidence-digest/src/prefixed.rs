use core::{fmt, str::FromStr};

use crate::error::{Cause, ParseError};
use crate::sha256::Sha256Digest;

const PREFIX: &str = "sha256:";

/// A [`Sha256Digest`] spelled `sha256:<hex>`. The prefix is required, in lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrefixedSha256(Sha256Digest);

impl PrefixedSha256 {
    /// The digest without its spelling.
    #[must_use]
    pub const fn digest(self) -> Sha256Digest {
        self.0
    }
}

impl From<Sha256Digest> for PrefixedSha256 {
    fn from(digest: Sha256Digest) -> Self {
        Self(digest)
    }
}

impl From<PrefixedSha256> for Sha256Digest {
    fn from(prefixed: PrefixedSha256) -> Self {
        prefixed.0
    }
}

impl fmt::Display for PrefixedSha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.0)
    }
}

impl FromStr for PrefixedSha256 {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let digits = text.strip_prefix(PREFIX).ok_or(ParseError(Cause::MissingPrefix))?;
        digits.parse().map(Self)
    }
}
