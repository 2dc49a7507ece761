//! Pinning ranges of entries, so that their exact bytes can be asked for later.

use std::collections::BTreeMap;
use std::ops::{RangeBounds, RangeInclusive};
use std::path::{Component, Path, PathBuf};

use evidence_digest::Sha256Hasher;
use span_restore::{RestoreRequest, ShardFolder, Span, SpanRange};

use super::Session;
use crate::Writer;
use crate::error::{Error, ErrorKind, IoContext, Result};

impl Session {
    /// A restore request with a span for each of `ranges`. With `shards`, a copy of each is saved in that folder.
    ///
    /// The request's session is `<session id>/<writer>`, and its offsets count within the writer's joined entries.
    ///
    /// # Errors
    /// As for [`export`](Self::export), and if `shards` lies inside a sealed session or cannot be written.
    pub fn pin<R: RangeBounds<u64>>(
        &mut self,
        writer: &Writer,
        ranges: impl IntoIterator<Item = R>,
        shards: Option<&Path>,
    ) -> Result<RestoreRequest> {
        let ranges =
            ranges.into_iter().map(|seqs| self.select(writer, seqs)).collect::<Result<Vec<_>>>()?;
        if ranges.iter().any(RangeInclusive::is_empty) {
            return Err(Error::at(
                ErrorKind::InvalidInput,
                self.folder.shown(),
                format_args!("has no entry of {writer}"),
            ));
        }
        if let Some(shards) = shards.filter(|_| self.verdict.files.is_some())
            && resolve(shards)?.starts_with(self.folder.root())
        {
            return Err(Error::at(
                ErrorKind::InvalidInput,
                shards,
                "is inside the sealed session, which must not change",
            ));
        }
        let session_id = format!("{}/{writer}", self.checked.session_id);
        let offsets = self.offsets(writer, &ranges)?;
        let mut spans = Vec::new();
        for seqs in ranges {
            let shard =
                shards.map(|shards| ShardFolder::new(shards).writer(&session_id)).transpose();
            let mut shard = shard.map_err(Error::of_shards)?;
            let (mut hasher, mut bytes) =
                (Sha256Hasher::new(), offsets[seqs.start()]..offsets[seqs.start()]);
            for entry in self.selected(writer, seqs.clone()) {
                let entry = &entry?.bytes;
                bytes.end += entry.len() as u64;
                match &mut shard {
                    Some(shard) => shard.append(entry).map_err(Error::of_shards)?,
                    None => drop(hasher.update(entry)),
                }
            }
            let node_id = format!("{writer}:{}..{}", seqs.start(), seqs.end());
            spans.push(match shard {
                Some(shard) => shard.finish(node_id, seqs, bytes).map_err(Error::of_shards)?,
                None => Span::new(
                    node_id,
                    SpanRange::new(session_id.as_str(), seqs, bytes),
                    hasher.digest(),
                ),
            });
        }
        Ok(RestoreRequest::new(session_id, spans))
    }

    /// Where each range's first entry starts, from one pass.
    fn offsets(
        &self,
        writer: &Writer,
        ranges: &[RangeInclusive<u64>],
    ) -> Result<BTreeMap<u64, u64>> {
        let mut offsets: BTreeMap<_, _> = ranges.iter().map(|seqs| (*seqs.start(), 0)).collect();
        let (last, mut total) = (offsets.keys().next_back().copied().unwrap_or(0), 0);
        for entry in self.selected(writer, 1..=last) {
            let entry = entry?;
            offsets.entry(entry.seq).and_modify(|offset| *offset = total);
            total += entry.bytes.len() as u64;
        }
        Ok(offsets)
    }
}

/// The absolute path without links that `path` has, or will have once it is created.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).while_trying("resolve", path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
