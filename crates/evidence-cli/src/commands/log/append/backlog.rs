//! Input that has been read and not yet taken. Reading goes on during a commit or an outage, up to a limit.

use std::io::{self, Read};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::live::patiently;

/// Past this nothing more is read, so the pipe fills and the program that writes to it waits.
const LIMIT: usize = 8 << 20;
/// How long input is still read after a signal: an agent that got the same one may have last words.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// Why no more input comes.
pub(super) enum End {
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
pub(super) struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

impl Backlog {
    /// Starts reading `input` on a thread of its own.
    pub(super) fn fill_from(self: &Arc<Self>, input: impl Read + Send + 'static) -> io::Result<()> {
        let backlog = Arc::clone(self);
        std::thread::Builder::new().name("input".into()).spawn(move || {
            let end = backlog.pump(input);
            backlog.change(|state| state.input_end = Some(end));
        })?;
        Ok(())
    }

    /// Ends the input soon. It gives false if that was asked for before.
    pub(super) fn stop(&self, signal: i32) -> bool {
        self.change(|state| state.signal.replace((signal, Instant::now())).is_none())
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.change(|state| state.signal.is_some())
    }

    /// Waits for input, and moves all of it to the end of `into`. With the last of it comes the reason.
    pub(super) fn take(&self, into: &mut Vec<u8>) -> Option<End> {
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
    pub(super) fn close(&self) -> Vec<u8> {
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
        let value = change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_all();
        value
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed.wait_while(state, condition).unwrap_or_else(PoisonError::into_inner)
    }
}
