//! Bytes that read the same every time, or not at all.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use evidence_digest::Blake3Digest;

use crate::error::{Error, ErrorKind, Result};
use crate::platform;

const BLOCK_BYTES: u64 = 256 << 10;

pub(crate) trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// The first `length` bytes of a file. The first read of each block notes its digest, and every later
/// read is held against that. So what a reader is given is what the check saw.
pub(crate) struct Blob {
    path: PathBuf,
    length: u64,
    state: Mutex<State>,
}

struct State {
    /// Without one, the path is opened for each block: a folder may have more members than we may open.
    handle: Option<Box<dyn Seekable>>,
    digests: Vec<Blake3Digest>,
}

impl Blob {
    pub(crate) fn new(path: PathBuf, handle: Option<Box<dyn Seekable>>, length: u64) -> Arc<Self> {
        Arc::new(Self { path, length, state: Mutex::new(State { handle, digests: Vec::new() }) })
    }

    pub(crate) fn in_memory(bytes: impl AsRef<[u8]> + Send + 'static) -> Arc<Self> {
        let length = bytes.as_ref().len() as u64;
        Self::new(PathBuf::new(), Some(Box::new(io::Cursor::new(bytes))), length)
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    pub(crate) fn reader(self: &Arc<Self>) -> BlobReader {
        BlobReader { blob: Arc::clone(self), next_block: 0, block: Vec::new(), consumed: 0 }
    }

    fn read_block(&self, index: usize, block: &mut Vec<u8>) -> Result<()> {
        let start = index as u64 * BLOCK_BYTES;
        block.resize(self.length.saturating_sub(start).min(BLOCK_BYTES) as usize, 0);
        if block.is_empty() {
            return Ok(());
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut fill = |file: &mut dyn Seekable| {
            file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(block))
        };
        match &mut state.handle {
            Some(handle) => fill(handle),
            None => platform::open(&self.path, File::options().read(true))
                .and_then(|mut file| fill(&mut file)),
        }
        .map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.changed(),
            _ => Error::on("read", &self.path)(error),
        })?;
        let digest = Blake3Digest::of(block);
        if index == state.digests.len() {
            state.digests.push(digest);
        }
        if state.digests[index] == digest { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Error {
        Error::new(ErrorKind::Changed, format_args!("{:?} changed while it was in use", self.path))
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Blob").field(&self.path).field(&self.length).finish()
    }
}

/// Reads a blob from its start. Its errors wrap an [`Error`].
pub(crate) struct BlobReader {
    blob: Arc<Blob>,
    next_block: usize,
    block: Vec<u8>,
    consumed: usize,
}

impl BufRead for BlobReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.block.len() {
            self.consumed = 0;
            let read = self.blob.read_block(self.next_block, &mut self.block);
            read.inspect_err(|_| self.block.clear())?;
            self.next_block += 1;
        }
        Ok(&self.block[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// Shows `each` the next `length` bytes, straight from the reader's buffer.
pub(crate) fn pass(
    reader: &mut (impl BufRead + ?Sized),
    mut length: u64,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    while length > 0 {
        let buffer = reader.fill_buf()?;
        let count = length.min(buffer.len() as u64) as usize;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        each(&buffer[..count])?;
        reader.consume(count);
        length -= count as u64;
    }
    Ok(())
}
