//! Knows erased bytes again when an agent writes them anew, in a rewritten transcript or a changed record.
//!
//! Nothing is kept of those bytes, since even a salted hash gives a short secret away to whoever has the
//! salt. So they are known by their length, together with their place, what stands around them, or their
//! being a credential.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use evidence_bundle::{Contents, Entry, Scanner};
use evidence_digest::Blake3Digest;
use memchr::memmem;

use crate::writers;

const MARK_BYTES: usize = "[withheld]".len();
/// How much is compared on each side of a gap.
const SIDE_BYTES: usize = 16;

/// How likely an entry is to be one that was erased. The wrong guess costs a secret or an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Suspicion {
    /// It may only quote an erased part.
    New,
    /// It is among entries that the agent wrote over again.
    Restated,
    /// It stands where one with a gap stood. If no part of it is recognised, all of it goes.
    ReplacesGap,
}

#[derive(Default)]
pub(super) struct Erased {
    scanner: Scanner,
    /// By source. Without a gap in the session it is empty, and nothing is noted or found.
    longest: BTreeMap<String, u64>,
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
        let mut erased = Self::default();
        let Some(contents) = contents else { return erased };
        for writer in contents.gaps().map(|gap| gap.writer).collect::<BTreeSet<_>>() {
            let longest = erased.longest.entry(writers::split(&writer).0.to_owned()).or_default();
            *longest = contents.entry_count(&writer).max(*longest);
        }
        erased
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        if let Some(exact) = entry.exact() {
            return self.shown.extend((!self.longest.is_empty()).then(|| Blake3Digest::of(exact)));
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

    /// How many entries the longest version of `source` has, of those with a gap.
    pub(super) fn longest_with_gap(&self, source: &str) -> u64 {
        self.longest.get(source).copied().unwrap_or(0)
    }

    /// What to withhold of `entry`.
    pub(super) fn find_in(&self, entry: &[u8], suspicion: Suspicion) -> Vec<Range<usize>> {
        if self.places.is_empty() || self.shown.contains(&Blake3Digest::of(entry)) {
            return Vec::new();
        }
        let parts = self.find_parts_in(entry, suspicion);
        let is_whole = (suspicion != Suspicion::New && self.lengths.contains(&entry.len()))
            || (suspicion == Suspicion::ReplacesGap && parts.is_empty());
        if is_whole { std::iter::once(0..entry.len()).collect() } else { parts }
    }

    fn find_parts_in(&self, entry: &[u8], suspicion: Suspicion) -> Vec<Range<usize>> {
        if self.parts.is_empty() {
            return Vec::new();
        }
        let mut found: Vec<_> = self.scanner.find(entry).into_iter().map(|it| it.range).collect();
        found.retain(|range| self.parts.iter().any(|(_, length, _)| *length == range.len()));
        for (before, length, after) in &self.parts {
            // So little around it would match much that is new.
            if suspicion == Suspicion::New && before.len() + after.len() < SIDE_BYTES {
                continue;
            }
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
