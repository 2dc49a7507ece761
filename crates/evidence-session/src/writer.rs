use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

const RECORDER: &str = "recorder";

/// The name of one chain in a session: 1 to 64 of `a-z`, `0-9`, `_` and `-`. The default is `agent`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Writer(String);

impl Writer {
    /// The writer that holds the recorder's own account of each run. It can be read, but not recorded to.
    #[must_use]
    pub fn recorder() -> Self {
        Self(RECORDER.to_owned())
    }

    /// The name as text.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_recorder(&self) -> bool {
        self.0 == RECORDER
    }
}

impl Default for Writer {
    fn default() -> Self {
        Self("agent".to_owned())
    }
}

impl TryFrom<String> for Writer {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if (1..=64).contains(&name.len()) && name.bytes().all(allowed) {
            return Ok(Self(name));
        }
        let problem = format!("{name:?} is no writer name: use 1 to 64 of a-z, 0-9, _ and -");
        Err(Error::new(ErrorKind::InvalidInput, problem))
    }
}

impl FromStr for Writer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
