//! A session at a glance.

use serde::{Deserialize, Serialize};

use crate::{Agent, Kind, Outcome, Step, Time};

const FIRST_PROMPT_CHARS: usize = 300;

/// A session at a glance. It is small, and can be stored with serde.
///
/// The counts cover every writer, subagents and rewound branches included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// The agent, if any line was recognised.
    pub agent: Option<Agent>,
    /// The agent's own name for the session.
    pub agent_session_id: Option<String>,
    /// The model last used, subagents aside.
    pub model: Option<String>,
    /// The working folder at the start.
    pub cwd: Option<String>,
    /// The repository's remote.
    pub repository: Option<String>,
    /// The branch at the start.
    pub branch: Option<String>,
    /// The commit at the start.
    pub commit: Option<String>,
    /// The account that ran the agent. Only a `context` writer says.
    pub user: Option<String>,
    /// The machine that ran the agent. Only a `context` writer says.
    pub host: Option<String>,
    /// The earliest time that the agent wrote.
    pub started: Option<Time>,
    /// The latest time that the agent wrote.
    pub ended: Option<Time>,
    /// The tokens used.
    pub tokens: Tokens,
    /// The first 300 characters of the first prompt.
    pub first_prompt: Option<String>,
    /// How many prompts the person typed.
    pub prompts: u64,
    /// How many calls the model made.
    pub tool_calls: u64,
    /// How many shell command lines those held.
    pub commands: u64,
    /// How many different paths they asked to write, edit or delete.
    pub files: u64,
    /// How many calls failed.
    pub failed: u64,
    /// How many calls were refused.
    pub refused: u64,
    /// How many steps are damaged or not understood.
    pub unknown: u64,
    /// How many lines add nothing to the conversation.
    pub bookkeeping: u64,
    /// How many entries were read.
    pub entries: u64,
    /// Their size.
    pub bytes: u64,
}

impl Summary {
    pub(crate) fn count(&mut self, step: &Step) {
        self.unknown += u64::from(step.kind == Kind::Unknown);
        if step.kind == Kind::Prompt {
            self.prompts += 1;
            self.first_prompt
                .get_or_insert_with(|| step.text.chars().take(FIRST_PROMPT_CHARS).collect());
        }
        if let Some(tool) = &step.tool {
            self.tool_calls += 1;
            self.commands += tool.commands.len() as u64;
            self.failed += u64::from(tool.outcome == Outcome::Failed);
            self.refused += u64::from(tool.outcome == Outcome::Refused);
        }
    }

    pub(crate) fn span(&mut self, time: &Time) {
        if self.started.as_ref().is_none_or(|it| time.unix_millis() < it.unix_millis()) {
            self.started = Some(time.clone());
        }
        if self.ended.as_ref().is_none_or(|it| time.unix_millis() > it.unix_millis()) {
            self.ended = Some(time.clone());
        }
    }
}

/// Keeps the first value that a fact is given.
pub(crate) fn first(fact: &mut Option<String>, value: &str) {
    if fact.is_none() && !value.is_empty() {
        *fact = Some(value.to_owned());
    }
}

/// Token counts, with the same meaning for every agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tokens {
    /// Sent to the model, over all requests. This includes `cached`.
    pub input: u64,
    /// The part of `input` that was read from the provider's cache.
    pub cached: u64,
    /// Written by the model, reasoning included.
    pub output: u64,
}

impl Tokens {
    pub(crate) fn new(input: &[u64], cached: u64, output: &[u64]) -> Self {
        let sum = |counts: &[u64]| counts.iter().copied().fold(0, u64::saturating_add);
        Self { input: sum(input), cached, output: sum(output) }
    }

    pub(crate) fn combine(self, other: Self, rule: fn(u64, u64) -> u64) -> Self {
        Self {
            input: rule(self.input, other.input),
            cached: rule(self.cached, other.cached),
            output: rule(self.output, other.output),
        }
    }
}
