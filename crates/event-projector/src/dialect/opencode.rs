//! opencode's bus resends a whole message part each time it changes.

use super::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::json::Json;

pub(super) struct Opencode;

impl DialectRules for Opencode {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        match &*line.get("type").as_str()? {
            "message.part.updated" => part_updated(line.get("properties")),
            "session.idle" => {
                line.get("properties").get("sessionID").as_str().map(LineEvent::EndSession)
            }
            _ => None,
        }
    }

    fn reads_server_sent_events(&self) -> bool {
        true
    }
}

fn part_updated(properties: Json<'_>) -> Option<LineEvent<'_>> {
    let part = properties.get("part");
    let (session, call) = (part.get("sessionID").as_str()?, part.get("id").as_str()?);
    let (state, text) = (part.get("state"), part.get("text"));
    let status = state.get("status");
    if part.get("time").get("end").is_set() || (status.is_set() && !status.is("running")) {
        return Some(LineEvent::EndStream { session, call });
    }
    let is_tool = status.is_set() && !text.is_string();
    let growing = if is_tool { state.get("metadata").get("output") } else { text };
    Some(LineSnapshot::new(session, call, growing).ignore(properties.get("delta")).into())
}
