//! How much a page may hold. Past these, a browser would no longer open it.

use evidence_bundle::Contents;

use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) most: u64,
    what: &'static str,
}

pub(crate) const BUNDLE: Limit = Limit { most: 64 << 20, what: "a bundle of 64 MiB" };
const SESSION: Limit = Limit { most: 256 << 20, what: "256 MiB of entries" };
pub(crate) const STEPS: Limit = Limit { most: 100_000, what: "100,000 steps" };
pub(crate) const PAGE: Limit = Limit { most: 256 << 20, what: "256 MiB of HTML" };

impl Limit {
    pub(crate) fn check(self, amount: u64) -> Result<()> {
        if amount <= self.most {
            return Ok(());
        }
        let problem = format!("too large for a page, which holds at most {}", self.what);
        Err(Error::new(ErrorKind::Limit, problem))
    }
}

/// Refuses at once a session with too many bytes for a page, which saves packing it for
/// [`render`](crate::render). That makes the same check, and others.
///
/// # Errors
/// [`Limit`](ErrorKind::Limit), past 256 MiB of entries that are not withheld.
pub fn check_size(contents: &Contents) -> Result<()> {
    let recorded: u64 = contents.writers().map(|writer| contents.recorded_bytes(writer)).sum();
    SESSION.check(recorded - contents.gaps().map(|gap| gap.bytes).sum::<u64>())
}
