//! Sends a server what it lacks of a store's ledger.

use std::collections::BTreeMap;

use evidence_bundle::PublicKey;

use super::Server;
use super::table::{Row, Search};
use crate::error::{Error, Result};
use crate::ledger::{self, Envelope};
use crate::{LedgerEntry, Store};

/// After any failure the server holds whole commits, and so the start of the ledger.
const COMMIT_ENTRIES: usize = 256;

/// What [`Server::push`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pushed {
    /// How many entries were sent.
    pub sent: u64,
    /// How many the ledger had. The server now has them all.
    pub entries: u64,
}

impl Server {
    /// Sends the entries of the store's ledger that the server lacks. It needs no key, can be repeated after any
    /// failure, and can run beside captures and other pushes.
    ///
    /// With `known` as 0, every entry is compared. With [`Pushed::entries`] of an earlier push, the comparison
    /// starts there, provided that the server has that entry.
    ///
    /// # Errors
    /// [`EvidenceFails`](crate::ErrorKind::EvidenceFails), before anything is sent, if the ledger fails its
    /// check, or if one of its keys has signed entries of this store that are on the server and not here.
    /// After [`Unreachable`](crate::ErrorKind::Unreachable), another try may help.
    pub fn push(&self, store: &Store, known: u64) -> Result<Pushed> {
        let (id, payloads) = (store.id(), store.ledger.payloads()?);
        let malformed = || Error::fails("a ledger entry is malformed");
        let envelopes: Vec<_> = payloads
            .iter()
            .map(|it| Envelope::of(it).ok_or_else(malformed))
            .collect::<Result<_>>()?;
        let mut signers = BTreeMap::new();
        for envelope in &envelopes {
            if !signers.contains_key(envelope.signer) {
                signers.insert(envelope.signer, ledger::parse_key(envelope.signer)?);
            }
        }
        let keys: Vec<PublicKey> = signers.values().cloned().chain([store.signer()?]).collect();
        let rows: Vec<_> = envelopes
            .iter()
            .zip(&payloads)
            .map(|(envelope, payload)| Row::of(envelope, &signers[envelope.signer], payload))
            .collect();

        let skipped = usize::try_from(known).ok().filter(|&known| known <= rows.len());
        let skipped = skipped.unwrap_or(0).saturating_sub(1);
        let (mut is_there, mut others) = (vec![false; rows.len()], Vec::new());
        self.table().find(Search::Store(&id, skipped as i64 + 1), &mut |row, time| {
            let index = usize::try_from(row.seq.saturating_sub(1)).ok();
            match index.filter(|&index| rows.get(index) == Some(&row)) {
                Some(index) => is_there[index] = true,
                None if row.claims_one_of(&keys) => others.extend(row.open(time)),
                None => {}
            }
        })?;
        if skipped > 0 && !is_there[skipped] {
            return self.push(store, 0);
        }
        if !others.is_empty() {
            // Another push may have sent what a capture added meanwhile.
            let now = store.ledger_entries()?;
            let forks =
                others.iter().filter(|it| now.get(it.index()).is_none_or(|own| !it.is(own)));
            if let Some(seq) = forks.map(|it| it.seq).min() {
                return Err(fork(seq, now.len() as u64));
            }
        }

        let missing: Vec<_> =
            (skipped..rows.len()).filter(|&at| !is_there[at]).map(|at| rows[at]).collect();
        for batch in missing.chunks(COMMIT_ENTRIES) {
            batch.iter().try_for_each(|row| LedgerEntry::open(row.entry).map(drop))?;
            self.table().insert(batch)?;
        }
        Ok(Pushed { sent: missing.len() as u64, entries: rows.len() as u64 })
    }
}

fn fork(seq: u64, size: u64) -> Error {
    let what = if seq > size {
        format!("has entry {seq} of this store's ledger, which ends at {size}: it was rolled back")
    } else {
        format!("has another entry {seq} of this store's ledger: that is a fork")
    };
    Error::fails(format_args!("the server {what}, so nothing is pushed"))
}
