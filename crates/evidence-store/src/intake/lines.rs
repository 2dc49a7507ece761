//! Sources that are only appended to, unless the agent rewrites them.

use std::io::{self, BufRead, BufReader, Read};

use agent_homes::{Form, Source};
use evidence_bundle::{Entry, MAX_ENTRY_BYTES, Writer};

use super::{Erased, Extent, Suspicion, Turn};
use crate::error::{Error, Result};
use crate::writers;

type Reader = BufReader<Box<dyn Read + Send>>;

/// How a source stands to the versions of it that were recorded.
#[derive(Default)]
pub(super) struct Versions {
    latest: u32,
    /// The longest that the source starts with.
    extended: Option<Extended>,
}

struct Extended {
    version: u32,
    bytes: u64,
    /// The source from there on, if it has more. Files that have not are closed, since there may be many.
    rest: Option<Reader>,
}

fn open(source: &Source) -> Result<Reader> {
    Ok(BufReader::with_capacity(64 << 10, source.open().map_err(Error::of_homes)?))
}

fn unreadable(source: &Source) -> impl Fn(io::Error) -> Error {
    |cause| Error::in_source(&source.path(), cause)
}

impl Versions {
    pub(super) fn compare(
        &mut self,
        source: &Source,
        version: u32,
        entries: impl Iterator<Item = Entry>,
    ) -> Result<()> {
        self.latest = self.latest.max(version);
        let (mut reader, mut theirs, mut bytes) = (open(source)?, Vec::new(), 0);
        for entry in entries {
            theirs.resize(entry.recorded_bytes() as usize, 0);
            match reader.read_exact(&mut theirs) {
                Ok(()) if entry.matches(&theirs) => bytes += entry.recorded_bytes(),
                Ok(()) => return Ok(()),
                // A compressed file that breaks off says so again, and one that was cut does not.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return reader.fill_buf().map(drop).map_err(unreadable(source));
                }
                Err(error) => return Err(unreadable(source)(error)),
            }
        }
        if self.extended.as_ref().is_none_or(|best| bytes > best.bytes) {
            let has_more = !reader.fill_buf().map_err(unreadable(source))?.is_empty();
            self.extended = Some(Extended { version, bytes, rest: has_more.then_some(reader) });
        }
        Ok(())
    }

    pub(super) fn gather(
        self,
        source: &Source,
        turn: &mut Turn,
        erased: &Erased,
        extent: &Extent,
        is_closing: bool,
    ) -> Result<()> {
        let (version, mut reader, known, mut skipped) = match self.extended {
            Some(Extended { rest: None, .. }) => return Ok(()),
            Some(Extended { version, bytes, rest: Some(rest) }) => (version, rest, bytes, 0),
            None => (self.latest + 1, open(source)?, 0, extent.bytes(source.name())),
        };
        skipped = skip(&mut reader, source.form(), skipped).map_err(unreadable(source))?;
        let writer = writers::named(source.name(), version)?;
        let is_rewrite = version > self.latest.max(1);
        let is_restated = is_rewrite || (self.latest == 0 && source.name().starts_with("copy-"));
        let (mut entry, mut end) = (Vec::new(), known + skipped);
        while next_entry(&mut reader, source.form(), is_closing, &mut entry)
            .map_err(unreadable(source))?
        {
            if skipped > 0 {
                withhold_start(source, std::mem::take(&mut skipped), &writer, turn)?;
            }
            let seq = turn.next_seq(&writer);
            let suspicion = if is_restated && erased.had_gap_at(source.name(), seq) {
                Suspicion::ReplacesGap
            // The last turn may have caught the agent halfway through rewriting.
            } else if is_restated || seq <= erased.longest_with_gap(source.name()) {
                Suspicion::Restated
            } else {
                Suspicion::New
            };
            let withheld = erased.find_in(&entry, suspicion);
            turn.push(&writer, &entry, &withheld)?;
            end += entry.len() as u64;
            if !withheld.is_empty() {
                turn.extent.reach(source.name(), end);
            }
            turn.starts_version |= is_rewrite;
        }
        Ok(())
    }
}

/// Passes over so many bytes and the rest of their last line, and gives how many that made.
fn skip(reader: &mut Reader, form: Form, bytes: u64) -> io::Result<u64> {
    let to_line_end = form == Form::Lines && bytes > 0;
    let skipped = io::copy(&mut reader.take(bytes - u64::from(to_line_end)), &mut io::sink())?;
    Ok(skipped + if to_line_end { reader.skip_until(b'\n')? as u64 } else { 0 })
}

/// Whether there is one. A line that is too long for an entry becomes several.
fn next_entry(
    reader: &mut Reader,
    form: Form,
    is_closing: bool,
    entry: &mut Vec<u8>,
) -> io::Result<bool> {
    entry.clear();
    let mut reader = reader.take(MAX_ENTRY_BYTES as u64);
    if form != Form::Lines {
        return Ok(reader.read_to_end(entry)? > 0);
    }
    let length = reader.read_until(b'\n', entry)?;
    Ok(entry.ends_with(b"\n") || length == MAX_ENTRY_BYTES || (is_closing && length > 0))
}

/// Leaves a gap for what an erasure took, so that the rest keeps its place in the source.
fn withhold_start(source: &Source, bytes: u64, writer: &Writer, turn: &mut Turn) -> Result<()> {
    let (mut start, mut entry) = (open(source)?.take(bytes), Vec::new());
    loop {
        entry.clear();
        let read = (&mut start).take(MAX_ENTRY_BYTES as u64).read_to_end(&mut entry);
        let length @ 1.. = read.map_err(unreadable(source))? else { return Ok(()) };
        turn.push(writer, &entry, std::slice::from_ref(&(0..length)))?;
    }
}
