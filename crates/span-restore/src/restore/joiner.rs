//! Joins records in seq order, whatever order they come in, counting a repeated one once.

use std::collections::HashSet;

use evidence_digest::Sha256Hasher;

/// The declared length is only a claim, so no more than this is set aside on its word.
const MAX_RESERVED_BYTES: u64 = 4 << 20;

/// Half a SHA-256. A collision could drop a record and so fail the span's digest, never pass it.
type Fingerprint = [u8; 16];

fn fingerprint(seq: u64, bytes: &[u8]) -> Fingerprint {
    let digest = Sha256Hasher::new().update(&seq.to_le_bytes()).update(bytes).digest();
    std::array::from_fn(|index| digest.as_bytes()[index])
}

struct Piece {
    seq: u64,
    end: usize,
}

pub(super) struct Joiner {
    expected_bytes: usize,
    /// In order of arrival. `None` until the first record, since no records is not an empty span.
    bytes: Option<Vec<u8>>,
    /// Empty records get no piece, so that no number of them takes memory.
    pieces: Vec<Piece>,
    /// `None` while the seqs rise, when nothing can be a repeat and nothing needs sorting.
    seen: Option<HashSet<Fingerprint>>,
}

impl Joiner {
    pub(super) fn expecting(declared_bytes: u64) -> Self {
        let expected_bytes = declared_bytes.min(MAX_RESERVED_BYTES) as usize;
        Self { expected_bytes, bytes: None, pieces: Vec::new(), seen: None }
    }

    /// False if this was asked before about the same seq and bytes. A new record is to be pushed.
    pub(super) fn is_new(&mut self, seq: u64, bytes: &[u8]) -> bool {
        if bytes.is_empty() {
            return true;
        }
        if self.seen.is_none() && self.pieces.last().is_some_and(|last| seq <= last.seq) {
            let records = (0..self.pieces.len()).map(|index| self.record(index));
            self.seen = Some(records.map(|(seq, bytes)| fingerprint(seq, bytes)).collect());
        }
        self.seen.as_mut().is_none_or(|seen| seen.insert(fingerprint(seq, bytes)))
    }

    pub(super) fn push(&mut self, seq: u64, bytes: &[u8]) {
        let joined = self.bytes.get_or_insert_with(|| Vec::with_capacity(self.expected_bytes));
        if !bytes.is_empty() {
            joined.extend_from_slice(bytes);
            self.pieces.push(Piece { seq, end: joined.len() });
        }
    }

    /// The joined bytes, or `None` if there was no record.
    pub(super) fn finish(mut self) -> Option<Vec<u8>> {
        if self.seen.take().is_none() || self.pieces.is_sorted_by_key(|piece| piece.seq) {
            let mut joined = self.bytes?;
            joined.shrink_to_fit();
            return Some(joined);
        }
        let mut order: Vec<_> = (0..self.pieces.len()).collect();
        order.sort_by_key(|&index| self.pieces[index].seq);
        let mut joined = Vec::with_capacity(self.bytes.as_ref()?.len());
        for index in order {
            joined.extend_from_slice(self.record(index).1);
        }
        Some(joined)
    }

    fn record(&self, index: usize) -> (u64, &[u8]) {
        let start = index.checked_sub(1).map_or(0, |previous| self.pieces[previous].end);
        let Piece { seq, end } = self.pieces[index];
        (seq, &self.bytes.as_deref().unwrap_or_default()[start..end])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_records_take_no_memory_in_any_order() {
        let mut joiner = Joiner::expecting(0);
        for seq in (0..1000).chain((0..1000).rev()) {
            assert!(joiner.is_new(seq, b""));
            joiner.push(seq, b"");
        }
        assert_eq!((joiner.pieces.capacity(), &joiner.seen), (0, &None));
        assert_eq!(joiner.finish(), Some(Vec::new()));
    }
}
