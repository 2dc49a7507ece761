use core::fmt;

/// Why some text or bytes are not a digest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParseError(pub(crate) Cause);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Cause {
    DigitCount(usize),
    ByteCount(usize),
    NotHex { found: char, position: usize },
    UnwantedPrefix,
    MissingPrefix,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::DigitCount(found) => write!(f, "expected 64 hex digits, found {found}"),
            Cause::ByteCount(found) => write!(f, "expected 32 bytes, found {found}"),
            Cause::NotHex { found, position } => {
                write!(f, "expected a hex digit, found {found:?} as digit {position}")
            }
            Cause::UnwantedPrefix => f.write_str("expected bare hex digits, with no prefix"),
            Cause::MissingPrefix => f.write_str("expected `sha256:` before the hex digits"),
        }
    }
}

impl core::error::Error for ParseError {}
