//! Input that has been read and not yet taken. Reading goes on during a commit or an outage, up to a limit.

use std::io::{self, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::live::{LAST_WORDS, patiently};
use crate::platform;

/// Past this nothing more is read, so the pipe fills and the program that writes to it waits.
const LIMIT: usize = 8 << 20;

/// Why no more input comes.
pub(crate) enum End {
    Input(io::Result<()>),
    Signal(i32),
}

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    input_end: Option<io::Result<()>>,
    signal: Option<(i32, Instant)>,
    is_closed: bool,
}

#[derive(Default)]
pub(crate) struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

impl Backlog {
    /// Starts reading standard input on a thread of its own, until it ends or a signal comes.
    pub(crate) fn of_standard_input() -> Result<Arc<Self>> {
        let backlog = Arc::new(Self::default());
        let (stopper, filler) = (Arc::clone(&backlog), Arc::clone(&backlog));
        platform::watch_signals(move |stop| stop.is_none_or(|stop| stopper.stop(stop.signal)))
            .context("cannot watch for signals")?;
        let fill = move || {
            let end = filler.pump(io::stdin());
            filler.change(|state| state.input_end = Some(end));
        };
        std::thread::Builder::new()
            .name("input".into())
            .spawn(fill)
            .context("cannot start a thread")?;
        Ok(backlog)
    }

    /// Ends the input soon. It gives false if that was asked for before.
    fn stop(&self, signal: i32) -> bool {
        self.change(|state| state.signal.replace((signal, Instant::now())).is_none())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.lock().signal.is_some()
    }

    /// Waits for input, and moves all of it to the end of `into`. With the last of it comes the reason.
    pub(crate) fn take(&self, into: &mut Vec<u8>) -> Option<End> {
        let is_quiet = |state: &mut State| state.bytes.is_empty() && state.input_end.is_none();
        let mut state = self.wait_while(|state| is_quiet(state) && state.signal.is_none());
        let end = match state.signal {
            None => state.input_end.take().map(End::Input),
            Some((signal, since)) => {
                let left = LAST_WORDS.saturating_sub(since.elapsed());
                let waited =
                    self.changed.wait_timeout_while(state, left, |state| state.input_end.is_none());
                state = waited.unwrap_or_else(PoisonError::into_inner).0;
                Some(End::Signal(signal))
            }
        };
        into.append(&mut state.bytes);
        state.is_closed = end.is_some();
        self.changed.notify_all();
        end
    }

    /// Reads no more, and gives what has not been taken.
    pub(crate) fn close(&self) -> Vec<u8> {
        self.change(|state| {
            state.is_closed = true;
            std::mem::take(&mut state.bytes)
        })
    }

    fn pump(&self, mut input: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        // Waiting comes before reading, so that no bytes are held where `close` cannot get them.
        while !self.wait_while(|state| state.bytes.len() >= LIMIT).is_closed {
            match patiently(|| input.read(&mut buffer))? {
                0 => break,
                length => self.change(|state| state.bytes.extend_from_slice(&buffer[..length])),
            }
        }
        Ok(())
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let value = change(&mut self.lock());
        self.changed.notify_all();
        value
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(self.lock(), condition).unwrap_or_else(PoisonError::into_inner)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A backlog as a reader, for which a signal is the end of the input.
pub(crate) struct Reader {
    backlog: Arc<Backlog>,
    taken: io::Cursor<Vec<u8>>,
    end: Option<End>,
}

impl Reader {
    pub(crate) fn new(backlog: Arc<Backlog>) -> Self {
        Self { backlog, taken: io::Cursor::default(), end: None }
    }

    pub(crate) fn into_end(self) -> Option<End> {
        self.end
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.end.is_none() && self.taken.position() == self.taken.get_ref().len() as u64 {
            self.taken.set_position(0);
            self.taken.get_mut().clear();
            self.end = self.backlog.take(self.taken.get_mut());
        }
        self.taken.read(buffer)
    }
}
