use std::path::{Path, PathBuf};

use anyhow::Result;
use audit_pack::{Fingerprint, PublicKey, Unlisted};
use evidence_digest::PrefixedSha256;
use evidence_session::{Anchor, EarlierSeal, FindingKind, Input, Run, Verdict, VerifyOptions};
use serde_json::{Value, json};

use super::runs;
use crate::anchors::AnchorArgs;
use crate::exit::Exit;
use crate::notes;
use crate::output::{self, Report, count};
use crate::target::folder::{caveats, sources_rewritten};

/// Check a sealed folder: its files, chains, checkpoints and signature
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evidence verify run --key ~/evidence.key.pub --strict
  evidence verify run --expect sha256:9f86d0...
  evidence verify run --since kept/agent.checkpoint

With none of --key, --expect and --since, a folder is only shown to agree with itself.
Exit status: 0 verified, 1 the evidence fails, 2 not sealed or could not be checked.")]
pub(crate) struct Args {
    /// The folder to check
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    anchors: AnchorArgs,
    /// Require the log to extend this checkpoint, kept elsewhere; may be repeated
    #[arg(long, value_name = "CHECKPOINT")]
    since: Vec<PathBuf>,
    /// Use this pack, and FILE.sig, in place of the folder's own
    #[arg(long, value_name = "FILE")]
    pack: Option<PathBuf>,
    /// Fail on files that the pack does not list
    #[arg(long)]
    strict: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let verdict = evidence_session::verify(&self.folder, &self.options()?)?;
        let exit = match (verdict.is_verified(), verdict.findings.is_empty()) {
            (true, _) => Exit::Holds,
            (false, false) => Exit::Fails,
            (false, true) => Exit::Trouble,
        };
        if self.json {
            output::print_json(&to_json(&verdict))
        } else {
            describe(&self.folder, &verdict, exit).print()
        }?;
        if exit == Exit::Holds && verdict.session_id.is_none() {
            super::seal::warn_if_session_lost_its_manifest(&self.folder);
        }
        Ok(exit)
    }

    fn options(&self) -> Result<VerifyOptions> {
        let mut options = self
            .pack
            .iter()
            .fold(self.anchors.load()?.for_folder_with_bar(), VerifyOptions::pack)
            .strict(self.strict);
        for path in &self.since {
            options = options.since(notes::read_checkpoint(path)?.unverified().clone());
        }
        Ok(options)
    }
}

fn describe(folder: &Path, verdict: &Verdict, exit: Exit) -> Report {
    let mut report = Report::default();
    let folder = folder.display();
    match exit {
        Exit::Holds => report.line(format_args!("verified: {folder}")),
        Exit::Fails => report.line(format_args!("FAILED: {folder}")),
        _ => report.line(format_args!("not sealed: {folder}")),
    }
    report.list(verdict.findings.iter().map(|finding| format!("  ! {finding}")));
    describe_files(verdict, &mut report);
    for chain in &verdict.chains {
        let state = match (chain.holds, &verdict.files) {
            (false, _) => "fails",
            (true, Some(_)) => "matches its checkpoint",
            (true, None) => "agrees with itself",
        };
        let anchored = match chain.entries_anchored {
            0 => String::new(),
            entries => format!("; a given checkpoint covers its first {}", count(entries, "entry")),
        };
        report.line(format_args!(
            "  chain {}: {}, {state}{anchored}",
            chain.writer,
            count(chain.entries, "entry")
        ));
    }
    // A long session's report shows its latest runs, and every one that is out of the ordinary.
    let is_odd =
        |run: &Run| run.ending.is_none() || run.ends_mid_line || run.input == Input::Changed;
    let shown = |run: &&Run| is_odd(run) || run.number + 10 > verdict.runs.len() as u64;
    report.list(
        verdict.runs.iter().filter(shown).map(|run| describe_run(run, verdict.files.is_some())),
    );
    describe_seals(verdict, &mut report);
    if let Some(digest) = verdict.pack_digest {
        report.line(format_args!("  pack digest: {}", PrefixedSha256::from(digest)));
    }
    caveats(verdict).iter().for_each(|caveat| report.line(format_args!("warning: {caveat}")));
    match (exit, verdict.anchor) {
        (Exit::Fails, _) => {}
        (Exit::Holds, Anchor::Signature) => {
            report.line("anchor: signature, by the key that you gave")
        }
        (Exit::Holds, Anchor::Digest) => report.line("anchor: digest, the one that you gave"),
        (Exit::Holds, Anchor::Checkpoint) => {
            report.line("anchor: checkpoint, which covers only those entries; the rest only agrees with itself");
        }
        (Exit::Holds, _) => {
            report.line("anchor: none");
            report.line("warning: this folder only agrees with itself. Whoever can edit it can seal it again.");
            report.line("To rule that out, check it with --key PUBLIC, or with --expect DIGEST from when it was sealed.");
        }
        _ => report.line("There is no pack to check the files against. `evidence seal` makes one."),
    }
    report
}

fn describe_files(verdict: &Verdict, report: &mut Report) {
    let Some(files) = &verdict.files else { return };
    let (changed, missing, added) =
        (files.mismatches.len(), files.missing.len(), files.unaccounted.len());
    let listed = verdict.files_listed;
    report.line(format_args!(
        "  files: {listed} listed, {changed} changed, {missing} missing, {added} not in the pack"
    ));
    if verdict.findings.iter().all(|finding| finding.kind() != FindingKind::Unaccounted) {
        report.list(
            files
                .unaccounted
                .iter()
                .map(|added| format!("    not covered (--strict fails it): {added}")),
        );
    }
}

/// Seals that follow each other with the same signer share a line.
fn describe_seals(verdict: &Verdict, report: &mut Report) {
    let signer =
        |key: Option<Fingerprint>| key.map_or("not signed".into(), |it| format!("signed by {it}"));
    let kind = |seal: &EarlierSeal| (seal.signed_by, seal.pack_digest.is_some());
    report.list(verdict.earlier_seals.chunk_by(|one, next| kind(one) == kind(next)).map(|seals| {
        let (first, last) = (&seals[0], &seals[seals.len() - 1]);
        let which = match seals.len() {
            1 => format!("seal {}", first.number),
            _ => format!("seals {}..{}", first.number, last.number),
        };
        let how = last.pack_digest.map_or("never finished".into(), |_| signer(last.signed_by));
        format!("  earlier {which}: up to {}, {how}", count(last.entries, "entry"))
    }));
    if verdict.pack_digest.is_some() {
        let key = verdict.signed_by.as_ref().map(PublicKey::fingerprint);
        let is_unchecked = key.is_some() && verdict.anchor != Anchor::Signature;
        let trust = if is_unchecked { ", a key that you did not give" } else { "" };
        report.line(format_args!("  current seal: {}{trust}", signer(key)));
    }
}

fn describe_run(run: &Run, is_sealed: bool) -> String {
    let entries = run.entries.as_ref().map_or("no entries".to_owned(), |seqs| {
        format!("entries {}..{}", seqs.start(), seqs.end())
    });
    let lines = run.counts.map_or(String::new(), |counts| {
        format!(
            ", {} read, {} thinned, {} damaged",
            count(counts.lines_read, "line"),
            counts.lines_thinned,
            counts.lines_damaged
        )
    });
    let maybe_live = if run.ending.is_none() && !is_sealed { ", or still recording" } else { "" };
    let rewritten = if run.input == Input::Changed { "; its file had been rewritten" } else { "" };
    let unfinished = if run.ends_mid_line { "; ends in mid-line" } else { "" };
    format!(
        "  run {} ({}): {entries}{lines}; {}{maybe_live}{rewritten}{unfinished}",
        run.number,
        run.writer,
        runs::describe_ending(run.ending)
    )
}

/// Exact where JSON can hold it, and escaped where the name is not UTF-8.
pub(super) fn found_path(found: &Unlisted) -> String {
    found.path.to_str().map_or_else(|| found.path.to_string(), str::to_owned)
}

fn to_json(verdict: &Verdict) -> Value {
    let files = || verdict.files.iter();
    let chains = verdict.chains.iter().map(|chain| {
        json!({
            "writer": chain.writer,
            "origin": chain.origin.as_str(),
            "entries": chain.entries,
            "entries_anchored": chain.entries_anchored,
            "holds": chain.holds,
        })
    });
    let findings = verdict.findings.iter().map(|finding| {
        json!({
            "kind": finding.kind(),
            "message": finding.to_string(),
            "path": finding.path().map(Path::to_string_lossy),
            "writer": finding.writer(),
        })
    });
    let earlier_seals = verdict.earlier_seals.iter().map(|seal| {
        json!({
            "seal": seal.number,
            "pack_digest": seal.pack_digest.map(PrefixedSha256::from),
            "sealed_at": seal.sealed_at,
            "signed_by": seal.signed_by.map(|key| key.to_string()),
            "entries": seal.entries,
        })
    });
    let thinned =
        verdict.runs.iter().filter_map(|run| run.counts).map(|counts| counts.lines_thinned);
    json!({
        "verified": verdict.is_verified(),
        "anchor": verdict.anchor,
        "sealed": verdict.pack_digest.is_some(),
        "pack_digest": verdict.pack_digest.map(PrefixedSha256::from),
        "session_id": verdict.session_id,
        "files": verdict.files_listed,
        "mismatches": Value::from_iter(files().flat_map(|files| &files.mismatches).map(|file| file.path.as_str())),
        "missing": Value::from_iter(files().flat_map(|files| &files.missing).map(|file| file.path.as_str())),
        "unaccounted": Value::from_iter(files().flat_map(|files| &files.unaccounted).map(found_path)),
        "findings": Value::from_iter(findings),
        "chains": Value::from_iter(chains),
        "runs": Value::from_iter(verdict.runs.iter().map(runs::to_json)),
        "interrupted_runs": Value::from_iter(verdict.runs.iter().filter(|run| run.ending.is_none()).map(|run| run.number)),
        "signed_by": verdict.signed_by.as_ref().map(|key| key.fingerprint().to_string()),
        "earlier_seals": Value::from_iter(earlier_seals),
        "sources_rewritten": sources_rewritten(verdict),
        "withheld": [],
        "lines_thinned": thinned.fold(0, u64::saturating_add),
    })
}
