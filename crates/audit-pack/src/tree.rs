//! Lists a folder and reaches the files in it, one component at a time.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Cause, Doing, Error, Obstacle, Result};
use crate::path::{EntryPath, FoundPath};
use crate::platform::{Dir, Opened, Status};
use crate::report::{FileKind, Unlisted};
use crate::workers;

const FOLDERS_WORTH_SHARING: usize = 16;

/// An open folder.
pub(crate) struct Tree<'a> {
    path: &'a Path,
    root: Dir,
}

/// What was at the end of a path.
pub(crate) enum Reached<T> {
    Is(T),
    Absent,
    Blocked(Obstacle),
}

impl<'a> Tree<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self> {
        let root = Dir::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Cause::NoFolder(error),
            _ => Cause::Io { action: "open the folder", error },
        });
        Ok(Self { path, root: root.map_err(|cause| cause.at(path))? })
    }

    pub(crate) fn error(&self, path: impl AsRef<Path>, cause: Cause) -> Error {
        cause.at(self.path.join(path))
    }

    pub(crate) fn cursor(&self) -> Cursor<'_> {
        Cursor::new(&self.root)
    }

    /// Everything in the folder at any depth, folders included, sorted by path.
    pub(crate) fn list(&self, threads: usize) -> Result<Vec<Unlisted>> {
        let mut pending = vec![FoundPath::root()];
        let mut found = self.descend(&mut self.cursor(), &mut pending, FOLDERS_WORTH_SHARING)?;
        pending.sort_unstable();
        let below = workers::map(self, threads, pending.len(), |worker, index| {
            let mut found =
                self.descend(&mut worker.cursor, &mut vec![pending[index].clone()], usize::MAX)?;
            found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
            Ok(found)
        })?;
        found.extend(below.into_iter().flatten());
        // This sort merges the runs that are in order already.
        found.sort_by(|a, b| a.path.cmp(&b.path));
        // A name that is renamed over during the listing can come up twice.
        found.dedup_by(|a, b| a.path == b.path);
        Ok(found)
    }

    /// Lists the `pending` folders and those below them, until none is left or `enough` are waiting.
    fn descend(
        &self,
        cursor: &mut Cursor<'_>,
        pending: &mut Vec<FoundPath>,
        enough: usize,
    ) -> Result<Vec<Unlisted>> {
        let mut found = Vec::new();
        while pending.len() < enough
            && let Some(folder) = pending.pop()
        {
            let visit = |name: &OsStr, kind| {
                let path = folder.join(name);
                if kind == FileKind::Folder {
                    pending.push(path.clone());
                }
                found.push(Unlisted { path, kind });
            };
            let listed = cursor.enter(folder.as_ref()).doing("open").and_then(|dir| match dir {
                Opened::Is(dir) => dir.list(visit).doing("list"),
                Opened::Absent => Err(Cause::Changed("removed")),
                Opened::Other(_) => Err(Cause::Changed("replaced")),
            });
            listed.map_err(|cause| self.error(&folder, cause))?;
        }
        Ok(found)
    }
}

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
                    Opened::Other(kind) => return Ok(Opened::Other(kind)),
                }
            }
            self.last = reached.map(|dir| (folder.to_owned(), dir));
        }
        Ok(Opened::Is(self.last.as_ref().map_or(self.root, |(_, dir)| dir)))
    }

    pub(crate) fn open_file(&mut self, path: &EntryPath) -> io::Result<Reached<(File, Status)>> {
        let (folder, name) = split(path);
        self.reach(folder, |dir| dir.open_file(name))
    }

    pub(crate) fn status(&mut self, path: &EntryPath) -> io::Result<Reached<Status>> {
        let (folder, name) = split(path);
        self.reach(folder, |dir| Ok(dir.status(name)?.map_or(Opened::Absent, Opened::Is)))
    }

    pub(crate) fn reach<T>(
        &mut self,
        folder: &Path,
        open: impl FnOnce(&Dir) -> io::Result<Opened<T>>,
    ) -> io::Result<Reached<T>> {
        Ok(match self.enter(folder)? {
            Opened::Absent => Reached::Absent,
            Opened::Other(kind) => Reached::Blocked(Obstacle::Parent(kind)),
            Opened::Is(dir) => match open(dir)? {
                Opened::Is(opened) => Reached::Is(opened),
                Opened::Absent => Reached::Absent,
                Opened::Other(kind) => Reached::Blocked(Obstacle::Itself(kind)),
            },
        })
    }
}

fn split(path: &EntryPath) -> (&Path, &OsStr) {
    let (folder, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
    (folder.as_ref(), name.as_ref())
}
