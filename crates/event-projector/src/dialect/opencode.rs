//! opencode's bus resends a whole message part each time it changes.

use super::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::json::Json;

pub(super) struct Opencode;

impl DialectRules for Opencode {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        // The stream of all projects wraps each event in `payload`.
        let payload = line.get("payload");
        let event = if payload.is_set() { payload } else { line };
        let properties = || event.get("properties");
        let session = || properties().get("sessionID").as_str();
        let meaning = match &*event.get("type").as_str()? {
            "message.part.updated" => part_updated(properties(), "")?,
            "sync" => synced(event.get("syncEvent"))?,
            // These change a part, so its held snapshot must not come after them.
            "message.part.delta" | "message.part.removed" => LineEvent::EndStream {
                session: session()?,
                call: properties().get("partID").as_str()?,
            },
            "session.idle" => LineEvent::EndSession(session()?),
            _ => return None,
        };
        Some(stamped(meaning, [event.get("id")]))
    }

    fn reads_server_sent_events(&self) -> bool {
        true
    }
}

/// A copy of each update follows it, for replicas. The two take turns, so each is its own stream.
fn synced(event: Json<'_>) -> Option<LineEvent<'_>> {
    if !event.get("type").is("message.part.updated.1") {
        return None;
    }
    Some(stamped(part_updated(event.get("data"), "/sync")?, [event.get("id"), event.get("seq")]))
}

fn part_updated<'a>(update: Json<'a>, stream_suffix: &'static str) -> Option<LineEvent<'a>> {
    let part = update.get("part");
    let session = part.get("sessionID").as_str()?;
    let call = part.get("id").as_str()? + stream_suffix;
    let (state, text) = (part.get("state"), part.get("text"));
    let status = state.get("status");
    if part.get("time").get("end").is_set() || (status.is_set() && !status.is("running")) {
        return Some(LineEvent::EndStream { session, call });
    }
    let is_tool = status.is_set() && !text.is_string();
    let growing = if is_tool { state.get("metadata").get("output") } else { text };
    let snapshot = LineSnapshot::new(session, call, growing);
    Some(snapshot.ignore(update.get("delta")).ignore_stamp(update.get("time")).into())
}

fn stamped<'a>(event: LineEvent<'a>, stamps: impl IntoIterator<Item = Json<'a>>) -> LineEvent<'a> {
    match event {
        LineEvent::Snapshot(snapshot) => {
            stamps.into_iter().fold(snapshot, LineSnapshot::ignore_stamp).into()
        }
        ending => ending,
    }
}
