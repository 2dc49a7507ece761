//! The entries of one turn, before they are signed.

use std::collections::BTreeMap;
use std::ops::Range;

use evidence_bundle::{Contents, Draft, Writer};

use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::ledger::Extent;
use crate::{ErasedGap, writers};

pub(crate) struct Turn {
    pub(crate) draft: Draft,
    /// What is withheld from the start, because it was erased before.
    pub(crate) gaps: Vec<ErasedGap>,
    /// The agent's entries, and their bytes.
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
    pub(crate) starts_version: bool,
    /// Takes in whatever the agent wrote anew of what was erased.
    pub(crate) extent: Extent,
    earlier: Option<Contents>,
    counts: BTreeMap<Writer, u64>,
}

impl Turn {
    pub(crate) fn new(layout: &Layout, earlier: Option<&Contents>) -> Self {
        let (gaps, entries, bytes, starts_version, extent, counts) = Default::default();
        let (draft, earlier) = (Draft::new(&layout.0), earlier.cloned());
        Self { draft, gaps, entries, bytes, starts_version, extent, earlier, counts }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.draft.is_empty()
    }

    pub(super) fn goes_on(&self) -> bool {
        self.earlier.is_some()
    }

    pub(super) fn next_seq(&mut self, writer: &Writer) -> u64 {
        let earlier = || self.earlier.as_ref().map_or(0, |it| it.entry_count(writer));
        *self.counts.entry(writer.clone()).or_insert_with(earlier) + 1
    }

    /// `withheld` is sorted, and no two of its ranges touch.
    pub(crate) fn push(
        &mut self,
        writer: &Writer,
        entry: &[u8],
        withheld: &[Range<usize>],
    ) -> Result<()> {
        let seq = self.next_seq(writer);
        self.draft.push_withholding(writer, entry, withheld).map_err(Error::of_bundle)?;
        self.counts.insert(writer.clone(), seq);
        self.gaps.extend(withheld.iter().map(|range| ErasedGap {
            writer: writers::digest(writer.as_str()),
            seq,
            offset: range.start as u64,
            bytes: range.len() as u64,
        }));
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + entry.len() as u64);
        Ok(())
    }

    /// For a line that we write ourselves.
    pub(crate) fn push_own(&mut self, writer: &str, line: &[u8]) -> Result<()> {
        self.draft.push(&writers::named(writer, 1)?, line).map_err(Error::of_bundle)
    }
}
