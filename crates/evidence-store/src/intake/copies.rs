//! Finds the other places in which a session holds an entry that is being erased.

use std::collections::{BTreeMap, HashMap, HashSet};

use evidence_bundle::{Contents, Entry, Withheld, Withholding, Writer};
use evidence_digest::Blake3Digest;

use super::Index;
use crate::error::{Error, Result};

/// Withholds `what`. An entry that it names also goes from the versions of a rewritten transcript, and a
/// record with all its versions. A secret needs none of that, since it is looked for everywhere.
pub(crate) fn withhold_with_copies(
    contents: &mut Contents,
    what: &Withholding,
) -> Result<Withheld> {
    let before = contents.clone();
    let mut withheld = contents.withhold(what).map_err(Error::of_bundle)?;
    let mut named: HashSet<_> = withheld.gaps.iter().map(|gap| (&gap.writer, gap.seq)).collect();
    for (writer, found) in &withheld.secrets {
        named.remove(&(writer, found.record));
    }
    if named.is_empty() {
        return Ok(withheld);
    }
    let index = Index::read(&before)?;
    let key_of = |entry: &Entry| {
        index
            .0
            .get_key_value(entry.writer().as_str())
            .and_then(|(source, keys)| Some((source, keys.get(&entry.seq())?)))
    };
    let (mut keys, mut holders) = (HashSet::new(), HashMap::new());
    for entry in before.entries() {
        let entry = entry.map_err(Error::of_bundle)?;
        if named.contains(&(entry.writer(), entry.seq())) {
            keys.extend(key_of(&entry));
            holders.insert(Blake3Digest::of(&entry.marked()), entry.writer().clone());
        }
    }
    let mut copies = BTreeMap::<Writer, Vec<u64>>::new();
    for entry in before.entries() {
        let entry = entry.map_err(Error::of_bundle)?;
        let holder = holders.get(&Blake3Digest::of(&entry.marked()));
        if holder.is_some_and(|holder| holder != entry.writer())
            || key_of(&entry).is_some_and(|key| keys.contains(&key))
        {
            copies.entry(entry.writer().clone()).or_default().push(entry.seq());
        }
    }
    let mut more = Withholding::new();
    for (writer, seqs) in copies {
        for run in seqs.chunk_by(|seq, next| seq + 1 == *next) {
            more = more.entries(writer.clone(), run[0]..=run[run.len() - 1]);
        }
    }
    withheld.gaps.extend(contents.withhold(&more).map_err(Error::of_bundle)?.gaps);
    withheld.gaps.sort_by(|a, b| (&a.writer, a.seq, a.offset).cmp(&(&b.writer, b.seq, b.offset)));
    Ok(withheld)
}
