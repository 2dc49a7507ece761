//! The name under which a chain is checkpointed.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::text::is_key_name;
use crate::error::Result;
use crate::escape::printable;
use crate::{ChainId, Error, ErrorKind};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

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
        let [stream, writer] =
            [chain.stream(), chain.writer()].map(|name| utf8_percent_encode(name, ENCODED));
        Ok(Self(format!("{prefix}/{stream}/{writer}")))
    }

    /// The chain for which [`for_chain`](Self::for_chain) gives exactly this origin under `prefix`.
    #[must_use]
    pub fn chain(&self, prefix: &str) -> Option<ChainId> {
        let (stream, writer) = self.0.strip_prefix(prefix)?.strip_prefix('/')?.split_once('/')?;
        let decode = |name| percent_decode_str(name).decode_utf8().ok().map(String::from);
        let chain = ChainId::unchecked(decode(stream)?, decode(writer)?);
        (Self::for_chain(prefix, &chain).ok()? == *self).then_some(chain)
    }

    /// Whether this is the origin of `chain` under some prefix.
    #[cfg(feature = "sign")]
    pub(crate) fn is_of(&self, chain: &ChainId) -> bool {
        self.0.rsplitn(3, '/').nth(2).and_then(|prefix| self.chain(prefix)).as_ref() == Some(chain)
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
        f.write_str(&printable(&self.0))
    }
}
