//! What a folder is held against, for `verify` and for the commands that give out entries.

use std::path::PathBuf;

use anyhow::Result;
use evidence_digest::{ParseError, PrefixedSha256, Sha256Digest};
use evidence_session::{PublicKey, Session, VerifyOptions, Writer};

use crate::keys::read_public_keys;
use crate::output;
use crate::progress::Bar;

#[derive(clap::Args)]
pub(crate) struct AnchorArgs {
    /// Require a signature by this OpenSSH public key; repeat it to accept any of several
    #[arg(long, value_name = "PUBLIC")]
    key: Vec<PathBuf>,
    /// Require the pack to have this digest, as `seal` printed it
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

/// The arguments of a command that gives out one writer's entries.
#[derive(clap::Args)]
pub(crate) struct SessionArgs {
    /// The recorded session
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Whose entries [default: agent, or the only one]
    #[arg(long, value_name = "NAME")]
    pub(crate) writer: Option<Writer>,
    #[command(flatten)]
    anchors: AnchorArgs,
}

impl SessionArgs {
    pub(crate) fn open(&self) -> Result<(Session, Writer)> {
        let session = Session::open(&self.folder, &self.anchors.load()?.for_folder_with_bar())?;
        let mut agents = session.writers();
        agents.retain(|writer| *writer != Writer::recorder());
        let only = if agents.len() == 1 { agents.pop() } else { None };
        Ok((session, self.writer.clone().or(only).unwrap_or_default()))
    }
}

/// Says what the entries that were just given out rest on, where that is less than a sound seal.
pub(crate) fn state_caveats(session: &Session) {
    let verdict = session.verdict();
    if verdict.pack_digest.is_none() {
        output::note("this session is not sealed, so the chain was only checked against itself");
    }
    for finding in &verdict.findings {
        output::warn(format_args!("these entries hold, but the folder fails its check: {finding}"));
    }
}
