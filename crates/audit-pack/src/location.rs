use std::fmt;
use std::path::{Path, PathBuf};

use crate::text;

/// A path that the caller gave, tied to the working folder of that moment.
#[derive(Clone)]
pub(crate) struct Location {
    /// For messages.
    pub(crate) given: PathBuf,
    /// For system calls. Empty, and so never found, if the working folder was gone.
    pub(crate) absolute: PathBuf,
}

impl Location {
    pub(crate) fn new(given: impl Into<PathBuf>) -> Self {
        let given = given.into();
        Self { absolute: std::path::absolute(&given).unwrap_or_default(), given }
    }

    /// The same path with `suffix` added to its last name.
    pub(crate) fn with_suffix(&self, suffix: &str) -> Self {
        Self {
            given: with_suffix(&self.given, suffix),
            absolute: with_suffix(&self.absolute, suffix),
        }
    }
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", text::shown(&self.given))
    }
}
