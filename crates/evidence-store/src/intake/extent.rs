//! How much of each source a session had at an erasure. If the agent's session has to go on under a new
//! id, that much is left out.

use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle::Contents;
use evidence_digest::Sha256Digest;
use serde::{Deserialize, Serialize};

use super::Index;
use crate::error::Result;
use crate::layout::Layout;
use crate::{SessionId, context, files, writers};

/// Sources and keys are named by their digests.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extent {
    bytes: BTreeMap<Sha256Digest, u64>,
    keys: BTreeMap<Sha256Digest, BTreeSet<Sha256Digest>>,
}

impl Extent {
    pub(crate) fn save(layout: &Layout, id: SessionId, contents: &Contents) -> Result<()> {
        let mut extent = Self::default();
        let mut versions: Vec<_> = contents.writers().collect();
        versions.sort_by_key(|writer| writers::split(writer).1);
        for writer in versions {
            extent
                .bytes
                .insert(writers::digest(writers::split(writer).0), contents.recorded_bytes(writer));
        }
        for (source, keys) in Index::read(contents)?.0 {
            let keys = keys.values().map(|key| writers::digest(key)).collect();
            extent.keys.insert(writers::digest(&source), keys);
        }
        // An earlier erasure may know keys whose line of the index it took.
        let keys = Self::read(layout, id)?.unwrap_or_default().keys;
        extent.add(Self { keys, ..Self::default() });
        files::publish(&layout.extent(id), &context::json_line(&extent)?)
    }

    pub(crate) fn read(layout: &Layout, id: SessionId) -> Result<Option<Self>> {
        Ok(files::read(&layout.extent(id))?.and_then(|text| serde_json::from_slice(&text).ok()))
    }

    pub(crate) fn add(&mut self, later: Self) {
        self.bytes.extend(later.bytes);
        for (source, keys) in later.keys {
            self.keys.entry(source).or_default().extend(keys);
        }
    }

    pub(super) fn bytes(&self, source: &str) -> u64 {
        self.bytes.get(&writers::digest(source)).copied().unwrap_or(0)
    }

    pub(super) fn has_records(&self, source: &str) -> bool {
        self.keys.contains_key(&writers::digest(source))
    }

    pub(super) fn has_key(&self, source: &str, key: &str) -> bool {
        self.keys
            .get(&writers::digest(source))
            .is_some_and(|keys| keys.contains(&writers::digest(key)))
    }
}
