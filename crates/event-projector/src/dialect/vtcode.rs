//! VT Code's harness resends a whole item each time it changes.

use super::rules::{DialectRules, LineEvent, LineSnapshot, first_string};
use crate::json::Json;

/// Items do not name their thread.
const THREAD: &str = "thread";

pub(super) struct Vtcode;

impl DialectRules for Vtcode {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        // Codex has the same event names, without this wrapper, for updates that are not cumulative.
        if !line.get("schema_version").is_set() {
            return None;
        }
        let event = line.get("event");
        let (kind, item) = (event.get("type"), event.get("item"));
        if kind.is("thread.completed") {
            return Some(LineEvent::EndSession(THREAD.into()));
        }
        let call = item.get("id").as_str()?;
        Some(match first_string(item, &["text", "output", "arguments"]) {
            Some(text) if kind.is("item.updated") => LineSnapshot::new(THREAD, call, text).into(),
            _ => LineEvent::EndStream { session: THREAD.into(), call },
        })
    }
}
