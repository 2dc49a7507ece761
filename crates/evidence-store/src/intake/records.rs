//! Sources that are rewritten by design. A record is kept when it differs from the last with its key.

use std::collections::{BTreeMap, HashMap};

use agent_homes::Source;
use evidence_bundle::{Contents, Entry, MAX_ENTRY_BYTES};
use evidence_digest::Blake3Digest;
use serde::{Deserialize, Serialize};

use super::{Erased, Extent, Suspicion, Turn};
use crate::error::{Error, Result};
use crate::{context, writers};

/// Keeps a line of the index well below the limit of an entry.
const KEYS_IN_A_LINE: usize = 10_000;

/// A line of the writer `index`: the keys of a writer's entries, from number `first` on.
#[derive(Serialize, Deserialize)]
struct IndexLine {
    writer: String,
    first: u64,
    keys: Vec<String>,
}

/// By entry number.
pub(super) type Keys = HashMap<u64, String>;

#[derive(Default)]
pub(super) struct Index(pub(super) BTreeMap<String, Keys>);

impl Index {
    pub(super) fn read(contents: &Contents) -> Result<Self> {
        let mut index = Self::default();
        for entry in contents.entries_of(&writers::named(writers::INDEX, 1)?) {
            // A line that was erased leaves its entries without keys.
            if let Ok(line) =
                serde_json::from_slice::<IndexLine>(&entry.map_err(Error::of_bundle)?.marked())
            {
                let numbers = line.first..=u64::MAX;
                index.0.entry(line.writer).or_default().extend(numbers.zip(line.keys));
            }
        }
        Ok(index)
    }
}

/// Enough of an entry to know it again.
enum Known {
    Exact(Blake3Digest),
    WithGaps(Entry),
}

impl Known {
    fn is(&self, bytes: &[u8], digest: Blake3Digest) -> bool {
        match self {
            Self::Exact(known) => *known == digest,
            Self::WithGaps(entry) => entry.matches(bytes),
        }
    }
}

pub(super) struct Kept {
    keys: Keys,
    last: HashMap<String, Known>,
    /// By length.
    keyless: HashMap<u64, Vec<Known>>,
}

impl Kept {
    pub(super) fn new(keys: Keys) -> Self {
        Self { keys, last: HashMap::new(), keyless: HashMap::new() }
    }

    pub(super) fn note(&mut self, entry: Entry) {
        let (key, length) = (self.keys.remove(&entry.seq()), entry.recorded_bytes());
        let known = entry
            .exact()
            .map(Blake3Digest::of)
            .map_or_else(|| Known::WithGaps(entry), Known::Exact);
        match key {
            Some(key) => drop(self.last.insert(key, known)),
            None => self.keyless.entry(length).or_default().push(known),
        }
    }

    fn has(&self, key: &str, bytes: &[u8]) -> bool {
        let digest = Blake3Digest::of(bytes);
        let keyless = || self.keyless.get(&(bytes.len() as u64)).into_iter().flatten();
        match self.last.get(key) {
            Some(last) => last.is(bytes, digest),
            None => keyless().any(|known| known.is(bytes, digest)),
        }
    }

    pub(super) fn gather(
        self,
        source: &Source,
        turn: &mut Turn,
        erased: &Erased,
        extent: &Extent,
    ) -> Result<()> {
        let writer = writers::named(source.name(), 1)?;
        let (first, mut keys) = (turn.next_seq(&writer), Vec::new());
        for record in source.records().map_err(Error::of_homes)? {
            let key_of = |part| {
                if part == 0 { record.key.clone() } else { format!("{}#{part}", record.key) }
            };
            let parts = || (0..).map(key_of).zip(record.bytes.chunks(MAX_ENTRY_BYTES));
            if extent.has_key(source.name(), &record.key)
                || parts().all(|(key, bytes)| self.has(&key, bytes))
            {
                continue;
            }
            for (key, bytes) in parts() {
                let replaces = matches!(self.last.get(&key), Some(Known::WithGaps(_)));
                let suspicion = if replaces { Suspicion::ReplacesGap } else { Suspicion::New };
                let withheld = erased.find_in(bytes, suspicion);
                if !withheld.is_empty() {
                    turn.extent.add_key(source.name(), &record.key);
                }
                turn.push(&writer, bytes, &withheld)?;
                keys.push(key);
            }
        }
        for (keys, first) in keys.chunks(KEYS_IN_A_LINE).zip((first..).step_by(KEYS_IN_A_LINE)) {
            let line = IndexLine { writer: writer.to_string(), first, keys: keys.to_vec() };
            turn.push_own(writers::INDEX, &context::json_line(&line)?)?;
        }
        Ok(())
    }
}
