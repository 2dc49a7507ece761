//! What evidence is held against, for `verify` and for the commands that give out entries.

use std::path::PathBuf;

use anyhow::Result;
use evidence_digest::{ParseError, PrefixedSha256, Sha256Digest};
use evidence_session::{Anchor, PublicKey, VerifyOptions};

use crate::keys::read_public_keys;
use crate::progress::Bar;

#[derive(clap::Args)]
pub(crate) struct AnchorArgs {
    /// Require a signature by this OpenSSH public key; repeat it to accept any of several
    #[arg(long, value_name = "PUBLIC")]
    key: Vec<PathBuf>,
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
    pub(crate) fn load(&self) -> Result<Anchors> {
        Ok(Anchors { keys: read_public_keys(&self.key)?, expect: self.expect })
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
