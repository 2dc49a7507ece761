//! One folder a case: `events.jsonl` holds Harn events for a fresh projector, and `decisions.txt`
//! has 1 (keep) or 0 (drop) for each.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use event_projector::{HarnEvent, Projector};

use super::{Cases, expect_eq};
use crate::files;

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    for case in files::list(folder)?.iter().filter(|path| path.is_dir()) {
        let name = files::name(case);
        let decisions = match read(case) {
            Ok(decisions) => decisions,
            Err(error) => {
                cases.check(&name, "unreadable", || Err(error));
                continue;
            }
        };
        let mut projector = Projector::new();
        for (number, (event, keep)) in (1..).zip(decisions) {
            cases.check(&name, &format!("line {number}"), || {
                let event: HarnEvent = serde_json::from_slice(&event)?;
                expect_eq("kept", keep, projector.observe(&event).is_keep())
            });
        }
    }
    Ok(())
}

fn read(case: &Path) -> Result<Vec<(Vec<u8>, bool)>> {
    let events = files::read(&case.join("events.jsonl"))?;
    let events: Vec<_> = events.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
    let decisions = files::read(&case.join("decisions.txt"))?;
    let decisions = (str::from_utf8(&decisions).context("decisions.txt")?.split_whitespace())
        .map(|word| match word {
            "1" => Ok(true),
            "0" => Ok(false),
            _ => bail!("decisions.txt holds {word:?}"),
        })
        .collect::<Result<Vec<_>>>()?;
    ensure!(!events.is_empty(), "no events");
    expect_eq("one decision for each event", events.len(), decisions.len())?;
    Ok(events.into_iter().zip(decisions).collect())
}
