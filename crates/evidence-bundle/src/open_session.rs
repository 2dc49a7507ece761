//! An unpacked bundle that grows turn by turn.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use audit_pack::{PublicKey, SigningKey};
use writer_log::{CheckpointNote, Tree};

use crate::contents::DataReader;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{
    self, CHECKPOINT, DATA, NEXT_CHECKPOINT, NEXT_SIGNER, PIECES, SIGNER, TIMESTAMPS, note,
};
use crate::{Draft, Unsigned, Verdict, Writer, platform};

/// An unpacked bundle whose files are only appended to. A turn ends when `checkpoint` is replaced, so a
/// crash leaves the session at one signed turn or the next.
///
/// Start one with [`Draft::sign`] and [`Contents::unpack`](crate::Contents::unpack). The caller holds a
/// lock, from before the check until after the last turn.
#[derive(Debug)]
pub struct OpenSession {
    folder: PathBuf,
    aside: PathBuf,
    set_aside: Vec<PathBuf>,
    note: CheckpointNote,
    signer: PublicKey,
    tree: Tree,
    recorded_bytes: u64,
    pieces_size: u64,
    data_sizes: BTreeMap<Writer, u64>,
}

impl OpenSession {
    /// Goes on from a folder that verified against a trusted key. What the verdict lists as
    /// [unsigned](Verdict::unsigned) is moved into the folder `aside`, which is made if it is needed.
    ///
    /// An old checkpoint that was put back also verifies. To notice that, give the check the latest
    /// one as [`since`](crate::VerifyOptions::since).
    ///
    /// # Errors
    /// [`Untrusted`](ErrorKind::Untrusted) for any other verdict, or a failed write.
    pub fn resume(verdict: &Verdict, aside: impl Into<PathBuf>) -> Result<Self> {
        let (Some((folder, tree)), Some(contents)) = (&verdict.trusted_folder, verdict.contents())
        else {
            let problem = "only a folder that verified against a trusted key can be added to";
            return Err(Error::new(ErrorKind::Untrusted, problem));
        };
        let (table, failed) = (&contents.table, Error::on("tidy", folder));
        let sizes =
            table.chains.iter().map(|(writer, chain)| (writer.clone(), chain.shown_bytes()));
        let mut session = Self {
            folder: folder.clone(),
            aside: aside.into(),
            set_aside: Vec::new(),
            note: contents.note.clone(),
            signer: contents.signer.clone(),
            tree: tree.clone(),
            recorded_bytes: table.recorded_bytes(),
            pieces_size: table.write_to(&mut io::sink()).map_err(&failed)?,
            data_sizes: sizes.collect(),
        };
        verdict.unsigned().iter().try_for_each(|tail| session.clear(tail)).map_err(&failed)?;
        Ok(session)
    }

    /// What has been moved aside. Nothing vouches for it.
    #[must_use]
    pub fn set_aside(&self) -> &[PathBuf] {
        &self.set_aside
    }

    /// Adds a turn and signs it, durably, and gives the new `checkpoint`. A key other than the last
    /// turn's takes over. With the same key and no entry, nothing is written.
    ///
    /// Time stamps are of the checkpoint that this replaces, so they are moved aside.
    ///
    /// # Errors
    /// Past a limit, or if a write fails. Check the folder and resume it before another turn.
    pub fn append(&mut self, turn: Draft, key: &SigningKey) -> Result<&CheckpointNote> {
        self.append_announced(turn, key, |_| Ok(()))
    }

    /// As [`append`](Self::append), and calls `announce` once the turn is durable, with its note in the file
    /// `checkpoint.new`, but before that replaces `checkpoint`. A ledger that is written there is never
    /// behind the session.
    ///
    /// # Errors
    /// As for `append`, or that of `announce`, which leaves the turn unsigned.
    pub fn append_announced(
        &mut self,
        turn: Draft,
        key: &SigningKey,
        announce: impl FnOnce(&CheckpointNote) -> io::Result<()>,
    ) -> Result<&CheckpointNote> {
        if turn.is_empty() && *key.public_key() == self.signer {
            return Ok(&self.note);
        }
        let (mut tree, mut data_sizes) = (self.tree.clone(), self.data_sizes.clone());
        let (table, places) = turn.cut(&mut tree)?;
        for (writer, chain) in &table.chains {
            *data_sizes.entry(writer.clone()).or_default() += chain.shown_bytes();
        }
        let recorded_bytes = self.recorded_bytes + table.recorded_bytes();
        format::check_limits(tree.size(), data_sizes.len(), recorded_bytes)?;
        let note = note::sign(self.note.unverified().origin(), &tree, key)?;

        let write = || {
            let data_folder = self.folder.join(DATA);
            platform::make_folder(&data_folder)?;
            for (writer, chain) in &table.chains {
                let size = self.data_sizes.get(writer).copied().unwrap_or(0);
                self.extend(&format::data_name(writer), size, |out| {
                    DataReader::default().copy_chain(&places[writer], chain, out)
                })?;
            }
            if data_sizes.len() > self.data_sizes.len() {
                platform::sync_folder(&data_folder)?;
            }
            let added = self.extend(PIECES, self.pieces_size, |out| table.write_to(out))?;
            self.move_timestamps_aside()?;
            self.replace_checkpoint(&note, key.public_key(), announce)?;
            Ok(added)
        };
        let added = write().map_err(Error::on("add a turn to", &self.folder))?;
        self.pieces_size += added;
        (self.note, self.signer) = (note, key.public_key().clone());
        (self.tree, self.data_sizes, self.recorded_bytes) = (tree, data_sizes, recorded_bytes);
        Ok(&self.note)
    }

    /// Appends to a file that must have this size, and syncs it.
    fn extend<T>(
        &self,
        name: &str,
        size: u64,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = self.folder.join(name);
        let file = platform::open(&path, File::options().append(true).create(size == 0))?;
        if file.metadata()?.len() != size {
            let problem = format!("{path:?} changed since it was checked");
            return Err(Error::new(ErrorKind::Changed, problem).into());
        }
        let mut file = BufWriter::with_capacity(64 << 10, file);
        let outcome = fill(&mut file)?;
        file.into_inner()?.sync_data()?;
        Ok(outcome)
    }

    fn replace_checkpoint(
        &self,
        note: &CheckpointNote,
        signer: &PublicKey,
        announce: impl FnOnce(&CheckpointNote) -> io::Result<()>,
    ) -> io::Result<()> {
        let takes_over = *signer != self.signer;
        if takes_over {
            self.extend(NEXT_SIGNER, 0, |out| out.write_all(note::signer_line(signer).as_bytes()))?;
        }
        self.extend(NEXT_CHECKPOINT, 0, |out| out.write_all(note.as_str().as_bytes()))?;
        platform::sync_folder(&self.folder)?;
        announce(note)?;
        self.rename(NEXT_CHECKPOINT, CHECKPOINT)?;
        if takes_over { self.rename(NEXT_SIGNER, SIGNER) } else { Ok(()) }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.folder.join(from), self.folder.join(to))?;
        platform::sync_folder(&self.folder)
    }

    /// Copies unsigned bytes aside, and only then removes them.
    fn clear(&mut self, tail: &Unsigned) -> io::Result<()> {
        let path = self.folder.join(&tail.member);
        let mut file = platform::open(&path, File::options().read(true).write(true))?;
        if tail.member == NEXT_SIGNER && holds_key(&path, tail, &self.signer)? {
            return self.rename(NEXT_SIGNER, SIGNER);
        }
        if tail.bytes > 0 {
            self.make_aside()?;
            let prefix = format!("{}.", tail.member.replace('/', "."));
            let mut copy = tempfile::Builder::new().prefix(&prefix).tempfile_in(&self.aside)?;
            file.seek(SeekFrom::Start(tail.offset))?;
            io::copy(&mut file, copy.as_file_mut())?;
            copy.as_file().sync_all()?;
            self.keep_aside(copy.keep()?.1)?;
        }
        let is_member = tail.member == PIECES
            || self.data_sizes.keys().any(|writer| format::data_name(writer) == tail.member);
        if is_member {
            file.set_len(tail.offset).and_then(|()| file.sync_data())
        } else {
            fs::remove_file(&path).and_then(|()| platform::sync_folder(platform::parent(&path)))
        }
    }

    fn move_timestamps_aside(&mut self) -> io::Result<()> {
        let stamps = self.folder.join(TIMESTAMPS);
        if !stamps.try_exists()? {
            return Ok(());
        }
        self.make_aside()?;
        let kept = tempfile::Builder::new().prefix("timestamps.").tempdir_in(&self.aside)?.keep();
        // They are of no use without the checkpoint that they stamp.
        fs::copy(self.folder.join(CHECKPOINT), kept.join(CHECKPOINT))?;
        fs::rename(stamps, kept.join(TIMESTAMPS))?;
        self.keep_aside(kept)
    }

    fn keep_aside(&mut self, path: PathBuf) -> io::Result<()> {
        self.set_aside.push(path);
        platform::sync_folder(&self.aside)
    }

    fn make_aside(&self) -> io::Result<()> {
        let absent: Vec<_> = self.aside.ancestors().take_while(|it| !it.exists()).collect();
        platform::make_folder(&self.aside)?;
        absent.into_iter().map(platform::parent).try_for_each(platform::sync_folder)
    }
}

fn holds_key(path: &Path, file: &Unsigned, key: &PublicKey) -> io::Result<bool> {
    let line = note::signer_line(key);
    Ok(file.bytes == line.len() as u64 && fs::read(path)? == line.as_bytes())
}
