//! In the Agent Client Protocol, each update of a tool call replaces the call's whole content.

use super::rules::{DialectRules, LineEvent, LineSnapshot};
use crate::json::Json;

pub(super) struct Acp;

impl DialectRules for Acp {
    fn read<'a>(&self, line: Json<'a>) -> Option<LineEvent<'a>> {
        if !line.get("method").is("session/update") {
            return None;
        }
        let params = line.get("params");
        let update = params.get("update");
        let call = update.get("toolCallId").as_str()?;
        let session = params.get("sessionId").as_str()?;
        let status = update.get("status");
        let is_progress = update.get("sessionUpdate").is("tool_call_update")
            && (!status.is_set() || status.is("pending") || status.is("in_progress"));
        let texts = update.get("content").elements().map(|item| item.get("content").get("text"));
        Some(match texts.filter(|text| text.is_string()).last() {
            Some(text) if is_progress => LineSnapshot::new(session, call, text).into(),
            _ => LineEvent::EndStream { session, call },
        })
    }
}
