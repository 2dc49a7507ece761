//! VT Code resends a whole message, or a call's whole arguments, each time they change.

use super::rules::{DialectRules, LineEvent, LineSnapshot, first_string};
use crate::json::Json;

/// Items do not name their thread.
const THREAD: &str = "thread";

pub(super) struct Vtcode;

impl DialectRules for Vtcode {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        let is_wrapped = line.get("schema_version").is_set();
        let event = if is_wrapped { line.get("event") } else { line };
        let (kind, item) = (event.get("type"), event.get("item"));
        if kind.is("thread.completed") {
            return Some(LineEvent::EndSession(THREAD.into()));
        }
        // Codex has the same event names, with no wrapper or context, and is not cumulative.
        let context = item.get("context");
        if !is_wrapped && !context.is_set() {
            return None;
        }
        let call = item.get("id").as_str()?;
        // Most tools send only the newest piece of `output`, so even a repeat is new.
        let is_snapshot = kind.is("item.updated") && !item.get("output").is_set();
        Some(match first_string(item, &["text", "arguments"]) {
            Some(text) if is_snapshot => {
                LineSnapshot::new(THREAD, call, text).ignore_stamp(context.get("timestamp")).into()
            }
            _ => LineEvent::EndStream { session: THREAD.into(), call },
        })
    }
}
