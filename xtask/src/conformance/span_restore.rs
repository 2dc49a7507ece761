//! `registered/`, `restore/` and `verify/` hold one JSON file a case, with the request and both
//! sources in `input`. `stored/` holds one folder a case: `request.json`, `shards/`, `result.json`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use span_restore::{
    Code, ErrorKind, Label, MemoryLedger, MemoryShards, NoSource, Record, RestoreRequest,
    RestoreResult, ShardFolder, SpanRange, restore, verify,
};

use super::{Cases, expect_eq};
use crate::files;

type Check = fn(&Path) -> Result<()>;

const PARTS: &[(&str, Check)] = &[
    ("registered", registered),
    ("restore", whole_result),
    ("verify", verdict),
    ("stored", stored),
];

pub(super) fn run(folder: &Path, cases: &mut Cases) -> Result<()> {
    for (part, check) in PARTS {
        let part_folder = folder.join(part);
        if part_folder.exists() {
            for path in files::list(&part_folder)? {
                cases.check(part, &files::name(&path), || check(&path));
            }
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct Case<Expected> {
    input: Input,
    result: Option<Value>,
    expected: Expected,
}

/// The parts stay untyped until used, since a malformed request may come with malformed sources.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    session_id: Value,
    request: serde_json::Map<String, Value>,
    exact_shards: Value,
    ledger_events: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredShard {
    range: SpanRange,
    original_bytes_base64: String,
    digest: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredRecord {
    session_id: String,
    seq: u64,
    original_bytes_base64: String,
    bytes_digest: Option<String>,
}

impl Input {
    fn request(&self) -> Result<RestoreRequest, span_restore::Error> {
        let mut request = self.request.clone();
        request.entry("schema").or_insert("restore-request-v1".into());
        request.entry("sessionId").or_insert(self.session_id.clone());
        RestoreRequest::from_json(Value::Object(request).to_string().as_bytes())
    }

    fn restore(&self, request: &RestoreRequest) -> Result<RestoreResult> {
        let mut shards = MemoryShards::new();
        for shard in Vec::<StoredShard>::deserialize(&self.exact_shards).context("exactShards")? {
            let bytes = STANDARD.decode(shard.original_bytes_base64)?;
            shards.insert(shard.range, shard.digest.parse().ok(), bytes);
        }
        let mut ledger = MemoryLedger::new();
        for record in
            Vec::<StoredRecord>::deserialize(&self.ledger_events).context("ledgerEvents")?
        {
            let bytes = STANDARD.decode(record.original_bytes_base64)?;
            let label = record.bytes_digest.as_deref().map_or(Label::Absent, Label::parse);
            ledger.insert(&record.session_id, Record::new(record.seq, &bytes).label(label));
        }
        Ok(restore(request, &shards, &ledger))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    ok: bool,
    code: Option<String>,
    mode: String,
    restored_count: usize,
    missing_count: usize,
}

fn registered(path: &Path) -> Result<()> {
    let Case::<Summary> { input, expected, .. } = files::read_json(path)?;
    let request = input.request()?;
    let result = input.restore(&request)?;
    expect_eq("mode", &*expected.mode, result.mode.as_str())?;
    expect_eq("restored", expected.restored_count, result.restored.len())?;
    expect_eq("missing", expected.missing_count, result.missing.len())?;
    expect_eq("restored and verified", expected.ok, verify(&request, &result).is_complete())?;
    if !expected.ok {
        let code = expected.code.context("a failing case must name its `code`")?;
        let codes: Vec<_> = result.codes.into_iter().map(Code::as_str).collect();
        ensure!(codes.contains(&&*code), "{code} is not among {codes:?}");
    }
    Ok(())
}

fn whole_result(path: &Path) -> Result<()> {
    let Case::<Value> { input, expected, .. } = files::read_json(path)?;
    if expected["malformed"] == true {
        let Err(error) = input.request() else { bail!("the malformed request was accepted") };
        expect_eq("kind of error", ErrorKind::Malformed, error.kind())?;
        let field = error.field().with_context(|| format!("no field is named in: {error}"))?;
        return expected["field"].as_str().map_or(Ok(()), |named| expect_eq("field", named, field));
    }
    let request = input.request()?;
    let result = input.restore(&request)?;
    let mut actual: Value = serde_json::from_str(&result.to_json())?;
    add_verdict(&mut actual, &request, &result);
    expect_eq("result", expected, actual)
}

fn verdict(path: &Path) -> Result<()> {
    let Case::<Value> { input, result, expected } = files::read_json(path)?;
    let result = RestoreResult::from_json(result.context("no `result`")?.to_string().as_bytes())?;
    let mut actual = json!({});
    add_verdict(&mut actual, &input.request()?, &result);
    expect_eq("verdict", expected, actual)
}

fn add_verdict(to: &mut Value, request: &RestoreRequest, result: &RestoreResult) {
    let report = verify(request, result);
    to["verify"] = json!({ "ok": report.is_verified() });
    if !report.findings.is_empty() {
        to["verify"]["codes"] = json!(report.codes());
    }
    to["insertableCount"] = report.insertable().len().into();
}

/// The stored shards still restore, and saving their spans still gives the same files.
fn stored(folder: &Path) -> Result<()> {
    let request = RestoreRequest::from_json(&files::read(&folder.join("request.json"))?)?;
    let shards = ShardFolder::new(folder.join("shards"));
    let result = restore(&request, &shards, &NoSource);
    let expected: Value = files::read_json(&folder.join("result.json"))?;
    expect_eq("result", expected, serde_json::to_value(&result)?)?;
    let report = verify(&request, &result);
    ensure!(report.is_complete(), "not every span is restored and verified");

    let scratch = tempfile::tempdir()?;
    let saved = ShardFolder::new(scratch.path());
    for (span, restored) in request.spans.iter().zip(report.insertable()) {
        saved.save(span, &restored.bytes[..])?;
        let (before, now) =
            (files::read(&shards.path_of(span))?, files::read(&saved.path_of(span))?);
        expect_eq(&format!("the shard file of {}", span.node_id), before, now)?;
    }
    Ok(())
}
