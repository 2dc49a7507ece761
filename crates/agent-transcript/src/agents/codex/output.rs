//! Unwraps what Codex tells the model about a call, which is the only place for how it ended.

use std::borrow::Cow;

use serde::Deserialize;

use crate::Outcome;
use crate::agents::{contains_any, leading_number, starts_with_any};
use crate::draft::Ending;
use crate::json::{self, Object, Raw, Text};

#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "rejected by user", "reject command", "patch rejected", "command rejected", "Rejected(",
    "blocked by policy", "user rejected", "user denied", "User denied",
];
#[rustfmt::skip]
const FAILURES: &[&str] = &[
    "apply_patch verification failed", "exec_command failed", "write_stdin failed", "failed to ",
    "failed in sandbox", "execution error", "unsupported call", "error:", "err:", "Script error",
];
const HEADERS: &[&str] = &["Chunk ID: ", "Exit code: ", "Wall time", "Script ", "Command: "];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Wrapped<'a> {
    output: Option<Text<'a>>,
    metadata: Object<Metadata<'a>>,
    exit_code: Raw<'a>,
    chunk_id: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    exit_code: Raw<'a>,
}

pub(super) fn ending<'a>(blocks: impl Iterator<Item = Cow<'a, str>>) -> Ending {
    let (mut exit_code, mut has_failed) = (None, false);
    let output = json::join(blocks.map(|block| {
        has_failed |= block.starts_with("Script failed");
        let Some((code, text)) = unwrap(&block) else { return block };
        exit_code = exit_code.filter(|&earlier| earlier != 0).or(code).or(exit_code);
        text.into()
    }));
    let opening = &output[..output.floor_char_boundary(400)];
    let is_bare = exit_code.is_none();
    has_failed |= is_bare && starts_with_any(opening, FAILURES);
    // A tool that succeeds may print the same words, but not as its first.
    let reason = if has_failed { opening } else { opening.lines().next().unwrap_or_default() };
    let outcome =
        if (is_bare || reason.starts_with("exec command")) && contains_any(reason, REFUSALS) {
            Outcome::Refused
        } else if is_bare && (reason == "aborted" || reason.contains("aborted by user")) {
            Outcome::Unfinished
        } else if has_failed {
            Outcome::Failed
        } else {
            Outcome::Ok
        };
    Ending::new(outcome, output).exited(exit_code)
}

fn unwrap(block: &str) -> Option<(Option<i64>, String)> {
    if let Some(wrapped) = json::object::<Wrapped>(block) {
        let code = wrapped.metadata.exit_code.integer().or(wrapped.exit_code.integer());
        let output = wrapped.output.filter(|_| code.is_some() || wrapped.chunk_id.is_set())?;
        return Some((code, output.0.into_owned()));
    }
    let (header, output) =
        starts_with_any(block, HEADERS).then(|| block.split_once("\nOutput:"))??;
    let code = header.lines().find_map(|line| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
    });
    Some((code.and_then(leading_number), output.strip_prefix('\n').unwrap_or(output).to_owned()))
}
