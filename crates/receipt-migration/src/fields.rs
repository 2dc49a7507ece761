//! The basic types and the three kinds of object from which every document is made.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use evidence_digest::Sha256Digest;

use crate::extension;
use crate::fault::{Checked, Fault};
use crate::json::{Kind, Members, Value};
use crate::shown::Quoted;

/// The most entries in a list, in an extension's array or object, and of an object's extensions.
pub(crate) const MAX_ENTRIES: usize = 256;
const MAX_LABEL_BYTES: usize = 256;
/// More than any object's own fields and extensions together; it only bounds the work.
const MAX_KEYS: usize = 2 * MAX_ENTRIES;

/// An open or closed object. Reading a field takes it out, so what is left at the end is unlisted.
pub(crate) struct Fields<'a>(BTreeMap<Cow<'a, str>, Value<'a>>);

impl<'a> Fields<'a> {
    /// Reads an object that may have no key but those which `read` asks for.
    pub(crate) fn closed<T>(
        value: Value<'a>,
        read: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let mut fields = Self::of(value)?;
        let read = read(&mut fields)?;
        fields
            .0
            .keys()
            .next()
            .map_or(Ok(read), |key| Err(Fault::new("is not a known field").at(key)))
    }

    /// Starts on an open object, which must be finished with [`Self::extensions`].
    pub(crate) fn of(value: Value<'a>) -> Checked<Self> {
        let mut fields = BTreeMap::new();
        for (key, value) in members(value)? {
            if fields.contains_key(&key) {
                return Err(Fault::new("appears more than once").at(&key));
            }
            if fields.len() == MAX_KEYS {
                return Err(Fault::new(format_args!("has more than {MAX_ENTRIES} unlisted keys")));
            }
            fields.insert(key, value);
        }
        Ok(Self(fields))
    }

    /// A loose object, of which only the last value of each key in `wanted` counts.
    pub(crate) fn loose(value: Value<'a>, wanted: &[&str]) -> Checked<Self> {
        let mut fields = BTreeMap::new();
        fields.extend(members(value)?.filter(|(key, _)| wanted.contains(&&**key)));
        Ok(Self(fields))
    }

    /// Must be there. No reader accepts null.
    pub(crate) fn required<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Value<'a>) -> Checked<T>,
    ) -> Checked<T> {
        self.omissible(key, read)?.ok_or_else(|| Fault::new("is missing").at(key))
    }

    /// May be absent or null.
    pub(crate) fn optional<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Value<'a>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        let value = self.0.remove(key).filter(|value| !value.is_null());
        value.map(read).transpose().map_err(|fault| fault.at(key))
    }

    /// May be absent, but not null.
    pub(crate) fn omissible<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Value<'a>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        self.0.remove(key).map(read).transpose().map_err(|fault| fault.at(key))
    }

    /// Checks the keys that were not asked for, and returns each with its value's JSON text.
    pub(crate) fn extensions(self) -> Checked<BTreeMap<String, String>> {
        if self.0.len() > MAX_ENTRIES {
            return Err(Fault::new(format_args!("has more than {MAX_ENTRIES} extensions")));
        }
        let checked = self.0.into_iter().map(|(key, value)| {
            extension::check(&key, value).map_err(|fault| fault.at(&key))?;
            Ok((key.into_owned(), value.as_written().to_owned()))
        });
        checked.collect()
    }
}

fn members(value: Value<'_>) -> Checked<Members<'_>> {
    match value.kind() {
        Kind::Object(members) => Ok(members),
        _ => Err(Fault::must_be("an object", value)),
    }
}

pub(crate) fn text(value: Value<'_>) -> Checked<String> {
    match value.kind() {
        Kind::String(text) => Ok(text.into_owned()),
        _ => Err(Fault::must_be("a string", value)),
    }
}

pub(crate) fn label(value: Value<'_>) -> Checked<String> {
    let text = text(value)?;
    label_flaw(&text).map_or(Ok(text), |flaw| Err(Fault::new(flaw)))
}

/// Why `text` is not a label.
pub(crate) fn label_flaw(text: &str) -> Option<String> {
    if text.len() > MAX_LABEL_BYTES {
        Some(format!("is {} bytes long, over the limit of {MAX_LABEL_BYTES}", text.len()))
    } else if let Some(control) = text.chars().find(|character| character.is_control()) {
        Some(format!("holds the control character U+{:04X}", u32::from(control)))
    } else if text.chars().all(char::is_whitespace) {
        Some("is empty or blank".to_owned())
    } else {
        None
    }
}

/// An integer literal from 0 to `max`. A sign, a fraction or an exponent does not parse.
fn integer<T: TryFrom<u64>>(value: Value<'_>, max: u64) -> Checked<T> {
    let number = value.as_written().parse().ok().filter(|&number: &u64| number <= max);
    let number = number.and_then(|number| number.try_into().ok());
    number.ok_or_else(|| Fault::must_be(format_args!("an integer from 0 to {max}"), value))
}

pub(crate) fn uint64(value: Value<'_>) -> Checked<u64> {
    integer(value, u64::MAX)
}

pub(crate) fn uint32(value: Value<'_>) -> Checked<u32> {
    integer(value, u32::MAX.into())
}

pub(crate) fn milli(value: Value<'_>) -> Checked<u16> {
    integer(value, 1000)
}

pub(crate) fn one(value: Value<'_>) -> Checked<()> {
    if value.as_written() == "1" { Ok(()) } else { Err(Fault::must_be("the integer 1", value)) }
}

/// A digest that a document claims. Its algorithm may be unstated, so it is kept as written.
pub(crate) fn hash(value: Value<'_>) -> Checked<String> {
    let text = text(value)?;
    let hex = ["sha256:", "blake3:"].iter().find_map(|prefix| text.strip_prefix(prefix));
    match hex.unwrap_or(&text).parse::<Sha256Digest>() {
        Ok(_) => Ok(text),
        Err(_) => Err(Fault::must_be("64 hex digits, bare or after `sha256:` or `blake3:`", value)),
    }
}

pub(crate) fn list<'a, T>(
    value: Value<'a>,
    mut read: impl FnMut(Value<'a>) -> Checked<T>,
) -> Checked<Vec<T>> {
    let Kind::Array(elements) = value.kind() else {
        return Err(Fault::must_be("an array", value));
    };
    let read = elements.enumerate().map(|(index, element)| match index {
        MAX_ENTRIES => Err(too_many_entries()),
        _ => read(element).map_err(|fault| fault.at_index(index)),
    });
    read.collect()
}

pub(crate) fn too_many_entries() -> Fault {
    Fault::new(format_args!("has more than {MAX_ENTRIES} entries"))
}

pub(crate) fn labels(value: Value<'_>) -> Checked<Vec<String>> {
    let labels = list(value, label)?;
    all_different(labels.iter().map(String::as_str))?;
    Ok(labels)
}

pub(crate) fn all_different<'a>(names: impl Iterator<Item = &'a str>) -> Checked<()> {
    let mut seen = BTreeSet::new();
    names.enumerate().find(|(_, name)| !seen.insert(*name)).map_or(Ok(()), |(index, name)| {
        Err(Fault::new(format_args!("repeats {}", Quoted(name))).at_index(index))
    })
}

/// The fault is in `key` unless `holds`.
pub(crate) fn ensure(holds: bool, key: &str, problem: impl std::fmt::Display) -> Checked<()> {
    if holds { Ok(()) } else { Err(Fault::new(problem).at(key)) }
}
