//! Recording: the caller's thread turns input into entries, and a second thread commits them in groups.

mod file;
mod intake;
mod options;
mod queue;
mod seat;
mod split;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use jiff::Timestamp;

pub use self::file::{record_file, record_file_until};
use self::intake::{Intake, Position};
use self::options::OnFailure;
pub use self::options::RecordOptions;
use self::queue::{Batch, Queue};
use self::seat::Seat;
use crate::account::{Event, FileStart, RunRecord, Start};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::{Ending, Run, Writer};

/// Input is handed over in steps of this size, so that a large write is held back like many small ones.
const STEP: usize = 16 << 10;

/// What a finished run did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The session that it belongs to.
    pub session_id: String,
    /// The run, as [`verify`](crate::verify) will report it.
    pub run: Run,
    /// How its input relates to what was recorded before.
    pub input: Input,
    /// The numbers of the first few damaged lines, counted from 1 at the start of the input or file.
    pub damaged_lines: Vec<u64>,
}

/// How a run's input relates to what its writer recorded before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// A stream, or a file that was not recorded before.
    New,
    /// A file whose first so many bytes were already recorded, and were not added again.
    Resumed(u64),
    /// A file whose recorded part has changed. The old entries stay, and it was recorded from its start.
    Changed,
}

/// One run: appends an agent's output to a session, a line to an entry.
///
/// Kept lines reach the disk within 200 ms, with no further call. Dropping a recorder closes its run as
/// [`Ending::Dropped`]; [`finish`](Self::finish) also says whether that worked.
#[derive(Debug)]
pub struct Recorder {
    session_id: String,
    start: Start,
    intake: Intake,
    queue: Arc<Queue>,
    committer: Option<JoinHandle<Seat>>,
}

impl Recorder {
    /// Starts a run in `folder`, creating the folder and the session if need be. Waits for a seal under way.
    ///
    /// # Errors
    /// If the folder is sealed or something other than a session, the writer has a running recorder, the
    /// log has lost entries, or the folder cannot be written.
    pub fn start(folder: impl AsRef<Path>, options: &RecordOptions) -> Result<Self> {
        let seat = Seat::take(folder.as_ref(), options)?;
        Self::seated(seat, options, Intake::new(options.dialect, Position::default()), None)
    }

    fn seated(
        mut seat: Seat,
        options: &RecordOptions,
        intake: Intake,
        file: Option<FileStart>,
    ) -> Result<Self> {
        let start = seat.start_run(options, file)?;
        let (session_id, queue) = (seat.session_id.clone(), Arc::new(Queue::default()));
        let (groups, writer, on_failure) =
            (Arc::clone(&queue), start.writer.clone(), options.on_failure.clone());
        let committer = std::thread::Builder::new()
            .name("evidence-commit".into())
            .spawn(move || commit_groups(seat, &groups, &writer, on_failure))
            .while_trying("start", Path::new("a thread"))?;
        Ok(Self { session_id, start, intake, queue, committer: Some(committer) })
    }

    /// Takes the next bytes of the agent's output, cut anywhere. Waits only if the disk is far behind.
    ///
    /// # Errors
    /// If a commit has failed. Nothing more is stored after that, so the log never has a hole.
    pub fn record(&mut self, bytes: &[u8]) -> Result<()> {
        self.queue.check()?;
        bytes.chunks(STEP).try_for_each(|step| {
            self.intake.push(step);
            self.hand_over()
        })
    }

    /// Stores the held snapshots too, and returns once every complete line so far is on disk.
    ///
    /// Thinning starts afresh afterwards, so call this between turns, not between tokens.
    ///
    /// # Errors
    /// If a commit has failed.
    pub fn sync(&mut self) -> Result<()> {
        self.intake.release_held();
        self.hand_over()?;
        self.queue.drain()
    }

    /// Stores everything still held, a last unfinished line included, and closes the run.
    ///
    /// # Errors
    /// If any commit failed, in which case the run shows as interrupted, or the disk fails afterwards.
    pub fn finish(mut self, ending: Ending) -> Result<Summary> {
        self.close(ending)
    }

    fn hand_over(&mut self) -> Result<()> {
        let mut batch = self.intake.take_batch();
        if batch.is_empty() {
            return Ok(());
        }
        if self.start.file.is_some() {
            batch.event =
                Some(Event::Progress(self.intake.mark(self.start.run, self.start.after_seq)));
        }
        self.queue.submit(batch)
    }

    fn close(&mut self, ending: Ending) -> Result<Summary> {
        // A file keeps its unfinished line for the next run, unless the file itself ends there.
        if self.start.file.is_none() || ending == Ending::EndOfInput {
            self.intake.end_last_line();
        }
        self.intake.release_held();
        let mark = self.intake.mark(self.start.run, self.start.after_seq);
        let mut batch = self.intake.take_batch();
        batch.event = Some(Event::Ended { mark, at: Timestamp::now(), ending });
        let stored = self.queue.submit(batch).and_then(|()| self.queue.drain());
        self.queue.close();
        let seat = self.committer.take().and_then(|committer| committer.join().ok());
        stored?;
        seat.ok_or_else(|| Error::new(ErrorKind::Io, "the committing thread panicked"))?.leave()?;
        Ok(Summary {
            session_id: self.session_id.clone(),
            run: RunRecord::closed(self.start.clone(), mark, ending).to_run(mark.last_seq),
            input: Input::New,
            damaged_lines: self.intake.damaged_lines().to_vec(),
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.committer.is_some() {
            // A failure leaves the run showing as interrupted.
            let _ = self.close(Ending::Dropped);
        }
    }
}

/// `flush` only reports a failed commit. Many writers flush after every line, which as a
/// [`sync`](Recorder::sync) would switch thinning off.
impl io::Write for Recorder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.record(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.queue.check().map_err(io::Error::other)
    }
}

fn commit_groups(
    mut seat: Seat,
    queue: &Queue,
    writer: &Writer,
    on_failure: Option<OnFailure>,
) -> Seat {
    while let Some(group) = queue.take() {
        // Each event supersedes those before it.
        let event = group.iter().rev().find_map(|batch| batch.event.as_ref());
        let outcome = seat.log.append(writer, group.iter().flat_map(Batch::entries), event);
        drop(group);
        queue.committed(outcome.clone());
        if let Err(error) = outcome {
            on_failure.inspect(|tell| tell(&error));
            break;
        }
    }
    seat
}
