//! In the Agent Client Protocol, an update replaces the whole content of a tool call or a message.

use std::borrow::Cow;

use super::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::json::Json;

/// Keys of `_meta` under which some agents send a terminal's output piece by piece.
const OUTPUT_PIECES: [&str; 2] = ["terminal_output", "terminal_output_delta"];

pub(super) struct Acp;

impl DialectRules for Acp {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        if !line.get("method").is("session/update") {
            return None;
        }
        let params = line.get("params");
        let (session, update) = (params.get("sessionId").as_str()?, params.get("update"));
        let kind = update.get("sessionUpdate");
        if let Some(call) = update.get("toolCallId").as_str() {
            return Some(tool_call(session, call, update));
        }
        // A message has no end of its own, so the end of the turn serves.
        if kind.is("state_update") {
            return Some(LineEvent::EndSession(session));
        }
        let call = update.get("messageId").as_str()?;
        Some(match last_string(update.get("content").elements().map(|block| block.get("text"))) {
            Some(text) if kind.is("agent_message") || kind.is("agent_thought") => {
                LineSnapshot::new(session, call, text).into()
            }
            // Such as a chunk, which appends to the held snapshot and so must follow it.
            _ => LineEvent::EndStream { session, call },
        })
    }
}

fn tool_call<'a>(session: Cow<'a, str>, call: Cow<'a, str>, update: Json<'a>) -> LineEvent<'a> {
    let (status, meta) = (update.get("status"), update.get("_meta"));
    let is_snapshot = update.get("sessionUpdate").is("tool_call_update")
        && (!status.is_set() || status.is("pending") || status.is("in_progress"))
        && !OUTPUT_PIECES.iter().any(|key| meta.get(key).is_set());
    let items = update.get("content").elements();
    let shown = last_string(items.map(|item| item.get("content").get("text")));
    // `rawOutput` may be any JSON. This shape is pi's, which is cumulative.
    let raw = update.get("rawOutput").get("content").at(0).get("text");
    match (is_snapshot, shown, raw.is_string()) {
        (true, Some(text), true) => {
            LineSnapshot::new(session, call, text).ignore_copy(raw, text).into()
        }
        (true, Some(text), false) => LineSnapshot::new(session, call, text).into(),
        (true, None, true) => LineSnapshot::new(session, call, raw).into(),
        _ => LineEvent::EndStream { session, call },
    }
}

fn last_string<'a>(values: impl Iterator<Item = Json<'a>>) -> Option<Json<'a>> {
    values.filter(|value| value.is_string()).last()
}
