use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::Error;

/// The name of one series of entries in a session: 1 to 64 of `a-z`, `0-9`, `_` and `-`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Writer(Arc<str>);

impl Writer {
    /// The name as text.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether Evidence itself tells of the session here, rather than the agent.
    pub(crate) fn is_account(&self) -> bool {
        matches!(self.as_str(), "recorder" | "context")
    }
}

impl FromStr for Writer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if (1..=64).contains(&name.len()) && name.bytes().all(allowed) {
            return Ok(Self(name.into()));
        }
        Err(Error::invalid(format_args!(
            "{name:?} is no writer name: use 1 to 64 of a-z, 0-9, _ and -"
        )))
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
