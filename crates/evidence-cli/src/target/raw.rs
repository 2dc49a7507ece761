//! An agent's own file, plain or compressed.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evidence_session::Writer;

use super::{Entry, Opened, Source, Standing, Visit};
use crate::seq_range::SeqRange;

const BUFFER: usize = 256 << 10;

struct Raw(PathBuf);

pub(super) fn open(path: &Path) -> Opened {
    Opened {
        path: path.to_owned(),
        session_id: None,
        standing: Standing::NotEvidence,
        writers: vec![Writer::default()],
        rewritten: None,
        caveats: Vec::new(),
        source: Box::new(Raw(path.to_owned())),
    }
}

impl Raw {
    fn lines(&self) -> std::io::Result<Box<dyn BufRead>> {
        let mut file = BufReader::with_capacity(BUFFER, File::open(&self.0)?);
        // Read as text, a compressed file would seem to hold no word and no credential.
        match file.fill_buf()? {
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Ok(Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::with_buffer(file)?)))
            }
            [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', ..] | [b'P', b'K', 3, 4, ..] => {
                Err(std::io::Error::other("it is compressed, and not with zstd; unpack it first"))
            }
            _ => Ok(Box::new(file)),
        }
    }
}

impl Source for Raw {
    fn read(&self, _: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        let failed = || format!("cannot read {:?}", self.0);
        let mut lines = self.lines().with_context(failed)?;
        // As PowerShell's `>` saves it. No word and no credential would be found in it.
        let start = lines.fill_buf().with_context(failed)?;
        let is_utf16 = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        ensure!(!is_utf16, "{:?} is UTF-16; save it as UTF-8", self.0);
        read_lines(&self.0, lines, seqs, visit)
    }
}

pub(super) fn read_lines(
    path: &Path,
    mut lines: impl BufRead,
    seqs: SeqRange,
    visit: Visit<'_>,
) -> Result<()> {
    let mut line = Vec::new();
    for seq in 1..=seqs.last.unwrap_or(u64::MAX) {
        line.clear();
        if lines.read_until(b'\n', &mut line).with_context(|| format!("cannot read {path:?}"))? == 0
        {
            break;
        }
        if seqs.contains(&seq) {
            visit(Entry { seq, bytes: &line, has_gap: false })?;
        }
    }
    Ok(())
}
