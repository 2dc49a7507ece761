use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use evidence_session::{Ending, Error, ErrorKind, Input, RecordOptions, Recorder, Summary, Writer};
use serde_json::json;

use super::project::DialectArg;
use super::{runs, seal};
use crate::exit::Exit;
use crate::keys::SigningArgs;
use crate::live::{Live, Outcome, Source};
use crate::output::{self, Report, count};

/// Record standard input, a file, or a command's output
#[derive(clap::Args)]
#[command(mut_arg("key", |key| key.requires("seal")), after_help = "\
Examples:
  evidence record run --seal -- my-agent --json
  my-agent --json | evidence record run | my-viewer
  evidence record run --input transcript.jsonl --reopen --seal

With a command, the exit status is the command's own if recording worked.")]
pub(crate) struct Args {
    /// The session's folder, which is created if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Record this file; the next time, only what has been added to it
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    input: Option<PathBuf>,
    /// Do not pass live input on to standard output
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    dialect: DialectArg,
    /// The chain to record to, so that several recorders can share a session
    #[arg(long, value_name = "NAME", default_value_t)]
    writer: Writer,
    /// Add to a sealed session, keeping its seal in seals/
    #[arg(long)]
    reopen: bool,
    /// Seal the session afterwards, even if the command fails
    #[arg(long)]
    seal: bool,
    #[command(flatten)]
    signing: SigningArgs,
    /// Give the summary as JSON; on standard error if live input is being passed on
    #[arg(long)]
    json: bool,
    /// The command to run and record
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// Says once that the log cannot be written, from whichever thread finds out first.
#[derive(Clone, Default)]
struct Alarm(Arc<AtomicBool>);

impl Alarm {
    fn raise(&self, error: &Error) {
        if !self.0.swap(true, Ordering::Relaxed) {
            output::error(format_args!("{error}; input is no longer recorded"));
        }
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        // Before the agent starts: it could take the terminal, and a mistyped key is better known now.
        let key = self.signing.load()?;
        let outcome = match self.input.as_deref() {
            Some(path) if path.is_file() => self.record_file(path)?,
            _ => self.record_live()?,
        };
        let Some(summary) = outcome.summary else { return Ok(Exit::Trouble) };

        if summary.input == Input::Changed {
            output::warn(
                "the part of this file that was already recorded has changed; \
                 the old entries stay, and the whole file was recorded as a new run",
            );
        }
        if !self.json {
            describe(&summary).print_aside();
        }
        let sealed = self.seal.then(|| seal::seal(&self.folder, key)).transpose();
        match (self.json, sealed.as_ref().ok().and_then(Option::as_ref)) {
            (true, sealed) if self.passes_on() => {
                output::print_json_aside(&to_json(&summary, sealed))?
            }
            (true, sealed) => output::print_json(&to_json(&summary, sealed))?,
            (false, Some(sealed)) => seal::describe(&self.folder, sealed).print_aside(),
            (false, None) => {}
        }
        sealed.context("the run is recorded, but not sealed")?;
        Ok(match summary.run.ending {
            _ if outcome.troubled => Exit::Trouble,
            Some(Ending::ChildExited(status)) => Exit::Status(status),
            Some(Ending::ChildKilled(signal) | Ending::Signal(signal)) => Exit::Signal(signal),
            _ => Exit::Holds,
        })
    }

    fn passes_on(&self) -> bool {
        !self.quiet && self.input.is_none()
    }

    fn options(&self) -> RecordOptions {
        RecordOptions::new()
            .writer(self.writer.clone())
            .dialect(self.dialect.dialect)
            .reopen(self.reopen)
    }

    fn record_file(&self, path: &Path) -> Result<Outcome> {
        let live = Live::new()?;
        let summary =
            evidence_session::record_file_until(&self.folder, path, &self.options(), || {
                live.stop()
            })?;
        Ok(Outcome { summary: Some(summary), troubled: false })
    }

    fn record_live(&self) -> Result<Outcome> {
        let source = match (&self.input, self.command.split_first()) {
            (Some(path), _) if path.is_dir() => {
                bail!("{path:?} is a folder; `evidence seal` seals one as it is")
            }
            (Some(path), _) if path != Path::new("-") => Source::Stream(Box::new(
                File::open(path).with_context(|| format!("cannot open {path:?}"))?,
            )),
            (_, Some((program, arguments))) => {
                Source::Command { program: program.clone(), arguments: arguments.to_vec() }
            }
            _ => Source::Stream(Box::new(std::io::stdin())),
        };
        let live = Live::new()?;
        let alarm = Alarm::default();
        let on_failure = alarm.clone();
        let options = self.options().on_failure(move |error| on_failure.raise(error));
        let recorder = match Recorder::start(&self.folder, &options) {
            Ok(recorder) => Some(recorder),
            // A full disk must not take the agent down with it. A mistake in the command line should.
            Err(error) if error.kind() == ErrorKind::Storage && self.input.is_none() => {
                alarm.raise(&error);
                None
            }
            Err(error) => return Err(error.into()),
        };
        Ok(live.run(recorder, source, self.passes_on(), |error| alarm.raise(error)))
    }
}

fn describe(summary: &Summary) -> Report {
    let mut report = Report::default();
    let (run, counts) = (&summary.run, summary.run.counts.unwrap_or_default());
    report.line(format_args!(
        "recorded run {} ({}): read {} ({}), kept {} ({}), thinned {}",
        run.number,
        run.writer,
        count(counts.lines_read, "line"),
        count(counts.bytes_read, "byte"),
        count(counts.lines_kept, "line"),
        count(counts.bytes_kept, "byte"),
        counts.lines_thinned,
    ));
    if let Input::Resumed(bytes) = summary.input {
        report.line(format_args!(
            "  the file's first {} had been recorded before",
            count(bytes, "byte")
        ));
    }
    if counts.lines_recovered > 0 {
        let snapshots = count(counts.lines_recovered, "snapshot");
        report.line(format_args!("  recovered {snapshots} that an interrupted run was holding"));
    }
    if counts.lines_damaged > 0 {
        let numbers: Vec<_> = summary.damaged_lines.iter().map(u64::to_string).collect();
        report.line(format_args!(
            "  {} (not JSON, or not UTF-8), kept unchanged: line{} {}{}",
            count(counts.lines_damaged, "damaged line"),
            if numbers.len() == 1 { "" } else { "s" },
            numbers.join(", "),
            if counts.lines_damaged > numbers.len() as u64 { ", ..." } else { "" },
        ));
    }
    if !matches!(run.ending, Some(Ending::EndOfInput | Ending::ChildExited(0))) {
        report.line(format_args!("  {}", runs::describe_ending(run.ending)));
    }
    report
}

fn to_json(summary: &Summary, sealed: Option<&seal::Sealed>) -> serde_json::Value {
    let mut json = runs::to_json(&summary.run);
    json["session_id"] = json!(summary.session_id);
    json["damaged_lines"] = json!(summary.damaged_lines);
    json["input"] = json!(match summary.input {
        Input::Resumed(_) => "resumed",
        Input::Changed => "changed",
        _ => "new",
    });
    json["pack_digest"] = json!(sealed.map(seal::Sealed::digest));
    json
}
