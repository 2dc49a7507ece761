//! What a session's account says of how it was recorded.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Contents;
use super::entries::MARK;
use crate::Writer;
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

/// The fields that matter here, of a line of the recorder's account.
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
    /// was stored.
    ///
    /// # Errors
    /// A failed read.
    pub fn facts(&self) -> Result<Facts> {
        let named = |name| self.writers().find(|writer| writer.as_str() == name);
        match (named("recorder"), named("context")) {
            (Some(recorder), _) => self.facts_of_folder(recorder),
            (None, context) => self.facts_of_store(context),
        }
    }

    /// The store keeps a rewritten source as a further writer, `NAME--v2` and so on.
    fn facts_of_store(&self, context: Option<&Writer>) -> Result<Facts> {
        let version = |writer: &Writer| writer.as_str().rsplit_once("--v")?.1.parse::<u64>().ok();
        let rewrites = self.writers().filter(|writer| version(writer) >= Some(2)).count();
        let (mut is_live, mut has_ended, mut is_known) = (false, false, true);
        for entry in context.into_iter().flat_map(|context| self.entries_of(context)) {
            match serde_json::from_slice::<Map<String, Value>>(&entry?.marked()) {
                Ok(fields) => {
                    is_live |= fields.contains_key("command");
                    has_ended |= fields.contains_key("ending");
                    is_known &= !fields.keys().any(|name| name.contains(MARK));
                }
                Err(_) => is_known = false,
            }
        }
        let last = |writer: &Writer| self.table.chains[writer].pieces.last()?.ends_line();
        let output = self.writers().find(|writer| is_live && writer.as_str() == "agent");
        let ends_line = output.map_or(Some(true), last).filter(|_| is_known || is_live);
        Ok(Facts {
            sources_rewritten: Some(rewrites as u64),
            runs_interrupted: (is_known || has_ended).then_some((is_live && !has_ended).into()),
            runs_ending_mid_line: ends_line.map(|ends_line| (!ends_line).into()),
        })
    }

    fn facts_of_folder(&self, recorder: &Writer) -> Result<Facts> {
        let (mut runs, mut latest_of_file) = (BTreeMap::<u64, Run>::new(), HashMap::new());
        let mut rewrites = 0;
        for entry in self.entries_of(recorder) {
            let entry = entry?;
            let (text, gaps) = (entry.marked(), entry.gaps().len());
            // Only a gap that is a digest is known to hide nothing that matters.
            let digests = memchr::memmem::find_iter(&text, &format!("sha256\":\"{MARK}\"")).count();
            let Some(line) = serde_json::from_slice::<Line>(&text).ok().filter(|_| gaps <= digests)
            else {
                return Ok(Facts::default());
            };
            if line.event == "run_started" {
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
        let has_ended = |run: &&Run| run.latest.as_ref().is_some_and(|it| it.event == "run_ended");
        Ok(Facts {
            sources_rewritten: Some(rewrites),
            runs_interrupted: Some((runs.len() - runs.values().filter(has_ended).count()) as u64),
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
