//! Pages, through the public API.

mod comparing;
mod limits;
mod text;

use evidence_bundle::{Draft, SigningKey};
use serde_json::{Value, json};

fn bundle_of(lines: impl IntoIterator<Item = String>) -> Vec<u8> {
    let (mut draft, mut bundle) = (Draft::new(std::env::temp_dir()), Vec::new());
    let writer = "agent".parse().unwrap();
    lines.into_iter().for_each(|line| draft.push(&writer, line.as_bytes()).unwrap());
    let contents = draft.sign("session-1", &SigningKey::generate("").unwrap()).unwrap();
    contents.write_to(&mut bundle).unwrap();
    bundle
}

/// A line of Claude Code's.
fn line(role: &str, block: Value) -> String {
    format!("{}\n", json!({"type": role, "message": {"content": [block]}}))
}

fn said(role: &str, text: &str) -> String {
    line(role, json!({"type": "text", "text": text}))
}
