//! Reads and hashes one file in constant memory.

use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use evidence_digest::{Sha256Digest, Sha256Hasher};

/// Small enough to still be in the core's cache when it is hashed.
const PIECE: usize = 128 << 10;
/// Large enough that handing it to another thread costs next to nothing.
const PIECE_AHEAD: usize = 1 << 20;
const PIECES_AHEAD: usize = 4;
const WORTH_READING_AHEAD: u64 = 32 << 20;

/// How many of the allowed threads have no file of their own.
pub(crate) struct SpareThreads(AtomicUsize);

impl SpareThreads {
    pub(crate) fn new(count: usize) -> Self {
        Self(AtomicUsize::new(count))
    }

    pub(crate) fn give(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn take(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }
}

/// Room for reading that starts on a page. Some processors copy from the kernel several times as slowly
/// to an address just past one, which is where the allocator puts a large block.
#[derive(Default)]
struct Buffer(Vec<u8>);

impl Buffer {
    const PAGE: usize = 4096;

    fn first(&mut self, length: usize) -> &mut [u8] {
        if self.0.len() < length + Self::PAGE {
            self.0 = vec![0; length.next_power_of_two() + Self::PAGE];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % Self::PAGE;
        &mut self.0[start..start + length]
    }

    /// Reads once, at most `length` bytes.
    fn fill(&mut self, mut source: impl Read, length: usize) -> io::Result<&[u8]> {
        let room = self.first(length);
        loop {
            match source.read(room) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                count => return Ok(&room[..count?]),
            }
        }
    }
}

pub(crate) struct Reader<'a> {
    buffer: Buffer,
    spare: &'a SpareThreads,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(spare: &'a SpareThreads) -> Self {
        Self { buffer: Buffer::default(), spare }
    }

    /// Hashes the next `length` bytes, and shows them to `watch`. `None` if the file ends sooner.
    pub(crate) fn hash(
        &mut self,
        file: &File,
        length: u64,
        mut watch: impl FnMut(&[u8]),
    ) -> io::Result<Option<Sha256Digest>> {
        let mut hasher = Sha256Hasher::new();
        let whole = self.read(file, length, |piece| {
            hasher.update(piece);
            watch(piece);
        })?;
        Ok(whole.then(|| hasher.digest()))
    }

    /// Hands the next `length` bytes to `take` in pieces, and says whether there were that many.
    pub(crate) fn read(
        &mut self,
        file: &File,
        length: u64,
        mut take: impl FnMut(&[u8]),
    ) -> io::Result<bool> {
        let mut left = length;
        while left > 0 {
            // One digest cannot be shared among threads, but copying from the kernel can be.
            // That gains over a tenth on one large file: see `1x256MiB` in the benchmarks.
            if left >= WORTH_READING_AHEAD
                && self.spare.take()
                && let Some(read) = read_ahead(file, left, &mut take)
            {
                self.spare.give();
                return Ok(read? == left);
            }
            match self.buffer.fill(file, left.min(PIECE as u64) as usize)? {
                [] => return Ok(false),
                piece => {
                    take(piece);
                    left -= piece.len() as u64;
                }
            }
        }
        Ok(true)
    }
}

/// Reads up to `length` bytes on a second thread, and counts them. `None` if there is no thread.
fn read_ahead(file: &File, length: u64, take: &mut impl FnMut(&[u8])) -> Option<io::Result<u64>> {
    thread::scope(|scope| {
        let (send_full, full) = mpsc::channel();
        let (send_used, used) = mpsc::channel();
        let fill = move || {
            let mut source = file.take(length);
            let fresh = std::iter::repeat_with(Buffer::default).take(PIECES_AHEAD);
            for mut buffer in fresh.chain(used) {
                let count = buffer.fill(&mut source, PIECE_AHEAD)?.len();
                if count == 0 || send_full.send((buffer, count)).is_err() {
                    break;
                }
            }
            io::Result::Ok(())
        };
        let filler = thread::Builder::new().spawn_scoped(scope, fill).ok()?;
        let mut read = 0;
        for (mut buffer, count) in full {
            take(buffer.first(count));
            read += count as u64;
            // The other thread is gone once it has read the last piece.
            let _ = send_used.send(buffer);
        }
        let filled = filler.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload));
        Some(filled.map(|()| read))
    })
}
