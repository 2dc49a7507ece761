//! pi: its session files, and the events of `--mode json` and `--mode rpc`.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Dialect, Marks, leading_number};
use crate::branches::{Branches, Link};
use crate::draft::{Draft, Ending, Stage, Voice};
use crate::json::{self, Content, Object, Raw, Text};
use crate::summary::first;
use crate::{Input, Outcome, Tokens, Topic};

#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "agent_end", "agent_settled", "agent_start", "auto_compaction_start", "auto_retry_end",
    "compaction_start", "custom", "extension_ui_request", "label", "queue_update", "session_info",
    "thinking_level_change", "turn_end", "turn_start",
];

pub(super) fn wrote(line: &Marks) -> bool {
    match &*line.r#type {
        "session" | "model_change" | "thinking_level_change" | "compaction" => {
            line.timestamp.is_set()
        }
        "message" | "message_start" | "message_update" | "message_end" => line.message.is_set(),
        "response" => line.command.is_set(),
        other => matches!(other, "agent_start" | "turn_start"),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Text<'a>,
    id: Text<'a>,
    parent_id: Text<'a>,
    timestamp: Raw<'a>,
    cwd: Text<'a>,
    model_id: Text<'a>,
    message: Object<Message<'a>>,
    summary: Text<'a>,
    content: Content<'a, Block<'a>>,
    assistant_message_event: Object<Update<'a>>,
    tool_call_id: Text<'a>,
    tool_name: Text<'a>,
    args: Raw<'a>,
    #[serde(alias = "partialResult")]
    result: Object<Message<'a>>,
    is_error: Raw<'a>,
    #[serde(alias = "errorMessage")]
    error: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Text<'a>,
    content: Content<'a, Block<'a>>,
    timestamp: Raw<'a>,
    model: Text<'a>,
    usage: Object<Usage<'a>>,
    stop_reason: Text<'a>,
    error_message: Text<'a>,
    tool_call_id: Text<'a>,
    is_error: Raw<'a>,
    command: Text<'a>,
    output: Text<'a>,
    summary: Text<'a>,
    sections: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Text<'a>,
    #[serde(alias = "thinking")]
    text: Text<'a>,
    id: Text<'a>,
    name: Text<'a>,
    arguments: Raw<'a>,
}

impl<'a> From<Cow<'a, str>> for Block<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self { r#type: Text("text".into()), text: Text(text), ..Self::default() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input: Raw<'a>,
    output: Raw<'a>,
    cache_read: Raw<'a>,
    cache_write: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Update<'a> {
    r#type: Text<'a>,
    content_index: Raw<'a>,
    delta: Text<'a>,
}

#[derive(Debug, Default)]
pub(super) struct Pi {
    branches: Branches,
    /// How many messages a stream has ended. It gives them no ids.
    streamed: u64,
    is_streaming: bool,
}

impl Dialect for Pi {
    fn read(&mut self, record: &str, draft: &mut Draft) -> Option<()> {
        let line: Line = json::object(record)?;
        let has_message = !line.message.role.is_empty();
        let key = draft.part_key(&line.id, ());
        draft.at(if line.timestamp.is_set() { line.timestamp } else { line.message.timestamp });
        if line.timestamp.is_set() && &*line.r#type != "session" {
            self.branches.enter(&line.id, &line.parent_id, Link::Strict, draft);
        }
        match &*line.r#type {
            "session" => {
                first(&mut draft.summary.agent_session_id, &line.id);
                first(&mut draft.summary.cwd, &line.cwd);
                first(&mut draft.summary.model, &line.model_id);
            }
            "message" => message(line.message.0, &line.id, Stage::Whole, draft)?,
            "message_start" | "message_update" if has_message => {
                // The message before this one was cut off.
                self.streamed += u64::from(self.is_streaming && &*line.r#type == "message_start");
                self.is_streaming = true;
                message(line.message.0, &self.streamed_id(), Stage::Growing, draft)?;
            }
            "message_update" => self.bare_delta(&line.assistant_message_event, draft),
            "message_end" => {
                let id = self.streamed_id();
                (self.streamed, self.is_streaming) = (self.streamed + 1, false);
                message(line.message.0, &id, Stage::Whole, draft)?;
            }
            "tool_execution_start" if draft.has_call(draft.call_key(&line.tool_call_id)) => {
                draft.amend_call(draft.call_key(&line.tool_call_id), |_, _| {});
            }
            "tool_execution_start" => {
                draft.plain_call(&line.tool_call_id, &line.tool_name, line.args, Stage::Growing);
            }
            "tool_execution_update" => {
                let so_far = Ending::new(Outcome::Unfinished, words(line.result.0.content));
                draft.echo(draft.call_key(&line.tool_call_id), so_far);
            }
            "tool_execution_end" => {
                draft.echo(
                    draft.call_key(&line.tool_call_id),
                    ending(line.result.0.content, line.is_error),
                );
            }
            "model_change" => draft.model(&line.model_id),
            "compaction" | "branch_summary" => {
                draft.say(key, Voice::Note(Topic::Compaction), line.summary.0)
            }
            "auto_compaction_end" | "compaction_end" => {
                draft.note(Topic::Compaction, line.result.0.summary.0)
            }
            "custom_message" => draft.say(key, Voice::Note(Topic::Context), words(line.content)),
            "response" | "auto_retry_start" | "extension_error" => {
                draft.say(draft.part_key("", ()), Voice::Note(Topic::Error), line.error.0);
            }
            other => return BOOKKEEPING.contains(&other).then_some(()),
        }
        Some(())
    }
}

impl Pi {
    fn streamed_id(&self) -> String {
        format!("streamed {}", self.streamed)
    }

    /// An update that does not repeat its message.
    fn bare_delta(&self, update: &Update, draft: &mut Draft) {
        let voice = match &*update.r#type {
            "text_delta" => Voice::Reply,
            "thinking_delta" => Voice::Reasoning,
            _ => return,
        };
        let key = draft.part_key(&self.streamed_id(), update.content_index.count());
        draft.delta(key, voice, &update.delta);
    }
}

fn words<'a>(content: Content<'a, Block<'a>>) -> String {
    json::join(content.blocks().into_iter().map(|block| match &*block.r#type {
        "text" => block.text.0,
        other => json::placeholder(other),
    }))
}

fn ending<'a>(content: Content<'a, Block<'a>>, is_error: Raw) -> Ending {
    let output = words(content);
    if !is_error.is_true() {
        return Ending::new(Outcome::Ok, output);
    }
    let code =
        output.rsplit_once("Command exited with code ").and_then(|(_, it)| leading_number(it));
    Ending::new(Outcome::Failed, output).exited(code)
}

fn message(message: Message, id: &str, stage: Stage, draft: &mut Draft) -> Option<()> {
    let (voice, text) = match &*message.role {
        "assistant" => return assistant(message, id, stage, draft),
        "toolResult" => {
            let key = draft.call_key(&message.tool_call_id);
            if stage == Stage::Whole {
                draft.result(key, ending(message.content, message.is_error));
            }
            return Some(());
        }
        "user" if !message.content.is_absent() => (Voice::Prompt, words(message.content)),
        "bashExecution" => {
            (Voice::Note(Topic::Command), json::join([message.command.0, message.output.0]))
        }
        "compactionSummary" | "branchSummary" => {
            (Voice::Note(Topic::Compaction), message.summary.0.into())
        }
        "system" | "custom" | "hookMessage" => {
            let texts = [words(message.content), Input::describe(message.sections)];
            (Voice::Note(Topic::Context), json::join(texts.map(Cow::from)))
        }
        _ => return None,
    };
    draft.snapshot(draft.part_key(id, ()), voice, text, stage);
    Some(())
}

fn assistant(message: Message, id: &str, stage: Stage, draft: &mut Draft) -> Option<()> {
    draft.model(&message.model);
    let (usage, cached) = (&message.usage, message.usage.cache_read.count());
    let input = [usage.input.count(), usage.cache_write.count(), cached];
    if stage == Stage::Whole {
        draft.spend(draft.part_key(id, ()), Tokens::new(&input, cached, &[usage.output.count()]));
    }
    let mut is_understood = !message.content.is_absent();
    for (index, block) in (0_u64..).zip(message.content.blocks()) {
        let key = draft.part_key(id, index);
        match &*block.r#type {
            "text" => draft.snapshot(key, Voice::Reply, block.text.0.into(), stage),
            "thinking" => draft.snapshot(key, Voice::Reasoning, block.text.0.into(), stage),
            "toolCall" if block.id.is_empty() && stage == Stage::Growing => {}
            "toolCall" => _ = draft.plain_call(&block.id, &block.name, block.arguments, stage),
            _ => is_understood = false,
        }
    }
    let topic = match &*message.stop_reason {
        "aborted" => Some(Topic::Interruption),
        "error" => Some(Topic::Error),
        _ => None,
    };
    if let Some(topic) = topic {
        let reason = message.error_message.or(message.stop_reason);
        draft.say(draft.part_key(id, "stop"), Voice::Note(topic), reason.0);
    }
    is_understood.then_some(())
}
