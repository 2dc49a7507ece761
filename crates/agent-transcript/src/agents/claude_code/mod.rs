//! Claude Code: its session files and its `stream-json` output.

mod stream;
mod wire;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem::take;

use serde::Deserialize;

use self::stream::Stream;
use self::wire::{Block, Event, Line, Rendered};
use super::{Dialect, Marks, contains_any, leading_number, starts_with_any};
use crate::branches::{Branches, Link};
use crate::draft::{Draft, Ending, Stage, Voice};
use crate::json::{self, Object, Text};
use crate::recent::{Key, Recent};
use crate::summary::first;
use crate::{Input, Outcome, Topic};

#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "ai-title", "api-request", "api-request-blob",
    "api-request-route", "api-request-shape", "atis-latch", "attribution-snapshot", "auth_status",
    "bridge-session", "call-started", "control_request", "control_response", "cost-state",
    "custom-title", "file-history-delta", "file-history-snapshot", "keep_alive", "last-prompt",
    "mode", "permission-mode", "pr-link", "progress", "queue-operation", "rate_limit_event",
    "summary", "tag", "tool_progress", "tool_use_summary", "tools-used", "worktree-state",
];

#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "doesn't want to proceed", "doesn't want to take this action", "requested permissions",
    "requires approval", "require approval", "was blocked. For security", "Permission to use",
    "Permission for this", "User rejected", "[Request interrupted by user for tool use]",
];

const WAITING_TASKS_KEPT: usize = 64;

pub(super) fn wrote(line: &Marks) -> bool {
    let has_ids = line.uuid.is_set() || line.session_id.is_set() || line.stream_session_id.is_set();
    match &*line.r#type {
        "user" | "assistant" => line.message.is_set(),
        "system" | "attachment" | "stream_event" | "result" => has_ids,
        "summary" | "file-history-snapshot" | "control_response" => true,
        other => has_ids && BOOKKEEPING.contains(&other),
    }
}

#[derive(Debug, Default)]
pub(super) struct ClaudeCode {
    branches: Branches,
    stream: Stream,
    /// Old versions give a subagent no id. It is known by its task, and named after the call.
    waiting_tasks: VecDeque<(Key, String)>,
    sidechains: Recent<String, 10_000>,
}

impl Dialect for ClaudeCode {
    fn read(&mut self, record: &str, draft: &mut Draft) -> Option<()> {
        let mut line: Line = json::object(record)?;
        let blocks = match &*line.r#type {
            "user" | "assistant" if line.message.content.is_absent() => return None,
            "user" | "assistant" => take(&mut line.message.0.content).blocks(),
            "attachment" => take(&mut line.attachment.0.prompt).blocks(),
            "system" | "stream_event" => Vec::new(),
            "result" if !line.subtype.is_empty() => Vec::new(),
            other => return BOOKKEEPING.contains(&other).then_some(()),
        };
        first(&mut draft.summary.agent_session_id, &line.session_id);
        first(&mut draft.summary.agent_session_id, &line.stream_session_id);
        first(&mut draft.summary.cwd, &line.cwd);
        first(&mut draft.summary.branch, &line.git_branch);
        draft.at(line.timestamp);
        self.attribute(&line, &blocks, draft);
        if draft.subagent.is_none() {
            let is_prompt = &*line.r#type == "user"
                && blocks.iter().any(|block| voice(&line, &blocks, block) == Voice::Prompt);
            let parent = line.parent_uuid.given().unwrap_or(&line.logical_parent_uuid);
            let link = if is_prompt { Link::Prompt } else { Link::Loose };
            self.branches.enter(&line.uuid, parent, link, draft);
        }
        match &*line.r#type {
            "user" => user(&line, blocks, draft),
            "assistant" => self.assistant(&line, blocks, record, draft),
            "attachment" => attachment(&line, blocks, draft),
            "system" => self.system(&line, draft),
            "stream_event" => self.stream.event(&line.event.parse::<Object<Event>>(), draft),
            _ => self.stream.end_turn(record, &line, draft)?,
        }
        Some(())
    }
}

impl ClaudeCode {
    /// Finds whose line this is.
    fn attribute(&mut self, line: &Line, blocks: &[Block], draft: &mut Draft) {
        let call = if !line.is_sidechain.is_true() {
            line.parent_tool_use_id.given().map(str::to_owned)
        } else if let Some(agent) = line.agent_id.given() {
            return draft.by(Some(agent));
        } else {
            let inherited = self.sidechains.get(draft.key(&*line.parent_uuid)).cloned();
            let call = inherited.or_else(|| {
                let task = draft.key(&*blocks.first()?.text);
                let index = self.waiting_tasks.iter().position(|(waiting, _)| *waiting == task)?;
                self.waiting_tasks.remove(index).map(|(_, call)| call)
            });
            let call = call.unwrap_or_else(|| line.uuid.to_string());
            self.sidechains.insert(draft.key(&*line.uuid), call.clone());
            Some(call)
        };
        draft.by(call.as_deref());
        if let Some(call) = call {
            draft.link(draft.call_key(&call), &call);
        }
    }

    fn assistant(&mut self, line: &Line, blocks: Vec<Block>, record: &str, draft: &mut Draft) {
        let message = &line.message;
        if &*message.model != "<synthetic>" {
            draft.model(&message.model);
        }
        draft.spend(draft.part_key(&message.id, ()), message.usage.tokens());
        let is_error = line.is_api_error_message.is_true() || line.error.is_set();
        let mut is_understood = true;
        for (index, block) in blocks.into_iter().enumerate() {
            let voice = match &*block.r#type {
                "text" if is_error => Voice::Note(Topic::Error),
                "text" => Voice::Reply,
                "thinking" | "redacted_thinking" => Voice::Reasoning,
                "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                    self.call(&block, draft);
                    continue;
                }
                _ if !block.tool_use_id.is_empty() => {
                    result(block, draft);
                    continue;
                }
                _ => {
                    is_understood = false;
                    continue;
                }
            };
            self.stream.has_replied |= voice == Voice::Reply;
            let key =
                self.stream.take_block(voice).unwrap_or_else(|| draft.part_key(&line.uuid, index));
            draft.say(key, voice, block.text.0);
        }
        if !is_understood {
            draft.unknown(record);
        }
    }

    fn call(&mut self, block: &Block, draft: &mut Draft) {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Task<'a> {
            prompt: Text<'a>,
        }
        draft.plain_call(&block.id, &block.name, block.input, Stage::Whole);
        if &*block.name == "Task" {
            let task = draft.key(&*block.input.parse::<Object<Task>>().prompt);
            self.waiting_tasks.push_back((task, block.id.to_string()));
            if self.waiting_tasks.len() > WAITING_TASKS_KEPT {
                self.waiting_tasks.pop_front();
            }
        }
    }

    fn system(&mut self, line: &Line, draft: &mut Draft) {
        let key = draft.part_key(&line.uuid, ());
        let (topic, text) = match &*line.subtype {
            "init" => {
                self.stream.begin_turn(draft);
                return first(&mut draft.summary.model, &line.model);
            }
            "compact_boundary" => {
                (Topic::Compaction, line.content.given().unwrap_or(&line.subtype).into())
            }
            "api_error" | "api_retry" => (Topic::Error, line.error.message()),
            "local_command" => (Topic::Command, Cow::from(&*line.content)),
            _ => (Topic::Notice, Cow::from(&*line.content)),
        };
        draft.say(key, Voice::Note(topic), text);
    }
}

/// Who is speaking in a block of a `user` line.
fn voice(line: &Line, blocks: &[Block], block: &Block) -> Voice {
    let origin = line.origin.kind.given().or(line.attachment.origin.kind.given());
    let text = block.text.trim();
    Voice::Note(if line.is_compact_summary.is_true() {
        Topic::Compaction
    } else if line.is_meta.is_true() || line.is_synthetic.is_true() || is_injected(text) {
        Topic::Context
    } else if starts_with_any(text, &["<command-", "<local-command-", "<bash-"]) {
        Topic::Command
    } else if text.starts_with("[Request interrupted by user") {
        Topic::Interruption
    } else if starts_with_any(
        text,
        &["<task-notification>", "<teammate-message", "<user-prompt-submit-hook>"],
    ) || origin.is_some_and(|origin| origin != "human")
        || line.attachment.command_mode.given().is_some_and(|mode| mode != "prompt")
        || blocks.first().is_some_and(|block| &*block.r#type == "tool_result")
    {
        Topic::Notice
    } else {
        return Voice::Prompt;
    })
}

/// Whether it is reminders and an editor's notes, with no word of the person's among them.
fn is_injected(mut text: &str) -> bool {
    while starts_with_any(text, &["<system-reminder>", "<ide_"]) {
        let tag = text[1..].split('>').next().unwrap_or_default();
        let Some((_, rest)) = text.split_once(&format!("</{tag}>")) else { break };
        text = rest.trim_start();
        if text.is_empty() {
            return true;
        }
    }
    false
}

fn user(line: &Line, blocks: Vec<Block>, draft: &mut Draft) {
    let voices: Vec<_> = blocks.iter().map(|block| voice(line, &blocks, block)).collect();
    let mut typed = Vec::new();
    for (index, (block, voice)) in blocks.into_iter().zip(voices).enumerate() {
        if &*block.r#type == "tool_result" {
            let call = result(block, draft);
            if let Some(agent) = line.tool_use_result.agent_id.given() {
                draft.link(call, agent);
            }
            continue;
        }
        let text =
            if &*block.r#type == "text" { block.text.0 } else { json::placeholder(&block.r#type) };
        match voice {
            Voice::Prompt => typed.push(text),
            _ => draft.say(draft.part_key(&line.uuid, index), voice, text),
        }
    }
    if !typed.is_empty() {
        draft.say(draft.part_key(&line.uuid, ()), Voice::Prompt, json::join(typed));
    }
}

fn result(block: Block, draft: &mut Draft) -> Key {
    let (key, output) = (draft.call_key(&block.tool_use_id), block.content.text());
    let mut ending = Ending::new(Outcome::Ok, output);
    if block.is_error.is_true() {
        // What a command printed may speak of permissions too.
        ending.exit_code = ending.output.strip_prefix("Exit code ").and_then(leading_number);
        let first_line = ending.output.lines().next().unwrap_or_default();
        let is_refused = ending.exit_code.is_none() && contains_any(first_line, REFUSALS);
        ending.outcome = if is_refused { Outcome::Refused } else { Outcome::Failed };
    }
    draft.result(key, ending);
    key
}

fn attachment(line: &Line, queued: Vec<Block>, draft: &mut Draft) {
    let attachment = &line.attachment;
    if &*attachment.r#type == "queued_command" {
        return user(line, queued, draft);
    }
    let text = if line.rendered.is_set() {
        let rendered = line.rendered.parse::<Vec<Object<Rendered>>>();
        json::join(rendered.into_iter().map(|it| it.0.content.text().into()))
    } else {
        json::join([attachment.content, attachment.snippet].map(|it| Input::describe(it).into()))
    };
    draft.say(draft.part_key(&line.uuid, ()), Voice::Note(Topic::Context), text);
}
