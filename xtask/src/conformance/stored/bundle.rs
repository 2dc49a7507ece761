//! A bundle that a release wrote, packed or unpacked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use evidence_bundle::{
    Bundle, CheckpointNote, Contents, Draft, OpenSession, PublicKey, SigningKey, VerifyOptions,
};
use evidence_digest::{PrefixedSha256, Sha256Digest};
use serde::Deserialize;

use crate::conformance::expect_eq;
use crate::files;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredBundle {
    pub(super) path: PathBuf,
    key: PathBuf,
    checkpoint_digest: PrefixedSha256,
    /// The checkpoints of earlier turns.
    since: Vec<PathBuf>,
    /// The writer, entry and length of each.
    gaps: Vec<(String, u64, u64)>,
    /// The SHA-256 of each writer's export, with its gaps marked.
    exports: BTreeMap<String, Sha256Digest>,
}

impl StoredBundle {
    fn trusting(&self, root: &Path) -> Result<VerifyOptions> {
        let options = VerifyOptions::new().key(PublicKey::read(root.join(&self.key))?);
        self.since.iter().try_fold(options, |options, path| {
            let note = CheckpointNote::parse(&files::read(&root.join(path))?)?;
            Ok(options.since(note.unverified().clone()))
        })
    }

    pub(super) fn check(&self, root: &Path) -> Result<()> {
        let options = self.trusting(root)?.expect(self.checkpoint_digest.digest());
        self.open(&root.join(&self.path), &options).map(drop)
    }

    /// A new key adds a turn, as the store does when an agent resumes an old session.
    pub(super) fn add_to(&self, root: &Path) -> Result<()> {
        let (scratch, options) = (tempfile::tempdir()?, self.trusting(root)?);
        let (folder, key) = (scratch.path().join("open"), SigningKey::generate("")?);
        let before = self.open(&root.join(&self.path), &options)?;
        before.unpack(&folder)?;
        let mut turn = Draft::new(scratch.path());
        turn.push(&"later".parse()?, b"{}\n")?;
        let verdict = Bundle::open(&folder)?.verify(&options)?;
        OpenSession::resume(&verdict, scratch.path().join("aside"))?.append(turn, &key)?;
        let options = VerifyOptions::new().key(key.public_key().clone());
        let after = self.open(&folder, &options.since(before.checkpoint().clone()))?;
        expect_eq("pieces", before.checkpoint().size() + 1, after.checkpoint().size())
    }

    /// Fails unless the bundle verifies, with the expected gaps and exports.
    fn open(&self, path: &Path, options: &VerifyOptions) -> Result<Contents> {
        let verdict = Bundle::open(path)?.verify(options)?;
        let contents = verdict.into_contents().map_err(|findings| anyhow!("{findings:?}"))?;
        let gaps = contents.gaps().map(|gap| (gap.writer.to_string(), gap.seq, gap.bytes));
        expect_eq("gaps", &self.gaps, &gaps.collect())?;
        for (writer, &expected) in &self.exports {
            let mut bytes = Vec::new();
            for entry in contents.entries_of(&writer.parse()?) {
                bytes.extend_from_slice(&entry?.marked());
            }
            expect_eq(writer, expected, Sha256Digest::of(&bytes))?;
        }
        Ok(contents)
    }
}
