//! What an agent's module writes to. The rules that hold for every agent are here: how copies and
//! deltas merge, and how a call is joined with its result.

use std::hash::Hash;
use std::mem::replace;

use crate::json::Raw;
use crate::recent::{Key, Recent};
use crate::window::{Held, Place, Position, Window};
use crate::{Input, Kind, Outcome, Step, Summary, Time, Tokens, Tool, Topic};

/// The sorts of step that are only words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Voice {
    Prompt,
    Reply,
    Reasoning,
    Note(Topic),
    Unknown,
}

/// Whether more of something may follow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Growing,
    Whole,
}

/// What a call came to.
pub(crate) struct Ending {
    pub(crate) outcome: Outcome,
    pub(crate) output: String,
    pub(crate) exit_code: Option<i64>,
}

impl Ending {
    pub(crate) fn new(outcome: Outcome, output: impl Into<String>) -> Self {
        Self { outcome, output: output.into(), exit_code: None }
    }

    pub(crate) fn exited(self, exit_code: Option<i64>) -> Self {
        let has_failed = self.outcome == Outcome::Ok && exit_code.is_some_and(|code| code != 0);
        Self { exit_code, outcome: if has_failed { Outcome::Failed } else { self.outcome }, ..self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(crate) window: Window,
    pub(crate) summary: Summary,
    pub(crate) writer: String,
    /// The calls of the writers before this one.
    pub(crate) earlier_calls: Recent<()>,
    /// Whose the current record is.
    pub(crate) subagent: Option<String>,
    /// Some step lists the current record's entries.
    pub(crate) is_claimed: bool,
    seqs: Vec<u64>,
    pub(crate) time: Option<Time>,
    model: String,
    usage: Usage,
    /// What the main transcript held, which a copy of it repeats.
    main: Option<(Window, Usage)>,
    /// The latest time, and how many records ago it changed. It stands in for a missing id.
    moment: (i64, u64),
}

const MAIN: &str = "agent";

/// The writer of which this one is a version.
fn source(writer: &str) -> &str {
    match writer.rsplit_once("--v") {
        _ if writer.starts_with("copy-") => MAIN,
        Some((source, version)) if version.parse::<u64>().is_ok() => source,
        _ => writer,
    }
}

/// Agents trim a streamed text, and join its parts, when they give it whole.
fn continues(text: &str, start: &str) -> bool {
    let mut rest = text;
    text.starts_with(start)
        || start.chars().filter(|it| !it.is_ascii_whitespace()).all(|expected| {
            rest.trim_ascii_start().strip_prefix(expected).map(|after| rest = after).is_some()
        })
}

type Usage = Recent<Tokens, 25_000>;

impl Draft {
    pub(crate) fn begin_writer(&mut self, writer: &str) {
        let fresh = (self.window.successor(), Recent::default());
        let ended = (replace(&mut self.window, fresh.0), replace(&mut self.usage, fresh.1));
        if source(writer) == source(&self.writer) {
            (self.window, self.usage) = ended;
        } else if source(&self.writer) == MAIN {
            self.main = Some(ended);
        } else if let Some(main) = self.main.take_if(|_| source(writer) == MAIN) {
            (self.window, self.usage) = main;
        }
        self.moment = (0, 0);
        writer.clone_into(&mut self.writer);
        self.subagent = None;
        self.model.clear();
    }

    pub(crate) fn begin_record(&mut self, seqs: &[u64]) {
        seqs.clone_into(&mut self.seqs);
        // One entry may hold several lines of a document.
        self.seqs.dedup();
        self.is_claimed = false;
        self.time = None;
        self.moment.1 += 1;
    }

    pub(crate) fn key(&self, id: impl Hash) -> Key {
        self.window.key(id)
    }

    /// The key of one part of a message, whose id may be empty.
    pub(crate) fn part_key(&self, id: &str, part: impl Hash) -> Key {
        if id.is_empty() { self.key((self.moment, part)) } else { self.key((id, part)) }
    }

    /// Dates the steps that follow.
    pub(crate) fn at(&mut self, time: Raw) {
        if let Some(time) = time.time() {
            self.summary.span(&time);
            if time.unix_millis() != self.moment.0 {
                self.moment = (time.unix_millis(), 0);
            }
            self.time = Some(time);
        }
    }

    /// Says whose the steps that follow are.
    pub(crate) fn by(&mut self, subagent: Option<&str>) {
        if self.subagent.as_deref() != subagent {
            self.subagent = subagent.map(str::to_owned);
        }
    }

    pub(crate) fn model(&mut self, model: &str) {
        let is_subagents = self.subagent.is_some() && self.summary.model.is_some();
        if model.is_empty() || model == self.model || is_subagents {
            return;
        }
        if !replace(&mut self.model, model.to_owned()).is_empty() {
            self.note(Topic::Model, model);
        }
        self.summary.model = Some(model.to_owned());
    }

    /// Adds tokens. Those given under one key count once, at their highest.
    pub(crate) fn spend(&mut self, key: Key, tokens: Tokens) {
        let counted = self.usage.or_default(key);
        let more = tokens.combine(*counted, u64::saturating_sub);
        *counted = tokens.combine(*counted, u64::max);
        self.summary.tokens = self.summary.tokens.combine(more, u64::saturating_add);
    }

    fn step(&mut self, kind: Kind, topic: Option<Topic>, text: String) -> Step {
        self.is_claimed = true;
        Step {
            kind,
            writer: self.writer.clone(),
            seqs: self.seqs.clone(),
            time: self.time.clone(),
            text,
            topic,
            tool: None,
            subagent: self.subagent.clone(),
            rewound: false,
        }
    }

    fn add(&mut self, key: Option<Key>, voice: Voice, text: String, stage: Stage) {
        let (kind, topic) = match voice {
            Voice::Prompt if self.subagent.is_some() => (Kind::Note, Some(Topic::Task)),
            Voice::Prompt => (Kind::Prompt, None),
            Voice::Reply => (Kind::Reply, None),
            Voice::Reasoning => (Kind::Reasoning, None),
            Voice::Note(topic) => (Kind::Note, Some(topic)),
            Voice::Unknown => (Kind::Unknown, None),
        };
        let step = self.step(kind, topic, text);
        self.window.push(key, step, stage == Stage::Growing);
    }

    /// Changes a step, and adds the current record's entries to it.
    fn amend(&mut self, position: Position, change: impl FnOnce(&mut Held)) {
        self.window.change(position, |held| {
            let last = held.step.seqs.last().copied();
            held.step.seqs.extend(self.seqs.iter().filter(|&&seq| Some(seq) > last));
            if held.step.time.is_none() {
                held.step.time.clone_from(&self.time);
            }
            self.is_claimed = true;
            change(held);
        });
    }

    pub(crate) fn held(&self, key: Key) -> Option<(Position, &Held)> {
        let Place::Held(position) = self.window.place(key)? else { return None };
        Some((position, self.window.get(position)?))
    }

    pub(crate) fn note(&mut self, topic: Topic, text: impl Into<String>) {
        self.add(None, Voice::Note(topic), text.into(), Stage::Whole);
    }

    pub(crate) fn unknown(&mut self, text: impl Into<String>) {
        self.add(None, Voice::Unknown, text.into(), Stage::Whole);
    }

    /// Gives the whole text of a step. A key that comes again with other words is another step.
    pub(crate) fn say(&mut self, key: Key, voice: Voice, text: impl Into<String>) {
        self.snapshot(key, voice, text.into(), Stage::Whole);
    }

    /// Gives a step's text so far.
    pub(crate) fn snapshot(&mut self, key: Key, voice: Voice, text: String, stage: Stage) {
        if let Some((position, held)) = self.held(key) {
            let known = held.step.text.as_str();
            let has_grown = held.is_growing && continues(&text, known);
            if has_grown || text.is_empty() || known == text {
                return self.amend(position, |held| {
                    if has_grown {
                        held.step.text = text;
                        held.is_growing = stage == Stage::Growing;
                    }
                });
            }
        }
        let is_repeat = matches!(self.window.place(key),
            Some(Place::Gone { content, .. }) if content == self.key(&text));
        if !is_repeat && (!text.is_empty() || voice == Voice::Prompt) {
            self.add(Some(key), voice, text, stage);
        }
    }

    /// Adds to the end of a step's text.
    pub(crate) fn delta(&mut self, key: Key, voice: Voice, delta: &str) {
        match self.held(key) {
            Some((position, _)) => self.amend(position, |held| held.step.text.push_str(delta)),
            None if delta.is_empty() => {}
            None => self.add(Some(key), voice, delta.to_owned(), Stage::Growing),
        }
    }

    pub(crate) fn call_key(&self, id: &str) -> Key {
        self.key(("call", id))
    }

    pub(crate) fn has_call(&self, key: Key) -> bool {
        self.window.place(key).is_some()
    }

    /// Gives a call. Its copies merge, unless a finished one comes again with other input.
    pub(crate) fn call(&mut self, key: Key, tool: Tool, stage: Stage) {
        if !tool.id.is_empty()
            && let Some((position, held)) = self.held(key)
            && let Some(known) = &held.step.tool
        {
            let is_same = known.name == tool.name && known.input.means(&tool.input);
            if is_same || tool.input.is_empty() {
                return self.amend(position, |held| {
                    held.is_growing &= stage == Stage::Growing;
                    held.step.text.clear();
                });
            }
            if !held.is_settled {
                if !held.is_growing && !known.input.is_empty() {
                    self.note(Topic::Superseded, known.input.text());
                }
                return self.amend(position, |held| {
                    held.is_growing = stage == Stage::Growing;
                    held.step.text.clear();
                    if let Some(known) = &mut held.step.tool {
                        let (output, started) = (known.output.take(), known.started.take());
                        **known = Tool { output, started, ..tool };
                    }
                });
            }
        }
        let is_repeat = matches!(self.window.place(key), Some(Place::Gone { content, output })
            if tool.input.is_empty() || (stage == Stage::Growing && output.is_some()) || content == self.key(tool.input.json()));
        if !is_repeat || tool.id.is_empty() {
            let step = self.step(Kind::Tool, None, String::new());
            let step = Step { tool: Some(Box::new(tool)), ..step };
            self.window.push(Some(key), step, stage == Stage::Growing);
        }
    }

    /// Gives a call whose key is its id, and returns that key.
    pub(crate) fn plain_call(&mut self, id: &str, name: &str, input: Raw, stage: Stage) -> Key {
        let key = self.call_key(id);
        self.call(key, Tool::new(id, name, Input::from_raw(input)), stage);
        key
    }

    /// Changes a call that is still held. The change is told whether its result has come.
    pub(crate) fn amend_call(&mut self, key: Key, change: impl FnOnce(&mut Tool, bool)) {
        if let Some((position, _)) = self.held(key) {
            self.amend(position, |held| {
                if let Some(tool) = &mut held.step.tool {
                    change(tool, held.is_settled);
                }
            });
        }
    }

    /// Says which subagent a call started.
    pub(crate) fn link(&mut self, call: Key, subagent: &str) {
        if let Some((position, _)) = self.held(call) {
            self.window.change(position, |held| {
                if let Some(tool) = &mut held.step.tool {
                    tool.started.get_or_insert_with(|| subagent.to_owned());
                }
            });
        }
    }

    /// Gives a call's result.
    pub(crate) fn result(&mut self, key: Key, ending: Ending) {
        let Some((position, _)) = self.held(key) else {
            let is_repeat = matches!(self.window.place(key),
                Some(Place::Gone { output, .. }) if output == Some(self.key(&ending.output)));
            if !is_repeat {
                self.note(Topic::Result, ending.output);
            }
            return;
        };
        let mut superseded = None;
        self.amend(position, |held| {
            let Some(tool) = &mut held.step.tool else { return };
            let was_settled = replace(&mut held.is_settled, true);
            let earlier = tool.output.take();
            superseded = earlier.filter(|earlier| was_settled && *earlier != ending.output);
            tool.end(ending, was_settled);
        });
        if let Some(earlier) = superseded {
            self.note(Topic::Superseded, earlier);
        }
    }

    /// Gives a result that another record is expected to give too. That one prevails.
    pub(crate) fn echo(&mut self, key: Key, ending: Ending) {
        if !self.has_call(key) {
            return self.result(key, ending);
        }
        self.amend_call(key, |tool, is_settled| {
            if !is_settled {
                tool.end(ending, false);
            }
        });
    }
}
