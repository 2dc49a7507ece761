//! The whole line filter beside only parsing the same lines into `serde_json::Value`.
//!
//! The streams are synthetic. If `EVIDENCE_CORPUS` names a conformance corpus, every `.jsonl` file
//! in its `streams` folder is measured too.

use std::cell::LazyCell;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use criterion::Criterion;
use event_projector::LineFilter;
use serde_json::{Value, json};

const SENTENCE: &str =
    "The river — wide, slow and brown — carries timber past the \"old\" mills to the coast. ";

fn paragraphs(count: usize) -> String {
    (SENTENCE.repeat(2) + "\n\n").repeat(count)
}

fn join(lines: impl Iterator<Item = Value>) -> Vec<u8> {
    lines.map(|line| format!("{line}\n")).collect::<String>().into()
}

/// One answer of 7 kB, resent twice with each of 200 deltas.
fn pi_long() -> Vec<u8> {
    let answer = paragraphs(40);
    let cuts: Vec<_> = answer.char_indices().map(|(at, _)| at).step_by(34).collect();
    join(cuts.windows(2).map(|cut| {
        let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
        let message = json!({
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": paragraphs(1), "thinkingSignature": "reasoning"},
                {"type": "text", "text": answer[..cut[1]]},
            ],
            "api": "openai-completions", "provider": "synthetic", "model": "synthetic-1",
            "usage": {"input": 0, "output": cut[1], "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost},
            "stopReason": "stop", "timestamp": 1_767_225_600_000_u64, "responseId": "response-0001",
        });
        let event = json!({"type": "text_delta", "contentIndex": 1, "delta": answer[cut[0]..cut[1]], "partial": message});
        json!({"type": "message_update", "assistantMessageEvent": event, "message": message})
    }))
}

/// One answer of 3.5 kB, resent whole after every 17 characters, on the lines that `line` makes.
fn cumulative(line: impl Fn(usize, &str) -> Value) -> Vec<u8> {
    let answer = paragraphs(20);
    join(answer.char_indices().step_by(17).map(|(at, _)| line(at, &answer[..at])))
}

fn opencode() -> Vec<u8> {
    cumulative(|at, text| {
        let state = json!({"status": "running", "input": {"command": "make"}, "metadata": {"output": text}});
        let part = json!({"id": "prt_1", "sessionID": "ses_1", "type": "tool", "tool": "bash", "state": state});
        let properties = json!({"sessionID": "ses_1", "part": part, "time": at});
        json!({"id": format!("evt_{at:026}"), "type": "message.part.updated", "properties": properties})
    })
}

fn vtcode() -> Vec<u8> {
    cumulative(|at, text| {
        let context =
            json!({"turn_id": "turn-1", "timestamp": format!("2026-01-01T00:00:00.{at:09}+00:00")});
        let item =
            json!({"context": context, "id": "item-1", "type": "agent_message", "text": text});
        json!({"schema_version": "0.23.0", "event": {"type": "item.updated", "item": item}})
    })
}

/// Deltas of about 350 bytes, then the settled message. Nothing is thinned.
fn claude_code() -> Vec<u8> {
    let id = |n: usize| format!("00000000-0000-4000-8000-{n:012}");
    let deltas = (0..170).map(|n| {
        let event = json!({"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": SENTENCE}});
        json!({"type": "stream_event", "event": event, "session_id": id(0), "parent_tool_use_id": null, "uuid": id(n)})
    });
    let message =
        json!({"role": "assistant", "content": [{"type": "text", "text": paragraphs(85)}]});
    join(deltas.chain([json!({"type": "assistant", "message": message, "session_id": id(0)})]))
}

/// 1,000 lines of about 150 bytes that no dialect claims.
fn small_lines() -> Vec<u8> {
    join(
        (0..1000).map(
            |n| json!({"type": "log", "level": "info", "seq": n, "ok": true, "text": SENTENCE}),
        ),
    )
}

fn scenario(criterion: &mut Criterion, name: &str, load: impl FnOnce() -> Vec<u8>) {
    let lines = LazyCell::new(|| -> Vec<Vec<u8>> {
        load().split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect()
    });
    let mut group = criterion.benchmark_group(name);
    group.bench_function("ours", |bencher| {
        let lines = &*lines;
        bencher.iter(|| {
            let mut filter = LineFilter::default();
            let kept: usize =
                lines.iter().map(|line| filter.push(line).map(black_box).count()).sum();
            kept + filter.release_held().count()
        });
    });
    group.bench_function("serde_json", |bencher| {
        let lines = &*lines;
        bencher.iter(|| {
            lines.iter().flat_map(|line| black_box(serde_json::from_slice::<Value>(line))).count()
        });
    });
}

fn main() -> std::io::Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    scenario(&mut criterion, "filter_pi_long", pi_long);
    scenario(&mut criterion, "filter_opencode", opencode);
    scenario(&mut criterion, "filter_vtcode", vtcode);
    scenario(&mut criterion, "filter_claude_code", claude_code);
    scenario(&mut criterion, "filter_1000_small_lines", small_lines);
    if let Some(corpus) = env::var_os("EVIDENCE_CORPUS") {
        for entry in fs::read_dir(Path::new(&corpus).join("streams"))? {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".jsonl") {
                let bytes = fs::read(entry.path())?;
                scenario(&mut criterion, &format!("filter_corpus_{name}"), || bytes);
            }
        }
    }
    criterion.final_summary();
    Ok(())
}
