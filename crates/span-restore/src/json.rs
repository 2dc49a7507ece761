//! JSON to and from text, with errors that name the field.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Cause, Error};

/// A longer string in the wrong place is not repeated in the message. It may be anything.
const MAX_QUOTED_BYTES: usize = 40;

pub(crate) fn print(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("a wire form has only string keys")
}

/// `document` is what errors call it.
pub(crate) fn parse<T: DeserializeOwned>(document: &'static str, json: &[u8]) -> Result<T, Error> {
    let malformed = |field, problem| Error::new(Cause::Malformed { document, field, problem });
    let text = str::from_utf8(json)
        .map_err(|error| malformed(None, format!("the text is not UTF-8: {error}")))?;
    let mut reader = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let mut track = serde_path_to_error::Track::new();
    let read = T::deserialize(serde_path_to_error::Deserializer::new(&mut reader, &mut track));
    read.and_then(|read| reader.end().map(|()| read)).map_err(|error| {
        let message = error.to_string();
        // Whether an overflow counts as bad syntax or bad data depends on serde_json's features.
        if error.is_data() || message.starts_with("number out of range") {
            malformed(field_at_fault(&track.path(), &message), without_long_string(message))
        } else {
            malformed(None, format!("the text is not JSON: {message}"))
        }
    })
}

/// serde blames a missing or repeated field on its object, and gives the name in the message only.
fn field_at_fault(path: &serde_path_to_error::Path, message: &str) -> Option<String> {
    let path = path.iter().next().map(|_| path.to_string());
    let name = (["missing field `", "duplicate field `"].iter())
        .find_map(|start| message.strip_prefix(start)?.split('`').next());
    match (path, name) {
        (Some(path), Some(name)) => Some(format!("{path}.{name}")),
        (path, name) => path.or(name.map(str::to_owned)),
    }
}

fn without_long_string(message: String) -> String {
    match message.strip_prefix("invalid type: string \"").and_then(|rest| rest.rsplit_once('"')) {
        Some((quoted, rest)) if quoted.len() > MAX_QUOTED_BYTES => {
            format!("invalid type: a long string{rest}")
        }
        _ => message,
    }
}
