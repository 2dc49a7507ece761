//! Finding or creating the folder that a caller names, and staying with it.

use std::path::Path;
use std::{fs, io};

use super::{Folder, platform};
use crate::error::{Error, ErrorKind, IoContext, Result};

impl Folder {
    pub(crate) fn existing(shown: &Path) -> Result<Self> {
        refuse_secret(shown)?;
        let root = shown.canonicalize().while_trying("open", shown)?;
        let found = fs::metadata(&root).while_trying("open", shown)?;
        if !found.is_dir() {
            return Err(Error::at(ErrorKind::InvalidInput, shown, "is not a folder"));
        }
        Ok(Self { root, shown: shown.to_owned(), identity: platform::identity(&found) })
    }

    pub(crate) fn create(shown: &Path) -> Result<Self> {
        refuse_secret(shown)?;
        for folder in missing_folders(shown).into_iter().rev() {
            create_durably(folder).while_trying("create", folder)?;
        }
        Self::existing(shown)
    }

    /// Creates the folder for `work`, and takes it away again if that fails and left it empty.
    pub(crate) fn create_for<T>(shown: &Path, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let missing = missing_folders(shown).len();
        let folder = Self::create(shown)?;
        work(&folder).inspect_err(|_| {
            let _ = folder.root.ancestors().take(missing).try_for_each(fs::remove_dir);
        })
    }

    /// Refuses to go on if another folder has taken this one's place.
    pub(super) fn require_same(&self) -> Result<()> {
        let found = fs::metadata(&self.root).while_trying("open", &self.shown)?;
        match platform::identity(&found) == self.identity {
            true => Ok(()),
            false => Err(Error::at(ErrorKind::Io, &self.shown, "was moved or replaced meanwhile")),
        }
    }
}

/// These would become a folder's name, and be quoted in errors. `./NAME` is always a folder.
fn refuse_secret(path: &Path) -> Result<()> {
    let text = path.to_string_lossy().to_ascii_lowercase();
    let is_path = path.is_absolute() || text.starts_with("./") || text.starts_with("../");
    let problem = if text.contains("private key-----") {
        "a private key's text was given where the path of a folder belongs"
    } else if !is_path && ["://", "password=", "dbname="].iter().any(|sign| text.contains(sign)) {
        "a session is a folder, and cannot be kept at a URL or in a database"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidInput, problem))
}

/// Innermost first.
fn missing_folders(path: &Path) -> Vec<&Path> {
    let is_missing = |ancestor: &&Path| !ancestor.as_os_str().is_empty() && !ancestor.exists();
    path.ancestors().take_while(is_missing).collect()
}

pub(super) fn sync_parent(path: &Path) -> io::Result<()> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    platform::sync_folder(parent.unwrap_or(Path::new(".")))
}

pub(super) fn create_durably(path: &Path) -> io::Result<()> {
    match platform::create_private_folder(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => sync_parent(path),
    }
}
