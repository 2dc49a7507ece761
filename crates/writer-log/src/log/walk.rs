//! One pass over a chain's payloads, which checks every link and builds the tree on the way.
//!
//! Each row carries its `prev_hash`, so stretches are checked apart, on any thread, and joined in order.

use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{panic, thread};

use evidence_digest::Blake3Digest;

use crate::chain::Linker;
use crate::error::Result;
use crate::merkle::{Node, Nodes, Run};
use crate::{ChainId, Error, Fault, FaultKind, LeafHash, NodeId, Store, StoredRow};

/// Enough that the threads finish close together, few enough that the results take no room.
const STRETCHES_PER_THREAD: u64 = 64;
/// Below this many entries, and until this many bytes have been met, more threads cost more than they save.
const PARALLEL_ENTRIES: u64 = 4096;
const PARALLEL_BYTES: u64 = 1 << 20;

/// How many threads `asked` stands for. Counting the cores reads several files, so is not done for each chain.
pub(super) fn thread_count(asked: usize) -> usize {
    if asked == 0 {
        thread::available_parallelism().map_or(1, NonZero::get)
    } else {
        asked.min(1024)
    }
}

/// The tree hashes that a walk hands back.
pub(super) struct Wanted {
    ids: Vec<NodeId>,
    from_level: u8,
}

impl Wanted {
    pub(super) fn these(ids: impl IntoIterator<Item = NodeId>) -> Self {
        let mut ids: Vec<_> = ids.into_iter().collect();
        ids.sort_unstable();
        Self { ids, from_level: u8::MAX }
    }

    pub(super) fn and_all_from_level(self, from_level: u8) -> Self {
        Self { from_level, ..self }
    }

    pub(super) fn names(&self, id: NodeId) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    fn has(&self, id: NodeId) -> bool {
        id.level >= self.from_level || self.names(id)
    }
}

/// How far a chain has been found sound, and what was learnt.
pub(super) struct Walk<'a> {
    chain: &'a ChainId,
    /// `None` builds no tree.
    wanted: Option<&'a Wanted>,
    /// The `seq` of the last sound entry.
    pub(super) size: u64,
    /// Its hash. It is unknown, and taken from the next row, when a walk starts within a chain.
    pub(super) last_hash: Option<Blake3Digest>,
    pub(super) run: Run,
    pub(super) found: Vec<Node>,
    pub(super) fault: Option<Fault>,
}

/// A walk over some of the entries, with what is needed to join it to the one before.
struct Stretch<'a> {
    number: u64,
    walk: Walk<'a>,
    first_prev_hash: Option<Blake3Digest>,
    bytes: u64,
    outcome: Result<()>,
}

impl<'a> Walk<'a> {
    /// A walk whose first entry is `after + 1`.
    pub(super) fn new(chain: &'a ChainId, after: u64, wanted: Option<&'a Wanted>) -> Self {
        let (run, found) = Default::default();
        Self { chain, wanted, size: after, last_hash: None, run, found, fault: None }
    }

    /// The wanted hashes found so far, with those that make up the whole run.
    pub(super) fn nodes(&self) -> Nodes {
        self.found.iter().chain(self.run.nodes()).copied().collect()
    }

    /// Walks on to entry `end`, for an operation that has no use for a broken chain.
    pub(super) fn advance_soundly<S: Store + ?Sized>(
        &mut self,
        store: &mut S,
        end: u64,
        threads: usize,
    ) -> Result<()> {
        self.advance(store, end, threads, |_| ())?;
        match self.fault {
            Some(fault) => Err(Error::damaged(format!("{} is broken at {fault}", self.chain))),
            None => Ok(()),
        }
    }

    /// Walks on to entry `end` or the first fault. This thread runs `meanwhile` while the others start.
    /// `threads` of 0 means one for each core.
    pub(super) fn advance<S: Store + ?Sized, T>(
        &mut self,
        store: &mut S,
        end: u64,
        threads: usize,
        meanwhile: impl FnOnce(&mut S) -> T,
    ) -> Result<T> {
        let queue = Queue::new(self, end, threads);
        let (mut stretches, value) = thread::scope(|scope| {
            let mut stretches = Vec::new();
            let mut bytes = 0;
            while queue.entries.end - queue.entries.start < PARALLEL_ENTRIES
                && bytes < PARALLEL_BYTES
                && let Some(stretch) = queue.take(store)
            {
                bytes += stretch.bytes;
                stretches.push(stretch);
            }
            // A thread that cannot be had leaves its share to the others.
            let workers: Vec<_> = (1..queue.threads.min(queue.remaining()))
                .map_while(|_| {
                    let (mut reader, queue) = (store.reader()?, &queue);
                    thread::Builder::new()
                        .spawn_scoped(scope, move || queue.help(&mut *reader))
                        .ok()
                })
                .collect();
            let value = meanwhile(store);
            stretches.extend(std::iter::from_fn(|| queue.take(store)));
            for worker in workers {
                stretches
                    .extend(worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
            }
            Ok::<_, Error>((stretches, value))
        })?;
        stretches.sort_unstable_by_key(|stretch| stretch.number);
        for stretch in stretches {
            self.join(stretch)?;
            if self.fault.is_some() {
                break;
            }
        }
        Ok(value)
    }

    fn join(&mut self, next: Stretch<'_>) -> Result<()> {
        if let (Some(last), Some(claimed)) = (self.last_hash, next.first_prev_hash)
            && last != claimed
        {
            self.fault = Some(Fault { seq: self.size + 1, kind: FaultKind::BrokenLink });
            return Ok(());
        }
        next.outcome?;
        self.found.extend(next.walk.found);
        for &node in next.walk.run.nodes() {
            self.push(node);
        }
        self.size = next.walk.size;
        self.last_hash = next.walk.last_hash.or(self.last_hash);
        self.fault = next.walk.fault;
        Ok(())
    }

    fn push(&mut self, node: Node) {
        self.run.push(node, |node| {
            if self.wanted.is_some_and(|wanted| wanted.has(node.0)) {
                self.found.push(node);
            }
        });
    }
}

impl Stretch<'_> {
    #[inline]
    fn step(&mut self, row: &StoredRow<'_>, linker: &mut Linker) -> Result<(), FaultKind> {
        let walk = &mut self.walk;
        let expected = walk.size + 1;
        if let Some(found) = crate::store::valid_seq(row.seq).filter(|&found| found != expected) {
            return Err(FaultKind::Gap { expected, found });
        }
        let row = row.typed().map_err(FaultKind::MalformedRow)?;
        let links = if walk.last_hash.is_none() && expected > 1 {
            self.first_prev_hash = row.prev_hash;
            row.prev_hash.is_some()
        } else {
            row.prev_hash == walk.last_hash
        };
        if !links {
            return Err(FaultKind::BrokenLink);
        }
        if linker.hash(row.prev_hash, row.payload) != row.content_hash {
            return Err(FaultKind::AlteredContent);
        }
        if let Some(wanted) = walk.wanted {
            let leaf = (NodeId { level: 0, index: walk.size }, LeafHash::of(row.payload).digest());
            if wanted.has(leaf.0) {
                walk.found.push(leaf);
            }
            walk.push(leaf);
        }
        (walk.size, walk.last_hash) = (expected, Some(row.content_hash));
        self.bytes += row.payload.len() as u64;
        Ok(())
    }
}

/// Hands out stretches in order, so all before the first bad one are walked to their end.
struct Queue<'a> {
    chain: &'a ChainId,
    wanted: Option<&'a Wanted>,
    entries: Range<u64>,
    threads: u64,
    length: u64,
    next: AtomicU64,
    /// Stretches from this number on are not needed.
    stop: AtomicU64,
}

impl<'a> Queue<'a> {
    fn new(walk: &Walk<'a>, end: u64, threads: usize) -> Self {
        let entries = walk.size..end.max(walk.size);
        let count = entries.end - entries.start;
        let threads = if count <= 32 { 1 } else { thread_count(threads) as u64 };
        let stretches = if threads == 1 { 1 } else { threads * STRETCHES_PER_THREAD };
        let length = count.div_ceil(stretches).max(16);
        let (next, stop) = (AtomicU64::new(0), AtomicU64::new(count.div_ceil(length)));
        Self { chain: walk.chain, wanted: walk.wanted, entries, threads, length, next, stop }
    }

    fn remaining(&self) -> u64 {
        self.stop.load(Relaxed).saturating_sub(self.next.load(Relaxed))
    }

    fn help(&self, reader: &mut dyn Store) -> Result<Vec<Stretch<'a>>> {
        if reader.begin_read().is_err() {
            return Ok(Vec::new());
        }
        let stretches = std::iter::from_fn(|| self.take(reader)).collect();
        reader.end_read().map(|()| stretches)
    }

    fn take(&self, store: &mut (impl Store + ?Sized)) -> Option<Stretch<'a>> {
        let number = self.next.fetch_add(1, Relaxed);
        if number >= self.stop.load(Relaxed) {
            return None;
        }
        let after = self.entries.start + number * self.length;
        let end = self.entries.end.min(after + self.length);
        let walk = Walk::new(self.chain, after, self.wanted);
        let mut stretch =
            Stretch { number, walk, first_prev_hash: None, bytes: 0, outcome: Ok(()) };
        let mut linker = Linker::default();
        let start = Some(after).filter(|&after| after > 0);
        stretch.outcome = store.scan(self.chain, start, end - after, &mut |row| {
            if let Err(kind) = stretch.step(&row, &mut linker) {
                stretch.walk.fault = Some(Fault { seq: stretch.walk.size + 1, kind });
                return ControlFlow::Break(());
            }
            let needed = number < self.stop.load(Relaxed);
            if needed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let reached = stretch.walk.size;
        if stretch.outcome.is_ok() && stretch.walk.fault.is_none() && reached != end {
            let message = format!("the rows of {} stop at {reached}, before its head", self.chain);
            stretch.outcome = Err(Error::damaged(message));
        }
        if stretch.outcome.is_err() || stretch.walk.fault.is_some() {
            self.stop.fetch_min(number + 1, Relaxed);
        }
        Some(stretch)
    }
}
