//! The limits on an unlisted key of an open object.

use std::collections::BTreeMap;

use crate::fault::{Checked, Fault};
use crate::fields::{MAX_ENTRIES, label_flaw, list, too_many_entries};
use crate::json::{self, Kind, Members, Value};

const MAX_BYTES: usize = 65_536;
const MAX_CONTAINERS_AROUND: usize = 8;

pub(crate) fn check(key: &str, value: Value<'_>) -> Checked<()> {
    check_key(key)?;
    match compact_len(value, 0)? {
        ..=MAX_BYTES => Ok(()),
        len => Err(Fault::new(format_args!(
            "takes {len} bytes as compact JSON, over the limit of {MAX_BYTES}"
        ))),
    }
}

fn check_key(key: &str) -> Checked<()> {
    label_flaw(key).map_or(Ok(()), |flaw| Err(Fault::new(format_args!("is a key that {flaw}"))))
}

/// Checks the shape of a value that has `around` containers around it, and measures it.
fn compact_len(value: Value<'_>, around: usize) -> Checked<usize> {
    if around > MAX_CONTAINERS_AROUND {
        return Err(Fault::new(format_args!(
            "sits inside more than {MAX_CONTAINERS_AROUND} arrays and objects"
        )));
    }
    let entry_lens = match value.kind() {
        Kind::Null | Kind::Bool(_) => return Ok(value.as_written().len()),
        Kind::Number(literal) => return Ok(json::rewritten_len(literal)),
        Kind::String(text) => return Ok(quoted_len(&text)),
        Kind::Array(_) => list(value, |element| compact_len(element, around + 1))?,
        Kind::Object(members) => member_lens(members, around + 1)?,
    };
    let commas = entry_lens.len().saturating_sub(1);
    Ok("[]".len() + commas + entry_lens.iter().sum::<usize>())
}

/// Of a repeated key only the last value is kept, so the earlier ones break no rule.
fn member_lens(members: Members<'_>, around: usize) -> Checked<Vec<usize>> {
    let mut last = BTreeMap::new();
    for (key, value) in members {
        last.insert(key, value);
        if last.len() > MAX_ENTRIES {
            return Err(too_many_entries());
        }
    }
    let lens = last.iter().map(|(key, &value)| {
        let value_len = check_key(key).and_then(|()| compact_len(value, around));
        Ok(quoted_len(key) + ":".len() + value_len.map_err(|fault| fault.at(key))?)
    });
    lens.collect()
}

fn quoted_len(text: &str) -> usize {
    let escaped_len = |byte| match byte {
        b'"' | b'\\' | 0x08 | 0x0C | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    2 + text.bytes().map(escaped_len).sum::<usize>()
}
