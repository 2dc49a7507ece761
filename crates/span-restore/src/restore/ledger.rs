//! Looks for one span in the ledger.

use std::ops::ControlFlow;

use super::joiner::Joiner;
use crate::{LedgerMiss, LedgerSource, Record, Sha256Digest, SourceError, Span};

/// The sources hold more for this request than the byte limit allows.
pub(super) struct OverLimit;

type Found = Result<Result<Vec<u8>, LedgerMiss>, OverLimit>;

/// Why no more records are wanted.
enum Stop {
    OverLimit,
    DamagedRecord { seq: u64 },
}

pub(super) fn search(
    ledger: &dyn LedgerSource,
    span: &Span,
    bytes_left: &mut u64,
) -> (Found, Option<SourceError>) {
    let seqs = span.range.seq_start..=span.range.seq_end;
    if seqs.is_empty() {
        return (Ok(Err(LedgerMiss::Absent)), None);
    }
    let mut joiner = Joiner::expecting(span.range.declared_bytes());
    let mut stop = None;
    let read = ledger.read_records(&span.range, &mut |record| {
        // A source may ignore the break, or give more than it was asked for.
        if stop.is_none() && seqs.contains(&record.seq) {
            stop = admit(record, &mut joiner, bytes_left).err();
        }
        if stop.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let found = match stop {
        Some(Stop::OverLimit) => Err(OverLimit),
        Some(Stop::DamagedRecord { seq }) => Ok(Err(LedgerMiss::DamagedRecord { seq })),
        None => Ok(match joiner.finish() {
            // The digest shows the span to be whole, even if the source failed after giving it.
            Some(bytes) if Sha256Digest::of(&bytes) == span.digest => Ok(bytes),
            _ if read.is_err() => Err(LedgerMiss::Unreadable),
            Some(_) => Err(LedgerMiss::OtherBytes),
            None => Err(LedgerMiss::Absent),
        }),
    };
    (found, read.err())
}

fn admit(record: Record<'_>, joiner: &mut Joiner, bytes_left: &mut u64) -> Result<(), Stop> {
    let Record { seq, bytes, label } = record;
    if joiner.is_new(seq, bytes) {
        *bytes_left = bytes_left.checked_sub(bytes.len() as u64).ok_or(Stop::OverLimit)?;
        joiner.push(seq, bytes);
    }
    if label.allows(bytes) { Ok(()) } else { Err(Stop::DamagedRecord { seq }) }
}
