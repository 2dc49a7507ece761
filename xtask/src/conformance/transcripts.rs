//! Agents' files beside an `expected.json`, which has a member for each. A figure that is `null`
//! or missing may be anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use agent_transcript::{Agent, Kind, Outcome, Reader, Step, Summary};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Cases, expect_eq};
use crate::files;

#[derive(Deserialize)]
struct Expected {
    agent: Option<Agent>,
    prompts: Option<u64>,
    tool_calls: Option<u64>,
    commands: Option<Vec<String>>,
    files: Option<Vec<String>>,
    failed: Option<u64>,
    refused: Option<u64>,
    unfinished: Option<usize>,
    replies: Option<Vec<String>>,
    rewound: Option<usize>,
    unknown: Option<u64>,
}

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    let expected: BTreeMap<String, Expected> =
        serde_json::from_slice(&files::read(&folder.join("expected.json"))?)
            .context("expected.json")?;
    for (name, expected) in &expected {
        let group = expected.agent.map_or("any", Agent::name);
        cases.check(group, name, || check(&files::read(&folder.join(name))?, expected));
    }
    Ok(())
}

fn read(lines: &[&[u8]], mut reader: Reader) -> (Vec<Step>, Summary) {
    let mut steps = Vec::new();
    for (seq, line) in (1..).zip(lines) {
        steps.extend(reader.push("agent", seq, line));
    }
    let rest = reader.finish();
    steps.extend(rest.steps);
    (steps, rest.summary)
}

fn check(file: &[u8], expected: &Expected) -> Result<()> {
    fn figure<T: PartialEq + std::fmt::Debug>(
        what: &str,
        expected: &Option<T>,
        actual: T,
    ) -> Result<()> {
        expected.as_ref().map_or(Ok(()), |expected| expect_eq(what, expected, &actual))
    }
    let lines: Vec<_> = file.split_inclusive(|&byte| byte == b'\n').collect();
    let (steps, summary) = read(&lines, Reader::new());
    let tools = || steps.iter().filter_map(|step| step.tool.as_deref());
    let paths: BTreeSet<_> = tools().flat_map(|tool| tool.files.clone()).collect();
    let replies = steps.iter().filter(|step| step.kind == Kind::Reply);
    let unfinished = tools().filter(|tool| tool.outcome == Outcome::Unfinished);
    expect_eq("agent", expected.agent.or(summary.agent), summary.agent)?;
    figure("prompts", &expected.prompts, summary.prompts)?;
    figure("tool calls", &expected.tool_calls, summary.tool_calls)?;
    figure(
        "commands",
        &expected.commands,
        tools().flat_map(|tool| tool.commands.clone()).collect(),
    )?;
    figure("files", &expected.files, paths.into_iter().collect())?;
    figure("failed", &expected.failed, summary.failed)?;
    figure("refused", &expected.refused, summary.refused)?;
    figure("unfinished", &expected.unfinished, unfinished.count())?;
    figure("replies", &expected.replies, replies.map(|step| step.text.clone()).collect())?;
    figure("rewound", &expected.rewound, steps.iter().filter(|step| step.rewound).count())?;
    figure("unknown", &expected.unknown, summary.unknown)?;

    let (all, _) = read(&lines, Reader::new().bookkeeping(true));
    let claimed: BTreeSet<_> = all.iter().flat_map(|step| &step.seqs).collect();
    ensure!(
        claimed.into_iter().copied().eq(1..=lines.len() as u64),
        "some line belongs to no step"
    );
    Ok(())
}
