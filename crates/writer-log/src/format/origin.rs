//! The name under which a chain is checkpointed.

use std::fmt::{self, Write as _};
use std::str::FromStr;

use super::text::is_key_name;
use crate::error::Result;
use crate::escape::Escaped;
use crate::{ChainId, Error, ErrorKind};

/// The first line of a checkpoint, which says what log it is of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(String);

impl Origin {
    /// `<prefix>/<stream>/<writer>`, with every byte of the two names percent-encoded but for ASCII letters,
    /// digits and `-._~`. No two chains share one, and it can serve as a key name.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if `prefix` is empty or holds a space, a control character or `+`.
    pub fn for_chain(prefix: &str, chain: &ChainId) -> Result<Self> {
        if !is_key_name(prefix)
            || prefix.contains(char::is_control)
            || prefix.starts_with('\u{feff}')
        {
            let message = format!(
                "the origin prefix {prefix:?} must not be empty, nor hold a space, a control character or `+`"
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self(format!("{prefix}/{}/{}", Encoded(chain.stream()), Encoded(chain.writer()))))
    }

    /// The chain for which [`for_chain`](Self::for_chain) gives exactly this origin under `prefix`.
    #[must_use]
    pub fn chain(&self, prefix: &str) -> Option<ChainId> {
        let (stream, writer) = self.0.strip_prefix(prefix)?.strip_prefix('/')?.split_once('/')?;
        let chain = ChainId::unchecked(decode(stream)?, decode(writer)?);
        (Self::for_chain(prefix, &chain).ok()? == *self).then_some(chain)
    }

    /// The exact text. `Display` escapes control characters.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Takes any log's origin: one line that is not empty.
impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || text.starts_with('\u{feff}') || text.contains(|c| c < ' ') {
            let message =
                "an origin must not be empty, nor hold a control character or byte order mark";
            return Err(Error::new(ErrorKind::Malformed, message));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(&self.0).fmt(f)
    }
}

struct Encoded<'a>(&'a str);

impl fmt::Display for Encoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.bytes().try_for_each(|byte| {
            if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                f.write_char(byte.into())
            } else {
                write!(f, "%{byte:02X}")
            }
        })
    }
}

fn decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8(bytes).ok()
}
