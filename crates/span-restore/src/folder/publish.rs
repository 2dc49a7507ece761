//! Puts files and folders in place so that they survive a crash.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::{Error, platform};

/// The empty path, which is also the parent of a bare name, means the current folder.
pub(super) fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

fn parent(path: &Path) -> &Path {
    path.parent().map_or(path, or_current)
}

fn sync_folder(path: &Path) -> Result<(), Error> {
    platform::sync_folder(path).map_err(Error::file("sync", path))
}

/// Creates a folder, unless another writer just has, and syncs its parent either way.
fn create_folder(path: &Path) -> Result<(), Error> {
    match platform::create_folder(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists && path.is_dir() => {}
        outcome => outcome.map_err(Error::file("create", path))?,
    }
    sync_folder(parent(path))
}

/// Creates a folder and any missing ancestors.
pub(super) fn create_folders(path: &Path) -> Result<(), Error> {
    let missing: Vec<_> =
        path.ancestors().map(or_current).take_while(|path| !path.exists()).collect();
    let existing = missing.last().map_or(path, |outermost| parent(outermost));
    // An empty folder may be all that a killed run left, with its name not yet on disk. A parent
    // that we may not open is someone else's, so it did not get that folder from us.
    if fs::read_dir(existing).is_ok_and(|mut entries| entries.next().is_none()) {
        match sync_folder(parent(existing)) {
            Err(error)
                if error.io_error().map(io::Error::kind) == Some(ErrorKind::PermissionDenied) => {}
            outcome => outcome?,
        }
    }
    missing.into_iter().rev().try_for_each(create_folder)
}

/// A file that is removed unless it is published. Readers never look at its name.
pub(super) struct Temporary {
    path: PathBuf,
    published: bool,
}

impl Temporary {
    pub(super) fn create(folder: &Path) -> Result<(Self, File), Error> {
        let path =
            folder.join(format!(".{:016x}.tmp", RandomState::new().hash_one(std::process::id())));
        let file = platform::create_file(&path).map_err(Error::file("create a file in", folder))?;
        Ok((Self { path, published: false }, file))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the file `target`, in a subfolder of its own folder, in place of whatever is there.
    pub(super) fn publish(mut self, file: File, target: &Path) -> Result<(), Error> {
        let subfolder = parent(target);
        // A link here would lead the shard out of the folder, to where no reader follows.
        if fs::symlink_metadata(subfolder).is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(subfolder).map_err(Error::file("replace", subfolder))?;
        }
        create_folder(subfolder)?;
        match fs::symlink_metadata(target) {
            // Only an empty one: what a folder holds is not ours to delete.
            Ok(found) if found.is_dir() => {
                fs::remove_dir(target).map_err(Error::file("replace", target))?;
            }
            Ok(found) if found.is_file() => {
                platform::inherit_mode(&file, &found)
                    .map_err(Error::file("set the mode of", &self.path))?;
            }
            _ => {}
        }
        file.sync_all().map_err(Error::file("sync", &self.path))?;
        drop(file);
        fs::rename(&self.path, target).map_err(Error::file("publish", target))?;
        self.published = true;
        sync_folder(subfolder)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.published {
            // The save has failed or been given up already, and a leftover does no harm.
            let _ = fs::remove_file(&self.path);
        }
    }
}
