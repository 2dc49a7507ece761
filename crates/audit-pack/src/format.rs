//! The JSON of a pack and of a session manifest.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use evidence_digest::Sha256Digest;
use serde::de::{MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer};

use crate::error::Cause;
use crate::pack::{Contents, Entry, Summary};
use crate::path::EntryPath;
use crate::text::{self, NotText};

const SCHEMA_VERSION: u64 = 1;
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const MAX_PACK_BYTES: u64 = 1 << 30;
pub(crate) const MAX_MANIFEST_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum JsonFault {
    #[error("{0}")]
    NotText(#[from] NotText),
    #[error("{}", text::excerpt(&.0.to_string()))]
    Json(#[from] serde_json::Error),
}

#[derive(Deserialize)]
struct Versioned {
    schema_version: u64,
}

#[derive(Deserialize)]
struct StoredPack {
    schema_version: u64,
    session_id: String,
    generated_at: String,
    status: String,
    turn_count: u64,
    event_count: u64,
    entries: Vec<Object<StoredEntry>>,
}

#[derive(Deserialize)]
struct StoredEntry {
    path: String,
    bytes: u64,
    sha256: Sha256Digest,
}

#[derive(Deserialize)]
struct StoredManifest {
    session_id: String,
    status: String,
    #[serde(rename = "updated_at")]
    _updated_at: String,
    turn_count: u64,
    event_count: u64,
}

/// A struct that must be spelled as an object. Left alone, serde also takes an array of its values.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OnlyMap<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for OnlyMap<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_map(OnlyMap(PhantomData)).map(Object)
    }
}

fn object<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, JsonFault> {
    Ok(serde_json::from_str::<Object<T>>(text::decode(bytes)?)?.0)
}

pub(crate) fn check_pack_size(size: u64) -> Result<(), Cause> {
    if size > MAX_PACK_BYTES {
        return Err(Cause::TooLarge { what: "pack", size, limit: MAX_PACK_BYTES });
    }
    Ok(())
}

pub(crate) fn parse_manifest(bytes: &[u8]) -> Result<Summary, JsonFault> {
    let StoredManifest { session_id, status, turn_count, event_count, .. } = object(bytes)?;
    Ok(Summary { session_id, status, turn_count, event_count })
}

pub(crate) fn parse_pack(bytes: &[u8]) -> Result<Contents, Cause> {
    check_pack_size(bytes.len() as u64)?;
    // Another version may have another shape, and is then still not a malformed pack.
    let stored: StoredPack = object(bytes).map_err(|fault| match object(bytes) {
        Ok(Versioned { schema_version }) if schema_version != SCHEMA_VERSION => {
            Cause::UnsupportedVersion(schema_version)
        }
        _ => Cause::InvalidPack(fault),
    })?;
    if stored.schema_version != SCHEMA_VERSION {
        return Err(Cause::UnsupportedVersion(stored.schema_version));
    }
    let entry = |Object(StoredEntry { path, bytes, sha256 })| match EntryPath::new(path) {
        Ok(path) => Ok(Entry { path, bytes, sha256 }),
        Err((path, fault)) => Err(Cause::EntryPath { path, fault }),
    };
    let mut entries = stored.entries.into_iter().map(entry).collect::<Result<Vec<_>, _>>()?;
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    if let Some([twice, _]) = entries.array_windows().find(|[a, b]| a.path == b.path) {
        return Err(Cause::ListedTwice(twice.path.as_str().to_owned()));
    }
    let StoredPack { session_id, generated_at, status, turn_count, event_count, .. } = stored;
    let summary = Summary { session_id, status, turn_count, event_count };
    Ok(Contents { summary, generated_at, entries })
}

/// The one spelling of a pack that is written.
pub(crate) fn print_pack(contents: &Contents) -> Vec<u8> {
    // The layout around one entry takes 128 bytes, and its size at most 20.
    let room: usize = contents.entries.iter().map(|entry| entry.path.as_str().len() + 148).sum();
    let mut text = String::with_capacity(room + 512);
    // Neither a `String` nor these values can fail to format.
    let _ = write_pack(&mut text, contents);
    text.into_bytes()
}

fn write_pack(out: &mut impl fmt::Write, contents: &Contents) -> fmt::Result {
    let Contents { summary, generated_at, entries } = contents;
    writeln!(out, "{{\n  \"schema_version\": {SCHEMA_VERSION},")?;
    writeln!(out, "  \"session_id\": \"{}\",", escaped(&summary.session_id))?;
    writeln!(out, "  \"generated_at\": \"{}\",", escaped(generated_at))?;
    writeln!(out, "  \"status\": \"{}\",", escaped(&summary.status))?;
    writeln!(out, "  \"turn_count\": {},", summary.turn_count)?;
    writeln!(out, "  \"event_count\": {},", summary.event_count)?;
    out.write_str("  \"entries\": [")?;
    for (index, Entry { path, bytes, sha256 }) in entries.iter().enumerate() {
        out.write_str(if index == 0 { "\n    {\n" } else { ",\n    {\n" })?;
        writeln!(out, "      \"path\": \"{}\",", escaped(path.as_str()))?;
        write!(out, "      \"bytes\": {bytes},\n      \"sha256\": \"{sha256}\"\n    }}")?;
    }
    out.write_str(if entries.is_empty() { "]\n}" } else { "\n  ]\n}" })
}

/// What goes between the quotes of a JSON string.
fn escaped(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        return text.into();
    }
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned().into()
}
