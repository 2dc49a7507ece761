//! Puts files and folders in place so that they survive a crash. Every path is absolute.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::Error;
use crate::platform;

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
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
    let missing: Vec<_> = path.ancestors().take_while(|path| !path.exists()).collect();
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

/// A private file that is removed unless it is published. Readers never look at its name.
pub(super) fn temporary_in(folder: &Path) -> Result<NamedTempFile, Error> {
    let created = tempfile::Builder::new().prefix(".").suffix(".tmp").tempfile_in(folder);
    created.map_err(Error::file("create a file in", folder))
}

/// Makes the file `target`, in a subfolder of its own folder, in place of whatever is there.
pub(super) fn publish(file: NamedTempFile, target: &Path) -> Result<(), Error> {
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
            platform::inherit_mode(file.as_file(), &found)
                .map_err(Error::file("set the mode of", file.path()))?;
        }
        _ => {}
    }
    // On macOS, `sync_all` is `F_FULLFSYNC`; a plain `fsync` would not reach the disk.
    file.as_file().sync_all().map_err(Error::file("sync", file.path()))?;
    let persisted = file.into_temp_path().persist(target);
    persisted.map_err(|failed| Error::file("publish", target)(failed.error))?;
    sync_folder(subfolder)
}
