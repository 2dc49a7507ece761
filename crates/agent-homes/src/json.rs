//! Small JSON helpers. An agent's own text is passed on as it is spelt, never serialised anew.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// An object's members, unparsed.
pub(crate) type Members<'a> = BTreeMap<String, &'a RawValue>;

pub(crate) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// The string, unless it is empty or something else.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The `id` of an object.
pub(crate) fn id_of(object: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Identified {
        id: String,
    }
    parse::<Identified>(object).ok().map(|it| it.id)
}

/// Valid JSON as one line, with its line end. Only the space between tokens goes: parsing and
/// printing would also reorder members, drop repeated ones and respell numbers.
pub(crate) fn line(json: &str) -> Vec<u8> {
    let (mut in_string, mut escaped) = (false, false);
    let kept = json.bytes().filter(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    kept.chain([b'\n']).collect()
}
