//! Looks for one span in the ledger.

use std::ops::ControlFlow;

use super::joiner::Joiner;
use super::{OverLimit, Run};
use crate::{LedgerMiss, Record, Sha256Digest, Source, Span};

/// Why no more records are wanted.
enum Stop {
    OverLimit,
    DamagedRecord { seq: u64 },
}

impl Run<'_> {
    pub(super) fn search_ledger(
        &mut self,
        span: &Span,
    ) -> Result<Result<Vec<u8>, LedgerMiss>, OverLimit> {
        let seqs = span.range.seq_start..=span.range.seq_end;
        if seqs.is_empty() {
            return Ok(Err(LedgerMiss::Absent));
        }
        let mut joiner = Joiner::expecting(span.range.declared_bytes());
        let mut stop = None;
        let read = self.ledger.read_records(&span.range, &mut |record| {
            // A source may ignore the break, or give more than it was asked for.
            if stop.is_none() && seqs.contains(&record.seq) {
                stop = admit(record, &mut joiner, &mut self.bytes_left).err();
            }
            if stop.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let unreadable = self.note_failure(span, Source::LedgerScan, read);
        let joined = match stop {
            Some(Stop::OverLimit) => return Err(OverLimit),
            Some(Stop::DamagedRecord { seq }) => return Ok(Err(LedgerMiss::DamagedRecord { seq })),
            None => joiner.finish(),
        };
        Ok(match joined {
            // The digest shows the span to be whole, even if the source failed after giving it.
            Some(bytes) if Sha256Digest::of(&bytes) == span.digest => Ok(bytes),
            _ if unreadable => Err(LedgerMiss::Unreadable),
            Some(_) => Err(LedgerMiss::OtherBytes),
            None => Err(LedgerMiss::Absent),
        })
    }
}

fn admit(record: Record<'_>, joiner: &mut Joiner, bytes_left: &mut u64) -> Result<(), Stop> {
    let Record { seq, bytes, label } = record;
    if joiner.is_new(seq, bytes) {
        *bytes_left = bytes_left.checked_sub(bytes.len() as u64).ok_or(Stop::OverLimit)?;
        joiner.push(seq, bytes);
    }
    if label.allows(bytes) { Ok(()) } else { Err(Stop::DamagedRecord { seq }) }
}
