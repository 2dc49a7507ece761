//! Reaches the files in a folder, one component at a time.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::path::EntryPath;
use crate::platform::{Dir, NotOpened, Opened, Status};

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
    pub(crate) fn enter(&mut self, folder: &Path) -> Opened<&Dir> {
        if self.last.as_ref().is_none_or(|(last, _)| last.as_os_str() != folder.as_os_str()) {
            let below_last = |(last, dir)| Some((folder.strip_prefix(last).ok()?, Some(dir)));
            let (rest, mut reached) =
                self.last.take().and_then(below_last).unwrap_or((folder, None));
            for name in rest {
                match reached.as_ref().unwrap_or(self.root).open_dir(name) {
                    Err(NotOpened::Blocked(it)) => return Err(NotOpened::Blocked(it.on_the_way())),
                    dir => reached = Some(dir?),
                }
            }
            self.last = reached.map(|dir| (folder.to_owned(), dir));
        }
        Ok(self.last.as_ref().map_or(self.root, |(_, dir)| dir))
    }

    pub(crate) fn open_file(&mut self, path: &EntryPath) -> Opened<(File, Status)> {
        let (folder, name) = split(path);
        self.enter(folder)?.open_file(name)
    }

    pub(crate) fn status(&mut self, path: &EntryPath) -> Opened<Status> {
        let (folder, name) = split(path);
        self.enter(folder)?.status(name)?.ok_or(NotOpened::Absent)
    }
}

fn split(path: &EntryPath) -> (&Path, &OsStr) {
    let (folder, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
    (folder.as_ref(), name.as_ref())
}
