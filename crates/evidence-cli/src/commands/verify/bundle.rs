//! The verdict on a bundle.

use std::path::Path;

use anyhow::Result;
use evidence_bundle::{Bundle, Contents, FindingKind, VerifyOptions};
use evidence_digest::{PrefixedSha256, Sha256Digest};
use serde_json::{Value, json};

use super::Requirements;
use super::ledger::{self, Subject};
use super::outcome::{Objection, Outcome};
use crate::output::count;
use crate::target::bundle::{caveats, describe_gaps};

const UNANCHORED: &[&str] = &[
    "warning: this bundle only agrees with itself. Anyone can make one, and sign it with a key of their own.",
    "To rule that out, check it with --key PUBLIC, or with --expect DIGEST from when it was made.",
];

pub(super) fn check(path: &Path, bundle: &Bundle, required: &Requirements) -> Result<Outcome> {
    let since = required.since.iter().cloned();
    let verdict =
        bundle.verify(&since.fold(required.anchors.for_bundle(), VerifyOptions::since))?;
    let mut outcome = Outcome::new(path, required.anchor(), UNANCHORED);
    for finding in verdict.findings() {
        outcome.find(kind_name(finding.kind()), finding);
    }
    outcome.signed_by = verdict.signer().cloned();
    let note = verdict.note();
    let digest = note.map(|note| PrefixedSha256::from(Sha256Digest::of(note.as_str().as_bytes())));
    outcome.json = json!({
        "sealed": true,
        "checkpoint_digest": digest,
        "session_id": note.and_then(|note| evidence_bundle::session_id(note.unverified())),
        "chains": [],
        "withheld": [],
        "sources_rewritten": null,
    });
    if let Some(contents) = verdict.contents() {
        describe(contents, &mut outcome)?;
        if required.strict && !required.allow_withheld && contents.gaps().next().is_some() {
            let problem = "a part is withheld, which --strict accepts only with --allow-withheld";
            outcome.find(Objection::Withheld, problem);
        }
        let stamped = required.stamps.check(contents.digest(), contents.timestamps());
        outcome.date_and_name(stamped, &required.signers);
        ledger::check(Subject::Bundle(contents), required, &mut outcome);
    }
    if let Some(key) = &outcome.signed_by {
        outcome.details.line(format_args!("  {}", required.describe_signer(key)));
    }
    digest.inspect(|digest| outcome.details.line(format_args!("  checkpoint digest: {digest}")));
    if verdict.is_verified() && required.since.is_empty() && required.ledger.is_none() {
        outcome
            .details
            .line("  later turns may exist; only a newer checkpoint or a ledger can tell");
    }
    Ok(outcome)
}

pub(super) fn describe(contents: &Contents, outcome: &mut Outcome) -> Result<()> {
    if let Some(gaps) = describe_gaps(contents) {
        outcome.gaps.line(format_args!("  {gaps}"));
        outcome.gaps.list(contents.gaps().map(|gap| {
            format!("    {}, entry {}: {}", gap.writer, gap.seq, count(gap.bytes, "byte"))
        }));
    }
    outcome.details.line(format_args!("  session {}", contents.session_id()));
    let writers =
        || contents.writers().map(|writer| (writer.as_str(), contents.entry_count(writer)));
    outcome.details.list(
        writers()
            .map(|(writer, entries)| format!("  writer {writer}: {}", count(entries, "entry"))),
    );
    outcome.json["chains"] = Value::from_iter(
        writers()
            .map(|(writer, entries)| json!({"writer": writer, "entries": entries, "holds": true})),
    );
    outcome.json["withheld"] = Value::from_iter(
        contents
            .gaps()
            .map(|it| json!({"writer": it.writer.as_str(), "seq": it.seq, "bytes": it.bytes})),
    );
    let facts = contents.facts()?;
    outcome.caveats.extend(caveats(facts));
    outcome.json["sources_rewritten"] = json!(facts.sources_rewritten);
    Ok(())
}

fn kind_name(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Signature => "signature",
        FindingKind::OtherDigest => "other_digest",
        FindingKind::Mismatch => "mismatch",
        FindingKind::OtherTree => "other_tree",
        FindingKind::CutBack => "cut_back",
        FindingKind::Fork => "fork",
        _ => "malformed",
    }
}
