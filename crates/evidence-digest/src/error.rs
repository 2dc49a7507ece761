/// Why some text or bytes are not a digest.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ParseError(pub(crate) Cause);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("expected 64 hex digits, found {0}")]
    DigitCount(usize),
    #[error("expected 32 bytes, found {0}")]
    ByteCount(usize),
    #[error("expected a hex digit, found {found:?} as digit {position}")]
    NotHex { found: char, position: usize },
    #[error("expected bare hex digits, with no prefix")]
    UnwantedPrefix,
    #[error("expected `sha256:` before the hex digits")]
    MissingPrefix,
}
