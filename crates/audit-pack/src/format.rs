//! The JSON of a pack and of a session manifest.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::contents::{Contents, Entry, Summary};
use crate::error::{Cause, JsonFault};
use crate::text;

const SCHEMA_VERSION: u64 = 1;
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const MAX_PACK_BYTES: u64 = 1 << 30;
pub(crate) const MAX_MANIFEST_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
struct Versioned {
    schema_version: u64,
}

/// The fields are in the order in which they are written.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPack<'a> {
    schema_version: u64,
    session_id: String,
    generated_at: String,
    status: String,
    turn_count: u64,
    event_count: u64,
    #[serde(deserialize_with = "objects")]
    entries: Cow<'a, [Entry]>,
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

fn objects<'de, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'a, [Entry]>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Object(entry)| entry).collect())
}

fn object<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, JsonFault> {
    Ok(serde_json::from_str::<Object<T>>(text::decode(bytes)?)?.0)
}

pub(crate) fn check_size(what: &'static str, size: u64, limit: u64) -> Result<(), Cause> {
    if size > limit { Err(Cause::TooLarge { what, size, limit }) } else { Ok(()) }
}

pub(crate) fn parse_manifest(bytes: &[u8]) -> Result<Summary, JsonFault> {
    let StoredManifest { session_id, status, turn_count, event_count, .. } = object(bytes)?;
    Ok(Summary { session_id, status, turn_count, event_count })
}

pub(crate) fn parse_pack(bytes: &[u8]) -> Result<Contents, Cause> {
    check_size("pack", bytes.len() as u64, MAX_PACK_BYTES)?;
    // Another version may have another shape, and is then still not a malformed pack.
    let stored: StoredPack<'_> = object(bytes).map_err(|fault| match object(bytes) {
        Ok(Versioned { schema_version }) if schema_version != SCHEMA_VERSION => {
            Cause::UnsupportedVersion(schema_version)
        }
        _ => Cause::InvalidPack(fault),
    })?;
    stored.check()
}

/// The one spelling of a pack that is written.
pub(crate) fn print_pack(contents: &Contents) -> Result<Vec<u8>, Cause> {
    let bytes = serde_json::to_vec_pretty(&StoredPack::from(contents));
    let bytes = bytes.map_err(|error| Cause::InvalidPack(error.into()))?;
    check_size("pack", bytes.len() as u64, MAX_PACK_BYTES).map(|()| bytes)
}

impl StoredPack<'_> {
    pub(crate) fn check(self) -> Result<Contents, Cause> {
        if self.schema_version != SCHEMA_VERSION {
            return Err(Cause::UnsupportedVersion(self.schema_version));
        }
        let Self { session_id, generated_at, status, turn_count, event_count, entries, .. } = self;
        let mut entries = entries.into_owned();
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        if let Some([twice, _]) = entries.array_windows().find(|[a, b]| a.path == b.path) {
            return Err(Cause::ListedTwice(text::ends(twice.path.as_str())));
        }
        let summary = Summary { session_id, status, turn_count, event_count };
        Ok(Contents { summary, generated_at, entries })
    }
}

impl<'a> From<&'a Contents> for StoredPack<'a> {
    fn from(contents: &'a Contents) -> Self {
        let Summary { session_id, status, turn_count, event_count } = contents.summary.clone();
        let (generated_at, entries) = (contents.generated_at.clone(), contents.entries[..].into());
        let schema_version = SCHEMA_VERSION;
        Self { schema_version, session_id, generated_at, status, turn_count, event_count, entries }
    }
}
