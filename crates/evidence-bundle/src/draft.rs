//! Entries that are not signed yet.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use audit_pack::SigningKey;
use tempfile::SpooledTempFile;
use writer_log::Tree;

use crate::blob::Blob;
use crate::contents::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::format::piece::{Piece, Salt};
use crate::format::table::Table;
use crate::format::{self, MAX_ENTRY_BYTES, note};
use crate::{Contents, Writer};

/// How much of each writer's entries waits in memory.
const IN_MEMORY_BYTES: usize = 256 << 10;

/// Entries on their way to being signed: a whole session, or one turn of an
/// [`OpenSession`](crate::OpenSession).
#[derive(Debug)]
pub struct Draft {
    scratch: PathBuf,
    spools: BTreeMap<Writer, Spool>,
    entries: u64,
    bytes: u64,
}

#[derive(Debug)]
struct Spool {
    file: BufWriter<SpooledTempFile>,
    lengths: Vec<u32>,
}

impl Draft {
    /// An empty draft. Large ones wait in the folder `scratch`, in files that have no name and so do not
    /// outlast the process.
    pub fn new(scratch: impl Into<PathBuf>) -> Self {
        Self { scratch: scratch.into(), spools: BTreeMap::new(), entries: 0, bytes: 0 }
    }

    /// Adds a writer's next entry, usually a line with its line end.
    ///
    /// # Errors
    /// If the entry is empty or over [`MAX_ENTRY_BYTES`], the draft is past a limit, or a write fails.
    /// After a failed write the draft cannot be signed.
    pub fn push(&mut self, writer: &Writer, entry: &[u8]) -> Result<()> {
        if entry.is_empty() {
            return Err(Error::invalid(format_args!("an entry of {writer} is empty")));
        } else if entry.len() > MAX_ENTRY_BYTES {
            let problem = format!("an entry of {writer} is longer than 16 MiB");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        format::check_limits(self.entries + 1, self.spools.len(), self.bytes + entry.len() as u64)?;
        let spool = self.spools.entry(writer.clone()).or_insert_with(|| Spool {
            file: BufWriter::new(SpooledTempFile::new_in(IN_MEMORY_BYTES, &self.scratch)),
            lengths: Vec::new(),
        });
        self.entries += 1;
        self.bytes += entry.len() as u64;
        let written = spool.file.write_all(entry);
        // No entry is empty, so this marks the spool as spoilt.
        spool.lengths.push(if written.is_ok() { entry.len() as u32 } else { 0 });
        written.map_err(Error::on("write in", &self.scratch))
    }

    /// Whether it has no entry.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.entries == 0
    }

    /// Cuts the entries into pieces, and signs them as a new tree. Nothing is withheld or saved yet.
    ///
    /// # Errors
    /// If the id is not one that [`Contents::session_id`] describes, past a limit, or if a read fails.
    pub fn sign(self, session_id: &str, key: &SigningKey) -> Result<Contents> {
        let (origin, mut tree) = (note::new_origin(session_id)?, Tree::new());
        let (table, places) = self.cut(&mut tree)?;
        format::check_limits(tree.size(), table.chains.len(), table.recorded_bytes())?;
        Ok(Contents {
            note: note::sign(&origin, &tree, key)?,
            signer: key.public_key().clone(),
            table: Arc::new(table),
            places: Arc::new(places),
            timestamps: Vec::new(),
        })
    }

    /// Makes the pieces, and adds their leaves to `tree`.
    pub(crate) fn cut(self, tree: &mut Tree) -> Result<(Table, BTreeMap<Writer, Place>)> {
        let failed = Error::on("keep entries in", &self.scratch);
        let (mut table, mut places) = (Table::default(), BTreeMap::new());
        let (mut salts, mut scratch, mut entry) = (Salts::default(), Vec::new(), Vec::new());
        for (writer, Spool { file, lengths }) in self.spools {
            if lengths.contains(&0) {
                return Err(failed(io::Error::other("an earlier write failed")));
            }
            let file = file.into_inner().map_err(|error| failed(error.into()))?;
            let size = lengths.iter().copied().map(u64::from).sum();
            let blob = Blob::new(self.scratch.clone(), Some(Box::new(file)), size);
            let mut reader = blob.reader();
            for length in lengths {
                entry.resize(length as usize, 0);
                reader.read_exact(&mut entry).map_err(&failed)?;
                let piece = Piece::new(entry.len(), true, Some(salts.next()?));
                tree.push(piece.leaf(
                    &writer,
                    piece.hasher().update(&entry).digest(),
                    &mut scratch,
                ));
                table.push(&writer, piece, None);
            }
            places.insert(writer, Place::Plain(blob));
        }
        Ok((table, places))
    }
}

/// Asks the system for many salts at a time.
#[derive(Default)]
struct Salts(Vec<Salt>);

impl Salts {
    fn next(&mut self) -> Result<Salt> {
        loop {
            if let Some(salt) = self.0.pop() {
                return Ok(salt);
            }
            let mut fresh = vec![Salt::default(); 256];
            format::fill_randomly(fresh.as_flattened_mut())?;
            self.0 = fresh;
        }
    }
}
