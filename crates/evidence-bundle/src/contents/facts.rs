//! What a session's account says of how it was recorded.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Contents, Entry};
use crate::error::Result;

/// What holds, and yet is not what a reader would assume. A count is `None` if a gap hides it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// How often the agent rewrote what had been recorded. Both versions are kept.
    pub sources_rewritten: Option<u64>,
    /// Runs that have no end on record.
    pub runs_interrupted: Option<u64>,
    /// Runs whose last line has no line end, so that their output may have been cut short.
    pub runs_ending_mid_line: Option<u64>,
}

/// The fields that matter here, of any line of an account.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    event: String,
    run: u64,
    writer: String,
    after_seq: u64,
    file: Option<File>,
    last_seq: u64,
    input_bytes: u64,
}

impl Line {
    /// `None` if a gap hides something that matters.
    fn read(entry: &Entry) -> Option<Self> {
        let is_marked = |text: &str| text.contains("[withheld]");
        let mut fields: Map<String, Value> = serde_json::from_slice(&entry.marked()).ok()?;
        // A gap in a field's name could hide any field.
        if entry.exact().is_none()
            && fields.iter().any(|(name, value)| {
                is_marked(name)
                    || value.as_object().is_some_and(|it| it.keys().any(|name| is_marked(name)))
            })
        {
            return None;
        }
        fields.retain(|name, _| name == "event" || entry.writer().as_str() == "recorder");
        let line = Self::deserialize(Value::Object(fields)).ok()?;
        let path = line.file.as_ref().map_or("", |file| &file.path);
        let is_hidden = [&line.event, &line.writer, path].iter().any(|it| is_marked(it));
        (entry.exact().is_some() || !is_hidden).then_some(line)
    }
}

#[derive(Deserialize)]
struct File {
    path: String,
    offset: u64,
}

/// A run of a session folder's recorder.
struct Run {
    start: Line,
    latest: Option<Line>,
    /// A later run went on from where it stopped in its file.
    is_resumed: bool,
}

impl Contents {
    /// Reads the session's account: the writer `recorder` if it was a session folder, or `context` if it
    /// was stored. There, the events `source_rewritten`, `run_started` and `run_ended` count.
    ///
    /// # Errors
    /// A failed read.
    pub fn facts(&self) -> Result<Facts> {
        let (mut rewrites, mut unended) = (0, 0_u64);
        let (mut runs, mut latest_of_file) = (BTreeMap::<u64, Run>::new(), HashMap::new());
        for writer in self.writers().filter(|writer| writer.is_account()) {
            for entry in self.entries_of(writer) {
                let Some(line) = Line::read(&entry?) else { return Ok(Facts::default()) };
                match &*line.event {
                    "source_rewritten" => rewrites += 1,
                    "run_started" => unended += 1,
                    "run_ended" => unended = unended.saturating_sub(1),
                    _ => {}
                }
                if writer.as_str() != "recorder" {
                    continue;
                } else if line.event == "run_started" {
                    if let Some(earlier) = latest_of_file.get(&file_of(&line))
                        && let (Some(earlier), Some(file)) = (runs.get_mut(earlier), &line.file)
                    {
                        let reached = earlier.latest.as_ref().map(|latest| latest.input_bytes);
                        earlier.is_resumed = reached == Some(file.offset);
                        rewrites += u64::from(!earlier.is_resumed);
                    }
                    runs.insert(line.run, Run { start: line, latest: None, is_resumed: false });
                } else if let Some(run) = runs.get_mut(&line.run) {
                    latest_of_file.insert(file_of(&run.start), line.run);
                    run.latest = Some(line);
                }
            }
        }
        Ok(Facts {
            sources_rewritten: Some(rewrites),
            runs_interrupted: Some(unended),
            runs_ending_mid_line: self.count_ending_mid_line(&runs),
        })
    }

    fn count_ending_mid_line(&self, runs: &BTreeMap<u64, Run>) -> Option<u64> {
        // A run that is resumed and adds nothing leaves its line as unfinished as it was.
        let (mut open, mut last_entries) = (HashMap::new(), BTreeMap::<&str, Vec<u64>>::new());
        for run in runs.values() {
            let stored = run
                .latest
                .as_ref()
                .map(|it| it.last_seq)
                .filter(|&last| last > run.start.after_seq);
            let file = file_of(&run.start);
            let last = stored.or(open.remove(&file));
            match last {
                Some(last) if run.is_resumed => drop(open.insert(file, last)),
                _ => last_entries.entry(&run.start.writer).or_default().extend(last),
            }
        }
        let mut count = 0;
        for (writer, chain) in &self.table.chains {
            let Some(seqs) = last_entries.get_mut(writer.as_str()) else { continue };
            seqs.sort_unstable();
            let ends = (1..).zip(chain.pieces.iter().filter(|piece| piece.ends_entry()));
            for (_, piece) in ends.filter(|(seq, _)| seqs.binary_search(seq).is_ok()) {
                count += u64::from(!piece.ends_line()?);
            }
        }
        Some(count)
    }
}

fn file_of(start: &Line) -> (String, Option<String>) {
    (start.writer.clone(), start.file.as_ref().map(|file| file.path.clone()))
}
