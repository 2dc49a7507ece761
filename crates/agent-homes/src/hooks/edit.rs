//! A change to one of an agent's files: worked out first, and then made in one step.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::platform;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// A change to one file, which has not been made yet.
#[derive(Clone)]
#[must_use = "nothing changes until it is applied"]
pub struct Edit {
    path: PathBuf,
    summary: String,
    before: Option<String>,
    after: Option<String>,
}

impl Edit {
    pub(super) fn plan(
        path: PathBuf,
        summary: String,
        change: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<Option<Self>> {
        let before = read(&path)?;
        let after = change(before.as_deref()).map_err(|error| error.at(&path))?;
        Ok((after != before).then_some(Self { path, summary, before, after }))
    }

    /// The file.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it adds or removes, in one line. It quotes nothing of the user's, since settings may hold keys.
    #[must_use]
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// Replaces the file in one step. It keeps its mode and owner, and if it is a link, the link's target
    /// is replaced.
    ///
    /// # Errors
    /// If it cannot be written, or has changed since this edit was worked out. It is then as it was.
    pub fn apply(&self) -> Result<()> {
        if read(&self.path)? != self.before {
            return Err(
                Error::new(ErrorKind::Settings, "it changed meanwhile; try again").at(&self.path)
            );
        }
        match &self.after {
            Some(text) => {
                replace(&self.path, text).map_err(|it| Error::io("write it", &self.path, it))
            }
            None => {
                fs::remove_file(&self.path).map_err(|it| Error::io("remove it", &self.path, it))
            }
        }
    }
}

impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Edit").field("path", &self.path).finish_non_exhaustive()
    }
}

/// A settings file's text, if there is such a file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    // A FIFO would never answer.
    let regular =
        |it: fs::Metadata| if it.is_file() { Ok(()) } else { Err(platform::not_a_file()) };
    match path.metadata().and_then(regular).and_then(|()| fs::read_to_string(path)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|cause| Error::io("read it", path, cause)),
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // Not `canonicalize`, since the target may not exist yet.
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(std::path::absolute(path)?), follow);
    let target = chain.take(MOST_LINKS).last().unwrap_or_default();
    let folder = target.parent().ok_or_else(platform::not_a_file)?;
    platform::create_private_folders(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = target.metadata() {
        platform::take_over_access(new.as_file(), &old)?;
    }
    new.as_file().sync_all()?;
    new.persist(&target)?;
    platform::sync_folder(folder)
}
