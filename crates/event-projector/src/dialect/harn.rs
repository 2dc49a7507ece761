//! Harn resends a tool call's arguments as the model writes them.

use super::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::json::Json;

/// With any of these set, an update is more than a snapshot.
const OUTCOME: [&str; 10] = [
    "raw_output",
    "error",
    "duration_ms",
    "execution_duration_ms",
    "error_category",
    "changed_paths",
    "data",
    "health",
    "executor",
    "parsing",
];
const ENVELOPE: [&str; 4] = ["index", "emitted_at_ms", "frame_depth", "execution_id"];

pub(super) struct Harn;

impl DialectRules for Harn {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        let is_update = match &*line.get("type").as_str()? {
            "tool_call_update" => true,
            "tool_call" => false,
            "session_closed" => return line.get("session_id").as_str().map(LineEvent::EndSession),
            _ => return None,
        };
        let (session, call) =
            (line.get("session_id").as_str()?, line.get("tool_call_id").as_str()?);
        let has_only_arguments = is_update
            && line.get("tool_name").is_string()
            && line.get("status").is("pending")
            && line.get("mutation_status").is("unknown")
            && !OUTCOME.iter().any(|key| line.get(key).is_set());
        let (text, parsed) = (line.get("raw_input_partial"), line.get("raw_input"));
        let snapshot = match (has_only_arguments, text.is_set(), parsed.is_set()) {
            (true, true, false) => LineSnapshot::new(session, call, text),
            (true, false, true) => LineSnapshot::new(session, call, parsed).parsed(),
            _ => return Some(LineEvent::EndStream { session, call }),
        };
        Some(ENVELOPE.iter().fold(snapshot, |snapshot, key| snapshot.ignore(line.get(key))).into())
    }
}
