use std::ops::RangeBounds;

use anyhow::{Result, bail};
use evidence_session::{Verdict, Writer};

use crate::anchors::{SessionArgs, state_caveats};
use crate::exit::Exit;
use crate::output::{self, Data};
use crate::seq_range::SeqRange;

/// Write the recorded bytes to standard output, after checking them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence export run > agent.jsonl
  evidence export run --seq 10..20 --key ~/evidence.key.pub
  evidence export run --writer recorder

A file or pipe gets the exact bytes. On a terminal, control characters are escaped.")]
pub(crate) struct Args {
    #[command(flatten)]
    session: SessionArgs,
    /// Only these entries, counted from 1, both ends included
    #[arg(long, value_name = "A..B")]
    seq: Option<SeqRange>,
    /// Only what this run stored
    #[arg(long, value_name = "N", conflicts_with = "seq")]
    run: Option<u64>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let (mut session, writer) = self.session.open()?;
        let run = session.verdict().runs.iter().find(|run| Some(run.number) == self.run);
        if let Some(run) = run.filter(|run| self.session.writer.is_some() && run.writer != writer) {
            bail!("run {} is of the writer {}, not {writer}", run.number, run.writer);
        }
        let mut out = Data::new();
        let written = match self.run {
            Some(number) => session.export_run(number, &mut out),
            None => session.export(&writer, self.seq.unwrap_or_default(), &mut out),
        };
        out.finish(written.map_err(Into::into))?;
        state_caveats(&session);
        if self.run.is_none() {
            warn_of_joined_lines(session.verdict(), &writer, self.seq.unwrap_or_default());
        }
        Ok(Exit::Holds)
    }
}

fn warn_of_joined_lines(verdict: &Verdict, writer: &Writer, seqs: SeqRange) {
    let chain = verdict.chains.iter().find(|chain| chain.writer == *writer);
    let is_joined = |last: u64| {
        chain.is_some_and(|it| last < it.entries)
            && seqs.contains(&last)
            && seqs.contains(&(last + 1))
    };
    let unfinished = verdict.runs.iter().filter(|run| run.writer == *writer && run.ends_mid_line);
    for run in unfinished.filter(|run| run.entries.as_ref().is_some_and(|it| is_joined(*it.end())))
    {
        output::warn(format_args!(
            "run {0} ends in mid-line, so the next run's first line is joined to it; \
             --run {0} gives that run alone",
            run.number
        ));
    }
}
