//! A session folder: where things are, and how they are read and published.

mod archive;
mod lock;
mod manifest;
mod platform;
mod root;
mod seals;
mod sharing;

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::lock::Lock;
pub(crate) use self::manifest::{Manifest, Status};
pub(crate) use self::seals::{
    ARCHIVE, EarlierSeals, SealFiles, checkpoint_name, checkpoint_writer, in_seal, is_kept_seal,
};
use crate::error::{Error, ErrorKind, IoContext, Result};
pub(crate) use crate::layout::*;

/// Every `name` below is relative to the folder, and separated by `/`.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    /// Absolute and without links, so that it stays the same folder wherever the program goes.
    root: PathBuf,
    /// As the caller named it, for messages.
    shown: PathBuf,
    identity: platform::Identity,
}

/// A file's state, to notice that it changed between two reads.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Stamp(Option<[i128; 4]>);

impl Folder {
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn shown(&self) -> &Path {
        &self.shown
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn packed(&self) -> audit_pack::Folder {
        audit_pack::Folder::new(&self.root)
    }

    /// Does something to `name`, and names it in the error as the caller would.
    fn attempt<T>(
        &self,
        action: &str,
        name: &str,
        act: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T> {
        act(&self.path(name)).while_trying(action, &self.shown.join(name))
    }

    /// Whether there is nothing but what a recorder leaves that died before it began a session.
    pub(crate) fn is_empty(&self) -> Result<bool> {
        self.attempt("list", "", |root| {
            Ok(fs::read_dir(root)?.all(|entry| entry.is_ok_and(|it| it.file_name() == SCRATCH)))
        })
    }

    /// What is at `name`. Nothing is there if a link is on the way to it.
    fn inspect(&self, name: &str) -> Result<Option<Metadata>> {
        if let Some((parent, _)) = name.rsplit_once('/')
            && !self.is_folder(parent)?
        {
            return Ok(None);
        }
        self.attempt("inspect", name, |path| match fs::symlink_metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        })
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
        self.attempt("read", name, |path| {
            let mut bytes = Vec::new();
            platform::file_options().read(true).open(path)?.take(limit).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        })
    }

    /// The sorted names in a subfolder, less those that are not UTF-8: none of ours is.
    fn list(&self, name: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if self.is_folder(name)? {
            self.attempt("list", name, |path| {
                fs::read_dir(path)?.try_for_each(|it| {
                    names.extend(it?.file_name().into_string());
                    Ok(())
                })
            })?;
        }
        names.sort();
        Ok(names)
    }

    pub(crate) fn make_folder(&self, name: &str) -> Result<()> {
        self.attempt("create", name, root::create_durably)?;
        if !self.is_folder(name)? {
            let problem = "must be a folder, and not a link to one";
            return Err(Error::at(ErrorKind::InvalidInput, &self.shown.join(name), problem));
        }
        Ok(())
    }

    /// Replaces `name` atomically and durably. The caller holds a lock that excludes other publishers.
    pub(crate) fn publish(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.publish_with(name, |file| file.write_all(bytes))
    }

    fn publish_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let staged = self.fresh_scratch("file")?;
        self.attempt("write", name, |_| {
            let mut options = platform::file_options();
            let mut file = options.write(true).create_new(true).open(self.path(&staged))?;
            fill(&mut file).and_then(|()| file.sync_all())
        })?;
        self.rename(&staged, name)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.attempt("write", to, |to| {
            fs::rename(self.path(from), to).and_then(|()| root::sync_parent(to))
        })
    }

    /// Durably removes a file or a tree, if there is one.
    fn remove(&self, name: &str) -> Result<()> {
        let Some(found) = self.inspect(name)? else { return Ok(()) };
        self.attempt("remove", name, |path| {
            if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            root::sync_parent(path)
        })
    }

    fn remove_if_empty(&self, name: &str) -> Result<()> {
        let is_empty = |path: &Path| Ok(fs::read_dir(path)?.next().is_none());
        if self.is_folder(name)? && self.attempt("list", name, is_empty)? {
            self.remove(name)?;
        }
        Ok(())
    }

    /// Every change to the folder starts here.
    fn scratch(&self, name: &str) -> Result<String> {
        self.require_same()?;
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
