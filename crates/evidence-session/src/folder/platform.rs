//! The calls that differ between platforms.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

pub(super) use self::os::*;

/// What tells one folder from another at the same path, where the system has that.
pub(super) type Identity = Option<(u64, u64)>;

#[cfg(unix)]
mod os {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};

    use rustix::fs::OFlags;

    use super::{DirBuilder, File, Identity, Metadata, OpenOptions, Path, io};

    /// Options that follow no link, never wait for a FIFO, and create private files.
    pub(crate) fn file_options() -> OpenOptions {
        let mut options = OpenOptions::new();
        options
            .mode(0o600)
            .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
        options
    }

    pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)
    }

    /// The folder itself is locked, so that no lock file outlives a recording.
    pub(crate) fn open_for_locking(folder: &Path) -> io::Result<File> {
        OpenOptions::new()
            .read(true)
            .custom_flags(OFlags::DIRECTORY.bits().cast_signed())
            .open(folder)
    }

    pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
        open_for_locking(folder)?.sync_all()
    }

    pub(crate) fn identity(metadata: &Metadata) -> Identity {
        Some((metadata.dev(), metadata.ino()))
    }

    pub(crate) fn has_other_names(metadata: &Metadata) -> bool {
        metadata.nlink() > 1
    }

    /// Differs after any write to the file or swap of it. Unlike `mtime`, `ctime` cannot be set back.
    pub(crate) fn change_stamp(metadata: &Metadata) -> [i128; 4] {
        [
            metadata.ino().into(),
            metadata.len().into(),
            metadata.ctime().into(),
            metadata.ctime_nsec().into(),
        ]
    }
}

#[cfg(not(unix))]
mod os {
    use super::{DirBuilder, File, Identity, Metadata, OpenOptions, Path, io};

    pub(crate) fn file_options() -> OpenOptions {
        OpenOptions::new()
    }

    pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().create(path)
    }

    pub(crate) fn open_for_locking(folder: &Path) -> io::Result<File> {
        OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(folder.join(".evidence-lock"))
    }

    pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn identity(_: &Metadata) -> Identity {
        None
    }

    pub(crate) fn has_other_names(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn change_stamp(metadata: &Metadata) -> [i128; 4] {
        let age = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let age = age.unwrap_or_default();
        [0, metadata.len().into(), age.as_secs().into(), age.subsec_nanos().into()]
    }
}
