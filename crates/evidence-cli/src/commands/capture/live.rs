//! `capture -- CMD`.

use anyhow::{Context, Result};
use evidence_store::{Ending, ErrorKind, Run, RunSummary};
use serde_json::json;

use super::Args;
use crate::exit::Exit;
use crate::live::{Agent, Live, Sink, Source};
use crate::output::{self, Report, count};

impl Sink for Run {
    fn record(&mut self, bytes: &[u8]) {
        Run::record(self, bytes);
    }

    fn store_held_snapshots(&mut self) {
        self.flush();
    }
}

impl Args {
    pub(super) fn run_live(&self) -> Result<Exit> {
        let run = match self.start_run() {
            Ok(run) => Some(run),
            // A full disk must not take the agent down with it. A mistake in the command line should.
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|it: &evidence_store::Error| it.kind() == ErrorKind::Io) =>
            {
                output::error(format_args!("{error}; the output is not recorded"));
                None
            }
            Err(error) => return Err(error),
        };
        let live = Live::new()?;
        let agent =
            Agent::start(&self.command, self.keeper.signing.key_env.as_deref(), &self.linger)?;
        run.iter().for_each(Run::flush);
        let outcome = live.run(run, Source::Command(agent), !self.quiet);
        let ending = match outcome.ending {
            evidence_session::Ending::ChildExited(status) => Ending::ChildExited(status),
            evidence_session::Ending::ChildKilled(signal) => Ending::ChildKilled(signal),
            evidence_session::Ending::Signal(signal) => Ending::Signal(signal),
            _ => Ending::InputFailed,
        };
        // A failure was told of when it happened.
        let Some(Ok(summary)) = outcome.sink.map(|run| run.finish(ending)) else {
            return Ok(Exit::Trouble);
        };
        self.report_run(&summary, ending)?;
        Ok(if outcome.troubled { Exit::Trouble } else { Exit::of_run(Some(outcome.ending)) })
    }

    fn start_run(&self) -> Result<Run> {
        let (keeper, made) = self.keeper.open_or_create()?;
        self.announce(&keeper, &made)?;
        // A ledger that fails is better known before the agent has done its work.
        keeper.store().checkpoint()?;
        let cwd = std::env::current_dir().context("cannot find the working folder")?;
        let on_failure =
            |error: &_| output::error(format_args!("{error}; the output is no longer recorded"));
        Ok(keeper.start_run(&self.command, &cwd, self.dialect.dialect, on_failure)?)
    }

    fn report_run(&self, summary: &RunSummary, ending: Ending) -> Result<()> {
        let RunSummary { session_id, counts, .. } = summary;
        if self.json {
            let json = json!({
                "session_id": session_id,
                "ending": ending,
                "lines_read": counts.lines_seen,
                "bytes_read": counts.bytes_seen,
                "lines_kept": counts.lines_kept,
                "bytes_kept": counts.bytes_kept,
                "lines_thinned": counts.lines_thinned,
            });
            return if self.quiet {
                output::print_json(&json)
            } else {
                output::print_json_aside(&json)
            };
        }
        let mut report = Report::default();
        report.line(format_args!(
            "captured {session_id}: read {} ({}), kept {} ({}), thinned {}",
            count(counts.lines_seen, "line"),
            count(counts.bytes_seen, "byte"),
            count(counts.lines_kept, "line"),
            count(counts.bytes_kept, "byte"),
            counts.lines_thinned,
        ));
        report.print_aside();
        Ok(())
    }
}
