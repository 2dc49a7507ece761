//! Entries in, steps out.

use std::io::{self, BufRead};

use serde::Deserialize;

use crate::agents::Agents;
use crate::draft::{Draft, Voice};
use crate::json::{self, Text};
use crate::lines::{GAP, Lines, Record, mend_surrogates};
use crate::recent::{Key, Recent};
use crate::summary::first;
use crate::window::Window;
use crate::{Step, Summary, Topic};

/// Reads one session, an entry at a time, in bounded memory.
///
/// A session has one or more *writers*: its transcript, and those of its subagents. Give all of
/// one writer's entries before the next writer's, the main transcript first. An *entry* is usually
/// a line with its line end, but may be part of a line, or several. These names are special:
///
/// | Writer | Holds |
/// |---|---|
/// | `context` | JSON lines with any of `agent_session_id`, `user`, `host`, `cwd`, `repository`, `branch` and `commit`, for the [`Summary`] |
/// | `copy-…` | Another version of the writer `agent`. What the two share counts once |
/// | `NAME--v2` | A later version of the writer `NAME`, if it is given right after it. Likewise |
/// | `recorder`, `index` | Bookkeeping |
/// | `file-…` | Plain text, which becomes one note |
///
/// The last 16 MiB of steps are held back, because later lines may add to them. A result that comes
/// later than that is a note of its own, and a rewind marks no step that has already been returned.
///
/// ```
/// use agent_transcript::{Kind, Reader};
///
/// let mut reader = Reader::new();
/// let line = br#"{"type":"message","message":{"role":"user","content":"Fix the build"}}"#;
/// let mut steps: Vec<_> = reader.push("agent", 1, line).collect();
/// let rest = reader.finish();
/// steps.extend(rest.steps);
///
/// assert_eq!((steps[0].kind, steps[0].text.as_str()), (Kind::Prompt, "Fix the build"));
/// assert_eq!(rest.summary.prompts, 1);
/// ```
#[derive(Debug, Default)]
pub struct Reader {
    lines: Lines,
    records: Records,
    ready: Vec<Step>,
    files: Recent<()>,
}

/// Steps, and the summary of their session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transcript {
    /// The steps, in the order of their writers, and then in the order that they began.
    pub steps: Vec<Step>,
    /// The whole session at a glance.
    pub summary: Summary,
}

/// Reads a whole file into memory, as the writer `agent`, with its lines numbered from 1.
///
/// # Errors
/// Only if the input cannot be read. A damaged line is a step of [`Kind::Unknown`](crate::Kind).
pub fn read(mut input: impl BufRead) -> io::Result<Transcript> {
    let (mut reader, mut steps, mut line) = (Reader::new(), Vec::new(), Vec::new());
    let mut seq = 0;
    while input.read_until(b'\n', &mut line)? > 0 {
        seq += 1;
        steps.extend(reader.push("agent", seq, &line));
        line.clear();
    }
    let rest = reader.finish();
    steps.extend(rest.steps);
    Ok(Transcript { steps, summary: rest.summary })
}

impl Reader {
    /// A reader that leaves out bookkeeping.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an entry that adds nothing to the conversation becomes a note. If so, every entry
    /// belongs to some step.
    #[must_use]
    pub fn bookkeeping(mut self, wanted: bool) -> Self {
        self.records.wants_bookkeeping = wanted;
        self
    }

    /// Reads a writer's next entry, and returns the steps that can no longer change.
    pub fn push(
        &mut self,
        writer: &str,
        seq: u64,
        entry: &[u8],
    ) -> impl Iterator<Item = Step> + use<'_> {
        if writer != self.records.draft.writer {
            self.end_writer(Window::retire);
            self.records.agents = Agents::default();
            self.records.draft.begin_writer(writer);
        }
        let draft = &mut self.records.draft;
        draft.summary.entries += 1;
        draft.summary.bytes += entry.len() as u64;
        if writer.starts_with("file-") {
            draft.begin_record(&[seq]);
            draft.delta(
                Key::default(),
                Voice::Note(Topic::SideFile),
                &String::from_utf8_lossy(entry),
            );
            self.records.account_for("");
        } else {
            self.lines.push(seq, entry, &mut |record| self.records.read(record));
        }
        while let Some(step) = self.records.draft.window.overflow() {
            self.release(step);
        }
        self.ready.drain(..)
    }

    /// Returns the steps that [`push`](Self::push) has not, and the summary of them all.
    pub fn finish(mut self) -> Transcript {
        self.end_writer(Window::pop);
        Transcript { steps: self.ready, summary: self.records.draft.summary }
    }

    fn end_writer(&mut self, take: fn(&mut Window) -> Option<Step>) {
        self.lines.finish(&mut |record| self.records.read(record));
        while let Some(step) = take(&mut self.records.draft.window) {
            self.release(step);
        }
    }

    fn release(&mut self, step: Step) {
        let draft = &mut self.records.draft;
        draft.summary.count(&step);
        if let Some(tool) = &step.tool {
            draft.earlier_calls.insert(draft.call_key(&tool.id), ());
            for path in &tool.files {
                draft.summary.files += u64::from(self.files.insert(draft.key(path), ()).is_none());
            }
        }
        self.ready.push(step);
    }
}

#[derive(Debug, Default)]
struct Records {
    agents: Agents,
    draft: Draft,
    wants_bookkeeping: bool,
}

impl Records {
    fn read(&mut self, record: Record) {
        self.draft.begin_record(record.seqs);
        if record.bytes == GAP {
            return self.draft.note(Topic::Withheld, String::from_utf8_lossy(GAP));
        }
        let Ok(line) = str::from_utf8(record.bytes) else {
            return self.draft.unknown(String::from_utf8_lossy(record.bytes));
        };
        // Server-sent events, as curl saves them.
        let json = mend_surrogates(line.strip_prefix("data:").unwrap_or(line));
        let is_understood = line.is_empty()
            || self.agents.read(&json, &mut self.draft)
            || (record.is_frame && json::is_valid(record.bytes))
            || matches!(&*self.draft.writer, "recorder" | "index")
            || (self.draft.writer == "context" && read_context(&json, &mut self.draft.summary));
        if is_understood { self.account_for(line) } else { self.draft.unknown(line) }
    }

    fn account_for(&mut self, line: &str) {
        if !self.draft.is_claimed {
            self.draft.summary.bookkeeping += 1;
            if self.wants_bookkeeping {
                self.draft.note(Topic::Bookkeeping, line);
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Context<'a> {
    agent_session_id: Text<'a>,
    user: Text<'a>,
    host: Text<'a>,
    cwd: Text<'a>,
    repository: Text<'a>,
    branch: Text<'a>,
    commit: Text<'a>,
}

fn read_context(line: &str, summary: &mut Summary) -> bool {
    let Some(context) = json::object::<Context>(line) else { return false };
    first(&mut summary.agent_session_id, &context.agent_session_id);
    first(&mut summary.user, &context.user);
    first(&mut summary.host, &context.host);
    first(&mut summary.cwd, &context.cwd);
    first(&mut summary.repository, &context.repository);
    first(&mut summary.branch, &context.branch);
    first(&mut summary.commit, &context.commit);
    true
}
