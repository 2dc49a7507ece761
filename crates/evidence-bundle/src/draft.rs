//! Entries that are not signed yet.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use audit_pack::SigningKey;
use credential_scan::{KnownSecrets, Scanner};
use tempfile::SpooledTempFile;
use writer_log::Tree;

use crate::blob::Blob;
use crate::contents::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::format::piece::{Piece, Salt};
use crate::format::table::Table;
use crate::format::{self, MAX_ENTRY_BYTES, note};
use crate::survey::{self, Replay, Survey, Visitor};
use crate::{Contents, Withholding, Writer};

/// How much of each writer's entries waits in memory.
const IN_MEMORY_BYTES: usize = 256 << 10;

/// Entries on their way to being signed: a whole session, or one turn of an
/// [`OpenSession`](crate::OpenSession).
///
/// Signing cuts before and after each credential, so that it can later be withheld without its line.
#[derive(Debug)]
pub struct Draft {
    scratch: PathBuf,
    cuts: Withholding,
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
        let cuts = Withholding::new().credentials(Scanner::new());
        Self { scratch: scratch.into(), cuts, spools: BTreeMap::new(), entries: 0, bytes: 0 }
    }

    /// Also cuts around the texts that `what` names, and uses its scanner, if it has one, in place of the
    /// built-in one. It withholds nothing.
    #[must_use]
    pub fn cut_for(mut self, what: &Withholding) -> Self {
        self.cuts.texts.extend_from_slice(&what.texts);
        self.cuts.scanner = what.scanner.clone().or(self.cuts.scanner);
        self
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
        let entries = Spooled::new(self.spools, self.scratch)?;
        let mut survey = Survey::detect(&entries, &self.cuts)?;
        // Signing goes on however many there are. The rest are cut only where they were recognised.
        let known = KnownSecrets::new(survey.secrets(&self.cuts).take(KnownSecrets::MAX));
        survey.spread(&entries, &known.map_err(Error::invalid)?)?;

        let (mut table, mut salts) = (Table::default(), Salts::default());
        let (mut scratch, mut ends, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        entries.replay(&mut |writer, seq, entry| {
            let secrets = survey.in_entry(writer, seq).iter().map(|found| found.range.clone());
            let digests = survey::is_account(writer).then(|| survey::digests(entry));
            ends.clear();
            ends.extend(
                secrets.chain(digests.into_iter().flatten()).flat_map(|it| [it.start, it.end]),
            );
            ends.extend([0, entry.len()]);
            ends.sort_unstable();
            ends.dedup();
            for bounds in ends.windows(2) {
                let bytes = &entry[bounds[0]..bounds[1]];
                let salt = match salts.next() {
                    Ok(salt) => salt,
                    Err(error) => return outcome = Err(error),
                };
                let piece = Piece::new(bytes.len(), bounds[1] == entry.len(), Some(salt));
                tree.push(piece.leaf(writer, piece.hasher().update(bytes).digest(), &mut scratch));
                table.push(writer, piece, None);
            }
        })?;
        let places =
            entries.writers.into_iter().map(|(writer, blob, _)| (writer, Place::Plain(blob)));
        outcome.map(|()| (table, places.collect()))
    }
}

/// A draft that is complete: each writer's bytes, and the lengths of its entries.
struct Spooled {
    writers: Vec<(Writer, Arc<Blob>, Vec<u32>)>,
}

impl Spooled {
    fn new(spools: BTreeMap<Writer, Spool>, scratch: PathBuf) -> Result<Self> {
        let failed = Error::on("write in", &scratch);
        let close = |(writer, Spool { file, lengths })| {
            if lengths.contains(&0) {
                return Err(failed(io::Error::other("an earlier write failed")));
            }
            let file = file.into_inner().map_err(|error| failed(error.into()))?;
            let size = lengths.iter().copied().map(u64::from).sum();
            Ok((writer, Blob::new(scratch.clone(), Some(Box::new(file)), size), lengths))
        };
        Ok(Self { writers: spools.into_iter().map(close).collect::<Result<_>>()? })
    }
}

impl Replay for Spooled {
    fn replay(&self, visit: Visitor<'_>) -> Result<()> {
        let mut entry = Vec::new();
        for (writer, blob, lengths) in &self.writers {
            let mut reader = blob.reader();
            for (seq, &length) in (1..).zip(lengths) {
                entry.resize(length as usize, 0);
                reader
                    .read_exact(&mut entry)
                    .map_err(|error| Error::io("read the draft", error))?;
                visit(writer, seq, &entry);
            }
        }
        Ok(())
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
