use std::io::Write;
use std::ops::RangeBounds;

use anyhow::{Context, Result, bail, ensure};
use evidence_bundle::Contents;
use evidence_session::{Session, Verdict, Writer};

use crate::exit::Exit;
use crate::output::{self, Data};
use crate::seq_range::SeqRange;
use crate::target::exact::{self, Exact, SessionArgs};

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
    /// Write `[withheld]` where a bundle lacks something, instead of refusing
    #[arg(long)]
    allow_withheld: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let (mut target, writer) = self.session.open()?;
        let mut out = Data::new();
        let written = match &mut target {
            Exact::Folder(session) => self.export_folder(session, &writer, &mut out),
            Exact::Bundle(contents) => self.export_bundle(contents, &writer, &mut out),
        };
        out.finish(written)?;
        target.state_caveats();
        Ok(Exit::Holds)
    }

    fn export_folder(&self, session: &mut Session, writer: &Writer, out: &mut Data) -> Result<()> {
        let Some(number) = self.run else {
            let seqs = self.seq.unwrap_or_default();
            session.export(writer, seqs, out)?;
            warn_of_joined_lines(session.verdict(), writer, seqs);
            return Ok(());
        };
        let run = session.verdict().runs.iter().find(|run| run.number == number);
        if let Some(run) = run.filter(|run| self.session.writer.is_some() && run.writer != *writer)
        {
            bail!("run {number} is of the writer {}, not {writer}", run.writer);
        }
        Ok(session.export_run(number, out)?)
    }

    fn export_bundle(&self, contents: &Contents, writer: &Writer, out: &mut Data) -> Result<()> {
        ensure!(self.run.is_none(), "only a session folder has runs; choose entries with --seq");
        for entry in
            exact::select(contents, writer, self.seq.unwrap_or_default(), self.allow_withheld)?
        {
            out.write_all(&entry?.marked()).context("cannot write to standard output")?;
        }
        Ok(())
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
