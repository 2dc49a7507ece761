//! Synthetic lines in each dialect.

use serde_json::{Value, json};

pub(super) fn line(value: Value) -> String {
    format!("{value}\n")
}

/// The shortest kind of snapshot. `text` is put between the quotes as it is.
pub(super) fn item(id: &str, text: &str) -> String {
    format!(
        r#"{{"schema_version":"1","event":{{"type":"item.updated","item":{{"id":"{id}","text":"{text}"}}}}}}"#
    ) + "\n"
}

pub(super) fn item_done(id: &str) -> String {
    vtcode("item.completed", json!({"id": id}))
}

/// Adds `members`, given as JSON text, to the start of the line's outermost object.
pub(super) fn with(line: &str, members: &str) -> String {
    line.replacen('{', &format!("{{{members},"), 1)
}

pub(super) fn vtcode(kind: &str, item: Value) -> String {
    line(json!({"schema_version": "1", "event": {"type": kind, "item": item}}))
}

pub(super) fn pi_value(kind: &str, index: usize, block: Value, delta: &str) -> Value {
    let mut content = vec![json!({"type": "text", "text": "earlier"}); index];
    let usage = json!({"output": block.to_string().len()});
    content.push(block);
    let message = json!({"role": "assistant", "content": content, "usage": usage});
    let event = json!({"type": kind, "contentIndex": index, "delta": delta, "partial": message});
    json!({"type": "message_update", "assistantMessageEvent": event, "message": message})
}

/// The last character of `text`.
pub(super) fn delta(text: &str) -> &str {
    text.char_indices().last().map_or("", |(at, _)| &text[at..])
}

pub(super) fn pi(key: &str, text: &str) -> String {
    line(pi_value("text_delta", 1, json!({key: text}), delta(text)))
}

pub(super) fn pi_tool(kind: &str, call: &str, text: &str) -> String {
    line(json!({"type": kind, "toolCallId": call, "partialResult": {"content": [{"text": text}]}}))
}

pub(super) fn acp(call: &str, status: Option<&str>, text: &str) -> String {
    let content =
        ["earlier", text].map(|text| json!({"type": "content", "content": {"text": text}}));
    let mut update =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": call, "content": content});
    if let Some(status) = status {
        update["status"] = status.into();
    }
    line(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}))
}

pub(super) fn opencode(id: &str, mut part: Value, delta: &str) -> String {
    part["sessionID"] = "s".into();
    part["id"] = id.into();
    line(json!({"type": "message.part.updated", "properties": {"part": part, "delta": delta}}))
}

pub(super) fn harn(call: &str, text: &str) -> String {
    let envelope = text.len();
    line(crate::harn::update(
        json!({"tool_call_id": call, "raw_input_partial": text, "index": envelope, "emitted_at_ms": envelope}),
    ))
}
