//! The recorder's own account of each run: versioned JSON lines in the chain `recorder`.

use std::collections::{BTreeMap, HashMap};

use evidence_digest::Sha256Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::{Counts, Ending, Finding, FindingKind, Input, Run, Writer};

const VERSION: u64 = 1;

/// How many entries each writer has, by the log's own word.
#[derive(Debug, Default)]
pub(crate) struct Lengths(pub(crate) BTreeMap<Writer, u64>);

impl Lengths {
    pub(crate) fn of(&self, writer: &Writer) -> u64 {
        self.0.get(writer).copied().unwrap_or(0)
    }

    pub(crate) fn of_agents(&self) -> u64 {
        let agents = self.0.iter().filter(|(writer, _)| !writer.is_recorder());
        agents.fold(0, |sum, (_, &length)| sum.saturating_add(length))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event")]
pub(crate) enum Event {
    #[serde(rename = "run_started")]
    Started(Start),
    /// Committed together with the entries that it describes, so that a file can be resumed.
    #[serde(rename = "run_progress")]
    Progress(Mark),
    #[serde(rename = "run_ended")]
    Ended {
        #[serde(flatten)]
        mark: Mark,
        at: Timestamp,
        ending: Ending,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) run: u64,
    pub(crate) at: Timestamp,
    pub(crate) writer: Writer,
    pub(crate) dialect: String,
    /// The length of the writer's chain before this run.
    pub(crate) after_seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<FileStart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileStart {
    pub(crate) path: String,
    pub(crate) offset: u64,
}

/// How far a run has come.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) run: u64,
    pub(crate) last_seq: u64,
    pub(crate) input_bytes: u64,
    pub(crate) input_sha256: Sha256Digest,
    /// Whether no line was held back, so that the entries are in the input's order. Version 0.1 did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) in_order: Option<bool>,
    #[serde(flatten)]
    pub(crate) counts: Counts,
}

#[derive(Serialize)]
struct Versioned<'a> {
    v: u64,
    #[serde(flatten)]
    event: &'a Event,
}

#[derive(Deserialize)]
struct Version {
    v: u64,
}

impl Event {
    pub(crate) fn to_line(&self) -> Result<Vec<u8>> {
        let mut line = serde_json::to_vec(&Versioned { v: VERSION, event: self })
            .map_err(Error::unwritable)?;
        line.push(b'\n');
        Ok(line)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct RunRecord {
    pub(crate) start: Start,
    pub(crate) mark: Option<Mark>,
    pub(crate) ending: Option<Ending>,
    input: Input,
    /// Where the same writer's next run starts.
    followed_after: Option<u64>,
}

impl RunRecord {
    fn last_claimed_seq(&self) -> u64 {
        self.mark.map_or(self.start.after_seq, |mark| mark.last_seq)
    }

    pub(crate) fn closed(start: Start, input: Input, mark: Mark, ending: Ending) -> Self {
        Self { start, mark: Some(mark), ending: Some(ending), input, followed_after: None }
    }

    /// A run that was not closed owns what follows it, up to the next run or to `chain_length`.
    pub(crate) fn to_run(&self, chain_length: u64) -> Run {
        let after = self.start.after_seq;
        let last = match self.ending {
            Some(_) => self.last_claimed_seq(),
            None => self.followed_after.unwrap_or(chain_length),
        };
        Run {
            number: self.start.run,
            writer: self.start.writer.clone(),
            started: self.start.at.try_into().unwrap_or(std::time::UNIX_EPOCH),
            entries: (after < last).then(|| after + 1..=last),
            ending: self.ending,
            counts: self.mark.map(|mark| mark.counts),
            input_sha256: self.mark.map(|mark| mark.input_sha256),
            input: self.input,
            ends_mid_line: false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Account {
    pub(crate) runs: Vec<RunRecord>,
    /// The last entry taken in.
    pub(crate) last_seq: u64,
    latest: HashMap<Writer, usize>,
    /// For each writer and transcript, the latest run that got anywhere.
    latest_of_file: HashMap<(Writer, String), usize>,
    first_bad_seq: Option<u64>,
}

impl Account {
    /// Takes in the next entry of the chain.
    pub(crate) fn push(&mut self, seq: u64, line: &[u8]) -> Result<()> {
        self.last_seq = seq;
        let event = match serde_json::from_slice(line) {
            Ok(Version { v: VERSION }) => serde_json::from_slice(line).ok(),
            Ok(Version { v }) => {
                let problem = format!(
                    "recorder entry {seq} has version {v}, and this release reads {VERSION}"
                );
                return Err(Error::new(ErrorKind::Unsupported, problem));
            }
            Err(_) => None,
        };
        if event.and_then(|event| self.apply(event)).is_none() {
            self.first_bad_seq.get_or_insert(seq);
        }
        Ok(())
    }

    /// `None` if the event contradicts those before it.
    fn apply(&mut self, event: Event) -> Option<()> {
        let (mark, ending) = match event {
            Event::Started(start) => return self.start(start),
            Event::Progress(mark) => (mark, None),
            Event::Ended { mark, ending, .. } => (mark, Some(ending)),
        };
        let index = usize::try_from(mark.run.checked_sub(1)?).ok()?;
        let run = self.runs.get_mut(index)?;
        if run.ending.is_some()
            || run.followed_after.is_some()
            || mark.last_seq < run.last_claimed_seq()
        {
            return None;
        }
        if let Some(file) = run.start.file.as_ref().filter(|_| run.mark.is_none()) {
            self.latest_of_file.insert((run.start.writer.clone(), file.path.clone()), index);
        }
        (run.mark, run.ending) = (Some(mark), ending);
        Some(())
    }

    /// The run that a new one over the same transcript would go on from.
    pub(crate) fn last_run_over(&self, path: &str, writer: &Writer) -> Option<&RunRecord> {
        Some(&self.runs[*self.latest_of_file.get(&(writer.clone(), path.to_owned()))?])
    }

    /// A run starts a known file anew only if it found the recorded part changed.
    fn input_of(&self, start: &Start) -> Option<Input> {
        let file = start.file.as_ref()?;
        let recorded = self.last_run_over(&file.path, &start.writer)?.mark?.input_bytes;
        Some(if file.offset == recorded { Input::Resumed(recorded) } else { Input::Changed })
    }

    fn start(&mut self, start: Start) -> Option<()> {
        if start.run != self.next_run() || start.writer.is_recorder() {
            return None;
        }
        if self.most_entries(&start.writer).is_some_and(|most| start.after_seq > most) {
            return None;
        }
        if let Some(&index) = self.latest.get(&start.writer) {
            let previous = &mut self.runs[index];
            if start.after_seq < previous.last_claimed_seq() {
                return None;
            }
            previous.followed_after = Some(start.after_seq);
        }
        self.latest.insert(start.writer.clone(), self.runs.len());
        let input = self.input_of(&start).unwrap_or(Input::New);
        self.runs.push(RunRecord { start, mark: None, ending: None, input, followed_after: None });
        Some(())
    }

    /// How long a writer's chain can be. There is no telling while its latest run is not closed.
    fn most_entries(&self, writer: &Writer) -> Option<u64> {
        let Some(&index) = self.latest.get(writer) else { return Some(0) };
        self.runs[index].ending.map(|_| self.runs[index].last_claimed_seq())
    }

    /// Entries that no run stored.
    pub(crate) fn unclaimed(&self, lengths: &Lengths) -> Vec<Finding> {
        let agents = lengths.0.iter().filter(|(writer, _)| !writer.is_recorder());
        let finding = |(writer, &length)| {
            let first = self.most_entries(writer).filter(|&most| most < length)? + 1;
            let problem = format_args!("no run recorded its entries {first}..{length}");
            Some(Finding::in_chain(FindingKind::AccountDisagrees, writer, problem))
        };
        agents.filter_map(finding).collect()
    }

    pub(crate) fn next_run(&self) -> u64 {
        self.runs.len() as u64 + 1
    }

    pub(crate) fn writers(&self) -> impl Iterator<Item = &Writer> {
        self.latest.keys()
    }

    /// Where the account contradicts itself, or speaks of entries that the chains do not have.
    pub(crate) fn findings(&self, lengths: &Lengths) -> Vec<Finding> {
        let disagrees = |writer: &Writer, problem| {
            Finding::in_chain(FindingKind::AccountDisagrees, writer, problem)
        };
        let mut findings = Vec::new();
        if let Some(seq) = self.first_bad_seq {
            let problem = format!("entry {seq} is malformed, or contradicts those before it");
            findings.push(disagrees(&Writer::recorder(), problem));
        }
        for run in self.runs.iter().filter(|run| run.followed_after.is_none()) {
            let (recorded, found) = (run.last_claimed_seq(), lengths.of(&run.start.writer));
            if found < recorded {
                let problem = format!(
                    "ends at entry {found}, but run {} left it at {recorded}",
                    run.start.run
                );
                findings.push(disagrees(&run.start.writer, problem));
            }
        }
        findings
    }
}
