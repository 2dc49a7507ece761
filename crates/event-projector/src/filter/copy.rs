//! Runs the filter from a reader to a writer.

use std::io::{self, BufWriter, Read, Write};

use super::{Kept, LineCounts, LineFilter};
use crate::error::{Cause, Error};

const BUFFER_BYTES: usize = 64 << 10;

impl LineFilter {
    /// Filters all of `input` into `output`, releases what is held, and returns the totals.
    ///
    /// Neither side needs a buffer. The output is flushed before every read, so kept lines never
    /// wait on a quiet input. A line over [`MAX_LINE_BYTES`](Self::MAX_LINE_BYTES) is passed on in
    /// pieces, and is not checked for damage.
    ///
    /// ```
    /// # use event_projector::LineFilter;
    /// let mut output = Vec::new();
    /// let counts = LineFilter::default().copy(&b"{}\nnot JSON\n"[..], &mut output)?;
    /// assert_eq!((counts.lines_kept, counts.lines_damaged), (2, 1));
    /// assert_eq!(output, b"{}\nnot JSON\n");
    /// # Ok::<(), event_projector::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If reading fails, the held lines and any unfinished line are written first.
    pub fn copy(&mut self, mut input: impl Read, output: impl Write) -> Result<LineCounts, Error> {
        let output = BufWriter::with_capacity(BUFFER_BYTES, output);
        let mut pipe = Pipe { filter: self, output, unfinished: Vec::new(), passing_on: false };
        let mut buffer = vec![0; BUFFER_BYTES];
        let cannot_write = |error| Error(Cause::Write(error));
        let ending = loop {
            match input.read(&mut buffer) {
                Ok(0) => break Ok(()),
                Ok(len) => pipe.feed(&buffer[..len]).map_err(cannot_write)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Err(Error(Cause::Read(error))),
            }
        };
        pipe.finish().map_err(cannot_write)?;
        ending.map(|()| self.counts())
    }
}

struct Pipe<'a, W: Write> {
    filter: &'a mut LineFilter,
    output: BufWriter<W>,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    /// The current line is too long, and goes straight to the output.
    passing_on: bool,
}

impl<W: Write> Pipe<'_, W> {
    fn feed(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let len = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
            self.piece(&bytes[..len])?;
            bytes = &bytes[len..];
        }
        self.output.flush()
    }

    /// Takes bytes of one line, which end in LF if they finish it.
    fn piece(&mut self, piece: &[u8]) -> io::Result<()> {
        let finishes = piece.ends_with(b"\n");
        let len = self.unfinished.len() + piece.len();
        if !self.passing_on && len > LineFilter::MAX_LINE_BYTES {
            write(self.filter.release_held(), &mut self.output)?;
            self.filter.counts.lines_seen += 1;
            self.filter.counts.lines_kept += 1;
            self.passing_on = true;
            let start = std::mem::take(&mut self.unfinished);
            self.pass_on(&start)?;
        }
        if self.passing_on {
            self.passing_on = !finishes;
            self.filter.mid_line = !finishes;
            return self.pass_on(piece);
        }
        if finishes && self.unfinished.is_empty() {
            return write(self.filter.push(piece), &mut self.output);
        }
        // Powers of two end exactly at the limit, where `Vec`'s own growth could double it.
        self.unfinished.reserve_exact(len.next_power_of_two() - self.unfinished.len());
        self.unfinished.extend_from_slice(piece);
        if finishes {
            write(self.filter.push(&self.unfinished), &mut self.output)?;
            self.unfinished.clear();
        }
        Ok(())
    }

    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.filter.counts.bytes_seen += bytes.len() as u64;
        self.filter.counts.bytes_kept += bytes.len() as u64;
        self.output.write_all(bytes)
    }

    fn finish(mut self) -> io::Result<()> {
        write(self.filter.release_held(), &mut self.output)?;
        write(self.filter.push(&self.unfinished), &mut self.output)?;
        self.output.flush()
    }
}

fn write(mut kept: Kept<'_>, output: &mut impl Write) -> io::Result<()> {
    kept.try_for_each(|line| output.write_all(&line))
}
