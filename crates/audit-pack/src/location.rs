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

    pub(crate) fn with_added_extension(&self, extension: &str) -> Self {
        let added = |path: &Path| path.with_added_extension(extension);
        Self { given: added(&self.given), absolute: added(&self.absolute) }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", text::shown(&self.given))
    }
}
