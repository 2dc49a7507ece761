//! Sources that are only appended to, unless the agent rewrites them.

use std::io::{self, BufRead, BufReader, Read};

use agent_homes::{Form, Source};
use evidence_bundle::{Entry, MAX_ENTRY_BYTES, Writer};

use super::{Erased, Extent, Turn};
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
        let (version, mut reader, mut skipped) = match self.extended {
            Some(Extended { rest: None, .. }) => return Ok(()),
            Some(Extended { version, rest: Some(rest), .. }) => (version, rest, 0),
            None => (self.latest + 1, open(source)?, extent.bytes(source.name())),
        };
        io::copy(&mut (&mut reader).take(skipped), &mut io::sink()).map_err(unreadable(source))?;
        let writer = writers::named(source.name(), version)?;
        let may_repeat = self.latest.max(version) > 1 || source.name().starts_with("copy-");
        let mut entry = Vec::new();
        while next_entry(&mut reader, source.form(), is_closing, &mut entry)
            .map_err(unreadable(source))?
        {
            if skipped > 0 {
                withhold_start(source, std::mem::take(&mut skipped), &writer, turn)?;
            }
            let had_gap = || erased.had_gap_at(source.name(), turn.next_seq(&writer));
            let withheld = may_repeat.then(had_gap).map(|had_gap| erased.find_in(&entry, had_gap));
            turn.push(&writer, &entry, &withheld.unwrap_or_default())?;
            turn.starts_version |= version > self.latest.max(1);
        }
        Ok(())
    }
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
