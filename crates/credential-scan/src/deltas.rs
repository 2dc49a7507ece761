//! Recognises the records in which an agent streams a message a few characters at a time.
//!
//! It goes by field names that the agents share, not by dialect, so a new agent is likely to be covered.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// What a record adds to a message.
#[derive(Debug, Default)]
pub(crate) struct Delta {
    /// Tells the message from another that is streamed beside it.
    pub(crate) message: u64,
    /// Tells its text from its reasoning, and from a second copy in an older form.
    pub(crate) channel: u64,
    /// The insides of JSON strings, still escaped. With none, the record starts or ends the message.
    pub(crate) texts: Vec<Range<usize>>,
}

/// Words that mark a kind of record.
struct Marks<const COUNT: usize>([Finder<'static>; COUNT]);

impl<const COUNT: usize> Marks<COUNT> {
    fn new(words: [&'static str; COUNT]) -> Self {
        Self(words.map(Finder::new))
    }

    fn are_in(&self, record: &[u8]) -> bool {
        self.0.iter().any(|word| word.find(record).is_some())
    }
}

static ADDS_TEXT: LazyLock<Marks<2>> = LazyLock::new(|| Marks::new(["elta\"", "_chunk\""]));
static IS_BOUNDARY: LazyLock<Marks<3>> =
    LazyLock::new(|| Marks::new(["_block_stop\"", "_start\"", "\"tool_use\""]));
static IS_UPDATE: LazyLock<Marks<3>> =
    LazyLock::new(|| Marks::new(["elta\"", "_update\"", "updated\""]));

/// `is_streaming`: whether there is a message that the record could end.
pub(crate) fn read(record: &[u8], is_streaming: bool) -> Option<Delta> {
    let adds_text = ADDS_TEXT.are_in(record);
    if !(adds_text || is_streaming && IS_BOUNDARY.are_in(record)) {
        return None;
    }
    let (mut message, mut channel) = (DefaultHasher::new(), DefaultHasher::new());
    let (mut texts, mut other_text) = (Vec::new(), None);
    for (name, value, is_string) in fields(record) {
        let bytes = &record[value.clone()];
        match name {
            b"delta" if is_string => texts.push(value),
            b"partial_json" | b"thinking" | b"text" | b"content" | b"arguments" if is_string => {
                other_text.get_or_insert(value);
            }
            b"index"
            | b"contentIndex"
            | b"content_index"
            | b"output_index"
            | b"itemId"
            | b"item_id"
            | b"partID"
            | b"messageId"
            | b"message_id"
            | b"parent_tool_use_id"
            | b"sessionId"
            | b"threadId"
            | b"call_id"
            | b"toolCallId" => message.write(bytes),
            b"type" | b"method" | b"sessionUpdate"
                if bytes.ends_with(b"elta") || bytes.ends_with(b"chunk") =>
            {
                channel.write(bytes);
            }
            _ => {}
        }
    }
    if !adds_text {
        texts.clear();
    } else if texts.is_empty() {
        texts.push(other_text?);
    }
    Some(Delta { message: message.finish(), channel: channel.finish(), texts })
}

/// Whether the record may hold a message as far as it had come.
pub(crate) fn may_be_snapshot(record: &[u8]) -> bool {
    IS_UPDATE.are_in(record)
}

/// The fields at any depth: the name, the inside of a string or the digits of a number, and which it is.
fn fields(record: &[u8]) -> impl Iterator<Item = (&[u8], Range<usize>, bool)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + record.get(at..)?.iter().position(|&byte| byte == b'"')? + 1;
            let name = &record[start..string_end(record, start)];
            at = start + name.len() + 1;
            let Some(rest) = record.get(at..)?.trim_ascii_start().strip_prefix(b":") else {
                continue;
            };
            let rest = rest.trim_ascii_start();
            let start = record.len() - rest.len();
            if rest.starts_with(b"\"") {
                at = string_end(record, start + 1) + 1;
                return Some((name, start + 1..at - 1, true));
            }
            at = start + rest.iter().take_while(|it| it.is_ascii_digit()).count();
            return Some((name, start..at, false));
        }
    })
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
