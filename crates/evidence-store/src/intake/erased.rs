//! Knows erased bytes again when an agent writes them anew, in a rewritten transcript or a changed record.
//!
//! Nothing is kept of those bytes, since even a salted hash gives a short secret away to whoever has the
//! salt. So they are known by their length, their place and what stands around them.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use evidence_bundle::{Contents, Entry};
use evidence_digest::Blake3Digest;
use memchr::memmem;

use crate::writers;

const MARK_BYTES: usize = "[withheld]".len();
/// How much is compared on each side of a gap.
const SIDE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Erased {
    /// Without a gap in the session, nothing is noted or found.
    is_needed: bool,
    shown: HashSet<Blake3Digest>,
    /// The sources and numbers of entries with gaps.
    places: BTreeSet<(String, u64)>,
    /// Of entries that are withheld whole.
    lengths: BTreeSet<usize>,
    /// For every other gap: the bytes before it, its length and the bytes after it.
    parts: BTreeSet<(Vec<u8>, usize, Vec<u8>)>,
}

impl Erased {
    pub(super) fn new(contents: Option<&Contents>) -> Self {
        Self { is_needed: contents.is_some_and(|it| it.gaps().next().is_some()), ..Self::default() }
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        if let Some(exact) = entry.exact() {
            return self.shown.extend(self.is_needed.then(|| Blake3Digest::of(exact)));
        }
        self.places.insert((writers::split(entry.writer()).0.to_owned(), entry.seq()));
        let (marked, gaps, length) = (entry.marked(), entry.gaps(), entry.recorded_bytes());
        // Where the stretch before this gap starts, as recorded and as marked.
        let (mut recorded, mut start) = (0, 0);
        for (index, gap) in gaps.iter().enumerate() {
            let before = &marked[start..][..(gap.offset - recorded) as usize];
            (recorded, start) = (gap.offset + gap.bytes, start + before.len() + MARK_BYTES);
            let end = gaps.get(index + 1).map_or(length, |next| next.offset);
            let after = &marked[start..][..SIDE_BYTES.min((end - recorded) as usize)];
            let before = &before[before.len().saturating_sub(SIDE_BYTES)..];
            if gap.bytes == length {
                self.lengths.insert(length as usize);
            } else {
                self.parts.insert((before.to_vec(), gap.bytes as usize, after.to_vec()));
            }
        }
    }

    pub(super) fn had_gap_at(&self, source: &str, seq: u64) -> bool {
        self.places.contains(&(source.to_owned(), seq))
    }

    /// What to withhold of `entry`. If it `replaces` one with a gap and no part is recognised, that is all.
    pub(super) fn find_in(&self, entry: &[u8], replaces: bool) -> Vec<Range<usize>> {
        if self.places.is_empty() || self.shown.contains(&Blake3Digest::of(entry)) {
            return Vec::new();
        }
        let parts = self.find_parts_in(entry);
        let is_whole = self.lengths.contains(&entry.len()) || (replaces && parts.is_empty());
        if is_whole { std::iter::once(0..entry.len()).collect() } else { parts }
    }

    pub(super) fn find_parts_in(&self, entry: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (before, length, after) in &self.parts {
            // A gap with nothing before it began its entry.
            let searched = if before.is_empty() { &[][..] } else { entry };
            let starts = memmem::find_iter(searched, before).map(|at| at + before.len());
            let is_followed = |gap: &Range<usize>| {
                entry.get(gap.end..).is_some_and(|rest| {
                    rest.starts_with(after) && rest.is_empty() == after.is_empty()
                })
            };
            found.extend(starts.map(|start| start..start + length).filter(is_followed));
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        found
    }
}
