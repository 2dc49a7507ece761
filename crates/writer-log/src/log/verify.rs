//! Verification. It reads the payloads and nothing of the cache.

use super::walk::{Walk, Wanted};
use super::{Log, read, transaction};
use crate::error::Result;
use crate::row::end_of;
use crate::{ChainId, ChainReport, Checkpoint, CheckpointVerdict, Error, LogReport, Origin, Store};

/// How to verify.
#[derive(Debug, Clone)]
#[must_use]
pub struct VerifyOptions {
    threads: usize,
    check_storage: bool,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { threads: 0, check_storage: true }
    }
}

impl VerifyOptions {
    /// All cores, and every check.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most threads to use; 0 means one for each core. Each holds one payload at a time.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Whether verifying one chain also searches the whole of an SQLite file for rows of it that were hidden by
    /// editing its bytes. That takes time for the other chains' rows too, so a program that checks many small
    /// chains of its own live database may turn it off. [`Log::verify_all`] searches once for all chains.
    pub fn check_storage(mut self, check_storage: bool) -> Self {
        self.check_storage = check_storage;
        self
    }
}

impl<S: Store + ?Sized> Log<S> {
    /// Checks that the chain agrees with itself, up to its head as it is now. Others may append meanwhile.
    ///
    /// A chain that was cut short, or rewritten with fresh hashes, agrees with itself.
    /// [`verify_against`](Self::verify_against) catches that. Stored checkpoints are not read; `audit`, with the
    /// feature `sign`, reads them too.
    ///
    /// ```
    /// use writer_log::VerifyOptions;
    ///
    /// # let (mut log, chain) = (writer_log::Log::in_memory()?, writer_log::ChainId::new("run 7", "planner")?);
    /// log.append_batch(&chain, &["plan", "act"])?;
    /// let report = log.verify(&chain, &VerifyOptions::new())?;
    /// assert!(report.is_verified() && report.entries == 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Damaged`](crate::ErrorKind::Damaged) if the database itself is corrupt, and the store's.
    pub fn verify(&mut self, chain: &ChainId, options: &VerifyOptions) -> Result<ChainReport> {
        transaction::read(&mut *self.store, |store| {
            Ok(report(chain, &walk_all(store, chain, None, options)?))
        })
    }

    /// Like [`verify`](Self::verify), and in the same pass checks that the chain is or extends each of
    /// `checkpoints`, and computes the checkpoint of the whole chain. It writes nothing.
    ///
    /// The checkpoints must have the origin that [`Origin::for_chain`] gives for `prefix`.
    ///
    /// ```
    /// use writer_log::{CheckpointOptions, Log, VerifyOptions};
    ///
    /// # let (mut log, chain) = (writer_log::Log::in_memory()?, writer_log::ChainId::new("run 7", "planner")?);
    /// log.append_batch(&chain, &["plan", "act"])?;
    /// let kept = [log.checkpoint(&chain, "example.com", &CheckpointOptions::new())?.unverified().clone()];
    ///
    /// let mut rewritten = Log::in_memory()?;
    /// rewritten.append_batch(&chain, &["plan", "wait"])?;
    /// let report = rewritten.verify_against(&chain, "example.com", &kept, &VerifyOptions::new())?;
    /// assert!(!report.is_verified());
    /// assert_eq!(report.checkpoints[0].to_string(), "the entries are not those that the checkpoint covers");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As `verify` and `for_chain`.
    pub fn verify_against(
        &mut self,
        chain: &ChainId,
        prefix: &str,
        checkpoints: &[Checkpoint],
        options: &VerifyOptions,
    ) -> Result<ChainReport> {
        let origin = Origin::for_chain(prefix, chain)?;
        let wanted = Wanted::roots_of(checkpoints);
        let walk = transaction::read(&mut *self.store, |store| {
            walk_all(store, chain, Some(&wanted), options)
        })?;
        let compare = walk.comparer();
        let judge = |kept: &Checkpoint| match kept.origin() {
            found if *found == origin => compare(kept),
            found => {
                CheckpointVerdict::WrongOrigin { expected: origin.clone(), found: found.clone() }
            }
        };
        let mut report = report(chain, &walk);
        report.checkpoints = checkpoints.iter().map(judge).collect();
        if report.is_verified() {
            report.computed = Some(Checkpoint::new(origin, walk.size(), walk.subtrees.root()));
        }
        Ok(report)
    }

    /// Verifies every chain in one snapshot, and that every row belongs to one.
    ///
    /// # Errors
    /// As [`verify`](Self::verify).
    pub fn verify_all(&mut self, options: &VerifyOptions) -> Result<LogReport> {
        transaction::read(&mut *self.store, |store| {
            let mut all = LogReport { chains: Vec::new(), malformed_names: Vec::new() };
            for summary in read::chains(store)? {
                match summary.chain {
                    Ok(chain) => {
                        let walk =
                            walk_listed(store, &chain, summary.entries, None, options.threads)?;
                        all.chains.push(report(&chain, &walk));
                    }
                    Err(name) => all.malformed_names.push(name),
                }
            }
            Ok(all)
        })
    }
}

/// Walks the whole chain, and checks that the store's other ways of reading it agree with that walk.
pub(super) fn walk_all<'a, S: Store + ?Sized>(
    store: &mut S,
    chain: &'a ChainId,
    wanted: Option<&'a Wanted>,
    options: &VerifyOptions,
) -> Result<Walk<'a>> {
    let last = store.last_row(chain)?;
    let end = end_of(last);
    let mut walk = Walk::new(chain, 0, wanted);
    let storage = walk.advance(store, end, options.threads, |store| {
        if options.check_storage { store.check_storage(chain, end) } else { Ok(()) }
    })?;
    if walk.links.fault.is_none() {
        storage?;
        if walk.size() != end || walk.links.last_hash != last.and_then(|row| row.content_hash) {
            return Err(disagreement(chain));
        }
    }
    Ok(walk)
}

/// Like [`walk_all`], for a chain of which a listing counted `rows`. A listing counts every row of the
/// table once, which does for all chains what the search for hidden rows does for one.
pub(super) fn walk_listed<'a, S: Store + ?Sized>(
    store: &mut S,
    chain: &'a ChainId,
    rows: u64,
    wanted: Option<&'a Wanted>,
    threads: usize,
) -> Result<Walk<'a>> {
    let walk = walk_all(store, chain, wanted, &VerifyOptions { threads, check_storage: false })?;
    if walk.links.fault.is_none() && walk.size() != rows {
        return Err(disagreement(chain));
    }
    Ok(walk)
}

fn disagreement(chain: &ChainId) -> Error {
    Error::damaged(format!("the database gives different rows for {chain} depending on the query"))
}

fn report(chain: &ChainId, walk: &Walk<'_>) -> ChainReport {
    let (entries, fault) = (walk.size(), walk.links.fault);
    ChainReport { chain: chain.clone(), entries, fault, checkpoints: Vec::new(), computed: None }
}
