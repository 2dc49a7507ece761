//! The members of a packed bundle. Each header is compared with the only one allowed, and never obeyed.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::Unsigned;
use super::members::{Members, Step, malformed};
use crate::blob::{Blob, BlobReader};
use crate::contents::Place;
use crate::format::archive::{self, BLOCK, Decoder, ZSTD_MAGIC};

pub(super) struct Packed {
    blob: Arc<Blob>,
    tar: Decoder<BlobReader>,
    /// The start and size of the open member.
    member: (u64, u64),
    /// The block after the open member, once it has been read.
    upcoming: Option<tar::Header>,
}

impl Packed {
    pub(super) fn new(blob: &Arc<Blob>) -> Step<Self> {
        let mut file = blob.reader();
        // The decoder would also take a skippable frame, which can hold anything.
        if !file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            return malformed("the file does not start with a zstd frame");
        }
        let tar = archive::decoder(file)?;
        Ok(Self { blob: Arc::clone(blob), tar, member: (0, 0), upcoming: None })
    }

    fn upcoming(&mut self) -> Step<&tar::Header> {
        let header = match self.upcoming.take() {
            Some(header) => header,
            None => {
                self.expect_zeros(archive::padding(self.member.1).len())?;
                let mut header = tar::Header::new_old();
                self.tar.read_exact(header.as_mut_bytes())?;
                header
            }
        };
        Ok(self.upcoming.insert(header))
    }

    fn expect_zeros(&mut self, count: usize) -> Step<()> {
        let mut block = [0; BLOCK];
        self.tar.read_exact(&mut block[..count])?;
        if block == [0; BLOCK] { Ok(()) } else { malformed("the archive's padding holds data") }
    }
}

impl Members for Packed {
    fn open(&mut self, name: &str) -> Step<Option<u64>> {
        let header = self.upcoming()?;
        if *header.path_bytes() != *name.as_bytes() {
            return Ok(None);
        }
        let is_plain = |&size: &u64| archive::header(name, size).as_bytes() == header.as_bytes();
        let Some(size) = header.entry_size().ok().filter(is_plain) else {
            return malformed(format_args!("the tar header of `{name}` is not the format's"));
        };
        let previous_end = (self.member.0 + self.member.1).next_multiple_of(BLOCK as u64);
        (self.member, self.upcoming) = ((previous_end + BLOCK as u64, size), None);
        Ok(Some(size))
    }

    fn body(&mut self) -> &mut dyn BufRead {
        &mut self.tar
    }

    fn place(&self) -> Place {
        Place::Packed { archive: Arc::clone(&self.blob), offset: self.member.0 }
    }

    fn finish(&mut self) -> Step<Vec<Unsigned>> {
        let header = self.upcoming()?;
        if *header.as_bytes() != [0; BLOCK] {
            let name = header.path_bytes();
            return malformed(format_args!("`{}` does not belong there", name.escape_ascii()));
        }
        self.expect_zeros(BLOCK)?;
        if !self.tar.fill_buf()?.is_empty() {
            return malformed("there is data after the end of the archive");
        }
        if !self.tar.get_mut().get_mut().fill_buf()?.is_empty() {
            return malformed("there is data after the zstd frame");
        }
        Ok(Vec::new())
    }
}
