//! Holds what the account says of each run against the entries that the run stored.

use std::collections::HashMap;

use evidence_digest::Sha256Hasher;
use memchr::memmem;

use crate::account::{Account, Lengths, Mark, RunRecord};
use crate::error::Result;
use crate::log::SessionLog;
use crate::{Dialect, Finding, FindingKind, Run, Writer};

/// What a run's entries add up to.
#[derive(Default)]
struct Tally {
    bytes: u64,
    /// Of the input from its start, for as long as the entries are the input itself.
    hasher: Option<Sha256Hasher>,
    ends_mid_line: bool,
}

/// The account's runs. Only the `sound` entries of each chain are read.
pub(super) fn check(
    log: &mut SessionLog,
    account: &Account,
    sound: &Lengths,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Run>> {
    let mut runs: Vec<_> =
        account.runs.iter().map(|run| run.to_run(sound.of(&run.start.writer))).collect();
    for writer in sound.0.keys().filter(|writer| !writer.is_recorder()) {
        let records = account.runs.iter().zip(&mut runs);
        let records = records.filter(|(record, _)| record.start.writer == *writer);
        check_writer(log, writer, sound.of(writer), records, findings)?;
    }
    Ok(runs)
}

fn check_writer<'a>(
    log: &mut SessionLog,
    writer: &Writer,
    length: u64,
    records: impl Iterator<Item = (&'a RunRecord, &'a mut Run)>,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let mut entries = log.entries(writer, 1..=length)?;
    // A transcript's digest counts from the file's start, so it goes on from run to run.
    let mut files: HashMap<&str, Sha256Hasher> = HashMap::new();
    let mut unfinished: Option<(Option<&str>, &mut Run)> = None;
    for (record, run) in records {
        let seqs = run.entries.clone().map_or(0..0, |seqs| *seqs.start()..seqs.end() + 1);
        if seqs.end > length + 1 {
            // That the chain is too short has been found already.
            break;
        }
        let file = record.start.file.as_ref();
        let (path, offset) = (file.map(|file| &*file.path), file.map_or(0, |file| file.offset));
        let mut tally = Tally::default();
        if let Some(mark) = record.mark {
            let earlier = path.and_then(|path| files.remove(path));
            let hasher = if offset == 0 { Some(Sha256Hasher::new()) } else { earlier };
            tally.hasher = hasher.filter(|_| may_be_verbatim(&mark));
        }
        for entry in entries.by_ref().take(seqs.clone().count()) {
            let entry = entry?;
            tally.add(record, entry.seq, &entry.payload);
        }
        if let Some(problem) = record.mark.and_then(|mark| tally.disagreement(&mark, offset)) {
            let problem = format_args!("the entries of run {} {problem}", run.number);
            findings.push(Finding::in_chain(FindingKind::AccountDisagrees, writer, problem));
        }
        files.extend(path.zip(tally.hasher));

        if !seqs.is_empty() {
            // A transcript's unfinished line goes on in the next run over the same file.
            if let Some((_, earlier)) = unfinished.take_if(|(file, _)| offset > 0 && *file == path)
            {
                earlier.ends_mid_line = false;
            }
            run.ends_mid_line = tally.ends_mid_line;
            unfinished = Some((path, run));
        }
    }
    Ok(())
}

fn may_be_verbatim(mark: &Mark) -> bool {
    let counts = mark.counts;
    mark.in_order != Some(false)
        && counts.lines_recovered == 0
        && counts.bytes_kept == counts.bytes_read
}

/// Version 0.1 did not write down whether it held a snapshot back past a later line. The type of every
/// snapshot that it knew ends in one of these words.
fn may_have_been_held(record: &RunRecord, entry: &[u8]) -> bool {
    record.start.dialect != Dialect::None.to_string()
        && [&b"update\""[..], b"updated\""].iter().any(|word| memmem::find(entry, word).is_some())
}

impl Tally {
    fn add(&mut self, record: &RunRecord, seq: u64, entry: &[u8]) {
        self.ends_mid_line = !entry.ends_with(b"\n");
        let Some(mark) = record.mark.filter(|mark| seq <= mark.last_seq) else { return };
        // Recovered snapshots come first, and are not among the bytes that this run read.
        if seq.saturating_sub(record.start.after_seq) > mark.counts.lines_recovered {
            self.bytes += entry.len() as u64;
        }
        self.hasher.take_if(|_| mark.in_order.is_none() && may_have_been_held(record, entry));
        if let Some(hasher) = &mut self.hasher {
            hasher.update(entry);
        }
    }

    fn disagreement(&self, mark: &Mark, offset: u64) -> Option<String> {
        let counts = mark.counts;
        if self.bytes != counts.bytes_kept {
            return Some(format!("have {} bytes, and it kept {}", self.bytes, counts.bytes_kept));
        }
        if offset.checked_add(counts.bytes_read) != Some(mark.input_bytes) {
            return Some("are told of in byte counts that do not add up".to_owned());
        }
        let differs = self.hasher.as_ref()?.digest() != mark.input_sha256;
        differs.then(|| "do not have the digest of its input".to_owned())
    }
}
