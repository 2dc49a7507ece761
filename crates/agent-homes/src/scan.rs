//! Listing the agents' folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use crate::agents::Layout;
use crate::error::{Error, Result};
use crate::file::{File, Root};
use crate::{Agent, Session, Stamp};

/// Deeper than any agent nests its files.
const MOST_LEVELS: usize = 12;

/// What [`Home::scan`](crate::Home::scan) saw. One folder that cannot be listed does not hide the rest.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// The session files, in groups.
    pub found: Vec<Found>,
    /// Links, FIFOs and the like that stand where a session or its folder could, and were not read.
    pub skipped: Vec<PathBuf>,
    /// What could not be listed.
    pub errors: Vec<Error>,
}

/// Files whose names say that they belong together, not yet opened.
///
/// Mostly that is one session. But a database holds many, and a subagent with a file of its own may be
/// found apart from its parent. It then gives a [`Session`] with the parent's id and only its own sources.
#[derive(Debug, Clone)]
pub struct Found {
    agent: Agent,
    files: Vec<File>,
    stamp: Stamp,
}

impl Found {
    /// Whose files they are.
    #[must_use]
    pub fn agent(&self) -> Agent {
        self.agent
    }

    /// Their state when they were listed.
    #[must_use]
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Reads as much as it takes to tell whose sessions these are. There are none while an agent is still
    /// writing the line with the id, or if the files have gone.
    ///
    /// # Errors
    /// If a file or database cannot be read.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        self.agent.layout().sessions(&self.files)
    }
}

/// Adds the groups whose key is `wanted`. Other files cost no `stat`.
pub(crate) fn walk(
    agent: Agent,
    roots: &[Arc<Root>],
    wanted: &dyn Fn(&str) -> bool,
    scan: &mut Scan,
) {
    let mut walk = Walk { layout: agent.layout(), wanted, groups: BTreeMap::new(), scan };
    for root in roots {
        walk.folder(root, Path::new(""), &vec![""; root.level]);
    }
    for mut files in walk.groups.into_values() {
        files.sort_by(|a, b| a.relative.cmp(&b.relative));
        scan.found.push(Found { agent, stamp: agent.layout().stamp(&files), files });
    }
}

/// The files of the groups whose key is `wanted`.
pub(crate) fn files(
    agent: Agent,
    roots: &[Arc<Root>],
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<File>> {
    let mut scan = Scan::default();
    walk(agent, roots, wanted, &mut scan);
    match scan.errors.pop() {
        Some(error) if scan.found.is_empty() => Err(error),
        _ => Ok(scan.found.into_iter().flat_map(|found| found.files).collect()),
    }
}

/// Not walkdir, which looks each file up by its whole path. `std` asks the open folder.
struct Walk<'a> {
    layout: &'a dyn Layout,
    wanted: &'a dyn Fn(&str) -> bool,
    groups: BTreeMap<String, Vec<File>>,
    scan: &'a mut Scan,
}

impl Walk<'_> {
    fn folder(&mut self, root: &Arc<Root>, relative: &Path, place: &[&str]) {
        let path = root.path.join(relative);
        let listed = fs::read_dir(&path).and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                if let Err(cause) = self.entry(root, relative, place, &entry) {
                    self.failed("look at it", &entry.path(), cause);
                }
            }
            Ok(())
        });
        if let Err(cause) = listed {
            self.failed("list the folder", &path, cause);
        }
    }

    fn entry(
        &mut self,
        root: &Arc<Root>,
        folder: &Path,
        above: &[&str],
        entry: &fs::DirEntry,
    ) -> io::Result<()> {
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if root.only.as_ref().is_some_and(|only| *only != name) {
            return Ok(());
        }
        let shown = name.to_string_lossy();
        let place = [above, &[&shown]].concat();
        let key = self.layout.key(&place).filter(|key| (self.wanted)(key));
        let is_entered = || place.len() < MOST_LEVELS && self.layout.enters(&place);
        if kind.is_dir() {
            if is_entered() {
                self.folder(root, &folder.join(&name), &place);
            }
        } else if !kind.is_file() {
            if key.is_some() || is_entered() {
                self.scan.skipped.push(entry.path());
            }
        } else if let Some(key) = key {
            let file = File::new(root, folder.join(&name), &entry.metadata()?);
            self.groups.entry(key.to_owned()).or_insert_with(|| Vec::with_capacity(1)).push(file);
        }
        Ok(())
    }

    fn failed(&mut self, action: &str, path: &Path, cause: io::Error) {
        if !matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
            self.scan.errors.push(Error::io(action, path, cause));
        }
    }
}
