//! `show --json` beside parsing the same lines and beside jq, and `search` beside ripgrep. Those two
//! must be installed.
#![allow(missing_docs)]

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use serde_json::{Value, json};
use tempfile::TempDir;

const EVIDENCE: &str = env!("CARGO_BIN_EXE_evidence");
const RARE_WORD: &str = "quetzalcoatl";

/// Made-up prose and code, which compress less well than real sessions do.
struct Words(u64);

impl Words {
    fn number(&mut self, below: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % below
    }

    fn id(&mut self) -> String {
        (0..4).map(|_| format!("{:08x}", self.number(1 << 31))).collect()
    }

    fn text(&mut self, most_words: u64) -> String {
        const SYLLABLES: [&str; 12] =
            ["con", "ter", "ing", "re", "al", "po", "st", "da", "men", "ti", "or", "ex"];
        const GAPS: [&str; 12] =
            [" ", " ", " ", " ", " ", " ", " ", ", ", "(", ").", "\n    ", "\"; "];
        let mut text = String::new();
        for _ in 0..=self.number(most_words) {
            (0..=self.number(3)).for_each(|_| text += SYLLABLES[self.number(12) as usize]);
            text += GAPS[self.number(12) as usize];
        }
        text
    }
}

/// A Claude Code session of about this size, with lines of the usual shapes and lengths.
fn write_session(path: &Path, bytes: usize, seed: u64, last_words: &str) {
    let (mut words, mut out) = (Words(seed), BufWriter::new(File::create(path).unwrap()));
    let (session, mut parent, mut written) = (words.id(), Value::Null, 0);
    let mut write = |words: &mut Words, role: &str, block: Value, result: Value| {
        let mut message = json!({"role": role, "content": [block]});
        if role == "assistant" {
            message["id"] = words.id().into();
            message["model"] = "claude-sonnet-4-6".into();
            message["usage"] = json!({
                "input_tokens": 4, "cache_creation_input_tokens": words.number(4000),
                "cache_read_input_tokens": words.number(90_000), "output_tokens": words.number(900),
                "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0},
                "service_tier": "standard",
            });
        }
        let uuid = Value::from(words.id());
        let line = json!({
            "parentUuid": std::mem::replace(&mut parent, uuid.clone()), "isSidechain": false,
            "userType": "external", "cwd": "/home/dev/shop", "sessionId": session,
            "version": "2.1.0", "gitBranch": "main", "type": role, "message": message,
            "uuid": uuid, "timestamp": "2026-03-09T14:02:11.000Z", "toolUseResult": result,
        });
        let line = format!("{line}\n");
        out.write_all(line.as_bytes()).unwrap();
        line.len()
    };
    let text = |text: String| json!({"type": "text", "text": text});
    while written < bytes {
        let role = if words.number(8) == 0 { "user" } else { "assistant" };
        let (said, id, output) = (words.text(80), words.id(), words.text(300));
        let (name, input) = match words.number(3) {
            0 => ("Bash", json!({"command": words.text(12), "description": words.text(6)})),
            1 => ("Read", json!({"file_path": words.text(2)})),
            _ => (
                "Edit",
                json!({"file_path": "src/lib.rs", "old_string": words.text(40), "new_string": words.text(60)}),
            ),
        };
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        written += write(&mut words, role, text(said), Value::Null);
        written += write(&mut words, "assistant", call, Value::Null);
        written += write(&mut words, "user", result, json!({"stdout": output, "stderr": ""}));
    }
    write(&mut words, "user", text(last_words.to_owned()), Value::Null);
}

fn run(folder: &TempDir, program: &str, arguments: &str) {
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments.split(' ')).stdin(Stdio::null());
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "{program} {arguments}");
}

fn measure(
    criterion: &mut Criterion,
    scenario: &str,
    bytes: usize,
    contenders: &[(&str, &dyn Fn())],
) {
    let mut group = criterion.benchmark_group(scenario);
    group
        .sample_size(10)
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Bytes(bytes as u64));
    for (name, work) in contenders {
        group.bench_function(*name, |bencher| bencher.iter(work));
    }
}

fn show_json(criterion: &mut Criterion) {
    for (scenario, bytes) in [("show_json_10mb", 10_000_000), ("show_json_100mb", 100_000_000)] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("session.jsonl");
        write_session(&path, bytes, 1, "Thanks.");
        let parse = || {
            let mut lines = BufReader::with_capacity(256 << 10, File::open(&path).unwrap());
            let mut line = String::new();
            while lines.read_line(&mut line).unwrap() > 0 {
                black_box(serde_json::from_str::<Value>(&line).unwrap());
                line.clear();
            }
        };
        measure(
            criterion,
            scenario,
            bytes,
            &[
                ("ours", &|| run(&folder, EVIDENCE, "show session.jsonl --json")),
                ("serde_json_value", &parse),
                ("jq", &|| run(&folder, "jq", "-c . session.jsonl")),
            ],
        );
    }
}

fn search_rare_word(criterion: &mut Criterion) {
    const SESSION_BYTES: usize = 1_000_000;
    for (scenario, sessions) in [("search_10mb", 10), ("search_100mb", 100)] {
        let folder = TempDir::new().unwrap();
        ["zst", "bundles"]
            .iter()
            .for_each(|name| fs::create_dir(folder.path().join(name)).unwrap());
        run(&folder, EVIDENCE, "keygen key");
        for number in 0..sessions {
            let path = folder.path().join("session.jsonl");
            write_session(
                &path,
                SESSION_BYTES,
                number,
                if number == 7 { RARE_WORD } else { "Thanks." },
            );
            let packed = zstd::encode_all(File::open(&path).unwrap(), 3).unwrap();
            fs::write(folder.path().join(format!("zst/{number}.jsonl.zst")), packed).unwrap();
            run(&folder, EVIDENCE, "record run --input session.jsonl --seal --key key");
            run(
                &folder,
                EVIDENCE,
                &format!("bundle run --key key --output bundles/{number}.evidence"),
            );
            fs::remove_dir_all(folder.path().join("run")).unwrap();
        }
        measure(
            criterion,
            scenario,
            sessions as usize * SESSION_BYTES,
            &[
                ("ours", &|| {
                    run(&folder, EVIDENCE, &format!("search {RARE_WORD} bundles --key key.pub"))
                }),
                ("ours_on_zst", &|| run(&folder, EVIDENCE, &format!("search {RARE_WORD} zst"))),
                ("ripgrep", &|| run(&folder, "rg", &format!("-z {RARE_WORD} zst"))),
            ],
        );
    }
}

criterion_group!(benches, show_json, search_rare_word);
criterion_main!(benches);
