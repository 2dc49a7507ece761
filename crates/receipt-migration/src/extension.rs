//! The limits on an unlisted key of an open object.

use std::collections::BTreeMap;

use crate::fault::{Checked, Fault};
use crate::json::Value;
use crate::limits::MAX_ENTRIES;
use crate::values::{label_flaw, list, too_many_entries};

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
    let entry_lens = if value.is_array() {
        list(value, |element| compact_len(element, around + 1))?
    } else if value.is_object() {
        member_lens(value, around + 1)?
    } else {
        return Ok(scalar_len(value)?);
    };
    let commas = entry_lens.len().saturating_sub(1);
    Ok("[]".len() + commas + entry_lens.iter().sum::<usize>())
}

/// Of a repeated key only the last value is kept, so the earlier ones break no rule.
fn member_lens(object: Value<'_>, around: usize) -> Checked<Vec<usize>> {
    let mut last = BTreeMap::new();
    object.for_each(|key, value| {
        last.insert(key, value);
        if last.len() > MAX_ENTRIES { Err(too_many_entries()) } else { Ok(()) }
    })?;
    let lens = last.iter().map(|(key, &value)| {
        let value_len = check_key(key).and_then(|()| compact_len(value, around));
        Ok(serde_json::to_string(key)?.len()
            + ":".len()
            + value_len.map_err(|fault| fault.at(key))?)
    });
    lens.collect()
}

/// The length as serde_json writes it back: a 64-bit integer as it is, and another number as a double.
fn scalar_len(value: Value<'_>) -> serde_json::Result<usize> {
    let written = value.as_written();
    let is_integer =
        written.parse::<u64>().is_ok() || written.parse::<i64>().is_ok_and(|number| number != 0);
    Ok(match value.as_str() {
        Some(text) => serde_json::to_string(&text)?.len(),
        None if is_integer || matches!(written, "null" | "true" | "false") => written.len(),
        None => serde_json::to_string(&serde_json::from_str::<f64>(written)?)?.len(),
    })
}
