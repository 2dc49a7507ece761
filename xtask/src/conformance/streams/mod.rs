//! Agents' output through the line filter, as `auto`. `expected.json` limits what is kept of each
//! `.jsonl` file, and nothing may be lost wherever the file is cut.

mod loss;
mod role;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use event_projector::{Dialect, LineFilter};
use serde::Deserialize;

use super::{Cases, expect_eq};
use crate::files;

/// At how many evenly spaced lines each stream is also cut short.
const CUTS: usize = 7;

#[derive(Deserialize)]
struct Expected {
    max_kept_bytes: usize,
    #[serde(default)]
    unchanged: bool,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let listed: BTreeMap<String, Expected> = files::read_json(&folder.join("expected.json"))?;
    for name in files::list(folder)?.iter().map(|path| files::name(path)) {
        if name.ends_with(".jsonl") && !listed.contains_key(&name) {
            cases.check("size", &name, || bail!("expected.json does not list it"));
        }
    }
    for (name, expected) in &listed {
        let read = || files::read(&folder.join(name));
        cases.check("size", name, || {
            let input = read()?;
            let output = filter(&input)?;
            let (kept, limit) = (output.len(), expected.max_kept_bytes);
            ensure!(
                kept <= limit,
                "bytes kept\n    expected: at most {limit}\n    actual:   {kept}"
            );
            expect_eq("changed", false, expected.unchanged && output != input)
        });
        cases.check("nothing lost", name, || {
            let input = read()?;
            let lines = lines(&input);
            (1..=CUTS).rev().map(|cut| lines.len() * cut / CUTS).try_for_each(|len| {
                let output = filter(&lines[..len].concat())?;
                loss::check(&lines[..len], &self::lines(&output))
                    .with_context(|| format!("in the first {len} lines"))
            })
        });
    }
    Ok(())
}

fn filter(input: &[u8]) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    let counts = LineFilter::new(Dialect::Auto).copy(input, &mut output)?;
    let counted = (counts.bytes_seen, counts.bytes_kept);
    expect_eq("bytes seen and kept", (input.len() as u64, output.len() as u64), counted)?;
    Ok(output)
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}
