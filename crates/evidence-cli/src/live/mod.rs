//! Stands between a live agent and whoever reads its output, until the agent ends or we are told to.

mod pump;

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use evidence_session::{Ending, Recorder, Summary};

use self::pump::Pump;
pub(crate) use self::pump::patiently;
use crate::output;
use crate::platform::{self, Stop};

/// How long input is still read after a signal: an agent that got the same one may have last words.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// How long after the child's exit its output may stay open before we say why we are waiting.
const LINGERING: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

pub(crate) enum Source {
    Stream(Box<dyn Read + Send>),
    Command { program: OsString, arguments: Vec<OsString> },
}

enum Event {
    InputEnded(io::Result<()>),
    Signal(Option<Stop>),
}

pub(crate) struct Outcome {
    /// `None` if recording failed, which has been reported.
    pub(crate) summary: Option<Summary>,
    /// Input or output failed, which has been reported.
    pub(crate) troubled: bool,
}

pub(crate) struct Live {
    sender: Sender<Event>,
    events: Receiver<Event>,
}

impl Live {
    /// Catches signals from here on, so that a run which has started is also closed.
    pub(crate) fn new() -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let signals = sender.clone();
        platform::watch_signals(move |stop| signals.send(Event::Signal(stop)).is_ok())
            .context("cannot watch for signals")?;
        Ok(Self { sender, events })
    }

    /// The ending that a signal so far asks for.
    pub(crate) fn stop(&self) -> Option<Ending> {
        self.events.try_iter().find_map(|event| match event {
            Event::Signal(stop) => stop.map(|stop| Ending::Signal(stop.signal)),
            Event::InputEnded(_) => None,
        })
    }

    pub(crate) fn run(
        self,
        recorder: Option<Recorder>,
        source: Source,
        pass_on: bool,
        on_failure: impl FnOnce(&evidence_session::Error),
    ) -> Outcome {
        let pump = Arc::new(Pump::new(recorder));
        let ended =
            self.start(&pump, source, pass_on).and_then(|child| self.supervise(&pump, child));
        let ending = ended
            .inspect_err(|error| output::error(format_args!("{error:#}")))
            .unwrap_or(Ending::InputFailed);
        Outcome {
            summary: pump
                .take_recorder()
                .and_then(|recorder| recorder.finish(ending).inspect_err(on_failure).ok()),
            troubled: ending == Ending::InputFailed || pump.output_failed(),
        }
    }

    fn start(&self, pump: &Arc<Pump>, source: Source, pass_on: bool) -> Result<Option<Child>> {
        let (input, child): (Box<dyn Read + Send>, _) = match source {
            Source::Stream(input) => (input, None),
            Source::Command { program, arguments } => {
                let mut child = Command::new(&program)
                    .args(arguments)
                    .stdout(Stdio::piped())
                    .spawn()
                    .with_context(|| format!("cannot run {program:?}"))?;
                (
                    Box::new(
                        child.stdout.take().ok_or_else(|| anyhow!("the command has no output"))?,
                    ),
                    Some(child),
                )
            }
        };
        let (pump, sender) = (Arc::clone(pump), self.sender.clone());
        std::thread::Builder::new()
            .name("input".into())
            .spawn(move || sender.send(Event::InputEnded(pump.run(input, pass_on))).is_ok())
            .context("cannot start a thread")?;
        Ok(child)
    }

    /// Returns when the child is gone and the input has ended, or has had its last words.
    fn supervise(&self, pump: &Pump, mut child: Option<Child>) -> Result<Ending> {
        let (mut input, mut stopped, mut exited) = (None, None, None);
        let (mut give_up_at, mut explain_at) = (None, None);
        let is_past =
            |moment: Option<Instant>| moment.is_some_and(|moment| Instant::now() >= moment);
        loop {
            match self.events.recv_timeout(TICK) {
                Ok(Event::InputEnded(ended)) => {
                    input = Some(ended);
                    pump.store_held_snapshots();
                }
                Ok(Event::Signal(Some(stop))) => {
                    if let Some(Err(error)) =
                        child.as_ref().map(|child| platform::forward(stop, child))
                    {
                        output::warn(format_args!(
                            "cannot pass signal {} on: {error}",
                            stop.signal
                        ));
                    }
                    stopped = Some(Ending::Signal(stop.signal));
                    // Whoever sent this may send SIGKILL next.
                    pump.store_held_snapshots();
                }
                Ok(Event::Signal(None)) | Err(_) => {}
            }
            if let Some(running) = &mut child {
                let Some(status) = running.try_wait().context("cannot wait for the command")?
                else {
                    continue;
                };
                (child, exited, explain_at) =
                    (None, Some(ending_of(status)), Some(Instant::now() + LINGERING));
            }
            if stopped.is_some() {
                give_up_at.get_or_insert_with(|| Instant::now() + LAST_WORDS);
            }
            if input.is_some() || is_past(give_up_at) {
                input.transpose().context("cannot read the input")?;
                return Ok(exited.or(stopped).unwrap_or(Ending::EndOfInput));
            }
            if is_past(explain_at) {
                explain_at = None;
                output::note(
                    "the command has ended, but its output is still open; recording until it closes or Ctrl-C",
                );
            }
        }
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match platform::killing_signal(status) {
        Some(signal) => Ending::ChildKilled(signal),
        None => Ending::ChildExited(status.code().unwrap_or(1)),
    }
}
