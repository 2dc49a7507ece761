//! Recognises the records in which an agent streams a message a few characters at a time.
//!
//! It goes by field names that the agents share, not by dialect, so a new agent is likely to be covered.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

/// Fields that tell one message from another that is streamed beside it.
const IDS: &str = "index|contentIndex|content_index|output_index|itemId|item_id|partID|messageId|\
                   message_id|parent_tool_use_id|call_id|toolCallId";
/// Fields that tell its text from its reasoning, and from a second copy in an older form.
const CHANNELS: &str = "type|method|sessionUpdate|field";
const TEXTS: &str = "delta|partial_json|thinking|text|content|arguments";

static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let marks = ["delta\"", "Delta\"", "_chunk\"", "_block_st", "text_start\"", "thinking_start\""];
    AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostFirst).build(marks).ok()
});
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(&format!(r#""(?:{IDS}|{CHANNELS}|{TEXTS})"\s?:\s?["0-9]"#)));
static UPDATE: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r#"(?:[dD]elta|_update|[./]updated)""#));

/// What a record adds to a message.
#[derive(Debug, Default)]
pub(crate) struct Delta {
    pub(crate) message: Vec<u8>,
    pub(crate) channel: Vec<u8>,
    /// The insides of JSON strings, still escaped. With none, the record starts or ends the message.
    pub(crate) texts: Vec<Range<usize>>,
}

pub(crate) fn read(record: &[u8]) -> Option<Delta> {
    let adds_text = MARKS.as_ref()?.find(record)?.pattern().as_usize() < 3;
    let (mut delta, mut other_text, mut from) = (Delta::default(), None, 0);
    while let Some(field) = FIELD.find_at(record, from) {
        let name = field.as_bytes().split(|&byte| byte == b'"').nth(1).unwrap_or_default();
        let is_in = |names: &str| names.split('|').any(|it| it.as_bytes() == name);
        let is_string = record[field.end() - 1] == b'"';
        let value = if is_string {
            field.end()..string_end(record, field.end())
        } else {
            let digits = record[field.end()..].iter().take_while(|it| it.is_ascii_digit()).count();
            field.end() - 1..field.end() + digits
        };
        from = value.end;
        if name == b"delta" {
            delta.texts.extend(is_string.then_some(value));
        } else if is_in(TEXTS) {
            other_text = other_text.or(is_string.then_some(value));
        } else if !is_in(CHANNELS) {
            delta.message.extend(record[value].iter().take(128).chain(b" "));
        } else if record[value.clone()].ends_with(b"elta")
            || record[value.clone()].ends_with(b"chunk")
        {
            delta.channel.extend(record[value].iter().take(128));
        }
    }
    if !adds_text {
        delta.texts.clear();
    } else if delta.texts.is_empty() {
        delta.texts.push(other_text?);
    }
    Some(delta)
}

/// Whether the record may hold a message as far as it had come.
pub(crate) fn may_be_snapshot(record: &[u8]) -> bool {
    UPDATE.is_match(record)
}

fn string_end(record: &[u8], mut at: usize) -> usize {
    while let Some(found) = record.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if record[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    record.len()
}
