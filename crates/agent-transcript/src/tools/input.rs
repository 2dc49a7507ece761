//! What the model passed to a tool.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::json::{Raw, Text};
use crate::lines::mend_surrogates;

/// Deeper values are shown as JSON.
const DEEPEST: usize = 8;

/// What the model passed to a tool: usually a JSON object, and a string for a patch or a script.
/// With serde_json it serialises as that value.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Input(Box<RawValue>);

impl Input {
    /// The input as JSON, on one line.
    pub fn json(&self) -> &str {
        self.0.get()
    }

    /// The input for a person to read, with its strings decoded: a string as it is, and an object
    /// as a line of `name: value` for each member, in the model's order.
    pub fn text(&self) -> String {
        Self::describe(self.raw())
    }

    pub(super) fn raw(&self) -> Raw<'_> {
        Raw(Some(&self.0))
    }

    pub(crate) fn describe(value: Raw) -> String {
        let mut text = String::new();
        describe(value, "", 0, &mut text);
        text
    }

    pub(crate) fn from_raw(raw: Raw) -> Self {
        let raw = raw.0.unwrap_or(RawValue::NULL);
        if memchr::memchr3(b'\n', b'\r', b'\t', raw.get().as_bytes()).is_none() {
            return Self(raw.to_owned());
        }
        // Inside a string these would be escaped, so they are only spacing.
        Self(RawValue::from_string(raw.get().replace(['\n', '\r', '\t'], " ")).unwrap_or_default())
    }

    /// From a value of our own making.
    pub(crate) fn from_value(value: &impl Serialize) -> Self {
        Self::from_raw(Raw(to_raw_value(value).ok().as_deref()))
    }

    /// From a string that holds JSON. One that does not stays a string.
    pub(crate) fn from_encoded(raw: Raw) -> Self {
        let text = raw.parse::<Text>();
        match serde_json::from_str::<&RawValue>(&mend_surrogates(&text)) {
            Ok(inner) => Self::from_raw(Raw(Some(inner))),
            Err(_) => Self::from_raw(raw),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.json(), "null" | "{}" | "[]")
    }

    /// Whether the two differ at most in spacing, escapes and the order of members.
    pub(crate) fn means(&self, other: &Self) -> bool {
        let value = |input: &Self| serde_json::from_str::<Value>(input.json()).ok();
        self == other || value(self).is_some_and(|ours| Some(ours) == value(other))
    }
}

impl PartialEq for Input {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl Eq for Input {}

fn describe(value: Raw, name: &str, depth: usize, text: &mut String) {
    let json = value.json();
    // A huge name must not be repeated for each thing that it holds.
    let short = &name[..name.floor_char_boundary(128)];
    if json.starts_with('{') && depth < DEEPEST {
        for (member, value) in value.parse::<Members>().0 {
            let dot = if name.is_empty() { "" } else { "." };
            describe(value, &format!("{short}{dot}{}", &*member), depth + 1, text);
        }
    } else if json.starts_with('[') && depth < DEEPEST {
        for value in value.parse::<Vec<Raw>>() {
            describe(value, short, depth + 1, text);
        }
    } else if value.is_set() && json != "null" {
        if !text.is_empty() {
            text.push('\n');
        }
        if !name.is_empty() {
            text.extend([name, ": "]);
        }
        text.push_str(&if json.starts_with('"') { value.parse::<Text>().0 } else { json.into() });
    }
}

/// An object's members in their order, which a map would lose.
#[derive(Default)]
pub(super) struct Members<'a>(pub(super) Vec<(Text<'a>, Raw<'a>)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
