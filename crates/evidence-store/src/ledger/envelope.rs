//! What every version of an entry has in common: its start, its place and its signature.
//!
//! A server indexes entries by their first bytes. So one that spells its session or its signer in any other
//! way counts as unsigned: it could be found by one search, and hide from another.

use evidence_bundle::{PublicKey, SigningKey};
use serde::Deserialize;
use writer_log::{Checkpoint, CheckpointNote, LeafHash, NoteSigner, NoteVerifier, Tree};

use super::entry::key_text;
use crate::{SessionId, StoreId};

const BEFORE_SIGNATURE: &str = ",\"signature\":\"";
const AFTER_SIGNATURE: &str = "\"}\n";
/// A key id and an Ed25519 signature, in base64.
const SIGNATURE_BYTES: usize = 92;

/// What a payload claims. Anyone could have written it.
#[derive(Debug, Deserialize)]
pub(crate) struct Envelope<'a> {
    pub(crate) session: SessionId,
    pub(crate) signer: &'a str,
    pub(crate) store: StoreId,
    pub(crate) seq: u64,
    #[serde(skip)]
    text: &'a str,
}

impl<'a> Envelope<'a> {
    pub(crate) fn of(payload: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(payload).ok()?;
        Some(Self { text, ..serde_json::from_str(text).ok()? })
    }

    pub(crate) fn is_signed_by(&self, key: &PublicKey) -> bool {
        let start = format!(r#"{{"session":"{}","signer":"{}","#, self.session, key_text(key));
        let open = || {
            let (body, signature) =
                self.text.strip_suffix(AFTER_SIGNATURE)?.rsplit_once(BEFORE_SIGNATURE)?;
            let signed = checkpoint_over(body, self.store, self.seq).ok();
            let signed = signed.filter(|_| signature.len() == SIGNATURE_BYTES)?;
            let (origin, name) = (signed.origin(), signed.origin().as_str());
            let note = format!("{}\n\u{2014} {name} {signature}\n", signed.to_text());
            let verifier = NoteVerifier::new(name, key.as_bytes()).ok()?;
            CheckpointNote::parse(note.as_bytes()).ok()?.open(&verifier, origin).ok()
        };
        self.text.starts_with(&start) && self.signer == key_text(key) && open().is_some()
    }
}

/// Ends `body`, a JSON object that lacks its closing brace, with its signature.
pub(super) fn seal(
    body: &str,
    store: StoreId,
    seq: u64,
    key: &SigningKey,
) -> Result<String, writer_log::Error> {
    let signed = checkpoint_over(body, store, seq)?;
    let note = NoteSigner::new(signed.origin().as_str(), key.seed())?.sign(&signed)?;
    let signature = note.as_str().split_whitespace().next_back().unwrap_or_default();
    Ok([body, BEFORE_SIGNATURE, signature, AFTER_SIGNATURE].concat())
}

/// An entry is signed as a tree of one leaf, so that there is no new signed format.
fn checkpoint_over(body: &str, store: StoreId, seq: u64) -> Result<Checkpoint, writer_log::Error> {
    let origin = format!("evidence/entry/v1/{store}/{seq}").parse()?;
    let mut tree = Tree::new();
    tree.push(LeafHash::of(body.as_bytes()));
    Ok(Checkpoint::new(origin, 1, tree.root()))
}
