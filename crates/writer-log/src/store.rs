//! For keeping a log in a database of your own: implement [`Store`] and call [`Log::new`](crate::Log::new).
//!
//! Hashing, verifying and the tree are written once, above this.

use std::ops::ControlFlow;

use evidence_digest::Sha256Digest;

use crate::error::Result;
pub use crate::merkle::NodeId;
pub use crate::row::{Cell, LastRow, NewRow, StoredRow};
use crate::{ChainId, ChainSummary, Error, ErrorKind};

/// A database that can hold a [`Log`](crate::Log). It stores and fetches; it hashes nothing.
///
/// The log makes every call inside a transaction, except [`create_schema`](Self::create_schema) and
/// the two that close. Transactions do not nest. After any error inside
/// one, the log ends it with [`end_read`](Self::end_read) or [`rollback`](Self::rollback); after a failed
/// `begin_*` or `commit`, the store must itself be left with none open.
///
/// Nothing here updates or deletes, so a role that may only insert and read is enough.
pub trait Store {
    /// Creates whatever tables are missing. It can be repeated, also by several processes at once.
    fn create_schema(&mut self) -> Result<()>;

    /// Starts a transaction that sees one snapshot and writes nothing.
    fn begin_read(&mut self) -> Result<()>;

    /// Ends it. [`ErrorKind::Changed`] makes the log discard what it read and try again.
    fn end_read(&mut self) -> Result<()>;

    /// Starts a transaction once no other writer is in any of `chains`, which are sorted and distinct.
    /// Reads within it see all that was committed to those chains before.
    fn begin_write(&mut self, chains: &[&ChainId]) -> Result<()>;

    /// Makes the write transaction durable. If it is unknown whether that happened, the error is
    /// [`ErrorKind::OutcomeUnknown`].
    fn commit(&mut self) -> Result<()>;

    /// After [`ErrorKind::OutcomeUnknown`], and outside a transaction: waits until that commit has ended, and
    /// tells whether its rows were stored. Equal rows of another writer must not count. It can be repeated.
    fn commit_went_through(&mut self) -> Result<bool> {
        Err(Error::new(ErrorKind::OutcomeUnknown, "this store cannot tell what became of a commit"))
    }

    /// Abandons the write transaction.
    fn rollback(&mut self) -> Result<()>;

    /// The chain's last row in `seq` order, without fetching its payload.
    fn last_row(&mut self, chain: &ChainId) -> Result<Option<LastRow>>;

    /// Inserts all of `rows`, which follow the chain's last row. A `seq` that is taken is an error.
    fn insert(&mut self, chain: &ChainId, rows: &[NewRow<'_>]) -> Result<()>;

    /// Shows `visit` the chain's rows in `seq` order, until it breaks or has seen `limit` of them.
    ///
    /// With `after`, rows start past that `seq`. Without, they start at the very first, even if its `seq`
    /// is 0 or less. Both numbers fit an `i64`. Memory must not grow with `limit`.
    fn scan(
        &mut self,
        chain: &ChainId,
        after: Option<u64>,
        limit: u64,
        visit: &mut dyn FnMut(StoredRow<'_>) -> ControlFlow<()>,
    ) -> Result<()>;

    /// Every name that has rows, in any order. Every row of the table is counted in exactly one.
    fn chains(&mut self) -> Result<Vec<ChainSummary>>;

    /// The cached hash of each of `ids`, in their order. A cache that is absent holds nothing.
    fn nodes(&mut self, chain: &ChainId, ids: &[NodeId]) -> Result<Vec<Option<Sha256Digest>>>;

    /// Caches tree hashes. A rebuild puts a node again, and the latest hash wins: an insert-only store
    /// numbers its rows and reads the highest.
    fn put_nodes(&mut self, chain: &ChainId, nodes: &[(NodeId, Sha256Digest)]) -> Result<()>;

    /// The checkpoint that was put last for the chain.
    fn last_checkpoint(&mut self, chain: &ChainId) -> Result<Option<StoredCheckpoint>>;

    /// Shows `visit` every checkpoint of `chain`, or with `None` of every chain, also one that has no rows.
    /// A chain's come in the order in which they were put.
    ///
    /// The default knows only the last checkpoint of chains that have rows, so it misses a deleted chain.
    fn checkpoints(
        &mut self,
        chain: Option<&ChainId>,
        visit: &mut dyn FnMut(&ChainId, StoredCheckpoint),
    ) -> Result<()> {
        let chains = match chain {
            Some(chain) => vec![chain.clone()],
            None => self.chains()?.into_iter().flat_map(|summary| summary.chain).collect(),
        };
        for chain in &chains {
            if let Some(last) = self.last_checkpoint(chain)? {
                visit(chain, last);
            }
        }
        Ok(())
    }

    /// Adds a checkpoint after the chain's others.
    fn put_checkpoint(&mut self, chain: &ChainId, checkpoint: &StoredCheckpoint) -> Result<()>;

    /// Fails with [`ErrorKind::Damaged`] if some other way of reading could find more than `rows` rows in
    /// the chain, for instance because an index was edited. A server that guards its own files needs none.
    fn check_storage(&mut self, chain: &ChainId, rows: u64) -> Result<()> {
        let _ = (chain, rows);
        Ok(())
    }

    /// Another connection, through which a second thread can scan at least the rows that this one's
    /// transaction sees. Without one, verification runs on one thread.
    fn reader(&mut self) -> Option<Box<dyn Store + Send>> {
        None
    }

    /// See [`Log::close`](crate::Log::close). The store is dropped next.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }

    /// See [`Log::close_to_single_file`](crate::Log::close_to_single_file). The store is dropped next.
    fn close_to_single_file(&mut self) -> Result<()> {
        Err(Error::new(ErrorKind::InvalidInput, "this log is not in a file of its own"))
    }
}

/// A checkpoint as a [`Store`] keeps it. The store need not understand either field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredCheckpoint {
    /// The checkpoint's file.
    pub note: Vec<u8>,
    /// The `content_hash` of the last entry that it covers, or nothing. It tells when the cache is stale.
    pub head: Vec<u8>,
}
