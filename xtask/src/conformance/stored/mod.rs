//! What each release stored, which every later one must open whole. A folder here is never changed.
//!
//! Each holds `expected.json` and the files that it names, as the command wrote them.

mod bundle;
mod page;
mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evidence_digest::{PrefixedSha256, Sha256Digest};
use evidence_session::{
    Ending, PublicKey, RecordOptions, Recorder, SealOptions, Session, VerifyOptions, Writer,
};
use serde::Deserialize;
use span_restore::{Mode, NoSource, RestoreRequest, RestoreResult, ShardFolder};
use writer_log::{CheckpointNote, InclusionProof, LeafHash, NoteVerifier};

use self::bundle::StoredBundle;
use self::page::StoredPage;
use self::store::StoredStore;
use super::{Cases, expect_eq};
use crate::files;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    bundles: Vec<StoredBundle>,
    pages: Vec<StoredPage>,
    sessions: Vec<StoredSession>,
    stores: Vec<StoredStore>,
    proofs: Vec<StoredProof>,
    requests: Vec<StoredRequest>,
    task_folders: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredSession {
    folder: PathBuf,
    /// Both absent if it was never sealed.
    key: Option<PathBuf>,
    pack_digest: Option<PrefixedSha256>,
    /// Checkpoints that were kept elsewhere.
    since: Vec<PathBuf>,
    earlier_seals: Option<usize>,
    /// Of each run; null for one that was interrupted.
    endings: Vec<Option<Ending>>,
    /// The SHA-256 of each writer's export.
    exports: BTreeMap<Writer, Sha256Digest>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredProof {
    proof: PathBuf,
    verifier_key: PathBuf,
    origin: String,
    entry: PathBuf,
    seq: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRequest {
    request: PathBuf,
    shards: PathBuf,
    session: PathBuf,
    /// Of all its spans, joined.
    sha256: Sha256Digest,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    for release in files::list(folder)?.iter().filter(|path| path.is_dir()) {
        let expected: Expected = files::read_json(&release.join("expected.json"))?;
        // Opening an unsealed log writes SQLite's shared-memory file beside it.
        let scratch = tempfile::tempdir()?;
        let root = scratch.path();
        files::copy_tree(release, root)?;
        let name = |path: &Path| format!("{}/{}", files::name(release), path.display());

        for bundle in &expected.bundles {
            cases.check("bundle", &name(&bundle.path), || bundle.check(root));
            cases.check("bundle, added to", &name(&bundle.path), || bundle.add_to(root));
        }
        for page in &expected.pages {
            cases.check("page", &name(&page.path), || page.check(root));
        }
        for store in &expected.stores {
            cases.check("store", &name(&store.folder), || store.check(root));
            cases.check("store, added to", &name(&store.folder), || store.add_to(root));
        }
        for proof in &expected.proofs {
            cases.check("proof", &name(&proof.proof), || proof.check(root));
        }
        for request in &expected.requests {
            cases.check("request and shards", &name(&request.request), || request.check(root));
        }
        for task in &expected.task_folders {
            cases.check("migration record", &name(task), || check_task(&root.join(task)));
        }
        for session in &expected.sessions {
            cases.check("session", &name(&session.folder), || session.check(root));
            cases.check("session, added to", &name(&session.folder), || session.add_to(root));
        }
    }
    Ok(())
}

impl StoredSession {
    fn since(&self, root: &Path) -> Result<VerifyOptions> {
        self.since.iter().try_fold(VerifyOptions::new().strict(true), |options, path| {
            let note = CheckpointNote::parse(&files::read(&root.join(path))?)?;
            Ok(options.since(note.unverified().clone()))
        })
    }

    fn check(&self, root: &Path) -> Result<()> {
        let mut options = self.since(root)?;
        if let Some(key) = &self.key {
            let digest = self.pack_digest.context("a sealed session needs its pack_digest")?;
            options = options.key(PublicKey::read(root.join(key))?).expect(digest.digest());
        }
        let session = self.open(root, &options, None)?;
        let verdict = session.verdict();
        expect_eq("verified", self.key.is_some(), verdict.is_verified())?;
        if let Some(count) = self.earlier_seals {
            expect_eq("earlier seals", count, verdict.earlier_seals.len())?;
        }
        expect_eq("endings", &self.endings, &verdict.runs.iter().map(|run| run.ending).collect())
    }

    fn add_to(&self, root: &Path) -> Result<()> {
        let folder = root.join(&self.folder);
        let options = RecordOptions::new().writer("later".parse()?).reopen(true);
        let mut recorder = Recorder::start(&folder, &options)?;
        recorder.record(b"{}\n")?;
        let number = recorder.finish(Ending::EndOfInput)?.run.number;
        expect_eq("the next run's number", self.endings.len() as u64 + 1, number)?;
        evidence_session::seal(&folder, &SealOptions::new())?;
        let session = self.open(root, &self.since(root)?, Some(&Writer::recorder()))?;
        ensure!(session.verdict().is_verified(), "not verified");
        Ok(())
    }

    /// Fails unless the session has no finding and gives every expected export but that of `grown`.
    fn open(
        &self,
        root: &Path,
        options: &VerifyOptions,
        grown: Option<&Writer>,
    ) -> Result<Session> {
        let mut session = Session::open(root.join(&self.folder), options)?;
        expect_eq("findings", &Vec::new(), &session.verdict().findings)?;
        for (writer, &expected) in self.exports.iter().filter(|(writer, _)| Some(*writer) != grown)
        {
            let mut bytes = Vec::new();
            session.export(writer, .., &mut bytes)?;
            expect_eq(writer.as_str(), expected, Sha256Digest::of(&bytes))?;
        }
        Ok(session)
    }
}

impl StoredProof {
    fn check(&self, root: &Path) -> Result<()> {
        let read = |path| files::read(&root.join(path));
        let verifier: NoteVerifier = String::from_utf8(read(&self.verifier_key)?)?.parse()?;
        let leaf = LeafHash::of(&read(&self.entry)?);
        let proof = InclusionProof::parse(&read(&self.proof)?)?;
        expect_eq("seq", self.seq, proof.check(&verifier, &self.origin.parse()?, leaf)?.seq)
    }
}

impl StoredRequest {
    fn check(&self, root: &Path) -> Result<()> {
        let request = RestoreRequest::from_json(&files::read(&root.join(&self.request))?)?;
        let gives_the_bytes = |mode, result: RestoreResult| {
            let report = span_restore::verify(&request, &result);
            let spans = report.insertable().iter();
            let bytes: Vec<_> = spans.flat_map(|span| span.bytes.iter().copied()).collect();
            expect_eq(
                "mode and bytes",
                (mode, self.sha256),
                (result.mode, Sha256Digest::of(&bytes)),
            )
        };
        let shards = ShardFolder::new(root.join(&self.shards));
        gives_the_bytes(Mode::A, span_restore::restore(&request, &shards, &NoSource))?;
        let ledger = evidence_session::ledger(root.join(&self.session));
        gives_the_bytes(Mode::B, span_restore::restore(&request, &NoSource, &ledger))
    }
}

fn check_task(folder: &Path) -> Result<()> {
    expect_eq("findings", Vec::new(), receipt_migration::verify(folder)?.findings)?;
    ensure!(receipt_migration::migrate(folder)?.already_migrated, "it was migrated anew");
    Ok(receipt_migration::rollback(folder).map(drop)?)
}
