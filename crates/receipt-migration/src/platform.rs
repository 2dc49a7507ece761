//! Every call that differs between systems. A name is always one entry of an open folder, and a
//! symbolic link is never followed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    File,
    Folder,
    Link,
    Special,
}

impl From<fs::FileType> for EntryKind {
    fn from(kind: fs::FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    /// Read and write, created private if absent, never truncated.
    Lock,
    /// Write a file that must not exist, with the mode that the umask allows.
    CreateNew,
}

pub(crate) use self::system::Dir;

#[cfg(unix)]
mod system {
    use rustix::fs::{AtFlags, FileType, Mode, OFlags};
    use rustix::io::retry_on_intr;

    use super::{Access, EntryKind, File, Path, io};

    /// Without `NONBLOCK`, opening a FIFO would wait for its other end.
    const ALWAYS: OFlags =
        OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);

    /// A handle, so that renaming the folder or its parents cannot redirect a later step.
    pub(crate) struct Dir(File);

    impl Dir {
        pub(crate) fn open(path: &Path) -> io::Result<Self> {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | ALWAYS;
            Ok(Self(retry_on_intr(|| rustix::fs::open(path, flags, Mode::empty()))?.into()))
        }

        pub(crate) fn open_file(&self, name: &str, access: Access) -> io::Result<File> {
            let (flags, mode) = match access {
                Access::Read => (OFlags::RDONLY, 0),
                Access::Lock => (OFlags::RDWR | OFlags::CREATE, 0o600),
                Access::CreateNew => (OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, 0o666),
            };
            let mode = Mode::from_raw_mode(mode);
            Ok(retry_on_intr(|| rustix::fs::openat(&self.0, name, flags | ALWAYS, mode))?.into())
        }

        pub(crate) fn kind(&self, name: &str) -> io::Result<EntryKind> {
            let stat = rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
            Ok(match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => EntryKind::File,
                FileType::Directory => EntryKind::Folder,
                FileType::Symlink => EntryKind::Link,
                _ => EntryKind::Special,
            })
        }

        pub(crate) fn link(&self, from: &str, to: &str) -> io::Result<()> {
            Ok(rustix::fs::linkat(&self.0, from, &self.0, to, AtFlags::empty())?)
        }

        pub(crate) fn remove(&self, name: &str) -> io::Result<()> {
            Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
        }

        /// On macOS, `sync_all` is `F_FULLFSYNC`; a plain `fsync` would not reach the disk.
        pub(crate) fn sync(&self) -> io::Result<()> {
            self.0.sync_all()
        }
    }
}

/// Links are looked for just before each open, so one swapped in between is not noticed.
#[cfg(not(unix))]
mod system {
    use std::path::PathBuf;

    use super::{Access, EntryKind, File, Path, fs, io};

    pub(crate) struct Dir(PathBuf);

    impl Dir {
        pub(crate) fn open(path: &Path) -> io::Result<Self> {
            match fs::symlink_metadata(path)?.file_type().into() {
                EntryKind::Folder => std::path::absolute(path).map(Self),
                _ => Err(io::ErrorKind::NotADirectory.into()),
            }
        }

        pub(crate) fn open_file(&self, name: &str, access: Access) -> io::Result<File> {
            if self.kind(name).is_ok_and(|kind| kind != EntryKind::File) {
                return Err(io::Error::other("not a regular file"));
            }
            let mut options = File::options();
            match access {
                Access::Read => options.read(true),
                Access::Lock => options.read(true).write(true).create(true).truncate(false),
                Access::CreateNew => options.write(true).create_new(true),
            };
            options.open(self.0.join(name))
        }

        pub(crate) fn kind(&self, name: &str) -> io::Result<EntryKind> {
            Ok(fs::symlink_metadata(self.0.join(name))?.file_type().into())
        }

        pub(crate) fn link(&self, from: &str, to: &str) -> io::Result<()> {
            fs::hard_link(self.0.join(from), self.0.join(to))
        }

        pub(crate) fn remove(&self, name: &str) -> io::Result<()> {
            fs::remove_file(self.0.join(name))
        }

        /// The standard library cannot sync a folder here.
        pub(crate) fn sync(&self) -> io::Result<()> {
            Ok(())
        }
    }
}
