//! One entry of the ledger, as callers see it and as it is stored.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use evidence_bundle::{Gap, PublicKey, SigningKey};
use evidence_digest::Sha256Digest;
use serde::{Deserialize, Serialize};
use writer_log::CheckpointNote;

use super::Extent;
use super::envelope::{self, Envelope};
use crate::error::{Error, ErrorKind, Result};
use crate::{SessionId, StoreId, writers};

const VERSION: u32 = 1;

/// A signed checkpoint of a session, or an erasure. It holds no content, path or prompt.
///
/// Each entry has a signature of its own, which covers its store and its number. So one row from a server
/// can be judged without the rest.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LedgerEntry {
    /// The store whose ledger it is in.
    pub store: StoreId,
    /// Its number there, from 1.
    pub seq: u64,
    /// The session that it is about.
    pub session: SessionId,
    /// When it was signed, by the signer's own clock.
    pub time: SystemTime,
    /// The key that signed it. Whether that is trusted is the caller's to decide.
    pub signer: PublicKey,
    /// The session's member `checkpoint` at that time.
    pub checkpoint: CheckpointNote,
    /// What happened.
    pub event: Event,
}

/// What a [`LedgerEntry`] records.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The session began or grew, and the signer signed this checkpoint.
    Turn,
    /// Pieces were erased. These gaps are new or wider.
    PiecesErased(Vec<ErasedGap>),
    /// The whole session was erased.
    SessionErased {
        /// Whether it was missing or failed its check by then.
        had_failed: bool,
    },
}

/// A stretch of one entry that an erasure withheld.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ErasedGap {
    /// The SHA-256 of the writer's name, which may be that of a file.
    pub writer: Sha256Digest,
    /// The entry's number, from 1.
    pub seq: u64,
    /// Where it starts in the entry.
    pub offset: u64,
    /// Its length.
    pub bytes: u64,
}

impl From<&Gap> for ErasedGap {
    fn from(gap: &Gap) -> Self {
        let writer = writers::digest(gap.writer.as_str());
        Self { writer, seq: gap.seq, offset: gap.offset, bytes: gap.bytes }
    }
}

impl LedgerEntry {
    /// Reads an entry's payload, and checks that the key which it names has signed it.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) for a later version, and
    /// [`EvidenceFails`](ErrorKind::EvidenceFails) for anything else that is not such an entry.
    pub fn open(payload: &[u8]) -> Result<Self> {
        let entry = Row::parse(payload)?.to_entry()?;
        if Envelope::of(payload).is_some_and(|it| it.is_signed_by(&entry.signer)) {
            Ok(entry)
        } else {
            Err(Error::fails("a ledger entry is not signed by the key that it names"))
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Turn,
    PiecesErased,
    SessionErased,
}

/// The stored form. Keys and notes stay text until they are needed, since every capture reads every row.
/// The first two fields must stay first: see [`Envelope`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) session: SessionId,
    pub(crate) signer: String,
    version: u32,
    pub(crate) kind: Kind,
    pub(super) store: StoreId,
    pub(crate) seq: u64,
    time: u64,
    pub(crate) checkpoint: String,
    /// In a turn: when the agent last wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) written: Option<u64>,
    /// By writer: entry number, offset and length.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    gaps: BTreeMap<Sha256Digest, Vec<[u64; 3]>>,
    #[serde(default, skip_serializing_if = "Extent::is_empty")]
    pub(crate) extent: Extent,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) had_failed: bool,
    /// As it is stored.
    #[serde(skip)]
    payload: Vec<u8>,
}

/// An entry that has no place or signature yet.
#[derive(Debug)]
pub(crate) struct NewEntry<'a> {
    pub(crate) session: SessionId,
    pub(crate) checkpoint: &'a str,
    pub(crate) event: Event,
    pub(crate) written: Option<SystemTime>,
    pub(crate) extent: Extent,
}

impl NewEntry<'_> {
    pub(super) fn sign(&self, store: StoreId, seq: u64, key: &SigningKey) -> Result<String> {
        let (kind, erased, had_failed) = match &self.event {
            Event::Turn => (Kind::Turn, &[][..], false),
            Event::PiecesErased(gaps) => (Kind::PiecesErased, &gaps[..], false),
            Event::SessionErased { had_failed } => (Kind::SessionErased, &[][..], *had_failed),
        };
        let mut gaps = BTreeMap::<_, Vec<_>>::new();
        for gap in erased {
            gaps.entry(gap.writer).or_default().push([gap.seq, gap.offset, gap.bytes]);
        }
        let row = Row {
            session: self.session,
            version: VERSION,
            kind,
            store,
            seq,
            time: to_seconds(SystemTime::now()),
            signer: key_text(key.public_key()),
            checkpoint: self.checkpoint.to_owned(),
            written: self.written.map(to_seconds),
            gaps,
            extent: self.extent.clone(),
            had_failed,
            payload: Vec::new(),
        };
        let mut body = serde_json::to_string(&row).map_err(malformed)?;
        body.pop();
        envelope::seal(&body, store, seq, key).map_err(Error::of_ledger)
    }
}

impl Row {
    pub(super) fn keep(payload: Vec<u8>) -> Result<Self> {
        Self::parse(&payload).map(|row| Self { payload, ..row })
    }

    pub(super) fn parse(payload: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let parsed = serde_json::from_slice::<Self>(payload).map_err(malformed);
        let version = match &parsed {
            Ok(row) => row.version,
            Err(_) => serde_json::from_slice::<Versioned>(payload).map_err(malformed)?.version,
        };
        if version == VERSION {
            return parsed;
        }
        let problem =
            format!("a ledger entry has version {version}, and this release reads {VERSION}");
        Err(Error::new(ErrorKind::Unsupported, problem))
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = ErasedGap> {
        self.gaps.iter().flat_map(|(&writer, gaps)| {
            gaps.iter().map(move |&[seq, offset, bytes]| ErasedGap { writer, seq, offset, bytes })
        })
    }

    /// Checks its own signature too, since whoever signs the ledger could name another's key in it.
    pub(crate) fn open(&self) -> Result<LedgerEntry> {
        LedgerEntry::open(&self.payload)
    }

    fn to_entry(&self) -> Result<LedgerEntry> {
        let checkpoint = CheckpointNote::parse(self.checkpoint.as_bytes()).map_err(malformed)?;
        if evidence_bundle::session_id(checkpoint.unverified()) != Some(&self.session.to_string()) {
            return Err(malformed("its checkpoint is of another session"));
        }
        Ok(LedgerEntry {
            store: self.store,
            seq: self.seq,
            session: self.session,
            time: from_seconds(self.time),
            signer: parse_key(&self.signer)?,
            checkpoint,
            event: match self.kind {
                Kind::Turn => Event::Turn,
                Kind::PiecesErased => Event::PiecesErased(self.gaps().collect()),
                Kind::SessionErased => Event::SessionErased { had_failed: self.had_failed },
            },
        })
    }
}

fn malformed(problem: impl std::fmt::Display) -> Error {
    Error::fails(format_args!("a ledger entry is malformed: {problem}"))
}

/// Without its comment, which often names a person and a machine.
pub(crate) fn key_text(key: &PublicKey) -> String {
    key.to_openssh().split_whitespace().take(2).collect::<Vec<_>>().join(" ")
}

pub(crate) fn parse_key(text: &str) -> Result<PublicKey> {
    PublicKey::from_openssh(text).map_err(malformed)
}

pub(crate) fn to_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_secs())
}

/// No later than the year 9999, which every calendar library can show.
pub(crate) fn from_seconds(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds.min(253_402_000_000))
}
