use std::io;

/// Why a time stamp proves nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The bytes are not an RFC 3161 response or token. Holds what is wrong.
    #[error("it is not a time stamp: {0}")]
    Malformed(String),
    /// The authority gave no stamp. Holds its reason.
    #[error("the authority refused: {}", .0.escape_debug())]
    Refused(String),
    /// It uses an algorithm or extension that cannot be checked here. Holds which.
    #[error("it uses {0}, which is not supported")]
    Unsupported(String),
    /// It stamps a digest of another hash function than the one given. Holds the stamp's.
    #[error("it stamps a {0} digest, and another sort is needed")]
    OtherHash(&'static str),
    /// It stamps another digest.
    #[error("it is a stamp of other data")]
    OtherData,
    /// It does not repeat the request's nonce, so it may be an old answer sent again.
    #[error("it does not answer this request: its nonce is absent or different")]
    OtherNonce,
    /// Its signer's certificate is neither in the stamp nor in the file of roots.
    #[error("its signer's certificate is missing; add it to the file of roots")]
    NoCertificate,
    /// Its signing-certificate attribute is absent, or names another certificate.
    #[error("its signing-certificate attribute is absent or names another certificate")]
    OtherCertificate,
    /// Its signature does not fit what it says.
    #[error("its signature does not match")]
    BadSignature,
    /// Its signer's certificate is not one for time stamping alone.
    #[error("its signer's certificate is not for time stamping alone")]
    WrongUsage,
    /// No chain of certificates, valid at the stamp's time, leads to a trusted root. Holds why.
    #[error("its signer is not trusted: {0}")]
    Untrusted(String),
}

impl Fault {
    pub(crate) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }
}

/// Why roots could not be read, or a stamp could not be had. A stamp that fails is a [`Fault`].
///
/// No message repeats the caller's path or URL, which may have a password in it.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot read the roots: {0}")]
    Read(#[source] io::Error),
    #[error("not a file of roots: {0}")]
    NotRoots(&'static str),
    #[error("cannot make the request: {0}")]
    Request(String),
    #[cfg(feature = "http")]
    #[error("the authority's address must be an http:// or https:// URL")]
    NotUrl,
    #[cfg(feature = "http")]
    #[error("no answer from the authority: {0}")]
    Connection(#[source] io::Error),
    #[cfg(feature = "http")]
    #[error("the authority answered with HTTP status {0}")]
    Status(ureq::http::StatusCode),
    #[cfg(feature = "http")]
    #[error("the authority's answer is no good: {0}")]
    Answer(#[source] Fault),
}

impl Error {
    /// The system's error, where there is one. It is also the `source()`, and `Display` includes it.
    #[must_use]
    pub fn io_error(&self) -> Option<&io::Error> {
        std::error::Error::source(self)?.downcast_ref()
    }
}
