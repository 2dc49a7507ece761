//! Looks for one span among the shards.

use std::ops::ControlFlow;

use crate::{Sha256Digest, Shard, ShardMiss, ShardSource, SourceError, Span};

/// What the shards of one range came to.
#[derive(Default)]
pub(super) struct ShardSearch {
    /// Hashed afresh, and no longer than the bytes left.
    pub(super) bytes: Option<Vec<u8>>,
    /// A shard with the pinned label was turned down.
    pub(super) damaged: bool,
    /// It was turned down unhashed, for its length.
    pub(super) too_long: bool,
    other_label: bool,
    unreadable: bool,
}

impl ShardSearch {
    pub(super) fn miss(&self) -> ShardMiss {
        if self.damaged {
            ShardMiss::Damaged
        } else if self.other_label {
            ShardMiss::OtherLabel
        } else if self.unreadable {
            ShardMiss::Unreadable
        } else {
            ShardMiss::Absent
        }
    }

    fn consider(&mut self, shard: Shard<'_>, pinned: Sha256Digest, max_bytes: u64) {
        match shard {
            Shard::Read { label, .. } | Shard::Unread { label } if label != Some(pinned) => {
                self.other_label = true;
            }
            Shard::Read { bytes, .. } if bytes.len() as u64 <= max_bytes => {
                if Sha256Digest::of(&bytes) == pinned {
                    self.bytes = Some(bytes.into_owned());
                } else {
                    self.damaged = true;
                }
            }
            // If the span then turns up elsewhere within the limit, this shard was not it.
            Shard::Read { .. } | Shard::Unread { .. } => {
                (self.too_long, self.damaged) = (true, true)
            }
            Shard::Damaged => self.damaged = true,
        }
    }
}

pub(super) fn search(
    shards: &dyn ShardSource,
    span: &Span,
    max_bytes: u64,
) -> (ShardSearch, Option<SourceError>) {
    let mut search = ShardSearch::default();
    let read = shards.read_shards(span, max_bytes, &mut |shard| {
        if search.bytes.is_none() {
            search.consider(shard, span.digest, max_bytes);
        }
        if search.bytes.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    (ShardSearch { unreadable: read.is_err(), ..search }, read.err())
}
