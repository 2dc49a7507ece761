//! The rows that the programs in xtask/peers print.

use anyhow::Result;
use serde::Deserialize;

use super::figures::{Contender, Scenario};
use crate::cargo;
use crate::peers::Peer;

#[derive(Deserialize)]
struct Row {
    scenario: String,
    ours_seconds: f64,
    theirs_seconds: Option<f64>,
    limit_seconds: Option<f64>,
    ratio: Option<f64>,
    target: Option<String>,
    ours_peak_bytes: Option<u64>,
    theirs_peak_bytes: Option<u64>,
    met: Option<bool>,
}

pub(super) fn run(peer: &Peer, filter: &str) -> Result<Vec<Scenario>> {
    let rows = cargo::json_output(peer.command("bench").args(["--json", "--only", filter]))?;
    Ok(rows.into_iter().map(scenario).collect())
}

fn scenario(row: Row) -> Scenario {
    let contender = |(name, seconds, peak_bytes): (&str, Option<f64>, _)| {
        Some(Contender { name: name.to_owned(), seconds: seconds?, work: None, peak_bytes })
    };
    let contenders = [
        ("ours", Some(row.ours_seconds), row.ours_peak_bytes),
        ("theirs", row.theirs_seconds, row.theirs_peak_bytes),
        ("limit", row.limit_seconds, None),
    ];
    let verdict = row.target.map(|target| {
        let reached = row.ratio.map(|ratio| format!(" at {ratio:.2}x")).unwrap_or_default();
        format!("{target}: {}{reached}", if row.met == Some(true) { "met" } else { "MISSED" })
    });
    Scenario {
        name: format!("peers {}", row.scenario),
        contenders: contenders.into_iter().filter_map(contender).collect(),
        verdict: verdict.unwrap_or_default(),
    }
}
