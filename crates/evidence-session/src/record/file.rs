//! Recording a transcript file, and only its new part the next time.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use event_projector::Dialect;

use super::intake::{Intake, Position};
use super::{Input, RecordOptions, Recorder, Seat, Summary};
use crate::Ending;
use crate::account::{FileStart, RunRecord};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::folder::{JOURNALS, LOG};

/// Records a file as one run. If this writer has recorded the same path before, only what has been added
/// since is recorded, also after a crash; [`Summary::input`] tells.
///
/// # Errors
/// As for [`Recorder::start`] and [`Recorder::finish`], and if `input` is not a readable regular file.
pub fn record_file(
    folder: impl AsRef<Path>,
    input: impl AsRef<Path>,
    options: &RecordOptions,
) -> Result<Summary> {
    record_file_until(folder, input, options, || None)
}

/// Like [`record_file`], but closes the run early once `stop`, which is asked often, gives an ending.
///
/// # Errors
/// As for [`record_file`].
pub fn record_file_until(
    folder: impl AsRef<Path>,
    input: impl AsRef<Path>,
    options: &RecordOptions,
    mut stop: impl FnMut() -> Option<Ending>,
) -> Result<Summary> {
    let mut transcript = Transcript::open(input.as_ref(), folder.as_ref())?;
    let seat = Seat::take(folder.as_ref(), options)?;
    let earlier = seat.account.runs.iter().rfind(|run| {
        let same_file =
            run.start.file.as_ref().is_some_and(|file| file.path == transcript.canonical);
        same_file && run.start.writer == options.writer && run.mark.is_some()
    });
    let (input, position, interrupted) = transcript.skip_recorded(earlier)?;

    let file = FileStart { path: transcript.canonical.clone(), offset: position.bytes };
    let mut intake = Intake::new(options.dialect, position);
    interrupted.into_iter().for_each(|interrupted| intake.recover_from(interrupted));
    let mut recorder = Recorder::seated(seat, options, intake, Some(file))?;

    // Stopping at the length first seen keeps a file that grows without end from holding us for ever.
    let ending = loop {
        if let Some(ending) = stop() {
            break ending;
        }
        match transcript.next_bytes(transcript.length) {
            Ok([]) => break Ending::EndOfInput,
            Ok(bytes) => recorder.record(bytes)?,
            Err(error) => return recorder.finish(Ending::InputFailed).and(Err(error)),
        }
    };
    Ok(Summary { input, ..recorder.finish(ending)? })
}

struct Transcript<'a> {
    path: &'a Path,
    canonical: String,
    file: File,
    length: u64,
    offset: u64,
    buffer: Vec<u8>,
}

impl<'a> Transcript<'a> {
    fn open(path: &'a Path, folder: &Path) -> Result<Self> {
        let found = path.metadata().while_trying("open", path)?;
        if !found.is_file() {
            let problem = if found.is_dir() { "is a folder" } else { "is not a regular file" };
            return Err(Error::at(ErrorKind::InvalidInput, path, problem));
        }
        // An open file that has been deleted, as a shell's here-document is, has no other name.
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_at =
            |name: &&str| folder.join(name).canonicalize().is_ok_and(|log| log == canonical);
        if [LOG].iter().chain(&JOURNALS).any(is_at) {
            return Err(Error::at(ErrorKind::InvalidInput, path, "is the session's own log"));
        }
        let file = File::open(path).while_trying("open", path)?;
        // Some file systems give every file the length 0.
        let length =
            Some(file.metadata().while_trying("open", path)?.len()).filter(|&length| length > 0);
        let canonical = canonical.to_string_lossy().into_owned();
        Ok(Self {
            path,
            canonical,
            file,
            length: length.unwrap_or(u64::MAX),
            offset: 0,
            buffer: Vec::new(),
        })
    }

    /// Empty at `end`, and at the end of the file.
    fn next_bytes(&mut self, end: u64) -> Result<&[u8]> {
        self.buffer.clear();
        let wanted = end.saturating_sub(self.offset).min(64 << 10);
        (&self.file).take(wanted).read_to_end(&mut self.buffer).while_trying("read", self.path)?;
        self.offset += self.buffer.len() as u64;
        Ok(&self.buffer)
    }

    fn read_up_to(&mut self, end: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
        while let bytes @ [_, ..] = self.next_bytes(end)? {
            take(bytes);
        }
        Ok(())
    }

    /// Moves past what `earlier` recorded, if that is still there. Thinning is deterministic, so reading
    /// an interrupted run's part again gives back the snapshots that it held when it died.
    fn skip_recorded(
        &mut self,
        earlier: Option<&RunRecord>,
    ) -> Result<(Input, Position, Option<Intake>)> {
        let mut position = Position::default();
        let Some((run, mark)) = earlier.and_then(|run| Some((run, run.mark?))) else {
            return Ok((Input::New, position, None));
        };
        let mut replay = None;
        if let (None, Some(file)) = (run.ending, &run.start.file) {
            self.read_up_to(file.offset, |bytes| position.advance(bytes))?;
            replay = Some(Intake::new(
                run.start.dialect.parse().unwrap_or(Dialect::Auto),
                position.clone(),
            ));
        }
        self.read_up_to(mark.input_bytes, |bytes| {
            position.advance(bytes);
            if let Some(replay) = &mut replay {
                replay.push(bytes);
                replay.take_batch();
            }
        })?;
        if position.bytes == mark.input_bytes && position.hasher.digest() == mark.input_sha256 {
            return Ok((Input::Resumed(position.bytes), position, replay));
        }
        self.file.seek(io::SeekFrom::Start(0)).while_trying("read", self.path)?;
        self.offset = 0;
        Ok((Input::Changed, Position::default(), None))
    }
}
