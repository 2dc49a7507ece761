//! What `log verify` found, and what that rests on.

use std::fmt::Display;

use serde_json::{Value, json};
use writer_log::{ChainId, ChainReport, Checkpoint};

use crate::output::{Report, count};

pub(super) struct Verdict {
    pub(super) chains: Vec<ChainVerdict>,
    /// Those that are about no one chain.
    pub(super) findings: Vec<String>,
    /// Whether only checkpoints that the caller's key signed were used.
    pub(super) is_keyed: bool,
}

pub(super) struct ChainVerdict {
    chain: ChainId,
    /// The sound ones.
    entries: u64,
    /// How many of them the largest trusted checkpoint that holds covers.
    anchored: u64,
    first_bad_seq: Option<u64>,
    pub(super) findings: Vec<String>,
}

#[derive(Clone, Copy)]
enum Anchor {
    Signature,
    Checkpoint,
    None,
}

impl ChainVerdict {
    /// `trusted` are the checkpoints that `report` judged, each with the name of its source.
    pub(super) fn new(report: ChainReport, trusted: &[(String, Checkpoint)]) -> Self {
        let mut findings: Vec<_> = report.fault.iter().map(ToString::to_string).collect();
        let mut anchored = 0;
        for ((source, checkpoint), verdict) in trusted.iter().zip(&report.checkpoints) {
            if verdict.holds() {
                anchored = checkpoint.size().max(anchored);
            } else {
                findings.push(format!("{source}: {verdict}"));
            }
        }
        let first_bad_seq = report.fault.map(|fault| fault.seq);
        Self { chain: report.chain, entries: report.entries, anchored, first_bad_seq, findings }
    }

    fn describe(&self) -> String {
        let entries = count(self.entries, "entry");
        let state = match self.anchored {
            _ if !self.findings.is_empty() => "fails".to_owned(),
            0 => format!("{entries}, agrees with itself"),
            all if all == self.entries => format!("{entries}, matches its checkpoint"),
            first => format!("{entries}, a checkpoint covers the first {first}"),
        };
        format!("  chain {}: {state}", self.chain)
    }
}

impl Verdict {
    pub(super) fn failing(cause: impl Display) -> Self {
        Self { chains: Vec::new(), findings: vec![cause.to_string()], is_keyed: false }
    }

    pub(super) fn is_verified(&self) -> bool {
        self.all_findings().next().is_none()
    }

    /// Makes a finding of entries that only agree with themselves.
    pub(super) fn require_cover(&mut self) {
        for chain in &mut self.chains {
            if chain.findings.is_empty() && chain.anchored < chain.entries {
                let (first, last) = (chain.anchored + 1, chain.entries);
                chain.findings.push(format!("no checkpoint covers entries {first}..{last}"));
            }
        }
    }

    fn all_findings(&self) -> impl Iterator<Item = String> {
        let of_chains = self.chains.iter().flat_map(|found| {
            found.findings.iter().map(|finding| format!("chain {}: {finding}", found.chain))
        });
        self.findings.iter().cloned().chain(of_chains)
    }

    fn total(&self, of: impl Fn(&ChainVerdict) -> u64) -> u64 {
        self.chains.iter().map(of).sum()
    }

    fn anchor(&self) -> Anchor {
        match (self.total(|chain| chain.anchored), self.is_keyed) {
            (0, _) => Anchor::None,
            (_, true) => Anchor::Signature,
            (_, false) => Anchor::Checkpoint,
        }
    }

    pub(super) fn describe(&self, target: impl Display) -> Report {
        let mut report = Report::default();
        let (entries, anchored) =
            (self.total(|chain| chain.entries), self.total(|chain| chain.anchored));
        if self.is_verified() {
            let (chains, entries) = (count(self.chains.len(), "chain"), count(entries, "entry"));
            report.line(format_args!("verified: {target}, {chains}, {entries}"));
        } else {
            report.line(format_args!("FAILED: {target}"));
        }
        report.list(self.all_findings().map(|finding| format!("  ! {finding}")));
        report.list(self.chains.iter().map(ChainVerdict::describe));
        if !self.is_verified() {
            return report;
        }
        match self.anchor() {
            Anchor::Signature => {
                report.line("anchor: signature, by the key that you gave");
                report.line("Only --since shows that no chain was removed, or cut back to an earlier checkpoint.");
            }
            Anchor::Checkpoint => report.line("anchor: checkpoint, as you gave it"),
            Anchor::None => {
                report.line("anchor: none");
                report.line("warning: this log only agrees with itself. Whoever can edit it can cut or rewrite it.");
                report.line("To rule that out, keep what `evidence log checkpoint` prints, and check with --since.");
                return report;
            }
        }
        if anchored < entries {
            let rest = count(entries - anchored, "entry");
            report.line(format_args!("warning: no checkpoint covers {rest}; --strict fails that"));
        }
        report
    }

    pub(super) fn to_json(&self) -> Value {
        let chains = self.chains.iter().map(|found| {
            json!({
                "stream": found.chain.stream(),
                "writer": found.chain.writer(),
                "entries": found.entries,
                "entries_anchored": found.anchored,
                "first_bad_seq": found.first_bad_seq,
                "holds": found.findings.is_empty(),
            })
        });
        json!({
            "verified": self.is_verified(),
            "anchor": match self.anchor() {
                Anchor::Signature => "signature",
                Anchor::Checkpoint => "checkpoint",
                Anchor::None => "none",
            },
            "entries": self.total(|chain| chain.entries),
            "entries_anchored": self.total(|chain| chain.anchored),
            "findings": Value::from_iter(self.all_findings()),
            "chains": Value::from_iter(chains),
        })
    }
}
