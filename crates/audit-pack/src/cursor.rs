//! Reaches the files in a folder, one component at a time.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::path::EntryPath;
use crate::platform::{Dir, Opened, Status};

/// Keeps the last folder open, as sorted paths mostly share it. Holds one handle at any depth.
pub(crate) struct Cursor<'a> {
    root: &'a Dir,
    last: Option<(PathBuf, Dir)>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(root: &'a Dir) -> Self {
        Self { root, last: None }
    }

    /// `folder` is relative, and has no `.` or `..`.
    pub(crate) fn enter(&mut self, folder: &Path) -> io::Result<Opened<&Dir>> {
        if self.last.as_ref().is_none_or(|(last, _)| last.as_os_str() != folder.as_os_str()) {
            let below_last = |(last, dir)| Some((folder.strip_prefix(last).ok()?, Some(dir)));
            let (rest, mut reached) =
                self.last.take().and_then(below_last).unwrap_or((folder, None));
            for name in rest {
                match reached.as_ref().unwrap_or(self.root).open_dir(name)? {
                    Opened::Is(dir) => reached = Some(dir),
                    Opened::Absent => return Ok(Opened::Absent),
                    Opened::Blocked(it) => return Ok(Opened::Blocked(it.on_the_way())),
                }
            }
            self.last = reached.map(|dir| (folder.to_owned(), dir));
        }
        Ok(Opened::Is(self.last.as_ref().map_or(self.root, |(_, dir)| dir)))
    }

    pub(crate) fn open_file(&mut self, path: &EntryPath) -> io::Result<Opened<(File, Status)>> {
        let (folder, name) = split(path);
        self.reach(folder, |dir| dir.open_file(name))
    }

    pub(crate) fn status(&mut self, path: &EntryPath) -> io::Result<Opened<Status>> {
        let (folder, name) = split(path);
        self.reach(folder, |dir| Ok(dir.status(name)?.map_or(Opened::Absent, Opened::Is)))
    }

    pub(crate) fn reach<T>(
        &mut self,
        folder: &Path,
        open: impl FnOnce(&Dir) -> io::Result<Opened<T>>,
    ) -> io::Result<Opened<T>> {
        match self.enter(folder)? {
            Opened::Is(dir) => open(dir),
            Opened::Absent => Ok(Opened::Absent),
            Opened::Blocked(obstacle) => Ok(Opened::Blocked(obstacle)),
        }
    }
}

fn split(path: &EntryPath) -> (&Path, &OsStr) {
    let (folder, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
    (folder.as_ref(), name.as_ref())
}
