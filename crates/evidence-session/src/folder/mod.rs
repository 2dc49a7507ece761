//! A session folder: where things are, and how they are read and published.

mod lock;
mod manifest;
mod platform;
mod seals;

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::lock::Lock;
pub(crate) use self::manifest::{Manifest, Status};
pub(crate) use self::seals::{CheckpointFile, archived_name, checkpoint_name};
use crate::error::{Error, ErrorKind, IoContext, Result};

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const LOG: &str = "log.sqlite";
/// Files that change what SQLite reads from the log while the log's own bytes stay the same.
pub(crate) const JOURNALS: [&str; 2] = ["log.sqlite-wal", "log.sqlite-journal"];
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const PACK: &str = "derived/audit-pack.json";
pub(crate) const SIGNATURE: &str = "derived/audit-pack.json.sig";
/// Locks and half-written files. Sealing removes it, so what a crash leaves here is never packed.
const SCRATCH: &str = ".evidence-live";

/// Every `name` below is relative to the folder, and separated by `/`.
#[derive(Debug, Clone)]
pub(crate) struct Folder(PathBuf);

/// A file's state, to notice that it changed between two reads.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stamp(Option<[i128; 4]>);

impl Folder {
    pub(crate) fn at(root: &Path) -> Self {
        Self(root.to_owned())
    }

    pub(crate) fn existing(root: &Path) -> Result<Self> {
        if !fs::metadata(root).while_trying("open", root)?.is_dir() {
            return Err(Error::at(ErrorKind::InvalidInput, root, "is not a folder"));
        }
        Ok(Self::at(root))
    }

    pub(crate) fn create(root: &Path) -> Result<Self> {
        create_with_parents(root)?;
        Self::existing(root)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// What is at `name`. Nothing is there if a link is on the way to it.
    fn inspect(&self, name: &str) -> Result<Option<Metadata>> {
        if let Some((parent, _)) = name.rsplit_once('/')
            && !self.is_folder(parent)?
        {
            return Ok(None);
        }
        let path = self.path(name);
        absent_as_none(fs::symlink_metadata(&path)).while_trying("inspect", &path)
    }

    pub(crate) fn has(&self, name: &str) -> Result<bool> {
        Ok(self.inspect(name)?.is_some())
    }

    pub(crate) fn is_file(&self, name: &str) -> Result<bool> {
        Ok(self.inspect(name)?.is_some_and(|found| found.is_file()))
    }

    fn is_folder(&self, name: &str) -> Result<bool> {
        Ok(self.inspect(name)?.is_some_and(|found| found.is_dir()))
    }

    pub(crate) fn stamp(&self, name: &str) -> Result<Stamp> {
        Ok(Stamp(self.inspect(name)?.as_ref().map(platform::change_stamp)))
    }

    /// The bytes of a regular file of at most `limit` bytes; `None` for anything else.
    pub(crate) fn read(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        if !self.inspect(name)?.is_some_and(|found| found.is_file() && found.len() <= limit) {
            return Ok(None);
        }
        let path = self.path(name);
        let mut bytes = Vec::new();
        let file = platform::file_options().read(true).open(&path).while_trying("open", &path)?;
        file.take(limit).read_to_end(&mut bytes).while_trying("read", &path)?;
        Ok(Some(bytes))
    }

    /// The sorted names in a subfolder, less those that are not UTF-8: none of ours is.
    fn list(&self, name: &str) -> Result<Vec<String>> {
        let path = self.path(name);
        let mut names = Vec::new();
        if self.is_folder(name)? {
            for entry in fs::read_dir(&path).while_trying("list", &path)? {
                names.extend(entry.while_trying("list", &path)?.file_name().into_string());
            }
        }
        names.sort();
        Ok(names)
    }

    pub(crate) fn make_folder(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        create_durably(&path)?;
        if !self.is_folder(name)? {
            return Err(Error::at(
                ErrorKind::InvalidInput,
                &path,
                "must be a folder, and not a link to one",
            ));
        }
        Ok(())
    }

    /// Replaces `name` atomically and durably. The caller holds a lock that excludes other publishers.
    pub(crate) fn publish(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let staged = self.fresh_scratch("file")?;
        let path = self.path(&staged);
        let mut file = platform::file_options()
            .write(true)
            .create_new(true)
            .open(&path)
            .while_trying("create", &path)?;
        file.write_all(bytes)
            .and_then(|()| file.sync_all())
            .while_trying("write", &self.path(name))?;
        self.rename(&staged, name)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let to = self.path(to);
        fs::rename(self.path(from), &to).while_trying("write", &to)?;
        sync_parent(&to)
    }

    /// Durably removes a file or a tree, if there is one.
    fn remove(&self, name: &str) -> Result<()> {
        let Some(found) = self.inspect(name)? else { return Ok(()) };
        let path = self.path(name);
        if found.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
            .while_trying("remove", &path)?;
        sync_parent(&path)
    }

    fn scratch(&self, name: &str) -> Result<String> {
        if !self.is_folder(SCRATCH)? {
            self.make_folder(SCRATCH)?;
        }
        Ok(format!("{SCRATCH}/{name}"))
    }

    /// A scratch name with nothing at it.
    fn fresh_scratch(&self, name: &str) -> Result<String> {
        let name = self.scratch(name)?;
        self.remove(&name)?;
        Ok(name)
    }

    pub(crate) fn clear_scratch(&self) -> Result<()> {
        self.remove(SCRATCH)
    }
}

fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn sync_parent(path: &Path) -> Result<()> {
    platform::sync_folder(parent(path)).while_trying("sync", parent(path))
}

fn create_durably(path: &Path) -> Result<()> {
    match platform::create_private_folder(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            Err(error).while_trying("create", path)
        }
        _ => sync_parent(path),
    }
}

fn create_with_parents(path: &Path) -> Result<()> {
    let missing = |ancestor: &&Path| !ancestor.as_os_str().is_empty() && !ancestor.exists();
    let missing: Vec<_> = path.ancestors().take_while(missing).collect();
    missing.into_iter().rev().try_for_each(create_durably)
}
