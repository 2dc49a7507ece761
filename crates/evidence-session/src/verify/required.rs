//! The checkpoints that each chain must be, or extend.

use std::collections::BTreeMap;
use std::fmt::Display;

use writer_log::{Checkpoint, CheckpointNote, CheckpointVerdict};

use super::history;
use crate::folder::{EarlierSeals, SealFiles, checkpoint_name};
use crate::log::SessionLog;
use crate::{Finding, FindingKind, Writer};

pub(super) struct Required {
    pub(super) checkpoint: Checkpoint,
    pub(super) source: Source,
}

pub(super) enum Source {
    /// The current seal of a sealed folder, which must cover every entry.
    Seal(String),
    Earlier(String),
    Caller,
}

#[derive(Default)]
pub(crate) struct RequiredCheckpoints {
    pub(super) by_writer: BTreeMap<Writer, Vec<Required>>,
    /// The current seal's checkpoints.
    pub(super) notes: BTreeMap<Writer, CheckpointNote>,
    pub(super) is_sealed: bool,
}

impl RequiredCheckpoints {
    /// Those of every seal. Unless `is_sealed`, the `current` ones count as earlier.
    pub(crate) fn of_seals(
        current: &SealFiles,
        is_sealed: bool,
        earlier: &EarlierSeals,
        findings: &mut Vec<Finding>,
    ) -> Self {
        findings.extend(history::findings(&earlier.seals, earlier));
        let mut required = Self { is_sealed, ..Self::default() };
        for seal in [current].into_iter().chain(&earlier.seals) {
            for (writer, bytes) in &seal.checkpoints {
                let name = seal.name_of(&checkpoint_name(writer));
                match parse(bytes.as_deref()) {
                    Ok(note) if is_sealed && seal.number.is_none() => {
                        required.add(writer, note.unverified(), Source::Seal(name));
                        required.notes.insert(writer.clone(), note);
                    }
                    Ok(note) => required.add(writer, note.unverified(), Source::Earlier(name)),
                    Err(problem) => {
                        let kind = FindingKind::CheckpointUnusable;
                        findings.push(Finding::in_file(kind, name, problem).of(Some(writer)));
                    }
                }
            }
        }
        required
    }

    pub(crate) fn add_callers(
        &mut self,
        since: &[Checkpoint],
        log: &SessionLog,
        findings: &mut Vec<Finding>,
    ) {
        for checkpoint in since {
            match log.writer_at(checkpoint.origin()) {
                Some(writer) => self.add(&writer, checkpoint, Source::Caller),
                None => findings.push(no_such_chain(checkpoint)),
            }
        }
    }

    fn add(&mut self, writer: &Writer, checkpoint: &Checkpoint, source: Source) {
        let required = Required { checkpoint: checkpoint.clone(), source };
        self.by_writer.entry(writer.clone()).or_default().push(required);
    }
}

impl Required {
    pub(super) fn judge(&self, writer: &Writer, verdict: &CheckpointVerdict) -> Option<Finding> {
        match (verdict, &self.source) {
            (CheckpointVerdict::Holds { entries_after: 1.., .. }, Source::Seal(_)) => {
                let size = self.checkpoint.size();
                let problem = format_args!("it goes on after entry {size}, where the seal ends");
                Some(self.finding(FindingKind::BeyondCheckpoint, writer, problem))
            }
            (verdict, _) if verdict.holds() => None,
            (verdict, _) => Some(self.finding(FindingKind::CheckpointFails, writer, verdict)),
        }
    }

    pub(super) fn finding(&self, kind: FindingKind, writer: &Writer, why: impl Display) -> Finding {
        match &self.source {
            Source::Seal(file) | Source::Earlier(file) => {
                Finding::in_chain(kind, writer, format_args!("against {file:?}, {why}")).at(file)
            }
            Source::Caller => {
                Finding::in_chain(kind, writer, format_args!("against a given checkpoint, {why}"))
            }
        }
    }
}

fn parse(bytes: Option<&[u8]>) -> Result<CheckpointNote, String> {
    let bytes = bytes.ok_or("is not a regular file of a checkpoint's size")?;
    CheckpointNote::parse(bytes).map_err(|error| format!("is unusable: {error}"))
}

pub(super) fn no_such_chain(checkpoint: &Checkpoint) -> Finding {
    let origin = checkpoint.origin();
    Finding::new(
        FindingKind::NoChain,
        format_args!("a given checkpoint is of {origin}, which is not in this folder"),
    )
}
