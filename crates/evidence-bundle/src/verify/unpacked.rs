//! The members of a bundle that is a folder.

use std::collections::BTreeSet;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, mem};

use super::Unsigned;
use super::members::{Members, Step, malformed};
use crate::blob::{Blob, BlobReader};
use crate::contents::Place;
use crate::format::{DATA, NEXT_CHECKPOINT, NEXT_SIGNER, TIMESTAMPS};
use crate::{Error, Writer};

pub(super) struct Unpacked {
    folder: PathBuf,
    is_open_session: bool,
    member: Arc<Blob>,
    reader: BlobReader,
    opened: BTreeSet<String>,
    unsigned: Vec<Unsigned>,
}

impl Unpacked {
    pub(super) fn new(folder: &Path, is_open_session: bool) -> Self {
        let member = Blob::in_memory([]);
        let (reader, opened, unsigned) = (member.reader(), BTreeSet::new(), Vec::new());
        Self { folder: folder.to_owned(), is_open_session, member, reader, opened, unsigned }
    }

    fn metadata(&self, name: &str) -> Step<Option<fs::Metadata>> {
        let path = self.folder.join(name);
        match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => Ok(Some(found.map_err(Error::on("read", &path))?)),
        }
    }

    fn has_folder(&self, name: &str) -> Step<bool> {
        match self.metadata(name)? {
            Some(found) if !found.is_dir() => malformed(format_args!("`{name}` is not a folder")),
            found => Ok(found.is_some()),
        }
    }

    fn size(&self, name: &str) -> Step<Option<u64>> {
        match self.metadata(name)? {
            Some(found) if !found.is_file() => {
                malformed(format_args!("`{name}` is not a regular file"))
            }
            found => Ok(found.map(|found| found.len())),
        }
    }

    fn account_for_files(&mut self, prefix: &str) -> Step<()> {
        let path = self.folder.join(prefix);
        for found in fs::read_dir(&path).map_err(Error::on("list", &path))? {
            let found = found.map_err(Error::on("list", &path))?.file_name();
            let name = format!("{prefix}{}", found.as_encoded_bytes().escape_ascii());
            let could_be_next_turn = [NEXT_CHECKPOINT, NEXT_SIGNER].contains(&&*name)
                || name.strip_prefix("data/").is_some_and(|rest| rest.parse::<Writer>().is_ok());
            if [DATA, TIMESTAMPS].contains(&&*name) && self.has_folder(&name)? {
                self.account_for_files(&format!("{name}/"))?;
            } else if could_be_next_turn && self.is_open_session && !self.opened.contains(&name) {
                let unsigned = |bytes| Unsigned { member: name.clone(), offset: 0, bytes };
                self.unsigned.extend(self.size(&name)?.map(unsigned));
            } else if !self.opened.contains(&name) {
                return malformed(format_args!("`{name}` does not belong there"));
            }
        }
        Ok(())
    }
}

impl Members for Unpacked {
    fn open(&mut self, name: &str) -> Step<Option<u64>> {
        if let Some((folder, _)) = name.split_once('/') {
            self.has_folder(folder)?;
        }
        let Some(size) = self.size(name)? else { return Ok(None) };
        self.member = Blob::new(self.folder.join(name), None, size);
        self.reader = self.member.reader();
        self.opened.insert(name.to_owned());
        Ok(Some(size))
    }

    fn body(&mut self) -> &mut dyn BufRead {
        &mut self.reader
    }

    fn place(&self) -> Place {
        Place::Plain(Arc::clone(&self.member))
    }

    fn excuse(&mut self, tail: Unsigned) -> bool {
        self.unsigned.push(tail);
        self.is_open_session
    }

    fn finish(&mut self) -> Step<Vec<Unsigned>> {
        self.account_for_files("")?;
        self.unsigned.sort_by(|a, b| a.member.cmp(&b.member));
        Ok(mem::take(&mut self.unsigned))
    }
}
