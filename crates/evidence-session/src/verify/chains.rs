//! Checks a log against its checkpoints, the recorder's account and the manifest.

use std::collections::BTreeMap;

use writer_log::{Checkpoint, CheckpointNote, CheckpointVerdict};

use super::Chain;
use crate::account::Account;
use crate::error::Result;
use crate::folder::{CheckpointFile, Folder, JOURNALS, LOG, Manifest};
use crate::log::{Lengths, SessionLog};
use crate::{Finding, FindingKind, Run, Writer};

/// Something that a chain must be, or extend.
struct Demand {
    checkpoint: Checkpoint,
    source: Source,
}

enum Source {
    /// The current seal of a sealed folder, which must cover every entry.
    Seal(String),
    Earlier(String),
    Caller,
}

#[derive(Default)]
pub(crate) struct Demands {
    by_writer: BTreeMap<Writer, Vec<Demand>>,
    /// The current seal's checkpoints.
    pub(crate) notes: BTreeMap<Writer, CheckpointNote>,
    is_sealed: bool,
}

impl Demands {
    /// Reads the checkpoints of every seal. Unless `is_sealed`, the `current` ones count as earlier.
    pub(crate) fn of_folder(
        folder: &Folder,
        current: Vec<CheckpointFile>,
        is_sealed: bool,
        findings: &mut Vec<Finding>,
    ) -> Result<Self> {
        let mut demands = Self { is_sealed, ..Self::default() };
        let earlier = folder.earlier_checkpoints()?.into_iter().map(|file| (file, false));
        for (file, is_current) in current.into_iter().map(|file| (file, is_sealed)).chain(earlier) {
            match parse(&file) {
                Ok(note) => {
                    let writer = file.writer;
                    let source = if is_current {
                        Source::Seal(file.name)
                    } else {
                        Source::Earlier(file.name)
                    };
                    demands.add(writer.clone(), note.unverified().clone(), source);
                    demands.notes.extend(is_current.then_some((writer, note)));
                }
                Err(problem) => {
                    let finding =
                        Finding::in_file(FindingKind::CheckpointUnusable, &file.name, problem);
                    findings.push(finding.of(Some(&file.writer)));
                }
            }
        }
        Ok(demands)
    }

    pub(super) fn add_callers(
        &mut self,
        since: &[Checkpoint],
        log: &SessionLog,
        findings: &mut Vec<Finding>,
    ) {
        for checkpoint in since {
            match log.writer_at(checkpoint.origin()) {
                Some(writer) => self.add(writer, checkpoint.clone(), Source::Caller),
                None => findings.push(no_such_chain(checkpoint)),
            }
        }
    }

    fn add(&mut self, writer: Writer, checkpoint: Checkpoint, source: Source) {
        self.by_writer.entry(writer).or_default().push(Demand { checkpoint, source });
    }
}

fn parse(file: &CheckpointFile) -> std::result::Result<CheckpointNote, String> {
    let bytes = file.bytes.as_ref().ok_or("is not a regular file of a checkpoint's size")?;
    CheckpointNote::parse(bytes).map_err(|error| format!("is unusable: {error}"))
}

pub(super) fn no_such_chain(checkpoint: &Checkpoint) -> Finding {
    let origin = checkpoint.origin();
    Finding::new(
        FindingKind::NoChain,
        format_args!("a given checkpoint is of {origin}, which is not in this folder"),
    )
}

pub(crate) fn journals_beside_log(folder: &Folder) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for journal in JOURNALS {
        if folder.has(journal)? {
            let problem =
                "lies beside the sealed log, and would change what SQLite's own tools read from it";
            findings.push(Finding::in_file(FindingKind::JournalBesideLog, journal, problem));
        }
    }
    Ok(findings)
}

#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) chains: Vec<Chain>,
    pub(crate) runs: Vec<Run>,
    pub(crate) agent_entries: u64,
    /// A checkpoint of each chain that holds, as it is now.
    pub(crate) computed: Vec<(Writer, Checkpoint)>,
}

pub(crate) fn check(
    log: &mut SessionLog,
    manifest: &Manifest,
    demands: &Demands,
    threads: usize,
    findings: &mut Vec<Finding>,
) -> Result<Checked> {
    // Each is read after whatever speaks of it, so a running recorder can only put it ahead.
    let mut account = Account::default();
    log.catch_up(&mut account)?;
    let rows = log.list(findings)?;

    let mut checked = Checked::default();
    let mut sound = Lengths::default();
    for (writer, &row_count) in &rows.0 {
        let wanted = demands.by_writer.get(writer).map_or(&[][..], Vec::as_slice);
        let checkpoints: Vec<_> = wanted.iter().map(|demand| demand.checkpoint.clone()).collect();
        let report = log.verify(writer, &checkpoints, threads)?;
        if let Some(fault) = report.fault {
            findings.push(Finding::in_chain(FindingKind::BrokenChain, writer, fault).at(LOG));
        } else if report.entries < row_count {
            let problem =
                format_args!("{row_count} rows are stored, and only {} are linked", report.entries);
            findings.push(Finding::in_chain(FindingKind::BrokenChain, writer, problem).at(LOG));
        }
        if demands.is_sealed && !demands.notes.contains_key(writer) {
            findings.push(Finding::in_chain(
                FindingKind::NoCheckpoint,
                writer,
                "has no usable checkpoint",
            ));
        }
        let mut entries_anchored = 0;
        for (demand, verdict) in wanted.iter().zip(&report.checkpoints) {
            match judge(writer, demand, verdict) {
                Some(finding) => findings.push(finding),
                None if matches!(demand.source, Source::Caller) => {
                    entries_anchored = demand.checkpoint.size().max(entries_anchored);
                }
                None => {}
            }
        }
        sound.0.insert(writer.clone(), report.entries);
        checked.computed.extend(report.computed.map(|checkpoint| (writer.clone(), checkpoint)));
        let (writer, origin) = (writer.clone(), log.origin(writer)?);
        checked.chains.push(Chain {
            writer,
            origin,
            entries: report.entries,
            entries_anchored,
            holds: true,
        });
    }
    for (writer, wanted) in
        demands.by_writer.iter().filter(|(writer, _)| !rows.0.contains_key(writer))
    {
        findings.extend(
            wanted
                .iter()
                .map(|demand| about(FindingKind::NoChain, writer, demand, "it is not in the log")),
        );
    }

    checked.agent_entries = rows.of_agents();
    checked.runs = account.runs.iter().map(|run| run.to_run(sound.of(&run.start.writer))).collect();
    findings.extend(account.findings(&rows));
    findings.extend(manifest.disagreement(checked.runs.len() as u64, Some(checked.agent_entries)));
    // A run's start is committed before its entries, so by now the account has every run in `rows`.
    log.catch_up(&mut account)?;
    findings.extend(account.unclaimed(&rows));
    for chain in &mut checked.chains {
        chain.holds = findings.iter().all(|finding| finding.writer() != Some(&chain.writer));
    }
    Ok(checked)
}

fn judge(writer: &Writer, demand: &Demand, verdict: &CheckpointVerdict) -> Option<Finding> {
    match (verdict, &demand.source) {
        (CheckpointVerdict::Holds { entries_after: 1.., .. }, Source::Seal(_)) => {
            let problem = format_args!(
                "it goes on after entry {}, where the seal ends",
                demand.checkpoint.size()
            );
            Some(about(FindingKind::BeyondCheckpoint, writer, demand, problem))
        }
        (verdict, _) if verdict.holds() => None,
        (verdict, _) => Some(about(FindingKind::CheckpointFails, writer, demand, verdict)),
    }
}

fn about(
    kind: FindingKind,
    writer: &Writer,
    demand: &Demand,
    problem: impl std::fmt::Display,
) -> Finding {
    match &demand.source {
        Source::Seal(file) | Source::Earlier(file) => {
            Finding::in_chain(kind, writer, format_args!("against {file:?}, {problem}")).at(file)
        }
        Source::Caller => {
            Finding::in_chain(kind, writer, format_args!("against a given checkpoint, {problem}"))
        }
    }
}
