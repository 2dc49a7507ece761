//! The table of dialects once more, over `serde_json::Value`, sharing no code with the filter.

use serde_json::Value;

/// A dialect, a session and a call.
pub(super) type Stream = (&'static str, String, String);

pub(super) enum Role {
    /// `rest` is the line without its growing string and ignored fields.
    Snapshot {
        stream: Stream,
        content: String,
        rest: Value,
    },
    EndsStream(Stream),
    EndsSession(&'static str, String),
    Other,
}

pub(super) fn of(line: &[u8]) -> Role {
    let Ok(text) = str::from_utf8(line) else { return Role::Other };
    let text = text.trim_start_matches('\u{feff}');
    let data = text.strip_prefix("data:");
    let Ok(line) = serde_json::from_str(&spell_out_surrogates(data.unwrap_or(text))) else {
        return Role::Other;
    };
    let line = Line(line);
    let bare =
        || line.harn().or_else(|| line.pi()).or_else(|| line.acp()).or_else(|| line.vtcode());
    line.opencode().or_else(|| data.is_none().then(bare)?).unwrap_or(Role::Other)
}

/// Gives each half of a surrogate pair a private-use character, so that serde_json takes a lone
/// half, and a first half is a prefix of the whole.
fn spell_out_surrogates(text: &str) -> String {
    let stand_in = |half: u16| char::from_u32(0xF0000 + u32::from(half));
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(|next: char| next == '\\' || next.len_utf16() == 2) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let escaped =
            rest.strip_prefix("\\u").and_then(|hex| u16::from_str_radix(hex.get(..4)?, 16).ok());
        let len = if let Some(half @ 0xD800..=0xDFFF) = escaped {
            out.extend(stand_in(half));
            6
        } else if rest.starts_with('\\') {
            let len = if rest.starts_with("\\\\") { 2 } else { 1 };
            out.push_str(&rest[..len]);
            len
        } else {
            out.extend(rest[..4].encode_utf16().filter_map(stand_in));
            4
        };
        rest = &rest[len..];
    }
    out + rest
}

struct Line(Value);

impl Line {
    fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str()
    }

    fn has(&self, pointer: &str) -> bool {
        self.0.pointer(pointer).is_some_and(|value| !value.is_null())
    }

    /// A snapshot if one of `growing` is a string, and otherwise the end of the stream.
    fn update(&self, stream: Stream, growing: &[impl AsRef<str>], ignored: &[&str]) -> Role {
        let found = (growing.iter().map(AsRef::as_ref))
            .filter_map(|pointer| Some((pointer, self.text(pointer)?)))
            .min_by_key(|(_, text)| text.is_empty());
        match found {
            Some((pointer, text)) => self.snapshot(stream, pointer, text.to_owned(), ignored),
            None => Role::EndsStream(stream),
        }
    }

    fn snapshot(&self, stream: Stream, growing: &str, content: String, ignored: &[&str]) -> Role {
        let mut rest = self.0.clone();
        if let Some(value) = rest.pointer_mut(growing) {
            *value = "(growing)".into();
        }
        for (parent, key) in ignored.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
            rest.pointer_mut(parent)
                .and_then(Value::as_object_mut)
                .map(|object| object.remove(key));
        }
        Role::Snapshot { stream, content, rest }
    }

    fn harn(&self) -> Option<Role> {
        const ENVELOPE: &[&str] = &["/index", "/emitted_at_ms", "/frame_depth", "/execution_id"];
        const OUTCOME: &str = "raw_output error duration_ms execution_duration_ms error_category \
                               changed_paths data health executor parsing";
        let (kind, session) = (self.text("/type")?, self.text("/session_id")?.to_owned());
        if kind == "session_closed" {
            return Some(Role::EndsSession("harn", session));
        }
        let stream = ("harn", session, self.text("/tool_call_id")?.to_owned());
        let is_snapshot = kind == "tool_call_update"
            && self.text("/status") == Some("pending")
            && self.text("/mutation_status") == Some("unknown")
            && !OUTCOME.split(' ').any(|key| self.has(&format!("/{key}")));
        Some(match (is_snapshot, self.has("/raw_input_partial"), self.has("/raw_input")) {
            (true, true, false) => self.update(stream, &["/raw_input_partial"], ENVELOPE),
            (true, false, true) => {
                let mut parsed = self.0["raw_input"].clone();
                parsed.sort_all_objects();
                self.snapshot(stream, "/raw_input", parsed.to_string(), ENVELOPE)
            }
            _ if matches!(kind, "tool_call" | "tool_call_update") => Role::EndsStream(stream),
            _ => return None,
        })
    }

    fn pi(&self) -> Option<Role> {
        let tool = || Some(("pi", "tools".to_owned(), self.text("/toolCallId")?.to_owned()));
        Some(match self.text("/type")? {
            "message_start" | "message_end" | "agent_end" => Role::EndsSession("pi", String::new()),
            "tool_execution_update" => {
                self.update(tool()?, &["/partialResult/content/0/text"], &[])
            }
            "tool_execution_end" => Role::EndsStream(tool()?),
            "message_update" => {
                let index = self.0.pointer("/assistantMessageEvent/contentIndex")?.as_u64()?;
                let stream = ("pi", String::new(), index.to_string());
                if !self.text("/assistantMessageEvent/type")?.ends_with("_delta") {
                    return Some(Role::EndsStream(stream));
                }
                let in_block = |key| format!("/message/content/{index}/{key}");
                let ignored = [
                    "/assistantMessageEvent/delta",
                    "/assistantMessageEvent/partial",
                    "/message/usage",
                    &in_block("arguments"),
                ];
                let growing = ["text", "thinking", "partialJson", "partialArgs"].map(in_block);
                self.update(stream, &growing, &ignored)
            }
            _ => return None,
        })
    }

    fn acp(&self) -> Option<Role> {
        self.text("/method").filter(|&method| method == "session/update")?;
        let at = |key: &str| format!("/params/update/{key}");
        let session = self.text("/params/sessionId")?.to_owned();
        let kind = self.text(&at("sessionUpdate"))?;
        let items = self.0["params"]["update"]["content"].as_array().map_or(0, Vec::len);
        let last = |key| {
            let mut pointers = (0..items).map(|item| at(&format!("content/{item}/{key}")));
            pointers.rfind(|pointer| self.text(pointer).is_some())
        };
        if kind == "state_update" {
            return Some(Role::EndsSession("acp", session));
        }
        let Some(call) = self.text(&at("toolCallId")) else {
            let stream = ("acp", session, self.text(&at("messageId"))?.to_owned());
            let text = last("text").filter(|_| matches!(kind, "agent_message" | "agent_thought"));
            return Some(self.update(stream, text.as_slice(), &[]));
        };
        let stream = ("acp", session, call.to_owned());
        let is_progress = kind == "tool_call_update"
            && matches!(self.text(&at("status")), None | Some("pending" | "in_progress"))
            && !self.has(&at("_meta/terminal_output"))
            && !self.has(&at("_meta/terminal_output_delta"));
        let raw = at("rawOutput/content/0/text");
        Some(match last("content/text") {
            _ if !is_progress => Role::EndsStream(stream),
            Some(shown) if self.text(&shown) == self.text(&raw) => {
                self.update(stream, &[shown], &[&raw])
            }
            shown => self.update(stream, &[shown.unwrap_or(raw)], &[]),
        })
    }

    fn opencode(&self) -> Option<Role> {
        let event = if self.has("/payload") { "/payload" } else { "" };
        let text = |key: &str| self.text(&format!("{event}/{key}")).map(str::to_owned);
        let (update, copy) = match &*text("type")? {
            "message.part.updated" => ("properties", ""),
            "sync" if text("syncEvent/type")? == "message.part.updated.1" => {
                ("syncEvent/data", "copy of ")
            }
            "message.part.delta" | "message.part.removed" => {
                let (session, part) = (text("properties/sessionID")?, text("properties/partID")?);
                return Some(Role::EndsStream(("opencode", session, part)));
            }
            "session.idle" => {
                return Some(Role::EndsSession("opencode", text("properties/sessionID")?));
            }
            _ => return None,
        };
        let at = |key: &str| format!("{event}/{update}/{key}");
        let session = self.text(&at("part/sessionID"))?.to_owned();
        let stream = ("opencode", session, format!("{copy}{}", self.text(&at("part/id"))?));
        let growing = match self.text(&at("part/state/status")) {
            _ if self.has(&at("part/time/end")) => None,
            None => Some(at("part/text")),
            Some("running") => Some(at("part/state/metadata/output")),
            Some(_) => None,
        };
        let [id, copy_id, seq] =
            ["id", "syncEvent/id", "syncEvent/seq"].map(|key| format!("{event}/{key}"));
        let ignored = [&*id, &copy_id, &seq, &at("delta"), &at("time")];
        Some(self.update(stream, growing.as_slice(), &ignored))
    }

    fn vtcode(&self) -> Option<Role> {
        let is_wrapped = self.has("/schema_version");
        let at = |key: &str| format!("{}/{key}", if is_wrapped { "/event" } else { "" });
        let kind = self.text(&at("type"))?;
        if kind == "thread.completed" {
            return Some(Role::EndsSession("vtcode", String::new()));
        }
        let stream = ("vtcode", String::new(), self.text(&at("item/id"))?.to_owned());
        if !is_wrapped && !self.has(&at("item/context")) {
            return None;
        }
        if kind != "item.updated" || self.has(&at("item/output")) {
            return Some(Role::EndsStream(stream));
        }
        let growing = ["item/text", "item/arguments"].map(at);
        Some(self.update(stream, &growing, &[&at("item/context/timestamp")]))
    }
}
