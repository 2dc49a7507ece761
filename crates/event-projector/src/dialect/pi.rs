//! pi resends the whole assistant message with each delta, and a tool's whole output with each update.

use super::rules::{DialectRules, LineEvent, LineSnapshot, first_string};
use crate::json::Json;

/// pi streams one message at a time, and gives it no id. Its blocks are the streams.
const MESSAGE: &str = "message";
const TOOLS: &str = "tools";

pub(super) struct Pi;

impl DialectRules for Pi {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        let tool_call = || line.get("toolCallId").as_str();
        Some(match &*line.get("type").as_str()? {
            "message_update" => message_update(line),
            "message_start" | "message_end" | "turn_end" | "agent_end" => {
                LineEvent::EndSession(MESSAGE.into())
            }
            "tool_execution_update" => {
                let output = line.get("partialResult").get("content").at(0).get("text");
                LineSnapshot::new(TOOLS, tool_call()?, output).into()
            }
            "tool_execution_start" | "tool_execution_end" => {
                LineEvent::EndStream { session: TOOLS.into(), call: tool_call()? }
            }
            _ => return None,
        })
    }
}

fn message_update(line: Json<'_>) -> LineEvent<'_> {
    let (event, message) = (line.get("assistantMessageEvent"), line.get("message"));
    let index = event.get("contentIndex").source();
    let Ok(position) = index.parse() else { return LineEvent::EndSession(MESSAGE.into()) };
    let block = message.get("content").at(position);
    let is_delta = event.get("type").as_str().is_some_and(|kind| kind.ends_with("_delta"));
    match first_string(block, &["text", "thinking", "partialJson", "partialArgs"]) {
        Some(growing) if is_delta => LineSnapshot::new(MESSAGE, index, growing)
            .ignore(event.get("delta"))
            .ignore(message.get("usage"))
            .ignore(block.get("arguments"))
            .ignore_copy(event.get("partial"), message)
            .into(),
        _ => LineEvent::EndStream { session: MESSAGE.into(), call: index.into() },
    }
}
