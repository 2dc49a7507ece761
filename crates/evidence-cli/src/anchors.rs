//! What evidence is held against, for `verify` and for the commands that give out entries.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use audit_pack::{AllowedSigners, NotAllowed};
use evidence_digest::{ParseError, PrefixedSha256, Sha256Digest};
use evidence_session::{Anchor, PublicKey, VerifyOptions};

use crate::exit::EvidenceFails;
use crate::keys::{note_skipped, read_public_keys};
use crate::progress::Bar;

#[derive(clap::Args)]
pub(crate) struct AnchorArgs {
    /// Require a signature by a key in this file of OpenSSH public keys; may be repeated
    #[arg(long, value_name = "PUBLIC")]
    key: Vec<PathBuf>,
    /// Require a signature by someone in this allowed_signers file, or by a --key
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
    /// Require this digest, as `seal` or `bundle` printed it
    #[arg(long, value_name = "DIGEST", value_parser = parse_digest)]
    expect: Option<Sha256Digest>,
}

fn parse_digest(text: &str) -> Result<Sha256Digest, ParseError> {
    let text = text.trim().to_ascii_lowercase();
    if text.starts_with("sha256:") {
        text.parse().map(PrefixedSha256::digest)
    } else {
        text.parse()
    }
}

impl AnchorArgs {
    /// Of `--signers`, with the keys that may sign now.
    pub(crate) fn load(&self) -> Result<Anchors> {
        let (mut anchors, signers) = self.load_for_any_time()?;
        if let Some(file) = &self.signers {
            anchors.keys.retain(|key| signers.name(key, SystemTime::now()).is_ok());
            // No key at all would mean that none is required.
            let none = "none of its keys may sign now";
            ensure!(!anchors.keys.is_empty(), EvidenceFails::of(file, [none]));
        }
        Ok(anchors)
    }

    /// With every key of `--signers`, so [`Signers::name`] must have the last word.
    pub(crate) fn load_for_any_time(&self) -> Result<(Anchors, Signers)> {
        let given = read_public_keys(&self.key)?;
        let allowed = self.signers.as_ref().map(AllowedSigners::read).transpose()?;
        let mut keys = given.clone();
        if let Some((file, allowed)) = self.signers.as_ref().zip(allowed.as_ref()) {
            note_skipped(file, allowed.skipped());
            keys.extend(allowed.listed_keys().cloned());
        }
        Ok((Anchors { keys, expect: self.expect }, Signers { given, allowed }))
    }
}

/// Who may sign, and when.
pub(crate) struct Signers {
    given: Vec<PublicKey>,
    allowed: Option<AllowedSigners>,
}

impl Signers {
    /// Whom `--signers` knows the key as. It is an error if nothing allows the key to sign at `time`.
    pub(crate) fn name(
        &self,
        key: &PublicKey,
        time: SystemTime,
    ) -> Result<Option<&str>, NotAllowed> {
        match self.allowed.as_ref().map(|it| it.signer(key.fingerprint(), time)).transpose() {
            Err(_) if self.given.contains(key) => Ok(None),
            name => name,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Anchors {
    /// Any one of them must have signed, unless there are none.
    pub(crate) keys: Vec<PublicKey>,
    pub(crate) expect: Option<Sha256Digest>,
}

impl Anchors {
    pub(crate) fn are_given(&self) -> bool {
        !self.keys.is_empty() || self.expect.is_some()
    }

    pub(crate) fn strongest(&self) -> Anchor {
        match (self.keys.is_empty(), self.expect) {
            (false, _) => Anchor::Signature,
            (true, Some(_)) => Anchor::Digest,
            (true, None) => Anchor::None,
        }
    }

    pub(crate) fn for_bundle(&self) -> evidence_bundle::VerifyOptions {
        use evidence_bundle::VerifyOptions;
        let options = self.expect.into_iter().fold(VerifyOptions::new(), VerifyOptions::expect);
        self.keys.iter().cloned().fold(options, VerifyOptions::key)
    }

    /// A store takes no digest: [`other_digest`](Self::other_digest) checks that.
    pub(crate) fn for_store(&self) -> evidence_store::VerifyOptions {
        self.keys.iter().cloned().fold(Default::default(), evidence_store::VerifyOptions::key)
    }

    /// The finding, if a checkpoint with this digest is not the expected one.
    pub(crate) fn other_digest(&self, found: Sha256Digest) -> Option<String> {
        let expected = PrefixedSha256::from(self.expect.filter(|&expected| expected != found)?);
        Some(format!("the checkpoint is {}, not {expected}", PrefixedSha256::from(found)))
    }

    pub(crate) fn for_folder(&self) -> VerifyOptions {
        let options = self.expect.into_iter().fold(VerifyOptions::new(), VerifyOptions::expect);
        if self.keys.is_empty() { options } else { options.keys(self.keys.clone()) }
    }

    /// The progress bar is cleared when these are dropped.
    pub(crate) fn for_folder_with_bar(&self) -> VerifyOptions {
        let bar = Bar::of_bytes("checking");
        self.for_folder().progress(move |done| bar.show(done.bytes_done, done.bytes_total))
    }
}
