//! What has been read of the ledger and found to be signed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use evidence_bundle::PublicKey;
use writer_log::{ChainId, Checkpoint, CheckpointNote, LeafHash, Log, NoteVerifier, Origin, Tree};

use super::entry::{self, ErasedGap, Kind, Row};
use crate::error::{Error, Result};
use crate::{SessionId, StoreId, files};

pub(super) type AnyLog<'a> = Log<dyn writer_log::store::Store + 'a>;

/// The ledger's last checkpoint, and the key that signed it. Nothing says yet that the key is trusted.
#[derive(Debug, Clone)]
pub(crate) struct Signed {
    pub(crate) note: CheckpointNote,
    pub(crate) signer: PublicKey,
}

/// What the ledger says of one session.
#[derive(Debug, Clone)]
pub(crate) struct History {
    /// The latest.
    pub(crate) turn: Row,
    /// The checkpoints of the turns before it.
    pub(crate) earlier: Vec<String>,
    pub(crate) erasures: Vec<Row>,
    /// Every key that has signed a turn.
    pub(crate) signers: Vec<String>,
    /// When the agent last wrote.
    pub(crate) written: SystemTime,
    /// Of the latest entry of any kind, and so another after every change.
    pub(crate) leaf: LeafHash,
}

impl History {
    pub(crate) fn is_erased(&self) -> bool {
        self.erasures.iter().any(|row| row.kind == Kind::SessionErased)
    }

    /// Whether it was erased when it could no longer be told how much it held.
    pub(crate) fn was_erased_unread(&self) -> bool {
        self.erasures
            .iter()
            .find(|row| row.kind == Kind::SessionErased)
            .is_some_and(|it| it.had_failed)
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = ErasedGap> {
        self.erasures.iter().flat_map(Row::gaps)
    }
}

#[derive(Debug)]
pub(crate) struct State {
    pub(super) store: StoreId,
    pub(super) chain: ChainId,
    pub(super) origin: Origin,
    pub(super) signers_file: PathBuf,
    pub(super) signed: Option<Signed>,
    pub(super) tree: Tree,
    pub(super) leaves: Vec<LeafHash>,
    pub(crate) sessions: BTreeMap<SessionId, Arc<History>>,
}

pub(super) fn fails(problem: impl std::fmt::Display) -> Error {
    Error::fails(format_args!("the ledger fails its check: {problem}"))
}

impl State {
    /// Reads the last checkpoint alone.
    pub(super) fn last_signed<S: writer_log::store::Store + ?Sized>(
        &self,
        log: &mut Log<S>,
    ) -> Result<Signed> {
        // Entries and their checkpoint are committed together, so in this order no writer can come between.
        let entries = log.head(&self.chain).map_err(Error::of_ledger)?.seq();
        let note = log.last_checkpoint(&self.chain).map_err(Error::of_ledger)?;
        let note = note.ok_or_else(|| fails("it has no checkpoint"))?;
        if let beyond @ 1.. = entries.saturating_sub(note.unverified().size()) {
            return Err(fails(format_args!(
                "its checkpoint does not cover its last {beyond} entries"
            )));
        }
        if let Some(known) = self.signed.as_ref().filter(|known| known.note == note) {
            return Ok(known.clone());
        }
        let signer = self.signers()?.into_iter().rfind(|key| self.is_signed_by(&note, key));
        let unsigned = || fails("no key in the file `signers` has signed its checkpoint");
        Ok(Signed { note, signer: signer.ok_or_else(unsigned)? })
    }

    /// The keys that say that they have signed the ledger, oldest first.
    pub(super) fn signers(&self) -> Result<Vec<PublicKey>> {
        let text = files::read(&self.signers_file)?.unwrap_or_default();
        let lines = text.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| PublicKey::from_openssh(line).ok()).collect())
    }

    fn is_signed_by(&self, note: &CheckpointNote, key: &PublicKey) -> bool {
        NoteVerifier::new(self.origin.as_str(), key.as_bytes())
            .and_then(|verifier| note.open(&verifier, &self.origin))
            .is_ok()
    }

    /// Reads what is new. Nothing of it counts unless all of it is what the checkpoint covers.
    pub(super) fn catch_up<S: writer_log::store::Store + ?Sized>(
        &mut self,
        log: &mut Log<S>,
    ) -> Result<Signed> {
        let signed = self.last_signed(log)?;
        let checkpoint = signed.note.unverified();
        let (mut tree, mut rows) = (self.tree.clone(), Vec::new());
        if checkpoint.size() > tree.size() {
            for entry in log.read_verified(&self.chain, tree.size() + 1..=checkpoint.size()) {
                let payload = entry.map_err(Error::of_ledger)?.payload;
                let leaf = LeafHash::of(&payload);
                tree.push(leaf);
                rows.push((leaf, Row::keep(payload)));
            }
        }
        if (tree.size(), tree.root()) != (checkpoint.size(), checkpoint.root()) {
            return Err(fails("its entries are not those that its checkpoint covers"));
        }
        let rows: Result<Vec<_>> = rows.into_iter().map(|(leaf, row)| Ok((leaf, row?))).collect();
        rows?.into_iter().try_for_each(|(leaf, row)| self.apply(leaf, row))?;
        self.signed = Some(signed.clone());
        Ok(signed)
    }

    fn apply(&mut self, leaf: LeafHash, row: Row) -> Result<()> {
        let seq = self.tree.size() + 1;
        let known = self.sessions.get_mut(&row.session).map(Arc::make_mut);
        let fits = match (&known, row.kind) {
            (Some(history), Kind::Turn) => !history.is_erased(),
            (known, kind) => known.is_some() || kind == Kind::Turn,
        };
        if (row.store, row.seq) != (self.store, seq) || !fits {
            return Err(fails(format_args!("entry {seq} does not belong in its place")));
        }
        let written = entry::from_seconds(row.written.unwrap_or(0));
        if let Some(history) = known {
            (history.leaf, history.written) = (leaf, history.written.max(written));
            if row.kind != Kind::Turn {
                history.erasures.push(row);
            } else {
                if !history.signers.contains(&row.signer) {
                    history.signers.push(row.signer.clone());
                }
                history.earlier.push(std::mem::replace(&mut history.turn, row).checkpoint);
            }
        } else {
            let (id, signers) = (row.session, vec![row.signer.clone()]);
            let (earlier, erasures) = Default::default();
            let history = History { turn: row, earlier, erasures, signers, written, leaf };
            self.sessions.insert(id, Arc::new(history));
        }
        self.tree.push(leaf);
        self.leaves.push(leaf);
        Ok(())
    }

    pub(crate) fn is_origin_of(&self, checkpoint: &Checkpoint) -> bool {
        *checkpoint.origin() == self.origin
    }

    /// Why the ledger does not extend this earlier checkpoint, if it does not.
    pub(crate) fn conflict_with(&self, earlier: &Checkpoint) -> Option<String> {
        let (size, own) = (earlier.size(), self.tree.size());
        if !self.is_origin_of(earlier) {
            return Some(format!("is of {}, and this ledger is {}", earlier.origin(), self.origin));
        } else if size > own {
            return Some(format!("covers {size} entries, and the ledger has only {own}"));
        }
        let mut tree = Tree::new();
        self.leaves[..size as usize].iter().for_each(|&leaf| tree.push(leaf));
        (tree.root() != earlier.root())
            .then(|| format!("covers other entries than the ledger's first {size}"))
    }
}
