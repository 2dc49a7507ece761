//! A store written with the public API alone. It counts what it is asked for, which shows what calls cost.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use writer_log::store::{Cell, LastRow, NewRow, NodeId, Store, StoredCheckpoint, StoredRow};
use writer_log::{
    Blake3Digest, ChainId, ChainSummary, Error, LeafHash, Log, Sha256Digest, VerifyOptions,
};

use crate::support::*;

type Outcome<T = ()> = Result<T, Error>;

#[derive(Default)]
struct Reads {
    rows: AtomicUsize,
    nodes: AtomicUsize,
    connections: AtomicUsize,
}

/// Holds [`chain`] and no other, for one thread, so its transactions have nothing to do.
#[derive(Default)]
struct Memory {
    rows: Vec<(Option<Blake3Digest>, Blake3Digest, Vec<u8>)>,
    nodes: HashMap<NodeId, Sha256Digest>,
    checkpoint: Option<StoredCheckpoint>,
    reads: Arc<Reads>,
    /// Added to the last row's `seq`, as damage might.
    overstated: i64,
}

impl Store for Memory {
    fn create_schema(&mut self) -> Outcome {
        Ok(())
    }

    fn begin_read(&mut self) -> Outcome {
        Ok(())
    }

    fn end_read(&mut self) -> Outcome {
        Ok(())
    }

    fn begin_write(&mut self, _: &[&ChainId]) -> Outcome {
        Ok(())
    }

    fn commit(&mut self) -> Outcome {
        Ok(())
    }

    fn rollback(&mut self) -> Outcome {
        unreachable!("nothing here fails")
    }

    fn last_row(&mut self, _: &ChainId) -> Outcome<Option<LastRow>> {
        let seq = Some(self.rows.len() as i64 + self.overstated);
        Ok(self.rows.last().map(|row| LastRow { seq, content_hash: Some(row.1) }))
    }

    fn insert(&mut self, _: &ChainId, rows: &[NewRow<'_>]) -> Outcome {
        self.rows
            .extend(rows.iter().map(|row| (row.prev_hash, row.content_hash, row.payload.into())));
        Ok(())
    }

    fn scan(
        &mut self,
        _: &ChainId,
        after: Option<u64>,
        limit: u64,
        visit: &mut dyn FnMut(StoredRow<'_>) -> ControlFlow<()>,
    ) -> Outcome {
        let after = after.unwrap_or(0);
        let mut rows = (after as i64 + 1..).zip(&self.rows[after as usize..]).take(limit as usize);
        let _ = rows.try_for_each(|(seq, (prev_hash, content_hash, payload))| {
            self.reads.rows.fetch_add(1, Relaxed);
            visit(StoredRow {
                seq: Some(seq),
                prev_hash: prev_hash.as_ref().map_or(Cell::Null, |h| Cell::Bytes(h.as_bytes())),
                content_hash: Cell::Bytes(content_hash.as_bytes()),
                payload: Cell::Bytes(payload),
            })
        });
        Ok(())
    }

    fn chains(&mut self) -> Outcome<Vec<ChainSummary>> {
        Ok(vec![ChainSummary::new(Cell::Text(b"s"), Cell::Text(b"w"), self.rows.len() as u64)])
    }

    fn nodes(&mut self, _: &ChainId, ids: &[NodeId]) -> Outcome<Vec<Option<Sha256Digest>>> {
        self.reads.nodes.fetch_add(ids.len(), Relaxed);
        Ok(ids.iter().map(|id| self.nodes.get(id).copied()).collect())
    }

    fn put_nodes(&mut self, _: &ChainId, nodes: &[(NodeId, Sha256Digest)]) -> Outcome {
        self.nodes.extend(nodes.iter().copied());
        Ok(())
    }

    fn last_checkpoint(&mut self, _: &ChainId) -> Outcome<Option<StoredCheckpoint>> {
        Ok(self.checkpoint.clone())
    }

    fn put_checkpoint(&mut self, _: &ChainId, checkpoint: &StoredCheckpoint) -> Outcome {
        self.checkpoint = Some(checkpoint.clone());
        Ok(())
    }

    fn reader(&mut self) -> Option<Box<dyn Store + Send>> {
        self.reads.connections.fetch_add(1, Relaxed);
        None
    }
}

/// Otherwise a log of many small, failing chains pays for a connection and a thread for each.
#[test]
fn a_short_chain_that_claims_to_be_long_gets_no_second_connection() {
    let rows = vec![(None, Blake3Digest::of(b"other"), Vec::new())];
    let store = Memory { rows, overstated: 100_000, ..Memory::default() };
    let reads = Arc::clone(&store.reads);
    assert!(!Log::new(store).verify_all(&VerifyOptions::new().threads(4)).unwrap().is_verified());
    assert_eq!(reads.connections.load(Relaxed), 0);
}

#[test]
fn proofs_and_checkpoints_read_little_and_verification_reads_no_cache() {
    let store = Memory::default();
    let reads = Arc::clone(&store.reads);
    let spent = || (reads.rows.swap(0, Relaxed), reads.nodes.swap(0, Relaxed));
    let (mut log, signer) = (Log::new(store), signer());
    // One short of a power of two has the most subtrees: 13.
    fill(&mut log, 8190);
    assert_eq!(spent(), (0, 0));
    sign(&mut log);
    assert_eq!(spent(), (8190, 0));

    log.append(&chain(), "entry 8191").unwrap();
    let note = sign(&mut log);
    assert_eq!(note.unverified(), &plain_checkpoint(8191));
    assert!(matches!(spent(), (1..=18, 1..=13)));

    for seq in [1, 17, 4096, 4097, 8191] {
        let proof = log.prove_inclusion(&chain(), PREFIX, seq, &note).unwrap();
        let entry = LeafHash::of(format!("entry {seq}").as_bytes());
        proof.check(signer.verifier(), &origin(), entry).unwrap();
        assert!(matches!(spent(), (1..=32, 1..=26)));
        let old = plain_checkpoint(seq);
        let proof = log.prove_consistency(&chain(), PREFIX, &old, &note).unwrap();
        proof.check(signer.verifier(), &old).unwrap();
        assert!(matches!(spent(), (1..=32, 1..=52)));
    }

    assert!(against(&mut log, &[plain_checkpoint(8191)]).is_verified());
    assert_eq!(spent(), (8191, 0));
    assert!(log.verify_all(&VerifyOptions::new()).unwrap().is_verified());
}
