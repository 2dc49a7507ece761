//! Checks a log against its checkpoints, the recorder's account and the manifest.

use writer_log::Checkpoint;

use super::required::{RequiredCheckpoints, Source};
use super::runs;
use super::verdict::Chain;
use crate::account::{Account, Lengths};
use crate::error::Result;
use crate::folder::{Folder, JOURNALS, LOG, Manifest};
use crate::log::SessionLog;
use crate::{Finding, FindingKind, Run, Writer};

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
    pub(crate) account: Account,
    pub(crate) agent_entries: u64,
    /// A checkpoint of each chain that holds, as it is now.
    pub(crate) computed: Vec<(Writer, Checkpoint)>,
}

pub(crate) fn check(
    log: &mut SessionLog,
    manifest: &Manifest,
    required: &RequiredCheckpoints,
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
        let wanted = required.by_writer.get(writer).map_or(&[][..], Vec::as_slice);
        let checkpoints: Vec<_> = wanted.iter().map(|one| one.checkpoint.clone()).collect();
        let report = log.verify(writer, &checkpoints, threads)?;
        if let Some(fault) = report.fault {
            findings.push(Finding::in_chain(FindingKind::BrokenChain, writer, fault).at(LOG));
        } else if report.entries < row_count {
            let problem =
                format_args!("{row_count} rows are stored, and only {} are linked", report.entries);
            findings.push(Finding::in_chain(FindingKind::BrokenChain, writer, problem).at(LOG));
        }
        if required.is_sealed && !required.notes.contains_key(writer) {
            findings.push(Finding::in_chain(
                FindingKind::NoCheckpoint,
                writer,
                "has no usable checkpoint",
            ));
        }
        let mut entries_anchored = 0;
        for (one, verdict) in wanted.iter().zip(&report.checkpoints) {
            match one.judge(writer, verdict) {
                Some(finding) => findings.push(finding),
                None if matches!(one.source, Source::Caller) => {
                    entries_anchored = one.checkpoint.size().max(entries_anchored);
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
        required.by_writer.iter().filter(|(writer, _)| !rows.0.contains_key(writer))
    {
        findings.extend(
            wanted
                .iter()
                .map(|one| one.finding(FindingKind::NoChain, writer, "it is not in the log")),
        );
    }

    checked.agent_entries = rows.of_agents();
    checked.runs = runs::check(log, &account, &sound, findings)?;
    findings.extend(account.findings(&rows));
    findings.extend(manifest.disagreement(checked.runs.len() as u64, Some(checked.agent_entries)));
    // A run's start is committed before its entries, so by now the account has every run in `rows`.
    log.catch_up(&mut account)?;
    findings.extend(account.unclaimed(&rows));
    for chain in &mut checked.chains {
        chain.holds = findings.iter().all(|finding| finding.writer() != Some(&chain.writer));
    }
    Ok(Checked { account, ..checked })
}
