//! One module for each agent, and the choice between them.

mod claude_code;
mod codex;
mod gemini;
mod opencode;
mod pi;

use std::fmt::{self, Debug};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::draft::Draft;
use crate::json::{self, Raw, Text};

/// The agents whose transcripts are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Agent {
    /// Anthropic's Claude Code.
    ClaudeCode,
    /// OpenAI's Codex.
    Codex,
    /// Google's Gemini CLI.
    Gemini,
    /// opencode.
    Opencode,
    /// pi.
    Pi,
}

impl Agent {
    /// Every agent.
    pub const ALL: &[Self] =
        &[Self::ClaudeCode, Self::Codex, Self::Gemini, Self::Opencode, Self::Pi];

    /// Its name in lower case, such as `claude-code`. It displays and serialises as this.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
        }
    }

    fn wrote(self, line: &Marks) -> bool {
        match self {
            Self::ClaudeCode => claude_code::wrote(line),
            Self::Codex => codex::wrote(line),
            Self::Gemini => gemini::wrote(line),
            Self::Opencode => opencode::wrote(line),
            Self::Pi => pi::wrote(line),
        }
    }

    fn dialect(self) -> Box<dyn Dialect> {
        match self {
            Self::ClaudeCode => Box::<claude_code::ClaudeCode>::default(),
            Self::Codex => Box::<codex::Codex>::default(),
            Self::Gemini => Box::<gemini::Gemini>::default(),
            Self::Opencode => Box::<opencode::Opencode>::default(),
            Self::Pi => Box::<pi::Pi>::default(),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads one agent's records.
trait Dialect: Debug + Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe {
    /// Gives `None` if the record is not understood. One that is understood and adds to no step
    /// is bookkeeping.
    fn read(&mut self, record: &str, draft: &mut Draft) -> Option<()>;
}

/// The members by which a line shows who wrote it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Marks<'a> {
    r#type: Text<'a>,
    id: Raw<'a>,
    uuid: Raw<'a>,
    timestamp: Raw<'a>,
    message: Raw<'a>,
    content: Raw<'a>,
    role: Raw<'a>,
    session_id: Raw<'a>,
    #[serde(rename = "session_id")]
    stream_session_id: Raw<'a>,
    payload: Raw<'a>,
    method: Text<'a>,
    result: Raw<'a>,
    /// Present in an old Codex header, even if `null`.
    #[serde(deserialize_with = "is_present")]
    instructions: bool,
    git: Raw<'a>,
    #[serde(rename = "record_type")]
    record_type: Raw<'a>,
    project_hash: Raw<'a>,
    #[serde(rename = "$set")]
    set: Raw<'a>,
    properties: Raw<'a>,
    part: Raw<'a>,
    parts: Raw<'a>,
    info: Raw<'a>,
    messages: Raw<'a>,
    command: Raw<'a>,
}

fn is_present<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(value).map(|_| true)
}

/// The agents met in one writer, the latest first. A writer may hold runs of several.
#[derive(Debug, Default)]
pub(crate) struct Agents(Vec<(Agent, Box<dyn Dialect>)>);

impl Agents {
    /// Returns whether the record was understood.
    pub(crate) fn read(&mut self, record: &str, draft: &mut Draft) -> bool {
        let latest = self.0.first_mut();
        latest.and_then(|(_, dialect)| dialect.read(record, draft)).is_some()
            || self.read_as_another(record, draft).is_some()
    }

    fn read_as_another(&mut self, record: &str, draft: &mut Draft) -> Option<()> {
        let marks = json::object(record)?;
        let agent = *Agent::ALL.iter().find(|agent| agent.wrote(&marks))?;
        let met = match self.0.iter().position(|(met, _)| *met == agent) {
            Some(0) => return None,
            Some(index) => self.0.remove(index),
            None => (agent, agent.dialect()),
        };
        self.0.insert(0, met);
        draft.summary.agent.get_or_insert(agent);
        self.0[0].1.read(record, draft)
    }
}

fn starts_with_any(text: &str, openings: &[&str]) -> bool {
    openings.iter().any(|opening| text.trim_start().starts_with(opening))
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The number that a text starts with.
fn leading_number(text: &str) -> Option<i64> {
    text.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}
