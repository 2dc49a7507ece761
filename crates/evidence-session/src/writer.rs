use std::fmt;

use serde::{Deserialize, Serialize};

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

    /// Gives the text back if it is no writer's name.
    pub(crate) fn named(name: String) -> Result<Self, String> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        let is_name = (1..=64).contains(&name.len()) && name.bytes().all(allowed);
        if is_name { Ok(Self(name)) } else { Err(name) }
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

impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
