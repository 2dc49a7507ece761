//! A session folder.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use evidence_session::{Input, Run, Session, Verdict, Writer};
use span_restore::{LedgerSource, SpanRange};

use super::{Entry, Opened, Source, Standing, Visit};
use crate::anchors::Anchors;
use crate::seq_range::SeqRange;

pub(super) fn open(path: &Path, anchors: &Anchors) -> Result<Opened> {
    let session = Session::open(path, &anchors.for_folder())?;
    let verdict = session.verdict();
    let session_id = verdict.session_id.clone();
    let standing = if !verdict.findings.is_empty() {
        Standing::Fails(verdict.findings.iter().map(ToString::to_string).collect())
    } else if verdict.is_verified() {
        let signed_by = verdict.signed_by.as_ref().map(|key| key.fingerprint());
        Standing::Verified { anchor: verdict.anchor, signed_by }
    } else {
        Standing::NotSealed
    };
    Ok(Opened {
        path: path.to_owned(),
        writers: session.writers(),
        rewritten: Some(sources_rewritten(verdict) > 0),
        caveats: caveats(verdict),
        source: match (&standing, session_id.clone()) {
            (Standing::Fails(_), Some(id)) => Box::new(Unchecked(path.to_owned(), id)),
            _ => Box::new(session),
        },
        session_id,
        standing,
    })
}

pub(crate) fn sources_rewritten(verdict: &Verdict) -> usize {
    verdict.runs.iter().filter(|run| run.input == Input::Changed).count()
}

pub(crate) fn caveats(verdict: &Verdict) -> Vec<String> {
    let runs = |is: fn(&&Run) -> bool| Some(verdict.runs.iter().filter(is).count() as u64);
    let rewritten = Some(sources_rewritten(verdict) as u64);
    super::caveats([rewritten, runs(|it| it.ending.is_none()), runs(|it| it.ends_mid_line)])
}

impl Source for Session {
    fn read(&self, writer: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        self.entries(writer, seqs)?.try_for_each(|entry| {
            let entry = entry?;
            visit(Entry { seq: entry.seq, bytes: &entry.bytes, has_gap: false })
        })
    }
}

/// The folder and id of a session that fails, whose rows are given out as they are stored.
struct Unchecked(PathBuf, String);

impl Source for Unchecked {
    fn read(&self, writer: &Writer, seqs: SeqRange, visit: Visit<'_>) -> Result<()> {
        let seqs = seqs.first.unwrap_or(1)..=seqs.last.unwrap_or(u64::MAX);
        let range = SpanRange::new(format!("{}/{writer}", self.1), seqs, 0..0);
        let mut visited = Ok(());
        let read = evidence_session::ledger(&self.0).read_records(&range, &mut |record| {
            visited = visit(Entry { seq: record.seq, bytes: record.bytes, has_gap: false });
            if visited.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        visited.and(read.map_err(|error| anyhow!(error)))
    }
}
